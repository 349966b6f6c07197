//! Least squares on the Lasso's supports, for a refit and for `Stop::Auto`, and the report.

use super::plan;
use super::settings::Settings;
use super::solver::{Solver, Workspace};
use super::stops::ROUGH;
use crate::fit::Fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Real, vector};
use crate::problem::auto::{Milestone, Review};
use crate::problem::{Basis, Goal, Problem};
use crate::{Error, Scalar, Termination, local};

impl<T: Scalar> Solver<'_, T> {
    /// The least-squares fit on the support, which keeps to non-negativity.
    pub fn refitted(&self, aim: f64) -> Result<Fit<T>, Error> {
        let problem = self.problem;
        let (support, mut fit) = (&self.fit.support, problem.empty_fit());
        if support.len() <= problem.goal.freedom && plan::affords_basis(problem, support.len()) {
            problem.refit(support, Termination::Converged, &mut fit);
        } else if support.len() <= problem.goal.freedom && local::applies(problem) {
            fit.coefficients.resize(self.fit.coefficients.len(), T::zero());
            let variances = vec![1.0; support.len()];
            if local::ridge(problem.atoms, support, &variances, problem.signals, 0.0, &mut fit.coefficients) {
                fit.support.clone_from(support);
                problem.conclude_as_it_is(Termination::Converged, &mut fit);
            }
        }
        let has_signs = !self.settings.non_negative || fit.coefficients.iter().all(|x| x.real().wide() > 0.0);
        if has_signs && !fit.support.is_empty() {
            return Ok(fit);
        }
        problem.scratch(|space: &mut Workspace<T>| {
            let plain = Settings { ridge: 0.0, ..self.settings.clone() };
            space.objective.set(&plain, problem);
            space.objective.restrict(&self.fit.support);
            let mut solver = Solver::new(&plain, problem, space);
            solver.start_from(&self.fit);
            solver.progress = (0.0, 0.0);
            solver.solve(0.0, aim)?;
            Ok(solver.fit)
        })
    }

    /// The goal with the budget that `Stop::Auto` chooses, from the least-squares fits along the path.
    pub fn choose_size(&mut self) -> Result<Goal, Error> {
        let (problem, goal) = (self.problem, self.problem.goal);
        let mut milestones = vec![Milestone { dimensions: 0, residual: goal.norm }];
        let (mut pause, most) = (goal.first_checkpoint(goal.choices), goal.most_atoms(goal.choices));
        problem.scratch(|basis: &mut Basis<T>| {
            basis.reset(problem.signals, &goal);
            let mut visit = |solver: &mut Solver<T>| {
                let (count, fit) = (solver.count(), &solver.fit);
                if count < milestones.len() {
                    return Ok(true);
                }
                let mut refitted = None;
                if plan::affords_basis(problem, fit.support.len()) {
                    // Those that came in together are taken from the largest down.
                    let (sizes, present) = (problem.magnitudes(fit), problem.candidates_of(&basis.support));
                    let mut new = problem.candidates_of(&fit.support);
                    new.retain(|candidate| present.binary_search(candidate).is_err());
                    new.sort_by(|&a, &b| sizes[b].total_cmp(&sizes[a]));
                    let stays = |&atom: &usize| sizes[problem.candidate_of(atom)] > 0.0;
                    basis.replace(problem.atoms, &basis.support.iter().copied().filter(stays).collect::<Vec<_>>());
                    for (index, candidate) in new.iter().enumerate() {
                        basis.push_all(problem.atoms, problem.members(candidate));
                        milestones.resize(milestones.len().max(count + 2 + index - new.len()), basis.milestone());
                    }
                } else {
                    let residual = refitted.insert(solver.refitted(ROUGH)?).residual;
                    milestones.resize(count, Milestone { dimensions: 0, residual: f64::INFINITY });
                    milestones.push(Milestone { dimensions: fit.support.len(), residual });
                }
                let mut residual =
                    || refitted.as_ref().map_or_else(|| basis.residual.to_vec(), |fit| problem.residual_of(fit));
                if count >= pause {
                    let Review::Continue(next) = problem.review(milestones.iter().copied(), Some(&mut residual)) else {
                        return Ok(false);
                    };
                    pause = next;
                }
                Ok(count < most)
            };
            self.walk(&Goal { budget: usize::MAX, ..goal }, 0.0, ROUGH * 0.1, Some(&mut visit))?;
            visit(self)
        })?;
        Ok(goal.keeping(goal.best_count(milestones)))
    }

    /// The fit as it is to be returned, with its report.
    pub fn conclude(&mut self, goal: &Goal, reason: Termination, is_last: bool) -> Result<Fit<T>, Error> {
        let (problem, objective, gap) =
            (&Problem { goal: *goal, ..*self.problem }, &self.space.objective, self.certificate.gap);
        let reason = if self.is_exhausted { Termination::IterationLimit } else { reason };
        let refitted = if self.settings.refit { Some(self.refitted(self.aim())?) } else { None };
        let mut fit = if is_last { std::mem::take(&mut self.fit) } else { self.fit.clone() };
        if let Some(refitted) = refitted {
            (fit.support, fit.coefficients) = (refitted.support, refitted.coefficients);
        }
        let size = vector::norm(&fit.coefficients);
        if fit.drop_up_to(goal.rounding(0, size).powi(2)) || self.settings.refit || !self.is_exact {
            problem.report(reason, &mut fit);
        } else {
            fit.termination = goal.verdict(fit.residual, fit.support.len(), size, reason);
        }
        fit.trace.penalty = Some(objective.lambda(self.level, problem));
        let gap = match goal.tolerance {
            Some(_) if goal.penalty.is_none() && self.level > 0.0 => objective.given(gap / self.level, problem),
            _ => shifted(gap, 2 * goal.shift),
        };
        // A gap that extreme scales made incomputable bounds nothing.
        fit.trace.gap = Some(if gap.is_nan() { f64::INFINITY } else { gap });
        Ok(fit)
    }
}
