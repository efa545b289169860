//! Finding the lanes that may lie in a window. The caller tests them.

use core::ops::Range;

use super::Index;
use super::partition::{Partition, for_each_block};
use super::side::SideTable;
use crate::geometry::{Bounds, Point};
use crate::kernel::{BLOCK, Bits, Lanes, Machine, Region, block_of, lane_of, with_lanes};
use crate::storage::{Storage, Zero};
use crate::tables::{Item, Marks, mark};
use crate::tuning::SEARCH_PAGE;

/// Takes items, some at a time, and may change them.
pub(crate) type Found<'a> = &'a mut dyn FnMut(&mut [Item]);

/// What must touch a window, for its entity to be found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Seek {
    Centres,
    /// The body, or the range of a landmark.
    Bodies,
    /// The view, with its band.
    Eyes,
}

#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub bounds: Bounds,
    pub z: [f32; 2],
    pub seek: Seek,
}

impl Window {
    pub const ANY_Z: [f32; 2] = [f32::NEG_INFINITY, f32::INFINITY];

    /// The elevations within `height` of `z`, if there is such a limit.
    #[inline(always)]
    pub fn z_within(z: f32, height: Option<f32>) -> [f32; 2] {
        height.map_or(Self::ANY_Z, |height| {
            let height = height + Bounds::rounding(z.abs() + height);
            [z - height, z + height]
        })
    }
}

/// Which positions a search goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Version {
    Last,
    Next,
    Filed,
    /// The last positions of only those that jumped.
    Jumped,
}

/// Gathers items, and hands them over whenever it is full.
pub(crate) struct Page<'a> {
    items: [Item; SEARCH_PAGE],
    len: usize,
    found: Found<'a>,
}

impl<'a> Page<'a> {
    #[inline(always)]
    pub fn new(found: Found<'a>) -> Self {
        Self { items: Zero::ZERO, len: 0, found }
    }

    #[inline(always)]
    pub fn push(&mut self, item: Item) {
        if self.len >= SEARCH_PAGE {
            self.flush();
        }
        self.items[self.len % SEARCH_PAGE] = item;
        self.len += 1;
    }

    #[inline(always)]
    pub fn flush(&mut self) {
        if self.len > 0 {
            (self.found)(&mut self.items[..core::mem::take(&mut self.len)]);
        }
    }
}

/// The index, to read.
#[derive(Clone, Copy)]
pub(crate) struct IndexTable<'a> {
    settled: &'a Partition,
    buckets: &'a [u32],
    strays: SideTable<'a>,
    jumped: SideTable<'a>,
    marks: &'a [Marks],
    machine: Machine,
    pub slack: [f32; 2],
}

impl<S: Storage> Index<S> {
    #[inline(always)]
    pub fn table<'a>(&'a self, marks: &'a [Marks], machine: Machine) -> IndexTable<'a> {
        let Self { settled, buckets, strays, jumped, slack, .. } = self;
        let [strays, jumped] = [strays.table(), jumped.table()];
        IndexTable { settled, buckets, strays, jumped, marks, machine, slack: *slack }
    }
}

impl IndexTable<'_> {
    /// The side of a block in the most crowded places; zero in a very small world.
    pub fn row_height(&self) -> f32 {
        self.settled.row_height
    }

    #[inline(always)]
    pub fn any_jumped(&self) -> bool {
        self.jumped.len > 0
    }

    /// Gives, as the `near` lanes of items, every entity that touches `window`, once, among others.
    pub fn search(&self, window: &Window, version: Version, found: Found<'_>) {
        let mut page = Page::new(found);
        let unless_jumped = if version == Version::Last { u16::MAX } else { 0 };
        if version != Version::Jumped {
            let slack = if version == Version::Filed { [0.0; 2] } else { self.slack };
            self.for_each_run(
                window,
                slack,
                #[inline(always)]
                |run| {
                    for_each_block(run, |block, lanes| {
                        let marks = &self.marks[block];
                        let elsewhere = marks[mark::STRAY] | marks[mark::JUMPED] & unless_jumped;
                        page.push(Item::near(block, lanes & !elsewhere));
                    })
                },
            );
            if self.strays.len > 0 {
                self.search_side(mark::STRAY, window, slack, unless_jumped, &mut page);
            }
        }
        if self.any_jumped() && matches!(version, Version::Last | Version::Jumped) {
            self.search_side(mark::JUMPED, window, [0.0; 2], 0, &mut page);
        }
        page.flush();
    }

    /// A [search](Self::search) of the filed version that writes to `room`. Returns the number of
    /// items, if they fit.
    #[inline(always)]
    pub fn search_into(&self, window: &Window, room: &mut [Item]) -> Option<usize> {
        let mut len = 0;
        self.for_each_run(
            window,
            [0.0; 2],
            #[inline(always)]
            |run| len += write_run(run, room, len),
        );
        if self.strays.len > 0 {
            for item in room.get_mut(..len)? {
                item.near &= !self.marks[item.block()][mark::STRAY];
            }
            let mut add = |items: &mut [Item]| {
                room.iter_mut().skip(len).zip(&*items).for_each(|(to, from)| *to = *from);
                len += items.len();
            };
            let mut page = Page::new(&mut add);
            self.search_side(mark::STRAY, window, [0.0; 2], 0, &mut page);
            page.flush();
        }
        (len + RUN_STEP <= room.len()).then_some(len)
    }

    #[inline(always)]
    fn for_each_run(&self, window: &Window, slack: [f32; 2], visit: impl FnMut(Range<usize>)) {
        if let Some(corners) = self.settled.corners_for(window, slack) {
            self.settled.for_each_run(self.buckets, corners, visit);
        }
    }

    #[inline(never)]
    fn search_side(
        &self,
        mark: usize,
        window: &Window,
        slack: [f32; 2],
        unless_jumped: u16,
        page: &mut Page<'_>,
    ) {
        let side = if mark == mark::STRAY { &self.strays } else { &self.jumped };
        let mut offer = |block: usize, lanes: u16| {
            let jumped = if unless_jumped == 0 { 0 } else { self.marks[block][mark::JUMPED] };
            page.push(Item::near(block, lanes & !jumped));
        };
        let Some(classes) = side.classes.filter(|_| cfg!(feature = "alloc")) else {
            let marked = self.marks.iter().enumerate().filter(|(_, marks)| marks[mark] != 0);
            return marked.for_each(|(block, marks)| offer(block, marks[mark]));
        };
        for class in classes.iter().filter(|class| class.len > 0) {
            let Some(corners @ [min, max]) = class.corners_for(window, slack) else { continue };
            let bounds =
                Bounds { min: Point::new(min[0], min[1]), max: Point::new(max[0], max[1]) };
            class.for_each_run(side.buckets, corners, |run| {
                for_each_block(run, |block, lanes| {
                    let inside =
                        with_lanes!(self.machine, |like| side.inside(like, &bounds, block, lanes));
                    for index in Bits::of(block, inside) {
                        let entry = side.entries[index as usize];
                        offer(block_of(entry), lane_of(entry));
                    }
                });
            });
        }
    }

    /// Checks that a search finds each entity where it is, and only once.
    #[cfg(feature = "validate")]
    pub fn validate(&self, blocks: crate::tables::BlockTable<'_>, used: usize) {
        let [at, _, filed] = blocks.versions;
        for entry in (0..used as u32).filter(|&entry| at.exists(entry)) {
            let position = at.get(entry);
            assert!(position.distance_squared(filed.get(entry)) <= self.slack[0] * self.slack[0]);
            assert!((at.z(entry) - filed.z(entry)).abs() <= self.slack[1]);
            let window =
                Window { bounds: Bounds::at(position), z: [at.z(entry); 2], seek: Seek::Centres };
            let mut times = 0;
            self.search(&window, Version::Last, &mut |items| {
                let has = |item: &&Item| {
                    item.block() == block_of(entry) && item.near & lane_of(entry) != 0
                };
                times += items.iter().filter(has).count();
            });
            assert_eq!(times, 1);
        }
    }
}

/// Most runs have no more blocks than this, so writing this many at a time needs no guess.
const RUN_STEP: usize = 5;

/// Writes the items of `run` from `at` on, if there is room to spare. Returns how many it has.
#[inline(always)]
fn write_run(run: Range<usize>, room: &mut [Item], at: usize) -> usize {
    let first = run.start / BLOCK;
    let len = if run.is_empty() { 0 } else { run.end.div_ceil(BLOCK) - first };
    if let Some(room) = room.get_mut(at..at + len + RUN_STEP) {
        for (step, items) in room.as_chunks_mut::<RUN_STEP>().0.iter_mut().enumerate() {
            *items =
                core::array::from_fn(|index| Item::near(first + step * RUN_STEP + index, u16::MAX));
        }
        room[0].near &= u16::MAX << (run.start % BLOCK);
        room[len.saturating_sub(1)].near &= u16::MAX >> (run.end.wrapping_neg() % BLOCK);
    }
    len
}

impl SideTable<'_> {
    #[inline(always)]
    fn inside<L: Lanes>(&self, like: L, bounds: &Bounds, block: usize, lanes: u16) -> u16 {
        debug_assert!((block + 1) * BLOCK <= self.x.len());
        like.filter(
            block,
            lanes,
            #[inline(always)]
            |at| [bounds.covers(like.load(self.x, at), like.load(self.y, at), None)],
        )[0]
    }
}
