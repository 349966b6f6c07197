//! The signals that go through the inner-product route together.

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Scalar;
use crate::dictionary::{Atoms, Gram, Mask, Store};
use crate::goal::Goal;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, matrix, padded};

#[derive(Clone, Copy)]
pub struct Block<'a, T: Scalar> {
    pub store: &'a Store<T>,
    /// One for each goal, or none.
    pub masks: &'a [Mask<T>],
    /// Without a table, each column of G is computed when its atom is picked.
    pub gram: Option<Gram<'a, T>>,
    /// Whole columns. Under a mask, the observed samples come first in theirs.
    pub signals: &'a [T],
    /// One for each signal, or one for all if they share a support.
    pub goals: &'a [Goal],
}

impl<'a, T: Scalar> Block<'a, T> {
    /// The length of a column of correlations.
    #[inline]
    pub fn stride(&self) -> usize {
        padded(self.store.count)
    }

    /// The atoms as goal `index` sees them.
    #[inline]
    pub fn atoms(&self, index: usize) -> Atoms<'a, T> {
        Atoms { store: self.store, mask: self.masks.get(index) }
    }

    /// The samples of goal `index`.
    #[inline]
    pub fn samples(&self, index: usize) -> &'a [T] {
        let shape = self.goals[index].shape;
        &self.signals[index * self.store.rows..][..shape.rows * shape.signals]
    }

    /// Aᴴb for every signal, into padded columns. `spread` has zeros for the missing samples.
    pub fn correlate(&self, spread: &[T], out: &mut [T]) {
        if self.shares_a_product(self.masks.iter()) {
            self.correlate_spread(0..self.masks.len(), spread, out);
        } else if self.masks.is_empty() {
            self.atoms(0).correlate(self.signals, out);
        } else {
            let columns = out.chunks_mut(self.stride()).enumerate();
            columns.for_each(|(index, out)| self.atoms(index).correlate(self.samples(index), out));
        }
    }

    /// For each (goal, atom), that atom's column of the goal's own G, into padded columns.
    #[inline(always)]
    pub fn gram_columns(&self, picks: &[(usize, usize)], scratch: &mut Buffer<T>, out: &mut [T]) {
        let rows = self.store.rows;
        if self.masks.is_empty() {
            return self.atoms(0).gram_columns(picks.iter().map(|pick| pick.1), scratch, out);
        }
        let shared = self.shares_a_product(picks.iter().map(|pick| &self.masks[pick.0]));
        let Some(dense) = self.store.dense().filter(|_| shared) else {
            let columns = picks.iter().zip(out.chunks_mut(self.stride()));
            return columns.for_each(|(&(index, atom), out)| self.atoms(index).gram_columns([atom], scratch, out));
        };
        let spread = scratch.reuse(picks.len() * rows);
        for (&(index, atom), unit) in picks.iter().zip(spread.chunks_exact_mut(rows)) {
            let (mask, stored) = (&self.masks[index], cast_slice::<T, T::Part>(dense.columns().column(atom)));
            let (entries, gain) = (stored.iter().zip(&mask.weights), mask.gain(self.store, atom));
            cast_slice_mut(unit).iter_mut().zip(entries).for_each(|(out, (&a, &weight))| *out = a * weight * gain);
        }
        self.correlate_spread(picks.iter().map(|pick| pick.0), spread, out);
    }

    /// Whether one product over all rows beats one for each mask over its observed rows.
    #[inline(always)]
    fn shares_a_product(&self, masks: impl ExactSizeIterator<Item = &'a Mask<T>>) -> bool {
        let (count, rows) = (masks.len(), self.store.rows);
        count >= 4 && (rows <= 24 || 5 * masks.map(|mask| mask.rows.len()).sum::<usize>() >= 2 * count * rows)
    }

    #[inline(always)]
    fn correlate_spread(&self, goals: impl Iterator<Item = usize>, spread: &[T], out: &mut [T]) {
        let spread = Columns::packed(spread, self.store.rows);
        match self.store.adjoint() {
            Some(adjoint) => matrix::product(adjoint, spread, out),
            None => self.store.correlate_all(spread, out),
        }
        let columns = goals.zip(out.chunks_exact_mut(self.stride()));
        vector::weigh_each(columns.map(|(index, out)| (out, self.masks[index].gains(self.store))));
    }
}
