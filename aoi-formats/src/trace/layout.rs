//! What a file's rows look like: how they split, which column is which, and in what units.

use anyhow::{Context, Result, bail, ensure};

use super::columns::{Columns, Places, Role, ZColumn};
use super::header::Header;
use super::names::{are_degrees, candidates, date_column, has_word, is_wide, is_z};
use super::options::AngleUnit;
use super::time::Moment;
use crate::text::{excerpt, printable};

const FRAME: usize = Role::Frame as usize;
const ID: usize = Role::Id as usize;
const X: usize = Role::X as usize;
const Y: usize = Role::Y as usize;

pub enum Syntax {
    /// `width` counts the fields of a row, but not empty ones at its end past those of the header.
    Text { separator: u8, width: usize },
    /// The pointer to each column's value.
    Json(Vec<String>),
}

/// Of x and y that are a longitude and a latitude.
#[derive(Clone, Copy)]
pub struct Degrees {
    /// The latitude is x.
    pub are_crossed: bool,
    /// Their names say so, but the user called them x and y. A car's log may mean "longitudinal".
    pub may_be_flat: bool,
}

pub struct Layout {
    pub syntax: Syntax,
    pub places: Places,
    pub header: Option<Header>,
    pub degrees: Option<Degrees>,
    /// The column with each frame's day, if the frame's own has only the time.
    pub date: Option<usize>,
    /// The column of z, if that is read.
    pub z: Option<usize>,
    /// Neither a header nor the user said that the columns are `frame,id,x,y`.
    pub is_assumed: bool,
    /// Only a guess keeps the file from being one frame. It stands if an id comes twice.
    pub is_frame_tentative: bool,
}

pub fn refuse_wide(header: &Header) -> Result<()> {
    ensure!(
        header.roles.has(Role::Id) || !is_wide(&header.names),
        "the header has a pair of columns for each entity, but a trace needs a row for each entity and frame: reshape it to frame,id,x,y"
    );
    Ok(())
}

impl Layout {
    /// `row` is the first.
    pub fn with_header(
        syntax: Syntax,
        header: Header,
        row: &[String],
        columns: &Columns,
    ) -> Result<Self> {
        let (mut places, guessed) = (header.roles.places, header.roles.guessed);
        if places[FRAME].is_some() && !guessed[FRAME] || guessed[X] {
            refuse_wide(&header)?;
        }
        if let Some(fault) = &header.roles.fault {
            bail!("{fault}");
        }
        // A plain table of places may have a column such as `zone_name` or `wait_time`.
        let may_be_one_frame =
            !guessed[X] && !guessed[Y] && (guessed[FRAME] || places[FRAME].is_none());
        let holds_moment = |at: usize| row.get(at).is_some_and(|it| Moment::is_valid(it));
        if may_be_one_frame && !(places[ID].is_some() && places[FRAME].is_some_and(holds_moment)) {
            places[FRAME] = None;
            places[ID].take_if(|_| guessed[ID]);
        }
        let date = date_column(&header.names).filter(|&at| {
            let parts = row.get(at).zip(places[FRAME].and_then(|frame| row.get(frame)));
            parts.is_some_and(|(date, time)| {
                time.contains(':')
                    && !date.contains(' ')
                    && Moment::is_valid(&format!("{date} {time}"))
            })
        });
        let layout = Self::by_position(syntax, places, Some(header), columns);
        let is_frame_tentative = may_be_one_frame && places[FRAME].is_some();
        Ok(Self { date, is_assumed: false, is_frame_tentative, ..layout })
    }

    pub fn by_position(
        syntax: Syntax,
        places: Places,
        header: Option<Header>,
        columns: &Columns,
    ) -> Self {
        let mut layout = Self {
            syntax,
            places,
            header,
            degrees: None,
            date: None,
            z: None,
            is_assumed: columns.positions.is_none(),
            is_frame_tentative: false,
        };
        let [x, y] = [X, Y].map(|role| places[role].and_then(|at| layout.name(at)).unwrap_or(""));
        let are_crossed = !columns.in_degrees && are_degrees(y, x);
        if columns.in_degrees || are_crossed || are_degrees(x, y) {
            let is_given =
                columns.positions.is_some() || columns.names.iter().any(|it| it.0 == Role::X);
            layout.degrees =
                Some(Degrees { are_crossed, may_be_flat: is_given && !columns.in_degrees });
        }
        layout
    }

    pub fn has(&self, role: Role) -> bool {
        self.places[role as usize].is_some()
    }

    pub fn is_guessed(&self, role: Role) -> bool {
        self.header.as_ref().is_some_and(|header| header.roles.guessed[role as usize])
    }

    pub fn width(&self) -> usize {
        match &self.syntax {
            Syntax::Text { width, .. } => *width,
            Syntax::Json(pointers) => pointers.len(),
        }
    }

    /// `None` for JSON.
    pub fn separator(&self) -> Option<u8> {
        if let Syntax::Text { separator, .. } = self.syntax { Some(separator) } else { None }
    }

    pub fn name(&self, column: usize) -> Option<&str> {
        self.header.as_ref()?.names.get(column).map(String::as_str).filter(|it| !it.is_empty())
    }

    /// A column, for a message.
    pub fn mention(&self, column: usize) -> String {
        self.name(column).map_or(format!("column {}", column + 1), excerpt)
    }

    /// The unit of the facing, if the header gives it.
    pub fn angle_unit(&self) -> Option<AngleUnit> {
        let (header, at) = (self.header.as_ref()?, self.places[Role::Facing as usize]?);
        let texts = [&header.names, &header.remarks].map(|texts| texts.get(at));
        let says = |words| texts.iter().flatten().any(|text| has_word(text, words));
        let units = [
            ("rad rads radian radians", AngleUnit::Radians),
            ("deg degree degrees", AngleUnit::Degrees),
        ];
        units.into_iter().find(|(words, _)| says(words)).map(|(_, unit)| unit)
    }

    /// The unused column that is likeliest to be z, and whether its name says so.
    pub fn third_axis(&self) -> Option<(usize, bool)> {
        let is_unused = |at: &usize| *at < self.width() && !self.places.contains(&Some(*at));
        let is_z = |&at: &usize| self.name(at).is_some_and(is_z);
        let after_y = self.places[Y]? + 1;
        let named = (after_y..self.width()).chain(0..after_y).filter(is_unused).find(is_z);
        named.map(|at| (at, true)).or(Some(after_y).filter(is_unused).map(|at| (at, false)))
    }

    /// The column that the user or the header calls z. If that is y, the one called y takes its place.
    pub fn find_z(&self, columns: &Columns) -> Result<Option<usize>> {
        let unused = || (0..self.width()).filter(|&at| !self.places.contains(&Some(at)));
        let find =
            |wanted: &dyn Fn(&str) -> bool| unused().find(|&at| self.name(at).is_some_and(wanted));
        Ok(match &columns.z {
            Some(ZColumn::At(at)) => {
                ensure!(*at < self.width(), "there is no column {} for z", at + 1);
                Some(*at)
            }
            Some(ZColumn::Named(name)) => Some(
                find(&|it| it.eq_ignore_ascii_case(name))
                    .with_context(|| format!("the header has no column {} for z", excerpt(name)))?,
            ),
            None if self.places[Y].and_then(|at| self.name(at)).is_some_and(is_z) => {
                find(&|it| has_word(it, "y posy ypos py"))
            }
            None => self.third_axis().filter(|&(_, is_named)| is_named).map(|(at, _)| at),
        })
    }

    /// A column that is not read, though its name suggests a frame.
    pub fn unused_frame(&self) -> Option<usize> {
        let header = self.header.as_ref().filter(|header| header.roles.has_position())?;
        candidates(&header.names, Role::Frame).first().copied().filter(|_| !self.has(Role::Frame))
    }

    /// A value for `--columns` that gives some columns other roles. Each of `changes` is a role, the
    /// word for it, and its column.
    pub fn columns_option(&self, changes: &[(Role, &str, usize)]) -> String {
        let has_names = self.header.as_ref().is_some_and(|it| it.roles.has_position());
        let by_name = |&(_, word, at): &(Role, &str, usize)| {
            // `lon=x` would mean that a column called `lon` is x.
            let is_clear =
                |name: &&str| self.separator().is_none() || word.len() == 1 || name.len() > 1;
            let name = self.name(at).filter(|_| has_names).filter(is_clear)?;
            Some(format!("{word}={}", printable(name)))
        };
        if let Some(items) = changes.iter().map(by_name).collect::<Option<Vec<_>>>() {
            let text = items.join(",");
            return if text.contains([' ', '(', '[']) { format!("\"{text}\"") } else { text };
        }
        let mut words = vec!["_"; self.width()];
        for role in Role::ALL {
            let change = changes.iter().find(|it| it.0 == role).map(|&(_, word, at)| (word, at));
            if let Some((word, at)) =
                change.or(self.places[role as usize].map(|at| (role.name(), at)))
            {
                words[at] = word;
            }
        }
        words.join(",").trim_end_matches(",_").into()
    }

    pub fn describe(&self) -> String {
        let part = |role: Role| {
            Some(format!("{} is {}", role.name(), self.mention(self.places[role as usize]?)))
        };
        let date = self.date.map(|at| format!("the frame's date is {}", self.mention(at)));
        let z = self.z.map(|at| format!("z is {}", self.mention(at)));
        let parts: Vec<_> = Role::ALL.into_iter().filter_map(part).chain(z).chain(date).collect();
        format!("of {} columns, {}", self.width(), parts.join(", "))
    }
}
