//! `Stop::Auto`: candidates are kept if no choice of so many would fit white noise that well.
//!
//! If d more dimensions are fitted to white noise that has f left, the share of its energy that
//! remains is Beta(c·(f − d)/2, c·d/2), for c independent real signals. The bound below multiplies
//! that tail by the number of ways to choose, so it holds however cleverly a selector searches.

use super::{Goal, Problem};
use crate::linalg::Orthonormal;
use crate::{Scalar, Termination};

/// The chance allowed that noise earns one more candidate; a run of r gets this over r². The nearer
/// the last one kept is to the noise, the likelier it is that another lies just above it. So the
/// chance is the reciprocal of that one's signal-to-noise ratio, within this range.
pub const FALSE_ALARM: (f64, f64) = (0.005, 0.04);
/// However few candidates are left, none is kept that noise would match more often than this.
const FALSE_ALARM_EACH: f64 = 0.004;
/// The standard normal deviate whose tail is a little more than that.
const FALSE_ALARM_DEVIATE: f64 = 2.576;
/// Atoms of like size hide each other until many are fitted, so a pursuit goes on for this many.
const LOOK_AHEAD: usize = 32;

/// The best fit that a search has seen with some number of candidates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Milestone {
    /// Its independent atoms.
    pub dimensions: usize,
    /// Infinite if none was seen.
    pub residual: f64,
}

/// What a pursuit does after a pause.
pub enum Review {
    /// Go on to this many candidates and ask again.
    Continue(usize),
    /// End as this goal asks, whose budget is the number that was best.
    Settle(Goal),
}

impl Goal {
    /// The most candidates that a selection can hold, if `independent` is the most that can be.
    #[inline]
    pub fn most_atoms(&self, independent: usize) -> usize {
        let most = self.budget.min(independent);
        if self.auto { most.min(self.most_dimensions()) } else { most }
    }

    /// Noise that has been centred or quantized can be fitted exactly by nearly as many atoms as it
    /// has samples, so a dictionary that could do that may use only half of them.
    fn most_dimensions(&self) -> usize {
        let columns = self.shape.atoms.saturating_sub(self.shape.rows - self.freedom);
        if columns + 2 <= self.freedom { self.shape.atoms } else { self.freedom / 2 }
    }

    /// The number of candidates at which a pursuit first pauses: for good, unless `auto` is set.
    #[inline]
    pub fn first_checkpoint(&self, independent: usize) -> usize {
        let most = self.most_atoms(independent);
        if self.auto { most.min(LOOK_AHEAD) } else { most }
    }

    /// The number of candidates to keep, given the best fit with 0, 1, 2, … of them.
    pub fn best_count(&self, milestones: impl IntoIterator<Item = Milestone>) -> usize {
        let (mut best, mut kept) = (0, Milestone { dimensions: 0, residual: self.norm });
        let (mut log_ways, mut log_allowed) = (0.0, FALSE_ALARM.0.ln());
        for (count, next) in milestones.into_iter().enumerate().take(self.most_atoms(self.choices) + 1).skip(1) {
            let run = (count - best) as f64;
            log_ways += ((self.choices - count + 1) as f64 / run).ln();
            let bar = (log_allowed - log_ways).min(FALSE_ALARM_EACH.ln()) - 2.0 * run.ln();
            if next.dimensions <= self.most_dimensions() && self.log_chance(kept, next, self.copies) < bar {
                log_allowed = (1.0 / self.signal_to_noise(kept, next)).clamp(FALSE_ALARM.0, FALSE_ALARM.1).ln();
                (best, kept, log_ways) = (count, next, 0.0);
            }
        }
        best
    }

    /// The energy that each dimension from `before` to `after` explains, over the noise's variance.
    fn signal_to_noise(&self, before: Milestone, after: Milestone) -> f64 {
        let left = (self.copies * (self.freedom - after.dimensions)) as f64;
        ((before.residual / after.residual).powi(2) - 1.0) * left / (after.dimensions - before.dimensions) as f64
    }

    /// This goal once the number of candidates is chosen.
    pub fn keeping(&self, count: usize) -> Self {
        let spent = if count < self.budget { Termination::NoiseReached } else { self.spent };
        Self { budget: count, auto: false, leaves_noise: true, spent, ..*self }
    }

    /// The most that a candidate of `dimensions` atoms may explain and still pass for noise, beside a
    /// fit that leaves the `rest`.
    pub fn noise_share(&self, dimensions: usize, rest: Milestone) -> f64 {
        // Wilson and Hilferty's quantile of χ², set against the likelihood ratio.
        let degrees = (self.copies * dimensions) as f64;
        let spread = 2.0 / (9.0 * degrees);
        let quantile = degrees * (1.0 - spread + FALSE_ALARM_DEVIATE * spread.sqrt()).powi(3);
        let left = self.freedom.saturating_sub(rest.dimensions).max(1) as f64 + 0.5 * dimensions as f64;
        rest.residual * (quantile / (self.copies as f64 * left)).exp_m1().sqrt()
    }

    /// Whether it is out of the question that some `count` candidates fit white noise this well.
    pub fn beyond_chance(&self, count: usize, fit: Milestone) -> bool {
        let log_ways: f64 = (0..count).map(|i| (self.choices.saturating_sub(i) as f64 / (i + 1) as f64).ln()).sum();
        // Snapshots may be copies of each other, so only one of them counts.
        log_ways + self.log_chance(Milestone { dimensions: 0, residual: self.norm }, fit, self.parts) < -10.0
    }

    /// The logarithm of a bound on the chance that given atoms take noise from `before` to `after`.
    fn log_chance(&self, before: Milestone, after: Milestone, copies: usize) -> f64 {
        if after.dimensions <= before.dimensions || after.dimensions >= self.freedom {
            return 0.0;
        }
        let level = |fit: Milestone| fit.residual.max(self.rounding(fit.dimensions, 0.0));
        let half = |dimensions: usize| 0.5 * copies as f64 * dimensions as f64;
        let (left, fitted) = (half(self.freedom - after.dimensions), half(after.dimensions - before.dimensions));
        log_beta_tail(left, fitted, (level(after) / level(before)).powi(2))
    }
}

/// An upper bound on ln P(Beta(a, b) ≤ x) that is tight in the tail, where the terms of the
/// incomplete beta function's series fall at least geometrically.
pub fn log_beta_tail(a: f64, b: f64, x: f64) -> f64 {
    let ratio = x * ((a + b) / (a + 1.0)).max(1.0);
    if ratio.is_nan() || ratio >= 1.0 {
        return 0.0;
    }
    let log_weight = libm::lgamma(a + b) - libm::lgamma(a + 1.0) - libm::lgamma(b);
    (a * x.ln() + b * (-x).ln_1p() + log_weight - (1.0 - ratio).ln()).min(0.0)
}

impl<T: Scalar> Problem<'_, T> {
    /// Judges a pursuit that has paused after these `milestones`. It gives its residual, on request,
    /// if it can go on.
    pub(crate) fn review(
        &self,
        milestones: impl ExactSizeIterator<Item = Milestone>,
        residual: Option<&mut dyn FnMut() -> Vec<T>>,
    ) -> Review {
        let (goal, count) = (&self.goal, milestones.len() - 1);
        let (best, most) = (goal.best_count(milestones), goal.most_atoms(goal.choices));
        if let Some(residual) = residual.filter(|_| count < most) {
            let wanted = best + LOOK_AHEAD.max(best / 2);
            if wanted > count {
                return Review::Continue(wanted.min(most));
            } else if self.looks_sparse(&residual()) {
                return Review::Continue((count + count / 2).min(most));
            }
        }
        Review::Settle(goal.keeping(best))
    }

    /// Whether the residual shuns more atoms than noise would. Its energy then lies in the others,
    /// though they may be too many and too much alike for any one to stand out.
    fn looks_sparse(&self, residual: &[T]) -> bool {
        let fitted: Vec<T> = self.signals.iter().zip(residual).map(|(&b, &r)| b - r).collect();
        let (powers, overlaps) = (self.atom_powers(residual), self.atom_powers(&fitted));
        // Any residual shuns the atoms in the fit and those that resemble them, so they say nothing.
        let mean = powers.iter().sum::<f64>() / self.atoms.count() as f64;
        let is_free = |&atom: &usize| self.atoms.gain(atom) != T::Part::default() && overlaps[atom] < mean;
        let free = || (0..self.atoms.count()).filter(is_free).map(|atom| powers[atom]);
        // White noise leaves at most a quarter of the atoms under a tenth of the mean.
        let others = free().count() as f64;
        let faint = 0.1 * free().sum::<f64>() / others;
        free().filter(|&power| power < faint).count() as f64 > 0.25 * others + 1.5 * others.sqrt()
    }
}

/// How many of the packed `signals` bring noise of their own. White noise gives them full rank, so
/// a lower one means that some are silent, or are mixtures of the others.
pub fn independent_snapshots<T: Scalar>(signals: &[T], goal: &Goal) -> usize {
    let (mut span, snapshots) = (Orthonormal::<T>::default(), goal.shape.signals);
    span.reset(goal.shape.rows);
    let negligible = goal.rounding(0, 0.0) / (snapshots as f64).sqrt();
    let mut heard = signals.chunks(goal.shape.rows).filter(|signal| signal.iter().any(|x| *x != T::zero()));
    for (index, signal) in heard.by_ref().enumerate() {
        span.push(signal, 4.0 * negligible);
        // Centring across the rows costs one dimension, however many snapshots there are.
        if span.len() + 1 >= goal.freedom.max(3) {
            return index + 1 + heard.count();
        }
    }
    span.len().max(1)
}
