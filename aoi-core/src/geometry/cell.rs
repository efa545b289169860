use super::Point;
use crate::error::{Error, check_divisor, check_size};

/// One cell of the endless grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Cell {
    /// floor(x / cell width).
    pub x: i32,
    /// floor(y / cell height).
    pub y: i32,
}

impl Cell {
    /// The cell in column `x` and row `y`.
    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }
}

/// A block of cells, given by two corner cells that both belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct CellWindow {
    /// The corner with the least x and y.
    pub min: Cell,
    /// The corner with the greatest x and y.
    pub max: Cell,
}

impl CellWindow {
    /// The window with these opposite corners, in either order.
    pub fn new(a: Cell, b: Cell) -> Self {
        Self {
            min: Cell::new(a.x.min(b.x), a.y.min(b.y)),
            max: Cell::new(a.x.max(b.x), a.y.max(b.y)),
        }
    }

    /// Whether `cell` belongs to the window.
    pub fn contains(self, cell: Cell) -> bool {
        (self.min.x..=self.max.x).contains(&cell.x) && (self.min.y..=self.max.y).contains(&cell.y)
    }

    /// Its cells, row by row.
    pub fn cells(self) -> impl Iterator<Item = Cell> {
        let Self { min, max } = self;
        (min.y..=max.y).flat_map(move |y| (min.x..=max.x).map(move |x| Cell::new(x, y)))
    }

    /// Its cells that `other` lacks, row by row, without walking through those that they share.
    ///
    /// ```
    /// # use aoi_core::{Cell, CellWindow};
    /// let before = CellWindow::new(Cell::new(0, 0), Cell::new(2, 1));
    /// let after = CellWindow::new(Cell::new(1, 0), Cell::new(3, 1));
    /// let to_load: Vec<_> = after.difference(before).collect();
    /// let to_drop: Vec<_> = before.difference(after).collect();
    /// assert_eq!(to_load, [Cell::new(3, 0), Cell::new(3, 1)]);
    /// assert_eq!(to_drop, [Cell::new(0, 0), Cell::new(0, 1)]);
    /// ```
    pub fn difference(self, other: Self) -> impl Iterator<Item = Cell> {
        let outside = |own: [i32; 2], other: [i32; 2], overlaps: bool| {
            // Half-open and wide, so that a window may end at either limit of `i32`.
            let [start, end] = [i64::from(own[0]), i64::from(own[1]) + 1];
            let overlaps = overlaps && other[0] <= other[1];
            let gap = if overlaps { [other[0].into(), i64::from(other[1]) + 1] } else { [end; 2] };
            (start..end.min(gap[0])).chain(start.max(gap[1])..end).map(|at| at as i32)
        };
        let spans_all_columns = other.min.x <= self.min.x && self.max.x <= other.max.x;
        let rows = outside([self.min.y, self.max.y], [other.min.y, other.max.y], spans_all_columns);
        rows.flat_map(move |y| {
            let shares_row = (other.min.y..=other.max.y).contains(&y);
            outside([self.min.x, self.max.x], [other.min.x, other.max.x], shares_row)
                .map(move |x| Cell::new(x, y))
        })
    }
}

/// The width and height of a cell; 16 by 16 by default.
///
/// It gives `cells` views and cell queries their meaning. It is not a speed setting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CellSize {
    w: f32,
    h: f32,
}

impl Default for CellSize {
    fn default() -> Self {
        Self { w: 16.0, h: 16.0 }
    }
}

impl CellSize {
    /// Cells `w` wide and `h` high, each from 1/64 to 2^24.
    pub const fn new(w: f32, h: f32) -> Result<Self, Error> {
        match (check_divisor("cell.w", w), check_divisor("cell.h", h)) {
            (Err(error), _) | (_, Err(error)) => Err(error),
            _ => Ok(Self { w, h }),
        }
    }

    /// The width of a cell.
    pub fn w(self) -> f32 {
        self.w
    }

    /// The height of a cell.
    pub fn h(self) -> f32 {
        self.h
    }

    /// The cell that holds `point`.
    pub fn cell_at(self, point: impl Into<Point>) -> Result<Cell, Error> {
        let point = point.into();
        point.check()?;
        Ok(self.locate(point))
    }

    /// The cells within `range` of the one that holds `point`: max(1, floor(range / size)) each
    /// way on each axis, and ceil(band / size) more. There is no map edge to clamp it.
    pub fn window(
        self,
        point: impl Into<Point>,
        range: f32,
        band: f32,
    ) -> Result<CellWindow, Error> {
        let centre = self.cell_at(point)?;
        check_size("range", range)?;
        check_size("band", band)?;
        Ok(self.window_around(centre, range, band))
    }

    pub(crate) fn locate(self, point: Point) -> Cell {
        Cell::new(libm::floorf(point.x / self.w) as i32, libm::floorf(point.y / self.h) as i32)
    }

    pub(crate) fn window_around(self, centre: Cell, range: f32, band: f32) -> CellWindow {
        // Cells of valid points lie within 2^30, so saturating loses none of them.
        let span = |centre: i32, size: f32| {
            let (near, extra) = (((range / size) as i32).max(1), libm::ceilf(band / size) as i32);
            (
                centre.saturating_sub(near).saturating_sub(extra),
                centre.saturating_add(near).saturating_add(extra),
            )
        };
        let (x, y) = (span(centre.x, self.w), span(centre.y, self.h));
        CellWindow { min: Cell::new(x.0, y.0), max: Cell::new(x.1, y.1) }
    }
}
