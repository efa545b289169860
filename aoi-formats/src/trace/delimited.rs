//! Text with a separator between its fields. Titles, comments and a header may come before the first row.

use anyhow::{Context, Result, bail, ensure};
use csv::{Reader, ReaderBuilder, StringRecord};

use super::columns::{Column, Columns, Role};
use super::fields::{comment, is_blank, is_missing, number};
use super::layout::names_position;
use super::names;
use super::rows::{Header, Rows, Visit};
use super::time::Moment;
use crate::text::excerpt;

/// For a row, the comma is last, since it may be a decimal mark. For a header, blanks are, since they may be part
/// of a name.
const IN_ROWS: [u8; 5] = *b"\t;| ,";
const IN_HEADERS: [u8; 5] = *b"\t;|, ";
const MOST_LINES_BEFORE_ROWS: usize = 10_000;
const MOST_LINES_IN_A_ROW: u32 = 100;

pub struct Delimited<'a> {
    header: Header,
    /// It may come again among the rows.
    header_line: &'a str,
    /// From the first row on, which is on `first_line`.
    text: std::borrow::Cow<'a, str>,
    first_line: u32,
}

fn reader(text: &str, separator: u8) -> Reader<&[u8]> {
    ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes())
}

fn values(record: &StringRecord, separator: u8) -> impl Iterator<Item = &str> {
    let fields = record.iter().filter(move |it| separator != b' ' || !it.is_empty()).map(str::trim);
    // The library takes a quote that follows a blank for text.
    fields.map(|it| it.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(it))
}

fn fields(line: &str, separator: u8) -> Vec<String> {
    let line = if separator == b' ' { &line.replace('\t', " ") } else { line };
    let record = reader(line, separator).into_records().flatten().next().unwrap_or_default();
    values(&record, separator).map(str::to_owned).collect()
}

/// The number of fields, not counting empty ones at the end.
fn used_width(fields: &[impl AsRef<str>]) -> usize {
    fields.iter().rposition(|field| !field.as_ref().is_empty()).map_or(0, |last| last + 1)
}

fn split_header(line: &str, separator: u8) -> Header {
    let mut header = Header { separator: Some(separator), ..Header::default() };
    for name in fields(comment(line).unwrap_or(line).trim_start_matches(' '), separator) {
        match header.remarks.last_mut() {
            Some(remark) if separator == b' ' && name.starts_with(['(', '[']) => {
                remark.push_str(&name)
            }
            _ => {
                header.names.push(name);
                header.remarks.push(String::new());
            }
        }
    }
    header.names.truncate(used_width(&header.names));
    header
}

fn count_numbers(fields: &[String]) -> usize {
    fields.iter().filter(|it| number(it).is_some() && !it.ends_with(',')).count()
}

/// What has been found before the first row.
struct Preamble<'a> {
    given: &'a Columns,
    /// The last line that names a position.
    header: Option<(&'a str, Header)>,
    title: Option<&'a str>,
}

impl<'a> Preamble<'a> {
    /// A header in a comment may yet be followed by a real one.
    fn real_header(&self) -> Option<&Header> {
        self.header.as_ref().filter(|it| comment(it.0).is_none()).map(|it| &it.1)
    }

    fn take_header(&mut self, line: &'a str) -> bool {
        let is_header = |it: &Header| {
            // A comment that happens to mention x and y names no id.
            let is_remark = comment(line).is_some()
                && it.names.len() > 2
                && names::ID.find(&it.names, &[]).0.is_empty()
                && self.given.count_in(&it.names) == 0;
            !is_remark && count_numbers(&it.names) < 2 && names_position(&it.names, self.given)
        };
        let found = IN_HEADERS.into_iter().map(|it| split_header(line, it)).find(is_header);
        let count = |header: &Header| self.given.count_in(&header.names);
        let better =
            found.filter(|new| self.header.as_ref().is_none_or(|old| count(new) >= count(&old.1)));
        better.map(|header| self.header = Some((line, header))).is_some()
    }

    /// The separator of `line` if it is a row, even a faulty one, and not a title or a line of units.
    fn separator_of(&self, line: &str) -> Option<u8> {
        let has_value = |&it: &u8| fields(line, it).iter().any(|it| Moment::is_valid(it));
        let fits = |&separator: &u8| {
            let row = fields(line, separator);
            let holds = |role: Role, valid: fn(&String) -> bool| match self.given.of(role) {
                Some(&Column::At(at)) => row.get(at).is_some_and(valid),
                _ => self.given.are_by_position() || row.get(role as usize).is_some_and(valid),
            };
            // `1, 2, 3, 4` is not four numbers with decimal commas.
            let is_number = |it: &String| count_numbers(std::slice::from_ref(it)) == 1;
            holds(Role::X, is_number)
                && holds(Role::Y, is_number)
                && holds(Role::Frame, |it| Moment::is_valid(it))
        };
        let is_as_wide = |line: &str, separator: u8, width: usize| {
            let row = fields(line, separator);
            count_numbers(&row) >= 2 && (used_width(&row)..=row.len()).contains(&width)
        };
        let under_header = |&it: &u8| {
            self.header.as_ref().is_some_and(|header| is_as_wide(line, it, header.1.names.len()))
        };
        let under_title = |&it: &u8| {
            it != b' '
                && self
                    .title
                    .is_some_and(|title| is_as_wide(line, it, used_width(&fields(title, it))))
        };
        let words =
            Vec::from_iter(line.split([' ', '\t', ',', ';', '|', '"']).filter(|it| !it.is_empty()));
        let numbers = words.iter().filter_map(|it| Moment::parse(it)).count();
        let widest = || IN_ROWS.into_iter().max_by_key(|&it| fields(line, it).len());
        let own = self.header.as_ref().and_then(|it| it.1.separator);
        (own.into_iter().chain(IN_ROWS).find(under_header))
            .or(own.filter(|_| self.real_header().is_some()).filter(has_value))
            .or_else(|| IN_ROWS.into_iter().find(fits))
            .or_else(|| IN_ROWS.into_iter().find(under_title))
            .or_else(|| widest().filter(|_| numbers >= 2 && 2 * numbers >= words.len()))
    }

    /// With no line that names a position, the last title is the header if it looks like one.
    fn finish(self, row: &[String], separator: u8) -> (&'a str, Header) {
        let is_untracked = row.iter().skip(2).take(2).all(|it| is_missing(it));
        let width = if is_untracked { row.len() } else { used_width(row) };
        let fits = |header: &Header| (used_width(row)..=row.len()).contains(&header.names.len());
        let names_role = |header: &Header| {
            [names::FRAME, names::ID].iter().any(|it| !it.find(&header.names, &[]).0.is_empty())
        };
        // Words about x and y that do not fit the rows are a title.
        let header =
            self.header.filter(|(_, it)| fits(it) || it.separator != Some(b' ') || names_role(it));
        let title = self.title.map(|line| (line, split_header(line, separator)));
        let (line, header) = header
            .or(title.filter(|(_, it)| {
                fits(it)
                    && (separator != b' ' || names_role(it) || self.given.count_in(&it.names) > 0)
            }))
            .unwrap_or_else(|| {
                ("", Header { names: vec![String::new(); width], ..Header::default() })
            });
        (line, Header { separator: Some(separator), ..header })
    }
}

impl<'a> Delimited<'a> {
    /// `text` starts at `first_line`.
    pub fn open(mut text: &'a str, first_line: u32, given: &'a Columns) -> Result<Self> {
        let (mut preamble, mut first_title) = (Preamble { given, header: None, title: None }, None);
        for at in (first_line..).take(MOST_LINES_BEFORE_ROWS) {
            let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
            let is_comment = comment(line).is_some();
            let is_skipped = is_blank(line) || is_comment && preamble.real_header().is_some();
            if !is_skipped && !preamble.take_header(line) && !is_comment {
                if let Some(separator) = preamble.separator_of(line) {
                    let (header_line, header) =
                        preamble.finish(&fields(line, separator), separator);
                    let has_tabs = separator == b' ' && text.contains('\t');
                    let text = if has_tabs { text.replace('\t', " ").into() } else { text.into() };
                    return Ok(Self { header, header_line, text, first_line: at });
                }
                if let Some((_, Header { remarks, separator: Some(separator), .. })) =
                    &mut preamble.header
                {
                    let units = remarks.iter_mut().zip(fields(line, *separator));
                    units.for_each(|(remark, unit)| remark.extend([" ", &unit]));
                }
                preamble.title = Some(line);
                first_title.get_or_insert((at, line));
            }
            if rest.is_empty() {
                break;
            }
            text = rest;
        }
        let (at, title) = first_title.context("the file has no rows")?;
        bail!(
            "found no row with a position; line {at} is {}; a trace needs a row for each entity and frame; see --columns and --skip-rows",
            excerpt(title)
        )
    }
}

impl Rows for Delimited<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self, columns: &[usize], visit: Visit<'_>) -> Result<()> {
        let (separator, width) = (self.header.separator.unwrap_or(b','), self.header.names.len());
        let (mut reader, mut record) = (reader(&self.text, separator), StringRecord::new());
        let (mut start, mut next_line) = (0, self.first_line);
        while reader.read_record(&mut record)? {
            let end = reader.position().byte() as usize;
            // The library counts blank lines with the row that follows them.
            let raw = self.text[start..end].trim_start_matches('\n');
            let line = next_line + (end - start - raw.len()) as u32;
            (start, next_line) =
                (end, u32::try_from(reader.position().line() - 1 + u64::from(self.first_line))?);
            let raw = raw.trim_end_matches('\n');
            let is_comment = comment(raw).is_some();
            let is_unclosed = raw.contains('\n')
                && (is_comment
                    || next_line - line > MOST_LINES_IN_A_ROW
                    || raw.matches('"').count() % 2 == 1);
            ensure!(!is_unclosed, "line {line}: a quote is never closed");
            if is_comment || is_blank(raw) || raw == self.header_line {
                continue;
            }
            let mut row = Vec::with_capacity(width + columns.len());
            row.extend(values(&record, separator));
            let count = row.len();
            ensure!(
                (used_width(&row)..=count).contains(&width),
                "line {line}: expected {width} fields, but found {} in {}",
                if count < width { count } else { used_width(&row) },
                excerpt(raw)
            );
            columns.iter().for_each(|&at| row.push(row[at]));
            visit(line, &row[count..])?;
        }
        Ok(())
    }
}
