//! What a family of atoms has to say about itself.

use std::ops::Range;

use nalgebra::DMatrix;
use num_complex::Complex;

use super::waves::Waves;

/// Atoms a(θ) that vary smoothly with a few real parameters θ.
///
/// The first three methods are enough. The search lays its own grid over the ranges, as dense as
/// the atoms need. Real atoms leave the imaginary parts zero.
///
/// The search is greedy. Where a shape parameter lets one atom cover two that overlap heavily, it can
/// settle on several that cancel. Large magnitudes beside the signal's are the sign of that.
///
/// ```
/// use std::ops::Range;
///
/// use basis_selection::continuous::{self, Family};
/// use basis_selection::nalgebra::{Complex, DVector};
/// use basis_selection::Stop;
///
/// /// Peaks of any centre and width.
/// struct Peaks;
///
/// fn peak(at: usize, centre: f64, width: f64) -> f64 {
///     (-((at as f64 - centre) / width).powi(2)).exp()
/// }
///
/// impl Family for Peaks {
///     fn samples(&self) -> usize {
///         60
///     }
///     fn ranges(&self) -> Vec<Range<f64>> {
///         vec![0.0..60.0, 2.0..8.0]
///     }
///     fn atom(&self, parameters: &[f64], atom: &mut [Complex<f64>]) {
///         for (at, sample) in atom.iter_mut().enumerate() {
///             *sample = peak(at, parameters[0], parameters[1]).into();
///         }
///     }
/// }
///
/// let signal = DVector::from_fn(60, |at, _| 2.0 * peak(at, 21.3, 4.1) + peak(at, 31.7, 2.9));
/// let found = continuous::select(&Peaks, &signal, Stop::Auto)?;
/// assert_eq!(found.count(), 2);
/// assert!((found.parameters()[(0, 1)] - 31.7).abs() < 1e-8);
/// # Ok::<(), basis_selection::Error>(())
/// ```
pub trait Family {
    /// The length of an atom.
    fn samples(&self) -> usize;

    /// The range of each parameter, with both ends. No atom is asked for outside them.
    fn ranges(&self) -> Vec<Range<f64>>;

    /// Writes every sample of a(θ).
    fn atom(&self, parameters: &[f64], atom: &mut [Complex<f64>]);

    /// Writes the derivative of a(θ) by the parameter `which`. The default is a central difference
    /// over a millionth of the range.
    fn derivative(&self, parameters: &[f64], which: usize, derivative: &mut [Complex<f64>]) {
        let Range { start, end } = self.ranges()[which];
        let step = (5e-7 * (end - start)).max(f64::EPSILON * parameters[which].abs());
        let (low, high) = ((parameters[which] - step).max(start), (parameters[which] + step).min(end));
        let (mut point, mut below) = (parameters.to_vec(), derivative.to_vec());
        point[which] = low;
        self.atom(&point, &mut below);
        point[which] = high;
        self.atom(&point, derivative);
        derivative.iter_mut().zip(below).for_each(|(above, below)| *above = (*above - below) / (high - low));
    }

    /// Whether the end of this parameter's range joins its start, as those of a full circle do.
    fn wraps(&self, _which: usize) -> bool {
        false
    }

    /// Columns that are always in the fit, outside the budget, such as an offset. None by default.
    fn fixed(&self) -> DMatrix<f64> {
        DMatrix::zeros(self.samples(), 0)
    }

    /// Tones are searched by FFT, and written a few rows at a time.
    #[doc(hidden)]
    fn waves(&self) -> Option<&Waves> {
        None
    }
}
