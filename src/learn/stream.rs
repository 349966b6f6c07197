//! Learning from batches that arrive one after another.

use std::fmt;
use std::ops::ControlFlow;

use nalgebra::{Dim, Matrix, RawStorage};
use rand::SeedableRng;

use super::DictionaryLearner;
use super::coder::Coder;
use super::passes::{columns_above, first_atoms, fit};
use super::round::Round;
use super::schedule::Schedule;
use super::trainer::Trainer;
use crate::error::require_fit;
use crate::random::Generator;
use crate::signal::Signals;
use crate::{Dictionary, Error, Scalar};

/// The first dictionary is learned from this many rounds' worth of signals.
const WARM_UP_ROUNDS: usize = 4;

/// A dictionary that is learned from a stream, in memory that does not grow with it.
///
/// The first max(4,096, 32·atoms) signals are kept and learned from as
/// [`fit`](DictionaryLearner::fit) would, unless there is a start. Later ones refine the atoms, in
/// rounds of a fixed size, and are then forgotten. How the stream is cut into batches makes no
/// difference at all. Its order does, so shuffle it if you can.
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
    learner: DictionaryLearner,
    start: Option<Dictionary<T>>,
    trainer: Option<Trainer<T>>,
    /// Signals that wait for their round to fill, as packed columns.
    waiting: Vec<T>,
    rows: usize,
    seen: usize,
}

impl<T: Scalar> LearningStream<T> {
    pub(super) fn new(learner: DictionaryLearner, start: Option<Dictionary<T>>) -> Self {
        Self { learner, start, trainer: None, waiting: Vec::new(), rows: 0, seen: 0 }
    }

    /// Learns from the columns of `signals`, of which there may be any number.
    ///
    /// # Errors
    /// As for [`DictionaryLearner`], and if the signals' length changes. A batch that is refused
    /// leaves the stream as it was.
    pub fn feed<R: Dim, C: Dim, S: RawStorage<T, R, C>>(&mut self, signals: &Matrix<T, R, C, S>) -> Result<(), Error> {
        T::learning().feed(self, Signals::of(signals))
    }

    /// The dictionary for all signals so far. Asking does not change what is learned later.
    ///
    /// # Errors
    /// If there have been no signals, or only zero signals.
    pub fn dictionary(&self) -> Result<Dictionary<T>, Error> {
        T::learning().snapshot(self)
    }

    /// The number of signals so far.
    pub fn signals_seen(&self) -> usize {
        self.seen
    }

    pub(crate) fn absorb(&mut self, signals: Signals<T>) -> Result<(), Error> {
        let fits = self.seen == 0 || signals.rows() == self.rows;
        require_fit(fits, ("signals", signals.shape()), ("earlier signals", (self.rows, self.seen)))?;
        self.learner.validate(signals.shape(), self.start.as_ref())?;
        let columns = columns_above(0.0, signals)?;
        (self.rows, self.seen) = (signals.rows(), self.seen.saturating_add(signals.count()));
        let mut round = Round::default();
        for column in columns {
            let filled = self.waiting.len();
            self.waiting.resize(filled + self.rows, T::zero());
            signals.copy_column(column, &mut self.waiting[filled..]);
            let rounds = if self.trainer.is_none() && self.start.is_none() { WARM_UP_ROUNDS } else { 1 };
            if self.waiting.len() == self.rows * rounds * Schedule::round_len(self.learner.atoms) {
                self.trainer = Some(self.after_waiting(&mut round)?);
                self.waiting.clear();
            }
        }
        Ok(())
    }

    pub(crate) fn snapshot(&self) -> Result<Dictionary<T>, Error> {
        match (&self.trainer, self.waiting.is_empty()) {
            (None, true) => Err(Error::NothingToLearn { signals: self.seen }),
            (Some(trainer), true) => trainer.dictionary(),
            (_, false) => self.after_waiting(&mut Round::default())?.dictionary(),
        }
    }

    /// The trainer once it has learned from the waiting signals.
    fn after_waiting(&self, round: &mut Round<T>) -> Result<Trainer<T>, Error> {
        let (learner, count) = (&self.learner, self.waiting.len() / self.rows);
        let signals = Signals::packed(&self.waiting, count);
        let from = |start: &Dictionary<T>| {
            let atoms =
                first_atoms(learner.atoms, Some(start), signals, &[], &mut Generator::seed_from_u64(learner.seed))?;
            Ok(Trainer::new(atoms, Schedule::streaming()))
        };
        let mut trainer = match (&self.trainer, &self.start) {
            (Some(trainer), _) => trainer.clone(),
            (None, Some(start)) => from(start)?,
            (None, None) => return from(fit(learner, signals, None, &mut |_| ControlFlow::Continue(()))?.dictionary()),
        };
        round.load(signals, 0..count);
        let remembered = if matches!(learner.coder, Coder::Focuss(_)) { learner.atoms } else { 0 };
        trainer.train(learner, round, &mut vec![0.0; remembered * count])?;
        Ok(trainer)
    }
}

impl<T: Scalar> fmt::Debug for LearningStream<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LearningStream")
            .field("learner", &self.learner)
            .field("seen", &self.seen)
            .finish_non_exhaustive()
    }
}
