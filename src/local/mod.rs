//! Solvers for atoms that each touch few samples.
