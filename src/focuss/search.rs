//! The default search: ORMP, then starts that each propose supports by reweighting, thin them out by
//! backward elimination and improve them by swaps, for as long as a better fit may exist.

use std::collections::{HashMap, HashSet};

use rand::SeedableRng;

use super::bayes::Learning;
use super::iterate::{Iterate, largest};
use super::reweighting::Reweighting;
use super::settings::Settings;
use super::shortlist::{Entry, Shortlist};
use super::smoothed::Smoothed;
use super::subspace::principal_components;
use super::swaps::Swaps;
use crate::kernel::vector;
use crate::problem::{Goal, Shape};
use crate::pursuit::{Pursuit, Rule};
use crate::random::{Generator, gaussian};
use crate::{Error, Fit, Problem, Scalar, Termination, local, plan};

const STEPS: usize = 40;
/// A smoothed start ends after this many steps if the best fit is already too good for chance.
const ENOUGH_STEPS: usize = 18;
/// Among correlated atoms, this many starts are Bayesian.
const BAYESIAN_STARTS: usize = 3;
/// The most supports that one start improves by swaps.
const MOST_POLISHED: usize = 24;

/// Whether the smoothed steps regularize.
#[derive(Clone, Copy, PartialEq)]
pub enum Noise {
    Ignored,
    Allowed,
}

pub fn run<T: Scalar>(settings: &Settings, noise: Noise, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    // Short atoms on a long signal need a search only where they overlap.
    let unguided = Settings { start: None, ..settings.clone() };
    if !settings.non_negative
        && let Some(fit) = local::search(problem, &mut |knot| run_whole(&unguided, noise, knot))?
    {
        return Ok(fit);
    }
    run_whole(settings, noise, problem)
}

fn run_whole<T: Scalar>(settings: &Settings, noise: Noise, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    problem.scratch(|(pursuit, state): &mut (Pursuit<T>, Reweighting<T>)| {
        let (goal, mut fit, mut pilot) = (&problem.goal, problem.empty_fit(), Fit::default());
        let rule = if settings.non_negative { Rule::PositiveCorrelation } else { Rule::Reduction };
        pursuit.run(problem, rule, &mut pilot)?;
        let mut best = Shortlist::new(goal, settings.non_negative);
        best.record(problem, &mut pursuit.basis);

        // ORMP's first pick is the best single candidate.
        let is_single = !goal.auto && goal.penalty.is_none() && problem.count(&pilot.support) <= 1;
        if !is_single && !is_convincing(problem, best.choice(goal), pursuit) {
            let components = principal_components(problem, best.choice(goal).fit);
            let swaps = Swaps::new(for_proposals(problem, components.as_deref()), rule);
            let rng = Generator::seed_from_u64(settings.seed);
            let mut search = Search { settings, noise, problem, swaps, pursuit, rng, polished: HashMap::new() };
            state.steps = 0;
            fit.trace.starts = search.improve(&mut best, state)?.max(1);
            fit.trace.iterations = state.steps;
        }
        let is_cut_short = pilot.termination == Termination::SizeLimit;
        let otherwise = if is_cut_short { Termination::SizeLimit } else { Termination::Converged };
        best.conclude(problem, &mut pursuit.basis, otherwise, &mut fit);

        // Among nearly dependent atoms, a residual that was only predicted can disappoint.
        let met = |fit: &Fit<T>| matches!(fit.termination, Termination::ToleranceMet | Termination::ExactFit);
        let cost =
            |fit: &Fit<T>| fit.residual.powi(2) + goal.min_gain.min(f64::MAX) * problem.count(&fit.support) as f64;
        if !goal.auto && !met(&fit) && ((met(&pilot) && goal.penalty.is_none()) || cost(&pilot) < cost(&fit)) {
            return Ok(Fit { trace: fit.trace, ..pilot });
        }
        let is_exhausted = pilot.termination == Termination::NoAtomHelps;
        if is_exhausted && fit.termination == otherwise && pilot.residual <= fit.residual + goal.rounding(0, 0.0) {
            fit.termination = Termination::NoAtomHelps;
        }
        Ok(fit)
    })
}

/// The problem on which supports are proposed. It has no stop, so that elimination gets true atoms
/// to keep in the place of false ones.
fn for_proposals<'a, T: Scalar>(problem: &Problem<'a, T>, components: Option<&'a [T]>) -> Problem<'a, T> {
    let (signals, shape) = (components.unwrap_or(problem.signals), problem.goal.shape);
    let (shape, norm) = (Shape { signals: signals.len() / shape.rows, ..shape }, vector::norm(signals));
    let goal = Goal { shape, norm, tolerance: None, min_gain: 0.0, ..problem.goal };
    Problem { signals, goal, correlations: None, ..*problem }
}

/// Whether the fit leaves almost nothing, needs each of its atoms, and is no accident.
fn is_convincing<T: Scalar>(problem: &Problem<T>, entry: &Entry, pursuit: &mut Pursuit<T>) -> bool {
    let left = entry.fit.residual.max(problem.goal.rounding(0, 0.0));
    entry.weakest >= T::EPS.powf(-0.25).min(1e3) * left && entry.is_sparse(problem, &mut pursuit.basis)
}

struct Search<'a, T: Scalar> {
    settings: &'a Settings,
    noise: Noise,
    problem: &'a Problem<'a, T>,
    /// They hold the problem [for proposals](for_proposals).
    swaps: Swaps<'a, T>,
    pursuit: &'a mut Pursuit<T>,
    rng: Generator,
    /// For the candidates of a support, the atoms that swaps and one more pick have made of it.
    polished: HashMap<Vec<usize>, Vec<usize>>,
}

impl<T: Scalar> Search<'_, T> {
    /// Returns the number of starts.
    fn improve(&mut self, best: &mut Shortlist, state: &mut Reweighting<T>) -> Result<usize, Error> {
        let (problem, goal) = (self.problem, &self.problem.goal);
        self.polish(best)?;
        let leader = best.get(best.choice(goal).count.max(1));
        let leaders = leader.map_or(Vec::new(), |entry| problem.candidates_of(&entry.support));
        let is_crowded =
            4 * leaders.iter().filter(|&&candidate| self.swaps.is_crowded(candidate)).count() > leaders.len();
        let restarts = self.settings.restarts.unwrap_or(plan::focuss::restarts(problem.atoms));
        // ORMP finds so few of atoms that are not alike, and on a large problem a start costs much.
        let is_easy =
            |held: &Entry| 4.0 * (goal.choices as f64).ln() * (held.fit.dimensions as f64) < goal.freedom as f64;
        let is_default = self.settings.restarts.is_none() && self.settings.start.is_none();
        if is_default
            && restarts == 0
            && !is_crowded
            && is_easy(best.choice(goal))
            && best.choice(goal).is_beyond_chance(goal)
        {
            return Ok(0);
        }
        let mut agreements = 0;
        for start in 0..=restarts {
            let held = best.choice(goal).clone();
            let is_plausible = goal.auto
                || 8 * held.fit.dimensions <= goal.freedom
                || held.count == goal.choices
                || held.is_beyond_chance(goal);
            let is_enough = if is_crowded { agreements > 0 || start >= BAYESIAN_STARTS } else { start > 1 };
            // Starts that keep arriving at the same fit are unlikely to find another.
            if (is_plausible && is_enough) || agreements >= 3 || is_convincing(problem, &held, self.pursuit) {
                return Ok(start);
            }
            problem.progress(start as f64 / (restarts + 1) as f64)?;
            let guess = self.settings.guess(problem, start, &mut self.rng);
            let mut own = Shortlist::new(goal, best.non_negative);
            if is_crowded && start < BAYESIAN_STARTS {
                self.start_bayesian(state, guess.as_deref(), &held, &mut own)?;
            } else {
                self.start_smoothed(state, guess.as_deref(), &held, &mut own)?;
            }
            self.polish(&mut own)?;
            let found = problem.candidates_of(&own.choice(goal).support);
            best.merge(goal, own);
            let agrees = [&held, best.choice(goal)].iter().all(|entry| problem.candidates_of(&entry.support) == found);
            agreements = if agrees { agreements + 1 } else { 0 };
        }
        Ok(restarts + 1)
    }

    /// How many candidates fill this many dimensions, within what a basis can hold.
    fn filling(&self, dimensions: usize) -> usize {
        let goal = &self.problem.goal;
        (dimensions.min(Pursuit::capacity(self.problem)) * goal.choices / goal.shape.atoms).clamp(1, goal.choices)
    }

    fn start_bayesian(
        &mut self,
        state: &mut Reweighting<T>,
        guess: Option<&[f64]>,
        held: &Entry,
        own: &mut Shortlist,
    ) -> Result<(), Error> {
        let steps = self.settings.max_iterations.unwrap_or(STEPS);
        let learning = Learning { noise: None, steps, settled: 1e-2, faint: 3e-3, non_negative: own.non_negative };
        learning.run(&self.swaps.problem, state, guess)?;
        let seeds = (3 * held.count + 3).min(self.filling(self.problem.goal.freedom * 5 / 8)).max(held.count);
        self.propose(&state.iterate, &largest(&state.iterate.magnitudes, seeds), held.count, own)
    }

    fn start_smoothed(
        &mut self,
        state: &mut Reweighting<T>,
        guess: Option<&[f64]>,
        held: &Entry,
        own: &mut Shortlist,
    ) -> Result<(), Error> {
        let (problem, goal, proposing) = (self.problem, &self.problem.goal, self.swaps.problem);
        let is_good = held.is_beyond_chance(goal);
        let variance = match (self.noise, goal.tolerance) {
            (Noise::Allowed, Some(tolerance)) => tolerance.powi(2) / goal.freedom as f64,
            // The residual of a fit that may be an accident says nothing of the noise.
            (Noise::Allowed, None) if is_good => {
                held.fit.residual.powi(2) / (goal.freedom - held.fit.dimensions) as f64
            }
            _ => 0.0,
        };
        state.start(&proposing, guess, variance * proposing.goal.shape.signals as f64 / goal.shape.signals as f64);

        let significant = self.filling(goal.freedom / 2).min(2 * held.count + 32);
        let longest = if goal.auto { 0 } else { (2 * held.count).min(self.filling(goal.freedom - 1)).max(held.count) };
        let smoothed = Smoothed {
            steps: self.settings.max_iterations.unwrap_or(STEPS),
            significant,
            non_negative: own.non_negative,
        };
        // Where no fit stands out yet, chance varies the seeds, since each draw is another try.
        let spread = if is_good || goal.auto { 0.0 } else { 0.5 };
        let mut tried = HashSet::new();
        let propose = |iterate: &Iterate<T>, step: usize, last: bool| {
            let vary =
                |x: &f64| if last || spread == 0.0 { *x } else { x * (spread * gaussian::<f64>(&mut self.rng)).exp() };
            let scores = Vec::from_iter(iterate.magnitudes.iter().map(vary));
            let seeds = largest(&scores, if last { significant } else { significant.div_ceil(2) });
            if seeds.iter().any(|seed| !tried.contains(seed)) {
                self.propose(iterate, &seeds, significant.max(longest), own)?;
                tried = HashSet::from_iter(seeds);
            }
            let chosen = own.choice(goal);
            Ok(is_convincing(problem, chosen, self.pursuit)
                || (step == ENOUGH_STEPS && (is_good || chosen.is_beyond_chance(goal))))
        };
        smoothed.run(&proposing, state, propose).map(drop)
    }

    /// Extends the iterate's candidates at the positions `seeds` to `count` by the pursuit, and records that.
    fn propose(
        &mut self,
        iterate: &Iterate<T>,
        seeds: &[usize],
        count: usize,
        own: &mut Shortlist,
    ) -> Result<(), Error> {
        let proposing = &self.swaps.problem;
        self.pursuit.basis.reset(proposing.signals, &proposing.goal);
        for &position in seeds {
            self.pursuit.basis.push_all(proposing.atoms, proposing.members(&iterate.candidates[position]));
        }
        self.pursuit.complete(proposing, self.swaps.rule, count)?;
        if proposing.signals.len() < self.problem.signals.len() {
            self.fit(&self.pursuit.basis.support.clone());
        }
        own.record(self.problem, &mut self.pursuit.basis);
        Ok(())
    }

    /// Makes the basis the fit of the whole signals on these atoms.
    fn fit(&mut self, atoms: &[usize]) {
        self.pursuit.basis.reset(self.problem.signals, &self.problem.goal);
        self.pursuit.basis.push_all(self.problem.atoms, atoms);
    }

    /// Improves the supports around the chosen size, since a better one may change the choice.
    fn polish(&mut self, list: &mut Shortlist) -> Result<(), Error> {
        let (problem, goal, mut seen) = (self.problem, &self.problem.goal, HashSet::new());
        while seen.len() < MOST_POLISHED {
            let chosen = list.choice(goal);
            let fits_anything =
                2 * chosen.fit.dimensions > goal.freedom && goal.shape.atoms > goal.freedom && goal.to_rounding;
            if fits_anything || chosen.fit.dimensions + 2 > goal.freedom || is_convincing(problem, chosen, self.pursuit)
            {
                break;
            }
            let count = chosen.count;
            let is_crowded =
                problem.candidates_of(&chosen.support).into_iter().any(|candidate| self.swaps.is_crowded(candidate));
            let sizes = [count, count.saturating_sub(1), count.saturating_sub(2), count + 1];
            let entries = sizes.into_iter().take(if is_crowded { 4 } else { 1 }).filter_map(|size| list.get(size));
            let mut unseen = entries.map(|entry| (entry, problem.candidates_of(&entry.support)));
            let Some((entry, key)) = unseen.find(|(_, key)| seen.insert(key.clone())) else { break };
            if !self.polished.contains_key(&key) {
                let proposing = self.swaps.problem;
                self.pursuit.basis.reset(proposing.signals, &proposing.goal);
                self.pursuit.basis.push_all(problem.atoms, &entry.support);
                self.swaps.settle(self.pursuit)?;
                let settled = problem.candidates_of(&self.pursuit.basis.support);
                self.pursuit.complete(&proposing, self.swaps.rule, entry.count + 1)?;
                self.polished.extend([key.clone(), settled].map(|key| (key, self.pursuit.basis.support.clone())));
            }
            self.fit(&self.polished[&key].clone());
            list.record(problem, &mut self.pursuit.basis);
        }
        Ok(())
    }
}
