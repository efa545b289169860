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

    /// A box inside which every point is covered.
    fn inner(&self) -> Bounds {
        Bounds::EMPTY
    }

    /// Whether one body is inside.
    #[inline(always)]
    fn holds(&self, point: Point, body: f32) -> bool {
        self.covers(point.x, point.y, Some(body))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Nowhere;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Oblong {
    pub centre: Point,
    pub half: Point,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Disc {
    pub centre: Point,
    pub radius: f32,
}

/// Inside `outer` and not inside `hole`. It takes no account of bodies.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Frame {
    pub outer: Bounds,
    pub hole: Bounds,
}

impl Region for Nowhere {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, _: L, _: Option<L>) -> L::Mask {
        x.none()
    }

    fn outer(&self) -> Bounds {
        Bounds::EMPTY
    }
}

impl Region for Oblong {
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

    #[inline(always)]
    fn inner(&self) -> Bounds {
        Bounds::within(self.centre, self.half)
    }
}

impl Region for Disc {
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

    #[inline(always)]
    fn inner(&self) -> Bounds {
        Bounds::within(self.centre, Point::new(self.radius * 0.707, self.radius * 0.707))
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

impl Region for Frame {
    #[inline(always)]
    fn covers<L: Lanes>(&self, x: L, y: L, _: Option<L>) -> L::Mask {
        self.outer.covers(x, y, None) & !self.hole.covers(x, y, None)
    }

    #[inline(always)]
    fn outer(&self) -> Bounds {
        self.outer
    }
}

#[inline(always)]
fn grown<L: Lanes>(like: L, size: f32, body: Option<L>) -> L {
    match body {
        Some(body) => like.splat(size) + body,
        None => like.splat(size),
    }
}
