//! Running a job with the instructions that the CPU has.

use fearless_simd::{Level, Simd, SimdBase, f32x4};

use super::{BLOCK, Lanes};
use crate::config;

/// Work that is written once, and compiled for each instruction set.
/// `run` must be `#[inline(always)]`, as must all that it calls with lanes.
pub(crate) trait Job {
    fn run<L: Lanes>(&mut self, like: L);
}

/// Whether the target has vector instructions. Where it has none, flash is scarce, so one copy of
/// each job serves every shape.
pub(crate) const VECTORS: bool = cfg!(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "wasm32", target_feature = "simd128")
));

/// The instruction set in use; `None` is scalar.
#[derive(Clone, Copy)]
pub(crate) struct Machine(Option<Level>);

impl Machine {
    /// A block reads past its run rather than stop short, so vectors need `spare` room for one
    /// behind the last entry.
    #[inline]
    pub fn new(simd: config::Simd, spare: usize) -> Self {
        Self(match simd {
            _ if !VECTORS || spare < BLOCK => None,
            config::Simd::Best => Some(Level::try_detect().unwrap_or(Level::baseline())),
            config::Simd::Baseline => Some(Level::baseline()),
            config::Simd::Scalar => None,
        })
    }

    #[inline(always)]
    pub fn run(self, job: &mut impl Job) {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        if let Some(avx2) = self.0.and_then(Level::as_avx2) {
            return run_wide::<_, fearless_simd::f32x8<_>>(avx2, job);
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
            Some(simd) => run_wide::<_, f32x4<_>>(simd, job),
            None => run_scalar(job),
        }
    }
}

#[inline(never)]
fn run_scalar(job: &mut impl Job) {
    job.run(0.0_f32);
}

#[inline(always)]
fn run_wide<S: Simd, L: Lanes + SimdBase<S, Element = f32>>(simd: S, job: &mut impl Job) {
    simd.vectorize(
        #[inline(always)]
        || job.run::<L>(SimdBase::splat(simd, 0.0)),
    );
}
