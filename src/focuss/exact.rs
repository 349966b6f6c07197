//! FOCUSS.

use std::sync::Arc;

use super::search::{self, Noise};
use super::settings::{Settings, setters};
use super::{DiversityMeasure, GaussianEntropy, minimize};
use crate::dictionary::Twins;
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar};

/// The focal underdetermined system solver, for signals with little or no noise. It weighs all
/// atoms at once, so it separates correlated atoms that mislead a pursuit.
///
/// Each step is equation 12 of Adler, Rao and Kreutz-Delgado, with the pseudoinverse ⁺:
///
/// x ← W·(AW)⁺·b
///
/// | constructor | W | the answer |
/// |---|---|---|
/// | [`default`](Self::default) | that of [`SparseBayes`](crate::SparseBayes) among correlated atoms; otherwise diag(\|x\| + e), with e shrinking | the best fit found from the largest entries of the iterates, by ORMP, elimination and swaps |
/// | [`basic`](Self::basic) | diag(x) | the paper's, from the minimum-norm start |
/// | [`minimizing`](Self::minimizing) | from a [`DiversityMeasure`] | a local minimum of d(x) subject to Ax = b |
///
/// The answer is a least-squares fit on a sparse support. Backward elimination drops the atoms that
/// the [`Stop`](crate::Stop) does not need or allow. The default is never worse than [`Ormp`](crate::Ormp).
///
/// [`Stop::Penalty`](crate::Stop::Penalty) charges the default search for each atom. With a measure
/// it charges for d(x), and gives [`RegularizedFocuss::map`](crate::RegularizedFocuss::map) at twice its λ.
///
/// | parameter | default search | `basic`, `minimizing` |
/// |---|---|---|
/// | [`restarts`](Self::restarts) | 32, fewer above about 128×512 | 0 |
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
#[derive(Clone, Debug, Default)]
pub struct Focuss {
    settings: Settings,
}

impl Focuss {
    /// The paper's iteration as it stands. Add [`restarts`](Self::restarts) for its
    /// "reinitialized FOCUSS".
    pub fn basic() -> Self {
        Self::minimizing(GaussianEntropy)
    }

    /// Minimizes `measure` subject to Ax = b: equation 4 of Kreutz-Delgado and Rao. `Lp(1.0)` gives
    /// basis pursuit. Where a refit would raise its norm, as among nearly dependent atoms, it
    /// returns the minimum as it is.
    pub fn minimizing(measure: impl DiversityMeasure) -> Self {
        Self { settings: Settings { measure: Some(Arc::new(measure)), ..Settings::default() } }
    }
}

setters!(Focuss, non_negative);

impl BasisSelector for Focuss {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        match (self.settings.measure.as_deref(), problem.goal.penalty) {
            (None, _) => search::run(&self.settings, Noise::Ignored, problem),
            (Some(measure), None) => minimize::within(0.0, measure, &self.settings, problem),
            (Some(measure), Some(lambda)) => minimize::penalized(2.0 * lambda, measure, &self.settings, problem),
        }
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }

    fn twins(&self) -> Twins {
        self.settings.twins()
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.settings.check(request)
    }
}
