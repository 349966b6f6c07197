//! BMP (equations 1 and 2).

use std::ops::Range;

use num_complex::Complex;

use super::milestones::Milestones;
use super::screened::Screened;
use super::{Basis, Problem, Rule, cancellation_limit};
use crate::fit::Fit;
use crate::goal::{Goal, Review};
use crate::kernel::{Best, Buffer, Real, refill, scores, vector};
use crate::{Scalar, Termination};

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
    /// Double precision, because thousands of small steps may be added to one coefficient.
    sums: Vec<Complex<f64>>,
    milestones: Milestones,
    /// The pursuit pauses after this many picks.
    last_pick: usize,
}

impl<T: Scalar> Matching<T> {
    /// `correlations` is Aᴴb, if the caller has it.
    pub fn run(
        &mut self,
        problem: &Problem<T>,
        correlations: Option<&[T]>,
        max_picks: Option<usize>,
        fit: &mut Fit<T>,
    ) {
        let mut problem = *problem;
        let max_picks = max_picks.unwrap_or(10_000 + 20 * problem.goal.budget.min(problem.atoms.rows()));
        // BMP's atoms need not be independent, so only the budget bounds their number.
        let mut checkpoint = problem.goal.first_checkpoint(problem.atoms.count() + 1);
        self.last_pick = usize::MAX;
        'start: loop {
            self.start(&problem, correlations, fit);
            let mut goal = problem.goal;
            for round in 1.. {
                let stopped = self.extend(&problem, &goal, checkpoint, max_picks, fit);
                if goal.auto {
                    match self.milestones.review(&goal, stopped.is_none()) {
                        Review::Continue(next) => checkpoint = next,
                        Review::Settle(settled) => {
                            (problem.goal, self.last_pick) = (settled, self.milestones.picks_for(settled.budget));
                            continue 'start;
                        }
                    }
                } else if self.conclude(&problem, stopped, round, &mut goal, fit) {
                    return;
                }
            }
        }
    }

    fn start(&mut self, problem: &Problem<T>, correlations: Option<&[T]>, fit: &mut Fit<T>) {
        fit.reset(problem.goal.norm);
        self.state.reset(problem);
        self.sums.clear();
        self.milestones.reset(problem.goal.norm);
        refill(&mut self.positions, problem.atoms.count(), 0);
        self.screening = problem.screen.is_some();
        if let Some(screen) = problem.screen {
            self.screened.reset(problem.atoms, screen);
        } else {
            self.correlate(problem, correlations);
        }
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

    /// Picks until `limit` atoms are distinct, or says why it stopped short.
    fn extend(
        &mut self,
        problem: &Problem<T>,
        goal: &Goal,
        limit: usize,
        max_picks: usize,
        fit: &mut Fit<T>,
    ) -> Option<Termination> {
        // Past rounding level, so that wrong picks have faded enough to be told from true ones.
        let target = goal.tolerance.unwrap_or(0.0).max(goal.rounding(0, 0.0) / 16.0);
        let (mut last, mut measured_at) = (None, self.state.residual_norm);
        while self.state.residual_norm > target {
            if self.sums.len() >= limit || fit.trace.picks.len() >= self.last_pick {
                last.filter(|_| goal.auto).inspect(|last| self.update(problem, last));
                return None;
            } else if fit.trace.picks.len() >= max_picks {
                return Some(Termination::IterationLimit);
            }
            last.inspect(|last| self.update(problem, last));
            let Some(atom) = self.best(problem) else { break };
            let span = problem.atoms.write_span(atom, &mut self.atom);
            let step = vector::dot(&self.atom, &self.state.residual[span.clone()]);
            if step.power().is_nan() || step.power() <= (4.0 * T::EPS * self.state.residual_norm).powi(2) {
                break;
            }
            vector::add_scaled(&mut self.state.residual[span.clone()], -step, &self.atom);
            self.state.residual_norm = (self.state.residual_norm.powi(2) - step.power()).max(0.0).sqrt();
            if span.len() == problem.atoms.rows() || self.state.residual_norm < measured_at / 2.0 {
                measured_at = vector::norm(&self.state.residual);
                self.state.residual_norm = measured_at;
            }
            self.record(atom, step, fit);
            last = Some((atom, step, span));
        }
        Some(Termination::NoAtomHelps)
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

    fn record(&mut self, atom: usize, step: T, fit: &mut Fit<T>) {
        if self.positions[atom] == 0 {
            self.sums.push(Complex::default());
            self.positions[atom] = self.sums.len() as u32;
        }
        self.sums[self.positions[atom] as usize - 1] += Complex::new(step.real().wide(), step.imaginary().wide());
        fit.trace.picks.push(atom);
        fit.trace.residuals.push(self.state.residual_norm);
        self.milestones.note(self.sums.len(), fit.trace.picks.len(), self.state.residual_norm);
    }

    /// Reports the fit without its passengers. If rounding hid a miss of the tolerance, aims a
    /// little lower and returns false instead.
    fn conclude(
        &mut self,
        problem: &Problem<T>,
        stopped: Option<Termination>,
        round: u32,
        aim: &mut Goal,
        fit: &mut Fit<T>,
    ) -> bool {
        let goal = &problem.goal;
        let size = self.sums.iter().map(Complex::norm_sqr).sum::<f64>().sqrt();
        fit.support.clear();
        fit.coefficients.clear();
        let mut seen = 0;
        for &atom in &fit.trace.picks {
            if self.positions[atom] as usize == seen + 1 {
                if self.sums[seen].norm_sqr() > goal.rounding(0, size).powi(2) {
                    fit.support.push(atom);
                    fit.coefficients
                        .push(T::from_parts(Real::narrow(self.sums[seen].re), Real::narrow(self.sums[seen].im)));
                }
                seen += 1;
            }
        }
        fit.residual = problem.atoms.residual(problem.signals, &fit.support, &fit.coefficients, &mut self.atom);
        fit.termination = goal.verdict(fit.residual, fit.support.len(), size, stopped.unwrap_or(goal.spent));

        let reached = aim.tolerance.is_some_and(|tolerance| self.state.residual_norm <= tolerance);
        if !reached || fit.termination != Termination::NoAtomHelps || round > 8 {
            return true;
        }
        aim.tolerance = Some(self.state.residual_norm * (1.0 - 0.5_f64.powi(9 - round as i32)));
        if !self.screening {
            self.correlate(problem, None);
        }
        false
    }
}
