use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::value::RawValue;

/// A caller's own JSON. It is kept as text, so its numbers and the order of its keys stay as given.
/// Only the white space goes, since events and stored commands are single lines.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Data(pub(super) Arc<RawValue>);

impl Data {
    pub fn json(&self) -> &str {
        self.0.get()
    }

    /// How deeply its lists and objects nest.
    pub fn depth(&self) -> usize {
        let mut depth = 0;
        let depths = syntax(self.json()).filter_map(|(byte, is_syntax)| {
            depth += usize::from(is_syntax && matches!(byte, b'[' | b'{'));
            depth -= usize::from(is_syntax && matches!(byte, b']' | b'}'));
            is_syntax.then_some(depth)
        });
        depths.max().unwrap_or(0)
    }
}

/// Each byte, and whether it is outside all strings.
fn syntax(json: &str) -> impl Iterator<Item = (u8, bool)> {
    let (mut in_string, mut is_escaped) = (false, false);
    json.bytes().map(move |byte| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        (byte, !in_string)
    })
}

impl PartialEq for Data {
    fn eq(&self, other: &Self) -> bool {
        self.json() == other.json()
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        let is_space = |&(byte, is_syntax): &(u8, bool)| is_syntax && byte.is_ascii_whitespace();
        if !syntax(raw.get()).any(|it| is_space(&it)) {
            return Ok(Self(raw.into()));
        }
        let compact: Vec<_> = syntax(raw.get()).filter(|it| !is_space(it)).map(|it| it.0).collect();
        let raw: Box<RawValue> = serde_json::from_slice(&compact).map_err(de::Error::custom)?;
        Ok(Self(raw.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_space_between_tokens_is_dropped() {
        let text = "{ \"z\" : [ 1.50, 1e999 ],\r\n\t\"a \\\" [\\\\\" : { \"é\": [ ] } }";
        let data: Data = serde_json::from_str(text).unwrap();
        assert_eq!(data.json(), r#"{"z":[1.50,1e999],"a \" [\\":{"é":[]}}"#);
        assert_eq!(data.depth(), 3);
    }
}
