//! The state of a stream: the signals that wait, a sample of all so far, and when to learn afresh.

use rand::RngExt;

use super::atoms::UnitAtoms;
use super::checkpoint::require_sound;
use super::data::{Batch, Copies, generator, shuffled};
use super::passes::Passes;
use super::schedule::{Schedule, Stage};
use super::tally::is_size;
use super::trainer::{Trainer, judge};
use super::{DictionaryLearner, LearningData, start};
use crate::error::require_fit;
use crate::{Dictionary, Error, Scalar};

/// A round whose loss is this many times more or less than was expected shows that the stream has changed.
const SURPRISE: f64 = 2.0;
/// After a surprise, the stream first grows by one part in this many, so that the sample holds the news.
const GROWTH: usize = 16;

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Flow<T: Scalar> {
    rows: usize,
    /// All signals, and those of them that were learned from.
    pub seen: usize,
    learned: usize,
    /// Signals that wait for their round to fill.
    waiting: Copies<T>,
    /// A uniform sample of those that were learned from.
    sample: Copies<T>,
    trainer: Option<Trainer<T>>,
    expected_loss: Option<f64>,
    /// Whether the stream has ever changed, and whether it has since the last review.
    uneven: bool,
    changed: bool,
    /// When the atoms are next set against ones that are learned afresh from the sample.
    review_at: Option<usize>,
    /// The first few reviews each double the wait for the next, so that all cost little beside the stream.
    reviews: u32,
}

/// The first atoms are learned from this many signals. The sample holds twice as many.
fn warm_up(learner: &DictionaryLearner) -> usize {
    (32 * learner.atoms).max(4096)
}

impl<T: Scalar> Flow<T> {
    /// An error changes nothing.
    pub fn feed(
        &mut self,
        learner: &DictionaryLearner,
        start: Option<&Dictionary<T>>,
        data: LearningData<T>,
    ) -> Result<(), Error> {
        let (shape, earlier) = (data.signals.shape(), (self.rows, self.seen));
        require_fit(self.seen == 0 || shape.0 == self.rows, ("signals", shape), ("earlier signals", earlier))?;
        learner.check(shape, start)?;
        let entries = data.entries("signals")?;
        let wanted = |flow: &Self| {
            if flow.trainer.is_none() && start.is_none() { warm_up(learner) } else { learner.round_len() }
        };
        // Only a round can fail, and beside one a copy of the state costs little.
        let before = (self.waiting.count + entries.len() >= wanted(self)).then(|| self.clone());
        (self.rows, self.seen) = (shape.0, self.seen.saturating_add(shape.1));
        let outcome = entries.iter().enumerate().try_for_each(|(index, entry)| {
            self.waiting.put(self.waiting.count, data, entry.column);
            if self.waiting.count >= wanted(self) {
                self.learn(&learner.part(index, entries.len()), start)
            } else {
                Ok(())
            }
        });
        if let (Err(_), Some(before)) = (&outcome, before) {
            *self = before;
        }
        outcome
    }

    /// The atoms if the stream ended here.
    pub fn snapshot(&self, learner: &DictionaryLearner, start: Option<&Dictionary<T>>) -> Result<Dictionary<T>, Error> {
        let mut flow = self.clone();
        if flow.waiting.count > 0 {
            flow.learn(learner, start)?;
        }
        if flow.changed {
            flow.review(&learner.at(1.0))?;
        }
        flow.trainer.ok_or(Error::NothingToLearn { signals: self.seen })?.atoms.dictionary()
    }

    /// Learns from the waiting signals, and keeps some.
    fn learn(&mut self, learner: &DictionaryLearner, start: Option<&Dictionary<T>>) -> Result<(), Error> {
        let waiting = std::mem::take(&mut self.waiting);
        let batch = Batch { data: waiting.data(), entries: &waiting.data().entries("signals")? };
        let trainer = match (self.trainer.take(), start) {
            (Some(trainer), _) => self.refine(learner, trainer, batch)?,
            (None, Some(start)) => {
                let atoms = start.try_to_matrix()?;
                let trainer = start::trainer(learner, batch, Some(atoms.as_slice()), Schedule::streaming())?;
                self.refine(learner, trainer, batch)?
            }
            (None, None) => {
                let trainer = afresh(learner, batch)?;
                self.expected_loss = Some(loss(learner, &trainer.atoms, batch, trainer.variation)?);
                // The first signals may mislead in ways that no later round shows.
                self.review_at = Some(4 * batch.len());
                trainer
            }
        };
        self.trainer = Some(trainer);

        let mut rng = generator(learner.seed, self.learned);
        for column in 0..waiting.count {
            let is_full = self.sample.count >= 2 * warm_up(learner);
            let slot = if is_full { rng.random_range(0..=self.learned as u64) as usize } else { self.sample.count };
            if slot < 2 * warm_up(learner) {
                self.sample.put(slot, batch.data, column);
            }
            self.learned += 1;
        }
        if self.review_at.is_some_and(|due| self.learned >= due) { self.review(learner) } else { Ok(()) }
    }

    /// One round. In an uneven stream, as many earlier signals keep their atoms from being forgotten.
    fn refine(
        &mut self,
        learner: &DictionaryLearner,
        mut trainer: Trainer<T>,
        batch: Batch<T>,
    ) -> Result<Trainer<T>, Error> {
        let mut statistics = trainer.survey(learner, batch)?;
        let (loss, is_whole) =
            (statistics.tally.loss::<T>(learner.stop, statistics.shape), batch.len() >= learner.round_len());
        // Losses that are next to nothing differ by chance.
        let (expected, slack) = (*self.expected_loss.get_or_insert(loss), 0.01 * trainer.variation);
        if is_whole && !self.changed && ((loss + slack) / (expected + slack)).ln().abs() > SURPRISE.ln() {
            let wait = self.learned / (GROWTH >> self.reviews);
            (self.uneven, self.changed, self.review_at) = (true, true, Some(self.learned + wait));
        }
        if self.uneven && self.sample.count > 0 {
            let (data, mut rng) = (self.sample.data(), generator(!learner.seed, self.learned));
            let columns = (0..batch.len()).map(|_| rng.random_range(0..self.sample.count));
            statistics.add(&trainer.survey(learner, Batch { data, entries: &data.entries_of("signals", columns)? })?);
        }
        // A few last signals move the atoms no more than they would as part of a round.
        let (stage, fullness) = (trainer.schedule.stage(), batch.len() as f64 / learner.round_len() as f64);
        trainer.apply(
            &statistics,
            Stage { step: stage.step * fullness.min(1.0), renew: stage.renew && is_whole, ..stage },
        );
        Ok(trainer)
    }

    /// Learns afresh from most of the sample, and takes those atoms if the rest of it much prefers them.
    fn review(&mut self, learner: &DictionaryLearner) -> Result<(), Error> {
        let (Some(trainer), 8..) = (&mut self.trainer, self.sample.count) else { return Ok(()) };
        let entries = shuffled(&self.sample.data().entries("signals")?, learner.seed, self.learned);
        let (jury, rest) = Batch { data: self.sample.data(), entries: &entries }.split(entries.len() / 8);
        let rival = afresh(&learner.clone().max_passes(learner.max_passes.min(40)), rest)?;
        let verdict = |trainer: &Trainer<T>| loss(&learner.at(1.0), &trainer.atoms, jury, rival.variation);
        let (own, theirs) = (verdict(trainer)?, verdict(&rival)?);
        (self.expected_loss, self.changed, self.review_at) = (Some(own.min(theirs)), false, None);
        if theirs < 0.95 * own {
            (*trainer, self.review_at) = (rival, Some(self.learned.saturating_mul(2)));
        }
        self.reviews = (self.reviews + 1).min(GROWTH.ilog2());
        Ok(())
    }

    /// Refuses a state that this learner cannot have left.
    pub fn check(&self, learner: &DictionaryLearner, start: Option<&Dictionary<T>>) -> Result<(), Error> {
        learner
            .check((start.filter(|_| self.seen == 0).map_or(self.rows, Dictionary::signal_len), self.seen), start)?;
        self.trainer.as_ref().map_or(Ok(()), |trainer| trainer.check(learner))?;
        let counts = self.learned < usize::MAX / 8 && self.learned.saturating_add(self.waiting.count) <= self.seen;
        let parts = [
            ("atoms", self.trainer.as_ref().is_none_or(|trainer| trainer.atoms.rows == self.rows && self.learned > 0)),
            ("counts", counts && self.sample.count <= self.learned && self.reviews <= GROWTH.ilog2()),
            (
                "signals",
                [&self.waiting, &self.sample].iter().all(|kept| kept.is_sound(self.rows, 2 * warm_up(learner))),
            ),
            ("losses", self.expected_loss.is_none_or(is_size)),
        ];
        require_sound("the checkpoint", parts)
    }
}

/// Learns from these signals as a run would, and readies the atoms for a stream.
fn afresh<T: Scalar>(learner: &DictionaryLearner, batch: Batch<T>) -> Result<Trainer<T>, Error> {
    let batch = Batch { entries: &learner.teaching(batch.entries.to_vec()), ..batch };
    let mut passes = Passes::begin(learner, batch, None)?;
    while passes.end(learner).is_none() {
        passes.pass(learner, batch)?;
    }
    let mut trainer =
        Trainer::new(passes.best(learner, batch)?.clone(), Schedule::streaming(), passes.trainer.variation);
    trainer.offset = passes.trainer.offset;
    Ok(trainer)
}

fn loss<T: Scalar>(
    learner: &DictionaryLearner,
    atoms: &UnitAtoms<T>,
    batch: Batch<T>,
    variation: f64,
) -> Result<f64, Error> {
    Ok(judge(learner, atoms, batch, variation)?.loss::<T>(learner.stop, atoms.shape()))
}
