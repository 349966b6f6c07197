//! The Lasso's path on short atoms, each knot at the cost of its neighbourhood.
//!
//! Between knots, x = x₀ + λ·x₁ and r = r₀ + λ·r₁. The first terms are the least-squares fit on the
//! support. The second are a fit of the zero signal in which each member has aᵀr₁ = price·sign.
//! So both are signals of one [`Support`], and the next knot is the highest score in a tree.

use std::ops::Range;

use nalgebra::ComplexField;

use super::columns::{Correlator, column, observed_part, spread};
use super::support::{Change, Support};
use crate::kernel::{Element, Peaks, Real, vector};
use crate::problem::Goal;
use crate::problem::auto::{Milestone, Review};
use crate::{Error, Fit, Problem, Scalar, Termination};

/// The point of the path at which a goal ends it.
pub struct End<T> {
    pub fit: Fit<T>,
    pub level: f64,
    /// With the budget that `Stop::Auto` chose.
    pub goal: Goal,
    pub reason: Termination,
}

pub struct Path<'a, T: Scalar> {
    problem: &'a Problem<'a, T>,
    /// Positive, and infinite for an atom that may not enter.
    prices: &'a [T::Part],
    non_negative: bool,
    support: Support<T::Wide>,
    correlator: Correlator<'a, T>,
    /// Aᵀr₀ and Aᵀr₁.
    correlations: [Vec<T>; 2],
    /// ‖r₀‖² and ‖r₁‖². The two are orthogonal.
    energies: [f64; 2],
    /// For each atom, the sign of its coefficient, and the level at which it would enter or leave.
    signs: Vec<i8>,
    knots: Peaks,
}

impl<'a, T: Scalar> Path<'a, T> {
    /// For one real signal. `None` unless the atoms are short.
    pub fn new(problem: &'a Problem<'a, T>, prices: &'a [T::Part], non_negative: bool) -> Option<Self> {
        let (atoms, correlator) = (problem.atoms, Correlator::new(problem.atoms)?);
        let mut correlations = [(); 2].map(|()| vec![T::zero(); atoms.stride()]);
        atoms.correlate(problem.signals, &mut correlations[0]);
        let mut signals = spread(atoms, problem.signals);
        signals.extend(spread(atoms, &vec![T::zero(); atoms.rows()]));
        let (support, energies) = (Support::new::<T>(signals), [problem.goal.norm.powi(2), 0.0]);
        let (signs, knots) = (vec![0; atoms.count()], Peaks::default());
        let mut path =
            Self { problem, prices, non_negative, support, correlator, correlations, energies, signs, knots };
        path.knots.reset(atoms.count());
        path.find_knots(0..atoms.count());
        Some(path)
    }

    /// Goes down to the goal, or to the level `floor`. `None` if nearly dependent atoms block the way.
    pub fn follow(mut self, mut goal: Goal, floor: f64) -> Result<Option<End<T>>, Error> {
        let (problem, mut level, mut measured) = (self.problem, f64::INFINITY, self.energies[0]);
        let (mut milestones, mut pause) = (Vec::new(), goal.first_checkpoint(goal.choices));
        let target = goal.tolerance.map_or(0.0, |tolerance| (tolerance - goal.rounding(0, 0.0)).max(tolerance / 2.0));
        for _ in 0..100 + 30 * goal.freedom {
            problem.checkpoint()?;
            let ((atom, knot), count) = (self.knots.best(16.0 * T::EPS), self.support.slots.len());
            let [least, slope] = self.energies;
            let floor =
                if target * target > least { floor.max(((target * target - least) / slope).sqrt()) } else { floor };
            let (enters, is_last) = (self.signs[atom] == 0, knot <= floor);
            level = knot.max(floor).min(level);
            if goal.auto && count == milestones.len() {
                milestones.push(Milestone { dimensions: count, residual: least.max(0.0).sqrt() });
            }
            if goal.auto && (is_last || count >= pause) {
                let mut residual = || observed_part(problem.atoms, &self.support.residuals[..1]);
                match problem.review(milestones.iter().copied(), (!is_last).then_some(&mut residual)) {
                    Review::Continue(next) => pause = next,
                    Review::Settle(settled) => goal = settled,
                }
                if !goal.auto {
                    let (prices, non_negative) = (self.prices, self.non_negative);
                    drop(self);
                    return Self::new(problem, prices, non_negative)
                        .map_or(Ok(None), |again| again.follow(goal, floor));
                }
            }
            if is_last || (enters && count >= goal.budget) {
                let reason = if is_last { Termination::Converged } else { goal.spent };
                return Ok(Some(End { fit: self.fit_at(level), level, goal, reason }));
            }
            let Some(change) = (if enters { self.enter(atom) } else { Some(self.leave(atom)) }) else { break };
            self.absorb(atom, &change);
            if self.energies[0] < 1e-6 * measured {
                measured = vector::energy(&self.support.residuals[0].values);
                self.energies[0] = measured;
            }
        }
        Ok(None)
    }

    fn enter(&mut self, atom: usize) -> Option<Change<T::Wide>> {
        let column = column(self.problem.atoms, atom);
        let projection = self.support.project(column.clone());
        if !projection.is_sound::<T>() {
            return None;
        }
        let (mut steps, sign) = (self.support.steps(&projection), self.correlations[0][atom].real().wide().signum());
        let excess = column.dot(&self.support.residuals[1]).real() - sign * self.prices[atom].wide();
        (steps[1], self.signs[atom]) = (ComplexField::from_real(excess / projection.remaining), sign as i8);
        Some(self.support.insert(atom, column, projection, steps))
    }

    fn leave(&mut self, atom: usize) -> Change<T::Wide> {
        self.signs[atom] = 0;
        self.support.remove(self.support.slots[&atom])
    }

    fn absorb(&mut self, atom: usize, change: &Change<T::Wide>) {
        let gain = |signal: usize| change.sign * change.steps[signal].power() * change.projection.remaining;
        self.energies = [self.energies[0] - gain(0), self.energies[1] + gain(1)];
        let touched = self.correlator.follow(change, self.correlations.iter_mut().map(|column| &mut column[..]));
        touched.into_iter().for_each(|atoms| self.find_knots(atoms));
        let moved = change.projection.weights.iter().map(|&(slot, _)| self.support.members[slot].atom);
        for atom in moved.chain([atom]).collect::<Vec<_>>() {
            self.find_knots(atom..atom + 1);
        }
    }

    fn find_knots(&mut self, atoms: Range<usize>) {
        let noise = self.problem.goal.rounding(0, 0.0);
        self.knots.update(atoms, |atom| {
            if self.signs[atom] == 0 {
                let [fixed, rate] = [0, 1].map(|signal| self.correlations[signal][atom].real().wide());
                let can_enter = if self.non_negative { fixed > noise } else { fixed.abs() > noise };
                let room = (self.prices[atom].wide() - fixed.signum() * rate).max(f64::MIN_POSITIVE);
                return if can_enter { fixed.abs() / room } else { 0.0 };
            }
            let member = &self.support.members[self.support.slots[&atom]];
            let [fixed, rate] = [0, 1].map(|signal| f64::from(self.signs[atom]) * member.coefficients[signal].real());
            if fixed < -noise * member.inflation.sqrt() { -fixed / rate.max(f64::MIN_POSITIVE) } else { 0.0 }
        });
    }

    fn fit_at(&mut self, level: f64) -> Fit<T> {
        self.support.refit(spread(self.problem.atoms, self.problem.signals));
        let mut fit = self.problem.empty_fit();
        for member in self.support.present() {
            let x = member.coefficients[0] + member.coefficients[1].times(level);
            if x.real() * f64::from(self.signs[member.atom]) > 0.0 {
                fit.support.push(member.atom);
                fit.coefficients.push(x.cast());
            }
        }
        fit
    }
}
