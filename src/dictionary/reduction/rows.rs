//! The observed rows of a dictionary, as a dictionary of their own.

use std::ops::Range;
use std::sync::Arc;

use crate::dictionary::mask::{positions_within, write_observed};
use crate::dictionary::{Atoms, Backend, Mask, Store};
use crate::kernel::{Buffer, Real, vector};
use crate::{Error, Operator, Scalar};

struct Observed<T: Scalar> {
    whole: Arc<Store<T>>,
    observed: Vec<bool>,
    rows: Vec<usize>,
}

impl<T: Scalar> Store<T> {
    /// The columns on the `observed` rows. As under a [`Mask`], one that is too faint there is zero.
    pub fn on_rows(self: &Arc<Self>, observed: &[bool]) -> Result<Self, Error> {
        let mut mask = Mask::default();
        mask.observe(observed);
        mask.normalize(self, observed)?;
        let gains = Atoms { store: self, mask: Some(&mask) }.gains()[..self.count].iter().map(|gain| gain.wide());
        let store = if let Some(dense) = self.dense() {
            let mut matrix = nalgebra::DMatrix::zeros(mask.rows.len(), self.count);
            let columns = matrix.as_mut_slice().chunks_mut(mask.rows.len()).zip(gains).enumerate();
            let heard = columns.filter(|(_, (_, gain))| *gain > 0.0);
            heard.for_each(|(atom, (out, _))| mask.gather(dense.columns().column(atom), out));
            Self::from_matrix(matrix)?
        } else {
            let norms = gains.map(|gain| if gain > 0.0 { 1.0 / gain } else { 0.0 }).collect();
            Self::new(Arc::new(Observed { whole: self.clone(), observed: observed.to_vec(), rows: mask.rows }), norms)
        };
        Ok(store.shifted_by(self.shifts.clone()))
    }
}

impl<T: Scalar> Observed<T> {
    fn gather(&self, full: &[T]) -> impl Iterator<Item = T> {
        self.rows.iter().map(|&row| full[row])
    }
}

impl<T: Scalar> Operator<T> for Observed<T> {
    fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.whole.count)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        let mut full = vec![T::zero(); self.whole.rows];
        self.whole.columns().apply(x, &mut full);
        y.iter_mut().zip(self.gather(&full)).for_each(|(y, sample)| *y = sample);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        let mut full = vec![T::zero(); self.whole.rows];
        vector::scatter(&self.rows, y, &mut full);
        self.whole.columns().adjoint(&full, x);
    }

    fn span(&self, atom: usize) -> Range<usize> {
        positions_within(&self.rows, &self.whole.span(atom))
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        write_observed(&self.whole, atom, &self.rows, &mut Buffer::default(), out);
    }

    /// No mask is ever laid over these rows.
    fn column_products(&self, pairs: &[(usize, usize)], _: Option<&[bool]>) -> Vec<T> {
        self.whole.columns().column_products(pairs, Some(&self.observed))
    }
}

impl<T: Scalar> Backend<T> for Observed<T> {
    fn add_columns(&self, atoms: &[usize], weights: &[T], out: &mut [T]) {
        let mut full = vec![T::zero(); self.whole.rows];
        self.whole.columns().add_columns(atoms, weights, &mut full);
        out.iter_mut().zip(self.gather(&full)).for_each(|(out, sample)| *out += sample);
    }
}
