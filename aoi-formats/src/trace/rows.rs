//! A file's rows, in the file's order and the file's own words.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};

use super::columns::Role;
use super::fields::{comment, is_blank, number, split};
use super::layout::Layout;
use crate::text::{Lines, excerpt};

const MAX_ROWS: usize = 100_000_000;

pub struct Row {
    pub position: [f64; 2],
    /// Indices into the dictionaries.
    pub frame: u32,
    pub id: u32,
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
    /// The first lines with a decimal point and with a decimal comma.
    marks: [Option<u32>; 2],
}

impl Table {
    /// `line` holds the first row.
    pub fn read(
        lines: &mut Lines<'_>,
        mut line: String,
        layout: &Layout,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let (mut table, mut comments, mut at) = (Self::default(), Vec::new(), lines.number);
        loop {
            let is_header = || {
                layout
                    .header
                    .as_ref()
                    .is_some_and(|header| header.line == line.trim_start_matches('\u{feff}'))
            };
            if comment(&line).is_some() {
                comments.extend(Some(at).filter(|_| comments.len() < 3));
            } else if !is_blank(&line) && !is_header() {
                let whole = table
                    .add(&line, at.try_into()?, layout)
                    .with_context(|| format!("line {at}"))?;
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
            notes.push(format!("skipped comments among the rows, first on lines {comments:?}"));
        }
        Ok(table)
    }

    /// Returns false if the row goes on in the next line.
    fn add(&mut self, text: &str, line: u32, layout: &Layout) -> Result<bool> {
        let (mut values, mut count, mut used) = (<[Cow<'_, str>; 5]>::default(), 0, 0);
        let closed = split(text, layout.separator, |field| {
            count += 1;
            used = if field.is_empty() { used } else { count };
            if let Some(role) = layout.places.iter().position(|&place| place == Some(count - 1)) {
                values[role] = field;
            }
        });
        if !closed {
            return Ok(false);
        }
        let width = layout.width;
        ensure!(
            used <= width && width <= count,
            "expected {width} fields, but found {} in {}",
            if count < width { count } else { used },
            excerpt(text)
        );
        ensure!(self.rows.len() < MAX_ROWS, "a trace may have at most {MAX_ROWS} rows");
        let value = |role: Role| match layout.places[role as usize] {
            Some(_) if values[role as usize].is_empty() => bail!("{} is empty", role.name()),
            place => Ok(place.map(|_| &*values[role as usize])),
        };

        let mut numbers = [0.0; 3];
        for (role, number) in [Role::X, Role::Y, Role::Facing].into_iter().zip(&mut numbers) {
            *number = value(role)?.map_or(Ok(0.0), |text| self.number(role, text, line))?;
        }
        let frame = self.frames.index(value(Role::Frame)?.unwrap_or("0"), line);
        let id =
            value(Role::Id)?.map_or_else(|| (self.rows.len() + 1).to_string().into(), Cow::from);
        let (id, [x, y, facing]) = (self.ids.index(&id, line), numbers);
        self.rows.push(Row { position: [x, y], frame, id, facing: (facing % 360.0) as f32, line });
        Ok(true)
    }

    fn number(&mut self, role: Role, text: &str, line: u32) -> Result<f64> {
        let value = number(text).filter(|value| value.is_finite());
        let value = value.with_context(|| {
            format!("{} must be a finite number, not {}", role.name(), excerpt(text))
        })?;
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
