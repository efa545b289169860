//! What one tick's commands did to a world.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use aoi_core::{Batch, World};
use serde::{Deserialize, Serialize};

use crate::id::{Id, Names};
use crate::spec::{Data, EntitySpec, WallsSpec};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum WallEdit {
    All(WallsSpec),
    Tile(u32, u32, bool),
}

/// All but the moves, in the order in which it is staged. Ids are the core's.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edits {
    /// The text ids that have got a number.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<(u64, Arc<str>)>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub remove: BTreeSet<u64>,
    /// Those that are new or have other fields, each with all that it has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replace: Vec<EntitySpec>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub walls: Vec<WallEdit>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub data: Vec<(u64, Option<Data>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub private: Vec<(u64, Option<Data>)>,
}

impl Edits {
    /// Stages all that the core knows of.
    pub fn stage(&self, world: &mut World, names: &mut Names) -> Result<()> {
        self.names.iter().for_each(|(number, text)| names.learn(*number, text));
        let (mut batch, mut numbers) = (Batch::new(), Names::default());
        self.remove.iter().for_each(|&id| batch.remove(id));
        for spec in &self.replace {
            let Some(Id::Number(id)) = spec.id else { anyhow::bail!("an entity has no id") };
            spec.stage(id, true, world, &mut batch, &mut numbers)?;
            spec.stage_parent(id, world, &mut batch, &mut numbers)?;
        }
        world.apply(&batch)?;
        self.walls.iter().try_for_each(|edit| match edit {
            WallEdit::All(walls) => walls.stage(&walls.tiles()?, world),
            &WallEdit::Tile(column, row, is_wall) => Ok(world.set_wall(column, row, is_wall)?),
        })
    }
}

pub struct Step<'a> {
    /// How long the tick took on the server.
    pub micros: u32,
    pub edits: Edits,
    /// For a [`PlaceReader`](super::PlaceReader).
    pub places: &'a [u8],
}

impl<'a> Step<'a> {
    /// The bytes of a step, to which its places are still to be added.
    pub fn begin(micros: u32, edits: &Edits) -> Result<Vec<u8>> {
        let mut bytes = micros.to_le_bytes().to_vec();
        serde_json::to_writer(&mut bytes, edits)?;
        bytes.push(b'\n');
        Ok(bytes)
    }

    pub fn read(bytes: &'a [u8]) -> Result<Self> {
        let (micros, rest) = bytes.split_first_chunk().context("a step is cut short")?;
        let end = rest.iter().position(|&byte| byte == b'\n').context("a step is cut short")?;
        let edits = serde_json::from_slice(&rest[..end])?;
        Ok(Self { micros: u32::from_le_bytes(*micros), edits, places: &rest[end + 1..] })
    }
}
