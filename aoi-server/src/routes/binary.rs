//! The socket's binary messages. `docs/server.md` gives the layout.

use aoi_formats::Id;
use axum::body::Bytes;

use super::sight::VisibleSet;
use crate::problem::{Outcome, Problem};
use crate::room::{DiffView, Moves};

/// The first byte of a message. A new layout gets a new number.
const MOVE: u8 = 1;
const MOVE_AND_TICK: u8 = 2;
const SNAPSHOT: u8 = 3;
const DIFFS: u8 = 4;

/// The moves; and if it is to tick, the tick's number if given.
pub fn read(message: &Bytes) -> Outcome<(Moves, Option<Option<u64>>)> {
    let (kind, tick, items) = match message.split_first_chunk::<9>() {
        Some(([kind @ (MOVE | MOVE_AND_TICK), tick @ ..], items))
            if items.len() % Moves::ITEM_BYTES == 0 =>
        {
            (*kind, u64::from_le_bytes(*tick), items)
        }
        _ => {
            return Err(Problem::malformed(
                "a binary message is the byte 1 or 2, a u64 tick, and 16 bytes for each move",
            ));
        }
    };
    Ok((
        Moves(message.slice_ref(items)),
        (kind == MOVE_AND_TICK).then_some((tick != 0).then_some(tick)),
    ))
}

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
