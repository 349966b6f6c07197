//! The correlations of several signals that share a support.
//!
//! They live beside the [`Candidates`]. There, only the best atom's α is set, to the norm of its
//! correlations, so that the path sees one signal.

use fearless_simd::prelude::*;

use super::candidates::{Candidates, Step};
use super::path::Path;
use super::tile::{self, CORRELATIONS, REMAINING, width};
use crate::kernel::scores::Rule;
use crate::kernel::vector::energy_in;
use crate::kernel::{ArgMax, Buffer, Element, Lanes};

#[derive(Default)]
pub struct Joint<T: Element> {
    /// Tile by tile, one row for each signal.
    correlations: Buffer<T>,
    /// The correlations of each picked atom when it was picked, and then those of the best one.
    rows: Vec<T>,
    coordinates: Vec<T>,
}

/// What a pass does before it finds the best atom.
#[derive(Clone, Copy)]
pub enum Pass<'a, T: Element> {
    /// Starts from AᴴB.
    Start(&'a [T]),
    /// Accounts for the newest pick, given its columns of G and of R.
    Absorb(Step<T>, &'a [T], &'a [T]),
    Nothing,
}

impl<T: Element> Joint<T> {
    #[inline(never)]
    pub fn pass<S: Simd>(&mut self, simd: S, pass: Pass<T>, candidates: &mut Candidates<T>, path: &Path<T>) {
        simd.vectorize(
            #[inline(always)]
            || {
                self.update(simd, pass, path.rule(), candidates, path);
                self.note_best(simd, candidates, path.goal.shape.signals);
            },
        );
    }

    #[inline(always)]
    fn update<S: Simd>(&mut self, simd: S, pass: Pass<T>, rule: Rule, candidates: &mut Candidates<T>, path: &Path<T>) {
        let (signals, width) = (path.goal.shape.signals, width::<S, T>());
        if let Pass::Start(correlations) = pass {
            candidates.lay_out::<S>(correlations.len() / signals, path.expected_picks());
            self.correlations.reuse(correlations.len());
        }
        let (index, stride) = (candidates.absorbed, self.correlations.len() / signals);
        if let Pass::Absorb(step, ..) = pass {
            self.coordinates.clear();
            self.coordinates
                .extend(self.rows[index * signals..][..signals].iter().map(|x| x.scale(step.inverse_pivot)));
            candidates.absorbed += 1;
        }

        let (mut best, mut tiles, mut at) = (ArgMax::new(simd), candidates.tiles(simd, index + 1), 0);
        while let Some(mut tile) = tiles.next() {
            let rows = self.correlations[at * signals..][..signals * width].chunks_exact_mut(width);
            let (mut powers, mut newest) = ([Lanes::<S, T>::zero(simd).re; 4], None);
            if let Pass::Absorb(step, column, above) = pass {
                let mut projected = [tile::load::<S, T, false>(simd, &column[at..])];
                tile.project(&mut projected, 0, above.as_chunks().0);
                let overlaps = *newest.insert(tile.record(index, projected[0], step.inverse_pivot));
                for (row, &coordinate) in rows.zip(&self.coordinates) {
                    let mut correlations = tile::load::<S, T, true>(simd, row);
                    tile::deflate(simd, &mut correlations, overlaps, coordinate);
                    tile::store::<S, T, true>(correlations, row);
                    tile::add_powers(&mut powers, correlations);
                }
            } else {
                for (signal, row) in rows.enumerate() {
                    if let Pass::Start(correlations) = pass {
                        tile::store::<S, T, true>(
                            tile::load::<S, T, false>(simd, &correlations[signal * stride + at..]),
                            row,
                        );
                    }
                    tile::add_powers(&mut powers, tile::load::<S, T, true>(simd, row));
                }
                if let Pass::Start(_) = pass {
                    tile.set_row(CORRELATIONS, tile::constant(simd, 0.0));
                    tile.set_row(REMAINING, tile::constant(simd, path.whole()));
                }
            }
            tile.score(rule, powers, newest, &mut best);
            at += width;
        }
        best.suspend(&mut candidates.best_tiles);
        candidates.find_best(simd);
    }

    #[inline(always)]
    fn note_best<S: Simd>(&mut self, simd: S, candidates: &mut Candidates<T>, signals: usize) {
        let (best, width, parts) = (candidates.best.index, width::<S, T>(), bytemuck::cast_slice(&self.correlations));
        let first = best / width * signals * width * T::PARTS + Lanes::<S, T>::split_position(best % width);
        self.rows.truncate(candidates.absorbed * signals);
        self.rows
            .extend((0..signals).map(|signal| Lanes::<S, T>::read_split(parts, first + signal * width * T::PARTS)));
        candidates.set(CORRELATIONS, best, energy_in(simd, &self.rows[candidates.absorbed * signals..]).sqrt());
    }

    /// Writes the coefficients of the path's atoms, signal by signal.
    pub fn solve(&mut self, path: &mut Path<T>) {
        let (len, signals) = (path.len(), path.goal.shape.signals);
        self.coordinates.clear();
        for (index, row) in self.rows.chunks(signals).take(len).enumerate() {
            let inverse_pivot = path.triangle.column(index).1;
            self.coordinates.extend(row.iter().map(|x| x.scale(inverse_pivot)));
        }
        path.triangle.solve_rows(&mut self.coordinates, signals);
        path.coefficients.resize(len * signals, T::zero());
        for (index, row) in self.coordinates.chunks(signals).enumerate() {
            row.iter().enumerate().for_each(|(signal, &x)| path.coefficients[signal * len + index] = x);
        }
    }
}
