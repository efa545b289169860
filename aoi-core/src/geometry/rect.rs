use crate::error::{Error, check_coordinate, check_size};

/// A position in the plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[repr(C)]
pub struct Point {
    /// Grows toward a facing of 0 degrees.
    pub x: f32,
    /// Grows toward a facing of 90 degrees.
    pub y: f32,
}

impl Point {
    /// The position of an entity that does not exist. It is inside nothing.
    pub(crate) const NOWHERE: Self = Self::new(f32::NAN, f32::NAN);

    /// The point (x, y).
    #[inline]
    pub const fn new(x: f32, y: f32) -> Self {
        Self { x, y }
    }

    /// The straight-line distance to `other`.
    #[inline]
    pub fn distance(self, other: Self) -> f32 {
        libm::sqrtf(self.distance_squared(other))
    }

    #[inline]
    pub(crate) fn distance_squared(self, other: Self) -> f32 {
        let (dx, dy) = (other.x - self.x, other.y - self.y);
        dx * dx + dy * dy
    }

    /// The distance to `other` along the axis on which they are farther apart.
    #[inline]
    pub(crate) fn axis_distance(self, other: Self) -> f32 {
        super::bounds::larger((other.x - self.x).abs(), (other.y - self.y).abs())
    }

    /// Refuses a position that no world takes: one that is not a number, or is too far out.
    #[inline]
    pub fn check(self) -> Result<(), Error> {
        check_coordinate("x", self.x)?;
        check_coordinate("y", self.y)
    }
}

impl From<(f32, f32)> for Point {
    #[inline]
    fn from((x, y): (f32, f32)) -> Self {
        Self { x, y }
    }
}

impl From<[f32; 2]> for Point {
    #[inline]
    fn from([x, y]: [f32; 2]) -> Self {
        Self { x, y }
    }
}

/// An axis-aligned rectangle. Its edges count as inside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Rect {
    /// The least x.
    pub x: f32,
    /// The least y.
    pub y: f32,
    /// The width.
    pub w: f32,
    /// The height.
    pub h: f32,
}

impl Rect {
    /// The rect from the corner (x, y) to (x + w, y + h).
    pub const fn new(x: f32, y: f32, w: f32, h: f32) -> Self {
        Self { x, y, w, h }
    }

    /// Whether `point` is inside or on an edge.
    pub fn contains(self, point: impl Into<Point>) -> bool {
        self.contains_within(point.into(), 0.0)
    }

    /// Whether `point` is inside once each edge has moved out by `margin`.
    pub(crate) fn contains_within(self, point: Point, margin: f32) -> bool {
        (self.x - margin..=self.x + self.w + margin).contains(&point.x)
            && (self.y - margin..=self.y + self.h + margin).contains(&point.y)
    }

    pub(crate) fn check(self) -> Result<(), Error> {
        Point::new(self.x, self.y).check()?;
        check_size("w", self.w)?;
        check_size("h", self.h)
    }
}
