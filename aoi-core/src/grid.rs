//! The world's spatial index, for use without views or ticks.

use crate::config::Config;
use crate::entity::Entity;
use crate::error::Error;
use crate::geometry::{Cell, CellSize, CellWindow, Point};
use crate::query::Area;
#[cfg(feature = "alloc")]
use crate::storage::Heap;
use crate::storage::{Inline, Storage};
use crate::world::World;

/// Objects on an endless grid of cells. Changes take effect at once.
///
/// It runs on the index that a [`World`] does, so memory does not depend on the area covered.
///
/// ```
/// use aoi_core::{Cell, CellSize, Grid};
///
/// let mut grid = Grid::new(CellSize::new(10.0, 10.0)?);
/// grid.insert(1, (-0.5, 25.0))?;
/// assert_eq!(grid.cell_of(1), Some(Cell::new(-1, 2)));
///
/// let window = grid.window((0.0, 0.0), 20.0, 0.0)?;
/// grid.for_each_in(window, |id, position| println!("{id} is at {position:?}"));
/// # Ok::<(), aoi_core::Error>(())
/// ```
#[derive(Debug)]
pub struct Grid<
    #[cfg(feature = "alloc")] S: Storage = Heap,
    #[cfg(not(feature = "alloc"))] S: Storage,
> {
    world: World<S>,
}

/// A [`Grid`] for up to `OBJECTS` objects, with no allocator.
pub type InlineGrid<const OBJECTS: usize> = Grid<Inline<OBJECTS, 0, 0>>;

#[cfg(feature = "alloc")]
impl Grid {
    /// An empty grid on the heap.
    pub fn new(cell: CellSize) -> Self {
        Self { world: World::empty(Config::new().with_cell(cell)) }
    }
}

impl<const OBJECTS: usize> InlineGrid<OBJECTS> {
    /// An empty inline grid.
    pub const fn inline(cell: CellSize) -> Self {
        Self { world: World::empty(Config::new().with_cell(cell)) }
    }
}

impl<S: Storage> Grid<S> {
    /// The width and height of a cell.
    pub fn cell_size(&self) -> CellSize {
        self.world.config().cell()
    }

    /// The cell that holds `point`.
    pub fn cell_at(&self, point: impl Into<Point>) -> Result<Cell, Error> {
        self.cell_size().cell_at(point)
    }

    /// The cells that are seen from `point` with a vision `range`; see [`CellSize::window`].
    pub fn window(
        &self,
        point: impl Into<Point>,
        range: f32,
        band: f32,
    ) -> Result<CellWindow, Error> {
        self.cell_size().window(point, range, band)
    }

    /// Adds an object, or moves it if the id is known.
    pub fn insert(&mut self, id: u64, position: impl Into<Point>) -> Result<(), Error> {
        let Point { x, y } = position.into();
        match self.world.insert(id, Entity::at(x, y)) {
            Err(Error::FullUntilTick) => {
                self.world.tick(|_| {});
                self.world.insert(id, Entity::at(x, y))
            }
            result => result,
        }
    }

    /// Removes an object.
    pub fn remove(&mut self, id: u64) -> Result<(), Error> {
        self.world.remove(id)
    }

    /// Where the object is.
    pub fn position(&self, id: u64) -> Option<Point> {
        self.world.get(id).map(|entity| entity.position())
    }

    /// The object's current cell.
    pub fn cell_of(&self, id: u64) -> Option<Cell> {
        self.position(id).map(|position| self.cell_size().locate(position))
    }

    /// The number of objects.
    pub fn len(&self) -> usize {
        self.world.len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.world.is_empty()
    }

    /// Visits every object in `window`. It borrows mutably because it first files the changes made
    /// since the last visit, all in one go.
    pub fn for_each_in(&mut self, window: CellWindow, mut visit: impl FnMut(u64, Point)) {
        self.world.tick(|_| {});
        // Every window is a valid area.
        let _ = self.world.for_each_in(Area::cells(window), |seen| visit(seen.id, seen.position));
    }
}
