//! What one signal's pursuit knows of every atom, and the passes that update it.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::path::Path;
use crate::Scalar;
use crate::kernel::{Best, Buffer, Lanes, Leader, Real, Reals};
use crate::pursuit::Rule;

/// The row of α = Aᴴr. An atom that is out of the running holds NaN, which wins no comparison.
const CORRELATIONS: usize = 0;
/// The row of d = ‖P⊥a‖², for ORMP.
const REMAINING: usize = 1;
/// The first of the rows w = Aᴴq, one per pick.
const OVERLAPS: usize = 2;

/// One row of a tile.
pub type Pair<S, T> = [Lanes<S, T>; 2];

/// Tiles of two vectors of atoms. A tile keeps its rows together, so a pass reads memory in order.
#[derive(Default)]
pub struct Table<T: Scalar> {
    data: Buffer<T>,
    /// The number of atoms, padded.
    pub stride: usize,
    /// Rows per tile.
    depth: usize,
    /// How many picks are accounted for.
    pub absorbed: usize,
    pub best: Best,
}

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

impl<T: Scalar> Table<T> {
    /// Sets the number of atoms, with room for this many picks, and leaves the rows unspecified.
    #[inline(always)]
    pub fn lay_out(&mut self, stride: usize, picks: usize) {
        if stride != self.stride || self.depth < OVERLAPS + picks {
            // An odd depth spreads the tiles over the cache's sets.
            (self.stride, self.depth) = (stride, (OVERLAPS + picks) | 1);
            self.data.reuse(stride * self.depth);
        }
    }

    /// Makes room for this many picks.
    #[inline(always)]
    fn reserve(&mut self, picks: usize, width: usize) {
        if self.depth < OVERLAPS + picks {
            self.deepen((OVERLAPS + picks + picks / 4 + 4) | 1, width);
        }
    }

    #[cold]
    fn deepen(&mut self, depth: usize, width: usize) {
        let old = self.depth * width;
        self.data.resize(self.stride * depth);
        for tile in (1..self.stride / width).rev() {
            self.data.copy_within(tile * old..(tile + 1) * old, tile * depth * width);
        }
        self.depth = depth;
    }

    /// The tiles and their depth, for [`Tile::next`], with room for this many picks.
    #[inline(always)]
    pub fn tiles<S: Simd>(&mut self, picks: usize) -> (&mut [T], usize) {
        self.reserve(picks, width::<S, T>());
        (&mut self.data, self.depth)
    }

    /// Starts from α = Aᴴb.
    #[inline(always)]
    pub fn start<S: Simd, const ORMP: bool>(&mut self, simd: S, correlations: &[T]) {
        self.lay_out(correlations.len(), 7);
        let (mut leader, (mut data, depth)) = (Leader::new(simd), self.tiles::<S>(0));
        for correlations in correlations.chunks_exact(width::<S, T>()) {
            let Some(mut tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth) else { break };
            tile.begin(import(simd, correlations));
            tile.finish(&mut leader);
        }
        (self.absorbed, self.best) = (0, leader.best());
    }

    /// Absorbs the path's next pick, whose Gram column is given, and finds the best atom.
    #[inline(always)]
    pub fn advance<S: Simd, const ORMP: bool>(&mut self, simd: S, column: &[T], path: &Path<T>) {
        let index = self.absorbed;
        let ((above, inverse_pivot), coordinate) = (path.triangle.column(index), path.picks()[index].coordinate);
        let (mut leader, (mut data, depth)) = (Leader::new(simd), self.tiles::<S>(index + 1));
        for column in column.chunks_exact(width::<S, T>()) {
            let Some(mut tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth) else { break };
            let mut columns = [import(simd, column)];
            tile.project(&mut columns, above.as_chunks().0);
            let overlaps = tile.record(index, columns[0], inverse_pivot);
            tile.absorb(overlaps, coordinate);
            tile.finish(&mut leader);
        }
        (self.absorbed, self.best) = (index + 1, leader.best());
    }

    /// Absorbs the picks before `end`, whose overlaps are already stored, and finds the best atom.
    #[inline(always)]
    pub fn replay<S: Simd, const ORMP: bool>(&mut self, simd: S, path: &Path<T>, end: usize) {
        let picks = self.absorbed..end;
        let (mut leader, (mut data, depth)) = (Leader::new(simd), self.tiles::<S>(end));
        while let Some(mut tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth) {
            for index in picks.clone() {
                tile.absorb(load(simd, &tile.overlaps[index * width::<S, T>()..]), path.picks()[index].coordinate);
            }
            tile.finish(&mut leader);
        }
        (self.absorbed, self.best) = (end, leader.best());
    }

    /// Where an atom's entry of the first row lies among the parts, and the distance between rows.
    #[inline(always)]
    fn locate<S: Simd>(&self, atom: usize) -> (usize, usize) {
        let width = width::<S, T>();
        let row = width * T::PARTS;
        (atom / width * self.depth * row + Lanes::<S, T>::split_position(atom % width), row)
    }

    /// Sets an atom's α and returns the old one.
    #[inline(always)]
    pub fn exchange_correlation<S: Simd>(&mut self, atom: usize, value: T) -> T {
        let (at, _) = self.locate::<S>(atom);
        let parts: &mut [T::Part] = cast_slice_mut(&mut self.data);
        let correlation = Lanes::<S, T>::read_split(parts, at);
        Lanes::<S, T>::write_split(parts, at, value);
        correlation
    }

    /// Takes an atom out of the running and returns its α.
    #[inline(always)]
    pub fn exclude<S: Simd>(&mut self, atom: usize) -> T {
        self.exchange_correlation::<S>(atom, T::from_real(Real::narrow(f64::NAN)))
    }

    /// Excludes the best atom, writes its column of R, and returns its α and its squared pivot.
    #[inline(always)]
    pub fn take_best<S: Simd>(&mut self, above: &mut [T]) -> (T, T::Part) {
        let (at, row) = self.locate::<S>(self.best.index);
        let parts: &[T::Part] = cast_slice(&self.data);
        let mut pivot = T::Part::narrow(1.0);
        for (index, entry) in above.iter_mut().enumerate() {
            *entry = Lanes::<S, T>::read_split(parts, at + (OVERLAPS + index) * row).conjugate();
            pivot -= entry.modulus_squared();
        }
        (self.exclude::<S>(self.best.index), pivot)
    }

    /// Becomes the table of the listed atoms of `whole`, padded with atoms that cannot win.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, whole: &Self, atoms: &[usize], stride: usize, picks: usize) {
        self.lay_out(stride, picks);
        self.absorbed = whole.absorbed;
        let from: &[T::Part] = cast_slice(&whole.data);
        for (slot, &atom) in atoms.iter().enumerate() {
            let ((source, row), (target, _)) = (whole.locate::<S>(atom), self.locate::<S>(slot));
            let to: &mut [T::Part] = cast_slice_mut(&mut self.data);
            for index in 0..OVERLAPS + whole.absorbed {
                Lanes::<S, T>::write_split(
                    to,
                    target + index * row,
                    Lanes::<S, T>::read_split(from, source + index * row),
                );
            }
        }
        (atoms.len()..stride).for_each(|slot| _ = self.exclude::<S>(slot));
    }

    /// Copies α and d to `backup`, or from it.
    #[inline(always)]
    pub fn exchange<S: Simd>(&mut self, backup: &mut Buffer<T>, restore: bool) {
        let width = width::<S, T>();
        let backup = backup.reuse(OVERLAPS * self.stride).chunks_exact_mut(OVERLAPS * width);
        for (tile, backup) in self.data.chunks_exact_mut(self.depth * width).zip(backup) {
            let head = &mut tile[..OVERLAPS * width];
            if restore { head.copy_from_slice(backup) } else { backup.copy_from_slice(head) }
        }
    }
}
