//! The steps of the pipeline that count ticks: `linger` and `dwell`, and the waiting of updates.
//!
//! A target does only one of the three at a time, so each lane has one count. The rules read the counts
//! of the last tick, and [`settle`](Sheet::settle) then moves them all on. The highest plane of a row
//! must be empty before that, so that every count can grow.

use core::ops::{BitAnd, BitOr, BitXor, Not};

use super::sheet::Sheet;
use crate::kernel::{Lanes, all_if};
use crate::rules::Rules;
use crate::sectors::plane::{self, DUE, LINGERING, OWED, TICKS, VISIBLE};

/// The words in the widest vector.
const WIDE: usize = 8;

impl Sheet<'_, '_> {
    /// Holds back the newcomers that have not dwelt for long enough, and keeps those that were lost until
    /// their time is up.
    #[inline(always)]
    pub fn apply_timers<L: Lanes>(&mut self, _: L) {
        let (rules, (wide, rest)) = (&{ *self.rules(0) }, self.blocks::<L>());
        for at in wide {
            self.apply_timers_at::<WIDE>(rules, at);
        }
        for at in rest {
            self.apply_timers_at::<1>(rules, at);
        }
    }

    /// Works out the new states.
    #[inline(always)]
    pub fn settle<L: Lanes>(&mut self, _: L) {
        let (rules, (wide, rest)) = (&{ *self.rules(0) }, self.blocks::<L>());
        for at in wide {
            self.settle_at::<WIDE>(rules, at);
        }
        for at in rest {
            self.settle_at::<1>(rules, at);
        }
    }

    /// Where each whole vector of words starts, and each word that is left over.
    #[inline(always)]
    fn blocks<L: Lanes>(
        &self,
    ) -> (impl Iterator<Item = usize> + use<L>, impl Iterator<Item = usize> + use<L>) {
        let wide = if L::WIDTH > 1 { self.saw.len() / WIDE } else { 0 };
        ((0..wide).map(|block| block * WIDE), wide * WIDE..self.saw.len())
    }

    #[inline(always)]
    fn apply_timers_at<const N: usize>(&mut self, rules: &Rules, at: usize) {
        let (saw, mut sees) = (Block::<N>::load(self.saw, at), self.load(VISIBLE, at));
        let (lost, lingered) =
            (saw & !sees & !Block::load(self.notes.barred, at), self.load(LINGERING, at));
        let mut lingering = Block::all_if(false);
        if rules.dwell > 0 {
            sees.store(self.notes.in_view, at);
            sees = sees & (saw | self.load(OWED, at) | self.at_least(rules.dwell, at));
        }
        if rules.linger > 0 {
            lingering = lost & !(lingered & self.at_least(rules.linger, at));
        }
        lingered.store(self.notes.lingered, at);
        lingering.store(self.planes.get_mut(LINGERING), at);
        (sees | lingering).store(self.planes.get_mut(VISIBLE), at);
    }

    #[inline(always)]
    fn settle_at<const N: usize>(&mut self, rules: &Rules, at: usize) {
        let (saw, sees) = (Block::<N>::load(self.saw, at), self.load(VISIBLE, at));
        let (lingered, lingering) =
            (Block::load(self.notes.lingered, at), self.load(LINGERING, at) & sees);
        let (mut counted, mut going_on) = (lingering, lingering & lingered);
        let (due, mut owed);
        if rules.max_updates.is_some() {
            let waiting = Block::load(self.notes.waiting, at);
            (due, owed) = (self.load(DUE, at), self.load(OWED, at) & saw & sees);
            (counted, going_on) = (counted | waiting, going_on | waiting & !lingered);
        } else {
            // With no budget to keep account, one that is back from lingering is due whatever it did.
            let back = lingered
                & sees
                & !lingering
                & !(Block::load(self.notes.barred, at) & Block::all_if(!rules.remembers_all()));
            (due, owed) = (back & Block::all_if(rules.linger > 0), Block::all_if(false));
        }
        if rules.dwell > 0 {
            // One that a cap pushed out while it was in view need not dwell again.
            let unseen = Block::load(self.notes.in_view, at) & !sees;
            let has_dwelt = saw | self.load(OWED, at);
            owed = owed | unseen & has_dwelt;
            (counted, going_on) = (counted | unseen & !has_dwelt, going_on | unseen & !has_dwelt);
        }
        (due | owed | counted).store(self.notes.noted, at);
        for (plane, lanes) in [(DUE, due), (LINGERING, lingering), (OWED, owed)] {
            lanes.store(self.planes.get_mut(plane), at);
        }
        self.count(going_on, counted, at);
    }

    /// The lanes whose count is at least `least`.
    #[inline(always)]
    pub fn at_least<const N: usize>(&self, least: u16, at: usize) -> Block<N> {
        // From the lowest bit up, `reached` says whether the bits so far are at least those of `least`.
        let (mut reached, mut rest) = (Block::all_if(true), least);
        for plane in TICKS..self.planes.count {
            let bits = self.load(plane, at);
            reached = reached & bits | (reached | bits) & Block::all_if(rest & 1 == 0);
            rest >>= 1;
        }
        reached & Block::all_if(rest == 0)
    }

    /// Sets to zero the counts outside `kept`, and then adds one to those of `counted`.
    #[inline(always)]
    fn count<const N: usize>(&mut self, kept: Block<N>, counted: Block<N>, at: usize) {
        let mut carry = counted;
        for plane in TICKS..self.planes.count {
            let bits = self.load(plane, at) & kept;
            (bits ^ carry).store(self.planes.get_mut(plane), at);
            carry = bits & carry;
        }
        // A count stops at its greatest value, which no rule can ask to pass.
        for plane in TICKS..if self.planes.count == plane::MOST { plane::MOST } else { 0 } {
            (self.load(plane, at) | carry).store(self.planes.get_mut(plane), at);
        }
    }

    #[inline(always)]
    fn load<const N: usize>(&self, plane: usize, at: usize) -> Block<N> {
        Block::load(self.planes.words, plane * self.planes.stride + at)
    }
}

/// Some words of a row, which the compiler keeps in one vector.
#[derive(Clone, Copy)]
pub(super) struct Block<const N: usize>(pub [u64; N]);

impl<const N: usize> Block<N> {
    #[inline(always)]
    fn all_if(holds: bool) -> Self {
        Self([all_if(holds); N])
    }

    #[inline(always)]
    fn load(row: &[u64], at: usize) -> Self {
        Self(row[at..at + N].as_chunks().0[0])
    }

    #[inline(always)]
    fn store(self, row: &mut [u64], at: usize) {
        row[at..at + N].copy_from_slice(&self.0);
    }
}

macro_rules! word_by_word {
    ($($trait:ident $method:ident),*) => {$(
        impl<const N: usize> $trait for Block<N> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for (own, other) in self.0.iter_mut().zip(other.0) {
                    *own = own.$method(other);
                }
                self
            }
        }
    )*};
}

word_by_word!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl<const N: usize> Not for Block<N> {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Self::all_if(true)
    }
}
