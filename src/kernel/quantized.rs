//! Real unit vectors in one byte per entry, and their inner products with a known error.

use bytemuck::{cast, cast_slice};
use fearless_simd::{f32x16, i16x32, i32x16, prelude::*};

use super::{Real, vectorized};

/// Vectors per tile: each takes one 32-bit lane.
const TILE: usize = 16;
/// The norm of a quantized probe. It fits an `i16`, and its sums fit an `i32` up to [`LONGEST`].
const PROBE_NORM: f64 = 32_000.0;
/// The longest vector that can be quantized.
pub const LONGEST: usize = 1 << 17;

/// Four consecutive entries of each vector of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([i32; TILE]);

/// A table of quantized unit vectors.
pub struct Quantized {
    lines: Vec<Line>,
    lines_per_tile: usize,
    /// The value of one integer step of each vector.
    steps: Vec<f32>,
    /// For each vector, a bound on its distance from the exact one.
    errors: Vec<f32>,
}

/// A unit vector in 16 bits per entry: for each four entries, the even pair and the odd pair.
#[derive(Default)]
pub struct Probe(Vec<[i32; 2]>);

impl Probe {
    /// Takes `x`, whose norm times `gain` must not exceed one.
    pub fn set<R: Real>(&mut self, x: &[R], gain: f64) {
        let factor = R::narrow(gain * PROBE_NORM);
        self.0.resize(x.len().div_ceil(4), [0; 2]);
        let pack = |four: &[R; 4]| {
            let [a, b, c, d] = four.map(|x| round((x * factor).wide() as f32) as i16);
            cast([a, c, b, d])
        };
        let (fours, rest) = x.as_chunks::<4>();
        vectorized!(_ => self.0.iter_mut().zip(fours).for_each(|(out, four)| *out = pack(four)));
        if !rest.is_empty() {
            self.0[fours.len()] = pack(&std::array::from_fn(|i| rest.get(i).copied().unwrap_or_default()));
        }
    }
}

/// The nearest integer, in the low bits. Unlike a cast, this vectorizes.
#[inline(always)]
fn round(x: f32) -> u32 {
    const UNIT_SPACING: f32 = 12_582_912.0;
    (x + UNIT_SPACING).to_bits()
}

impl Quantized {
    /// Quantizes the packed vectors of length `len`, each made a unit or zero vector by its gain.
    pub fn new<R: Real>(vectors: &[R], len: usize, gains: &[R]) -> Self {
        let (count, lines_per_tile) = (super::padded(gains.len()), len.div_ceil(4));
        let mut lines = Vec::with_capacity(count / TILE * lines_per_tile);
        let (mut steps, mut errors) = (vec![0.0; count], vec![0.0; count]);
        let width = len.next_multiple_of(TILE);
        let (mut units, mut words) = (vec![0.0; TILE * width], vec![0_i32; TILE * width / 4]);
        let outputs = steps.chunks_mut(TILE).zip(errors.chunks_mut(TILE));
        for ((vectors, gains), (steps, errors)) in vectors.chunks(TILE * len).zip(gains.chunks(TILE)).zip(outputs) {
            vectorized!(simd => {
                for ((unit, vector), &gain) in units.chunks_mut(width).zip(vectors.chunks(len)).zip(gains) {
                    unit.iter_mut().zip(vector).for_each(|(unit, &x)| *unit = (x * gain).wide() as f32);
                }
                quantize(simd, &units[..gains.len() * width], width, bytemuck::cast_slice_mut(&mut words), steps, errors);
            });
            lines.extend(
                (0..lines_per_tile).map(|line| Line(std::array::from_fn(|slot| words[slot * width / 4 + line]))),
            );
        }
        lines.resize(count / TILE * lines_per_tile, Line([0; TILE]));
        Self { lines, lines_per_tile, steps, errors }
    }

    /// A bound on each vector's distance from the exact one, padded with zeros.
    pub fn errors(&self) -> &[f32] {
        &self.errors
    }

    /// A bound on a probe's distance from the exact one.
    pub fn probe_error(&self) -> f32 {
        0.52 * (4.0 * self.lines_per_tile as f32).sqrt() / PROBE_NORM as f32
    }

    /// The products of every vector with one, two or four probes: a padded column for each probe.
    pub fn products(&self, probes: &[Probe], out: &mut [f32]) {
        vectorized!(simd => match probes {
            [a] => self.products_in(simd, [a], out),
            [a, b] => self.products_in(simd, [a, b], out),
            [a, b, c, d] => self.products_in(simd, [a, b, c, d], out),
            _ => unreachable!("a residual, a basis vector or both, each real or complex"),
        })
    }

    #[inline(always)]
    fn products_in<S: Simd, const N: usize>(&self, simd: S, probes: [&Probe; N], out: &mut [f32]) {
        let depth = self.lines_per_tile;
        let probes = probes.map(|probe| &probe.0[..depth]);
        for (pair, lines) in self.lines.chunks_exact(2 * depth).enumerate() {
            let tiles = [&lines[..depth], &lines[depth..][..depth]];
            // Even and odd entries have sums of their own, so that neither waits for the other.
            let mut sums = [[[i32x16::splat(simd, 0); 2]; N]; 2];
            for line in 0..depth {
                for (sums, tile) in sums.iter_mut().zip(tiles) {
                    let bytes = i16x32::from_slice(simd, cast_slice(&tile[line].0));
                    let (even, odd) = ((bytes << 8) >> 8, bytes >> 8);
                    for (sum, probe) in sums.iter_mut().zip(probes) {
                        let even_pair: i16x32<S> = i32x16::splat(simd, probe[line][0]).bitcast();
                        let odd_pair: i16x32<S> = i32x16::splat(simd, probe[line][1]).bitcast();
                        sum[0] += simd.pairwise_dot_product_i16x32(even, even_pair);
                        sum[1] += simd.pairwise_dot_product_i16x32(odd, odd_pair);
                    }
                }
            }
            for (half, sums) in sums.into_iter().enumerate() {
                let at = (2 * pair + half) * TILE;
                let steps = f32x16::from_slice(simd, &self.steps[at..][..TILE]);
                for (probe, sum) in sums.into_iter().enumerate() {
                    let out = &mut out[probe * self.steps.len() + at..][..TILE];
                    ((sum[0] + sum[1]).to_float::<f32x16<S>>() * steps).store_slice(out);
                }
            }
        }
    }
}

/// Rounds the packed `units` to bytes, and writes each one's step and error. Each stage takes all
/// vectors in turn, because a short one would spend its time waiting for the stage before.
#[inline(always)]
fn quantize<S: Simd>(simd: S, units: &[f32], width: usize, bytes: &mut [u8], steps: &mut [f32], errors: &mut [f32]) {
    let mut factors = [0.0; TILE];
    for (unit, factor) in units.chunks(width).zip(&mut factors) {
        let mut largest = f32x16::splat(simd, 0.0);
        for unit in unit.chunks_exact(TILE) {
            largest = largest.max(f32x16::from_slice(simd, unit).abs());
        }
        *factor = Some(largest.reduce_max()).filter(|&largest| largest > 0.0).map_or(0.0, |largest| 127.0 / largest);
    }
    for ((unit, bytes), factor) in units.chunks(width).zip(bytes.chunks_mut(width)).zip(factors) {
        for (bytes, unit) in bytes.as_chunks_mut::<TILE>().0.iter_mut().zip(unit.as_chunks::<TILE>().0) {
            (0..TILE).for_each(|i| bytes[i] = round(unit[i] * factor) as u8);
        }
    }
    for ((unit, factor), (step, error)) in units.chunks(width).zip(factors).zip(steps.iter_mut().zip(errors)) {
        let mut lost = f32x16::splat(simd, 0.0);
        for unit in unit.chunks_exact(TILE) {
            let exact = f32x16::from_slice(simd, unit) * factor;
            let error = exact - exact.round_ties_even();
            lost = error.mul_add(error, lost);
        }
        if factor > 0.0 {
            *step = 1.0 / (factor * PROBE_NORM as f32);
            *error = 1.001 * lost.reduce_sum().sqrt() / factor + 8.0 * f32::EPSILON;
        }
    }
}
