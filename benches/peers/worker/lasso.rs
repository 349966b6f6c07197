//! The Lasso and NNLS, with the dictionary's set-up in the time.

use std::path::Path;

use basis_selection::nalgebra::DMatrix;
use basis_selection::{BasisSelector, Dictionary, Lasso, Mmp, Scalar, Stop};
use clap::{Args, ValueEnum};

use crate::{Outcome, Report, fastest, read, write};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Task {
    /// At the first penalty.
    Select,
    BasisPursuit,
    /// Non-negative least squares by MMP.
    Pursuit,
}

#[derive(Args)]
pub struct Job {
    task: Task,
    #[arg(long, num_args = 1..)]
    penalties: Vec<f64>,
    #[arg(long)]
    non_negative: bool,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (signals, atoms) = (read::<T>(folder, "signals")?, read::<T>(folder, "atoms")?);
        let lasso = if self.non_negative { Lasso::default().non_negative() } else { Lasso::default() };
        let selector = if self.task == Task::Pursuit { Mmp::default().non_negative().erased() } else { lasso.erased() };
        let stop = self.penalties.first().map_or(Stop::Tol(0.0), |&lambda| Stop::Penalty(lambda));
        let solve = |atoms| {
            let dict = Dictionary::new(atoms)?;
            Ok((selector.select_batch(&dict, &signals, stop)?, dict))
        };
        let (seconds, (codes, _)) = fastest(|| atoms.clone(), solve)?;
        let codes: DMatrix<T> = codes.to_dense();
        write(folder, &codes)?;
        Ok(vec![("seconds", seconds)])
    }
}
