//! The span of the fixed columns, F = QR, and the projection P = I − QQᴴ that takes it out.

use crate::Scalar;
use crate::dictionary::{Atoms, Store};
use crate::kernel::{padded, vector};
use crate::linalg::{Orthonormal, deflate, is_dependent};

pub struct Fixed<T: Scalar> {
    /// The fixed columns that do not depend on earlier ones.
    pub atoms: Vec<usize>,
    span: Orthonormal<T>,
    /// Qᴴa for each stored column in turn.
    overlaps: Vec<T>,
}

impl<T: Scalar> Fixed<T> {
    pub fn new(base: &Store<T>, columns: &[usize]) -> Self {
        let mut fixed = Self { atoms: Vec::new(), span: Orthonormal::default(), overlaps: Vec::new() };
        fixed.span.reset(base.rows);
        for &atom in columns {
            Atoms::whole(base).write(atom, fixed.span.candidate());
            let rest = fixed.span.orthogonalize(1.0);
            let overlaps = fixed.span.triangle.next_column().to_vec();
            if fixed.atoms.len() < base.rows && !fixed.holds(1.0, overlaps, rest) {
                fixed.span.commit(rest);
                fixed.atoms.push(atom);
            }
        }
        let (rank, mut products) = (fixed.atoms.len(), Vec::new());
        fixed.overlaps.resize(rank * base.count, T::zero());
        for (index, direction) in fixed.span.since(0).chunks(base.rows).enumerate() {
            products.resize(padded(base.count), T::zero());
            base.correlate(direction, &mut products);
            let overlaps = fixed.overlaps[index..].iter_mut().step_by(rank);
            overlaps.zip(&products).for_each(|(overlap, product)| *overlap = product.conjugate());
        }
        fixed
    }

    pub fn is_empty(&self) -> bool {
        self.atoms.is_empty()
    }

    /// Q, in packed columns.
    pub fn basis(&self) -> &[T] {
        self.span.since(0)
    }

    /// Qᴴa for a stored column.
    #[inline]
    pub fn overlaps(&self, atom: usize) -> &[T] {
        &self.overlaps[atom * self.atoms.len()..][..self.atoms.len()]
    }

    /// Whether the `rest` that P leaves of a vector with this norm and these overlaps is rounding error.
    pub fn holds(&self, norm: f64, mut overlaps: Vec<T>, rest: f64) -> bool {
        self.span.triangle.solve(&mut overlaps);
        is_dependent::<T>((rest / norm.max(vector::norm(&overlaps))).powi(2))
    }

    /// x ← Px. The second pass removes what rounding left of a large part along Q.
    pub fn project(&self, x: &mut [T]) {
        let mut overlaps = Vec::new();
        (0..if self.is_empty() { 0 } else { 2 }).for_each(|_| deflate(self.basis(), x, &mut overlaps));
    }

    /// The least-squares coefficients of the fixed unit atoms for `x`.
    pub fn fit(&self, x: &[T]) -> Vec<T> {
        let (mut rest, mut first, mut second) = (x.to_vec(), Vec::new(), Vec::new());
        deflate(self.basis(), &mut rest, &mut first);
        deflate(self.basis(), &mut rest, &mut second);
        first.iter_mut().zip(second).for_each(|(first, second)| *first = -(*first + second));
        self.span.triangle.solve(&mut first);
        first
    }
}
