//! Source localization, and other jobs for the default search.

use std::path::Path;
use std::time::Instant;

use basis_selection::nalgebra::DMatrix;
use basis_selection::{BasisSelector, Dictionary, RegularizedFocuss, Scalar, Stop};
use clap::Args;

use crate::{Outcome, Report, read, write};

/// Writes, for each trial, the norm of each site's moments.
#[derive(Args)]
pub struct Job {
    /// The columns of the signals that make one trial.
    samples: usize,
    /// The columns of the atoms that make one site.
    #[arg(long, default_value_t = 1)]
    width: usize,
    /// The number of sites to find, if it is told.
    #[arg(long)]
    count: Option<usize>,
    /// Columns that are always in the fit.
    #[arg(long)]
    fixed: Vec<usize>,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (lead_field, signals) = (read::<T>(folder, "atoms")?, read::<T>(folder, "signals")?);
        let sites = Vec::from_iter((0..lead_field.ncols()).map(|column| column / self.width));
        let (mut strengths, mut seconds) =
            (DMatrix::zeros(sites.len() / self.width, signals.ncols() / self.samples), 0.0);
        for (trial, mut strengths) in strengths.column_iter_mut().enumerate() {
            let (lead_field, recordings) = (lead_field.clone(), signals.columns(trial * self.samples, self.samples));
            let start = Instant::now();
            let dict = Dictionary::new(lead_field)?;
            let dict = if self.width > 1 { dict.with_groups(&sites)? } else { dict };
            let dict = if self.fixed.is_empty() { dict } else { dict.with_fixed(&self.fixed)? };
            let fit = RegularizedFocuss::default().select_joint(
                &dict,
                &recordings,
                self.count.map_or(Stop::Auto, Stop::Sparsity),
            )?;
            seconds += start.elapsed().as_secs_f64();
            for (&column, moments) in fit.support().iter().zip(fit.coefficients().row_iter()) {
                strengths[sites[column]] += T::from_real(moments.norm_squared());
            }
        }
        write(folder, &strengths.map(T::sqrt))?;
        Ok(vec![("seconds", seconds / strengths.ncols() as f64)])
    }
}
