//! The default search: smoothed FOCUSS proposes atoms, ORMP completes them, and backward
//! elimination thins them out.
//!
//! The plain iteration locks in its first mistakes, because a small entry gets a smaller weight.
//! Adding e to every magnitude keeps all atoms alive, and e shrinks only as the iterate grows sparse.
//! The iteration need not converge: it is enough that most true atoms rank high.

use super::frontier::Frontier;
use super::iterate::Iterate;
use super::step::{Accuracy, Step};
use crate::Scalar;
use crate::kernel::refill;
use crate::problem::Goal;
use crate::problem::Problem;
use crate::problem::auto::Milestone;
use crate::pursuit::{Pursuit, Rule};

/// Weighted steps between completions.
const STEPS_PER_COMPLETION: usize = 3;
/// A start ends after this many steps if the best fit is already too good for chance.
const ENOUGH_STEPS: usize = 18;
/// A start ends when a step changes the iterate by less.
const SETTLED: f64 = 5e-3;

/// How many atoms the search handles, given how many ORMP needed.
#[derive(Clone, Copy)]
pub struct Reach {
    /// e is the magnitude of this rank.
    significant: usize,
    /// How many atoms are handed to ORMP.
    seeds: usize,
    /// How many it extends them to.
    completed: usize,
}

impl Reach {
    pub fn new<T: Scalar>(problem: &Problem<T>, pilot: usize) -> Self {
        let rank = problem.atoms.rank_bound().min(Pursuit::capacity(problem));
        let significant = (problem.atoms.rows() / 2).min(2 * pilot + 32).min(rank).max(1);
        let longest = if problem.goal.auto { 0 } else { (2 * pilot).min(problem.atoms.rows().saturating_sub(2)) };
        let budget = if problem.goal.tolerance.is_none() && !problem.goal.auto { pilot } else { 0 };
        Self { significant, seeds: significant.div_ceil(2), completed: significant.max(longest).max(budget).min(rank) }
    }
}

/// The parts of the solver that a start works with.
pub struct Shared<'a, T: Scalar> {
    pub step: &'a mut Step<T>,
    pub pursuit: &'a mut Pursuit<T>,
    pub frontier: &'a mut Frontier,
}

#[derive(Default)]
pub struct Guided<T: Scalar> {
    pub steps: usize,
    iterate: Iterate<T>,
    previous: Vec<T>,
    variances: Vec<f64>,
    order: Vec<usize>,
    seeds: Vec<usize>,
    /// The seeds of the last completion, sorted.
    tried: Vec<usize>,
}

impl<T: Scalar> Guided<T> {
    /// One start from `guess`, a magnitude per atom. `noise` is the variance per sample to allow for.
    /// Returns early, with true, once `is_convincing` says so.
    #[expect(clippy::too_many_arguments)]
    pub fn run(
        &mut self,
        problem: &Problem<T>,
        reach: Reach,
        guess: Option<&[f64]>,
        noise: f64,
        max_steps: usize,
        shared: &mut Shared<T>,
        is_convincing: &mut dyn FnMut(&mut Shared<T>) -> bool,
    ) -> bool {
        self.iterate.active.clear();
        self.iterate
            .active
            .extend((0..problem.atoms.count()).filter(|&atom| problem.atoms.gains()[atom] != T::Part::default()));
        refill(&mut self.variances, self.iterate.len(), 1.0);
        if let Some(guess) = guess {
            self.variances
                .iter_mut()
                .zip(&self.iterate.active)
                .for_each(|(variance, &atom)| *variance = guess[atom].powi(2));
        }
        // A priori, the atoms share the signal's energy.
        let scale = problem.goal.norm.powi(2) / self.variances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        self.variances.iter_mut().for_each(|variance| *variance *= scale);
        self.iterate.x.clear();
        self.tried.clear();

        let mut smoothing = f64::INFINITY;
        for step in 1..=max_steps {
            self.previous.clone_from(&self.iterate.x);
            shared.step.solve(
                (problem.atoms, problem.gram),
                problem.signals,
                &self.variances,
                noise,
                Accuracy::Rough,
                &mut self.iterate,
            );
            self.steps += 1;
            self.iterate.largest(reach.significant + 1, &mut self.order);
            let last = step == max_steps || (step > 1 && self.iterate.change_from(&self.previous) < SETTLED);
            if (last || step % STEPS_PER_COMPLETION == 0)
                && self.complete(
                    problem,
                    if last { Reach { seeds: reach.significant, ..reach } } else { reach },
                    shared,
                )
                && is_convincing(shared)
            {
                return true;
            }
            let is_good = || {
                let (best, residual) = shared.frontier.choice(&problem.goal);
                problem.goal.beyond_chance(best.support.len(), Milestone { dimensions: best.support.len(), residual })
            };
            if last || (step == ENOUGH_STEPS && is_good()) {
                break;
            }
            smoothing = smoothing.min(self.order.last().map_or(0.0, |&position| self.iterate.magnitudes[position]));
            self.variances
                .iter_mut()
                .zip(&self.iterate.magnitudes)
                .for_each(|(variance, x)| *variance = (x + smoothing).powi(2));
        }
        false
    }

    /// Extends the largest entries by ORMP and records the result; false if they were tried already.
    fn complete(&mut self, problem: &Problem<T>, reach: Reach, shared: &mut Shared<T>) -> bool {
        self.seeds.clear();
        self.seeds.extend(self.order.iter().take(reach.seeds).map(|&position| self.iterate.active[position]));
        if !self.tried.is_empty() && self.seeds.iter().all(|seed| self.tried.binary_search(seed).is_ok()) {
            return false;
        }
        self.tried.clone_from(&self.seeds);
        self.tried.sort_unstable();
        // Past the tolerance, so that elimination has true atoms to keep in the place of false ones.
        let exhaustive = Problem { goal: Goal { tolerance: None, ..problem.goal }, ..*problem };
        shared.pursuit.basis.reset(problem.signals, &problem.goal);
        shared.pursuit.basis.push_all(problem.atoms, &self.seeds);
        _ = shared.pursuit.complete(&exhaustive, Rule::Reduction, reach.completed);
        shared.frontier.record(problem, shared.pursuit);
        true
    }
}
