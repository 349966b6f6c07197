//! A dictionary's restriction to the observed rows of one signal.

use std::cell::{RefCell, RefMut};

use super::store::Source;
use super::{Store, gain};
use crate::Scalar;
use crate::kernel::{Buffer, padded, refill, vector};

#[derive(Default)]
pub struct Mask<T: Scalar> {
    /// The observed rows, in ascending order.
    pub rows: Vec<usize>,
    /// The reciprocal norms of the stored columns over those rows, padded.
    pub gains: Vec<T::Part>,
    full: RefCell<Buffer<T>>,
    scratch: Vec<T::Part>,
}

impl<T: Scalar> Mask<T> {
    /// Lists the observed rows.
    pub fn observe(&mut self, observed: &[bool]) {
        // Without a branch, which a random mask would mispredict half of the time.
        self.rows.resize(observed.len(), 0);
        let mut count = 0;
        for (row, &observed) in observed.iter().enumerate() {
            self.rows[count] = row;
            count += usize::from(observed);
        }
        self.rows.truncate(count);
    }

    /// Finds the gains for the rows that were just observed.
    pub fn normalize(&mut self, store: &Store<T>, observed: &[bool]) {
        refill(&mut self.gains, padded(store.count), T::Part::default());
        match &store.source {
            Source::Dense(dense) => {
                dense.observed_energies(&self.rows, &mut self.scratch, &mut self.gains);
                vector::invert_roots(&mut self.gains);
            }
            Source::Operator(operator) => {
                let norms = operator.column_norms(Some(observed));
                self.gains[..store.count].iter_mut().zip(norms).for_each(|(out, norm)| *out = gain(norm));
            }
        }
        self.full.get_mut().reuse(store.rows);
    }

    /// Scratch of a whole signal's length, with `x` in the observed rows and zeros elsewhere.
    pub fn spread(&self, x: &[T]) -> RefMut<'_, Buffer<T>> {
        let mut full = self.full.borrow_mut();
        full.fill(T::zero());
        vector::scatter(&self.rows, x, &mut full);
        full
    }

    /// The observed rows of `full`.
    pub fn gather(&self, full: &[T], out: &mut [T]) {
        out.iter_mut().zip(&self.rows).for_each(|(out, &row)| *out = full[row]);
    }
}
