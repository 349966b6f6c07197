//! What the kernels know of the processor: its instruction set, chosen once at run time, and its cache.

use std::sync::LazyLock;

use fearless_simd::{Level, Simd};

/// The variable that holds the kernels to a lower instruction set.
pub const LEVEL_VARIABLE: &str = "BASIS_SELECTION_SIMD";

/// The level to run at, and the variable's value if that names none.
static CHOICE: LazyLock<(Level, Option<String>)> = LazyLock::new(|| {
    let name = std::env::var_os(LEVEL_VARIABLE).unwrap_or_default().to_string_lossy().into_owned();
    match name.to_ascii_lowercase().as_str() {
        "" | "avx512" => (best_up_to(512), None),
        "avx2" => (best_up_to(256), None),
        "sse4.2" | "baseline" => (best_up_to(128), None),
        _ => (best_up_to(512), Some(name)),
    }
});

/// The best compiled level whose vectors have up to this many bits.
fn best_up_to(_bits: usize) -> Level {
    let best = Level::new();
    #[cfg(target_arch = "x86_64")]
    let best = (best.as_avx512().filter(|_| _bits >= 512 && cfg!(not(disable_dispatch_avx512))).map(Level::Avx512))
        .or(best.as_avx2().filter(|_| _bits >= 256).map(Level::Avx2))
        .or(best.as_sse2().map(Level::Sse2))
        .unwrap_or(best);
    best
}

/// The best level of this processor, or a lower one if [`LEVEL_VARIABLE`] names it.
#[inline]
pub fn level() -> Level {
    CHOICE.0
}

/// The value of [`LEVEL_VARIABLE`], if it names no level.
pub fn unknown_level() -> Option<&'static str> {
    CHOICE.1.as_deref()
}

/// Compiles the body once per instruction set and runs the one for [`level`].
/// Whatever the body calls with the token must be `#[inline(always)]`.
#[cfg(not(target_arch = "x86_64"))]
macro_rules! vectorized {
    ($simd:pat => $body:expr) => {
        fearless_simd::dispatch!($crate::kernel::level(), $simd => $body)
    };
}

/// `dispatch!` without its copies for SSE4.2, which gain too little over SSE2's to be worth compiling.
#[cfg(target_arch = "x86_64")]
macro_rules! vectorized {
    (@with $token:ident, $simd:pat => $body:expr) => {{
        let $simd = $token;
        fearless_simd::Simd::vectorize($token, #[inline(always)] || $body)
    }};
    ($simd:pat => $body:expr) => {
        match $crate::kernel::level() {
            #[cfg(not(disable_dispatch_avx512))]
            fearless_simd::Level::Avx512(token) => $crate::kernel::vectorized!(@with token, $simd => $body),
            fearless_simd::Level::Avx2(token) => $crate::kernel::vectorized!(@with token, $simd => $body),
            fearless_simd::Level::Sse2(token) => $crate::kernel::vectorized!(@with token, $simd => $body),
            _ => unreachable!("`level` gives only these"),
        }
    };
}
pub(crate) use vectorized;

/// The width of the vectors that the kernels run on.
pub fn vector_bytes() -> usize {
    fn bytes<S: Simd>(_: S) -> usize {
        size_of::<S::f32s>()
    }
    vectorized!(simd => bytes(simd))
}

/// The bytes of cache that one core can count on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Caches {
    /// The second level.
    pub private: usize,
    /// Its share of the last level.
    pub shared: usize,
}

/// This machine's caches, within the range for which the routes were timed.
#[inline]
pub fn caches() -> Caches {
    static CACHES: LazyLock<Caches> = LazyLock::new(|| {
        let [_, second, third] = gemm_common::cache::CACHE_INFO.map(|cache| cache.cache_bytes);
        Caches { private: second.clamp(256 << 10, 2 << 20), shared: third.clamp(4 << 20, 32 << 20) }
    });
    *CACHES
}

/// Two pages: the processor's own prefetcher stops at the end of each.
pub const PREFETCH_BYTES: usize = 8192;

/// Asks for what lies this many bytes after `values` to be brought into the second-level cache.
#[inline(always)]
pub fn prefetch_beyond<S: Simd, V>(simd: S, values: &[V], distance: usize) {
    prefetch_at::<S, V, false>(simd, values, distance);
}

/// Asks for what lies [`PREFETCH_BYTES`] after `values` to be brought into the first-level cache.
#[inline(always)]
pub fn prefetch_ahead<S: Simd, V>(simd: S, values: &[V]) {
    prefetch_at::<S, V, true>(simd, values, PREFETCH_BYTES);
}

/// A hint, for the processors that take one.
#[inline(always)]
pub fn prefetch_at<S: Simd, V, const NEAREST: bool>(_simd: S, _values: &[V], _distance: usize) {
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
