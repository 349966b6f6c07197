//! Coordinate descent for ℓ1. Weighted steps only approach zero and cannot leave it; a sweep sets
//! exact zeros and revives atoms, so that the Lasso's optimality conditions come to hold.

use super::iterate::Iterate;
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, refill};
use crate::problem::Problem;

/// The most atoms that one sweep revives.
const REVIVED: usize = 8;

#[derive(Default)]
pub struct CoordinateSweep<T: Scalar> {
    residual: Buffer<T>,
    atom: Buffer<T>,
    /// Every atom, with its correlations in the place of coefficients.
    correlations: Iterate<T>,
    positions: Vec<usize>,
    before: Iterate<T>,
    row: Vec<T>,
}

impl<T: Scalar> CoordinateSweep<T> {
    /// Minimizes ‖Ax − b‖² + slope·Σ|x| over each atom in turn; returns the largest change.
    pub fn run(&mut self, problem: &Problem<T>, slope: f64, revive: bool, iterate: &mut Iterate<T>) -> f64 {
        let (atoms, signals, threshold) = (problem.atoms, problem.goal.shape.signals, slope / 2.0);
        atoms.residual(problem.signals, &iterate.active, &iterate.x, &mut self.residual);
        if revive {
            self.revive(problem, threshold, iterate);
        }
        let (len, mut largest_change) = (iterate.len(), 0.0_f64);
        self.row.resize(signals, T::zero());
        for (position, &atom) in iterate.active.iter().enumerate() {
            atoms.write(atom, self.atom.reuse(atoms.rows()));
            vector::correlate(Columns::packed(&self.residual, atoms.rows()), &self.atom, &mut self.row);
            let old = iterate.x[position..].iter().step_by(len);
            self.row.iter_mut().zip(old).for_each(|(target, &old)| *target = target.conjugate() + old);
            let kept = (1.0 - threshold / vector::norm(&self.row)).max(0.0);
            for (change, x) in self.row.iter_mut().zip(iterate.x[position..].iter_mut().step_by(len)) {
                let new = change.times(kept);
                *change = new - std::mem::replace(x, new);
            }
            vector::subtract_outer(&mut self.residual, &self.atom, &self.row);
            largest_change = largest_change.max(vector::norm(&self.row));
        }
        largest_change
    }

    /// Adds, at zero, the atoms that most exceed the threshold.
    fn revive(&mut self, problem: &Problem<T>, threshold: f64, iterate: &mut Iterate<T>) {
        let (stride, signals, all) = (problem.atoms.stride(), problem.goal.shape.signals, &mut self.correlations);
        all.active.resize(stride, 0);
        all.x.resize(stride * signals, T::zero());
        problem.atoms.correlate(&self.residual, &mut all.x);
        all.measure();
        iterate.active.iter().for_each(|&atom| all.magnitudes[atom] = 0.0);
        all.largest(REVIVED, &mut self.positions);
        self.positions.retain(|&atom| all.magnitudes[atom] > threshold * (1.0 + 8.0 * T::EPS));

        self.before.copy_from(iterate);
        iterate.active.extend(&self.positions);
        iterate.active.sort_unstable();
        let len = iterate.len();
        refill(&mut iterate.x, len * signals, T::zero());
        for (index, &x) in self.before.x.iter().enumerate() {
            let (signal, atom) = (index / self.before.len(), self.before.active[index % self.before.len()]);
            iterate.x[signal * len + iterate.active.partition_point(|&other| other < atom)] = x;
        }
    }
}
