//! Gabor frames, with one FFT per window position.
//!
//! Each frame has as many atoms as the window has samples. For real signals, the bins up to the
//! middle hold cosines, and each bin above it holds the sine of the mirrored frequency.

use std::ops::Range;

use num_complex::Complex;

use super::transform::{Roots, Transform, element, rounded, sinusoid_norm};
use crate::dictionary::operator::column_norm;
use crate::kernel::Real;
use crate::{AtomInfo, Operator, Scalar};

pub struct Gabor<T: Scalar> {
    samples: usize,
    hop: usize,
    window: Vec<T::Part>,
    transform: Transform<T::Part>,
    roots: Roots,
}

impl<T: Scalar> Gabor<T> {
    pub fn new(samples: usize, len: usize, hop: usize) -> Self {
        let gaussian = |t: usize| (-18.0 * ((t as f64 - (len / 2) as f64) / len as f64).powi(2)).exp();
        let window = (0..len).map(|t| Real::narrow(gaussian(t))).collect();
        Self { samples, hop, window, transform: Transform::new(len), roots: Roots::new(len) }
    }

    fn len(&self) -> usize {
        self.window.len()
    }

    fn frames(&self) -> usize {
        self.samples.div_ceil(self.hop)
    }

    /// The samples under a frame, and the part of the window that lies on them.
    fn extent(&self, frame: usize) -> (Range<usize>, Range<usize>) {
        let (centre, before) = (frame * self.hop, self.len() / 2);
        let rows = centre.saturating_sub(before)..(centre + self.len() - before).min(self.samples);
        let clipped = before.saturating_sub(centre);
        (rows.clone(), clipped..clipped + rows.len())
    }

    fn is_sine(&self, bin: usize) -> bool {
        !T::COMPLEX && bin > self.len() / 2
    }

    fn analyze(&self, frames: Range<usize>, y: &[T], x: &mut [T]) {
        let cosines = if T::COMPLEX { self.len() } else { self.len() / 2 + 1 };
        for frame in frames {
            let ((rows, part), x) = (self.extent(frame), &mut x[frame * self.len()..][..self.len()]);
            self.transform.run(
                |values| {
                    let weighted = y[rows].iter().zip(&self.window[part.clone()]);
                    values[part].iter_mut().zip(weighted).for_each(|(value, (y, &w))| *value = y.scale(w).to_parts());
                },
                |values| {
                    x[..cosines].iter_mut().zip(values).for_each(|(x, &value)| *x = element(value));
                    x[cosines..].iter_mut().zip(&values[cosines..]).for_each(|(x, value)| *x = T::from_real(value.im));
                },
            );
        }
    }

    fn frame_norms(&self, frame: usize, observed: Option<&[bool]>, norms: &mut Vec<f64>) {
        let (rows, part) = self.extent(frame);
        let seen = || rows.clone().zip(part.clone()).filter(|&(row, _)| observed.is_none_or(|observed| observed[row]));
        let total: f64 = seen().map(|(_, t)| self.window[t].wide().powi(2)).sum();
        if T::COMPLEX {
            return norms.extend(std::iter::repeat_n(total.sqrt(), self.len()));
        }
        self.transform.run(
            |values| seen().for_each(|(_, t)| values[t].re = self.window[t] * self.window[t]),
            |values| {
                norms.extend((0..self.len()).map(|bin| {
                    let oscillation = values[2 * bin % self.len()].re.wide();
                    let oscillation = if self.is_sine(bin) { -oscillation } else { oscillation };
                    sinusoid_norm(total, oscillation, || column_norm(self, frame * self.len() + bin, observed))
                }));
            },
        );
    }
}

impl<T: Scalar> Operator<T> for Gabor<T> {
    fn shape(&self) -> (usize, usize) {
        (self.samples, self.frames() * self.len())
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        for (frame, x) in x.chunks(self.len()).enumerate() {
            let (rows, part) = self.extent(frame);
            self.transform.run(
                |values| {
                    for (bin, (value, x)) in values.iter_mut().zip(x).enumerate() {
                        let sine = Complex::new(T::Part::default(), -x.real());
                        *value = if self.is_sine(bin) { sine } else { x.conjugate().to_parts() };
                    }
                },
                |values| {
                    for ((y, &value), &w) in y[rows].iter_mut().zip(&values[part.clone()]).zip(&self.window[part]) {
                        *y += element::<T>(value).conjugate().scale(w);
                    }
                },
            );
        }
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.analyze(0..self.frames(), y, x);
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let before = self.len() / 2;
        let end = (changed.end + before).div_ceil(self.hop).min(self.frames());
        let start = (changed.start + 1).saturating_sub(self.len() - before).div_ceil(self.hop).min(end);
        self.analyze(start..end, y, x);
        rewritten.push(start * self.len()..end * self.len());
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let mut norms = Vec::with_capacity(self.frames() * self.len());
        for frame in 0..self.frames() {
            if observed.is_none() && frame > 0 && self.extent(frame).1 == self.extent(frame - 1).1 {
                norms.extend_from_within(norms.len() - self.len()..);
            } else {
                self.frame_norms(frame, observed, &mut norms);
            }
        }
        norms
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.extent(atom / self.len()).0
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (part, bin) = (self.extent(atom / self.len()).1, atom % self.len());
        let (roots, sine) = (self.roots.series(0, bin, part.start), self.is_sine(bin));
        for ((out, root), &w) in out.iter_mut().zip(roots).zip(&self.window[part]) {
            *out = rounded::<T>(if sine { root.im.into() } else { root.conj() }).scale(w);
        }
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let (frame, bin) = (atom / self.len(), atom % self.len());
        let cycles = if self.is_sine(bin) { self.len() - bin } else { bin };
        let frequency = cycles as f64 / self.len() as f64;
        Some(AtomInfo { frequency, time: (frame * self.hop) as f64, scale: self.len() })
    }
}
