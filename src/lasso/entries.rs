//! The ways into the solver: for [`Lasso`](super::Lasso), for its path, and for other selectors.

use num_complex::Complex;

use super::settings::Settings;
use super::solver::{Solver, Workspace};
use crate::dictionary::Twins;
use crate::error::require;
use crate::fit::Fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Real, vector};
use crate::problem::{Goal, Problem};
use crate::{Error, Scalar, Termination};

fn with_solver<T: Scalar, R>(
    settings: &Settings,
    problem: &Problem<T>,
    work: impl FnOnce(&mut Solver<T>) -> Result<R, Error>,
) -> Result<R, Error> {
    if let (Some(groups), Some(weights)) = (problem.groups, &settings.weights) {
        for (atom, weight) in weights.iter().enumerate() {
            let first = groups.members(groups.of(atom))[0];
            let value = format_args!("{weight} for atom {atom} and {} for atom {first}", weights[first]);
            require(*weight == weights[first], "a weight", value, "the same throughout a group")?;
        }
    }
    // A ridge makes twins share their coefficient, and the engine has dealt with those of unit atoms.
    let kind = if settings.non_negative { Twins::PositiveMultiples } else { Twins::Multiples };
    let has_ties = settings.ridge == 0.0 && !settings.on_unit_atoms && problem.groups.is_none();
    let twins = if has_ties { problem.atoms.store.twins(kind)? } else { &[] };
    problem.scratch(|space: &mut Workspace<T>| {
        space.objective.set(settings, problem);
        space.objective.bar_twins(twins);
        work(&mut Solver::new(settings, problem, space))
    })
}

/// The point of the path that the problem's goal asks for.
pub fn solve<T: Scalar>(settings: &Settings, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    if super::plan::may_leap(problem)
        && let Some(fit) = with_solver(settings, problem, |solver| solver.leap())?
    {
        return Ok(fit);
    }
    let goal =
        if problem.goal.auto { with_solver(settings, problem, |solver| solver.choose_size())? } else { problem.goal };
    with_solver(settings, problem, |solver| {
        warm_up(solver);
        let reason = solver.reach(&goal, None)?;
        solver.conclude(&goal, reason, true)
    })
}

/// The solutions for the `penalties` or, without any, each knot of the path and its end.
pub fn path<T: Scalar>(
    settings: &Settings,
    problem: &Problem<T>,
    penalties: Option<&[f64]>,
) -> Result<Vec<Fit<T>>, Error> {
    let goal =
        if problem.goal.auto { with_solver(settings, problem, |solver| solver.choose_size())? } else { problem.goal };
    with_solver(settings, problem, |solver| {
        let (mut fits, unstopped) = (Vec::new(), Goal { budget: usize::MAX, ..goal });
        let Some(penalties) = penalties else {
            let mut visit = |solver: &mut Solver<T>| {
                fits.push(solver.conclude(&unstopped, Termination::Converged, false)?);
                solver.began = solver.fit.trace.iterations;
                Ok(true)
            };
            let reason = solver.reach(&goal, Some(&mut visit))?;
            let end = solver.conclude(&goal, reason, false)?;
            let is_before_end = |fit: &Fit<T>| fit.trace.penalty > end.trace.penalty.map(|end| end * (1.0 + 1e-12));
            fits.retain(is_before_end);
            // Rounding errors can announce a knot twice.
            fits.dedup_by_key(|fit| fit.trace.penalty);
            fits.push(end);
            return Ok(fits);
        };
        let mut order = Vec::from_iter(0..penalties.len());
        order.sort_by(|&a, &b| penalties[b].total_cmp(&penalties[a]));
        fits.resize_with(order.len(), Fit::default);
        warm_up(solver);
        for (done, &index) in order.iter().enumerate() {
            let goal = goal.penalized(penalties[index]);
            (solver.progress.1, solver.is_exhausted) = (((order.len() - done) as f64).recip(), false);
            solver.began = solver.fit.trace.iterations;
            let reason = solver.reach(&goal, None)?;
            fits[index] = solver.conclude(&goal, reason, false)?;
        }
        Ok(fits)
    })
}

/// Takes up the caller's start, if it explains anything.
fn warm_up<T: Scalar>(solver: &mut Solver<T>) {
    let (problem, atoms) = (solver.problem, solver.problem.atoms);
    let Some(start) = solver.settings.start.as_ref().filter(|_| problem.goal.penalty.is_some()) else { return };
    let (objective, mut fit) = (&solver.space.objective, Fit::default());
    fit.support.extend((0..atoms.count()).filter(|&atom| objective.prices[atom].wide().is_finite()));
    for given in start.chunks(atoms.count()).cycle().take(problem.goal.shape.signals) {
        let scaled = |(atom, x): (usize, &Complex<f64>)| {
            let re = if objective.non_negative { x.re.max(0.0) } else { x.re };
            let base = atoms.store.reduced().map_or(atoms.store, |reduced| &reduced.base);
            let [re, im] = [re, x.im].map(|x| Real::narrow(shifted(x, base.shift(atom) - problem.goal.shift)));
            T::from_parts(re, im)
        };
        let mut x: Vec<T> = given.iter().enumerate().map(scaled).collect();
        atoms.store.reduced().inspect(|reduced| reduced.to_working(&mut x));
        fit.coefficients.extend(fit.support.iter().map(|&atom| x[atom].unscale(atoms.gain(atom))));
    }
    fit.drop_up_to(0.0);
    let is_sane = vector::norm(&fit.coefficients) < problem.goal.norm / T::EPS.sqrt();
    if is_sane && vector::norm(&problem.residual_of(&fit)) < problem.goal.norm {
        solver.start_from(&fit);
    }
}

/// ℓ1 on the coefficients of the unit atoms, for those candidates that are `allowed`. With a `lambda` it
/// minimizes ½‖r‖² + λ‖x‖₁, and without one ‖x‖₁ within the goal's tolerance. There is no budget.
pub fn unit_l1<T: Scalar>(
    problem: &Problem<T>,
    lambda: Option<f64>,
    allowed: Option<&[bool]>,
    max_iterations: Option<usize>,
) -> Result<Fit<T>, Error> {
    let weight = |allowed: &[bool], atom| if allowed[problem.candidate_of(atom)] { 1.0 } else { f64::INFINITY };
    let weights = allowed.map(|allowed| (0..problem.atoms.count()).map(|atom| weight(allowed, atom)).collect());
    let mut settings = Settings { weights, on_unit_atoms: true, ..Settings::default() };
    settings.max_iterations = max_iterations.unwrap_or(settings.max_iterations);
    let tolerance = problem.goal.tolerance.filter(|_| lambda.is_none());
    let goal = Goal { penalty: lambda, tolerance, budget: usize::MAX, auto: false, ..problem.goal };
    let mut fit = solve(&settings, &Problem { goal, ..*problem })?;
    let otherwise =
        if fit.termination == Termination::IterationLimit { fit.termination } else { Termination::Converged };
    problem.report(otherwise, &mut fit);
    Ok(fit)
}

/// Non-negative least squares on a problem that has a table, with the picks of non-negative MMP.
pub fn non_negative_pursuit<T: Scalar>(problem: &Problem<T>) -> Result<Fit<T>, Error> {
    let settings = Settings { non_negative: true, on_unit_atoms: true, ..Settings::default() };
    with_solver(&settings, problem, |solver| {
        (solver.space.whole.picks, solver.insists) = (Some(Vec::new()), true);
        solver.solve(0.0, 0.0)?;
        let (mut fit, mut energy) =
            (solver.conclude(&problem.goal, Termination::NoAtomHelps, true)?, problem.goal.norm.powi(2));
        for (atom, gain) in solver.space.whole.picks.take().into_iter().flatten() {
            energy -= gain;
            fit.trace.picks.push(atom);
            fit.trace.residuals.push(energy.max(0.0).sqrt().max(fit.residual));
        }
        // Refinement on the true residual may have brought in more.
        let mut picked = fit.trace.picks.clone();
        picked.sort_unstable();
        fit.trace.picks.extend(fit.support.iter().filter(|atom| picked.binary_search(atom).is_err()));
        fit.trace.residuals.truncate(fit.trace.picks.len().max(1));
        fit.trace.residuals.resize(fit.trace.picks.len() + 1, fit.residual);
        (fit.trace.iterations, fit.trace.gap, fit.trace.penalty) = (0, None, None);
        Ok(fit)
    })
}
