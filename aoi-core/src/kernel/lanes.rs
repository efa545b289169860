//! Arithmetic on a block of sixteen numbers, as one vector or one number after another.
//!
//! Every operation is a plain IEEE one, never fused, so all widths give the same bits.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u32x8, u32x16};

use super::out_of_line;
use crate::geometry::{larger, smaller};

/// The entries in a block. A `u16` holds one bit for each, and is called its *lanes*.
pub(crate) const BLOCK: usize = 16;

/// The block of an entry.
#[inline(always)]
pub(crate) fn block_of(entry: u32) -> usize {
    entry as usize / BLOCK
}

/// The bit of an entry in its block.
#[inline(always)]
pub(crate) fn lane_of(entry: u32) -> u16 {
    1 << (entry as usize % BLOCK)
}

/// The entries of some lanes of a block, ascending.
#[derive(Clone, Copy)]
pub(crate) struct Bits {
    first: u32,
    lanes: u32,
}

impl Bits {
    #[inline(always)]
    pub fn of(block: usize, lanes: u16) -> Self {
        Self { first: (block * BLOCK) as u32, lanes: lanes.into() }
    }
}

impl Iterator for Bits {
    type Item = u32;

    #[inline(always)]
    fn next(&mut self) -> Option<u32> {
        let lane = (self.lanes != 0).then(|| self.lanes.trailing_zeros())?;
        self.lanes &= self.lanes - 1;
        Some(self.first + lane)
    }
}

/// A list of entries in borrowed room, which its user makes sure is enough.
pub(crate) struct EntryList<'a> {
    pub room: &'a mut [u32],
    pub len: usize,
}

impl<'a> EntryList<'a> {
    pub fn new(room: &'a mut [u32]) -> Self {
        Self { room, len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, entry: u32) {
        self.room[self.len] = entry;
        self.len += 1;
    }

    /// Adds the entries of some lanes of a block.
    #[inline(always)]
    pub fn push_lanes<L: Lanes>(&mut self, like: L, block: usize, lanes: u16) {
        match self.room.get_mut(self.len..self.len + BLOCK) {
            Some(out) if L::WIDE => self.len += like.expand((block * BLOCK) as u32, lanes, out),
            _ => Bits::of(block, lanes).for_each(|entry| self.push(entry)),
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u32] {
        &self.room[..self.len]
    }

    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [u32] {
        &mut self.room[..self.len]
    }
}

/// An `f32` for each lane. In methods that do not read `self`, it only vouches for the
/// instruction set.
pub(crate) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// Whether it holds a whole block.
    const WIDE: bool;
    /// A truth value for each lane.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    type Words: Words<Mask = Self::Mask>;

    /// For each of `N` tests, which of the `wanted` lanes of `block` pass it. `tests` is given the
    /// entry to load from.
    fn filter<const N: usize>(
        self,
        block: usize,
        wanted: u16,
        tests: impl FnMut(usize) -> [Self::Mask; N],
    ) -> [u16; N];
    /// Writes the entries of `lanes` to the front of `out`, and anything to the rest of its
    /// sixteen. Returns how many there are.
    fn expand(self, first: u32, lanes: u16, out: &mut [u32]) -> usize;

    /// Writes `value` to some lanes of a block of `column`.
    #[inline(always)]
    fn fill(self, column: &mut [u32], block: usize, lanes: u16, value: u32) {
        match column.as_chunks_mut::<BLOCK>().0.get_mut(block) {
            Some(words) if Self::WIDE => {
                let keeps =
                    |lane: usize| u32::from(u32::from(lanes) & 1 << lane != 0).wrapping_sub(1);
                *words =
                    core::array::from_fn(|lane| words[lane] & keeps(lane) | value & !keeps(lane));
            }
            _ => Bits::of(block, lanes).for_each(|entry| column[entry as usize] = value),
        }
    }

    /// Runs a hot loop in a function of its own, where it has all the registers.
    fn apart<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, value: f32) -> Self;
    fn load(self, column: &[f32], entry: usize) -> Self;
    fn word(self, value: u32) -> Self::Words;
    fn load_words(self, column: &[u32], entry: usize) -> Self::Words;
    fn with_bits(self, bits: Self::Words) -> Self;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// The whole part of a small number that is not negative.
    fn truncate(self) -> (Self, Self::Words);
    /// False where either is NaN, as is [`below`](Self::below).
    fn at_most(self, other: Self) -> Self::Mask;
    fn below(self, other: Self) -> Self::Mask;
    /// Zero outside `lanes`. One number is only ever asked about a lane that is wanted.
    fn or_zero(self, lanes: u16) -> Self;
    /// Zero where `mask` fails.
    fn only_where(self, mask: Self::Mask) -> Self;
    /// The least and the greatest of `lanes`, which are not none.
    fn range(self, lanes: u16) -> [f32; 2];

    #[inline(always)]
    fn none(self) -> Self::Mask {
        self.splat(1.0).at_most(self.splat(0.0))
    }
}

/// A `u32` for each lane. Arithmetic wraps.
pub(crate) trait Words: Copy + BitAnd<Output = Self> + BitOr<Output = Self> {
    type Mask;

    fn plus(self, other: Self) -> Self;
    fn minus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn shifted_left(self, bits: Self) -> Self;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    fn less(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    /// `self` where `mask` holds, and `other` elsewhere.
    fn or_else(self, mask: Self::Mask, other: Self) -> Self;
}

/// Implements methods that must be inlined, to inherit their caller's instruction set.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

impl Lanes for f32 {
    const WIDE: bool = false;
    type Mask = bool;
    type Words = u32;

    inlined! {
        fn filter<const N: usize>(
            self,
            block: usize,
            wanted: u16,
            mut tests: impl FnMut(usize) -> [bool; N],
        ) -> [u16; N] {
            let mut passed = [0; N];
            for entry in Bits::of(block, wanted) {
                for (lanes, passes) in passed.iter_mut().zip(tests(entry as usize)) {
                    *lanes |= if passes { lane_of(entry) } else { 0 };
                }
            }
            passed
        }

        fn expand(self, first: u32, lanes: u16, out: &mut [u32]) -> usize {
            let entries = Bits::of(block_of(first), lanes);
            out.iter_mut().zip(entries).map(|(out, entry)| *out = entry).count()
        }

        fn apart<T>(self, work: impl FnOnce() -> T) -> T { work() }
        fn splat(self, value: f32) -> Self { value }
        fn load(self, column: &[f32], entry: usize) -> Self { column[entry] }
        fn word(self, value: u32) -> u32 { value }
        fn load_words(self, column: &[u32], entry: usize) -> u32 { column[entry] }
        fn with_bits(self, bits: u32) -> Self { Self::from_bits(bits) }
        fn abs(self) -> Self { f32::abs(self) }
        fn min(self, other: Self) -> Self { smaller(self, other) }
        fn max(self, other: Self) -> Self { larger(self, other) }
        fn truncate(self) -> (Self, u32) { (self as u32 as f32, self as u32) }
        fn at_most(self, other: Self) -> bool { self <= other }
        fn below(self, other: Self) -> bool { self < other }
        fn or_zero(self, _: u16) -> Self { self }
        fn only_where(self, mask: bool) -> Self { if mask { self } else { 0.0 } }
        fn range(self, _: u16) -> [f32; 2] { [self; 2] }
    }
}

impl Words for u32 {
    type Mask = bool;

    inlined! {
        fn plus(self, other: Self) -> Self { self.wrapping_add(other) }
        fn minus(self, other: Self) -> Self { self.wrapping_sub(other) }
        fn times(self, other: Self) -> Self { self.wrapping_mul(other) }
        fn shifted_left(self, bits: Self) -> Self { self.wrapping_shl(bits) }
        fn least(self, other: Self) -> Self { Ord::min(self, other) }
        fn greatest(self, other: Self) -> Self { Ord::max(self, other) }
        fn less(self, other: Self) -> bool { self < other }
        fn equals(self, other: Self) -> bool { self == other }
        fn or_else(self, mask: bool, other: Self) -> Self { if mask { self } else { other } }
    }
}

const LANE_NUMBERS: [u32; BLOCK] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

/// The last block of an inline world, which may be short.
#[cold]
fn padded<T: Copy + Default>(column: &[T], entry: usize) -> [T; BLOCK] {
    core::array::from_fn(|lane| column.get(entry + lane).copied().unwrap_or_default())
}

/// For each byte, the numbers of its set bits.
static SET_BITS: [[u32; 8]; 256] = {
    let (mut table, mut byte) = ([[0; 8]; 256], 1_usize);
    while byte < 256 {
        let highest = byte.ilog2();
        table[byte] = table[byte - (1 << highest)];
        table[byte][byte.count_ones() as usize - 1] = highest;
        byte += 1;
    }
    table
};

impl<S: Simd> Lanes for f32x16<S> {
    const WIDE: bool = true;
    type Mask = mask32x16<S>;
    type Words = u32x16<S>;

    inlined! {
        fn filter<const N: usize>(
            self,
            block: usize,
            wanted: u16,
            mut tests: impl FnMut(usize) -> [mask32x16<S>; N],
        ) -> [u16; N] {
            let mut passed = [0; N];
            for (lanes, mask) in passed.iter_mut().zip(tests(block * BLOCK)) {
                *lanes = mask.to_bitmask() as u16 & wanted;
            }
            passed
        }

        fn expand(self, first: u32, lanes: u16, out: &mut [u32]) -> usize {
            let simd = self.simd;
            if size_of::<mask32x16<S>>() == size_of::<u16>() {
                // Masks have registers of their own, so one instruction does it.
                let entries = u32x16::from_slice(simd, &LANE_NUMBERS) + first;
                entries.compress(mask32x16::from_bitmask(simd, lanes.into())).store_slice(out);
            } else {
                let [low, high] = lanes.to_le_bytes();
                for (half, first, at) in [(low, first, 0), (high, first + 8, low.count_ones())] {
                    let entries = u32x8::from_slice(simd, &SET_BITS[usize::from(half)]) + first;
                    entries.store_slice(&mut out[at as usize..][..8]);
                }
            }
            lanes.count_ones() as usize
        }

        fn load(self, column: &[f32], entry: usize) -> Self {
            match column.get(entry..entry + BLOCK) {
                Some(block) => Self::from_slice(self.simd, block),
                None => Self::from_slice(self.simd, &padded(column, entry)),
            }
        }

        fn load_words(self, column: &[u32], entry: usize) -> u32x16<S> {
            match column.get(entry..entry + BLOCK) {
                Some(block) => u32x16::from_slice(self.simd, block),
                None => u32x16::from_slice(self.simd, &padded(column, entry)),
            }
        }

        fn truncate(self) -> (Self, u32x16<S>) {
            let whole: i32x16<S> = self.to_int();
            (whole.to_float(), whole.bitcast())
        }

        fn only_where(self, mask: mask32x16<S>) -> Self {
            mask.select(self, Lanes::splat(self, 0.0))
        }

        fn or_zero(self, lanes: u16) -> Self {
            mask32x16::from_bitmask(self.simd, lanes.into()).select(self, Lanes::splat(self, 0.0))
        }

        fn range(self, lanes: u16) -> [f32; 2] {
            let mask = mask32x16::from_bitmask(self.simd, lanes.into());
            let least = mask.select(self, Lanes::splat(self, f32::INFINITY)).reduce_min();
            [least, mask.select(self, Lanes::splat(self, f32::NEG_INFINITY)).reduce_max()]
        }

        fn apart<T>(self, work: impl FnOnce() -> T) -> T { out_of_line(|| self.simd.vectorize(work)) }
        fn splat(self, value: f32) -> Self { SimdBase::splat(self.simd, value) }
        fn word(self, value: u32) -> u32x16<S> { SimdBase::splat(self.simd, value) }
        fn with_bits(self, bits: u32x16<S>) -> Self { bits.bitcast() }
        fn abs(self) -> Self { SimdBase::abs(self) }
        fn min(self, other: Self) -> Self { SimdBase::min(self, other) }
        fn max(self, other: Self) -> Self { SimdBase::max(self, other) }
        fn at_most(self, other: Self) -> mask32x16<S> { self.simd_le(other) }
        fn below(self, other: Self) -> mask32x16<S> { self.simd_lt(other) }
    }
}

impl<S: Simd> Words for u32x16<S> {
    type Mask = mask32x16<S>;

    inlined! {
        fn plus(self, other: Self) -> Self { self + other }
        fn minus(self, other: Self) -> Self { self - other }
        fn times(self, other: Self) -> Self { self * other }
        fn shifted_left(self, bits: Self) -> Self { self << bits }
        fn least(self, other: Self) -> Self { SimdBase::min(self, other) }
        fn greatest(self, other: Self) -> Self { SimdBase::max(self, other) }
        fn less(self, other: Self) -> mask32x16<S> { self.simd_lt(other) }
        fn equals(self, other: Self) -> mask32x16<S> { self.simd_eq(other) }
        fn or_else(self, mask: mask32x16<S>, other: Self) -> Self { mask.select(self, other) }
    }
}
