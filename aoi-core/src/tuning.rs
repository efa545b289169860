//! Every constant that trades one cost for another. None of them changes an event.

/// A row of the grid is as tall as a square of this many entities. With vectors that is a block.
pub const SQUARE: usize = if crate::kernel::VECTORS { crate::kernel::BLOCK } else { 4 };
/// Rows of the grid are this many times as tall as its columns are wide. Each row under a view
/// costs a run of blocks, while narrow columns only make a run fit closer.
pub const ROW_ASPECT: f32 = 6.0;
/// Columns grow up to this much wider before the grid wraps around, which mixes distant places.
pub const MOST_WIDENING: f32 = 3.0;
/// No more rows than this lie within a typical view's reach, however dense the crowd.
pub const MOST_ROWS_IN_REACH: f32 = 8.0;
/// A sort counts again, up to this often, while its rows are far from what the density asks for.
pub const SORT_ATTEMPTS: usize = 6;
/// Fewer entries than this are one run, with no grid.
pub const FEWEST_FOR_GRID: usize = 24;

/// The slack is this, times the geometric mean of a typical step and a typical view. More slack
/// makes rebuilds rarer and rows longer.
pub const SLACK: f32 = 1.15;
/// Without a cache a rebuild is only a sort, so the slack is just this many typical steps.
pub const SLACK_STEPS_UNCACHED: f32 = 3.0;
/// The least slack, as a share of a typical view.
pub const LEAST_SLACK: f32 = 1.0 / 32.0;
/// The blocks from which a rebuild measures the typical step.
pub const SPEED_SAMPLES: usize = 64;

/// A view this many times the typical reach is kept among the strays, so that it does not widen
/// every search.
pub const OVERSIZED_REACH: f32 = 4.0;
/// The same, for a body or a landmark.
pub const OVERSIZED_EXTENT: f32 = 0.25;
/// No more than one entity in this many is oversized.
pub const ENTITIES_PER_OVERSIZED: usize = 8;
/// Strays are kept in this many classes by size, each this many times as large as the one before.
pub const STRAY_CLASSES: usize = 4;
pub const CLASS_RATIO: f32 = 8.0;

/// What steps cost, roughly in nanoseconds, for choosing between a rebuild and patching.
pub mod cost {
    /// Sorting one entity.
    pub const SORT: usize = 40;
    /// Making one observer's row.
    pub const RELIST: usize = 300;
    /// Testing one observer's row.
    pub const RETEST: usize = 110;
    /// Testing a stray that the index cannot rule out.
    pub const TEST: usize = 2;
    /// Finding the eyes around one change.
    pub const SEARCH: usize = 400;
    /// Adding one target to one row.
    pub const PATCH: usize = 40;
    /// Where many entities move, patching only gets dearer, so its cost counts this many times.
    pub const BUSY: usize = 4;
}

/// The cache may take this many items for each slot, of 8 bytes each.
pub const MOST_ITEMS_PER_SLOT: usize = 256;
/// It may take this many however low `max_pairs` is, and `reserve` sets this many aside.
pub const ITEMS_PER_SLOT: usize = 16;
/// The most items in a row of the fast path. A batch holds twice as many.
pub const LONGEST_ROW: usize = 2048;
/// A batch has room for this many leaves of targets that are no longer near, for each item.
pub const DROPPED_PER_ITEM: usize = 2;
/// A batch has room for one observer for each so many items.
pub const ITEMS_PER_OBSERVER: usize = 16;
/// The blocks that a thread takes at a time, and how many such batches it does between two stores.
#[cfg(feature = "parallel")]
pub const BLOCKS_PER_BATCH: usize = 32;
#[cfg(feature = "parallel")]
pub const BATCHES_PER_THREAD: usize = 16;

/// Beyond this many, each entry gets a copy of its view's size.
pub const FEW_ARCHETYPES: usize = 8;
/// The observers that are gathered at a time.
pub const OBSERVER_PAGE: usize = 64;
/// The items that a search hands over at a time. Firmware has little stack.
pub const SEARCH_PAGE: usize = if crate::kernel::VECTORS { 48 } else { 8 };
/// The entries that a query hands over at a time.
pub const QUERY_PAGE: usize = if crate::kernel::VECTORS { 256 } else { 32 };
/// Up to this many changed links are checked one by one, rather than all of an observer's.
pub const FEW_RELINKED: usize = if crate::kernel::VECTORS { 128 } else { 4 };
/// The updates of one observer that fit on the stack.
pub const UPDATES_PAGE: usize = 4096;
/// A rebuild is due when more than one entity in this many is a stray that need not be.
pub const ENTITIES_PER_STRAY: usize = 8;
/// A world is busy when more than one entity in this many changes.
pub const ENTITIES_PER_BUSY: usize = 8;
/// About this many of an item's lanes are near.
pub const LANES_PER_ITEM: usize = 8;
