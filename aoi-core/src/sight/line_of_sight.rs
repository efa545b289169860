//! Whether a wall lies between two points.
//!
//! [`is_blocked`] decides. [`Vantage`] gives the same answers for a block at a time in `f32`, and
//! asks it about the few segments that pass too near a tile's edge to tell.

use core::ops::Range;

use crate::geometry::{Point, larger, smaller};
use crate::kernel::{BLOCK, Bits, Lanes, Words, lane_of};
use crate::tables::{Positions, WallMap};

/// In tiles: how far inside a tile a position on its edge counts as being.
const HAIR: f64 = 1.0 / 1_048_576.0;
/// In tiles: more than `f32` loses within one strip.
const DOUBT: f32 = 1e-4;
/// The columns of a strip, less one for a shift to spare, and the most rows that lanes walk.
const MOST_COLUMNS: f32 = 31.0;
const MOST_ROWS: usize = 32;

fn in_tiles(walls: WallMap<'_>, point: Point) -> [f64; 2] {
    let (origin, tile) = (walls.layout.origin(), f64::from(walls.layout.tile()));
    [(point.x, origin.x), (point.y, origin.y)]
        .map(|(at, origin)| (f64::from(at) - f64::from(origin)) / tile)
}

/// Moves a position that is exactly on an edge into an open tile that it touches. Collision code
/// puts entities on a wall's face, and they must neither see through it nor go blind.
fn off_edges(walls: WallMap<'_>, [x, y]: [f64; 2]) -> [f64; 2] {
    let (column, row) = (floor(x), floor(y));
    let on_edge = [column as f64 == x, row as f64 == y];
    if on_edge == [false; 2] {
        return [x, y];
    }
    let touches = |back: &[bool; 2]| (on_edge[0] || !back[0]) && (on_edge[1] || !back[1]);
    let is_open = |back: &[bool; 2]| {
        walls.strip(column - i64::from(back[0]), row - i64::from(back[1])) & 1 == 0
    };
    let tiles = [[false, false], [true, false], [false, true], [true, true]];
    let back = tiles.into_iter().filter(touches).find(is_open).unwrap_or([false; 2]);
    let shift = |axis: usize| match (on_edge[axis], back[axis]) {
        (false, _) => 0.0,
        (true, false) => HAIR,
        (true, true) => -HAIR,
    };
    [x + shift(0), y + shift(1)]
}

/// Whether the segment touches a wall tile, at an edge or corner too, other than its end tiles.
pub(super) fn is_blocked(walls: WallMap<'_>, a: Point, b: Point) -> bool {
    let (columns, rows) = (walls.layout.columns(), walls.layout.rows());
    if columns == 0 || rows == 0 {
        return false;
    }
    let [a, b] = [a, b].map(|point| off_edges(walls, in_tiles(walls, point)));
    // Always walking from the lesser end makes the test symmetric, rounding included.
    let [[x0, y0], [x1, y1]] = if (a[1], a[0]) <= (b[1], b[0]) { [a, b] } else { [b, a] };
    let ends = [(floor(x0), floor(y0)), (floor(x1), floor(y1))];
    // Multiplying first is exact wherever the segment passes through a corner.
    let x_at = |y: f64| match y {
        y if y <= y0 => x0,
        y if y >= y1 => x1,
        y => x0 + (y - y0) * (x1 - x0) / (y1 - y0),
    };

    let crossed = touched(y0, y1, rows);
    let mut from = x_at(crossed.start as f64);
    for row in crossed {
        let to = x_at((row + 1) as f64);
        let mut span =
            if x0 < x1 { touched(from, to, columns) } else { touched(to, from, columns) };
        let len = span.end - span.start;
        let is_open =
            (0..32).contains(&len) && walls.strip(span.start, row) & ((1 << len) - 1) == 0;
        let blocks =
            |column| walls.is_wall(column as u32, row as u32) && !ends.contains(&(column, row));
        if !is_open && span.any(blocks) {
            return true;
        }
        from = to;
    }
    false
}

/// Whether a point `reach` to either side of `target` is clear both from it and from `eye`.
pub(super) fn is_shoulder_clear(walls: WallMap<'_>, eye: Point, target: Point, reach: f32) -> bool {
    let distance = eye.distance(target);
    let across = Point::new((eye.y - target.y) / distance, (target.x - eye.x) / distance);
    let is_clear = |reach: f32| {
        let shoulder = Point::new(target.x + reach * across.x, target.y + reach * across.y);
        !is_blocked(walls, eye, shoulder) && !is_blocked(walls, target, shoulder)
    };
    distance > 0.0 && (is_clear(reach) || is_clear(-reach))
}

/// The tiles of `0..count` whose closed interval meets `low..=high`.
#[inline(always)]
fn touched(low: f64, high: f64, count: u32) -> Range<i64> {
    (-floor(-low) - 1).max(0)..(floor(high) + 1).min(count.into())
}

#[inline(always)]
fn floor(value: f64) -> i64 {
    let truncated = value as i64;
    truncated - i64::from(truncated as f64 > value)
}

/// An eye's place among the tiles.
pub(super) struct Vantage {
    position: Point,
    tile: [i64; 2],
    /// Where it is within that tile.
    offset: [f32; 2],
    tiles_per_unit: f32,
}

impl Vantage {
    /// `None` if there are no tiles.
    #[inline]
    pub fn new(walls: WallMap<'_>, position: Point) -> Option<Self> {
        if walls.layout.columns().min(walls.layout.rows()) == 0 {
            return None;
        }
        let at = in_tiles(walls, position);
        let tile = at.map(floor);
        let offset = [0, 1].map(|axis| (at[axis] - tile[axis] as f64) as f32);
        Some(Self { position, tile, offset, tiles_per_unit: 1.0 / walls.layout.tile() })
    }

    /// Those of `lanes` that a wall hides. All sixteen segments are walked at once, a row of tiles
    /// at a time.
    #[inline(always)]
    pub fn blocked<L: Lanes>(
        &self,
        like: L,
        walls: WallMap<'_>,
        targets: Positions<'_>,
        block: usize,
        lanes: u16,
    ) -> u16 {
        let scale = like.splat(self.tiles_per_unit);
        let dx = (like.load(targets.x, block * BLOCK) - like.splat(self.position.x)) * scale;
        let dy = (like.load(targets.y, block * BLOCK) - like.splat(self.position.y)) * scale;
        // The tiles that the segments span, counted from the eye's.
        let span = |[least, greatest]: [f32; 2], offset: f32| {
            let first = floor((offset + smaller(least, 0.0) - DOUBT).into()) as f32;
            (first, offset + larger(greatest, 0.0) + DOUBT - first)
        };
        let (left, width) = span(dx.range(lanes), self.offset[0]);
        let (bottom, height) = span(dy.range(lanes), self.offset[1]);
        let is_clear_of_edges = |offset: &f32| (DOUBT..1.0 - DOUBT).contains(offset);
        if !(width < MOST_COLUMNS
            && height < MOST_ROWS as f32
            && self.offset.iter().all(is_clear_of_edges))
        {
            return self.blocked_one_by_one(walls, targets, block, lanes);
        }

        let (mut strips, mut walled_rows) = ([0; MOST_ROWS], 0_u64);
        let (columns, own_tile) = (u32::MAX >> (31 - width as u32), 1 << -left as u32);
        for (row, strip) in strips[..=height as usize].iter_mut().enumerate() {
            *strip = walls
                .strip(self.tile[0] + left as i64, self.tile[1] + bottom as i64 + row as i64)
                & columns;
            *strip &= if row == -bottom as usize { !own_tile } else { u32::MAX };
            walled_rows |= u64::from(*strip != 0) << row;
        }
        if walled_rows == 0 {
            return 0;
        }

        let [x0, y0] = [self.offset[0] - left, self.offset[1] - bottom];
        let (zero, half, one) = (like.splat(0.0), like.splat(0.5), like.splat(1.0));
        let (_, end_column) = (like.splat(x0) + dx).truncate();
        let (whole, end_row) = (like.splat(y0) + dy).truncate();
        let mut nearest_edge = (like.splat(y0) + dy - whole - half).abs();
        let all_but_end = like.word(u32::MAX).minus(like.word(1).shifted_left(end_column));
        let per_row = one / dy;
        let mut hits = like.word(0);
        // How far along each segment meets the lower edge of the row, and in which column.
        let (mut lower_along, mut lower_bit) = (zero, like.word(0));
        let mut edges = walled_rows | walled_rows << 1;
        while edges != 0 {
            let edge = edges.trailing_zeros() as usize;
            edges &= edges - 1;
            let along = (like.splat(edge as f32 - y0) * per_row).max(zero).min(one);
            let x = like.splat(x0) + along * dx;
            let (whole, column) = x.truncate();
            nearest_edge = nearest_edge.max((x - whole - half).abs());
            let bit = like.word(1).shifted_left(column);
            if let Some(row) = edge.checked_sub(1) {
                let highest = bit.greatest(lower_bit);
                let walls = highest.plus(highest).minus(bit.least(lower_bit))
                    & like.word(strips[row % MOST_ROWS]);
                let walls =
                    (walls & all_but_end).or_else(end_row.equals(like.word(row as u32)), walls);
                hits = (hits | walls).or_else(zero.below((along - lower_along).abs()), hits);
            }
            (lower_along, lower_bit) = (along, bit);
        }
        let margin = like.splat(DOUBT) * (one + (dx * per_row).abs());
        let masks = [like.word(0).less(hits), (nearest_edge + margin).below(half)];
        let [blocked, sure] = like.filter(
            block,
            lanes,
            #[inline(always)]
            |_| masks,
        );
        match lanes & !sure {
            0 => blocked,
            doubtful => blocked & sure | self.blocked_one_by_one(walls, targets, block, doubtful),
        }
    }

    #[inline(never)]
    fn blocked_one_by_one(
        &self,
        walls: WallMap<'_>,
        targets: Positions<'_>,
        block: usize,
        lanes: u16,
    ) -> u16 {
        let is_hidden = |&target: &u32| is_blocked(walls, self.position, targets.get(target));
        Bits::of(block, lanes).filter(is_hidden).map(lane_of).sum()
    }
}
