//! The one trait behind every kind of column: dense, sparse or computed.

use std::sync::Arc;

use super::dense::Dense;
use super::{Nonzeros, Operator};
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Real, matrix, padded};

/// An [`Operator`], with the operations that a kind of storage may do faster.
pub trait Backend<T: Scalar>: Operator<T> {
    /// AᴴX, into padded columns.
    fn correlate_all(&self, x: Columns<T>, out: &mut [T]) {
        let count = self.shape().1;
        for (signal, out) in out.chunks_mut(padded(count)).enumerate() {
            self.adjoint(x.column(signal), &mut out[..count]);
            out[count..].fill(T::zero());
        }
    }

    /// Adds the listed columns to `out`, each times its weight.
    fn add_columns(&self, atoms: &[usize], weights: &[T], out: &mut [T]) {
        let (rows, count) = self.shape();
        if atoms.iter().map(|&atom| self.span(atom).len()).sum::<usize>() <= rows + count {
            return add_spans(self, atoms, weights, 0, out);
        }
        let (mut x, mut sum) = (vec![T::zero(); count], vec![T::zero(); rows]);
        atoms.iter().zip(weights).for_each(|(&atom, &weight)| x[atom] += weight);
        self.apply(&x, &mut sum);
        vector::add_scaled(out, T::one(), &sum);
    }

    /// The entries of a sparse matrix.
    fn nonzeros(&self) -> Option<Nonzeros<'_, T>> {
        None
    }
}

/// [`Backend::add_columns`] one column at a time, for an `out` that starts at row `first`.
pub fn add_spans<T: Scalar>(
    columns: &(impl Operator<T> + ?Sized),
    atoms: &[usize],
    weights: &[T],
    first: usize,
    out: &mut [T],
) {
    let mut column = Vec::new();
    for (&atom, &weight) in atoms.iter().zip(weights) {
        let span = columns.span(atom);
        column.resize(span.len(), T::zero());
        columns.column(atom, &mut column);
        vector::add_scaled(&mut out[span.start.saturating_sub(first)..][..span.len()], weight, &column);
    }
}

impl<T: Scalar> Backend<T> for Arc<dyn Operator<T>> {}

impl<T: Scalar> Backend<T> for Dense<T> {
    fn correlate_all(&self, x: Columns<T>, out: &mut [T]) {
        self.correlate(x, out);
    }

    fn add_columns(&self, atoms: &[usize], weights: &[T], out: &mut [T]) {
        vector::add_combination(out, self.columns(), Some(atoms), weights);
    }
}

impl<T: Scalar> Operator<T> for Dense<T> {
    fn shape(&self) -> (usize, usize) {
        (self.columns().rows, self.columns().count())
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        vector::add_combination(y, self.columns(), None, x);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        vector::correlate(self.columns(), y, x);
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let (rows, count) = self.shape();
        let weight = |part: usize| T::Part::from(u8::from(observed.is_none_or(|observed| observed[part / T::PARTS])));
        let weights: Vec<T::Part> = (0..rows * T::PARTS).map(weight).collect();
        let parts = Columns::packed(bytemuck::cast_slice(self.columns().data), weights.len());
        let mut energies = vec![T::Part::default(); count];
        matrix::energies(parts, Some(&weights), &mut energies);
        energies.iter().map(|energy| energy.wide().sqrt()).collect()
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        out.copy_from_slice(self.columns().column(atom));
    }
}
