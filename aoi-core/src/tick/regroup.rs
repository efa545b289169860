//! Keeping up with families that change. A change to one member is a change to all of them.

use crate::kernel::Slots;
use crate::sight::Tables;
use crate::storage::Storage;
use crate::tables::{Flags, Tie, When};

/// Redefines every family that has a redefined member: first as it was, and then as it will be.
/// `room` can list all entities.
pub(super) fn regroup<S: Storage>(tables: &mut Tables<S>, room: &mut [u32]) {
    for (when, flag) in [(When::Last, Flags::OLD_FAMILY), (When::Next, Flags::NEW_FAMILY)] {
        for index in 0..tables.entities.queued {
            let slot = tables.entities.queue[index];
            let record = tables.entities.records[slot as usize];
            if !record.is_redefined() || !record.exists(when) || record.flags.contains(flag) {
                continue;
            }
            let mut members = Slots::new(room);
            match when {
                When::Last => dissolve(tables, slot, &mut members),
                When::Next => assemble(tables, slot, &mut members),
            }
            for &member in members.as_slice().iter().filter(|_| members.len > 1) {
                tables.entities.enqueue(member, Flags::REDEFINED | flag);
            }
        }
    }
}

/// Lists the family that `slot` was in, and leaves its members with no relatives in the next version.
fn dissolve<S: Storage>(tables: &mut Tables<S>, slot: u32, members: &mut Slots<'_>) {
    let families = tables.families.table();
    families.for_each_member(families.root(slot, When::Last), When::Last, |member| {
        members.push(member)
    });
    members.as_slice().iter().for_each(|&member| tables.families.isolate(member));
}

/// Builds and lists the family that `slot` will be in, from the ids that its members name.
fn assemble<S: Storage>(tables: &mut Tables<S>, slot: u32, members: &mut Slots<'_>) {
    let (links, entities) = (tables.links.table(), tables.entities.table());
    let parent_of = |&child: &u32| entities.find(links.parent(child, When::Next)?, When::Next);
    members.push(core::iter::successors(Some(slot), parent_of).last().unwrap_or(slot));
    tables.families.isolate(members.room[0]);
    let mut done = 0;
    while let Some(&parent) = members.as_slice().get(done) {
        for child in links.slots(Tie::ParentOf, entities.id(parent), When::Next) {
            tables.families.attach(child, parent);
            members.push(child);
        }
        done += 1;
    }
}
