//! A polygon put in place. The targets are turned into its frame, so its points are only read.

use super::Lanes;
use super::wedge::{direction, within_a_turn};
use crate::geometry::{Point, smaller};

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

    /// For each margin, the lanes that are inside by the even-odd rule or that near to the outline.
    /// Nothing is divided, so a point that is exactly on an edge is found to be.
    #[inline(always)]
    pub fn covers<L: Lanes, const N: usize>(&self, x: L, y: L, margins: [L; N]) -> [L::Mask; N] {
        let (x, y) = self.in_frame(x, y);
        let (zero, mut is_odd, mut near) = (x.splat(0.0), x.none(), [x.none(); N]);
        let mut from = self.points[self.points.len() - 1];
        for &to in self.points {
            let edge = Point::new(to.x - from.x, to.y - from.y);
            let (dx, dy) = (x - x.splat(from.x), y - x.splat(from.y));
            // Both are in units of the edge's length.
            let leftward = x.splat(edge.x) * dy - x.splat(edge.y) * dx;
            let along = x.splat(edge.x) * dx + x.splat(edge.y) * dy;

            let (low, high, side) =
                if from.y < to.y { (from.y, to.y, 1.0) } else { (to.y, from.y, -1.0) };
            let crosses = x.splat(low).at_most(y)
                & y.below(x.splat(high))
                & zero.below(leftward * x.splat(side));
            is_odd = (is_odd | crosses) & !(is_odd & crosses);

            let squared_length = x.splat(edge.x * edge.x + edge.y * edge.y);
            let is_beside = zero.below(along) & along.below(squared_length);
            for (near, margin) in near.iter_mut().zip(margins) {
                *near = *near
                    | (dx * dx + dy * dy).at_most(margin * margin)
                    | is_beside & (leftward * leftward).at_most(margin * margin * squared_length);
            }
            from = to;
        }
        for near in &mut near {
            *near = *near | is_odd;
        }
        near
    }

    /// How far `point` is outside; zero if it is not.
    pub fn distance(&self, point: Point) -> f32 {
        if self.covers(point.x, point.y, [0.0])[0] {
            return 0.0;
        }
        let point = Point::from(self.in_frame(point.x, point.y));
        let edges = self.points.iter().zip(self.points.iter().cycle().skip(1));
        let gaps = edges.map(|(from, to)| {
            let (x, y) = (to.x - from.x, to.y - from.y);
            let along = ((point.x - from.x) * x + (point.y - from.y) * y) / (x * x + y * y);
            let along = if along > 0.0 { smaller(along, 1.0) } else { 0.0 };
            point.distance(Point::new(from.x + along * x, from.y + along * y))
        });
        gaps.fold(f32::INFINITY, smaller)
    }

    #[inline(always)]
    fn in_frame<L: Lanes>(&self, x: L, y: L) -> (L, L) {
        let (dx, dy) = (x - x.splat(self.origin.x), y - x.splat(self.origin.y));
        let (cos, sin) = (x.splat(self.ahead.x), x.splat(self.ahead.y));
        (dx * cos + dy * sin, dy * cos - dx * sin)
    }
}
