//! The scan kernel: which entries lie in one figure at their last position, and in another at
//! their next. Every search of the index is this, with one figure or both.

use super::Scene;
use crate::geometry::{Bounds, Point};
use crate::index::{Bits, Entries, Shelf};
use crate::kernel::{Figure, Job, Lanes, Unit};
use crate::tables::When;

/// Some of a block's slots.
#[derive(Clone, Copy)]
pub(crate) struct Hits<'a> {
    slots: &'a [u32],
    lanes: Bits,
}

impl<'a> Hits<'a> {
    /// Every one of at most 32 `slots`.
    pub fn all(slots: &'a [u32]) -> Self {
        Self { slots, lanes: Bits(low_bits(slots.len())) }
    }

    #[inline(always)]
    pub fn retain(mut self, mut wanted: impl FnMut(u32) -> bool) -> Self {
        for lane in self.lanes {
            self.lanes.0 &= !(u32::from(!wanted(self.slots[lane])) << lane);
        }
        self
    }
}

impl Iterator for Hits<'_> {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        self.lanes.next().map(|lane| self.slots[lane])
    }
}

#[inline(always)]
pub(super) fn low_bits(count: usize) -> u32 {
    ((1_u64 << count) - 1) as u32
}

/// One scan of one shelf.
pub(super) struct Sweep<'a> {
    pub shelf: &'a Shelf,
    /// By [`When`].
    pub figures: [&'a Figure; 2],
    /// A column by which each entry grows the figures.
    pub sizes: Option<&'a [f32]>,
    /// Holds every entry that is in either figure.
    pub window: Bounds,
    /// Entries in here are in both figures, and need not be reported.
    pub hole: Option<Bounds>,
}

impl Sweep<'_> {
    /// Calls `block` with some slots, and the lanes of them that are in each figure. Each entry is
    /// reported once.
    #[inline(always)]
    pub fn run<'e, L: Lanes>(
        &self,
        like: L,
        entries: &Entries<'e>,
        mut block: impl FnMut(&'e [u32], [u32; 2]),
    ) {
        // One length for all columns lets one bounds check serve a block.
        let len = entries.slots.len();
        let (x, y) = (
            [&entries.x[0][..len], &entries.x[1][..len]],
            [&entries.y[0][..len], &entries.y[1][..len]],
        );
        let Some(last_start) = len.checked_sub(L::WIDTH) else { return };
        for run in self.shelf.runs(entries.buckets, self.window, self.hole) {
            let mut from = run.start;
            while from < run.end {
                // A block reads past its run rather than stop short, but never past the columns.
                let start = from.min(last_start);
                let live = low_bits((run.end - start).min(L::WIDTH)) & !low_bits(from - start);
                let size = match self.sizes {
                    Some(sizes) => Some(like.load(sizes, start)),
                    None => None,
                };
                let last =
                    self.figures[0].covers(like.load(x[0], start), like.load(y[0], start), size);
                let next =
                    self.figures[1].covers(like.load(x[1], start), like.load(y[1], start), size);
                block(&entries.slots[start..start + L::WIDTH], [last & live, next & live]);
                from += L::WIDTH;
            }
        }
    }
}

/// A sweep with one figure, for callers outside the hot loop.
struct Find<'a, 'f> {
    entries: &'a Entries<'a>,
    sweep: Sweep<'a>,
    found: &'f mut dyn FnMut(Hits<'_>),
}

impl Job for Find<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<B: Lanes, G: Lanes>(self, unit: Unit<B, G>) {
        self.sweep.run(
            unit.block,
            self.entries,
            #[inline(always)]
            |slots, [last, next]| {
                if last | next != 0 {
                    (self.found)(Hits { slots, lanes: Bits(last | next) });
                }
            },
        );
    }
}

/// What an entry brings to a figure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    Point,
    Body,
    /// The distance from which it is seen. Entries that are no landmarks are never found.
    Landmark,
}

impl<'a> Scene<'a> {
    /// The column for `extent`, if it matters on `shelf`, and its largest value there.
    #[inline(always)]
    pub(super) fn sizes(&self, shelf: &Shelf, extent: Extent) -> (Option<&'a [f32]>, f32) {
        match extent {
            Extent::Body if shelf.body > 0.0 => (Some(self.entries.bodies), shelf.body),
            Extent::Landmark => (Some(self.entries.seen_from), shelf.seen_from),
            _ => (None, 0.0),
        }
    }

    /// Finds the entities on `shelf` that are in `figure` in that version.
    #[inline]
    pub(super) fn find_on(
        &self,
        shelf: &Shelf,
        figure: &Figure,
        extent: Extent,
        when: When,
        found: &mut dyn FnMut(Hits<'_>),
    ) {
        let (sizes, largest) = self.sizes(shelf, extent);
        let figures = match when {
            When::Last => [figure, &Figure::Nothing],
            When::Next => [&Figure::Nothing, figure],
        };
        let sweep =
            Sweep { shelf, figures, sizes, window: figure.outer().grown(largest), hole: None };
        self.machine.run(Find { entries: &self.entries, sweep, found });
    }

    pub(super) fn find(
        &self,
        figure: &Figure,
        extent: Extent,
        when: When,
        found: &mut dyn FnMut(Hits<'_>),
    ) {
        for shelf in self.entries.shelves() {
            self.find_on(shelf, figure, extent, when, found);
        }
    }

    /// Finds the landmarks that are seen from `origin`, with `band` to spare.
    pub(super) fn find_landmarks(
        &self,
        origin: Point,
        band: f32,
        when: When,
        found: &mut dyn FnMut(Hits<'_>),
    ) {
        for shelf in self.entries.shelves().filter(|shelf| shelf.has_landmarks) {
            self.find_on(
                shelf,
                &Figure::Circle { origin, radius: band },
                Extent::Landmark,
                when,
                found,
            );
        }
    }
}
