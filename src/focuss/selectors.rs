//! The two FOCUSS selectors as users configure them.

use std::sync::Arc;

use super::solver::Solver;
use super::{DiversityMeasure, GaussianEntropy};
use crate::error::{require, require_fit};
use crate::kernel::Real;
use crate::pursuit::Pursuit;
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar, Signal};

/// The λ of equation 3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lambda {
    Zero,
    Fixed(f64),
    /// From the tolerance, or from an estimate of the noise.
    FromNoise,
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// `None` for the default search.
    pub measure: Option<Arc<dyn DiversityMeasure>>,
    pub lambda: Lambda,
    pub restarts: Option<usize>,
    pub max_iterations: Option<usize>,
    pub seed: u64,
    /// Magnitudes of coefficients for the caller's columns.
    pub start: Option<Arc<[f64]>>,
}

impl Settings {
    fn new(measure: Option<Arc<dyn DiversityMeasure>>, lambda: Lambda) -> Self {
        Self { measure, lambda, restarts: None, max_iterations: None, seed: 0, start: None }
    }

    /// Checks the parameters, for a dictionary of this shape.
    pub fn validate(&self, shape: (usize, usize)) -> Result<(), Error> {
        self.measure.as_ref().map_or(Ok(()), |measure| measure.validate())?;
        if let Lambda::Fixed(lambda) = self.lambda {
            require(lambda >= 0.0 && lambda.is_finite(), "λ", lambda, "finite and not negative")?;
        }
        let restarts = self.restarts.unwrap_or(0);
        require(restarts <= 10_000, "the number of restarts", restarts, "at most 10,000")?;
        let iterations = self.max_iterations.unwrap_or(1);
        require((1..=1_000_000).contains(&iterations), "max_iterations", iterations, "from 1 to 1,000,000")?;
        if let Some(start) = &self.start {
            require_fit(start.len() == shape.1, ("start", (start.len(), 1)), ("dictionary", shape))?;
            if let Some(row) = start.iter().position(|x| !x.is_finite()) {
                return Err(Error::NotFinite { what: "start", row, column: 0 });
            }
        }
        Ok(())
    }
}

/// The focal underdetermined system solver, for signals with little or no noise. It weighs all
/// atoms at once, so it separates correlated atoms that mislead a pursuit.
///
/// Each step is equation 12 of Adler, Rao and Kreutz-Delgado, with the pseudoinverse ⁺:
///
/// x ← W·(AW)⁺·b
///
/// | constructor | W | the answer |
/// |---|---|---|
/// | [`default`](Self::default) | diag(\|x\| + e), with e shrinking | the sparsest fit found by ORMP from the largest entries of the iterates |
/// | [`basic`](Self::basic) | diag(x) | the paper's, from the minimum-norm start |
/// | [`minimizing`](Self::minimizing) | from a [`DiversityMeasure`] | a local minimum of d(x) subject to Ax = b |
///
/// The answer is a least-squares fit on a sparse support. Backward elimination drops the atoms that
/// the [`Stop`](crate::Stop) does not need or allow. The default is never worse than [`Ormp`](crate::Ormp).
///
/// | parameter | default search | `basic`, `minimizing` |
/// |---|---|---|
/// | [`restarts`](Self::restarts) | 16, fewer above about 128×512 | 0 |
/// | [`max_iterations`](Self::max_iterations) | 40 | 2,000 |
/// | [`start`](Self::start) | minimum norm | minimum norm |
/// | [`seed`](Self::seed) | 0 | 0 |
///
/// ```
/// use basis_selection::nalgebra::Complex;
/// use basis_selection::{BasisSelector, Dictionary, Focuss, Stop, select};
///
/// let dict = Dictionary::<Complex<f64>>::dft(32, 128)?;
/// let signal = dict.column(5)? + dict.column(9)?;
/// let stop = Stop::RelTol(1e-9);
/// assert_eq!(Focuss::default().select(&dict, &signal, stop)?.support(), [5, 9]);
/// assert_eq!(Focuss::basic().select(&dict, &signal, stop)?.support(), [5, 9]);
/// assert_ne!(select(&dict, &signal, stop)?.support(), [5, 9]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Focuss(pub(crate) Settings);

impl Default for Focuss {
    fn default() -> Self {
        Self(Settings::new(None, Lambda::Zero))
    }
}

impl Focuss {
    /// The paper's iteration as it stands. Add [`restarts`](Self::restarts) for its
    /// "reinitialized FOCUSS".
    pub fn basic() -> Self {
        Self::minimizing(GaussianEntropy)
    }

    /// Minimizes `measure` subject to Ax = b: equation 4 of Kreutz-Delgado and Rao. `Lp(1.0)` gives
    /// basis pursuit. Where a refit would raise its norm, as among nearly dependent atoms, it
    /// returns the iterate as it is, which may hold more than m atoms.
    pub fn minimizing(measure: impl DiversityMeasure) -> Self {
        Self(Settings::new(Some(Arc::new(measure)), Lambda::Zero))
    }
}

/// FOCUSS for noisy signals.
///
/// Each step is equation 7 of Kreutz-Delgado and Rao, which lowers their equation 3,
/// ‖Ax − b‖² + λ·d(x), if W² = 2/Π for the [gradient factor](DiversityMeasure) Π:
///
/// x ← W·argmin_q ‖AWq − b‖² + λ‖q‖²
///
/// | constructor | λ | the answer |
/// |---|---|---|
/// | [`default`](Self::default) | the noise's variance, from the tolerance or estimated | as for [`Focuss::default`] |
/// | [`minimizing`](Self::minimizing) | adapts until the residual equals the tolerance | a least-squares fit on the support found |
/// | [`map`](Self::map) | given | the MAP estimate, with no refit |
///
/// The other parameters and their defaults are those of [`Focuss`].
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
#[derive(Clone, Debug)]
pub struct RegularizedFocuss(pub(crate) Settings);

impl Default for RegularizedFocuss {
    fn default() -> Self {
        Self(Settings::new(None, Lambda::FromNoise))
    }
}

impl RegularizedFocuss {
    /// Minimizes `measure` subject to ‖Ax − b‖ ≤ the tolerance. Without one, the residual that ORMP
    /// leaves under the same [`Stop`](crate::Stop) takes its place.
    pub fn minimizing(measure: impl DiversityMeasure) -> Self {
        Self(Settings::new(Some(Arc::new(measure)), Lambda::FromNoise))
    }

    /// A local minimum of ‖Ax − b‖² + `lambda`·d(x). With `Lp(1.0)` it is the Lasso's global one.
    ///
    /// **A is the dictionary with unit-norm columns**: d sees each coefficient times its column's
    /// norm. The coefficients returned are for the caller's columns, as always.
    ///
    /// λ alone decides the fit, so pass `Stop::Tol(0.0)`. Another tolerance is only reported on,
    /// except that a signal already within it gives an empty selection. A budget that the estimate
    /// exceeds keeps its largest entries and minimizes again over those.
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
        Self(Settings::new(Some(Arc::new(measure)), Lambda::Fixed(lambda)))
    }
}

macro_rules! setters {
    ($($selector:ty),*) => {$(
        impl BasisSelector for $selector {
            fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
                let mut fit = problem.empty_fit();
                problem.scratch(|(solver, pursuit): &mut (Solver<T>, Pursuit<T>)| solver.run(&self.0, problem, pursuit, &mut fit));
                problem.checkpoint().map(|()| fit)
            }

            fn erased(&self) -> AnySelector {
                AnySelector::new(self.clone())
            }

            fn check(&self, request: &Request) -> Result<(), Error> {
                self.0.validate(request.shape)
            }
        }

        impl $selector {
            /// Starts again from random weights, up to this many times, while the fit is no sparser
            /// than chance allows. At a fixed λ all restarts run, and the lowest objective wins.
            /// [`Selection::starts`](crate::Selection::starts) reports how many starts were made.
            #[must_use]
            pub fn restarts(self, restarts: usize) -> Self {
                Self(Settings { restarts: Some(restarts), ..self.0 })
            }

            /// Limits the weighted steps of each start.
            #[must_use]
            pub fn max_iterations(self, steps: usize) -> Self {
                Self(Settings { max_iterations: Some(steps), ..self.0 })
            }

            /// Seeds the restarts. Each signal of a batch gets the same random numbers.
            #[must_use]
            pub fn seed(self, seed: u64) -> Self {
                Self(Settings { seed, ..self.0 })
            }

            /// Starts from prior knowledge: a guess of the coefficients, one per column, of which
            /// only the magnitudes matter. In the papers' iterations a zero rules its atom out.
            #[must_use]
            pub fn start<T: Scalar>(self, guess: impl Signal<T>) -> Self {
                let magnitude = |x: &T| x.real().wide().hypot(x.imaginary().wide());
                Self(Settings { start: Some(guess.samples().iter().map(magnitude).collect()), ..self.0 })
            }
        }
    )*};
}
setters!(Focuss, RegularizedFocuss);
