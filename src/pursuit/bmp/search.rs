//! The choice of the next atom (equation 1), by whichever means the problem allows.

use super::Step;
use super::correlations::Correlations;
use super::spectrogram::Spectrogram;
use crate::problem::Basis;
use crate::pursuit::Rule;
use crate::pursuit::screened::Screened;
use crate::{Problem, Scalar};

#[derive(Default)]
pub struct Search<T: Scalar> {
    pub spectrogram: Option<Spectrogram<T>>,
    screened: Screened<T>,
    screening: bool,
    /// In use unless one of the others is.
    correlations: Correlations<T>,
}

impl<T: Scalar> Search<T> {
    pub fn reset(&mut self, problem: &Problem<T>, state: &Basis<T>) {
        // First, so that there are never two.
        self.spectrogram = None;
        let screen = problem.screen.filter(|_| problem.groups.is_none());
        (self.spectrogram, self.screening) = (Spectrogram::new(problem), screen.is_some());
        if let Some(screen) = screen {
            self.screened.reset(problem.atoms, screen);
        } else if self.spectrogram.is_none() {
            self.correlations.compute(problem, state, problem.correlations);
        }
    }

    /// The best atom, or one of the best group, now that the residual has taken these `steps`.
    pub fn best(&mut self, problem: &Problem<T>, state: &mut Basis<T>, steps: &[Step<T>]) -> Option<usize> {
        if let Some(spectrogram) = &mut self.spectrogram {
            return spectrogram.best(&state.residual);
        }
        if let Some(screen) = problem.screen.filter(|_| self.screening) {
            if let Ok(best) = self.screened.best(problem.atoms, screen, Rule::Correlation, state) {
                return best;
            }
            self.screening = false;
            self.correlations.compute(problem, state, None);
        } else if !steps.is_empty() {
            self.correlations.follow(problem, &state.residual, steps);
        }
        self.correlations.best(problem, state)
    }
}
