//! MMP and ORMP on explicit vectors: for any dictionary, mask and number of signals.

use super::Rule;
use super::groups::GroupScan;
use super::non_negative::NonNegative;
use super::search::Search;
use crate::fit::Fit;
use crate::kernel::Real;
use crate::problem::auto::Milestone;
use crate::problem::greedy::{self, Greedy, Limits};
use crate::problem::{Basis, Goal};
use crate::{Error, Problem, Scalar, Termination};

/// The most memory for the basis vectors of a matrix-free dictionary.
const MAX_BASIS_BYTES: usize = crate::limits::MAX_BYTES / 2;
/// After this many unusable atoms in a row, the rest are taken to be unusable too.
const MAX_PASSED_OVER: usize = 1024;

#[derive(Default)]
pub struct Pursuit<T: Scalar> {
    pub basis: Basis<T>,
    /// The candidates in the basis.
    count: usize,
    rule: Rule,
    search: Search<T>,
    group_scan: GroupScan<T>,
    non_negative: NonNegative<T>,
    /// An atom is passed over if its coefficients would bring a larger rounding error than this.
    noise_limit: f64,
    coefficients: Vec<T>,
}

impl<T: Scalar> Greedy<T> for Pursuit<T> {
    fn restart(&mut self, problem: &Problem<T>) {
        self.basis.reset(problem.signals, &problem.goal);
        self.non_negative.reset();
        self.search_anew(problem);
    }

    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        if self.basis.len() >= Self::capacity(problem) {
            return Err(Termination::SizeLimit);
        }
        let atom = match problem.groups {
            Some(groups) => self.group_scan.add_best(problem, groups, self.rule, &mut self.basis)?,
            None => self.add_best(problem)?,
        };
        self.count += 1;
        if self.rule == Rule::PositiveCorrelation && self.non_negative.restore(problem.atoms, &mut self.basis) {
            self.search_anew(problem);
            self.search.exclude(atom);
        }
        Ok(atom)
    }

    /// Where each pick added one atom and dropped none, the basis holds them in order.
    fn rewind(&mut self, picks: usize) -> bool {
        let in_order = self.rule != Rule::PositiveCorrelation && self.count == self.basis.len();
        if in_order {
            self.basis.truncate(picks);
            self.count = picks;
        }
        in_order
    }

    fn standing(&self) -> (usize, Milestone) {
        (self.count, self.basis.milestone())
    }

    fn size(&mut self) -> f64 {
        self.basis.solve(&mut self.coefficients)
    }

    fn residual(&mut self, _: &Problem<T>) -> Vec<T> {
        self.basis.residual.to_vec()
    }
}

impl<T: Scalar> Pursuit<T> {
    /// The whole pursuit, from the empty fit to the report.
    pub fn run(&mut self, problem: &Problem<T>, rule: Rule, fit: &mut Fit<T>) -> Result<(), Error> {
        let goal = &problem.goal;
        let Some(error) = self.attempt(problem, rule, goal.tolerance, f64::INFINITY, fit)? else { return Ok(()) };
        // Among nearly dependent atoms, coefficients can grow until their rounding errors spoil the
        // fit. Then try again, with a margin, and pass over the atoms that cause the growth. ORMP
        // is drawn to such atoms, so its last resort is MMP's rule.
        let tolerance = goal.tolerance.map(|tolerance| (tolerance - 2.0 * error).max(tolerance / 2.0));
        let last_resort = (rule == Rule::Reduction).then_some((Rule::Correlation, 0.5));
        let mut retry = Fit::default();
        for (rule, exponent) in [(rule, 0.5), (rule, 0.75)].into_iter().chain(last_resort) {
            if fit.termination == Termination::ToleranceMet {
                break;
            }
            let noise_limit = (T::EPS.powf(exponent) * goal.norm).max(tolerance.unwrap_or(0.0) / 8.0);
            self.attempt(problem, rule, tolerance, noise_limit, &mut retry)?;
            if retry.residual + goal.rounding(0, 0.0) < fit.residual || retry.termination == Termination::ToleranceMet {
                std::mem::swap(fit, &mut retry);
            }
        }
        Ok(())
    }

    /// One pursuit, which aims at `tolerance`. Returns by how much the true residual exceeds the
    /// projected one, if rounding errors may have spoiled the fit.
    fn attempt(
        &mut self,
        problem: &Problem<T>,
        rule: Rule,
        tolerance: Option<f64>,
        noise_limit: f64,
        fit: &mut Fit<T>,
    ) -> Result<Option<f64>, Error> {
        let (goal, aim) = (&problem.goal, Problem { goal: Goal { tolerance, ..problem.goal }, ..*problem });
        (self.rule, self.noise_limit) = (rule, noise_limit);
        fit.reset(goal.norm);
        let (settled, reason) = greedy::pursue(&aim, self, limits(goal.freedom.min(goal.choices)), &mut fit.trace)?;

        let problem = Problem { goal: Goal { tolerance: goal.tolerance, ..settled }, ..*problem };
        let mut size = problem.conclude(&mut self.basis, reason, fit);
        while rule == Rule::PositiveCorrelation && fit.coefficients.iter().any(|x| x.real().wide() <= 0.0) {
            self.non_negative.reset();
            self.non_negative.restore(problem.atoms, &mut self.basis);
            size = problem.conclude(&mut self.basis, reason, fit);
        }

        let (projected, rounding) = (self.basis.residual_norm, goal.rounding(fit.support.len(), size));
        let missed = goal.tolerance.is_some_and(|tolerance| projected <= tolerance && tolerance > rounding);
        let cornered = fit.termination == Termination::NoAtomHelps
            && self.basis.growths.iter().any(|growth| growth * T::EPS > 1e-4);
        let spoiled = missed || cornered || fit.residual > 1.1 * projected + rounding;
        Ok((spoiled && fit.termination != Termination::ToleranceMet).then_some((fit.residual - projected).abs()))
    }

    /// Extends the basis, as it stands, to `count` candidates or until the problem's stop is met.
    pub fn complete(&mut self, problem: &Problem<T>, rule: Rule, count: usize) -> Result<(), Error> {
        (self.rule, self.noise_limit) = (rule, f64::INFINITY);
        self.non_negative.reset();
        if rule == Rule::PositiveCorrelation {
            self.non_negative.restore(problem.atoms, &mut self.basis);
        }
        self.search_anew(problem);
        greedy::extend(problem, self, limits(count), &mut Default::default(), &mut |_, _| ()).map(drop)
    }

    /// The most atoms whose basis vectors fit in memory.
    pub fn capacity(problem: &Problem<T>) -> usize {
        let matrix_free = problem.atoms.store.dense().is_none();
        if matrix_free { MAX_BASIS_BYTES / size_of::<T>() / problem.atoms.rows() } else { usize::MAX }
    }

    fn search_anew(&mut self, problem: &Problem<T>) {
        self.count = problem.count(&self.basis.support);
        match problem.groups {
            Some(groups) => self.group_scan.reset(problem, groups, &self.basis.support),
            None => self.search.reset(problem, &self.basis.support),
        }
    }

    /// Picks by equation 5 or 9, orthogonalizes by 6 or 10, and updates the residual by 8 or 11.
    fn add_best(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        let rule = self.rule.within(problem.goal.freedom.saturating_sub(self.basis.len()));
        for _ in 0..MAX_PASSED_OVER {
            let Some(atom) = self.search.best(problem, rule, &mut self.basis) else { break };
            self.search.exclude(atom);
            let Some(proposal) = self.basis.propose(problem.atoms, atom) else { continue };
            if let Some(reason) = problem.goal.refusal(proposal.gain.powi(2)) {
                return Err(reason);
            } else if T::EPS * proposal.growth * proposal.gain <= self.noise_limit {
                self.basis.accept(proposal);
                return Ok(atom);
            }
        }
        Err(Termination::NoAtomHelps)
    }
}

/// Only the non-negative rule drops atoms, and so can pick more often than `count`.
fn limits(count: usize) -> Limits {
    Limits { count, picks: 100 + 30 * count }
}
