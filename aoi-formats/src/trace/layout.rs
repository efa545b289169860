//! Working out a file's header, separator and columns from its first lines.

use anyhow::{Context, Result, bail, ensure};

use super::columns::{Columns, Places, Role, find_places};
use super::fields::{Moment, SEPARATORS, comment, fields, is_blank, number};
use crate::text::{Lines, excerpt};

/// How many lines of titles may come before the first row, besides comments.
const MAX_TITLES: usize = 100;
const WITHOUT_HEADER: Places = [Some(0), Some(1), Some(2), Some(3), None];

pub struct Layout {
    pub separator: u8,
    pub places: Places,
    /// The fields of a row, not counting empty ones at its end past those of the header.
    pub width: usize,
    pub header: Option<Header>,
}

pub struct Header {
    pub line: String,
    names: Vec<String>,
    places: Places,
    separator: u8,
}

impl Header {
    fn parse(line: &str, given: &[(Role, String)]) -> Result<Option<Self>> {
        let text = comment(line).unwrap_or(line);
        // Blanks come last here, since they may be part of a name.
        for separator in [b'\t', b';', b'|', b',', b' '] {
            let mut names = fields(text.trim_start_matches(' '), separator);
            names.retain(|name| separator != b' ' || !name.starts_with(['(', '[']));
            if let Some(places) = find_places(&names, given)? {
                names.truncate(used_width(&names));
                return Ok(Some(Self { line: line.to_owned(), names, places, separator }));
            }
        }
        Ok(None)
    }
}

fn used_width(fields: &[String]) -> usize {
    fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1)
}

/// Whether `line` is a row, if perhaps a faulty one, and not a title: it is largely numbers.
fn is_numeric(line: &str) -> bool {
    let words = line.split([' ', '\t', ',', ';', '|', '"']).filter(|word| !word.is_empty());
    let numbers = words.clone().filter(|word| Moment::parse(word).is_ok()).count();
    numbers >= 2 && 2 * numbers >= words.count()
}

impl Layout {
    /// Reads up to the first row, which it leaves in `line`.
    pub fn detect(
        lines: &mut Lines<'_>,
        line: &mut String,
        columns: Option<&Columns>,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let given = if let Some(Columns::Names(given)) = columns { &given[..] } else { &[] };
        let positions =
            if let Some(Columns::Positions(places)) = columns { Some(*places) } else { None };
        let (mut header, mut titles) = (None::<Header>, Vec::new());
        loop {
            line.clear();
            ensure!(lines.read(line)? && titles.len() <= MAX_TITLES, "{}", no_rows(titles.first()));
            let (at, is_comment) = (lines.number, comment(line).is_some());
            let settled = header.as_ref().is_some_and(|header| comment(&header.line).is_none());
            if is_blank(line) || (is_comment && settled) {
                continue;
            }
            let parsed = if positions.is_none() { Header::parse(line, given) } else { Ok(None) };
            match parsed {
                // A remark that happens to mention x and y names no id.
                Ok(Some(new))
                    if !is_comment
                        || new.places[Role::Id as usize].is_some()
                        || new.names.len() == 2 =>
                {
                    header = Some(new)
                }
                _ if is_comment => {}
                Err(fault) => return Err(fault.context(format!("line {at}"))),
                _ => {
                    let places =
                        positions.or(header.as_ref().map(|it| it.places)).unwrap_or(WITHOUT_HEADER);
                    let separator = find_separator(line, places, header.as_ref());
                    let has_digit = line.contains(|c: char| c.is_ascii_digit());
                    if separator.is_none() && !is_numeric(line) && !(settled && has_digit) {
                        titles.push((at, line.clone()));
                        continue;
                    }
                    if let Some((first, _)) = titles.first() {
                        notes.push(format!(
                            "skipped {} line(s) of titles, from line {first}",
                            titles.len()
                        ));
                    }
                    let separator = separator.unwrap_or_else(|| widest_separator(line));
                    let row = fields(line, separator);
                    if header.is_none() && positions.is_none() {
                        check_without_header(&row, separator, titles.last(), given)
                            .with_context(|| format!("line {at}"))?;
                    }
                    let width =
                        header.as_ref().map_or(used_width(&row), |header| header.names.len());
                    let layout = Self { separator, places, width, header };
                    notes.push(layout.describe());
                    return Ok(layout);
                }
            }
        }
    }

    fn describe(&self) -> String {
        let part = |role: Role| {
            let place = self.places[role as usize]?;
            let name = self.header.as_ref().map(|header| excerpt(&header.names[place]));
            Some(format!("{} is {}", role.name(), name.unwrap_or(format!("column {}", place + 1))))
        };
        format!(
            "of {} columns, {}",
            self.width,
            Role::ALL.into_iter().filter_map(part).collect::<Vec<_>>().join(", ")
        )
    }
}

fn no_rows(title: Option<&(usize, String)>) -> String {
    title.map_or("the file has no rows".into(), |(at, line)| {
        format!("found no row with a position; line {at} is {}", excerpt(line))
    })
}

/// The separator that puts a number at x and y, and a moment at the frame.
fn find_separator(line: &str, places: Places, header: Option<&Header>) -> Option<u8> {
    let mut candidates = header.map(|header| header.separator).into_iter().chain(SEPARATORS);
    candidates.find(|&separator| {
        let row = fields(line, separator);
        let holds = |role: Role, valid: fn(&str) -> bool| {
            places[role as usize].is_none_or(|at| row.get(at).is_some_and(|it| valid(it)))
        };
        // `1, 2, 3, 4` is not four numbers with decimal commas.
        let is_number = |it: &str| number(it).is_some() && !it.ends_with(',');
        holds(Role::X, is_number)
            && holds(Role::Y, is_number)
            && holds(Role::Frame, |it| Moment::parse(it).is_ok())
    })
}

fn widest_separator(line: &str) -> u8 {
    SEPARATORS.into_iter().max_by_key(|&separator| fields(line, separator).len()).unwrap_or(b',')
}

/// Refuses to assume `frame,id,x,y` where the file suggests otherwise.
fn check_without_header(
    row: &[String],
    separator: u8,
    title: Option<&(usize, String)>,
    given: &[(Role, String)],
) -> Result<()> {
    let width = used_width(row);
    if let Some((at, title)) = title.filter(|(_, title)| {
        separator != b' ' && used_width(&fields(title, separator)) == width
            || is_word_list(title, width)
    }) {
        bail!(
            "the header on line {at}, {}, names no x and y; say which is which, as in --columns x=NAME,y=NAME",
            excerpt(title)
        );
    }
    ensure!(given.is_empty(), "no header with the names in --columns comes before this row");
    ensure!(
        width >= 4,
        "without a header the columns are frame,id,x,y, and this row has {width}; say which is which, as in --columns id,x,y"
    );
    Ok(())
}

/// Whether `title` is `width` words, of which one is the usual name of a frame or an id.
fn is_word_list(title: &str, width: usize) -> bool {
    let mut words = fields(title, b' ');
    let fits = words.len() == width;
    words.extend(["x".into(), "y".into()]);
    fits && !matches!(find_places(&words, &[]), Ok(Some([None, None, ..])))
}
