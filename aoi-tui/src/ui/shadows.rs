//! The parts of the views that walls hide. This only draws; the core decides who is seen.

use aoi_core::{Point, WallLayout, World};

use super::outline::Outline;

/// A place that sight starts from.
pub struct Eye {
    pub position: Point,
    pub view: Outline,
    pub is_blocked_by_walls: bool,
}

/// Whether `at` is within a view, and yet walls hide it from every eye.
pub fn is_in_shadow(world: &World, eyes: &[Eye], at: Point) -> bool {
    let Some(walls) = world.wall_layout() else { return false };
    let mut in_range = eyes.iter().filter(|eye| eye.view.contains(at)).peekable();
    in_range.peek().is_some()
        && in_range.all(|eye| eye.is_blocked_by_walls && is_blocked(world, walls, eye.position, at))
}

/// Walks the tiles between two points, one edge at a time.
fn is_blocked(world: &World, walls: WallLayout, from: Point, to: Point) -> bool {
    let (origin, counts) = (walls.origin(), [walls.columns(), walls.rows()].map(f64::from));
    let in_tiles =
        |at: Point| [at.x - origin.x, at.y - origin.y].map(|it| f64::from(it / walls.tile()));
    let (from, to) = (in_tiles(from), in_tiles(to));
    let (mut tile, last) = (from.map(f64::floor), to.map(f64::floor));
    let steps = (last[0] - tile[0]).abs() + (last[1] - tile[1]).abs();
    // The bound spares a long walk from an eye that is far outside the walls.
    for _ in 1..steps.min(4.0 * (counts[0] + counts[1])) as usize {
        let share_to_edge = |axis: usize| {
            let edge = tile[axis] + f64::from(to[axis] > from[axis]);
            if tile[axis] == last[axis] {
                f64::INFINITY
            } else {
                (edge - from[axis]) / (to[axis] - from[axis])
            }
        };
        let axis = usize::from(share_to_edge(1) < share_to_edge(0));
        tile[axis] += (to[axis] - from[axis]).signum();
        if tile[0] >= 0.0 && tile[1] >= 0.0 && world.is_wall(tile[0] as u32, tile[1] as u32) {
            return true;
        }
    }
    false
}
