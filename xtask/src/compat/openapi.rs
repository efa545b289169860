//! The OpenAPI document: all that it said must still be said, and nothing new may be demanded.
//!
//! It errs on the strict side: a limit that is loosened is reported too.

use anyhow::Result;
use serde_json::{Value, json};

const PROSE: [&str; 6] = ["description", "summary", "example", "examples", "tags", "info"];
/// Where one of these is new, a request that passed may fail.
const DEMANDS: [&str; 9] = [
    "additionalProperties",
    "enum",
    "maxItems",
    "maxLength",
    "maximum",
    "minItems",
    "minLength",
    "minimum",
    "pattern",
];

pub fn breaks(earlier: &str, now: &str) -> Result<Vec<String>> {
    let read = |text| serde_json::from_str(text).map(|it| normalised(&it, &it));
    Ok(compare("", &read(earlier)?, &read(now)?))
}

/// One spelling for each schema, so that a reshaped Rust type is no break: references are followed,
/// the parts of an `allOf` are merged, and nested choices become one `oneOf`.
fn normalised(value: &Value, document: &Value) -> Value {
    let target = value["$ref"].as_str().and_then(|path| document.pointer(&path[1..]));
    let mut fields = match target.unwrap_or(value) {
        Value::Array(items) => return items.iter().map(|it| normalised(it, document)).collect(),
        Value::Object(fields) => fields.clone(),
        other => return other.clone(),
    };
    fields.values_mut().for_each(|it| *it = normalised(it, document));
    let mut list = |key| fields.remove(key).and_then(|it| it.as_array().cloned());
    let (parts, choices) = (list("allOf").unwrap_or_default(), list("oneOf"));
    let mut schema = Value::Object(fields);
    for (key, value) in parts.iter().filter_map(Value::as_object).flatten() {
        match (&mut schema[key], value.clone()) {
            (Value::Object(all), Value::Object(more)) => all.extend(more),
            (Value::Array(all), Value::Array(more)) => all.extend(more),
            (own, value) => *own = value,
        }
    }
    if let Some(choices) = choices {
        let inner = |it: Value| it["oneOf"].as_array().cloned().unwrap_or_else(|| vec![it]);
        schema["oneOf"] = choices.into_iter().flat_map(inner).collect();
    } else if schema["type"][1] == "null" {
        schema["type"] = schema["type"][0].take();
        schema = json!({"oneOf": [schema, {"type": "null"}]});
    }
    schema
}

fn compare(place: &str, old: &Value, new: &Value) -> Vec<String> {
    let is_kept = |old: &Value, new: &Value| compare("", old, new).is_empty();
    match (old, new) {
        // A body that may be left out was once described as `null` or its schema. `null` still works.
        _ if place.ends_with("requestBody content application/json schema")
            && old["oneOf"] == json!([new, {"type": "null"}]) =>
        {
            Vec::new()
        }
        (Value::Object(before), Value::Object(after)) => {
            // Under `properties` the keys are the names of fields.
            let is_keyword =
                |key: &str, among: &[&str]| !place.ends_with("properties") && among.contains(&key);
            let demands = |&(key, value): &(&String, &Value)| {
                !before.contains_key(key)
                    && (is_keyword(key, &DEMANDS)
                        || (is_keyword(key, &["required"]) && value != false)
                        || (key == "parameters"
                            && value.as_array().into_iter().flatten().any(is_required))
                        || (key == "requestBody" && is_required(value)))
            };
            let kept = before.iter().filter(|(key, _)| !is_keyword(key, &PROSE));
            kept.flat_map(|(key, value)| compare(&format!("{place} {key}"), value, &new[key]))
                .chain(after.iter().filter(demands).map(|(key, _)| format!("{place} {key} is new")))
                .collect()
        }
        (Value::Array(before), Value::Array(after)) => {
            let lost = before.iter().filter(|old| !after.iter().any(|new| is_kept(old, new)));
            let demands = |new: &&Value| {
                (place.ends_with("required") || is_required(new))
                    && !before.iter().any(|old| is_kept(old, new))
            };
            lost.map(|old| format!("{place} has lost {old}"))
                .chain(after.iter().filter(demands).map(|new| format!("{place} now demands {new}")))
                .collect()
        }
        _ if old == new => Vec::new(),
        (_, Value::Null) => vec![format!("{place} is gone")],
        _ => vec![format!("{place} was {old}, and is {new}")],
    }
}

fn is_required(parameter: &Value) -> bool {
    parameter["required"] == true
}

#[test]
fn only_optional_additions_pass() {
    let earlier = include_str!("../../../docs/openapi.json");
    let (tile, diffs) = ("/components/schemas/Tile", "/paths/~1v1~1worlds~1{world}~1diffs/get");
    let query = |required| json!({"name": "more", "in": "query", "required": required});
    for (pointer, key, value, passes) in [
        (format!("{tile}/properties"), "more", json!({"type": "string"}), true),
        (format!("{tile}/properties"), "wall", Value::Null, false),
        (format!("{tile}/properties/row"), "type", json!("string"), false),
        (format!("{tile}/properties/row"), "maximum", json!(9), false),
        (format!("{tile}/required"), "", json!("more"), false),
        (format!("{diffs}/parameters"), "", query(false), true),
        (format!("{diffs}/parameters"), "", query(true), false),
        (diffs.into(), "summary", json!("Reworded"), true),
        ("/paths".into(), "/healthz", Value::Null, false),
    ] {
        let mut now: Value = serde_json::from_str(earlier).unwrap();
        match now.pointer_mut(&pointer).unwrap() {
            Value::Array(items) => items.push(value),
            object => object[key] = value,
        }
        assert_eq!(
            breaks(earlier, &now.to_string()).unwrap().is_empty(),
            passes,
            "{pointer} {key}"
        );
    }
}
