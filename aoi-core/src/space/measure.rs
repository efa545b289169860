//! Choosing the cells and sectors that suit a world, from a sample of its entities.

use super::scale::{CELL_HEADROOM, Scale};
use crate::geometry::{Bounds, CellSize, HEADROOM, Point, larger, ordered, smaller};
use crate::kernel::WORD;
use crate::storage::Storage;
use crate::tables::{Archetype, Archetypes, EntityTable, When};
use crate::tuning::{
    MISFIT, MOST_SPACINGS_IN_CELL, REACH_IN_CELLS, SAMPLES, SECTOR_SIDES, SIMILAR_REACH,
    SMALL_BODY, Stress, cost,
};

/// A view that reaches less far than this is taken for a point, and says nothing of the scale.
const LEAST_REACH: f32 = 1e-12;

const CELL_PER_REACH: f32 = CELL_HEADROOM * HEADROOM / REACH_IN_CELLS as f32;

/// Evenly spread slots, and how many they stand for.
struct Sample {
    slots: heapless::Vec<u32, SAMPLES>,
    among: usize,
}

impl Sample {
    fn of(entities: &EntityTable<'_>, counts: &dyn Fn(u32) -> bool) -> Self {
        let all = || entities.slots().filter(|&slot| counts(slot));
        let among = all().count();
        Self { slots: all().step_by(among.div_ceil(SAMPLES).max(1)).collect(), among }
    }

    /// Zero if the sample is empty.
    fn median(&self, value: &dyn Fn(u32) -> f32) -> f32 {
        let mut values: heapless::Vec<f32, SAMPLES> =
            self.slots.iter().map(|&it| value(it)).collect();
        values.sort_unstable_by(f32::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or(0.0)
    }
}

/// The best scale for the next version of a world, unless `current` is nearly as good.
pub(crate) fn measure<S: Storage>(
    entities: &EntityTable<'_>,
    archetypes: &Archetypes<S>,
    current: &Scale,
    stress: Stress,
) -> Option<Scale> {
    let table = archetypes.table();
    let view_of = |slot| table.get(entities.record(slot).archetype(When::Next));
    let eyes = Sample::of(entities, &|slot| {
        reach(view_of(slot), 0).min(reach(view_of(slot), 1)) > LEAST_REACH
    });
    let everyone = Sample::of(entities, &|slot| entities.record(slot).exists(When::Next));

    // The typical reach is that of the largest view among those that are like the median.
    let typical = [0, 1, 2].map(|axis| {
        let most = SIMILAR_REACH * eyes.median(&|slot| reach(view_of(slot), axis));
        let reaches = archetypes.iter().map(|(key, _)| reach(table.get(key), axis));
        reaches.filter(|&it| it <= most && most.is_finite()).fold(0.0, larger)
    });
    let bodies = archetypes.iter().map(|(key, _)| table.traits(key).radius);
    let small_body =
        bodies.filter(|&it| it <= SMALL_BODY * smaller(typical[0], typical[1])).fold(0.0, larger);

    let spacing = spacing(entities, &everyone);
    let mut cell_size = typical.map(|reach| {
        let reach = if reach > 0.0 { larger(reach, LEAST_REACH) + small_body } else { 0.0 };
        reach * CELL_PER_REACH
    });
    let mut typical_shift = 0;
    if eyes.among == 0 {
        let size = if spacing > 0.0 { spacing } else { larger(current.cell_size[0], 1.0) };
        cell_size = [size, size, 0.0];
    }
    while spacing > 0.0 && smaller(cell_size[0], cell_size[1]) > MOST_SPACINGS_IN_CELL * spacing {
        (cell_size, typical_shift) = (cell_size.map(|size| size / 2.0), typical_shift + 1);
    }

    let mut best = Scale::with_cells(cell_size);
    (best.small_body, best.typical_shift) = (small_body, typical_shift);
    if S::HAS_SPARE {
        let limited = eyes.slots.iter().filter(|&&slot| view_of(slot).limited).count();
        let per_word = cost::TEST + cost::LIMITS * limited / eyes.slots.len().max(1);
        best.sector_side = sector_side(entities, &eyes, everyone.among, per_word, &best);
    }
    if stress.contains(Stress::TINY) {
        return Some(Scale {
            sector_side: 1,
            ..Scale::with_cells(cell_size.map(|size| size / 5.0))
        });
    }
    let median_eye = [0, 1].map(|axis| eyes.median(&|slot| reach(view_of(slot), axis)));
    (!suits(current, &best, median_eye)).then_some(best)
}

/// [`measure`] where flash is scarce. The cells suit the view that most entities have, or else are the world's own.
pub(crate) fn measure_views<S: Storage>(
    archetypes: &Archetypes<S>,
    cell: CellSize,
    current: &Scale,
) -> Option<Scale> {
    let (mut most, mut size) = (0, [cell.w(), cell.h(), 0.0]);
    for (key, holders) in archetypes.iter() {
        let Point { x, y } = archetypes.table().get(key).reach;
        if holders > most && smaller(x, y) > LEAST_REACH {
            (most, size) = (holders, [x * CELL_PER_REACH, y * CELL_PER_REACH, 0.0]);
        }
    }
    (size != current.cell_size).then(|| Scale::with_cells(size))
}

fn reach(archetype: &Archetype, axis: usize) -> f32 {
    [archetype.reach.x, archetype.reach.y, archetype.reach_in_z()][axis]
}

/// Whether `current` is near enough to `best` not to be worth cutting space anew.
fn suits(current: &Scale, best: &Scale, median_reach: [f32; 2]) -> bool {
    let is_near = |a: f32, b: f32| a <= MISFIT * b && b <= MISFIT * a;
    let view_cell =
        |scale: &Scale, axis: usize| scale.cell_size[axis] * (1_u64 << scale.typical_shift) as f32;
    let holds_median = |axis: usize| {
        let reach = median_reach[axis] + current.small_body;
        reach * CELL_HEADROOM <= REACH_IN_CELLS as f32 * view_cell(current, axis)
    };
    // Without views the cells only follow the spacing, which a sample tells roughly.
    if median_reach == [0.0; 2] {
        return (current.cell_size[0] / 4.0..=current.cell_size[0] * 4.0)
            .contains(&best.cell_size[0]);
    }
    (0..3).all(|axis| is_near(view_cell(current, axis), view_cell(best, axis)))
        && (0..2).all(holds_median)
        && current.typical_shift.abs_diff(best.typical_shift) <= 1
        && best.small_body <= current.small_body
        && is_near(current.sector_side as f32, best.sector_side as f32)
}

/// About how far entities are from their neighbours. Zero if most stand on the same spots.
fn spacing(entities: &EntityTable<'_>, everyone: &Sample) -> f32 {
    let few = Sample { slots: everyone.slots.iter().copied().step_by(4).collect(), among: 0 };
    let position = |slot| entities.position(slot, When::Next);
    let in_sample = few.median(&|own| {
        let others = everyone.slots.iter().filter(|&&other| other != own);
        let distances = others.map(|&other| position(own).axis_distance(position(other)));
        distances.reduce(smaller).unwrap_or(0.0)
    });
    // The sample is sparser than the world. Nor can neighbours be nearer than `f32` tells apart.
    let spacing =
        2.0 * in_sample / (everyone.among / everyone.slots.len().max(1)).max(1).isqrt() as f32;
    let finest =
        Bounds::rounding(few.median(&|slot| position(slot).axis_distance(Point::default())));
    if spacing > 0.0 { larger(spacing, larger(finest, LEAST_REACH)) } else { 0.0 }
}

/// Larger sectors share each gathered position among more eyes, and fewer eyes cross their edges. But
/// they give each eye more words, which cost `per_word` each.
fn sector_side(
    entities: &EntityTable<'_>,
    eyes: &Sample,
    population: usize,
    per_word: usize,
    scale: &Scale,
) -> i32 {
    const SPAN: i32 = 4;
    let cells: heapless::Vec<[i32; 3], SAMPLES> = (eyes.slots.iter())
        .map(|&slot| scale.cell(entities.position(slot, When::Next), entities.z(slot, When::Next)))
        .map(|cell| cell.map(|number| number >> scale.typical_shift.min(30)))
        .collect();
    let near = |a: &[i32; 3], b: &[i32; 3]| (0..3).all(|axis| (a[axis] - b[axis]).abs() <= SPAN);
    let neighbours = |own| cells.iter().filter(|other| near(own, other)).count() - 1;
    let share = cells.iter().map(neighbours).sum::<usize>() as f32
        / larger((cells.len() * cells.len()) as f32, 1.0);
    let eyes_per_cell = share * eyes.among as f32 / ((2 * SPAN + 1) * (2 * SPAN + 1)) as f32;
    let entities_per_cell = eyes_per_cell * population as f32 / eyes.among.max(1) as f32;

    let cost_per_eye = |&side: &i32| {
        let words =
            0.5 + entities_per_cell * (side + 2 * REACH_IN_CELLS).pow(2) as f32 / WORD as f32;
        let shared = (cost::SECTOR as f32 + words * cost::GATHER as f32)
            / (1.0 + eyes_per_cell * side.pow(2) as f32);
        ordered(words * per_word as f32 + shared + cost::CROSSING as f32 / side as f32)
    };
    SECTOR_SIDES.into_iter().min_by_key(cost_per_eye).unwrap_or(REACH_IN_CELLS)
}
