//! A matrix as an operator.

use super::Operator;
use super::dense::Dense;
use crate::Scalar;
use crate::kernel::Real;
use crate::kernel::matrix;
use crate::kernel::vector::{self, Columns};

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

    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let product = |&(i, j): &(usize, usize)| match observed {
            None => vector::dot(self.columns().column(i), self.columns().column(j)),
            Some(_) => super::operator::column_product(self, i, j, observed),
        };
        pairs.iter().map(product).collect()
    }
}
