//! Whether a wall lies between two points.
//!
//! [`is_blocked`] decides. A [`Vantage`] gives the same answers for sixteen targets at a time, and
//! leaves to it the few segments that it cannot tell.

use core::ops::Range;

use super::eye::Zones;
use super::place::Look;
use super::vantage::{BUNDLE, Vantage};
use crate::geometry::Point;
use crate::kernel::{Bits, Lanes, Slots, WORD, lanes_of};
use crate::tables::WallMap;
use crate::tuning::FEW_LINES;

/// In tiles: how far inside a tile a position on its edge counts as being.
const HAIR: f64 = 1.0 / 1_048_576.0;

impl<L: Lanes> Look<'_, L> {
    /// Takes the candidates that a wall hides out of `zones`.
    #[inline(always)]
    pub(super) fn narrow_by_walls(&self, zones: &mut [Zones]) {
        let Self { simd, eye, .. } = *self;
        let walls = eye.sight.walls[eye.when as usize];
        if !eye.archetype.view.line_of_sight() || walls.is_empty() {
            return;
        }
        // A hidden target leaves the wider zone first, and the narrower one at the end.
        zones.iter_mut().for_each(|zones| zones[1] |= zones[0]);
        let targets: u32 = zones.iter().map(|zones| zones[1].count_ones()).sum();
        if L::WIDTH == BUNDLE && targets > FEW_LINES {
            simd.outlined(
                #[inline(always)]
                || self.hide_in_bundles(walls, zones),
            );
        } else {
            for (word, [_, wider]) in zones.iter_mut().enumerate() {
                let hidden = lanes_of(word, *wider).filter(|&lane| self.is_hidden(lane, false));
                *wider ^= hidden.map(|lane| 1 << (lane % WORD)).sum::<u64>();
            }
        }
        zones.iter_mut().for_each(|zones| zones[0] &= zones[1]);
    }

    #[inline(always)]
    fn hide_in_bundles(&self, walls: WallMap<'_>, zones: &mut [Zones]) {
        let Self { simd, eye, candidates } = *self;
        let mut vantage = Vantage::new(walls, eye.position, eye.archetype.reach);
        vantage.read_tiles(simd, walls);
        let mut columns = [[0; 3 * WORD]; 3];
        let mut words = candidates.places.iter().enumerate().peekable();
        while words.peek().is_some() {
            // Few lanes of a word are in view, so their targets are first packed side by side.
            let [mut lanes, mut x, mut y] = columns.each_mut().map(|column| Slots::new(column));
            while let Some((word, places)) = words.next_if(|_| lanes.len <= 2 * WORD) {
                lanes.push_numbers(simd, word * WORD, zones[word][1]);
                x.push_chosen(simd, bytemuck::cast_slice(&places.x), zones[word][1]);
                y.push_chosen(simd, bytemuck::cast_slice(&places.y), zones[word][1]);
            }
            for (lanes, at) in lanes.as_slice().chunks(BUNDLE).zip((0..).step_by(BUNDLE)) {
                let x = simd.load(bytemuck::cast_slice(x.room), at);
                let y = simd.load(bytemuck::cast_slice(y.room), at);
                let [blocked, doubtful] = vantage.walk(x, y, lanes.len());
                let mut hidden = if eye.archetype.view.peek().is_some() { 0 } else { blocked };
                for index in Bits(doubtful | blocked & !hidden) {
                    let is_blocked = blocked >> index & 1 != 0;
                    hidden |= u64::from(self.is_hidden(lanes[index] as usize, is_blocked)) << index;
                }
                // How many are hidden is hard to predict, so every lane takes its turn.
                for (index, &lane) in lanes.iter().enumerate() {
                    zones[lane as usize / WORD][1] &=
                        !((hidden >> index & 1) << (lane as usize % WORD));
                }
            }
        }
    }

    /// Whether walls hide both the centre of one candidate, which may be known, and its shoulders.
    #[inline(never)]
    fn is_hidden(&self, lane: usize, is_centre_hidden: bool) -> bool {
        let Self { eye, candidates, .. } = *self;
        let (walls, places) = (eye.sight.walls[eye.when as usize], &candidates.places[lane / WORD]);
        let target = Point::new(places.x[lane % WORD], places.y[lane % WORD]);
        let peeks_at_it = |peek: f32| {
            let details = candidates.details.get(lane / WORD).filter(|it| it.bodies != 0);
            let body = details.map_or(0.0, |it| it.radius[lane % WORD]);
            is_shoulder_clear(walls, eye.position, target, body + peek)
        };
        (is_centre_hidden || is_blocked(walls, eye.position, target))
            && !eye.archetype.view.peek().is_some_and(peeks_at_it)
    }
}

pub(super) fn in_tiles(walls: WallMap<'_>, point: Point) -> [f64; 2] {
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
    if walls.is_empty() {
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
pub(super) fn floor(value: f64) -> i64 {
    let truncated = value as i64;
    truncated - i64::from(truncated as f64 > value)
}
