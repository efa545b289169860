//! Finding the roles among a header's names.

use super::columns::{Places, Role};
use crate::text::excerpt;

const LONGITUDE: &str = "longitude lon lng long";
const LATITUDE: &str = "latitude lat";

/// The usual names, as [`plain`] gives them. An earlier one wins over a later.
fn usual_names(role: Role) -> &'static str {
    match role {
        Role::Frame => {
            "frame frameid frameno framenum framenumber frameindex frameidx fr tick step timestep t time timestamp ts datetime times timesec timems timestampms seconds date"
        }
        Role::Id => {
            "trackid entityid agentid playerid objectid personid pedestrianid pedid persid vehicleid unitid id uuid guid track entity agent player object person pedestrian ped particle vehicle name mmsi icao24"
        }
        Role::X => {
            "x posx xpos positionx xposition px xcoord coordx xcoordinate worldx localx locationx centerx xcenter xm easting east utmx"
        }
        Role::Y => {
            "y posy ypos positiony yposition py ycoord coordy ycoordinate worldy localy locationy centery ycenter ym northing north utmy"
        }
        Role::Facing => "facing heading",
    }
}

/// The words that give a longer name a role, such as `vehicle_x`. An earlier group wins.
fn key_words(role: Role) -> &'static [&'static str] {
    match role {
        Role::Frame => &["frame", "tick", "step timestep", "time timestamp datetime"],
        Role::Id => &["id uuid guid", "identifier", "name"],
        Role::X => &["x posx xpos easting", LONGITUDE],
        Role::Y => &["y posy ypos northing", LATITUDE],
        Role::Facing => &["facing heading"],
    }
}

/// The words that show a longer name to be about something else, such as `vel_x` or `team_id`.
fn other_words(role: Role) -> &'static str {
    match role {
        Role::Frame => {
            "rate delta duration count zone spawn respawn created updated modified start end life"
        }
        Role::Id => {
            "frame time tick step game play match team scene session recording run lane type class map zone world camera event row file parent owner group"
        }
        Role::X | Role::Y | Role::Facing => {
            "v vel velocity speed a acc accel acceleration d delta force dir direction rot rotation quat size scale err error std sigma var rate offset"
        }
    }
}

/// A name without its case, punctuation and unit: `Pos_X (m)` gives `posx`.
fn plain(name: &str) -> String {
    let name = name.split(['/', '(', '[']).next().unwrap_or_default();
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether `name` has any of `wanted` as a word. `simTime`, `XPos` and `x_1` have two words each.
pub fn has_word(name: &str, wanted: &str) -> bool {
    let letters: Vec<char> = name.chars().collect();
    let mut spaced = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_lower = |at: usize| letters.get(at).is_some_and(|it| it.is_lowercase());
        if letter.is_uppercase() && (is_lower(at.wrapping_sub(1)) || is_lower(at + 1)) {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().any(|word| wanted.split(' ').any(|it| it == word))
}

/// Whether the first names a longitude and the second a latitude.
pub fn are_degrees(x: &str, y: &str) -> bool {
    has_word(x, LONGITUDE) && has_word(y, LATITUDE)
}

/// Whether it names the z of a position.
pub fn is_z(name: &str) -> bool {
    has_word(name, "z posz zpos pz") && !has_word(name, other_words(Role::X))
}

fn columns_where(header: &[String], wanted: impl Fn(&str) -> bool) -> Vec<usize> {
    (0..header.len()).filter(|&index| wanted(&header[index])).collect()
}

/// The columns whose names have one of the role's key words, with a prefix or a suffix.
pub fn candidates(header: &[String], role: Role) -> Vec<usize> {
    let fits = |name: &str, words| {
        let name = part_before_ending(name.split(['(', '[']).next().unwrap_or_default());
        // With these it is a setting in a title, such as `size_x=10`.
        !name.contains(['=', '{']) && has_word(&name, words) && !has_word(&name, other_words(role))
    };
    let mut groups =
        key_words(role).iter().map(|words| columns_where(header, |it| fits(it, words)));
    groups.find(|found| !found.is_empty()).unwrap_or_default()
}

/// Makes two words of a name that has lost its case, such as `simtime` or `NFLID`.
fn part_before_ending(name: &str) -> String {
    let lower = name.to_lowercase();
    let parted = ["time", "frame", "id"]
        .into_iter()
        .find_map(|ending| Some(format!("{} {ending}", lower.strip_suffix(ending)?)));
    let has_one_case = name == lower || name == name.to_uppercase();
    let is_one_word = has_word(name, "datetime uuid guid valid invalid grid centroid solid");
    parted.filter(|_| has_one_case && !is_one_word).unwrap_or_else(|| name.to_owned())
}

/// The column that may give the day of a frame that is a time of day.
pub fn date_column(header: &[String]) -> Option<usize> {
    let usual = ["date", "day", "utcdate", "dateutc", "localdate", "gpsdate"];
    header.iter().position(|name| usual.contains(&&*plain(name)))
}

/// Whether there are several pairs of x and y, as if each entity had its own.
pub fn is_wide(header: &[String]) -> bool {
    [Role::X, Role::Y].into_iter().all(|role| candidates(header, role).len() > 1)
}

/// The roles that a header names.
#[derive(Clone, Default)]
pub struct Roles {
    pub places: Places,
    /// By role: whether it was found by a key word alone.
    pub guessed: [bool; 5],
    /// What stands in the way of using them.
    pub fault: Option<String>,
}

impl Roles {
    /// Those that go by a `given` name, or else by a usual one.
    pub fn named(header: &[String], given: &[(Role, String)]) -> Self {
        let mut roles = Self::default();
        let is_given = |name: &str| given.iter().any(|(_, it)| it.eq_ignore_ascii_case(name));
        for role in Role::ALL {
            let found = match given.iter().find(|(it, _)| *it == role) {
                Some((_, name)) => {
                    let found = columns_where(header, |it| it.eq_ignore_ascii_case(name));
                    if found.is_empty() {
                        roles.fault = Some(format!("the header has no column {}", excerpt(name)));
                    }
                    found
                }
                None => (usual_names(role).split(' '))
                    .map(|usual| columns_where(header, |it| plain(it) == usual && !is_given(it)))
                    .find(|found| !found.is_empty())
                    .unwrap_or_default(),
            };
            roles.assign(role, &found, header);
        }
        roles
    }

    /// Fills the roles that are still open by key words.
    pub fn guess_the_rest(mut self, header: &[String]) -> Self {
        for role in [Role::X, Role::Y, Role::Frame, Role::Id, Role::Facing] {
            if self.has(role) {
                continue;
            }
            let mut found = candidates(header, role);
            found.retain(|&index| !self.places.contains(&Some(index)));
            // A file that can do without the role is not refused over a guess.
            let is_needed = match role {
                Role::Facing => false,
                Role::Id if self.has(Role::Frame) && !self.guessed[Role::Frame as usize] => true,
                _ => !self.has_position() || self.guessed[Role::X as usize],
            };
            if found.len() == 1 || is_needed {
                self.guessed[role as usize] = !found.is_empty();
                self.assign(role, &found, header);
            }
        }
        self
    }

    pub fn has(&self, role: Role) -> bool {
        self.places[role as usize].is_some()
    }

    /// Without x and y, the line is no header.
    pub fn has_position(&self) -> bool {
        self.has(Role::X) && self.has(Role::Y)
    }

    fn assign(&mut self, role: Role, found: &[usize], header: &[String]) {
        if let [first, second, ..] = *found {
            let [one, other] = [first, second].map(|at| excerpt(&header[at]));
            let (first, second, role) = (first + 1, second + 1, role.name());
            self.fault = Some(format!(
                "columns {first} and {second} could both be {role}; choose {one} or {other} with --columns"
            ));
        }
        self.places[role as usize] = found.first().copied();
    }
}
