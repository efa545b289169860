use super::Point;

/// A length times this is longer than rounding can make it, in any test that `f32` does on it.
pub(crate) const HEADROOM: f32 = 1.001;

/// `f32::max` without its care for NaN, so that it is one instruction.
#[inline(always)]
pub(crate) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

#[inline(always)]
pub(crate) fn smaller(a: f32, b: f32) -> f32 {
    if a < b { a } else { b }
}

/// An integer that sorts as `value` does. It puts -0 before 0.
#[inline(always)]
pub(crate) fn ordered(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ ((bits >> 31) as u32 >> 1) as i32
}

/// A box by its corners. It steers searches and never decides who sees whom, so its
/// constructors err on the safe side of any rounding in the exact tests.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bounds {
    pub min: Point,
    pub max: Point,
}

impl Bounds {
    pub const EMPTY: Self = Self {
        min: Point::new(f32::INFINITY, f32::INFINITY),
        max: Point::new(f32::NEG_INFINITY, f32::NEG_INFINITY),
    };

    #[inline(always)]
    pub const fn at(point: Point) -> Self {
        Self { min: point, max: point }
    }

    /// More than `f32` can lose in a few operations on numbers up to `magnitude`. The constant
    /// covers distances whose square underflows to zero.
    #[inline(always)]
    pub fn rounding(magnitude: f32) -> f32 {
        magnitude * (1.0 / 2_097_152.0) + 1e-18
    }

    /// Holds every point that a test could find within `half` of `centre`.
    #[inline(always)]
    pub fn around(centre: Point, half: Point) -> Self {
        Self::at(centre).grown_by(
            half.x + Self::rounding(centre.x.abs() + half.x),
            half.y + Self::rounding(centre.y.abs() + half.y),
        )
    }

    #[inline(always)]
    pub fn grown_by(self, x: f32, y: f32) -> Self {
        Self {
            min: Point::new(self.min.x - x, self.min.y - y),
            max: Point::new(self.max.x + x, self.max.y + y),
        }
    }

    #[inline(always)]
    pub fn union(self, other: Self) -> Self {
        Self {
            min: Point::new(smaller(self.min.x, other.min.x), smaller(self.min.y, other.min.y)),
            max: Point::new(larger(self.max.x, other.max.x), larger(self.max.y, other.max.y)),
        }
    }
}
