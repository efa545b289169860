//! Arithmetic on one `f32` or on a vector of them.
//!
//! Every operation is a plain IEEE one, never fused, so all widths give the same bits.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8, i32x4, i32x8, mask32x4, mask32x8, u32x4, u32x8};

use crate::geometry::{larger, smaller};

/// The most lanes that a kernel reads at once. A block covers a typical run, so that the loop over
/// a run has no branch to mispredict.
pub(crate) const BLOCK: usize = 24;

/// Set in a word that [`Lanes::pack`] was told to flag. No slot is this large.
pub(crate) const FLAG: u32 = 1 << 31;

/// In methods that do not read `self`, it only vouches for the instruction set.
pub(crate) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const WIDTH: usize;
    /// The lanes that a scan takes in one go.
    const BLOCK: usize;

    /// A truth value for each lane.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    /// A `u32` for each lane.
    type Words: Copy;
    /// Room for the hits of a typical scan, and a block to spare.
    type Buffer: AsMut<[u32]>;

    fn buffer() -> Self::Buffer;
    /// Calls `work` with where each vector of a block starts, unrolled.
    fn for_each_vector(work: impl FnMut(usize));
    fn splat(self, value: f32) -> Self;
    fn load(self, values: &[f32]) -> Self;
    fn gather(self, lane: impl Fn(usize) -> f32) -> Self;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// False where either is NaN.
    fn at_most(self, other: Self) -> Self::Mask;

    /// The lanes that are among the first `count` of a block, if this vector starts at `offset`.
    fn first(self, count: usize, offset: usize) -> Self::Mask;
    fn bits(mask: Self::Mask) -> u32;

    fn words(self, words: &[u32]) -> Self::Words;
    fn other_than(words: Self::Words, word: u32) -> Self::Mask;
    /// Writes the words to `out`, with `filler` for those that are not `wanted`.
    fn store_or(words: Self::Words, wanted: Self::Mask, filler: u32, out: &mut [u32; 8]);
    /// Writes the `wanted` words to the front of `out`, and anything to the rest of its first
    /// `WIDTH`. Returns how many are wanted.
    fn pack(words: Self::Words, wanted: Self::Mask, flagged: Self::Mask, out: &mut [u32]) -> usize;

    #[inline(always)]
    fn none(self) -> Self::Mask {
        self.splat(1.0).at_most(self.splat(0.0))
    }
}

/// Implements methods that must be inlined, to inherit their caller's instruction set.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

impl Lanes for f32 {
    const WIDTH: usize = 1;
    const BLOCK: usize = 1;
    type Mask = bool;
    type Words = u32;
    type Buffer = [u32; 16];

    inlined! {
        fn buffer() -> [u32; 16] { [0; 16] }
        fn for_each_vector(mut work: impl FnMut(usize)) { work(0) }
        fn splat(self, value: f32) -> Self { value }
        fn load(self, values: &[f32]) -> Self { values[0] }
        fn gather(self, lane: impl Fn(usize) -> f32) -> Self { lane(0) }
        fn abs(self) -> Self { f32::abs(self) }
        fn min(self, other: Self) -> Self { smaller(self, other) }
        fn max(self, other: Self) -> Self { larger(self, other) }
        fn at_most(self, other: Self) -> bool { self <= other }
        fn first(self, count: usize, offset: usize) -> bool { offset < count }
        fn bits(mask: bool) -> u32 { mask.into() }
        fn words(self, words: &[u32]) -> u32 { words[0] }
        fn other_than(words: u32, word: u32) -> bool { words != word }

        fn store_or(words: u32, wanted: bool, filler: u32, out: &mut [u32; 8]) {
            out[0] = if wanted { words } else { filler };
        }

        fn pack(words: u32, wanted: bool, flagged: bool, out: &mut [u32]) -> usize {
            out[0] = words | if flagged { FLAG } else { 0 };
            wanted.into()
        }
    }
}

/// Implements [`Lanes`] for a vector of `$width` lanes. `$start` lists where a block's vectors start.
macro_rules! vector {
    ($width:literal, [$($start:literal),*], $floats:ident, $words:ident, $ints:ident, $mask:ident) => {
        impl<S: Simd> Lanes for $floats<S> {
            const WIDTH: usize = $width;
            const BLOCK: usize = $width * [$($start),*].len();
            type Mask = $mask<S>;
            type Words = $words<S>;
            type Buffer = [u32; 4 * BLOCK];

            inlined! {
                fn buffer() -> Self::Buffer { [0; 4 * BLOCK] }
                fn for_each_vector(mut work: impl FnMut(usize)) { $(work($start);)* }
                fn splat(self, value: f32) -> Self { SimdBase::splat(self.simd, value) }
                fn load(self, from: &[f32]) -> Self { Self::from_slice(self.simd, &from[..$width]) }
                fn abs(self) -> Self { SimdBase::abs(self) }
                fn min(self, other: Self) -> Self { SimdBase::min(self, other) }
                fn max(self, other: Self) -> Self { SimdBase::max(self, other) }
                fn at_most(self, other: Self) -> $mask<S> { self.simd_le(other) }
                fn bits(mask: $mask<S>) -> u32 { mask.to_bitmask() as u32 }
                fn other_than(words: $words<S>, word: u32) -> $mask<S> { !words.simd_eq(word) }

                fn words(self, words: &[u32]) -> $words<S> {
                    $words::from_slice(self.simd, &words[..$width])
                }

                fn gather(self, lane: impl Fn(usize) -> f32) -> Self {
                    let mut lanes = [0.0; $width];
                    for (index, value) in lanes.iter_mut().enumerate() {
                        *value = lane(index);
                    }
                    Self::from_slice(self.simd, &lanes)
                }

                fn first(self, count: usize, offset: usize) -> $mask<S> {
                    let lanes = $ints::from_slice(self.simd, &[0, 1, 2, 3, 4, 5, 6, 7][..$width]);
                    (lanes + offset as i32).simd_lt(count as i32)
                }

                fn store_or(words: $words<S>, wanted: $mask<S>, filler: u32, out: &mut [u32; 8]) {
                    let filler = $words::splat(words.simd, filler);
                    wanted.select(words, filler).store_slice(&mut out[..$width]);
                }

                fn pack(words: $words<S>, wanted: $mask<S>, flagged: $mask<S>, out: &mut [u32]) -> usize {
                    let [flag, none] = [$words::splat(words.simd, FLAG), $words::splat(words.simd, 0)];
                    let words = words | flagged.select(flag, none);
                    words.compress(wanted).store_slice(&mut out[..$width]);
                    (wanted.to_bitmask() as u8).count_ones() as usize
                }
            }
        }
    };
}

vector!(8, [0, 8, 16], f32x8, u32x8, i32x8, mask32x8);
vector!(4, [0, 4, 8], f32x4, u32x4, i32x4, mask32x4);
