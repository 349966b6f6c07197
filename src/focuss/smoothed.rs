//! The rule W = |x| + e, which proposes atoms to the default search.
//!
//! The plain iteration locks in its first mistakes, because a small entry gets a smaller weight.
//! Adding e to every magnitude keeps all atoms alive, and e shrinks only as the iterate grows sparse.
//! The iteration need not converge: it is enough that most true atoms rank high.

use super::iterate::{Iterate, largest};
use super::reweighting::Reweighting;
use super::step::Accuracy;
use crate::{Error, Problem, Scalar};

/// Weighted steps between proposals.
const STEPS_PER_PROPOSAL: usize = 3;
/// A start ends when a step changes the iterate by less.
const SETTLED: f64 = 5e-3;

/// One start.
pub struct Smoothed {
    pub steps: usize,
    /// e is the largest magnitude after this many.
    pub significant: usize,
    pub non_negative: bool,
}

impl Smoothed {
    /// Every few steps, `propose` gets the iterate, the step's number and whether it is the last.
    /// It returns true to end the start.
    pub fn run<T: Scalar>(
        &self,
        problem: &Problem<T>,
        state: &mut Reweighting<T>,
        mut propose: impl FnMut(&Iterate<T>, usize, bool) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let mut smoothing = f64::INFINITY;
        state.run((problem.atoms, problem.gram), problem.signals, (Accuracy::Rough, self.steps), |state, number| {
            problem.checkpoint()?;
            let last = number == self.steps || state.change() < SETTLED;
            let Reweighting { iterate, variances, .. } = state;
            if self.non_negative {
                iterate.discount_negative();
            }
            let leading = largest(&iterate.magnitudes, self.significant + 1);
            smoothing = smoothing.min(leading.last().map_or(0.0, |&position| iterate.magnitudes[position]));
            variances.iter_mut().zip(&iterate.magnitudes).for_each(|(variance, x)| *variance = (x + smoothing).powi(2));
            let is_due = last || number % STEPS_PER_PROPOSAL == 0;
            let is_enough = is_due && propose(iterate, number, last)?;
            Ok(is_enough || last)
        })
    }
}
