//! Two vectors of atoms during a pass over a table.

use bytemuck::cast_slice_mut;
use fearless_simd::prelude::*;

use crate::Scalar;
use crate::kernel::{Lanes, Leader, Real, Reals};
use crate::pursuit::Rule;

/// The row of α = Aᴴr. An atom that is out of the running holds NaN, which wins no comparison.
const CORRELATIONS: usize = 0;
/// The row of d = ‖P⊥a‖², for ORMP.
const REMAINING: usize = 1;
/// The first of the rows w = Aᴴq, one per pick.
pub const OVERLAPS: usize = 2;

/// One row of a tile.
pub type Pair<S, T> = [Lanes<S, T>; 2];

/// Atoms per tile.
#[inline(always)]
pub fn width<S: Simd, T: Scalar>() -> usize {
    2 * Lanes::<S, T>::LEN
}

#[inline(always)]
pub fn load<S: Simd, T: Scalar>(simd: S, row: &[T]) -> Pair<S, T> {
    let row = &row[..width::<S, T>()];
    [Lanes::load_split(simd, row), Lanes::load_split(simd, &row[Lanes::<S, T>::LEN..])]
}

/// Loads atoms in their usual layout.
#[inline(always)]
pub fn import<S: Simd, T: Scalar>(simd: S, values: &[T]) -> Pair<S, T> {
    let values = &values[..width::<S, T>()];
    [Lanes::load(simd, values), Lanes::load(simd, &values[Lanes::<S, T>::LEN..])]
}

#[inline(always)]
pub fn store<S: Simd, T: Scalar>(pair: Pair<S, T>, row: &mut [T]) {
    let row = &mut row[..width::<S, T>()];
    pair[0].store_split(row);
    pair[1].store_split(&mut row[Lanes::<S, T>::LEN..]);
}

/// `pair` −= row·weight.
#[inline(always)]
pub fn deflate<S: Simd, T: Scalar>(simd: S, pair: &mut Pair<S, T>, row: Pair<S, T>, weight: T) {
    let weight = Lanes::splat(simd, weight);
    *pair = [pair[0].subtract_product(row[0], weight), pair[1].subtract_product(row[1], weight)];
}

/// One tile during a pass, with α and d in registers.
pub struct Tile<'a, S: Simd, T: Scalar, const ORMP: bool> {
    simd: S,
    head: &'a mut [T],
    overlaps: &'a mut [T],
    pub correlations: Pair<S, T>,
    pub remaining: [Reals<S, T>; 2],
}

impl<'a, S: Simd, T: Scalar, const ORMP: bool> Tile<'a, S, T, ORMP> {
    /// Splits the next tile off `data`.
    #[inline(always)]
    pub fn next(simd: S, data: &mut &'a mut [T], depth: usize) -> Option<Self> {
        let width = width::<S, T>();
        let (head, overlaps) = data.split_off_mut(..depth * width)?.split_at_mut(OVERLAPS * width);
        let remaining = load(simd, &head[REMAINING * width..]);
        let correlations = load(simd, &head[CORRELATIONS * width..]);
        Some(Self { simd, head, overlaps, correlations, remaining: [remaining[0].re, remaining[1].re] })
    }

    /// Takes from each Gram column its parts along the earlier picks: a row of `weights` for each.
    #[inline(always)]
    pub fn project<const B: usize>(&self, columns: &mut [Pair<S, T>; B], weights: &[[T; B]]) {
        for (row, weights) in self.overlaps.chunks_exact(width::<S, T>()).zip(weights) {
            let row = load(self.simd, row);
            for (column, &weight) in columns.iter_mut().zip(weights) {
                deflate(self.simd, column, row, weight);
            }
        }
    }

    /// Scales a projected column to w = Aᴴq, stores it for pick `index`, and returns it.
    #[inline(always)]
    pub fn record(&mut self, index: usize, column: Pair<S, T>, inverse_pivot: T::Part) -> Pair<S, T> {
        let factor = SimdBase::splat(self.simd, inverse_pivot);
        let overlaps = [column[0].scale(factor), column[1].scale(factor)];
        store(overlaps, &mut self.overlaps[index * width::<S, T>()..]);
        overlaps
    }

    /// The overlaps that were stored for pick `index`.
    #[inline(always)]
    pub fn overlaps(&self, index: usize) -> Pair<S, T> {
        load(self.simd, &self.overlaps[index * width::<S, T>()..])
    }

    /// α −= w·z and d −= |w|².
    #[inline(always)]
    pub fn absorb(&mut self, overlaps: Pair<S, T>, coordinate: T) {
        deflate(self.simd, &mut self.correlations, overlaps, coordinate);
        if ORMP {
            self.remaining = [overlaps[0].deduct_power(self.remaining[0]), overlaps[1].deduct_power(self.remaining[1])];
        }
    }

    /// Sets α, and d for an empty support.
    #[inline(always)]
    pub fn begin(&mut self, correlations: Pair<S, T>) {
        // Just under one, so that d errs low and a nearly dependent atom cannot hide a high score.
        let whole = SimdBase::splat(self.simd, T::Part::narrow(1.0 - 8.0 * T::EPS));
        (self.correlations, self.remaining) = (correlations, [whole; 2]);
    }

    /// |α|².
    #[inline(always)]
    pub fn power(&self) -> [Reals<S, T>; 2] {
        [self.correlations[0].power(), self.correlations[1].power()]
    }

    /// Writes α and d back and enters the scores.
    #[inline(always)]
    pub fn finish(self, leader: &mut Leader<S, T>) {
        let power = self.power();
        self.finish_with(power, leader);
    }

    /// [`Self::finish`] with `power` in the place of |α|².
    #[inline(always)]
    pub fn finish_with(self, power: [Reals<S, T>; 2], leader: &mut Leader<S, T>) {
        let (width, lanes) = (width::<S, T>(), Lanes::<S, T>::LEN);
        store(self.correlations, &mut self.head[CORRELATIONS * width..]);
        if ORMP {
            let row: &mut [T::Part] = cast_slice_mut(&mut self.head[REMAINING * width..]);
            self.remaining[0].store_slice(&mut row[..lanes]);
            self.remaining[1].store_slice(&mut row[lanes * T::PARTS..][..lanes]);
        }
        let rule = if ORMP { Rule::Reduction } else { Rule::Correlation };
        leader.offer(rule.score::<S, T>(power[0], self.remaining[0]));
        leader.offer(rule.score::<S, T>(power[1], self.remaining[1]));
    }
}
