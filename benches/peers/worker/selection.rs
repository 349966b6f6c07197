//! Selection through each interface.

use std::hint::black_box;
use std::path::Path;

use basis_selection::nalgebra::{DMatrix, DVector, convert_unchecked};
use basis_selection::{
    BasisSelector, Bmp, Codes, Dictionary, Focuss, JointSelection, Mmp, Ormp, RegularizedFocuss, Scalar, Selection,
    Stop,
};
use clap::{Args, ValueEnum};

use crate::{Outcome, Report, fastest, read, write};

#[derive(Clone, Copy, ValueEnum)]
pub enum Selector {
    Bmp,
    Mmp,
    Ormp,
    NonNegative,
    Focuss,
    RegularizedFocuss,
    /// Equation 12 as the paper has it.
    BasicFocuss,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Interface {
    Single,
    Batch,
    Masked,
    Joint,
}

#[derive(Args)]
pub struct Job {
    selector: Selector,
    interface: Interface,
    #[arg(long)]
    sparsity: Option<usize>,
    #[arg(long)]
    tolerance: Option<f64>,
    /// Signals per joint selection.
    #[arg(long, default_value_t = 1)]
    group: usize,
    /// Leave the dictionary's set-up out of the time.
    #[arg(long)]
    prepared: bool,
    /// Write the coefficients out.
    #[arg(long)]
    keep: bool,
    /// Use a DCT of this many atoms rather than a matrix.
    #[arg(long)]
    dct: Option<usize>,
    /// The most bytes for the dictionary's tables.
    #[arg(long)]
    table_limit: Option<usize>,
    /// Limit equation 12 to this many steps.
    #[arg(long)]
    steps: Option<usize>,
}

enum Results<T> {
    Single(Vec<Selection<T>>),
    Batch(Codes<T>),
    Joint(Vec<JointSelection<T>>),
}

impl<T: Scalar> Results<T> {
    /// Each signal's support and coefficients.
    fn entries(&self) -> Vec<(&[usize], Vec<T>)> {
        match self {
            Self::Single(fits) => fits.iter().map(|fit| (fit.support(), fit.coefficients().to_vec())).collect(),
            Self::Batch(codes) => codes.iter().map(|fit| (fit.support(), fit.coefficients().to_vec())).collect(),
            Self::Joint(fits) => {
                let column = |fit: &JointSelection<T>, j| fit.coefficients().column(j).iter().copied().collect();
                let columns =
                    |fit| (0..JointSelection::coefficients(fit).ncols()).map(move |j| (fit.support(), column(fit, j)));
                fits.iter().flat_map(columns).collect()
            }
        }
    }
}

impl Selector {
    pub fn boxed(self) -> Box<dyn BasisSelector> {
        match self {
            Selector::Bmp => Box::new(Bmp::default()),
            Selector::Mmp => Box::new(Mmp::default()),
            Selector::Ormp => Box::new(Ormp::default()),
            Selector::NonNegative => Box::new(Mmp::default().non_negative()),
            Selector::Focuss => Box::new(Focuss::default()),
            Selector::RegularizedFocuss => Box::new(RegularizedFocuss::default()),
            Selector::BasicFocuss => Box::new(Focuss::basic()),
        }
    }
}

impl Job {
    pub fn run<T: Scalar>(&self, folder: &Path) -> Outcome<Report> {
        let signals = read::<T>(folder, "signals")?;
        let atoms = if self.dct.is_some() { DMatrix::zeros(0, 0) } else { read::<T>(folder, "atoms")? };
        let set_up = |atoms| {
            let dict = self.dct.map_or_else(|| Dictionary::new(atoms), |count| Dictionary::dct(signals.nrows(), count));
            dict.map(|dict| self.table_limit.into_iter().fold(dict, Dictionary::with_table_limit))
        };
        let observed = match self.interface {
            Interface::Masked => read::<u8>(folder, "observed")?.map(|flag| flag != 0),
            _ => DMatrix::repeat(signals.nrows(), signals.ncols(), true),
        };
        let budget = self.sparsity.unwrap_or(usize::MAX);
        let stop = self.tolerance.map_or(Stop::Sparsity(budget), |tolerance| Stop::Tol(tolerance).at_most(budget));
        let selector = match (self.selector, self.steps) {
            (Selector::BasicFocuss, Some(steps)) => Box::new(Focuss::basic().max_iterations(steps)),
            _ => self.selector.boxed(),
        };
        let prepared = set_up(atoms.clone())?;

        let one_by_one = |dict: &Dictionary<T>| {
            signals
                .column_iter()
                .map(|b| selector.select(dict, b, stop))
                .try_for_each(|fit| fit.map(|fit| drop(black_box(fit))))
        };
        let (seconds, (results, _)) = fastest(
            || (!self.prepared).then(|| atoms.clone()),
            |fresh| {
                let dict = fresh.map_or_else(|| Ok(prepared.clone()), set_up)?;
                let results = match self.interface {
                    Interface::Single => one_by_one(&dict).map(|()| Results::Single(Vec::new()))?,
                    Interface::Batch => Results::Batch(selector.select_batch(&dict, &signals, stop)?),
                    Interface::Masked => {
                        Results::Batch(selector.select_masked_batch(&dict, &signals, &observed, stop)?)
                    }
                    Interface::Joint => {
                        let solve = |first| selector.select_joint(&dict, &signals.columns(first, self.group), stop);
                        Results::Joint((0..signals.ncols()).step_by(self.group).map(solve).collect::<Result<_, _>>()?)
                    }
                };
                Ok((results, dict))
            },
        )?;

        // Single results are dropped while timing, as a loop would; the same call gives the same bits.
        let results = match results {
            Results::Single(_) => Results::Single(
                signals.column_iter().map(|b| selector.select(&prepared, b, stop)).collect::<Result<_, _>>()?,
            ),
            results => results,
        };

        // The residual is worked out here from the coefficients, not taken from the report.
        let (mut unexplained, mut total, mut nonzeros) = (0.0, 0.0, 0);
        for (j, (support, coefficients)) in results.entries().into_iter().enumerate() {
            let energy = |x: &DVector<T>| {
                let seen = x.iter().zip(observed.column(j)).filter(|(_, seen)| **seen);
                seen.map(|(x, _)| convert_unchecked::<_, f64>(x.modulus_squared())).sum::<f64>()
            };
            let mut residual = signals.column(j).into_owned();
            total += energy(&residual);
            for (&atom, x) in support.iter().zip(coefficients) {
                residual.axpy(-x, &prepared.column(atom)?, T::one());
            }
            (unexplained, nonzeros) = (unexplained + energy(&residual), nonzeros + support.len());
        }
        if self.keep {
            let mut dense = DMatrix::<T>::zeros(prepared.atom_count(), signals.ncols());
            for (j, (support, coefficients)) in results.entries().into_iter().enumerate() {
                support.iter().zip(coefficients).for_each(|(&atom, x)| dense[(atom, j)] = x);
            }
            write(folder, &dense)?;
        }
        let atoms_per_signal = nonzeros as f64 / signals.ncols() as f64;
        let steps = match &results {
            Results::Single(fits) => fits.iter().map(Selection::iterations).sum(),
            _ => 0,
        };
        Ok(vec![
            ("seconds", seconds),
            ("steps", steps as f64),
            ("residual", (unexplained / total).sqrt()),
            ("atoms", atoms_per_signal),
        ])
    }
}
