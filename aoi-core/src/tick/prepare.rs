//! The start of a tick: the index is patched or rebuilt, whichever costs less.

use super::changes::{Changes, find_borrowers, mark_changes};
use super::dirty::Dirty;
use super::patch::{cost_of_patching, patch_rows, rows_per_target};
use super::{Scratch, Work, Worklist, work};
use crate::index::Motion;
use crate::kernel::{BLOCK, Bits, EntryList, Lanes, block_of, with_lanes};
use crate::sight::{Sees, Sight, Tables, with_view};
use crate::storage::Storage;
use crate::tables::{FILED, Item, Ledger, WallEdits, When, mark};
use crate::tuning::{ENTITIES_PER_BUSY, ENTITIES_PER_STRAY, FEW_RELINKED, SPEED_SAMPLES, cost};

/// A new entity counts as changed this long ago, which is longer than any tier's period: its
/// enter already carries its state.
const LONG_AGO: u32 = 1 << 20;

/// What the rest of the tick needs to know of its start.
pub(crate) struct Plan {
    pub changed: usize,
    /// Every entity is filed just where it is.
    pub is_rebuilt: bool,
    /// Most blocks are unchanged, and so are the walls.
    pub is_quiet: bool,
    /// The entities that gained or lost a link. `None` if any link may have changed.
    pub relinked: Option<heapless::Vec<u32, FEW_RELINKED>>,
}

/// `observers` counts those of the next version.
pub(crate) fn prepare<S: Storage>(
    tables: &mut Tables<S>,
    ledger: &mut Ledger<S>,
    worklist: &mut Worklist<S>,
    scratch: &mut Scratch<S>,
    observers: usize,
) -> Plan {
    let Worklist { masks, has_work, debt } = worklist;
    let work = &mut masks.open();
    let blocks = tables.entities.used.div_ceil(BLOCK);
    (*has_work, ledger.oldest_due, tables.marked_tick) = (false, 0, tables.tick);
    if tables.has_rules() {
        find_borrowers(tables);
    }
    for &slot in tables.entities.queue() {
        work.enlist(block_of(tables.entities.records[slot as usize].entry));
    }
    // In their own order, neighbours share what they load.
    if work.len() > blocks / 4 {
        work.enlist_all(blocks);
    }

    let mut changes = mark_changes(tables, work);
    let rebuilds = should_rebuild(tables, ledger, changes, observers, debt)
        && ledger.make_room_for_rows(tables.entities.used);
    if rebuilds {
        let sample = work.blocks().step_by(work.len() / SPEED_SAMPLES + 1);
        let motion = Motion::of(
            tables.blocks.table(),
            sample,
            tables.entities.used,
            tables.index.typical_length(),
        );
        if S::HAS_SPARE {
            // Where many leap, it is quicker to keep what each saw than to work it out again.
            let complete = ENTITIES_PER_BUSY * (changes.jumped - changes.drifted)
                > tables.entities.used
                && ledger
                    .make_room_for_complete_rows(tables.entities.used, tables.config.max_pairs());
            turn_rows_into_lists(&tables.sight(), ledger, scratch, complete);
        }
        let Tables { index, blocks: columns, entities, archetypes, .. } = tables;
        index.rebuild(
            columns,
            entities,
            archetypes,
            motion,
            if S::HAS_SPARE { observers } else { 0 },
            scratch.lists(),
        );
        ledger.pairs.renumber(&scratch.lists[0]);
        work.lanes.fill([0; 4]);
        work.enlist_all(blocks);
        changes = mark_changes(tables, work);
        *debt = 0;
    } else if changes.jumped > 0 {
        refile(tables, work);
    }
    let Tables { index, blocks: columns, entities, archetypes, .. } = tables;
    for (mark, stale) in
        [(mark::STRAY, rebuilds || changes.jumped > 0), (mark::JUMPED, changes.jumped > 0)]
    {
        if stale {
            index.sort_side(
                mark,
                columns.table(),
                entities.roster(),
                archetypes.table(),
                scratch.lists(),
            );
        }
    }
    date_changes(tables, work);

    let sight = tables.sight();
    if S::HAS_SPARE && !rebuilds && changes.jumped > 0 {
        patch_rows(&sight, ledger, work, changes.jumped, observers, tables.config.max_pairs());
    }
    let mut dirty = Dirty::new(&sight, work, blocks, observers);
    let mut relinked = Some(heapless::Vec::new());
    if tables.has_rules() {
        relinked = dirty.by_links(tables.entities.queue(), core::mem::take(&mut ledger.was_short));
    }
    if rebuilds {
        dirty.all(work::DIRTY);
    } else {
        dirty.by_place(changes, tables.walls.edits);
    }
    if dirty.is_all {
        // The judge is about to say again who sees far.
        ledger.clear_far();
    }
    let is_quiet = 2 * changes.any < blocks && matches!(tables.walls.edits, WallEdits::None);
    Plan { changed: changes.any, is_rebuilt: rebuilds, is_quiet, relinked }
}

/// Patching adds to `debt`, and a rebuild is due when that would have paid for one.
fn should_rebuild<S: Storage>(
    tables: &Tables<S>,
    ledger: &Ledger<S>,
    changes: Changes,
    observers: usize,
    debt: &mut usize,
) -> bool {
    let entities = tables.entities.used;
    let strays = tables.index.displaced() + changes.jumped;
    let mut rebuild = cost::SORT * entities;
    let mut patch = strays.saturating_mul(cost::TEST * observers.min(changes.any));
    if S::HAS_SPARE {
        rebuild += cost::RELIST * observers;
        patch =
            strays.saturating_mul(cost::SORT / 2 + cost::TEST * rows_per_target(ledger, entities));
    }
    // Where many move, the first to drift are followed by many more.
    if ENTITIES_PER_BUSY * changes.any > entities {
        patch = patch
            .saturating_add(cost_of_patching(changes.drifted, ledger, entities))
            .saturating_mul(cost::BUSY);
    }
    *debt = debt.saturating_add(patch);
    *debt > rebuild
        || strays > entities / ENTITIES_PER_STRAY
        || ledger.cache.garbage() > ledger.cache.live + entities
}

/// Rows name entries, which the rebuild is about to change.
fn turn_rows_into_lists<S: Storage>(
    sight: &Sight<'_>,
    ledger: &mut Ledger<S>,
    scratch: &mut Scratch<S>,
    complete: bool,
) {
    let Scratch { lists: [room, _], noted: memos, .. } = scratch;
    let Ledger { cache, pairs, .. } = ledger;
    with_lanes!(sight.machine, |like| {
        for (block, marks) in sight.blocks.marks.iter().enumerate() {
            for entry in Bits::of(block, marks[mark::OBSERVER]) {
                let Some((row, items)) = cache.table().row(entry) else { continue };
                let archetype = sight.archetypes.get(sight.blocks.archetypes[entry as usize]);
                let whole = archetype.whole
                    || (sight.rulebook.is_some() && sight.record(entry).borrows(When::Last));
                let mut targets = EntryList::new(room);
                if whole || complete {
                    for item in items {
                        targets.push_lanes(like, item.block(), item.visible);
                    }
                } else if row.pairs > 0 {
                    let tested = &items[..row.tested.into()];
                    with_view!(sight, entry, archetype, When::Last, |sees| list_held(
                        like,
                        sees,
                        tested,
                        &mut targets
                    ));
                }
                if whole {
                    let noted = memos
                        .iter_mut()
                        .zip(pairs.table().list(entry).memos())
                        .map(|(to, from)| *to = from)
                        .count();
                    pairs.discard(entry);
                    pairs.put(entry, targets.as_slice(), &memos[..noted]);
                } else if complete {
                    pairs.put_complete(entry, targets.as_slice());
                } else {
                    pairs.put(entry, targets.as_slice(), &[]);
                }
            }
        }
    });
    cache.clear();
}

#[inline(always)]
fn list_held<L: Lanes>(like: L, sees: &impl Sees, items: &[Item], held: &mut EntryList<'_>) {
    for item in items {
        let [inside, _] = sees.test(like, item.block(), item.visible, 0);
        held.push_lanes(like, item.block(), item.visible & !inside);
    }
}

/// Files those that jumped where they now are, as strays.
fn refile<S: Storage>(tables: &mut Tables<S>, work: &Work<'_>) {
    let Tables { blocks, entities, archetypes, .. } = tables;
    for block in work.blocks() {
        for entry in Bits::of(block, blocks.marks[block][mark::JUMPED]) {
            let next = blocks.positions(When::Next as usize);
            let (position, z, exists) = (next.get(entry), next.z(entry), next.exists(entry));
            blocks.place(FILED, entry, position, z);
            blocks.set_mark(mark::STRAY, entry, exists);
            blocks.describe(
                entry,
                &entities.records[blocks.slots[entry as usize] as usize],
                archetypes.table(),
            );
        }
    }
}

fn date_changes<S: Storage>(tables: &mut Tables<S>, work: &Work<'_>) {
    let Tables { blocks, entities, tick, .. } = tables;
    let (dates, marks, tick) = (&mut *blocks.changed_at, &*blocks.marks, *tick as u32);
    for block in work.blocks() {
        Bits::of(block, marks[block][mark::CHANGED]).for_each(|entry| dates[entry as usize] = tick);
    }
    let queued = entities.queue().iter().map(|&slot| &entities.records[slot as usize]);
    for record in queued.filter(|record| !record.exists(When::Last)) {
        dates[record.entry as usize] = tick.wrapping_sub(LONG_AGO);
    }
}
