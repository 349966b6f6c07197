//! Spike deconvolution, with the dictionary's set-up included.

use std::path::Path;
use std::time::Instant;

use basis_selection::nalgebra::DMatrix;
use basis_selection::{BasisSelector, Dictionary, Focuss, Lasso, Lp, Mmp, Ormp, RegularizedFocuss, Scalar, Stop};
use clap::{Args, ValueEnum};

use crate::{Outcome, Report, fastest, read, write};

#[derive(Clone, Copy, ValueEnum)]
enum Selector {
    Mmp,
    NonNegative,
    Ormp,
    RegularizedFocuss,
    BasicFocuss,
    Lp,
    Lasso,
}

#[derive(Args)]
pub struct Job {
    selector: Selector,
    /// Without one, `Stop::Auto`.
    #[arg(long)]
    tolerance: Option<f64>,
    /// Time one run only.
    #[arg(long)]
    once: bool,
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let (kernels, trace) = (read::<T>(folder, "kernels")?, read::<T>(folder, "signals")?);
        let selector = match self.selector {
            Selector::Mmp => Mmp::default().erased(),
            Selector::NonNegative => Mmp::default().non_negative().erased(),
            Selector::Ormp => Ormp::default().erased(),
            Selector::RegularizedFocuss => RegularizedFocuss::default().erased(),
            Selector::BasicFocuss => Focuss::basic().erased(),
            Selector::Lasso => Lasso::default().erased(),
            Selector::Lp => RegularizedFocuss::minimizing(Lp(0.5)).erased(),
        };
        let stop = self.tolerance.map_or(Stop::Auto, Stop::Tol);
        let solve =
            |()| Ok(selector.select(&Dictionary::convolution(trace.len(), &kernels)?, trace.as_slice(), stop)?);
        let (before, began) = (resident_bytes()?.0, Instant::now());
        let fit = solve(())?;
        let (first, bytes) = (began.elapsed().as_secs_f64(), resident_bytes()?.1 - before);
        let seconds = if self.once || first > 2.0 { first } else { fastest(|| (), solve)?.0 };
        write(folder, &DMatrix::from_column_slice(1, fit.to_dense().len(), fit.to_dense().as_slice()))?;
        Ok(vec![("seconds", seconds), ("bytes", bytes), ("residual", fit.residual_norm())])
    }
}

/// The process's memory now, and at its peak.
#[cfg(target_os = "linux")]
fn resident_bytes() -> Outcome<(f64, f64)> {
    let status = procfs::process::Process::myself()?.status()?;
    let bytes = |kibibytes: Option<u64>| kibibytes.map_or(f64::NAN, |count| 1024.0 * count as f64);
    Ok((bytes(status.vmrss), bytes(status.vmhwm)))
}

#[cfg(not(target_os = "linux"))]
fn resident_bytes() -> Outcome<(f64, f64)> {
    Ok((f64::NAN, f64::NAN))
}
