//! A world at one tick, and all that can be asked about it.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use aoi_core::World;
use aoi_formats::past::Edits;
use aoi_formats::{Data, EntitySpec, Id, Image, Names};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Each value is JSON text, so that a caller's numbers keep their digits.
pub type Fields = BTreeMap<String, Box<RawValue>>;

/// What a server's image holds of its entities that the core does not, by the core's id.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServerFields {
    /// The time to live, and the last tick that it lives through.
    expiry: BTreeMap<u64, (u32, u64)>,
    data: DataTable,
    private: DataTable,
}

#[derive(Default, Deserialize)]
struct DataTable {
    ticked: BTreeMap<u64, Data>,
    /// What differs from `ticked`.
    staged: BTreeMap<u64, Option<Data>>,
}

#[derive(Default)]
pub struct State {
    pub world: Box<World>,
    pub names: Names,
    server: ServerFields,
}

impl State {
    pub fn new(world: World, names: Names) -> Self {
        Self { world: Box::new(world), names, server: ServerFields::default() }
    }

    pub fn from_image(bytes: &[u8]) -> Result<Self> {
        let (Image::<Box<RawValue>> { names, server, .. }, world) = Image::read(bytes)?;
        // Release 1 gave only a number.
        let fields = Some(server.get()).filter(|json| json.starts_with('{')).unwrap_or("{}");
        let server = serde_json::from_str(fields).context("the image is damaged")?;
        Ok(Self { server, ..Self::new(world, names) })
    }

    /// Takes what a step changed besides the core's fields.
    pub fn take_values(&mut self, Edits { remove, replace, data, private, .. }: Edits) {
        let expiry = &mut self.server.expiry;
        remove.iter().for_each(|number| _ = expiry.remove(number));
        for spec in replace {
            let Some(Id::Number(number)) = spec.id else { continue };
            expiry.remove(&number);
            expiry.extend(spec.ttl_ticks.flatten().map(|ticks| (number, (ticks, 0))));
        }
        for (table, values) in [(&mut self.server.data, data), (&mut self.server.private, private)]
        {
            for (number, value) in values {
                table.ticked.remove(&number);
                table.ticked.extend(value.map(|value| (number, value)));
            }
        }
    }

    /// The core's id of an entity that was there at the last tick.
    pub fn find(&self, id: &Id) -> Option<u64> {
        self.names.find(id).filter(|&number| self.world.seen(number).is_some())
    }

    /// How far it was below its root at the last tick.
    pub fn depth(&self, id: &Id) -> usize {
        self.names.find(id).map_or(0, |number| self.world.family_depth(number))
    }

    /// The entity as a server's JSON gives it.
    pub fn fields(&self, number: u64) -> Fields {
        let ServerFields { expiry, data, private } = &self.server;
        let ttl_ticks = expiry.get(&number).map(|&(ticks, _)| Some(ticks));
        let [data, private] = [data, private].map(|it| {
            it.staged.get(&number).map_or(it.ticked.get(&number), Option::as_ref).cloned().map(Some)
        });
        let spec = EntitySpec::describe(number, &self.world, &self.names).map(|spec| EntitySpec {
            ttl_ticks,
            data,
            private,
            ..spec
        });
        serde_json::to_string(&spec)
            .and_then(|text| serde_json::from_str(&text))
            .unwrap_or_default()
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
