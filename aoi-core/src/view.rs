//! The geometry of what an observer sees.

use crate::error::{Error, check_angle, check_coordinate, check_size, require};
use crate::geometry::Point;
use crate::settings::{Size, settings};

/// The outline of a [`View`], placed at its observer. Its layout in memory is no promise.
// The `repr` makes `None` all zero, for inline worlds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[repr(u8)]
pub enum Shape {
    /// Nothing by place: the observer sees only through rules and others' eyes.
    None,
    /// An axis-aligned rectangle.
    #[non_exhaustive]
    Rect {
        /// The full width.
        w: f32,
        /// The full height.
        h: f32,
    },
    /// A disc.
    #[non_exhaustive]
    Circle {
        /// How far it reaches.
        radius: f32,
    },
    /// A wedge of a disc, centred on the entity's facing.
    #[non_exhaustive]
    Cone {
        /// How far it reaches.
        radius: f32,
        /// The full opening in degrees.
        angle: f32,
    },
    /// Whole cells around the observer's own.
    #[non_exhaustive]
    Cells {
        /// The distance that max(1, floor(range / cell size)) turns into cells.
        range: f32,
    },
    /// A ball. Every distance from such a view includes z.
    #[non_exhaustive]
    Sphere {
        /// How far it reaches.
        radius: f32,
    },
    /// The entity's [points](crate::World::points), turned by its facing.
    #[non_exhaustive]
    Polygon {
        /// Within a world, a radius that holds all the points. Zero outside.
        #[doc(hidden)]
        radius: f32,
        /// Within a world, where its table of polygons has them.
        #[doc(hidden)]
        start: u32,
    },
}

/// What an observer sees by place: a shape, and the band in which a visible target stays visible.
///
/// The world checks the numbers when it is given the view.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct View {
    shape: Shape,
    band: f32,
    band_angle: f32,
    offset: Point,
    height: Size,
    peek: Size,
    line_of_sight: bool,
}

impl View {
    /// The most points that a polygon can have.
    pub const MAX_POINTS: usize = 1024;

    const fn of(shape: Shape) -> Self {
        Self {
            shape,
            band: 0.0,
            band_angle: 0.0,
            offset: Point::new(0.0, 0.0),
            height: Size::NONE,
            peek: Size::NONE,
            line_of_sight: false,
        }
    }

    /// A rectangle `w` wide and `h` high, centred on the observer.
    pub const fn rect(w: f32, h: f32) -> Self {
        Self::of(Shape::Rect { w, h })
    }

    /// Everything within `radius`.
    pub const fn circle(radius: f32) -> Self {
        Self::of(Shape::Circle { radius })
    }

    /// Everything within `radius` and within `angle` / 2 degrees of the entity's facing.
    pub const fn cone(radius: f32, angle: f32) -> Self {
        Self::of(Shape::Cone { radius, angle })
    }

    /// The window of cells for `range`; see [`CellSize::window`](crate::CellSize::window).
    pub const fn cells(range: f32) -> Self {
        Self::of(Shape::Cells { range })
    }

    /// Everything within `radius` in three dimensions. Landmarks, ranks, tiers and
    /// [`seen_within`](crate::Entity::with_seen_within) then count z too; walls stay in the plane.
    pub const fn sphere(radius: f32) -> Self {
        Self::of(Shape::Sphere { radius })
    }

    /// A polygon around the entity, turned by its facing. Its points go to
    /// [`World::insert_with_points`](crate::World::insert_with_points).
    pub const fn polygon() -> Self {
        Self::of(Shape::Polygon { radius: 0.0, start: 0 })
    }

    /// A view that sees nothing by place, for an observer that looks through others' eyes.
    pub const fn none() -> Self {
        Self::of(Shape::None)
    }

    settings! {
        /// Keeps a visible target until it is `band` outside the shape.
        with_band(band: f32), band = band;
        /// Keeps a visible target until it is `degrees` past a side of the cone. Cones only.
        with_band_angle(degrees: f32), band_angle = band_angle;
        /// Whether walls block this view.
        with_line_of_sight(blocked_by_walls: bool), line_of_sight = line_of_sight;
        /// Sees only targets within this height above or below, plus the band when staying.
        /// Not for spheres.
        with_height(height: Option<f32>), height = height as Size;
        /// Also sees a target behind a wall if a shoulder of it is clear: a point its body's radius
        /// plus this distance to either side. So nothing pops in at a corner.
        with_peek(distance: Option<f32>), peek = peek as Size;
    }

    /// Puts the centre at (`dx`, `dy`) from the observer. Rects only.
    pub const fn with_offset(mut self, dx: f32, dy: f32) -> Self {
        self.offset = Point::new(dx, dy);
        self
    }

    /// The outline.
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// See [`with_offset`](Self::with_offset).
    pub const fn offset(&self) -> Point {
        self.offset
    }

    pub(crate) const fn with_shape(mut self, shape: Shape) -> Self {
        self.shape = shape;
        self
    }

    #[inline(always)]
    pub(crate) const fn is_sphere(&self) -> bool {
        matches!(self.shape, Shape::Sphere { .. })
    }

    #[inline(always)]
    pub(crate) const fn is_polygon(&self) -> bool {
        matches!(self.shape, Shape::Polygon { .. })
    }

    /// How far up and down it sees a point, band aside, if there is a limit.
    #[inline(always)]
    pub(crate) const fn rise(&self) -> Option<f32> {
        if let Shape::Sphere { radius } = self.shape { Some(radius) } else { self.height() }
    }

    /// Checks the points of a polygon as a world would.
    pub fn check_points(points: &[impl Into<Point> + Copy]) -> Result<(), Error> {
        Self::check_point_count(points.len())?;
        points.iter().try_for_each(|&point| Self::check_point(point.into()))
    }

    pub(crate) fn check_point_count(count: usize) -> Result<(), Error> {
        let fits = (3..=Self::MAX_POINTS).contains(&count);
        require(fits, "view.points", count as f32, "from 3 to 1024 in number")
    }

    pub(crate) fn check_point(Point { x, y }: Point) -> Result<(), Error> {
        check_coordinate("view.points", x).and(check_coordinate("view.points", y))
    }

    /// Checks the numbers as a world would.
    pub fn check(&self) -> Result<(), Error> {
        match self.shape {
            Shape::None | Shape::Polygon { .. } => {}
            Shape::Rect { w, h } => check_size("view.w", w).and(check_size("view.h", h))?,
            Shape::Circle { radius } | Shape::Sphere { radius } => {
                check_size("view.radius", radius)?
            }
            Shape::Cone { radius, angle } => {
                check_size("view.radius", radius).and(check_angle("view.angle", angle))?;
            }
            Shape::Cells { range } => check_size("view.range", range)?,
        }
        check_size("view.band", self.band)?;
        check_size("view.height", self.height.or_zero())?;
        let fits = !(self.height.is_some() && self.is_sphere());
        require(fits, "view.height", self.height.or_zero(), "absent if the shape is a sphere")?;
        check_size("view.peek", self.peek.or_zero())?;
        check_angle("view.band_angle", self.band_angle)?;
        let fits = self.band_angle == 0.0 || matches!(self.shape, Shape::Cone { .. });
        require(fits, "view.band_angle", self.band_angle, "0 unless the shape is a cone")?;
        for (field, offset) in [("view.dx", self.offset.x), ("view.dy", self.offset.y)] {
            check_coordinate(field, offset)?;
            let fits = offset == 0.0 || matches!(self.shape, Shape::Rect { .. });
            require(fits, field, offset, "0 unless the shape is a rect")?;
        }
        Ok(())
    }
}
