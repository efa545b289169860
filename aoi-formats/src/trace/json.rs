//! JSON lines as rows. Each value that is no object or array is a column.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::text::excerpt;

/// Whether a line is meant as JSON, and not as a title or a row that starts with a bracket.
pub fn is_meant(line: &str) -> bool {
    let start: String = line.chars().filter(|c| !c.is_whitespace()).take(2).collect();
    ["{\"", "[{", "["].contains(&&*start)
}

pub fn parse_object(line: &str) -> Result<Value> {
    let parse = |text: &str| serde_json::from_str(text).ok().map(Value::Object);
    // Files that were joined have a BOM in the middle, and Python writes a missing number as NaN.
    let line = line.trim_start_matches('\u{feff}');
    parse(line).or_else(|| parse(&line.replace("NaN", "null"))).with_context(|| {
        format!("{} is no whole JSON object, and each line needs one", excerpt(line))
    })
}

/// The name and the JSON pointer of each column. Both `{"pos":{"x":1}}` and `{"pos":[1,2]}` have
/// one called `pos.x`.
pub fn columns(value: &Value) -> Vec<(String, String)> {
    let children: Vec<(&str, String, &Value)> = match value {
        Value::Object(members) => (members.iter())
            .map(|(key, child)| (&**key, key.replace('~', "~0").replace('/', "~1"), child))
            .collect(),
        Value::Array(items) if (2..=3).contains(&items.len()) && !items[0].is_object() => {
            (items.iter().enumerate())
                .map(|(index, child)| (["x", "y", "z"][index], index.to_string(), child))
                .collect()
        }
        _ => return vec![Default::default()],
    };
    let mut all = Vec::new();
    for (key, step, child) in children {
        for (name, pointer) in columns(child) {
            let dot = if pointer.is_empty() { "" } else { "." };
            all.push((format!("{key}{dot}{name}"), format!("/{step}{pointer}")));
        }
    }
    all
}

/// The value at `pointer` as a CSV file would spell it. `null` and a missing key are empty.
pub fn field<'a>(row: &'a Value, pointer: &str) -> Cow<'a, str> {
    match row.pointer(pointer) {
        None | Some(Value::Null) => "".into(),
        Some(Value::String(text)) => text.trim().into(),
        Some(other) => other.to_string().into(),
    }
}
