//! Matrix products. Everything runs on the calling thread.

pub use super::shuffles::write_adjoint;
pub use super::tiles::product as strip_product;
use super::vector::{self, Columns};
use super::{Element, Real, caches, padded, sums, tiles};

/// In a product with up to this many columns of X, each column's bits do not depend on the others.
pub const FEW: usize = 12;

/// AᴴX, into columns of `out` that lie `stride` apart.
pub fn adjoint_product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    // Each entry of a tile ends with a sum across lanes, which only long columns repay.
    let most = if a.rows * size_of::<T>() >= 512 { 32 } else { FEW };
    if x.count() > most {
        T::faer().adjoint_product(a, x, out, stride);
    } else if a.rows >= 16 && a.count() >= 8 {
        sums::by_blocks(x.rows, out, |rows, out| {
            tiles::adjoint_product(a.rows_in(rows.clone()), x.rows_in(rows), out, stride);
        });
    } else {
        (0..x.count()).for_each(|j| vector::correlate(a, x.column(j), &mut out[j * stride..][..a.count()]));
    }
}

/// AX, into packed columns of `out`. [`FEW`] holds if A's columns are padded.
pub fn product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    let needs_no_packing =
        out.len() <= FEW * a.rows || (a.rows * x.rows * size_of::<T>() <= caches().private && !T::COMPLEX);
    if out.len() < 4 * a.rows {
        out.fill(T::zero());
        for (j, out) in out.chunks_mut(a.rows).enumerate() {
            vector::add_combination(out, a, None, x.column(j));
        }
    } else if a.rows == padded(a.rows) && x.rows <= sums::BLOCK && needs_no_packing {
        tiles::product(a, x, out, a.rows);
    } else {
        T::faer().product(a, x, out);
    }
}

/// Σ(weight·a)² for each of the first `out.len()` columns, with weights of one if there are none.
pub fn energies<R: Real>(a: Columns<R>, weights: Option<&[R]>, out: &mut [R]) {
    sums::by_blocks(a.rows, out, |rows, out| {
        tiles::energies(a.rows_in(rows.clone()), weights.map(|weights| &weights[rows]), out);
    });
}
