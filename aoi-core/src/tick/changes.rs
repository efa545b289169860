//! Marking the entities whose two versions differ.

use core::ops::Range;

use crate::geometry::Point;
use crate::kernel::{Lanes, Machine, Slots, VECTORS, WORD, prefetch, with_lanes};
use crate::sight::{Tables, Viewer};
use crate::space::Scale;
use crate::storage::{Column, Storage};
use crate::tables::{Flags, Marks, Record, When};
use crate::tuning::PREFETCH_AHEAD;

/// Whether an observer borrows eyes also depends on what it owns, so a change to a unit can be one
/// to its owner.
pub(super) fn find_borrowers<S: Storage>(tables: &mut Tables<S>) {
    for index in 0..tables.entities.queued {
        let (slot, sight) = (tables.entities.queue[index], tables.sight());
        if !sight.record(slot).is_redefined() || sight.links.is_empty() {
            continue;
        }
        let owner = |when| {
            let owner =
                sight.traits(slot, when).owner.filter(|_| sight.archetype(slot, when).has_view);
            sight.entities.find(owner?, When::Next)
        };
        let changes = [Some(slot), owner(When::Last), owner(When::Next)].map(|slot| {
            let viewer = Viewer::new(&sight, slot?, When::Next);
            let borrows = viewer.has_eyes_to_borrow();
            (borrows != viewer.record.borrows(When::Next)).then_some((viewer.slot, borrows))
        });
        for (slot, borrows) in changes.into_iter().flatten() {
            tables.entities.enqueue(slot, Flags::REDEFINED).flags.set(Flags::BORROWS, borrows);
        }
    }
}

/// Marks all that is staged, and returns how many entities changed.
pub(super) fn mark<S: Storage>(tables: &mut Tables<S>) -> usize {
    let (scale, has_families) = (tables.index.scale, tables.has_families());
    let Tables { entities, archetypes, families, config, .. } = tables;
    let (machine, mut changed) = (Machine::new(config.simd()), 0);
    if S::HAS_SPARE
        && let Some(movers) = entities.movers.few().map(<[u32]>::len)
    {
        for index in 0..movers {
            let movers = entities.movers.few().unwrap_or_default();
            if let Some(&later) = movers.get(index + PREFETCH_AHEAD) {
                prefetch(&entities.positions[When::Last as usize], later);
                prefetch(&entities.marks, later);
            }
            let (slot, mut marks) = (movers[index] as usize, [0]);
            Versions::of(&entities.positions, &entities.elevations, &scale)
                .mark_moves(slot..slot + 1, &mut marks);
            changed += usize::from(entities.mark(slot as u32, Marks::from_bits_retain(marks[0])));
        }
    } else {
        entities.marked.overflow();
        let versions = Versions::of(&entities.positions, &entities.elevations, &scale);
        changed = versions.mark_all_moves(machine, &mut entities.marks[..entities.used]);
    }

    for index in 0..entities.queued {
        let slot = entities.queue[index];
        let (record, [last, next]) =
            (entities.records[slot as usize], entities.appearances[slot as usize]);
        let mut marks = Marks::empty();
        if record.exists(When::Last) && record.exists(When::Next) {
            marks.set(Marks::MOVED | Marks::CHANGED, last.facing != next.facing);
            if last.tag != next.tag || record.flags.contains(Flags::TOUCHED) {
                marks |= Marks::CHANGED;
            }
        }
        if record.is_redefined() {
            marks |= Marks::REDEFINED
                | Marks::REFILED
                | archetypes.table().get(record.archetype(When::Next)).marks;
        }
        if has_families && record.flags.intersects(Flags::REGROUPED) {
            entities.marks[slot as usize] &= !Marks::CHILD.bits();
            marks.set(Marks::CHILD, families.table().parent(slot, When::Next).is_some());
            marks |= Marks::PARENT;
        }
        changed += usize::from(entities.mark(slot, marks));
    }
    changed
}

/// Both versions of every entity's place.
struct Versions<'a> {
    positions: [&'a [Point]; 2],
    /// Empty unless the world has rules.
    elevations: [&'a [f32]; 2],
    scale: &'a Scale,
}

impl<'a> Versions<'a> {
    #[inline(always)]
    fn of(
        positions: &'a [impl Column<Point>; 2],
        elevations: &'a [impl Column<f32>; 2],
        scale: &'a Scale,
    ) -> Self {
        Self {
            positions: [&positions[0], &positions[1]],
            elevations: [&elevations[0], &elevations[1]],
            scale,
        }
    }

    /// Adds to the marks of all entities, and returns how many moved.
    fn mark_all_moves(&self, machine: Machine, all: &mut [u8]) -> usize {
        let mut moved = 0;
        if !VECTORS {
            for (slot, all) in all.iter_mut().enumerate() {
                let mut marks = [0];
                self.mark_moves(slot..slot + 1, &mut marks);
                (*all, moved) = (*all | marks[0], moved + usize::from(marks != [0]));
            }
            return moved;
        }
        with_lanes!(machine, |simd| {
            for (all, start) in all.chunks_mut(WORD).zip((0..).step_by(WORD)) {
                let mut marks = [0; WORD];
                // With a constant length, the compiler makes vectors of the loop.
                match all.len() {
                    WORD => self.mark_moves(start..start + WORD, &mut marks),
                    len => self.mark_moves(start..start + len, &mut marks),
                }
                moved += simd.flagged(&marks, Marks::MOVED.bits()).count_ones() as usize;
                all.iter_mut().zip(marks).for_each(|(all, new)| *all |= new);
            }
        });
        moved
    }

    /// Writes to `marks` how each of `slots` moved. One that is absent in either version did not.
    #[inline(always)]
    fn mark_moves(&self, slots: Range<usize>, marks: &mut [u8]) {
        let marks_of = |moved: bool, crossed: bool| {
            u8::from(moved) * (Marks::MOVED | Marks::CHANGED).bits()
                + u8::from(moved & crossed) * Marks::REFILED.bits()
        };
        let (scale, [last, next]) = (self.scale, self.positions);
        let ends = || last[slots.clone()].iter().zip(&next[slots.clone()]);
        let gap = |a: &Point, b: &Point| (a.x - b.x).abs() + (a.y - b.y).abs();
        for (marks, (a, b)) in marks.iter_mut().zip(ends()) {
            *marks = marks_of(
                gap(a, b) > 0.0,
                scale.separates(0, a.x, b.x) | scale.separates(1, a.y, b.y),
            );
        }
        if let (Some(low), Some(high)) =
            (self.elevations[0].get(slots.clone()), self.elevations[1].get(slots.clone()))
        {
            for ((marks, (a, b)), (&low, &high)) in
                marks.iter_mut().zip(ends()).zip(low.iter().zip(high))
            {
                *marks |=
                    marks_of((low != high) & (gap(a, b) >= 0.0), scale.separates(2, low, high));
            }
        }
    }
}

/// The world must have rules.
pub(super) fn date_changes<S: Storage>(Tables { entities, config, tick, .. }: &mut Tables<S>) {
    let (dates, marks, tick) =
        (&mut entities.changed_at[..entities.used], &*entities.marks, *tick as u32);
    let date = |changed_at: &mut u32, marks: u8| {
        *changed_at = if marks & Marks::CHANGED.bits() != 0 { tick } else { *changed_at };
    };
    match entities.marked.few() {
        Some(few) => {
            few.iter().for_each(|&slot| date(&mut dates[slot as usize], marks[slot as usize]))
        }
        None => with_lanes!(Machine::new(config.simd()), |_simd| {
            dates.iter_mut().zip(marks).for_each(|(changed_at, &marks)| date(changed_at, marks));
        }),
    }
}

/// The entities to which the running tick gave any of `wanted`. `room` can list them all.
pub(super) fn list_marked<'r, S: Storage>(
    tables: &Tables<S>,
    wanted: Marks,
    room: &'r mut [u32],
) -> &'r [u32] {
    let (entities, mut found, mut done) = (&tables.entities, Slots::new(room), 0);
    let (marks, few) = (&entities.marks[..entities.used], entities.marked.few());
    if VECTORS && few.is_none() {
        with_lanes!(Machine::new(tables.config.simd()), |simd| {
            for word in marks.as_chunks().0 {
                found.push_numbers(simd, done, simd.flagged(word, wanted.bits()));
                done += WORD;
            }
        });
    }
    for index in done..few.map_or(marks.len(), <[u32]>::len) {
        let slot = few.map_or(index as u32, |few| few[index]);
        found.room[found.len] = slot;
        found.len += usize::from(marks[slot as usize] & wanted.bits() != 0);
    }
    &found.room[..found.len]
}

/// Goes through `slots`, and asks for their records ahead of time.
#[inline(always)]
pub(super) fn prefetched<'a>(
    slots: &'a [u32],
    records: &'a [Record],
) -> impl Iterator<Item = u32> + 'a {
    slots.iter().enumerate().map(move |(index, &slot)| {
        if let Some(&later) = slots.get(index + PREFETCH_AHEAD) {
            prefetch(records, later);
        }
        slot
    })
}
