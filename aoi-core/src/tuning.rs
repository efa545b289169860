//! Every constant that trades one cost for another. None of them changes an event.

use crate::kernel::VECTORS;

/// A typical view reaches this many cells. Finer cells fit sectors more closely to the views in
/// them, and make walkers change cells more often.
pub const REACH_IN_CELLS: i32 = 3;
/// The index files entities by squares of 2 to this power cells.
pub const INDEX_SHIFT: u32 = 2;
/// The sides that a sector can have, in cells.
pub const SECTOR_SIDES: [i32; 7] = [3, 4, 5, 6, 8, 10, 12];
/// A sector's height, in cells, where space is cut into floors.
pub const SECTOR_HEIGHT: i32 = 4;
/// Views up to this many times the median share its sectors.
pub const SIMILAR_REACH: f32 = 2.0;
/// Bodies up to this share of a typical reach widen every sector, so that they cost nothing else.
pub const SMALL_BODY: f32 = 0.125;
/// A cell is at most this many times as wide as entities are apart, for the sake of area queries.
pub const MOST_SPACINGS_IN_CELL: f32 = 32.0;
/// The entities from which the scale of a world is measured.
pub const SAMPLES: usize = 192;
/// Space is cut anew when the best cell or sector is this many times larger or smaller than now.
pub const MISFIT: f32 = 1.4;

/// What steps cost, roughly in nanoseconds, for choosing a sector's side, and between a quiet tick
/// and a busy one.
pub mod cost {
    /// Finding the sectors around one change.
    pub const SEARCH: usize = 150;
    /// Checking whether a change concerns one eye.
    pub const CHECK: usize = 4;
    /// Visiting a sector, whatever it has.
    pub const SECTOR: usize = 250;
    /// What an eye's walking would cost at each tick, if sectors were one cell wide.
    pub const CROSSING: usize = 110;
    /// Gathering the positions of 64 candidates.
    pub const GATHER: usize = 50;
    /// Testing one eye against 64 candidates.
    pub const TEST: usize = 6;
    /// What the other steps add to that for an observer with limits.
    pub const LIMITS: usize = 30;
    /// The rest of refreshing one eye.
    pub const EYE: usize = 20;
    /// Refreshing an eye that has no seat in a sector.
    pub const LOOSE_EYE: usize = 1500;
}

/// A list of changed slots has room for one in this many.
pub const SLOTS_PER_LISTED: usize = 16;
/// Sectors may take this many 8-byte words for each slot however low `max_pairs` is, and `reserve`
/// sets this many aside.
pub const SECTOR_WORDS_PER_SLOT: usize = 14;
/// Even the smallest world's sectors may take this many words.
pub const LEAST_SECTOR_WORDS: usize = 1024;
/// `reserve` sets aside a sector's header for this many slots.
#[cfg(feature = "alloc")]
pub const SLOTS_PER_RESERVED_SECTOR: usize = 20;
/// `reserve` sets aside the columns for a sector of this many candidates, and for more in a large world.
#[cfg(feature = "alloc")]
pub const RESERVED_LANES: usize = 4096;
/// A world is measured again once each entity has been redefined once, or has changed cell this many
/// times. A small world counts as having this many more entities.
pub const CROSSINGS_PER_REDEFINITION: u32 = 8;
pub const LEAST_DRIFT: u32 = 512;
/// How many items ahead a loop asks for memory.
pub const PREFETCH_AHEAD: usize = 12;
/// A column with more slots than this is taken not to fit in the processor's cache.
pub const CACHED_SLOTS: usize = 1 << 15;
/// How much of the next sector a tick asks for.
pub const PREFETCHED_WORDS: usize = 1024;
/// The words of rows that are tested before their diffs are handed out.
pub const BATCH_WORDS: usize = 512;
/// Up to this many flips in a word are quicker to list one by one than with vectors.
pub const FEW_FLIPS: u32 = 2;
/// Up to this many lines of sight are quicker to walk one by one than to read the tiles around their eye.
pub const FEW_LINES: u32 = 2;
/// An observer with a cap needs no row in a sector that has this many lanes for each of its targets.
pub const LANES_PER_LISTED_TARGET: usize = 96;
/// For this many such observers it is worth sorting the sector's candidates.
pub const LEAST_CAPS_IN_CROWD: usize = 64;
/// A cap's cut-off seldom moves by more than this share of its range in one tick.
pub const CUTOFF_DRIFT: f32 = 0.05;
/// No search for the nearest is smaller. The square of this is a normal number, and so is rounded finely.
pub const LEAST_RADIUS: f32 = 1e-15;
/// Up to this many redefined entities are checked one by one, rather than all of an observer's links.
pub const FEW_REDEFINED: usize = 8;
/// With fewer words of rows to refresh in all, waking another thread takes longer than it saves. With more in
/// one sector, its diffs might be too many to keep.
#[cfg(feature = "parallel")]
pub const SHARED_WORDS: usize = 16_384;
/// How many sectors a thread takes at a time.
#[cfg(feature = "parallel")]
pub const SECTORS_PER_RUN: usize = 16;
/// A helper that holds this many words of diffs for each seat in the world takes no more sectors.
#[cfg(feature = "parallel")]
pub const JOURNAL_WORDS_PER_SEAT: usize = 8;

/// The slots that a query hands over at a time. Firmware has little stack.
pub const QUERY_PAGE: usize = if VECTORS { 256 } else { 64 };
/// The changes among a sector's candidates are found once for all of its observers, if it has no more
/// words than this.
pub const HINTED_WORDS: usize = 256;
/// The updates of one observer that fit on the stack.
pub const UPDATES_PAGE: usize = 4096;

bitflags::bitflags! {
    /// Makes a small world do what otherwise only a large or odd one does. Only tests can set it.
    #[derive(Clone, Copy, Debug)]
    pub struct Stress: u8 {
        /// No tick counts as busy.
        const QUIET = 1;
        /// Cells and sectors are as small as they can be.
        const TINY = 1 << 1;
        /// Space is cut anew at every third tick.
        const RECUT = 1 << 2;
        /// Sectors have too little memory, so that some eyes have seats and others do not.
        const CRAMPED = 1 << 3;
        /// Observers with a cap do without rows wherever they can.
        const LISTED = 1 << 4;
        /// A parallel tick uses its threads however little it has to do.
        const THREADS = 1 << 5;
    }
}
