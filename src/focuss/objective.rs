//! The objective of the papers' iterations, between the caller's units and a scaled signal's.

use super::DiversityMeasure;
use crate::Scalar;
use crate::kernel::scaling::shifted;
use crate::problem::Goal;

/// What weighs the measure against the residual.
#[derive(Clone, Copy, PartialEq)]
pub enum Balance {
    /// λ = 0.
    Exact,
    /// The caller's λ.
    Fixed(f64),
    /// Whatever λ gives this residual norm.
    Residual(f64),
}

/// A measure in the units of one scaled signal.
pub struct Objective<'a> {
    pub measure: &'a dyn DiversityMeasure,
    pub balance: Balance,
    /// The measure sees magnitudes times this.
    pub unit: f64,
    /// The caller's λ for the scaled signal and those magnitudes.
    pub lambda: f64,
    /// Magnitudes up to this drop out.
    pub floor: f64,
    /// δ in √(|x|² + δ²), in the measure's units.
    smoothing: f64,
    /// What an atom counts for once it has dropped out.
    dropped: f64,
    /// The caller's d(x) is `rescale.0` times the measure's value, plus `rescale.1`.
    rescale: (f64, f64),
}

impl<'a> Objective<'a> {
    pub fn new(measure: &'a dyn DiversityMeasure, balance: Balance, goal: &Goal) -> Self {
        let floor = goal.rounding(0, 0.0);
        let given = if let Balance::Fixed(lambda) = balance { lambda } else { 0.0 };
        let (unit, lambda, rescale) = match measure.degree() {
            None => (shifted(1.0, goal.shift), shifted(given, -2 * goal.shift), (1.0, 0.0)),
            Some(p) => {
                // The caller's ‖b‖ᵖ as factor·2^shift, since it may be out of range.
                let (mantissa, exponent) = libm::frexp(goal.norm);
                let exponent = p * f64::from(exponent + goal.shift);
                let (factor, shift) = (mantissa.powf(p) * exponent.fract().exp2(), exponent.clamp(-1e6, 1e6) as i32);
                let logarithm = measure.value(&[shifted(goal.norm, goal.shift).min(f64::MAX)]) - measure.value(&[1.0]);
                let offset = if p == 0.0 { logarithm * goal.choices as f64 } else { 0.0 };
                (1.0 / goal.norm, shifted(given, shift - 2 * goal.shift) * factor, (shifted(factor, shift), offset))
            }
        };
        let smoothing = if measure.value(&[0.0]).is_finite() { 0.0 } else { floor * unit };
        Self { measure, balance, unit, lambda, floor, smoothing, dropped: measure.value(&[smoothing]), rescale }
    }

    /// Writes the magnitudes as the measure sees them.
    pub fn show(&self, magnitudes: &[f64], shown: &mut Vec<f64>) {
        let smooth = |x: f64| if self.smoothing > 0.0 { (x * x + self.smoothing * self.smoothing).sqrt() } else { x };
        shown.clear();
        shown.extend(magnitudes.iter().map(|magnitude| smooth(magnitude * self.unit)));
    }

    /// For a given residual, the λ that would leave it if AW²Aᴴ, with this trace, were a multiple of I.
    pub fn first_lambda(&self, goal: &Goal, trace: f64) -> f64 {
        let Balance::Residual(target) = self.balance else { return self.lambda };
        target / goal.norm * trace / goal.shape.rows as f64
    }

    /// Moves λ toward the value that leaves a given residual.
    pub fn next_lambda(&self, lambda: f64, standing: Standing) -> f64 {
        let Balance::Residual(target) = self.balance else { return lambda };
        lambda * (target / standing.residual).clamp(0.5, 2.0)
    }
}

/// Where an iterate stands.
#[derive(Clone, Copy, Default)]
pub struct Standing {
    pub residual: f64,
    /// The measure of the active candidates.
    pub diversity: f64,
    /// The number of the others. Their share can be so large that a sum would lose the rest.
    pub dropped: usize,
}

impl Standing {
    /// By how much what the descent lowers is higher here than at `other`, and the rounding error of that.
    pub fn rise_from<T: Scalar>(self, other: Self, objective: &Objective, norm: f64) -> (f64, f64) {
        let dropped = (self.dropped as f64 - other.dropped as f64) * objective.dropped;
        let (diversity, size) = (self.diversity - other.diversity + dropped, other.diversity.abs());
        let (rise, size) = match objective.balance {
            Balance::Fixed(_) => {
                let lambda = objective.lambda.min(1e200);
                (
                    self.residual.powi(2) - other.residual.powi(2) + lambda * diversity,
                    other.residual * norm + lambda * size,
                )
            }
            _ => (diversity, size),
        };
        (rise, 8.0 * T::EPS * size)
    }

    /// The objective in the caller's units.
    pub fn for_caller(self, objective: &Objective, shift: i32) -> f64 {
        let diversity = objective.rescale.0.min(f64::MAX) * (self.diversity + self.dropped as f64 * objective.dropped)
            + objective.rescale.1;
        match objective.balance {
            Balance::Fixed(lambda) => shifted(self.residual.powi(2), 2 * shift).min(f64::MAX) + lambda * diversity,
            _ => diversity,
        }
    }
}
