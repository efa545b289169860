//! Any region that a view or a query can make.

use super::wedge::Wedge;
use super::{Disc, Frame, Lanes, Oblong, Region};
use crate::geometry::{Bounds, Cell, CellSize, CellWindow, Point};
use crate::view::{Shape, View};

/// A view put in place, or the area of a query.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Figure {
    Nothing,
    Rect(Oblong),
    /// A rect whose centre counts from a point.
    Offset(Point, Oblong),
    Circle(Disc),
    Cone(Disc, Wedge),
    /// The points that `size` divides into `quotients`: whole cells, without a floor in each lane.
    Cells {
        size: Point,
        quotients: Bounds,
    },
    Frame(Frame),
}

impl Figure {
    /// `view` at `origin`, grown by its band if a target is `staying`.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn of(view: &View, origin: Point, facing: f32, staying: bool, cell: CellSize) -> Self {
        let band = if staying { view.band() } else { 0.0 };
        match view.shape() {
            Shape::None => Self::Nothing,
            Shape::Rect { .. } if Form::of(view) == Form::Oblong => {
                Self::Rect(Oblong::of(view, origin, facing, staying, cell))
            }
            Shape::Rect { .. } => {
                Self::Offset(origin, Oblong::of(view, view.offset(), facing, staying, cell))
            }
            Shape::Circle { .. } => Self::Circle(Disc::of(view, origin, facing, staying, cell)),
            Shape::Cone { radius, angle } => {
                let half_angle = angle / 2.0 + if staying { view.band_angle() } else { 0.0 };
                let disc = Disc { centre: origin, radius: radius + band };
                if half_angle < 180.0 {
                    Self::Cone(disc, Wedge::new(facing, half_angle))
                } else {
                    Self::Circle(disc)
                }
            }
            Shape::Cells { range } => {
                Self::cells(cell.window_around(cell.locate(origin), range, band), cell)
            }
        }
    }

    #[inline(always)]
    pub fn circle(centre: Point, radius: f32) -> Self {
        Self::Circle(Disc { centre, radius })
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
        Self::Frame(Frame { outer, hole: Bounds::EMPTY })
    }

    /// A rect that matches the figure to within rounding. `outward` says which way to err.
    fn approximate(&self, outward: f32) -> Option<Oblong> {
        match *self {
            Self::Offset(origin, Oblong { centre: offset, half }) => {
                // An offset that cancels the origin hides how large the rounded terms were.
                let slop = outward * Bounds::rounding(offset.x.abs() + offset.y.abs());
                let centre = Point::new(origin.x + offset.x, origin.y + offset.y);
                Some(Oblong { centre, half: Point::new(half.x + slop, half.y + slop) })
            }
            Self::Cells { size, quotients: Bounds { min, max } } => {
                let (w, h) = (size.x / 2.0, size.y / 2.0);
                let centre = Point::new((min.x + max.x) * w, (min.y + max.y) * h);
                Some(Oblong { centre, half: Point::new((max.x - min.x) * w, (max.y - min.y) * h) })
            }
            Self::Rect(oblong) => Some(oblong),
            _ => None,
        }
    }
}

impl Region for Figure {
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        match *self {
            Self::Nothing => x.none(),
            Self::Rect(oblong) => oblong.covers(x, y, body),
            Self::Offset(origin, oblong) => {
                oblong.covers(x - x.splat(origin.x), y - x.splat(origin.y), body)
            }
            Self::Circle(disc) => disc.covers(x, y, body),
            Self::Cone(disc, ref wedge) => {
                let (dx, dy) = (x - x.splat(disc.centre.x), y - x.splat(disc.centre.y));
                let touching = match body {
                    Some(body) => wedge.touches_edge(dx, dy, disc.radius, body),
                    None => x.none(),
                };
                disc.covers(x, y, body) & (wedge.contains(dx, dy) | touching)
            }
            Self::Cells { size, quotients } => {
                let (w, h) = (x.splat(size.x), x.splat(size.y));
                let Some(body) = body else { return quotients.covers(x / w, y / h, None) };
                x.splat(quotients.min.x).at_most((x + body) / w)
                    & x.splat(quotients.min.y).at_most((y + body) / h)
                    & ((x - body) / w).at_most(x.splat(quotients.max.x))
                    & ((y - body) / h).at_most(x.splat(quotients.max.y))
            }
            Self::Frame(frame) => frame.covers(x, y, None),
        }
    }

    fn outer(&self) -> Bounds {
        match self {
            Self::Circle(disc) | Self::Cone(disc, _) => disc.outer(),
            Self::Frame(frame) => frame.outer,
            _ => self.approximate(1.0).map_or(Bounds::EMPTY, |oblong| oblong.outer()),
        }
    }

    fn inner(&self) -> Bounds {
        match self {
            Self::Circle(disc) => disc.inner(),
            _ => self.approximate(-1.0).map_or(Bounds::EMPTY, |oblong| oblong.inner()),
        }
    }
}

/// A kind of region that views are made into. The common ones have a type of their own, so that
/// code which is generic over them is compiled without the other shapes.
pub(crate) trait Outline: Region {
    /// [`Figure::of`], for a view whose [`Form`] is this type's.
    fn of(view: &View, origin: Point, facing: f32, staying: bool, cell: CellSize) -> Self;
}

/// Which [`Outline`] serves a view best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Form {
    Figure,
    Oblong,
    Disc,
}

impl Form {
    pub fn of(view: &View) -> Self {
        match view.shape() {
            Shape::Rect { .. } if view.offset() == Point::new(0.0, 0.0) => Self::Oblong,
            Shape::Circle { .. } => Self::Disc,
            _ => Self::Figure,
        }
    }
}

impl Outline for Figure {
    #[inline(always)]
    fn of(view: &View, origin: Point, facing: f32, staying: bool, cell: CellSize) -> Self {
        Self::of(view, origin, facing, staying, cell)
    }
}

impl Outline for Oblong {
    #[inline(always)]
    fn of(view: &View, centre: Point, _: f32, staying: bool, _: CellSize) -> Self {
        let Shape::Rect { w, h } = view.shape() else { unreachable!() };
        let grown = |size: f32| if staying { size / 2.0 + view.band() } else { size / 2.0 };
        Self { centre, half: Point::new(grown(w), grown(h)) }
    }
}

impl Outline for Disc {
    #[inline(always)]
    fn of(view: &View, centre: Point, _: f32, staying: bool, _: CellSize) -> Self {
        let Shape::Circle { radius } = view.shape() else { unreachable!() };
        Self { centre, radius: if staying { radius + view.band() } else { radius } }
    }
}
