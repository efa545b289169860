//! Running code with the vector instructions that the CPU has.

use fearless_simd::Level;

use crate::config::Simd;

/// Whether the target has vector instructions. Where it has none, flash is scarce, so one copy of
/// each loop serves every shape.
pub(crate) const VECTORS: bool = cfg!(any(
    target_arch = "x86",
    target_arch = "x86_64",
    target_arch = "aarch64",
    all(target_arch = "wasm32", target_feature = "simd128")
));

/// The instruction set in use.
#[derive(Clone, Copy)]
pub(crate) enum Machine {
    Scalar,
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Sse2(fearless_simd::Sse2),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx2(fearless_simd::Avx2),
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    Avx512(fearless_simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(fearless_simd::Neon),
    #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
    Simd128(fearless_simd::WasmSimd128),
}

impl Machine {
    #[inline]
    pub fn new(simd: Simd) -> Self {
        let level = match simd {
            _ if !VECTORS => None,
            Simd::Best | Simd::Avx2 => Some(Level::try_detect().unwrap_or(Level::baseline())),
            Simd::Baseline => Some(Level::baseline()),
            Simd::Scalar => None,
        };
        #[allow(unused_variables, reason = "some targets have no vectors")]
        let machine = level.and_then(|level| {
            let machine = None;
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            let machine = machine
                .or(level.as_avx512().filter(|_| simd != Simd::Avx2).map(Self::Avx512))
                .or(level.as_avx2().map(Self::Avx2))
                .or(level.as_sse2().map(Self::Sse2));
            #[cfg(target_arch = "aarch64")]
            let machine = machine.or(level.as_neon().map(Self::Neon));
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            let machine = machine.or(level.as_wasm_simd128().map(Self::Simd128));
            machine
        });
        machine.unwrap_or(Self::Scalar)
    }
}

/// Evaluates `$body` with `$simd` bound to the machine's [`Lanes`](super::Lanes). It is compiled
/// once for each instruction set, so every function and closure that it hands lanes to must be
/// `#[inline(always)]`.
macro_rules! with_lanes {
    ($machine:expr, |$simd:ident| $body:expr) => {
        match $machine {
            $crate::kernel::Machine::Scalar => $crate::kernel::outlined(|| {
                let $simd = $crate::kernel::SCALAR;
                $body
            }),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::kernel::Machine::Sse2(token) => $crate::kernel::outlined(|| with_lanes!(@wide token, $simd, $body)),
            // These two are not inlined anyway, since they use instructions that their caller may not.
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::kernel::Machine::Avx2(token) => with_lanes!(@wide token, $simd, $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            $crate::kernel::Machine::Avx512(token) => with_lanes!(@wide token, $simd, $body),
            #[cfg(target_arch = "aarch64")]
            $crate::kernel::Machine::Neon(token) => $crate::kernel::outlined(|| with_lanes!(@wide token, $simd, $body)),
            #[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
            $crate::kernel::Machine::Simd128(token) => $crate::kernel::outlined(|| with_lanes!(@wide token, $simd, $body)),
        }
    };
    (@wide $token:ident, $simd:ident, $body:expr) => {
        fearless_simd::Simd::vectorize(
            $token,
            #[inline(always)]
            || {
                let $simd: fearless_simd::f32x16<_> = fearless_simd::SimdBase::splat($token, 0.0);
                $body
            },
        )
    };
}
pub(crate) use with_lanes;

/// Keeps the code for one instruction set out of the function that chooses among them.
#[cfg_attr(not(target_os = "none"), inline(never))]
pub(crate) fn outlined<T>(work: impl FnOnce() -> T) -> T {
    work()
}
