//! What acknowledged commands add up to, worked out from their JSON with none of the server's code.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::world::Command;

#[derive(Default)]
pub struct Ledger {
    pub tick: u64,
    /// By the JSON of the id.
    entities: BTreeMap<String, Row>,
}

#[derive(Default)]
struct Row {
    /// x, y and the tag.
    values: [f64; 3],
    data: Value,
    parent: Value,
    ttl: Option<u64>,
    ticks_unwritten: u64,
}

const FIELDS: [&str; 3] = ["x", "y", "tag"];

impl Ledger {
    pub fn record(&mut self, command: &Command) {
        let json = serde_json::to_value(command).unwrap();
        let list = |name: &str| json["batch"]["batch"][name].as_array().into_iter().flatten();
        list("remove").for_each(|id| _ = self.entities.remove(&id.to_string()));
        list("upsert").for_each(|entity| self.upsert(entity));
        for entity in list("update") {
            if self.entities.contains_key(&entity["id"].to_string()) {
                self.upsert(entity);
            }
        }
        if let Some(entity) = json.get("replace") {
            self.entities.remove(&entity["id"].to_string());
            self.upsert(entity);
        }
        if let Command::Move { moves, .. } = command {
            let float = |at: usize| f32::from_le_bytes(moves[at..at + 4].try_into().unwrap());
            self.upsert(&serde_json::json!({"id": moves[0], "x": float(8), "y": float(12)}));
        }
        if json["batch"]["tick"] == true || json["move"]["tick"] == true {
            self.tick += 1;
            self.entities.values_mut().for_each(|row| row.ticks_unwritten += 1);
            self.entities.retain(|_, row| row.ttl.is_none_or(|ttl| row.ticks_unwritten <= ttl));
        }
    }

    fn upsert(&mut self, entity: &Value) {
        let row = self.entities.entry(entity["id"].to_string()).or_default();
        for (value, field) in row.values.iter_mut().zip(FIELDS) {
            *value = entity[field].as_f64().unwrap_or(*value);
        }
        row.ttl = entity.get("ttl_ticks").map_or(row.ttl, Value::as_u64);
        row.data = entity.get("data").unwrap_or(&row.data).clone();
        row.parent = entity.get("parent").unwrap_or(&row.parent).clone();
        row.ticks_unwritten = 0;
    }

    /// `entities` are by the JSON of the id, as a client would read them.
    #[track_caller]
    pub fn assert_holds(&self, entities: &BTreeMap<String, Value>) {
        let found = entities.iter().map(|(id, it)| {
            (id, FIELDS.map(|field| it[field].as_f64()), &it["data"], &it["parent"])
        });
        let expected = self
            .entities
            .iter()
            .map(|(id, row)| (id, row.values.map(Some), &row.data, &row.parent));
        assert_eq!(Vec::from_iter(found), Vec::from_iter(expected));
    }
}
