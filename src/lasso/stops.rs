//! From a [`Stop`](crate::Stop) to a point of the path.

use super::objective::Certificate;
use super::point;
use super::settings::Settings;
use super::solver::{Solver, Workspace};
use crate::fit::Fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Real, vector};
use crate::plan::lasso as plan;
use crate::problem::auto::{Milestone, Review};
use crate::problem::{Basis, Goal, Problem};
use crate::{Error, Scalar, Termination, local};

/// The gap that is good enough to see which way a search must go.
const ROUGH: f64 = 1e-3;

/// Is shown each point of a walk, and says whether to go on.
pub type Visitor<'v, T> = &'v mut dyn FnMut(&mut Solver<T>) -> Result<bool, Error>;

impl<T: Scalar> Solver<'_, T> {
    /// The gap to aim for. A small problem can afford more digits than the default bound.
    pub fn aim(&self) -> f64 {
        self.settings.gap.unwrap_or(if plan::is_small(self.problem) || self.settings.on_unit_atoms {
            1e-12
        } else {
            Settings::GAP
        })
    }

    fn count(&self) -> usize {
        self.problem.count(&self.fit.support)
    }

    /// Goes to the first point of the path at which the goal ends it, and says why if that is its budget.
    pub fn reach(&mut self, goal: &Goal, visitor: Option<Visitor<T>>) -> Result<Termination, Error> {
        let floor = goal.penalty.map(|lambda| self.space.objective.level(lambda, self.problem));
        let most =
            if plan::can_be_exact(self.problem) && self.settings.ridge == 0.0 { goal.freedom } else { usize::MAX };
        if visitor.is_some() || goal.budget < goal.choices.min(most) || (floor.is_some() && goal.tolerance.is_some()) {
            return self.walk(goal, floor.unwrap_or(0.0), self.aim(), visitor);
        } else if let Some(level) = floor {
            self.insists = level == 0.0 && plan::can_be_exact(self.problem);
            self.solve(level, self.aim())?;
        } else {
            self.progress.1 = 0.2;
            self.solve_at_summit(self.aim())?;
            self.approach(goal.tolerance.unwrap_or(0.0))?;
        }
        Ok(Termination::Converged)
    }

    /// Follows the path from knot to knot, or along a grid, down to the level `floor` at most.
    fn walk(
        &mut self,
        goal: &Goal,
        floor: f64,
        aim: f64,
        mut visitor: Option<Visitor<T>>,
    ) -> Result<Termination, Error> {
        let (has_knots, tolerance) = (plan::can_be_exact(self.problem), goal.tolerance.unwrap_or(0.0));
        (self.insists, self.progress.1) = (has_knots, 0.02);
        self.solve_at_summit(aim)?;
        let lowest = self.space.objective.lowest_level(point::noise(self.problem, &self.fit));
        let (mut above, mut least_step) = (self.problem.empty_fit(), T::EPS);
        while self.level > floor && self.fit.residual > tolerance && self.count() <= goal.budget {
            let (knot, past) =
                if has_knots { self.next_knot() } else { (self.level, plan::grid(self.problem) * self.level) };
            let (mut upper, knot) = (self.level, knot.min(self.level));
            if let Some(visit) = visitor.as_mut().filter(|_| knot > floor.max(lowest)) {
                if knot < upper {
                    self.solve(knot, aim)?;
                }
                if self.fit.residual <= tolerance {
                    self.search(tolerance, None)?;
                    break;
                } else if !visit(self)? {
                    break;
                }
                upper = knot;
            }
            above.support.clone_from(&self.fit.support);
            above.coefficients.clone_from(&self.fit.coefficients);
            let certificate = self.certificate;
            let (residual, past) = (self.fit.residual, past.min(knot * (1.0 - least_step)));
            if past > floor.max(lowest) && !self.is_exhausted {
                self.solve(past.max(floor), aim)?;
            } else if floor > 0.0 || has_knots {
                self.solve(floor, aim)?;
            } else {
                self.approach(tolerance)?;
                self.level = if self.fit.residual <= tolerance { self.level } else { 0.0 };
            }
            // Rounding errors can announce a knot where there is none.
            least_step = if self.count() == self.problem.count(&above.support) { 4.0 * least_step } else { T::EPS };
            if self.fit.residual < tolerance {
                self.search(tolerance, Some((upper, residual)))?;
            }
            if self.count() > goal.budget {
                self.retreat(goal.budget, has_knots.then_some(knot), (upper, above, certificate))?;
                return Ok(goal.spent);
            }
        }
        Ok(Termination::Converged)
    }

    /// Goes back up to the lowest level within the budget: to the `knot`, or else by bisection toward
    /// the point `above`.
    fn retreat(
        &mut self,
        budget: usize,
        mut knot: Option<f64>,
        above: (f64, Fit<T>, Certificate),
    ) -> Result<(), Error> {
        let (mut upper, mut above, mut certificate) = above;
        let (mut lower, aim) = (self.level, self.aim());
        while upper - lower > (100.0 * aim).max(4.0 * T::EPS).min(ROUGH) * upper || knot.is_some() {
            let is_knot = knot.is_some();
            let level = knot.take().unwrap_or(0.5 * (lower + upper)).max(lower);
            self.solve(level, aim)?;
            if self.count() > budget {
                lower = level;
            } else if is_knot {
                return Ok(());
            } else {
                (upper, above, certificate) = (level, self.fit.clone(), self.certificate);
            }
        }
        self.start_from(&above);
        (self.level, self.certificate, self.is_exact) = (upper, certificate, false);
        Ok(())
    }

    /// The least Ω within the tolerance, from a point whose residual exceeds it.
    fn approach(&mut self, tolerance: f64) -> Result<(), Error> {
        let is_tight = tolerance < ROUGH * self.problem.goal.norm;
        if self.fit.residual <= tolerance {
            return Ok(());
        } else if is_tight && plan::can_be_exact(self.problem) {
            self.insists = true;
        } else if is_tight && self.settings.ridge == 0.0 && self.feed_back(tolerance)? {
            return Ok(());
        }
        self.search(tolerance, None)
    }

    /// Finds the level whose residual is the tolerance. Between knots ‖r‖² is linear in λ², so a secant is exact.
    pub fn search(&mut self, tolerance: f64, mut before: Option<(f64, f64)>) -> Result<(), Error> {
        let rounding = self.problem.goal.rounding(0, 0.0);
        let lowest = self.space.objective.lowest_level(rounding);
        let (mut lower, mut upper) = (0.0, before.map_or(f64::INFINITY, |before| before.0));
        let (mut aim, mut last_miss) = (self.aim(), f64::INFINITY);
        for attempt in 0.. {
            let (level, residual) = (self.level, self.fit.residual);
            let share = if self.is_exact { 1e-12 } else { 0.5 * self.aim().max(1e-10) };
            // Where rounding errors blur the residual, the window widens until it is hit.
            let window =
                (share * tolerance).max(tolerance.min(8.0 * rounding)) * 4.0_f64.powi((attempt - 16).max(0)).min(1e30);
            let (target, is_accurate) =
                ((tolerance - 0.5 * window).max(0.5 * tolerance), self.is_exact || aim <= self.aim());
            if residual <= tolerance && residual >= tolerance - window && is_accurate {
                self.certificate.gap += residual * (tolerance - residual - rounding).max(0.0);
                break;
            } else if residual > tolerance && (level == 0.0 || attempt > 200) {
                break;
            }
            let miss = (residual - target).abs();
            if self.is_exact || miss > 8.0 * aim * residual {
                *(if residual > target { &mut upper } else { &mut lower }) = level;
            }
            // The residual falls no faster than λ, so this step never goes too far.
            let safe = level * target / residual;
            let secant = before.map_or(f64::NAN, |(far, other)| {
                let slope = ((far / level).powi(2) - 1.0) / (other * other - residual * residual);
                level * (1.0 + slope * (target * target - residual * residual)).max(0.0).sqrt()
            });
            let guess =
                if residual > target { secant.min(safe).max(0.1 * level) } else { secant.max(safe).min(10.0 * level) };
            let is_lost =
                !(guess > lower && guess < upper) || (miss > 0.5 * last_miss && lower > 0.0 && upper.is_finite());
            let next = match is_lost && (lower > 0.0 || level == 0.0) && upper.is_finite() && attempt < 40 {
                true => 0.5 * (lower + upper),
                false => {
                    if is_lost {
                        safe
                    } else {
                        guess
                    }
                }
            };
            aim = (0.01 * miss / residual).min(ROUGH).max(self.aim() / 8.0);
            (before, last_miss) = (Some((level, residual)), if is_lost { f64::INFINITY } else { miss });
            self.solve(
                if next > lowest && !(self.is_exhausted && residual > tolerance && next < 0.5 * level) {
                    next
                } else {
                    0.0
                },
                aim,
            )?;
        }
        Ok(())
    }

    /// The method of multipliers, for tolerances whose λ is too small for an iteration: each solve at a
    /// moderate level feeds its residual back into the signal. False if a plain search is to finish.
    fn feed_back(&mut self, tolerance: f64) -> Result<bool, Error> {
        let (problem, final_aim) = (self.problem, self.aim().max(64.0 * T::EPS));
        let (norm, lowest) = (problem.goal.norm, self.space.objective.lowest_level(problem.goal.rounding(0, 0.0)));
        let (mut level, mut slack, mut misfit) = (0.03 * self.level, 0.1 * final_aim * norm, norm);
        let radius = (tolerance - slack.min(0.5 * tolerance)).max(0.0);
        let (mut signals, mut aim) = (problem.signals.to_vec(), ROUGH);
        for _ in 0..1000 {
            self.solve_for(&Problem { signals: &signals, correlations: None, ..*problem }, level, aim)?;
            let (pull, mut error) = (self.fit.residual, problem.residual_of(&self.fit));
            // The dual point is this residual over the level, and the true one must point the same way.
            let (dual, balance) = (self.space.point.residual.to_vec(), level * radius / pull.max(f64::MIN_POSITIVE));
            self.fit.residual = vector::norm(&error);
            vector::add_scaled(&mut error, T::one().times(-balance / level), &dual);
            let before = std::mem::replace(&mut misfit, vector::norm(&error));
            let is_last = level < lowest || self.is_exhausted;
            if (misfit <= slack && aim <= final_aim) || is_last {
                self.certificate.gap += pull * misfit;
                if self.fit.residual > tolerance {
                    let mut fit = self.refitted(final_aim)?;
                    if problem.goal.is_met(fit.residual, fit.support.len(), || vector::norm(&fit.coefficients)) {
                        std::mem::swap(&mut self.fit, &mut fit);
                    }
                }
                let met = problem
                    .goal
                    .is_met(self.fit.residual, self.fit.support.len(), || vector::norm(&self.fit.coefficients));
                if met || is_last {
                    return Ok(met);
                }
                slack = misfit / 100.0;
            } else if level < 20.0 * balance {
                self.solve(balance, ROUGH)?;
                return Ok(false);
            }
            let next = if misfit > 0.5 * before && misfit > slack { level / 3.0 } else { level };
            signals.copy_from_slice(problem.signals);
            vector::add_scaled(&mut signals, T::one().times((next - balance) / level), &dual);
            (level, aim) = (
                next,
                if misfit <= slack { final_aim } else { (0.1 * misfit / pull).clamp(final_aim, ROUGH.max(final_aim)) },
            );
        }
        Ok(false)
    }

    /// The least-squares fit on the support, which keeps to non-negativity.
    pub fn refitted(&self, aim: f64) -> Result<Fit<T>, Error> {
        let problem = self.problem;
        let (support, mut fit) = (&self.fit.support, problem.empty_fit());
        if support.len() <= problem.goal.freedom && plan::affords_basis(problem, support.len()) {
            problem.refit(support, Termination::Converged, &mut fit);
        } else if support.len() <= problem.goal.freedom && local::applies(problem) {
            fit.coefficients.resize(self.fit.coefficients.len(), T::zero());
            if local::ridge(
                problem.atoms,
                support,
                &vec![1.0; support.len()],
                problem.signals,
                0.0,
                &mut fit.coefficients,
            ) {
                fit.support.clone_from(support);
                problem.conclude_as_it_is(Termination::Converged, &mut fit);
            }
        }
        let has_signs = !self.settings.non_negative || fit.coefficients.iter().all(|x| x.real().wide() > 0.0);
        if has_signs && !fit.support.is_empty() {
            return Ok(fit);
        }
        problem.scratch(|space: &mut Workspace<T>| {
            let plain = Settings { ridge: 0.0, ..self.settings.clone() };
            space.objective.set(&plain, problem);
            space.objective.restrict(&self.fit.support);
            let mut solver = Solver::new(&plain, problem, space);
            solver.start_from(&self.fit);
            solver.progress = (0.0, 0.0);
            solver.solve(0.0, aim)?;
            Ok(solver.fit)
        })
    }

    /// The goal with the budget that `Stop::Auto` chooses, from the least-squares fits along the path.
    pub fn choose_size(&mut self) -> Result<Goal, Error> {
        let (problem, goal) = (self.problem, self.problem.goal);
        let mut milestones = vec![Milestone { dimensions: 0, residual: goal.norm }];
        let (mut pause, most) = (goal.first_checkpoint(goal.choices), goal.most_atoms(goal.choices));
        problem.scratch(|basis: &mut Basis<T>| {
            basis.reset(problem.signals, &goal);
            let mut visit = |solver: &mut Solver<T>| {
                let (count, fit) = (solver.count(), &solver.fit);
                if count < milestones.len() {
                    return Ok(true);
                }
                let mut refitted = None;
                if plan::affords_basis(problem, fit.support.len()) {
                    // Those that came in together are taken from the largest down.
                    let (sizes, present) = (problem.magnitudes(fit), problem.candidates_of(&basis.support));
                    let mut new = problem.candidates_of(&fit.support);
                    new.retain(|candidate| present.binary_search(candidate).is_err());
                    new.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
                    let stays = |&atom: &usize| sizes[problem.candidate_of(atom)] > 0.0;
                    basis.replace(problem.atoms, &basis.support.iter().copied().filter(stays).collect::<Vec<_>>());
                    for (index, candidate) in new.iter().enumerate() {
                        basis.push_all(problem.atoms, problem.members(candidate));
                        milestones.resize(milestones.len().max(count + 2 + index - new.len()), basis.milestone());
                    }
                } else {
                    let residual = refitted.insert(solver.refitted(ROUGH)?).residual;
                    milestones.resize(count, Milestone { dimensions: 0, residual: f64::INFINITY });
                    milestones.push(Milestone { dimensions: fit.support.len(), residual });
                }
                let mut residual =
                    || refitted.as_ref().map_or_else(|| basis.residual.to_vec(), |fit| problem.residual_of(fit));
                if count >= pause {
                    let Review::Continue(next) = problem.review(milestones.iter().copied(), Some(&mut residual)) else {
                        return Ok(false);
                    };
                    pause = next;
                }
                Ok(count < most)
            };
            self.walk(&Goal { budget: usize::MAX, ..goal }, 0.0, ROUGH * 0.1, Some(&mut visit))?;
            visit(self)
        })?;
        Ok(goal.keeping(goal.best_count(milestones)))
    }

    /// The fit as it is to be returned, with its report.
    pub fn conclude(&mut self, goal: &Goal, reason: Termination, is_last: bool) -> Result<Fit<T>, Error> {
        let (problem, objective, gap) =
            (&Problem { goal: *goal, ..*self.problem }, &self.space.objective, self.certificate.gap);
        let reason = if self.is_exhausted { Termination::IterationLimit } else { reason };
        let refitted = if self.settings.refit { Some(self.refitted(self.aim())?) } else { None };
        let mut fit = if is_last { std::mem::take(&mut self.fit) } else { self.fit.clone() };
        if let Some(refitted) = refitted {
            (fit.support, fit.coefficients) = (refitted.support, refitted.coefficients);
        }
        let size = vector::norm(&fit.coefficients);
        if fit.drop_up_to(goal.rounding(0, size).powi(2)) || self.settings.refit || !self.is_exact {
            problem.report(reason, &mut fit);
        } else {
            fit.termination = goal.verdict(fit.residual, fit.support.len(), size, reason);
        }
        fit.trace.penalty = Some(objective.lambda(self.level, problem));
        fit.trace.gap = Some(match goal.tolerance {
            Some(_) if goal.penalty.is_none() && self.level > 0.0 => objective.given(gap / self.level, problem),
            _ => shifted(gap, 2 * goal.shift),
        });
        Ok(fit)
    }
}
