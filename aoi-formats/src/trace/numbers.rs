//! Numbers with a decimal point or a decimal comma, where the other mark may group thousands.

use std::borrow::Cow;

use anyhow::{Context, Error, Result, anyhow, ensure};

use super::columns::Role;
use super::fields::number;
use super::options::Decimal;
use crate::text::excerpt;

/// Reads one file's numbers, and notes what they say about their marks.
#[derive(Default)]
pub struct Numbers {
    declared: Option<Decimal>,
    /// The first lines with a point and with a comma.
    marks: [Option<u32>; 2],
    /// The first number such as `1,250`, and its line.
    grouped: Option<(Box<str>, u32)>,
    /// Whether any has three digits and no mark, as those just below a thousand would.
    has_hundreds: bool,
    /// Whether any could not be so in a file that groups thousands.
    is_ungrouped: bool,
}

/// Whether `mark` stands before each three digits of the whole part.
fn is_grouped(text: &str, mark: char) -> bool {
    let whole = text
        .trim_start_matches('-')
        .split(if mark == ',' { '.' } else { ',' })
        .next()
        .unwrap_or(text);
    let fits = |(index, group): (usize, &str)| {
        let is_first = index == 0 && (1..=3).contains(&group.len()) && !group.starts_with('0');
        (is_first || index > 0 && group.len() == 3) && group.bytes().all(|it| it.is_ascii_digit())
    };
    whole.contains(mark) && whole.split(mark).enumerate().all(fits)
}

fn ask(text: &str, doubt: &str) -> Error {
    anyhow!(
        "{} {doubt}; give --decimal point if commas group thousands, or --decimal comma if points do",
        excerpt(text)
    )
}

impl Numbers {
    pub fn new(declared: Option<Decimal>) -> Self {
        Self { declared, ..Self::default() }
    }

    /// `text` without any marks that the user has said group thousands.
    pub fn ungrouped<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mark = self.declared.map(|it| if it == Decimal::Point { ',' } else { '.' });
        mark.filter(|&it| is_grouped(text, it))
            .map_or(text.into(), |it| text.replace(it, "").into())
    }

    pub fn read(&mut self, role: Role, text: &str, line: u32) -> Result<f64> {
        ensure!(!text.is_empty(), "{} is empty", role.name());
        let text = &*self.ungrouped(text);
        let value = number(text).filter(|value| value.is_finite());
        if value.is_none() && (is_grouped(text, ',') || is_grouped(text, '.')) {
            return Err(ask(text, "has several marks"));
        }
        let value = value.with_context(|| {
            format!("{} must be a finite number, not {}", role.name(), excerpt(text))
        })?;
        if let Some(mark) = text.bytes().find(|byte| b".,".contains(byte)) {
            let own = if mark == b',' { Decimal::Comma } else { Decimal::Point };
            ensure!(
                self.declared.is_none_or(|it| it == own),
                "{} does not fit --decimal",
                excerpt(text)
            );
            self.marks[own as usize].get_or_insert(line);
            if let Some(other) = self.marks[1 - own as usize] {
                return Err(ask(text, &format!("has another decimal mark than line {other}")));
            }
        }
        self.note(text, line);
        Ok(value)
    }

    pub fn note(&mut self, text: &str, line: u32) {
        let digits = text.trim_start_matches('-');
        if self.is_ungrouped {
        } else if digits.len() <= 3 && digits.bytes().all(|it| it.is_ascii_digit()) {
            self.has_hundreds |= digits.len() == 3;
        } else if is_grouped(text, ',') || is_grouped(text, '.') {
            self.grouped.get_or_insert_with(|| (text.into(), line));
        } else {
            self.is_ungrouped = true;
        }
    }

    /// Refuses a mark that was read as a decimal one, and likely groups thousands. `separator` splits the rows.
    pub fn check(&self, separator: u8) -> Result<()> {
        let Some((text, line)) =
            self.grouped.as_ref().filter(|_| !self.is_ungrouped && self.declared.is_none())
        else {
            return Ok(());
        };
        // Where commas split the fields, the decimal mark is nearly always a point.
        let is_likely = if separator == b',' { text.contains(',') } else { self.has_hundreds };
        ensure!(
            !is_likely,
            ask(text, &format!("on line {line} may have a mark that groups thousands"))
        );
        Ok(())
    }
}
