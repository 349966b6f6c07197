//! Thresholds of the Lasso.
