//! Whether a path touches a wall. Sight is more lenient: it passes corners, and reaches into walls.

use std::ops::Range;

use aoi_core::{Point, World};

/// In tiles: how much of a path's start does not count, so that one who stands against a wall can step away.
const HAIR: f64 = 1e-7;

/// Of `count` tiles in a line, those that touch the stretch between two places, in tiles.
fn touched([a, b]: [f64; 2], count: u32) -> Range<u32> {
    (a.min(b).ceil() - 1.0) as u32..count.min((a.max(b).floor() + 1.0) as u32)
}

/// By the walls as staged. A tile that `from` lies inside does not count, so that nobody is walled in.
pub(super) fn touches_wall(core: &World, from: Point, to: Point) -> bool {
    let Some(layout) = core.wall_layout().filter(|_| from != to) else { return false };
    let in_tiles =
        |at: f32, origin: f32| (f64::from(at) - f64::from(origin)) / f64::from(layout.tile());
    let [[x, y], [end_x, end_y]] =
        [from, to].map(|it| [in_tiles(it.x, layout.origin().x), in_tiles(it.y, layout.origin().y)]);
    let (dx, dy) = (end_x - x, end_y - y);
    // A share of the path is 0 at its start, and 1 at its end.
    let first = (HAIR / dx.hypot(dy)).min(1.0);
    let is_inside = |at: f64, tile: u32| f64::from(tile) < at && at < f64::from(tile) + 1.0;
    touched([x + first * dx, end_x], layout.columns()).any(|column| {
        let share = |edge| ((f64::from(edge) - x) / dx).clamp(first, 1.0);
        let shares = if dx == 0.0 { [first, 1.0] } else { [column, column + 1].map(share) };
        touched(shares.map(|share| y + share * dy), layout.rows())
            .any(|row| core.is_wall(column, row) && !(is_inside(x, column) && is_inside(y, row)))
    })
}

#[cfg(test)]
mod tests {
    use aoi_core::WallLayout;

    use super::*;

    /// In whole numbers: neither an axis nor the path's own line keeps the path and the tile apart.
    fn meets([[x, y], [end_x, end_y]]: [[i64; 2]; 2], [left, top]: [i64; 2], side: i64) -> bool {
        let corners = [[0, 0], [0, side], [side, 0], [side, side]];
        let turns =
            corners.map(|[a, b]| (end_x - x) * (top + b - y) - (end_y - y) * (left + a - x));
        let overlaps = |a: i64, b: i64, low: i64| a.min(b) <= low + side && a.max(b) >= low;
        overlaps(x, end_x, left)
            && overlaps(y, end_y, top)
            && !(turns.iter().all(|&it| it > 0) || turns.iter().all(|&it| it < 0))
    }

    #[test]
    fn a_path_touches_the_tiles_that_it_has_a_point_in_after_its_start() {
        let (mut rng, mut core) = (fastrand::Rng::with_seed(1), World::new());
        let walls = Vec::from_iter((0..12).map(|_| [rng.u32(..8), rng.u32(..8)]));
        let layout = WallLayout::new(8, 8, 4.0).with_origin(-4.0, 8.0);
        core.set_walls(layout, |column, row| walls.contains(&[column, row])).unwrap();
        for _ in 0..50_000 {
            let [from, to] = [(); 2].map(|()| [rng.i64(-12..36), rng.i64(0..48)]);
            // In thousandths, the path begins just after its start.
            let path = [[0, 1].map(|it| 999 * from[it] + to[it]), to.map(|it| 1_000 * it)];
            let expected = walls.iter().any(|&[column, row]| {
                let corner = [4 * i64::from(column) - 4, 4 * i64::from(row) + 8];
                let holds_start =
                    [0, 1].iter().all(|&it| (1..4).contains(&(from[it] - corner[it])));
                from != to && !holds_start && meets(path, corner.map(|it| 1_000 * it), 4_000)
            });
            let [start, end] = [from, to].map(|[x, y]| Point::new(x as f32, y as f32));
            assert_eq!(touches_wall(&core, start, end), expected, "{from:?} to {to:?}");
        }
    }
}
