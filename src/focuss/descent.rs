//! The papers' rule: weights that lower ‖Ax − b‖² + λ·d(x), or d(x) on Ax = b.
//!
//! Equations 3, 4 and 7 are those of Kreutz-Delgado and Rao. Adler's equation 12 is the case λ = 0.

use super::iterate::Iterate;
use super::objective::{Balance, Objective, Standing};
use super::reweighting::Reweighting;
use super::step::Accuracy;
use crate::kernel::{Buffer, refill};
use crate::{Error, Fit, Problem, Scalar};

/// A descent ends after this many steps in a row that change the objective by rounding error alone.
const PATIENCE: usize = 50;

pub struct Descent<'a, T: Scalar> {
    problem: Problem<'a, T>,
    pub objective: Objective<'a>,
    pub standing: Standing,
    /// The caller's objective at each iterate.
    history: Vec<f64>,
    /// The magnitudes before the last step.
    earlier: Vec<f64>,
    /// The iterate less the candidates that have vanished.
    pruned: Iterate<T>,
    shown: Vec<f64>,
    factor: Vec<f64>,
    residual: Buffer<T>,
}

impl<'a, T: Scalar> Descent<'a, T> {
    pub fn new(problem: &Problem<'a, T>, objective: Objective<'a>) -> Self {
        let (standing, history, earlier, pruned, shown, factor, residual) = Default::default();
        Self { problem: *problem, objective, standing, history, earlier, pruned, shown, factor, residual }
    }

    /// Descends from the `guess`, which holds a magnitude per candidate, or from the minimum-norm
    /// solution, for up to `limit` steps.
    pub fn run(&mut self, state: &mut Reweighting<T>, guess: Option<&[f64]>, limit: usize) -> Result<Fit<T>, Error> {
        let problem = self.problem;
        state.start(&problem, None, 0.0);
        if let Some(guess) = guess {
            state.iterate.activate(&problem, |candidate| guess[candidate] > 0.0);
            state.iterate.magnitudes.extend(state.iterate.candidates.iter().map(|&candidate| guess[candidate]));
            state.lambda = self.objective.lambda;
            self.weigh(state);
        }
        state.run((problem.atoms, problem.gram), problem.signals, (Accuracy::Exact, 1), |_, _| Ok(true))?;
        // The minimum-norm solution is the paper's x₀, and not yet one of its steps.
        self.resume(state, limit - usize::from(guess.is_some()))
    }

    /// Descends from the iterate as it is.
    pub fn resume(&mut self, state: &mut Reweighting<T>, limit: usize) -> Result<Fit<T>, Error> {
        let (problem, mut stagnant) = (self.problem, 0);
        let standing = self.assess(&state.iterate);
        self.adopt(state, standing);
        self.weigh(state);
        state.lambda = self.objective.first_lambda(&problem.goal, state.variances.iter().sum());

        let rule = |state: &mut Reweighting<T>, _| {
            problem.checkpoint()?;
            let Some((standing, is_level)) = self.shorten_until_lower(state) else { return Ok(true) };
            let (change, fading) = (state.change(), self.is_fading(state));
            self.adopt(state, standing);
            self.weigh(state);
            state.lambda = self.objective.next_lambda(state.lambda, standing);
            stagnant = if is_level && !fading { stagnant + 1 } else { 0 };
            Ok((change <= T::EPS.powf(0.7) && !fading) || stagnant >= PATIENCE || state.iterate.active.is_empty())
        };
        let settled = state.run((problem.atoms, problem.gram), problem.signals, (Accuracy::Exact, limit), rule)?;
        let mut fit = state.to_fit(&problem, settled);
        fit.trace.objective = std::mem::take(&mut self.history);
        Ok(fit)
    }

    /// The weights of equation 7: W² = 2/Π. Where Π had to be made positive, the step pulls toward
    /// the share of x that restores the true gradient.
    fn weigh(&mut self, state: &mut Reweighting<T>) {
        let (Reweighting { iterate, variances, centre, .. }, objective) = (state, &self.objective);
        objective.show(&iterate.magnitudes, &mut self.shown);
        refill(&mut self.factor, self.shown.len(), 0.0);
        objective.measure.gradient_factor(&self.shown, &mut self.factor);
        variances.clone_from(&self.factor);
        objective.measure.make_positive(&self.shown, variances);
        for (variance, factor) in variances.iter_mut().zip(&mut self.factor) {
            *factor = Some(1.0 - *factor / *variance).filter(|share| share.is_finite()).unwrap_or(0.0);
            *variance = (2.0 / objective.unit / (*variance * objective.unit)).max(0.0);
        }
        // An atom that costs nothing must not make the others vanish beside it.
        let largest = variances.iter().filter(|variance| variance.is_finite()).fold(1e-100, |a: f64, &b| a.max(b));
        variances.iter_mut().for_each(|variance| *variance = variance.min(1e8 * largest).min(f64::MAX));
        centre.clear();
        if self.factor.iter().any(|&share| share != 0.0) {
            iterate.spread(self.factor.iter().copied(), &mut self.shown);
            centre.extend(iterate.x.iter().zip(self.shown.iter().cycle()).map(|(x, &share)| x.times(share)));
        }
    }

    /// Halves the last step until it lowers equation 3 or 4. Returns where that stands and whether
    /// the fall is only rounding error, or takes the step back if there is no fall.
    fn shorten_until_lower(&mut self, state: &mut Reweighting<T>) -> Option<(Standing, bool)> {
        for _ in 0..if state.centre.is_empty() { 1 } else { 20 } {
            let standing = self.assess(&state.iterate);
            let (rise, rounding) = standing.rise_from::<T>(self.standing, &self.objective, self.problem.goal.norm);
            if rise <= rounding || matches!(self.objective.balance, Balance::Residual(_)) {
                return Some((standing, rise.abs() <= rounding));
            }
            state.iterate.x.iter_mut().zip(&state.previous).for_each(|(x, &before)| *x = (*x + before).times(0.5));
            state.iterate.measure();
        }
        state.iterate.x.clone_from(&state.previous);
        state.iterate.measure();
        None
    }

    /// Whether the last step shrank some entry so much that it is on its way out.
    fn is_fading(&self, state: &Reweighting<T>) -> bool {
        let shrank = |(&now, &earlier): (&f64, &f64)| now > self.objective.floor && now < 0.999 * earlier;
        state.lambda > 0.0 && state.iterate.magnitudes.iter().zip(&self.earlier).any(shrank)
    }

    /// Prunes a copy of the iterate and says where that stands.
    fn assess(&mut self, iterate: &Iterate<T>) -> Standing {
        let (Problem { atoms, signals, .. }, pruned) = (self.problem, &mut self.pruned);
        pruned.copy_from(iterate);
        pruned.prune(self.objective.floor);
        self.objective.show(&pruned.magnitudes, &mut self.shown);
        let residual = match self.objective.balance {
            Balance::Exact => 0.0,
            _ => atoms.residual(signals, &pruned.active, &pruned.x, &mut self.residual),
        };
        let dropped = self.problem.candidates() - pruned.candidates.len();
        Standing { residual, diversity: self.objective.measure.value(&self.shown), dropped }
    }

    /// Makes what was last assessed the iterate.
    fn adopt(&mut self, state: &mut Reweighting<T>, standing: Standing) {
        std::mem::swap(&mut state.iterate, &mut self.pruned);
        self.earlier.clone_from(&state.iterate.magnitudes);
        self.standing = standing;
        self.history.push(standing.for_caller(&self.objective, self.problem.goal.shift));
    }
}
