//! A line as fields, and a field as a number or a time.

use std::borrow::Cow;

use anyhow::{Result, bail};
use jiff::civil::{DateTime, Time};
use jiff::{Timestamp, tz::Offset};

use crate::text::excerpt;

/// The likeliest first. A space stands for any run of blanks. The comma is last, since it may also
/// be a decimal mark.
pub const SEPARATORS: [u8; 5] = [b'\t', b';', b'|', b' ', b','];

/// Calls `field` with each field of `line`, trimmed and unquoted. Returns false if a quote is
/// still open at the end.
pub fn split<'a>(line: &'a str, separator: u8, mut field: impl FnMut(Cow<'a, str>)) -> bool {
    let is_separator = |byte: u8| byte == separator || (separator == b' ' && byte == b'\t');
    let mut rest = if separator == b' ' { line.trim_ascii() } else { line };
    loop {
        let mut quoted = None;
        if let Some(inside) = rest.trim_start_matches(' ').strip_prefix('"') {
            let Some(end) = closing_quote(inside) else { return false };
            (quoted, rest) = (Some(inside[..end].replace("\"\"", "\"")), &inside[end + 1..]);
        }
        let end = rest.bytes().position(is_separator).unwrap_or(rest.len());
        let bare = rest[..end].trim();
        field(quoted.map_or(bare.into(), |quoted| (quoted.trim().to_owned() + bare).into()));
        let Some(after) = rest.get(end + 1..) else { return true };
        rest = if separator == b' ' { after.trim_ascii_start() } else { after };
    }
}

fn closing_quote(text: &str) -> Option<usize> {
    let mut at = text.find('"')?;
    while text[at + 1..].starts_with('"') {
        at += 2 + text[at + 2..].find('"')?;
    }
    Some(at)
}

pub fn fields(line: &str, separator: u8) -> Vec<String> {
    let mut all = Vec::new();
    split(line, separator, |field| all.push(field.into_owned()));
    all
}

/// What a spreadsheet writes in a cell whose formula failed. A row that starts so is no comment.
const FAILED_CELLS: [&str; 8] =
    ["#N/A", "#VALUE!", "#REF!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"];

/// What follows a comment's mark.
pub fn comment(line: &str) -> Option<&str> {
    let line = line.trim_start_matches([' ', '\t', '"']);
    let is_marked = line.starts_with(['#', '%']) || line.starts_with("//");
    (is_marked && !FAILED_CELLS.iter().any(|cell| line.starts_with(cell)))
        .then(|| line.trim_start_matches(['#', '%', '/']))
}

pub fn is_blank(line: &str) -> bool {
    line.chars().all(|c| c.is_whitespace() || matches!(c, ',' | ';' | '|' | '"' | '\u{1a}'))
}

/// A number with a decimal point or a decimal comma.
pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| text.replace(',', ".").replace('−', "-").parse().ok())
}

/// A whole number, exactly, also if it is written as `1.0`.
pub fn whole(text: &str) -> Option<i128> {
    let (digits, fraction) = text.split_once(['.', ',']).unwrap_or((text, ""));
    let exact = digits.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
    // Past 2^53 an exponent form has lost digits.
    exact.or_else(|| {
        number(text).filter(|it| it.fract() == 0.0 && it.abs() < 9e15).map(|it| it as i128)
    })
}

/// A frame's value, exact enough to tell nanoseconds since 1970 apart.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Moment {
    pub form: &'static str,
    whole: i128,
    fraction: f64,
}

impl Moment {
    /// The moment, and how to print it.
    pub fn parse(text: &str) -> Result<(Self, String)> {
        let at = |form, nanoseconds| {
            Ok((Self { form, whole: nanoseconds, fraction: 0.0 }, text.to_owned()))
        };
        if let Some(whole) = whole(text) {
            Ok((Self { form: "a number", whole, fraction: 0.0 }, whole.to_string()))
        } else if let Some(value) = number(text).filter(|it| it.abs() < 1e38) {
            Ok((
                Self {
                    form: "a number",
                    whole: value.floor() as i128,
                    fraction: value - value.floor(),
                },
                value.to_string(),
            ))
        } else if let Ok(time) = text.parse::<Timestamp>() {
            at("a date with a zone", time.as_nanosecond())
        } else if let Ok(time) = text.parse::<DateTime>() {
            at("a date without a zone", Offset::UTC.to_timestamp(time)?.as_nanosecond())
        } else if let Ok(time) = text.parse::<Time>() {
            at("a time of day", time.duration_since(Time::midnight()).as_nanos())
        } else {
            bail!("the frame {} is neither a number nor an ISO 8601 time", excerpt(text))
        }
    }
}
