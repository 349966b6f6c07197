//! A [`Stop`] worked out for one signal, in the units in which that signal is solved.

use crate::kernel::Element;
use crate::kernel::scaling::{Scaled, shifted};
use crate::stop::{Stop, Target, Termination};

/// The size of a problem.
#[derive(Clone, Copy, Debug, Default)]
pub struct Shape {
    pub rows: usize,
    pub atoms: usize,
    /// How many signals share the support.
    pub signals: usize,
}

/// What a selector aims for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Goal {
    pub shape: Shape,
    /// The dimensions that the atoms can fill: the rows, less the rank of any fixed columns.
    pub freedom: usize,
    /// The atoms, or the groups, that there are to choose from.
    pub choices: usize,
    /// ‖b‖.
    pub norm: f64,
    /// The same before any fixed columns were projected out, to which rounding errors refer.
    pub given_norm: f64,
    /// The caller's signal is this one times 2^`shift`.
    pub shift: i32,
    pub tolerance: Option<f64>,
    /// In candidates: atoms, or groups.
    pub budget: usize,
    /// The λ of [`Stop::Penalty`], in the caller's units.
    pub penalty: Option<f64>,
    /// 2λ in this signal's units: what a candidate must take from ‖r‖² to pay for itself.
    pub min_gain: f64,
    /// Whether the number of candidates is still to be chosen, by [`super::auto`].
    pub auto: bool,
    /// Whether it has been, so that what remains is noise.
    pub leaves_noise: bool,
    /// What spending the budget means.
    pub spent: Termination,
    /// Whether the caller asked for "to rounding error".
    pub to_rounding: bool,
    pub rounding_unit: f64,
    /// One for real signals, two for complex ones.
    pub parts: usize,
    /// The independent real signals that the caller gave, even if they are solved as fewer.
    pub copies: usize,
}

impl Goal {
    #[inline]
    pub fn new<T: Element>(stop: Stop, shape: Shape, signal: Scaled) -> Self {
        let (target, budget) = stop.parts();
        let tolerance = match target {
            Target::Absolute(tolerance) => Some(shifted(tolerance, -signal.shift)),
            Target::Relative(ratio) => Some(ratio.min(1.0) * signal.norm),
            Target::Noise | Target::Penalty(_) | Target::Nothing => None,
        };
        // Double precision can spare the digit that signals made of sines and cosines lose.
        let rounding_unit = if T::EPS < 1e-10 { 16.0 * T::EPS } else { 1.5 * T::EPS };
        let goal = Self {
            shape,
            freedom: shape.rows,
            choices: shape.atoms,
            norm: signal.norm,
            given_norm: signal.norm,
            shift: signal.shift,
            tolerance,
            budget,
            penalty: None,
            min_gain: 0.0,
            auto: target == Target::Noise,
            leaves_noise: false,
            spent: Termination::BudgetReached,
            to_rounding: target == Target::Absolute(0.0) || target == Target::Relative(0.0),
            rounding_unit,
            parts: T::PARTS,
            copies: T::PARTS * shape.signals,
        };
        if let Target::Penalty(lambda) = target { goal.penalized(lambda) } else { goal }
    }

    /// This goal, with [`Stop::Penalty`]`(lambda)` as one more reason to stop.
    #[inline]
    pub fn penalized(self, lambda: f64) -> Self {
        Self { penalty: Some(lambda), min_gain: shifted(lambda, 1 - 2 * self.shift), ..self }
    }

    /// The residual norm that is rounding error, for `atoms` coefficients of norm `size`.
    #[inline]
    pub fn rounding(&self, atoms: usize, size: f64) -> f64 {
        let terms = atoms.min(self.shape.rows) as f64;
        self.rounding_unit * (2.0 + terms.sqrt()) * size.max(self.given_norm).min(32.0 * self.given_norm)
    }

    /// The residual norm at which there is nothing left to do.
    #[inline]
    pub fn target(&self, atoms: usize, size: f64) -> f64 {
        self.rounding(atoms, size).max(self.tolerance.unwrap_or(0.0))
    }

    /// The stop test. The norm of the coefficients is asked for only near rounding level.
    #[inline]
    pub fn is_met(&self, residual: f64, atoms: usize, size: impl FnOnce() -> f64) -> bool {
        residual <= self.target(atoms, f64::INFINITY)
            && (residual <= self.target(atoms, 0.0) || residual <= self.target(atoms, size()))
    }

    /// Whether a candidate that takes `gain` from ‖r‖² is worth its penalty.
    #[inline]
    pub fn pays(&self, gain: f64) -> bool {
        gain > self.min_gain
    }

    /// Why a search ends whose best candidate takes only `gain` from ‖r‖², if it does end.
    #[inline]
    pub fn refusal(&self, gain: f64) -> Option<Termination> {
        if gain.is_nan() || gain <= self.rounding(0, 0.0).powi(2) {
            Some(Termination::NoAtomHelps)
        } else {
            (!self.pays(gain)).then_some(Termination::PenaltyReached)
        }
    }

    /// The true report for a final fit of `count` candidates; `otherwise` is why the search gave up.
    #[inline]
    pub fn verdict(&self, residual: f64, count: usize, size: f64, otherwise: Termination) -> Termination {
        let exact = residual <= self.rounding(count, size);
        if self.tolerance.is_some_and(|tolerance| residual <= tolerance) || (exact && self.to_rounding) {
            Termination::ToleranceMet
        } else if count >= self.budget && !(exact && self.spent == Termination::NoiseReached) {
            self.spent
        } else if exact {
            Termination::ExactFit
        } else {
            otherwise
        }
    }

    /// Why a pursuit that reached its last checkpoint, with `count` candidates, ends.
    #[inline]
    pub fn at_checkpoint(&self, count: usize) -> Termination {
        if count >= self.budget { self.spent } else { Termination::NoAtomHelps }
    }
}
