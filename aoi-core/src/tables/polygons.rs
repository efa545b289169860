//! The points of the archetypes whose view is a polygon.
//!
//! They form a log of runs, each behind a header. A run that is given up stays until room is
//! needed, and then the live ones slide to the front.

use crate::error::Error;
use crate::geometry::Point;
use crate::storage::{Column, PointColumn, Storage, next_capacity};

/// The most points that a heap world holds.
const MAX_POINTS: usize = 1 << 26;

/// Where the points of a view come from.
#[derive(Clone, Copy)]
pub(crate) enum Points<'a> {
    /// They are those of this archetype, if it has any.
    Of(u32),
    /// Their number, and each by its index.
    Given(usize, &'a dyn Fn(usize) -> Point),
}

pub(super) struct Polygons<S: Storage> {
    pub log: PointColumn<S>,
    /// The rows in use, dead or live.
    end: u32,
    live: u32,
}

/// The archetype of a run, or zero if it is dead, and the number of its points.
fn header(archetype: u32, len: usize) -> Point {
    Point::new(f32::from_bits(archetype), f32::from_bits(len as u32))
}

/// The points behind the header at `start`.
#[inline]
pub(super) fn run(log: &[Point], start: u32) -> &[Point] {
    let start = start as usize;
    &log[start + 1..][..log[start].y.to_bits() as usize]
}

impl<S: Storage> Polygons<S> {
    pub const EMPTY: Self = Self { log: Column::EMPTY, end: 0, live: 0 };

    /// Makes room for a run of `len` points. `moved` is told each archetype's new start.
    pub fn make_room(&mut self, len: usize, mut moved: impl FnMut(u32, u32)) -> Result<(), Error> {
        let needed = self.live as usize + 1 + len;
        let limit = PointColumn::<S>::FIXED_ROWS.unwrap_or(MAX_POINTS);
        if needed > limit {
            return Err(Error::Full { table: "points of polygons", limit });
        }
        // With a fifth to spare, sliding costs little for each run.
        if needed + needed / 4 > self.log.len() {
            self.log.grow(next_capacity(self.log.len(), needed + needed / 4).min(limit))?;
        }
        if self.end as usize + 1 + len > self.log.len() {
            let (end, mut from) = (core::mem::take(&mut self.end), 0);
            while from < end {
                let archetype = self.log[from as usize].x.to_bits();
                let rows = 1 + run(&self.log, from).len() as u32;
                if archetype != 0 {
                    self.log.copy_within(from as usize..(from + rows) as usize, self.end as usize);
                    moved(archetype, self.end);
                    self.end += rows;
                }
                from += rows;
            }
        }
        Ok(())
    }

    /// Adds a run for which there is room, and returns its start. `point` is also given the log.
    pub fn push(
        &mut self,
        archetype: u32,
        len: usize,
        point: impl Fn(&[Point], usize) -> Point,
    ) -> u32 {
        let start = self.end as usize;
        self.log[start] = header(archetype, len);
        (0..len).for_each(|index| self.log[start + 1 + index] = point(&self.log, index));
        self.end += 1 + len as u32;
        self.live += 1 + len as u32;
        start as u32
    }

    pub fn release(&mut self, start: u32) {
        let len = run(&self.log, start).len();
        self.log[start as usize] = header(0, len);
        self.live -= 1 + len as u32;
    }

    /// `runs` gives each archetype that has points, with their start.
    #[cfg(feature = "validate")]
    pub fn validate(&self, runs: impl Iterator<Item = (u32, u32)>) {
        let rows = runs.map(|(archetype, start)| {
            assert_eq!(self.log[start as usize].x.to_bits(), archetype);
            1 + run(&self.log, start).len()
        });
        assert_eq!(rows.sum::<usize>(), self.live as usize);
    }
}
