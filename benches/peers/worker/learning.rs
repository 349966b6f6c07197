//! Dictionary learning.

use std::path::Path;

use basis_selection::{DictionaryLearner, Lasso, Scalar, Stop};
use clap::Args;

use crate::{Outcome, Report, fastest, read, write};

#[derive(Args)]
pub struct Job {
    atoms: usize,
    sparsity: usize,
    #[arg(long)]
    tolerance: Option<f64>,
    /// Code with the Lasso at this λ.
    #[arg(long)]
    lasso: Option<f64>,
    #[arg(long)]
    passes: Option<usize>,
    #[arg(long)]
    non_negative: bool,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let signals = read::<T>(folder, "signals")?;
        let stop = self.tolerance.map(Stop::Tol).or(self.lasso.map(Stop::Penalty));
        let stop = stop.unwrap_or(Stop::Sparsity(self.sparsity)).at_most(self.sparsity);
        let mut learner = DictionaryLearner::new(self.atoms, stop);
        if self.lasso.is_some() {
            learner = learner.coder(Lasso::default());
        }
        if let Some(passes) = self.passes {
            learner = learner.max_passes(passes);
        }
        if self.non_negative {
            learner = learner.non_negative();
        }
        let (seconds, learned) = fastest(|| (), |()| Ok(learner.fit(&signals)?))?;
        write(folder, &learned.dictionary().to_matrix())?;
        Ok(vec![("seconds", seconds), ("passes", learned.history().len() as f64)])
    }
}
