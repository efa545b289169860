//! The geometry of what an observer sees.

use crate::error::{Error, check_angle, check_coordinate, check_size, require};
use crate::geometry::Point;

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
    height: Option<f32>,
    line_of_sight: bool,
}

impl View {
    const fn of(shape: Shape) -> Self {
        let offset = Point::new(0.0, 0.0);
        Self { shape, band: 0.0, band_angle: 0.0, offset, height: None, line_of_sight: false }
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

    /// A view that sees nothing by place, for an observer that looks through others' eyes.
    pub const fn none() -> Self {
        Self::of(Shape::None)
    }

    /// Keeps a visible target until it is `band` outside the shape.
    pub const fn with_band(mut self, band: f32) -> Self {
        self.band = band;
        self
    }

    /// Keeps a visible target until it is `degrees` past a side of the cone. Cones only.
    pub const fn with_band_angle(mut self, degrees: f32) -> Self {
        self.band_angle = degrees;
        self
    }

    /// Puts the centre at (`dx`, `dy`) from the observer. Rects only.
    pub const fn with_offset(mut self, dx: f32, dy: f32) -> Self {
        self.offset = Point::new(dx, dy);
        self
    }

    /// Sees only targets within `height` above or below, plus the band when staying.
    pub const fn with_height(mut self, height: Option<f32>) -> Self {
        self.height = height;
        self
    }

    /// Whether walls block this view.
    pub const fn with_line_of_sight(mut self, blocked_by_walls: bool) -> Self {
        self.line_of_sight = blocked_by_walls;
        self
    }

    /// The outline.
    pub const fn shape(&self) -> Shape {
        self.shape
    }

    /// See [`with_band`](Self::with_band).
    pub const fn band(&self) -> f32 {
        self.band
    }

    /// See [`with_band_angle`](Self::with_band_angle).
    pub const fn band_angle(&self) -> f32 {
        self.band_angle
    }

    /// See [`with_offset`](Self::with_offset).
    pub const fn offset(&self) -> Point {
        self.offset
    }

    /// See [`with_height`](Self::with_height).
    pub const fn height(&self) -> Option<f32> {
        self.height
    }

    /// See [`with_line_of_sight`](Self::with_line_of_sight).
    pub const fn line_of_sight(&self) -> bool {
        self.line_of_sight
    }

    /// Checks the numbers as a world would.
    pub fn check(&self) -> Result<(), Error> {
        match self.shape {
            Shape::None => {}
            Shape::Rect { w, h } => check_size("view.w", w).and(check_size("view.h", h))?,
            Shape::Circle { radius } => check_size("view.radius", radius)?,
            Shape::Cone { radius, angle } => {
                check_size("view.radius", radius).and(check_angle("view.angle", angle))?;
            }
            Shape::Cells { range } => check_size("view.range", range)?,
        }
        check_size("view.band", self.band)?;
        check_size("view.height", self.height.unwrap_or(0.0))?;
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
