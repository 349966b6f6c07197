//! Complex exponentials at given times: their samples, and which frequencies those can tell apart.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex;

use crate::kernel::vectorized;

#[derive(Clone, Debug)]
pub struct Waves {
    /// The earliest time, and how much later each sample is.
    pub origin: f64,
    pub delays: Vec<f64>,
    pub span: f64,
    pub mean_delay: f64,
    /// The step of which all delays are multiples, if there is one.
    pub step: Option<f64>,
    pub frequencies: Range<f64>,
    pub dampings: Option<Range<f64>>,
}

impl Waves {
    pub fn new(times: &[f64], frequencies: Range<f64>) -> Self {
        let origin = times.iter().copied().fold(f64::INFINITY, f64::min);
        let delays: Vec<f64> = times.iter().map(|time| time - origin).collect();
        let span = delays.iter().copied().fold(0.0, f64::max);
        let mean_delay = delays.iter().sum::<f64>() / delays.len() as f64;
        let step = common_step(&delays, span, 4.0 * f64::EPSILON * (origin.abs() + span));
        Self { origin, delays, span, mean_delay, step, frequencies, dampings: None }
    }

    /// Writes the atom from row `first` on.
    pub fn write(&self, parameters: &[f64], first: usize, atom: &mut [Complex<f64>]) {
        let (frequency, delays) = (parameters[0], &self.delays[first..]);
        let (turns, start) = (frequency * self.origin, self.origin);
        // At a Unix time, the part of the product that rounding drops is a visible angle.
        let phase = if self.dampings.is_some() { 0.0 } else { turns.fract() + frequency.mul_add(start, -turns) };
        vectorized!(_ => for (sample, delay) in atom.iter_mut().zip(delays) {
            *sample = turn(frequency * delay + phase);
        });
        if let Some(damping) = parameters.get(1) {
            atom.iter_mut().zip(delays).for_each(|(sample, delay)| *sample *= (-damping * delay).exp());
        }
    }

    /// Writes a derivative of these rows of the `atom`, with the phase held at the delay `pivot`.
    pub fn differentiate(
        &self,
        which: usize,
        pivot: f64,
        first: usize,
        atom: &[Complex<f64>],
        out: &mut [Complex<f64>],
    ) {
        let (rate, pivot) = if which == 0 { (Complex::new(0.0, TAU), pivot) } else { (Complex::from(-1.0), 0.0) };
        vectorized!(_ => for ((out, sample), delay) in out.iter_mut().zip(atom).zip(&self.delays[first..]) {
            *out = sample * rate * (delay - pivot);
        });
    }

    /// The frequencies without their aliases, and whether the ends of that range join.
    pub fn band(&self, real: bool) -> (Range<f64>, bool) {
        let (Range { start, end }, rate) = (self.frequencies.clone(), self.step.map_or(f64::INFINITY, f64::recip));
        if !real {
            let wraps = end - start >= rate * (1.0 - 1e-6);
            let start = if wraps { (-rate / 2.0).min(end - rate).max(start) } else { start };
            return (start..if wraps { end.min(start + rate) } else { end }, wraps);
        }
        let (low, high, mirror) = self.folded();
        let band = (2.0 * mirror - high).max(mirror - rate / 2.0).min(low)..high.min(mirror);
        (if end <= 0.0 { -band.end..-band.start } else { band }, false)
    }

    /// A real tone's frequency in the [band](Self::band), or if that is outside the range, its image within it.
    pub fn unfold(&self, frequency: f64) -> f64 {
        let (low, _, mirror) = self.folded();
        let frequency = if frequency.abs() < low { (2.0 * mirror).copysign(frequency) - frequency } else { frequency };
        let Range { start, end } = self.frequencies;
        if frequency > end && -start > end { -frequency } else { frequency }.clamp(start, end)
    }

    /// The ends of the range in absolute value, and the next multiple of the Nyquist frequency after the lower,
    /// at which real tones are mirrored.
    fn folded(&self) -> (f64, f64, f64) {
        let (Range { start, end }, step) = (&self.frequencies, self.step.unwrap_or(0.0));
        let low = start.max(-end).max(0.0);
        (low, end.max(-start), ((2.0 * low * step).floor() + 1.0) / (2.0 * step))
    }
}

/// The smallest gap between delays, if all are multiples of it to within `rounding` or so.
fn common_step(delays: &[f64], span: f64, rounding: f64) -> Option<f64> {
    let mut sorted = delays.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let gaps = || sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > rounding);
    let smallest = gaps().fold(f64::INFINITY, f64::min);
    let step = span / gaps().map(|gap| nearest(gap / smallest)).sum::<f64>();
    let slack = (1e-6 + rounding / step).min(0.01);
    (step.is_finite() && delays.iter().all(|delay| (delay / step - nearest(delay / step)).abs() <= slack))
        .then_some(step)
}

/// The nearest integer, below 2⁵¹. Unlike `round`, this is no call and so vectorizes.
#[inline(always)]
fn nearest(value: f64) -> f64 {
    const SHIFT: f64 = 1.5 / f64::EPSILON;
    value + SHIFT - SHIFT
}

/// exp(2πi·turns) without a branch: the series at a quarter of the angle, squared twice.
#[inline(always)]
pub fn turn(turns: f64) -> Complex<f64> {
    let angle = (turns - nearest(turns)) * (TAU / 4.0);
    let (square, mut cos, mut sin) = (angle * angle, 1.0, 1.0);
    for order in [16.0, 14.0, 12.0, 10.0, 8.0, 6.0, 4.0, 2.0] {
        cos = 1.0 - cos * (square * (1.0 / (order * (order - 1.0))));
        sin = 1.0 - sin * (square * (1.0 / (order * (order + 1.0))));
    }
    let double = |z: Complex<f64>| Complex::new(1.0 - 2.0 * z.im * z.im, 2.0 * z.re * z.im);
    double(double(Complex::new(cos, sin * angle)))
}
