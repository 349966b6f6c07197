//! The instruction set, chosen once at run time.

use std::sync::LazyLock;

use fearless_simd::Level;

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
