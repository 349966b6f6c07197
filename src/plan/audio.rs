//! Thresholds of the transforms and of BMP.
