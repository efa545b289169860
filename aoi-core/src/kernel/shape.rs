//! Any region that a view or a query can make.

use super::wedge::Wedge;
use super::{CircleTest, Lanes, RectTest, Region};
use crate::geometry::{Bounds, Cell, CellSize, CellWindow, Point};
use crate::view::{Shape, View};

/// A view put in place, or the area of a query.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum ShapeTest {
    Nothing,
    Rect(RectTest),
    /// A rect whose centre counts from a point.
    Offset(Point, RectTest),
    Circle(CircleTest),
    Cone(CircleTest, Wedge),
    /// The points that `size` divides into `quotients`: whole cells, without a floor in each lane.
    Cells {
        size: Point,
        quotients: Bounds,
    },
    Box(Bounds),
}

impl ShapeTest {
    /// `view` at `origin`, grown by its band if a target is `staying`.
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    pub fn of(view: &View, origin: Point, facing: f32, staying: bool, cell: CellSize) -> Self {
        let band = if staying { view.band() } else { 0.0 };
        match view.shape() {
            Shape::None => Self::Nothing,
            Shape::Rect { w, h } if view.offset() == Point::new(0.0, 0.0) => {
                Self::Rect(RectTest::new(origin, w, h, band))
            }
            Shape::Rect { w, h } => Self::Offset(origin, RectTest::new(view.offset(), w, h, band)),
            // For the last two this is only the first of two tests.
            Shape::Circle { radius } | Shape::Sphere { radius } | Shape::Polygon { radius, .. } => {
                Self::circle(origin, radius + band)
            }
            Shape::Cone { radius, angle } => {
                let half_angle = angle / 2.0 + if staying { view.band_angle() } else { 0.0 };
                let circle = CircleTest { centre: origin, radius: radius + band };
                if half_angle < 180.0 {
                    Self::Cone(circle, Wedge::new(facing, half_angle))
                } else {
                    Self::Circle(circle)
                }
            }
            Shape::Cells { range } => {
                Self::cells(cell.window_around(cell.locate(origin), range, band), cell)
            }
        }
    }

    #[inline(always)]
    pub fn circle(centre: Point, radius: f32) -> Self {
        Self::Circle(CircleTest { centre, radius })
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

    /// A rect that matches the shape to within rounding, and errs outward.
    fn approximate(&self) -> Option<RectTest> {
        match *self {
            Self::Offset(origin, RectTest { centre: offset, half }) => {
                // An offset that cancels the origin hides how large the rounded terms were.
                let slop = Bounds::rounding(offset.x.abs() + offset.y.abs());
                let centre = Point::new(origin.x + offset.x, origin.y + offset.y);
                Some(RectTest { centre, half: Point::new(half.x + slop, half.y + slop) })
            }
            Self::Cells { size, quotients: Bounds { min, max } } => {
                let (w, h) = (size.x / 2.0, size.y / 2.0);
                let centre = Point::new((min.x + max.x) * w, (min.y + max.y) * h);
                Some(RectTest {
                    centre,
                    half: Point::new((max.x - min.x) * w, (max.y - min.y) * h),
                })
            }
            Self::Rect(rect) => Some(rect),
            _ => None,
        }
    }
}

impl Region for ShapeTest {
    #[cfg_attr(target_os = "none", inline(never))]
    #[cfg_attr(not(target_os = "none"), inline(always))]
    fn covers<L: Lanes>(&self, x: L, y: L, body: Option<L>) -> L::Mask {
        match *self {
            Self::Nothing => x.none(),
            Self::Rect(rect) => rect.covers(x, y, body),
            Self::Offset(origin, rect) => {
                rect.covers(x - x.splat(origin.x), y - x.splat(origin.y), body)
            }
            Self::Circle(circle) => circle.covers(x, y, body),
            Self::Cone(circle, ref wedge) => {
                let (dx, dy) = (x - x.splat(circle.centre.x), y - x.splat(circle.centre.y));
                let touching = match body {
                    Some(body) => wedge.touches_edge(dx, dy, circle.radius, body),
                    None => x.none(),
                };
                circle.covers(x, y, body) & (wedge.contains(dx, dy) | touching)
            }
            Self::Cells { size, quotients } => {
                let (w, h) = (x.splat(size.x), x.splat(size.y));
                let Some(body) = body else { return quotients.covers(x / w, y / h, None) };
                x.splat(quotients.min.x).at_most((x + body) / w)
                    & x.splat(quotients.min.y).at_most((y + body) / h)
                    & ((x - body) / w).at_most(x.splat(quotients.max.x))
                    & ((y - body) / h).at_most(x.splat(quotients.max.y))
            }
            Self::Box(bounds) => bounds.covers(x, y, None),
        }
    }

    fn outer(&self) -> Bounds {
        match self {
            Self::Circle(circle) | Self::Cone(circle, _) => circle.outer(),
            Self::Box(bounds) => *bounds,
            _ => self.approximate().map_or(Bounds::EMPTY, |rect| rect.outer()),
        }
    }
}

/// An outline without its band and with it, for testing one bare point at a time.
pub(crate) enum OutlineTest {
    /// The centre, and the squares of the radii. The two tests share one distance.
    Circles(Point, [f32; 2]),
    Shapes([ShapeTest; 2]),
}

impl OutlineTest {
    pub fn circles(centre: Point, [inner, outer]: [f32; 2]) -> Self {
        Self::Circles(centre, [inner * inner, outer * outer])
    }

    #[inline(always)]
    pub fn zones(&self, point @ Point { x, y }: Point) -> [bool; 2] {
        match self {
            Self::Circles(centre, [inner, outer]) => {
                // Squares compare as their bits do, which is far quicker without an FPU. NaN is past them all.
                let squared = centre.distance_squared(point).to_bits();
                [squared <= inner.to_bits(), squared <= outer.to_bits()]
            }
            Self::Shapes([inner, outer]) => [inner.covers(x, y, None), outer.covers(x, y, None)],
        }
    }
}
