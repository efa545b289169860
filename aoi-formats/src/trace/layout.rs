//! Which column has which role, as far as the user and the header say.

use anyhow::{Error, Result, anyhow, ensure};

use super::columns::{Column, Columns, Role};
use super::names::{self, Basis, Names, plain};
use super::options::TraceOptions;
use super::rows::{Header, Rows};
use crate::text::{excerpt, printable};

const FLAT: [&Names; 2] = [&names::X, &names::Y];
const GLOBE: [&Names; 2] = [&names::LONGITUDE, &names::LATITUDE];
const MOST_LISTED: usize = 40;

/// The columns that may have a role, the likeliest first.
type Found = (Vec<usize>, Basis);

pub struct Layout<'a> {
    pub rows: &'a dyn Rows,
    pub header: &'a Header,
    pub options: &'a TraceOptions,
    pub given: &'a Columns,
    found: [Found; 8],
}

/// x goes with y, and a longitude with a latitude. The pair with the more certain names is taken.
fn find_position(names: &[String], given: &Columns) -> Option<[Found; 2]> {
    let taken = Vec::from_iter(given.0.iter().flat_map(|it| it.1.find(names)));
    let pair = |usual: [&Names; 2]| {
        let pair = [0, 1].map(|axis| match given.of([Role::X, Role::Y][axis]) {
            Some(column) => (column.find(names), Basis::Given),
            None => usual[axis].find(names, &taken),
        });
        let is_pair = pair.iter().all(|it| !it.0.is_empty()) && pair[0].0[0] != pair[1].0[0];
        is_pair.then(|| (pair[0].1.max(pair[1].1), pair))
    };
    Some(match (pair(FLAT).filter(|_| !given.are_degrees()), pair(GLOBE)) {
        (Some((Basis::Word, mut flat)), Some((Basis::Word, globe))) => {
            flat.iter_mut().zip(globe).for_each(|(flat, globe)| flat.0.extend(globe.0));
            flat
        }
        (flat, globe) => flat.into_iter().chain(globe).min_by_key(|it| it.0)?.1,
    })
}

/// Whether these could be the names of a trace's columns.
pub fn names_position(names: &[String], given: &Columns) -> bool {
    let usual = Columns::default();
    find_position(names, if given.are_by_position() { &usual } else { given }).is_some()
}

impl<'a> Layout<'a> {
    /// The roles in `unread` get no column.
    pub fn new(rows: &'a dyn Rows, options: &'a TraceOptions, unread: &[Role]) -> Result<Self> {
        let (header, given) = (rows.header(), &options.columns);
        let (names, found) = (&header.names, Role::ALL.map(|_| (Vec::new(), Basis::Given)));
        let mut layout = Self { rows, header, options, given, found };
        ensure!(
            header.separator.is_some() || !given.are_by_position(),
            "these columns have no order; give them by name, as in --columns id=NAME"
        );
        for (role, column) in Role::ALL.into_iter().filter_map(|it| Some((it, given.of(it)?))) {
            layout.found[role as usize].0 = column.find(names);
            let missing = match column {
                _ if layout.column(role).is_some() => continue,
                Column::Named(name) if name == "_" && !matches!(role, Role::X | Role::Y) => {
                    continue;
                }
                Column::Named(name) => format!("no column is called {},", excerpt(name)),
                Column::At(at) => format!("there is no column {}", at + 1),
            };
            return Err(layout.ask(format!("{missing} for {}", role.name())));
        }
        if !header.is_named() && !given.are_by_position() {
            ensure!(
                names.len() >= 4,
                "without a header the columns are frame,id,x,y, and the first row has {}; say which is which, as in --columns id,x,y, or pass over it with --skip-rows",
                names.len()
            );
            (0..4).for_each(|at| layout.found[at] = (vec![at], Basis::Order));
        } else if !given.are_by_position() {
            layout.find_by_name()?;
        }
        // Where the ground is x and z, the height is called y.
        let y_is_z = names::Z.has_word_in(&names[layout.position()[1]]);
        layout.find(Role::Z, if y_is_z { &names::Y } else { &names::Z });
        unread.iter().for_each(|&role| layout.choose(role, None));
        for role in Role::ALL.into_iter().skip(2) {
            layout.settle(role)?;
        }
        Ok(layout)
    }

    fn find_by_name(&mut self) -> Result<()> {
        let names = &self.header.names;
        let Some([x, y]) = find_position(names, self.given) else {
            return Err(self.ask(
                "the header names no x and y; say which is which, as in --columns x=NAME,y=NAME",
            ));
        };
        (self.found[Role::X as usize], self.found[Role::Y as usize]) = (x, y);
        self.find(Role::Frame, &names::FRAME);
        self.find(Role::Id, &names::ID);
        self.find(Role::Facing, &names::FACING);
        let has_pairs =
            FLAT.iter().all(|axis| names.iter().filter(|it| axis.has_word_in(it)).count() > 1);
        let has_frames =
            self.basis(Role::Frame) == Basis::Name || self.basis(Role::X) == Basis::Word;
        ensure!(
            !(has_pairs && has_frames) || self.column(Role::Id).is_some(),
            "the header has a pair of columns for each entity, but a trace needs a row for each entity and frame: reshape it to frame,id,x,y"
        );
        Ok(())
    }

    /// The columns with these names that have no role.
    pub fn free(&self, usual: &Names) -> Found {
        let used = Role::ALL.into_iter().filter_map(|it| self.column(it));
        usual.find(&self.header.names, &Vec::from_iter(used))
    }

    fn find(&mut self, role: Role, usual: &Names) {
        if self.given.of(role).is_none() {
            self.found[role as usize] = self.free(usual);
        }
    }

    /// Leaves a role with one column. Of several, only one that has the role's very name is certain.
    fn settle(&mut self, role: Role) -> Result<()> {
        let name = |at: usize| plain(&self.header.names[at]);
        if let [first, second, ..] = *self.candidates(role)
            && (name(first) != role.name() || name(second) == role.name())
        {
            let (one, other, word) = (self.mention(first), self.mention(second), role.name());
            let option = self.option(&[(word, first)]);
            return Err(self.ask(format!(
                "{one} and {other} could both be {word}; for the first, give {option}"
            )));
        }
        self.found[role as usize].0.truncate(1);
        Ok(())
    }

    pub fn candidates(&self, role: Role) -> &[usize] {
        &self.found[role as usize].0
    }

    pub fn column(&self, role: Role) -> Option<usize> {
        self.candidates(role).first().copied()
    }

    pub fn position(&self) -> [usize; 2] {
        [Role::X, Role::Y].map(|role| self.candidates(role)[0])
    }

    pub fn basis(&self, role: Role) -> Basis {
        self.found[role as usize].1
    }

    pub fn choose(&mut self, role: Role, column: Option<usize>) {
        self.found[role as usize].0 = Vec::from_iter(column);
    }

    /// The columns that have none of `roles`.
    pub fn besides(&self, roles: &[Role]) -> Vec<usize> {
        let used = Vec::from_iter(roles.iter().filter_map(|&it| self.column(it)));
        (0..self.header.names.len()).filter(|at| !used.contains(at)).collect()
    }

    /// The columns of the longitude and the latitude, if the user or the header says that x and y are those.
    pub fn degrees(&self) -> Option<[usize; 2]> {
        let [x, y] = self.position();
        let are_named = |pair: &[usize; 2]| {
            (0..2).all(|it| GLOBE[it].has_word_in(&self.header.names[pair[it]]))
        };
        self.given.are_degrees().then_some([x, y]).or([[x, y], [y, x]].into_iter().find(are_named))
    }

    /// A column, for a message.
    pub fn mention(&self, column: usize) -> String {
        if self.has_own_name(column) {
            excerpt(&self.header.names[column])
        } else {
            format!("column {}", column + 1)
        }
    }

    fn has_own_name(&self, column: usize) -> bool {
        let names = &self.header.names;
        !names[column].is_empty() && names.iter().filter(|it| **it == names[column]).count() == 1
    }

    /// A refusal that shows the columns.
    pub fn ask(&self, question: impl std::fmt::Display) -> Error {
        let names = &self.header.names;
        let listed =
            Vec::from_iter(names.iter().take(MOST_LISTED).map(|it| excerpt(it))).join(", ");
        match self.header.is_named() {
            true => anyhow!("{question}. The {} columns are {listed}", names.len()),
            false => anyhow!("{question}. There are {} columns, and no header", names.len()),
        }
    }

    /// The option that keeps what the user has said, but for `changes`. Each is a role's word and its column.
    pub fn option(&self, changes: &[(&str, usize)]) -> String {
        let is_kept = |&(word, at): &(&str, usize)| {
            changes.iter().all(|it| Role::of(it.0) != Role::of(word) && it.1 != at)
        };
        let word_of = |role: Role| match role {
            Role::X if self.given.are_degrees() => "lon",
            Role::Y if self.given.are_degrees() => "lat",
            _ => role.name(),
        };
        let names = &self.header.names;
        let by_name = self.header.separator.is_none()
            || !self.given.are_by_position() && changes.iter().all(|it| self.has_own_name(it.1));
        let roles = Role::ALL.into_iter().filter(|&it| !by_name || self.basis(it) == Basis::Given);
        let kept =
            roles.filter_map(|role| Some((word_of(role), self.column(role)?))).filter(is_kept);
        let items = Vec::from_iter(kept.chain(changes.iter().copied()));
        let words = if by_name {
            Vec::from_iter(
                items.iter().map(|&(word, at)| format!("{word}={}", printable(&names[at]))),
            )
        } else {
            let word_at = |at| items.iter().find(|it| it.1 == at).map_or("_", |it| it.0).to_owned();
            Vec::from_iter((0..=items.iter().map(|it| it.1).max().unwrap_or(0)).map(word_at))
        };
        match words.join(",") {
            text if text.chars().all(|it| it.is_alphanumeric() || "_=,.-/".contains(it)) => {
                format!("--columns {text}")
            }
            text => format!("--columns '{}'", text.replace('\'', r"'\''")),
        }
    }

    pub fn describe(&self) -> String {
        let part =
            |role: Role| Some(format!("{} is {}", role.name(), self.mention(self.column(role)?)));
        let parts = Vec::from_iter(Role::ALL.into_iter().filter_map(part));
        format!("of {} columns, {}", self.header.names.len(), parts.join(", "))
    }
}
