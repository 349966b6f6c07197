//! The atoms that one signal has picked, and the decision to pause.

use fearless_simd::Simd;

use super::table::Table;
use crate::Scalar;
use crate::kernel::Real;
use crate::linalg::{Triangle, cancellation_limit};
use crate::problem::Goal;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Running,
    /// At the checkpoint, or near the target as far as the estimate can tell.
    Paused,
    /// The best atom is not worth its penalty.
    Stalled,
    /// Inner products are not accurate enough for the next pick.
    Declined,
}

#[derive(Clone, Copy, Default)]
pub struct Pick<T> {
    pub atom: usize,
    /// z = qᴴb.
    pub coordinate: T,
    /// The estimated squared residual norm before this pick.
    unexplained: f64,
}

#[derive(Default)]
pub struct Path<T: Scalar> {
    pub goal: Goal,
    pub state: State,
    pub checkpoint: usize,
    /// One for each column of the triangle, then room for more.
    picks: Vec<Pick<T>>,
    pub triangle: Triangle<T>,
    /// R⁻¹z, as of the last pause.
    pub coefficients: Vec<T>,
    /// The estimated squared residual norm.
    pub unexplained: f64,
    /// The least squared distance of a picked atom from the span of those before it.
    pub least_pivot: f64,
    /// The error of `unexplained` if the atoms were orthogonal.
    pub slack: f64,
    pub passed_over: usize,
    /// Guessing ahead failed lately, and is not tried again before this many atoms.
    pub next_lookahead: usize,
    squared_tolerance: f64,
    squared_noise: f64,
}

impl<T: Scalar> Path<T> {
    #[inline]
    pub fn start(&mut self, goal: &Goal) {
        let rank_bound = goal.freedom.min(goal.shape.atoms);
        self.goal = *goal;
        self.checkpoint = goal.first_checkpoint(rank_bound);
        self.triangle.truncate(0);
        if self.picks.len() < rank_bound {
            self.picks.resize(rank_bound, Pick::default());
        }
        self.anchor(goal.norm);
        (self.least_pivot, self.passed_over, self.next_lookahead) = (1.0, 0, 0);
        self.squared_tolerance = goal.tolerance.unwrap_or(0.0).powi(2);
        self.squared_noise = (8.0 * T::EPS * goal.norm).powi(2);
        self.state = if self.checkpoint == 0 { State::Paused } else { State::Running };
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.triangle.len()
    }

    /// Whether no atom has been tried yet.
    #[inline(always)]
    pub fn is_fresh(&self) -> bool {
        self.len() == 0 && self.passed_over == 0
    }

    #[inline(always)]
    pub fn picks(&self) -> &[Pick<T>] {
        &self.picks[..self.len()]
    }

    /// Replaces the estimate with a measured residual norm, from which later errors grow anew.
    #[inline]
    pub fn anchor(&mut self, residual: f64) {
        self.unexplained = residual * residual;
        self.slack = 24.0 * T::EPS * self.goal.norm * residual;
    }

    /// Finds the coefficients of one signal.
    #[inline]
    pub fn solve(&mut self) {
        self.coefficients.clear();
        self.coefficients.extend(self.picks[..self.triangle.len()].iter().map(|pick| pick.coordinate));
        self.triangle.solve(&mut self.coefficients);
    }

    /// Undoes the picks from `len` on.
    pub fn truncate(&mut self, len: usize) {
        self.unexplained = self.picks[len].unexplained;
        self.triangle.truncate(len);
        self.state = State::Running;
    }

    /// Picks the table's best entry, which is dictionary atom `atom`, or passes over it.
    #[inline(always)]
    pub fn extend<S: Simd>(&mut self, table: &mut Table<T>, atom: usize) {
        let len = self.len();
        let (correlation, pivot) = table.take_best::<S>(self.triangle.next_column());
        let (dependent, noise) = (pivot.wide() < cancellation_limit::<T>(), correlation.power() <= self.squared_noise);
        if dependent || noise || table.best.score == 0.0 {
            // An atom in the span of the support can win on rounding errors alone.
            self.passed_over += 1;
            if !(dependent && noise) || self.passed_over > 8 + 2 * len {
                self.state = State::Declined;
            }
            return;
        }
        let inverse = T::Part::narrow(1.0) / nalgebra::ComplexField::sqrt(pivot);
        let coordinate = correlation.scale(inverse);
        if !self.goal.pays(coordinate.power()) {
            self.state = State::Stalled;
            return;
        }
        self.picks[len] = Pick { atom, coordinate, unexplained: self.unexplained };
        self.triangle.commit(inverse);
        self.unexplained -= coordinate.power();
        self.least_pivot = if pivot.wide() < self.least_pivot { pivot.wide() } else { self.least_pivot };
        if len + 1 >= self.checkpoint || (self.unexplained - self.squared_tolerance) * self.least_pivot <= self.slack {
            self.state = State::Paused;
        }
    }
}
