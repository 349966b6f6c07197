//! One step of regularized FOCUSS from a coder's answer.

use std::sync::Arc;

use crate::focuss::{Accuracy, Iterate, Step, largest};
use crate::kernel::refill;
use crate::kernel::scaling::shifted;
use crate::{AnySelector, BasisSelector, DiversityMeasure, Error, Fit, Problem, Request, Scalar, Termination};

/// The penalty at the end of annealing, in units of a signal's root mean square. It starts at one.
const COLD: f64 = 0.1;

#[derive(Clone, Debug)]
pub struct Refined {
    pub coder: AnySelector,
    pub measure: Arc<dyn DiversityMeasure>,
    /// In the caller's units, at the end of annealing.
    pub lambda: Option<f64>,
    pub heat: f64,
    /// The share of a signal's energy that sets its scale.
    pub variation: f64,
}

#[derive(Default)]
struct Workspace<T: Scalar> {
    step: Step<T>,
    iterate: Iterate<T>,
    magnitudes: Vec<f64>,
    variances: Vec<f64>,
}

impl BasisSelector for Refined {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (mut fit, goal, count) = (self.coder.solve(problem)?, &problem.goal, problem.atoms.count());
        let typical = goal.norm * (self.variation / goal.shape.rows as f64).sqrt();
        if fit.support.is_empty() {
            return Ok(fit);
        }
        let penalty = COLD.powf(1.0 - self.heat);
        // A measure without a degree has a scale of its own, and must see the caller's magnitudes.
        let unit = if self.measure.degree().is_some() { 1.0 } else { shifted(typical, goal.shift) };
        problem.scratch(|Workspace { step, iterate, magnitudes, variances }| {
            // Smoothing brings every atom within reach. The last entry is a typical magnitude, to which
            // the weights are referred.
            refill(magnitudes, count, unit * penalty / 2.0);
            for (&atom, power) in fit.support.iter().zip(fit.powers()) {
                magnitudes[atom] = unit * (power / (typical * typical) + penalty * penalty / 4.0).sqrt();
            }
            magnitudes.push(unit);
            refill(variances, count + 1, 0.0);
            self.measure.gradient_factor(magnitudes, variances);
            self.measure.make_positive(magnitudes, variances);
            let reference = variances.pop().unwrap_or(1.0);
            for factor in variances.iter_mut() {
                *factor = Some(reference / *factor).filter(|&ratio| ratio > 0.0).unwrap_or(0.0).min(1e8);
            }
            let ridge = self.lambda.map_or(penalty, |lambda| {
                let to_caller =
                    self.measure.degree().map_or(0.0, |p| (p - 2.0) * (typical.log2() + f64::from(goal.shift)));
                penalty / COLD * reference / 2.0 * (lambda.log2() + to_caller).exp2()
            });
            iterate.active.clear();
            iterate.active.extend(0..count);
            step.solve((problem.atoms, None), problem.signals, variances, ridge, Accuracy::Rough, iterate);
            // Entries under the smoothing are not uses.
            iterate.prune(0.25 * penalty * typical);
            let largest = largest(&iterate.magnitudes, goal.budget);
            fit.support = largest.iter().map(|&position| iterate.active[position]).collect();
            fit.coefficients = largest.iter().map(|&position| iterate.x[position]).collect();
        });
        problem.conclude_as_it_is(Termination::NoAtomHelps, &mut fit);
        Ok(fit)
    }

    fn erased(&self) -> AnySelector {
        let mut selector = AnySelector::new(self.clone());
        selector.watch.clone_from(&self.coder.watch);
        selector
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.coder.check(request)
    }
}
