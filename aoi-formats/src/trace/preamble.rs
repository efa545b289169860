//! Reading up to a file's first row: past its titles and comments, and through its header.

use anyhow::{Context, Result, bail, ensure};

use super::columns::{Columns, Places, Role};
use super::fields::{SEPARATORS, comment, fields, is_blank, is_missing, number, used_width};
use super::header::Header;
use super::json;
use super::layout::{Layout, Syntax, refuse_wide};
use super::names::Roles;
use super::time::Moment;
use crate::notes::Notes;
use crate::text::{Lines, excerpt};

/// How many lines of titles may come before the first row, besides comments.
const MAX_TITLES: usize = 100;
const WITHOUT_HEADER: Places = [Some(0), Some(1), Some(2), Some(3), None];

struct Preamble<'a> {
    columns: &'a Columns,
    /// The last line with usual or given names for x and y.
    header: Option<Header>,
    /// The last line with only key words for them. It is the header if the first row fits it.
    possible_header: Option<Header>,
    /// Each with its line number.
    titles: Vec<(usize, String)>,
}

/// Leaves the first row in `line`.
pub fn read(
    lines: &mut Lines<'_>,
    line: &mut String,
    columns: &Columns,
    notes: &mut Notes,
) -> Result<Layout> {
    let mut preamble =
        Preamble { columns, header: None, possible_header: None, titles: Vec::new() };
    loop {
        line.clear();
        if !lines.read(line)? || preamble.titles.len() > MAX_TITLES {
            let (at, title) = preamble.titles.first().context("the file has no rows")?;
            bail!(
                "found no row with a position; line {at} is {}; a trace needs a row for each entity and frame; see --columns and --skip-rows",
                excerpt(title)
            );
        }
        let at = lines.number;
        if let Some(layout) = preamble.take(line, at).with_context(|| format!("line {at}"))? {
            if let Some((first, _)) = preamble.titles.first() {
                let count = preamble.titles.len();
                notes.facts.push(format!("skipped {count} line(s) of titles, from line {first}"));
            }
            return Ok(layout);
        }
    }
}

impl Preamble<'_> {
    /// Gives the layout if `line` is the first row.
    fn take(&mut self, line: &str, at: usize) -> Result<Option<Layout>> {
        let is_comment = comment(line).is_some();
        if is_blank(line) || (is_comment && self.settled_header().is_some()) {
            return Ok(None);
        }
        let layout = if self.header.is_none() && json::is_meant(line) {
            self.json_layout(&json::parse_object(line)?)?
        } else if self.take_header(line, is_comment)? || is_comment {
            return Ok(None);
        } else {
            self.text_layout(line)?
        };
        if layout.is_none() {
            self.header
                .iter_mut()
                .chain(&mut self.possible_header)
                .for_each(|it| it.add_remarks(line));
            self.titles.push((at, line.to_owned()));
        }
        Ok(layout)
    }

    /// A header in a comment may yet be followed by a real one.
    fn settled_header(&self) -> Option<&Header> {
        self.header.as_ref().filter(|header| !header.is_comment())
    }

    fn named(&self, names: &[String]) -> Roles {
        Roles::named(names, &self.columns.names)
    }

    /// Returns whether `line` is certainly a header.
    fn take_header(&mut self, line: &str, is_comment: bool) -> Result<bool> {
        if self.columns.positions.is_some() {
            return Ok(false);
        }
        let Some(header) = Header::parse(line, |names| self.named(names)) else {
            let possible = Header::parse(line, |names| self.named(names).guess_the_rest(names));
            self.possible_header = possible.filter(is_credible).or(self.possible_header.take());
            return Ok(false);
        };
        match &header.roles.fault {
            Some(_) if is_comment => {}
            Some(fault) => {
                refuse_wide(&header)?;
                bail!("{fault}");
            }
            None => self.header = Some(header),
        }
        Ok(true)
    }

    /// `None` for a line of a log that has no position.
    fn json_layout(&self, object: &serde_json::Value) -> Result<Option<Layout>> {
        let (names, pointers): (Vec<_>, Vec<_>) = json::columns(object).into_iter().unzip();
        let roles = self.named(&names).guess_the_rest(&names);
        if !roles.has_position() {
            return Ok(None);
        }
        ensure!(
            self.columns.positions.is_none(),
            "JSON has no order of columns; give them by name, as in --columns id=NAME"
        );
        let row: Vec<_> = pointers.iter().map(|it| json::field(object, it).into_owned()).collect();
        let header = Header { names, roles, ..Header::default() };
        Layout::with_header(Syntax::Json(pointers), header, &row, self.columns).map(Some)
    }

    /// `None` for a title.
    fn text_layout(&mut self, line: &str) -> Result<Option<Layout>> {
        let fits = |header: &mut Header| {
            let row = fields(line, header.separator);
            let has_width = (used_width(&row)..=row.len()).contains(&header.names.len());
            has_width && row.iter().any(|field| Moment::is_valid(field))
        };
        if let Some(header) = self.possible_header.take_if(fits).filter(|_| self.header.is_none()) {
            self.titles.retain(|(_, title)| *title != header.line);
            self.header = Some(header);
        }
        let named = self.header.as_ref().map(|header| header.roles.places);
        let places = self.columns.positions.or(named).unwrap_or(WITHOUT_HEADER);
        // Under a header, a line with no value at all holds labels or units.
        let under_header = (self.settled_header().map(|header| header.separator))
            .filter(|&separator| fields(line, separator).iter().any(|it| Moment::is_valid(it)));
        let Some(separator) = find_separator(line, places, self.header.as_ref())
            .or(under_header)
            .or_else(|| is_numeric(line).then(|| widest_separator(line)))
        else {
            return Ok(None);
        };

        let row = fields(line, separator);
        if let Some(mut header) = self.header.take() {
            header.roles = header.roles.guess_the_rest(&header.names);
            let syntax = Syntax::Text { separator, width: header.names.len() };
            return Layout::with_header(syntax, header, &row, self.columns).map(Some);
        }
        let is_untracked = [Role::X, Role::Y].into_iter().all(|role| {
            places[role as usize].and_then(|at| row.get(at)).is_some_and(|it| is_missing(it))
        });
        let width = if is_untracked { row.len() } else { used_width(&row) };
        if self.columns.positions.is_none() {
            self.check_without_header(width, separator)?;
        }
        // With the roles given by position, the header still tells the units.
        let titles = self.titles.iter().map(|(_, title)| Header::split(title, separator));
        let header = titles.rev().find(|header| header.names.len() == width);
        let syntax = Syntax::Text { separator, width };
        Ok(Some(Layout::by_position(syntax, places, header, self.columns)))
    }

    /// Refuses to assume `frame,id,x,y` where the file suggests otherwise.
    fn check_without_header(&self, width: usize, separator: u8) -> Result<()> {
        if let Some((at, title)) = self.titles.last().filter(|(_, title)| {
            separator != b' ' && used_width(&fields(title, separator)) == width
                || is_word_list(title, width)
        }) {
            bail!(
                "the header on line {at}, {}, names no x and y; say which is which, as in --columns x=NAME,y=NAME",
                excerpt(title)
            );
        }
        ensure!(
            self.columns.names.is_empty(),
            "no header with the names in --columns comes before this row"
        );
        ensure!(
            width >= 4,
            "without a header the columns are frame,id,x,y, and this row has {width}; say which is which, as in --columns id,x,y, or pass over it with --skip-rows"
        );
        Ok(())
    }
}

/// Whether a line with key words for x and y is a header. A row may have such words too. So may a
/// remark above the default columns, which are the better guess unless it names them all.
fn is_credible(header: &Header) -> bool {
    let may_be_remark =
        (header.is_comment() || header.separator == b' ') && header.names.len() >= 4;
    let names_all = header.roles.has(Role::Frame) && header.roles.has(Role::Id);
    header.names.iter().all(|name| number(name).is_none()) && (names_all || !may_be_remark)
}

/// Whether `line` is a row, if perhaps a faulty one, and not a title: it is largely numbers.
fn is_numeric(line: &str) -> bool {
    let words = line.split([' ', '\t', ',', ';', '|', '"']).filter(|word| !word.is_empty());
    let numbers = words.clone().filter_map(Moment::parse).count();
    numbers >= 2 && 2 * numbers >= words.count()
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
            && holds(Role::Frame, Moment::is_valid)
    })
}

fn widest_separator(line: &str) -> u8 {
    SEPARATORS.into_iter().max_by_key(|&separator| fields(line, separator).len()).unwrap_or(b',')
}

/// Whether `title` is `width` words, of which one is the usual name of a frame or an id.
fn is_word_list(title: &str, width: usize) -> bool {
    let words = fields(title, b' ');
    let roles = Roles::named(&words, &[]);
    words.len() == width && (roles.has(Role::Frame) || roles.has(Role::Id))
}
