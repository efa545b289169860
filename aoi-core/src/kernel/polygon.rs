//! A polygon put in place. The targets are turned into its frame, so its points are only read.

use super::Lanes;
use super::wedge::{direction, within_a_turn};
use crate::geometry::Point;

/// Below this square of its length an edge's products underflow, and its neighbours stand for it.
const SHORTEST: f32 = 1e-24;

#[derive(Clone, Copy)]
pub(crate) struct PolygonTest<'a> {
    points: &'a [Point],
    origin: Point,
    ahead: Point,
}

impl<'a> PolygonTest<'a> {
    pub fn new(points: &'a [Point], origin: Point, facing: f32) -> Self {
        let ahead =
            if facing == 0.0 { Point::new(1.0, 0.0) } else { direction(within_a_turn(facing)) };
        Self { points, origin, ahead }
    }

    /// The square of each lane's distance from the outline, or zero if it is inside by the even-odd
    /// rule. Dividing last finds a point that is exactly on an edge to be.
    #[inline(always)]
    pub fn distance_squared<L: Lanes>(&self, x: L, y: L) -> L {
        let (x, y) = self.in_frame(x, y);
        let (zero, mut previous) = (x.splat(0.0), self.points[self.points.len() - 1]);
        let (dx, dy) = (x - x.splat(previous.x), y - x.splat(previous.y));
        let (mut least, mut is_outside) = (dx * dx + dy * dy, !x.none());
        for &next in self.points {
            let (low, high) = if previous.y < next.y { (previous, next) } else { (next, previous) };
            let (edge, square) =
                (Point::new(high.x - low.x, high.y - low.y), low.distance_squared(high));
            previous = next;
            let (dx, dy) = (x - x.splat(low.x), y - x.splat(low.y));
            // These three are distances, times the edge's length.
            let left = x.splat(edge.x) * dy - x.splat(edge.y) * dx;
            let along = x.splat(edge.x) * dx + x.splat(edge.y) * dy;
            let past = along - along.max(zero).min(x.splat(square));
            if square > SHORTEST {
                least = least.min((left * left + past * past) / x.splat(square));
            }
            is_outside =
                is_outside ^ (zero.at_most(dy) & y.below(x.splat(high.y)) & zero.below(left));
        }
        least.only_where(is_outside)
    }

    #[inline(always)]
    fn in_frame<L: Lanes>(&self, x: L, y: L) -> (L, L) {
        let (dx, dy) = (x - x.splat(self.origin.x), y - x.splat(self.origin.y));
        let (cos, sin) = (x.splat(self.ahead.x), x.splat(self.ahead.y));
        (dx * cos + dy * sin, dy * cos - dx * sin)
    }
}
