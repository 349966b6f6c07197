//! The least-squares fit on a growing support (equations 8 and 11).

use super::orthonormal::{Orthonormal, deflate};
use super::{Elimination, Problem};
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, padded, refill};

/// What adding an atom would do.
#[derive(Clone, Copy)]
pub struct Proposal {
    atom: usize,
    norm: f64,
    /// The norm of the part of the residual that it explains.
    pub gain: f64,
    /// The coefficients change by this many times the gain.
    pub growth: f64,
}

/// The support's atoms as QR, and the signals as QZ plus a residual.
#[derive(Default)]
pub struct Basis<T: Scalar> {
    pub support: Vec<usize>,
    pub q: Orthonormal<T>,
    /// R⁻¹, in columns that lie `inverse_stride` apart.
    inverse: Buffer<T>,
    inverse_stride: usize,
    /// The growth of each atom of the support.
    pub growths: Vec<f64>,
    /// QᴴB, atom by atom.
    coordinates: Vec<T>,
    signals: usize,
    pub residual: Buffer<T>,
    pub residual_norm: f64,
    /// The residual norm when rounding errors along Q were last removed.
    cleaned_at: f64,
    scratch: Buffer<T>,
    overlaps: Vec<T>,
}

impl<T: Scalar> Basis<T> {
    pub fn reset(&mut self, problem: &Problem<T>) {
        self.support.clear();
        self.growths.clear();
        self.q.reset(problem.atoms.rows());
        self.inverse_stride = 0;
        self.signals = problem.goal.shape.signals;
        self.residual.assign(problem.signals);
        (self.residual_norm, self.cleaned_at) = (problem.goal.norm, problem.goal.norm);
    }

    pub fn len(&self) -> usize {
        self.support.len()
    }

    /// Each signal's coordinate along basis vector `index`.
    pub fn coordinates(&self, index: usize) -> &[T] {
        &self.coordinates[index * self.signals..][..self.signals]
    }

    /// Column `index` of R⁻¹, down to the diagonal.
    pub fn inverse_column(&self, index: usize) -> &[T] {
        &self.inverse[index * self.inverse_stride..][..=index]
    }

    /// The squared distance of an atom from the span of the support.
    pub fn remaining(&mut self, atoms: Atoms<T>, atom: usize) -> f64 {
        atoms.write(atom, self.scratch.reuse(atoms.rows()));
        deflate(self.q.since(0), &mut self.scratch, &mut self.overlaps);
        vector::energy(&self.scratch)
    }

    /// Tries an atom; `None` if it depends on the support, to rounding.
    pub fn propose(&mut self, atoms: Atoms<T>, atom: usize) -> Option<Proposal> {
        let (len, dependent) = (self.len(), 32.0 * T::EPS);
        atoms.write(atom, self.q.candidate());
        let unit = vector::norm(self.q.candidate());
        let norm = self.q.orthogonalize(unit);
        if norm.is_nan() || norm <= dependent {
            return None;
        }
        let growth = self.extend_inverse(norm);
        self.coordinates.resize((len + 1) * self.signals, T::zero());
        let coordinates = &mut self.coordinates[len * self.signals..];
        vector::correlate(Columns::packed(&self.residual, atoms.rows()), self.q.candidate(), coordinates);
        coordinates.iter_mut().for_each(|coordinate| *coordinate = coordinate.conjugate().times(1.0 / norm));
        let gain = coordinates.iter().map(|coordinate| coordinate.power()).sum::<f64>().sqrt();
        (growth * dependent < 1.0).then_some(Proposal { atom, norm, gain, growth })
    }

    /// Writes the next column of R⁻¹ and returns its norm.
    fn extend_inverse(&mut self, diagonal: f64) -> f64 {
        let len = self.len();
        if len == self.inverse_stride {
            let (old, stride) = (self.inverse_stride, padded(len + len / 2 + 1));
            self.inverse.resize(stride * stride);
            for index in (0..len).rev() {
                self.inverse.copy_within(index * old..(index + 1) * old, index * stride);
                self.inverse[index * stride..][old..stride].fill(T::zero());
            }
            self.inverse_stride = stride;
        }
        let (stride, rows) = (self.inverse_stride, (len + 1).next_multiple_of(16));
        let (earlier, column) = self.inverse.split_at_mut(len * stride);
        column[..stride].fill(T::zero());
        column[len] = -T::one();
        let earlier = Columns { data: &*earlier, rows, stride };
        vector::add_combination(&mut column[..rows], earlier, None, self.q.triangle.next_column());
        vector::scale(&mut column[..rows], -1.0 / diagonal);
        vector::norm(&column[..rows])
    }

    /// Adds the atom that was proposed last.
    pub fn accept(&mut self, proposal: Proposal) {
        let index = self.len();
        self.q.commit(proposal.norm);
        self.support.push(proposal.atom);
        self.growths.push(proposal.growth);
        vector::subtract_outer(&mut self.residual, self.q.since(index), &self.coordinates[index * self.signals..]);
        self.residual_norm = vector::norm(&self.residual);
        if self.residual_norm < self.cleaned_at / 16.0 {
            self.clean();
        }
    }

    /// Rounding leaves parts of the residual along Q, which matter once the rest has shrunk.
    fn clean(&mut self) {
        for (signal, residual) in self.residual.chunks_mut(self.q.rows).enumerate() {
            deflate(self.q.since(0), residual, &mut self.overlaps);
            let coordinates = self.coordinates[signal..].iter_mut().step_by(self.signals);
            coordinates.zip(&self.overlaps).for_each(|(coordinate, &negated)| *coordinate -= negated);
        }
        self.residual_norm = vector::norm(&self.residual);
        self.cleaned_at = self.residual_norm;
    }

    /// Adds an atom unless it depends on the support.
    pub fn push(&mut self, atoms: Atoms<T>, atom: usize) {
        if let Some(proposal) = self.propose(atoms, atom) {
            self.accept(proposal);
        }
    }

    /// Makes `support` the support, and keeps the work for the atoms with which both begin.
    pub fn replace(&mut self, atoms: Atoms<T>, support: &[usize]) {
        let shared = self.support.iter().zip(support).take_while(|(old, new)| old == new).count();
        for index in shared..self.len() {
            let (vector, coordinates) =
                (&self.q.since(index)[..atoms.rows()], &self.coordinates[index * self.signals..]);
            for (residual, &coordinate) in self.residual.chunks_mut(atoms.rows()).zip(coordinates) {
                vector::add_scaled(residual, coordinate, vector);
            }
        }
        self.support.truncate(shared);
        self.growths.truncate(shared);
        self.q.triangle.truncate(shared);
        self.residual_norm = vector::norm(&self.residual);
        self.cleaned_at = self.cleaned_at.max(self.residual_norm);
        support[shared..].iter().for_each(|&atom| self.push(atoms, atom));
    }

    /// Writes the least-squares coefficients, signal by signal, and returns their norm.
    pub fn solve(&self, coefficients: &mut Vec<T>) -> f64 {
        refill(coefficients, self.len() * self.signals, T::zero());
        for (signal, x) in coefficients.chunks_mut(self.len().max(1)).enumerate() {
            x.iter_mut().enumerate().for_each(|(index, x)| *x = self.coordinates(index)[signal]);
            self.q.triangle.solve(x);
        }
        vector::norm(coefficients)
    }

    /// Drops the passengers, then reports the fit with its true residual. Returns ‖x‖.
    pub fn conclude(&mut self, problem: &Problem<T>, elimination: &mut Elimination<T>, fit: &mut Fit<T>) -> f64 {
        let mut size = self.solve(&mut fit.coefficients);
        let negligible = problem.goal.rounding(0, size);
        // Removing an atom costs at least its coefficient over the norm of R⁻¹.
        let safe = negligible.powi(2) * self.growths.iter().map(|growth| growth * growth).sum::<f64>();
        if fit.coefficients.iter().any(|coefficient| coefficient.power() <= safe) {
            elimination.start(self);
            elimination.remove_cheaper_than(negligible);
            self.replace(problem.atoms, &elimination.support);
            size = self.solve(&mut fit.coefficients);
            // Beside far larger ones, a coefficient that is needed can still cancel to nothing.
            while let Some(unused) = (0..self.len())
                .find(|&position| fit.coefficients[position..].iter().step_by(self.len()).all(|x| *x == T::zero()))
            {
                fit.support.clone_from(&self.support);
                fit.support.remove(unused);
                self.replace(problem.atoms, &fit.support);
                size = self.solve(&mut fit.coefficients);
            }
        }
        fit.support.clone_from(&self.support);
        fit.residual = problem.atoms.residual(problem.signals, &fit.support, &fit.coefficients, &mut self.scratch);
        size
    }
}
