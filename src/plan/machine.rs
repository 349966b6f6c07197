//! What a plan knows of the processor.

use crate::Error;
use crate::error::require;
use crate::kernel::{self, LEVEL_VARIABLE};

/// The sizes, in bytes, from which every threshold follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// One SIMD vector.
    pub vector: usize,
    /// The second-level cache.
    pub private_cache: usize,
    /// One core's share of the last-level cache.
    pub shared_cache: usize,
}

impl Machine {
    /// The one that this program runs on.
    #[inline]
    pub fn this() -> Self {
        let caches = kernel::caches();
        Self { vector: kernel::vector_bytes(), private_cache: caches.private, shared_cache: caches.shared }
    }
}

/// Refuses a `BASIS_SELECTION_SIMD` that names no level.
pub(crate) fn check_environment() -> Result<(), Error> {
    let expected = "unset, or one of avx512, avx2, sse4.2 and baseline";
    kernel::unknown_level().map_or(Ok(()), |name| require(false, LEVEL_VARIABLE, name, expected))
}
