//! Thresholds of the solvers for short atoms.
