//! A file's rows, in the file's order and the file's own words.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use aoi_core::MAX_COORDINATE;

use super::columns::Role;
use super::fields::{comment, is_blank, is_missing, number, split};
use super::json;
use super::layout::{Layout, Syntax};
use super::samples::MAX_ROWS;
use super::thousands::Thousands;
use crate::notes::Notes;
use crate::text::{Lines, excerpt};

/// The checks of plausibility that are not cheap look at this many rows.
pub const SAMPLED_ROWS: usize = 100_000;

/// A row's fields by role, and then the one that may be z, and the date.
type Values<'a> = [Cow<'a, str>; 7];
const THIRD_AXIS: usize = 5;
const DATE: usize = 6;

pub struct Row {
    pub position: [f64; 2],
    /// Indices into the dictionaries.
    pub frame: u32,
    pub id: u32,
    pub z: f32,
    pub facing: f32,
    pub line: u32,
}

/// The distinct texts of one column, each with the line where it first stands.
#[derive(Default)]
pub struct Dictionary {
    pub all: Vec<(Box<str>, u32)>,
    indices: HashMap<Box<str>, u32>,
    last: usize,
}

impl Dictionary {
    fn index(&mut self, text: &str, line: u32) -> u32 {
        // In a sorted file the text is nearly always the last one, or the one after it.
        let guess = (self.last..self.last + 2)
            .find(|&at| self.all.get(at).is_some_and(|it| *it.0 == *text));
        self.last =
            guess.or_else(|| self.indices.get(text).map(|&at| at as usize)).unwrap_or_else(|| {
                self.indices.insert(text.into(), self.all.len() as u32);
                self.all.push((text.into(), line));
                self.all.len() - 1
            });
        self.last as u32
    }
}

#[derive(Default)]
pub struct Table {
    pub rows: Vec<Row>,
    pub frames: Dictionary,
    pub ids: Dictionary,
    /// For the first rows: the value at [`Layout::third_axis`], or else 0.
    pub third_axis: Vec<f64>,
    /// Of the positions.
    pub thousands: Thousands,
}

struct Reader<'a> {
    table: Table,
    layout: &'a Layout,
    /// The column of each of the [`Values`].
    wanted: [Option<usize>; 7],
    in_radians: bool,
    /// The first lines with a decimal point and with a decimal comma.
    marks: [Option<u32>; 2],
    /// The rows with no position.
    untracked: usize,
    first_untracked: Option<u32>,
}

impl Table {
    /// `line` holds the first row.
    pub fn read(
        lines: &mut Lines<'_>,
        mut line: String,
        layout: &Layout,
        in_radians: bool,
        notes: &mut Notes,
    ) -> Result<Self> {
        let [frame, id, x, y, facing] = layout.places;
        let z = layout.z.or(layout.third_axis().map(|(column, _)| column));
        let mut reader = Reader {
            table: Self::default(),
            layout,
            wanted: [frame, id, x, y, facing, z, layout.date],
            in_radians,
            marks: [None; 2],
            untracked: 0,
            first_untracked: None,
        };
        let (mut comments, mut at) = (Vec::new(), lines.number);
        let header = layout.header.as_ref().map(|header| &*header.line);
        loop {
            if comment(&line).is_some() {
                comments.extend(Some(at).filter(|_| comments.len() < 3));
            } else if !is_blank(&line) && header != Some(line.trim_start_matches('\u{feff}')) {
                let whole =
                    reader.take(&line, at.try_into()?).with_context(|| format!("line {at}"))?;
                if !whole {
                    line.push('\n');
                    ensure!(
                        lines.number < at + 100 && lines.read(&mut line)?,
                        "line {at}: a quote is never closed"
                    );
                    continue;
                }
            }
            line.clear();
            if !lines.read(&mut line)? {
                break;
            }
            at = lines.number;
        }
        if !comments.is_empty() {
            notes
                .facts
                .push(format!("skipped comments among the rows, first on lines {comments:?}"));
        }
        ensure!(!reader.table.rows.is_empty(), "no row has a position");
        if let Some(first) = reader.first_untracked {
            notes.facts.push(format!(
                "{} row(s) have neither x nor y, from line {first}; the entity is absent then",
                reader.untracked
            ));
        }
        if layout.date.is_some() {
            reader.table.drop_common_date();
        }
        Ok(reader.table)
    }

    /// The frames of a single day go by their times alone.
    fn drop_common_date(&mut self) {
        let frames = &mut self.frames.all;
        let mut dates = frames
            .iter()
            .filter_map(|(text, _)| Some(text.split_once(' ')?.0))
            .filter(|date| !date.is_empty());
        let first = dates.next();
        if dates.all(|date| Some(date) == first) {
            for (text, _) in frames {
                *text = text.split_once(' ').unwrap_or_default().1.into();
            }
        }
    }

    /// As if the file had no frame column and, unless it `keeps_ids`, no id column.
    pub fn make_one_frame(&mut self, keeps_ids: bool) {
        self.frames = Dictionary::default();
        if !keeps_ids {
            self.ids = Dictionary::default();
        }
        for (row, number) in self.rows.iter_mut().zip(1_u32..) {
            row.frame = self.frames.index("0", row.line);
            if !keeps_ids {
                row.id = self.ids.index(&number.to_string(), row.line);
            }
        }
    }
}

impl Reader<'_> {
    /// Returns false if the row goes on in the next line.
    fn take(&mut self, text: &str, line: u32) -> Result<bool> {
        match self.layout.syntax {
            Syntax::Json(ref pointers) => {
                let row = json::parse_object(text)?;
                let field = |column: usize| json::field(&row, &pointers[column]);
                self.add(&self.wanted.map(|column| column.map(field).unwrap_or_default()), line)?;
            }
            Syntax::Text { separator, width } => {
                let (mut values, mut count, mut used) = (Values::default(), 0, 0);
                let closed = split(text, separator, |field| {
                    count += 1;
                    used = if field.is_empty() { used } else { count };
                    if let Some(role) = self.wanted.iter().position(|&it| it == Some(count - 1)) {
                        values[role] = field;
                    }
                });
                if !closed {
                    return Ok(false);
                }
                ensure!(
                    used <= width && width <= count,
                    "expected {width} fields, but found {} in {}",
                    if count < width { count } else { used },
                    excerpt(text)
                );
                self.add(&values, line)?;
            }
        }
        Ok(true)
    }

    fn add(&mut self, values: &Values<'_>, line: u32) -> Result<()> {
        let layout = self.layout;
        let value = |role: Role| layout.has(role).then(|| &*values[role as usize]);
        let filled = |role: Role| match value(role) {
            Some("") => bail!("{} is empty", role.name()),
            value => Ok(value),
        };
        let frame = &*match value(Role::Frame).unwrap_or("0") {
            time if layout.date.is_some() && !time.is_empty() => {
                Cow::from(format!("{} {time}", values[DATE]))
            }
            frame => frame.into(),
        };
        if is_missing(&values[Role::X as usize]) && is_missing(&values[Role::Y as usize]) {
            self.untracked += 1;
            self.first_untracked.get_or_insert(line);
            // Its frame is a tick, even if nobody is tracked in it.
            if !frame.is_empty() {
                self.table.frames.index(frame, line);
            }
            return Ok(());
        }

        let mut numbers = [0.0; 3];
        for (role, number) in [Role::X, Role::Y, Role::Facing].into_iter().zip(&mut numbers) {
            let Some(text) = filled(role)? else { continue };
            *number = self.number(role.name(), text, line)?;
            if role != Role::Facing {
                self.table.thousands.add(text, line);
            }
        }
        let z = layout.z.map_or(Ok(0.0), |_| self.z(&values[THIRD_AXIS], line))?;
        let [x, y, facing] = numbers;
        let facing = if self.in_radians {
            (facing % std::f64::consts::TAU).to_degrees()
        } else {
            facing % 360.0
        };
        let Table { rows, frames, ids, third_axis, .. } = &mut self.table;
        ensure!(rows.len() < MAX_ROWS, "a trace may have at most {MAX_ROWS} rows");
        let id = filled(Role::Id)?.map_or_else(|| (rows.len() + 1).to_string().into(), Cow::from);
        if rows.len() < SAMPLED_ROWS {
            third_axis.push(number(&values[THIRD_AXIS]).filter(|z| z.is_finite()).unwrap_or(0.0));
        }
        let (frame, id) = (frames.index(frame, line), ids.index(&id, line));
        rows.push(Row { position: [x, y], frame, id, z, facing: facing as f32, line });
        Ok(())
    }

    fn z(&mut self, text: &str, line: u32) -> Result<f32> {
        ensure!(!text.is_empty(), "z is empty");
        let z = self.number("z", text, line)? as f32;
        ensure!(z.abs() <= MAX_COORDINATE, "z must be within 2^24 of 0, not {}", excerpt(text));
        self.table.thousands.add(text, line);
        Ok(z)
    }

    fn number(&mut self, name: &str, text: &str, line: u32) -> Result<f64> {
        let value = number(text).filter(|value| value.is_finite());
        let value = value
            .with_context(|| format!("{name} must be a finite number, not {}", excerpt(text)))?;
        if let Some(mark) = text.bytes().find(|byte| b".,".contains(byte)) {
            let is_comma = usize::from(mark == b',');
            self.marks[is_comma].get_or_insert(line);
            if let Some(other) = self.marks[1 - is_comma] {
                bail!(
                    "{} has another decimal mark than line {other}, so one of them may mark thousands",
                    excerpt(text)
                );
            }
        }
        Ok(value)
    }
}
