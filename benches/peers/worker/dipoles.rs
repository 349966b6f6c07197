//! Source localization.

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
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (lead_field, signals) = (read::<T>(folder, "atoms")?, read::<T>(folder, "signals")?);
        let sites = Vec::from_iter((0..lead_field.ncols()).map(|column| column / 3));
        let (mut strengths, mut seconds) = (DMatrix::zeros(sites.len() / 3, signals.ncols() / self.samples), 0.0);
        for (trial, mut strengths) in strengths.column_iter_mut().enumerate() {
            let (lead_field, recordings) = (lead_field.clone(), signals.columns(trial * self.samples, self.samples));
            let start = Instant::now();
            let dict = Dictionary::new(lead_field)?.with_groups(&sites)?;
            let fit = RegularizedFocuss::default().select_joint(&dict, &recordings, Stop::Auto)?;
            seconds += start.elapsed().as_secs_f64();
            for (&column, moments) in fit.support().iter().zip(fit.coefficients().row_iter()) {
                strengths[sites[column]] += T::from_real(moments.norm_squared());
            }
        }
        write(folder, &strengths.map(T::sqrt))?;
        Ok(vec![("seconds", seconds / strengths.ncols() as f64)])
    }
}
