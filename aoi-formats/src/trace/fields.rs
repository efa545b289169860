//! A line as fields, and a field as a number.

use std::borrow::Cow;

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

/// The number of fields, not counting empty ones at the end.
pub fn used_width(fields: &[String]) -> usize {
    fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
}

/// Whether a field says that there is no value, as the usual tools spell that.
pub fn is_missing(field: &str) -> bool {
    let spellings = ["", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"];
    spellings.iter().any(|it| field.eq_ignore_ascii_case(it))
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
