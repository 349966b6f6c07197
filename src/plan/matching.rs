//! Thresholds of the transforms and of BMP.

/// From this many samples on, BMP picks from estimated correlations on Gabor frames.
pub const LONG_SIGNAL: usize = 1 << 14;

/// A frame's estimates are trusted while its error bound leaves no room for a correlation above
/// the best estimate over this. A higher value costs more analyses of frames.
pub const TRUST: f32 = 0.9;

/// BMP keeps the best of each block of this many atoms.
pub const BLOCK: usize = 512;

/// The same on a sparse matrix, where a step changes a few scattered atoms.
pub const SPARSE_BLOCK: usize = 32;
