//! Reads the compact form, as `docs/protocol.md` gives it, into the JSON form.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// One socket's. A patch comes out as `data_patch` or `private_patch`.
#[derive(Default)]
pub struct CompactReader {
    has_text_ids: bool,
    epoch: u32,
    precision: f64,
    tick: u64,
    seq: Option<i64>,
    table: BTreeMap<u64, Row>,
    message: Vec<u8>,
    /// In bits.
    at: usize,
}

#[derive(Clone, Default)]
struct Row {
    id: Value,
    place: [i64; 3],
    step: [i64; 3],
    facing: f32,
    tag: u64,
}

fn signed(number: u64) -> i64 {
    if number.is_multiple_of(2) { number as i64 / 2 } else { -(number as i64 + 1) / 2 }
}

impl CompactReader {
    fn bits(&mut self, count: usize) -> u64 {
        self.at += count;
        let bit = |at: usize| u64::from(self.message[at / 8] >> (7 - at % 8) & 1);
        (self.at - count..self.at).fold(0, |sum, at| 2 * sum + bit(at))
    }

    fn golomb(&mut self, order: usize) -> u64 {
        let digits =
            order + std::iter::repeat_with(|| self.bits(1)).take_while(|&it| it == 0).count();
        (1 << digits) + self.bits(digits) - (1 << order)
    }

    fn bytes(&mut self, count: u64) -> Vec<u8> {
        (0..count).map(|_| self.bits(8) as u8).collect()
    }

    fn varint(&mut self) -> u64 {
        let byte = self.bits(8);
        if byte < 128 { byte } else { byte - 128 + 128 * self.varint() }
    }

    fn text(&mut self) -> String {
        let len = self.varint();
        String::from_utf8(self.bytes(len)).unwrap()
    }

    fn json(&mut self) -> Value {
        serde_json::from_str(&self.text()).unwrap()
    }

    fn id(&mut self) -> Value {
        if self.has_text_ids { json!(self.text()) } else { json!(self.varint()) }
    }

    fn reference(&mut self) -> (Value, bool) {
        let number = self.varint();
        let known = (number / 2).checked_sub(1).map(|it| self.table[&it].id.clone());
        (known.unwrap_or_else(|| self.id()), number % 2 == 1)
    }

    fn list<T>(&mut self, flag: u64, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..if flag == 0 { 0 } else { self.varint() }).map(|_| item(self)).collect()
    }

    fn read_move(&mut self, number: u64) {
        let (mut row, has_turned) = (self.table[&number].clone(), self.bits(1) == 1);
        let (before, order) = if has_turned { ([0; 3], 4) } else { (row.step, 0) };
        row.step =
            [before[0] + signed(self.golomb(order)), before[1] + signed(self.golomb(order)), 0];
        if self.bits(1) == 1 {
            row.step[2] = before[2] + signed(self.golomb(order));
            row.facing =
                if self.bits(1) == 1 { f32::from_bits(self.bits(32) as u32) } else { row.facing };
            row.tag = if self.bits(1) == 1 { self.golomb(0) } else { row.tag };
        }
        row.place = [0, 1, 2].map(|axis| row.place[axis] + row.step[axis]);
        self.table.insert(number, row);
    }

    fn entry(&self, number: u64) -> Value {
        let row = &self.table[&number];
        let [x, y, z] = row.place.map(|it| match number == 0 || self.precision == 0.0 {
            true => f64::from(f32::from_bits(it.unsigned_abs() as u32)).copysign(it as f64),
            false => it as f64 * self.precision,
        });
        json!({"id": row.id, "x": x, "y": y, "z": z, "facing": row.facing, "tag": row.tag})
    }

    pub fn read(&mut self, message: &[u8]) -> Value {
        (self.message, self.at) = (message.into(), 0);
        let (kind, flags) = (self.bits(8), self.bits(8));
        if kind != 11 {
            self.has_text_ids = self.bits(8) == 1;
            self.epoch = (self.bits(32) as u32).swap_bytes();
            self.precision = f64::from_bits(self.bits(64).swap_bytes());
            self.table = [(0, Row { id: self.id(), ..Row::default() })].into();
            (self.tick, self.seq) = (0, None);
        }
        self.tick += self.varint();
        if flags & 1 != 0 {
            self.seq = Some(self.seq.unwrap_or(0) + signed(self.varint()));
        }
        let leaves = self.list(flags & 2, Self::reference);
        self.table.retain(|_, row| leaves.iter().all(|it| it.0 != row.id));
        let arrivals = self.list(flags & 4, |from| {
            let (number, id, fields) = (from.varint(), from.id(), from.bits(8));
            assert!(from.table.insert(number, Row { id, ..Row::default() }).is_none());
            let (data, parent) =
                ((fields & 1 != 0).then(|| from.json()), (fields & 2 != 0).then(|| from.id()));
            (fields & 4 == 0).then_some((number, data, parent))
        });
        let mut next = 0;
        let mut moved = self.list(1, |from| {
            next += from.golomb(0) + 1;
            from.read_move(next - 1);
            next - 1
        });
        self.at = self.at.next_multiple_of(8);
        let enter = Vec::from_iter(arrivals.into_iter().flatten().map(|(number, data, parent)| {
            moved.remove(moved.binary_search(&number).expect("each arrival has a move"));
            let mut entry = self.entry(number);
            (entry["data"], entry["parent"]) = (json!(data), json!(parent));
            entry
        }));
        let moved = Vec::from_iter(moved.iter().filter(|&&it| it > 0).map(|&it| self.entry(it)));
        let changes = self.list(flags & 8, |from| {
            let ((id, is_private), head) = (from.reference(), from.varint());
            let value = serde_json::from_slice(&from.bytes(head / 2)).unwrap_or(Value::Null);
            let name = [["data", "data_patch"], ["private", "private_patch"]];
            (is_private, json!({"id": id, name[usize::from(is_private)][head as usize % 2]: value}))
        });
        let events = self.list(flags & 16, Self::json);
        let mut event = if flags & 32 != 0 { self.json() } else { json!({}) };
        assert_eq!(self.at, 8 * message.len());

        let only = |list: &[(bool, Value)], wanted| {
            list.iter().filter(|it| it.0 == wanted).map(|it| it.1.clone()).collect::<Value>()
        };
        let leaves = Vec::from_iter(leaves.into_iter().map(|(id, is_gone)| (is_gone, id)));
        if flags & 64 == 0 {
            event["observer"] = self.entry(0);
            (event["observer"]["seq"], event["observer"]["parent"]) =
                (json!(self.seq), event["own_parent"].take());
        }
        let partial = if flags & 128 != 0 { ".partial" } else { "" };
        event["type"] = json!(if kind == 9 { "snapshot" } else { "diff" });
        (event["id"], event["tick"]) =
            (json!(format!("{}@{}{partial}", self.tick, self.epoch)), json!(self.tick));
        (event["leave"], event["gone"]) =
            (leaves.iter().map(|it| it.1.clone()).collect(), only(&leaves, true));
        (event["enter"], event["moved"], event["events"]) =
            (json!(enter), json!(moved), json!(events));
        (event["changed"], event["private"]) = (only(&changes, false), only(&changes, true));
        event
    }
}
