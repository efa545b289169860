//! What an image holds besides the core's snapshot and the names.

use serde::{Deserialize, Serialize};

use super::expiry::Expiry;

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
}
