//! Lawson and Hanson's non-negative least squares.

use super::Rule;
use crate::dictionary::Atoms;
use crate::kernel::{Buffer, Real};

use crate::problem::{Basis, Goal};
use crate::{Error, Fit, Problem, Scalar, Termination, lasso};

/// Non-negative MMP. A fit to rounding error may need most atoms, and then the Lasso's active set
/// takes the same steps in inner products.
pub fn solve<T: Scalar>(problem: &Problem<T>) -> Result<Fit<T>, Error> {
    let pursue = |goal: Goal| super::solve(&Problem { goal, ..*problem }, Rule::PositiveCorrelation);
    let Some(budget) = lasso::picks_before_table(problem) else { return pursue(problem.goal) };
    if budget > 0
        && let fit = pursue(Goal { budget, ..problem.goal })?
        && fit.termination != Termination::BudgetReached
    {
        return Ok(fit);
    }
    let mut correlations = Buffer::zeros(problem.atoms.stride());
    problem.atoms.correlate(problem.signals, &mut correlations);
    let gram = problem.whole_gram()?;
    lasso::non_negative_pursuit(&Problem { gram, correlations: Some(&correlations), ..*problem })
}

#[derive(Default)]
pub struct NonNegative<T> {
    /// Positive coefficients for the support, but for its newest atom.
    feasible: Vec<f64>,
    unconstrained: Vec<T>,
    support: Vec<usize>,
}

impl<T: Scalar> NonNegative<T> {
    pub fn reset(&mut self) {
        self.feasible.clear();
    }

    /// Drops atoms until the least-squares coefficients are positive; true if it dropped any.
    pub fn restore(&mut self, atoms: Atoms<T>, basis: &mut Basis<T>) -> bool {
        let len = basis.len();
        loop {
            self.feasible.resize(basis.len(), 0.0);
            basis.solve(&mut self.unconstrained);
            let targets = || self.unconstrained.iter().map(|target| target.real().wide());
            // Walk toward the unconstrained fit until the first coefficient reaches zero.
            let blocking = (self.feasible.iter().zip(targets()).enumerate())
                .filter(|&(_, (_, to))| to <= 0.0)
                .map(|(position, (&from, to))| (position, if from > 0.0 { from / (from - to) } else { 0.0 }))
                .min_by(|a, b| a.1.total_cmp(&b.1));
            let step = blocking.map_or(1.0, |(_, step)| step);
            self.feasible.iter_mut().zip(targets()).for_each(|(from, to)| *from += step * (to - *from));
            let Some((position, _)) = blocking else { return basis.len() < len };
            self.feasible.remove(position);
            self.support.clone_from(&basis.support);
            self.support.remove(position);
            basis.replace(atoms, &self.support);
        }
    }
}
