//! How well some signals were coded.

use crate::stop::Target;
use crate::{Scalar, Stop};

/// Sums over signals. Energies are in units of `unit`², which keeps them in range at any scale.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tally {
    pub unit: f64,
    pub signals: usize,
    /// Coefficients.
    pub uses: usize,
    pub energy: f64,
    pub unexplained: f64,
    /// The last two once huge signals are trimmed. The cost includes what a [`Stop::Penalty`] charges.
    pub trimmed_energy: f64,
    pub trimmed_cost: f64,
}

impl Tally {
    /// Adds the other, and returns the factors that brought the energies of each to their common unit.
    pub fn add(&mut self, other: &Self) -> (f64, f64) {
        let unit = self.unit.max(other.unit).max(f64::MIN_POSITIVE);
        let factors = ((self.unit / unit).powi(2), (other.unit / unit).powi(2));
        let sum = |energy: fn(&Self) -> f64| factors.0 * energy(self) + factors.1 * energy(other);
        *self = Self {
            unit,
            signals: self.signals.saturating_add(other.signals),
            uses: self.uses.saturating_add(other.uses),
            energy: sum(|tally| tally.energy),
            unexplained: sum(|tally| tally.unexplained),
            trimmed_energy: sum(|tally| tally.trimmed_energy),
            trimmed_cost: sum(|tally| tally.trimmed_cost),
        };
        factors
    }

    /// ‖Y − AX‖²/‖Y‖².
    pub fn error(&self) -> f64 {
        self.unexplained / self.energy.max(f64::MIN_POSITIVE)
    }

    pub fn atoms_per_signal(&self) -> f64 {
        self.uses as f64 / self.signals.max(1) as f64
    }

    /// The one figure by which dictionaries of this shape are compared. Under a tolerance the error is
    /// fixed and the atoms count, each for as much as the best of all would take from noise.
    pub fn loss<T: Scalar>(&self, stop: Stop, (rows, atoms): (usize, usize)) -> f64 {
        let cost = (self.trimmed_cost / self.trimmed_energy.max(f64::MIN_POSITIVE)).max((64.0 * T::EPS).powi(2));
        let price = match stop.parts().0 {
            Target::Nothing | Target::Penalty(_) => 0.0,
            _ => 2.0 * (atoms as f64 + 1.0).ln() / rows as f64,
        };
        cost * (price * self.atoms_per_signal().min(rows as f64)).exp()
    }

    pub fn is_sound(&self) -> bool {
        let sums = [self.unit, self.energy, self.unexplained, self.trimmed_energy, self.trimmed_cost];
        sums.into_iter().all(is_size)
    }
}

/// Whether a number is finite and not negative.
pub fn is_size(value: f64) -> bool {
    value.is_finite() && value >= 0.0
}
