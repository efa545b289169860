//! Regions of the plane, and the test of whether points lie in them.

use super::Lanes;
use crate::geometry::{Bounds, Point};

pub(crate) trait Region: Copy {
    /// The lanes whose point, or body if there is one, is inside.
    ///
    /// An absent entity has NaN for both coordinates, and is inside nothing.
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask;

    /// A box outside which no point is covered.
    fn outer(&self) -> Bounds;
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RectTest {
    pub centre: Point,
    pub half: Point,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct CircleTest {
    pub centre: Point,
    pub radius: f32,
}

/// A rect with equal sides, which takes one comparison less.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SquareTest(pub RectTest);

impl RectTest {
    /// A rect `w` by `h`, grown by `band` all round.
    #[inline(always)]
    pub fn new(centre: Point, w: f32, h: f32, band: f32) -> Self {
        Self { centre, half: Point::new(w / 2.0 + band, h / 2.0 + band) }
    }
}

impl Region for RectTest {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        let (dx, dy) = (x - x.splat(self.centre.x), y - x.splat(self.centre.y));
        dx.abs().at_most(grown(x, self.half.x, body))
            & dy.abs().at_most(grown(x, self.half.y, body))
    }

    #[inline(always)]
    fn outer(&self) -> Bounds {
        Bounds::around(self.centre, self.half)
    }
}

impl Region for SquareTest {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        let Self(RectTest { centre, half }) = self;
        let (dx, dy) = (x - x.splat(centre.x), y - x.splat(centre.y));
        dx.max_abs(dy).at_most(grown(x, half.x, body))
    }

    fn outer(&self) -> Bounds {
        self.0.outer()
    }
}

impl Region for CircleTest {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        let (dx, dy) = (x - x.splat(self.centre.x), y - x.splat(self.centre.y));
        let radius = grown(x, self.radius, body);
        (dx * dx + dy * dy).at_most(radius * radius)
    }

    #[inline(always)]
    fn outer(&self) -> Bounds {
        Bounds::around(self.centre, Point::new(self.radius, self.radius))
    }
}

impl Region for Bounds {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, _: Option<L>) -> L::Mask {
        let across = x.splat(self.min.x).at_most(x) & x.at_most(x.splat(self.max.x));
        across & x.splat(self.min.y).at_most(y) & y.at_most(x.splat(self.max.y))
    }

    #[inline(always)]
    fn outer(&self) -> Bounds {
        *self
    }
}

#[inline(always)]
fn grown<L: Lanes>(simd: L, size: f32, body: Option<L>) -> L {
    match body {
        Some(body) => simd.splat(size) + body,
        None => simd.splat(size),
    }
}
