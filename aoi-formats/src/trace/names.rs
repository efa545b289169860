//! The usual names of columns.

/// How a column came by its role, from the most certain down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Given,
    /// It has a usual name.
    Name,
    /// Its name has a usual word in it, as `vehicle_x` does.
    Word,
    /// There is no header, so the columns are `frame,id,x,y`.
    Order,
}

/// Each is a list with spaces between its items.
pub struct Names {
    /// As [`plain`] gives them, the likeliest first.
    usual: &'static str,
    words: &'static str,
    /// The words that show a longer name to be about something else, as in `vel_x` or `team_id`.
    unless: &'static str,
}

const NO_PLACE: &str = "v vel velocity speed a acc accel acceleration d delta force dir direction rot rotation quat size scale err error std sigma var rate offset";

pub const FRAME: Names = Names {
    usual: "frame frameid frameno framenum framenumber frameindex frameidx fr tick step timestep t time timestamp ts datetime times timesec timems timestampms seconds date",
    words: "frame tick step timestep time timestamp datetime",
    unless: "rate delta duration count zone spawn respawn created updated modified start end life",
};
pub const ID: Names = Names {
    usual: "trackid entityid agentid playerid objectid personid pedestrianid pedid persid vehicleid unitid id uuid guid track entity agent player object person pedestrian ped particle vehicle name mmsi icao24",
    words: "id uuid guid identifier name",
    unless: "frame time tick step game play match team scene session recording run lane type class map zone world camera event file parent owner group",
};
pub const X: Names = Names {
    usual: "x posx xpos positionx xposition px xcoord coordx xcoordinate worldx localx locationx centerx xcenter xm easting east utmx",
    words: "x posx xpos easting",
    unless: NO_PLACE,
};
pub const Y: Names = Names {
    usual: "y posy ypos positiony yposition py ycoord coordy ycoordinate worldy localy locationy centery ycenter ym northing north utmy",
    words: "y posy ypos northing",
    unless: NO_PLACE,
};
pub const Z: Names =
    Names { usual: "z posz zpos positionz pz", words: "z posz zpos", unless: NO_PLACE };
pub const LONGITUDE: Names = Names::alike("longitude lon lng long");
pub const LATITUDE: Names = Names::alike("latitude lat");
pub const FACING: Names = Names::alike("facing heading");
/// It may give the day of a frame that is a time of day.
pub const DATE: Names =
    Names { usual: "date day utcdate dateutc localdate gpsdate", words: "", unless: "" };

/// A name without its case, punctuation and unit: `Pos_X (m)` gives `posx`.
pub fn plain(name: &str) -> String {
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

impl Names {
    const fn alike(words: &'static str) -> Self {
        Self { usual: words, words, unless: NO_PLACE }
    }

    pub fn has_word_in(&self, name: &str) -> bool {
        let name = name.split(['(', '[']).next().unwrap_or_default();
        // With these it is a setting in a title, such as `size_x=10`.
        !name.contains(['=', '{']) && has_word(name, self.words) && !has_word(name, self.unless)
    }

    /// The columns that have a usual name or else a usual word, the likeliest first.
    pub fn find(&self, names: &[String], taken: &[usize]) -> (Vec<usize>, Basis) {
        let ranked = |rank: &dyn Fn(&str) -> Option<usize>| {
            let free = (0..names.len()).filter(|at| !taken.contains(at));
            let mut found = Vec::from_iter(free.filter_map(|at| Some((rank(&names[at])?, at))));
            found.sort_unstable();
            Vec::from_iter(found.into_iter().map(|it| it.1))
        };
        let by_name = ranked(&|name| {
            let name = plain(name);
            self.usual.split(' ').position(|it| it == name)
        });
        if !by_name.is_empty() {
            return (by_name, Basis::Name);
        }
        let by_word = |name: &str| {
            self.has_word_in(name)
                .then(|| self.words.split(' ').position(|it| has_word(name, it)))?
        };
        (ranked(&by_word), Basis::Word)
    }
}
