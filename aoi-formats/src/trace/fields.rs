//! A field as a number, and a line as a comment.

/// Whether a field says that there is no value, as the usual tools spell that.
pub fn is_missing(field: &str) -> bool {
    let spellings = ["", "?", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"];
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
