//! Arithmetic on one `f32` or on many, and the choice between them at run time.
//!
//! Every operation is a plain IEEE one, never fused, so all widths give the same bits.

use core::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{Level, f32x8};

use crate::config;
use crate::geometry::{larger, smaller};

/// Vectors in a block. A block covers a typical run at once, so that the loop over it has no
/// branch to mispredict.
const VECTORS: usize = 3;
/// The most lanes that a kernel reads at once.
pub(crate) const BLOCK: usize = 8 * VECTORS;

pub(crate) trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    const WIDTH: usize;

    /// `value` in every lane. `self` only vouches for the instruction set, here and in the loads.
    fn splat(self, value: f32) -> Self;
    fn load(self, column: &[f32], start: usize) -> Self;
    fn gather(self, lane: impl Fn(usize) -> f32) -> Self;
    fn abs(self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// One bit for each lane that is at most `other`. A NaN lane gives 0.
    fn at_most(self, other: Self) -> u32;
}

impl Lanes for f32 {
    const WIDTH: usize = 1;

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        value
    }

    #[inline(always)]
    fn load(self, column: &[f32], start: usize) -> Self {
        column[start]
    }

    #[inline(always)]
    fn gather(self, lane: impl Fn(usize) -> f32) -> Self {
        lane(0)
    }

    #[inline(always)]
    fn abs(self) -> Self {
        f32::abs(self)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        smaller(self, other)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        larger(self, other)
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> u32 {
        u32::from(self <= other)
    }
}

/// `N` vectors of eight lanes.
#[derive(Clone, Copy)]
struct Wide<S: Simd, const N: usize>([f32x8<S>; N]);

/// Replaces each vector of `$wide`. A closure would not inherit the instruction set.
macro_rules! each {
    ($wide:ident, $i:ident => $vector:expr) => {{
        for $i in 0..N {
            $wide.0[$i] = $vector;
        }
        $wide
    }};
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd, const N: usize> $name for Wide<S, N> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                each!(self, i => self.0[i].$method(other.0[i]))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, const N: usize> Lanes for Wide<S, N> {
    const WIDTH: usize = 8 * N;

    #[inline(always)]
    fn splat(self, value: f32) -> Self {
        Self([f32x8::splat(self.0[0].simd, value); N])
    }

    #[inline(always)]
    fn load(mut self, column: &[f32], start: usize) -> Self {
        let block = &column[start..start + 8 * N];
        each!(self, i => f32x8::from_slice(self.0[i].simd, &block[8 * i..8 * i + 8]))
    }

    #[inline(always)]
    fn gather(mut self, lane: impl Fn(usize) -> f32) -> Self {
        each!(self, i => {
            let at = 8 * i;
            let low = [lane(at), lane(at + 1), lane(at + 2), lane(at + 3)];
            let high = [lane(at + 4), lane(at + 5), lane(at + 6), lane(at + 7)];
            f32x8::from_slice(self.0[i].simd, [low, high].as_flattened())
        })
    }

    #[inline(always)]
    fn abs(mut self) -> Self {
        each!(self, i => self.0[i].abs())
    }

    #[inline(always)]
    fn min(mut self, other: Self) -> Self {
        each!(self, i => self.0[i].min(other.0[i]))
    }

    #[inline(always)]
    fn max(mut self, other: Self) -> Self {
        each!(self, i => self.0[i].max(other.0[i]))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> u32 {
        let mut bits = 0;
        for i in 0..N {
            bits |= (self.0[i].simd_le(other.0[i]).to_bitmask() as u32) << (8 * i);
        }
        bits
    }
}

/// The two widths that a job works in: a block for scanning columns, a group for gathered lists.
#[derive(Clone, Copy)]
pub(crate) struct Unit<B, G> {
    pub block: B,
    pub group: G,
}

/// Work that is compiled once for each instruction set. `run` must be `#[inline(always)]`, as must
/// all that it calls with lanes.
pub(crate) trait Job {
    type Output;

    fn run<B: Lanes, G: Lanes>(self, unit: Unit<B, G>) -> Self::Output;
}

/// The instruction set in use; `None` is scalar.
#[derive(Clone, Copy)]
pub(crate) struct Machine(Option<Level>);

impl Machine {
    /// The choice for columns `column_len` long. Shorter than a block, they cannot be loaded.
    #[inline]
    pub fn new(simd: config::Simd, column_len: usize) -> Self {
        Self(match simd {
            _ if column_len < BLOCK => None,
            config::Simd::Best => Some(Level::try_detect().unwrap_or(Level::baseline())),
            config::Simd::Baseline => Some(Level::baseline()),
            config::Simd::Scalar => None,
        })
    }

    #[inline(always)]
    pub fn run<J: Job>(self, job: J) -> J::Output {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.0.and_then(Level::as_avx2) {
            return run_wide(avx2, job);
        }
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        let baseline = self.0.and_then(Level::as_sse2);
        #[cfg(target_arch = "aarch64")]
        let baseline = self.0.and_then(Level::as_neon);
        #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
        let baseline = self.0.and_then(Level::as_wasm_simd128);
        #[cfg(not(any(
            target_arch = "x86",
            target_arch = "x86_64",
            target_arch = "aarch64",
            all(target_arch = "wasm32", target_feature = "simd128")
        )))]
        let baseline = self.0.and(None::<fearless_simd::Fallback>);
        match baseline {
            Some(simd) => run_wide(simd, job),
            None => run_scalar(job),
        }
    }
}

#[inline(never)]
fn run_scalar<J: Job>(job: J) -> J::Output {
    job.run(Unit { block: 0.0, group: 0.0 })
}

#[inline(never)]
fn run_wide<S: Simd, J: Job>(simd: S, job: J) -> J::Output {
    simd.vectorize(
        #[inline(always)]
        || {
            let zero = f32x8::splat(simd, 0.0);
            job.run(Unit { block: Wide([zero; VECTORS]), group: Wide([zero]) })
        },
    )
}
