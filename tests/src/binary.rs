//! Reads a player's binary messages, as `docs/protocol.md` gives them, into their JSON form.

use serde_json::{Value, json};

struct Reader<'a> {
    rest: &'a [u8],
    has_text_ids: bool,
}

impl Reader<'_> {
    fn take<const N: usize>(&mut self) -> [u8; N] {
        self.rest.split_off(..N).unwrap().try_into().unwrap()
    }

    fn count(&mut self) -> usize {
        u32::from_le_bytes(self.take()) as usize
    }

    fn text(&mut self) -> &str {
        let len = self.count();
        str::from_utf8(self.rest.split_off(..len).unwrap()).unwrap()
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(self.text()).unwrap()
    }

    fn id(&mut self) -> Value {
        if self.has_text_ids { json!(self.text()) } else { json!(u64::from_le_bytes(self.take())) }
    }

    fn list(&mut self, mut item: impl FnMut(&mut Self) -> Value) -> Vec<Value> {
        (0..self.count()).map(|_| item(self)).collect()
    }

    fn entry(&mut self) -> Value {
        let mut entry = json!({"id": self.id()});
        let [fields] = self.take();
        for (name, bit) in
            [("x", 0), ("y", 0), ("z", 1), ("facing", 2), ("tag", 4), ("data", 8), ("parent", 16)]
        {
            entry[name] = match name {
                _ if fields & bit != bit => continue,
                "tag" => json!(self.count()),
                "data" => self.json(),
                "parent" => self.id(),
                _ => json!(f32::from_le_bytes(self.take())),
            };
        }
        entry
    }
}

/// With the `id` that `resume=true` would add.
pub fn read_binary_event(bytes: &[u8]) -> Value {
    let mut from = Reader { rest: bytes, has_text_ids: bytes[1] & 1 != 0 };
    let [kind, flags] = from.take();
    let (epoch, tick) = (from.count(), u64::from_le_bytes(from.take()));
    let id = format!("{tick}@{epoch}{}", if flags & 2 != 0 { ".partial" } else { "" });
    let observer = (flags & 4 != 0).then(|| from.entry());
    let leaves = from.list(|from| json!([from.id(), from.take() == [1]]));
    let leave = Vec::from_iter(leaves.iter().map(|it| &it[0]));
    let gone = Vec::from_iter(leaves.iter().filter(|it| it[1] == true).map(|it| &it[0]));
    let [enter, moved] = [(); 2].map(|()| from.list(Reader::entry));
    let changed = from.list(|from| json!({"id": from.id(), "data": from.json()}));
    let events = from.list(Reader::json);
    let (mut parents, mut missed) = (Vec::new(), 0);
    if flags & 8 != 0 {
        parents = from.list(
            |from| json!({"id": from.id(), "parent": (from.take() == [1]).then(|| from.id())}),
        );
        missed = from.count();
    }
    let notes = if flags & 16 != 0 { from.json() } else { json!({}) };
    assert!(from.rest.is_empty());
    let mut event = match kind {
        5 => {
            json!({"type": "snapshot", "id": id, "tick": tick, "entities": enter, "events": events, "observer": observer})
        }
        6 => json!({
            "type": "diff", "id": id, "tick": tick, "leave": leave, "gone": gone, "enter": enter,
            "moved": moved, "changed": changed, "events": events, "parents": parents,
            "observer": observer,
        }),
        _ => panic!("a message starts with {kind}"),
    };
    notes.get("private").into_iter().for_each(|it| event["private"] = it.clone());
    notes.get("seq").into_iter().for_each(|it| event["observer"]["seq"] = it.clone());
    if missed > 0 {
        event["missed"] = json!((missed != u32::MAX as usize).then_some(missed));
    }
    event
}
