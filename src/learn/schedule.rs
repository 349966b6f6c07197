//! What each round does: first explore under a falling penalty, then settle with shrinking steps.

use crate::Stop;

/// Enough for planted atoms to be found; photographs need fewer.
const EXPLORING_ROUNDS: usize = 120;
/// With this many signals to an atom, or fewer, atoms fit noise unless they are held back.
const SCARCE: f64 = 16.0;

#[derive(Clone, Copy)]
pub struct Stage {
    /// Falls from one to zero while exploring; `None` afterwards.
    pub heat: Option<f64>,
    /// The share of the least-squares move that each atom makes.
    pub step: f64,
    /// Whether useless atoms are replaced after this round.
    pub renew: bool,
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Schedule {
    /// The rounds so far.
    pub rounds: usize,
    exploring: usize,
    rounds_per_pass: usize,
    /// From zero, if each atom has signals in plenty, to one.
    scarcity: f64,
}

impl Schedule {
    /// For a run that has yet to be [planned](Self::plan).
    pub fn new(explore: bool) -> Self {
        Self { rounds: 0, exploring: if explore { EXPLORING_ROUNDS } else { 0 }, rounds_per_pass: 1, scarcity: 0.0 }
    }

    /// For signals that are seen once each, after a start has been learned.
    pub fn streaming() -> Self {
        Self { rounds_per_pass: 64, ..Self::new(false) }
    }

    /// Signals per round: enough for each atom to have a fair number of users.
    pub fn round_len(atoms: usize, stop: Stop) -> usize {
        let per_atom = if let Stop::Sparsity(uses) = stop { (64 / uses.max(1)).clamp(1, 8) } else { 8 };
        (per_atom * atoms).max((32 * atoms).clamp(256, 1024))
    }

    /// Sets the size of a pass. Before the first, this also fits the exploring into the passes allowed.
    pub fn plan(&mut self, rounds_per_pass: usize, signals_per_atom: f64, max_passes: usize) {
        (self.rounds_per_pass, self.scarcity) = (rounds_per_pass, (SCARCE / signals_per_atom).min(1.0).powi(2));
        if self.rounds == 0 && self.exploring > 0 {
            self.exploring = EXPLORING_ROUNDS.min((rounds_per_pass as f64 * max_passes as f64 * 0.6) as usize);
        }
    }

    /// A shorter exploration of one round's signals, unless this one is too short for that to tell much.
    pub fn for_trial(&self) -> Option<Self> {
        let exploring = self.exploring / 3;
        (exploring >= 12).then_some(Self { exploring, ..Self::new(true) })
    }

    pub fn has_explored(&self) -> bool {
        self.rounds >= self.exploring
    }

    /// The soft threshold on coefficients, in units of their residual's root mean square. The small ones
    /// were picked for matching noise, which an atom with few users would learn.
    pub fn shrinkage(&self) -> f64 {
        2.0 * self.scarcity
    }

    pub fn stage(&self) -> Stage {
        // Overshooting speeds up alternating minimization, but amplifies the noise of a subset.
        let full_step = if self.rounds_per_pass == 1 { 1.8 } else { 1.2 - 0.6 * self.scarcity };
        let Some(settling) = self.rounds.checked_sub(self.exploring) else {
            return Stage {
                heat: Some(1.0 - self.rounds as f64 / self.exploring as f64),
                step: full_step,
                renew: self.rounds.is_multiple_of(3),
            };
        };
        // Steps shrink until a pass averages over all its rounds.
        let patience = if self.exploring > 0 { 1.0 + 0.15 * self.exploring as f64 } else { 4.0 };
        let step = (1.0 / (1.0 + settling as f64 / patience)).max(1.0 / self.rounds_per_pass as f64).min(full_step);
        Stage { heat: None, step, renew: settling % self.rounds_per_pass == self.rounds_per_pass - 1 }
    }

    pub fn is_sound(&self) -> bool {
        self.rounds_per_pass > 0 && self.rounds < usize::MAX / 2 && (0.0..=1.0).contains(&self.scarcity)
    }
}
