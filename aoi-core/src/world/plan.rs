//! The start of a tick: what really changed, the index, and whom that concerns.

use super::World;
use crate::kernel::VECTORS;
use crate::scene::{Notes, Plan};
use crate::storage::Storage;
use crate::tables::{Flags, WallEdits, When};

/// Searching from a change costs about as much as this many observers' own scans.
const SCANS_PER_SEARCH: usize = 3;

/// A [`Plan`] that borrows nothing yet.
pub(super) struct Prepared {
    pub changed: usize,
    restyled: bool,
    notes: usize,
    dense: bool,
    afresh: bool,
}

impl Prepared {
    pub fn plan<'a>(&self, queue: &'a [u32], notes: &'a [u32]) -> Plan<'a> {
        let notes = &notes.as_chunks::<2>().0[..self.notes];
        let (notes, notes_for_all) =
            notes.split_at(notes.partition_point(|note| note[0] != Notes::EVERYONE));
        Plan {
            queue,
            notes,
            notes_for_all,
            dense: self.dense,
            afresh: self.afresh,
            restyled: self.restyled,
        }
    }
}

impl<S: Storage> World<S> {
    pub(super) fn prepare(&mut self) -> Prepared {
        let (changed, restyled) = self.flag_net_changes();
        if restyled && self.tables.has_rules() {
            self.find_borrowers();
        }
        let survey = self.survey();
        let tables = &mut self.tables;
        let queue = &tables.entities.queue[..tables.entities.queued];
        let mut filing = tables.index.filing(&mut tables.entities.records, tables.kinds.table());
        filing.update(queue, survey, &mut self.bench.lists);

        let dense = changed * SCANS_PER_SEARCH > self.census.observers
            || matches!(tables.walls.edits, WallEdits::All);
        let mut prepared = Prepared { changed, restyled, notes: 0, dense, afresh: false };
        self.take_notes(&mut prepared);
        prepared
    }

    /// Flags the queued entities that differ from the last tick. Returns how many changed in any
    /// way, and whether any is restyled.
    fn flag_net_changes(&mut self) -> (usize, bool) {
        let entities = &mut self.tables.entities;
        let (mut changed, mut all_flags) = (0, Flags::empty());
        for &slot in &entities.queue[..entities.queued] {
            let record = &mut entities.records[slot as usize];
            let (mut moved, mut retagged) = (record.last.position != record.next.position, false);
            if record.flags.contains(Flags::DRESSED) {
                let [last, next] = entities.looks[slot as usize];
                let rose = entities.z.get(slot as usize).is_some_and(|[last, next]| last != next);
                moved |= (last.facing != next.facing) | rose;
                retagged = last.tag != next.tag;
            }
            moved &= record.last.exists() & record.next.exists();
            if moved | retagged | record.flags.contains(Flags::UPDATED) {
                record.flags.set(Flags::MOVED, moved);
                record.flags |= Flags::UPDATED;
            }
            changed += usize::from(record.flags.intersects(Flags::CHANGED));
            all_flags |= record.flags;
        }
        (changed, all_flags.contains(Flags::RESTYLED))
    }

    /// Whether an observer borrows eyes also depends on what it owns, so a unit that is restyled
    /// can restyle its owner.
    fn find_borrowers(&mut self) {
        for index in 0..self.tables.entities.queued {
            let (scene, slot) = (self.tables.scene(), self.tables.entities.queue[index]);
            let record = scene.roster.get(slot);
            if !record.flags.contains(Flags::RESTYLED) {
                continue;
            }
            let owner = |when| {
                scene.roster.find(scene.kinds.traits(record.state(when).kind).owner?, When::Next)
            };
            for slot in [Some(slot), owner(When::Last), owner(When::Next)].into_iter().flatten() {
                let borrows = self.tables.scene().borrows(slot);
                if borrows
                    != self.tables.entities.records[slot as usize].flags.contains(Flags::BORROWS)
                {
                    self.tables
                        .entities
                        .enqueue(slot, Flags::RESTYLED)
                        .flags
                        .set(Flags::BORROWS, borrows);
                }
            }
        }
    }

    /// Each fallback asks more of the observers and less of the notes, so that none can fail.
    fn take_notes(&mut self, prepared: &mut Prepared) {
        let (scene, queue) = (self.tables.scene(), self.tables.entities.queue());
        let mut notes =
            Notes { room: self.notes.as_chunks_mut().0, len: 0, marks: &mut self.bench.marks };
        let flagged = |flags: Flags| {
            let roster = scene.roster;
            queue.iter().copied().filter(move |&slot| roster.get(slot).flags.intersects(flags))
        };

        if self.tables.has_rules() && prepared.restyled && !scene.links.is_empty() {
            for slot in flagged(Flags::RESTYLED) {
                prepared.dense |= scene.note_linked(slot, &mut notes);
                if notes.overflowed() {
                    (prepared.dense, prepared.afresh) = (true, true);
                    return;
                }
            }
        }
        if !prepared.dense {
            let linked = notes.len;
            if self.tables.has_rules()
                && let WallEdits::Some { area, .. } = self.tables.walls.edits
            {
                scene.note_walls(area, &mut notes);
            }
            for slot in flagged(Flags::CHANGED) {
                if notes.overflowed() {
                    break;
                }
                scene.note_nearby(slot, &mut notes);
            }
            notes.clear_marks();
            if notes.overflowed() {
                (prepared.dense, notes.len) = (true, linked);
            }
        }

        prepared.notes = notes.len;
        let notes = &mut notes.room[..notes.len];
        sort_notes(notes);
        for &[observer, _] in notes.iter().filter(|note| note[0] != Notes::EVERYONE) {
            self.tables.entities.enqueue(observer, Flags::NOTED);
        }
    }
}

fn sort_notes(notes: &mut [[u32; 2]]) {
    if VECTORS {
        return notes.sort_unstable_by_key(|&[observer, target]| {
            u64::from(observer) << 32 | u64::from(target)
        });
    }
    // The standard sort takes 7 KB of flash, and this Shell sort about a hundred bytes.
    let mut gap = notes.len();
    while gap > 1 {
        gap = gap.div_ceil(3);
        for mut at in gap..notes.len() {
            while at >= gap && notes[at - gap][0] > notes[at][0] {
                notes.swap(at - gap, at);
                at -= gap;
            }
        }
    }
}
