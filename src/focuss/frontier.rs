//! The best support seen of each size, and the choice among them.

use super::iterate::Iterate;
use super::twins::first_twins;
use crate::fit::Fit;
use crate::kernel::{refill, scores, vector};
use crate::problem::Problem;
use crate::problem::auto::Milestone;
use crate::problem::{Elimination, Goal};
use crate::pursuit::Pursuit;
use crate::{Scalar, Termination};

#[derive(Default)]
pub struct Frontier {
    /// By size; infinite where nothing was seen.
    residuals: Vec<f64>,
    entries: Vec<Entry>,
}

#[derive(Clone, Default)]
pub struct Entry {
    pub support: Vec<usize>,
    /// The norm of what its least useful atom alone explains.
    pub weakest: f64,
    /// Whether it was found again since [`Frontier::take_confirmation`] last asked.
    confirmed: bool,
    /// The residual norm at which this support is within the goal's target.
    target: f64,
}

impl Frontier {
    pub fn reset(&mut self, goal: &Goal) {
        refill(&mut self.residuals, 1, goal.norm);
        refill(&mut self.entries, 1, Entry::default());
    }

    /// Enters the pursuit's support, and those of its subsets by backward elimination that the goal
    /// could choose.
    pub fn record<T: Scalar>(&mut self, problem: &Problem<T>, pursuit: &mut Pursuit<T>) {
        problem.scratch(|elimination: &mut Elimination<T>| {
            elimination.start(&pursuit.basis, problem.groups);
            self.record_subsets(&problem.goal, elimination);
        });
    }

    fn record_subsets<T: Scalar>(&mut self, goal: &Goal, elimination: &mut Elimination<T>) {
        if self.residuals.len() <= elimination.support.len() {
            self.residuals.resize(elimination.support.len() + 1, f64::INFINITY);
            self.entries.resize(elimination.support.len() + 1, Entry::default());
        }
        while let Some((position, weakest)) = elimination.cheapest() {
            let (len, size) = (elimination.support.len(), elimination.size);
            // Large coefficients bring rounding errors that the projected residual does not show.
            let (residual, target) = (elimination.unexplained.sqrt().max(T::EPS * size), goal.target(len, size));
            if residual + goal.rounding(0, 0.0) < self.residuals[len] {
                self.residuals[len] = residual;
                self.entries[len].support.clone_from(&elimination.support);
                (self.entries[len].weakest, self.entries[len].target) = (weakest, target);
                self.entries[len].confirmed = false;
            } else if residual <= self.residuals[len] + goal.rounding(len, 0.0) && residual > goal.rounding(len, size) {
                self.entries[len].confirmed = true;
            }
            let could_shrink = residual.hypot(weakest) <= target || weakest <= goal.rounding(0, 0.0).max(T::EPS * size);
            if !(could_shrink || goal.auto || len > goal.budget) {
                break;
            }
            elimination.remove(position);
        }
    }

    /// Records the fit on the iterate's atoms, taken largest first.
    pub fn record_iterate<T: Scalar>(&mut self, problem: &Problem<T>, iterate: &Iterate<T>, pursuit: &mut Pursuit<T>) {
        let (goal, mut order) = (&problem.goal, Vec::new());
        iterate.largest(iterate.len(), &mut order);
        pursuit.basis.reset(problem.signals, &problem.goal);
        let most = problem.atoms.rank_bound().min(Pursuit::capacity(problem));
        // A long tail of small entries costs much to orthogonalize, only to be eliminated.
        const AMPLE: usize = 256;
        let needed = if goal.auto { AMPLE.min(goal.budget) } else { goal.budget }.saturating_mul(4);
        for position in order {
            let len = pursuit.basis.len();
            if len >= most || (len >= AMPLE && (len >= needed || pursuit.basis.residual_norm <= goal.target(len, 0.0)))
            {
                break;
            }
            pursuit.basis.push(problem.atoms, iterate.active[position]);
        }
        self.record(problem, pursuit);
    }

    /// The support that the goal prefers, with its residual norm.
    pub fn choice(&self, goal: &Goal) -> (&Entry, f64) {
        let allowed = || 0..=goal.budget.min(self.residuals.len() - 1);
        let size = if goal.auto {
            goal.best_count(
                self.residuals.iter().enumerate().map(|(dimensions, &residual)| Milestone { dimensions, residual }),
            )
        } else {
            let least = allowed().map(|size| self.residuals[size]).fold(f64::INFINITY, f64::min);
            let enough =
                |&size: &usize| self.residuals[size] <= self.entries[size].target.max(least + goal.rounding(0, 0.0));
            allowed().find(enough).unwrap_or(0)
        };
        (&self.entries[size], self.residuals[size])
    }

    /// Whether the chosen fit, unless it is exact, was found again since the last call.
    pub fn take_confirmation(&mut self, goal: &Goal) -> bool {
        let size = self.choice(goal).0.support.len();
        std::mem::take(&mut self.entries[size].confirmed)
    }

    /// Refits on the chosen support and reports it. `otherwise` is why the search ended.
    pub fn conclude<T: Scalar>(
        &self,
        problem: &Problem<T>,
        pursuit: &mut Pursuit<T>,
        otherwise: Termination,
        fit: &mut Fit<T>,
    ) {
        let twins = first_twins(problem.atoms, &self.choice(&problem.goal).0.support);
        let support: Vec<usize> = twins.into_iter().map(|(twin, _)| twin).collect();
        pursuit.basis.reset(problem.signals, &problem.goal);
        pursuit.basis.replace(problem.atoms, &support);
        let goal = if problem.goal.auto { problem.goal.keeping(support.len()) } else { problem.goal };
        Problem { goal, ..*problem }.conclude(
            &mut pursuit.basis,
            if goal.leaves_noise { goal.spent } else { otherwise },
            fit,
        );
        if fit.termination == otherwise && !any_atom_helps(problem, &pursuit.basis.residual) {
            fit.termination = Termination::NoAtomHelps;
        }
    }
}

fn any_atom_helps<T: Scalar>(problem: &Problem<T>, residual: &[T]) -> bool {
    let mut correlations = vec![T::zero(); problem.atoms.stride()];
    let noise = problem.goal.rounding(0, 0.0).max(8.0 * T::EPS * vector::norm(residual));
    residual.chunks(problem.atoms.rows()).any(|residual| {
        problem.atoms.correlate(residual, &mut correlations);
        scores::largest(&correlations).score > noise * noise
    })
}
