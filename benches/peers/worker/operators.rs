//! Matrix-free dictionaries, in double precision.

use std::collections::BTreeSet;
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

/// BMP on a union of Gabor frames at a quarter hop, set-up included.
#[derive(Args)]
pub struct Audio {
    /// The relative residual to reach.
    tolerance: f64,
    windows: Vec<usize>,
    #[arg(long)]
    free_phases: bool,
}

impl Audio {
    pub fn run(&self, folder: &Path) -> Outcome<Report> {
        let signal = read::<f64>(folder, "signals")?.column(0).into_owned();
        let gabor = if self.free_phases { Dictionary::free_phase_gabor } else { Dictionary::gabor };
        let prepare = || {
            let frames = self.windows.iter().map(|&window| gabor(signal.len(), window, window / 4));
            Dictionary::union(&frames.collect::<Result<Vec<_>, _>>()?)
        };
        let stop = Stop::RelTol(self.tolerance);
        let (seconds, fit) = fastest(|| (), |()| Ok(Bmp::default().select(&prepare()?, &signal, stop)?))?;
        let (set_up, dict) = fastest(|| (), |()| Ok(prepare()?))?;
        let residual = (fit.reconstruct(&dict)? - &signal).norm() / signal.norm();
        let labels = dict.group_labels();
        let picked: BTreeSet<_> =
            fit.support().iter().map(|&j| labels.as_ref().map_or(j, |labels| labels[j])).collect();
        Ok(vec![("seconds", seconds), ("set_up", set_up), ("residual", residual), ("picked", picked.len() as f64)])
    }
}
