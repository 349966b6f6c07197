//! The entry points of learning, which check their input; see [`crate::compiled`].

use std::ops::ControlFlow;

use super::data::{Batch, Entry};
use super::passes::Passes;
use super::{DictionaryLearner, Learned, LearningData, LearningEnd, LearningRun, LearningStream, Progress, Statistics};
use crate::error::require_fit;
use crate::{Dictionary, Error, Scalar};

pub(crate) trait Learning<T: Scalar> {
    fn fit(
        &self,
        learner: &DictionaryLearner,
        data: LearningData<T>,
        start: Option<&Dictionary<T>>,
        held_out: Option<LearningData<T>>,
        progress: &mut dyn FnMut(&Progress) -> ControlFlow<()>,
    ) -> Result<Learned<T>, Error> {
        let batch = Batch { data, entries: &some_to_learn(learner, data)? };
        let mut run = begin(learner, batch, start)?;
        let mut end = None;
        loop {
            if let Some(held_out) = held_out {
                self.validate(&mut run, held_out)?;
            }
            if let Some(end) = end.or(run.end()) {
                return finish(&run, batch, end);
            }
            end = progress(&run.passes.pass(learner, batch)?).is_break().then_some(LearningEnd::Interrupted);
        }
    }

    fn begin(
        &self,
        learner: &DictionaryLearner,
        data: LearningData<T>,
        start: Option<&Dictionary<T>>,
    ) -> Result<LearningRun<T>, Error> {
        begin(learner, Batch { data, entries: &some_to_learn(learner, data)? }, start)
    }

    fn pass(&self, run: &mut LearningRun<T>, data: LearningData<T>) -> Result<Progress, Error> {
        require_length(run, "signals", data)?;
        run.passes.pass(&run.learner, Batch { data, entries: &some_to_learn(&run.learner, data)? })
    }

    fn validate(&self, run: &mut LearningRun<T>, data: LearningData<T>) -> Result<f64, Error> {
        require_length(run, "held-out signals", data)?;
        run.passes.validate(&run.learner, Batch { data, entries: &some(data, data.entries("held-out signals")?)? })
    }

    fn statistics(&self, run: &LearningRun<T>, data: LearningData<T>) -> Result<Statistics<T>, Error> {
        require_length(run, "signals", data)?;
        run.passes
            .trainer
            .survey(&run.learner, Batch { data, entries: &run.learner.teaching(data.entries("signals")?) })
    }

    fn merge(&self, statistics: &mut Statistics<T>, other: &Statistics<T>) {
        statistics.add(other);
    }

    fn apply(&self, run: &mut LearningRun<T>, statistics: &Statistics<T>) -> Result<Progress, Error> {
        statistics.require_of(run.passes.trainer.atoms.shape(), run.passes.trainer.schedule.rounds)?;
        if statistics.signal_count() == 0 {
            return Err(Error::NothingToLearn { signals: 0 });
        }
        Ok(run.passes.apply(&run.learner, statistics))
    }

    fn finish(&self, run: &LearningRun<T>, data: LearningData<T>) -> Result<Learned<T>, Error> {
        require_length(run, "signals", data)?;
        let end = run.end().unwrap_or(LearningEnd::Interrupted);
        finish(run, Batch { data, entries: &some_to_learn(&run.learner, data)? }, end)
    }

    fn feed(&self, stream: &mut LearningStream<T>, data: LearningData<T>) -> Result<(), Error> {
        stream.flow.feed(&stream.learner, stream.start.as_ref(), data)
    }

    fn snapshot(&self, stream: &LearningStream<T>) -> Result<Dictionary<T>, Error> {
        stream.flow.snapshot(&stream.learner, stream.start.as_ref())
    }
}

impl<T: Scalar> Learning<T> for () {}

fn begin<T: Scalar>(
    learner: &DictionaryLearner,
    batch: Batch<T>,
    start: Option<&Dictionary<T>>,
) -> Result<LearningRun<T>, Error> {
    learner.check(batch.data.signals.shape(), start)?;
    let start = start.map(Dictionary::try_to_matrix).transpose()?;
    let passes = Passes::begin(learner, batch, start.as_ref().map(|atoms| atoms.as_slice()))?;
    Ok(LearningRun { learner: learner.clone(), passes })
}

fn finish<T: Scalar>(run: &LearningRun<T>, batch: Batch<T>, end: LearningEnd) -> Result<Learned<T>, Error> {
    let dictionary = run.passes.best(&run.learner, batch)?.dictionary()?;
    Ok(Learned { dictionary, history: run.history().to_vec(), end })
}

fn require_length<T: Scalar>(run: &LearningRun<T>, what: &'static str, data: LearningData<T>) -> Result<(), Error> {
    let atoms = &run.passes.trainer.atoms;
    require_fit(data.signals.rows() == atoms.rows, (what, data.signals.shape()), ("dictionary", atoms.shape()))
}

fn some_to_learn<T: Scalar>(learner: &DictionaryLearner, data: LearningData<T>) -> Result<Vec<Entry>, Error> {
    some(data, learner.teaching(data.entries("signals")?))
}

fn some<T: Scalar>(data: LearningData<T>, entries: Vec<Entry>) -> Result<Vec<Entry>, Error> {
    if entries.is_empty() { Err(Error::NothingToLearn { signals: data.signals.count() }) } else { Ok(entries) }
}
