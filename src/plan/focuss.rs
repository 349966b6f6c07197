//! Thresholds of FOCUSS.
