//! The binary messages that a socket sends. `docs/protocol.md` gives the layout.

use aoi_formats::Id;

use super::sight::VisibleSet;
use crate::world::DiffView;

/// The first byte of a message. A new layout gets a new number.
const SNAPSHOT: u8 = 3;
const DIFFS: u8 = 4;

pub fn snapshot(tick: u64, epoch: u32, sets: &[VisibleSet]) -> Vec<u8> {
    let mut bytes = write(SNAPSHOT, tick, sets.iter().map(|set| (&set.observer, [&set.ids[..]])));
    bytes.extend(epoch.to_le_bytes());
    bytes
}

pub fn diffs(tick: u64, diffs: &[DiffView<'_>]) -> Vec<u8> {
    write(
        DIFFS,
        tick,
        diffs.iter().map(|diff| (diff.observer, [diff.leave, diff.gone, diff.enter])),
    )
}

/// Ends a message with the JSON of `notes`, unless that has no fields.
pub fn with_notes(mut bytes: Vec<u8>, notes: &impl serde::Serialize) -> Vec<u8> {
    let json = serde_json::to_vec(notes).expect("notes are plain data");
    if json != b"{}" {
        bytes.extend((json.len() as u32).to_le_bytes().into_iter().chain(json));
    }
    bytes
}

fn write<'a, const LISTS: usize>(
    kind: u8,
    tick: u64,
    items: impl ExactSizeIterator<Item = (&'a Id, [&'a [Id]; LISTS])>,
) -> Vec<u8> {
    // Only worlds with integer ids speak this form.
    let number = |id: &Id| if let Id::Number(number) = id { number.to_le_bytes() } else { [0; 8] };
    let mut bytes = Vec::with_capacity(17 + 40 * items.len());
    bytes.push(kind);
    bytes.extend(tick.to_le_bytes());
    bytes.extend((items.len() as u32).to_le_bytes());
    for (observer, lists) in items {
        bytes.extend(number(observer));
        lists.iter().for_each(|list| bytes.extend((list.len() as u32).to_le_bytes()));
        lists.into_iter().flatten().for_each(|id| bytes.extend(number(id)));
    }
    bytes
}
