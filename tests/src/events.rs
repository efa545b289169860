//! A client of server-sent events that holds what it is told, and insists that it makes sense.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines, Read};

use serde_json::Value;

pub struct Events {
    lines: Lines<BufReader<Box<dyn Read + Send>>>,
    /// The entries by id, as JSON text.
    pub held: BTreeMap<String, Value>,
    pub last_id: String,
}

impl Events {
    pub fn new(body: impl Read + Send + 'static) -> Self {
        Self {
            lines: BufReader::new(Box::new(body) as Box<dyn Read + Send>).lines(),
            held: BTreeMap::new(),
            last_id: String::new(),
        }
    }

    fn apply(&mut self, name: &str, data: &Value) {
        let list = |key: &str| data[key].as_array().cloned().unwrap_or_default();
        if name == "snapshot" {
            self.held.clear();
        }
        for id in list("leave") {
            assert!(self.held.remove(&id.to_string()).is_some(), "{id} left and was not held");
        }
        for (key, was_held) in [("entities", false), ("enter", false), ("moved", true)] {
            for entry in list(key) {
                assert_eq!(
                    self.held.insert(entry["id"].to_string(), entry).is_some(),
                    was_held,
                    "{key} of {data}"
                );
            }
        }
    }
}

impl Iterator for Events {
    /// An event's name and data.
    type Item = (String, Value);

    fn next(&mut self) -> Option<Self::Item> {
        let mut name = String::new();
        loop {
            match self.lines.next()?.ok()?.split_once(": ") {
                Some(("event", value)) => name = value.into(),
                Some(("id", value)) => self.last_id = value.into(),
                Some(("data", value)) => {
                    let data = serde_json::from_str(value).unwrap();
                    self.apply(&name, &data);
                    return Some((name, data));
                }
                _ => {}
            }
        }
    }
}
