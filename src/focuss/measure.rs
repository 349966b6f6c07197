//! Diversity measures: concave functions that are small where x is sparse.

use std::fmt::Debug;

use crate::Error;
use crate::error::require;

/// A diversity measure d(x), given through its gradient factorization ∇d(x) = Π(x)·x with a
/// diagonal Π. FOCUSS weighs atom i by W² = 2/Πᵢ.
///
/// A measure sees the magnitudes of the coefficients of the unit-norm atoms that have not dropped
/// out; with snapshots or groups, the norm of all coefficients of each. Each atom that has dropped out counts as
/// `value(&[0.0])`. If that is infinite, every magnitude is taken as √(|x|² + δ²), where δ is the
/// rounding level of the signal.
///
/// ```
/// use basis_selection::{BasisSelector, Dictionary, DiversityMeasure, Focuss, Stop};
///
/// /// Σ ln(1 + |x|).
/// #[derive(Debug)]
/// struct LogOnePlus;
///
/// impl DiversityMeasure for LogOnePlus {
///     fn value(&self, magnitudes: &[f64]) -> f64 {
///         magnitudes.iter().map(|x| x.ln_1p()).sum()
///     }
///     fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
///         factor.iter_mut().zip(magnitudes).for_each(|(factor, x)| *factor = 1.0 / (x * (1.0 + x)));
///     }
/// }
///
/// let dict = Dictionary::<f64>::dct(16, 32)?;
/// let fit = Focuss::minimizing(LogOnePlus).select(&dict, dict.column(7)?, Stop::RelTol(1e-9))?;
/// assert_eq!(fit.support(), [7]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
pub trait DiversityMeasure: Debug + Send + Sync + 'static {
    /// d(x).
    fn value(&self, magnitudes: &[f64]) -> f64;

    /// Writes Πᵢ = (∂d/∂|xᵢ|)/|xᵢ| for magnitudes that are all positive.
    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]);

    /// If Π can be negative, replaces it with a positive curvature for the step to use. The step
    /// still follows the true gradient, and is shortened if the objective would rise.
    fn make_positive(&self, magnitudes: &[f64], factor: &mut [f64]) {
        let _ = magnitudes;
        factor.iter_mut().for_each(|factor| *factor = factor.abs());
    }

    /// The p for which d(c·x) = cᵖ·d(x) + a constant, if there is one. FOCUSS then passes magnitudes
    /// near one whatever the signal's scale, so that their powers stay in range.
    fn degree(&self) -> Option<f64> {
        None
    }

    /// Whether this is Σ|xᵢ|, which is convex, so that the [`Lasso`](crate::Lasso)'s solver can take over.
    fn is_l1(&self) -> bool {
        false
    }

    /// Checks the measure's parameters before each selection.
    ///
    /// # Errors
    /// If one is out of range.
    fn validate(&self) -> Result<(), Error> {
        Ok(())
    }
}

/// For a measure that is chosen at run time.
impl<M: DiversityMeasure + ?Sized> DiversityMeasure for Box<M> {
    fn value(&self, magnitudes: &[f64]) -> f64 {
        M::value(self, magnitudes)
    }

    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
        M::gradient_factor(self, magnitudes, factor);
    }

    fn make_positive(&self, magnitudes: &[f64], factor: &mut [f64]) {
        M::make_positive(self, magnitudes, factor);
    }

    fn degree(&self) -> Option<f64> {
        M::degree(self)
    }

    fn is_l1(&self) -> bool {
        M::is_l1(self)
    }

    fn validate(&self) -> Result<(), Error> {
        M::validate(self)
    }
}

/// d(x) = sgn(p)·Σ|xᵢ|ᵖ for −16 ≤ p ≤ 1: equation 6 of Kreutz-Delgado and Rao.
///
/// p = 1 gives basis pursuit and the Lasso. Smaller p gives sparser answers and more local minima.
/// p = 0 stands for the limit, the [`GaussianEntropy`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Lp(pub f64);

impl Lp {
    fn power(self, x: f64) -> f64 {
        match self.0 {
            1.0 => x,
            0.5 => x.sqrt(),
            p => x.powf(p),
        }
    }
}

impl DiversityMeasure for Lp {
    fn value(&self, magnitudes: &[f64]) -> f64 {
        if self.0 == 0.0 {
            return GaussianEntropy.value(magnitudes);
        }
        self.0.signum() * magnitudes.iter().map(|&x| self.power(x)).sum::<f64>()
    }

    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
        if self.0 == 0.0 {
            return GaussianEntropy.gradient_factor(magnitudes, factor);
        }
        factor.iter_mut().zip(magnitudes).for_each(|(factor, &x)| *factor = self.0.abs() * self.power(x) / (x * x));
    }

    fn degree(&self) -> Option<f64> {
        Some(self.0)
    }

    fn is_l1(&self) -> bool {
        self.0 == 1.0
    }

    fn validate(&self) -> Result<(), Error> {
        require((-16.0..=1.0).contains(&self.0), "p", self.0, "at most 1 and at least −16")
    }
}

/// d(x) = Σ ln|xᵢ|², whose weights W = |x| are those of the basic FOCUSS iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GaussianEntropy;

impl DiversityMeasure for GaussianEntropy {
    fn value(&self, magnitudes: &[f64]) -> f64 {
        let logarithm = |group: &[f64]| match group.iter().product::<f64>() {
            product if product.is_normal() => product.ln(),
            _ => group.iter().map(|x| x.ln()).sum(),
        };
        2.0 * magnitudes.chunks(8).map(logarithm).sum::<f64>()
    }

    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
        factor.iter_mut().zip(magnitudes).for_each(|(factor, x)| *factor = 2.0 / (x * x));
    }

    fn degree(&self) -> Option<f64> {
        Some(0.0)
    }
}

/// d(x) = −Σ sᵢ·ln sᵢ for the shares sᵢ = |xᵢ|/Σ|xⱼ|. It is not separable, and ignores scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShannonEntropy;

impl DiversityMeasure for ShannonEntropy {
    fn value(&self, magnitudes: &[f64]) -> f64 {
        let total: f64 = magnitudes.iter().sum();
        magnitudes.iter().filter(|&&x| x > 0.0).map(|x| x / total * (total / x).ln()).sum()
    }

    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
        let (total, entropy) = (magnitudes.iter().sum::<f64>(), self.value(magnitudes));
        factor.iter_mut().zip(magnitudes).for_each(|(factor, x)| *factor = ((total / x).ln() - entropy) / (total * x));
    }

    /// Leaves out the entropy, which is what turns the factor of the largest entries negative.
    fn make_positive(&self, magnitudes: &[f64], factor: &mut [f64]) {
        let total: f64 = magnitudes.iter().sum();
        factor.iter_mut().zip(magnitudes).for_each(|(factor, x)| *factor = (total / x).ln().max(1e-8) / (total * x));
    }

    fn degree(&self) -> Option<f64> {
        Some(0.0)
    }
}
