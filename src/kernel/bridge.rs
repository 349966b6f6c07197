//! The calls into faer, behind a trait so that its bounds stay out of the public scalar trait.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltParams, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::{solve_lower_triangular_in_place, solve_upper_triangular_in_place};

use faer::traits::ComplexField;
use faer::{Accum, Auto, MatMut, MatRef, Par};

use super::Element;
use super::sums::by_blocks;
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
    /// X ← L⁻¹X for packed columns, given L in the lower triangle of `factor`.
    fn solve_lower(&self, factor: &[T], size: usize, x: &mut [T]);
    /// X ← (LLᴴ)⁻¹X, likewise.
    fn cholesky_solve(&self, factor: &[T], size: usize, x: &mut [T]);
}

fn view<T>(a: Columns<'_, T>) -> MatRef<'_, T> {
    MatRef::from_column_major_slice_with_stride(a.data, a.rows, a.count(), a.stride)
}

fn view_mut<T>(out: &mut [T], rows: usize, columns: usize, stride: usize) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(&mut out[..stride * columns], stride, columns).subrows_mut(0, rows)
}

impl<T: ComplexField + Element> Faer<T> for () {
    fn adjoint_product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
        by_blocks(a.rows, &mut out[..stride * x.count()], |rows, out| {
            let (out, left) = (view_mut(out, a.count(), x.count(), stride), view(a.rows_in(rows.clone())));
            matmul(out, Accum::Replace, left.adjoint(), view(x.rows_in(rows)), T::one_impl(), Par::Seq);
        });
    }

    fn product(&self, a: Columns<T>, x: Columns<T>, out: &mut [T]) {
        by_blocks(x.rows, &mut out[..a.rows * x.count()], |inner, out| {
            let (out, left) = (view_mut(out, a.rows, x.count(), a.rows), view(a.columns_in(inner.clone())));
            matmul(out, Accum::Replace, left, view(x.rows_in(inner)), T::one_impl(), Par::Seq);
        });
    }

    fn smaller_gram(&self, a: Columns<T>, out: &mut [T]) {
        let (size, is_wide) = (a.rows.min(a.count()), a.count() > a.rows);
        // Panels of a plain product are faster than faer's triangular one at the usual sizes.
        let panel = (size / 8).next_multiple_of(16).max(16);
        by_blocks(a.rows.max(a.count()), &mut out[..size * size], |inner, out| {
            let mut out = view_mut(out, size, size, size);
            let a = view(if is_wide { a.columns_in(inner) } else { a.rows_in(inner) });
            for first in (0..size).step_by(panel) {
                let (height, width) = (size - first, panel.min(size - first));
                let (out, one) = (out.as_mut().submatrix_mut(first, first, height, width), T::one_impl());
                if is_wide {
                    matmul(
                        out,
                        Accum::Replace,
                        a.subrows(first, height),
                        a.subrows(first, width).adjoint(),
                        one,
                        Par::Seq,
                    );
                } else {
                    matmul(
                        out,
                        Accum::Replace,
                        a.subcols(first, height).adjoint(),
                        a.subcols(first, width),
                        one,
                        Par::Seq,
                    );
                }
            }
        });
    }

    fn cholesky(&self, matrix: &mut [T], size: usize) -> bool {
        // Smaller leaves than faer's default hand more of the work to GEMM, which has wider vectors.
        let mut params = <LltParams as Auto<T>>::auto();
        params.recursion_threshold = 16;
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<T>(size, Par::Seq, params.into()));
        let (matrix, stack) = (view_mut(matrix, size, size, size), MemStack::new(&mut scratch));
        cholesky_in_place(matrix, Default::default(), Par::Seq, stack, params.into()).is_ok()
    }

    fn solve_lower(&self, factor: &[T], size: usize, x: &mut [T]) {
        let (factor, count) = (view(Columns { data: factor, rows: size, stride: size }), x.len() / size);
        solve_lower_triangular_in_place(factor, view_mut(x, size, count, size), Par::Seq);
    }

    fn cholesky_solve(&self, factor: &[T], size: usize, x: &mut [T]) {
        self.solve_lower(factor, size, x);
        let (factor, count) = (view(Columns { data: factor, rows: size, stride: size }), x.len() / size);
        solve_upper_triangular_in_place(factor.adjoint(), view_mut(x, size, count, size), Par::Seq);
    }
}
