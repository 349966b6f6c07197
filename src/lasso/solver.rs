//! The Lasso at one level of the penalty, from wherever the last solve ended.
//!
//! With a table of inner products, the active set works on all atoms. Otherwise each round measures the
//! duality gap, picks a working set, and hands it to the method that suits it.

use bytemuck::cast_slice;

use super::active::{ActiveSet, Terms};
use super::newton;
use super::objective::{Certificate, Objective};
use super::packed::Packed;
use super::plan::{self, History, Method};
use super::point::{self, Point, WorkingSet};
use super::proximal::Proximal;
use super::settings::Settings;
use super::sweeps::{Descent, Effort, Written};
use crate::dictionary::Gram;
use crate::fit::Fit;
use crate::kernel::Buffer;
use crate::problem::Problem;
use crate::{Error, Scalar};

#[derive(Default)]
pub struct Workspace<T: Scalar> {
    pub objective: Objective<T>,
    pub point: Point<T>,
    pub whole: ActiveSet<T::Part>,
    pub packed: Packed<T>,
    written: Written<T>,
    proximal: Proximal<T>,
    pub slopes: Buffer<T>,
    pub prices: Buffer<T::Part>,
}

pub struct Solver<'a, T: Scalar> {
    pub settings: &'a Settings,
    pub problem: &'a Problem<'a, T>,
    pub space: &'a mut Workspace<T>,
    /// The last solution, with its true residual, and the level that it is for.
    pub fit: Fit<T>,
    pub level: f64,
    pub certificate: Certificate,
    /// Whether every solve must be the active set's, as for the knots of the path.
    pub insists: bool,
    /// Whether the last one was.
    pub is_exact: bool,
    /// Whether a solve ran out of iterations.
    pub is_exhausted: bool,
    /// The iterations that were made before this selection.
    pub began: usize,
    /// The share of the call that is done, and the share of the rest that the next solve stands for.
    pub progress: (f64, f64),
    pub table: Option<Gram<'a, T>>,
    /// Whether coordinate descent has proved too slow.
    is_stubborn: bool,
}

impl<'a, T: Scalar> Solver<'a, T> {
    /// For the objective in the workspace.
    pub fn new(settings: &'a Settings, problem: &'a Problem<'a, T>, space: &'a mut Workspace<T>) -> Self {
        let table = problem.gram.filter(|_| plan::uses_table(problem));
        space.whole.clear();
        space.packed.clear();
        space.written.clear();
        space.proximal.clear();
        if let (Some(_), Some(correlations)) = (table, problem.correlations) {
            space.whole.c.assign(cast_slice(correlations));
        }
        let (fit, certificate, progress) = (problem.empty_fit(), Certificate::default(), (0.0, 1.0));
        let (insists, is_exact, is_exhausted, is_stubborn) = (false, plan::can_be_exact(problem), false, false);
        Self {
            settings,
            problem,
            space,
            fit,
            level: f64::INFINITY,
            certificate,
            insists,
            is_exact,
            is_exhausted,
            began: 0,
            progress,
            table,
            is_stubborn,
        }
    }

    /// Goes on from these coefficients, which must be allowed.
    pub fn start_from(&mut self, fit: &Fit<T>) {
        self.fit.support.clone_from(&fit.support);
        self.fit.coefficients.clone_from(&fit.coefficients);
        self.space.packed.set.clear();
        self.table = None;
    }

    /// Minimizes until the gap is within `aim` times the objective, or exactly.
    pub fn solve(&mut self, level: f64, aim: f64) -> Result<(), Error> {
        self.solve_for(self.problem, level, aim)
    }

    /// [`Self::solve`] for a problem that may have other signals.
    pub fn solve_for(&mut self, problem: &Problem<T>, level: f64, aim: f64) -> Result<(), Error> {
        if !self.solve_in_table(level)? {
            self.table = None;
            self.solve_in_rounds(problem, level, aim)?;
        }
        self.level = level;
        self.progress.0 += (1.0 - self.progress.0) * self.progress.1;
        problem.checkpoint()
    }

    /// False if there is no table, or if inner products are too coarse for this signal.
    fn solve_in_table(&mut self, level: f64) -> Result<bool, Error> {
        let Some(table) = self.table else { return Ok(false) };
        let (problem, fit, Workspace { objective, whole, point, .. }) = (self.problem, &mut self.fit, &mut *self.space);
        let (norm, rounding) = (problem.goal.norm, problem.goal.rounding(0, 0.0));
        let terms = Terms {
            gram: |atom| cast_slice(table.column(atom)),
            prices: &objective.prices,
            ridges: &objective.ridges,
            non_negative: objective.non_negative,
            level,
            noise: 2.0 * rounding,
            negligible: rounding,
        };
        let ended = whole.solve(&terms, || problem.checkpoint())?;
        fit.support.clear();
        fit.coefficients.clear();
        fit.trace.iterations += std::mem::take(&mut whole.steps);
        if !ended {
            return Ok(false);
        }
        fit.support.extend(&whole.slots);
        fit.coefficients.extend(whole.x.iter().map(|&x| T::from_real(x)));
        fit.residual = problem.atoms.residual(problem.signals, &fit.support, &fit.coefficients, &mut point.residual);
        let digits = T::EPS.sqrt();
        Ok(whole.closest > 0.1 * digits && whole.travel < 1e3 * norm * norm && fit.residual > 10.0 * digits * norm)
    }

    fn solve_in_rounds(&mut self, problem: &Problem<T>, level: f64, aim: f64) -> Result<(), Error> {
        let (began, mut stage, mut best) = (self.fit.trace.iterations, f64::INFINITY, (f64::INFINITY, f64::INFINITY));
        let (mut stalls, mut last, most) = (0, None, self.settings.max_iterations);
        // The many solves of a search share one limit.
        let left = if self.is_exhausted { 0 } else { most.saturating_sub(began - self.began) };
        let left = left.max(plan::LAST_SWEEPS).min(most);
        self.space.point.load(problem, &self.fit);
        self.space.proximal.restart();
        loop {
            let (Workspace { objective, point, .. }, fit) = (&mut *self.space, &mut self.fit);
            if last != Some(Method::Proximal) {
                point.store(problem, fit);
                point.correlate(problem, objective, (!self.insists).then_some(level), fit);
            }
            self.certificate = point.certify(problem, objective, level, fit);
            let Certificate { gap, objective: value, steepest, .. } = self.certificate;
            let (spent, bound) = (fit.trace.iterations - began, self.settings.bound());
            // Digits beyond the stated bound are taken only while they come cheaply.
            let aim = if spent > plan::SPARE_SWEEPS { aim.max(bound) } else { aim };
            // The allowance for rounding can swallow the gap between the last stage and the level itself.
            let is_premature = last.is_some() && stage > level && gap == 0.0;
            let is_solved = !is_premature && gap <= if self.is_exact { 0.0 } else { aim * value };
            stalls = if stage > level || value < best.0 * (1.0 - 4.0 * T::EPS) || gap < 0.9 * best.1 {
                0
            } else {
                stalls + 1
            };
            best = if stage > level { best } else { (best.0.min(value), best.1.min(gap)) };
            let is_stuck = stalls > if last == Some(Method::Proximal) { 40 } else { 2 };
            let limit = if self.is_exact { most } else { left };
            if (is_solved && (last.is_some() || fit.support.is_empty())) || is_stuck || spent >= limit {
                self.is_exhausted |= gap > bound.max(aim) * value;
                return Ok(());
            }
            let done = (gap / value).ln() / aim.max(T::EPS).ln();
            problem.progress(self.progress.0 + (1.0 - self.progress.0) * self.progress.1 * done.min(1.0))?;

            // Far below the point's own level, nearly every atom looks wanted. So the level falls in stages.
            stage = if plan::is_staged(problem) && level > 0.0 {
                (plan::STAGE * steepest).min(0.7 * stage).max(level)
            } else {
                level
            };
            let (mut set, mut method) = (WorkingSet::default(), Method::Proximal);
            if last != Some(Method::Proximal) {
                set = point.working_set(problem, objective, stage);
                let runs = || if stage > level { point.working_set(problem, objective, level).runs } else { set.runs };
                let is_smooth = level > 0.0 && !objective.non_negative;
                let history = History { insists: self.insists, is_stubborn: self.is_stubborn, is_smooth };
                method = plan::method(problem, &set.candidates, || set.used + runs(), history);
                set.violators += if stage > level { set.used } else { 0 };
            }
            let share = if aim * value < gap { 0.5 * aim * value / gap } else { 0.5 };
            self.improve(problem, method, &set, stage, share, limit - spent)?;
            last = Some(method);
        }
    }

    /// One round, of at most `limit` iterations. The gap is still to fall to this `share` of itself.
    fn improve(
        &mut self,
        problem: &Problem<T>,
        method: Method,
        set: &WorkingSet,
        level: f64,
        share: f64,
        limit: usize,
    ) -> Result<(), Error> {
        let (Workspace { objective, point, packed, written, proximal, .. }, fit) = (&mut *self.space, &mut self.fit);
        self.is_exact = method == Method::ActiveSet;
        if !self.is_exact {
            packed.set.clear();
        }
        match method {
            Method::ActiveSet => {
                packed.solve(problem, objective, &set.candidates, level, fit)?;
                point.load(problem, fit);
                fit.trace.iterations += std::mem::take(&mut packed.set.steps).div_ceil(16).max(1);
            }
            Method::Descent(patience) => {
                // While many atoms are still to come, an accurate solve on these would be wasted.
                let wanted = if 16 * set.violators > set.used { share.max(0.1) } else { share.max(1e-4) };
                let sweeps = limit.min(plan::SPARE_SWEEPS / 2);
                let patience = patience.map(|sweeps| (share, sweeps));
                let effort = Effort { share: wanted, noise: point::noise(problem, fit), sweeps, patience };
                let (sweeps, gave_up) =
                    Descent::new(problem, objective, written, &set.candidates, level)?.run(point, &effort)?;
                fit.trace.iterations += sweeps;
                self.is_stubborn |= gave_up;
            }
            Method::Newton => {
                fit.trace.iterations +=
                    plan::SWEEPS_PER_NEWTON_STEP * newton::improve(problem, objective, &set.candidates, level, point)?;
            }
            Method::Proximal => {
                for _ in 0..limit.min(plan::STEPS_PER_ROUND) {
                    proximal.advance(problem, objective, level, point, fit)?;
                    fit.trace.iterations += 1;
                }
            }
        }
        Ok(())
    }
}
