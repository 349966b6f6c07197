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
        let mut unit = vec![0.0; len.next_multiple_of(TILE)];
        let mut words = vec![0_i32; unit.len() / 4];
        for (j, (vector, &gain)) in vectors.chunks_exact(len).zip(gains).enumerate() {
            let (step, error) = vectorized!(simd => {
                unit.iter_mut().zip(vector).for_each(|(unit, &x)| *unit = (x * gain).wide() as f32);
                quantize(simd, &unit, bytemuck::cast_slice_mut(&mut words))
            });
            if step > 0.0 {
                steps[j] = step / PROBE_NORM as f32;
                errors[j] = 1.001 * error + 8.0 * f32::EPSILON;
            }
            lines.resize((j / TILE + 1) * lines_per_tile, Line([0; TILE]));
            for (line, &word) in lines[j / TILE * lines_per_tile..].iter_mut().zip(&words) {
                line.0[j % TILE] = word;
            }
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

/// Rounds `unit` to bytes; returns the step and the norm of the rounding error.
#[inline(always)]
fn quantize<S: Simd>(simd: S, unit: &[f32], bytes: &mut [u8]) -> (f32, f32) {
    let mut largest = f32x16::splat(simd, 0.0);
    for unit in unit.chunks_exact(TILE) {
        largest = largest.max(f32x16::from_slice(simd, unit).abs());
    }
    let step = largest.reduce_max() / 127.0;
    let factor = if step > 0.0 { 1.0 / step } else { 0.0 };
    bytes.iter_mut().zip(unit).for_each(|(byte, &x)| *byte = round(x * factor) as u8);
    let mut lost = f32x16::splat(simd, 0.0);
    for unit in unit.chunks_exact(TILE) {
        let exact = f32x16::from_slice(simd, unit) * factor;
        let error = exact - exact.round_ties_even();
        lost = error.mul_add(error, lost);
    }
    (step, step * lost.reduce_sum().sqrt())
}
