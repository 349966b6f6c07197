//! The state that lasts from round to round.

use nalgebra::DMatrix;

use super::offset::{self, Offset};
use super::round::Round;
use super::schedule::Schedule;
use super::{DictionaryLearner, Progress, coder, renewal};
use crate::kernel::scaling::shifted;
use crate::{Dictionary, Error, Scalar};

#[derive(Clone)]
pub struct Trainer<T> {
    /// Unit-norm columns.
    pub atoms: DMatrix<T>,
    pub schedule: Schedule,
    pub rounds: usize,
    /// Whether the first atom is set apart for a common mean. The first round decides if no one has.
    pub spares_an_atom: Option<bool>,
    /// The share of the signals' energy that is not a common offset.
    variation: f64,
    /// The sums below are of squares of signals times 2^−`shift`.
    shift: i32,
    /// Each atom's energy per signal, as a running mean.
    usual: Vec<f64>,
    /// Each atom's energy since the last renewal.
    recent: Vec<f64>,
    totals: Totals,
}

/// Sums since the last report.
#[derive(Clone, Default)]
struct Totals {
    energy: f64,
    unexplained: f64,
    uses: usize,
    signals: usize,
}

impl<T: Scalar> Trainer<T> {
    pub fn new(atoms: DMatrix<T>, schedule: Schedule) -> Self {
        let (usual, recent) = (vec![0.0; atoms.ncols()], vec![0.0; atoms.ncols()]);
        Self {
            atoms,
            schedule,
            rounds: 0,
            spares_an_atom: None,
            variation: 1.0,
            shift: 0,
            usual,
            recent,
            totals: Totals::default(),
        }
    }

    pub fn dictionary(&self) -> Result<Dictionary<T>, Error> {
        Dictionary::new(self.atoms.clone())
    }

    /// Codes the loaded signals and updates the atoms.
    pub fn train(
        &mut self,
        learner: &DictionaryLearner,
        round: &mut Round<T>,
        memory: &mut [f32],
    ) -> Result<(), Error> {
        self.totals.signals += round.len();
        if round.energy == 0.0 {
            return Ok(());
        }
        let stage = self.schedule.stage(self.rounds);
        if self.rounds == 0
            && let Some(offset) = Offset::of(round, self.atoms.ncols())
        {
            self.variation = offset.remainder;
            if *self.spares_an_atom.get_or_insert(offset.share > 0.5) && stage.heat.is_some() {
                self.atoms.column_mut(0).copy_from_slice(&offset.direction);
            }
        }
        if self.spares_an_atom == Some(true) && stage.heat.is_some() {
            offset::separate(&mut self.atoms);
        }
        self.rounds += 1;
        self.rescale(round.shift);
        coder::code(learner, &self.dictionary()?, stage.heat, self.variation, round, memory)?;
        self.totals.energy += round.energy;
        self.totals.unexplained += round.unexplained;
        self.totals.uses += round.uses();

        let len = round.len() as f64;
        let expected: Vec<f64> =
            self.usual.iter().map(|usual| if stage.step < 1.0 { usual * len } else { 0.0 }).collect();
        round.move_atoms(&mut self.atoms, &expected, stage.step);
        for (atom, (usual, recent)) in self.usual.iter_mut().zip(&mut self.recent).enumerate() {
            let energy = round.atom_energy(atom);
            *usual += (energy / len - *usual) * stage.step.clamp(1.0 / self.rounds as f64, 1.0);
            *recent += energy;
        }
        if stage.renew {
            renewal::renew(&mut self.atoms, &self.recent, round, stage.heat);
            self.recent.fill(0.0);
        }
        Ok(())
    }

    fn rescale(&mut self, shift: i32) {
        let change = 2 * (std::mem::replace(&mut self.shift, shift) - shift);
        let sums = self
            .usual
            .iter_mut()
            .chain(&mut self.recent)
            .chain([&mut self.totals.energy, &mut self.totals.unexplained]);
        sums.for_each(|sum| *sum = shifted(*sum, change).min(1e200));
    }

    /// Sums up the rounds since the last report.
    pub fn report(&mut self, pass: usize) -> Progress {
        let Totals { energy, unexplained, uses, signals } = std::mem::take(&mut self.totals);
        Progress {
            pass,
            objective: unexplained / energy.max(f64::MIN_POSITIVE),
            atoms_per_signal: uses as f64 / signals.max(1) as f64,
        }
    }
}
