//! The search for large matrices: bound every score from a one-byte copy, which is several times
//! faster to read, and compute exactly only the scores whose bound can win.

use bytemuck::cast_slice;

use super::{Basis, Rule};
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::quantized::{Probe, Quantized};
use crate::kernel::{Best, Buffer, Real, scores, vector, vectorized};

/// The bounds were too loose to save anything, as among very similar atoms.
pub struct Inconclusive;

#[derive(Default)]
pub struct Screened<T: Scalar> {
    probes: [Probe; 4],
    /// The approximate products with the residual, then with the newest basis vector.
    products: Buffer<f32>,
    /// The residual norm that the first are relative to.
    reference: f64,
    /// The probes' share of their error, which grows when they are updated rather than computed.
    drift: f64,
    /// From the screen's atoms to the problem's, which differ under a mask; zero once excluded.
    scales: Buffer<f32>,
    /// The approximate ‖Qᴴa‖².
    spanned: Buffer<f32>,
    /// A lower bound on ‖P⊥a‖².
    shortest: Buffer<f32>,
    /// An upper bound on the score, for a residual of unit norm.
    bounds: Buffer<f32>,
    absorbed: usize,
    scratch: Buffer<T>,
}

impl<T: Scalar> Screened<T> {
    pub fn reset(&mut self, atoms: Atoms<T>) {
        let gains = atoms.gains().iter().zip(&atoms.store.gains);
        for (scale, (own, whole)) in self.scales.reuse(atoms.stride()).iter_mut().zip(gains) {
            *scale = if own.wide() > 0.0 { (*own / *whole).wide().min(1e15) as f32 } else { 0.0 };
        }
        self.spanned.filled(atoms.stride(), 0.0);
        self.shortest.filled(atoms.stride(), 1.0);
        self.absorbed = 0;
    }

    pub fn exclude(&mut self, atom: usize) {
        self.scales[atom] = 0.0;
    }

    /// The best atom for the basis's residual, if any correlates with it by more than rounding.
    pub fn best(
        &mut self,
        atoms: Atoms<T>,
        screen: &Quantized,
        rule: Rule,
        basis: &mut Basis<T>,
    ) -> Result<Option<usize>, Inconclusive> {
        let unabsorbed = if rule == Rule::Reduction { basis.len() - self.absorbed } else { 0 };
        if unabsorbed > 1 {
            return Err(Inconclusive);
        }
        let (stride, probe_error) = (atoms.stride(), f64::from(screen.probe_error()) * (T::PARTS as f64).sqrt());
        let step =
            if unabsorbed == 1 { basis.coordinates(self.absorbed)[0].times(1.0 / self.reference) } else { T::zero() };
        self.drift += probe_error * step.power().sqrt();
        // ORMP needs the products with q anyway, and those also update the products with r.
        let update = unabsorbed == 1
            && self.absorbed > 0
            && self.drift * self.reference < 5.0 * probe_error * basis.residual_norm;
        if !update {
            self.set_probe(0, atoms, &basis.residual, basis.residual_norm);
            (self.reference, self.drift) = (basis.residual_norm, probe_error);
        }
        if unabsorbed == 1 {
            self.set_probe(1, atoms, basis.q.since(self.absorbed), 1.0);
        }
        let probes = usize::from(update) * T::PARTS..(1 + unabsorbed) * T::PARTS;
        screen.products(
            &self.probes[probes.clone()],
            &mut self.products.resize(probes.end * stride)[probes.start * stride..],
        );
        if update {
            self.update(step);
        }
        if unabsorbed == 1 {
            self.absorb(screen);
        }
        self.bound(screen, rule, basis.residual_norm);
        self.verify(atoms, rule, basis)
    }

    fn set_probe(&mut self, slot: usize, atoms: Atoms<T>, x: &[T], norm: f64) {
        let spread = atoms.mask.map(|mask| mask.spread(x));
        let x: &[T] = spread.as_ref().map_or(x, |full| full);
        self.probes[slot * T::PARTS].set::<T::Part>(cast_slice(x), 1.0 / norm);
        if T::COMPLEX {
            // Im(aᴴx) is the real inner product of a with −ix.
            let turned = self.scratch.reuse(x.len());
            turned.iter_mut().zip(x).for_each(|(out, x)| *out = T::from_parts(x.imaginary(), -x.real()));
            self.probes[slot * T::PARTS + 1].set::<T::Part>(cast_slice(turned), 1.0 / norm);
        }
    }

    /// Aᴴr −= step·Aᴴq, part by part.
    fn update(&mut self, step: T) {
        let (stride, re, im) = (self.scales.len(), step.real().wide() as f32, step.imaginary().wide() as f32);
        let (correlations, overlaps) = self.products.split_at_mut(T::PARTS * stride);
        vector::add_scaled(correlations, -re, overlaps);
        if T::COMPLEX {
            vector::add_scaled(&mut correlations[..stride], im, &overlaps[stride..]);
            vector::add_scaled(&mut correlations[stride..], -im, &overlaps[..stride]);
        }
    }

    /// ‖Qᴴa‖ exceeds its approximation by at most the errors of the atom and of all the probes.
    fn absorb(&mut self, screen: &Quantized) {
        self.absorbed += 1;
        let stride = self.scales.len();
        vector::add_powers(&mut self.spanned, &self.products[T::PARTS * stride..]);
        let probe_error = screen.probe_error() * ((self.absorbed * T::PARTS) as f32).sqrt();
        let (spanned, scales, errors) = (&self.spanned[..stride], &self.scales[..], &screen.errors()[..stride]);
        let shortest = &mut self.shortest[..stride];
        vectorized!(_ => for j in 0..stride {
            let error = errors[j] + (1.0 + errors[j]) * probe_error;
            // (s + e)² ≤ (1 + t)·s² + (1 + 1/t)·e², which needs no root.
            let rest = 0.9999 - (1.04 * spanned[j] + 26.0 * error * error) * scales[j] * scales[j];
            shortest[j] = if rest > 1e-30 { rest } else { 1e-30 };
        })
    }

    fn bound(&mut self, screen: &Quantized, rule: Rule, residual_norm: f64) {
        let stride = self.scales.len();
        let (gain, probe_error) =
            ((self.reference / residual_norm) as f32, (self.drift * self.reference / residual_norm) as f32);
        let (re, im) = (&self.products[..stride], &self.products[(T::PARTS - 1) * stride..][..stride]);
        let (scales, errors, shortest) = (&self.scales[..], &screen.errors()[..stride], &self.shortest[..stride]);
        let bounds = &mut self.bounds.reuse(stride)[..stride];
        let sign_of_negatives = if rule == Rule::PositiveCorrelation { 0.0 } else { -1.0 };
        vectorized!(_ => for j in 0..stride {
            let real = if re[j] > 0.0 { re[j] } else { sign_of_negatives * re[j] };
            let size = if T::COMPLEX { (re[j] * re[j] + im[j] * im[j]).sqrt() } else { real };
            bounds[j] = ((gain * size + errors[j] + (1.0 + errors[j]) * probe_error) * scales[j]).powi(2) / shortest[j];
        })
    }

    fn verify(&mut self, atoms: Atoms<T>, rule: Rule, basis: &mut Basis<T>) -> Result<Option<usize>, Inconclusive> {
        let favourite = scores::largest(&self.bounds).index;
        let mut best = Best { index: favourite, score: 0.0 };
        let (mut work, mut next, mut from) = (0, Some(favourite), 0);
        while let Some(atom) = next {
            atoms.write(atom, self.scratch.reuse(atoms.rows()));
            let correlation = vector::dot(&self.scratch, &basis.residual);
            let usable =
                self.scales[atom] > 0.0 && (rule != Rule::PositiveCorrelation || correlation.real().wide() > 0.0);
            let mut score = if usable { correlation.power() / basis.residual_norm.powi(2) } else { 0.0 };
            work += 2;
            if rule == Rule::Reduction && score > T::EPS.powi(2) && score >= best.score * f64::from(self.shortest[atom])
            {
                let remaining = basis.remaining(atoms, atom);
                score = if remaining > (32.0 * T::EPS).powi(2) { score / remaining } else { 0.0 };
                work += basis.len();
            }
            if score > best.score || (score == best.score && atom < best.index) {
                best = Best { index: atom, score };
            }
            if work > atoms.count() + 4 * basis.len() {
                return Err(Inconclusive);
            }
            let needed = (best.score as f32 * 0.9999).max(f32::MIN_POSITIVE);
            self.bounds[atom] = 0.0;
            next = scores::first_within(&self.bounds[from..], needed..=f32::INFINITY).map(|offset| from + offset);
            from = next.unwrap_or(0);
        }
        Ok((best.score > T::EPS.powi(2)).then_some(best.index))
    }
}
