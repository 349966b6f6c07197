//! Tables derived from a matrix.
