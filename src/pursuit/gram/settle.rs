//! What follows a pause: check the estimate, and report or go on.

use super::path::{Path, State};
use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::kernel::{Buffer, refill, vector};
use crate::problem::Block;
use crate::problem::auto::{Milestone, Review};
use crate::{Scalar, Termination};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Done,
    Resume,
    Declined,
}

#[derive(Default)]
pub struct Settler<T: Scalar> {
    residual: Buffer<T>,
    atom: Buffer<T>,
    correction: Vec<T>,
    norms: Vec<f64>,
}

impl<T: Scalar> Settler<T> {
    /// Checks the paused path of the block's goal `index`.
    pub fn settle(&mut self, block: &Block<T>, index: usize, path: &mut Path<T>, fit: &mut Fit<T>) -> Outcome {
        let (atoms, signal) = (block.atoms(index), block.samples(index));
        if path.state == State::Declined {
            return Outcome::Declined;
        }
        let (goal, len) = (&path.goal, path.len());
        fit.reset(goal.norm);
        fit.support.extend(path.picks().iter().map(|pick| pick.atom));
        std::mem::swap(&mut fit.coefficients, &mut path.coefficients);
        let (mut energy, mut least) = (0.0, f64::INFINITY);
        for power in fit.powers() {
            (energy, least) = (energy + power, if power < least { power } else { least });
        }
        let size = energy.sqrt();
        let (target, negligible) = (goal.target(len, size), goal.rounding(0, size).powi(2) / path.least_pivot);
        let suspect = 4096.0 * negligible;

        // The estimate is off by about ε(‖b‖² + ‖x‖²), which must be little beside ‖b‖·‖r‖.
        let unexplained = path.unexplained;
        fit.residual = unexplained.max(0.0).sqrt();
        let accurate = goal.norm * goal.norm + energy <= 64.0 * goal.norm * fit.residual;
        let decisive = (unexplained - target * target).abs() * path.least_pivot > path.slack;
        let coherent = path.least_pivot < 0.02;
        if !(accurate && decisive) || coherent || least <= suspect {
            fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
            let nearly_exact =
                fit.residual > target && fit.residual * path.least_pivot < 64.0 * goal.rounding(len, size);
            let doubtful = least <= suspect && fit.powers().any(|power| power > negligible && power <= suspect);
            if (coherent || nearly_exact || doubtful) && !self.refine(atoms, signal, path, size, fit) {
                return Outcome::Declined;
            }
        }

        let open = !goal.is_met(fit.residual, len, || size) && path.state != State::Stalled;
        if open && len < path.checkpoint {
            path.anchor(fit.residual);
            path.state = State::Running;
            return Outcome::Resume;
        } else if goal.auto {
            self.trace_residuals(path, fit.residual);
            let problem = block.problem(index);
            let milestones =
                self.norms.iter().enumerate().map(|(dimensions, &residual)| Milestone { dimensions, residual });
            match problem.review(milestones, open.then_some(&mut || problem.residual_of(fit))) {
                Review::Continue(checkpoint) => (path.checkpoint, path.state) = (checkpoint, State::Running),
                Review::Settle(goal) => path.start(&goal),
            }
            return Outcome::Resume;
        }
        if goal.leaves_noise && self.has_passenger(path, fit, size) {
            return Outcome::Declined;
        }
        if block.traced {
            self.trace_residuals(path, fit.residual);
            fit.trace.picks.clone_from(&fit.support);
            fit.trace.residuals.clone_from(&self.norms);
        }
        if least <= suspect && !self.drop_passengers(atoms, signal, negligible, target, fit) {
            return Outcome::Declined;
        }
        let stalled = path.state == State::Stalled;
        let otherwise = if stalled { Termination::PenaltyReached } else { goal.at_checkpoint(len) };
        fit.termination = goal.verdict(fit.residual, fit.support.len(), size, otherwise);
        Outcome::Done
    }

    /// Whether the other atoms, refitted, would leave little more than they do with some atom. That
    /// is |xⱼ|²/‖R⁻ᴴeⱼ‖², which a large coefficient among atoms that are far apart rules out.
    fn has_passenger(&mut self, path: &Path<T>, fit: &Fit<T>, size: f64) -> bool {
        let whole = Milestone { dimensions: path.len(), residual: fit.residual };
        let (limit, exact) = (path.goal.negligible(1, whole, size).powi(2), path.goal.rounding(0, size).powi(2));
        let mut doubtful = fit.powers().enumerate().filter(|(_, power)| power * path.least_pivot <= 16.0 * limit);
        limit > exact
            && doubtful.any(|(position, power)| {
                refill(&mut self.correction, path.len(), T::zero());
                self.correction[position] = T::one();
                path.triangle.solve_adjoint(&mut self.correction);
                power <= limit * vector::energy(&self.correction)
            })
    }

    /// Corrects x by (RᴴR)⁻¹Aᴴr, which restores the accuracy of QR; false if that does not converge.
    fn refine(&mut self, atoms: Atoms<T>, signal: &[T], path: &Path<T>, size: f64, fit: &mut Fit<T>) -> bool {
        for _ in 0..3 {
            let (len, rows) = (fit.support.len(), atoms.rows());
            self.correction.resize(fit.coefficients.len(), T::zero());
            for (position, &atom) in fit.support.iter().enumerate() {
                atoms.write(atom, self.atom.reuse(rows));
                let entries = self.correction[position..].iter_mut().step_by(len).zip(self.residual.chunks(rows));
                entries.for_each(|(entry, residual)| *entry = vector::dot(&self.atom, residual));
            }
            for correction in self.correction.chunks_mut(len.max(1)) {
                path.triangle.solve_adjoint(correction);
                path.triangle.solve(correction);
            }
            vector::add_scaled(&mut fit.coefficients, T::one(), &self.correction);
            fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
            if vector::energy(&self.correction) <= T::EPS * size * size {
                return true;
            }
        }
        false
    }

    /// The residual norm after each pick, summed from the end so that nothing cancels.
    fn trace_residuals(&mut self, path: &Path<T>, last: f64) {
        refill(&mut self.norms, path.len() + 1, last);
        let mut unexplained = last * last;
        for (norm, pick) in self.norms.iter_mut().zip(path.picks()).rev() {
            unexplained += pick.coordinate.power();
            *norm = unexplained.sqrt();
        }
    }

    /// Leaves out the coefficients whose square is `negligible`; false if the others need a refit.
    fn drop_passengers(
        &mut self,
        atoms: Atoms<T>,
        signal: &[T],
        negligible: f64,
        target: f64,
        fit: &mut Fit<T>,
    ) -> bool {
        if !fit.drop_up_to(negligible) {
            return true;
        }
        let before = fit.residual;
        fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
        fit.residual <= if before <= target { target } else { before * (1.0 + T::EPS.sqrt()) }
    }
}
