//! The calls into faer, behind a trait so that its bounds stay out of the public scalar trait.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};

use super::vector::Columns;

/// Dense linear algebra on the calling thread.
pub trait Faer<T> {
    /// AᴴX, into columns of `out` that lie `stride` apart.
    fn adjoint_product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize);
    /// AX, into packed columns of `out`.
    fn product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T]);
    /// The lower triangle of AAᴴ if A is wide, and otherwise that of AᴴA.
    fn smaller_gram(&self, a: Columns<T>, out: &mut [T]);
    /// Replaces the lower triangle with its Cholesky factor; false if a pivot is not positive.
    fn cholesky(&self, matrix: &mut [T], size: usize) -> bool;
}

fn view<T>(a: Columns<'_, T>) -> MatRef<'_, T> {
    MatRef::from_column_major_slice_with_stride(a.data, a.rows, a.count(), a.stride)
}

fn view_mut<T>(out: &mut [T], rows: usize, columns: usize, stride: usize) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(&mut out[..stride * columns], stride, columns).subrows_mut(0, rows)
}

impl<T: ComplexField + Copy> Faer<T> for () {
    fn adjoint_product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
        let out = view_mut(out, a.count(), x.count(), stride);
        matmul(out, Accum::Replace, view(a).adjoint(), view(x), T::one_impl(), Par::Seq);
    }

    fn product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T]) {
        let out = view_mut(out, a.rows, x.count(), a.rows);
        matmul(out, Accum::Replace, view(a), view(x), T::one_impl(), Par::Seq);
    }

    fn smaller_gram(&self, a: Columns<T>, out: &mut [T]) {
        let (full, lower, one) = (BlockStructure::Rectangular, BlockStructure::TriangularLower, T::one_impl());
        let size = a.rows.min(a.count());
        let (out, a) = (view_mut(out, size, size, size), view(a));
        if a.ncols() > a.nrows() {
            triangular::matmul(out, lower, Accum::Replace, a, full, a.adjoint(), full, one, Par::Seq);
        } else {
            triangular::matmul(out, lower, Accum::Replace, a.adjoint(), full, a, full, one, Par::Seq);
        }
    }

    fn cholesky(&self, matrix: &mut [T], size: usize) -> bool {
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(size, Par::Seq, Default::default()));
        let (matrix, stack) = (view_mut(matrix, size, size, size), MemStack::new(&mut scratch));
        cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default()).is_ok()
    }
}
