//! What follows a pause: check the estimate, and report or go on.

use super::path::{Path, State};
use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::kernel::{Buffer, Element, refill, vector};
use crate::problem::Block;
use crate::problem::auto::{Milestone, Review};
use crate::{Scalar, Termination};

/// The rounding errors of inner products outgrow what the estimates allow for beyond this many rows.
const LONG: usize = 2048;
/// Under this pivot, R⁻¹z has lost digits that refinement can restore.
const COHERENT: f64 = 0.02;
/// A coefficient's square may be all error up to this many times what is negligible.
const SUSPECT: f64 = 4096.0;

/// For problems in `T` that were searched in `L`.
#[derive(Default)]
pub struct Settler<T: Scalar, L: Element> {
    pub residual: Buffer<T>,
    pub atom: Buffer<T>,
    products: Vec<T>,
    correction: Vec<L>,
    norms: Vec<f64>,
}

/// The norm of a fit's coefficients, and the least squared norm of one atom's.
#[inline]
fn extent<T: Scalar>(fit: &Fit<T>) -> (f64, f64) {
    let add = |(energy, least), power| (energy + power, if power < least { power } else { least });
    let (energy, least): (f64, f64) = fit.powers().fold((0.0, f64::INFINITY), add);
    (energy.sqrt(), least)
}

/// The squared coefficient up to which an atom explains only rounding error.
#[inline]
fn negligible<L: Element>(path: &Path<L>, size: f64) -> f64 {
    path.goal.rounding(0, size).powi(2) / path.least_pivot
}

impl<T: Scalar, L: Element> Settler<T, L> {
    /// Checks the paused path of the block's goal `index`, and returns its next state.
    pub fn settle(&mut self, block: &Block<T>, index: usize, path: &mut Path<L>, fit: &mut Fit<T>) -> State {
        let (atoms, signal) = (block.atoms(index), block.samples(index));
        fit.reset(path.goal.norm);
        fit.support.extend(path.support.iter().copied());
        fit.coefficients.extend(path.coefficients.iter().map(|x| x.cast::<T>().times(path.precision.unit)));
        let Some((size, least)) = self.make_accurate(atoms, signal, path, fit) else { return State::Declined };

        let (goal, len) = (&path.goal, path.len());
        let is_open = !goal.is_met(fit.residual, len, || size) && path.state != State::Stalled;
        if is_open && len < path.checkpoint {
            path.anchor(fit.residual);
            return State::Running;
        } else if goal.auto {
            return self.review(block, index, path, fit, is_open);
        } else if goal.leaves_noise && self.has_passenger(path, fit, size) {
            return State::Declined;
        }
        if block.traced {
            self.trace_residuals(path, fit.residual);
            fit.trace.picks.clone_from(&fit.support);
            fit.trace.residuals.clone_from(&self.norms);
        }
        let negligible = negligible(path, size);
        if least <= negligible && fit.drop_up_to(negligible) {
            // The others get no refit, so they must do as well without it.
            let (before, target) = (fit.residual, goal.target(len, size));
            fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
            if fit.residual > if before <= target { target } else { before * (1.0 + T::EPS.sqrt()) } {
                return State::Declined;
            }
        }
        let otherwise =
            if path.state == State::Stalled { Termination::PenaltyReached } else { goal.at_checkpoint(len) };
        fit.termination = goal.verdict(fit.residual, fit.support.len(), size, otherwise);
        State::Done
    }

    /// Gives the fit a residual norm and coefficients that can be trusted, with as little work on
    /// explicit vectors as that takes. Returns their [`extent`], unless it fails.
    #[inline]
    fn make_accurate(&mut self, atoms: Atoms<T>, signal: &[T], path: &Path<L>, fit: &mut Fit<T>) -> Option<(f64, f64)> {
        let (goal, (size, least)) = (&path.goal, extent(fit));
        let (target, negligible) = (goal.target(path.len(), size), negligible(path, size));
        let needs_refining = path.precision.is_lower || path.least_pivot < COHERENT || goal.shape.rows > LONG;

        // The estimate is off by about ε(‖b‖² + ‖x‖²), which must be little beside ‖b‖·‖r‖.
        fit.residual = path.unexplained.max(0.0).sqrt();
        let is_accurate = goal.norm * goal.norm + size * size <= 64.0 * goal.norm * fit.residual;
        let is_decisive = (path.unexplained - target * target).abs() * path.least_pivot > path.slack;
        if is_accurate && is_decisive && !needs_refining && least > SUSPECT * negligible {
            return Some((size, least));
        }
        fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
        let is_nearly_exact =
            fit.residual > target && fit.residual * path.least_pivot < 64.0 * goal.rounding(path.len(), size);
        let is_suspect = |power: f64| power > negligible && power <= SUSPECT * negligible;
        if needs_refining || is_nearly_exact || (least <= SUSPECT * negligible && fit.powers().any(is_suspect)) {
            return self.refine(atoms, signal, path, size, fit).then(|| extent(fit));
        }
        Some((size, least))
    }

    /// Corrects x by (RᴴR)⁻¹Aᴴr, which restores the accuracy of QR; false if that does not converge.
    fn refine(&mut self, atoms: Atoms<T>, signal: &[T], path: &Path<L>, size: f64, fit: &mut Fit<T>) -> bool {
        let (len, precision, mut last_change) = (path.len().max(1), path.precision, size);
        for round in 0..4 {
            self.correlate_support(atoms, fit);
            self.correction.clear();
            self.correction.extend(self.products.iter().map(|x| x.times(1.0 / precision.unit).cast::<L>()));
            // These would be zero but for the search's errors, and so put its bound on them to the test.
            if precision.is_lower && round == 0 && self.correction.iter().any(|x| x.power() > precision.error.powi(2)) {
                return false;
            }
            for correction in self.correction.chunks_mut(len) {
                path.triangle.solve_adjoint(correction);
                path.triangle.solve(correction);
            }
            let mut squared_change = 0.0;
            for (x, correction) in fit.coefficients.iter_mut().zip(&self.correction) {
                let correction = correction.cast::<T>().times(precision.unit);
                (*x, squared_change) = (*x + correction, squared_change + correction.power());
            }
            // In lower precision, the error that is left is the change times its ratio to the last one.
            let has_converged = squared_change <= T::EPS * size * if precision.is_lower { last_change } else { size };
            // The residual is orthogonal to the change, and so feels it only squared.
            if !has_converged || len as f64 * squared_change > T::EPS * fit.residual * fit.residual {
                fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
            }
            if has_converged {
                return true;
            }
            last_change = squared_change.sqrt();
        }
        false
    }

    /// The products of the support's atoms with each signal's residual.
    fn correlate_support(&mut self, atoms: Atoms<T>, fit: &Fit<T>) {
        let columns = atoms.store.dense().expect("inner products are planned for stored matrices").columns();
        self.products.resize(fit.coefficients.len(), T::zero());
        for (out, residual) in
            self.products.chunks_mut(fit.support.len().max(1)).zip(self.residual.chunks(atoms.rows()))
        {
            match atoms.mask {
                Some(mask) => vector::correlate_some(columns, Some(&fit.support), &mask.spread(residual), out),
                None => vector::correlate_some(columns, Some(&fit.support), residual, out),
            }
            out.iter_mut().zip(&fit.support).for_each(|(out, &atom)| *out = out.scale(atoms.gain(atom)));
        }
    }

    /// Under `Stop::Auto`: moves the checkpoint on, or starts over with the size that was best.
    fn review(&mut self, block: &Block<T>, index: usize, path: &mut Path<L>, fit: &Fit<T>, is_open: bool) -> State {
        self.trace_residuals(path, fit.residual);
        let problem = block.problem(index);
        let milestones =
            self.norms.iter().enumerate().map(|(dimensions, &residual)| Milestone { dimensions, residual });
        match problem.review(milestones, is_open.then_some(&mut || problem.residual_of(fit))) {
            Review::Continue(checkpoint) => (path.checkpoint, path.state) = (checkpoint, State::Running),
            Review::Settle(goal) => path.restart(&goal),
        }
        path.state
    }

    /// Whether the other atoms, refitted, would leave little more than they do with some atom. That
    /// is |xⱼ|²/‖R⁻ᴴeⱼ‖², which a large coefficient among atoms that are far apart rules out.
    fn has_passenger(&mut self, path: &Path<L>, fit: &Fit<T>, size: f64) -> bool {
        let whole = Milestone { dimensions: path.len(), residual: fit.residual };
        let (limit, exact) = (path.goal.negligible(1, whole, size).powi(2), path.goal.rounding(0, size).powi(2));
        let mut doubtful = fit.powers().enumerate().filter(|(_, power)| power * path.least_pivot <= 16.0 * limit);
        limit > exact
            && doubtful.any(|(position, power)| {
                refill(&mut self.correction, path.len(), L::zero());
                self.correction[position] = L::one();
                path.triangle.solve_adjoint(&mut self.correction);
                power <= limit * vector::energy(&self.correction)
            })
    }

    /// The residual norm after each pick, summed from the end so that nothing cancels.
    fn trace_residuals(&mut self, path: &Path<L>, last: f64) {
        refill(&mut self.norms, path.len() + 1, last);
        let mut unexplained = last * last;
        for (norm, coordinate) in self.norms.iter_mut().zip(&path.coordinates).rev() {
            unexplained += coordinate.power() * path.precision.unit.powi(2);
            *norm = unexplained.sqrt();
        }
    }
}
