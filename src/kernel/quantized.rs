//! Real unit vectors in one byte per entry, and their inner products with a known error.

use std::ops::Range;

use bytemuck::{cast, cast_slice, cast_slice_mut};
use fearless_simd::{f32x16, i16x32, i32x16, prelude::*};

use super::shuffles::transposed;
use super::{Pages, Real, holds_sixteen_sums, padded, prefetch_ahead, prefetch_beyond, vectorized};

/// Vectors per tile: each takes one 32-bit lane.
pub const TILE: usize = 16;
/// The entries of a vector that make one 32-bit lane of [`TILE`] lines.
const BLOCK: usize = 4 * TILE;
/// The longest vector that can be quantized. Its squares sum within an `i32`.
pub const LONGEST: usize = 1 << 17;
/// The norm of a quantized probe. It fits an `i16`, and its sums fit an `i32` up to [`LONGEST`].
const PROBE_NORM: f64 = 32_000.0;
/// Adding this rounds a number to an integer and leaves that in the low bits. Unlike a cast, it vectorizes.
const ROUNDER: f32 = 12_582_912.0;

/// Four consecutive entries of each vector of a tile.
type Line = [i32; TILE];

/// A unit vector in 16 bits per entry: for each four entries, the even pair and the odd pair.
#[derive(Default)]
pub struct Probe(Vec<[i32; 2]>);

impl Probe {
    /// Takes `x`, whose norm times `gain` must not exceed one.
    pub fn set<R: Real>(&mut self, x: &[R], gain: f64) {
        let factor = R::narrow(gain * PROBE_NORM);
        self.0.resize(x.len().div_ceil(4), [0; 2]);
        let pack = |four: &[R; 4]| {
            let [a, b, c, d] = four.map(|x| ((x * factor).wide() as f32 + ROUNDER).to_bits() as i16);
            cast([a, c, b, d])
        };
        let (fours, rest) = x.as_chunks::<4>();
        vectorized!(_ => self.0.iter_mut().zip(fours).for_each(|(out, four)| *out = pack(four)));
        if !rest.is_empty() {
            self.0[fours.len()] = pack(&std::array::from_fn(|i| rest.get(i).copied().unwrap_or_default()));
        }
    }
}

/// A table of quantized unit vectors.
pub struct Quantized {
    /// The bits of the [`Line`]s, tile by tile.
    lines: Pages<f32>,
    lines_per_tile: usize,
    /// The value of one integer step of each vector.
    steps: Vec<f32>,
    /// For each vector, a bound on its distance from the exact one.
    errors: Vec<f32>,
}

/// Fills a [`Quantized`] tile by tile, so that each can be taken while it is in cache.
pub struct Quantizer<R> {
    table: Quantized,
    len: usize,
    /// What whole blocks leave of each vector of a tile, padded with zeros.
    tails: [[R; BLOCK]; TILE],
}

impl<R: Real> Quantizer<R> {
    /// For `count` vectors of length `len`.
    pub fn new(len: usize, count: usize) -> Self {
        let (count, lines_per_tile) = (padded(count), len.div_ceil(4));
        let lines = Pages::zeros(count * lines_per_tile);
        let (steps, errors) = (Vec::with_capacity(count), Vec::with_capacity(count));
        Self { table: Quantized { lines, lines_per_tile, steps, errors }, len, tails: [[R::zero(); BLOCK]; TILE] }
    }

    /// Adds packed vectors of safe norm, each made a unit or zero vector by its gain. All calls but
    /// the last must bring whole tiles.
    pub fn push(&mut self, vectors: &[R], gains: &[R]) {
        vectorized!(simd => for (vectors, gains) in vectors.chunks(TILE * self.len).zip(gains.chunks(TILE)) {
            self.push_tile(simd, vectors, gains);
        })
    }

    /// Each stage takes the tile's vectors side by side, one to a lane.
    #[inline(always)]
    fn push_tile<S: Simd>(&mut self, simd: S, vectors: &[R], gains: &[R]) {
        let Self { table, len, tails } = self;
        let zero = f32x16::splat(simd, 0.0);
        // A short tile repeats its last vector, with no gain.
        let (mut blocks, mut largest, mut lane_gains) = ([&[][..]; TILE], [zero; TILE], [0.0; TILE]);
        for (slot, tail) in tails.iter_mut().enumerate() {
            let rest;
            (blocks[slot], rest) = vectors[slot.min(gains.len() - 1) * *len..][..*len].as_chunks();
            if !rest.is_empty() {
                tail[..rest.len()].copy_from_slice(rest);
            }
            lane_gains[slot] = gains.get(slot).map_or(0.0, |gain| gain.wide() as f32);
        }
        for ((largest, blocks), tail) in largest.iter_mut().zip(blocks).zip(&*tails) {
            for block in 0..len.div_ceil(BLOCK) {
                let [a, b, c, d] = load(simd, blocks.get(block).unwrap_or(tail));
                *largest = largest.max(a.abs().max(b.abs()).max(c.abs().max(d.abs())));
            }
        }
        let mut top = zero;
        for largest in transposed(largest) {
            top = top.max(largest);
        }
        let steps = top * f32x16::from_slice(simd, &lane_gains) * (1.0 / 127.0);
        let factors: [f32; TILE] = steps.simd_gt(zero).select(127.0 / top, zero).into();

        let lines: &mut [Line] = cast_slice_mut(&mut table.lines[table.steps.len() * table.lines_per_tile..]);
        let mut lost = [zero; TILE];
        for (block, lines) in lines[..table.lines_per_tile].chunks_mut(TILE).enumerate() {
            let mut words = [i32x16::splat(simd, 0); TILE];
            for slot in 0..TILE {
                let (entries, factor) = (blocks[slot].get(block).unwrap_or(&tails[slot]), zero + factors[slot]);
                // The next tile comes from memory meanwhile.
                prefetch_beyond(simd, entries, size_of_val(vectors));
                let (mut integers, mut squares) = ([i32x16::splat(simd, 0); 4], lost[slot]);
                for (integers, entries) in integers.iter_mut().zip(load(simd, entries)) {
                    let rounded = entries.mul_add(factor, zero + ROUNDER);
                    let error = entries.mul_sub(factor, rounded - ROUNDER);
                    (*integers, squares) = (rounded.bitcast(), error.mul_add(error, squares));
                }
                let [a, b, c, d] = integers;
                words[slot] = simd.narrow_i16x32(simd.narrow_i32x16(a, b), simd.narrow_i32x16(c, d)).bitcast();
                lost[slot] = squares;
            }
            for (line, word) in lines.iter_mut().zip(transposed(words)) {
                *line = word.into();
            }
        }

        let mut total = zero;
        for lost in transposed(lost) {
            total += lost;
        }
        table.steps.extend_from_slice((steps * (1.0 / PROBE_NORM as f32)).as_slice());
        table.errors.extend_from_slice((total.sqrt() * steps * 1.001 + 8.0 * f32::EPSILON).as_slice());
    }

    pub fn finish(mut self) -> Quantized {
        let Quantized { steps, errors, .. } = &mut self.table;
        let count = padded(steps.len());
        steps.resize(count, 0.0);
        errors.resize(count, 0.0);
        self.table
    }
}

/// A block in single precision, which holds the entries of any vector of safe norm.
#[inline(always)]
fn load<S: Simd, R: Real>(simd: S, block: &[R; BLOCK]) -> [f32x16<S>; 4] {
    let mut vectors = [f32x16::splat(simd, 0.0); 4];
    for (vector, entries) in vectors.iter_mut().zip(block.as_chunks::<TILE>().0) {
        *vector = f32x16::from_fn(simd, |lane| entries[lane].wide() as f32);
    }
    vectors
}

impl Quantized {
    /// A bound on each vector's distance from the exact one, padded.
    pub fn errors(&self) -> &[f32] {
        &self.errors
    }

    /// A bound on a probe's distance from the exact one.
    pub fn probe_error(&self) -> f32 {
        0.52 * (4.0 * self.lines_per_tile as f32).sqrt() / PROBE_NORM as f32
    }

    /// The products of a padded range of the vectors with each probe, as packed columns.
    pub fn products(&self, probes: &[Probe], vectors: Range<usize>, out: &mut [f32]) {
        vectorized!(simd => self.products_in(simd, probes, vectors, out))
    }

    #[inline(always)]
    fn products_in<S: Simd>(&self, simd: S, probes: &[Probe], vectors: Range<usize>, out: &mut [f32]) {
        let stride = vectors.len();
        for at in (0..stride).step_by(2 * TILE) {
            let (first, mut done) = (vectors.start + at, 0);
            while done < probes.len() {
                let out = &mut out[done * stride + at..];
                done += match &probes[done..] {
                    [a, b, c, d, ..] if holds_sixteen_sums::<S, f32>() => {
                        self.two_tiles::<S, 4, false>(simd, first, [a, b, c, d], out, stride)
                    }
                    [a, b, ..] => self.two_tiles::<S, 2, false>(simd, first, [a, b], out, stride),
                    rest => self.two_tiles::<S, 1, false>(simd, first, [&rest[0]], out, stride),
                };
            }
        }
    }

    /// The padded norms of the vectors over the entries whose weight is one; the others' is zero.
    pub fn partial_norms<R: Real>(&self, weights: &[R], out: &mut [f32]) {
        let mut probe = Probe::default();
        probe.set(weights, 1.0 / PROBE_NORM);
        vectorized!(simd => for (pair, out) in out.chunks_mut(2 * TILE).enumerate() {
            self.two_tiles::<_, 1, true>(simd, pair * 2 * TILE, [&probe], out, 0);
        })
    }

    /// Writes the products of the vectors from `first` on, and returns the number of probes. With
    /// `SQUARED`, it squares the vectors' entries and takes the root of each sum.
    #[inline(always)]
    fn two_tiles<S: Simd, const N: usize, const SQUARED: bool>(
        &self,
        simd: S,
        first: usize,
        probes: [&Probe; N],
        out: &mut [f32],
        stride: usize,
    ) -> usize {
        let depth = self.lines_per_tile;
        let probes = probes.map(|probe| &probe.0[..depth]);
        let lines: &[Line] = cast_slice(&self.lines[first * depth..]);
        let tiles = [&lines[..depth], &lines[depth..][..depth]];
        // Where registers allow, odd entries have sums of their own, which need not wait for the even ones.
        let odd_sum = usize::from(holds_sixteen_sums::<S, f32>());
        let mut sums = [[[i32x16::splat(simd, 0); 2]; N]; 2];
        for line in 0..depth {
            for (sums, tile) in sums.iter_mut().zip(tiles) {
                prefetch_ahead(simd, &tile[line]);
                let bytes = i16x32::from_slice(simd, cast_slice(&tile[line]));
                let (even, odd) = ((bytes << 8) >> 8, bytes >> 8);
                let (even, odd) = if SQUARED { (even * even, odd * odd) } else { (even, odd) };
                for (sum, probe) in sums.iter_mut().zip(probes) {
                    let even_pair: i16x32<S> = i32x16::splat(simd, probe[line][0]).bitcast();
                    let odd_pair: i16x32<S> = i32x16::splat(simd, probe[line][1]).bitcast();
                    sum[0] += simd.pairwise_dot_product_i16x32(even, even_pair);
                    sum[odd_sum] += simd.pairwise_dot_product_i16x32(odd, odd_pair);
                }
            }
        }
        for (half, sums) in sums.into_iter().enumerate() {
            let steps = f32x16::from_slice(simd, &self.steps[first + half * TILE..][..TILE]);
            for (probe, sum) in sums.into_iter().enumerate() {
                let out = &mut out[probe * stride + half * TILE..][..TILE];
                let sum: f32x16<S> = (sum[0] + sum[1]).to_float();
                (if SQUARED { sum.sqrt() * PROBE_NORM as f32 } else { sum } * steps).store_slice(out);
            }
        }
        N
    }
}
