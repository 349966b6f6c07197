//! The integration tests, as one program so that they link once.

#[macro_use]
mod common;

mod abuse;
mod cases;
mod errors;
mod focuss;
mod interfaces;
mod learning;
mod paper;
mod promises;
mod routes;
mod structured;
mod threads;
