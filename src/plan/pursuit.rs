//! Thresholds of MMP and ORMP.

use super::{Machine, Source};
use crate::kernel::matrix::FEW;

/// The atoms whose screened scores go through all stages together, while their numbers are in cache.
pub const SCREEN_BLOCK: usize = 16_384;
/// A pick is thought likely if its score is at least this share of the best.
pub const LIKELY_SHARE: f64 = 0.7;
/// The same for a column of G that costs a pass over the matrix, and is then kept.
pub const LIKELY_SHARE_ON_DEMAND: f64 = 0.05;

/// How many signals take turns step by step, given the bytes of one number for each atom. A step on
/// few atoms mostly waits for its own results, and meanwhile another signal's can run.
pub fn interleaved(row: usize) -> usize {
    match row {
        ..=256 => 8,
        257..=1024 => 4,
        1025..=2048 => 2,
        _ => 1,
    }
}

/// How many signals are under way at once, so that one product gives the columns that all are missing.
pub fn under_way(source: Source, row: usize) -> usize {
    match source {
        Source::WholeGram => interleaved(row),
        Source::PartOfGram(_) => 32,
        _ => FEW,
    }
}

/// The fewest signals for one thread's task. With part of G, the many large searches under way
/// are too big for a thread to keep, and each task allocates them anew.
pub fn shortest_segment(source: Source) -> usize {
    if matches!(source, Source::PartOfGram(_)) { 576 } else { 1 }
}

/// Whether one product over all rows beats one for each of the `signals` over the rows that it has `observed`.
pub fn shares_a_product(signals: usize, rows: usize, observed: usize) -> bool {
    signals >= 4 && (rows <= 24 || 5 * observed >= 2 * signals * rows)
}

impl Machine {
    /// The picks from which a step waits for memory, so that projecting a likely pick as well costs little.
    pub(crate) fn drafts_from(&self, row: usize) -> usize {
        (self.private_cache / 3 / row).max(8)
    }

    /// Whether a column of G takes a pass over so much memory that a few more would cost little.
    pub(crate) fn guesses_columns(&self, column: usize, count: usize) -> bool {
        // Among short columns, the sums across lanes cost as much as the reading.
        column * count > self.private_cache / if column > 384 { 16 } else { 6 }
    }

    /// Whether a pass over a screen should also probe with likely picks. Among short atoms each pick
    /// reshuffles the scores.
    pub(crate) fn guesses_on_screen(&self, rows: usize, screen_bytes: usize) -> bool {
        rows >= 192 && screen_bytes > self.private_cache
    }
}
