//! The best support seen of each size, and the choice among them.

use crate::fit::Fit;
use crate::kernel::{Real, vector};
use crate::problem::auto::Milestone;
use crate::problem::{Basis, Elimination, Goal};
use crate::{Problem, Scalar, Termination};

pub struct Shortlist {
    /// By the number of candidates.
    entries: Vec<Entry>,
    pub non_negative: bool,
}

#[derive(Clone)]
pub struct Entry {
    pub count: usize,
    pub support: Vec<usize>,
    /// With an infinite residual if nothing of this size was seen.
    pub fit: Milestone,
    /// The norm of what its least useful candidate alone explains.
    weakest: f64,
    /// The residual norm at which this support is within the goal's target.
    target: f64,
}

impl Entry {
    fn empty(residual: f64) -> Self {
        Self { count: 0, support: Vec::new(), fit: Milestone { dimensions: 0, residual }, weakest: 0.0, target: 0.0 }
    }

    pub fn is_beyond_chance(&self, goal: &Goal) -> bool {
        goal.beyond_chance(self.count, self.fit)
    }

    /// Whether it leaves almost nothing, needs each of its atoms, and is no accident.
    pub fn is_convincing<T: Scalar>(&self, problem: &Problem<T>, basis: &mut Basis<T>) -> bool {
        let left = self.fit.residual.max(problem.goal.rounding(0, 0.0));
        self.weakest >= T::EPS.powf(-0.25).min(1e3) * left && self.is_sparse(problem, basis)
    }

    /// Whether it is no accident: neither of chance, nor of spanning a rank-deficient dictionary.
    pub fn is_sparse<T: Scalar>(&self, problem: &Problem<T>, basis: &mut Basis<T>) -> bool {
        // Atoms from all over the dictionary stand for the rest.
        let mut samples = (0..problem.atoms.count()).step_by(problem.atoms.count().div_ceil(61));
        self.is_beyond_chance(&problem.goal) && {
            basis.replace(problem.atoms, &self.support);
            samples.any(|atom| basis.remaining(problem.atoms, atom) > (1e3 * T::EPS).powi(2))
        }
    }
}

impl Shortlist {
    pub fn new(goal: &Goal, non_negative: bool) -> Self {
        Self { entries: vec![Entry::empty(goal.norm)], non_negative }
    }

    pub fn get(&self, count: usize) -> Option<&Entry> {
        self.entries.get(count).filter(|entry| entry.fit.residual.is_finite())
    }

    fn offer(&mut self, goal: &Goal, entry: Entry) {
        self.entries.resize(self.entries.len().max(entry.count + 1), Entry::empty(f64::INFINITY));
        let held = &mut self.entries[entry.count];
        if entry.fit.residual + goal.rounding(0, 0.0) < held.fit.residual {
            *held = entry;
        }
    }

    pub fn merge(&mut self, goal: &Goal, other: Self) {
        other.entries.into_iter().for_each(|entry| self.offer(goal, entry));
    }

    /// Enters the basis's support, and its subsets by backward elimination, down to one that is too
    /// small for the goal.
    pub fn record<T: Scalar>(&mut self, problem: &Problem<T>, basis: &mut Basis<T>) {
        let goal = &problem.goal;
        problem.scratch(|elimination: &mut Elimination<T>| {
            elimination.start(basis, problem.groups);
            while let Some((position, weakest)) = elimination.cheapest() {
                if self.non_negative {
                    basis.replace(problem.atoms, &elimination.support);
                    if let Some(position) = most_negative(basis) {
                        elimination.remove(position);
                        continue;
                    }
                }
                let (count, dimensions, size) = (elimination.count(), elimination.support.len(), elimination.size);
                // Large coefficients bring rounding errors that the projected residual does not show.
                let fit = Milestone { dimensions, residual: elimination.unexplained.sqrt().max(T::EPS * size) };
                let target = goal.target(dimensions, size);
                self.offer(goal, Entry { count, support: elimination.support.clone(), fit, weakest, target });
                let has_spare = fit.residual <= target || weakest <= goal.rounding(0, 0.0).max(T::EPS * size);
                if !(has_spare || goal.auto || goal.penalty.is_some() || count > goal.budget) {
                    break;
                }
                elimination.remove(position);
            }
        });
    }

    /// The support that the goal prefers.
    pub fn choice(&self, goal: &Goal) -> &Entry {
        if goal.auto {
            return &self.entries[goal.best_count(self.entries.iter().map(|entry| entry.fit))];
        }
        let allowed = || self.entries.iter().take(goal.budget.saturating_add(1));
        let cost = |entry: &Entry| cost(goal, entry.fit.residual, entry.count);
        let least = allowed().map(cost).fold(f64::INFINITY, f64::min) + goal.rounding(0, 0.0);
        allowed().find(|entry| entry.fit.residual <= entry.target || cost(entry) <= least).unwrap_or(&self.entries[0])
    }

    /// Refits on the chosen support and reports it. `otherwise` is why the search ended.
    pub fn conclude<T: Scalar>(
        &self,
        problem: &Problem<T>,
        basis: &mut Basis<T>,
        otherwise: Termination,
        fit: &mut Fit<T>,
    ) {
        let chosen = self.choice(&problem.goal);
        let goal = if problem.goal.auto { problem.goal.keeping(chosen.count) } else { problem.goal };
        let reason = match (goal.leaves_noise, goal.penalty, otherwise) {
            (true, ..) => goal.spent,
            (_, Some(_), Termination::Converged) => Termination::PenaltyReached,
            _ => otherwise,
        };
        basis.reset(problem.signals, &goal);
        basis.push_all(problem.atoms, &chosen.support);
        Problem { goal, ..*problem }.conclude(basis, reason, fit);
        while let Some(position) = self.non_negative.then(|| most_negative(basis)).flatten() {
            basis.remove(position);
            Problem { goal, ..*problem }.conclude(basis, reason, fit);
        }
        let rounding = goal.rounding(0, 0.0).max(8.0 * T::EPS * vector::norm(&basis.residual)).powi(2);
        if fit.termination == otherwise && problem.atom_powers(&basis.residual).iter().all(|&power| power <= rounding) {
            fit.termination = Termination::NoAtomHelps;
        }
    }
}

/// The residual norm, with any penalty for `count` candidates added to its square.
pub fn cost(goal: &Goal, residual: f64, count: usize) -> f64 {
    residual.hypot((goal.min_gain.min(f64::MAX) * count as f64).sqrt())
}

/// The position of the lowest coefficient of one real signal, unless all are positive.
pub fn most_negative<T: Scalar>(basis: &Basis<T>) -> Option<usize> {
    let mut x = Vec::new();
    basis.solve(&mut x);
    let negative = x.iter().map(|x| x.real().wide()).enumerate().filter(|&(_, x)| x <= 0.0);
    negative.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(position, _)| position)
}
