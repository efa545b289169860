//! The wall bitmap, in both versions.

use super::entities::When;
use crate::error::{Error, check_divisor};
use crate::geometry::{Bounds, Point};
use crate::storage::{Column, Storage, WallWords};

/// The most tiles that a heap world's bitmap holds: 16,384 squared.
const MAX_TILES: usize = 1 << 28;

/// Where a wall bitmap lies. Outside it, all is open.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct WallLayout {
    origin: Point,
    tile: f32,
    columns: u32,
    rows: u32,
}

impl WallLayout {
    /// `columns` by `rows` square tiles of side `tile`, with the first one's corner at (0, 0).
    pub const fn new(columns: u32, rows: u32, tile: f32) -> Self {
        Self { origin: Point::new(0.0, 0.0), tile, columns, rows }
    }

    /// Puts the first tile's corner at (x, y).
    pub const fn with_origin(mut self, x: f32, y: f32) -> Self {
        self.origin = Point::new(x, y);
        self
    }

    /// The corner of the first tile.
    pub const fn origin(&self) -> Point {
        self.origin
    }

    /// The side of a tile.
    pub const fn tile(&self) -> f32 {
        self.tile
    }

    /// The tiles along x.
    pub const fn columns(&self) -> u32 {
        self.columns
    }

    /// The tiles along y.
    pub const fn rows(&self) -> u32 {
        self.rows
    }

    /// Checks the numbers as a heap world would.
    pub fn check(&self) -> Result<(), Error> {
        self.origin.check()?;
        check_divisor("walls.tile", self.tile)?;
        self.words(MAX_TILES).map(drop)
    }

    fn words(&self, limit: usize) -> Result<usize, Error> {
        let tiles = u64::from(self.columns) * u64::from(self.rows);
        // A bitmap with no columns must not smuggle in billions of rows.
        if tiles.max(self.rows.max(self.columns).into()) > limit as u64 {
            return Err(Error::Full { table: "wall tiles", limit });
        }
        Ok(tiles.div_ceil(32) as usize)
    }

    fn bit(&self, column: u32, row: u32) -> Option<usize> {
        (column < self.columns && row < self.rows)
            .then(|| row as usize * self.columns as usize + column as usize)
    }
}

/// What the staged edits cover.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(crate) enum WallEdits {
    None,
    /// Tiles within `area`, whose bits are in `words`.
    Some {
        area: Bounds,
        words: [usize; 2],
    },
    All,
}

pub(crate) struct Walls<S: Storage> {
    /// By [`When`], as are the bits.
    layouts: [WallLayout; 2],
    bits: [WallWords<S>; 2],
    pub edits: WallEdits,
}

impl<S: Storage> Walls<S> {
    pub const EMPTY: Self = Self {
        layouts: [WallLayout::new(0, 0, 0.0); 2],
        bits: [Column::EMPTY, Column::EMPTY],
        edits: WallEdits::None,
    };

    #[inline(always)]
    pub fn map(&self, when: When) -> WallMap<'_> {
        WallMap { layout: &self.layouts[when as usize], bits: &self.bits[when as usize] }
    }

    pub fn replace(
        &mut self,
        layout: WallLayout,
        is_wall: &mut dyn FnMut(u32, u32) -> bool,
    ) -> Result<(), Error> {
        layout.check()?;
        let words =
            layout.words(WallWords::<S>::FIXED_ROWS.map_or(MAX_TILES, |words| words * 32))?;
        self.bits.iter_mut().try_for_each(|bits| bits.grow(words))?;
        let bits = &mut self.bits[When::Next as usize];
        bits.fill(0);
        let tiles =
            (0..layout.rows).flat_map(|row| (0..layout.columns).map(move |column| (column, row)));
        for (bit, (column, row)) in tiles.enumerate() {
            bits[bit / 32] |= u32::from(is_wall(column, row)) << (bit % 32);
        }
        self.layouts[When::Next as usize] = layout;
        self.edits = WallEdits::All;
        Ok(())
    }

    pub fn set(&mut self, column: u32, row: u32, wall: bool) -> Result<(), Error> {
        let layout = self.layouts[When::Next as usize];
        let bit = layout.bit(column, row).ok_or(Error::NoSuchTile { column, row })?;
        let word = &mut self.bits[When::Next as usize][bit / 32];
        *word = *word & !(1 << (bit % 32)) | u32::from(wall) << (bit % 32);

        let offset = Point::new(column as f32 * layout.tile, row as f32 * layout.tile);
        let corner = Point::new(layout.origin.x + offset.x, layout.origin.y + offset.y);
        let side = layout.tile + Bounds::rounding(offset.x + offset.y);
        let (tile, word) = (Bounds::around(corner, Point::new(side, side)), bit / 32);
        self.edits = match self.edits {
            WallEdits::None => WallEdits::Some { area: tile, words: [word, word] },
            WallEdits::Some { area, words: [first, last] } => {
                WallEdits::Some { area: area.union(tile), words: [first.min(word), last.max(word)] }
            }
            WallEdits::All => WallEdits::All,
        };
        Ok(())
    }

    #[cfg(feature = "validate")]
    pub fn validate(&self) {
        let [last, next] = When::BOTH.map(|when| self.map(when));
        assert!(last.layout == next.layout && last.words() == next.words());
    }

    pub fn commit(&mut self) {
        let [last, next] = &mut self.bits;
        let words = match core::mem::replace(&mut self.edits, WallEdits::None) {
            WallEdits::None => return,
            WallEdits::Some { words: [first, last], .. } => first..last + 1,
            WallEdits::All => 0..last.len().min(next.len()),
        };
        last[words.clone()].copy_from_slice(&next[words]);
        self.layouts[When::Last as usize] = self.layouts[When::Next as usize];
    }
}

/// One version of the walls, to read.
#[derive(Clone, Copy)]
pub(crate) struct WallMap<'a> {
    pub layout: &'a WallLayout,
    bits: &'a [u32],
}

impl WallMap<'_> {
    /// Whether it has no tiles.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.layout.columns == 0 || self.layout.rows == 0
    }

    /// The tiles row by row, each word from its low bit.
    pub fn words(&self) -> &[u32] {
        &self.bits[..(self.layout.columns as usize * self.layout.rows as usize).div_ceil(32)]
    }

    #[inline]
    pub fn is_wall(&self, column: u32, row: u32) -> bool {
        self.layout.bit(column, row).is_some_and(|bit| self.bits[bit / 32] >> (bit % 32) & 1 != 0)
    }

    /// Fills `strips` with the 32 tiles from `column` on, for one row after another from `row` on. The
    /// first tile is in the low bit. Outside, all is open.
    #[inline(always)]
    pub fn strips(&self, column: i64, row: i64, strips: &mut [u32]) {
        let (columns, len) = (i64::from(self.layout.columns), strips.len() as i64);
        let [first, past] = [column.max(0), (column + 32).min(columns)];
        let rows = (-row).max(0)..len.min(i64::from(self.layout.rows) - row);
        strips.fill(0);
        if first >= past || rows.is_empty() {
            return;
        }
        let (mut bit, within) =
            (((row + rows.start) * columns + first) as usize, (1 << (past - first)) - 1);
        for strip in &mut strips[rows.start as usize..rows.end as usize] {
            let tiles = match self.bits[bit / 32..] {
                [low, high, ..] => u64::from(high) << 32 | u64::from(low),
                _ => self.bits[bit / 32].into(),
            };
            *strip = ((tiles >> (bit % 32) & within) << (first - column)) as u32;
            bit += columns as usize;
        }
    }

    /// One row of [`strips`](Self::strips).
    #[inline(always)]
    pub fn strip(&self, column: i64, row: i64) -> u32 {
        let mut strip = [0];
        self.strips(column, row, &mut strip);
        strip[0]
    }
}
