//! What one signal's pursuit knows of every atom, and the passes that update it.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::path::Path;
use super::tile::{OVERLAPS, Tile, import, width};
use crate::Scalar;
use crate::kernel::{Best, Buffer, Lanes, Leader, Real};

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
                tile.absorb(tile.overlaps(index), path.picks()[index].coordinate);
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
