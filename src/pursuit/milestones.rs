//! How well a pursuit did with each number of atoms, from which `Stop::Auto` chooses.
//!
//! BMP repeats atoms and non-negative MMP drops them, so one size can last for many picks or return.

use crate::goal::{Goal, Review};
use crate::kernel::refill;

#[derive(Default)]
pub struct Milestones {
    /// The residual norm when the support last held 0, 1, 2, … atoms.
    residuals: Vec<f64>,
    /// The number of picks up to each of those moments.
    picks: Vec<usize>,
}

impl Milestones {
    pub fn reset(&mut self, norm: f64) {
        refill(&mut self.residuals, 1, norm);
        refill(&mut self.picks, 1, 0);
    }

    #[inline]
    pub fn note(&mut self, atoms: usize, picks: usize, residual: f64) {
        if atoms == self.picks.len() {
            self.residuals.push(residual);
            self.picks.push(picks);
        } else if atoms < self.picks.len() {
            (self.residuals[atoms], self.picks[atoms]) = (residual, picks);
        }
    }

    /// See [`Goal::review`].
    pub fn review(&self, goal: &Goal, more: bool) -> Review {
        goal.review(&self.residuals, more)
    }

    /// How many picks a second run must make to end at its best with this many atoms.
    pub fn picks_for(&self, atoms: usize) -> usize {
        self.picks[atoms]
    }
}
