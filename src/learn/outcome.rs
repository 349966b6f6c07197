//! What learning reports.

use crate::{Dictionary, Scalar};

/// Where learning stands after a pass over the signals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Progress {
    /// The number of passes so far.
    pub pass: usize,
    /// ‖Y − AX‖²/‖Y‖² as the signals were coded during this pass, over those that need an atom.
    /// It leaves out the penalty, which changes from pass to pass.
    pub objective: f64,
    /// The mean size of a support. Under a tolerance, this is what falls.
    pub atoms_per_signal: f64,
    /// ‖Y − AX‖²/‖Y‖² of held-out signals after this pass, if it was [validated](crate::LearningRun::validate).
    pub held_out: Option<f64>,
}

/// Why learning stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum LearningEnd {
    /// Three passes gained under 0.2%.
    Converged,
    /// The passes are spent.
    PassLimit,
    /// The caller ended the run.
    Interrupted,
    /// Three passes gained under 0.2% on the held-out signals.
    HeldOutStalled,
    /// Passes no longer gain, and over half of the atoms code no signal. Ask for fewer.
    MostlyUnused,
}

/// A learned dictionary and how it came about.
#[derive(Clone, Debug)]
pub struct Learned<T: Scalar> {
    pub(super) dictionary: Dictionary<T>,
    pub(super) history: Vec<Progress>,
    pub(super) end: LearningEnd,
}

impl<T: Scalar> Learned<T> {
    /// The atoms, each of unit norm.
    pub fn dictionary(&self) -> &Dictionary<T> {
        &self.dictionary
    }

    /// One entry per pass.
    pub fn history(&self) -> &[Progress] {
        &self.history
    }

    /// Why learning stopped.
    pub fn end(&self) -> LearningEnd {
        self.end
    }
}
