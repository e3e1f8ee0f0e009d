//! A hint to the processor's caches.

/// The bytes in a cache line.
const LINE: usize = 64;
/// After this many lines in order, the processor fetches ahead by itself.
const MAX_LINES: usize = 16;

/// Starts to load the first of these values into the cache, without waiting for them. Only x86-64 takes the hint.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch<T>(values: &[T]) {
    for line in values.chunks(LINE.div_ceil(size_of::<T>())).take(MAX_LINES) {
        #[cfg(target_arch = "x86_64")]
        if let Some(sse) = pulp::core_arch::x86::Sse::try_new() {
            sse._mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(line.as_ptr().cast());
        }
    }
}
