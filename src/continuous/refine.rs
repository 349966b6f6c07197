//! Levenberg-Marquardt on all parameters together, and the uncertainty of what it finds.

use nalgebra::DMatrix;

use super::grid::Axis;
use super::model::{Model, Solution, cholesky};
use super::spacing::Spacing;
use crate::kernel::vector;
use crate::linalg::Triangle;
use crate::{Error, Scalar};

/// Among many components some never settle, and each later addition moves them all again.
fn most_steps(count: usize) -> usize {
    (600 / count.max(1)).clamp(8, 60)
}

/// A model, with the limits on its parameters and amplitudes.
pub struct Refiner<'a, W: Scalar> {
    pub model: Model<'a, W>,
    pub axes: Vec<Axis>,
    pub spacing: Option<Spacing>,
    /// Components that cancel, such as two tones that merge, could grow without bound for next to no
    /// gain. So the cost is the misfit times 1 + (the sum of their energies) / `allowance`.
    pub allowance: f64,
    /// The misfit that is rounding error.
    pub rounding: f64,
}

impl<W: Scalar<Part = f64>> Refiner<'_, W> {
    pub fn cost(&self, fit: &Solution<W>) -> f64 {
        fit.misfit * (1.0 + fit.energies.iter().sum::<f64>() / self.allowance)
    }

    /// The ridge that has the cost's gradient at this fit.
    pub fn ridge(&self, fit: &Solution<W>) -> f64 {
        fit.misfit / (self.allowance + fit.energies.iter().sum::<f64>())
    }

    /// Descends until a step promises less than this share of the misfit per sample.
    pub fn refine(&mut self, mut fit: Solution<W>, share: f64) -> Result<Solution<W>, Error> {
        let mut damping = 0.0_f64;
        for _ in 0..most_steps(fit.count()) {
            let ((next, promise), ridge) = (self.step(&fit, damping), self.ridge(&fit));
            let converged = promise <= (share * fit.misfit / fit.residual.nrows() as f64).max(1e-5 * self.rounding);
            if converged && fit.ridge <= 4.0 * ridge {
                break;
            }
            let trial = self.model.solve(next, ridge)?;
            if self.cost(&trial) < self.cost(&fit) {
                (fit, damping) = (trial, damping / 5.0);
            } else if converged {
                break;
            } else {
                damping = (10.0 * damping).max(0.03);
            }
        }
        Ok(fit)
    }

    /// The next parameters, and the fall in the misfit that they promise. A parameter that would pass a
    /// limit is held.
    pub fn step(&self, fit: &Solution<W>, damping: f64) -> (Vec<f64>, f64) {
        let (size, axis) = (fit.parameters.len(), |index: usize| &self.axes[index % self.axes.len()]);
        let mut held = vec![false; size];
        loop {
            let (factor, mut step) = (curvature_factor(fit, damping, &held), fit.descent.clone());
            factor.solve_adjoint(&mut step);
            let promise = vector::energy(&step);
            if !promise.is_finite() {
                return (fit.parameters.clone(), 0.0);
            }
            factor.solve(&mut step);
            let next: Vec<f64> = (0..size).map(|i| axis(i).confine(fit.parameters[i] + step[i])).collect();
            let at_end =
                |i: usize| fit.parameters[i] == if step[i] < 0.0 { axis(i).range.start } else { axis(i).range.end };
            let crowds = |i: usize| self.spacing.as_ref().is_some_and(|spacing| spacing.is_broken(&next, i));
            let blocked: Vec<usize> =
                (0..size).filter(|&i| !held[i] && ((at_end(i) && !axis(i).wraps) || crowds(i))).collect();
            if blocked.is_empty() {
                return (next, promise);
            }
            blocked.into_iter().for_each(|i| held[i] = true);
        }
    }

    /// The variance of each parameter, in noise of unit variance: the Cramér-Rao bound at the fit.
    pub fn parameter_variances(fit: &Solution<W>) -> Vec<f64> {
        let size = fit.parameters.len();
        let factor = curvature_factor(fit, 0.0, &vec![false; size]);
        let variance = |index: usize| {
            let mut unit: Vec<f64> = (0..size).map(|i| f64::from(i == index)).collect();
            factor.solve_adjoint(&mut unit);
            if factor.column(index).1 > 0.0 { vector::energy(&unit) } else { f64::INFINITY }
        };
        (0..size).map(variance).collect()
    }

    /// For each component, the squared norm of its amplitudes over its variance in unit noise. To second
    /// order, that is what the misfit would gain without it.
    pub fn evidence(&self, fit: &Solution<W>) -> Vec<f64> {
        let (model, (columns, snapshots)) = (&self.model, fit.amplitudes.shape());
        let factor = curvature_factor(fit, 0.0, &vec![false; fit.parameters.len()]);
        let evidence = |k: usize| {
            let (mut own, first) = (DMatrix::zeros(columns, snapshots), model.fixed.ncols() + k * model.width);
            own.rows_mut(first, model.width).copy_from(&fit.amplitudes.rows(first, model.width));
            let power = vector::energy(own.as_slice());
            own.column_iter_mut().for_each(|mut column| fit.factor.solve_adjoint(column.as_mut_slice()));
            let product = |a: usize, s: usize| vector::dot(fit.coupling.column(a).as_slice(), own.column(s).as_slice());
            let mut sensitivity = model.along_parameters(&fit.amplitudes, product);
            factor.solve_adjoint(&mut sensitivity);
            let variance = vector::energy(own.as_slice()) + vector::energy(&sensitivity);
            if variance > 0.0 { power * (power / variance) } else { 0.0 }
        };
        (0..fit.count()).map(evidence).collect()
    }
}

fn curvature_factor<W: Scalar>(fit: &Solution<W>, damping: f64, held: &[bool]) -> Triangle<f64> {
    let scale = |index: usize| Some(fit.curvature[(index, index)]).filter(|&scale| scale > 0.0 && !held[index]);
    cholesky(&fit.curvature, held.len(), |index| scale(index).map(|scale| (damping * scale, scale)))
}
