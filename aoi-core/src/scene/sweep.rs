//! The scan kernel: which entries are in just one of two figures, each at its own version's
//! position. Every search of the index is this; a plain search leaves the second figure empty.

use super::Scene;
use crate::geometry::Point;
use crate::index::{Audience, Entries, Runs, Shelf};
use crate::kernel::{Figure, Job, Lanes, Nowhere, Region, VECTORS};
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

/// Hits that wait to be handed on.
pub(super) struct Catch<L: Lanes> {
    buffer: L::Buffer,
    len: usize,
}

impl<L: Lanes> Catch<L> {
    #[inline(always)]
    pub fn new() -> Self {
        Self { buffer: L::buffer(), len: 0 }
    }

    #[inline(always)]
    pub fn take(&mut self) -> &mut [u32] {
        &mut self.buffer.as_mut()[..core::mem::take(&mut self.len)]
    }
}

/// What a scan looks for.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a, A, B> {
    pub first: (A, When),
    pub second: (B, When),
    /// A column by which each entry grows the regions.
    pub sizes: Option<&'a [f32]>,
    /// A slot to leave out.
    pub except: Option<u32>,
}

impl<A: Region, B: Region> Sweep<'_, A, B> {
    /// Catches the slots in `runs` that are in just one region. Those in the second get
    /// [`FLAG`](crate::kernel::FLAG). Whenever the catch is full it goes to `overflow`.
    #[inline(always)]
    pub fn run<L: Lanes>(
        self,
        like: L,
        entries: &Entries<'_>,
        runs: Runs<'_>,
        catch: &mut Catch<L>,
        overflow: Found<'_>,
    ) {
        // Each case gets a loop of its own, with no test in it.
        match self.sizes {
            None if VECTORS => {
                Self { sizes: None, ..self }.scan(like, entries, runs, catch, overflow)
            }
            _ => self.scan(like, entries, runs, catch, overflow),
        }
    }

    /// No branch depends on what a lane holds: hits are packed as they come.
    #[inline(always)]
    pub fn scan<L: Lanes>(
        self,
        like: L,
        entries: &Entries<'_>,
        runs: Runs<'_>,
        catch: &mut Catch<L>,
        overflow: Found<'_>,
    ) {
        let (slots, (first, a), (second, b)) = (entries.slots, self.first, self.second);
        // One length for all columns lets one bounds check serve a block.
        let (xa, ya) =
            (&entries.x[a as usize][..slots.len()], &entries.y[a as usize][..slots.len()]);
        let (xb, yb) =
            (&entries.x[b as usize][..slots.len()], &entries.y[b as usize][..slots.len()]);
        let (buffer, mut len) = (catch.buffer.as_mut(), catch.len);
        for mut run in runs {
            while run.start < run.end {
                if len > buffer.len() - L::BLOCK {
                    hand_over(&mut buffer[..len], overflow);
                    len = 0;
                }
                let block = run.start..run.start + L::BLOCK;
                let load = |column: &'_ [f32], at: usize| like.load(&column[block.clone()][at..]);
                L::for_each_vector(
                    #[inline(always)]
                    |at| {
                        let words = like.words(&slots[block.clone()][at..]);
                        let size = self.sizes.map(|sizes| load(sizes, at));
                        let in_first = first.covers(load(xa, at), load(ya, at), size);
                        let in_second = second.covers(load(xb, at), load(yb, at), size);
                        let mut hits = (in_first ^ in_second) & like.first(run.end - run.start, at);
                        if let Some(except) = self.except {
                            hits = hits & L::other_than(words, except);
                        }
                        len += L::pack(words, hits, in_second, &mut buffer[len..]);
                    },
                );
                run.start = block.end;
            }
        }
        catch.len = len;
    }
}

#[cold]
#[inline(never)]
fn hand_over(hits: &mut [u32], to: Found<'_>) {
    to(hits);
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
pub(super) struct Search<R = Figure> {
    pub figure: R,
    pub when: When,
    pub extent: Extent,
    pub except: u32,
    /// One bit for each shelf to look on.
    pub shelves: u32,
}

impl<R> Search<R> {
    #[inline(always)]
    pub fn new(figure: R, when: When) -> Self {
        Self { figure, when, extent: Extent::Point, except: u32::MAX, shelves: u32::MAX }
    }

    #[inline(always)]
    fn of<T>(self, figure: T) -> Search<T> {
        let Self { when, extent, except, shelves, .. } = self;
        Search { figure, when, extent, except, shelves }
    }
}

impl Search {
    /// The landmarks that are seen from `origin`, with `band` to spare.
    pub fn landmarks(origin: Point, band: f32, when: When) -> Self {
        Self { extent: Extent::Landmark, ..Self::new(Figure::circle(origin, band), when) }
    }

    #[inline(always)]
    pub fn among(self, audience: Audience) -> Self {
        Self { shelves: audience.shelves, ..self }
    }
}

struct Find<'a, 'f, R> {
    scene: &'a Scene<'a>,
    search: Search<R>,
    found: Found<'f>,
}

impl<R: Region> Job for Find<'_, '_, R> {
    #[inline(always)]
    fn run<L: Lanes>(&mut self, like: L) {
        let (Search { figure, when, extent, except, shelves }, entries) =
            (self.search, &self.scene.entries);
        let (first, mut catch) = ((figure, when), Catch::new());
        for shelf in entries.shelves_among(shelves) {
            let (sizes, largest) = self.scene.sizes(shelf, extent);
            let runs = shelf.runs(entries.buckets, figure.outer().grown(largest));
            let sweep = Sweep { first, second: (Nowhere, when), sizes, except: Some(except) };
            sweep.run(like, entries, runs, &mut catch, self.found);
        }
        if catch.len > 0 {
            (self.found)(catch.take());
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

    #[inline]
    pub(super) fn find(&self, mut search: Search, found: Found<'_>) {
        if search.extent == Extent::Landmark {
            search.shelves &= self.entries.landmark_shelves();
        }
        match search.figure {
            _ if search.shelves == 0 => {}
            Figure::Rect(region) if VECTORS => self.find_as(search.of(region), found),
            Figure::Circle(region) if VECTORS => self.find_as(search.of(region), found),
            Figure::Frame(region) if VECTORS => self.find_as(search.of(region), found),
            _ => self.find_as(search, found),
        }
    }

    #[inline(always)]
    pub(super) fn find_as(&self, search: Search<impl Region>, found: Found<'_>) {
        self.machine.run(&mut Find { scene: self, search, found });
    }
}
