//! Which columns are the frame and the id. Names propose them, and the rows must bear that out.
//!
//! Two columns make *tracks* if the first holds times, the values of both come again and again, and no pair of
//! values comes twice. If other columns than the chosen ones would make other tracks, only the user can decide.

use anyhow::{Error, Result, ensure};
use foldhash::HashSet;

use super::columns::Role;
use super::fields::number;
use super::layout::Layout;
use super::names::Basis;
use super::table::{Labels, Table};
use super::time::Moment;

/// How much smoother the tracks must be, with id and frame exchanged, to doubt a file that has no header.
const SMOOTHER_BY: f64 = 3.0;
/// The most columns that are searched for tracks.
const MOST_SEARCHED: usize = 32;

type Pair<'a> = [&'a Labels; 2];

impl Labels {
    fn holds_times(&self) -> bool {
        self.texts.iter().take(100).any(|it| Moment::is_valid(&it.0))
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

fn pairs<'a>(frames: &[&'a Labels], ids: &[&'a Labels]) -> impl Iterator<Item = Pair<'a>> {
    frames.iter().flat_map(move |&frame| ids.iter().map(move |&id| [frame, id]))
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

impl Layout<'_> {
    fn option_for(&self, [frame, id]: Pair<'_>) -> String {
        let changes = [("frame", frame), ("id", id)].map(|(word, it)| Some((word, it.column?)));
        self.option(&Vec::from_iter(changes.into_iter().flatten()))
    }

    /// The option for the columns that make the smoothest tracks, if any do. It reads the source again.
    fn search(&self) -> Option<String> {
        let mut spare = self.besides(&Role::ALL[2..]);
        spare.truncate(MOST_SEARCHED);
        let table = Table::read(self, &spare, &[]).ok()?;
        // A role keeps a column that it has by name, unless that one never repeats.
        let choices = |role: Role| {
            let is_own = |it: &&Labels| it.column == self.column(role) && it.repeats();
            let own = table.labels.iter().find(is_own).filter(|_| self.basis(role) <= Basis::Name);
            own.map_or_else(|| table.labels.iter().collect(), |own| vec![own])
        };
        let (frames, ids) = (choices(Role::Frame), choices(Role::Id));
        let pairs = pairs(&frames, &ids);
        let steps =
            pairs.filter(|&it| makes_tracks(it)).map(|it| (mean_step(it, &table.positions), it));
        steps.min_by(|a, b| a.0.total_cmp(&b.0)).map(|it| self.option_for(it.1))
    }

    pub fn ask_for_tracks(&self, doubt: &str, otherwise: &str) -> Error {
        self.ask(match self.search() {
            Some(option) => format!("{doubt}; the rows make tracks with {option}"),
            None => format!("{doubt}; give {otherwise}"),
        })
    }

    /// The columns of the frame and the id, of which a file may lack both, or the frame.
    pub fn identify(&self, table: &Table) -> Result<[Option<usize>; 2]> {
        let rows = table.lines.len();
        let [mut frames, mut ids] = [Role::Frame, Role::Id].map(|role| {
            let find = |at: &usize| table.labels.iter().find(|it| it.column == Some(*at));
            Vec::from_iter(self.candidates(role).iter().filter_map(find))
        });
        // A word in a name proves little: a plain table of places may have a `wait_time` or an `npc_id`.
        let [is_frame_sure, is_id_sure] =
            [Role::Frame, Role::Id].map(|it| self.basis(it) != Basis::Word);
        let has_tracks = ids.iter().any(|it| it.texts.len() < rows);
        frames.retain(|it| is_frame_sure || has_tracks && it.holds_times());
        ids.retain(|it| is_id_sure || !frames.is_empty() || it.texts.len() == rows);
        ids.sort_by_key(|it| !is_id_sure && !it.repeats());

        let may_have_frames = (ids.is_empty() || self.column(Role::Frame).is_some())
            && self.basis(Role::Frame) != Basis::Given;
        if !frames.is_empty() {
            ensure!(
                !ids.is_empty(),
                self.ask_for_tracks(
                    "there is a frame column and no id column",
                    "--columns id=NAME"
                )
            );
            self.check(&frames, &ids, table)?;
        } else if let Some(option) = may_have_frames.then(|| self.search()).flatten() {
            return Err(self.ask(format!("no column is certainly the frame; the rows make tracks with {option}, and they are all one frame with --columns frame=_")));
        }
        Ok([frames, ids].map(|it| it.first()?.column))
    }

    /// The first of each list is the chosen one.
    fn check(&self, frames: &[&Labels], ids: &[&Labels], table: &Table) -> Result<()> {
        let (frame, id) = (frames[0], ids[0]);
        let own = self.option_for([frame, id]);
        let differs = |other: Pair<'_>| !(frame.groups_as(other[0]) && id.groups_as(other[1]));
        if let Some(rival) = pairs(frames, ids).skip(1).find(|&it| makes_tracks(it) && differs(it))
        {
            let option = self.option_for(rival);
            return Err(self.ask(format!(
                "several columns could be the frame or the id; give {option}, or {own}"
            )));
        }
        let is_row_number = frame.texts.len() > 1 && id.codes.len() >= 4 && !id.repeats();
        if is_row_number && self.basis(Role::Id) != Basis::Given {
            let doubt = format!(
                "hardly an id lasts two frames, so it may be a row number (if not, give {own})"
            );
            return Err(self.ask_for_tracks(&doubt, "--columns id=NAME"));
        }
        let are_numbers = [frame, id].iter().all(|it| number(&it.texts[0].0).is_some());
        let step = |pair| mean_step(pair, &table.positions);
        if self.basis(Role::Id) == Basis::Order
            && are_numbers
            && step([frame, id]) > SMOOTHER_BY * step([id, frame])
        {
            let option = self.option_for([id, frame]);
            return Err(self.ask(format!("the tracks are far smoother if the id comes before the frame; give {option}, or else {own}")));
        }
        Ok(())
    }
}
