//! Keeping up with families that change. A change to one member is a change to all of them.

use crate::kernel::EntryList;
use crate::sight::{Sight, Tables};
use crate::storage::Storage;
use crate::tables::{Flags, When, kin};

/// Flags every family in which some member's archetype, lists, parent or existence changes: first
/// as it was, and then as it will be. `room` can list all entities.
pub(super) fn regroup<S: Storage>(tables: &mut Tables<S>, room: &mut [u32]) {
    for (when, flag) in [(When::Last, Flags::OLD_FAMILY), (When::Next, Flags::NEW_FAMILY)] {
        for index in 0..tables.entities.queued {
            let record = tables.entities.records[tables.entities.queue[index] as usize];
            if !record.archetype_changed() || !record.exists(when) || record.flags.contains(flag) {
                continue;
            }
            let members = family_of(&tables.sight(), record.entry, when, room);
            for &member in members.iter().filter(|_| members.len() > 1) {
                let slot = tables.blocks.slots[member as usize];
                let record = tables.entities.enqueue(slot, Flags::ARCHETYPE_CHANGED | flag);
                record.flags -= Flags::CHILD | Flags::TIED;
                for column in 0..3 {
                    set_kin(tables, column, member, 0);
                }
            }
            if when == When::Next {
                members[1..].iter().for_each(|&child| attach(tables, members[0], child));
            }
        }
    }
}

/// The members of the family of `entry`, the root first.
fn family_of<'r>(sight: &Sight<'_>, entry: u32, when: When, room: &'r mut [u32]) -> &'r [u32] {
    let line = core::iter::successors(Some(entry), |&it| sight.linked_parent(it, when));
    let (mut members, mut done) = (EntryList::new(room), 0);
    members.push(line.last().unwrap_or(entry));
    while let Some(&member) = members.as_slice().get(done) {
        sight.linked_children(member, when).for_each(|child| members.push(child));
        done += 1;
    }
    &room[..done]
}

/// Notes beside a child, and beside its parent and root, what the links say of it.
fn attach<S: Storage>(tables: &mut Tables<S>, root: u32, child: u32) {
    let sight = tables.sight();
    let (parent, has_ties) = (
        sight.linked_parent(child, When::Next).unwrap_or(root),
        sight.traits(child, When::Next).has_ties(),
    );
    let [root_slot, slot] = [root, child].map(|entry| sight.blocks.slot(entry) as usize);
    tables.entities.records[slot].flags |= Flags::CHILD;
    tables.entities.records[root_slot].flags |= if has_ties { Flags::TIED } else { Flags::empty() };
    let sibling = set_kin(tables, kin::FIRST_CHILD, parent, child + 1);
    set_kin(tables, kin::NEXT_SIBLING, child, sibling);
    set_kin(tables, kin::PARENT, child, parent + 1);
}

/// Returns the old value. An inline world has no such columns.
fn set_kin<S: Storage>(tables: &mut Tables<S>, column: usize, entry: u32, value: u32) -> u32 {
    let place = tables.blocks.kin[column].get_mut(entry as usize);
    place.map_or(0, |place| core::mem::replace(place, value))
}
