//! A source's rows as numbers and labels, in the source's order and its own words.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use aoi_core::MAX_COORDINATE;
use foldhash::HashMap;

use super::columns::Role;
use super::fields::{is_missing, number};
use super::layout::Layout;
use super::names;
use super::numbers::Numbers;
use super::samples::MAX_ROWS;
use crate::text::excerpt;

/// A column that may be the frame or the id.
#[derive(Default)]
pub struct Labels {
    pub column: Option<usize>,
    /// The distinct values, each with the line where it first stands.
    pub texts: Vec<(Box<str>, u32)>,
    /// By row: the index of its value.
    pub codes: Vec<u32>,
    /// Whether another column gave the day of each time.
    pub has_dates: bool,
    indices: HashMap<Box<str>, u32>,
}

impl Labels {
    /// Stands in for a column that a file lacks. `label` gives each row's value from its index.
    pub fn made_up(lines: &[u32], label: impl Fn(usize) -> usize) -> Self {
        let mut labels = Self::default();
        for (row, &line) in lines.iter().enumerate() {
            labels.add(&label(row).to_string(), line, true);
        }
        labels
    }

    /// Unless `is_tracked`, the value is noted but its row is not.
    fn add(&mut self, text: &str, line: u32, is_tracked: bool) {
        let code = self.indices.get(text).copied().unwrap_or(self.texts.len() as u32);
        if code as usize == self.texts.len() {
            self.indices.insert(text.into(), code);
            self.texts.push((text.into(), line));
        }
        self.codes.extend(is_tracked.then_some(code));
    }

    /// Times of day were read as a date, a line end and the time. Those of a single day go by their times alone.
    fn join_dates(&mut self) {
        let dates = self.texts.iter().filter_map(|it| Some(it.0.split_once('\n')?.0));
        let mut dates = dates.filter(|it| !it.is_empty());
        let first = dates.next();
        self.has_dates = first.is_some();
        let is_one_day = dates.all(|date| Some(date) == first);
        for (text, _) in &mut self.texts {
            if let Some((date, time)) = text.split_once('\n') {
                *text = if is_one_day { time.into() } else { format!("{date} {time}").into() };
            }
        }
    }
}

/// Each list has an item for each row that has a position, or else is empty.
#[derive(Default)]
pub struct Table {
    pub lines: Vec<u32>,
    pub positions: Vec<[f64; 2]>,
    pub heights: Vec<f32>,
    /// In the file's unit. One that is not known is NaN.
    pub facings: Vec<f64>,
    pub labels: Vec<Labels>,
    /// For each column that was to be sampled: its first values, with NaN for what is no number.
    pub samples: Vec<Vec<f64>>,
    /// How many rows have no position, and the line of the first.
    pub untracked: Option<(usize, u32)>,
    pub numbers: Numbers,
}

const NUMERIC: [Role; 6] = [Role::X, Role::Y, Role::Z, Role::Facing, Role::Width, Role::Height];
const SAMPLED_ROWS: usize = 100_000;

impl Table {
    /// Reads the roles that are numbers, the columns in `labelled`, and the start of those in `sampled`.
    pub fn read(layout: &Layout<'_>, labelled: &[usize], sampled: &[usize]) -> Result<Self> {
        let roles =
            Vec::from_iter(NUMERIC.into_iter().filter_map(|it| Some((it, layout.column(it)?))));
        let date = names::DATE.find(&layout.header.names, &[]).0.first().copied();
        let columns = roles.iter().map(|it| it.1).chain([labelled, sampled].concat()).chain(date);
        let mut table = Self { numbers: Numbers::new(layout.options.decimal), ..Self::default() };
        table
            .labels
            .extend(labelled.iter().map(|&at| Labels { column: Some(at), ..Labels::default() }));
        table.samples.resize(sampled.len(), Vec::new());
        let is_frame =
            Vec::from_iter(labelled.iter().map(|at| layout.candidates(Role::Frame).contains(at)));
        layout.rows.read(&Vec::from_iter(columns), &mut |line, values| {
            let (numbers, rest) = values.split_at(roles.len());
            let is_tracked = !numbers[..2].iter().all(|it| is_missing(it));
            for ((labels, &text), &is_frame) in table.labels.iter_mut().zip(rest).zip(&is_frame) {
                let text = match values.last().filter(|_| is_frame && date.is_some()) {
                    Some(day) if text.find(':').is_some_and(|at| at <= 2) => {
                        Cow::from(format!("{}\n{text}", day_of(day)))
                    }
                    _ => table.numbers.ungrouped(text),
                };
                // A frame is a tick, even if nobody is tracked in it.
                if is_tracked || is_frame && !text.is_empty() {
                    labels.add(&text, line, is_tracked);
                }
            }
            if !is_tracked {
                table.untracked.get_or_insert((0, line)).0 += 1;
                return Ok(());
            }
            for (samples, text) in table.samples.iter_mut().zip(&rest[labelled.len()..]) {
                samples.extend(
                    (samples.len() < SAMPLED_ROWS).then(|| number(text).unwrap_or(f64::NAN)),
                );
            }
            let numbers = roles.iter().map(|it| it.0).zip(numbers.iter().copied());
            table.add(numbers, line).with_context(|| format!("line {line}"))
        })?;
        ensure!(!table.lines.is_empty(), "no row has a position");
        table.labels.iter_mut().filter(|_| date.is_some()).for_each(Labels::join_dates);
        Ok(table)
    }

    fn add<'a>(&mut self, values: impl Iterator<Item = (Role, &'a str)>, line: u32) -> Result<()> {
        ensure!(self.lines.len() < MAX_ROWS, "a trace may have at most {MAX_ROWS} rows");
        let mut position = [0.0; 2];
        for (role, text) in values {
            let is_unknown = role == Role::Facing && is_missing(text);
            let value = if is_unknown { f64::NAN } else { self.numbers.read(role, text, line)? };
            match role {
                Role::X | Role::Y => position[usize::from(role == Role::Y)] = value,
                Role::Width => position[0] += value / 2.0,
                Role::Height => position[1] += value / 2.0,
                Role::Facing => self.facings.push(value),
                _ if value.abs() <= MAX_COORDINATE.into() => self.heights.push(value as f32),
                _ => bail!("z must be within 2^24 of 0, not {}", excerpt(text)),
            }
        }
        self.lines.push(line);
        self.positions.push(position);
        Ok(())
    }
}

/// A spreadsheet may give a date the time 0:00.
fn day_of(date: &str) -> &str {
    if date.contains(':') { date.split([' ', 'T']).next().unwrap_or(date) } else { date }
}
