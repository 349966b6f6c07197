//! BMP (equations 1 and 2).

use num_complex::Complex;

use super::search::Search;
use super::{Step, sparse};
use crate::kernel::{Buffer, Real, vector};
use crate::problem::auto::Milestone;
use crate::problem::greedy::{self, Greedy, Limits};
use crate::problem::{Basis, Goal};
use crate::{Error, Fit, Problem, Scalar, Termination};

#[derive(Default)]
pub struct Matching<T: Scalar> {
    /// Holds the residual; BMP adds no atom to it.
    state: Basis<T>,
    /// The residual norm when it was last measured rather than updated.
    measured_at: f64,
    search: Search<T>,
    /// Those of the last pick, which the search has yet to follow.
    steps: Vec<Step<T>>,
    atom: Buffer<T>,
    /// For each atom, one more than its position in the support, or zero.
    positions: Vec<u32>,
    support: Vec<usize>,
    /// Double precision, because thousands of small steps may be added to one coefficient.
    sums: Vec<Complex<f64>>,
    /// The atoms, or the groups, in the support.
    candidates: usize,
}

impl<T: Scalar> Greedy<T> for Matching<T> {
    fn restart(&mut self, problem: &Problem<T>) {
        self.state.reset(problem.signals, &problem.goal);
        self.support.drain(..).for_each(|atom| self.positions[atom] = 0);
        if self.positions.len() < problem.atoms.count() {
            self.positions = vec![0; problem.atoms.count()];
        }
        self.sums.clear();
        self.steps.clear();
        (self.candidates, self.measured_at) = (0, problem.goal.norm);
        self.search.reset(problem, &self.state);
    }

    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        // Equation 1: k = argmax |aᵢᴴr|.
        let best = self.search.best(problem, &mut self.state, &self.steps).ok_or(Termination::NoAtomHelps)?;

        // Equation 2: r ← r − (aₖᴴr)·aₖ.
        self.steps.clear();
        self.remove(problem, problem.members(&problem.candidate_of(best)));

        let gain: f64 = self.steps.iter().map(|step| step.size.power()).sum();
        let is_new = self.steps.iter().all(|step| self.positions[step.atom] == 0);
        if gain.is_nan() || gain <= (4.0 * T::EPS * self.state.residual_norm).powi(2) {
            return Err(Termination::NoAtomHelps);
        } else if is_new && !problem.goal.pays(gain) {
            return Err(Termination::PenaltyReached);
        }
        self.candidates += usize::from(is_new);
        self.record(gain);
        Ok(self.steps[0].atom)
    }

    fn standing(&self) -> (usize, Milestone) {
        (self.candidates, Milestone { dimensions: self.support.len(), residual: self.state.residual_norm })
    }

    /// Updates do not cancel, so large coefficients bring no error into the residual.
    fn size(&mut self) -> f64 {
        0.0
    }

    fn residual(&mut self, _: &Problem<T>) -> Vec<T> {
        self.state.residual.to_vec()
    }
}

impl<T: Scalar> Matching<T> {
    pub fn run(&mut self, problem: &Problem<T>, max_picks: usize) -> Result<Fit<T>, Error> {
        let fit = self.pursue(problem, max_picks);
        // It is large, and of no use to the next problem.
        self.search.spectrogram = None;
        fit
    }

    fn pursue(&mut self, problem: &Problem<T>, max_picks: usize) -> Result<Fit<T>, Error> {
        // Far past rounding level, so that wrong picks have faded enough to be told from true ones.
        let (goal, mut fit) = (problem.goal, problem.empty_fit());
        let mut aim = Problem { goal: Goal { rounding_unit: goal.rounding_unit / 32.0, ..goal }, ..*problem };
        // BMP's atoms need not be independent, so only the budget bounds their number.
        let limits = Limits { count: goal.budget.min(goal.choices + 1), picks: max_picks };
        let (settled, mut reason) = greedy::pursue(&aim, self, limits, &mut fit.trace)?;
        let problem = Problem { goal: Goal { rounding_unit: goal.rounding_unit, ..settled }, ..*problem };
        for round in 1.. {
            fit.support.clone_from(&self.support);
            fit.coefficients.clear();
            fit.coefficients.extend(self.sums.iter().map(|&sum| narrow::<T>(sum)));
            problem.conclude_as_it_is(reason, &mut fit);

            // If rounding hid a miss of the tolerance, aim a little lower.
            let reached = aim.goal.tolerance.is_some_and(|tolerance| self.state.residual_norm <= tolerance);
            if !reached || fit.termination != Termination::NoAtomHelps || round > 8 {
                break;
            }
            aim.goal.tolerance = Some(self.state.residual_norm * (1.0 - 0.5_f64.powi(9 - round)));
            reason = greedy::extend(&aim, self, limits, &mut fit.trace, &mut |_, _| ())?.unwrap_or(goal.spent);
        }

        Ok(fit)
    }

    /// Takes these directions out of the residual. A group's are orthonormal, so they go one by one.
    fn remove(&mut self, problem: &Problem<T>, members: &[usize]) {
        let (atoms, residual) = (problem.atoms, &mut self.state.residual[..]);
        if let Some(spectrogram) = &mut self.search.spectrogram {
            return spectrogram.remove(atoms, members, residual, &mut self.steps);
        }
        for (&atom, gain) in members.iter().map(|atom| (atom, atoms.gain(*atom))).filter(|(_, gain)| gain.wide() > 0.0)
        {
            self.steps.push(if let Some(matrix) = sparse(problem) {
                let entries = || {
                    std::iter::zip(matrix.column(atom).0, matrix.column(atom).1)
                        .map(|(&row, a)| (row as usize, a.scale(gain)))
                };
                let size: T = narrow(entries().map(|(row, a)| widen(a.conjugate() * residual[row])).sum());
                entries().for_each(|(row, a)| residual[row] -= size * a);
                Step { atom, size, rows: 0..0 }
            } else {
                let rows = atoms.write_span(atom, &mut self.atom);
                let size = vector::dot(&self.atom, &residual[rows.clone()]);
                vector::add_scaled(&mut residual[rows.clone()], -size, &self.atom);
                Step { atom, size, rows }
            });
        }
    }

    /// Adds the steps to the coefficients, and takes their `gain` from ‖r‖².
    fn record(&mut self, gain: f64) {
        for &Step { atom, size, .. } in &self.steps {
            if self.positions[atom] == 0 {
                self.support.push(atom);
                self.sums.push(Complex::default());
                self.positions[atom] = self.sums.len() as u32;
            }
            self.sums[self.positions[atom] as usize - 1] += widen(size);
        }
        self.state.residual_norm = (self.state.residual_norm.powi(2) - gain).max(0.0).sqrt();
        if self.steps[0].rows.len() == self.state.residual.len() || self.state.residual_norm < self.measured_at / 2.0 {
            self.measured_at = vector::norm(&self.state.residual);
            self.state.residual_norm = self.measured_at;
        }
    }
}

fn widen<T: Scalar>(x: T) -> Complex<f64> {
    Complex::new(x.real().wide(), x.imaginary().wide())
}

fn narrow<T: Scalar>(x: Complex<f64>) -> T {
    T::from_parts(Real::narrow(x.re), Real::narrow(x.im))
}
