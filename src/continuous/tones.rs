//! The family of tones.

use std::ops::Range;

use nalgebra::DMatrix;
use num_complex::Complex;

use super::family::Family;
use super::grid::{require_finite, require_range};
use super::waves::Waves;
use crate::Error;
use crate::error::require;

/// Tones exp(+2πi·f·t), or a cosine and a sine for real signals. The one parameter is the
/// frequency f, in cycles per unit of time.
///
/// Where the times cannot tell two frequencies of the range apart, one of them is reported: that
/// nearest to zero, and for real signals the positive one. For complex signals a range as wide as the sampling rate wraps around.
#[derive(Clone, Debug)]
pub struct Tones {
    waves: Waves,
    /// How many powers of time are always in the fit.
    powers: usize,
}

impl Tones {
    /// Tones sampled at these times, which may be uneven, unsorted, repeated and far from zero.
    ///
    /// # Errors
    /// If a time is not finite, if no two times differ, or if the range is empty or reaches 10¹⁵ cycles in their span.
    pub fn new(times: &[f64], frequencies: Range<f64>) -> Result<Self, Error> {
        require_finite("times", times.iter().map(|time| time.is_finite()), times.len())?;
        require_range("the range of frequencies", &frequencies)?;
        let waves = Waves::new(times, frequencies);
        require((1e-100..1e100).contains(&waves.span), "the span of the times", waves.span, "from 1e-100 to 1e100")?;
        let cycles = waves.frequencies.start.abs().max(waves.frequencies.end.abs()) * waves.span;
        require(cycles < 1e15, "the highest frequency times the span of the times", cycles, "under 1e15")?;
        Ok(Self { waves, powers: 0 })
    }

    /// Adds a constant to the fit. It is [`Components::fixed`](super::Components::fixed).
    #[must_use]
    pub fn with_offset(self) -> Self {
        Self { powers: 1, ..self }
    }

    /// Adds a polynomial to the fit: the powers up to `degree` of the time, scaled to run from −1 to 1.
    ///
    /// # Errors
    /// If the degree is over 10.
    pub fn with_trend(self, degree: usize) -> Result<Self, Error> {
        require(degree <= 10, "the degree of the trend", degree, "at most 10")?;
        Ok(Self { powers: degree + 1, ..self })
    }

    /// Damped tones exp((2πi·f − α)(t − t₀)), where t₀ is the earliest time. The damping α, per unit
    /// of time, is a second parameter.
    ///
    /// # Errors
    /// If the range is empty, is not finite or starts below zero.
    pub fn damped(mut self, dampings: Range<f64>) -> Result<Self, Error> {
        require_range("the range of dampings", &dampings)?;
        require(dampings.start >= 0.0, "the least damping", dampings.start, "zero or positive")?;
        self.waves.dampings = Some(dampings);
        Ok(self)
    }
}

impl Family for Tones {
    fn samples(&self) -> usize {
        self.waves.delays.len()
    }

    fn ranges(&self) -> Vec<Range<f64>> {
        [self.waves.frequencies.clone()].into_iter().chain(self.waves.dampings.clone()).collect()
    }

    fn atom(&self, parameters: &[f64], atom: &mut [Complex<f64>]) {
        self.waves.write(parameters, 0, atom);
    }

    fn derivative(&self, parameters: &[f64], which: usize, derivative: &mut [Complex<f64>]) {
        let mut atom = derivative.to_vec();
        self.atom(parameters, &mut atom);
        let time_zero = if self.waves.dampings.is_some() { 0.0 } else { -self.waves.origin };
        self.waves.differentiate(which, time_zero, 0, &atom, derivative);
    }

    fn fixed(&self) -> DMatrix<f64> {
        let scaled = |row: usize| 2.0 * self.waves.delays[row] / self.waves.span - 1.0;
        DMatrix::from_fn(self.samples(), self.powers, |row, power| scaled(row).powi(power as i32))
    }

    fn waves(&self) -> Option<&Waves> {
        Some(&self.waves)
    }
}
