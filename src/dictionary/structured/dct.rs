//! The overcomplete DCT, through an FFT of twice as many points as there are atoms.

use num_complex::Complex;

use super::transform::{Roots, Transform, element, mask_spectrum, observed_count, rounded, sinusoid_norm};
use crate::dictionary::operator::column_norm;
use crate::kernel::{Real, vector};
use crate::{AtomInfo, Operator, Scalar};

pub struct Dct<T: Scalar> {
    samples: usize,
    atoms: usize,
    transform: Transform<T::Part>,
    /// Entry (t, f) is the real part of root (2t + 1)·f.
    roots: Roots,
}

impl<T: Scalar> Dct<T> {
    pub fn new(samples: usize, atoms: usize) -> Self {
        Self { samples, atoms, transform: Transform::new(2 * atoms), roots: Roots::new(4 * atoms) }
    }

    /// The phase factor that the half-sample offset gives frequency f. A complex signal shares it
    /// between f and −f.
    fn phase(&self, f: usize) -> Complex<T::Part> {
        let root = self.roots.get(f) / T::PARTS as f64;
        Complex::new(Real::narrow(root.re), Real::narrow(root.im))
    }

    /// The bin of frequency −f.
    fn mirrored(&self, f: usize) -> usize {
        if f == 0 { 0 } else { 2 * self.atoms - f }
    }
}

impl<T: Scalar> Operator<T> for Dct<T> {
    fn shape(&self) -> (usize, usize) {
        (self.samples, self.atoms)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        self.transform.synthesize(
            |bins| {
                for (f, x) in x.iter().enumerate() {
                    let phase = self.phase(f);
                    bins[f] += x.to_parts() * phase.conj();
                    if T::COMPLEX {
                        bins[self.mirrored(f)] += x.to_parts() * phase;
                    }
                }
            },
            |period| y.chunks_mut(period.len()).for_each(|y| y.copy_from_slice(&period[..y.len()])),
        );
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.transform.analyze(
            |period: &mut [T]| {
                y.chunks(2 * self.atoms).for_each(|y| vector::add_scaled(&mut period[..y.len()], T::one(), y))
            },
            |bins| {
                for (f, x) in x.iter_mut().enumerate() {
                    let phase = self.phase(f);
                    *x = element(bins[f] * phase);
                    if T::COMPLEX {
                        *x += element::<T>(bins[self.mirrored(f)] * phase.conj());
                    }
                }
            },
        );
    }

    /// cos²θ = (1 + cos 2θ)/2, and the sum of cos 2θ over the mask is a transform of the mask.
    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let total = observed_count(self.samples, observed) as f64;
        let sums = self.transform.doubled(self.atoms, |counts| {
            for t in (0..self.samples).filter(|&t| observed.is_none_or(|observed| observed[t])) {
                counts[t % counts.len()] += T::Part::narrow(1.0);
            }
        });
        let norm =
            |f: usize| sinusoid_norm(total, (sums[f] * self.roots.get(2 * f)).re, || column_norm(self, f, observed));
        (0..self.atoms).map(norm).collect()
    }

    /// 2·cos α·cos β = cos(α − β) + cos(α + β), and frequencies past the last are mirrored.
    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let mut sums = mask_spectrum(self, observed);
        sums.push(T::zero());
        let sum = |f: usize| if f <= self.atoms { sums[f] } else { -sums[2 * self.atoms - f] };
        pairs.iter().map(|&(i, j)| (sum(i.abs_diff(j)) + sum(i + j)).times(0.5)).collect()
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let roots = self.roots.series(atom, 2 * atom, 0);
        out.iter_mut().zip(roots).for_each(|(out, root)| *out = rounded(root.re.into()));
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let frequency = atom as f64 / (2 * self.atoms) as f64;
        Some(AtomInfo { frequency, time: (self.samples - 1) as f64 / 2.0, scale: self.samples })
    }
}
