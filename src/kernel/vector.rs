//! Products of vectors with vectors and with columns.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

pub use super::combination::add_combination;
use super::{Element, Lanes, Real, Reals, Sum, vectorized};

/// The terms of a block in an inner product. See [`super::sums`].
const BLOCK: usize = 1024;

/// Equally spaced columns in one slice.
#[derive(Clone, Copy)]
pub struct Columns<'a, T> {
    pub data: &'a [T],
    pub rows: usize,
    pub stride: usize,
}

impl<'a, T> Columns<'a, T> {
    /// Columns with no gap between them.
    pub fn packed(data: &'a [T], rows: usize) -> Self {
        Self { data, rows, stride: rows }
    }

    #[inline(always)]
    pub fn column(&self, index: usize) -> &'a [T] {
        &self.data[index * self.stride..][..self.rows]
    }

    /// `N` columns from `first` on.
    #[inline(always)]
    pub fn several<const N: usize>(&self, first: usize) -> [&'a [T]; N] {
        let mut columns = [self.column(first); N];
        for (offset, column) in columns.iter_mut().enumerate() {
            *column = self.column(first + offset);
        }
        columns
    }

    pub fn count(&self) -> usize {
        self.data.len().div_ceil(self.stride)
    }

    /// Some rows of every column.
    #[inline(always)]
    pub fn rows_in(&self, rows: Range<usize>) -> Self {
        Self { data: self.data.get(rows.start..).unwrap_or_default(), rows: rows.len(), stride: self.stride }
    }

    /// Some of the columns.
    #[inline(always)]
    pub fn columns_in(&self, columns: Range<usize>) -> Self {
        Self { data: &self.data[columns.start * self.stride..self.data.len().min(columns.end * self.stride)], ..*self }
    }
}

/// Σ|x|², which may overflow or underflow: see [`super::scaling`].
pub fn energy<T: Element>(x: &[T]) -> f64 {
    vectorized!(simd => energy_in(simd, x))
}

pub fn norm<T: Element>(x: &[T]) -> f64 {
    energy(x).sqrt()
}

#[inline(always)]
pub fn energy_in<S: Simd, T: Element>(simd: S, x: &[T]) -> f64 {
    let parts = cast_slice::<T, T::Part>(x);
    if parts.len() <= BLOCK { short_dots_in(simd, [parts], parts)[0].wide() } else { long_energy(parts) }
}

#[inline(never)]
fn long_energy<R: Real>(x: &[R]) -> f64 {
    let mut total = Sum::default();
    x.chunks(BLOCK).for_each(|block| total.add(energy(block)));
    total.value()
}

/// aᴴx.
pub fn dot<T: Element>(a: &[T], x: &[T]) -> T {
    vectorized!(simd => dots_in(simd, [a], x)[0])
}

/// aᴴx for several `a` at once, which share the loads of `x`.
#[inline(always)]
pub fn dots_in<S: Simd, T: Element, const N: usize>(simd: S, a: [&[T]; N], x: &[T]) -> [T; N] {
    if x.len() <= BLOCK { short_dots_in(simd, a, x) } else { long_dots(simd, a, x) }
}

#[inline(never)]
fn long_dots<S: Simd, T: Element, const N: usize>(simd: S, a: [&[T]; N], x: &[T]) -> [T; N] {
    let mut sums = [Sum::default(); N];
    for (block, x) in x.chunks(BLOCK).enumerate() {
        let dots = simd.vectorize(
            #[inline(always)]
            || short_dots_in(simd, a.map(|a| &a[block * BLOCK..]), x),
        );
        sums.iter_mut().zip(dots).for_each(|(sum, dot)| sum.add(dot));
    }
    sums.map(Sum::value)
}

#[inline(always)]
fn short_dots_in<S: Simd, T: Element, const N: usize>(simd: S, a: [&[T]; N], x: &[T]) -> [T; N] {
    let (len, lanes) = (x.len(), Lanes::<S, T>::LEN);
    let mut dots = [T::zero(); N];
    if len < lanes {
        for (dot, a) in dots.iter_mut().zip(a) {
            *dot = a.iter().zip(x).fold(T::zero(), |sum, (&a, &x)| sum + a.conjugate() * x);
        }
        return dots;
    }
    let mut sums = [[Lanes::zero(simd); 2]; N];
    let mut at = 0;
    while at + 2 * lanes <= len {
        let x = &x[at..][..2 * lanes];
        let x = [Lanes::load(simd, x), Lanes::load(simd, &x[lanes..])];
        for (sums, a) in sums.iter_mut().zip(a) {
            let a = &a[at..][..2 * lanes];
            sums[0] = sums[0].add_product(Lanes::load(simd, a).conjugate(), x[0]);
            sums[1] = sums[1].add_product(Lanes::load(simd, &a[lanes..]).conjugate(), x[1]);
        }
        at += 2 * lanes;
    }
    for ((dot, [mut even, mut odd]), a) in dots.iter_mut().zip(sums).zip(a) {
        if at + lanes <= len {
            even = even.add_product(Lanes::load(simd, &a[at..]).conjugate(), Lanes::load(simd, &x[at..]));
        }
        if len % lanes != 0 {
            odd = odd.add_product(Lanes::load(simd, &a[len - lanes..]).conjugate(), Lanes::load_tail(simd, x));
        }
        *dot = even.add(odd).sum();
    }
    dots
}

/// `out` = Aᴴx over the first `out.len()` columns.
pub fn correlate<T: Element>(a: Columns<T>, x: &[T], out: &mut [T]) {
    correlate_some(a, None, x, out);
}

/// `out[i]` = (column `which[i]`)ᴴx, or column `i` if `which` is `None`.
pub fn correlate_some<T: Element>(a: Columns<T>, which: Option<&[usize]>, x: &[T], out: &mut [T]) {
    let column = |i: usize| a.column(which.map_or(i, |which| which[i]));
    vectorized!(simd => {
        let (groups, rest) = out.as_chunks_mut::<4>();
        for (group, out) in groups.iter_mut().enumerate() {
            let j = 4 * group;
            *out = dots_in(simd, [column(j), column(j + 1), column(j + 2), column(j + 3)], x);
        }
        for (j, out) in rest.iter_mut().enumerate() {
            *out = dots_in(simd, [column(4 * groups.len() + j)], x)[0];
        }
    })
}

/// `out` += weight·x.
pub fn add_scaled<T: Element>(out: &mut [T], weight: T, x: &[T]) {
    vectorized!(simd => add_scaled_in(simd, out, weight, x))
}

#[inline(always)]
pub fn add_scaled_in<S: Simd, T: Element>(simd: S, out: &mut [T], weight: T, x: &[T]) {
    let lanes = Lanes::<S, T>::LEN;
    let whole = out.len() / lanes * lanes;
    let factor = Lanes::splat(simd, weight);
    for (out, x) in out.chunks_exact_mut(lanes).zip(x.chunks_exact(lanes)) {
        Lanes::load(simd, out).add_product(Lanes::load(simd, x), factor).store(out);
    }
    out[whole..].iter_mut().zip(&x[whole..]).for_each(|(out, &x)| *out += weight * x);
}

/// `out` = factor·x.
pub fn write_scaled<T: Element>(out: &mut [T], factor: T::Part, x: &[T]) {
    let (out, x) = (cast_slice_mut::<T, T::Part>(out), cast_slice::<T, T::Part>(x));
    vectorized!(_ => out.iter_mut().zip(x).for_each(|(out, &x)| *out = x * factor))
}

/// `out` = factor·x in another precision, for a result of about unit norm. Entries whose products
/// could be subnormal, which is slow on some processors, become zero.
pub fn write_converted<T: Element, U: Element>(out: &mut [U], factor: f64, x: &[T]) {
    let (out, x) = (cast_slice_mut::<U, U::Part>(out), cast_slice::<T, T::Part>(x));
    vectorized!(_ => for (out, x) in out.iter_mut().zip(x) {
        let scaled = x.wide() * factor;
        *out = Real::narrow(if scaled.abs() < 1e-18 { 0.0 } else { scaled });
    })
}

/// x ← factor·x.
pub fn scale<T: Element>(x: &mut [T], factor: f64) {
    let (x, factor) = (cast_slice_mut::<T, T::Part>(x), T::Part::narrow(factor));
    vectorized!(_ => x.iter_mut().for_each(|x| *x *= factor))
}

/// Multiplies each column of `x`, as long as `weights`, by those entry by entry.
pub fn weigh<T: Element>(x: &mut [T], weights: &[T::Part]) {
    weigh_each(x.chunks_mut(weights.len().max(1)).map(|x| (x, weights)));
}

/// Multiplies each vector by its own weights, entry by entry.
pub fn weigh_each<'a, T: Element>(vectors: impl Iterator<Item = (&'a mut [T], &'a [T::Part])>) {
    vectorized!(simd => for (x, weights) in vectors {
        weigh_in(simd, x, weights);
    })
}

#[inline(always)]
fn weigh_in<S: Simd, T: Element>(simd: S, x: &mut [T], weights: &[T::Part]) {
    let lanes = Lanes::<S, T>::LEN;
    let whole = x.len().min(weights.len()) / lanes * lanes;
    for (x, weights) in x.chunks_exact_mut(lanes).zip(weights.chunks_exact(lanes)) {
        Lanes::load(simd, x).scale(SimdBase::from_slice(simd, weights)).store(x);
    }
    x[whole..].iter_mut().zip(&weights[whole..]).for_each(|(x, &weight)| *x = x.scale(weight));
}

/// Adds the squared moduli of each column of `x`, as long as `totals`, to those entry by entry.
pub fn add_powers<T: Element>(totals: &mut [T::Part], x: &[T]) {
    vectorized!(simd => for x in x.chunks_exact(totals.len()) {
        add_powers_in(simd, totals, [x]);
    })
}

/// [`add_powers`] for the listed columns.
pub fn add_powers_of<T: Element>(totals: &mut [T::Part], a: Columns<T>, which: &[usize]) {
    vectorized!(simd => {
        let (fours, rest) = which.as_chunks::<4>();
        for &[i, j, k, l] in fours {
            add_powers_in(simd, totals, [a.column(i), a.column(j), a.column(k), a.column(l)]);
        }
        for &i in rest {
            add_powers_in(simd, totals, [a.column(i)]);
        }
    })
}

#[inline(always)]
fn add_powers_in<S: Simd, T: Element, const N: usize>(simd: S, totals: &mut [T::Part], columns: [&[T]; N]) {
    let lanes = Lanes::<S, T>::LEN;
    let whole = totals.len() / lanes * lanes;
    for (vector, totals) in totals.chunks_exact_mut(lanes).enumerate() {
        let mut sum = <Reals<S, T>>::from_slice(simd, totals);
        for x in columns {
            sum += Lanes::load(simd, &x[vector * lanes..]).power();
        }
        sum.store_slice(totals);
    }
    for x in columns {
        totals[whole..].iter_mut().zip(&x[whole..]).for_each(|(total, x)| *total += x.modulus_squared());
    }
}

/// Takes weights[j]·x from column j of `out`.
pub fn subtract_outer<T: Element>(out: &mut [T], x: &[T], weights: &[T]) {
    vectorized!(simd => for (out, &weight) in out.chunks_exact_mut(x.len()).zip(weights) {
        add_scaled_in(simd, out, -weight, x);
    })
}

/// x ← 1/√x for a padded x, or zero where that would be more than `factor` times the entry of `usual`.
pub fn invert_roots<R: Real>(x: &mut [R], usual: &[R], factor: f64) {
    let factor = R::narrow(factor);
    vectorized!(simd => invert_roots_in(simd, x, usual, factor))
}

#[inline(always)]
fn invert_roots_in<S: Simd, R: Real>(simd: S, x: &mut [R], usual: &[R], factor: R) {
    let (lanes, zero) = (Lanes::<S, R>::LEN, Lanes::<S, R>::zero(simd).re);
    for (x, usual) in x.chunks_exact_mut(lanes).zip(usual.chunks_exact(lanes)) {
        let inverse = (zero + R::one()) / Lanes::load(simd, x).re.sqrt();
        inverse.simd_le(Lanes::load(simd, usual).re * factor).select(inverse, zero).store_slice(x);
    }
}

/// Writes each value to its place in `dense`.
pub fn scatter<T: Copy>(places: &[usize], values: &[T], dense: &mut [T]) {
    places.iter().zip(values).for_each(|(&place, &value)| dense[place] = value);
}
