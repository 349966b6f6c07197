//! Equations 3 and 4 of Kreutz-Delgado and Rao: the best of several descents, and its report.

use rand::SeedableRng;

use super::DiversityMeasure;
use super::descent::Descent;
use super::iterate::largest;
use super::objective::{Balance, Objective};
use super::proposals::Proposals;
use super::reweighting::Reweighting;
use super::settings::Settings;
use super::shortlist::Shortlist;
use crate::fit::Trace;
use crate::kernel::scaling::shifted;
use crate::problem::{Basis, Goal};
use crate::pursuit::{Pursuit, Rule};
use crate::random::Generator;
use crate::{Error, Fit, Problem, Scalar, Termination, lasso, local};

const STEPS: usize = 2000;

/// Equation 4, with a residual of `allowed`, and then a refit.
pub fn within<T: Scalar>(
    allowed: f64,
    measure: &dyn DiversityMeasure,
    settings: &Settings,
    problem: &Problem<T>,
) -> Result<Fit<T>, Error> {
    let (goal, steps) = (&problem.goal, settings.max_iterations.unwrap_or(STEPS));
    let allowed = Some(allowed).filter(|&allowed| allowed > T::EPS.sqrt() * goal.norm);
    if !measure.is_l1() {
        let objective = Objective::new(measure, allowed.map_or(Balance::Exact, Balance::Residual), goal);
        let mut descent = Descent::new(problem, objective);
        return best_refit(settings, problem, allowed, &mut |state, guess| descent.run(state, guess, steps));
    }
    let mut minimum = least_l1(None, settings, &Problem { goal: Goal { tolerance: allowed, ..*goal }, ..*problem })?;
    let once = Settings { restarts: None, ..settings.clone() };
    let refitted = best_refit(&once, problem, allowed, &mut |_, _| Ok(minimum.clone()))?;
    // Among nearly dependent atoms, a refit can undo basis pursuit's small norm.
    let l1 = |fit: &Fit<T>| problem.magnitudes(fit).iter().sum::<f64>();
    let is_allowed = allowed.is_none() && !goal.auto && problem.count(&minimum.support) <= goal.budget;
    problem.report(minimum.termination, &mut minimum);
    Ok(if is_allowed && l1(&refitted) > 1.05 * l1(&minimum) { minimum } else { refitted })
}

/// Equation 3: the lowest of the descents, as it is.
pub fn penalized<T: Scalar>(
    lambda: f64,
    measure: &dyn DiversityMeasure,
    settings: &Settings,
    problem: &Problem<T>,
) -> Result<Fit<T>, Error> {
    let (goal, steps, lambda) = (&problem.goal, settings.max_iterations.unwrap_or(STEPS), lambda.min(f64::MAX));
    if lambda == 0.0 {
        let exact = Goal { tolerance: None, to_rounding: false, auto: false, penalty: None, ..*goal };
        let mut fit = within(0.0, measure, settings, &Problem { goal: exact, ..*problem })?;
        problem.report(fit.termination, &mut fit);
        return Ok(fit);
    } else if measure.is_l1() {
        return least_l1(Some(lambda), settings, problem);
    }
    let mut descent = Descent::new(problem, Objective::new(measure, Balance::Fixed(lambda), goal));
    let (mut fit, mut rng, mut lowest) = (problem.empty_fit(), Generator::seed_from_u64(settings.seed), None);
    let starts = 1 + settings.restarts.unwrap_or(0);
    problem.scratch(|state: &mut Reweighting<T>| {
        state.steps = 0;
        for start in 0..starts {
            let mut end = descent.run(state, settings.guess(problem, start, &mut rng).as_deref(), steps)?;
            if state.iterate.candidates.len() > goal.budget {
                keep_largest(&mut state.iterate.magnitudes, goal.budget);
                end = descent.resume(state, steps)?;
            }
            let Descent { standing, objective, .. } = &descent;
            if lowest.is_none_or(|lowest| standing.rise_from::<T>(lowest, objective, goal.norm).0 < 0.0) {
                (lowest, fit) = (Some(*standing), end);
            }
        }
        (fit.trace.starts, fit.trace.iterations) = (starts, state.steps);
        problem.conclude_as_it_is(fit.termination, &mut fit);
        Ok(fit)
    })
}

/// ℓ1 is convex, so one run of the Lasso's solver finds its minimum. A guess changes nothing.
fn least_l1<T: Scalar>(lambda: Option<f64>, settings: &Settings, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    let over = |magnitudes: Option<Vec<f64>>| {
        let allowed = magnitudes.map(|magnitudes| Vec::from_iter(magnitudes.iter().map(|&x| x > 0.0)));
        lasso::unit_l1(problem, lambda.map(|lambda| lambda / 2.0), allowed.as_deref(), settings.max_iterations)
    };
    let mut fit = over(None)?;
    if lambda.is_some() && problem.count(&fit.support) > problem.goal.budget {
        let mut magnitudes = problem.magnitudes(&fit);
        keep_largest(&mut magnitudes, problem.goal.budget);
        fit = over(Some(magnitudes))?;
    }
    let l1 = shifted(problem.magnitudes(&fit).iter().sum(), problem.goal.shift);
    let misfit = shifted(fit.residual, problem.goal.shift).powi(2);
    fit.trace.objective = vec![lambda.map_or(l1, |lambda| misfit + lambda * l1)];
    // Equation 3 is twice the Lasso's objective.
    (fit.trace.gap, fit.trace.penalty) = (lambda.and(fit.trace.gap).map(|gap| 2.0 * gap), None);
    Ok(fit)
}

fn keep_largest(magnitudes: &mut [f64], count: usize) {
    largest(magnitudes, usize::MAX).into_iter().skip(count).for_each(|position| magnitudes[position] = 0.0);
}

/// One start from a guess.
type Start<'a, T> = &'a mut dyn FnMut(&mut Reweighting<T>, Option<&[f64]>) -> Result<Fit<T>, Error>;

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
            let end = descend(state, settings.guess(problem, start, &mut rng).as_deref())?;
            let ranked = largest(&problem.magnitudes(&end), problem.count(&end.support));
            (fit.trace.starts, fit.trace.iterations) = (start + 1, end.trace.iterations);
            if let Some(thinned) = local::thin(problem, &ranked)? {
                return Ok(Fit { trace: Trace { objective: end.trace.objective, ..fit.trace }, ..thinned });
            }
            fit_first(problem, &ranked, &mut pursuit.basis);
            list.record(problem, &mut pursuit.basis);
            if allowed.is_some_and(|allowed| pursuit.basis.residual_norm > allowed) {
                // The residual jumps when an atom drops out, so no λ may give the one allowed.
                let most = goal.most_atoms(goal.freedom.min(goal.choices));
                pursuit.complete(
                    problem,
                    Rule::Reduction,
                    if goal.auto { most.min(ranked.len() + 32) } else { most },
                )?;
                list.record(problem, &mut pursuit.basis);
            }
            // Without a measure to honour, swaps may join a source that was split between neighbours.
            if settings.measure.is_none() && list.choice(goal).count < ranked.len() {
                Proposals::new(problem, None, Rule::Reduction, pursuit).polish(&mut list)?;
            }
            let best = list.choice(goal);
            if leader.replace((best.count, best.fit.residual)) != Some((best.count, best.fit.residual)) {
                let is_cut_short = end.termination == Termination::IterationLimit;
                fit.termination = if is_cut_short { end.termination } else { Termination::Converged };
                fit.trace.objective = end.trace.objective;
            }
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
        if basis.len() >= most
            || (goal.auto && count >= goal.most_atoms(goal.choices))
            || (basis.len() >= AMPLE && is_enough)
        {
            break;
        }
        basis.push_all(problem.atoms, problem.members(candidate));
    }
}
