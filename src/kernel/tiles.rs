//! Products with a few columns. GEMM first copies its operands into a layout of its own, which for
//! these shapes costs about as much as the product.

use std::ops::Range;

use fearless_simd::Simd;

use super::level::{PREFETCH_BYTES, prefetch_at};
use super::shuffles::sums_across;
use super::vector::Columns;
use super::{Element, Lanes, Real, Reals, prefetch_ahead, vectorized};

/// Whether the registers hold sixteen sums and their operands.
#[inline(always)]
pub const fn holds_sixteen_sums<S: Simd, T: Element>() -> bool {
    size_of::<Reals<S, T>>() == 64 && !T::COMPLEX
}

/// The starts of blocks of `width` that cover `0..len`. The last overlaps its neighbour.
#[inline(always)]
pub fn starts(len: usize, width: usize) -> impl Iterator<Item = usize> {
    (0..len.div_ceil(width)).map(move |block| (block * width).min(len.saturating_sub(width)))
}

/// AX into columns that lie `stride` apart, for an A whose columns are whole pairs of vectors. Each
/// entry is one chain of multiply-adds, so its bits do not depend on the other rows of A or columns of X.
pub fn product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    vectorized!(simd => product_in(simd, a, x, out, stride))
}

#[inline(always)]
fn product_in<S: Simd, T: Element>(simd: S, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    let (count, is_cramped) = (x.count(), const { T::COMPLEX && !holds_sixteen_sums::<S, T::Part>() });
    for row in (0..a.rows).step_by(if is_cramped { 1 } else { 2 } * Lanes::<S, T>::LEN) {
        let (strip, out, mut done) = (a.rows_in(row..a.rows), &mut out[row..], 0);
        while done < count {
            done += if const { T::COMPLEX && !holds_sixteen_sums::<S, T::Part>() } {
                product_tile::<S, T, 1, 4>(simd, strip, x, done..count, out, stride)
            } else if const { holds_sixteen_sums::<S, T>() } && count - done >= 8 {
                product_tile::<S, T, 2, 8>(simd, strip, x, done..count, out, stride)
            } else {
                product_tile::<S, T, 2, 4>(simd, strip, x, done..count, out, stride)
            };
        }
    }
}

/// `V` vectors by the first `C` of some columns, the last of which is repeated if need be. Returns `C`.
#[inline(always)]
fn product_tile<S: Simd, T: Element, const V: usize, const C: usize>(
    simd: S,
    a: Columns<T>,
    x: Columns<T>,
    columns: Range<usize>,
    out: &mut [T],
    stride: usize,
) -> usize {
    let lanes = Lanes::<S, T>::LEN;
    let column = |offset: usize| (columns.start + offset).min(columns.end - 1);
    let (mut weights, mut sums) = ([x.column(column(0)); C], [[Lanes::zero(simd); V]; C]);
    weights.iter_mut().enumerate().for_each(|(offset, weights)| *weights = x.column(column(offset)));
    // An A of one strip is a piece of a large table, whose next piece follows it in memory.
    let ahead = if a.stride == V * lanes { PREFETCH_BYTES } else { 0 };
    for inner in 0..x.rows {
        let strip = &a.data[inner * a.stride..][..V * lanes];
        prefetch_at::<S, T, true>(simd, strip, ahead);
        for (sums, weights) in sums.iter_mut().zip(weights) {
            let weight = Lanes::splat(simd, weights[inner]);
            for (sum, strip) in sums.iter_mut().zip(strip.chunks_exact(lanes)) {
                *sum = sum.add_product(Lanes::load(simd, strip), weight);
            }
        }
    }
    for (offset, sums) in sums.into_iter().enumerate() {
        let out = &mut out[column(offset) * stride..][..V * lanes];
        for (sum, out) in sums.into_iter().zip(out.chunks_exact_mut(lanes)) {
            sum.store(out);
        }
    }
    C
}

/// AᴴX into columns that lie `stride` apart, for an A of at least 16 rows and eight columns.
pub fn adjoint_product<T: Element>(a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    vectorized!(simd => adjoint_product_in(simd, a, x, out, stride))
}

#[inline(always)]
fn adjoint_product_in<S: Simd, T: Element>(simd: S, a: Columns<T>, x: Columns<T>, out: &mut [T], stride: usize) {
    // Constant conditions, so that only the shapes that fit the registers are compiled.
    if const { T::COMPLEX && !holds_sixteen_sums::<S, T::Part>() } {
        match x.count() {
            2.. => adjoint_product_by::<S, T, 2, 2, 4>(simd, a, x, out, stride),
            _ => adjoint_product_by::<S, T, 4, 1, 4>(simd, a, x, out, stride),
        }
    } else if const { holds_sixteen_sums::<S, T>() } && x.count() >= 3 {
        adjoint_product_by::<S, T, 4, 4, 16>(simd, a, x, out, stride);
    } else if x.count() >= 2 {
        adjoint_product_by::<S, T, 4, 2, 8>(simd, a, x, out, stride);
    } else {
        adjoint_product_by::<S, T, 8, 1, 8>(simd, a, x, out, stride);
    }
}

/// Tiles of `A` columns of A by `C` of X, which makes `N` entries.
#[inline(always)]
fn adjoint_product_by<S: Simd, T: Element, const A: usize, const C: usize, const N: usize>(
    simd: S,
    a: Columns<T>,
    x: Columns<T>,
    out: &mut [T],
    stride: usize,
) {
    let (lanes, len, count) = (Lanes::<S, T>::LEN, x.rows, x.count());
    let a = Columns { rows: len, ..a };
    for atom in starts(a.count(), A) {
        let left: [&[T]; A] = a.several(atom);
        for first in starts(count, C) {
            // Where X runs out, its last column is repeated.
            let mut right = [x.column(first); C];
            right.iter_mut().enumerate().for_each(|(i, right)| *right = x.column((first + i).min(count - 1)));
            let mut sums = [Lanes::zero(simd); N];
            if len % lanes != 0 {
                for (sums, right) in sums.chunks_exact_mut(A).zip(right) {
                    let right = Lanes::load_tail(simd, right);
                    for (sum, left) in sums.iter_mut().zip(left) {
                        *sum = sum.add_product(Lanes::load(simd, &left[len - lanes..]).conjugate(), right);
                    }
                }
            }
            let mut at = 0;
            while at + lanes <= len {
                for (sums, right) in sums.chunks_exact_mut(A).zip(right) {
                    let right = Lanes::load(simd, &right[..len][at..at + lanes]);
                    for (sum, left) in sums.iter_mut().zip(left) {
                        let left = &left[..len][at..at + lanes];
                        if C == 1 {
                            prefetch_ahead(simd, left);
                        }
                        *sum = sum.add_product(Lanes::load(simd, left).conjugate(), right);
                    }
                }
                at += lanes;
            }
            let entries = sums_across(sums);
            for (column, entries) in entries.chunks_exact(A).enumerate() {
                out[(first + column).min(count - 1) * stride + atom..][..A].copy_from_slice(entries);
            }
        }
    }
}

/// One block of [`super::matrix::energies`].
pub fn energies<R: Real>(a: Columns<R>, weights: Option<&[R]>, out: &mut [R]) {
    vectorized!(simd => match (out.len(), weights) {
        (8.., None) => energies_by::<_, R, 8>(simd, a, None, out),
        (8.., Some(weights)) => energies_by::<_, R, 8>(simd, a, Some(weights), out),
        _ => energies_by::<_, R, 1>(simd, a, weights, out),
    })
}

#[inline(always)]
fn energies_by<S: Simd, R: Real, const N: usize>(simd: S, a: Columns<R>, weights: Option<&[R]>, out: &mut [R]) {
    let (lanes, len) = (Lanes::<S, R>::LEN, a.rows);
    if len < lanes {
        for (j, out) in out.iter_mut().enumerate() {
            let weighted = a.column(j).iter().enumerate().map(|(i, &a)| weights.map_or(a, |weights| a * weights[i]));
            *out = weighted.fold(R::zero(), |sum, a| sum + a * a);
        }
        return;
    }
    let (one, whole) = (Lanes::splat(simd, R::one()), len / lanes * lanes);
    let last = match weights {
        Some(weights) => Lanes::load_tail(simd, weights),
        None => one.keep_last(len % lanes),
    };
    for first in starts(out.len(), N) {
        let (columns, mut totals) = (a.several::<N>(first), [Lanes::zero(simd); N]);
        for (total, column) in totals.iter_mut().zip(columns) {
            *total = Lanes::real(Lanes::load(simd, &column[len - lanes..]).scale(last.re).power());
        }
        // Summing by blocks keeps long single-precision columns accurate.
        let mut at = 0;
        while at < whole {
            let (end, mut sums) = (whole.min(at + 32 * lanes), [Lanes::zero(simd); N]);
            while at < end && at + lanes <= len {
                let weight = if let Some(weights) = weights { Lanes::load(simd, &weights[at..]) } else { one };
                for (sum, column) in sums.iter_mut().zip(columns) {
                    let entries = &column[..len][at..at + lanes];
                    prefetch_ahead(simd, entries);
                    let weighted = Lanes::load(simd, entries).scale(weight.re);
                    *sum = sum.add_product(weighted, weighted);
                }
                at += lanes;
            }
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total = total.add(sum));
        }
        out[first..][..N].copy_from_slice(&sums_across(totals));
    }
}
