//! JSON as rows: in lines, in an array, or with a list of entities for each frame.
//!
//! A row is an object that has a position. Each of its values that is no object or list is a column, and so are those
//! of the objects around it. Both `{"pos":{"x":1}}` and `{"pos":[1,2]}` have a column called `pos.x`.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::columns::Columns;
use super::fields::{comment, number};
use super::layout::names_position;
use super::rows::{Header, Rows, Visit};

const MAX_DEPTH: usize = 16;
/// The columns are those of the commonest kind of row among this many, so that a line of metadata names none.
const SAMPLED_ROWS: usize = 1_000;

pub struct Json<'a> {
    header: Header,
    given: &'a Columns,
    text: Cow<'a, str>,
    first_line: u32,
}

/// A value that is no object or list, and its name.
type Field<'a> = (Cow<'a, str>, Cow<'a, str>);

/// Whether a line starts JSON, and is no title or row that starts with a bracket.
fn starts_json(line: &str) -> bool {
    let start: String = line.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    ["{\"", "[{", "[", "{"].contains(&&*start)
}

/// Adds the values in `raw` to `fields`, and its lists of other things to `lists`.
fn flatten<'a>(
    name: Cow<'a, str>,
    raw: &'a RawValue,
    depth: usize,
    (fields, lists): (&mut Vec<Field<'a>>, &mut Vec<&'a RawValue>),
) -> Result<()> {
    ensure!(depth <= MAX_DEPTH, "JSON may be nested at most {MAX_DEPTH} deep");
    let text = raw.get();
    let within = |key| if name.is_empty() { key } else { Cow::from(format!("{name}.{key}")) };
    match text.as_bytes()[0] {
        b'{' => {
            for (key, value) in serde_json::from_str::<IndexMap<Text<'a>, &RawValue>>(text)? {
                flatten(within(key.0), value, depth + 1, (fields, lists))?;
            }
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text)?;
            let is_number = |it: &&RawValue| it.get() == "null" || number(it.get()).is_some();
            if matches!(items.len(), 2 | 3) && items.iter().all(is_number) {
                let axes = ["x", "y", "z"].into_iter().zip(&items);
                fields.extend(axes.map(|(axis, it)| (within(axis.into()), it.get().into())));
            }
            lists.extend(items.into_iter().filter(|it| it.get().starts_with(['{', '['])));
        }
        b'"' => fields.push((name, serde_json::from_str::<Text<'a>>(text)?.0)),
        _ => fields.push((name, if text == "null" { "" } else { text }.into())),
    }
    Ok(())
}

/// A string that is copied only if it has escapes.
#[derive(PartialEq, Eq, Hash, serde::Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Takes an object, and its fields after those of the objects around it. Returns whether to go on.
type Take<'t, 'a> = &'t mut dyn FnMut(&'a RawValue, &[Field<'a>]) -> Result<bool>;

struct Walk<'t, 'a> {
    is_row: &'t dyn Fn(&[Field<'a>]) -> bool,
    take: Take<'t, 'a>,
    fields: Vec<Field<'a>>,
    is_done: bool,
}

impl<'a> Walk<'_, 'a> {
    /// Returns whether there was a row. With `is_outer`, an object that has none counts as a row with no position.
    fn visit(&mut self, raw: &'a RawValue, depth: usize, is_outer: bool) -> Result<bool> {
        let (start, mut lists, mut has_rows) = (self.fields.len(), Vec::new(), false);
        flatten("".into(), raw, depth, (&mut self.fields, &mut lists))?;
        let is_object = raw.get().starts_with('{');
        for item in lists {
            has_rows |= !self.is_done && self.visit(item, depth + 1, is_outer && !is_object)?;
        }
        if !has_rows && is_object && !self.is_done {
            has_rows = (self.is_row)(&self.fields[start..]);
            self.is_done = (has_rows || is_outer) && !(self.take)(raw, &self.fields)?;
        }
        self.fields.truncate(start);
        Ok(has_rows)
    }
}

impl<'a> Json<'a> {
    /// `None` unless JSON starts in the first lines, after any titles and comments.
    pub fn open(text: &'a str, line: u32, given: &'a Columns) -> Result<Option<Self>> {
        let is_title =
            |it: &&str| comment(it).is_some() || it.matches([',', ';', '\t']).count() < 2;
        let titles =
            text.split_inclusive('\n').take(100).take_while(|it| !starts_json(it) && is_title(it));
        let (start, first_line) =
            titles.fold((0, line), |(start, line), it| (start + it.len(), line + 1));
        let mut text = Cow::from(&text[start..]);
        if !starts_json(text.lines().next().unwrap_or_default()) {
            return Ok(None);
        }
        // Python writes a missing number so.
        if text.contains("NaN") {
            let mend = |text: String, before| {
                text.replace(&format!("{before}NaN"), &format!("{before}null"))
            };
            text = [':', '[', ',', ' '].into_iter().fold(text.into_owned(), mend).into();
        }
        let json = Self { header: Header::default(), given, text, first_line };
        let names = json.find_names()?;
        Ok(Some(Self { header: Header { names, ..Header::default() }, ..json }))
    }

    fn find_names(&self) -> Result<Vec<String>> {
        let names = |fields: &[Field<'_>]| Vec::from_iter(fields.iter().map(|it| it.0.to_string()));
        let is_row = |fields: &[Field<'_>]| names_position(&names(fields), self.given);
        let (mut kinds, mut rows) = (IndexMap::<Vec<String>, usize>::new(), 0);
        self.walk(&is_row, &mut |_, fields| {
            let is_row = is_row(fields);
            if is_row || kinds.is_empty() {
                *kinds.entry(names(fields)).or_default() += usize::from(is_row);
            }
            rows += usize::from(is_row);
            Ok(rows < SAMPLED_ROWS)
        })?;
        let commonest = kinds.into_iter().rev().max_by_key(|it| it.1);
        let mut names =
            commonest.map(|it| it.0).filter(|it| !it.is_empty()).context("the JSON has no rows")?;
        // Where an entity and its frame both have an `id`, the entity's keeps the name.
        for at in 0..names.len() {
            if names[at + 1..].contains(&names[at]) {
                names[at].insert_str(0, "outer.");
            }
        }
        Ok(names)
    }

    fn walk<'s>(&'s self, is_row: &dyn Fn(&[Field<'s>]) -> bool, take: Take<'_, 's>) -> Result<()> {
        let (mut walk, mut rest) =
            (Walk { is_row, take, fields: Vec::new(), is_done: false }, self.text.trim_start());
        while !rest.is_empty() && !walk.is_done {
            if comment(rest).is_some() {
                rest = rest.split_once('\n').unwrap_or_default().1.trim_start();
                continue;
            }
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
            let value = values.next().transpose().map_err(|error| {
                let before = self.text[..self.text.len() - rest.len()].matches('\n').count();
                let line = self.first_line as usize + before + error.line() - 1;
                anyhow!("line {line}: this is no JSON, from column {}", error.column())
            })?;
            value.map(|value| walk.visit(value, 0, true)).transpose()?;
            rest = rest[values.byte_offset()..].trim_start_matches([' ', '\t', '\n', ',']);
        }
        Ok(())
    }
}

impl Rows for Json<'_> {
    fn header(&self) -> &Header {
        &self.header
    }

    fn read(&self, columns: &[usize], visit: Visit<'_>) -> Result<()> {
        let names = Vec::from_iter(columns.iter().map(|&at| &*self.header.names[at]));
        let is_row = |fields: &[Field<'_>]| fields.iter().any(|it| names[..2].contains(&&*it.0));
        let (mut counted, mut line) = (0, self.first_line);
        self.walk(&is_row, &mut |raw, fields| {
            let offset = raw.get().as_ptr().addr() - self.text.as_ptr().addr();
            line += self.text[std::mem::replace(&mut counted, offset)..offset].matches('\n').count()
                as u32;
            let value = |name: &&str| {
                let outer = name
                    .strip_prefix("outer.")
                    .and_then(|name| fields.iter().find(|it| it.0 == name));
                fields.iter().rfind(|it| it.0 == *name).or(outer).map_or("", |it| it.1.trim())
            };
            visit(line, &Vec::from_iter(names.iter().map(value))).map(|()| true)
        })
    }
}
