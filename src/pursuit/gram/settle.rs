//! What follows a pause: check the estimate, and report or go on.

use super::path::{Path, State};
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::goal::Review;
use crate::kernel::{Buffer, refill, vector};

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

/// The squared norm of each atom's coefficients.
#[inline]
fn powers<T: Scalar>(fit: &Fit<T>) -> impl Iterator<Item = f64> {
    let (len, x) = (fit.support.len(), &fit.coefficients);
    (0..len).map(move |position| {
        let (mut at, mut power) = (position + len, x[position].power());
        while at < x.len() {
            (at, power) = (at + len, power + x[at].power());
        }
        power
    })
}

impl<T: Scalar> Settler<T> {
    pub fn settle(
        &mut self,
        atoms: Atoms<T>,
        signal: &[T],
        traced: bool,
        path: &mut Path<T>,
        fit: &mut Fit<T>,
    ) -> Outcome {
        if path.state == State::Declined {
            return Outcome::Declined;
        }
        let (goal, len) = (&path.goal, path.len());
        fit.reset(goal.norm);
        fit.support.extend(path.picks().iter().map(|pick| pick.atom));
        std::mem::swap(&mut fit.coefficients, &mut path.coefficients);
        let (mut energy, mut least) = (0.0, f64::INFINITY);
        for power in powers(fit) {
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
            let doubtful = least <= suspect && powers(fit).any(|power| power > negligible && power <= suspect);
            if (coherent || nearly_exact || doubtful) && !self.refine(atoms, signal, path, size, fit) {
                return Outcome::Declined;
            }
        }

        let open = fit.residual > target && path.state != State::Stalled;
        if open && len < path.checkpoint {
            path.anchor(fit.residual);
            path.state = State::Running;
            return Outcome::Resume;
        } else if goal.auto {
            self.trace_residuals(path, fit.residual);
            match goal.review(&self.norms, open) {
                Review::Continue(checkpoint) => (path.checkpoint, path.state) = (checkpoint, State::Running),
                Review::Settle(goal) => path.start(&goal),
            }
            return Outcome::Resume;
        }
        if traced {
            self.trace_residuals(path, fit.residual);
            fit.trace.picks.clone_from(&fit.support);
            fit.trace.residuals.clone_from(&self.norms);
        }
        if least <= suspect && !self.drop_passengers(atoms, signal, negligible, target, fit) {
            return Outcome::Declined;
        }
        fit.termination = goal.verdict(fit.residual, fit.support.len(), size, goal.at_checkpoint(len));
        Outcome::Done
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
        self.norms.clear();
        self.norms.extend(powers(fit));
        if self.norms.iter().all(|&power| power > negligible) {
            return true;
        }
        let mut kept = self.norms.iter().map(|&power| power > negligible).cycle();
        fit.support.retain(|_| kept.next() == Some(true));
        fit.coefficients.retain(|_| kept.next() == Some(true));
        let before = fit.residual;
        fit.residual = atoms.residual(signal, &fit.support, &fit.coefficients, &mut self.residual);
        fit.residual <= if before <= target { target } else { before * (1.0 + T::EPS.sqrt()) }
    }
}
