//! Thresholds of a stored matrix's tables.

use super::Machine;
use crate::kernel::quantized::LONGEST;
use crate::kernel::{Element, padded};

/// The columns of G that are built together.
pub const PANEL: usize = 128;
/// Copying a matrix into strips takes about as long as they save on products with this many columns.
pub const COLUMNS_THAT_REPAY_A_COPY: usize = 64;
/// A table that has been filled on demand this many times will be needed whole.
pub const PASSES_OF_STEADY_USE: usize = 32;
/// A product with a transposed copy is one chain of additions, which is accurate up to this length.
const LONGEST_CHAIN: usize = 1024;
const CACHE_LINE: usize = 64;

/// The transposed copies that a matrix gains from.
#[derive(Clone, Copy)]
pub struct Layouts {
    /// The whole of Aᴴ, for a small or flat matrix.
    pub adjoint: bool,
    /// Whether even a few columns go through that, since long ones would not repay the transposition.
    pub adjoint_for_few: bool,
    /// Aᴴ in strips, for a large real matrix.
    pub strips: bool,
}

impl Layouts {
    pub fn new<T: Element>(rows: usize, count: usize) -> Self {
        let column = rows * size_of::<T>();
        let is_small = column.saturating_mul(padded(count)) <= Machine::this().private_cache;
        let adjoint = rows <= LONGEST_CHAIN && (is_small || column <= CACHE_LINE);
        let strips = rows <= LONGEST_CHAIN && !adjoint && !T::COMPLEX;
        Self { adjoint, adjoint_for_few: column <= 6 * CACHE_LINE, strips }
    }
}

impl Machine {
    /// Whether a matrix of this shape gains from a screen, which a small or very flat one does not.
    pub(crate) fn suits_screen<T: Element>(&self, rows: usize, count: usize) -> bool {
        let (len, saved) = (rows * T::PARTS, size_of::<T::Part>() - 1);
        let is_large = len.saturating_mul(count).saturating_mul(saved) > self.private_cache / 3;
        is_large && rows * size_of::<T>() > CACHE_LINE && len <= LONGEST && count >= 32
    }

    /// Whether the screen is made during the first read of the matrix, which will not stay in cache.
    pub(crate) fn screens_at_once<T: Element>(&self, rows: usize, count: usize, crowding: impl Fn() -> f64) -> bool {
        let bytes = rows * count * size_of::<T>();
        // ORMP does without the screen on a crowded matrix that the last-level cache holds.
        let may_go_unused = || bytes <= self.shared_cache / 2 && crowding() > 8.0;
        self.suits_screen::<T>(rows, count) && bytes > 1 << 20 && !may_go_unused()
    }
}
