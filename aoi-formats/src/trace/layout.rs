//! Which column has which role, as far as the user and the header say.

use anyhow::{Error, Result, anyhow, bail, ensure};

use super::columns::{Column, Columns, Role};
use super::names::{self, Basis, Names, plain};
use super::rows::Header;
use crate::text::{excerpt, printable};

const FLAT: [&Names; 2] = [&names::X, &names::Y];
const GLOBE: [&Names; 2] = [&names::LONGITUDE, &names::LATITUDE];
const MOST_LISTED: usize = 40;

/// The columns that may have a role, the likeliest first.
type Found = (Vec<usize>, Basis);

pub struct Layout<'a> {
    pub header: &'a Header,
    given: &'a Columns,
    found: [Found; 8],
}

fn taken(names: &[String], given: &Columns) -> Vec<usize> {
    given.0.iter().flat_map(|it| it.1.find(names)).collect()
}

/// x goes with y, and a longitude with a latitude. The pair with the more certain names is taken.
fn find_position(names: &[String], given: &Columns) -> Option<[Found; 2]> {
    let taken = taken(names, given);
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
    /// Of z and the facing, only those in `wanted` are looked for.
    pub fn new(header: &'a Header, given: &'a Columns, wanted: &[Role]) -> Result<Self> {
        let (names, nothing) = (&header.names, (Vec::new(), Basis::Given));
        let mut layout = Self { header, given, found: Role::ALL.map(|_| nothing.clone()) };
        ensure!(
            header.separator.is_some() || !given.are_by_position(),
            "these columns have no order; give them by name, as in --columns id=NAME"
        );
        for role in Role::ALL {
            let Some(column) = given.of(role) else { continue };
            layout.found[role as usize].0 = column.find(names);
            match column {
                _ if layout.column(role).is_some() => {}
                Column::Named(name) if name == "_" => {}
                Column::Named(name) => {
                    return Err(layout.ask(format!(
                        "no column is called {}, for {}",
                        excerpt(name),
                        role.name()
                    )));
                }
                Column::At(at) => bail!("there is no column {} for {}", at + 1, role.name()),
            }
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
        layout.find_further(wanted);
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

    fn find_further(&mut self, wanted: &[Role]) {
        // Where the ground is x and z, the height is called y.
        let y_is_z =
            self.column(Role::Y).is_some_and(|at| names::Z.has_word_in(&self.header.names[at]));
        self.find(Role::Z, if y_is_z { &names::Y } else { &names::Z });
        if !self.given.are_by_position() {
            self.find(Role::Facing, &names::FACING);
        }
        for role in [Role::Z, Role::Facing].into_iter().filter(|it| !wanted.contains(it)) {
            self.found[role as usize].0.clear();
        }
    }

    fn find(&mut self, role: Role, usual: &Names) {
        if self.given.of(role).is_none() {
            let used = Role::ALL.into_iter().filter_map(|it| self.column(it));
            self.found[role as usize] = usual.find(&self.header.names, &Vec::from_iter(used));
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
        let [x, y] = [self.column(Role::X)?, self.column(Role::Y)?];
        let are_named = |pair: &[usize; 2]| {
            (0..2).all(|it| GLOBE[it].has_word_in(&self.header.names[pair[it]]))
        };
        self.given.are_degrees().then_some([x, y]).or([[x, y], [y, x]].into_iter().find(are_named))
    }

    /// A column, for a message.
    pub fn mention(&self, column: usize) -> String {
        let names = &self.header.names;
        let is_unique = names.iter().filter(|it| **it == names[column]).count() == 1;
        if is_unique && !names[column].is_empty() {
            excerpt(&names[column])
        } else {
            format!("column {}", column + 1)
        }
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
        let word_of = |role: Role| match (role, self.degrees()) {
            (Role::X | Role::Y, Some([lon, _])) => {
                if self.column(role) == Some(lon) {
                    "lon"
                } else {
                    "lat"
                }
            }
            _ => role.name(),
        };
        let names = &self.header.names;
        let is_clear = |at: usize| {
            Column::Named(names[at].clone()).find(names) == [at] && !names[at].is_empty()
        };
        let by_name = self.header.separator.is_none()
            || !self.given.are_by_position() && changes.iter().all(|it| is_clear(it.1));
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
