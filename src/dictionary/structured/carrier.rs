//! A window times a cosine and a sine, which need not be written out.
//!
//! Each block of samples turns one short table of roots by a root of its own.

use num_complex::Complex;

use super::transform::{Roots, flushed, rounded};
use crate::Scalar;
use crate::kernel::{Real, vectorized};

const BLOCK: usize = 64;

/// w(t)·cos ωt and w(t)·sin ωt over a part of a window.
pub struct Carrier<'a, T: Scalar> {
    window: &'a [T::Part],
    roots: &'a Roots,
    cycles: usize,
    /// Over the first block.
    cos: [f64; BLOCK],
    sin: [f64; BLOCK],
}

impl<'a, T: Scalar> Carrier<'a, T> {
    /// `window` starts at t = `first`, and ω is `cycles` times the angle of the first of the `roots`.
    pub fn new(window: &'a [T::Part], first: usize, roots: &'a Roots, cycles: usize) -> Self {
        let (mut cos, mut sin) = ([0.0; BLOCK], [0.0; BLOCK]);
        for (t, root) in roots.series(0, cycles, first).take(BLOCK.min(window.len())).enumerate() {
            (cos[t], sin[t]) = (root.re, -root.im);
        }
        Self { window, roots, cycles, cos, sin }
    }

    /// Visits each block with its start, its part of the window, and exp(iω·start).
    #[inline(always)]
    fn sweep(&self, mut visit: impl FnMut(usize, &[T::Part], Complex<f64>)) {
        for (block, turn) in
            self.roots.series(0, self.cycles * BLOCK, 0).take(self.window.len().div_ceil(BLOCK)).enumerate()
        {
            visit(block * BLOCK, &self.window[block * BLOCK..self.window.len().min((block + 1) * BLOCK)], turn.conj());
        }
    }

    /// Writes `phase`·w(t)·exp(iωt), or its real part, with its zeros exact.
    pub fn write(&self, phase: Complex<f64>, out: &mut [T]) {
        vectorized!(_ => self.sweep(#[inline(always)] |start, window, turn| {
            let (out, turn) = (&mut out[start..][..window.len()], phase * turn);
            for t in 0..window.len().min(BLOCK) {
                out[t] = rounded::<T>(flushed(Complex::new(self.cos[t], self.sin[t]) * turn)).scale(window[t]);
            }
        }));
    }

    /// The products of `y` with the cosine and with the sine.
    pub fn project(&self, y: &[T]) -> [T; 2] {
        let (mut along, mut across) = ([T::zero(); BLOCK], [T::zero(); BLOCK]);
        vectorized!(_ => self.sweep(#[inline(always)] |start, window, turn| {
            let (y, cos, sin) = (&y[start..][..window.len()], Real::narrow(turn.re), Real::narrow(turn.im));
            for t in 0..window.len().min(BLOCK) {
                let sample = y[t].scale(window[t]);
                along[t] += sample.scale(cos);
                across[t] += sample.scale(sin);
            }
        }));
        (0..BLOCK).fold([T::zero(); 2], |[cosine, sine], t| {
            let (cos, sin) = (self.cos[t], self.sin[t]);
            [cosine + (along[t].times(cos) - across[t].times(sin)), sine + (along[t].times(sin) + across[t].times(cos))]
        })
    }

    /// Takes these multiples of the cosine and of the sine from `y`.
    pub fn subtract(&self, [cosine, sine]: [T; 2], y: &mut [T]) {
        let (cos, sin) = (self.cos.map(T::Part::narrow), self.sin.map(T::Part::narrow));
        vectorized!(_ => self.sweep(#[inline(always)] |start, window, turn| {
            let y = &mut y[start..][..window.len()];
            let (a, b) = (cosine.times(turn.re) + sine.times(turn.im), sine.times(turn.re) - cosine.times(turn.im));
            for t in 0..window.len().min(BLOCK) {
                y[t] -= (a.scale(cos[t]) + b.scale(sin[t])).scale(window[t]);
            }
        }));
    }
}
