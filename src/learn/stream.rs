//! Learning from batches that arrive one after another.

use std::fmt;

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};

use super::checkpoint::{Start, State};
use super::flow::Flow;
use super::{Checkpoint, DictionaryLearner, LearningData};
use crate::{Dictionary, Error, Scalar};

/// A dictionary that is learned from a stream, in memory that does not grow with it.
///
/// The first max(4,096, 32·atoms) signals are learned from as [`fit`](DictionaryLearner::fit) would,
/// unless there is a start. Later ones refine the atoms in rounds of a fixed size, which follows a
/// slow drift. How the stream is cut into batches makes no difference at all.
///
/// It also keeps a uniform sample of all signals, twice as large. If the stream changes, as one does
/// that is sorted or starts with silence, the sample joins every round, and the atoms are learned
/// afresh from it if that serves it better. Their order then changes too.
///
/// ```
/// use basis_selection::nalgebra::DMatrix;
/// use basis_selection::{DictionaryLearner, Stop};
///
/// let mut stream = DictionaryLearner::new(12, Stop::Sparsity(2)).stream();
/// for batch in 0..5 {
///     stream.feed(&DMatrix::from_fn(8, 100, |t, j| (0.01 * (t * (100 * batch + j)) as f64).cos()))?;
/// }
/// assert_eq!(stream.dictionary()?.shape(), (8, 12));
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone)]
pub struct LearningStream<T: Scalar> {
    pub(super) learner: DictionaryLearner,
    pub(super) start: Option<Dictionary<T>>,
    pub(super) flow: Flow<T>,
}

impl<T: Scalar> LearningStream<T> {
    /// Learns from the columns of `signals`, of which there may be any number.
    ///
    /// # Errors
    /// As for [`DictionaryLearner`], and if the signals' length changes. A batch that is refused or
    /// cancelled leaves the stream as it was.
    pub fn feed<R: Dim, C: Dim, S: RawStorage<T, R, C>>(&mut self, signals: &Matrix<T, R, C, S>) -> Result<(), Error> {
        T::learning().feed(self, signals.into())
    }

    /// [`feed`](Self::feed) with only the samples for which `observed` is true.
    pub fn feed_masked<R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &mut self,
        signals: &Matrix<T, R, C, S>,
        observed: &DMatrix<bool>,
    ) -> Result<(), Error> {
        T::learning().feed(self, LearningData::masked(signals, observed)?)
    }

    /// The dictionary for all signals so far. Asking does not change what is learned later. Early in
    /// the stream, and just after it has changed, this takes as long as a [`fit`](DictionaryLearner::fit)
    /// of the signals that it keeps.
    ///
    /// # Errors
    /// If there have been no signals, or only zero signals.
    pub fn dictionary(&self) -> Result<Dictionary<T>, Error> {
        T::learning().snapshot(self)
    }

    /// The number of signals so far.
    pub fn signals_seen(&self) -> usize {
        self.flow.seen
    }

    /// The state from which [`DictionaryLearner::resume_stream`] goes on. It holds the signals that the
    /// stream keeps.
    ///
    /// # Errors
    /// If the start is matrix-free and too large to write out.
    pub fn checkpoint(&self) -> Result<Checkpoint<T>, Error> {
        let start = self.start.as_ref().map(Dictionary::try_to_matrix).transpose()?;
        let start = start.map(|atoms| Start { rows: atoms.nrows(), entries: atoms.data.into() });
        Ok(Checkpoint::new(State::Stream { start, flow: self.flow.clone() }))
    }
}

impl<T: Scalar> fmt::Debug for LearningStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen = self.signals_seen();
        f.debug_struct("LearningStream").field("learner", &self.learner).field("seen", &seen).finish_non_exhaustive()
    }
}
