//! The integration tests, as one program so that they link once.

#[macro_use]
mod common;

mod abuse;
mod auto;
mod cases;
#[cfg(feature = "serde")]
mod checkpoints;
mod continuous;
mod dictionaries;
mod errors;
mod focuss;
mod groups;
mod interfaces;
mod lasso;
mod learning;
mod local;
mod matching;
mod open;
mod paper;
mod promises;
mod routes;
mod sources;
mod structured;
mod sums;
mod threads;
mod transforms;
