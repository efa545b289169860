//! Asking for memory before it is needed. A large world's tick waits on little else.

/// Starts loading `items[index]` into the cache, if there is such an item.
#[inline(always)]
pub(crate) fn prefetch<T: Copy>(items: &[T], index: u32) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = fearless_simd::Level::baseline().as_sse2() {
        hint(sse2, items.as_ptr().wrapping_add(index as usize).cast());
    }
    // Elsewhere Rust has no stable hint. Plain loads in a row overlap too.
    #[cfg(not(target_arch = "x86_64"))]
    if super::VECTORS {
        core::hint::black_box(items.get(index as usize).copied());
    }
}

/// The same for the first `most` of `words`. The processor keeps ahead of a longer walk by itself.
#[inline(always)]
pub(crate) fn prefetch_words(words: &[u64], most: usize) {
    let lines = (0..words.len().min(most)).step_by(8);
    lines.for_each(|word| prefetch(words, word as u32));
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline]
    fn hint(_sse2: Sse2, address: *const i8) {
        core::arch::x86_64::_mm_prefetch::<{ core::arch::x86_64::_MM_HINT_T0 }>(address);
    }
);
