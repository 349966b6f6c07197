//! Matrix products and Cholesky factors, from faer. Everything runs on the calling thread.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, MatMut, MatRef, Par};
use fearless_simd::Simd;

use super::vector::{self, Columns, add_scaled_in, dots_in};
use super::{Element, vectorized};

/// With fewer columns than this, packing for GEMM costs more than it saves.
const FEWEST_FOR_GEMM: usize = 4;

fn view<T: Element>(a: Columns<'_, T>) -> MatRef<'_, T> {
    MatRef::from_column_major_slice_with_stride(a.data, a.rows, a.count(), a.stride)
}

fn view_mut<T: Element>(
    out: &mut [T],
    rows: usize,
    columns: usize,
    stride: usize,
) -> MatMut<'_, T> {
    MatMut::from_column_major_slice_mut(&mut out[..stride * columns], stride, columns)
        .subrows_mut(0, rows)
}

/// AᴴX, into columns of `out` that lie `stride` apart.
pub fn adjoint_product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    if x.count() < FEWEST_FOR_GEMM {
        for j in 0..x.count() {
            vector::correlate(a, x.column(j), &mut out[j * stride..][..a.count()]);
        }
    } else {
        let out = view_mut(out, a.count(), x.count(), stride);
        matmul(out, Accum::Replace, view(a).adjoint(), view(x), T::one(), Par::Seq);
    }
}

/// AX, into packed columns of `out`.
pub fn product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    if x.count() < FEWEST_FOR_GEMM {
        for (j, out) in out.chunks_exact_mut(a.rows).enumerate() {
            out.fill(T::zero());
            vector::add_combination(out, a, None, x.column(j));
        }
    } else {
        let out = view_mut(out, a.rows, x.count(), a.rows);
        matmul(out, Accum::Replace, view(a), view(x), T::one(), Par::Seq);
    }
}

/// The lower triangle of AAᴴ.
pub fn outer_gram<T: Element>(a: Columns<T>, out: &mut [T]) {
    let (full, lower) = (BlockStructure::Rectangular, BlockStructure::TriangularLower);
    let (out, a) = (view_mut(out, a.rows, a.rows, a.rows), view(a));
    triangular::matmul(out, lower, Accum::Replace, a, full, a.adjoint(), full, T::one(), Par::Seq);
}

/// Replaces the lower triangle with its Cholesky factor; false if a pivot is not positive.
pub fn cholesky<T: Element>(matrix: &mut [T], size: usize) -> bool {
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<T>(size, Par::Seq, Default::default()));
    let (matrix, stack) = (view_mut(matrix, size, size, size), MemStack::new(&mut scratch));
    cholesky_in_place(matrix, Default::default(), Par::Seq, stack, Default::default()).is_ok()
}

/// Solves LLᴴx = b in place for each column of `x`.
pub fn cholesky_solve<T: Element>(factor: &[T], size: usize, x: &mut [T]) {
    vectorized!(simd => for x in x.chunks_exact_mut(size) {
        substitute(simd, factor, x);
    })
}

#[inline(always)]
fn substitute<S: Simd, T: Element>(simd: S, factor: &[T], x: &mut [T]) {
    let size = x.len();
    for j in 0..size {
        let (column, (head, below)) = (&factor[j * size..][j..size], x.split_at_mut(j + 1));
        head[j] = head[j].unscale(column[0].real());
        add_scaled_in(simd, below, -head[j], &column[1..]);
    }
    for j in (0..size).rev() {
        let column = &factor[j * size..][j..size];
        x[j] = (x[j] - dots_in(simd, [&column[1..]], &x[j + 1..])[0]).unscale(column[0].real());
    }
}
