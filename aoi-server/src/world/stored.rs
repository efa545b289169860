//! What an image holds besides the core's snapshot and the names.

use serde::{Deserialize, Serialize};

use super::data::{DataTable, Slot, Values};
use super::doings::Players;
use super::emit::StagedEvents;
use super::expiry::Expiry;
use super::lives::Lives;
use crate::error::{Error, Result};

/// Whatever can decide an event belongs here, or a restart would change the world.
///
/// A new field needs a default, for the images that lack it. One from a later release is refused,
/// where ignoring it would lose it.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct StoredFields {
    pub tick_hz: f64,
    /// Tells this world from an earlier one of its name, whose ticks had the same numbers.
    pub epoch: u32,
    /// Signs its tickets.
    pub secret: [u8; 32],
    pub expiry: Expiry,
    /// How many names there were after the unused were last dropped. That decides when they next
    /// are, and so the numbers of ids that come back, which break ties in rank.
    #[serde(default)]
    pub names_in_use: Option<usize>,
    /// Whether no name may be dropped, because a source may yet use any of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_names: bool,
    #[serde(default, skip_serializing_if = "DataTable::is_empty")]
    pub data: DataTable,
    #[serde(default, skip_serializing_if = "StagedEvents::is_empty")]
    pub events: StagedEvents,
    #[serde(default, skip_serializing_if = "Lives::is_empty")]
    pub lives: Lives,
    #[serde(default, skip_serializing_if = "DataTable::is_empty")]
    pub private: DataTable,
    #[serde(default, skip_serializing_if = "Players::is_empty")]
    pub players: Players,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub precision: Option<f64>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub solid_walls: bool,
}

impl StoredFields {
    /// Those of a new world.
    pub fn new() -> Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(Error::internal)?;
        Ok(Self {
            tick_hz: 0.0,
            epoch: getrandom::u32().map_err(Error::internal)?,
            secret,
            expiry: Expiry::default(),
            names_in_use: None,
            keeps_names: false,
            data: DataTable::default(),
            events: StagedEvents::default(),
            lives: Lives::default(),
            private: DataTable::default(),
            players: Players::default(),
            precision: None,
            solid_walls: false,
        })
    }

    pub fn table(&self, slot: Slot) -> &DataTable {
        [&self.data, &self.private][slot as usize]
    }

    /// As staged.
    pub fn values(&self, number: u64) -> Values {
        [&self.data, &self.private].map(|table| table.staged(number).cloned())
    }

    pub fn stage_values(&mut self, number: u64, [data, private]: Values) {
        self.data.stage(number, data);
        self.private.stage(number, private);
    }
}
