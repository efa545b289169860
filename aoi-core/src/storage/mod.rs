//! Where a world's tables live.
//!
//! A storage only picks the type of each column: a `Vec` that grows, or an array that is already
//! as long as it will ever be. The tables treat both as slices.

#[cfg(feature = "alloc")]
mod heap;
mod inline;
mod log;

use core::ops::DerefMut;

use bytemuck::Zeroable;
#[cfg(feature = "alloc")]
pub use heap::Heap;
pub use inline::{Inline, NoRules, WithRules};
pub(crate) use log::{Log, span};

use crate::error::Error;
use crate::geometry::Point;

/// Where a [`World`](crate::World) keeps its tables: on the heap or [`Inline`].
///
/// Name it as a bound to write a function that takes any world. It cannot be implemented.
pub trait Storage: Layout {}

/// The column types of a storage.
pub trait Layout: 'static {
    const HAS_SPARE: bool;
    const HAS_RULES: bool = <Self::Rules as RuleLayout<Self>>::AVAILABLE;
    type PerEntity<T: Zero>: Column<T>;
    type PerArchetype<T: Zero>: Column<T>;
    /// Memory that only buys speed. An inline world has none.
    type Spare<T: Zero>: Column<T>;
    /// The columns of the further rules, which stay empty in a world that has none.
    type Rules: RuleLayout<Self>;
    type PairWords: Column<u32>;
}

pub trait RuleLayout<S: ?Sized>: 'static {
    const AVAILABLE: bool;
    /// Scratch rows with a bit for each entity: at least 8 of them, and 36 if there are rules.
    type Bits: Column<u64>;
    type PerEntity<T: Zero>: Column<T>;
    type PerArchetype<T: Zero>: Column<T>;
    type PerLink<T: Zero>: Column<T>;
    type WallWords: Column<u32>;
    type Points: Column<Point>;
}

pub(crate) type PerEntity<S, T> = <S as Layout>::PerEntity<T>;
pub(crate) type PerArchetype<S, T> = <S as Layout>::PerArchetype<T>;
pub(crate) type Spare<S, T> = <S as Layout>::Spare<T>;
pub(crate) type BitColumn<S> = <<S as Layout>::Rules as RuleLayout<S>>::Bits;
pub(crate) type RulePerEntity<S, T> = <<S as Layout>::Rules as RuleLayout<S>>::PerEntity<T>;
pub(crate) type RulePerArchetype<S, T> = <<S as Layout>::Rules as RuleLayout<S>>::PerArchetype<T>;
pub(crate) type PerLink<S, T> = <<S as Layout>::Rules as RuleLayout<S>>::PerLink<T>;
pub(crate) type WallWords<S> = <<S as Layout>::Rules as RuleLayout<S>>::WallWords;
pub(crate) type PointColumn<S> = <<S as Layout>::Rules as RuleLayout<S>>::Points;

/// A slice that may be able to grow.
pub trait Column<T>: DerefMut<Target = [T]> + Send + Sync {
    const EMPTY: Self;
    /// The rows of a column that cannot grow.
    const FIXED_ROWS: Option<usize>;

    /// Makes room for `rows` rows, filling new ones with zero. A fixed column does nothing.
    fn grow(&mut self, _rows: usize) -> Result<(), Error> {
        Ok(())
    }
}

/// A value whose bytes are all zero, so that a `static` made of it lands in `.bss`.
pub trait Zero: Copy + Send + Sync + 'static {
    const ZERO: Self;
}

impl<T: Zeroable + Copy + Send + Sync + 'static> Zero for T {
    const ZERO: Self = bytemuck::zeroed();
}

/// How many rows a table of `rows` rows should grow to, to hold `needed`.
///
/// Small tables double. Large ones grow by a sixteenth, so that spare room stays a small share.
pub(crate) fn next_capacity(rows: usize, needed: usize) -> usize {
    let step = if rows < 1 << 16 { rows } else { rows / 16 };
    (rows + step).max(needed).max(16)
}
