//! Whether a wall lies between two points.
//!
//! [`is_blocked`] decides. [`Vantage`] gives the same answers for sixteen targets at a time in `f32`,
//! and asks it about the few segments that pass too near a tile's edge to tell.

use core::ops::Range;

use super::eye::Zones;
use super::place::Look;
use crate::geometry::{Point, larger, smaller};
use crate::kernel::{Bits, Lanes, WORD, Words, low_bits};
use crate::tables::WallMap;

/// In tiles: how far inside a tile a position on its edge counts as being.
const HAIR: f64 = 1.0 / 1_048_576.0;
/// In tiles: more than `f32` loses within one strip.
const DOUBT: f32 = 1e-4;
/// The columns of a strip, less one for a shift to spare, and the most rows that lanes walk.
const MOST_COLUMNS: f32 = 31.0;
const MOST_ROWS: usize = 32;

/// The targets that are walked together.
const BUNDLE: usize = 16;
const LANE_NUMBERS: [u32; BUNDLE] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// Targets that lie the same way from an eye, so that their lines cross few rows of tiles.
#[derive(Clone, Copy)]
struct Bundle {
    x: [f32; BUNDLE],
    y: [f32; BUNDLE],
    lanes: [u32; BUNDLE],
    len: usize,
}

impl<L: Lanes> Look<'_, L> {
    /// Takes the candidates that a wall hides out of `zones`.
    #[inline(always)]
    pub(super) fn narrow_by_walls(&self, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let walls = eye.sight.walls[eye.when as usize];
        let Some(vantage) =
            eye.archetype.view.line_of_sight().then(|| Vantage::new(walls, eye.position)).flatten()
        else {
            return;
        };
        let mut quadrants =
            [Bundle { x: [0.0; BUNDLE], y: [0.0; BUNDLE], lanes: [0; BUNDLE], len: 0 }; 4];
        let Point { x: own_x, y: own_y } = eye.position;
        for (word, places) in candidates.places.iter().enumerate() {
            // A hidden target leaves the wider zone first, and the narrower one at the end.
            zones[word][1] |= zones[word][0];
            let [left, right, below, above] = simd.filter(
                zones[word][1],
                #[inline(always)]
                |at| {
                    let (x, y, own_x, own_y) = (
                        simd.load(&places.x, at),
                        simd.load(&places.y, at),
                        simd.splat(own_x),
                        simd.splat(own_y),
                    );
                    [x.below(own_x), own_x.below(x), y.below(own_y), own_y.below(y)]
                },
            );
            // Nothing lies between the eye and its own position.
            for lane in Bits(left | right | below | above) {
                let bundle = &mut quadrants[(left >> lane & 1 | (below >> lane & 1) << 1) as usize];
                let at = bundle.len % BUNDLE;
                (bundle.x[at], bundle.y[at], bundle.lanes[at]) =
                    (places.x[lane], places.y[lane], (word * WORD + lane) as u32);
                bundle.len += 1;
                if bundle.len == BUNDLE {
                    self.hide(&vantage, bundle, zones);
                }
            }
        }
        for bundle in quadrants.iter_mut().filter(|bundle| bundle.len > 0) {
            self.hide(&vantage, bundle, zones);
        }
        zones.iter_mut().for_each(|zones| zones[0] &= zones[1]);
    }

    /// Takes those of `bundle` that a wall hides out of the wider of `zones`, and empties the bundle.
    #[inline(always)]
    fn hide(&self, vantage: &Vantage, bundle: &mut Bundle, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        simd.outlined(
            #[inline(always)]
            || {
                let walls = eye.sight.walls[eye.when as usize];
                let mut blocked = vantage.blocked(simd, walls, bundle);
                if let Some(peek) = eye.archetype.view.peek() {
                    for index in Bits(blocked) {
                        let (lane, target) = (
                            bundle.lanes[index] as usize,
                            Point::new(bundle.x[index], bundle.y[index]),
                        );
                        let details =
                            candidates.details.get(lane / WORD).filter(|it| it.bodies != 0);
                        let reach = details.map_or(0.0, |it| it.radius[lane % WORD]) + peek;
                        blocked ^= u64::from(is_shoulder_clear(walls, eye.position, target, reach))
                            << index;
                    }
                }
                // How many are hidden is hard to predict, so every lane takes its turn.
                for (index, &lane) in bundle.lanes.iter().enumerate() {
                    zones[lane as usize / WORD][1] &=
                        !((blocked >> index & 1) << (lane as usize % WORD));
                }
            },
        );
        bundle.len = 0;
    }
}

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
    if walls.layout.columns().min(walls.layout.rows()) == 0 {
        return false;
    }
    let ends = [a, b].map(|point| off_edges(walls, in_tiles(walls, point)));
    touches_wall(walls, ends, ends)
}

/// Whether the segment touches a wall tile other than those on which the two of `exempt` stand.
/// All are in tiles, and off edges.
fn touches_wall(walls: WallMap<'_>, [a, b]: [[f64; 2]; 2], exempt: [[f64; 2]; 2]) -> bool {
    let (columns, rows) = (walls.layout.columns(), walls.layout.rows());
    // Always walking from the lesser end makes the test symmetric, rounding included.
    let [[x0, y0], [x1, y1]] = if (a[1], a[0]) <= (b[1], b[0]) { [a, b] } else { [b, a] };
    let exempt = exempt.map(|[x, y]| (floor(x), floor(y)));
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
            |column| walls.is_wall(column as u32, row as u32) && !exempt.contains(&(column, row));
        if !is_open && span.any(blocks) {
            return true;
        }
        from = to;
    }
    false
}

/// Whether a point `reach` to either side of `target` is clear both from it and from `eye`. Only
/// their own two tiles are exempt, so a shoulder that lies in a wall is not clear.
fn is_shoulder_clear(walls: WallMap<'_>, eye: Point, target: Point, reach: f32) -> bool {
    let among_tiles = |point| off_edges(walls, in_tiles(walls, point));
    let ends = [eye, target].map(among_tiles);
    let distance = eye.distance(target);
    let across = Point::new((eye.y - target.y) / distance, (target.x - eye.x) / distance);
    let is_clear = |reach: f32| {
        let shoulder = Point::new(target.x + reach * across.x, target.y + reach * across.y);
        ends.iter().all(|&end| !touches_wall(walls, [end, among_tiles(shoulder)], ends))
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
struct Vantage {
    position: Point,
    tile: [i64; 2],
    /// Where it is within that tile.
    offset: [f32; 2],
    tiles_per_unit: f32,
}

impl Vantage {
    /// `None` if there are no tiles.
    #[inline]
    fn new(walls: WallMap<'_>, position: Point) -> Option<Self> {
        if walls.layout.columns().min(walls.layout.rows()) == 0 {
            return None;
        }
        let at = in_tiles(walls, position);
        let tile = at.map(floor);
        let offset = [0, 1].map(|axis| (at[axis] - tile[axis] as f64) as f32);
        Some(Self { position, tile, offset, tiles_per_unit: 1.0 / walls.layout.tile() })
    }

    /// A bit for each target of `bundle` that a wall hides. All of their segments are walked at once,
    /// a row of tiles at a time.
    #[inline(always)]
    fn blocked<L: Lanes>(&self, simd: L, walls: WallMap<'_>, bundle: &Bundle) -> u64 {
        let lanes = low_bits(bundle.len);
        if L::WIDTH != BUNDLE {
            return self.blocked_one_by_one(walls, bundle, lanes);
        }
        let scale = simd.splat(self.tiles_per_unit);
        let is_used = simd.load_words(&LANE_NUMBERS, 0).less(simd.word(bundle.len as u32));
        let dx =
            ((simd.load(&bundle.x, 0) - simd.splat(self.position.x)) * scale).only_where(is_used);
        let dy =
            ((simd.load(&bundle.y, 0) - simd.splat(self.position.y)) * scale).only_where(is_used);
        // The tiles that the segments span, counted from the eye's.
        let span = |[least, greatest]: [f32; 2], offset: f32| {
            let start = offset + smaller(least, 0.0) - DOUBT;
            let first = if start < 0.0 { (start as i32).saturating_sub(1) } else { 0 };
            (first, offset + larger(greatest, 0.0) + DOUBT - first as f32)
        };
        let (left, width) = span(dx.range(), self.offset[0]);
        let (bottom, height) = span(dy.range(), self.offset[1]);
        let is_clear_of_edges = |offset: &f32| (DOUBT..1.0 - DOUBT).contains(offset);
        if !(width < MOST_COLUMNS
            && height < MOST_ROWS as f32
            && self.offset.iter().all(is_clear_of_edges))
        {
            return self.blocked_one_by_one(walls, bundle, lanes);
        }

        let (mut strips, columns) = ([0; MOST_ROWS], u32::MAX >> (31 - width as i32));
        walls.strips(
            self.tile[0] + i64::from(left),
            self.tile[1] + i64::from(bottom),
            &mut strips[..=height as i32 as usize],
        );
        strips[-bottom as usize] &= !(1 << -left);
        let mut walled_rows = [0];
        for at in (0..MOST_ROWS).step_by(BUNDLE) {
            let tiles = simd.load_words(&strips, at) & simd.word(columns);
            tiles.store(&mut strips, at);
            L::note(&mut walled_rows, [simd.word(0).less(tiles)], at);
        }
        let [walled_rows] = walled_rows;
        if walled_rows == 0 {
            return 0;
        }

        let [x0, y0] = [self.offset[0] - left as f32, self.offset[1] - bottom as f32];
        let (zero, half, one) = (simd.splat(0.0), simd.splat(0.5), simd.splat(1.0));
        let (_, end_column) = (simd.splat(x0) + dx).truncate();
        let (whole, end_row) = (simd.splat(y0) + dy).truncate();
        let mut nearest_edge = (simd.splat(y0) + dy - whole - half).abs();
        let all_but_end = simd.word(u32::MAX).minus(simd.word(1).shifted_left(end_column));
        let per_row = one / dy;
        let mut hits = simd.word(0);
        // How far along each segment meets the lower edge of the row, and in which column.
        let (mut lower_along, mut lower_bit) = (zero, simd.word(0));
        let mut edges = walled_rows | walled_rows << 1;
        // It can stop once a wall hides every target.
        while edges != 0 && L::bits(hits.equals(simd.word(0)) & is_used) != 0 {
            let edge = edges.trailing_zeros() as usize;
            edges &= edges - 1;
            let along = (simd.splat(edge as f32 - y0) * per_row).max(zero).min(one);
            let x = simd.splat(x0) + along * dx;
            let (whole, column) = x.truncate();
            nearest_edge = nearest_edge.max((x - whole - half).abs());
            let bit = simd.word(1).shifted_left(column);
            if let Some(row) = edge.checked_sub(1) {
                let highest = bit.greatest(lower_bit);
                let walls = highest.plus(highest).minus(bit.least(lower_bit))
                    & simd.word(strips[row % MOST_ROWS]);
                let walls =
                    (walls & all_but_end).or_else(end_row.equals(simd.word(row as u32)), walls);
                hits = (hits | walls).or_else(zero.below((along - lower_along).abs()), hits);
            }
            (lower_along, lower_bit) = (along, bit);
        }
        let margin = simd.splat(DOUBT) * (one + (dx * per_row).abs());
        let (blocked, sure) =
            (L::bits(simd.word(0).less(hits)), L::bits((nearest_edge + margin).below(half)));
        match lanes & !sure {
            0 => blocked & lanes,
            doubtful => blocked & lanes & sure | self.blocked_one_by_one(walls, bundle, doubtful),
        }
    }

    #[inline(never)]
    fn blocked_one_by_one(&self, walls: WallMap<'_>, bundle: &Bundle, lanes: u64) -> u64 {
        let is_hidden =
            |&it: &usize| is_blocked(walls, self.position, Point::new(bundle.x[it], bundle.y[it]));
        Bits(lanes).filter(is_hidden).map(|it| 1 << it).sum()
    }
}
