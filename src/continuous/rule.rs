//! Whether a component is worth its place.

use std::f64::consts::PI;

use crate::problem::Goal;

/// How often [`Stop::Auto`](crate::Stop::Auto) takes white noise for one more component.
const FALSE_ALARMS: f64 = 0.01;

/// A goal, with the counts of real numbers that the test for chance needs.
#[derive(Clone)]
pub struct Rule {
    pub goal: Goal,
    /// The real numbers in the signals, less those that the fixed columns take.
    pub data: f64,
    /// The energy of those among them that the search leaves aside as noise.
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
            && (!self.goal.auto || self.is_beyond_chance((with + self.unseen) / (without + self.unseen), count))
    }

    /// The share that a given atom takes of white noise has a beta distribution. The chance that the best
    /// atom takes as much is about the expected number of peaks of that height (Rice, Davies).
    fn is_beyond_chance(&self, left: f64, count: usize) -> bool {
        let (a, b) = (self.amplitudes / 2.0, (self.freedom(count) + self.lengths.len() as f64) / 2.0);
        let (taken, left) = (1.0 - left, left.max(1e-100));
        let hazard = b / left - (a - 1.0) / taken;
        let log_beta = libm::lgamma(a) + libm::lgamma(b) - libm::lgamma(a + b);
        let log_tail = (a - 1.0) * taken.ln() + (b - 1.0) * left.ln() - log_beta - hazard.ln();
        let peaks_per_angle = hazard * (taken * left / (PI * (a + b))).sqrt();
        let log_looks: f64 = self.lengths.iter().map(|length| (length * peaks_per_angle).ln_1p()).sum();
        hazard > 0.0 && log_tail + log_looks < FALSE_ALARMS.ln()
    }
}
