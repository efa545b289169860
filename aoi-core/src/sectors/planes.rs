//! Rows whose pairs have a state.
//!
//! *Plane* `n` of a row holds bit `n` of each lane's [`PairState`]. Most rows have only plane 0, which
//! says what is visible. The same plane of neighbouring rows lies side by side, so a step of the tick can
//! take many rows as one.

use core::ops::{Deref, DerefMut};

use crate::kernel::{Bits, WORD};
use crate::tables::PairState;

/// The numbers of the planes.
pub(crate) mod plane {
    use super::PairState;

    pub const VISIBLE: usize = PairState::VISIBLE.bits().ilog2() as usize;
    pub const DUE: usize = PairState::DUE.bits().ilog2() as usize;
    pub const LINGERING: usize = PairState::LINGERING.bits().ilog2() as usize;
    pub const OWED: usize = PairState::OWED.bits().ilog2() as usize;
    /// The lowest bit of the count of ticks. The higher bits follow it.
    pub const TICKS: usize = PairState::FLAGS;
    /// The fewest planes of a row that counts ticks, and the most.
    pub const LEAST: usize = TICKS + 4;
    pub const MOST: usize = TICKS + u16::BITS as usize;
}

/// A row, with any that follow it.
#[derive(Clone, Copy)]
pub(crate) struct Planes<W> {
    pub words: W,
    /// The words from one plane to the next.
    pub stride: usize,
    pub count: usize,
}

impl<W: Deref<Target = [u64]>> Planes<W> {
    #[inline(always)]
    pub fn get(&self, plane: usize) -> &[u64] {
        &self.words[plane * self.stride..]
    }

    /// Zero if there is no such plane.
    #[inline(always)]
    pub fn word(&self, plane: usize, word: usize) -> u64 {
        if plane < self.count { self.words[plane * self.stride + word] } else { 0 }
    }

    /// The lanes of one word whose state is more than being visible.
    #[inline(always)]
    pub fn noted(&self, word: usize) -> u64 {
        (1..self.count).fold(0, |any, plane| any | self.word(plane, word))
    }

    #[inline(always)]
    pub fn state(&self, lane: usize) -> PairState {
        let bit = |plane| (self.word(plane, lane / WORD) >> (lane % WORD) & 1) << plane;
        PairState::from_bits_retain((0..self.count).map(bit).sum::<u64>() as u32)
    }
}

impl<W: DerefMut<Target = [u64]>> Planes<W> {
    #[inline(always)]
    pub fn get_mut(&mut self, plane: usize) -> &mut [u64] {
        &mut self.words[plane * self.stride..]
    }

    /// The row that starts this many words on.
    #[inline(always)]
    pub fn from(&mut self, word: usize) -> Planes<&mut [u64]> {
        let words = self.words.get_mut(word..).unwrap_or_default();
        Planes { words, stride: self.stride, count: self.count }
    }

    /// Adds to the state of a lane. There must be planes for it.
    #[inline(always)]
    pub fn add(&mut self, lane: usize, state: PairState) {
        for plane in Bits(state.bits().into()) {
            self.get_mut(plane)[lane / WORD] |= 1 << (lane % WORD);
        }
    }
}
