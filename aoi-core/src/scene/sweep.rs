//! The scan kernel: which entries are in just one of two figures, each at its own version's
//! position. Every search of the index is this; a plain search leaves the second figure empty.

use core::ops::Range;

use super::Scene;
use crate::geometry::{Bounds, Point};
use crate::index::{Entries, Runs, Shelf};
use crate::kernel::{Figure, Job, Lanes};
use crate::tables::When;

/// Takes the slots that a search finds, some at a time. It may reorder them.
pub(super) type Found<'a> = &'a mut dyn FnMut(&mut [u32]);

/// Moves the `wanted` hits to the front, without a branch, and returns them.
#[inline(always)]
pub(super) fn retain(hits: &mut [u32], mut wanted: impl FnMut(u32) -> bool) -> &mut [u32] {
    let mut kept = 0;
    for index in 0..hits.len() {
        hits[kept] = hits[index];
        kept += usize::from(wanted(hits[index]));
    }
    &mut hits[..kept]
}

/// One scan of one shelf, under way.
pub(super) struct Sweep<'a> {
    pub figures: [(Figure, When); 2],
    /// A column by which each entry grows the figures.
    pub sizes: Option<&'a [f32]>,
    /// A slot to leave out.
    pub except: Option<u32>,
    /// They hold every entry that is in just one figure, and none twice.
    pub runs: Runs<'a>,
    /// What is left of the current run.
    pub rest: Range<usize>,
}

impl Sweep<'_> {
    /// The next slots that are in just one figure; none at the end. Those in the second have
    /// [`FLAG`](crate::kernel::FLAG) set.
    ///
    /// No branch depends on what a lane holds: hits are packed into `buffer` as they come.
    #[inline(always)]
    pub fn next<'b, L: Lanes>(
        &mut self,
        like: L,
        entries: &Entries<'_>,
        buffer: &'b mut [u32],
    ) -> &'b mut [u32] {
        // One length for all columns lets one bounds check serve a block.
        let (slots, [(first, a), (second, b)]) = (entries.slots, self.figures);
        let column = |column| -> &[f32] { <[f32]>::split_at(column, slots.len()).0 };
        let (xa, ya) = (column(entries.x[a as usize]), column(entries.y[a as usize]));
        let (xb, yb) = (column(entries.x[b as usize]), column(entries.y[b as usize]));
        let mut len = 0;
        while len <= buffer.len() - L::BLOCK {
            if self.rest.start >= self.rest.end {
                let Some(run) = self.runs.next() else { break };
                self.rest = run;
                if L::BLOCK == 1 {
                    continue;
                }
            }
            let (block, live) =
                (self.rest.start..self.rest.start + L::BLOCK, self.rest.end - self.rest.start);
            let mut offset = 0;
            while offset < L::BLOCK {
                let load = |column: &'_ [f32]| like.load(&column[block.clone()][offset..]);
                let words = like.words(&slots[block.clone()][offset..]);
                let size = match self.sizes {
                    Some(sizes) => Some(load(sizes)),
                    None => None,
                };
                let in_first = first.covers(load(xa), load(ya), size);
                let in_second = second.covers(load(xb), load(yb), size);
                let mut hits = (in_first ^ in_second) & like.first(live, offset);
                if let Some(except) = self.except {
                    hits = hits & L::other_than(words, except);
                }
                len += L::pack(words, hits, in_second, &mut buffer[len..]);
                offset += L::WIDTH;
            }
            self.rest.start = block.end;
        }
        &mut buffer[..len]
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

/// A search for the entities that are in a figure in one version.
#[derive(Clone, Copy)]
pub(super) struct Search {
    pub figure: Figure,
    pub when: When,
    pub extent: Extent,
    pub except: u32,
    /// One bit for each shelf to look on.
    pub shelves: u32,
}

impl Search {
    #[inline(always)]
    pub fn new(figure: Figure, when: When) -> Self {
        Self { figure, when, extent: Extent::Point, except: u32::MAX, shelves: u32::MAX }
    }

    /// The landmarks that are seen from `origin`, with `band` to spare.
    pub fn landmarks(origin: Point, band: f32, when: When) -> Self {
        Self {
            extent: Extent::Landmark,
            ..Self::new(Figure::Circle { origin, radius: band }, when)
        }
    }

    #[inline(always)]
    pub fn on(self, shelf: &Shelf) -> Self {
        Self { shelves: 1 << shelf.number, ..self }
    }
}

struct Find<'a, 'f> {
    scene: &'a Scene<'a>,
    search: &'a Search,
    found: Found<'f>,
}

impl Job for Find<'_, '_> {
    #[inline(always)]
    fn run<L: Lanes, const FORM: u8>(&mut self, like: L) {
        let (Search { when, extent, except, shelves, .. }, entries) =
            (*self.search, &self.scene.entries);
        let (figure, mut buffer) = (self.search.figure.assume::<FORM>(), L::buffer());
        for shelf in entries.shelves_among(shelves) {
            let (sizes, largest) = self.scene.sizes(shelf, extent);
            let runs = shelf.runs(entries.buckets, figure.outer().grown(largest), Bounds::EMPTY);
            let figures = [(figure, when), (Figure::Nothing, when)];
            let mut sweep = Sweep { figures, sizes, except: Some(except), runs, rest: 0..0 };
            while let hits @ [_, ..] = sweep.next(like, entries, buffer.as_mut()) {
                (self.found)(hits);
            }
        }
    }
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

    #[inline(always)]
    pub(super) fn find(&self, mut search: Search, found: Found<'_>) {
        if search.extent == Extent::Landmark {
            search.shelves &= self.entries.landmark_shelves();
        }
        if search.shelves != 0 {
            self.machine
                .run(search.figure.form(), &mut Find { scene: self, search: &search, found });
        }
    }
}
