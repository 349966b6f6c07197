//! Every candidate's score, kept up to date where the residual changes.

use std::ops::Range;

use super::columns::Correlator;
use super::support::Change;
use crate::kernel::scores::Rule;
use crate::kernel::{Peaks, Real, refill};

use crate::{Problem, Scalar};

pub struct Scores<'a, T: Scalar> {
    pub rule: Rule,
    pub correlator: Correlator<'a, T>,
    /// Whether each candidate is out of the running.
    pub excluded: Vec<bool>,
    /// ORMP's score for a group is only an upper bound, until the group is tried.
    pub peaks: Peaks,
    /// Aᴴr, one padded column per signal.
    correlations: Vec<T>,
    /// For ORMP, 1 − ‖P⊥a‖².
    spanned: Vec<f64>,
}

impl<'a, T: Scalar> Scores<'a, T> {
    pub fn new(rule: Rule, correlator: Correlator<'a, T>) -> Self {
        let (excluded, correlations, spanned) = Default::default();
        Self { rule, correlator, excluded, peaks: Peaks::default(), correlations, spanned }
    }

    /// Starts over from the empty fit.
    pub fn reset(&mut self, problem: &Problem<T>) {
        refill(&mut self.excluded, problem.candidates(), false);
        refill(&mut self.spanned, if self.rule == Rule::Reduction { problem.atoms.count() } else { 0 }, 0.0);
        self.measure(problem, problem.signals);
    }

    /// Computes the correlations afresh from the packed residuals.
    pub fn measure(&mut self, problem: &Problem<T>, residuals: &[T]) {
        self.correlations.resize(problem.atoms.stride() * problem.goal.shape.signals, T::zero());
        problem.atoms.correlate(residuals, &mut self.correlations);
        self.peaks.reset(problem.candidates());
        self.rescore(problem, 0..problem.candidates());
    }

    pub fn absorb(&mut self, problem: &Problem<T>, change: &Change<T::Wide>) {
        let touched = self.correlator.follow(change, self.correlations.chunks_mut(problem.atoms.stride()));
        for atoms in &touched {
            let (spanned, products) = (self.spanned.get_mut(atoms.clone()), &self.correlator.products[atoms.clone()]);
            spanned
                .unwrap_or_default()
                .iter_mut()
                .zip(products)
                .for_each(|(share, w)| *share += change.sign * w.power());
        }
        match problem.groups {
            None => touched.into_iter().for_each(|atoms| self.rescore(problem, atoms)),
            Some(groups) => {
                touched.into_iter().flatten().map(|atom| groups.of(atom)).for_each(|g| self.rescore(problem, g..g + 1))
            }
        }
    }

    /// ‖α‖² for MMP. For ORMP, that over a bound on the least eigenvalue of the projected atoms' Gram
    /// matrix, which for one atom is ‖P⊥a‖².
    pub fn rescore(&mut self, problem: &Problem<T>, candidates: Range<usize>) {
        let (stride, signed) = (problem.atoms.stride(), self.rule == Rule::PositiveCorrelation);
        self.peaks.update(candidates, |candidate| {
            let (mut power, mut remaining) = (0.0, 1.0);
            for &atom in problem.members(&candidate) {
                remaining -= self.spanned.get(atom).unwrap_or(&0.0);
                for signal in 0..problem.goal.shape.signals {
                    let alpha = self.correlations[signal * stride + atom];
                    power += if signed { alpha.real().wide().max(0.0).powi(2) } else { alpha.power() };
                }
            }
            if self.excluded[candidate] { 0.0 } else { power / T::EPS.max(remaining) }
        });
    }
}
