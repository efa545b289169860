//! Walking sixteen lines of sight from one eye at a time, in `f32`.
//!
//! Each step takes every line one row of tiles farther from the eye, whether up or down. A row's
//! tiles to the left of the eye are the bits of one number, and those to its right are those of another.
//! So the tiles that a line crosses in that row are a mask, and one `and` tells whether any is a wall.

use super::line_of_sight::{floor, in_tiles};
use crate::geometry::Point;
use crate::kernel::{Lanes, WORD, Words, low_bits};
use crate::tables::WallMap;

/// The lines that are walked together.
pub(super) const BUNDLE: usize = 16;
/// How many tiles from the eye's own a line can end, along each axis.
const MOST_TILES: usize = 31;
/// In tiles: more than `f32` loses within that distance.
const DOUBT: f32 = 1e-4;

/// An eye's place among the tiles, with the walls around it.
pub(super) struct Vantage {
    position: Point,
    tile: [i64; 2],
    /// Where it is within that tile.
    offset: [f32; 2],
    tiles_per_unit: f32,
    /// By axis: how many tiles to each side of its own it knows.
    reach: [usize; 2],
    /// The tiles to the left and those to the right, by row. Its own row and column are number
    /// [`MOST_TILES`] on the left, and its column is the lowest bit on the right.
    strips: [[u32; WORD]; 2],
    /// A bit for each number of rows, up or down, at which there is a wall.
    walled_rows: u64,
}

impl Vantage {
    /// For an eye that sees `reach` far. `walls` must have tiles.
    #[inline(always)]
    pub fn new(walls: WallMap<'_>, position: Point, reach: Point) -> Self {
        let (at, tiles_per_unit) = (in_tiles(walls, position), 1.0 / walls.layout.tile());
        let tile = at.map(floor);
        let offset = [0, 1].map(|axis| (at[axis] - tile[axis] as f64) as f32);
        let reach =
            [reach.x, reach.y].map(|it| ((it * tiles_per_unit + 1.0) as usize).min(MOST_TILES));
        Self {
            position,
            tile,
            offset,
            tiles_per_unit,
            reach,
            strips: [[0; WORD]; 2],
            walled_rows: 0,
        }
    }

    #[inline(always)]
    pub fn read_tiles<L: Lanes>(&mut self, simd: L, walls: WallMap<'_>) {
        let ([column, row], [columns, rows]) = (self.tile, self.reach);
        let [left, right] = &mut self.strips;
        let known = MOST_TILES - rows..MOST_TILES + rows + 1;
        walls.strips(column - MOST_TILES as i64, row - rows as i64, &mut left[known.clone()]);
        walls.strips(column, row - rows as i64, &mut right[known]);
        // No line is blocked by the tile on which it starts.
        left[MOST_TILES] &= !(1 << MOST_TILES);
        right[MOST_TILES] &= !1;
        let unknown = MOST_TILES - columns;
        let [walled] = simd.filter(
            u64::MAX,
            #[inline(always)]
            |at| {
                let walls = simd.load_words(left, at) & simd.word(u32::MAX << unknown)
                    | simd.load_words(right, at) & simd.word(u32::MAX >> unknown);
                [simd.word(0).less(walls)]
            },
        );
        self.walled_rows = walled >> MOST_TILES | u64::from((walled as u32).reverse_bits());
    }

    /// For the first `len` lanes: the targets that a wall hides, and those that are too far off, or whose
    /// lines pass too near a tile's edge, to tell.
    #[inline(always)]
    pub fn walk<L: Lanes>(&self, x: L, y: L, len: usize) -> [u64; 2] {
        let (simd, [own_x, own_y]) = (x, self.offset);
        let (zero, half, one) = (simd.splat(0.0), simd.splat(0.5), simd.splat(1.0));
        let (dx, dy) = (x - simd.splat(self.position.x), y - simd.splat(self.position.y));
        // Nothing lies between the eye and its own position.
        let lanes = low_bits(len) & L::bits(zero.below(dx.max_abs(dy)));
        let (goes_left, goes_down) = (dx.below(zero), dy.below(zero));
        // From here on x counts bits of the line's strips, and y counts rows away from the eye.
        let (dx, dy) =
            (dx * simd.splat(self.tiles_per_unit), dy.abs() * simd.splat(self.tiles_per_unit));
        let x0 = simd.splat(own_x) + simd.splat(MOST_TILES as f32).only_where(goes_left);
        let y0 = simd.splat(own_y) + simd.splat(1.0 - 2.0 * own_y).only_where(goes_down);
        let is_known = dx.abs().below(simd.splat(self.reach[0] as f32 - DOUBT))
            & dy.below(simd.splat(self.reach[1] as f32 - DOUBT));
        let is_off_edges = self.offset.iter().all(|it| (DOUBT..1.0 - DOUBT).contains(it));
        let walked = if is_off_edges { lanes & L::bits(is_known) } else { 0 };
        let (dx, dy) = (dx.only_where(is_known), dy.only_where(is_known));

        let (_, end_column) = (x0 + dx).truncate();
        let (whole, end_row) = (y0 + dy).truncate();
        let all_but_end = simd.word(u32::MAX).minus(simd.word(1).shifted_left(end_column));
        // A half if some point of the line that matters is on an edge, and less the farther it stays.
        let mut nearness = (y0 + dy - whole - half).abs();
        let (per_row, mut hits, mut open) = (one / dy, simd.word(0), walked);
        let mut near_bit = simd.word(0);
        let mut edges = self.walled_rows | self.walled_rows << 1;
        while edges != 0 && open != 0 {
            let edge = edges.trailing_zeros() as usize;
            edges &= edges - 1;
            let along = ((simd.splat(edge as f32) - y0) * per_row).max(zero).min(one);
            let x = x0 + along * dx;
            let (whole, column) = x.truncate();
            nearness = nearness.max((x - whole - half).abs());
            let far_bit = simd.word(1).shifted_left(column);
            if let Some(row) = edge.checked_sub(1) {
                let [up, down] = [(MOST_TILES + row) % WORD, (MOST_TILES - row) % WORD];
                let [left, right] = &self.strips;
                let left = simd.word(left[down]).or_else(goes_down, simd.word(left[up]));
                let right = simd.word(right[down]).or_else(goes_down, simd.word(right[up]));
                let (highest, row) = (far_bit.greatest(near_bit), simd.word(row as u32));
                let crossed = highest.plus(highest).minus(far_bit.least(near_bit));
                let walls = crossed & left.or_else(goes_left, right);
                let walls = (walls & all_but_end).or_else(end_row.equals(row), walls);
                hits = hits.or_else(end_row.less(row), hits | walls);
                open &= L::bits(hits.equals(simd.word(0)) & row.less(end_row));
            }
            near_bit = far_bit;
        }
        let margin = simd.splat(DOUBT) * (one + (dx * per_row).abs());
        let sure = walked & L::bits((nearness + margin).below(half));
        [sure & L::bits(simd.word(0).less(hits)), lanes & !sure]
    }
}
