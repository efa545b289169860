//! `aoi_core` as the recipes see it: the same, but that `World` records its ticks.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

pub use aoi_core::*;
use aoi_formats::{EntitySpec, IdKind, Names, WallsSpec};
use serde_json::{Map, Value, json};

/// One tick, in the server's terms.
pub struct Tick {
    /// Present if they changed.
    pub walls: Option<String>,
    pub batch: String,
    /// What the library's events amount to.
    pub reply: Value,
}

thread_local! {
    static TICKS: RefCell<Vec<Tick>> = const { RefCell::new(Vec::new()) };
}

/// The ticks since the last call.
pub fn take() -> Vec<Tick> {
    TICKS.take()
}

type Fields = Map<String, Value>;

pub struct World {
    world: aoi_core::World,
    /// As of the last tick.
    entities: BTreeMap<u64, Fields>,
    walls: Option<String>,
}

impl World {
    pub fn new() -> Self {
        Self { world: aoi_core::World::new(), entities: BTreeMap::new(), walls: None }
    }

    pub fn tick(&mut self, mut visit: impl FnMut(Diff<'_>)) -> TickStats {
        let (walls, batch) = (self.new_walls(), self.batch());
        let mut diffs = BTreeMap::new();
        let stats = self.world.tick(|diff| {
            let mut buffer = DiffBuffer::new();
            buffer.push(&diff);
            buffer.sort();
            let lists = buffer.iter().next().unwrap();
            let lists = json!({
                "observer": diff.observer(),
                "leave": lists.leave,
                "gone": sorted(diff.gone()),
                "enter": Vec::from_iter(lists.enter.iter().map(|seen| seen.id)),
            });
            // The server sends no diff that has only changes of parent.
            if diff.leave().len() + diff.enter().len() > 0 {
                diffs.insert(diff.observer(), lists);
            }
            visit(diff);
        });
        let mut reply = json!({"tick": stats.tick, "diffs": Vec::from_iter(diffs.into_values())});
        for (key, watched) in [("watched", true), ("unwatched", false)] {
            let events = self.watch_events().filter(|event| event.watched == watched);
            let ids = sorted(events.map(|event| event.id));
            if !ids.is_empty() {
                reply[key] = ids.into();
            }
        }
        TICKS.with_borrow_mut(|ticks| ticks.push(Tick { walls, batch, reply }));
        stats
    }

    fn new_walls(&mut self) -> Option<String> {
        let describe = |_| serde_json::to_string(&WallsSpec::describe(self)).unwrap();
        let walls = self.wall_layout().map(describe).map(|text| tidy(&text));
        let before = std::mem::replace(&mut self.walls, walls.clone());
        walls.filter(|walls| Some(walls) != before.as_ref())
    }

    /// What was staged since the last tick, with a line for each entity if there are several.
    fn batch(&mut self) -> String {
        let names = Names::new(IdKind::Integer);
        let describe = |id| {
            let fields = serde_json::to_value(EntitySpec::describe(id, self, &names));
            (id, fields.and_then(serde_json::from_value).unwrap())
        };
        let now = self.ids().map(describe).collect();
        let before = std::mem::replace(&mut self.entities, now);

        let removed = sorted(before.keys().copied().filter(|&id| !self.contains(id)));
        let upserts: Vec<_> =
            self.entities.iter().filter_map(|(id, now)| upsert(before.get(id), now)).collect();
        let mut lists = Vec::new();
        if !removed.is_empty() {
            lists.push(format!(r#""remove":{}"#, json!(removed)));
        }
        if !upserts.is_empty() {
            let start = if upserts.len() > 1 { "\n  " } else { "" };
            lists.push(format!(r#""upsert":[{start}{}]"#, upserts.join(",\n  ")));
        }
        format!("{{{}}}", lists.join(","))
    }
}

impl Deref for World {
    type Target = aoi_core::World;

    fn deref(&self) -> &Self::Target {
        &self.world
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.world
    }
}

/// The id and the fields that differ, if any do.
fn upsert(before: Option<&Fields>, now: &Fields) -> Option<String> {
    let mut fields = now.clone();
    for (key, old) in before.into_iter().flatten().filter(|(key, _)| *key != "id") {
        if fields.entry(key).or_insert(Value::Null) == old {
            fields.remove(key);
        }
    }
    // A `Value` sorts its keys, and the spec has them in the order that reads best.
    let spec = (fields.len() > 1).then(|| serde_json::from_value::<EntitySpec>(fields.into()))?;
    Some(tidy(&spec.and_then(|spec| serde_json::to_string(&spec)).unwrap()))
}

/// As one would type it: whole numbers have no `.0`, and a band of 0 is left out.
fn tidy(json: &str) -> String {
    [",", "}", "]"].iter().fold(json.into(), |json: String, end| {
        json.replace(&format!(".0{end}"), end).replace(&format!(r#","band":0{end}"#), end)
    })
}

fn sorted(ids: impl Iterator<Item = u64>) -> Vec<u64> {
    let mut ids = Vec::from_iter(ids);
    ids.sort_unstable();
    ids
}
