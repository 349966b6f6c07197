//! Many snapshots in the place of few.
//!
//! If B = CQ and Q has orthonormal rows, then X fits C exactly as XQ fits B, with the same norm for
//! each atom. C has at most as many columns as B has rows.

use super::restore::revised;
use crate::dictionary::Atoms;
use crate::fit::Fit;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, matrix};
use crate::linalg::Orthonormal;
use crate::problem::{Goal, Shape};
use crate::{Scalar, Termination};

pub struct Compressed<T: Scalar> {
    /// The conjugates of Q's rows.
    directions: Orthonormal<T>,
    /// C, in packed columns.
    pub signals: Vec<T>,
    pub goal: Goal,
}

impl<T: Scalar> Compressed<T> {
    /// For packed, safely scaled signals that are not all zero.
    pub fn new(signals: &[T], goal: &Goal) -> Self {
        let Shape { rows, signals: count, .. } = goal.shape;
        let (mut adjoint, mut directions) = (Buffer::zeros(rows * count), Orthonormal::default());
        matrix::write_adjoint(Columns::packed(signals, rows), &mut adjoint, count);
        directions.reset(count);
        let mut compressed = vec![T::zero(); rows * rows];
        for (row, samples) in adjoint.chunks(count).enumerate() {
            directions.candidate().copy_from_slice(samples);
            let (rank, norm) = (directions.len(), vector::norm(samples));
            let rest = directions.orthogonalize(norm);
            let entries = compressed[row..].iter_mut().step_by(rows);
            entries.zip(directions.triangle.next_column()).for_each(|(entry, overlap)| *entry = overlap.conjugate());
            if rest > T::EPS * norm.max(goal.norm / rows as f64) {
                compressed[rank * rows + row] = T::one().times(rest);
                directions.commit(rest);
            }
        }
        compressed.truncate(rows * directions.len());
        let goal = Goal { shape: Shape { signals: directions.len(), ..goal.shape }, ..*goal };
        Self { directions, signals: compressed, goal }
    }

    /// Turns a fit of C into one of the original `signals`. False if rounding has then cost it its target.
    pub fn expand(&self, atoms: Atoms<T>, signals: &[T], goal: &Goal, fit: &mut Fit<T>) -> bool {
        let (len, count, rank) = (fit.support.len(), goal.shape.signals, self.directions.len());
        if len > 0 {
            let mut mixtures = Buffer::zeros(rank * count);
            matrix::write_adjoint(Columns::packed(self.directions.since(0), count), &mut mixtures, rank);
            let compressed = std::mem::replace(&mut fit.coefficients, vec![T::zero(); len * count]);
            matrix::product(Columns::packed(&compressed, len), Columns::packed(&mixtures, rank), &mut fit.coefficients);
        }
        fit.residual = atoms.residual(signals, &fit.support, &fit.coefficients, &mut Buffer::default());
        let claim = fit.termination;
        fit.termination = revised(goal, fit, atoms.store.candidates_of(&fit.support).len());
        !matches!(claim, Termination::ToleranceMet | Termination::ExactFit) || fit.termination == claim
    }
}
