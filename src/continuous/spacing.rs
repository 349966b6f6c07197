//! Tones that are too close to be believed.
//!
//! A line whose amplitude drifts, as the seasons' does in a climate record, is best fitted by two tones
//! of half its height, a fraction of a bin apart. White noise would not allow that, but the drift is
//! itself noise, gathered around the line. So a close pair must also stand out from the spectrum
//! beside it. If one does not, the search is run again with its tones kept a bin apart.

use super::scan::median;

/// The spectrum beside a tone is this many bins of it each way.
pub const NEIGHBOURHOOD: f64 = 12.0;
/// Noise is coloured where it is this many times its mean level.
pub const COLOURED: f64 = 3.0;
/// A close tone is believed if it explains this many times the noise beside it.
pub const DECISIVE: f64 = 50.0;

#[derive(Clone)]
pub struct Spacing {
    /// One over the span of the times.
    pub bin: f64,
    /// Slower tones are too close to their own mirror image, or to the trend.
    pub slowest: f64,
    /// Where close tones are believed.
    pub exempt: Vec<f64>,
}

impl Spacing {
    /// Whether one of these frequencies is too close to another, or to zero.
    pub fn is_broken(&self, frequencies: &[f64], index: usize) -> bool {
        let near = |other: &&f64| (*other - frequencies[index]).abs() < self.bin;
        (frequencies[index].abs() < self.slowest || frequencies.iter().filter(near).count() > 1)
            && !self.exempt.iter().any(|place| near(&place))
    }

    /// The mean power of the noise in some bins, given the residual's power at frequencies among them.
    /// Tones count as noise if they fill most bins.
    pub fn noise(&self, powers: impl Iterator<Item = (f64, f64)>, frequencies: &[f64], energies: &[f64]) -> f64 {
        let tones =
            |at: f64| frequencies.iter().zip(energies).filter(move |(tone, _)| (*tone - at).abs() < 0.6 * self.bin);
        let powers: Vec<f64> =
            powers.map(|(power, at)| power + tones(at).map(|(_, energy)| energy).sum::<f64>()).collect();
        // A narrow band shows too little of the noise.
        if powers.len() < 40 { 0.0 } else { median(powers) / std::f64::consts::LN_2 }
    }
}
