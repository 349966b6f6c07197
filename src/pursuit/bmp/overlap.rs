//! The inner product of two Gabor atoms, as if their Gaussian windows were not cut off.
//!
//! Windows of deviations σ₁ and σ₂ whose centres are d apart multiply to one Gaussian, of deviation
//! σ = σ₁σ₂/√V with V = σ₁² + σ₂², centred ρ·d from the first with ρ = σ₁²/V. So atoms whose
//! frequencies differ by ν have a product of modulus √(2π)·σ·exp(−d²/2V)·exp(−ν²σ²/2), with the
//! difference of their phases at that centre as its phase.

use std::f64::consts::{SQRT_2, TAU};
use std::ops::Range;

use num_complex::Complex;

use crate::dictionary::Lattice;

/// Products are left out beyond this many deviations in frequency.
const REACH: f64 = 4.0;

/// The product of two atoms at one distance.
#[derive(Clone, Copy)]
pub struct Reach {
    /// At ν = 0.
    pub modulus: f32,
    /// What may be lost to [`REACH`] and to rounding.
    left_out: f32,
    /// The sum of the Gaussian where a window is cut off, and the heights of those two tails.
    tails: f32,
    heights: f32,
}

impl Reach {
    /// A bound on the error for the mean of two unit tones, of which one is at least ν away, given 1/sin(ν/2).
    /// A tail that oscillates at ν sums to no more than its height times that.
    #[inline(always)]
    pub fn error(self, apart: f32) -> f32 {
        self.left_out + 0.5 * (self.tails + self.tails.min(self.heights * apart))
    }
}

/// What an atom of one lattice does to the products with another.
pub struct Overlap {
    from: Lattice,
    to: Lattice,
    /// σ and ρ.
    deviation: f64,
    share: f64,
    /// Distances between centres are multiples of this.
    unit: usize,
    envelope: Vec<Reach>,
}

impl Overlap {
    pub fn new(from: Lattice, to: Lattice) -> Self {
        let variance = from.deviation().powi(2) + to.deviation().powi(2);
        let (deviation, share) =
            (from.deviation() * to.deviation() / variance.sqrt(), from.deviation().powi(2) / variance);
        let (mut unit, mut other) = (from.hop, to.hop);
        while other > 0 {
            (unit, other) = (other, unit % other);
        }
        let (farthest, halves) = ((from.len + to.len) / 2, [from.len, to.len].map(|len| (len / 2) as f64));
        // The phases turn from frame to frame in single precision.
        let left_out = (-0.5 * REACH * REACH).exp() + 4e-7 * (farthest / to.hop + 1) as f64;
        let entry = |distance: f64| {
            let top = (-0.5 * distance * distance / variance).exp();
            let (modulus, first, second) = (TAU.sqrt() * deviation * top, share * distance, (1.0 - share) * distance);
            let ends = [(halves[0] - first).min(halves[1] + second), (halves[0] + first).min(halves[1] - second)];
            let tails: f64 = ends.iter().map(|end| 0.5 * modulus * libm::erfc((end - 1.0) / deviation / SQRT_2)).sum();
            let heights: f64 = ends.iter().map(|end| top * (-0.5 * (end.max(0.0) / deviation).powi(2)).exp()).sum();
            let [modulus, left_out, tails, heights] = [modulus, modulus * left_out, tails, heights].map(|x| x as f32);
            Reach { modulus, left_out, tails, heights }
        };
        let envelope = (0..=farthest / unit).map(|steps| entry((steps * unit) as f64)).collect();
        Self { from, to, deviation, share, unit, envelope }
    }

    /// Each of the `frames`, which overlap the atom's `frame`, with their product.
    #[inline(always)]
    pub fn envelope(&self, frame: usize, frames: Range<usize>) -> impl Iterator<Item = (usize, Reach)> + Clone {
        let (centre, hop) = (frame * self.from.hop / self.unit, self.to.hop / self.unit);
        frames.map(move |other| (other, self.envelope[(other * hop).abs_diff(centre)]))
    }

    /// Those of `count` bins that lie near a frequency, in radians per sample.
    pub fn bins_near(&self, frequency: f64, count: usize) -> Range<usize> {
        let bin = |side: f64| {
            (((frequency + side * REACH / self.deviation) * self.to.len as f64 / TAU).ceil() as usize).min(count)
        };
        bin(-1.0)..bin(1.0)
    }

    /// From `bin` on, the products with frame `other` but for the envelope, each with the factor
    /// that leads to the next frame, as their real and imaginary parts.
    pub fn products(
        &self,
        frame: usize,
        frequency: f64,
        amplitude: Complex<f64>,
        other: usize,
        bin: usize,
    ) -> impl Iterator<Item = [f64; 4]> + use<> {
        let (from, to, spacing) = (self.from, self.to, TAU / self.to.len as f64);
        let distance = (other * to.hop) as f64 - (frame * from.hop) as f64;
        // Each atom's phase counts from the start of its window.
        let ages = [(from.len / 2) as f64 + self.share * distance, (to.len / 2) as f64 - (1.0 - self.share) * distance];
        let (first, width) = (bin as f64 * spacing, spacing * self.deviation);
        let (offset, hop) = ((first - frequency) * self.deviation, to.hop as f64);
        let mut product = amplitude * Complex::new(-0.5 * offset * offset, frequency * ages[0] - first * ages[1]).exp();
        let mut ratio = Complex::new(-width * (offset + 0.5 * width), -spacing * ages[1]).exp();
        let mut turn = Complex::cis(hop * (self.share * frequency + (1.0 - self.share) * first));
        let (narrowing, twist) = ((-width * width).exp(), Complex::cis(hop * (1.0 - self.share) * spacing));
        std::iter::repeat_with(move || {
            let entry = [product.re, product.im, turn.re, turn.im];
            (product, ratio, turn) = (product * ratio, ratio * narrowing, turn * twist);
            entry
        })
    }
}
