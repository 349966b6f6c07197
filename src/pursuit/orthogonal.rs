//! MMP and ORMP on explicit vectors: for any dictionary, mask and number of signals.

use super::milestones::Milestones;
use super::non_negative::NonNegative;
use super::search::Search;
use super::{Basis, Elimination, Problem, Rule};
use crate::fit::Fit;
use crate::goal::{Goal, Review};
use crate::kernel::Real;
use crate::{Scalar, Termination};

/// The most memory for the basis vectors of a matrix-free dictionary.
const MAX_BASIS_BYTES: usize = crate::limits::MAX_BYTES / 2;
/// After this many unusable atoms in a row, the rest are taken to be unusable too.
const MAX_PASSED_OVER: usize = 1024;

#[derive(Default)]
pub struct Pursuit<T: Scalar> {
    pub basis: Basis<T>,
    pub elimination: Elimination<T>,
    search: Search<T>,
    non_negative: NonNegative<T>,
    milestones: Milestones,
    /// The pursuit pauses after this many picks.
    last_pick: usize,
    /// An atom is passed over if its coefficients would bring a larger rounding error than this.
    noise_limit: f64,
    coefficients: Vec<T>,
    retry: Fit<T>,
}

impl<T: Scalar> Pursuit<T> {
    pub fn run(&mut self, problem: &Problem<T>, rule: Rule, fit: &mut Fit<T>) {
        let goal = &problem.goal;
        let Some(error) = self.attempt(problem, rule, goal, f64::INFINITY, fit) else { return };
        // Among nearly dependent atoms, coefficients can grow until their rounding errors spoil the
        // fit. Then try again, with a margin, and pass over the atoms that cause the growth. ORMP
        // is drawn to such atoms, so its last resort is MMP's rule.
        let tolerance = goal.tolerance.map(|tolerance| (tolerance - 2.0 * error).max(tolerance / 2.0));
        let last_resort = (rule == Rule::Reduction).then_some((Rule::Correlation, 0.5));
        for (rule, exponent) in [(rule, 0.5), (rule, 0.75)].into_iter().chain(last_resort) {
            if fit.termination == Termination::ToleranceMet {
                break;
            }
            let noise_limit = (T::EPS.powf(exponent) * goal.norm).max(tolerance.unwrap_or(0.0) / 8.0);
            let mut retry = std::mem::take(&mut self.retry);
            self.attempt(problem, rule, &Goal { tolerance, ..*goal }, noise_limit, &mut retry);
            if retry.residual + goal.rounding(0, 0.0) < fit.residual || retry.termination == Termination::ToleranceMet {
                std::mem::swap(fit, &mut retry);
            }
            self.retry = retry;
        }
    }

    /// One pursuit toward `aim`. Returns by how much the true residual exceeds the projected one,
    /// if rounding errors may have spoiled the fit.
    fn attempt(
        &mut self,
        problem: &Problem<T>,
        rule: Rule,
        aim: &Goal,
        noise_limit: f64,
        fit: &mut Fit<T>,
    ) -> Option<f64> {
        let (mut problem, goal) = (Problem { goal: *aim, ..*problem }, problem.goal);
        let (mut checkpoint, mut last_pick) = (problem.goal.first_checkpoint(problem.atoms.rank_bound()), usize::MAX);
        let stopped = 'start: loop {
            self.start(&problem, &[]);
            (self.noise_limit, self.last_pick) = (noise_limit, last_pick);
            fit.reset(goal.norm);
            loop {
                let stopped = self.extend(&problem, rule, checkpoint, fit);
                if !problem.goal.auto {
                    break 'start stopped.unwrap_or(problem.goal.at_checkpoint(checkpoint));
                }
                match self.milestones.review(&problem.goal, stopped.is_none()) {
                    Review::Continue(next) => checkpoint = next,
                    Review::Settle(goal) => {
                        (problem.goal, last_pick) = (goal, self.milestones.picks_for(goal.budget));
                        break;
                    }
                }
            }
        };
        problem.goal.tolerance = goal.tolerance;
        let mut size = self.basis.conclude(&problem, &mut self.elimination, fit);
        while rule == Rule::PositiveCorrelation && fit.coefficients.iter().any(|x| x.real().wide() <= 0.0) {
            self.non_negative.reset();
            self.non_negative.restore(problem.atoms, &mut self.basis);
            size = self.basis.conclude(&problem, &mut self.elimination, fit);
        }
        fit.termination = problem.goal.verdict(fit.residual, fit.support.len(), size, stopped);

        let (projected, rounding) = (self.basis.residual_norm, goal.rounding(fit.support.len(), size));
        let missed = goal.tolerance.is_some_and(|tolerance| projected <= tolerance && tolerance > rounding);
        let cornered = fit.termination == Termination::NoAtomHelps
            && self.basis.growths.iter().any(|growth| growth * T::EPS > 1e-4);
        let spoiled = missed || cornered || fit.residual > 1.1 * projected + rounding;
        (spoiled && fit.termination != Termination::ToleranceMet).then_some((fit.residual - projected).abs())
    }

    /// Starts a pursuit from those of the `seeds` that are independent.
    pub fn start(&mut self, problem: &Problem<T>, seeds: &[usize]) {
        self.basis.reset(problem);
        seeds.iter().for_each(|&atom| self.basis.push(problem.atoms, atom));
        self.search.reset(problem, seeds);
        self.non_negative.reset();
        self.milestones.reset(problem.goal.norm);
        (self.noise_limit, self.last_pick) = (f64::INFINITY, usize::MAX);
    }

    /// The most atoms whose basis vectors fit in memory.
    pub fn capacity(problem: &Problem<T>) -> usize {
        let matrix_free = problem.atoms.store.dense().is_none();
        if matrix_free { MAX_BASIS_BYTES / size_of::<T>() / problem.atoms.rows() } else { usize::MAX }
    }

    /// Adds atoms until there are `limit`, or says why it stopped short.
    pub fn extend(&mut self, problem: &Problem<T>, rule: Rule, limit: usize, fit: &mut Fit<T>) -> Option<Termination> {
        while !self.is_within_target(&problem.goal) {
            if self.basis.len() >= limit || fit.trace.picks.len() >= self.last_pick {
                return None;
            } else if self.basis.len() >= Self::capacity(problem) {
                return Some(Termination::SizeLimit);
            } else if fit.trace.picks.len() > 100 + 30 * limit {
                return Some(Termination::IterationLimit);
            }
            let Some(atom) = self.add_best(problem, rule) else { break };
            if rule == Rule::PositiveCorrelation && self.non_negative.restore(problem.atoms, &mut self.basis) {
                self.search.reset(problem, &self.basis.support);
                self.search.exclude(atom);
            }
            fit.trace.picks.push(atom);
            fit.trace.residuals.push(self.basis.residual_norm);
            self.milestones.note(self.basis.len(), fit.trace.picks.len(), self.basis.residual_norm);
        }
        Some(Termination::NoAtomHelps)
    }

    fn is_within_target(&mut self, goal: &Goal) -> bool {
        let (residual, len) = (self.basis.residual_norm, self.basis.len());
        // Solving for the size of the coefficients is worth it only near rounding level.
        residual <= goal.target(len, 0.0)
            || (residual <= goal.rounding(len, f64::INFINITY)
                && residual <= goal.rounding(len, self.basis.solve(&mut self.coefficients)))
    }

    fn add_best(&mut self, problem: &Problem<T>, rule: Rule) -> Option<usize> {
        let min_gain = if self.basis.len() == 0 { 0.0 } else { problem.goal.min_gain.sqrt() };
        let rule = rule.within(problem.atoms.rows() - self.basis.len());
        for _ in 0..MAX_PASSED_OVER {
            let atom = self.search.best(problem, rule, &mut self.basis)?;
            self.search.exclude(atom);
            let Some(proposal) = self.basis.propose(problem.atoms, atom) else { continue };
            if proposal.gain <= problem.goal.rounding(0, 0.0).max(min_gain) {
                return None;
            } else if T::EPS * proposal.growth * proposal.gain <= self.noise_limit {
                self.basis.accept(proposal);
                return Some(atom);
            }
        }
        None
    }
}
