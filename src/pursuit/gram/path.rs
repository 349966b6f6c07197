//! The atoms that one signal has picked, and the decision to pause.

use super::candidates::{Candidates, Step};
use super::tile::REMAINING;
use crate::kernel::scores::Rule;
use crate::kernel::{Element, Real};
use crate::linalg::{Triangle, cancellation_limit};
use crate::problem::Goal;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Running,
    /// In single precision, any atom that scores above this bar could be the best.
    CloseCall(f64),
    /// At the checkpoint, or near the target as far as the estimate can tell.
    Paused,
    /// The best atom is not worth its penalty.
    Stalled,
    /// Inner products are not accurate enough for the next pick.
    Declined,
    /// The fit is reported.
    Done,
}

/// How the numbers of a search differ from the problem's.
#[derive(Clone, Copy, Default)]
pub struct Precision {
    /// Whether they are single for a problem in double precision.
    pub is_lower: bool,
    /// The problem's signal is the search's times this.
    pub unit: f64,
    /// A bound on the rounding error of a correlation, in the search's units.
    pub error: f64,
    /// The same for a squared distance d.
    pub distance_error: f64,
}

impl Precision {
    /// For a search in the problem's own numbers.
    #[inline]
    pub fn own<T: Element>(goal: &Goal) -> Self {
        Self { is_lower: false, unit: 1.0, error: 8.0 * T::EPS * goal.norm, distance_error: 8.0 * T::EPS }
    }

    /// For a search in single precision, on the signal scaled to unit norm. The bounds are some ten
    /// times the usual errors, and each fit is checked against them.
    #[inline]
    pub fn single(goal: &Goal) -> Self {
        let error = f32::EPS * (8.0 + (goal.shape.rows.min(1024) as f64).sqrt());
        Self { is_lower: true, unit: goal.norm, error, distance_error: 128.0 * f32::EPS }
    }
}

#[derive(Default)]
pub struct Path<T: Element> {
    pub goal: Goal,
    pub precision: Precision,
    rule: Rule,
    pub state: State,
    pub checkpoint: usize,
    pub support: Vec<usize>,
    /// z = Qᴴb.
    pub coordinates: Vec<T>,
    pub triangle: Triangle<T>,
    /// R⁻¹z, as of the last pause.
    pub coefficients: Vec<T>,
    /// The estimated squared residual norm, in the problem's units.
    pub unexplained: f64,
    /// The error of `unexplained` if the atoms were orthogonal.
    pub slack: f64,
    /// The least squared distance of a picked atom from the span of those before it.
    pub least_pivot: f64,
    passed_over: usize,
    squared_tolerance: f64,
}

impl<T: Element> Path<T> {
    #[inline]
    pub fn start(&mut self, goal: &Goal, rule: Rule, precision: Precision) {
        (self.rule, self.precision) = (rule, precision);
        self.restart(goal);
    }

    #[inline]
    pub fn restart(&mut self, goal: &Goal) {
        self.goal = *goal;
        self.checkpoint = goal.first_checkpoint(goal.freedom.min(goal.shape.atoms));
        self.triangle.truncate(0);
        self.support.clear();
        self.coordinates.clear();
        self.anchor(goal.norm);
        (self.least_pivot, self.passed_over) = (1.0, 0);
        self.squared_tolerance = goal.tolerance.unwrap_or(0.0).powi(2);
        self.state = if self.checkpoint == 0 { State::Paused } else { State::Running };
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.support.len()
    }

    /// Whether no atom has been tried yet.
    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.len() == 0 && self.passed_over == 0
    }

    /// The picks to make room for at the start. A tolerance may be met after very few.
    #[inline(always)]
    pub fn expected_picks(&self) -> usize {
        self.checkpoint.min(if self.goal.tolerance.is_some() { 7 } else { 64 })
    }

    /// The rule for the next pick.
    #[inline(always)]
    pub fn rule(&self) -> Rule {
        self.rule.within(self.goal.freedom - self.len())
    }

    /// The d of an empty support. It errs low, so that a nearly dependent atom cannot hide a high score.
    #[inline(always)]
    pub fn whole(&self) -> f64 {
        1.0 - self.precision.distance_error
    }

    /// The newest pick, and its column of R above the diagonal.
    #[inline(always)]
    pub fn newest(&self) -> (Step<T>, &[T]) {
        let (above, inverse_pivot) = self.triangle.column(self.len() - 1);
        (Step { rule: self.rule(), inverse_pivot, coordinate: self.coordinates[self.len() - 1] }, above)
    }

    /// Replaces the estimate with a measured residual norm, from which later errors grow anew.
    #[inline]
    pub fn anchor(&mut self, residual: f64) {
        self.unexplained = residual * residual;
        self.slack = 3.0 * self.precision.error * self.precision.unit * residual;
    }

    /// Finds the coefficients of one signal.
    #[inline]
    pub fn solve(&mut self) {
        self.coefficients.clear();
        self.coefficients.extend(self.coordinates.iter().copied());
        self.triangle.solve(&mut self.coefficients);
    }

    /// Picks an atom, passes over it, or stops. It is the best for certain if it is `confirmed`.
    #[inline(always)]
    pub fn extend(&mut self, candidates: &mut Candidates<T>, atom: usize, confirmed: bool) {
        let Precision { is_lower, unit, error, .. } = self.precision;
        let (correlation, pivot) = candidates.column_of(atom, self.triangle.next_column());
        let (is_dependent, is_noise) = (pivot.wide() < cancellation_limit::<T>(), correlation.power() <= error * error);
        if is_dependent || is_noise {
            // In the problem's own precision, an atom in the span of the support can win ORMP on rounding errors alone.
            let is_spurious = is_dependent && is_noise && !is_lower && self.rule() == Rule::Reduction;
            candidates.set(REMAINING, atom, f64::INFINITY);
            self.passed_over += 1;
            if !is_spurious || self.passed_over > 8 + 2 * self.len() {
                self.state = State::Declined;
            }
            return;
        }
        let inverse_pivot = T::Part::narrow(1.0) / nalgebra::ComplexField::sqrt(pivot);
        let coordinate = correlation.scale(inverse_pivot);
        let gain = coordinate.power() * (unit * unit);
        if is_lower {
            let doubt = self.doubt(correlation.power(), pivot.wide());
            let bar = candidates.best.score * (1.0 - doubt);
            if doubt > 0.5 || (gain - self.goal.min_gain).abs() <= doubt * gain {
                return self.state = State::Declined;
            } else if !confirmed && candidates.count_above(bar) > 1 {
                return self.state = State::CloseCall(bar);
            }
        }
        if !self.goal.pays(gain) {
            return self.state = State::Stalled;
        }
        candidates.set(REMAINING, atom, f64::INFINITY);
        self.support.push(atom);
        self.coordinates.push(coordinate);
        self.triangle.commit(inverse_pivot);
        self.unexplained -= gain;
        self.least_pivot = if pivot.wide() < self.least_pivot { pivot.wide() } else { self.least_pivot };
        let is_near = (self.unexplained - self.squared_tolerance) * self.least_pivot <= self.slack;
        self.state = if is_near || self.len() >= self.checkpoint { State::Paused } else { State::Running };
    }

    /// The share of the best atom's score within which another atom's might in truth be higher.
    ///
    /// With errors e in α and δ in d, the best is too high by up to 2e/|α| + 2δ/d. Another atom's
    /// 2e/|α| may be much more, but as its d errs low by δ, its score is low by at most e²/(δ·score).
    #[inline(always)]
    fn doubt(&self, power: f64, pivot: f64) -> f64 {
        let Precision { error, distance_error, .. } = self.precision;
        let own = 2.0 * error / power.sqrt();
        match self.rule() {
            Rule::Reduction => own + 2.0 * distance_error / pivot + error * error * pivot / (distance_error * power),
            _ => 2.0 * own,
        }
    }
}
