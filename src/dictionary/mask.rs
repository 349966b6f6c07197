//! A dictionary's restriction to the observed rows of one signal.

use std::cell::{RefCell, RefMut};

use super::store::Source;
use super::{Store, write_gains};
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, padded};

#[derive(Default)]
pub struct Mask<T: Scalar> {
    /// The observed rows, in ascending order.
    pub rows: Vec<usize>,
    /// For each part of each row, one if it is observed and zero if not.
    pub weights: Vec<T::Part>,
    /// The reciprocal norms of the stored columns over those rows, padded. A column counts as zero
    /// if less than [`Real::FAINTEST`] of it is observed.
    pub gains: Buffer<T::Part>,
    full: RefCell<Buffer<T>>,
}

impl<T: Scalar> Mask<T> {
    /// Notes which rows are observed.
    #[inline]
    pub fn observe(&mut self, observed: &[bool]) {
        self.rows.resize(observed.len(), 0);
        self.weights.resize(observed.len() * T::PARTS, T::Part::default());
        // Without a branch, which a random mask would mispredict half of the time.
        let (rows, mut count) = (&mut self.rows[..], 0);
        for (row, (&observed, weights)) in observed.iter().zip(self.weights.chunks_exact_mut(T::PARTS)).enumerate() {
            rows[count] = row;
            count += usize::from(observed);
            weights.fill(T::Part::from(u8::from(observed)));
        }
        self.rows.truncate(count);
    }

    /// Finds the gains for the rows that were just observed. `by_rows` allows for building Aᴴ.
    pub fn normalize(&mut self, store: &Store<T>, observed: &[bool], by_rows: bool) {
        let gains = self.gains.filled(padded(store.count), T::Part::default());
        match &store.source {
            Source::Dense(dense) => {
                if by_rows && let Some(adjoint) = dense.adjoint() {
                    vector::add_powers_of(gains, adjoint, &self.rows);
                } else {
                    let parts = Columns::packed(bytemuck::cast_slice(dense.columns().data), self.weights.len());
                    matrix::energies(parts, Some(&self.weights), &mut gains[..store.count]);
                }
                vector::invert_roots(gains, &store.gains, 1.0 / T::Part::FAINTEST);
            }
            Source::Operator(operator) => {
                let mut norms = operator.column_norms(Some(observed));
                for (norm, whole) in norms.iter_mut().zip(&store.norms) {
                    *norm = if *norm >= T::Part::FAINTEST * whole { *norm } else { 0.0 };
                }
                write_gains(&norms, &mut gains[..store.count]);
            }
        }
    }

    /// Scratch of a whole signal's length, with `x` in the observed rows and zeros elsewhere.
    pub fn spread(&self, x: &[T]) -> RefMut<'_, Buffer<T>> {
        let mut full = self.full.borrow_mut();
        vector::scatter(&self.rows, x, full.filled(self.weights.len() / T::PARTS, T::zero()));
        full
    }

    /// The observed rows of `full`.
    #[inline]
    pub fn gather(&self, full: &[T], out: &mut [T]) {
        out.iter_mut().zip(&self.rows).for_each(|(out, &row)| *out = full[row]);
    }
}
