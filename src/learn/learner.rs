//! The learner as users configure it.

use std::ops::ControlFlow;
use std::sync::Arc;

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};

use super::checkpoint::{Start, State, require_sound};
use super::flow::Flow;
use super::{Checkpoint, Learned, LearningData, LearningRun, LearningStream, Progress};
use crate::{AnySelector, BasisSelector, Dictionary, DiversityMeasure, Error, Scalar, Stop, Watch};

/// Learns a dictionary in which the given signals are sparse.
///
/// This is equation 5 of Kreutz-Delgado and Rao, over the atoms and all coefficients:
///
/// min Σ ‖A·xₗ − yₗ‖² + λ·d(xₗ), with unit-norm atoms
///
/// It alternates between coding about a thousand signals and moving each atom toward the residuals of
/// the signals that use it. The penalty starts high and is annealed, which keeps early mistakes from
/// setting. Unused atoms and twins are replaced, and an atom that stands for two is split. Outliers are
/// weighted down. If the signals have a common mean, a short trial on a sample decides whether it gets
/// an atom of its own, which counts against the budget. The result is never worse than the start.
///
/// The result depends on the seed, but not on the number of threads or on the scale of the data.
///
/// | parameter | default |
/// |---|---|
/// | [`coder`](Self::coder) | [`Ormp`](crate::Ormp) |
/// | [`non_negative`](Self::non_negative), [`focuss`](Self::focuss) | no |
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
    pub(super) coder: Option<AnySelector>,
    pub(super) measure: Option<Arc<dyn DiversityMeasure>>,
    pub(super) lambda: Option<f64>,
    pub(super) max_passes: usize,
    pub(super) seed: u64,
    pub(super) non_negative: bool,
    pub(super) watch: Option<Watch>,
}

impl DictionaryLearner {
    /// Learns this many `atoms`; `stop` says when a signal's code is complete.
    pub fn new(atoms: usize, stop: Stop) -> Self {
        let (coder, measure, lambda, watch) = (None, None, None, None);
        Self { atoms, stop, coder, measure, lambda, max_passes: 200, seed: 0, non_negative: false, watch }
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

    /// Codes with this selector, under the learner's [`Stop`].
    ///
    /// With [`Lasso`](crate::Lasso) and [`Stop::Penalty`], the objective is Σ ½‖yₗ − A·xₗ‖² + λ‖xₗ‖₁, that
    /// of SPAMS's `trainDL` and scikit-learn's `DictionaryLearning`.
    #[must_use]
    pub fn coder(self, selector: impl BasisSelector) -> Self {
        Self { coder: Some(selector.erased()), ..self }
    }

    /// Keeps the atoms and the codes non-negative, as for unmixing spectra. The signals need not be.
    ///
    /// The default coder is then ORMP, with non-negative [`Mmp`](crate::Mmp) in its place where it gives
    /// a negative coefficient or a worse fit. A [`coder`](Self::coder) of your choice must be non-negative itself.
    ///
    /// ```
    /// use basis_selection::nalgebra::dmatrix;
    /// use basis_selection::{DictionaryLearner, Stop};
    ///
    /// let signals = dmatrix![1.0, 2.0, 3.0, 4.0, 1.0, 2.0; 0.0, 0.0, 0.0, 0.0, 1.0, 2.0];
    /// let learned = DictionaryLearner::new(2, Stop::Sparsity(2)).non_negative().fit(&signals)?;
    /// assert!(learned.dictionary().to_matrix().min() >= 0.0);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    #[must_use]
    pub fn non_negative(self) -> Self {
        Self { non_negative: true, ..self }
    }

    /// Refines each of the coder's codes by one step of regularized FOCUSS, which shrinks its
    /// coefficients as the `measure` asks and may exchange atoms, within the budget of the [`Stop`].
    /// `Lp(0.5)` is a good measure. This is some twenty times slower than ORMP alone.
    #[must_use]
    pub fn focuss(self, measure: impl DiversityMeasure) -> Self {
        Self { measure: Some(Arc::new(measure)), ..self }
    }

    /// Anneals the [`focuss`](Self::focuss) step to this λ, such as one from
    /// [`Regularization::choose`](crate::Regularization::choose), rather than to one in proportion
    /// to each signal.
    #[must_use]
    pub fn lambda(self, lambda: f64) -> Self {
        Self { lambda: Some(lambda), ..self }
    }

    /// Lets `watch` follow and cancel every call, even within a pass. A run's share of work is that of
    /// [`max_passes`](Self::max_passes), so it usually ends well short of one.
    #[must_use]
    pub fn watched(self, watch: &Watch) -> Self {
        Self { watch: Some(watch.clone()), ..self }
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
    /// A start is refined rather than annealed. If `progress` breaks, the result holds the dictionary so
    /// far. To see the atoms after each pass, or to resume exactly, use [`begin`](Self::begin).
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
        T::learning().fit(self, signals.into(), start, None, &mut progress)
    }

    /// [`fit`](Self::fit), from the atoms of `start`; see [`fit_with`](Self::fit_with).
    pub fn fit_from<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        signals: &Matrix<T, R, C, S>,
        start: &Dictionary<T>,
    ) -> Result<Learned<T>, Error> {
        self.fit_with(signals, Some(start), |_| ControlFlow::Continue(()))
    }

    /// [`fit`](Self::fit) with only the samples for which `observed` is true.
    pub fn fit_masked<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        signals: &Matrix<T, R, C, S>,
        observed: &DMatrix<bool>,
    ) -> Result<Learned<T>, Error> {
        T::learning().fit(
            self,
            LearningData::masked(signals, observed)?,
            None,
            None,
            &mut |_| ControlFlow::Continue(()),
        )
    }

    /// [`fit`](Self::fit), until the `held_out` signals stop gaining, with the atoms that served them best.
    pub fn fit_validated<'a, T: Scalar>(
        &self,
        signals: impl Into<LearningData<'a, T>>,
        held_out: impl Into<LearningData<'a, T>>,
    ) -> Result<Learned<T>, Error> {
        T::learning().fit(self, signals.into(), None, Some(held_out.into()), &mut |_| ControlFlow::Continue(()))
    }

    /// A run whose passes the caller makes, from the atoms of `start` if it is given. The `signals` are
    /// those to learn from or, if they lie in shards, a sample of them all.
    pub fn begin<'a, T: Scalar>(
        &self,
        signals: impl Into<LearningData<'a, T>>,
        start: Option<&Dictionary<T>>,
    ) -> Result<LearningRun<T>, Error> {
        T::learning().begin(self, signals.into(), start)
    }

    /// Goes on from the [checkpoint](LearningRun::checkpoint) of a run, with this learner's settings.
    ///
    /// # Errors
    /// If the checkpoint is damaged, is of a stream, or has another number or kind of atoms.
    pub fn resume<T: Scalar>(&self, checkpoint: Checkpoint<T>) -> Result<LearningRun<T>, Error> {
        let State::Run(passes) = checkpoint.state else {
            return Err(Error::Unsupported("this checkpoint is of a stream; use `resume_stream`"));
        };
        self.check::<T>((passes.trainer.atoms.rows.min(passes.trainer.atoms.entries.len()), 0), None)?;
        passes.check(self)?;
        Ok(LearningRun { learner: self.clone(), passes })
    }

    /// Learns from batches that arrive one after another.
    pub fn stream<T: Scalar>(&self) -> LearningStream<T> {
        LearningStream { learner: self.clone(), start: None, flow: Flow::default() }
    }

    /// [`stream`](Self::stream), from the atoms of `start`.
    pub fn stream_from<T: Scalar>(&self, start: &Dictionary<T>) -> LearningStream<T> {
        LearningStream { start: Some(start.clone()), ..self.stream() }
    }

    /// Goes on from the [checkpoint](LearningStream::checkpoint) of a stream, with this learner's settings.
    ///
    /// # Errors
    /// If the checkpoint is damaged, is of a run, or has another number or kind of atoms.
    pub fn resume_stream<T: Scalar>(&self, checkpoint: Checkpoint<T>) -> Result<LearningStream<T>, Error> {
        let State::Stream { start, flow } = checkpoint.state else {
            return Err(Error::Unsupported("this checkpoint is of a run; use `resume`"));
        };
        let dictionary = |Start { rows, entries }: Start<T>| {
            require_sound("the checkpoint", [("start", rows > 0 && entries.len().is_multiple_of(rows))])?;
            Dictionary::new(DMatrix::from_vec(rows, entries.len() / rows, entries))
        };
        let start = start.map(dictionary).transpose()?;
        flow.check(self, start.as_ref())?;
        Ok(LearningStream { learner: self.clone(), start, flow })
    }
}
