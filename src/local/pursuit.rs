//! MMP and ORMP on short atoms: the same picks, each at the cost of its neighbourhood.

use std::collections::BTreeMap;

use nalgebra::ComplexField;

use super::columns::{Correlator, column, observed_part, spread};
use super::scores::Scores;
use super::support::{Change, Support};
use crate::fit::{Fit, Trace};
use crate::kernel::scores::Rule;
use crate::kernel::{Element, vector};
use crate::linalg::is_dependent;
use crate::plan::local::{HAND_BACK_NEIGHBOURS, HAND_BACK_ROWS};
use crate::problem::Goal;
use crate::problem::auto::Milestone;
use crate::problem::greedy::{self, Greedy, Limits};
use crate::{Error, Problem, Scalar, Termination};

type Changes<T> = Vec<Change<<T as Element>::Wide>>;

pub struct Pursuit<'a, T: Scalar> {
    pub support: Support<T::Wide>,
    pub scores: Scores<'a, T>,
    /// The candidates in the fit.
    pub count: usize,
    /// Candidates to take in this order, before any that the scores suggest.
    pub script: Vec<usize>,
    played: usize,
    /// Whether the general route is the better one, so that this one gives up.
    pub hands_back: bool,
    /// The squared residual norm when the residual was last computed rather than updated.
    measured: f64,
}

impl<T: Scalar> Greedy<T> for Pursuit<'_, T> {
    fn restart(&mut self, problem: &Problem<T>) {
        self.support = Support::new::<T>(spread(problem.atoms, problem.signals));
        self.scores.reset(problem);
        (self.count, self.played, self.measured) = (0, 0, self.support.energy);
    }

    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        let (candidate, changes) = self.add_best(problem)?;
        self.announce(problem, candidate, &changes);
        if self.scores.rule == Rule::PositiveCorrelation {
            self.restore_signs(problem, changes);
            self.scores.excluded[candidate] = true;
            self.scores.rescore(problem, candidate..candidate + 1);
        }
        // Updates leave an error in proportion to the residual that they started from.
        if self.support.energy < T::EPS.sqrt().max(1e-6) * self.measured {
            self.refit(problem);
            let residual = self.residual(problem);
            self.scores.measure(problem, &residual);
        }
        Ok(problem.members(&candidate)[0])
    }

    fn standing(&self) -> (usize, Milestone) {
        (self.count, Milestone { dimensions: self.support.slots.len(), residual: self.support.energy.max(0.0).sqrt() })
    }

    fn size(&mut self) -> f64 {
        self.support.members.iter().map(|member| vector::energy(&member.coefficients)).sum::<f64>().sqrt()
    }

    fn residual(&mut self, problem: &Problem<T>) -> Vec<T> {
        observed_part(problem.atoms, &self.support.residuals)
    }
}

impl<'a, T: Scalar> Pursuit<'a, T> {
    /// `None` unless the atoms are short.
    pub fn new(problem: &Problem<'a, T>, rule: Rule) -> Option<Self> {
        let scores = Scores::new(rule, Correlator::new(problem.atoms)?);
        let (support, script) = Default::default();
        Some(Self { support, scores, count: 0, script, played: 0, hands_back: false, measured: 0.0 })
    }

    /// The whole pursuit, from the empty fit to the report.
    pub fn run(&mut self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (mut fit, most) = (problem.empty_fit(), problem.goal.freedom.min(problem.goal.choices));
        let limits = Limits { count: most, picks: 100 + 30 * most };
        let (goal, mut reason) = greedy::pursue(problem, self, limits, &mut fit.trace)?;
        let problem = Problem { goal, ..*problem };
        for margin in [2.0, 8.0, 32.0, 0.0] {
            self.conclude(&problem, reason, &mut fit);
            // Rounding the coefficients can cost the tolerance. Then aim a little lower.
            let projected = self.standing().1.residual;
            let missed = |&tolerance: &f64| projected <= tolerance && fit.termination == Termination::NoAtomHelps;
            let Some(tolerance) = goal.tolerance.filter(missed).filter(|_| margin > 0.0) else { break };
            let tolerance = Some((tolerance - margin * (fit.residual - projected)).max(tolerance / 2.0));
            reason = self.extend(&problem, Goal { tolerance, ..goal }, goal.budget.min(most), &mut fit.trace)?;
        }
        Ok(fit)
    }

    /// Goes on to `count` candidates, or until the goal is met.
    pub fn extend(
        &mut self,
        problem: &Problem<T>,
        goal: Goal,
        count: usize,
        trace: &mut Trace,
    ) -> Result<Termination, Error> {
        let limits = Limits { count, picks: 100 + 30 * count };
        let stopped = greedy::extend(&Problem { goal, ..*problem }, self, limits, trace, &mut |_, _| ())?;
        Ok(stopped.unwrap_or(goal.at_checkpoint(count)))
    }

    /// By how much the next pick would lower the squared residual, if the stop would let it.
    pub fn next_gain(&mut self, problem: &Problem<T>) -> f64 {
        self.script.clear();
        let Ok((candidate, _)) = self.add_best(problem) else { return 0.0 };
        -self.leave(problem, candidate).iter().map(|change| change.gain).sum::<f64>()
    }

    fn add_best(&mut self, problem: &Problem<T>) -> Result<(usize, Changes<T>), Termination> {
        while !self.hands_back {
            let scripted = self.script.get(self.played).copied();
            self.played += 1;
            let (best, score) = self.scores.peaks.best(16.0 * T::EPS);
            let Some(candidate) = scripted.or((score > 0.0).then_some(best)) else { break };
            let changes = self.enter(problem, candidate);
            let gain = changes.iter().map(|change| change.gain).sum::<f64>();
            if changes.is_empty() {
                self.announce(problem, candidate, &[]);
            } else if scripted.is_some() {
                return Ok((candidate, changes));
            } else if self.scores.rule == Rule::Reduction && gain < (1.0 - T::EPS.powf(0.75)) * score {
                self.leave(problem, candidate);
                self.scores.peaks.update(candidate..candidate + 1, |_| gain);
            } else if let Some(reason) = problem.goal.refusal(gain) {
                self.leave(problem, candidate);
                return Err(reason);
            } else {
                return Ok((candidate, changes));
            }
        }
        Err(Termination::NoAtomHelps)
    }

    /// Fits those of a candidate's atoms that are independent. The scores are not told.
    pub fn enter(&mut self, problem: &Problem<T>, candidate: usize) -> Changes<T> {
        let mut changes = Vec::new();
        for &atom in problem.members(&candidate) {
            let column = column(problem.atoms, atom);
            let projection = self.support.project(column.clone());
            let is_strained =
                projection.growth() > 0.03 / T::EPS.sqrt() || projection.weights.len() > HAND_BACK_NEIGHBOURS;
            self.hands_back |=
                is_strained && !is_dependent::<T>(projection.remaining) && problem.atoms.rows() <= HAND_BACK_ROWS;
            if projection.is_sound::<T>() {
                let steps = self.support.steps(&projection);
                changes.push(self.support.insert(atom, column, projection, steps));
            }
        }
        self.count += usize::from(!changes.is_empty());
        changes
    }

    /// Takes a candidate out of the fit. The scores are not told.
    pub fn leave(&mut self, problem: &Problem<T>, candidate: usize) -> Changes<T> {
        let slots = self.slots(problem, candidate);
        self.count -= usize::from(!slots.is_empty());
        slots.into_iter().rev().map(|slot| self.support.remove(slot)).collect()
    }

    /// Tells the scores what a candidate's entering or leaving did.
    pub fn announce(&mut self, problem: &Problem<T>, candidate: usize, changes: &[Change<T::Wide>]) {
        self.scores.excluded[candidate] = changes.iter().all(|change| change.sign > 0.0);
        changes.iter().for_each(|change| self.scores.absorb(problem, change));
        self.scores.rescore(problem, candidate..candidate + 1);
    }

    pub fn slots(&self, problem: &Problem<T>, candidate: usize) -> Vec<usize> {
        problem.members(&candidate).iter().filter_map(|atom| self.support.slots.get(atom).copied()).collect()
    }

    /// Lawson and Hanson's inner loop, on the coefficients that these changes moved: walks from the
    /// last positive fit toward the present one, and drops the first atom that reaches zero.
    fn restore_signs(&mut self, problem: &Problem<T>, mut changes: Changes<T>) {
        let mut feasible = BTreeMap::new();
        loop {
            let target = |slot: usize| self.support.members[slot].coefficients[0].real();
            for change in &changes {
                for &(slot, weight) in &change.projection.weights {
                    feasible.entry(slot).or_insert(target(slot) + change.sign * (weight * change.steps[0]).real());
                }
            }
            let blocking = (feasible.iter().filter(|(slot, _)| target(**slot) <= 0.0))
                .map(|(&slot, &from)| (slot, if from > 0.0 { from / (from - target(slot)) } else { 0.0 }));
            let Some((slot, step)) = blocking.min_by(|a, b| a.1.total_cmp(&b.1)) else { return };
            feasible.iter_mut().for_each(|(&slot, from)| *from += step * (target(slot) - *from));
            feasible.remove(&slot);
            let atom = self.support.members[slot].atom;
            changes = self.leave(problem, atom);
            self.announce(problem, atom, &changes);
        }
    }

    fn refit(&mut self, problem: &Problem<T>) {
        self.support.refit(spread(problem.atoms, problem.signals));
        self.measured = self.support.energy;
    }

    /// Drops the passengers, and reports the fit.
    fn conclude(&mut self, problem: &Problem<T>, reason: Termination, fit: &mut Fit<T>) {
        self.refit(problem);
        let (size, whole) = (self.size(), self.standing().1);
        loop {
            self.eliminate(problem, |_, atoms, cost| cost <= problem.goal.negligible(atoms, whole, size).powi(2));
            let signed = self.support.present().filter(|_| self.scores.rule == Rule::PositiveCorrelation);
            let negative: Vec<usize> =
                signed.filter(|one| one.coefficients[0].real() <= 0.0).map(|one| one.atom).collect();
            if negative.is_empty() {
                break;
            }
            negative.into_iter().for_each(|atom| _ = self.leave(problem, atom));
        }
        let members = || self.support.present();
        fit.support = members().map(|member| member.atom).collect();
        let signals = 0..problem.goal.shape.signals;
        fit.coefficients = signals.flat_map(|at| members().map(move |member| member.coefficients[at].cast())).collect();
        problem.report(reason, fit);
    }
}
