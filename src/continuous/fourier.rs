//! Σ x·exp(−2πi·f·t) for evenly spaced frequencies f, by one FFT at any times t.
//!
//! Times with a common step have their own cells in the transform. Others are spread over their
//! neighbours by a Gaussian, whose transform is then divided out (Dutt and Rokhlin).

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftDirection};

use super::grid::{DENSITY, narrow, require_points};
use super::waves::{Waves, turn};
use crate::Error;
use crate::kernel::Real;

/// The Gaussian exp(−DECAY·d²) reaches this many cells each way, which leaves errors of 10⁻⁵.
const REACH: usize = 6;
const DECAY: f64 = 0.75 * PI / REACH as f64;

pub struct Fourier<'a> {
    pub waves: &'a Waves,
    fft: Arc<dyn Fft<f32>>,
    cells: Vec<Complex32>,
    scratch: Vec<Complex32>,
    cells_per_time: f64,
    /// The cell of the first frequency.
    first: usize,
    /// For spread samples: the frequency of cell zero, and what undoes the Gaussian at each frequency.
    spreading: Option<(f64, Vec<f32>)>,
}

impl<'a> Fourier<'a> {
    /// The transform, and its frequencies, which cover the `band`.
    pub fn new(waves: &'a Waves, band: &Range<f64>) -> Result<(Self, Vec<f64>), Error> {
        let width = band.end - band.start;
        let count = require_points((DENSITY * waves.span * width).ceil().max(1.0) + 1.0)?;
        // A whole period of the spectrum is worth computing unless the band is a small part of it.
        let (size, start, spacing, count, first, spreading) = match waves.step.filter(|step| width * step > 0.1) {
            Some(step) => {
                let size = fast_size(require_points(DENSITY * (waves.span / step + 1.0).round())?);
                let spacing = 1.0 / (size as f64 * step);
                let (first, last) = ((band.start / spacing).floor(), (band.end / spacing).ceil());
                (
                    size,
                    first * spacing,
                    spacing,
                    (last - first) as usize + 1,
                    first.rem_euclid(size as f64) as usize,
                    None,
                )
            }
            None => {
                let (size, spacing, half) =
                    (fast_size(2 * count.max(2 * REACH)), width / (count - 1) as f64, count / 2);
                let angle = |index: usize| PI * (index as f64 - half as f64) / size as f64;
                let gains = (0..count).map(|index| ((DECAY / PI).sqrt() * (angle(index).powi(2) / DECAY).exp()) as f32);
                (
                    size,
                    band.start,
                    spacing,
                    count,
                    size - half,
                    Some((band.start + half as f64 * spacing, gains.collect())),
                )
            }
        };
        let fft = f32::plan_fft(size, FftDirection::Forward);
        let (cells, scratch) = (vec![Complex32::ZERO; size], vec![Complex32::ZERO; fft.get_inplace_scratch_len()]);
        let frequencies =
            (0..count).map(|index| (start + index as f64 * spacing).clamp(band.start, band.end)).collect();
        Ok((Self { waves, fft, cells, scratch, cells_per_time: size as f64 * spacing, first, spreading }, frequencies))
    }

    /// The sums with the conjugates of the atoms of this damping, each to the power `harmonic`.
    pub fn transform(&mut self, samples: &[Complex32], damping: f64, harmonic: f64, out: &mut [Complex32]) {
        let size = self.cells.len();
        self.cells.fill(Complex32::ZERO);
        for (&sample, delay) in samples.iter().zip(&self.waves.delays) {
            let (delay, place) = (harmonic * delay, harmonic * delay * self.cells_per_time);
            // Tails that would be subnormal, and so slow, add nothing.
            let sample = if damping > 0.0 { sample * (-(damping * delay).min(40.0)).exp() as f32 } else { sample };
            let Some((centre, _)) = self.spreading else {
                self.cells[(place + 0.5) as usize] += sample;
                continue;
            };
            let (sample, cell) = (sample * narrow(turn(-centre * delay)), place as usize);
            for tap in 1..=2 * REACH {
                let distance = (cell + tap) as f64 - REACH as f64 - place;
                self.cells[(cell + tap + size - REACH) % size] +=
                    sample * ((-DECAY * distance * distance) as f32).exp();
            }
        }
        self.fft.process_with_scratch(&mut self.cells, &mut self.scratch);
        let mut from = self.first;
        let mut rest = &mut *out;
        while let Some(run) = rest.split_off_mut(..rest.len().min(size - from)).filter(|run| !run.is_empty()) {
            run.copy_from_slice(&self.cells[std::mem::take(&mut from)..][..run.len()]);
        }
        if let Some((_, gains)) = &self.spreading {
            out.iter_mut().zip(gains).for_each(|(sum, gain)| *sum *= gain);
        }
    }
}

/// The next power of two, or three quarters of it.
fn fast_size(least: usize) -> usize {
    let power = least.next_power_of_two();
    if power / 4 * 3 >= least { power / 4 * 3 } else { power }
}
