//! The roles of a trace's columns, and `--columns`.

use anyhow::{Context, Result, ensure};

use crate::text::excerpt;

const ROLES: &str = "the roles are frame, id, x, y, z, lon, lat, facing, w and h, and _ skips one";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Frame,
    Id,
    X,
    Y,
    Z,
    Facing,
    /// With these two, x and y are the corner of a box, whose middle is the position.
    Width,
    Height,
}

impl Role {
    pub const ALL: [Self; 8] =
        [Self::Frame, Self::Id, Self::X, Self::Y, Self::Z, Self::Facing, Self::Width, Self::Height];

    pub fn name(self) -> &'static str {
        ["frame", "id", "x", "y", "z", "facing", "w", "h"][self as usize]
    }

    /// The role that a word of `--columns` stands for.
    pub fn of(word: &str) -> Option<Self> {
        match &*word.trim().to_lowercase() {
            "lon" => Some(Self::X),
            "lat" => Some(Self::Y),
            word => Self::ALL.into_iter().find(|role| role.name() == word),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    At(usize),
    /// `_` says that no column has the role.
    Named(String),
}

/// What the user has said about the columns. Each item is a role's word, and its column.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns(pub Vec<(String, Column)>);

impl Columns {
    pub fn parse(text: &str) -> Result<Self> {
        let mut columns = Self::default();
        for (index, item) in text.split_terminator(',').enumerate().filter(|it| it.1.trim() != "_")
        {
            let (word, column) = match (item.split_once('='), columns.0.last_mut()) {
                (Some((word, name)), _) => (word, Column::Named(name.trim().into())),
                (None, Some((_, Column::Named(name)))) => {
                    name.extend([",", item]);
                    continue;
                }
                (None, _) => (item, Column::At(index)),
            };
            let role =
                Role::of(word).with_context(|| format!("{} is no role; {ROLES}", excerpt(word)))?;
            ensure!(columns.of(role).is_none(), "{} is given twice", role.name());
            columns.0.push((word.trim().to_lowercase(), column));
        }
        let (has, by_position) = (|role| columns.of(role).is_some(), columns.are_by_position());
        ensure!(!(by_position && text.contains('=')), "give all as role=name, or none");
        ensure!(!by_position || has(Role::X) && has(Role::Y), "x and y are both needed");
        ensure!(has(Role::Width) == has(Role::Height), "w and h are both needed");
        Ok(columns)
    }

    pub fn of(&self, role: Role) -> Option<&Column> {
        self.0.iter().find(|(word, _)| Role::of(word) == Some(role)).map(|it| &it.1)
    }

    pub fn are_by_position(&self) -> bool {
        self.0.iter().any(|it| matches!(it.1, Column::At(_)))
    }

    /// Whether x and y were given as `lon` and `lat`.
    pub fn are_degrees(&self) -> bool {
        self.0.iter().any(|(word, _)| word == "lon" || word == "lat")
    }

    /// How many of the names that were given are among `names`.
    pub fn count_in(&self, names: &[String]) -> usize {
        self.0.iter().filter(|it| !it.1.find(names).is_empty()).count()
    }
}

impl Column {
    /// Case counts only where two names differ in nothing else.
    pub fn find(&self, names: &[String]) -> Vec<usize> {
        let is_exact = matches!(self, Self::Named(name) if names.contains(name));
        let fits = |&at: &usize| match self {
            Self::At(wanted) => at == *wanted,
            Self::Named(name) if is_exact => names[at] == *name,
            Self::Named(name) => names[at].eq_ignore_ascii_case(name),
        };
        (0..names.len()).filter(fits).collect()
    }
}
