use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use super::{Column, Layout, RuleLayout, Storage, Zero};
use crate::error::Error;

/// Storage that grows on the heap toward the limits in the [`Config`](crate::Config).
#[derive(Debug)]
#[non_exhaustive]
pub struct Heap;

impl Storage for Heap {}

impl Layout for Heap {
    type PerEntity<T: Zero, const K: usize> = Growing<T, K>;
    type PerKind<T: Zero> = Growing<T, 1>;
    type Rules = Self;
    type Buckets = Growing<u32, 3>;
    type PairWords = Growing<u32, 1>;
}

impl RuleLayout<Self> for Heap {
    const AVAILABLE: bool = true;
    type PerEntity<T: Zero, const K: usize> = Growing<T, K>;
    type PerKind<T: Zero> = Growing<T, 1>;
    type PerLink<T: Zero> = Growing<T, 1>;
    type WallWords = Growing<u32, 1>;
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
