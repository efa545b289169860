//! When to sort the blocks anew, and how the rows survive it.

use super::changes::Changes;
use super::patch::{cost_of_patching, rows_per_target};
use super::{Scratch, Work};
use crate::index::Motion;
use crate::kernel::{BLOCK, Bits, EntryList, Lanes, with_lanes};
use crate::sight::{Sees, Sight, Tables, with_view};
use crate::storage::{Column, Storage};
use crate::tables::{Item, Ledger, When, mark};
use crate::tuning::{ENTITIES_PER_BUSY, ENTITIES_PER_STRAY, FEW_ARCHETYPES, SPEED_SAMPLES, cost};

/// Patching adds to `debt`, and a rebuild is due when that would have paid for one.
pub(super) fn should_rebuild<S: Storage>(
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
    if ENTITIES_PER_BUSY * changes.moved > entities {
        if tables.index.slack_is_a_guess {
            return true;
        }
        patch = patch
            .saturating_add(cost_of_patching(changes.drifted, ledger, entities))
            .saturating_mul(cost::BUSY);
    }
    *debt = debt.saturating_add(patch);
    *debt > rebuild
        || strays > entities / ENTITIES_PER_STRAY
        || ledger.cache.garbage() > ledger.cache.live + entities
}

/// Sorts the blocks anew, and carries over what each observer must remember. Room for that must
/// have been made.
pub(super) fn rebuild<S: Storage>(
    tables: &mut Tables<S>,
    ledger: &mut Ledger<S>,
    work: &mut Work<'_>,
    scratch: &mut Scratch<S>,
    changes: Changes,
    observers: usize,
) {
    let (used, max_pairs) = (tables.entities.used, tables.config.max_pairs());
    let sample = work.blocks().step_by(work.len() / SPEED_SAMPLES + 1);
    let motion = Motion::of(tables.blocks.table(), sample, used, tables.index.typical_length());
    if S::HAS_SPARE {
        // Where many leap, it is quicker to keep what each saw than to work it out again.
        let many_leap = ENTITIES_PER_BUSY * (changes.jumped - changes.drifted) > used;
        let complete = many_leap && ledger.make_room_for_complete_rows(used, max_pairs);
        turn_rows_into_lists(&tables.sight(), ledger, scratch, complete);
        if !ledger.is_reserved() && tables.archetypes.iter().nth(FEW_ARCHETYPES).is_some() {
            // It only buys speed.
            let _ = tables.blocks.radii.grow(tables.blocks.slots.len());
        }
    }
    let Tables { index, blocks, entities, archetypes, .. } = tables;
    let rows = if S::HAS_SPARE { observers } else { 0 };
    index.rebuild(blocks, entities, archetypes, motion, rows, scratch.lists());
    ledger.pairs.renumber(&scratch.lists[0]);
    work.lanes.fill([0; 4]);
    work.enlist_all(used.div_ceil(BLOCK));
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
                let Some((row, mut items)) = cache.row_mut(entry) else { continue };
                let archetype = sight.archetypes.get(sight.blocks.archetypes[entry as usize]);
                let whole = archetype.whole
                    || (sight.rulebook.is_some() && sight.record(entry).borrows(When::Last));
                if !(whole || complete) {
                    items = &mut items[..if row.pairs > 0 { row.tested.into() } else { 0 }];
                    with_view!(sight, entry, archetype, When::Last, |sees| keep_held(
                        like, sees, items
                    ));
                }
                let mut targets = EntryList::new(room);
                for item in items {
                    targets.push_lanes(like, item.block(), item.visible);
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
fn keep_held<L: Lanes>(like: L, sees: &impl Sees, items: &mut [Item]) {
    for item in items {
        item.visible &= !sees.test(like, item.block(), item.visible, 0)[0];
    }
}
