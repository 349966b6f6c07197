//! The parameters that the reweighting selectors share, and the starts that they give.

use std::sync::Arc;

use super::DiversityMeasure;
use crate::dictionary::Twins;
use crate::error::{require, require_fit};
use crate::kernel::Real;
use crate::kernel::scaling::shifted;
use crate::pursuit::Rule;
use crate::random::{Generator, gaussian};
use crate::{Error, Problem, Request, Scalar};

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// For the papers' iterations.
    pub measure: Option<Arc<dyn DiversityMeasure>>,
    pub restarts: Option<usize>,
    pub max_iterations: Option<usize>,
    pub seed: u64,
    /// Magnitudes of coefficients for the caller's columns.
    pub start: Option<Arc<[f64]>>,
    pub non_negative: bool,
}

impl Settings {
    pub fn check(&self, request: &Request) -> Result<(), Error> {
        self.measure.as_ref().map_or(Ok(()), |measure| measure.validate())?;
        let restarts = self.restarts.unwrap_or(0);
        require(restarts <= 10_000, "the number of restarts", restarts, "at most 10,000")?;
        let iterations = self.max_iterations.unwrap_or(1);
        require((1..=1_000_000).contains(&iterations), "max_iterations", iterations, "from 1 to 1,000,000")?;
        if let Some(start) = &self.start {
            require_fit(start.len() == request.shape.1, ("start", (start.len(), 1)), ("dictionary", request.shape))?;
            if let Some(row) = start.iter().position(|x| !x.is_finite()) {
                return Err(Error::NotFinite { what: "start", row, column: 0 });
            }
        }
        match (self.non_negative, &self.measure, request.joint) {
            (false, ..) => Ok(()),
            (_, Some(_), _) => {
                Err(Error::Unsupported("only FOCUSS's default search, and the Lasso, can be non-negative"))
            }
            (.., true) => Err(Error::Unsupported("non-negative FOCUSS has no joint form; select a batch instead")),
            _ => request.require_signs(),
        }
    }

    /// That of the default search's pursuits.
    pub fn rule(&self) -> Rule {
        if self.non_negative { Rule::PositiveCorrelation } else { Rule::Reduction }
    }

    pub fn twins(&self) -> Twins {
        if self.non_negative { Twins::PositiveMultiples } else { Twins::Multiples }
    }

    /// A magnitude for each candidate: the caller's for start 0, if any, and random ones later.
    pub fn guess<T: Scalar>(&self, problem: &Problem<T>, start: usize, rng: &mut Generator) -> Option<Vec<f64>> {
        let (atoms, goal) = (problem.atoms, &problem.goal);
        if start > 0 {
            let typical = goal.norm / (atoms.rows() as f64).sqrt();
            return Some((0..goal.choices).map(|_| typical * gaussian::<f64>(rng).abs()).collect());
        }
        let given = self.start.as_ref()?;
        let for_unit_atoms = |candidate: usize| {
            let members = problem.members(&candidate);
            let magnitude = members.iter().fold(0.0, |norm: f64, &atom| norm.hypot(given[atom])).min(f64::MAX);
            let heard = members.iter().filter(|&&atom| atoms.gain(atom).wide() > 0.0);
            let scaled =
                |&atom: &usize| shifted(magnitude, atoms.store.shift(atom) - goal.shift) / atoms.gain(atom).wide();
            heard.map(scaled).fold(0.0, f64::max).min(f64::MAX)
        };
        let mut guess: Vec<f64> = (0..goal.choices).map(for_unit_atoms).collect();
        // A guess on another scale than the signal's still says which atoms are likely.
        let largest = guess.iter().copied().fold(0.0, f64::max);
        if largest > 0.0 && !(1e-3..=1e3).contains(&(largest / goal.norm)) {
            guess.iter_mut().for_each(|magnitude| *magnitude = *magnitude / largest * goal.norm);
        }
        Some(guess)
    }
}

/// The setters of a selector that has a field `settings`.
macro_rules! setters {
    ($selector:ty $(, $non_negative:ident)?) => {
        impl $selector {
            /// Starts again from random weights, up to this many times, while the fit is no sparser
            /// than chance allows. At a fixed λ all restarts run, and the lowest objective wins.
            /// [`Selection::starts`](crate::Selection::starts) reports how many starts were made.
            #[must_use]
            pub fn restarts(mut self, restarts: usize) -> Self {
                self.settings.restarts = Some(restarts);
                self
            }

            /// Limits the weighted steps of each start.
            #[must_use]
            pub fn max_iterations(mut self, steps: usize) -> Self {
                self.settings.max_iterations = Some(steps);
                self
            }

            /// Seeds the restarts. Each signal of a batch gets the same random numbers.
            #[must_use]
            pub fn seed(mut self, seed: u64) -> Self {
                self.settings.seed = seed;
                self
            }

            /// Starts from prior knowledge: a guess of the coefficients, one per column, of which
            /// only the magnitudes matter. A zero rules its atom out, except in the default search
            /// and with `Lp(1.0)`, whose minimum does not depend on the start.
            #[must_use]
            pub fn start<T: Scalar>(mut self, guess: impl $crate::Signal<T>) -> Self {
                use $crate::kernel::Real;
                let magnitude = |x: &T| x.real().wide().hypot(x.imaginary().wide());
                self.settings.start = Some(guess.samples().iter().map(magnitude).collect());
                self
            }
            $(
                /// Makes the default search keep to positive coefficients, for a real signal. It is
                /// then never worse than [`Mmp::non_negative`](crate::Mmp::non_negative).
                #[must_use]
                pub fn $non_negative(mut self) -> Self {
                    self.settings.non_negative = true;
                    self
                }
            )?
        }
    };
}
pub(super) use setters;
