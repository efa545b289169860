//! Arithmetic on sixteen numbers as one vector, or on one number after another.
//!
//! Every operation is a plain IEEE one, never fused, so all widths give the same bits.

use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Not, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f32x16, i32x16, mask32x16, u8x64, u32x8, u32x16, u64x8};

use super::{Bits, WORD, list_bits, outlined};
use crate::geometry::{larger, smaller};

/// Stands in for an instruction set where the work is done one number at a time.
pub(crate) const SCALAR: f32 = 0.0;

/// An `f32` for each lane. In methods that do not read `self`, it only vouches for the
/// instruction set, and is then called `simd`.
pub(crate) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// How many lanes it holds: 1 or 16.
    const WIDTH: usize;
    /// A truth value for each lane.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + BitXor<Output = Self::Mask>
        + Not<Output = Self::Mask>;
    type Words: Words<Mask = Self::Mask>;

    /// For each of `N` tests, which of the `wanted` lanes of a word pass it. `tests` is given the
    /// lane to load from.
    #[inline(always)]
    fn filter<const N: usize>(
        self,
        wanted: u64,
        mut tests: impl FnMut(usize) -> [Self::Mask; N],
    ) -> [u64; N] {
        let mut passed = [0; N];
        if Self::WIDTH == 1 {
            for (lane, mask) in Bits(wanted).with_masks() {
                let masks = tests(lane);
                for test in 0..N {
                    passed[test] |= mask & Self::bits(masks[test]).wrapping_neg();
                }
            }
            return passed;
        }
        for part in 0..WORD / Self::WIDTH {
            Self::note(&mut passed, tests(part * Self::WIDTH), part * Self::WIDTH);
        }
        passed.iter_mut().for_each(|lanes| *lanes &= wanted);
        passed
    }

    /// [`filter`](Self::filter) for tests that the unwanted lanes fail anyway. Each mask then goes straight
    /// to its place in memory.
    #[inline(always)]
    fn filter_into(
        self,
        wanted: u64,
        passed: &mut [u64; 2],
        mut tests: impl FnMut(usize) -> [Self::Mask; 2],
    ) {
        if Self::WIDTH == 1 || cfg!(target_endian = "big") {
            return *passed = self.filter(wanted, tests);
        }
        let [first, second]: &mut [[[u8; 2]; 4]; 2] = bytemuck::cast_mut(passed);
        for part in 0..WORD / Self::WIDTH {
            let [a, b] = tests(part * Self::WIDTH);
            self.store_bits(a, &mut first[part]);
            self.store_bits(b, &mut second[part]);
        }
    }

    /// Writes the [`bits`](Self::bits) of `mask`, the low byte first.
    #[inline(always)]
    fn store_bits(self, mask: Self::Mask, out: &mut [u8; 2]) {
        *out = (Self::bits(mask) as u16).to_le_bytes();
    }

    /// Sets in each word the bits that its mask has for the lanes from `at` on.
    #[inline(always)]
    fn note<const N: usize>(words: &mut [u64; N], masks: [Self::Mask; N], at: usize) {
        for (word, mask) in words.iter_mut().zip(masks) {
            *word |= Self::bits(mask) << at;
        }
    }

    /// A bit for each lane of `mask`.
    fn bits(mask: Self::Mask) -> u64;

    /// Writes the `chosen` values to the front of `out`, and anything to the rest. Returns how many
    /// there are.
    fn select(self, values: &[u32; WORD], chosen: u64, out: &mut [u32; WORD]) -> usize;

    /// The lanes whose byte has any of the bits of `flags`.
    fn flagged(self, bytes: &[u8; WORD], flags: u8) -> u64;

    /// A bit for each of the words that is not zero.
    fn nonzero(self, words: &[u64; 8]) -> u64;

    /// Runs a hot loop in a function of its own, where it has all the registers.
    fn outlined<T>(self, work: impl FnOnce() -> T) -> T;

    fn splat(self, value: f32) -> Self;
    fn load(self, column: &[f32], lane: usize) -> Self;
    fn word(self, value: u32) -> Self::Words;
    fn load_words(self, column: &[u32], lane: usize) -> Self::Words;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// The whole part of a small number that is not negative.
    fn truncate(self) -> (Self, Self::Words);
    /// False where either is NaN, as is [`below`](Self::below).
    fn at_most(self, other: Self) -> Self::Mask;
    fn below(self, other: Self) -> Self::Mask;
    /// Zero where `mask` fails.
    fn only_where(self, mask: Self::Mask) -> Self;
    /// The inverse of [`bits`](Self::bits), which ignores the bits past its width.
    fn mask(self, bits: u64) -> Self::Mask;
    fn sqrt(self) -> Self;
    fn store(self, column: &mut [f32], lane: usize);

    /// The greater of two magnitudes.
    #[inline(always)]
    fn max_abs(self, other: Self) -> Self {
        self.abs().max(other.abs())
    }

    #[inline(always)]
    fn width(self) -> usize {
        Self::WIDTH
    }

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
    fn store(self, column: &mut [u32], lane: usize);
}

/// Implements methods that must be inlined, to inherit their caller's instruction set.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

impl Lanes for f32 {
    const WIDTH: usize = 1;
    type Mask = bool;
    type Words = u32;

    inlined! {
        fn select(self, values: &[u32; WORD], chosen: u64, out: &mut [u32; WORD]) -> usize {
            list_bits(chosen, out, |bit| values[bit])
        }

        fn flagged(self, bytes: &[u8; WORD], flags: u8) -> u64 {
            self.filter(u64::MAX, |at| [bytes[at] & flags != 0])[0]
        }

        fn nonzero(self, words: &[u64; 8]) -> u64 {
            words.iter().rev().fold(0, |bits, &word| bits << 1 | u64::from(word != 0))
        }

        fn bits(mask: bool) -> u64 { mask.into() }
        fn outlined<T>(self, work: impl FnOnce() -> T) -> T { work() }
        fn splat(self, value: f32) -> Self { value }
        fn load(self, column: &[f32], lane: usize) -> Self { column[lane] }
        fn word(self, value: u32) -> u32 { value }
        fn load_words(self, column: &[u32], lane: usize) -> u32 { column[lane] }
        fn abs(self) -> Self { f32::abs(self) }
        fn min(self, other: Self) -> Self { smaller(self, other) }
        fn max(self, other: Self) -> Self { larger(self, other) }
        fn truncate(self) -> (Self, u32) { (self as u32 as f32, self as u32) }
        fn at_most(self, other: Self) -> bool { self <= other }
        fn below(self, other: Self) -> bool { self < other }
        fn only_where(self, mask: bool) -> Self { if mask { self } else { 0.0 } }
        fn mask(self, bits: u64) -> bool { bits & 1 != 0 }
        fn sqrt(self) -> Self { libm::sqrtf(self) }
        fn store(self, column: &mut [f32], lane: usize) { column[lane] = self }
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
        fn store(self, column: &mut [u32], lane: usize) { column[lane] = self }
    }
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
    const WIDTH: usize = 16;
    type Mask = mask32x16<S>;
    type Words = u32x16<S>;

    inlined! {
        fn select(self, values: &[u32; WORD], chosen: u64, out: &mut [u32; WORD]) -> usize {
            let (simd, mut len) = (self.simd, 0);
            if size_of::<mask32x16<S>>() == size_of::<u16>() {
                // Masks have registers of their own, so one instruction packs sixteen values.
                for (part, values) in values.as_chunks::<16>().0.iter().enumerate() {
                    let lanes = chosen >> (16 * part) & 0xffff;
                    let values = u32x16::from_slice(simd, values);
                    let packed = values.compress(mask32x16::from_bitmask(simd, lanes));
                    packed.store_slice(&mut out[len..][..16]);
                    len += lanes.count_ones() as usize;
                }
            } else if chosen.count_ones() <= 4 {
                len = SCALAR.select(values, chosen, out);
            } else {
                for (values, byte) in values.as_chunks::<8>().0.iter().zip(chosen.to_le_bytes()) {
                    // Each lane's number becomes the numbers of its four bytes.
                    let order = u32x8::from_slice(simd, &SET_BITS[usize::from(byte)]);
                    let order = (order * 0x0404_0404 + 0x0302_0100).to_bytes();
                    let packed = u32x8::from_slice(simd, values).swizzle_dyn(order);
                    packed.store_slice(&mut out[len..][..8]);
                    len += byte.count_ones() as usize;
                }
            }
            len
        }

        fn flagged(self, bytes: &[u8; WORD], flags: u8) -> u64 {
            !(u8x64::from_slice(self.simd, bytes) & flags).simd_eq(0).to_bitmask()
        }

        fn store_bits(self, mask: mask32x16<S>, out: &mut [u8; 2]) {
            if S::f32s::LEN == 8 {
                // Each half is one instruction, but joining the halves takes five more.
                let (low, high) = self.simd.split_mask32x16(mask);
                (out[0], out[1]) = (low.to_bitmask() as u8, high.to_bitmask() as u8);
            } else {
                *out = (mask.to_bitmask() as u16).to_le_bytes();
            }
        }

        fn nonzero(self, words: &[u64; 8]) -> u64 {
            u64x8::from_slice(self.simd, words).simd_eq(0).to_bitmask() ^ 0xff
        }

        fn load(self, column: &[f32], lane: usize) -> Self {
            Self::from_slice(self.simd, &column[lane..][..16])
        }

        fn load_words(self, column: &[u32], lane: usize) -> u32x16<S> {
            u32x16::from_slice(self.simd, &column[lane..][..16])
        }

        fn truncate(self) -> (Self, u32x16<S>) {
            let whole: i32x16<S> = self.to_int();
            (whole.to_float(), whole.bitcast())
        }

        fn only_where(self, mask: mask32x16<S>) -> Self {
            mask.select(self, Lanes::splat(self, 0.0))
        }

        #[cfg(target_arch = "x86_64")]
        fn max_abs(self, other: Self) -> Self {
            match self.simd.level().as_avx512() {
                Some(avx512) => Self::from_slice(self.simd, &max_abs(avx512, self.into(), other.into())),
                None => Lanes::max(Lanes::abs(self), Lanes::abs(other)),
            }
        }

        fn mask(self, bits: u64) -> mask32x16<S> { mask32x16::from_bitmask(self.simd, bits & 0xffff) }
        fn bits(mask: mask32x16<S>) -> u64 { mask.to_bitmask() }
        fn sqrt(self) -> Self { SimdFloat::sqrt(self) }
        fn store(self, column: &mut [f32], lane: usize) { self.store_slice(&mut column[lane..][..16]) }
        fn outlined<T>(self, work: impl FnOnce() -> T) -> T { outlined(|| self.simd.vectorize(work)) }
        fn splat(self, value: f32) -> Self { SimdBase::splat(self.simd, value) }
        fn word(self, value: u32) -> u32x16<S> { SimdBase::splat(self.simd, value) }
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
        fn store(self, column: &mut [u32], lane: usize) { self.store_slice(&mut column[lane..][..16]) }
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    /// One instruction in place of three, which the portable vectors do not find.
    #[inline]
    fn max_abs(simd: Avx512, a: [f32; 16], b: [f32; 16]) -> [f32; 16] {
        use core::arch::x86_64::_mm512_range_ps;
        const GREATER_MAGNITUDE_WITHOUT_SIGN: i32 = 0b1011;
        let (a, b) = (f32x16::from_slice(simd, &a).into(), f32x16::from_slice(simd, &b).into());
        f32x16::simd_from(simd, _mm512_range_ps::<GREATER_MAGNITUDE_WITHOUT_SIGN>(a, b)).into()
    }
);
