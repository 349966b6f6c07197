//! Matrix-free dictionaries, in double precision.

use std::path::Path;

use basis_selection::nalgebra::Complex;
use basis_selection::{BasisSelector, Bmp, Dictionary, Stop};
use clap::Args;

use crate::selection::Selector;
use crate::{Outcome, Report, fastest, read};

/// One signal on an oversampled DFT.
#[derive(Args)]
pub struct Tones {
    selector: Selector,
    frequencies: usize,
    sparsity: usize,
}

impl Tones {
    pub fn run(&self, folder: &Path) -> Outcome<Report> {
        let signal = read::<Complex<f64>>(folder, "signals")?.column(0).into_owned();
        let prepare = || Dictionary::dft(signal.len(), self.frequencies);
        let (selector, stop, dict) = (self.selector.boxed(), Stop::Sparsity(self.sparsity), prepare()?);
        let (seconds, fit) = fastest(|| (), |()| Ok(selector.select(&dict, &signal, stop)?))?;
        let (with_set_up, _) = fastest(|| (), |()| Ok(selector.select(&prepare()?, &signal, stop)?))?;
        let residual = (fit.reconstruct(&dict)? - &signal).norm() / signal.norm();
        Ok(vec![("seconds", seconds), ("with_set_up", with_set_up), ("residual", residual)])
    }
}

/// BMP on a union of Gabor frames, beside one full analysis.
#[derive(Args)]
pub struct Audio {
    sparsity: usize,
    windows: Vec<usize>,
}

impl Audio {
    pub fn run(&self, folder: &Path) -> Outcome<Report> {
        let signal = read::<f64>(folder, "signals")?.column(0).into_owned();
        let frames = self.windows.iter().map(|&window| Dictionary::gabor(signal.len(), window, window / 4));
        let dict = Dictionary::union(&frames.collect::<Result<Vec<_>, _>>()?)?;
        let (seconds, fit) =
            fastest(|| (), |()| Ok(Bmp::default().select(&dict, &signal, Stop::Sparsity(self.sparsity))?))?;
        let (analysis, _) = fastest(|| (), |()| Ok(dict.correlate(&signal)?))?;
        let residual = (fit.reconstruct(&dict)? - &signal).norm() / signal.norm();
        Ok(vec![
            ("seconds", seconds),
            ("analysis", analysis),
            ("residual", residual),
            ("atoms", fit.support().len() as f64),
        ])
    }
}
