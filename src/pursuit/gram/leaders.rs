//! The atoms of a table that score highest, roughly.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;

use super::table::Table;
use super::tile::Tile;
use crate::Scalar;
use crate::kernel::{Buffer, Lanes, Real, Reals};

/// Lists, in ascending order, the atoms above a bar that nearly `most` of them clear.
#[inline(always)]
pub fn leaders<S: Simd, T: Scalar, const ORMP: bool>(
    simd: S,
    table: &mut Table<T>,
    most: usize,
    scores: &mut Buffer<T::Part>,
    atoms: &mut Vec<usize>,
) {
    let (lanes, best) = (Lanes::<S, T>::LEN, table.best.score);
    let scores = &*rough_scores::<S, T, ORMP>(simd, table, scores);

    let (mut low, mut high) = (0.0, best);
    for _ in 0..10 {
        let (middle, mut count) = (0.4 * high + 0.6 * low, 0);
        for scores in scores.chunks_exact(lanes) {
            count += above::<S, T>(simd, scores, middle).count_ones() as usize;
        }
        *(if count > most { &mut low } else { &mut high }) = middle;
        if (most * 3 / 4..=most).contains(&count) {
            break;
        }
    }

    // Few vectors hold a leader. They are listed without a branch, which would often be mispredicted.
    atoms.resize(2 * most + 2, 0);
    let (vectors, mut count) = (&mut atoms[most..], 0);
    for (vector, scores) in scores.chunks_exact(lanes).enumerate() {
        vectors[count] = vector;
        count += usize::from(above::<S, T>(simd, scores, high) != 0 && count < most);
    }
    let mut listed = 0;
    for index in most..most + count {
        let first = atoms[index] * lanes;
        let mut cleared = above::<S, T>(simd, &scores[first..][..lanes], high);
        while cleared != 0 && listed < most {
            atoms[listed] = first + cleared.trailing_zeros() as usize;
            (listed, cleared) = (listed + 1, cleared & (cleared - 1));
        }
    }
    atoms.truncate(listed);
}

/// The `N` highest peaks of the scores from atom to atom, the `newest` pick's first. On a fine grid,
/// the atoms that share a peak with a pick lose their scores to it.
#[inline(always)]
pub fn peaks<S: Simd, T: Scalar, const ORMP: bool, const N: usize>(
    simd: S,
    table: &mut Table<T>,
    newest: usize,
    scores: &mut Buffer<T::Part>,
) -> [usize; N] {
    let scores = rough_scores::<S, T, ORMP>(simd, table, scores);
    scores[newest] = Real::narrow(f64::INFINITY);
    let mut peaks = [(T::Part::default(), newest); N];
    let lanes = Lanes::<S, T>::LEN;
    for (vector, values) in scores.chunks_exact(lanes).enumerate() {
        let mut cleared = above::<S, T>(simd, values, peaks[N - 1].0.wide());
        while cleared != 0 {
            let atom = vector * lanes + cleared.trailing_zeros() as usize;
            let (score, before, after) = (scores[atom], atom.saturating_sub(1), (atom + 1).min(scores.len() - 1));
            if (score >= scores[before]) & (score >= scores[after]) {
                let mut carried = (score, atom);
                for peak in &mut peaks {
                    (*peak, carried) = select_unpredictable(carried.0 > peak.0, (carried, *peak), (*peak, carried));
                }
            }
            cleared &= cleared - 1;
        }
    }
    peaks.map(|peak| peak.1)
}

#[inline(always)]
fn rough_scores<'a, S: Simd, T: Scalar, const ORMP: bool>(
    simd: S,
    table: &mut Table<T>,
    scores: &'a mut Buffer<T::Part>,
) -> &'a mut [T::Part] {
    let (lanes, zero, scores) = (Lanes::<S, T>::LEN, Lanes::<S, T>::zero(simd).re, scores.reuse(table.stride));
    let (mut data, depth) = table.tiles::<S>(0);
    for out in scores.chunks_exact_mut(2 * lanes) {
        let Some(tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth) else { break };
        for ((out, power), remaining) in out.chunks_exact_mut(lanes).zip(tile.power()).zip(tile.remaining) {
            zero.max_precise(if ORMP { power * remaining.approximate_recip() } else { power }).store_slice(out);
        }
    }
    scores
}

/// One bit for each score of a vector that is above the bar.
#[inline(always)]
fn above<S: Simd, T: Scalar>(simd: S, scores: &[T::Part], bar: f64) -> u64 {
    <Reals<S, T>>::from_slice(simd, scores).simd_gt(<Reals<S, T>>::splat(simd, Real::narrow(bar))).to_bitmask()
}
