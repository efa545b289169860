//! Keeping rows good when a few entities jump: each joins the rows around where it landed.

use super::dirty::eyes_window;
use super::{Work, work};
use crate::index::Version;
use crate::kernel::{Bits, Region, block_of, lane_of};
use crate::sight::{Sight, Viewer};
use crate::storage::Storage;
use crate::tables::{FILED, Ledger, When, mark};
use crate::tuning::{LANES_PER_ITEM, cost};

pub(super) fn rows_per_target<S: Storage>(ledger: &Ledger<S>, entities: usize) -> usize {
    LANES_PER_ITEM * ledger.cache.live / entities.max(1)
}

pub(super) fn cost_of_patching<S: Storage>(
    jumps: usize,
    ledger: &Ledger<S>,
    entities: usize,
) -> usize {
    jumps.saturating_mul(2 * cost::SEARCH + cost::PATCH * rows_per_target(ledger, entities))
}

/// Any row that it does not bring up to date is no longer [listed](work::LISTED).
pub(super) fn patch_rows<S: Storage>(
    sight: &Sight<'_>,
    ledger: &mut Ledger<S>,
    work: &mut Work<'_>,
    jumps: usize,
    observers: usize,
    max_pairs: usize,
) {
    if cost_of_patching(jumps, ledger, sight.blocks.slots.len())
        > cost::RELIST * observers + work.lanes.len()
    {
        return work.lanes.iter_mut().for_each(|lanes| lanes[work::LISTED] = 0);
    }
    work.for_each(|block, lanes| lanes[work::LISTED] &= !sight.blocks.marks[block][mark::JUMPED]);
    let limit = ledger.cache_limit(max_pairs);
    for position in 0..work.len() {
        let block = work.block(position);
        for target in Bits::of(block, sight.blocks.marks[block][mark::JUMPED]) {
            // Where it was, rows may count on it to stay deep in their views.
            for when in When::BOTH.into_iter().skip(usize::from(!ledger.cache.has_untested)) {
                for_each_row_around(sight, work, target, when, &mut |observer| {
                    let add = when == When::Next;
                    let is_gated = || {
                        Viewer::new(sight, observer, When::Next)
                            .by_place(block_of(target), lane_of(target))
                            == 0
                    };
                    !(sight.rulebook.is_some() && add && is_gated())
                        && ledger.cache.test_also(observer, target, add, limit)
                });
            }
        }
    }
}

/// Visits the listed observers that may come to see `target` at that place, and unlists those for
/// which `keep` fails.
fn for_each_row_around(
    sight: &Sight<'_>,
    work: &mut Work<'_>,
    target: u32,
    when: When,
    keep: &mut impl FnMut(u32) -> bool,
) {
    let Some(window) = eyes_window(sight, target, when, sight.index.slack.map(|slack| 2.0 * slack))
    else {
        return;
    };
    sight.index.search(&window, Version::Filed, &mut |items| {
        for item in items {
            for observer in
                Bits::of(item.block(), item.near & work.lanes[item.block()][work::LISTED])
            {
                let reach = sight.archetypes.get(sight.blocks.archetypes[observer as usize]).reach;
                let around = window.bounds.grown_by(1.001 * reach.x, 1.001 * reach.y);
                if around.holds(sight.blocks.versions[FILED].get(observer), 0.0) && !keep(observer)
                {
                    work.remove(work::LISTED, observer);
                }
            }
        }
    });
}
