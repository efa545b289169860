//! Sorting the blocks anew, with a grid and a slack that suit the world as it is now.

use super::Index;
use super::partition::{Scale, Sizes};
use crate::geometry::larger;
use crate::kernel::{BLOCK, EntryList, prefetch};
use crate::storage::Storage;
use crate::tables::{Archetypes, BlockTable, Blocks, Entities, FILED, When, mark};
use crate::tuning::{
    ENTITIES_PER_OVERSIZED, LEAST_SLACK, OVERSIZED_EXTENT, OVERSIZED_REACH, SLACK,
    SLACK_STEPS_UNCACHED, cost,
};

/// How entities move at one tick, from a sample.
#[derive(Clone, Copy, Default)]
pub(crate) struct Motion {
    /// The mean step of those that walk: in the plane, and in z.
    step: [f32; 2],
}

impl Motion {
    /// Measures the `sample` of blocks. A step longer than `far` is a jump.
    pub fn of(
        blocks: BlockTable<'_>,
        sample: impl Iterator<Item = usize>,
        used: usize,
        far: f32,
    ) -> Self {
        let [last, next, _] = blocks.versions;
        let (mut sums, mut walkers, mut jumpers) = ([0.0; 2], 0_u32, 0);
        for block in sample {
            for entry in (block * BLOCK) as u32..used.min((block + 1) * BLOCK) as u32 {
                let step = last.get(entry).axis_distance(next.get(entry));
                let rise = (next.z(entry) - last.z(entry)).abs();
                if step > far || rise > far {
                    jumpers += 1;
                } else if step + rise > 0.0 {
                    sums = [sums[0] + step, sums[1] + rise];
                    walkers += 1;
                }
            }
        }
        // Where most jump, no slack would make a row last.
        Self { step: sums.map(|sum| if walkers > jumpers { sum / walkers as f32 } else { 0.0 }) }
    }
}

impl<S: Storage> Index<S> {
    /// Sorts the blocks by their next positions, and files every entity there. It resets all marks.
    /// `observers` counts those that will keep rows. It leaves each entry's new number in `spare`.
    pub fn rebuild(
        &mut self,
        blocks: &mut Blocks<S>,
        entities: &mut Entities<S>,
        archetypes: &Archetypes<S>,
        motion: Motion,
        observers: usize,
        [spare, order]: [&mut [u32]; 2],
    ) {
        self.scale = measure(archetypes);
        let order = &mut order[..entities.used];
        let next = blocks.positions(When::Next as usize);
        // Free slots and the removed go last, outside the grid.
        let (mut present, mut absent) = (EntryList::new(&mut *spare), order.len());
        for entry in 0..order.len() as u32 {
            if next.exists(entry) {
                present.push(entry);
            } else {
                absent -= 1;
                order[absent] = entry;
            }
        }
        self.settled.sort(present.as_slice(), next, self.scale, &mut self.buckets, order);

        for versions in [&mut blocks.x, &mut blocks.y] {
            reorder_versions(versions.each_mut().map(|column| &mut **column), order);
        }
        if !blocks.z[0].is_empty() {
            reorder_versions(blocks.z.each_mut().map(|column| &mut **column), order);
        }
        let kin =
            blocks.kin.iter_mut().map(|column| &mut **column).filter(|it| it.len() >= order.len());
        for column in [&mut *blocks.slots, &mut *blocks.changed_at].into_iter().chain(kin) {
            gather(spare, column, order);
            column[..order.len()].copy_from_slice(&spare[..order.len()]);
        }

        let is_oversized = self.set_sizes(archetypes);
        blocks.marks.fill([0; 8]);
        self.oversized = 0;
        for entry in 0..order.len() as u32 {
            prefetch(
                &entities.records,
                blocks.slots.get(entry as usize + BLOCK).copied().unwrap_or(0),
            );
            let record = &mut entities.records[blocks.slots[entry as usize] as usize];
            spare[core::mem::replace(&mut record.entry, entry) as usize] = entry;
            if let Some(copy) = blocks.ids.get_mut(entry as usize) {
                *copy = record.id;
            }
            blocks.describe(entry, record, archetypes.table());
            if is_oversized
                .is_some_and(|limits| exceeds(archetypes, record.archetype(When::Next), limits))
            {
                blocks.set_mark(mark::STRAY, entry, true);
                self.oversized += 1;
            }
        }
        for relative in blocks.kin.iter_mut().flat_map(|column| column.iter_mut()) {
            *relative = relative.checked_sub(1).map_or(0, |entry| spare[entry as usize] + 1);
        }
        self.strays.len = 0;

        // The fewer observers share the cost of a sort, the rarer it should be.
        let dearness = 1.0
            + (cost::SORT * entities.used / observers.max(1)).min(2 * cost::RELIST) as f32
                / (2 * cost::RELIST) as f32;
        self.slack_is_a_guess = motion.step == [0.0; 2];
        let lengths = [self.typical_length(), self.scale.reach_in_z.min(self.typical_length())];
        for (axis, length) in lengths.into_iter().enumerate() {
            let step = motion.step[axis];
            let slack = if observers > 0 {
                SLACK * libm::sqrtf(step * length * dearness)
            } else {
                SLACK_STEPS_UNCACHED * step
            };
            self.slack[axis] = larger(slack, LEAST_SLACK * length);
        }
    }

    /// Chooses the largest reach and extent that the blocks hold. Returns the two limits, if any
    /// entity exceeds one.
    fn set_sizes(&mut self, archetypes: &Archetypes<S>) -> Option<[f32; 2]> {
        let length = larger(self.scale.reach, 1e-3);
        let mut limits = [OVERSIZED_REACH * length, OVERSIZED_EXTENT * length];
        loop {
            let mut holders = 0;
            self.settled.sizes = Sizes::NONE;
            for (key, count) in archetypes.iter() {
                if exceeds(archetypes, key, limits) {
                    holders += count as usize;
                } else {
                    self.settled
                        .sizes
                        .include(archetypes.table().get(key), archetypes.table().traits(key));
                }
            }
            // An entity holds an archetype for each of its two versions.
            if holders / 2 * ENTITIES_PER_OVERSIZED <= self.settled.len as usize {
                return (holders > 0).then_some(limits);
            }
            limits = limits.map(|limit| 2.0 * limit);
        }
    }
}

fn exceeds<S: Storage>(archetypes: &Archetypes<S>, key: u32, [reach, extent]: [f32; 2]) -> bool {
    let own = archetypes.table().get(key).reach;
    larger(own.x, own.y) > reach || archetypes.table().traits(key).extent() > extent
}

fn measure<S: Storage>(archetypes: &Archetypes<S>) -> Scale {
    // The mean of the bits is close to the geometric mean, which a few huge views do not sway.
    let (mut views, mut bits) = ([0_u64; 2], [0_u64; 2]);
    for (key, holders) in archetypes.iter() {
        let archetype = archetypes.table().get(key);
        // Of a thin view, the short side says how fine the rows should be.
        let reach = archetype.reach.x.min(archetype.reach.y);
        for (axis, reach) in [reach, archetype.reach_in_z() + 1e-3].into_iter().enumerate() {
            if archetype.has_view && reach > 1e-9 && reach.is_finite() {
                views[axis] += u64::from(holders);
                bits[axis] += u64::from(holders) * u64::from(reach.to_bits());
            }
        }
    }
    let mean =
        |axis: usize| f32::from_bits(bits[axis].checked_div(views[axis]).unwrap_or(0) as u32);
    Scale {
        reach: mean(0),
        reach_in_z: if 2 * views[1] > views[0] { mean(1) } else { f32::INFINITY },
    }
}

#[inline]
fn gather<T: Copy>(to: &mut [T], from: &[T], order: &[u32]) {
    to.iter_mut().zip(order).for_each(|(to, &entry)| *to = from[entry as usize]);
}

/// The filed version is about to be replaced, so it serves as the spare column.
fn reorder_versions(versions: [&mut [f32]; 3], order: &[u32]) {
    const { assert!(FILED == 2) };
    let [last, next, filed] = versions;
    for column in [last, next] {
        gather(filed, column, order);
        column[..order.len()].copy_from_slice(&filed[..order.len()]);
    }
}
