//! The start of a tick: the index is patched or rebuilt, whichever costs less.

use super::changes::{find_borrowers, mark_changes};
use super::dirty::Dirty;
use super::patch::patch_rows;
use super::rebuild::{rebuild, should_rebuild};
use super::regroup::regroup;
use super::{Scratch, Work, Worklist, work};
use crate::kernel::{BLOCK, Bits, Lanes, Machine, block_of, with_lanes};
use crate::sight::Tables;
use crate::storage::Storage;
use crate::tables::{FILED, Ledger, WallEdits, When, mark};
use crate::tuning::FEW_RELINKED;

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
        if tables.links.children > 0 {
            regroup(tables, &mut scratch.lists[0]);
        }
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
        rebuild(tables, ledger, work, scratch, changes, observers);
        changes = mark_changes(tables, work);
        *debt = 0;
    } else if changes.jumped > 0 {
        refile(tables, work);
    }
    if rebuilds || changes.jumped > 0 {
        let Tables { index, blocks, entities, archetypes, .. } = tables;
        let (blocks, roster, archetypes) = (blocks.table(), entities.roster(), archetypes.table());
        for mark in [mark::STRAY, mark::JUMPED] {
            index.sort_side(mark, blocks, roster, archetypes, scratch.lists());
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
    let Tables { blocks, entities, tick, config, .. } = tables;
    let (dates, marks, tick) = (&mut *blocks.changed_at, &*blocks.marks, *tick as u32);
    with_lanes!(Machine::new(config.simd()), |like| {
        for block in work.blocks() {
            like.fill(dates, block, marks[block][mark::CHANGED], tick);
        }
    });
    let queued = entities.queue().iter().map(|&slot| &entities.records[slot as usize]);
    for record in queued.filter(|record| !record.exists(When::Last)) {
        dates[record.entry as usize] = tick.wrapping_sub(LONG_AGO);
    }
}
