//! The learner as users configure it.

use std::ops::ControlFlow;
use std::sync::Arc;

use nalgebra::{Dim, Matrix, RawStorage};

use super::coder::Coder;
use super::{Learned, LearningStream, Progress};

use crate::error::{require, require_fit};
use crate::limits::check_size;
use crate::signal::Signals;
use crate::{BasisSelector, Dictionary, DiversityMeasure, Error, Ormp, Request, Scalar, Stop};

/// Learns a dictionary in which the given signals are sparse.
///
/// This is equation 5 of Kreutz-Delgado and Rao, over the atoms and all coefficients:
///
/// min Σ ‖A·xₗ − yₗ‖² + λ·d(xₗ), with unit-norm atoms
///
/// It alternates between coding a few thousand signals and moving each atom toward the residuals of
/// the signals that use it. The penalty starts high and is annealed, which keeps early mistakes from
/// setting. Unused atoms and twins are replaced, and an atom that stands for two is split. If the
/// signals have a common mean, a short trial on a sample decides whether it gets an atom of its own,
/// which counts against the budget.
///
/// The result depends on the seed, but not on the number of threads or on the scale of the data.
///
/// | parameter | default |
/// |---|---|
/// | [`coder`](Self::coder) or [`focuss`](Self::focuss) | [`Ormp`] |
/// | [`max_passes`](Self::max_passes) | 200; it usually converges sooner |
/// | [`seed`](Self::seed) | 0 |
///
/// ```
/// use basis_selection::nalgebra::dmatrix;
/// use basis_selection::{DictionaryLearner, Stop, select};
///
/// // Multiples of (3, 4) and of (1, 0).
/// let signals = dmatrix![3.0, 6.0, -9.0, 1.0, 2.0, 5.0; 4.0, 8.0, -12.0, 0.0, 0.0, 0.0];
/// let learned = DictionaryLearner::new(2, Stop::Sparsity(1)).seed(0).fit(&signals)?;
/// assert!(select(learned.dictionary(), [30.0, 40.0], Stop::Sparsity(1))?.residual_norm() < 1e-6);
/// # Ok::<(), basis_selection::Error>(())
/// ```
///
/// # Errors
/// Learning refuses zero atoms, a NaN or an infinity, no signals or only zero signals, a start of
/// another shape, a parameter out of range, and sizes past the [limits](crate#size-limits).
#[derive(Clone, Debug)]
pub struct DictionaryLearner {
    pub(super) atoms: usize,
    pub(super) stop: Stop,
    pub(super) coder: Coder,
    pub(super) lambda: Option<f64>,
    pub(super) max_passes: usize,
    pub(super) seed: u64,
}

impl DictionaryLearner {
    /// Learns this many `atoms`; `stop` says when a signal's code is complete.
    pub fn new(atoms: usize, stop: Stop) -> Self {
        Self { atoms, stop, coder: Coder::Selector(Ormp::default().erased()), lambda: None, max_passes: 200, seed: 0 }
    }

    /// Seeds the first atoms and the order of the signals.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Limits the passes over the signals. The annealing and the trial shrink to fit, so that a small
    /// budget gives a finished dictionary rather than the start of a long run.
    #[must_use]
    pub fn max_passes(self, passes: usize) -> Self {
        Self { max_passes: passes, ..self }
    }

    /// Codes with this selector.
    #[must_use]
    pub fn coder(self, selector: impl BasisSelector) -> Self {
        Self { coder: Coder::Selector(selector.erased()), ..self }
    }

    /// Codes as the paper proposes: one step of regularized FOCUSS per signal and pass, from that
    /// signal's last coefficients. `Lp(0.5)` is a good measure.
    ///
    /// This needs no number of atoms per signal and ignores the [`Stop`]. It is some twenty times
    /// slower than ORMP, and keeps a dense column of coefficients for each signal.
    #[must_use]
    pub fn focuss(self, measure: impl DiversityMeasure) -> Self {
        Self { coder: Coder::Focuss(Arc::new(measure)), ..self }
    }

    /// Anneals the [`focuss`](Self::focuss) coder to this λ, such as one from
    /// [`Regularization::choose`](crate::Regularization::choose), rather than to one in proportion
    /// to each signal.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// Learns from the columns of `signals`, on rayon's current pool.
    pub fn fit<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        signals: &Matrix<T, R, C, S>,
    ) -> Result<Learned<T>, Error> {
        self.fit_with(signals, None, |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit), from the atoms of `start` if it is given, and with a call to `progress`
    /// after each pass.
    ///
    /// A start is refined rather than annealed, so this is also how to resume. If `progress` breaks,
    /// the result holds the dictionary so far.
    ///
    /// ```
    /// use std::ops::ControlFlow;
    ///
    /// use basis_selection::nalgebra::DMatrix;
    /// use basis_selection::{DictionaryLearner, LearningEnd, Stop};
    ///
    /// let signals = DMatrix::from_fn(8, 500, |t, j| (0.01 * (t * j) as f64).cos());
    /// let learner = DictionaryLearner::new(12, Stop::Sparsity(2));
    /// let paused = learner.fit_with(&signals, None, |progress| {
    ///     if progress.pass < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    /// })?;
    /// assert_eq!((paused.history().len(), paused.end()), (3, LearningEnd::Interrupted));
    ///
    /// let resumed = learner.fit_from(&signals, paused.dictionary())?;
    /// assert!(resumed.history().last().unwrap().objective < paused.history()[2].objective);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    pub fn fit_with<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        signals: &Matrix<T, R, C, S>,
        start: Option<&Dictionary<T>>,
        mut progress: impl FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Learned<T>, Error> {
        T::learning().learn(self, Signals::of(signals), start, &mut progress)
    }

    /// [`fit`](Self::fit), from the atoms of `start`; see [`fit_with`](Self::fit_with).
    pub fn fit_from<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        signals: &Matrix<T, R, C, S>,
        start: &Dictionary<T>,
    ) -> Result<Learned<T>, Error> {
        self.fit_with(signals, Some(start), |_| ControlFlow::Continue(()))
    }

    /// Learns from batches that arrive one after another.
    pub fn stream<T: Scalar>(&self) -> LearningStream<T> {
        LearningStream::new(self.clone(), None)
    }

    /// [`stream`](Self::stream), from the atoms of `start`.
    pub fn stream_from<T: Scalar>(&self, start: &Dictionary<T>) -> LearningStream<T> {
        LearningStream::new(self.clone(), Some(start.clone()))
    }

    /// Checks everything but the values of the signals.
    pub(super) fn validate<T: Scalar>(
        &self,
        signals: (usize, usize),
        start: Option<&Dictionary<T>>,
    ) -> Result<(), Error> {
        require(self.atoms > 0, "the number of atoms", self.atoms, "at least 1")?;
        require(self.max_passes > 0, "max_passes", self.max_passes, "at least 1")?;
        self.stop.validate()?;
        require(self.stop.parts().1 > 0, "the atoms per signal when learning", 0, "at least 1")?;
        // Each round compares all pairs of atoms.
        require(self.atoms <= 1 << 16, "the number of atoms", self.atoms, "at most 65,536")?;
        check_size::<T>("learned dictionary", signals.0, self.atoms)?;
        if let Some(start) = start {
            start.require_samples("signals", signals)?;
            let wanted = (signals.0, self.atoms);
            require_fit(start.shape() == wanted, ("start", start.shape()), ("dictionary to learn", wanted))?;
        }
        match (&self.coder, self.lambda) {
            (Coder::Selector(_), Some(_)) => {
                Err(Error::Unsupported("λ belongs to the FOCUSS coder; call `focuss` too"))
            }
            (Coder::Selector(method), None) => method.check(&Request::new::<T>((signals.0, self.atoms), self.stop)),
            (Coder::Focuss(measure), lambda) => {
                let lambda = lambda.unwrap_or(0.0);
                require(lambda >= 0.0 && lambda.is_finite(), "λ", lambda, "finite and not negative")?;
                measure.validate()
            }
        }
    }
}
