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
    /// ‖b‖.
    pub norm: f64,
    /// The caller's signal is this one times 2^`shift`.
    pub shift: i32,
    pub tolerance: Option<f64>,
    pub budget: usize,
    /// After the first, an atom must lower the squared residual by more than this.
    pub min_gain: f64,
    /// Whether the number of atoms is still to be chosen by [`Goal::description_length`].
    pub auto: bool,
    /// What spending the budget means.
    pub spent: Termination,
    /// Whether the caller asked for "to rounding error".
    pub to_rounding: bool,
    pub rounding_unit: f64,
    /// One for real signals, two for complex ones.
    pub parts: usize,
    /// The real signals that the caller gave, even if they are solved as fewer.
    pub copies: usize,
}

/// What [`Stop::Auto`] makes of the residuals so far.
pub enum Review {
    /// Go on to this many atoms and ask again.
    Continue(usize),
    /// Start over with this goal, whose budget is the size that was best.
    Settle(Goal),
}

impl Goal {
    #[inline]
    pub fn new<T: Element>(stop: Stop, shape: Shape, signal: Scaled) -> Self {
        let (target, budget) = stop.parts();
        let tolerance = match target {
            Target::Absolute(tolerance) => Some(shifted(tolerance, -signal.shift)),
            Target::Relative(ratio) => Some(ratio.min(1.0) * signal.norm),
            Target::Noise | Target::Nothing => None,
        };
        // Double precision can spare the digit that signals made of sines and cosines lose.
        let rounding_unit = if T::EPS < 1e-10 { 16.0 * T::EPS } else { 1.5 * T::EPS };
        Self {
            shape,
            norm: signal.norm,
            shift: signal.shift,
            tolerance,
            budget,
            min_gain: 0.0,
            auto: target == Target::Noise,
            spent: Termination::BudgetReached,
            to_rounding: target == Target::Absolute(0.0) || target == Target::Relative(0.0),
            rounding_unit,
            parts: T::PARTS,
            copies: T::PARTS * shape.signals,
        }
    }

    /// The residual norm that is rounding error, for `atoms` coefficients of norm `size`.
    #[inline]
    pub fn rounding(&self, atoms: usize, size: f64) -> f64 {
        let terms = atoms.min(self.shape.rows) as f64;
        self.rounding_unit * (2.0 + terms.sqrt()) * size.max(self.norm).min(32.0 * self.norm)
    }

    /// The residual norm at which there is nothing left to do.
    #[inline]
    pub fn target(&self, atoms: usize, size: f64) -> f64 {
        self.rounding(atoms, size).max(self.tolerance.unwrap_or(0.0))
    }

    /// The most atoms that a selection can hold, if `independent` is the most that can be.
    #[inline]
    pub fn most_atoms(&self, independent: usize) -> usize {
        let most = self.budget.min(independent);
        if self.auto { most.min(self.shape.rows / 2) } else { most }
    }

    /// The number of atoms at which a pursuit first pauses: for good, unless `auto` is set.
    #[inline]
    pub fn first_checkpoint(&self, independent: usize) -> usize {
        let most = self.most_atoms(independent);
        if self.auto { most.min(Self::LOOK_AHEAD) } else { most }
    }

    /// The description length can rise for a while before the atoms start to pay.
    const LOOK_AHEAD: usize = 32;

    /// Judges the residual norms after 0, 1, 2, … atoms. `more` says whether a pursuit can go on.
    pub fn review(&self, residuals: &[f64], more: bool) -> Review {
        let (best, size) = (self.shortest_description(residuals), residuals.len() - 1);
        let wanted = (best + Self::LOOK_AHEAD.max(best / 2)).min(self.most_atoms(self.shape.atoms));
        if more && wanted > size { Review::Continue(wanted) } else { Review::Settle(self.keeping(best)) }
    }

    /// This goal once [`Stop::Auto`] has chosen its number of atoms.
    pub fn keeping(&self, atoms: usize) -> Self {
        let spent = if atoms < self.budget { Termination::NoiseReached } else { self.spent };
        Self { budget: atoms, auto: false, spent, ..*self }
    }

    /// The best number of atoms, given the residual norm for each.
    pub fn shortest_description(&self, residuals: &[f64]) -> usize {
        let (mut best, mut shortest, mut choices) = (0, f64::INFINITY, 0.0);
        for (k, &residual) in residuals.iter().enumerate().take(self.most_atoms(self.shape.atoms) + 1) {
            let length = self.description_length(k, residual) + 2.0 * choices;
            if length < shortest {
                (best, shortest) = (k, length);
            }
            choices += ((self.shape.atoms - k) as f64 / (k + 1) as f64).ln();
        }
        best
    }

    /// The cost of the coefficients and the residual, without that of naming the atoms.
    fn description_length(&self, atoms: usize, residual: f64) -> f64 {
        let (m, k) = (self.shape.rows as f64, atoms as f64);
        let copies = self.copies as f64;
        let unexplained = (residual.max(self.rounding(atoms, 0.0)) / self.norm).powi(2);
        let noise = (m - k) * (unexplained / (m - k)).ln();
        if atoms == 0 {
            return copies * noise + m.ln();
        }
        // Atoms that explain less than their share of white noise must not look cheap.
        let explained = ((1.0 - unexplained) / k).max(unexplained / (m - k));
        copies * (noise + k * explained.ln()) + (k * (m - k)).ln()
    }

    /// Whether it is out of the question that some `atoms` atoms fit white noise this well.
    pub fn beyond_chance(&self, atoms: usize, residual: f64) -> bool {
        let Shape { rows, atoms: choices, .. } = self.shape;
        let log_binomial = |n: usize| (0..atoms).map(|i| ((n - i) as f64 / (i + 1) as f64).ln()).sum::<f64>();
        if atoms >= rows {
            return false;
        }
        let unexplained = (residual.max(self.rounding(atoms, 0.0)) / self.norm).powi(2);
        // Snapshots may be copies of each other, so only one of them counts.
        let half_copies = 0.5 * self.parts as f64;
        let log_chance = half_copies * ((rows - atoms) as f64 * unexplained.ln() + log_binomial(rows));
        log_binomial(choices) + log_chance < -10.0
    }

    /// The true report for a final fit; `otherwise` is why the search gave up.
    #[inline]
    pub fn verdict(&self, residual: f64, atoms: usize, size: f64, otherwise: Termination) -> Termination {
        let exact = residual <= self.rounding(atoms, size);
        if self.tolerance.is_some_and(|tolerance| residual <= tolerance) || (exact && self.to_rounding) {
            Termination::ToleranceMet
        } else if atoms >= self.budget && !(exact && self.spent == Termination::NoiseReached) {
            self.spent
        } else if exact {
            Termination::ExactFit
        } else {
            otherwise
        }
    }

    /// Why a pursuit that reached its last checkpoint, with `atoms` atoms, ends.
    #[inline]
    pub fn at_checkpoint(&self, atoms: usize) -> Termination {
        if atoms >= self.budget { self.spent } else { Termination::NoAtomHelps }
    }
}
