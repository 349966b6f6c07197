//! The update of the atoms, and the state that lasts from round to round.

use super::atoms::UnitAtoms;
use super::checkpoint::require_sound;
use super::coder::Coded;
use super::data::Batch;
use super::renewal;
use super::round::{Loaded, Round};
use super::schedule::{Schedule, Stage};
use super::tally::{Tally, is_size};
use super::{DictionaryLearner, Statistics};
use crate::kernel::vector::{self, Columns};
use crate::stop::Target;
use crate::{Error, Scalar};

/// Signals that need not be one round are read this many at a time.
const CHUNK: usize = 8192;

#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Trainer<T: Scalar> {
    pub atoms: UnitAtoms<T>,
    pub schedule: Schedule,
    /// The share of their energy by which signals differ from similar ones. Penalties and the angles
    /// between atoms are measured against it, so that spectra that are all alike are like any data.
    pub variation: f64,
    /// Whether the first atom is set apart for a common offset.
    pub offset: bool,
    /// Each atom's share of the energy: as a running mean, and summed since the last renewal.
    usual: Vec<f64>,
    recent: Vec<f64>,
    /// How many atoms the last renewal found unused.
    pub unused: usize,
}

impl<T: Scalar> Trainer<T> {
    pub fn new(atoms: UnitAtoms<T>, schedule: Schedule, variation: f64) -> Self {
        let (usual, recent) = (vec![0.0; atoms.shape().1], vec![0.0; atoms.shape().1]);
        Self { atoms, schedule, variation, offset: false, usual, recent, unused: 0 }
    }

    /// One round.
    pub fn train(&mut self, learner: &DictionaryLearner, batch: Batch<T>) -> Result<Tally, Error> {
        let statistics = self.survey(learner, batch)?;
        self.apply(&statistics, self.schedule.stage());
        Ok(statistics.tally)
    }

    /// Codes any number of signals, and sums up what they ask of the atoms.
    pub fn survey(&self, learner: &DictionaryLearner, batch: Batch<T>) -> Result<Statistics<T>, Error> {
        let (dict, stage, parts) = (self.atoms.dictionary()?, self.schedule.stage(), batch.parts(CHUNK));
        let (empty, count) = (|| Statistics::empty(self.atoms.shape(), self.schedule.rounds), parts.len());
        // A penalty or a FOCUSS step has its own say in the coefficients.
        let is_free = learner.measure.is_none() && !matches!(learner.stop.parts().0, Target::Penalty(_));
        let (mut total, shrinkage) = (empty(), if is_free { self.schedule.shrinkage() } else { 0.0 });
        for (index, part) in parts.enumerate().filter(|(_, part)| part.len() > 0) {
            let loaded = Loaded::new(part);
            let coded = Coded::new(&learner.part(index, count), &dict, &loaded, stage.heat, self.variation)?;
            let (codes, earlier) = (coded.each(), (index > 0).then(|| std::mem::replace(&mut total, empty())));
            total.tally = loaded.tally(&codes, learner.stop);
            let round = Round::new(loaded, &dict, &codes, self.variation, shrinkage);
            round.sum_into(&mut total);
            if stage.renew {
                total.proposals = renewal::proposals(&round, &self.atoms, &total.tally, self.spread());
                total.split = stage.heat.and_then(|_| renewal::find_split(&round, &total));
            }
            earlier.inspect(|earlier| total.add(earlier));
        }
        Ok(total)
    }

    /// Moves the atoms, and renews them if it is time to.
    pub fn apply(&mut self, statistics: &Statistics<T>, stage: Stage) {
        self.schedule.rounds += 1;
        self.move_atoms(statistics, stage.step);
        let whole = statistics.tally.trimmed_energy.max(f64::MIN_POSITIVE);
        for ((usual, recent), energy) in self.usual.iter_mut().zip(&mut self.recent).zip(&statistics.energies) {
            let share = (energy / whole).min(1e30);
            *usual += (share - *usual) * stage.step.clamp(1.0 / self.schedule.rounds as f64, 1.0);
            *recent += share;
        }
        if stage.renew {
            self.unused = self.recent.iter().filter(|&&share| share == 0.0).count();
            let spread = self.spread();
            renewal::renew(&mut self.atoms, &self.recent, statistics, stage.heat, spread);
            self.recent.fill(0.0);
        }
        self.separate_offset();
    }

    /// Moves each atom in turn by `step` times its least-squares move, given the moves Δ before it:
    ///
    /// aⱼ ← aⱼ + ((RXᴴ)ⱼ − Σᵢ Δᵢ·(XXᴴ)ᵢⱼ) / (XXᴴ)ⱼⱼ, scaled to unit norm
    fn move_atoms(&mut self, statistics: &Statistics<T>, step: f64) {
        let rows = self.atoms.rows;
        let (mut retreats, mut target) = (vec![T::zero(); self.atoms.entries.len()], vec![T::zero(); rows]);
        for (atom, (pull, &energy)) in statistics.pulls.chunks(rows).zip(&statistics.energies).enumerate() {
            // Its usual energy keeps a few small coefficients from moving an atom far.
            let usual = if step < 1.0 { self.usual[atom] * statistics.tally.trimmed_energy } else { 0.0 };
            let (rate, (partners, products)) = (step.min(1.0) / energy.max(usual), statistics.couplings.of(atom));
            if energy == 0.0 {
                continue;
            }
            target.copy_from_slice(pull);
            vector::add_combination(&mut target, Columns::packed(&retreats, rows), Some(partners), products);
            vector::scale(&mut target, rate);
            vector::add_scaled(&mut target, T::one(), self.atoms.columns().column(atom));
            if self.atoms.project(&mut target) {
                let retreat = &mut retreats[atom * rows..][..rows];
                retreat.copy_from_slice(self.atoms.columns().column(atom));
                vector::add_scaled(retreat, -T::one(), &target);
                // The other atoms see the plain move; the overshoot comes on top.
                vector::add_scaled(&mut target, T::one().times(1.0 - step.max(1.0)), retreat);
                self.atoms.set(atom, &mut target);
            }
        }
    }

    /// While exploring, takes an offset out of the other atoms. Any signal that uses the offset can make
    /// up for a part of it in another atom, so nothing else keeps those parts from growing.
    pub fn separate_offset(&mut self) {
        for atom in (1..self.atoms.shape().1).take_while(|_| self.offset && !self.schedule.has_explored()) {
            let (offset, mut rest) = (self.atoms.columns().column(0), self.atoms.columns().column(atom).to_vec());
            let overlap = vector::dot(offset, &rest);
            vector::add_scaled(&mut rest, -overlap, offset);
            self.atoms.set(atom, &mut rest);
        }
    }

    /// About the squared sine of the angle between two atoms that have nothing to do with each other.
    fn spread(&self) -> f64 {
        if self.offset { 1.0 } else { self.variation }
    }

    /// Refuses a state that this learner cannot have left.
    pub fn check(&self, learner: &DictionaryLearner) -> Result<(), Error> {
        learner.require_atoms(&self.atoms)?;
        let are_shares = |shares: &[f64]| shares.len() == learner.atoms && shares.iter().copied().all(is_size);
        let parts = [
            ("schedule", self.schedule.is_sound()),
            ("variation", self.variation > 0.0 && self.variation <= 1.0),
            ("shares of energy", are_shares(&self.usual) && are_shares(&self.recent)),
        ];
        require_sound("the checkpoint", parts)
    }
}

/// How well these atoms code the signals, with no penalty but the learner's own.
pub fn judge<T: Scalar>(
    learner: &DictionaryLearner,
    atoms: &UnitAtoms<T>,
    batch: Batch<T>,
    variation: f64,
) -> Result<Tally, Error> {
    let (dict, mut total) = (atoms.dictionary()?, Tally::default());
    for loaded in batch.parts(CHUNK).map(Loaded::new) {
        total.add(&loaded.tally(&Coded::new(learner, &dict, &loaded, None, variation)?.each(), learner.stop));
    }
    Ok(total)
}
