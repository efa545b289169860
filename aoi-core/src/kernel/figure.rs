//! A region of the plane, and the one test of whether points lie in it.

use super::Lanes;
use super::wedge::Wedge;
use crate::geometry::{Bounds, Cell, CellSize, CellWindow, Point};
use crate::view::{Shape, View};

/// A view put in place, or the area of a query.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Figure {
    Nothing,
    Rect {
        origin: Point,
        offset: Point,
        half: Point,
    },
    Circle {
        origin: Point,
        radius: f32,
    },
    Cone {
        origin: Point,
        radius: f32,
        wedge: Wedge,
    },
    /// The points that `size` divides into `quotients`: whole cells, without a floor in each lane.
    Cells {
        size: Point,
        quotients: Bounds,
    },
    /// Inside `outer` and not inside `hole`. It takes no account of bodies.
    Frame {
        outer: Bounds,
        hole: Bounds,
    },
}

/// The figures that are common enough for a job to be compiled for each.
pub(crate) mod form {
    use crate::view::{Shape, View};

    pub const ANY: u8 = 0;
    pub const RECT: u8 = 1;
    pub const CIRCLE: u8 = 2;
    pub const FRAME: u8 = 3;

    /// The form of every figure that `view` makes.
    #[inline(always)]
    pub fn of(view: &View) -> u8 {
        match view.shape() {
            Shape::Rect { .. } => RECT,
            Shape::Circle { .. } => CIRCLE,
            _ => ANY,
        }
    }
}

impl Figure {
    #[inline(always)]
    pub fn form(&self) -> u8 {
        match self {
            Self::Rect { .. } => form::RECT,
            Self::Circle { .. } => form::CIRCLE,
            Self::Frame { .. } => form::FRAME,
            _ => form::ANY,
        }
    }

    /// Tells the compiler the form, so that it drops the code for all others.
    #[inline(always)]
    pub fn assume<const FORM: u8>(self) -> Self {
        match (FORM, self) {
            (form::ANY, _) => self,
            (form::RECT, Self::Rect { origin, offset, half }) => {
                Self::Rect { origin, offset, half }
            }
            (form::CIRCLE, Self::Circle { origin, radius }) => Self::Circle { origin, radius },
            (form::FRAME, Self::Frame { outer, hole }) => Self::Frame { outer, hole },
            _ => unreachable!(),
        }
    }

    /// `view` at `origin`, grown by its band if a target is `staying`.
    #[inline(always)]
    pub fn of(view: &View, origin: Point, facing: f32, staying: bool, cell: CellSize) -> Self {
        let band = if staying { view.band() } else { 0.0 };
        match view.shape() {
            Shape::None => Self::Nothing,
            Shape::Rect { w, h } => {
                let half = Point::new(w / 2.0 + band, h / 2.0 + band);
                Self::Rect { origin, offset: view.offset(), half }
            }
            Shape::Circle { radius } => Self::Circle { origin, radius: radius + band },
            Shape::Cone { radius, angle } => {
                let half_angle = angle / 2.0 + if staying { view.band_angle() } else { 0.0 };
                let radius = radius + band;
                if half_angle < 180.0 {
                    Self::Cone { origin, radius, wedge: Wedge::new(facing, half_angle) }
                } else {
                    Self::Circle { origin, radius }
                }
            }
            Shape::Cells { range } => {
                Self::cells(cell.window_around(cell.locate(origin), range, band), cell)
            }
        }
    }

    pub fn cells(CellWindow { min, max }: CellWindow, cell: CellSize) -> Self {
        // Large cell numbers are not all representable, so each bound rounds inward.
        let first_from = |cell: i64| {
            let nearest = cell as f32;
            if (nearest as i64) < cell { nearest.next_up() } else { nearest }
        };
        let corner = |cell: Cell, past: i64| {
            Point::new(first_from(i64::from(cell.x) + past), first_from(i64::from(cell.y) + past))
        };
        let past = corner(max, 1);
        let max = Point::new(past.x.next_down(), past.y.next_down());
        Self::Cells {
            size: Point::new(cell.w(), cell.h()),
            quotients: Bounds { min: corner(min, 0), max },
        }
    }

    pub fn boxed(outer: Bounds) -> Self {
        Self::Frame { outer, hole: Bounds::EMPTY }
    }

    /// The lanes whose point, or body if there is one, is inside.
    ///
    /// An absent entity has NaN for both coordinates, and is inside nothing.
    #[inline(always)]
    pub fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        match *self {
            Self::Nothing => x.none(),
            Self::Rect { origin, offset, half } => {
                let (mut dx, mut dy) = (x - x.splat(origin.x), y - x.splat(origin.y));
                if offset.x.to_bits() | offset.y.to_bits() != 0 {
                    (dx, dy) = (dx - x.splat(offset.x), dy - x.splat(offset.y));
                }
                dx.abs().at_most(grown(x, half.x, body)) & dy.abs().at_most(grown(x, half.y, body))
            }
            Self::Circle { origin, radius } => {
                in_circle(x - x.splat(origin.x), y - x.splat(origin.y), grown(x, radius, body))
            }
            Self::Cone { origin, radius, ref wedge } => {
                let (dx, dy) = (x - x.splat(origin.x), y - x.splat(origin.y));
                let touching = match body {
                    Some(body) => wedge.touches_edge(dx, dy, radius, body),
                    None => x.none(),
                };
                in_circle(dx, dy, grown(x, radius, body)) & (wedge.contains(dx, dy) | touching)
            }
            Self::Cells { size, quotients } => {
                let (w, h) = (x.splat(size.x), x.splat(size.y));
                let Some(body) = body else { return in_box(x / w, y / h, quotients) };
                x.splat(quotients.min.x).at_most((x + body) / w)
                    & x.splat(quotients.min.y).at_most((y + body) / h)
                    & ((x - body) / w).at_most(x.splat(quotients.max.x))
                    & ((y - body) / h).at_most(x.splat(quotients.max.y))
            }
            Self::Frame { outer, hole } => in_box(x, y, outer) & !in_box(x, y, hole),
        }
    }

    /// Whether one body is inside.
    #[inline(always)]
    pub fn holds(&self, point: Point, body: f32) -> bool {
        self.covers(point.x, point.y, Some(body))
    }

    /// A box outside which no point is covered.
    #[inline(always)]
    pub fn outer(&self) -> Bounds {
        self.boxed_by(Bounds::around, 1.0, 1.0)
    }

    /// A box inside which every point is covered.
    #[inline(always)]
    pub fn inner(&self) -> Bounds {
        match self {
            Self::Cone { .. } | Self::Frame { .. } => Bounds::EMPTY,
            _ => self.boxed_by(Bounds::within, 0.707, -1.0),
        }
    }

    #[inline(always)]
    fn boxed_by(&self, bounds: fn(Point, Point) -> Bounds, of_radius: f32, outward: f32) -> Bounds {
        match *self {
            Self::Nothing => Bounds::EMPTY,
            Self::Rect { origin, offset, half } => {
                let centre = Point::new(origin.x + offset.x, origin.y + offset.y);
                // An offset that cancels the origin hides how large the rounded terms were.
                let slop = outward * Bounds::rounding(offset.x.abs() + offset.y.abs());
                bounds(centre, Point::new(half.x + slop, half.y + slop))
            }
            Self::Circle { origin, radius } | Self::Cone { origin, radius, .. } => {
                bounds(origin, Point::new(radius * of_radius, radius * of_radius))
            }
            Self::Cells { size, quotients: Bounds { min, max } } => {
                let (w, h) = (size.x / 2.0, size.y / 2.0);
                let centre = Point::new((min.x + max.x) * w, (min.y + max.y) * h);
                bounds(centre, Point::new((max.x - min.x) * w, (max.y - min.y) * h))
            }
            Self::Frame { outer, .. } => outer,
        }
    }
}

#[inline(always)]
fn grown<L: Lanes>(like: L, size: f32, body: Option<L>) -> L {
    match body {
        Some(body) => like.splat(size) + body,
        None => like.splat(size),
    }
}

#[inline(always)]
fn in_circle<L: Lanes>(dx: L, dy: L, radius: L) -> L::Mask {
    (dx * dx + dy * dy).at_most(radius * radius)
}

#[inline(always)]
fn in_box<L: Lanes>(x: L, y: L, Bounds { min, max }: Bounds) -> L::Mask {
    let across = x.splat(min.x).at_most(x) & x.at_most(x.splat(max.x));
    across & x.splat(min.y).at_most(y) & y.at_most(x.splat(max.y))
}
