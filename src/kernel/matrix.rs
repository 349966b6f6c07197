//! Matrix products and Cholesky factors. Everything runs on the calling thread.

pub use super::shuffles::write_adjoint;
pub use super::tiles::energies;
use super::vector::{self, Columns};
use super::{CACHE_BYTES, Element, padded, tiles};

/// In a product with up to this many columns of X, each column's bits do not depend on the others.
pub const FEW: usize = 12;
/// Triangular solves work on blocks of this many columns.
const BLOCK: usize = 8;

/// AᴴX, into columns of `out` that lie `stride` apart.
pub fn adjoint_product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    // Each entry of a tile ends with a sum across lanes, which only long columns repay.
    let most = if a.rows * size_of::<T>() >= 512 { 32 } else { FEW };
    if x.count() > most {
        T::faer().adjoint_product(a, x, out, stride);
    } else if a.rows >= 16 && a.count() >= 8 {
        tiles::adjoint_product(a, x, out, stride);
    } else {
        (0..x.count()).for_each(|j| vector::correlate(a, x.column(j), &mut out[j * stride..][..a.count()]));
    }
}

/// AX, into packed columns of `out`. [`FEW`] holds if A's columns are padded.
pub fn product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    let needs_no_packing =
        out.len() <= FEW * a.rows || (a.rows * x.rows * size_of::<T>() <= CACHE_BYTES && !T::COMPLEX);
    if out.len() < 4 * a.rows {
        out.fill(T::zero());
        for (j, out) in out.chunks_mut(a.rows).enumerate() {
            vector::add_combination(out, a, None, x.column(j));
        }
    } else if a.rows == padded(a.rows) && needs_no_packing {
        tiles::product(a, x, out);
    } else {
        T::faer().product(a, x, out);
    }
}

/// Solves LLᴴx = b in place for each column of `x`, given L in the lower triangle of `factor`.
pub fn cholesky_solve<T: Element>(factor: &[T], size: usize, x: &mut [T]) {
    let blocks = || (0..size).step_by(BLOCK).map(|start| (start, size.min(start + BLOCK)));
    let below =
        |start: usize, end: usize| Columns { data: &factor[start * size + end..], rows: size - end, stride: size };
    let entry = |row: usize, column: usize| factor[column * size + row];
    for x in x.chunks_mut(size) {
        let mut terms = [T::zero(); BLOCK];
        for (start, end) in blocks() {
            for row in start..end {
                let rest = (start..row).fold(x[row], |rest, column| rest - entry(row, column) * x[column]);
                x[row] = rest * entry(row, row).recip();
                terms[row - start] = -x[row];
            }
            vector::add_combination(&mut x[end..], below(start, end), None, &terms[..end - start]);
        }
        for (start, end) in blocks().rev() {
            vector::correlate(below(start, end), &x[end..], &mut terms[..end - start]);
            for column in (start..end).rev() {
                let first = x[column] - terms[column - start];
                let rest =
                    (column + 1..end).rev().fold(first, |rest, row| rest - entry(row, column).conjugate() * x[row]);
                x[column] = rest * entry(column, column).recip();
            }
        }
    }
}
