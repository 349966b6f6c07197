//! From a [`Stop`](crate::Stop) to a point of the path.

use bytemuck::cast_slice;

use super::objective::{Certificate, Objective};
use super::settings::Settings;
use super::solver::{Solver, Workspace};
use super::{plan, point, scans};
use crate::fit::Fit;
use crate::kernel::{Real, vector};
use crate::problem::Goal;
use crate::{Error, Scalar, Termination};

/// The gap that is good enough to see which way a search must go.
pub const ROUGH: f64 = 1e-3;

/// Is shown each point of a walk, and says whether to go on.
pub type Visitor<'v, T> = &'v mut dyn FnMut(&mut Solver<T>) -> Result<bool, Error>;

impl<T: Scalar> Solver<'_, T> {
    /// The gap to aim for. A small problem can afford more digits than the default bound.
    pub fn aim(&self) -> f64 {
        let goes_on = plan::is_small(self.problem) || self.settings.on_unit_atoms;
        self.settings.gap.unwrap_or(if goes_on { 1e-12 } else { Settings::GAP })
    }

    pub fn count(&self) -> usize {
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
    pub fn walk(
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

    /// Solves at the least level that leaves out every atom with a price.
    fn solve_at_summit(&mut self, aim: f64) -> Result<(), Error> {
        let insists = std::mem::replace(&mut self.insists, true);
        self.solve(Objective::<T>::highest_level(), aim)?;
        self.insists = insists;
        if self.table.is_some() {
            let Workspace { objective, whole, point, .. } = &mut *self.space;
            point.load(self.problem, &self.fit);
            point.c.assign(cast_slice(&whole.c));
            self.certificate =
                Certificate { gap: 0.0, ..point.certify(self.problem, objective, self.level, &self.fit) };
        }
        self.level = self.certificate.steepest;
        Ok(())
    }

    /// The level of the next knot of the path, and one just past it. The last solve must have been exact.
    fn next_knot(&mut self) -> (f64, f64) {
        let Workspace { objective, whole, packed, point, slopes, prices, .. } = &mut *self.space;
        let (atoms, noise) = (self.problem.atoms, point::noise(self.problem, &self.fit));
        let (c, leaves): (&[T::Part], f64) = if let Some(table) = self.table {
            let ((rates, leaves), slopes) =
                (whole.tangent(&objective.prices), slopes.filled(atoms.stride(), T::zero()));
            let terms = self.fit.support.iter().zip(rates);
            terms.for_each(|(&atom, &rate)| vector::add_scaled(slopes, T::from_real(-rate), table.column(atom)));
            (&whole.c, leaves)
        } else {
            let (support, rates, leaves) = packed.tangent();
            let mut change = vec![T::zero(); atoms.rows()];
            atoms.subtract(&support, &rates, &mut change);
            atoms.correlate(&change, slopes.reuse(atoms.stride()));
            (cast_slice(&point.c), leaves)
        };
        prices.assign(&objective.prices);
        self.fit.support.iter().for_each(|&atom| prices[atom] = Real::narrow(f64::INFINITY));
        let (slopes, mirror): (&[T::Part], _) = (cast_slice(slopes), if objective.non_negative { 1.0 } else { -1.0 });
        let [level, mirror, margin] = [self.level, mirror, 3.0 * noise].map(Real::narrow);
        let first = scans::first_to_enter(c, slopes, prices, level, mirror, margin);
        // A hair further, the atom that leaves is surely at zero.
        let (past, leaves) = (self.level - first.score.recip(), leaves * (1.0 + 512.0 * T::EPS));
        if first.score == 0.0 || self.level - leaves > past {
            return (self.level - leaves, self.level - leaves);
        }
        let (price, c, slope) = (prices[first.index].wide(), c[first.index].wide(), slopes[first.index].wide());
        let sign = (c + slope / first.score).signum();
        (self.level - (price * self.level - sign * c).max(0.0) / (price + sign * slope), past)
    }
}
