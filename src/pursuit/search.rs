//! The choice of the next atom (equations 5 and 9), by whichever means is faster.

use super::Rule;
use super::scan::Scan;
use super::screened::{Inconclusive, Screened};
use crate::Scalar;
use crate::problem::{Basis, Problem};

#[derive(Default)]
pub struct Search<T: Scalar> {
    scan: Scan<T>,
    screened: Screened<T>,
    screening: bool,
    excluded: Vec<usize>,
}

impl<T: Scalar> Search<T> {
    /// Starts over with every atom in the running that is not in `support`.
    pub fn reset(&mut self, problem: &Problem<T>, support: &[usize]) {
        self.screening = problem.screen.is_some();
        if let Some(screen) = problem.screen {
            self.screened.reset(problem.atoms, screen);
        } else {
            self.scan.reset(problem);
        }
        self.excluded.clear();
        support.iter().for_each(|&atom| self.exclude(atom));
    }

    pub fn exclude(&mut self, atom: usize) {
        if self.screening {
            self.screened.exclude(atom);
            self.excluded.push(atom);
        } else {
            self.scan.exclude(atom);
        }
    }

    /// The best atom, if any correlates with the residual by more than rounding.
    pub fn best(&mut self, problem: &Problem<T>, rule: Rule, basis: &mut Basis<T>) -> Option<usize> {
        if self.screening
            && let Some(screen) = problem.screen
        {
            match self.screened.best(problem.atoms, screen, rule, basis) {
                Ok(best) => return best,
                Err(Inconclusive) => {
                    self.screening = false;
                    self.scan.reset(problem);
                    self.excluded.iter().for_each(|&atom| self.scan.exclude(atom));
                }
            }
        }
        self.scan.best(problem, rule, basis)
    }
}
