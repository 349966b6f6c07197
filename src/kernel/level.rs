//! What the kernels know of the processor: its instruction set, chosen once at run time, and its cache.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

/// The best level of this processor, or a lower one if `BASIS_SELECTION_SIMD` names it.
#[inline]
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let best = Level::new();
        std::env::var("BASIS_SELECTION_SIMD").ok().and_then(|name| lower(best, &name)).unwrap_or(best)
    });
    *LEVEL
}

fn lower(_best: Level, name: &str) -> Option<Level> {
    match name {
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => _best.as_avx2().map(Level::Avx2),
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "sse4.2" => _best.as_sse4_2().map(Level::Sse4_2),
        "baseline" => Some(Level::baseline()),
        _ => None,
    }
}

/// Compiles the body once per instruction set and runs the one for [`level`].
/// Whatever the body calls with the token must be `#[inline(always)]`.
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::kernel::level(), $simd => $body)
    };
}
pub(crate) use vectorized;

/// Data of up to this size is taken to stay in the second-level cache.
pub const CACHE_BYTES: usize = 1 << 20;

/// Asks for `values` to be brought into the second-level cache, where the processor takes such hints.
#[inline(always)]
pub fn prefetch<S: Simd, V>(simd: S, values: &[V]) {
    prefetch_beyond(simd, values, 0);
}

/// [`prefetch`] for what lies this many bytes after `values`.
#[inline(always)]
pub fn prefetch_beyond<S: Simd, V>(simd: S, values: &[V], distance: usize) {
    prefetch_at::<S, V, false>(simd, values, distance);
}

/// Asks for what lies two pages after `values` to be brought into the first-level cache. The
/// processor's own prefetcher stops at the end of each page.
#[inline(always)]
pub fn prefetch_ahead<S: Simd, V>(simd: S, values: &[V]) {
    prefetch_at::<S, V, true>(simd, values, 8192);
}

#[inline(always)]
fn prefetch_at<S: Simd, V, const NEAREST: bool>(_simd: S, _values: &[V], _distance: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(sse2) = _simd.level().as_sse2() {
        use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
        fearless_simd::kernel!(
            #[inline(always)]
            fn hint(_sse2: Sse2, address: *const i8, nearest: bool) {
                if nearest { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) }
            }
        );
        for offset in (0..size_of_val(_values)).step_by(64) {
            hint(sse2, _values.as_ptr().cast::<i8>().wrapping_add(_distance + offset), NEAREST);
        }
    }
}
