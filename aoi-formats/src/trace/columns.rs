//! The roles of a trace's columns, and `--columns`.

use crate::text::excerpt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Frame,
    Id,
    X,
    Y,
    Facing,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::Frame, Self::Id, Self::X, Self::Y, Self::Facing];

    pub fn name(self) -> &'static str {
        ["frame", "id", "x", "y", "facing"][self as usize]
    }
}

/// By role: the column's index.
pub type Places = [Option<usize>; 5];

/// What the user has said about the columns: either `positions` or `names`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Columns {
    pub positions: Option<Places>,
    /// These roles go by these header names, and the rest by their usual ones.
    pub names: Vec<(Role, String)>,
    /// x and y were given as `lon` and `lat`.
    pub in_degrees: bool,
    /// It is no [`Role`], since only a sphere reads it, and no other view may fail over it.
    pub z: Option<ZColumn>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ZColumn {
    At(usize),
    Named(String),
}

impl Columns {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut columns = Self::default();
        let unknown = |name: &str| {
            let roles = "frame, id, x, y, z, lon, lat and facing";
            format!("{} is no role; the roles are {roles}", excerpt(name))
        };
        if text.contains('=') {
            for item in text.split(',') {
                let (left, right) = item.split_once('=').ok_or("give all as role=name, or none")?;
                // `z=y` gives the role y to a column called `z`.
                if left.trim() == "z" && flat_role(right).is_none() {
                    columns.z = Some(ZColumn::Named(right.trim().to_owned()));
                    continue;
                }
                // Either side may be the role, and `lon=x` maps x to a column called `lon`.
                let (role, name) = (flat_role(left).map(|role| (role, right)))
                    .or_else(|| Some((flat_role(right)?, left)))
                    .or_else(|| Some((columns.degree_role(left)?, right)))
                    .ok_or_else(|| unknown(left))?;
                columns.names.push((role, name.trim().to_owned()));
            }
            return Ok(columns);
        }
        let mut places = Places::default();
        columns.z = text.split(',').position(|name| name.trim() == "z").map(ZColumn::At);
        for (index, name) in
            text.split(',').enumerate().filter(|(_, name)| !["_", "z"].contains(&name.trim()))
        {
            let role = flat_role(name).or_else(|| columns.degree_role(name));
            let role = role.ok_or_else(|| unknown(name) + ", and _ skips a column")?;
            if places[role as usize].replace(index).is_some() {
                return Err(format!("{} is given twice", role.name()));
            }
        }
        match places {
            [_, _, Some(_), Some(_), _] => Ok(Self { positions: Some(places), ..columns }),
            _ => Err("x and y are both needed".into()),
        }
    }

    fn degree_role(&mut self, name: &str) -> Option<Role> {
        let role = match &*name.trim().to_lowercase() {
            "lon" => Role::X,
            "lat" => Role::Y,
            _ => return None,
        };
        self.in_degrees = true;
        Some(role)
    }
}

fn flat_role(name: &str) -> Option<Role> {
    Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name.trim()))
}
