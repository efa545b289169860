//! The end of a tick: the next version becomes the last.

use super::World;
use super::delivery::{ENTERED, IN_DOUBT};
use super::stage::{links_of, list_links};
use crate::storage::Storage;
use crate::tables::{Flags, Tie, When};

/// A new entity counts as changed this long ago, which is longer than any tier's period: its
/// enter already carries its state.
const LONG_AGO: u32 = 1 << 20;

impl<S: Storage> World<S> {
    pub(super) fn commit(&mut self) {
        self.tables.index.settle(&self.tables.entities.records, self.tables.entities.queue());
        self.tables.walls.commit();
        self.census.committed = self.census.entities;

        let tick = self.tables.tick as u32;
        for index in 0..core::mem::take(&mut self.tables.entities.queued) {
            let entities = &mut self.tables.entities;
            let slot = entities.queue[index];
            let record = &mut entities.records[slot as usize];
            let flags = record.flags;
            record.flags -=
                Flags::QUEUED | Flags::CHANGED | Flags::NOTED | Flags::RESCHEDULED | Flags::DRESSED;
            if flags.contains(Flags::UPDATED) {
                record.changed_at = tick;
            }
            if flags.contains(Flags::DRESSED) {
                let [last, next] = &mut entities.looks[slot as usize];
                *last = *next;
                if let Some([last, next]) = entities.z.get_mut(slot as usize) {
                    *last = *next;
                }
            }
            if flags.contains(Flags::RESTYLED) {
                self.commit_restyled(slot);
            } else {
                record.last = record.next;
            }
        }
        for index in 0..core::mem::take(&mut self.ledger.pending_len) {
            self.tables.entities.enqueue(self.ledger.pending[index], Flags::empty());
        }
        if self.tables.has_rules() {
            self.settle_watch_events();
        }
    }

    fn commit_restyled(&mut self, slot: u32) {
        let tables = &mut self.tables;
        let mut record = tables.entities.records[slot as usize];
        let (last, next) = (record.last, record.next);
        let mut rescheduled = false;
        if tables.has_rules() {
            rescheduled = next.exists() && tables.scene().is_rescheduled(&record);
            let has_lists = self.commit_links(slot, [last.kind, next.kind]);
            let kinds = self.tables.kinds.table();
            record.flags.set(Flags::LISTS, has_lists);
            record.flags.set(Flags::RULED, has_lists || kinds.get(next.kind).ruled);
            record.flags.set(Flags::LANDMARK, kinds.traits(next.kind).seen_from.is_some());
            record.flags.set(Flags::BORROWED, record.flags.contains(Flags::BORROWS));
            match (kinds.traits(last.kind).watch_events, kinds.traits(next.kind).watch_events) {
                (false, true) => self.ledger.mark_watch(slot, IN_DOUBT),
                (true, false) => record.flags -= Flags::WATCHED,
                _ => {}
            }
        }

        let tables = &mut self.tables;
        if !last.exists() {
            record.changed_at = (tables.tick as u32).wrapping_sub(LONG_AGO);
        }
        record.last = next;
        tables.entities.records[slot as usize] = record;
        tables.kinds.retain(next.kind);
        tables.kinds.release(last.kind);
        if !next.exists() {
            tables.entities.release(slot);
        } else if rescheduled {
            // Queued, so that the next tick takes the flag away. That overwrites only the part of
            // the queue that is already committed.
            tables.entities.enqueue(slot, Flags::RESCHEDULED);
        }
    }

    /// Returns whether `slot` still hides or shows any id.
    fn commit_links(&mut self, slot: u32, kinds: [u32; 2]) -> bool {
        let (links, table) = (&mut self.tables.links, self.tables.kinds.table());
        kinds
            .iter()
            .flat_map(|&kind| links_of(table, kind, slot))
            .for_each(|link| links.commit(link));
        let mut has_lists = false;
        for tie in [Tie::Hides, Tie::Shows] {
            let mut previous = None;
            while let Some(id) = links.table().after(tie, slot.into(), previous) {
                list_links(tie, slot, id).for_each(|link| links.commit(link));
                previous = Some(id);
            }
            has_lists |= links.table().ends(tie, slot.into(), When::Last).next().is_some();
        }
        has_lists
    }

    /// Keeps, of those that may be due a watch event, the ones that are. No count of watchers is
    /// stored: an enter proves that there is one, and after a leave the index is asked.
    fn settle_watch_events(&mut self) {
        for index in 0..core::mem::take(&mut self.ledger.watch_len) {
            let slot = self.ledger.watch[index];
            let mut watched =
                core::mem::take(&mut self.ledger.watch_marks[slot as usize]) & ENTERED != 0;
            if !watched {
                let (pairs, strays) = (self.ledger.pairs.table(), self.ledger.strays);
                self.tables
                    .scene()
                    .for_each_watcher(slot, pairs, strays, &mut |hits| watched |= !hits.is_empty());
            }
            let flags = &mut self.tables.entities.records[slot as usize].flags;
            if watched != flags.contains(Flags::WATCHED) {
                flags.toggle(Flags::WATCHED);
                self.ledger.watch[self.ledger.watch_len] = slot;
                self.ledger.watch_len += 1;
            }
        }
    }
}
