//! Which column is which.

use anyhow::{Result, bail};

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

    /// The usual names, as [`plain`] gives them. An earlier one wins over a later.
    fn usual_names(self) -> impl Iterator<Item = &'static str> {
        let names = match self {
            Self::Frame => {
                "frame frameid frameno framenum framenumber frameindex frameidx fr tick step timestep t time timestamp ts datetime times timesec timems timestampms seconds date"
            }
            Self::Id => {
                "trackid entityid agentid playerid objectid personid pedestrianid pedid persid vehicleid unitid id uuid guid track entity agent player object person pedestrian ped particle vehicle name"
            }
            Self::X => {
                "x posx xpos positionx xposition px xcoord coordx xcoordinate worldx localx locationx centerx xcenter xm easting east utmx"
            }
            Self::Y => {
                "y posy ypos positiony yposition py ycoord coordy ycoordinate worldy localy locationy centery ycenter ym northing north utmy"
            }
            Self::Facing => "facing heading",
        };
        names.split(' ')
    }
}

/// A header's name without its case, punctuation and unit: `Pos_X (m)` gives `posx`.
fn plain(name: &str) -> String {
    let name = name.split(['/', '(', '[']).next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// By role: the column's index.
pub type Places = [Option<usize>; 5];

/// What the user has said about the columns.
#[derive(Clone, Debug)]
pub enum Columns {
    Positions(Places),
    /// These roles go by these header names, and the rest by their usual ones.
    Names(Vec<(Role, String)>),
}

impl Columns {
    pub fn parse(text: &str) -> Result<Self, String> {
        let role = |name: &str| {
            Role::ALL.into_iter().find(|role| role.name().eq_ignore_ascii_case(name.trim()))
        };
        let unknown = |name: &str| {
            format!("{} is no role; the roles are frame, id, x, y and facing", excerpt(name))
        };
        if text.contains('=') {
            let pair = |item: &str| {
                let (left, right) = item.split_once('=').ok_or("give all as role=name, or none")?;
                let named =
                    role(left).map(|role| (role, right)).or(role(right).map(|role| (role, left)));
                named
                    .map(|(role, name)| (role, name.trim().to_owned()))
                    .ok_or_else(|| unknown(left))
            };
            return text.split(',').map(pair).collect::<Result<_, String>>().map(Self::Names);
        }
        let mut places = Places::default();
        // A trace's views have no height, so `z` is one more way to skip a column.
        for (index, name) in
            text.split(',').enumerate().filter(|(_, name)| !["_", "z"].contains(&name.trim()))
        {
            let role = role(name).ok_or_else(|| unknown(name) + ", and _ skips a column")?;
            if places[role as usize].replace(index).is_some() {
                return Err(format!("{} is given twice", role.name()));
            }
        }
        match places {
            [_, _, Some(_), Some(_), _] => Ok(Self::Positions(places)),
            _ => Err("x and y are both needed".into()),
        }
    }
}

/// The places of the roles in `header`; `None` if it is no header, for want of x or y.
pub fn find_places(header: &[String], given: &[(Role, String)]) -> Result<Option<Places>> {
    let (mut places, mut fault) = (Places::default(), None);
    let is_given = |name: &str| given.iter().any(|(_, it)| it.eq_ignore_ascii_case(name));
    for role in Role::ALL {
        let matching = |wanted: &dyn Fn(&str) -> bool| {
            (0..header.len()).filter(|&index| wanted(&header[index])).collect::<Vec<_>>()
        };
        let found = match given.iter().find(|(it, _)| *it == role) {
            Some((_, name)) => {
                let found = matching(&|it| it.eq_ignore_ascii_case(name));
                if found.is_empty() {
                    fault = Some(format!("the header has no column {}", excerpt(name)));
                }
                found
            }
            None => (role
                .usual_names()
                .map(|usual| matching(&|it| plain(it) == usual && !is_given(it))))
            .find(|found| !found.is_empty())
            .unwrap_or_default(),
        };
        if let [first, second, ..] = found[..] {
            fault = Some(format!(
                "columns {} and {} could both be {}; choose with --columns",
                first + 1,
                second + 1,
                role.name()
            ));
        }
        places[role as usize] = found.first().copied();
    }
    match (places, fault) {
        ([_, _, None, _, _] | [_, _, _, None, _], _) => Ok(None),
        (_, Some(fault)) => bail!(fault),
        _ => Ok(Some(places)),
    }
}
