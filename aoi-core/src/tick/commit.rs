//! The end of a tick: the next version becomes the last.

use super::changes::list_marked;
use super::watch::{Watch, WatchList};
use crate::rules::Rules;
use crate::sight::Tables;
use crate::space::Filed;
use crate::storage::Storage;
use crate::store::{PairStore, Status};
use crate::tables::{Flags, Marks, Record, Tie, When, links_of, list_links};

/// `room` can list all entities.
pub(crate) fn commit<S: Storage>(
    tables: &mut Tables<S>,
    store: &mut PairStore<S>,
    watch: &mut WatchList<S>,
    room: &mut [u32],
) {
    if S::HAS_SPARE {
        store.sectors.tidy();
    }
    if tables.index.table().has_ghosts() {
        let all =
            &Filed { entities: &tables.entities.table(), archetypes: &tables.archetypes.table() };
        let refiled = list_marked(tables, Marks::REFILED, room);
        refiled.iter().for_each(|&slot| tables.index.drop_ghost(all, slot));
    }
    tables.entities.commit_positions();
    if tables.has_rules() {
        tables.walls.commit();
    }
    for index in 0..core::mem::take(&mut tables.entities.queued) {
        let slot = tables.entities.queue[index];
        let [last, next] = &mut tables.entities.appearances[slot as usize];
        *last = *next;
        let record = &mut tables.entities.records[slot as usize];
        record.flags -= Flags::QUEUED | Flags::TOUCHED | Flags::RESCHEDULED | Flags::RETIMED;
        if record.is_redefined() {
            commit_redefined(tables, store, watch, slot);
        }
        // The next tick must look at these again. That overwrites only the part of the queue that is committed.
        let flags = tables.entities.records[slot as usize].flags;
        if S::HAS_RULES && flags.intersects(Flags::RESCHEDULED | Flags::RETIMED | Flags::HELD) {
            tables.entities.enqueue(slot, Flags::empty());
            store.recency.is_catching_up |= flags.contains(Flags::RESCHEDULED);
        }
    }
}

fn commit_redefined<S: Storage>(
    tables: &mut Tables<S>,
    store: &mut PairStore<S>,
    watch: &mut WatchList<S>,
    slot: u32,
) {
    let mut record = tables.entities.records[slot as usize];
    let [last, next] = record.archetypes;
    if tables.has_rules() {
        let mut marks = tables.archetypes.table().get(next).marks;
        if record.flags.intersects(Flags::REGROUPED) {
            tables.families.commit(slot);
            marks.set(Marks::CHILD, tables.families.table().parent(slot, When::Last).is_some());
            marks.set(Marks::PARENT, tables.families.table().has_children(slot, When::Last));
        }
        let own = &mut tables.entities.marks[slot as usize];
        *own = *own & !Marks::LASTING.bits() | marks.bits();
        record.flags.set(Flags::LISTS, commit_links(tables, slot, [last, next]));
        record.flags.set(Flags::BORROWED, record.borrows(When::Next));
        let [before, now] = [last, next].map(|key| tables.archetypes.table().traits(key));
        match (before.watch_events, now.watch_events) {
            (false, true) => watch.add(slot, Watch::InDoubt),
            (true, false) => record.flags -= Flags::WATCHED,
            _ => {}
        }
        reschedule(&mut record, &before.rules, &now.rules);
        store.recency.longest_period = store.recency.longest_period.max(now.rules.longest_period());
    }
    if !tables.archetypes.table().get(next).observes {
        store.set_status(slot, Status::DIRTY | Status::RELINKED, false);
    }
    record.flags -= Flags::REDEFINED | Flags::REGROUPED;
    record.flags.set(Flags::EXISTED, record.exists(When::Next));
    record.archetypes = [next; 2];
    tables.entities.records[slot as usize] = record;
    tables.archetypes.retain(next);
    tables.archetypes.release(last);
    if !record.exists(When::Next) {
        tables.entities.release(slot);
    }
}

/// Makes sure that what the old rules still owed the observer arrives under the new.
fn reschedule(record: &mut Record, before: &Rules, now: &Rules) {
    let [had_tiers, has_tiers] = [before, now].map(|rules| !rules.tiers().is_empty());
    let dropped = before.max_updates.is_some()
        || (before.linger > 0 && now.linger == 0)
        || (had_tiers && !has_tiers);
    record.flags.set(Flags::RESCHEDULED, dropped && now.max_updates.is_none());
    if !(had_tiers && has_tiers) {
        record.longest_period = 0;
    } else if before.tiers() != now.tiers() {
        let longest = before.longest_period().max(record.longest_period);
        record.flags.set(Flags::RETIMED, now.longest_period() > longest);
        record.longest_period = longest.max(now.longest_period());
    }
}

/// Returns whether `slot` still hides or shows any id.
fn commit_links<S: Storage>(tables: &mut Tables<S>, slot: u32, archetypes: [u32; 2]) -> bool {
    let (links, table) = (&mut tables.links, tables.archetypes.table());
    archetypes
        .iter()
        .flat_map(|&key| links_of(table, key, slot))
        .for_each(|link| links.commit(link));
    let mut has_lists = false;
    for tie in [Tie::Hides, Tie::Shows, Tie::ChildOf] {
        let mut previous = None;
        while let Some(id) = links.table().after(tie, slot.into(), previous) {
            list_links(tie, slot, id).for_each(|link| links.commit(link));
            previous = Some(id);
        }
        has_lists |= tie != Tie::ChildOf
            && links.table().ends(tie, slot.into(), When::Last).next().is_some();
    }
    has_lists
}
