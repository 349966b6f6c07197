//! BMP (equations 1 and 2).

use std::ops::Range;

use num_complex::Complex;

use crate::kernel::{Best, Buffer, Real, refill, scores, vector};
use crate::linalg::cancellation_limit;
use crate::problem::auto::Milestone;
use crate::problem::greedy::{self, Greedy, Limits};
use crate::problem::{Basis, Goal};
use crate::pursuit::Rule;
use crate::pursuit::screened::Screened;
use crate::{Error, Fit, Problem, Scalar, Termination};

/// Atoms per entry of [`Matching::peaks`].
const GROUP: usize = 1024;

#[derive(Default)]
pub struct Matching<T: Scalar> {
    /// Holds the residual; BMP adds no atom to it.
    state: Basis<T>,
    screened: Screened<T>,
    screening: bool,
    /// Aᴴr, unless `screening`.
    correlations: Buffer<T>,
    /// The residual norm when those were last computed rather than updated.
    computed_at: f64,
    /// The best atom of each group, so that a local change needs only a local search.
    peaks: Vec<Best>,
    rewritten: Vec<Range<usize>>,
    atom: Buffer<T>,
    /// For each atom, one more than its position in the support, or zero.
    positions: Vec<u32>,
    support: Vec<usize>,
    /// Double precision, because thousands of small steps may be added to one coefficient.
    sums: Vec<Complex<f64>>,
    /// The last step, which the correlations have yet to follow.
    pending: Option<(usize, T, Range<usize>)>,
    /// The residual norm when it was last measured rather than updated.
    measured_at: f64,
}

impl<T: Scalar> Greedy<T> for Matching<T> {
    fn restart(&mut self, problem: &Problem<T>) {
        self.state.reset(problem.signals, &problem.goal);
        self.support.clear();
        self.sums.clear();
        (self.pending, self.measured_at) = (None, problem.goal.norm);
        refill(&mut self.positions, problem.atoms.count(), 0);
        self.screening = problem.screen.is_some();
        if let Some(screen) = problem.screen {
            self.screened.reset(problem.atoms, screen);
        } else {
            self.correlate(problem, problem.correlations);
        }
    }

    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        self.pending.take().inspect(|last| self.update(problem, last));
        let atom = self.best(problem).ok_or(Termination::NoAtomHelps)?;
        let span = problem.atoms.write_span(atom, &mut self.atom);
        let step = vector::dot(&self.atom, &self.state.residual[span.clone()]);
        if step.power().is_nan() || step.power() <= (4.0 * T::EPS * self.state.residual_norm).powi(2) {
            return Err(Termination::NoAtomHelps);
        } else if self.positions[atom] == 0 && !problem.goal.pays(step.power()) {
            return Err(Termination::PenaltyReached);
        }
        vector::add_scaled(&mut self.state.residual[span.clone()], -step, &self.atom);
        self.state.residual_norm = (self.state.residual_norm.powi(2) - step.power()).max(0.0).sqrt();
        if span.len() == problem.atoms.rows() || self.state.residual_norm < self.measured_at / 2.0 {
            self.measured_at = vector::norm(&self.state.residual);
            self.state.residual_norm = self.measured_at;
        }
        if self.positions[atom] == 0 {
            self.support.push(atom);
            self.sums.push(Complex::default());
            self.positions[atom] = self.sums.len() as u32;
        }
        self.sums[self.positions[atom] as usize - 1] += Complex::new(step.real().wide(), step.imaginary().wide());
        self.pending = Some((atom, step, span));
        Ok(atom)
    }

    fn standing(&self) -> (usize, Milestone) {
        (self.sums.len(), Milestone { dimensions: self.sums.len(), residual: self.state.residual_norm })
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
            fit.coefficients.extend(self.sums.iter().map(|x| T::from_parts(Real::narrow(x.re), Real::narrow(x.im))));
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

    fn correlate(&mut self, problem: &Problem<T>, known: Option<&[T]>) {
        match known {
            Some(known) => self.correlations.assign(known),
            None => problem.atoms.correlate(&self.state.residual, self.correlations.reuse(problem.atoms.stride())),
        }
        self.computed_at = self.state.residual_norm;
        self.peaks.resize(problem.atoms.stride().div_ceil(GROUP), Best::default());
        self.find_peaks(0..problem.atoms.count());
    }

    fn find_peaks(&mut self, atoms: Range<usize>) {
        for group in atoms.start / GROUP..atoms.end.div_ceil(GROUP) {
            let values = &self.correlations[group * GROUP..];
            let best = scores::largest(&values[..GROUP.min(values.len())]);
            self.peaks[group] = Best { index: group * GROUP + best.index, ..best };
        }
    }

    fn best(&mut self, problem: &Problem<T>) -> Option<usize> {
        if self.screening
            && let Some(screen) = problem.screen
        {
            if let Ok(best) = self.screened.best(problem.atoms, screen, Rule::Correlation, &mut self.state) {
                return best;
            }
            self.screening = false;
            self.correlate(problem, None);
        }
        let best =
            self.peaks.iter().fold(Best::default(), |best, &peak| if peak.score > best.score { peak } else { best });
        let updated = problem.gram.is_some() && self.computed_at != self.state.residual_norm;
        if updated && best.score < cancellation_limit::<T>() * self.computed_at.powi(2) {
            self.correlate(problem, None);
            return self.best(problem);
        }
        (best.score > 0.0).then_some(best.index)
    }

    /// Brings the correlations up to date after a step along an atom that covers `span`.
    fn update(&mut self, problem: &Problem<T>, (atom, step, span): &(usize, T, Range<usize>)) {
        if let Some(gram) = problem.gram {
            vector::add_scaled(&mut self.correlations, -*step, gram.column(*atom));
            self.find_peaks(0..problem.atoms.count());
        } else if !self.screening {
            problem.atoms.correlate_near(
                &self.state.residual,
                span.clone(),
                &mut self.correlations,
                &mut self.rewritten,
            );
            (0..self.rewritten.len()).for_each(|index| self.find_peaks(self.rewritten[index].clone()));
        }
    }
}
