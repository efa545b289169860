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
    type PerEntity<T: Zero> = Growing<T>;
    type PerArchetype<T: Zero> = Growing<T>;
    type Spare<T: Zero> = Growing<T>;
    type Rules = Self;
    type PairWords = Growing<u32>;
}

impl RuleLayout<Self> for Heap {
    const AVAILABLE: bool = true;
    type Bits = Growing<u64>;
    type PerEntity<T: Zero> = Growing<T>;
    type PerArchetype<T: Zero> = Growing<T>;
    type PerLink<T: Zero> = Growing<T>;
    type WallWords = Growing<u32>;
    type Points = Growing<Point>;
}

pub struct Growing<T>(Vec<T>);

impl<T: Zero> Column<T> for Growing<T> {
    const EMPTY: Self = Self(Vec::new());
    const FIXED_ROWS: Option<usize> = None;

    fn grow(&mut self, rows: usize) -> Result<(), Error> {
        let len = rows.max(self.0.len());
        self.0.try_reserve_exact(len - self.0.len()).map_err(|_| Error::OutOfMemory)?;
        self.0.resize(len, T::ZERO);
        Ok(())
    }
}

impl<T> Deref for Growing<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Growing<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}
