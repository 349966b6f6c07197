//! Upper bounds on the scores, from the screen's products and their errors.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::quantized::Quantized;
use crate::kernel::{ArgMax, Buffer, Lanes, Real, Reals, scores, vectorized};
use crate::plan::pursuit::SCREEN_BLOCK;
use crate::pursuit::Rule;

#[derive(Default)]
pub struct Bounds {
    /// An upper bound on each score, for a residual of unit norm.
    pub scores: Buffer<f32>,
    /// For the last block, a lower bound on ‖P⊥a‖².
    pub shortest: Buffer<f32>,
    /// At least the factor from the screen's atoms to the problem's, which differ under a mask; zero
    /// once excluded.
    pub scales: Buffer<f32>,
    /// The approximate ‖Qᴴa‖².
    spanned: Buffer<f32>,
    /// The sum of the squared errors of the basis vectors' probes.
    basis_error: f32,
    residual_error: f32,
}

impl Bounds {
    pub fn reset<T: Scalar>(&mut self, atoms: Atoms<T>, screen: &Quantized) {
        let (scales, whole) = (self.scales.reuse(atoms.stride()), &atoms.store.gains);
        let ratio =
            |own: T::Part, whole: T::Part| if own.wide() > 0.0 { (own / whole).wide().min(1e15) as f32 } else { 0.0 };
        match atoms.mask.map(|mask| (mask, mask.known_gains())) {
            None => vectorized!(_ => for (scale, gain) in scales.iter_mut().zip(whole) {
                *scale = if gain.wide() > 0.0 { 1.0 } else { 0.0 };
            }),
            Some((_, Some(gains))) => {
                vectorized!(_ => for ((scale, &own), &whole) in scales.iter_mut().zip(gains).zip(whole) {
                    *scale = ratio(own, whole);
                })
            }
            Some((mask, None)) => {
                screen.partial_norms(&mask.weights, scales);
                vectorized!(_ => for (scale, &error) in scales.iter_mut().zip(screen.errors()) {
                    *scale = if *scale > 10.0 * error { 1.0001 / (*scale - error) } else { 0.0 };
                });
                // The screen says too little of an atom that lies mostly in the gaps.
                let mut atom = 0;
                while let Some(offset) = scores::first_within(&scales[atom..atoms.count()], 0.0..=0.0) {
                    atom += offset + 1;
                    scales[atom - 1] = ratio(atoms.gain(atom - 1), whole[atom - 1]);
                }
            }
        }
        self.scores.reuse(atoms.stride());
        self.spanned.filled(atoms.stride(), 0.0);
        self.shortest.filled(atoms.stride().min(SCREEN_BLOCK), 1.0);
        self.basis_error = 0.0;
    }

    /// Starts a step whose products with the residual, and with a new basis vector, have these errors.
    pub fn begin_step(&mut self, residual_error: f32, basis_error: Option<f32>) {
        self.residual_error = residual_error;
        self.basis_error += basis_error.map_or(0.0, |error| error * error);
    }

    /// Bounds a block's scores, and returns where in it the highest bound is. `products` has a column
    /// for each part of the products with the residual, then with the new basis vector if there is one.
    pub fn update<T: Scalar>(
        &mut self,
        screen: &Quantized,
        rule: Rule,
        block: Range<usize>,
        products: &[f32],
    ) -> usize {
        let (correlations, overlaps) = products.split_at(T::PARTS * block.len());
        vectorized!(simd => self.update_in(simd, screen, rule, block, correlations, overlaps))
    }

    #[inline(always)]
    fn update_in<S: Simd>(
        &mut self,
        simd: S,
        screen: &Quantized,
        rule: Rule,
        block: Range<usize>,
        correlations: &[f32],
        overlaps: &[f32],
    ) -> usize {
        let (lanes, len, basis_error) = (Lanes::<S, f32>::LEN, block.len(), self.basis_error.sqrt());
        let (scores, spanned) = (&mut self.scores[block.clone()], &mut self.spanned[block.clone()]);
        let (scales, errors, shortest) = (&self.scales[block.clone()], &screen.errors()[block], &mut self.shortest[..]);
        let (zero, mut argmax) = (Lanes::<S, f32>::zero(simd).re, ArgMax::<S, f32>::new(simd));
        for at in (0..len).step_by(lanes) {
            let (scale, error, re) = (load(simd, scales, at), load(simd, errors, at), load(simd, correlations, at));
            let size = match rule {
                _ if correlations.len() > len => {
                    let im = load(simd, correlations, len + at);
                    im.mul_add(im, re * re).sqrt()
                }
                Rule::PositiveCorrelation => re.max(zero),
                _ => re.abs(),
            };
            let highest = (size + (error + 1.0).mul_add(zero + self.residual_error, error)) * scale;
            let mut score = highest * highest;
            if basis_error > 0.0 {
                let mut power = load(simd, spanned, at);
                for part in 0..usize::from(!overlaps.is_empty()) + usize::from(overlaps.len() > len) {
                    let overlap = load(simd, overlaps, part * len + at);
                    power = overlap.mul_add(overlap, power);
                }
                power.store_slice(&mut spanned[at..][..lanes]);
                // ‖Qᴴa‖ is at most s + e, and (s + e)² ≤ (1 + t)·s² + (1 + 1/t)·e², which needs no root.
                let excess = (error + 1.0).mul_add(zero + basis_error, error);
                let most = (excess * 26.0).mul_add(excess, power * 1.04);
                let rest = (-most).mul_add(scale * scale, zero + 0.9999).max(zero + 1e-30);
                rest.store_slice(&mut shortest[at..][..lanes]);
                score /= rest;
            }
            score.store_slice(&mut scores[at..][..lanes]);
            argmax.offer(score);
        }
        argmax.best().index
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> Reals<S, f32> {
    Lanes::load(simd, &values[at..]).re
}
