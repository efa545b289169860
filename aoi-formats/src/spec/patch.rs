//! JSON merge patches (RFC 7396) of [`Data`]. Only objects are parsed, so numbers keep their digits.

use indexmap::IndexMap;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Result, from_str};

use super::data::Data;

type Fields = IndexMap<String, Box<RawValue>>;

/// `None` if it is no object.
fn fields_of(value: &RawValue) -> Result<Option<Fields>> {
    value.get().starts_with('{').then(|| from_str(value.get())).transpose()
}

fn is_null(value: &RawValue) -> bool {
    value.get() == "null"
}

fn merge(target: &RawValue, patch: &RawValue) -> Result<Box<RawValue>> {
    let Some(changes) = fields_of(patch)? else { return Ok(patch.to_owned()) };
    let mut fields = fields_of(target)?.unwrap_or_default();
    for (name, change) in changes {
        if is_null(&change) {
            fields.shift_remove(&name);
        } else {
            let value = fields.entry(name).or_default();
            *value = merge(value, &change)?;
        }
    }
    to_raw_value(&fields)
}

fn difference(from: &RawValue, to: &RawValue) -> Result<Box<RawValue>> {
    let Some((mut old, new)) = fields_of(from)?.zip(fields_of(to)?) else {
        return Ok(to.to_owned());
    };
    let mut changes = Fields::new();
    for (name, value) in new {
        let before = old.swap_remove(&name).unwrap_or_default();
        if before.get() != value.get() {
            changes.insert(name, difference(&before, &value)?);
        }
    }
    changes.extend(old.into_keys().map(|name| (name, Box::default())));
    to_raw_value(&changes)
}

impl Data {
    /// What this patch makes of `target`. `None` stands for `null`. It fails on a key that is not Unicode.
    pub fn applied_to(&self, target: Option<&Self>) -> Result<Option<Self>> {
        let merged = merge(target.map_or(RawValue::NULL, |it| &it.0), &self.0)?;
        Ok((!is_null(&merged)).then(|| Self(merged.into())))
    }

    /// A patch that makes exactly this of `former`, if there is one that is shorter than this. No patch can
    /// set a field to `null`, or put fields in another order.
    pub fn patch_from(&self, former: &Self) -> Option<Self> {
        let patch = Self(difference(&former.0, &self.0).ok()?.into());
        let is_shorter = patch.json().len() < self.json().len();
        (is_shorter && patch.applied_to(Some(former)).ok()?? == *self).then_some(patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn data(json: &str) -> Data {
        from_str(json).unwrap()
    }

    #[test]
    fn a_patch_changes_what_it_names_and_keeps_digits_and_order() {
        for [target, patch, result] in [
            [
                r#"{"z":1.50,"a":{"b":1,"c":2}}"#,
                r#"{"a":{"b":null},"n":1e999}"#,
                r#"{"z":1.50,"a":{"c":2},"n":1e999}"#,
            ],
            [r#"{"a":[{"b":1}]}"#, r#"{"a":[null]}"#, r#"{"a":[null]}"#],
            [r#"{"e":null}"#, r#"{"a":{"b":{"c":null}}}"#, r#"{"e":null,"a":{"b":{}}}"#],
            ["[1]", r#"{"a":1,"b":null}"#, r#"{"a":1}"#],
            [r#"{"a":1}"#, r#""text""#, r#""text""#],
            [r#"{"a":1}"#, "null", "null"],
        ] {
            let merged = data(patch).applied_to(Some(&data(target))).unwrap();
            assert_eq!(merged.as_ref().map_or("null", Data::json), result);
        }
    }

    #[test]
    fn a_change_has_a_patch_only_if_that_gives_the_same_text() {
        let former = data(r#"{"name":"Rowan","hp":9,"bag":{"a":1,"b":2}}"#);
        for (value, patch) in [
            (r#"{"name":"Rowan","hp":8,"bag":{"b":2}}"#, Some(r#"{"hp":8,"bag":{"a":null}}"#)),
            (r#"{"name":"Rowan","hp":null,"bag":{"a":1,"b":2}}"#, None),
            (r#"{"hp":8,"name":"Rowan","bag":{"a":1,"b":2}}"#, None),
            (r#"{"hp":8}"#, None),
        ] {
            assert_eq!(data(value).patch_from(&former).as_ref().map(Data::json), patch);
        }
    }
}
