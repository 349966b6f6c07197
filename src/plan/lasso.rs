//! Thresholds of the Lasso.

/// An atom that the active set's scan proposed must keep this share of its excess until its turn.
pub const STILL_WANTED: f64 = 0.5;
/// Columns per product in a working set's table.
pub const PANEL: usize = 192;
/// An atom may join the working set from this share of its bar.
pub const NEAR: f64 = 0.8;
/// Each stage's level, as a share of the highest correlation.
pub const STAGE: f64 = 0.3;
/// The sweeps that may go into digits beyond the stated bound.
pub const SPARE_SWEEPS: usize = 2000;
/// The iterations that a solve may still take once its selection has spent all of its own.
pub const LAST_SWEEPS: usize = 100;
/// Proximal steps between two looks at the gap.
pub const STEPS_PER_ROUND: usize = 5;
/// The most atoms, and entries, of a working set with a table.
pub const MOST_PACKED: (usize, usize) = (4096, 1 << 25);
/// The most atoms for Newton's method, and what one of its steps counts toward the limit on iterations.
pub const MOST_NEWTON: usize = 600;
pub const SWEEPS_PER_NEWTON_STEP: usize = 25;
/// An operator's columns are written out while those of the expected support hold this many entries.
pub const MOST_WRITTEN: usize = 1 << 22;

/// The atoms per block of the active set's scan. The larger the support, the more a pass costs, and the
/// more atoms it should propose. Without a size it proposes one.
#[inline]
pub fn block(len: usize, members: Option<usize>) -> usize {
    crate::kernel::padded(len.max(1).div_ceil(members.map_or(1, |members| 4 + members / 3))).min(1 << 20)
}

pub fn most_passes(len: usize) -> usize {
    1000 + 20 * len
}

/// How many atoms stay written out for a working set of this size.
pub fn most_packed(wanted: usize) -> usize {
    wanted + wanted / 2 + 32
}
