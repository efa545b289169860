//! Keeping the index and the sectors' lists in step with the entities that change cell.

use super::changes::prefetched;
use super::seating::evict;
use crate::kernel::{Bits, Lanes, Region, Slots, VECTORS, with_lanes};
use crate::sectors::{Sector, SectorFlags, SectorMut, Territory};
use crate::sight::{Places, Sight, Tables, gather_marks};
use crate::space::{Filed, measure, measure_views};
use crate::storage::{Storage, Zero};
use crate::store::PairStore;
use crate::tables::{Marks, When};
use crate::tuning::{CROSSINGS_PER_REDEFINITION, LEAST_DRIFT, PREFETCH_AHEAD, Stress};

/// How much a world has changed since its scale was measured. Measuring walks every entity, so it
/// waits until changes have cost as much.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(crate) struct Drift {
    /// The entities and the observers at the time.
    population: [u32; 2],
    redefinitions: u32,
    crossings: u32,
}

/// Cuts space anew if its cells or sectors no longer suit the world, as when most views have grown.
/// That costs about what the world's first tick did.
pub(super) fn recut_if_due<S: Storage>(
    tables: &mut Tables<S>,
    store: &mut PairStore<S>,
    drift: &mut Drift,
    population: [usize; 2],
) {
    let Tables { entities, archetypes, index, stress, tick, config, .. } = tables;
    let (size, now) = (entities.used as u32, population.map(|count| count as u32));
    let is_forced = cfg!(feature = "validate")
        && stress.contains(Stress::RECUT)
        && (*tick as u32).is_multiple_of(3);
    let is_due = (0..2)
        .any(|it| now[it] > 2 * drift.population[it] || 2 * now[it] < drift.population[it])
        || drift.redefinitions > size + LEAST_DRIFT
        || drift.crossings / CROSSINGS_PER_REDEFINITION > size + LEAST_DRIFT;
    if !(is_due || is_forced) {
        return;
    }
    *drift = Drift { population: now, ..Drift::ZERO };
    let better = match VECTORS {
        true => measure(&entities.table(), archetypes, &index.scale, *stress),
        false => measure_views(archetypes, config.cell(), &index.scale),
    };
    if better.is_some() || is_forced || index.is_outgrown() {
        let all = &Filed { entities: &entities.table(), archetypes: &archetypes.table() };
        index.recut(better.unwrap_or(index.scale), all);
        for sector in 0..if S::HAS_SPARE { store.sectors.table().rows.len() as u32 } else { 0 } {
            let header = store.sectors.table().rows[sector as usize];
            if header.flags.contains(SectorFlags::OPEN) && header.key.team().is_none() {
                evict(store, sector);
            }
        }
    }
}

/// `room` can list all sectors.
pub(super) fn file<S: Storage>(
    tables: &mut Tables<S>,
    store: &mut PairStore<S>,
    refiled: &[u32],
    room: &mut [u32],
    drift: &mut Drift,
) {
    let all = &Filed { entities: &tables.entities.table(), archetypes: &tables.archetypes.table() };
    for (position, slot) in prefetched(refiled, all.entities.records).enumerate() {
        if let Some(&later) = refiled.get(position + PREFETCH_AHEAD) {
            tables.index.prefetch(later);
        }
        let count = if all.entities.has(slot, Marks::REDEFINED) {
            &mut drift.redefinitions
        } else {
            &mut drift.crossings
        };
        *count = count.saturating_add(1);
        tables.index.refile(all, slot);
    }
    // Only an observer that had no seat searches the last version. One that is evicted keeps its row.
    if store.loose > 0 {
        refiled.iter().for_each(|&slot| tables.index.add_ghost(all, slot));
    }
    if S::HAS_SPARE {
        let sight = &tables.sight();
        for territory in store.sectors.table().territories(sight.index.scale) {
            refiled.iter().for_each(|&slot| relist(sight, store, &territory, slot, room));
        }
    }
}

/// Tells the sectors of one level that an entity has come into their reach, or has left it.
#[inline]
fn relist<S: Storage>(
    sight: &Sight<'_>,
    store: &mut PairStore<S>,
    territory: &Territory<'_>,
    slot: u32,
    room: &mut [u32],
) {
    let before = territory.squares_around(&sight.index, &sight.probe(slot, When::Last));
    let after = territory.squares_around(&sight.index, &sight.probe(slot, When::Next));
    if before == after {
        return;
    }
    let mut sectors = Slots::new(room);
    store
        .sectors
        .table()
        .for_each_in(territory.level, before, after, |sector| sectors.push(sector));
    let left = sectors.len;
    store
        .sectors
        .table()
        .for_each_in(territory.level, after, before, |sector| sectors.push(sector));
    for &sector in &sectors.as_slice()[..left] {
        store.sectors.flag(sector, SectorFlags::HAS_LEAVERS);
    }
    for &sector in &sectors.as_slice()[left..] {
        if store.sectors.add_candidate(sector, slot).is_none() {
            evict(store, sector);
        }
    }
}

/// Frees the lanes of the candidates that a sector no longer reaches. `gathered` has their places,
/// or is empty.
pub(super) fn drop_leavers(
    sight: &Sight<'_>,
    header: &mut Sector,
    sector: &mut SectorMut<'_>,
    gathered: &[Places],
) {
    let (key, mut first) = (header.key, None);
    let territory = Territory::new(sight.index.scale, key.level());
    let heartland = territory.heartland(key);
    with_lanes!(sight.machine, |simd| {
        for (word, (slots, used)) in sector.slots.iter().zip(&mut *sector.used).enumerate() {
            let stay = match heartland.zip(gathered.get(word)) {
                Some((bounds, Places { x, y })) => simd.filter(
                    *used,
                    #[inline(always)]
                    |at| [bounds.covers(simd.load(x, at), simd.load(y, at), None)],
                )[0],
                None => !simd.flagged(&gather_marks(sight, slots), Marks::REFILED.bits()),
            };
            let stays = |bit: usize| territory.lists(key, &sight.probe(slots[bit], When::Next));
            let left =
                Bits(*used & !stay).fold(0, |left, bit| left | u64::from(!stays(bit)) << bit);
            *used &= !left;
            first = first.or((left != 0).then_some(word));
        }
    });
    first.into_iter().for_each(|word| header.note_free_lanes(word));
}
