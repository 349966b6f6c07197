//! The least-squares fit on a support that gains and loses atoms (equations 8 and 11).

use super::Goal;
use super::auto::Milestone;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, padded, refill};
use crate::linalg::{Orthonormal, Rotation, deflate, is_dependent};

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
    rotations: Vec<Rotation<T>>,
}

impl<T: Scalar> Basis<T> {
    /// Becomes the empty fit of the packed `signals`.
    pub fn reset(&mut self, signals: &[T], goal: &Goal) {
        self.support.clear();
        self.growths.clear();
        self.q.reset(goal.shape.rows);
        self.inverse_stride = 0;
        self.signals = goal.shape.signals;
        self.residual.assign(signals);
        (self.residual_norm, self.cleaned_at) = (goal.norm, goal.norm);
    }

    pub fn len(&self) -> usize {
        self.support.len()
    }

    pub fn milestone(&self) -> Milestone {
        Milestone { dimensions: self.len(), residual: self.residual_norm }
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
        let len = self.len();
        atoms.write(atom, self.q.candidate());
        let unit = vector::norm(self.q.candidate());
        let norm = self.q.orthogonalize(unit);
        if is_dependent::<T>(norm * norm) {
            return None;
        }
        let growth = self.extend_inverse(norm);
        self.coordinates.resize((len + 1) * self.signals, T::zero());
        let coordinates = &mut self.coordinates[len * self.signals..];
        vector::correlate(Columns::packed(&self.residual, atoms.rows()), self.q.candidate(), coordinates);
        coordinates.iter_mut().for_each(|coordinate| *coordinate = coordinate.conjugate().times(1.0 / norm));
        let gain = coordinates.iter().map(|coordinate| coordinate.power()).sum::<f64>().sqrt();
        (!is_dependent::<T>(growth.powi(-2))).then_some(Proposal { atom, norm, gain, growth })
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

    /// Adds an atom unless it depends on the support, and returns by how much ‖r‖² falls.
    pub fn push(&mut self, atoms: Atoms<T>, atom: usize) -> f64 {
        self.propose(atoms, atom).inspect(|&proposal| self.accept(proposal)).map_or(0.0, |added| added.gain.powi(2))
    }

    /// [`Self::push`] for each of the `list`.
    pub fn push_all(&mut self, atoms: Atoms<T>, list: &[usize]) -> f64 {
        list.iter().map(|&atom| self.push(atoms, atom)).sum()
    }

    /// Deletes the atoms from position `len` on.
    pub fn truncate(&mut self, len: usize) {
        (len..self.len()).rev().for_each(|position| self.remove(position));
    }

    /// Deletes one atom by rotations, in O((m + k)·k).
    pub fn remove(&mut self, position: usize) {
        let (last, stride, signals) = (self.len() - 1, self.inverse_stride, self.signals);
        self.support.remove(position);
        self.q.remove(position, &mut self.rotations);
        for (index, rotation) in (position..).zip(&self.rotations) {
            let (first, second) = self.coordinates[index * signals..][..2 * signals].split_at_mut(signals);
            first.iter_mut().zip(second).for_each(|(x, y)| rotation.turn(x, y));
            let (first, second) = self.inverse[index * stride..][..2 * stride].split_at_mut(stride);
            rotation.turn_vectors(&mut first[..index + 2], &mut second[..index + 2]);
            first.copy_within(position + 1..index + 2, position);
            first[index + 1] = T::zero();
            self.growths[index] = vector::norm(&first[..=index]);
        }
        self.growths.truncate(last);
        let (lost, coordinates) = (self.q.candidate(), &self.coordinates[last * signals..]);
        for (residual, &coordinate) in self.residual.chunks_mut(lost.len()).zip(coordinates) {
            vector::add_scaled(residual, coordinate, lost);
        }
        self.residual_norm = vector::norm(&self.residual);
        self.cleaned_at = self.cleaned_at.max(self.residual_norm);
    }

    /// Makes `support` the support, in its order, and keeps the work for the atoms with which it begins.
    pub fn replace(&mut self, atoms: Atoms<T>, support: &[usize]) {
        // Rotating nearly dependent atoms apart would leave their rounding errors in R⁻¹.
        let sound = self.growths.iter().all(|growth| growth * T::EPS.sqrt() < 0.01);
        let (mut kept, mut deleted) = (0, Vec::new());
        for (position, atom) in self.support.iter().enumerate() {
            if support.get(kept) == Some(atom) && (sound || deleted.is_empty()) {
                kept += 1;
            } else {
                deleted.push(position);
            }
        }
        deleted.into_iter().rev().for_each(|position| self.remove(position));
        self.push_all(atoms, &support[kept..]);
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
}
