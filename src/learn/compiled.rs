//! The entry points of learning; see [`crate::compiled`].

use super::passes::{Watcher, fit};
use crate::signal::Signals;
use crate::{Dictionary, DictionaryLearner, Error, Learned, LearningStream, Scalar};

pub(crate) trait Learning<T: Scalar> {
    fn learn(
        &self,
        learner: &DictionaryLearner,
        signals: Signals<T>,
        start: Option<&Dictionary<T>>,
        watcher: Watcher,
    ) -> Result<Learned<T>, Error> {
        fit(learner, signals, start, watcher)
    }

    fn feed(&self, stream: &mut LearningStream<T>, signals: Signals<T>) -> Result<(), Error> {
        stream.absorb(signals)
    }

    fn snapshot(&self, stream: &LearningStream<T>) -> Result<Dictionary<T>, Error> {
        stream.snapshot()
    }
}

impl<T: Scalar> Learning<T> for () {}
