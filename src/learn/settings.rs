//! What learning reads from its settings.

use super::DictionaryLearner;
use super::atoms::UnitAtoms;
use super::checkpoint::require_sound;
use super::data::Entry;
use super::schedule::Schedule;
use crate::error::{require, require_fit};
use crate::limits::check_size;
use crate::stop::Target;
use crate::{BasisSelector, Dictionary, Error, Request, Scalar, Watch};

impl DictionaryLearner {
    /// Checks everything but the values of the signals, which have this shape.
    pub(super) fn check<T: Scalar>(&self, signals: (usize, usize), start: Option<&Dictionary<T>>) -> Result<(), Error> {
        require(self.atoms > 0, "the number of atoms", self.atoms, "at least 1")?;
        require(self.max_passes > 0, "max_passes", self.max_passes, "at least 1")?;
        self.stop.validate()?;
        require(self.stop.parts().1 > 0, "the atoms per signal when learning", 0, "at least 1")?;
        // Each round compares all pairs of atoms.
        require(self.atoms <= 1 << 16, "the number of atoms", self.atoms, "at most 65,536")?;
        let shape = (signals.0, self.atoms);
        check_size::<T>("learned dictionary", shape.0, shape.1)?;
        if let Some(start) = start {
            start.require_samples("signals", signals)?;
            require_fit(start.shape() == shape, ("start", start.shape()), ("dictionary to learn", shape))?;
        }
        let request = Request::new::<T>(shape, self.stop);
        if self.non_negative {
            request.require_signs()?;
        }
        match (&self.measure, self.lambda) {
            (None, Some(_)) => return Err(Error::Unsupported("λ belongs to the FOCUSS step; call `focuss` too")),
            (None, None) => {}
            (Some(_), _) if self.non_negative => {
                return Err(Error::Unsupported("a FOCUSS step would not keep the codes non-negative"));
            }
            (Some(measure), lambda) => {
                let lambda = lambda.unwrap_or(0.0);
                require(lambda >= 0.0 && lambda.is_finite(), "λ", lambda, "finite and not negative")?;
                measure.validate()?;
            }
        }
        self.coder.as_ref().map_or(Ok(()), |coder| coder.check(&request))
    }

    /// Refuses stored atoms unless they are sound, and are what this learner learns.
    pub(super) fn require_atoms<T: Scalar>(&self, atoms: &UnitAtoms<T>) -> Result<(), Error> {
        require_sound("the checkpoint", [("atoms", atoms.is_sound())])?;
        let wanted = (atoms.rows, self.atoms);
        require_fit(atoms.shape() == wanted, ("checkpoint", atoms.shape()), ("dictionary to learn", wanted))?;
        require(atoms.non_negative == self.non_negative, "`non_negative`", self.non_negative, "as in the checkpoint")
    }

    /// A signal within the tolerance uses no atom and has nothing to teach, so it is left out, unless all are.
    pub(super) fn teaching(&self, mut entries: Vec<Entry>) -> Vec<Entry> {
        if let Target::Absolute(tolerance) = self.stop.parts().0
            && entries.iter().any(|entry| entry.norm > tolerance)
        {
            entries.retain(|entry| entry.norm > tolerance);
        }
        entries
    }

    /// Sets a schedule for passes of so many signals and rounds.
    pub(super) fn plan(&self, schedule: &mut Schedule, signals: usize, rounds: usize) {
        schedule.plan(rounds, signals as f64 / self.atoms as f64, self.max_passes);
    }

    pub(super) fn round_len(&self) -> usize {
        Schedule::round_len(self.atoms, self.stop)
    }

    /// This learner for one of `count` equal parts of its work, of which its watch is told accordingly.
    pub(super) fn part(&self, index: usize, count: usize) -> Self {
        self.within(index as f64 / count as f64, 1.0 / count as f64)
    }

    /// This learner for a side job, during which its watch is told that this share of the work is done.
    pub(super) fn at(&self, done: f64) -> Self {
        self.within(done, 0.0)
    }

    fn within(&self, from: f64, width: f64) -> Self {
        let narrow = |whole: Watch| Watch::new(move |done| whole.tell((from + done * width).min(1.0)));
        Self { watch: self.watch.clone().map(narrow), ..self.clone() }
    }
}
