//! Tones off the grid.

use std::path::Path;

use basis_selection::continuous::{self, Tones};
use basis_selection::nalgebra::DMatrix;
use basis_selection::{Scalar, Stop};
use clap::Args;

use crate::{Outcome, Report, fastest, read, write};

/// Searches each column of "signals" by itself, from the set-up on. The output has a row for each tone:
/// its column, its frequency, its magnitude and the standard error of that.
#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Job {
    lowest: f64,
    highest: f64,
    #[arg(long)]
    trend: Option<usize>,
    #[arg(long)]
    sparsity: Option<usize>,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (times, signals) = (read::<f64>(folder, "times")?, read::<T>(folder, "signals")?);
        let search = |column: usize| {
            let tones = Tones::new(times.as_slice(), self.lowest..self.highest)?;
            let tones = if let Some(degree) = self.trend { tones.with_trend(degree)? } else { tones };
            continuous::select(&tones, &signals.column(column), self.sparsity.map_or(Stop::Auto, Stop::Sparsity))
        };
        let (seconds, found) =
            fastest(|| (), |()| Ok((0..signals.ncols()).map(search).collect::<Result<Vec<_>, _>>()?))?;
        let mut tones = Vec::new();
        for (column, found) in found.iter().enumerate() {
            for (k, &frequency) in found.parameters().iter().enumerate() {
                tones.extend([column as f64, frequency, found.magnitudes()[k], found.magnitude_errors()[k]]);
            }
        }
        write(folder, &DMatrix::from_vec(tones.len(), 1, tones))?;
        Ok(vec![("seconds", seconds)])
    }
}
