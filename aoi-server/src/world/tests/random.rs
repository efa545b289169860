//! Random writes, with every command, field and rule. Some are wrong, and must be refused.

use aoi_formats::IdKind;
use fastrand::Rng;
use serde_json::{Value, json};

use super::command;
use crate::world::{Command, Condition, Write};

const IDS: u64 = 14;
/// Places are whole numbers up to this, so that ties in rank are common.
const SIDE: u8 = 8;

pub struct Writer<'a> {
    pub rng: &'a mut Rng,
    pub ids: IdKind,
    /// A guess, for the writes that number their tick.
    pub last_tick: u64,
}

impl Writer<'_> {
    pub fn write(&mut self) -> Write {
        let tick = self.rng.bool();
        match self.rng.u8(..20) {
            0 => command(json!({"configure": {
                "max_entities": self.rng.u64(IDS / 2..2 * IDS),
                "default_view": self.rng.bool().then(|| self.view()),
            }}))
            .into(),
            1 => {
                let side = self.rng.u8(SIDE / 2..=SIDE);
                let mut row =
                    |_| String::from_iter((0..side).map(|_| self.pick(['@', '.', '.', '.'])));
                command(json!({"walls": {"rows": Vec::from_iter((0..side).map(&mut row))}})).into()
            }
            2 => {
                let [column, row] = self.place();
                command(json!({"tiles": [{"column": column, "row": row, "wall": tick}]})).into()
            }
            3 | 4 => command(json!({"replace": self.entity(true)})).into(),
            5 | 6 => {
                let [x, y] = self.place().map(|it| f32::from(it).to_le_bytes());
                let moves = [&self.rng.u64(..IDS).to_le_bytes()[..], &x, &y].concat().into();
                Command::Move { moves, tick }.into()
            }
            8 => command(json!({"mark": {"id": self.id(), "mark": self.rng.u64(..)}})).into(),
            7 => {
                let entity = self.entity(false);
                let exists =
                    Condition::Exists(serde_json::from_value(entity["id"].clone()).unwrap());
                command(json!({"batch": {"batch": {"upsert": [entity]}, "tick": false}}))
                    .when(exists)
            }
            _ => {
                let remove = self.list(2, Self::id);
                let upsert = self.list(4, |it| {
                    let is_placed = it.rng.u8(..8) > 0;
                    it.entity(is_placed)
                });
                let update = self.list(2, |it| it.entity(false));
                let emit = self.list(1, |it| json!({"from": it.id(), "data": it.rng.u8(..)}));
                let number =
                    (tick && self.rng.u8(..4) == 0).then(|| self.last_tick + self.rng.u64(..3));
                command(
                    json!({"batch": {"batch": {"remove": remove, "upsert": upsert, "update": update, "emit": emit}, "tick": tick}}),
                )
                .when(Condition::CallerTicks(number))
            }
        }
    }

    fn pick<T, const N: usize>(&mut self, choices: [T; N]) -> T {
        self.rng.choice(choices).unwrap()
    }

    fn list(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> Value) -> Vec<Value> {
        (0..self.rng.usize(..=most)).map(|_| item(self)).collect()
    }

    fn id_of(&self, number: u64) -> Value {
        match self.ids {
            IdKind::Integer => json!(number),
            IdKind::String => json!(format!("e{number}")),
        }
    }

    fn id(&mut self) -> Value {
        let number = self.rng.u64(..IDS);
        self.id_of(number)
    }

    fn place(&mut self) -> [u8; 2] {
        [self.rng.u8(..SIDE), self.rng.u8(..SIDE)]
    }

    /// Some of the fields of `all`, with some of those as `null`.
    fn some_of(&mut self, mut all: Value) -> Value {
        all.as_object_mut().unwrap().retain(|_, value| {
            if self.rng.u8(..3) == 0 {
                *value = Value::Null;
            }
            self.rng.u8(..3) == 0
        });
        all
    }

    fn entity(&mut self, is_placed: bool) -> Value {
        let all = json!({
            "z": self.rng.u8(..3), "facing": 90 * self.rng.u16(..4), "view": self.view(),
            "rules": self.rules(), "layers": self.rng.u8(1..4), "stealth": self.rng.u8(..2),
            "global": self.rng.u8(..4) == 0, "owner": self.id(), "group": self.rng.u8(..4),
            "radius": self.rng.u8(..2), "seen_from": self.rng.u8(..6), "priority": self.rng.i8(-1..2),
            "parent": self.id(), "seen_within": self.rng.u8(1..6), "update_every": self.rng.u8(1..5),
            "watch_events": true, "ttl_ticks": self.rng.u8(1..6), "touch": true,
            "data": {"hp": self.rng.u16(..200)},
        });
        let mut entity = self.some_of(all);
        entity["id"] = self.id();
        entity["tag"] = json!(self.rng.u32(1..));
        if is_placed {
            [entity["x"], entity["y"]] = self.place().map(Value::from);
        }
        entity
    }

    fn view(&mut self) -> Value {
        let size = self.rng.u8(2..SIDE);
        let mut view = self.pick([
            json!({"shape": "rect", "w": size, "h": 5, "dx": 1, "dy": -1}),
            json!({"shape": "circle", "radius": size}),
            json!({"shape": "cone", "radius": size, "angle": 120, "band_angle": 20}),
            json!({"shape": "cells", "range": size}),
            json!({"shape": "sphere", "radius": size}),
            json!({"shape": "polygon", "points": [[-2, -2], [size, -2], [1, 1], [-2, size]]}),
            json!({"shape": "none"}),
        ]);
        view["band"] = json!(self.rng.u8(..3));
        view["height"] = json!((self.rng.u8(..4) == 0).then_some(1));
        view["peek"] = json!(self.rng.bool().then_some(0.5));
        view["line_of_sight"] = json!(self.rng.bool());
        view
    }

    fn rules(&mut self) -> Value {
        // Ids that are used once, so that unused names pile up and are dropped.
        let strangers = if self.rng.u8(..4) == 0 { 600 } else { 0 };
        let mut hide = self.list(strangers, |it| {
            let number = it.rng.u64(IDS..);
            it.id_of(number)
        });
        hide.push(self.id());
        let all = json!({
            "hide": hide, "show": self.list(2, Self::id), "layers": self.rng.u8(1..4), "detects_within": self.rng.u8(..4), "detects": 1,
            "group_sight": true, "diffs": self.rng.bool(), "linger": self.rng.u8(1..4),
            "dwell": self.rng.u8(1..3), "sensor": self.rng.bool(),
            "max_enters": self.rng.u8(1..3), "max_visible": self.rng.u8(1..4),
            "max_updates": self.rng.u8(1..3), "tiers": [{"beyond": 2, "every": self.rng.u8(2..4)}],
        });
        self.some_of(all)
    }
}
