//! The two-dimensional DCT: one transform down the columns of a picture and one across its rows.

use super::dct::Dct;
use crate::kernel::vector;
use crate::{Operator, Scalar};

pub struct Separable<T: Scalar> {
    down: Dct<T>,
    across: Dct<T>,
}

impl<T: Scalar> Separable<T> {
    pub fn new(down: Dct<T>, across: Dct<T>) -> Self {
        Self { down, across }
    }
}

/// Maps each column of `from`, of length `len`, to one of length `mapped`, and returns those as rows.
fn map_and_transpose<V: Copy + Default>(from: &[V], len: usize, mapped: usize, map: impl Fn(&[V], &mut [V])) -> Vec<V> {
    let count = from.len() / len;
    let (mut column, mut out) = (vec![V::default(); mapped], vec![V::default(); mapped * count]);
    for (index, from) in from.chunks(len).enumerate() {
        map(from, &mut column);
        out[index..].iter_mut().step_by(count).zip(&column).for_each(|(out, &value)| *out = value);
    }
    out
}

impl<T: Scalar> Operator<T> for Separable<T> {
    fn shape(&self) -> (usize, usize) {
        let (down, across) = (self.down.shape(), self.across.shape());
        (down.0 * across.0, down.1 * across.1)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        let along =
            |axis: &Dct<T>, x: &[T]| map_and_transpose(x, axis.shape().1, axis.shape().0, |x, y| axis.apply(x, y));
        y.copy_from_slice(&along(&self.across, &along(&self.down, x)));
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        let along =
            |axis: &Dct<T>, y: &[T]| map_and_transpose(y, axis.shape().0, axis.shape().1, |y, x| axis.adjoint(y, x));
        x.copy_from_slice(&along(&self.across, &along(&self.down, y)));
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let ((height, down_atoms), (width, across_atoms)) = (self.down.shape(), self.across.shape());
        let Some(observed) = observed else {
            let (down, across) = (self.down.column_norms(None), self.across.column_norms(None));
            return across.iter().flat_map(|across| down.iter().map(move |down| down * across)).collect();
        };
        let down_energies: Vec<f64> = observed
            .chunks(height)
            .flat_map(|column| self.down.column_norms(Some(column)))
            .map(|norm| norm * norm)
            .collect();
        let (mut energies, mut across) = (vec![0.0; down_atoms * across_atoms], vec![T::zero(); width]);
        for (atom, energies) in energies.chunks_mut(down_atoms).enumerate() {
            self.across.column(atom, &mut across);
            for (entry, down) in across.iter().zip(down_energies.chunks(down_atoms)) {
                energies.iter_mut().zip(down).for_each(|(energy, down)| *energy += entry.power() * down);
            }
        }
        energies.into_iter().map(f64::sqrt).collect()
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (height, down_atoms) = self.down.shape();
        let (mut down, mut across) = (vec![T::zero(); height], vec![T::zero(); out.len() / height]);
        self.down.column(atom % down_atoms, &mut down);
        self.across.column(atom / down_atoms, &mut across);
        out.chunks_mut(height).zip(across).for_each(|(out, factor)| vector::write_scaled(out, factor.real(), &down));
    }
}
