//! Spike deconvolution.

use std::path::Path;

use basis_selection::Scalar;
use clap::Args;

use crate::{Outcome, Report};

#[derive(Args)]
pub struct Job {}

impl Job {
    pub fn run<T: Scalar>(&self, _: &Path) -> Outcome<Report> {
        Err("no such job yet".into())
    }
}
