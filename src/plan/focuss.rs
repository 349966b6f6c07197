//! Thresholds of FOCUSS.

/// Whether a weighted step on this many atoms factors a matrix, rather than iterating. A `rough`
/// one only has to rank the entries, which a few dozen products do sooner than a large factorization.
pub fn factors(rows: usize, active: usize, dense: bool, rough: bool) -> bool {
    let entries = rows.saturating_mul(active);
    let work = entries as f64 * rows.min(active) as f64;
    dense || (entries <= 1 << 21 && !(rough && work > 1e8))
}

/// The restarts of the default search. Beyond a size, one start takes as long as all of them should.
pub fn restarts(rows: usize, atoms: usize) -> usize {
    let work = rows as f64 * atoms as f64 * rows.min(atoms) as f64;
    ((2.7e8 / work) as usize).min(32)
}

/// Snapshots are reduced to their signal subspace if they, or their rows, are at most this many.
pub const MOST_EIGENVALUES: usize = 400;
