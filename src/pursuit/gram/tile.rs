//! A few vectors of atoms during a pass over the [`Candidates`](super::candidates::Candidates).

use fearless_simd::prelude::*;

use crate::kernel::scores::Rule;
use crate::kernel::{ArgMax, Element, Lanes, Real, Reals};

/// The row of α = Aᴴr.
pub const CORRELATIONS: usize = 0;
/// The row of d = ‖P⊥a‖², for ORMP. An atom that is out of the running holds infinity.
pub const REMAINING: usize = 1;
/// The first of the rows w = Aᴴq, one per pick.
pub const OVERLAPS: usize = 2;

/// One row of a tile, in the first [`vectors`].
pub type Row<S, T> = [Lanes<S, T>; 4];

/// Vectors per row: enough for four chains of multiply-adds, within the padding of the atoms.
#[inline(always)]
pub const fn vectors<S: Simd, T: Element>() -> usize {
    if T::COMPLEX || Lanes::<S, T>::LEN > 8 { 2 } else { 4 }
}

/// Atoms per tile.
#[inline(always)]
pub const fn width<S: Simd, T: Element>() -> usize {
    vectors::<S, T>() * Lanes::<S, T>::LEN
}

/// Loads a row of a tile, or with `SPLIT` unset, numbers in their usual layout.
#[inline(always)]
pub fn load<S: Simd, T: Element, const SPLIT: bool>(simd: S, values: &[T]) -> Row<S, T> {
    let (mut row, values) = ([Lanes::zero(simd); 4], &values[..width::<S, T>()]);
    for (vector, values) in row.iter_mut().zip(values.chunks_exact(Lanes::<S, T>::LEN)) {
        *vector = if SPLIT { Lanes::load_split(simd, values) } else { Lanes::load(simd, values) };
    }
    row
}

/// The reverse of [`load`].
#[inline(always)]
pub fn store<S: Simd, T: Element, const SPLIT: bool>(row: Row<S, T>, values: &mut [T]) {
    for (vector, values) in row.iter().zip(values[..width::<S, T>()].chunks_exact_mut(Lanes::<S, T>::LEN)) {
        if SPLIT { vector.store_split(values) } else { vector.store(values) }
    }
}

/// `row` −= other·weight.
#[inline(always)]
pub fn deflate<S: Simd, T: Element>(simd: S, row: &mut Row<S, T>, other: Row<S, T>, weight: T) {
    let weight = Lanes::splat(simd, weight);
    for vector in 0..vectors::<S, T>() {
        row[vector] = row[vector].subtract_product(other[vector], weight);
    }
}

/// `powers` += |row|².
#[inline(always)]
pub fn add_powers<S: Simd, T: Element>(powers: &mut [Reals<S, T>; 4], row: Row<S, T>) {
    for vector in 0..vectors::<S, T>() {
        powers[vector] = row[vector].add_power(powers[vector]);
    }
}

/// The rows of one tile, and its atoms' scores.
pub struct Tile<'a, S: Simd, T: Element> {
    pub simd: S,
    pub rows: &'a mut [T],
    pub scores: &'a mut [T::Part],
}

impl<S: Simd, T: Element> Tile<'_, S, T> {
    #[inline(always)]
    pub fn row(&self, index: usize) -> Row<S, T> {
        load::<S, T, true>(self.simd, &self.rows[index * width::<S, T>()..])
    }

    #[inline(always)]
    pub fn set_row(&mut self, index: usize, row: Row<S, T>) {
        store::<S, T, true>(row, &mut self.rows[index * width::<S, T>()..]);
    }

    /// Equations 6 and 10, times Aᴴ: takes from each column of G its parts along the picks from
    /// `first` on, given a row of `weights` for each of those.
    #[inline(always)]
    pub fn project<const B: usize>(&self, columns: &mut [Row<S, T>; B], first: usize, weights: &[[T; B]]) {
        let rows = self.rows[(OVERLAPS + first) * width::<S, T>()..].chunks_exact(width::<S, T>());
        for (row, weights) in rows.zip(weights) {
            let row = load::<S, T, true>(self.simd, row);
            for (column, &weight) in columns.iter_mut().zip(weights) {
                deflate(self.simd, column, row, weight);
            }
        }
    }

    /// Scales a projected column to w = Aᴴq, stores it for pick `index`, and returns it.
    #[inline(always)]
    pub fn record(&mut self, index: usize, mut column: Row<S, T>, inverse_pivot: T::Part) -> Row<S, T> {
        let factor = SimdBase::splat(self.simd, inverse_pivot);
        for vector in &mut column[..vectors::<S, T>()] {
            *vector = vector.scale(factor);
        }
        self.set_row(OVERLAPS + index, column);
        column
    }

    /// Equations 5 and 9: scores the atoms, given their |α|². For ORMP, equation 7 first takes a new
    /// pick's |w|² from d.
    #[inline(always)]
    pub fn score(
        &mut self,
        rule: Rule,
        mut scores: [Reals<S, T>; 4],
        overlaps: Option<Row<S, T>>,
        best: &mut ArgMax<S, T>,
    ) {
        let lanes = Lanes::<S, T>::LEN;
        if rule == Rule::Reduction {
            let row: &mut [T::Part] = bytemuck::cast_slice_mut(&mut self.rows[REMAINING * width::<S, T>()..]);
            for (vector, stored) in row[..width::<S, T>() * T::PARTS].chunks_exact_mut(lanes * T::PARTS).enumerate() {
                let mut remaining = <Reals<S, T>>::from_slice(self.simd, &stored[..lanes]);
                if let Some(overlaps) = overlaps {
                    remaining = overlaps[vector].deduct_power(remaining);
                    remaining.store_slice(&mut stored[..lanes]);
                }
                scores[vector] = Rule::Reduction.score::<S, T>(scores[vector], remaining);
            }
        }
        for (scores, out) in scores.iter().zip(self.scores[..width::<S, T>()].chunks_exact_mut(lanes)) {
            scores.store_slice(out);
        }
        let highest = scores[0].max(scores[1]);
        best.offer(if vectors::<S, T>() > 2 { highest.max(scores[2].max(scores[3])) } else { highest });
    }
}

/// A row of one real number.
#[inline(always)]
pub fn constant<S: Simd, T: Element>(simd: S, value: f64) -> Row<S, T> {
    [Lanes::splat(simd, T::from_real(Real::narrow(value))); 4]
}
