use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use super::{Column, Layout, RuleLayout, Storage, Zero};
use crate::error::Error;
use crate::geometry::Point;

/// Storage that grows on the heap toward the limits in the [`Config`](crate::Config).
#[derive(Debug)]
#[non_exhaustive]
pub struct Heap;

impl Storage for Heap {}

impl Layout for Heap {
    const HAS_SPARE: bool = true;
    type PerEntity<T: Zero, const K: usize> = Growing<T, K>;
    type PerEntry<T: Zero> = Aligned<T>;
    type PerBlock<const K: usize> = Growing<[u16; K], 1>;
    type PerArchetype<T: Zero> = Growing<T, 1>;
    type Spare<T: Zero> = Growing<T, 1>;
    type Rules = Self;
    type PairWords = Growing<u32, 1>;
}

impl RuleLayout<Self> for Heap {
    const AVAILABLE: bool = true;
    type PerEntity<T: Zero, const K: usize> = Growing<T, K>;
    type PerEntry<T: Zero> = Aligned<T>;
    type PerArchetype<T: Zero> = Growing<T, 1>;
    type PerLink<T: Zero> = Growing<T, 1>;
    type WallWords = Growing<u32, 1>;
    type Points = Growing<Point, 1>;
}

pub struct Growing<T, const K: usize>(Vec<T>);

impl<T: Zero, const K: usize> Column<T> for Growing<T, K> {
    const EMPTY: Self = Self(Vec::new());
    const FIXED_ROWS: Option<usize> = None;

    fn grow(&mut self, rows: usize) -> Result<(), Error> {
        let len = rows.saturating_mul(K).max(self.0.len());
        self.0.try_reserve_exact(len - self.0.len()).map_err(|_| Error::OutOfMemory)?;
        self.0.resize(len, T::ZERO);
        Ok(())
    }
}

impl<T, const K: usize> Deref for Growing<T, K> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T, const K: usize> DerefMut for Growing<T, K> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

/// A column of whole cache lines, so that no vector's load straddles two.
pub struct Aligned<T> {
    items: Vec<T>,
    /// The items before the first line.
    skip: usize,
}

impl<T: Zero> Column<T> for Aligned<T> {
    const EMPTY: Self = Self { items: Vec::new(), skip: 0 };
    const FIXED_ROWS: Option<usize> = None;

    fn grow(&mut self, rows: usize) -> Result<(), Error> {
        const LINE: usize = 64;
        let per_line = LINE / size_of::<T>();
        let rows = rows.next_multiple_of(per_line);
        if rows > self.len() {
            let mut items = Vec::<T>::new();
            items.try_reserve_exact(rows + per_line).map_err(|_| Error::OutOfMemory)?;
            let skip = items.as_ptr().align_offset(LINE).min(per_line);
            items.resize(skip, T::ZERO);
            items.extend_from_slice(self);
            items.resize(skip + rows, T::ZERO);
            *self = Self { items, skip };
        }
        Ok(())
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.items[self.skip..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.skip..]
    }
}
