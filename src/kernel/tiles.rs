//! Products with a few columns. GEMM first copies its operands into a layout of its own, which for
//! these shapes costs about as much as the product.

use fearless_simd::Simd;

use super::vector::Columns;
use super::{Element, Lanes, Reals, vectorized};

/// Whether the registers hold sixteen sums and their operands.
#[inline(always)]
pub const fn holds_sixteen_sums<S: Simd, T: Element>() -> bool {
    size_of::<Reals<S, T>>() == 64 && !T::COMPLEX
}

/// The starts of blocks of `width` that cover `0..len`. The last overlaps its neighbour.
#[inline(always)]
fn starts(len: usize, width: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(width)).map(move |block| (block * width).min(len - width))
}

/// AX into packed columns, for an A with padded columns and an X with at least four.
pub fn product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    vectorized!(simd => product_in(simd, a, x, out))
}

#[inline(always)]
fn product_in<S: Simd, T: Element>(simd: S, a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    if holds_sixteen_sums::<S, T>() && a.rows.is_multiple_of(4 * Lanes::<S, T>::LEN) {
        product_by::<S, T, 4>(simd, a, x, out);
    } else {
        product_by::<S, T, 2>(simd, a, x, out);
    }
}

/// Tiles of `V` vectors by four columns.
#[inline(always)]
fn product_by<S: Simd, T: Element, const V: usize>(simd: S, a: Columns<T>, x: Columns<T>, out: &mut [T]) {
    let (lanes, count) = (Lanes::<S, T>::LEN, x.count());
    for row in starts(a.rows, V * lanes) {
        for first in starts(count, 4) {
            let weights = [x.column(first), x.column(first + 1), x.column(first + 2), x.column(first + 3)];
            let mut sums = [[Lanes::zero(simd); V]; 4];
            for inner in 0..x.rows {
                let strip = &a.data[inner * a.stride + row..][..V * lanes];
                for (sums, weights) in sums.iter_mut().zip(weights) {
                    let weight = Lanes::splat(simd, weights[inner]);
                    for (sum, strip) in sums.iter_mut().zip(strip.chunks_exact(lanes)) {
                        *sum = sum.add_product(Lanes::load(simd, strip), weight);
                    }
                }
            }
            for (column, sums) in sums.into_iter().enumerate() {
                let out = &mut out[(first + column) * a.rows + row..][..V * lanes];
                for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(lanes)) {
                    sum.store(out);
                }
            }
        }
    }
}

/// AᴴX into columns that lie `stride` apart, for at least 16 rows and four columns on each side.
pub fn adjoint_product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    vectorized!(simd => adjoint_product_in(simd, a, x, out, stride))
}

#[inline(always)]
fn adjoint_product_in<S: Simd, T: Element>(simd: S, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    if holds_sixteen_sums::<S, T>() {
        adjoint_product_by::<S, T, 4>(simd, a, x, out, stride);
    } else {
        adjoint_product_by::<S, T, 2>(simd, a, x, out, stride);
    }
}

/// Tiles of four columns of A by `C` of X.
#[inline(always)]
fn adjoint_product_by<S: Simd, T: Element, const C: usize>(
    simd: S,
    a: Columns<T>,
    x: Columns<T>,
    out: &mut [T],
    stride: usize,
) {
    let (lanes, len, count) = (Lanes::<S, T>::LEN, x.rows, x.count());
    let a = Columns { rows: len, ..a };
    for atom in starts(a.count(), 4) {
        let left = [a.column(atom), a.column(atom + 1), a.column(atom + 2), a.column(atom + 3)];
        for first in starts(count, C) {
            let right: [&[T]; C] = std::array::from_fn(|column| x.column(first + column));
            let mut sums = [[Lanes::zero(simd); 4]; C];
            if len % lanes != 0 {
                for (sums, right) in sums.iter_mut().zip(right) {
                    for (sum, left) in sums.iter_mut().zip(left) {
                        *sum = sum.add_product(
                            Lanes::load(simd, &left[len - lanes..]).conjugate(),
                            Lanes::load_tail(simd, right),
                        );
                    }
                }
            }
            let mut at = 0;
            while at + lanes <= len {
                for (sums, right) in sums.iter_mut().zip(right) {
                    let right = Lanes::load(simd, &right[..len][at..at + lanes]);
                    for (sum, left) in sums.iter_mut().zip(left) {
                        *sum = sum.add_product(Lanes::load(simd, &left[..len][at..at + lanes]).conjugate(), right);
                    }
                }
                at += lanes;
            }
            for (column, sums) in sums.into_iter().enumerate() {
                for (sum, out) in sums.into_iter().zip(&mut out[(first + column) * stride + atom..][..4]) {
                    *out = sum.sum();
                }
            }
        }
    }
}
