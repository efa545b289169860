//! `update_every`: a target's change is *held* until its turn comes, and counts as made at that tick.
//!
//! So tiers, budgets and the readers of updates need not know that it waited.

use super::changes::list_marked;
use crate::sight::{Tables, has_turn};
use crate::storage::Storage;
use crate::tables::{Flags, Marks, When};

/// `room` can list all entities.
pub(super) fn throttle<S: Storage>(tables: &mut Tables<S>, room: &mut [u32]) {
    let is_turn = |tables: &Tables<S>, slot: u32| {
        let archetype = tables.entities.records[slot as usize].archetype(When::Next);
        let every = tables.archetypes.table().traits(archetype).update_every;
        every == 1 || has_turn(tables.entities.ids[slot as usize], every, tables.tick)
    };
    // One that holds a change stays in the queue.
    for index in 0..tables.entities.queued {
        let slot = tables.entities.queue[index];
        let record = tables.entities.records[slot as usize];
        if record.flags.contains(Flags::HELD | Flags::EXISTS) && is_turn(tables, slot) {
            tables.entities.records[slot as usize].flags -= Flags::HELD;
            tables.entities.mark(slot, Marks::CHANGED);
        }
    }
    for &slot in list_marked(tables, Marks::CHANGED, room) {
        if !is_turn(tables, slot) {
            tables.entities.marks[slot as usize] &= !Marks::CHANGED.bits();
            tables.entities.enqueue(slot, Flags::HELD);
        }
    }
}
