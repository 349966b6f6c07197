//! Dictionary learning.

use std::path::Path;

use basis_selection::{DictionaryLearner, Scalar, Stop};
use clap::Args;

use crate::{Outcome, Report, fastest, read, write};

#[derive(Args)]
pub struct Job {
    atoms: usize,
    sparsity: usize,
    #[arg(long)]
    tolerance: Option<f64>,
    #[arg(long)]
    passes: Option<usize>,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let signals = read::<T>(folder, "signals")?;
        let stop = self.tolerance.map_or(Stop::Sparsity(self.sparsity), Stop::Tol).at_most(self.sparsity);
        let mut learner = DictionaryLearner::new(self.atoms, stop);
        if let Some(passes) = self.passes {
            learner = learner.max_passes(passes);
        }
        let (seconds, learned) = fastest(|| (), |()| Ok(learner.fit(&signals)?))?;
        write(folder, &learned.dictionary().to_matrix())?;
        Ok(vec![("seconds", seconds), ("passes", learned.history().len() as f64)])
    }
}
