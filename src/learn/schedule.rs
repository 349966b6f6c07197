//! What each round does: first explore under a falling penalty, then settle with shrinking steps.

pub fn knob(i: usize) -> f64 {
    static K: std::sync::LazyLock<Vec<f64>> = std::sync::LazyLock::new(|| {
        std::env::var("L")
            .unwrap_or("120 1.8 1.2 8 0 0.6 0.15 0".into())
            .split(' ')
            .map(|x| x.parse().unwrap())
            .collect()
    });
    K[i]
}

/// How to treat the useless atoms after a round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Renewal {
    Skip,
    /// Replace unused atoms and exact twins.
    Cautious,
    /// Also replace weak atoms and near twins, and split an atom that stands for two.
    Bold,
}

#[derive(Clone, Copy)]
pub struct Stage {
    /// Falls from one to zero while exploring; `None` afterwards.
    pub heat: Option<f64>,
    /// The share of the least-squares move that each atom makes.
    pub step: f64,
    pub renewal: Renewal,
}

#[derive(Clone, Copy)]
pub struct Schedule {
    exploring: usize,
    rounds_per_pass: usize,
}

impl Schedule {
    /// Signals per round: enough for each atom to have a fair number of users.
    pub fn round_len(atoms: usize) -> usize {
        (knob(3) as usize * atoms).max(1024)
    }

    /// `warm` says that a signal's code carries over from pass to pass, and so needs many of them.
    pub fn new(rounds_per_pass: usize, max_passes: usize, explore: bool, warm: bool) -> Self {
        let wanted = (knob(0) as usize).max(if warm { 60 * rounds_per_pass } else { 0 });
        let affordable = (rounds_per_pass as f64 * max_passes as f64 * knob(5)) as usize;
        Self { exploring: if explore { wanted.min(affordable) } else { 0 }, rounds_per_pass }
    }

    /// For signals that are seen once each, after a start has been learned.
    pub fn streaming() -> Self {
        Self { exploring: 0, rounds_per_pass: 64 }
    }

    pub fn has_explored(&self, rounds: usize) -> bool {
        rounds >= self.exploring
    }

    pub fn stage(&self, round: usize) -> Stage {
        // Overshooting speeds up alternating minimization, but amplifies the noise of a subset.
        let full_step = if self.rounds_per_pass == 1 { knob(1) } else { knob(2) };
        let Some(settling) = round.checked_sub(self.exploring) else {
            let renewal = if round % 3 == 0 { Renewal::Bold } else { Renewal::Skip };
            return Stage { heat: Some(1.0 - round as f64 / self.exploring as f64), step: full_step, renewal };
        };
        // Steps shrink until a pass averages over all its rounds.
        let (patience, first) =
            if self.exploring > 0 { (1.0 + knob(6) * self.exploring as f64, 1.0) } else { (8.0, 0.5) };
        let step = (first / (1.0 + settling as f64 / patience)).max(1.0 / self.rounds_per_pass as f64);
        let renewal = if (settling + 1) % self.rounds_per_pass == 0 { Renewal::Cautious } else { Renewal::Skip };
        Stage { heat: None, step, renewal }
    }
}
