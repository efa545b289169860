//! A world's settings.

use crate::error::{Error, require};
use crate::geometry::CellSize;
use crate::view::View;

/// The most entities that any world holds: 2^24.
pub const MAX_ENTITIES: usize = 1 << 24;

const DEFAULT_MAX_PAIRS: usize = 1 << 26;
/// Keeps the pair store addressable by `u32`.
const MAX_PAIRS: usize = 1 << 29;

/// Which vector instructions a world may use. All give the same events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Simd {
    /// The widest that the CPU has. Finding out at run time needs the `std` feature.
    #[default]
    Best,
    /// Those that every CPU of the target has: SSE2, NEON or simd128.
    Baseline,
    /// None.
    Scalar,
    /// [`Best`](Self::Best), short of AVX-512, which lowers the clock of some CPUs.
    Avx2,
}

/// A world's settings. The defaults suit most worlds, and none needs tuning for speed.
// Every default is stored as zero, so that an inline world starts out all zero.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    cell: Option<CellSize>,
    default_view: View,
    has_default_view: bool,
    max_entities: Option<usize>,
    max_pairs: Option<usize>,
    simd: Simd,
}

impl PartialEq for Config {
    fn eq(&self, other: &Self) -> bool {
        let values =
            |it: &Self| (it.cell(), it.default_view(), it.max_entities(), it.max_pairs(), it.simd);
        values(self) == values(other)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self::new()
    }
}

impl Config {
    /// The defaults.
    pub const fn new() -> Self {
        Self {
            cell: None,
            default_view: View::none(),
            has_default_view: false,
            max_entities: None,
            max_pairs: None,
            simd: Simd::Best,
        }
    }

    /// The cells that `cells` views and cell queries use; 16 by 16 by default.
    pub const fn with_cell(mut self, cell: CellSize) -> Self {
        self.cell = Some(cell);
        self
    }

    /// The view of entities that are inserted without naming one. It cannot be a polygon.
    pub fn with_default_view(mut self, view: Option<View>) -> Self {
        self.has_default_view = view.is_some();
        self.default_view = view.unwrap_or(View::none());
        self
    }

    /// The most entities that the world holds after a tick; [`MAX_ENTITIES`] by default.
    pub const fn with_max_entities(mut self, limit: usize) -> Self {
        self.max_entities = Some(limit);
        self
    }

    /// The most pairs that the world remembers; 2^26 by default and at most 2^29.
    /// Past it, pairs in the band leave early.
    pub const fn with_max_pairs(mut self, limit: usize) -> Self {
        self.max_pairs = Some(limit);
        self
    }

    /// Holds the world to narrower vector instructions than the CPU has.
    pub const fn with_simd(mut self, simd: Simd) -> Self {
        self.simd = simd;
        self
    }

    /// See [`with_cell`](Self::with_cell).
    pub fn cell(&self) -> CellSize {
        self.cell.unwrap_or_default()
    }

    /// See [`with_default_view`](Self::with_default_view).
    pub fn default_view(&self) -> Option<View> {
        self.has_default_view.then_some(self.default_view)
    }

    /// See [`with_max_entities`](Self::with_max_entities).
    pub fn max_entities(&self) -> usize {
        self.max_entities.unwrap_or(MAX_ENTITIES)
    }

    /// See [`with_max_pairs`](Self::with_max_pairs).
    #[inline]
    pub fn max_pairs(&self) -> usize {
        self.max_pairs.unwrap_or(DEFAULT_MAX_PAIRS)
    }

    /// See [`with_simd`](Self::with_simd).
    pub fn simd(&self) -> Simd {
        self.simd
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let (entities, pairs) = (self.max_entities(), self.max_pairs());
        require(entities <= MAX_ENTITIES, "max_entities", entities as f32, "at most 16777216")?;
        require(pairs <= MAX_PAIRS, "max_pairs", pairs as f32, "at most 536870912")?;
        if self.default_view.is_polygon() {
            return Err(Error::DefaultViewIsPolygon);
        }
        self.default_view.check()
    }
}
