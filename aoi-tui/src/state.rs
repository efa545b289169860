//! A world at one tick, and all that can be asked about it.

use std::sync::Arc;

use anyhow::Result;
use aoi_core::World;
use aoi_formats::{EntitySpec, Id, Image, Names};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// The fields of an entity that the core holds, each with its default as JSON.
pub const CORE_FIELDS: [(&str, &str); 17] = [
    ("id", "null"),
    ("x", "0"),
    ("y", "0"),
    ("z", "0"),
    ("facing", "0"),
    ("tag", "0"),
    ("view", "null"),
    ("rules", "null"),
    ("layers", "1"),
    ("stealth", "0"),
    ("global", "false"),
    ("owner", "null"),
    ("group", "null"),
    ("radius", "0"),
    ("seen_from", "null"),
    ("priority", "0"),
    ("watch_events", "false"),
];

pub type Fields = Map<String, Value>;

/// What a server says of its entities besides the [`CORE_FIELDS`], such as `ttl_ticks`.
#[derive(Default, Serialize, Deserialize)]
pub struct ExtraFields {
    /// When they were read.
    pub tick: u64,
    /// By id, and only those that have any.
    pub entities: Vec<(Id, Fields)>,
}

impl ExtraFields {
    pub fn of(&self, id: &Id) -> Option<&Fields> {
        let at = self.entities.binary_search_by(|(other, _)| other.cmp(id)).ok()?;
        Some(&self.entities[at].1)
    }
}

#[derive(Default)]
pub struct State {
    pub world: Box<World>,
    pub names: Names,
    pub extra: Arc<ExtraFields>,
}

impl State {
    pub fn from_image(bytes: &[u8], extra: Arc<ExtraFields>) -> Result<Self> {
        let (image, world) = Image::<IgnoredAny>::read(bytes)?;
        Ok(Self { world: Box::new(world), names: image.names, extra })
    }

    /// The core's id of an entity that was there at the last tick.
    pub fn find(&self, id: &Id) -> Option<u64> {
        self.names.find(id).filter(|&number| self.world.seen(number).is_some())
    }

    /// The entity as a server's JSON gives it.
    pub fn fields(&self, number: u64) -> Fields {
        let spec = EntitySpec::describe(number, &self.world, &self.names);
        // By way of text, or an `f32` would gain digits.
        let own =
            serde_json::to_string(&spec).and_then(|text| serde_json::from_str::<Fields>(&text));
        let mut fields = self.extra.of(&self.names.id(number)).cloned().unwrap_or_default();
        fields.extend(own.unwrap_or_default());
        fields
    }

    /// Whether the one sees the other, and why. `None` if either is absent.
    pub fn explain(&self, observer: &Id, target: &Id) -> Option<(bool, String)> {
        let why = self.world.explain(self.find(observer)?, self.find(target)?).ok()?;
        let eye = why.eye.map(|eye| format!(", through {}", self.names.id(eye)));
        Some((why.visible, format!("{why}{}", eye.unwrap_or_default())))
    }
}

/// Orders whole numbers as numbers and before any text, also where all ids are strings.
pub fn sort_key(id: &Id) -> Result<i128, &str> {
    match id {
        Id::Number(number) => Ok((*number).into()),
        Id::Text(text) => text.parse().map_err(|_| &**text),
    }
}
