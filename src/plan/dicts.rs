//! Thresholds of dictionaries and batches.
