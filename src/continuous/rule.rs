//! Whether a component is worth its place.

use std::f64::consts::PI;

use crate::problem::Goal;
use crate::problem::auto::{FALSE_ALARM, log_beta_tail};

/// A goal, with the counts of real numbers that the test for chance needs.
#[derive(Clone)]
pub struct Rule {
    pub goal: Goal,
    /// The real numbers in the signals, less those that the fixed columns take.
    pub data: f64,
    /// Their energy, and the part of it that the search leaves aside as noise.
    pub energy: f64,
    pub unseen: f64,
    /// The real amplitudes of a component.
    pub amplitudes: f64,
    /// The angle through which the atom turns along each parameter.
    pub lengths: Vec<f64>,
}

impl Rule {
    /// The real numbers that are left to the noise.
    pub fn freedom(&self, count: usize) -> f64 {
        self.data - count as f64 * (self.amplitudes + self.lengths.len() as f64)
    }

    pub fn is_met(&self, misfit: f64, count: usize) -> bool {
        self.goal.is_met(misfit.sqrt(), count, || 0.0)
    }

    /// Whether the last of `count` components is worth lowering the misfit from `without` to `with`,
    /// if the budget has room for it.
    pub fn justifies(&self, without: f64, with: f64, count: usize) -> bool {
        !self.is_met(without, count - 1)
            && self.goal.refusal(without - with).is_none()
            && (!self.goal.auto || self.is_beyond_chance(without, with, count))
    }

    /// The test of [`auto`](crate::problem::auto). The number of independent atoms in a continuum grows with the
    /// height of the peak, and is taken from the expected number of such peaks (Rice, Davies).
    fn is_beyond_chance(&self, without: f64, with: f64, count: usize) -> bool {
        let (a, b) = (self.amplitudes / 2.0, (self.freedom(count) + self.lengths.len() as f64) / 2.0);
        let left = ((with + self.unseen) / (without + self.unseen)).max(1e-100);
        let hazard = b / left - (a - 1.0) / (1.0 - left);
        let peaks_per_angle = hazard.max(0.0) * (left * (1.0 - left) / (PI * (a + b))).sqrt();
        let log_looks: f64 = self.lengths.iter().map(|length| (length * peaks_per_angle).ln_1p()).sum();
        let others = (self.energy - without - self.unseen) / (count - 1) as f64;
        let allowed = if count > 1 && others > 0.0 { (with + self.unseen) / (2.0 * b * others) } else { 0.0 };
        log_beta_tail(b, a, left) + log_looks < allowed.clamp(FALSE_ALARM.0, FALSE_ALARM.1).ln()
    }
}
