//! The angular part of a cone.

use super::Lanes;
use crate::geometry::Point;

/// The directions between two edges, counter-clockwise from `right` to `left`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wedge {
    right: Point,
    left: Point,
    half_angle: f32,
}

impl Wedge {
    /// `half_angle` is below 180 degrees.
    pub fn new(facing: f32, half_angle: f32) -> Self {
        let facing = within_a_turn(facing);
        let (right, left) = (direction(facing - half_angle), direction(facing + half_angle));
        Self { right, left, half_angle }
    }

    /// The lanes whose offset from the apex points into the wedge.
    #[inline(always)]
    pub fn contains<L: Lanes>(&self, dx: L, dy: L) -> L::Mask {
        let (right, left) = (self.right, self.left);
        let past_right = (dx * dx.splat(right.y)).at_most(dy * dx.splat(right.x));
        let before_left = (dy * dx.splat(left.x)).at_most(dx * dx.splat(left.y));
        if self.half_angle >= 90.0 {
            past_right | before_left
        } else if self.half_angle > 30.0 {
            past_right & before_left
        } else {
            // Edges that coincide would also admit the ray straight behind.
            let ahead = dx * dx.splat(right.x) + dy * dx.splat(right.y);
            past_right & before_left & dx.splat(0.0).at_most(ahead)
        }
    }

    /// The lanes within `body` of either edge, taken `length` from the apex.
    #[inline(always)]
    pub fn touches_edge<L: Lanes>(&self, dx: L, dy: L, length: f32, body: L) -> L::Mask {
        let mut touching = dx.none();
        for edge in [self.right, self.left] {
            let (ex, ey) = (dx.splat(edge.x), dx.splat(edge.y));
            let along = (dx * ex + dy * ey).max(dx.splat(0.0)).min(dx.splat(length));
            let (gap_x, gap_y) = (dx - along * ex, dy - along * ey);
            touching = touching | (gap_x * gap_x + gap_y * gap_y).at_most(body * body);
        }
        // A point is judged by `contains` alone, whatever its neighbours in the vector.
        touching & !body.at_most(dx.splat(0.0))
    }
}

pub(super) fn within_a_turn(degrees: f32) -> f32 {
    (degrees as i32 % 360) as f32 + (degrees - degrees as i32 as f32)
}

/// The unit vector at `degrees`. Multiples of 45 come out exact, and they are the only edges on
/// which a representable point can lie.
pub(super) fn direction(degrees: f32) -> Point {
    let quarters = libm::floorf(degrees / 90.0);
    let rest = degrees - quarters * 90.0;
    let (sin, cos) = (sine(rest), sine(90.0 - rest));
    match quarters as i32 & 3 {
        0 => Point::new(cos, sin),
        1 => Point::new(-sin, cos),
        2 => Point::new(-cos, -sin),
        _ => Point::new(sin, -cos),
    }
}

/// For 0 to 90 degrees, to within a unit or two in the last place. It is Taylor's series, which
/// takes a thirtieth of the flash that a general sine does.
fn sine(degrees: f32) -> f32 {
    let x = degrees.to_radians();
    x * [156.0, 110.0, 72.0, 42.0, 20.0, 6.0]
        .into_iter()
        .fold(1.0, |rest, divisor| 1.0 - x * x * (1.0 / divisor) * rest)
}
