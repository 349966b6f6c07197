//! From a fit for unit atoms and a scaled signal to one for the caller's own numbers.

use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::kernel::scaling::{shifted, shifted_element};
use crate::kernel::{Buffer, refill, vector};
use crate::problem::Goal;
use crate::{Scalar, Termination};

#[derive(Default)]
pub struct Delivery<T: Scalar> {
    /// For each atom of the support, how many others have a lower index.
    ranks: Vec<usize>,
    support: Vec<usize>,
    coefficients: Vec<T>,
    residual: Buffer<T>,
}

impl<T: Scalar> Delivery<T> {
    /// Sorts the support and converts the coefficients and residual norms.
    #[inline]
    pub fn deliver(&mut self, atoms: Atoms<T>, signals: &[T], goal: &Goal, fit: &mut Fit<T>) {
        let len = fit.support.len();
        self.rank(&fit.support);
        self.support.resize(len, 0);
        self.coefficients.resize(fit.coefficients.len(), T::zero());
        for (position, (&atom, &rank)) in fit.support.iter().zip(&self.ranks).enumerate() {
            self.support[rank] = atom;
            let gain = atoms.gain(atom);
            for signal in 0..goal.shape.signals {
                self.coefficients[signal * len + rank] = fit.coefficients[signal * len + position].scale(gain);
            }
        }
        std::mem::swap(&mut fit.support, &mut self.support);
        std::mem::swap(&mut fit.coefficients, &mut self.coefficients);
        if goal.shift != 0 || !atoms.store.is_ordinary() {
            self.shift(atoms, signals, goal, fit);
        }
    }

    #[inline]
    fn rank(&mut self, support: &[usize]) {
        self.ranks.resize(support.len(), 0);
        if support.len() <= 32 {
            // Counting has no branch to mispredict.
            for (position, &atom) in support.iter().enumerate() {
                let mut rank = position;
                for (other_rank, &other) in self.ranks.iter_mut().zip(&support[..position]) {
                    *other_rank += usize::from(other > atom);
                    rank -= usize::from(other > atom);
                }
                self.ranks[position] = rank;
            }
        } else {
            self.support.clear();
            self.support.extend(0..support.len());
            self.support.sort_unstable_by_key(|&position| support[position]);
            self.support.iter().enumerate().for_each(|(rank, &position)| self.ranks[position] = rank);
        }
    }

    /// Undoes the scaling by powers of two. If that loses digits, the report follows what is left.
    #[cold]
    fn shift(&mut self, atoms: Atoms<T>, signals: &[T], goal: &Goal, fit: &mut Fit<T>) {
        let len = fit.support.len();
        let mut damaged = false;
        refill(&mut self.coefficients, fit.coefficients.len(), T::zero());
        for (index, (coefficient, unit)) in fit.coefficients.iter_mut().zip(&mut self.coefficients).enumerate() {
            let atom = fit.support[index % len];
            let shift = goal.shift - atoms.store.shift(atom);
            let converted = Some(shifted_element(*coefficient, shift)).filter(T::is_finite).unwrap_or_default();
            let restored = shifted_element(converted, -shift);
            damaged |= restored != *coefficient;
            (*coefficient, *unit) = (converted, restored.unscale(atoms.gain(atom)));
        }
        if damaged {
            fit.residual = atoms.residual(signals, &fit.support, &self.coefficients, &mut self.residual);
            let is_kept = |position: usize| fit.coefficients[position..].iter().step_by(len).any(|x| *x != T::zero());
            let kept: Vec<bool> = (0..len).map(is_kept).collect();
            fit.retain(&kept);
            let size = vector::norm(&self.coefficients);
            let unbudgeted = Goal { budget: usize::MAX, ..*goal };
            fit.termination = unbudgeted.verdict(fit.residual, fit.support.len(), size, Termination::OutOfRange);
        }
        unscale_residuals(goal, fit);
    }
}

/// Puts the residual norms into the caller's units.
#[inline]
pub fn unscale_residuals<T>(goal: &Goal, fit: &mut Fit<T>) {
    fit.residual = shifted(fit.residual, goal.shift);
    fit.trace.residuals.iter_mut().for_each(|residual| *residual = shifted(*residual, goal.shift));
}
