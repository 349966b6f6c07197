//! Gabor frames, with one FFT per window position.
//!
//! Each frame has as many atoms as the window has samples. For real signals, the bins up to the
//! middle hold cosines, and each bin above it holds the sine of the mirrored frequency.

use std::ops::Range;

use num_complex::Complex;

use super::carrier::Carrier;
use super::transform::{Roots, Transform, element, sinusoid_norm};
use crate::dictionary::operator::{column_norm, column_product};
use crate::kernel::{Real, vector};
use crate::{AtomInfo, Operator, Scalar};

/// Where the windows of a Gabor frame lie.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Lattice {
    pub samples: usize,
    /// The length of the window.
    pub len: usize,
    pub hop: usize,
}

impl Lattice {
    pub fn frames(self) -> usize {
        self.samples.div_ceil(self.hop)
    }

    /// The standard deviation of the window, in samples.
    pub fn deviation(self) -> f64 {
        self.len as f64 / 6.0
    }

    pub fn window<R: Real>(self) -> Vec<R> {
        let gaussian = |t: usize| (-0.5 * ((t as f64 - (self.len / 2) as f64) / self.deviation()).powi(2)).exp();
        (0..self.len).map(|t| Real::narrow(gaussian(t))).collect()
    }

    /// The samples under a frame, and the part of the window that lies on them.
    pub fn extent(self, frame: usize) -> (Range<usize>, Range<usize>) {
        let (centre, before) = (frame * self.hop, self.len / 2);
        let rows = centre.saturating_sub(before)..(centre + self.len - before).min(self.samples);
        let clipped = before.saturating_sub(centre);
        (rows.clone(), clipped..clipped + rows.len())
    }

    /// The frames that lie on any of these samples.
    pub fn frames_over(self, rows: Range<usize>) -> Range<usize> {
        let end = (rows.end + self.len / 2).div_ceil(self.hop).min(self.frames());
        (rows.start + 1).saturating_sub(self.len - self.len / 2).div_ceil(self.hop).min(end)..end
    }

    /// The cycles per window of an atom, and whether it is a sine.
    pub fn tone<T: Scalar>(self, atom: usize) -> (usize, bool) {
        let bin = atom % self.len;
        if !T::COMPLEX && bin > self.len / 2 { (self.len - bin, true) } else { (bin, false) }
    }
}

pub struct Gabor<T: Scalar> {
    lattice: Lattice,
    window: Vec<T::Part>,
    transform: Transform<T::Part>,
    roots: Roots,
}

impl<T: Scalar> Gabor<T> {
    pub fn new(lattice: Lattice) -> Self {
        Self {
            lattice,
            window: lattice.window(),
            transform: Transform::new(lattice.len),
            roots: Roots::new(lattice.len),
        }
    }

    /// The cosine and the sine of a frame, over its samples.
    pub fn carrier(&self, frame: usize, cycles: usize) -> Carrier<'_, T> {
        let part = self.lattice.extent(frame).1;
        Carrier::new(&self.window[part.clone()], part.start, &self.roots, cycles)
    }

    fn analyze(&self, frames: Range<usize>, y: &[T], x: &mut [T]) {
        for (frame, x) in frames.clone().zip(x[frames.start * self.lattice.len..].chunks_mut(self.lattice.len)) {
            let (rows, part) = self.lattice.extent(frame);
            let fill = |values: &mut [T]| {
                values[part.clone()].copy_from_slice(&y[rows]);
                vector::weigh(values, &self.window);
            };
            self.transform.analyze(fill, |bins| {
                let (cosines, sines) = x.split_at_mut(bins.len());
                cosines.iter_mut().zip(bins).for_each(|(x, &bin)| *x = element(bin));
                sines.iter_mut().rev().zip(&bins[1..]).for_each(|(x, bin)| *x = T::from_real(-bin.im));
            });
        }
    }

    /// The energy E of a frame's window, and for real atoms of each frequency the sum D of
    /// w²·exp(−2iωt). The cosine's energy is (E + Re D)/2, the sine's (E − Re D)/2, and their product −Im D/2.
    pub fn energies(&self, frame: usize, observed: Option<&[bool]>) -> (f64, Vec<Complex<f64>>) {
        let (rows, part) = self.lattice.extent(frame);
        let seen = || rows.clone().zip(part.clone()).filter(|&(row, _)| observed.is_none_or(|observed| observed[row]));
        let fill = |squares: &mut [T::Part]| seen().for_each(|(_, t)| squares[t] = self.window[t] * self.window[t]);
        let sums = if T::COMPLEX { Vec::new() } else { self.transform.doubled(self.transform.bins::<T>(), fill) };
        (seen().map(|(_, t)| self.window[t].wide().powi(2)).sum(), sums)
    }

    /// The norm of any atom, from a table of the frames that differ.
    pub fn norms(&self, observed: Option<&[bool]>) -> impl Fn(usize) -> f64 + use<T> {
        let (mut norms, mut starts, len) = (Vec::new(), Vec::new(), self.lattice.len);
        for frame in 0..self.lattice.frames() {
            if frame == 0 || !self.alike(frame - 1, frame, observed) {
                let (total, sums) = self.energies(frame, observed);
                norms.extend((frame * len..(frame + 1) * len).map(|atom| {
                    let (cycles, sine) = self.lattice.tone::<T>(atom);
                    let Some(sum) = sums.get(cycles) else { return total.sqrt() };
                    sinusoid_norm(total, if sine { -sum.re } else { sum.re }, || column_norm(self, atom, observed))
                }));
            }
            starts.push(norms.len() - len);
        }
        move |atom| norms[starts[atom / len] + atom % len]
    }

    /// Whether two frames have the same energies.
    pub fn alike(&self, a: usize, b: usize, observed: Option<&[bool]>) -> bool {
        a == b || (observed.is_none() && self.lattice.extent(a).1 == self.lattice.extent(b).1)
    }
}

impl<T: Scalar> Operator<T> for Gabor<T> {
    fn shape(&self) -> (usize, usize) {
        (self.lattice.samples, self.lattice.frames() * self.lattice.len)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        for (frame, x) in x.chunks(self.lattice.len).enumerate().filter(|(_, x)| x.iter().any(|x| !x.is_zero())) {
            let (rows, part) = self.lattice.extent(frame);
            self.transform.synthesize(
                |bins| {
                    let (cosines, sines) = x.split_at(bins.len());
                    bins.iter_mut().zip(cosines).for_each(|(bin, x)| *bin = x.to_parts());
                    bins[1..].iter_mut().zip(sines.iter().rev()).for_each(|(bin, x)| bin.im = -x.real());
                },
                |values: &[T]| {
                    let terms = values[part.clone()].iter().zip(&self.window[part]);
                    y[rows].iter_mut().zip(terms).for_each(|(y, (value, &w))| *y += value.scale(w));
                },
            );
        }
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.analyze(0..self.lattice.frames(), y, x);
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let frames = self.lattice.frames_over(changed);
        rewritten.push(frames.start * self.lattice.len..frames.end * self.lattice.len);
        self.analyze(frames, y, x);
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        (0..self.shape().1).map(self.norms(observed)).collect()
    }

    /// A cosine and its sine have a closed form.
    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let (len, mut known) = (self.lattice.len, None::<(usize, (f64, Vec<Complex<f64>>))>);
        let product = |&(i, j): &(usize, usize)| {
            let frame = i / len;
            if T::COMPLEX || i == j || i + j != (2 * frame + 1) * len {
                return column_product(self, i, j, observed);
            }
            known.take_if(|(other, _)| *other != frame && !self.alike(*other, frame, observed));
            let (last, (total, sums)) = known.get_or_insert_with(|| (frame, self.energies(frame, observed)));
            *last = frame;
            let sum = sums[i.min(j) - frame * len];
            if sum.re.abs() > 0.98 * *total {
                // One of the two is so short that the difference has lost its digits.
                return column_product(self, i, j, observed);
            }
            if sum.im.abs() > 8.0 * T::EPS * *total { T::one().times(-0.5 * sum.im) } else { T::zero() }
        };
        pairs.iter().map(product).collect()
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.lattice.extent(atom / self.lattice.len).0
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (cycles, sine) = self.lattice.tone::<T>(atom);
        self.carrier(atom / self.lattice.len, cycles).write(if sine { -Complex::I } else { Complex::ONE }, out);
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let Lattice { len, hop, .. } = self.lattice;
        let frequency = self.lattice.tone::<T>(atom).0 as f64 / len as f64;
        Some(AtomInfo { frequency, time: (atom / len * hop) as f64, scale: len })
    }
}
