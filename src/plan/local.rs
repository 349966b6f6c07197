//! Thresholds of convolution and of the solvers for short atoms.

use crate::kernel::Element;
use crate::limits::MAX_BYTES;

/// Atoms are short if this many of the longest fit into the signal.
pub const SPANS_PER_SIGNAL: usize = 8;
/// Up to this many rows, a pursuit leaves nearly dependent or crowded atoms to the general route.
pub const HAND_BACK_ROWS: usize = 4096;
/// Atoms are crowded if one pick moves the coefficients of this many.
pub const HAND_BACK_NEIGHBOURS: usize = 256;
/// Up to this many rows, FOCUSS weighs the whole signal at once.
pub const WHOLE_SEARCH_ROWS: usize = 1024;
/// The most entries that are written out for an operator with spans but no columns of its own.
pub const MOST_TABULATED: usize = 1 << 26;
/// The outputs of a filter that stay in the first-level cache while the taps pass over them.
pub const FILTER_BLOCK: usize = 1024;

/// The length of the blocks of overlap-save.
pub fn transform_len(taps: usize, outputs: usize) -> usize {
    (4 * taps).max(1024).min(outputs + taps).next_power_of_two()
}

/// Whether overlap-save beats direct sums.
pub fn prefers_transform<T: Element>(taps: usize, outputs: usize, len: usize) -> bool {
    let blocks = outputs.div_ceil((len - taps + 1) * 2 / T::PARTS) as f64;
    (outputs * T::PARTS * T::PARTS) as f64 * taps as f64 > 10.0 * blocks * len as f64 * (len as f64).log2()
}

/// Whether, for atoms with spans of these lengths, a banded factor of the Gram matrix fits in memory
/// and beats hundreds of products with them all.
pub fn band_pays<W>(rows: usize, mut spans: impl ExactSizeIterator<Item = usize>) -> bool {
    let (count, short) = (spans.len() as f64, |len: usize| rows > WHOLE_SEARCH_ROWS && len <= rows / SPANS_PER_SIGNAL);
    spans.try_fold(0.0, |entries, len| short(len).then_some(entries + len as f64)).is_some_and(|entries| {
        let overlaps = entries / rows as f64;
        let held = entries + count * overlaps;
        held * size_of::<W>() as f64 <= MAX_BYTES as f64 && overlaps * held <= 65_536.0 * (rows as f64 + count)
    })
}
