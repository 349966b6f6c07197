//! What each round does: first explore under a falling penalty, then settle with shrinking steps.

/// Enough for planted atoms to be found; photographs need fewer.
const EXPLORING_ROUNDS: usize = 120;

#[derive(Clone, Copy)]
pub struct Stage {
    /// Falls from one to zero while exploring; `None` afterwards.
    pub heat: Option<f64>,
    /// The share of the least-squares move that each atom makes.
    pub step: f64,
    /// Whether useless atoms are replaced after this round.
    pub renew: bool,
}

#[derive(Clone, Copy)]
pub struct Schedule {
    exploring: usize,
    rounds_per_pass: usize,
}

impl Schedule {
    /// Signals per round: enough for each atom to have a fair number of users.
    pub fn round_len(atoms: usize) -> usize {
        (8 * atoms).max(1024)
    }

    /// `warm` says that a signal's code carries over from pass to pass, and so needs many of them.
    pub fn new(rounds_per_pass: usize, max_passes: usize, explore: bool, warm: bool) -> Self {
        let wanted = (EXPLORING_ROUNDS).max(if warm { 60 * rounds_per_pass } else { 0 });
        let affordable = (rounds_per_pass as f64 * max_passes as f64 * 0.6) as usize;
        Self { exploring: if explore { wanted.min(affordable) } else { 0 }, rounds_per_pass }
    }

    /// For signals that are seen once each, after a start has been learned.
    pub fn streaming() -> Self {
        Self { exploring: 0, rounds_per_pass: 64 }
    }

    /// A shorter exploration of one round's signals, unless this one is too short for that to tell much.
    pub fn for_trial(&self) -> Option<Self> {
        let exploring = self.exploring.min(EXPLORING_ROUNDS) / 3;
        (exploring >= 12).then_some(Self { exploring, rounds_per_pass: 1 })
    }

    pub fn has_explored(&self, rounds: usize) -> bool {
        rounds >= self.exploring
    }

    pub fn stage(&self, round: usize) -> Stage {
        // Overshooting speeds up alternating minimization, but amplifies the noise of a subset.
        let full_step = if self.rounds_per_pass == 1 { 1.8 } else { 1.2 };
        let Some(settling) = round.checked_sub(self.exploring) else {
            return Stage {
                heat: Some(1.0 - round as f64 / self.exploring as f64),
                step: full_step,
                renew: round.is_multiple_of(3),
            };
        };
        // Steps shrink until a pass averages over all its rounds.
        let patience = if self.exploring > 0 { 1.0 + 0.15 * self.exploring as f64 } else { 4.0 };
        let step = (1.0 / (1.0 + settling as f64 / patience)).max(1.0 / self.rounds_per_pass as f64);

        Stage { heat: None, step, renew: (settling + 1) % self.rounds_per_pass == 0 }
    }
}
