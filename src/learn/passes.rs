//! The state of a run over a set of signals: its passes, its end, and the atoms to fall back on.

use super::atoms::UnitAtoms;
use super::checkpoint::require_sound;
use super::data::{Batch, shuffled};
use super::schedule::Schedule;
use super::tally::{Tally, is_size};
use super::trainer::{Trainer, judge};
use super::{DictionaryLearner, LearningEnd, Progress, Statistics, start};
use crate::{Error, Scalar};

/// A loss that three passes leave above this share of itself has stalled.
const STALLED: f64 = 0.998;

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Passes<T: Scalar> {
    pub trainer: Trainer<T>,
    pub history: Vec<Progress>,
    /// The losses since exploring ended, of each pass and of each validation.
    losses: Vec<f64>,
    held_out_losses: Vec<f64>,
    /// The start, or the atoms with the least held-out loss.
    fallback: UnitAtoms<T>,
    least_held_out_loss: Option<f64>,
}

impl<T: Scalar> Passes<T> {
    pub fn begin(learner: &DictionaryLearner, batch: Batch<T>, start: Option<&[T]>) -> Result<Self, Error> {
        let batch = Batch { entries: &shuffled(batch.entries, learner.seed, 0), ..batch };
        let mut schedule = Schedule::new(start.is_none());
        learner.plan(&mut schedule, batch.len(), batch.parts(learner.round_len()).len());
        let trainer = start::trainer(&learner.at(0.0), batch, start, schedule)?;
        let (fallback, losses, held_out_losses) = (trainer.atoms.clone(), Vec::new(), Vec::new());
        Ok(Self { trainer, history: Vec::new(), losses, held_out_losses, fallback, least_held_out_loss: None })
    }

    /// A pass in shuffled rounds. An error changes nothing.
    pub fn pass(&mut self, learner: &DictionaryLearner, batch: Batch<T>) -> Result<Progress, Error> {
        let entries = shuffled(batch.entries, learner.seed, self.history.len() + 1);
        let rounds = Batch { entries: &entries, ..batch }.parts(learner.round_len());
        let (learner, count) = (learner.part(self.history.len(), learner.max_passes), rounds.len());
        let (mut trainer, mut tally) = (self.trainer.clone(), Tally::default());
        learner.plan(&mut trainer.schedule, batch.len(), count);
        for (index, round) in rounds.enumerate() {
            tally.add(&trainer.train(&learner.part(index, count), round)?);
        }
        Ok(self.record(&learner, trainer, &tally))
    }

    /// A pass in one round, whose statistics were computed elsewhere.
    pub fn apply(&mut self, learner: &DictionaryLearner, statistics: &Statistics<T>) -> Progress {
        let mut trainer = self.trainer.clone();
        learner.plan(&mut trainer.schedule, statistics.tally.signals, 1);
        trainer.apply(statistics, trainer.schedule.stage());
        self.record(learner, trainer, &statistics.tally)
    }

    fn record(&mut self, learner: &DictionaryLearner, trainer: Trainer<T>, tally: &Tally) -> Progress {
        if std::mem::replace(&mut self.trainer, trainer).schedule.has_explored() {
            self.losses.push(tally.loss::<T>(learner.stop, self.fallback.shape()));
        }
        let (objective, atoms_per_signal) = (tally.error(), tally.atoms_per_signal());
        let progress = Progress { pass: self.history.len() + 1, objective, atoms_per_signal, held_out: None };
        self.history.push(progress);
        progress
    }

    pub fn validate(&mut self, learner: &DictionaryLearner, held_out: Batch<T>) -> Result<f64, Error> {
        let (learner, atoms) = (self.paused(learner), &self.trainer.atoms);
        let tally = judge(&learner, atoms, held_out, self.trainer.variation)?;
        let loss = tally.loss::<T>(learner.stop, atoms.shape());
        if self.least_held_out_loss.is_none_or(|least| loss < least) {
            (self.fallback, self.least_held_out_loss) = (atoms.clone(), Some(loss));
        }
        let is_first = self.history.last_mut().is_some_and(|last| last.held_out.replace(tally.error()).is_none());
        if is_first && self.trainer.schedule.has_explored() {
            self.held_out_losses.push(loss);
        }
        Ok(tally.error())
    }

    pub fn end(&self, learner: &DictionaryLearner) -> Option<LearningEnd> {
        let has_stalled = |losses: &[f64]| matches!(losses, [.., before, _, _, now] if *now > STALLED * before);
        let stalled = [(&self.losses, LearningEnd::Converged), (&self.held_out_losses, LearningEnd::HeldOutStalled)];
        match stalled.into_iter().find(|(losses, _)| has_stalled(losses)) {
            Some(_) if self.trainer.unused > learner.atoms / 2 => Some(LearningEnd::MostlyUnused),
            Some((_, end)) => Some(end),
            None => (self.history.len() >= learner.max_passes).then_some(LearningEnd::PassLimit),
        }
    }

    /// The better of the last atoms and the fallback, for these signals unless held-out ones have spoken.
    pub fn best(&self, learner: &DictionaryLearner, batch: Batch<T>) -> Result<&UnitAtoms<T>, Error> {
        if self.history.last().is_none_or(|last| last.held_out.is_some()) {
            return Ok(&self.fallback);
        }
        let (learner, entries) = (self.paused(learner), shuffled(batch.entries, learner.seed, 0));
        let gain = |batch| {
            let loss = |atoms| {
                Ok(judge(&learner, atoms, batch, self.trainer.variation)?.loss::<T>(learner.stop, atoms.shape()))
            };
            Ok::<f64, Error>(loss(&self.fallback)? / loss(&self.trainer.atoms)?)
        };
        // A sample nearly always settles it. The first signals were the first atoms.
        let sample = Batch { entries: &entries, ..batch }.split(batch.len().saturating_sub(256)).1;
        Ok(if gain(sample)? > 1.1 || gain(batch)? >= 1.0 { &self.trainer.atoms } else { &self.fallback })
    }

    /// The learner, with a watch that is told of no more than the passes so far.
    fn paused(&self, learner: &DictionaryLearner) -> DictionaryLearner {
        learner.at(self.history.len() as f64 / learner.max_passes as f64)
    }

    /// Refuses a state that this learner cannot have left.
    pub fn check(&self, learner: &DictionaryLearner) -> Result<(), Error> {
        self.trainer.check(learner)?;
        learner.require_atoms(&self.fallback)?;
        let mut losses = self.losses.iter().chain(&self.held_out_losses).chain(&self.least_held_out_loss);
        let is_sound = |(index, progress): (usize, &Progress)| {
            let figures = [progress.objective, progress.atoms_per_signal, progress.held_out.unwrap_or(0.0)];
            progress.pass == index + 1 && figures.into_iter().all(is_size)
        };
        let parts = [
            ("atoms", self.fallback.rows == self.trainer.atoms.rows),
            ("losses", losses.all(|&loss| is_size(loss))),
            ("history", self.history.iter().enumerate().all(is_sound)),
        ];
        require_sound("the checkpoint", parts)
    }
}
