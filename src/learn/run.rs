//! Learning from a set of signals, one pass at a time.

use std::fmt;

use super::checkpoint::State;
use super::passes::Passes;
use super::{Checkpoint, DictionaryLearner, Learned, LearningData, LearningEnd, Progress, Statistics};
use crate::{Dictionary, Error, Scalar};

/// A run that the caller drives, from [`DictionaryLearner::begin`] or [`DictionaryLearner::resume`].
///
/// Between passes its atoms can be looked at, validated and saved. A call that fails changes nothing.
/// This loop is [`fit`](DictionaryLearner::fit):
///
/// ```
/// use basis_selection::nalgebra::DMatrix;
/// use basis_selection::{DictionaryLearner, Stop};
///
/// let signals = DMatrix::from_fn(8, 500, |t, j| (0.01 * (t * j) as f64).cos());
/// let learner = DictionaryLearner::new(12, Stop::Sparsity(2)).max_passes(10);
/// let mut run = learner.begin(&signals, None)?;
/// while run.end().is_none() {
///     let progress = run.pass(&signals)?;
///     println!("{}: {}", progress.objective, run.dictionary()?.to_matrix());
/// }
/// let learned = run.finish(&signals)?;
/// assert_eq!(learned.dictionary().to_matrix(), learner.fit(&signals)?.dictionary().to_matrix());
/// # Ok::<(), basis_selection::Error>(())
/// ```
///
/// # Errors
/// Each call that takes signals refuses another length, a NaN or an infinity, and passes on the
/// coder's errors and [`Error::Cancelled`]. All but [`statistics`](Self::statistics) need a signal
/// that is not zero.
#[derive(Clone)]
pub struct LearningRun<T: Scalar> {
    pub(super) learner: DictionaryLearner,
    pub(super) passes: Passes<T>,
}

impl<T: Scalar> LearningRun<T> {
    /// Learns from each of the signals once.
    pub fn pass<'a>(&mut self, signals: impl Into<LearningData<'a, T>>) -> Result<Progress, Error> {
        T::learning().pass(self, signals.into())
    }

    /// ‖Y − AX‖²/‖Y‖² for held-out signals, which should be the same ones each time.
    ///
    /// A run that is validated after each pass [ends](Self::end) when they stop gaining, and
    /// [finishes](Self::finish) with the atoms that served them best.
    pub fn validate<'a>(&mut self, held_out: impl Into<LearningData<'a, T>>) -> Result<f64, Error> {
        T::learning().validate(self, held_out.into())
    }

    /// What a shard of the signals asks of the current atoms.
    ///
    /// [Merged](Statistics::merge) over all shards and [applied](Self::apply), these make a pass. It is
    /// one round of the update that [`pass`](Self::pass) makes for every thousand signals or so.
    ///
    /// ```
    /// use basis_selection::nalgebra::DMatrix;
    /// use basis_selection::{DictionaryLearner, Stop};
    ///
    /// let shard = |first: usize| DMatrix::from_fn(8, 300, |t, j| (0.005 * (t * (first + 2 * j)) as f64).cos());
    /// let (here, there) = (shard(0), shard(1));
    /// let learner = DictionaryLearner::new(12, Stop::Sparsity(2)).max_passes(20);
    /// let mut run = learner.begin(&here, None)?;
    /// while run.end().is_none() {
    ///     let worker = learner.resume(run.checkpoint())?;
    ///     let mut statistics = run.statistics(&here)?;
    ///     statistics.merge(&worker.statistics(&there)?)?;
    ///     run.apply(&statistics)?;
    /// }
    /// assert!(run.validate(&there)? < 0.01);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    pub fn statistics<'a>(&self, shard: impl Into<LearningData<'a, T>>) -> Result<Statistics<T>, Error> {
        T::learning().statistics(self, shard.into())
    }

    /// Makes a pass of the [statistics](Self::statistics) of the current atoms.
    ///
    /// # Errors
    /// If they are of another round or shape, are damaged, or sum up no signals.
    pub fn apply(&mut self, statistics: &Statistics<T>) -> Result<Progress, Error> {
        T::learning().apply(self, statistics)
    }

    /// Why more passes are of no use, if that is so. They are still allowed.
    pub fn end(&self) -> Option<LearningEnd> {
        self.passes.end(&self.learner)
    }

    /// The current atoms.
    pub fn dictionary(&self) -> Result<Dictionary<T>, Error> {
        self.passes.trainer.atoms.dictionary()
    }

    /// One entry per pass.
    pub fn history(&self) -> &[Progress] {
        &self.passes.history
    }

    /// The state from which [`DictionaryLearner::resume`] goes on.
    pub fn checkpoint(&self) -> Checkpoint<T> {
        Checkpoint::new(State::Run(self.passes.clone()))
    }

    /// The result so far. If the last pass was validated, it has the atoms that served the held-out
    /// signals best. Otherwise it has the current ones, unless the start serves `signals` better.
    pub fn finish<'a>(&self, signals: impl Into<LearningData<'a, T>>) -> Result<Learned<T>, Error> {
        T::learning().finish(self, signals.into())
    }
}

impl<T: Scalar> fmt::Debug for LearningRun<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let last = self.history().last();
        f.debug_struct("LearningRun").field("learner", &self.learner).field("last", &last).finish_non_exhaustive()
    }
}
