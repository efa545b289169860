//! Query parameters that several routes take.

use aoi_formats::Id;

use crate::error::{Error, Result};
use crate::http::event_id::EventId;
use crate::world::WorldState;

pub fn parse_since(text: &str) -> Result<EventId> {
    EventId::parse(text).ok_or_else(|| Error::malformed("`since` must be a tick, or TICK@EPOCH"))
}

/// Ascending, and each once.
pub fn parse_observers(state: &WorldState, list: Option<&str>) -> Result<Option<Vec<Id>>> {
    let parse = |list: &str| {
        list.split_terminator(',')
            .map(|text| state.parse_id(text))
            .collect::<Result<std::collections::BTreeSet<_>>>()
    };
    Ok(list.map(parse).transpose()?.map(Vec::from_iter))
}
