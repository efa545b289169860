//! The best plain design that we know: a grid that is counting-sorted into columns at every tick,
//! a vector scan of each view, and a diff by stamps.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::reader::Reader;
use super::rescan::query_box;
use crate::engine::{Digest, Engine};
use crate::herd::{BAND, Herd, Sight, Xy};
use crate::load::Views;
use crate::outbox::Outbox;

/// Room behind each column and list for the widest vector.
const SPARE: usize = 16;
/// A row under a view is one run however many cells it has, so narrow cells cost the scan nothing.
const CELLS_PER_ROW_HEIGHT: f32 = 4.0;
/// A vast map gets taller rows rather than more than this many.
const MOST_ROWS: f32 = 320.0;

/// The entities in the order of their cells.
struct Grid {
    cells_per_unit: Xy,
    /// Columns and rows.
    size: [usize; 2],
    /// By cell, with one more for the end.
    starts: Vec<u32>,
    /// By entity.
    cells: Vec<u32>,
    x: Vec<f32>,
    y: Vec<f32>,
    entities: Vec<u32>,
}

impl Grid {
    fn new(herd: &Herd, row_height: f32) -> Self {
        let extent = herd.positions.as_flattened().iter().copied().fold(0.0, f32::max);
        let row_height = row_height.max(extent / MOST_ROWS);
        let cells_per_unit = [CELLS_PER_ROW_HEIGHT / row_height, 1.0 / row_height];
        let size = cells_per_unit.map(|cells| (extent * cells) as usize + 1);
        let count = herd.positions.len();
        Self {
            cells_per_unit,
            size,
            starts: vec![0; size[0] * size[1] + 1],
            cells: vec![0; count],
            x: vec![0.0; count + SPARE],
            y: vec![0.0; count + SPARE],
            entities: vec![0; count + SPARE],
        }
    }

    #[inline(always)]
    fn cell_at(&self, at: Xy) -> [usize; 2] {
        // A whole number added to 2^23 stands in the low bits. Unlike `as`, this is vectorised.
        let along = |axis: usize| {
            let cell = (at[axis] * self.cells_per_unit[axis]).floor();
            let cell = cell.max(0.0).min((self.size[axis] - 1) as f32);
            ((cell + 8_388_608.0).to_bits() & 0x7f_ffff) as usize
        };
        [along(0), along(1)]
    }

    #[inline(always)]
    fn sort(&mut self, positions: &[Xy]) {
        let mut cells = std::mem::take(&mut self.cells);
        for (cell, &at) in cells.iter_mut().zip(positions) {
            let [column, row] = self.cell_at(at);
            *cell = row as u32 * self.size[0] as u32 + column as u32;
        }
        let starts = &mut self.starts[..];
        starts.fill(0);
        cells.iter().for_each(|&cell| starts[cell as usize] += 1);
        let mut end = 0;
        for count in starts.iter_mut() {
            end += *count;
            *count = end;
        }
        let (xs, ys, entities) = (&mut self.x[..], &mut self.y[..], &mut self.entities[..]);
        for ((entity, &cell), &[x, y]) in (0..).zip(&cells).zip(positions) {
            starts[cell as usize] -= 1;
            let entry = starts[cell as usize] as usize;
            (xs[entry], ys[entry], entities[entry]) = (x, y, entity);
        }
        self.cells = cells;
    }

    /// Lists the others that are inside the view and those in its band, and counts both.
    #[inline(always)]
    fn scan<S: Simd, const ROUND: bool>(
        &self,
        simd: S,
        from: Xy,
        sight: Sight,
        inside: &mut [u32],
        in_band: &mut [u32],
    ) -> (usize, usize) {
        let lanes = S::f32s::LEN;
        let lane_numbers = S::i32s::from_fn(simd, |lane| lane as i32);
        let limit = |reach: f32| if ROUND { reach * reach } else { reach };
        let (min, max) = query_box(from, sight);
        let (min, max) = (self.cell_at(min), self.cell_at(max));
        let xs = &self.x[..];
        let (ys, entities) = (&self.y[..xs.len()], &self.entities[..xs.len()]);

        let (mut inside_count, mut band_count) = (0, 0);
        for row in min[1]..max[1] + 1 {
            let mut at = self.starts[row * self.size[0] + min[0]] as usize;
            let end = self.starts[row * self.size[0] + max[0] + 1] as usize;
            while at < end {
                let dx = S::f32s::from_slice(simd, &xs[at..at + lanes]) - from[0];
                let dy = S::f32s::from_slice(simd, &ys[at..at + lanes]) - from[1];
                let found = S::u32s::from_slice(simd, &entities[at..at + lanes]);
                let distance = if ROUND { dx * dx + dy * dy } else { dx.abs().max(dy.abs()) };
                let others = lane_numbers.simd_lt((end - at) as i32) & !found.simd_eq(sight.id);
                let inner = distance.simd_le(limit(sight.reach)) & others;
                let band = (distance.simd_le(limit(sight.reach + BAND)) & others) ^ inner;
                found.compress(inner).store_slice(&mut inside[inside_count..inside_count + lanes]);
                found.compress(band).store_slice(&mut in_band[band_count..band_count + lanes]);
                inside_count += inner.to_bitmask().count_ones() as usize;
                band_count += band.to_bitmask().count_ones() as usize;
                at += lanes;
            }
        }
        (inside_count, band_count)
    }
}

pub struct VectorRescan {
    grid: Grid,
    /// The last tick's sets, and room for the next's. Each is written in the grid's order, so the
    /// next tick reads it almost in sequence.
    sets: [Vec<u32>; 2],
    /// By observer, where its set is.
    spans: Vec<Range<u32>>,
    /// By entity: `stamp` if the current observer saw it, and one more once it has stayed.
    stamps: Vec<u32>,
    stamp: u32,
    in_band: Vec<u32>,
    /// The enters, and then the leaves, of the current observer.
    events: Vec<u32>,
    reader: Reader,
}

impl VectorRescan {
    pub fn boxed(herd: &Herd, row_height: f32) -> Box<dyn Engine> {
        let count = herd.positions.len();
        Box::new(Self {
            grid: Grid::new(herd, row_height),
            sets: Default::default(),
            spans: vec![0..0; herd.sights.len()],
            stamps: vec![0; count],
            stamp: 0,
            in_band: vec![0; count + SPARE],
            events: vec![0; count],
            reader: Reader::new(herd),
        })
    }

    #[inline(always)]
    fn rescan<S: Simd, const ROUND: bool>(&mut self, simd: S, herd: &Herd, digest: &mut Digest) {
        let Self { grid, sets: [last, next], reader, .. } = self;
        let (stamps, events) = (&mut self.stamps[..], &mut self.events[..]);
        let entities = herd.positions.len();
        grid.sort(&herd.positions);

        let mut used = 0;
        for (entry, &observer) in grid.entities[..entities].iter().enumerate() {
            let Some(&sight) = herd.sights.get(observer as usize) else { continue };
            if next.len() < used + entities + SPARE {
                next.resize(used + entities + SPARE, 0);
            }
            let set = &mut next[used..];
            let from = [grid.x[entry], grid.y[entry]];
            let (inside, in_band) =
                grid.scan::<S, ROUND>(simd, from, sight, set, &mut self.in_band);

            let span = &mut self.spans[observer as usize];
            let before = &last[span.start as usize..span.end as usize];
            self.stamp += 2;
            let stamp = self.stamp;
            before.iter().for_each(|&target| stamps[target as usize] = stamp);

            // These loops filter without a branch, since the outcomes are hard to predict.
            let mut enters = 0;
            for &target in &set[..inside] {
                events[enters] = target;
                enters += usize::from(
                    std::mem::replace(&mut stamps[target as usize], stamp + 1) != stamp,
                );
            }
            let mut visible = inside;
            for &target in &self.in_band[..in_band] {
                set[visible] = target;
                visible += usize::from(
                    std::mem::replace(&mut stamps[target as usize], stamp + 1) == stamp,
                );
            }
            events[..enters]
                .iter()
                .for_each(|&target| reader.enter(herd, digest, observer, target));
            if before.len() + enters > visible {
                let mut leaves = 0;
                for &target in before {
                    events[leaves] = target;
                    leaves += usize::from(stamps[target as usize] == stamp);
                }
                events[..leaves]
                    .iter()
                    .for_each(|&target| reader.leave(herd, digest, observer, target));
            }
            reader.visible(herd, digest, observer, set[..visible].iter());
            *span = used as u32..(used + visible) as u32;
            used += visible;
        }
        self.sets.swap(0, 1);
    }
}

impl Engine for VectorRescan {
    fn tick(&mut self, herd: &Herd, digest: &mut Digest) {
        self.reader.begin_tick(herd);
        match herd.load.views {
            Views::Squares => {
                dispatch!(Level::new(), simd => self.rescan::<_, false>(simd, herd, digest))
            }
            _ => dispatch!(Level::new(), simd => self.rescan::<_, true>(simd, herd, digest)),
        }
        self.reader.end_tick(herd, digest);
    }

    fn outbox(&self) -> &Outbox {
        &self.reader.outbox
    }
}
