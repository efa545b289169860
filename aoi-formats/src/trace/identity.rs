//! Which columns are the frame and the id. Names propose them, and the rows must bear that out.
//!
//! Two columns make *tracks* if the first holds times, the values of both come again and again, and no pair of
//! values comes twice. If other columns than the chosen ones would make other tracks, only the user can decide.

use anyhow::{Error, Result};
use foldhash::HashSet;

use super::columns::Role;
use super::fields::number;
use super::layout::Layout;
use super::names::Basis;
use super::options::TraceOptions;
use super::rows::Rows;
use super::table::{Labels, Table};
use super::time::Moment;

/// How much smoother the tracks must be, with id and frame exchanged, to doubt a file that has no header.
const SMOOTHER_BY: f64 = 3.0;
/// The most columns that are searched for tracks.
const MOST_SEARCHED: usize = 32;

type Pair<'a> = [&'a Labels; 2];

impl Labels {
    fn holds_times(&self) -> bool {
        self.texts.iter().take(100).all(|it| Moment::is_valid(&it.0))
    }

    fn repeats(&self) -> bool {
        10 * self.texts.len() < 9 * self.codes.len()
    }

    /// Whether both put the rows in the same groups.
    fn groups_as(&self, other: &Self) -> bool {
        let count = |[a, b]: Pair<'_>| HashSet::from_iter(a.codes.iter().zip(&b.codes)).len();
        std::ptr::eq(self, other)
            || [[self, self], [other, other]].map(count) == [count([self, other]); 2]
    }
}

fn makes_tracks([frame, id]: Pair<'_>) -> bool {
    let mut seen = HashSet::default();
    [frame, id].iter().all(|it| it.repeats() && it.texts.len() > 1)
        && frame.holds_times()
        && frame.codes.iter().zip(&id.codes).all(|pair| seen.insert(pair))
}

/// The mean distance from a position to the next of its track, among the first rows.
fn mean_step([frame, id]: Pair<'_>, positions: &[[f64; 2]]) -> f64 {
    let time = |code: u32| number(&frame.texts[code as usize].0).unwrap_or(code.into());
    let rows = id.codes.iter().zip(&frame.codes).zip(positions).take(100_000);
    let mut points = Vec::from_iter(rows.map(|((id, &frame), at)| (id, time(frame), at)));
    points.sort_unstable_by(|a, b| a.0.cmp(b.0).then(a.1.total_cmp(&b.1)));
    let steps = points.windows(2).map(|it| [it[0], it[1]]).filter(|[a, b]| a.0 == b.0);
    let lengths = Vec::from_iter(steps.map(|[a, b]| (a.2[0] - b.2[0]).hypot(a.2[1] - b.2[1])));
    if lengths.len() < 4 { f64::NAN } else { lengths.iter().sum::<f64>() / lengths.len() as f64 }
}

pub struct Identity<'a, 'h> {
    pub rows: &'a dyn Rows,
    pub layout: &'a Layout<'h>,
    pub options: &'a TraceOptions,
}

impl Identity<'_, '_> {
    fn option(&self, [frame, id]: Pair<'_>) -> String {
        let changes = [("frame", frame), ("id", id)].map(|(word, it)| Some((word, it.column?)));
        self.layout.option(&Vec::from_iter(changes.into_iter().flatten()))
    }

    /// The option for the columns that make the smoothest tracks, if any do. It reads the source again.
    pub fn search(&self) -> Option<String> {
        let mut spare = self.layout.besides(&Role::ALL[2..]);
        spare.truncate(MOST_SEARCHED);
        let table = Table::read(self.rows, self.layout, self.options, [&spare, &[]]).ok()?;
        // A role keeps a column that it has by name, unless that one never repeats.
        let choices = |role: Role| {
            let is_own = |it: &&Labels| it.column == self.layout.column(role) && it.repeats();
            let own =
                table.labels.iter().find(is_own).filter(|_| self.layout.basis(role) <= Basis::Name);
            own.map_or_else(|| table.labels.iter().collect(), |own| vec![own])
        };
        let (frames, ids) = (choices(Role::Frame), choices(Role::Id));
        let pairs = frames.iter().flat_map(|&frame| ids.iter().map(move |&id| [frame, id]));
        let steps =
            pairs.filter(|&it| makes_tracks(it)).map(|it| (mean_step(it, &table.positions), it));
        steps.min_by(|a, b| a.0.total_cmp(&b.0)).map(|it| self.option(it.1))
    }

    fn ask(&self, doubt: &str, otherwise: &str) -> Error {
        self.layout.ask(match self.search() {
            Some(option) => format!("{doubt}; the rows make tracks with {option}"),
            None => format!("{doubt}; give {otherwise}"),
        })
    }

    /// The columns of the frame and the id, of which a file may lack both, or the frame.
    pub fn choose(&self, table: &Table) -> Result<[Option<usize>; 2]> {
        let (layout, rows) = (self.layout, table.lines.len());
        let [mut frames, mut ids] = [Role::Frame, Role::Id].map(|role| {
            let find = |at: &usize| table.labels.iter().find(|it| it.column == Some(*at));
            Vec::from_iter(layout.candidates(role).iter().filter_map(find))
        });
        // A plain table of places may have a column such as `wait_time` or `npc_id`.
        let has_tracks = ids.iter().any(|it| it.texts.len() < rows);
        frames.retain(|it| {
            layout.basis(Role::Frame) != Basis::Word || has_tracks && it.holds_times()
        });
        ids.sort_by_key(|it| {
            layout.basis(Role::Id) == Basis::Word && !frames.is_empty() && !it.repeats()
        });
        ids.retain(|it| {
            layout.basis(Role::Id) != Basis::Word || !frames.is_empty() || it.texts.len() == rows
        });

        match (frames.first(), ids.first()) {
            (Some(_), None) => {
                return Err(
                    self.ask("there is a frame column and no id column", "--columns id=NAME")
                );
            }
            (Some(&frame), Some(&id)) => self.check([frame, id], [&frames, &ids], table)?,
            (None, id) => {
                let may_have_frames = id.is_none() || layout.column(Role::Frame).is_some();
                if may_have_frames
                    && layout.basis(Role::Frame) != Basis::Given
                    && let Some(option) = self.search()
                {
                    return Err(layout.ask(format!(
                        "no column is certainly the frame; the rows make tracks with {option}, and they are all one frame with --columns frame=_"
                    )));
                }
            }
        }
        Ok([frames, ids].map(|it| it.first()?.column))
    }

    fn check(
        &self,
        chosen @ [frame, id]: Pair<'_>,
        [frames, ids]: [&[&Labels]; 2],
        table: &Table,
    ) -> Result<()> {
        let (layout, own) = (self.layout, self.option(chosen));
        let mut rivals =
            frames.iter().flat_map(|&frame| ids.iter().map(move |&id| [frame, id])).skip(1);
        let differs = |other: Pair<'_>| !(frame.groups_as(other[0]) && id.groups_as(other[1]));
        if let Some(rival) = rivals.find(|&it| makes_tracks(it) && differs(it)) {
            let others = if makes_tracks(chosen) {
                format!(", and other ones with {own}")
            } else {
                String::new()
            };
            let option = self.option(rival);
            return Err(layout.ask(format!("several columns could be the frame or the id; the rows make tracks with {option}{others}")));
        }
        if layout.basis(Role::Id) != Basis::Given
            && frame.texts.len() > 1
            && id.codes.len() >= 4
            && !id.repeats()
        {
            let doubt = format!(
                "hardly an id lasts two frames, so it may be a row number (if not, give {own})"
            );
            return Err(self.ask(&doubt, "--columns id=NAME"));
        }
        if layout.basis(Role::Id) == Basis::Order
            && id.holds_times()
            && number(&frame.texts[0].0).is_some()
        {
            let [as_read, exchanged] =
                [chosen, [id, frame]].map(|it| mean_step(it, &table.positions));
            if as_read > SMOOTHER_BY * exchanged {
                let option = self.option([id, frame]);
                return Err(layout.ask(format!("the tracks are far smoother if the id comes before the frame; give {option}, or else {own}")));
            }
        }
        Ok(())
    }
}
