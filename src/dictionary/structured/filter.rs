//! Daubechies's filters, and one step of the filter bank that they make.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;
use num_complex::Complex;

use crate::kernel::{Element, Lanes, Real, vectorized};

/// Past this many vanishing moments, the roots that give the filter lose digits.
pub const MAX_MOMENTS: usize = 10;

/// The low-pass and high-pass filters of least phase with N vanishing moments.
///
/// |H|² = 2·cos²ᴺ(ω/2)·P(sin²(ω/2)) with P(y) = Σ C(N−1+k, k)·yᵏ over k < N. So H has N zeros at −1,
/// and for each root y of P the zero inside the unit circle for which z + 1/z = 2 − 4y.
pub fn daubechies(moments: usize) -> [Vec<f64>; 2] {
    let mut p = vec![1.0];
    (1..moments).for_each(|k| p.push(p[k - 1] * (moments - 1 + k) as f64 / k as f64));
    // Weierstrass's iteration finds all the roots together.
    let mut roots: Vec<Complex<f64>> = (1..moments as i32).map(|k| Complex::new(0.3, 0.7).powi(k)).collect();
    for i in (0..100).flat_map(|_| 0..moments - 1) {
        let y = roots[i];
        let value = p.iter().rfold(Complex::ZERO, |sum, &term| sum * y + term) / p[moments - 1];
        roots[i] = y - (0..moments - 1).filter(|&j| j != i).fold(value, |step, j| step / (y - roots[j]));
    }
    let inside = |y: &Complex<f64>| {
        let middle = 1.0 - 2.0 * y;
        let z = middle + (middle * middle - 1.0).sqrt();
        if z.norm() < 1.0 { z } else { z.inv() }
    };
    let mut low = vec![Complex::<f64>::ZERO; 2 * moments];
    low[0] = Complex::ONE;
    for zero in roots.iter().map(inside).chain(vec![-Complex::ONE; moments]) {
        (1..low.len()).rev().for_each(|k| low[k] = low[k] - zero * low[k - 1]);
    }
    let norm = low.iter().map(|tap| tap.re * tap.re).sum::<f64>().sqrt();
    let low: Vec<f64> = low.iter().map(|tap| tap.re / norm).collect();
    let high = low.iter().rev().zip([1.0, -1.0].iter().cycle()).map(|(tap, sign)| tap * sign).collect();
    [low, high]
}

/// Each way, a step makes two vectors out of one shifted vector per tap.
pub struct Bank<T: Element> {
    /// Tap k weighs sample 2i + k − `delay` in low output i and in high output i.
    splitting: Vec<[T::Part; 2]>,
    /// Tap k weighs the low (k even) or high input i − k/2 in samples 2i − `delay` and the next.
    merging: Vec<[T::Part; 2]>,
    pub delay: usize,
}

impl<T: Element> Bank<T> {
    pub fn new(filters: &[Vec<f64>; 2]) -> Self {
        let (taps, tap) = (filters[0].len(), |filter: usize, k: usize| Real::narrow(filters[filter][k]));
        let splitting = (0..taps).map(|k| [tap(0, k), tap(1, k)]).collect();
        let merging = (0..taps).map(|k| [tap(k % 2, k & !1), tap(k % 2, k | 1)]).collect();
        Self { splitting, merging, delay: taps / 2 - 1 }
    }

    /// The scratch that [`Self::split`] and [`Self::merge`] need for a line of this length.
    pub fn scratch_len(&self, len: usize) -> usize {
        2 * (len + 2 * self.delay)
    }

    /// A periodic line into its low half, then its high half.
    pub fn split(&self, line: &[T], out: &mut [T], scratch: &mut [T]) {
        let half = line.len() / 2;
        let (extended, phases) = scratch[..self.scratch_len(line.len())].split_at_mut(2 * (half + self.delay));
        copy_periodic(line, behind(0, self.delay, line.len()), extended);
        let (even, odd) = phases.split_at_mut(half + self.delay);
        vectorized!(_ => for ((even, odd), pair) in even.iter_mut().zip(&mut *odd).zip(extended.as_chunks().0) {
            [*even, *odd] = *pair;
        });
        mix(&self.splitting, |k| &[&*even, &*odd][k % 2][k / 2..], out.split_at_mut(half).into());
    }

    /// The inverse of [`Self::split`].
    pub fn merge(&self, halves: [&[T]; 2], line: &mut [T], scratch: &mut [T]) {
        let (half, reach) = (line.len() / 2, line.len() / 2 + self.delay);
        let (extended, phases) = scratch.split_at_mut(2 * reach);
        for (extended, from) in extended.chunks_mut(reach).zip(halves) {
            copy_periodic(from, behind(0, self.delay, half), extended);
        }
        let (even, odd) = phases[..2 * half].split_at_mut(half);
        mix(&self.merging, |k| &extended[k % 2 * reach + self.delay - k / 2..], [even, odd]);
        vectorized!(_ => for ((even, odd), pair) in even.iter().zip(&*odd).zip(extended.as_chunks_mut().0) {
            *pair = [*even, *odd];
        });
        copy_periodic(&extended[..2 * half], self.delay % (2 * half), line);
    }

    /// [`Self::split`] across `count` columns, which start `stride` apart in `from` and are packed in `out`.
    pub fn split_across(&self, from: &[T], stride: usize, count: usize, out: &mut [T]) {
        let rows = out.len() / count;
        let (low, high) = out.split_at_mut(rows * count / 2);
        for (i, out) in low.chunks_mut(rows).zip(high.chunks_mut(rows)).enumerate() {
            mix(&self.splitting, |k| &from[behind(2 * i + k, self.delay, count) * stride..], out.into());
        }
    }

    /// The inverse of [`Self::split_across`].
    pub fn merge_across(&self, from: &[T], stride: usize, count: usize, out: &mut [T]) {
        let (rows, half) = (from.len() / count, count / 2);
        for i in 0..half {
            let starts = [2 * i, 2 * i + 1].map(|column| behind(column, self.delay, count) * stride);
            let out = out.get_disjoint_mut(starts.map(|start| start..start + rows)).expect("the columns differ");
            mix(&self.merging, |k| &from[(k % 2 * half + behind(i, k / 2, half)) * rows..], out);
        }
    }
}

/// The place `steps` before `place` on a circle of `len` places.
pub fn behind(place: usize, steps: usize, len: usize) -> usize {
    (place + len - steps % len) % len
}

/// Fills `out` from `period[start]` on, round and round.
fn copy_periodic<T: Copy>(period: &[T], start: usize, out: &mut [T]) {
    let (first, rest) = out.split_at_mut(out.len().min(period.len() - start));
    first.copy_from_slice(&period[start..][..first.len()]);
    rest.chunks_mut(period.len()).for_each(|out| out.copy_from_slice(&period[..out.len()]));
}

/// `out[i]` = Σ `weights[k][i]`·`source(k)`.
fn mix<'a, T: Element>(weights: &[[T::Part; 2]], source: impl Fn(usize) -> &'a [T], out: [&mut [T]; 2]) {
    let mut sources: [&[T::Part]; 2 * MAX_MOMENTS] = Default::default();
    (0..weights.len()).for_each(|k| sources[k] = cast_slice(source(k)));
    let mut out = out.map(cast_slice_mut);
    vectorized!(simd => mix_in(simd, weights, &sources, &mut out));
}

#[inline(always)]
fn mix_in<S: Simd, R: Real>(simd: S, weights: &[[R; 2]], sources: &[&[R]], out: &mut [&mut [R]; 2]) {
    let (len, lanes) = (out[0].len(), Lanes::<S, R>::LEN);
    if len < 4 * lanes {
        for (side, out) in out.iter_mut().enumerate() {
            let sum = |at: usize| weights.iter().zip(sources).fold(R::zero(), |sum, (w, x)| sum + w[side] * x[at]);
            out.iter_mut().enumerate().for_each(|(at, out)| *out = sum(at));
        }
        return;
    }
    // The last stretch overlaps the one before it, in place of a tail.
    for at in (0..len).step_by(4 * lanes).map(|at| at.min(len - 4 * lanes)) {
        let mut sums = [[Lanes::<S, R>::zero(simd); 4]; 2];
        for (weights, source) in weights.iter().zip(sources) {
            let source = &source[at..][..4 * lanes];
            for (vector, side) in [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1), (3, 0), (3, 1)] {
                let x = Lanes::load(simd, &source[vector * lanes..]);
                sums[side][vector] = sums[side][vector].add_product(x, Lanes::splat(simd, weights[side]));
            }
        }
        for (out, sums) in out.iter_mut().zip(sums) {
            out[at..][..4 * lanes].chunks_exact_mut(lanes).zip(sums).for_each(|(out, sum)| sum.store(out));
        }
    }
}
