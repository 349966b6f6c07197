//! Basis pursuit and its denoising form: the point of the path whose residual is a tolerance.

use super::plan;
use super::solver::Solver;
use super::stops::ROUGH;
use crate::kernel::vector;
use crate::problem::Problem;
use crate::{Error, Scalar};

impl<T: Scalar> Solver<'_, T> {
    /// The least Ω within the tolerance, from a point whose residual exceeds it.
    pub fn approach(&mut self, tolerance: f64) -> Result<(), Error> {
        let is_tight = tolerance < ROUGH * self.problem.goal.norm;
        if self.fit.residual <= tolerance {
            return Ok(());
        } else if is_tight && plan::can_be_exact(self.problem) {
            self.insists = true;
        } else if is_tight && self.level > 0.0 && self.settings.ridge == 0.0 && self.feed_back(tolerance)? {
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
                (share * tolerance).max(tolerance.min(8.0 * rounding)) * 4.0_f64.powi((attempt - 24).max(0)).min(1e30);
            let (target, is_accurate) =
                ((tolerance - 0.5 * window).max(0.5 * tolerance), self.is_exact || aim <= self.aim());
            if residual <= tolerance && residual >= tolerance - window && is_accurate {
                self.certificate.gap += residual * (tolerance - residual - rounding).max(0.0);
                break;
            } else if residual > tolerance && (level == 0.0 || attempt > 200) {
                break;
            }
            let miss = (residual - target).abs();
            // An inexact solve can misjudge the residual by the root of its gap.
            if is_accurate || miss > aim.sqrt() * residual {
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
            let can_bisect = (lower > 0.0 || level == 0.0) && upper.is_finite() && attempt < 60;
            let next = match (is_lost, can_bisect) {
                (false, _) => guess,
                (true, true) => 0.5 * (lower + upper),
                (true, false) => safe,
            };
            let is_hopeless = next <= lowest || (self.is_exhausted && residual > tolerance && next < 0.5 * level);
            let enough = if miss > 100.0 * window { 0.1 * (miss / residual).powi(2) } else { 0.0 };
            aim = enough.min(ROUGH).max(self.aim() / 8.0);
            (before, last_miss) = (Some((level, residual)), if is_lost { f64::INFINITY } else { miss });
            self.solve(if is_hopeless { 0.0 } else { next }, aim)?;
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
            let (dual, balance) =
                (self.space.point.residual.to_vec(), level * radius / pull.max(radius).max(f64::MIN_POSITIVE));
            self.fit.residual = vector::norm(&error);
            vector::add_scaled(&mut error, T::one().times(-balance / level), &dual);
            let before = std::mem::replace(&mut misfit, vector::norm(&error));
            let is_last = level < lowest || self.is_exhausted;
            if (misfit <= slack && aim <= final_aim) || is_last {
                self.certificate.gap += pull * misfit;
                if self.fit.residual > tolerance
                    && let fit = self.refitted(final_aim)?
                    && problem.is_met(&fit)
                {
                    (self.fit.support, self.fit.coefficients) = (fit.support, fit.coefficients);
                    self.fit.residual = fit.residual;
                }
                if problem.is_met(&self.fit) || is_last {
                    return Ok(problem.is_met(&self.fit));
                }
                slack = misfit / 100.0;
            } else if level < 20.0 * balance {
                self.solve(balance, ROUGH)?;
                return Ok(false);
            }
            let next = if misfit > 0.5 * before && misfit > slack { level / 3.0 } else { level };
            signals.copy_from_slice(problem.signals);
            vector::add_scaled(&mut signals, T::one().times((next - balance) / level), &dual);
            aim = if misfit <= slack { final_aim } else { (0.1 * misfit / pull).min(ROUGH).max(final_aim) };
            level = next;
        }
        Ok(false)
    }
}
