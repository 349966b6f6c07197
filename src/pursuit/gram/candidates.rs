//! What one signal's pursuit knows of every atom, and the passes that update it.

use std::hint::select_unpredictable;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::tile::{self, CORRELATIONS, OVERLAPS, REMAINING, Tile, width};
use crate::kernel::scores::Rule;
use crate::kernel::{ArgMax, Best, Buffer, Element, Lanes, Real, Reals, vectorized};

/// The atoms in tiles. A tile keeps its rows together, so a pass reads memory in order.
#[derive(Default)]
pub struct Candidates<T: Element> {
    rows: Buffer<T>,
    /// One for each atom, padded.
    scores: Buffer<T::Part>,
    /// Rows per tile.
    depth: usize,
    /// The atoms of a tile and of a vector, as powers of two.
    width_bits: u32,
    lane_bits: u32,
    /// Added to each |α|², so that no score errs low.
    pub bias: T::Part,
    /// How many picks are accounted for.
    pub absorbed: usize,
    /// The last pass's search for the tile with the highest score.
    pub best_tiles: [[T::Part; 16]; 2],
    pub best: Best,
}

/// What a pass needs to know of the newest pick.
#[derive(Clone, Copy)]
pub struct Step<T: Element> {
    /// The rule for the pick after it.
    pub rule: Rule,
    /// 1/‖P⊥a‖.
    pub inverse_pivot: T::Part,
    /// z = qᴴb.
    pub coordinate: T,
}

impl<T: Element> Candidates<T> {
    /// Makes room for this many atoms, padded, and picks, and leaves the rows unspecified.
    #[inline(always)]
    pub fn lay_out<S: Simd>(&mut self, stride: usize, picks: usize) {
        if stride != self.scores.len() || self.depth < OVERLAPS + picks {
            (self.width_bits, self.lane_bits) = (width::<S, T>().ilog2(), Lanes::<S, T>::LEN.ilog2());
            // An odd depth spreads the tiles over the cache's sets.
            self.depth = (OVERLAPS + picks) | 1;
            self.scores.reuse(stride);
            self.rows.reuse(stride * self.depth);
        }
        self.absorbed = 0;
    }

    /// The tiles, with room for this many picks.
    #[inline(always)]
    pub fn tiles<S: Simd>(&mut self, simd: S, picks: usize) -> Tiles<'_, S, T> {
        if self.depth < OVERLAPS + picks {
            self.deepen((OVERLAPS + picks + picks / 4 + 4) | 1);
        }
        Tiles { simd, rows: &mut self.rows, scores: &mut self.scores, depth: self.depth }
    }

    #[cold]
    fn deepen(&mut self, depth: usize) {
        let (stride, old) = (self.scores.len(), self.depth << self.width_bits);
        self.rows.resize(stride * depth);
        for tile in (1..stride >> self.width_bits).rev() {
            self.rows.copy_within(tile * old..(tile + 1) * old, (tile * depth) << self.width_bits);
        }
        self.depth = depth;
    }

    /// Starts from α = Aᴴb and d = `whole`, or without `correlations` only looks again.
    #[inline(always)]
    pub fn scan<S: Simd>(&mut self, simd: S, rule: Rule, start: Option<(&[T], f64)>) {
        let (bias, mut best, mut at) = (SimdBase::splat(simd, self.bias), ArgMax::new(simd), 0);
        let mut tiles = self.tiles(simd, 0);
        while let Some(mut tile) = tiles.next() {
            if let Some((correlations, whole)) = start {
                tile.set_row(CORRELATIONS, tile::load::<S, T, false>(simd, &correlations[at..]));
                tile.set_row(REMAINING, tile::constant(simd, whole));
            }
            let mut powers = [bias; 4];
            tile::add_powers(&mut powers, tile.row(CORRELATIONS));
            tile.score(rule, powers, None, &mut best);
            at += width::<S, T>();
        }
        best.suspend(&mut self.best_tiles);
    }

    /// Accounts for the newest pick, and scores the atoms.
    ///
    /// The first of the `columns` is the pick's column of G, less its parts along the picks before
    /// `first`. A second one is projected alike, into the `draft`.
    #[inline(always)]
    pub fn absorb<S: Simd, const B: usize>(
        &mut self,
        simd: S,
        step: Step<T>,
        (columns, first, weights): ([&[T]; B], usize, &[[T; B]]),
        draft: &mut [T],
    ) {
        let (index, bias, mut best, mut at) = (self.absorbed, SimdBase::splat(simd, self.bias), ArgMax::new(simd), 0);
        let mut tiles = self.tiles(simd, index + 1);
        while let Some(mut tile) = tiles.next() {
            let mut projected = [tile::constant(simd, 0.0); B];
            for (projected, column) in projected.iter_mut().zip(columns) {
                *projected = tile::load::<S, T, false>(simd, &column[at..]);
            }
            tile.project(&mut projected, first, weights);
            if let Some(&second) = projected.get(1) {
                tile::store::<S, T, false>(second, &mut draft[at..]);
            }
            let overlaps = tile.record(index, projected[0], step.inverse_pivot);
            // Equations 8 and 11, times Aᴴ: α ← α − w·z.
            let (mut correlations, mut powers) = (tile.row(CORRELATIONS), [bias; 4]);
            tile::deflate(simd, &mut correlations, overlaps, step.coordinate);
            tile.set_row(CORRELATIONS, correlations);
            tile::add_powers(&mut powers, correlations);
            tile.score(step.rule, powers, Some(overlaps), &mut best);
            at += width::<S, T>();
        }
        self.absorbed += 1;
        best.suspend(&mut self.best_tiles);
    }

    /// Finds the atom that scored highest in the last pass.
    #[inline(always)]
    pub fn find_best<S: Simd>(&mut self, simd: S) {
        let (Best { index, score }, lanes) =
            (ArgMax::<S, T>::resume(simd, &self.best_tiles).best(), Lanes::<S, T>::LEN);
        let (first, highest) = (index / lanes * width::<S, T>(), <Reals<S, T>>::splat(simd, Real::narrow(score)));
        let mut holders = 0;
        for (vector, scores) in self.scores[first..][..width::<S, T>()].chunks_exact(lanes).enumerate() {
            holders |= <Reals<S, T>>::from_slice(simd, scores).simd_eq(highest).to_bitmask() << (vector * lanes);
        }
        self.best = Best { index: first + holders.trailing_zeros() as usize % width::<S, T>(), score };
    }

    /// How many atoms score above the bar.
    #[inline(always)]
    pub fn count_above(&self, bar: f64) -> u32 {
        let bar = T::Part::narrow(bar);
        self.scores.iter().map(|&score| u32::from(score > bar)).sum()
    }

    /// Calls `visit` with each atom that scores above the bar, in order.
    #[inline(always)]
    pub fn visit_above<S: Simd>(&self, simd: S, bar: f64, mut visit: impl FnMut(usize)) {
        let (lanes, bar) = (Lanes::<S, T>::LEN, <Reals<S, T>>::splat(simd, Real::narrow(bar)));
        for (group, scores) in self.scores.chunks_exact(32).enumerate() {
            let mut above = 0;
            for (vector, scores) in scores.chunks_exact(lanes).enumerate() {
                above |= <Reals<S, T>>::from_slice(simd, scores).simd_gt(bar).to_bitmask() << (vector * lanes);
            }
            while above != 0 {
                visit(32 * group + above.trailing_zeros() as usize);
                above &= above - 1;
            }
        }
    }

    /// The likeliest picks after the best atom: the highest peaks of the scores from atom to atom,
    /// above a `share` of the best. On a fine grid, the atoms on a peak's sides lose their scores to it.
    pub fn likely_picks<const N: usize>(&self, share: f64, is_wanted: impl Fn(usize) -> bool) -> [Option<usize>; N] {
        let (scores, mut peaks) = (&self.scores[..], [(T::Part::default(), None); N]);
        let mut visit = |atom: usize| {
            let (before, after) = (scores[atom.saturating_sub(1)], scores[(atom + 1).min(scores.len() - 1)]);
            let mut carried = (scores[atom], Some(atom));
            let is_peak = (carried.0 >= before) & (carried.0 >= after) & (atom != self.best.index);
            if is_peak & (carried.0 > peaks[N - 1].0) && is_wanted(atom) {
                for peak in &mut peaks {
                    (*peak, carried) = select_unpredictable(carried.0 > peak.0, (carried, *peak), (*peak, carried));
                }
            }
        };
        vectorized!(simd => self.visit_above(simd, share * self.best.score, &mut visit));
        peaks.map(|peak| peak.1)
    }

    /// Where an atom's number of some row lies among the parts, and how far on its imaginary part.
    #[inline(always)]
    fn locate(&self, row: usize, atom: usize) -> (usize, usize) {
        let (tile, offset) = (atom >> self.width_bits, atom & ((1 << self.width_bits) - 1));
        let split = if T::COMPLEX { offset + (offset >> self.lane_bits << self.lane_bits) } else { offset };
        (((tile * self.depth + row) << self.width_bits) * T::PARTS + split, 1 << self.lane_bits)
    }

    /// An atom's numbers, from some row on.
    #[inline(always)]
    pub fn entries(&self, row: usize, atom: usize) -> impl Iterator<Item = T> {
        let ((first, imaginary), parts) = (self.locate(row, atom), cast_slice::<T, T::Part>(&self.rows));
        (0..).map(move |row: usize| {
            let at = first + ((row * T::PARTS) << self.width_bits);
            T::from_parts(parts[at], if T::COMPLEX { parts[at + imaginary] } else { parts[at] })
        })
    }

    /// Sets one of an atom's numbers to a real value.
    #[inline(always)]
    pub fn set(&mut self, row: usize, atom: usize, value: f64) {
        let (at, _) = self.locate(row, atom);
        cast_slice_mut::<T, T::Part>(&mut self.rows)[at] = Real::narrow(value);
    }

    /// Writes the column Qᴴa that an atom would add to R, and returns its α and its d = ‖P⊥a‖².
    #[inline(always)]
    pub fn column_of(&self, atom: usize, above: &mut [T]) -> (T, T::Part) {
        let mut remaining = T::Part::narrow(1.0);
        for (entry, overlap) in above.iter_mut().zip(self.entries(OVERLAPS, atom)) {
            *entry = overlap.conjugate();
            remaining -= overlap.modulus_squared();
        }
        (self.entries(CORRELATIONS, atom).next().unwrap_or_default(), remaining)
    }
}

/// Not an `Iterator`, whose adapters would be compiled without the vector instructions.
pub struct Tiles<'a, S: Simd, T: Element> {
    simd: S,
    rows: &'a mut [T],
    scores: &'a mut [T::Part],
    depth: usize,
}

impl<'a, S: Simd, T: Element> Tiles<'a, S, T> {
    #[inline(always)]
    pub fn next(&mut self) -> Option<Tile<'a, S, T>> {
        let scores = self.scores.split_off_mut(..width::<S, T>())?;
        Some(Tile { simd: self.simd, rows: self.rows.split_off_mut(..self.depth * width::<S, T>())?, scores })
    }
}
