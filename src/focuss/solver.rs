//! Starts, restarts and the final report, for every kind of FOCUSS.

use rand::SeedableRng;

use super::DiversityMeasure;
use super::descent::Descent;
use super::frontier::Frontier;
use super::guided::{Guided, Reach, Shared};
use super::iterate::Iterate;
use super::objective::{Balance, Objective};
use super::selectors::{Lambda, Settings};
use super::twins::merge_twins;
use crate::fit::Fit;
use crate::kernel::Real;
use crate::kernel::scaling::shifted;
use crate::problem::Problem;
use crate::problem::auto::Milestone;
use crate::pursuit::{Pursuit, Rule};
use crate::random::{Generator, gaussian};
use crate::{Scalar, Termination};

const GUIDED_STEPS: usize = 40;
const GUIDED_RESTARTS: usize = 16;
const DESCENT_STEPS: usize = 2000;

#[derive(Default)]
pub struct Solver<T: Scalar> {
    descent: Descent<T>,
    guided: Guided<T>,
    frontier: Frontier,
    guess: Vec<f64>,
    pilot: Fit<T>,
}

impl<T: Scalar> Solver<T> {
    pub fn run(&mut self, settings: &Settings, problem: &Problem<T>, pursuit: &mut Pursuit<T>, fit: &mut Fit<T>) {
        fit.reset(problem.goal.norm);
        self.frontier.reset(&problem.goal);
        (self.descent.steps, self.guided.steps) = (0, 0);
        match (&settings.measure, settings.lambda) {
            (None, _) => self.search(settings, problem, pursuit, fit),
            (Some(measure), Lambda::Fixed(lambda)) if lambda > 0.0 => {
                self.estimate(settings, &**measure, lambda, problem, fit)
            }
            (Some(measure), _) => self.minimize(settings, &**measure, problem, pursuit, fit),
        }
        fit.trace.iterations = self.descent.steps + self.guided.steps;
    }

    /// The default: ORMP, and then guided starts for as long as a sparser fit may exist.
    fn search(&mut self, settings: &Settings, problem: &Problem<T>, pursuit: &mut Pursuit<T>, fit: &mut Fit<T>) {
        let goal = &problem.goal;
        _ = pursuit.run(problem, Rule::Reduction, &mut self.pilot);
        self.frontier.record(problem, pursuit);
        let (reach, mut rng) = (Reach::new(problem, self.pilot.support.len()), Generator::seed_from_u64(settings.seed));
        let mut shared = Shared { step: &mut self.descent.step, pursuit, frontier: &mut self.frontier };
        let mut is_convincing = |shared: &mut Shared<T>| is_convincing(problem, shared.frontier, shared.pursuit);

        // Beyond a size, one start takes as long as all of them should.
        let work = (problem.atoms.rows() as f64).powi(2) * problem.atoms.count() as f64;
        let restarts = settings.restarts.unwrap_or(GUIDED_RESTARTS.min((2.7e8 / work) as usize));
        let mut convinced = is_convincing(&mut shared) || (!goal.auto && self.pilot.support.len() <= 1);
        let mut confirmations = 0;
        for start in 0..=restarts {
            confirmations = if shared.frontier.take_confirmation(goal) { confirmations + 1 } else { 0 };
            let (best, residual) = shared.frontier.choice(goal);
            let size = best.support.len();
            let plausible = goal.auto
                || 8 * size <= goal.shape.rows
                || size == goal.shape.atoms
                || goal.beyond_chance(size, Milestone { dimensions: size, residual });
            // Starts that keep arriving at the same fit are unlikely to find another.
            if convinced || (plausible && start > 1) || confirmations >= 3 {
                break;
            }
            let noise = match (settings.lambda, goal.tolerance) {
                (Lambda::FromNoise, Some(tolerance)) => tolerance.powi(2) / goal.shape.rows as f64,
                // The residual of a fit that may be an accident says nothing of the noise.
                (Lambda::FromNoise, None) if goal.beyond_chance(size, Milestone { dimensions: size, residual }) => {
                    residual.powi(2) / (goal.shape.rows - size) as f64
                }
                _ => 0.0,
            };
            let guess = guess(settings, problem, start, &mut rng, &mut self.guess);
            let steps = settings.max_iterations.unwrap_or(GUIDED_STEPS);
            convinced = self.guided.run(problem, reach, guess, noise, steps, &mut shared, &mut is_convincing);
            fit.trace.starts = start + 1;
        }
        let otherwise = if self.pilot.termination == Termination::SizeLimit {
            Termination::SizeLimit
        } else {
            Termination::Converged
        };
        self.frontier.conclude(problem, pursuit, otherwise, fit);

        // Among nearly dependent atoms, a residual that was only predicted can disappoint.
        let met = |fit: &Fit<T>| matches!(fit.termination, Termination::ToleranceMet | Termination::ExactFit);
        if !goal.auto && !met(fit) && (met(&self.pilot) || self.pilot.residual < fit.residual) {
            fit.support.clone_from(&self.pilot.support);
            fit.coefficients.clone_from(&self.pilot.coefficients);
            (fit.residual, fit.termination) = (self.pilot.residual, self.pilot.termination);
        }
        let exhausted = self.pilot.termination == Termination::NoAtomHelps;
        if exhausted && fit.termination == otherwise && self.pilot.residual <= fit.residual + goal.rounding(0, 0.0) {
            fit.termination = Termination::NoAtomHelps;
        }
    }

    /// Equation 4: descents until one succeeds, each followed by a refit.
    fn minimize(
        &mut self,
        settings: &Settings,
        measure: &dyn DiversityMeasure,
        problem: &Problem<T>,
        pursuit: &mut Pursuit<T>,
        fit: &mut Fit<T>,
    ) {
        let goal = &problem.goal;
        let allowed = match (settings.lambda, goal.tolerance) {
            (Lambda::FromNoise, Some(tolerance)) => tolerance,
            (Lambda::FromNoise, None) => {
                _ = pursuit.run(problem, Rule::Reduction, &mut self.pilot);
                self.pilot.residual
            }
            _ => 0.0,
        };
        let balance = if allowed > T::EPS.sqrt() * goal.norm { Balance::Residual(allowed) } else { Balance::Exact };
        let (mut rng, mut otherwise, mut leader) =
            (Generator::seed_from_u64(settings.seed), Termination::Converged, None);
        let restarts = settings.restarts.unwrap_or(0);
        for start in 0..=restarts {
            let mut objective = Objective::new(measure, balance, problem);
            let converged = self.descend(settings, problem, &mut objective, start, &mut rng);
            self.frontier.record_iterate(problem, &self.descent.iterate, pursuit);
            if balance != Balance::Exact && pursuit.basis.residual_norm > allowed {
                // The residual jumps when an atom drops out, so no λ may give the one allowed.
                let limit = goal.most_atoms(problem.atoms.rank_bound()).min(if goal.auto {
                    self.descent.iterate.len() + 32
                } else {
                    usize::MAX
                });
                _ = pursuit.complete(problem, Rule::Reduction, limit);
                self.frontier.record(problem, pursuit);
            }
            fit.trace.starts = start + 1;
            let (best, residual) = self.frontier.choice(goal);
            let size = best.support.len();
            if leader.replace((size, residual)) != Some((size, residual)) {
                fit.trace.objective.clone_from(&self.descent.history);
                otherwise = if converged { Termination::Converged } else { Termination::IterationLimit };
            }
            // A failed start ends on as many atoms as it takes to fit any signal at all.
            if start == restarts
                || size == goal.shape.atoms
                || (goal.beyond_chance(size, Milestone { dimensions: size, residual })
                    && !spans_everything(problem, &best.support, pursuit))
            {
                break;
            }
        }
        self.frontier.conclude(problem, pursuit, otherwise, fit);

        // Among nearly dependent atoms, a refit can undo basis pursuit's small norm.
        let mut refitted = Iterate { active: fit.support.clone(), x: fit.coefficients.clone(), magnitudes: Vec::new() };
        refitted.measure();
        let (iterate, l1) = (&self.descent.iterate, |iterate: &Iterate<T>| iterate.magnitudes.iter().sum::<f64>());
        let is_allowed = balance == Balance::Exact && !goal.auto && iterate.len() <= goal.budget;
        if measure.is_l1() && is_allowed && l1(&refitted) > 1.05 * l1(iterate) {
            fit.support.clone_from(&iterate.active);
            fit.coefficients.clone_from(&iterate.x);
            problem.report(otherwise, fit);
        }
    }

    /// Equation 3 at a fixed λ: the lowest of the descents, as it is.
    fn estimate(
        &mut self,
        settings: &Settings,
        measure: &dyn DiversityMeasure,
        lambda: f64,
        problem: &Problem<T>,
        fit: &mut Fit<T>,
    ) {
        let (goal, mut rng) = (&problem.goal, Generator::seed_from_u64(settings.seed));
        let mut objective = Objective::new(measure, Balance::Fixed(lambda), problem);
        let (mut lowest, mut otherwise) = (None, Termination::Converged);
        fit.trace.starts = 1 + settings.restarts.unwrap_or(0);
        for start in 0..fit.trace.starts {
            let mut converged = self.descend(settings, problem, &mut objective, start, &mut rng);
            let iterate = &mut self.descent.iterate;
            // An even split between twins is a saddle point, which the iteration does not leave.
            let merged = merge_twins(problem.atoms, iterate);
            if merged || iterate.len() > goal.budget {
                iterate.measure();
                let mut order = Vec::new();
                iterate.largest(iterate.len(), &mut order);
                order.iter().skip(goal.budget).for_each(|&position| iterate.magnitudes[position] = 0.0);
                iterate.prune(0.0);
                self.descent.resume(problem, &objective);
                converged =
                    self.descent.run(problem, &mut objective, settings.max_iterations.unwrap_or(DESCENT_STEPS), false);
            }
            let standing = self.descent.standing;
            if lowest.is_none_or(|lowest| standing.rise_from::<T>(lowest, &objective, goal.norm).0 < 0.0) {
                lowest = Some(standing);
                fit.support.clone_from(&self.descent.iterate.active);
                fit.coefficients.clone_from(&self.descent.iterate.x);
                fit.trace.objective.clone_from(&self.descent.history);
                otherwise = if converged { Termination::Converged } else { Termination::IterationLimit };
            }
        }
        problem.report(otherwise, fit);
    }

    /// One start of the papers' iteration; true if it converged.
    fn descend(
        &mut self,
        settings: &Settings,
        problem: &Problem<T>,
        objective: &mut Objective,
        start: usize,
        rng: &mut Generator,
    ) -> bool {
        let guess = guess(settings, problem, start, rng, &mut self.guess);
        // The minimum-norm solution is the paper's x₀, and not yet one of its steps.
        let steps = settings.max_iterations.unwrap_or(DESCENT_STEPS) - usize::from(guess.is_some());
        let revive = start > 0 || guess.is_none_or(|guess| guess.iter().all(|&magnitude| magnitude > 0.0));
        self.descent.start(problem, objective, guess);
        self.descent.run(problem, objective, steps, revive)
    }
}

/// A magnitude for each unit atom: the user's for the first start, if any, and random ones later.
fn guess<'a, T: Scalar>(
    settings: &Settings,
    problem: &Problem<T>,
    start: usize,
    rng: &mut Generator,
    out: &'a mut Vec<f64>,
) -> Option<&'a [f64]> {
    let (atoms, goal) = (problem.atoms, &problem.goal);
    out.clear();
    if start > 0 {
        let typical = goal.norm / (atoms.rows() as f64).sqrt();
        out.extend((0..atoms.count()).map(|_| typical * gaussian::<f64>(rng).abs()));
        return Some(out);
    }
    let given = settings.start.as_ref()?.iter().zip(atoms.gains()).enumerate();
    let unit = |(atom, (&magnitude, gain)): (usize, (&f64, &T::Part))| {
        if gain.wide() > 0.0 {
            (shifted(magnitude, atoms.store.shift(atom) - goal.shift) / gain.wide()).min(f64::MAX)
        } else {
            0.0
        }
    };
    out.extend(given.map(unit));
    // A guess on another scale than the signal's still says which atoms are likely.
    let largest = out.iter().fold(0.0, |largest: f64, &magnitude| largest.max(magnitude));
    if largest > 0.0 && !(1e-3..=1e3).contains(&(largest / goal.norm)) {
        out.iter_mut().for_each(|magnitude| *magnitude = *magnitude / largest * goal.norm);
    }
    Some(out)
}

/// Whether the best fit leaves almost nothing, needs each of its atoms, and is no accident.
fn is_convincing<T: Scalar>(problem: &Problem<T>, frontier: &Frontier, pursuit: &mut Pursuit<T>) -> bool {
    let (goal, gap) = (&problem.goal, T::EPS.powf(-0.25).min(1e3));
    let (best, residual) = frontier.choice(goal);
    best.weakest >= gap * residual.max(goal.rounding(0, 0.0))
        && goal.beyond_chance(best.support.len(), Milestone { dimensions: best.support.len(), residual })
        && !spans_everything(problem, &best.support, pursuit)
}

/// Whether the support spans the whole dictionary, as it may when that is rank-deficient.
fn spans_everything<T: Scalar>(problem: &Problem<T>, support: &[usize], pursuit: &mut Pursuit<T>) -> bool {
    if pursuit.basis.support != support {
        pursuit.basis.replace(problem.atoms, support);
    }
    // Atoms from all over the dictionary stand for the rest.
    let count = problem.atoms.count();
    let mut samples = (0..count).step_by(count.div_ceil(61));
    !samples.any(|atom| pursuit.basis.remaining(problem.atoms, atom) > (1e3 * T::EPS).powi(2))
}
