//! Text with a separator between its fields. Titles, comments and a header may come before the first row.

use anyhow::{Context, Result, bail, ensure};
use csv::{Reader, ReaderBuilder, StringRecord};

use super::columns::Columns;
use super::fields::{comment, is_blank};
use super::layout::names_position;
use super::names;
use super::rows::{Header, Rows, Visit};
use super::time::Moment;
use crate::text::excerpt;

/// Blanks come last, since they may be part of a name or of a date.
const SEPARATORS: [u8; 5] = *b"\t;|, ";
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
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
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

/// How many of the fields are numbers or times. `1, 2, 3` is not three numbers with decimal commas.
fn count_values(fields: &[String]) -> usize {
    fields.iter().filter(|it| Moment::is_valid(it) && !it.ends_with(',')).count()
}

fn fits(row: &[impl AsRef<str>], width: usize) -> bool {
    (used_width(row)..=row.len()).contains(&width)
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
            !is_remark && count_values(&it.names) < 2 && names_position(&it.names, self.given)
        };
        let found = SEPARATORS.into_iter().map(|it| split_header(line, it)).find(is_header);
        let count = |header: &Header| self.given.count_in(&header.names);
        let better =
            found.filter(|new| self.header.as_ref().is_none_or(|old| count(new) >= count(&old.1)));
        better.map(|header| self.header = Some((line, header))).is_some()
    }

    /// The separator of `line` if it is a row, even a faulty one, and not a title or a line of units.
    fn separator_of(&self, line: &str) -> Option<u8> {
        let (count, own) = (
            |it| count_values(&fields(line, it)),
            self.header.as_ref().and_then(|it| it.1.separator),
        );
        if let Some(own) =
            own.filter(|&it| count(it) >= if self.real_header().is_some() { 1 } else { 2 })
        {
            return Some(own);
        }
        // A comma may be a decimal mark, and a blank may be part of a date.
        let plain = SEPARATORS[..3].iter().copied().find(|&it| count(it) >= 2);
        let separator = plain.unwrap_or(if count(b' ') > count(b',') { b' ' } else { b',' });
        let (row, above) =
            (fields(line, separator), fields(self.title.unwrap_or_default(), separator));
        let is_row = 2 * count(separator) >= used_width(&row)
            || self.given.are_by_position()
            || separator != b' ' && fits(&row, used_width(&above));
        (count(separator) >= 2 && is_row).then_some(separator)
    }

    /// With no line that names a position, the last title is the header if it fits the rows.
    fn finish(self, row: &[String], separator: u8) -> (&'a str, Header) {
        let names_role = |it: &Header| {
            let has = |usual: &names::Names| !usual.find(&it.names, &[]).0.is_empty();
            has(&names::FRAME) || has(&names::ID) || self.given.count_in(&it.names) > 0
        };
        // Any sentence splits at blanks.
        let is_list = |it: &Header| it.separator != Some(b' ') || names_role(it);
        let header = self.header.clone().filter(|(_, it)| is_list(it) || fits(row, it.names.len()));
        let title = self.title.map(|line| (line, split_header(line, separator)));
        let title = title.filter(|(_, it)| is_list(it) && fits(row, it.names.len()));
        // A first row may lack its position.
        let names = vec![String::new(); used_width(row).max(row.len().min(4))];
        let (line, header) =
            header.or(title).unwrap_or(("", Header { names, ..Header::default() }));
        (line, Header { separator: Some(separator), ..header })
    }
}

impl<'a> Delimited<'a> {
    /// `text` starts at `first_line`.
    pub fn open(mut text: &'a str, first_line: u32, given: &'a Columns) -> Result<Self> {
        let (mut preamble, mut first_title) = (Preamble { given, header: None, title: None }, None);
        for at in (first_line..).take(text.lines().take(MOST_LINES_BEFORE_ROWS).count()) {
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
                if let Some((_, header)) = &mut preamble.header {
                    let units = fields(line, header.separator.unwrap_or(b','));
                    header
                        .remarks
                        .iter_mut()
                        .zip(units)
                        .for_each(|(all, it)| all.extend([" ", &it]));
                }
                preamble.title = Some(line);
                first_title.get_or_insert((at, line));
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
                fits(&row, width),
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
