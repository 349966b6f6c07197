//! Equations 3 and 4 of Kreutz-Delgado and Rao: the best of several descents, and its report.

use rand::SeedableRng;

use super::DiversityMeasure;
use super::descent::Descent;
use super::iterate::largest;
use super::objective::{Balance, Objective};
use super::reweighting::Reweighting;
use super::settings::Settings;
use super::shortlist::Shortlist;
use crate::problem::{Basis, Goal};
use crate::pursuit::{Pursuit, Rule};
use crate::random::Generator;
use crate::{Error, Fit, Problem, Scalar, Termination, local};

const STEPS: usize = 2000;

/// Equation 4, with a residual of `allowed`, and then a refit.
pub fn within<T: Scalar>(
    allowed: f64,
    measure: &dyn DiversityMeasure,
    settings: &Settings,
    problem: &Problem<T>,
) -> Result<Fit<T>, Error> {
    let allowed = Some(allowed).filter(|&allowed| allowed > T::EPS.sqrt() * problem.goal.norm);
    let objective = Objective::new(measure, allowed.map_or(Balance::Exact, Balance::Residual), &problem.goal);
    let mut descent = Descent::new(problem, objective);
    best_refit(settings, problem, allowed, &mut |state, guess| {
        let converged = descent.run(state, guess, settings.max_iterations.unwrap_or(STEPS))?;
        Ok((converged, std::mem::take(&mut descent.history)))
    })
}

/// Equation 3: the lowest of the descents, as it is.
pub fn penalized<T: Scalar>(
    lambda: f64,
    measure: &dyn DiversityMeasure,
    settings: &Settings,
    problem: &Problem<T>,
) -> Result<Fit<T>, Error> {
    let (goal, steps) = (&problem.goal, settings.max_iterations.unwrap_or(STEPS));
    if lambda == 0.0 {
        let exact = Goal { tolerance: None, to_rounding: false, auto: false, penalty: None, ..*goal };
        let mut fit = within(0.0, measure, settings, &Problem { goal: exact, ..*problem })?;
        problem.report(fit.termination, &mut fit);
        return Ok(fit);
    }
    let mut descent = Descent::new(problem, Objective::new(measure, Balance::Fixed(lambda.min(f64::MAX)), goal));
    let (mut fit, mut rng, mut lowest) = (problem.empty_fit(), Generator::seed_from_u64(settings.seed), None);
    fit.trace.starts = 1 + settings.restarts.unwrap_or(0);
    problem.scratch(|state: &mut Reweighting<T>| {
        state.steps = 0;
        for start in 0..fit.trace.starts {
            let mut converged = descent.run(state, settings.guess(problem, start, &mut rng).as_deref(), steps)?;
            if state.iterate.candidates.len() > goal.budget {
                let magnitudes = &mut state.iterate.magnitudes;
                largest(magnitudes, usize::MAX).into_iter().skip(goal.budget).for_each(|at| magnitudes[at] = 0.0);
                converged = descent.resume(state, steps)?;
            }
            if lowest
                .is_none_or(|lowest| descent.standing.rise_from::<T>(lowest, &descent.objective, goal.norm).0 < 0.0)
            {
                lowest = Some(descent.standing);
                fit.support.clone_from(&state.iterate.active);
                fit.coefficients.clone_from(&state.iterate.x);
                fit.trace.objective.clone_from(&descent.history);
                fit.termination = ending(converged);
            }
        }
        fit.trace.iterations = state.steps;
        problem.conclude_as_it_is(fit.termination, &mut fit);
        Ok(fit)
    })
}

/// One start from a guess. Returns whether it converged, and its objective at each step.
type Start<'a, T> = &'a mut dyn FnMut(&mut Reweighting<T>, Option<&[f64]>) -> Result<(bool, Vec<f64>), Error>;

/// Starts until one succeeds, each followed by a refit that leaves at most `allowed`, if that is given.
pub fn best_refit<T: Scalar>(
    settings: &Settings,
    problem: &Problem<T>,
    allowed: Option<f64>,
    descend: Start<T>,
) -> Result<Fit<T>, Error> {
    let (goal, mut fit, mut rng) = (&problem.goal, problem.empty_fit(), Generator::seed_from_u64(settings.seed));
    let (mut list, mut leader, restarts) = (Shortlist::new(goal, false), None, settings.restarts.unwrap_or(0));
    problem.scratch(|(pursuit, state): &mut (Pursuit<T>, Reweighting<T>)| {
        state.steps = 0;
        for start in 0..=restarts {
            let (converged, history) = descend(state, settings.guess(problem, start, &mut rng).as_deref())?;
            let order = largest(&state.iterate.magnitudes, usize::MAX);
            let ranked = Vec::from_iter(order.into_iter().map(|position| state.iterate.candidates[position]));
            if let Some(mut thinned) = local::thin(problem, &ranked)? {
                (thinned.trace.objective, thinned.trace.iterations) = (history, state.steps);
                return Ok(thinned);
            }
            fit_first(problem, &ranked, &mut pursuit.basis);
            list.record(problem, &mut pursuit.basis);
            if allowed.is_some_and(|allowed| pursuit.basis.residual_norm > allowed) {
                // The residual jumps when an atom drops out, so no λ may give the one allowed.
                let limit = if goal.auto { state.iterate.candidates.len() + 32 } else { usize::MAX };
                pursuit.complete(
                    problem,
                    Rule::Reduction,
                    goal.most_atoms(goal.freedom.min(goal.choices)).min(limit),
                )?;
                list.record(problem, &mut pursuit.basis);
            }
            let best = list.choice(goal);
            if leader.replace((best.count, best.fit.residual)) != Some((best.count, best.fit.residual)) {
                (fit.termination, fit.trace.objective) = (ending(converged), history);
            }
            (fit.trace.starts, fit.trace.iterations) = (start + 1, state.steps);
            // A failed start ends on as many atoms as it takes to fit any signal at all.
            if start == restarts || best.count == goal.choices || best.is_sparse(problem, &mut pursuit.basis) {
                break;
            }
        }
        list.conclude(problem, &mut pursuit.basis, fit.termination, &mut fit);
        Ok(fit)
    })
}

/// Makes the basis the fit on as many of the `ranked` candidates as may be needed.
fn fit_first<T: Scalar>(problem: &Problem<T>, ranked: &[usize], basis: &mut Basis<T>) {
    // A long tail of small entries costs much to orthogonalize, only to be eliminated.
    const AMPLE: usize = 256;
    let (goal, most) = (&problem.goal, problem.atoms.rank_bound().min(Pursuit::capacity(problem)));
    let needed = if goal.auto { AMPLE.min(goal.budget) } else { goal.budget }.saturating_mul(4);
    basis.reset(problem.signals, goal);
    for (count, candidate) in ranked.iter().enumerate() {
        let is_enough = count >= needed || goal.is_met(basis.residual_norm, basis.len(), || 0.0);
        if basis.len() >= most || (basis.len() >= AMPLE && is_enough) {
            break;
        }
        basis.push_all(problem.atoms, problem.members(candidate));
    }
}

fn ending(converged: bool) -> Termination {
    if converged { Termination::Converged } else { Termination::IterationLimit }
}
