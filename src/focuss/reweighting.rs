//! The reweighting loop: a weighted step, then a rule that gives the next weights.

use super::iterate::Iterate;
use super::step::{Accuracy, Step};
use crate::dictionary::{Atoms, Gram};
use crate::kernel::{Buffer, vector};
use crate::{Error, Fit, Problem, Scalar, Termination};

#[derive(Default)]
pub struct Reweighting<T: Scalar> {
    pub iterate: Iterate<T>,
    /// Its coefficients before the last step.
    pub previous: Vec<T>,
    /// W² for each of its candidates.
    pub variances: Vec<f64>,
    pub lambda: f64,
    /// The x toward which the next step pulls. Empty for zero.
    pub centre: Vec<T>,
    pub step: Step<T>,
    /// How many steps were taken, over all runs.
    pub steps: usize,
    uncentred: Buffer<T>,
}

impl<T: Scalar> Reweighting<T> {
    /// Starts with the variances of a `guess`, which holds a magnitude per candidate, or with equal
    /// ones. A priori the atoms share the signal's energy.
    pub fn start(&mut self, problem: &Problem<T>, guess: Option<&[f64]>, lambda: f64) {
        self.iterate.activate(problem, |_| true);
        let variance = |&candidate: &usize| guess.map_or(1.0, |guess| guess[candidate].powi(2));
        self.variances.clear();
        self.variances.extend(self.iterate.candidates.iter().map(variance));
        let width = self.iterate.active.len() as f64 / self.variances.len() as f64;
        let total = (width * self.variances.iter().sum::<f64>()).max(f64::MIN_POSITIVE);
        self.variances.iter_mut().for_each(|variance| *variance = *variance / total * problem.goal.norm.powi(2));
        self.centre.clear();
        self.lambda = lambda;
    }

    /// Takes up to `limit` steps on the packed `signals`. After each, `rule` is told its number, sets
    /// the weights of the next, and says whether the iterate has settled. False if it never did.
    pub fn run(
        &mut self,
        (atoms, gram): (Atoms<T>, Option<Gram<T>>),
        signals: &[T],
        (accuracy, limit): (Accuracy, usize),
        mut rule: impl FnMut(&mut Self, usize) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        for number in 1..=limit {
            self.previous.clone_from(&self.iterate.x);
            let centred = if self.centre.is_empty() { &[][..] } else { &self.iterate.active };
            atoms.residual(signals, centred, &self.centre, &mut self.uncentred);
            self.step.solve((atoms, gram), &self.uncentred, &self.variances, self.lambda, accuracy, &mut self.iterate);
            if !self.centre.is_empty() {
                vector::add_scaled(&mut self.iterate.x, T::one(), &self.centre);
                self.iterate.measure();
            }
            self.steps += 1;
            if rule(self, number)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The iterate as a fit that is yet to be reported on.
    pub fn to_fit(&self, problem: &Problem<T>, settled: bool) -> Fit<T> {
        let mut fit = problem.empty_fit();
        fit.support.clone_from(&self.iterate.active);
        fit.coefficients.clone_from(&self.iterate.x);
        fit.termination = if settled { Termination::Converged } else { Termination::IterationLimit };
        fit.trace.iterations = self.steps;
        fit
    }

    /// The relative change of the iterate in the last step.
    pub fn change(&self) -> f64 {
        self.iterate.change_from(&self.previous)
    }
}
