//! The Lasso and NNLS, with the dictionary's set-up in the time.

use std::path::Path;

use basis_selection::nalgebra::DMatrix;
use basis_selection::nalgebra_sparse::CscMatrix;
use basis_selection::{BasisSelector, Dictionary, Error, Lasso, Mmp, Scalar, Selection, Stop, Wavelet};
use clap::{Args, ValueEnum};

use crate::{Outcome, Report, fastest, read, write};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Task {
    /// At the first penalty.
    Select,
    Path,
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
        let signals = read::<T>(folder, "signals")?;
        let (seconds, codes) = if let Ok(values) = read::<T>(folder, "values") {
            let indices = |name| read::<usize>(folder, name).map(|indices| indices.as_slice().to_vec());
            let (starts, values) = (indices("starts")?, values.as_slice().to_vec());
            let matrix =
                CscMatrix::try_from_csc_data(signals.nrows(), starts.len() - 1, starts, indices("rows")?, values);
            self.time(&matrix.map_err(|error| error.to_string())?, Dictionary::from_csc, &signals)?
        } else {
            self.time(&read::<T>(folder, "atoms")?, Dictionary::new, &signals)?
        };
        write(folder, &codes)?;
        Ok(vec![("seconds", seconds)])
    }

    fn time<T: Scalar, M: Clone>(
        &self,
        atoms: &M,
        set_up: impl Fn(M) -> Result<Dictionary<T>, Error>,
        signals: &DMatrix<T>,
    ) -> Outcome<(f64, DMatrix<T>)> {
        let lasso = if self.non_negative { Lasso::default().non_negative() } else { Lasso::default() };
        if self.task == Task::Path {
            let solve = |dict| Ok((lasso.path_at(&dict, signals.as_slice(), &self.penalties)?, dict));
            let (seconds, (fits, _)) = fastest(|| atoms.clone(), |atoms| solve(set_up(atoms)?))?;
            return Ok((seconds, DMatrix::from_columns(&Vec::from_iter(fits.iter().map(Selection::to_dense)))));
        }
        let selector = if self.task == Task::Pursuit { Mmp::default().non_negative().erased() } else { lasso.erased() };
        let stop = self.penalties.first().map_or(Stop::Tol(0.0), |&lambda| Stop::Penalty(lambda));
        let solve = |dict| Ok((selector.select_batch(&dict, signals, stop)?, dict));
        let (seconds, (codes, _)) = fastest(|| atoms.clone(), |atoms| solve(set_up(atoms)?))?;
        Ok((seconds, codes.to_dense()))
    }
}

/// A square picture from some of its Fourier samples, as a sum of wavelets. Writes the picture.
#[derive(Args)]
pub struct Mri {
    side: usize,
    levels: usize,
    penalty: f64,
    gap: f64,
}

impl Mri {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (samples, shape) = (read::<T>(folder, "signals")?, (self.side, self.side));
        let frequencies: Vec<_> = read::<usize>(folder, "frequencies")?.column_iter().map(|f| (f[0], f[1])).collect();
        let restore = |()| {
            let wavelets = Dictionary::wavelets_2d(shape, Wavelet::Daubechies(4), self.levels)?;
            let dict = Dictionary::product(&Dictionary::sampled_fourier_2d(shape, &frequencies)?, &wavelets)?;
            let fit = Lasso::default().gap(self.gap).select(&dict, samples.as_slice(), Stop::Penalty(self.penalty))?;
            Ok((fit.reconstruct(&wavelets)?, fit))
        };
        let (seconds, (picture, fit)) = fastest(|| (), restore)?;
        write(folder, &DMatrix::from_columns(&[picture]))?;
        Ok(vec![("seconds", seconds), ("atoms", fit.support().len() as f64), ("steps", fit.iterations() as f64)])
    }
}
