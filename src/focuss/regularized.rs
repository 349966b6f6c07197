//! Regularized FOCUSS.

use std::sync::Arc;

use super::search::{self, Noise};
use super::settings::{Settings, setters};
use super::{DiversityMeasure, minimize};
use crate::dictionary::Twins;
use crate::error::require;
use crate::pursuit::{self, Rule};
use crate::stop::Target;
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar};

/// FOCUSS for noisy signals.
///
/// Each step is equation 7 of Kreutz-Delgado and Rao, which lowers their equation 3,
/// ‖Ax − b‖² + λ·d(x), if W² = 2/Π for the [gradient factor](DiversityMeasure) Π:
///
/// x ← W·argmin_q ‖AWq − b‖² + λ‖q‖²
///
/// | constructor | λ | the answer |
/// |---|---|---|
/// | [`default`](Self::default) | the noise's variance, from the tolerance or estimated | as for [`Focuss::default`](crate::Focuss) |
/// | [`minimizing`](Self::minimizing) | adapts until the residual equals the tolerance | a least-squares fit on the support found |
/// | [`map`](Self::map) | given | the MAP estimate, with no refit |
///
/// The other parameters, their defaults and the meaning of a penalty are those of [`Focuss`](crate::Focuss).
///
/// ```
/// use basis_selection::nalgebra::Complex;
/// use basis_selection::problems::T2;
/// use basis_selection::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
/// use basis_selection::{BasisSelector, RegularizedFocuss, Stop};
///
/// // Two tones at half the Fourier resolution, with a noise level that we do not tell.
/// let tones = T2::new(32, 128, &[5, 7]).snr_db(30.0).generate::<Complex<f64>>(&mut Xoshiro256PlusPlus::seed_from_u64(0))?;
/// let fit = RegularizedFocuss::default().select(&tones.dictionary, &tones.signal, Stop::Auto)?;
/// assert_eq!(fit.support(), [5, 7]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct RegularizedFocuss {
    settings: Settings,
    lambda: Option<f64>,
}

impl RegularizedFocuss {
    /// Minimizes `measure` subject to ‖Ax − b‖ ≤ the tolerance. Without one, the residual that ORMP
    /// leaves under the same [`Stop`](crate::Stop) takes its place.
    pub fn minimizing(measure: impl DiversityMeasure) -> Self {
        Self { settings: Settings { measure: Some(Arc::new(measure)), ..Settings::default() }, lambda: None }
    }

    /// A local minimum of ‖Ax − b‖² + `lambda`·d(x). With `Lp(1.0)` it is the Lasso's global one.
    ///
    /// **A is the dictionary with unit-norm columns**: d sees each coefficient times its column's
    /// norm. The coefficients returned are for the caller's columns, as always.
    ///
    /// λ alone decides the fit, so pass `Stop::Tol(0.0)`. Another tolerance is only reported on,
    /// except that a signal already within it gives an empty selection. A budget that the estimate
    /// exceeds keeps its largest entries and minimizes again over those. A penalty is refused.
    ///
    /// ```
    /// use basis_selection::{BasisSelector, Dictionary, Lp, RegularizedFocuss, Stop};
    ///
    /// // On orthonormal atoms the Lasso shrinks each coefficient by λ/2.
    /// let lasso = RegularizedFocuss::map(Lp(1.0), 1.0);
    /// let fit = lasso.select(&Dictionary::<f64>::identity(3)?, [3.0, 0.2, -1.0], Stop::Tol(0.0))?;
    /// assert_eq!(fit.support(), [0, 2]);
    /// assert!((fit.coefficients()[0] - 2.5).abs() < 1e-9);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    pub fn map(measure: impl DiversityMeasure, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..Self::minimizing(measure) }
    }
}

setters!(RegularizedFocuss, non_negative);

impl BasisSelector for RegularizedFocuss {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (settings, goal) = (&self.settings, &problem.goal);
        let Some(measure) = settings.measure.as_deref() else { return search::run(settings, Noise::Allowed, problem) };
        match (self.lambda.or(goal.penalty.map(|lambda| 2.0 * lambda)), goal.tolerance) {
            (Some(lambda), _) => minimize::penalized(lambda, measure, settings, problem),
            (None, Some(tolerance)) => minimize::within(tolerance, measure, settings, problem),
            (None, None) => {
                minimize::within(pursuit::solve(problem, Rule::Reduction)?.residual, measure, settings, problem)
            }
        }
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }

    fn twins(&self) -> Twins {
        self.settings.twins()
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.settings.check(request)?;
        let Some(lambda) = self.lambda else { return Ok(()) };
        if matches!(request.stop.parts().0, Target::Penalty(_)) {
            return Err(Error::Unsupported("`map` has its own λ; with Stop::Penalty, use `minimizing`"));
        }
        require(lambda >= 0.0 && lambda.is_finite(), "λ", lambda, "finite and not negative")
    }
}
