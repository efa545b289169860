//! Candidates as columns, 64 to a word, so that vectors can test them.

use bytemuck::{Pod, Zeroable};

use super::Sight;
use crate::entity::Traits;
use crate::geometry::Point;
use crate::kernel::{Bits, Lanes, WORD, with_lanes};
use crate::sectors::SectorView;
use crate::storage::Zero;
use crate::tables::{Marks, When};

/// The positions of one word of candidates. Where vectors gathered them, a lane with no candidate has NaN.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
#[cfg_attr(not(target_os = "none"), repr(align(64)))]
pub(crate) struct Places {
    pub x: [f32; WORD],
    pub y: [f32; WORD],
}

/// What only the further rules read of one word of candidates.
#[derive(Clone, Copy, Zeroable)]
#[cfg_attr(not(target_os = "none"), repr(align(64)))]
pub(crate) struct Details {
    pub z: [f32; WORD],
    /// The lanes that have the mark `UNUSUAL`. Unless there are any, the columns below mean nothing.
    pub unusual: u64,
    /// The lanes that have a body, that are landmarks, and that have `seen_within`.
    pub bodies: u64,
    pub landmarks: u64,
    pub small: u64,
    pub radius: [f32; WORD],
    pub seen_from: [f32; WORD],
    pub seen_within: [f32; WORD],
    pub layers: [u32; WORD],
    pub stealth: [u32; WORD],
    /// Mapped so that the highest priority is the least number.
    pub precedence: [u32; WORD],
}

/// Some words of candidates, gathered.
#[derive(Clone, Copy, Default)]
pub(crate) struct Candidates<'a> {
    pub used: &'a [u64],
    pub places: &'a [Places],
    /// Empty unless the world [needs](Sight::needs_details) them.
    pub details: &'a [Details],
    /// Their elevation, if it is known that they all have the same.
    pub floor: Option<f32>,
}

impl<'a> Candidates<'a> {
    /// Gathers the next version of a sector's candidates into columns of the right length. The caller
    /// fills in `used`, which can change meanwhile.
    pub fn gather(
        sight: &Sight<'_>,
        sector: SectorView<'_>,
        places: &'a mut [Places],
        details: &'a mut [Details],
    ) -> Self {
        let floor = with_lanes!(sight.machine, |simd| {
            // Vectors that loaded what was only just stored would have to wait for it.
            for (places, slots) in places.iter_mut().zip(sector.slots) {
                places.fetch(sight.entities.positions[When::Next as usize], slots);
            }
            places.iter_mut().zip(sector.used).for_each(
                #[inline(always)]
                |(places, &used)| places.part(simd, used),
            );
            for ((details, slots), &used) in details.iter_mut().zip(sector.slots).zip(sector.used) {
                details.gather(simd, sight, slots, used, When::Next);
            }
            shared_floor(simd, details, sector.used)
        });
        Self { used: &[], places, details, floor }
    }
}

#[inline(always)]
fn shared_floor<L: Lanes>(simd: L, details: &[Details], used: &[u64]) -> Option<f32> {
    let floor = details.first()?.z[Bits(used[0]).next()?];
    for (details, &used) in details.iter().zip(used) {
        if simd.filter(
            used,
            #[inline(always)]
            |at| [simd.splat(0.0).below((simd.load(&details.z, at) - simd.splat(floor)).abs())],
        ) != [0]
        {
            return None;
        }
    }
    Some(floor)
}

impl Places {
    /// `slots` has at most a word's worth. Each must be one that the world has used.
    #[inline(always)]
    pub fn gather<L: Lanes>(&mut self, simd: L, positions: &[Point], slots: &[u32], used: u64) {
        if L::WIDTH > 1 {
            self.fetch(positions, slots);
            return self.part(simd, used);
        }
        for (lane, &slot) in slots.iter().enumerate().take(WORD) {
            Point { x: self.x[lane], y: self.y[lane] } = positions[slot as usize];
        }
    }

    /// Whole points are quicker to load. They lie here until [`part`](Self::part) makes columns of them.
    #[inline(always)]
    fn fetch(&mut self, positions: &[Point], slots: &[u32]) {
        let points: &mut [Point; WORD] = bytemuck::cast_mut(self);
        points.iter_mut().zip(slots).for_each(|(point, &slot)| *point = positions[slot as usize]);
    }

    #[inline(always)]
    fn part<L: Lanes>(&mut self, simd: L, used: u64) {
        let points: [Point; WORD] = bytemuck::cast(*self);
        for (lane, point) in points.iter().enumerate() {
            (self.x[lane], self.y[lane]) = (point.x, point.y);
        }
        for at in (0..WORD).step_by(L::WIDTH) {
            // Choosing between the value and NaN would become a masked store, which some processors take long over.
            let blank = simd.splat(f32::NAN).only_where(!simd.mask(used >> at));
            (simd.load(&self.x, at) + blank).store(&mut self.x, at);
            (simd.load(&self.y, at) + blank).store(&mut self.y, at);
        }
    }
}

impl Details {
    #[inline(always)]
    pub fn gather<L: Lanes>(
        &mut self,
        simd: L,
        sight: &Sight<'_>,
        slots: &[u32],
        used: u64,
        when: When,
    ) {
        if sight.in_use.elevations > 0 {
            let elevations = sight.entities.elevations[when as usize];
            self.z.iter_mut().zip(slots).for_each(|(z, &slot)| *z = elevations[slot as usize]);
        }
        (self.unusual, self.bodies, self.landmarks, self.small) = (0, 0, 0, 0);
        if sight.in_use.unusual > 0 {
            self.unusual = used & simd.flagged(&gather_marks(sight, slots), Marks::UNUSUAL.bits());
        }
        if self.unusual != 0 {
            (self.radius, self.stealth) = (Zero::ZERO, Zero::ZERO);
            (self.layers, self.precedence) =
                ([Traits::DEFAULT.layers; WORD], [precedence(0); WORD]);
            for lane in Bits(self.unusual) {
                self.describe(lane, sight.traits(slots[lane], when));
            }
        }
    }

    #[inline(always)]
    fn describe(&mut self, lane: usize, traits: &Traits) {
        self.bodies |= u64::from(traits.radius > 0.0) << lane;
        self.landmarks |= u64::from(traits.seen_from.is_some()) << lane;
        self.small |= u64::from(traits.seen_within.is_some()) << lane;
        self.radius[lane] = traits.radius;
        self.seen_from[lane] = traits.seen_from.or_zero();
        self.seen_within[lane] = traits.seen_within.or_zero();
        (self.layers[lane], self.stealth[lane]) = (traits.layers, traits.stealth);
        self.precedence[lane] = precedence(traits.priority);
    }
}

/// The higher the priority, the lower this number.
#[inline(always)]
pub(crate) fn precedence(priority: i32) -> u32 {
    (priority ^ i32::MAX) as u32
}

/// The marks of up to a word of candidates.
#[inline(always)]
pub(crate) fn gather_marks(sight: &Sight<'_>, slots: &[u32]) -> [u8; WORD] {
    let (all, mut marks) = (sight.entities.marks, [0; WORD]);
    marks.iter_mut().zip(slots).for_each(|(marks, &slot)| *marks = all[slot as usize]);
    marks
}

/// Visits the marks of each word of candidates. Gathering some ahead spares vectors the wait for them.
#[inline(always)]
pub(crate) fn for_each_marks(
    sight: &Sight<'_>,
    slots: &[[u32; WORD]],
    mut visit: impl FnMut(usize, &[u8; WORD]),
) {
    let (all, mut pages) = (sight.entities.marks, [[0; WORD]; 2]);
    for word in 0..slots.len() + 1 {
        if let Some(slots) = slots.get(word) {
            pages[word % 2]
                .iter_mut()
                .zip(slots)
                .for_each(|(marks, &slot)| *marks = all[slot as usize]);
        }
        if let Some(earlier) = word.checked_sub(1) {
            visit(earlier, &pages[earlier % 2]);
        }
    }
}
