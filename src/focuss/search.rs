//! The default search: ORMP, then starts that each propose supports by reweighting, for as long as
//! a better fit may exist.

use rand::SeedableRng;

use super::bayes::Learning;
use super::iterate::Iterate;
use super::proposals::Proposals;
use super::reweighting::Reweighting;
use super::settings::Settings;
use super::shortlist::{Entry, Shortlist, cost};
use super::smoothed::Smoothed;
use super::subspace::principal_components;
use crate::kernel::vector;
use crate::pursuit::Pursuit;
use crate::random::{Generator, gaussian};
use crate::{Error, Fit, Problem, Scalar, Termination, local, plan};

const STEPS: usize = 40;
/// A smoothed start ends after this many steps if the best fit is already too good for chance.
const ENOUGH_STEPS: usize = 18;
/// Among correlated atoms, this many starts are Bayesian.
const BAYESIAN_STARTS: usize = 3;

/// Whether the smoothed steps regularize.
#[derive(Clone, Copy, PartialEq)]
pub enum Noise {
    Ignored,
    Allowed,
}

pub fn run<T: Scalar>(settings: &Settings, noise: Noise, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    // Short atoms on a long signal need a search only where they overlap.
    let unguided = Settings { start: None, ..settings.clone() };
    if let Some(fit) = local::search(problem, settings.rule(), &mut |knot| run_whole(&unguided, noise, knot))? {
        return Ok(fit);
    }
    run_whole(settings, noise, problem)
}

fn run_whole<T: Scalar>(settings: &Settings, noise: Noise, problem: &Problem<T>) -> Result<Fit<T>, Error> {
    problem.scratch(|(pursuit, state): &mut (Pursuit<T>, Reweighting<T>)| {
        let (goal, mut fit, mut pilot) = (&problem.goal, problem.empty_fit(), None);
        let rule = settings.rule();
        let mut best = Shortlist::new(goal, settings.non_negative);

        // In white noise, a pursuit of a few components may do for one of many snapshots.
        let mut components = goal.auto.then(|| principal_components(problem, best.choice(goal).fit)).flatten();
        if components.is_none()
            || !Proposals::new(problem, components.as_deref(), rule, pursuit).pursue_components(&mut best)?
        {
            pursuit.run(problem, rule, pilot.insert(Fit::default()))?;
            best.record(problem, &mut pursuit.basis);
            components = None;
        }

        // ORMP's first pick is the best single candidate.
        let is_single = !goal.auto && pilot.as_ref().is_some_and(|pilot| problem.count(&pilot.support) <= 1);
        if (!is_single || goal.penalty.is_some()) && !best.choice(goal).is_convincing(problem, &mut pursuit.basis) {
            let components = components.or_else(|| principal_components(problem, best.choice(goal).fit));
            let proposals = Proposals::new(problem, components.as_deref(), rule, pursuit);
            let mut search = Search { settings, noise, proposals, rng: Generator::seed_from_u64(settings.seed) };
            state.steps = 0;
            fit.trace.starts = search.improve(&mut best, state)?.max(1);
            fit.trace.iterations = state.steps;
        }
        let is_cut_short = pilot.as_ref().is_some_and(|pilot| pilot.termination == Termination::SizeLimit);
        let otherwise = if is_cut_short { Termination::SizeLimit } else { Termination::Converged };
        best.conclude(problem, &mut pursuit.basis, otherwise, &mut fit);
        Ok(match pilot {
            Some(pilot) if !goal.auto => no_worse_than(pilot, fit, problem),
            _ => fit,
        })
    })
}

/// Among nearly dependent atoms, a residual that was only predicted can disappoint.
fn no_worse_than<T: Scalar>(pilot: Fit<T>, fit: Fit<T>, problem: &Problem<T>) -> Fit<T> {
    let goal = &problem.goal;
    let met = |fit: &Fit<T>| matches!(fit.termination, Termination::ToleranceMet | Termination::ExactFit);
    let cost = |fit: &Fit<T>| cost(goal, fit.residual, problem.count(&fit.support));
    // Once the pursuit has spanned the dictionary, large coefficients can only gain from rounding error.
    let is_exhausted = pilot.termination == Termination::NoAtomHelps
        && matches!(fit.termination, Termination::Converged | Termination::NoAtomHelps)
        && pilot.residual <= fit.residual + goal.rounding(0, 0.0) + 16.0 * T::EPS * vector::norm(&fit.coefficients);
    let is_worse = !met(&fit) && ((met(&pilot) && goal.penalty.is_none()) || cost(&pilot) < cost(&fit));
    if is_worse || (is_exhausted && pilot.support.len() <= fit.support.len()) {
        Fit { trace: fit.trace, ..pilot }
    } else if is_exhausted {
        Fit { termination: Termination::NoAtomHelps, ..fit }
    } else {
        fit
    }
}

struct Search<'a, T: Scalar> {
    settings: &'a Settings,
    noise: Noise,
    proposals: Proposals<'a, T>,
    rng: Generator,
}

impl<T: Scalar> Search<'_, T> {
    /// Returns the number of starts.
    fn improve(&mut self, best: &mut Shortlist, state: &mut Reweighting<T>) -> Result<usize, Error> {
        let problem = self.proposals.problem;
        let goal = &problem.goal;
        self.proposals.polish(best)?;
        let is_crowded = best.get(best.choice(goal).count.max(1)).is_some_and(|entry| self.proposals.is_crowded(entry));
        let usual = plan::focuss::restarts(goal.shape.rows, goal.shape.atoms);
        if self.needs_no_start(best.choice(goal), is_crowded, usual == 0) {
            return Ok(0);
        }
        let (restarts, mut agreements) = (self.settings.restarts.unwrap_or(usual), 0);
        for start in 0..=restarts {
            let held = best.choice(goal).clone();
            let is_plausible = goal.auto
                || 8 * held.fit.dimensions <= goal.freedom
                || held.count == goal.choices
                || held.is_beyond_chance(goal);
            let is_enough = if is_crowded { agreements > 0 || start >= BAYESIAN_STARTS } else { start > 1 };
            // Starts that keep arriving at the same fit are unlikely to find another.
            if (is_plausible && is_enough) || agreements >= 3 || self.proposals.is_convincing(&held) {
                return Ok(start);
            }
            problem.progress(start as f64 / (restarts + 1) as f64)?;
            let guess = self.settings.guess(&problem, start, &mut self.rng);
            let mut own = Shortlist::new(goal, best.non_negative);
            if is_crowded && start < BAYESIAN_STARTS {
                self.start_bayesian(state, guess.as_deref(), &held, &mut own)?;
            } else {
                self.start_smoothed(state, guess.as_deref(), &held, &mut own)?;
            }
            self.proposals.polish(&mut own)?;
            let found = problem.candidates_of(&own.choice(goal).support);
            best.merge(goal, own);
            let agrees = [&held, best.choice(goal)].iter().all(|entry| problem.candidates_of(&entry.support) == found);
            agreements = if agrees { agreements + 1 } else { 0 };
        }
        Ok(restarts + 1)
    }

    /// Whether the pursuit and swaps have done all that a start could.
    fn needs_no_start(&self, held: &Entry, is_crowded: bool, is_large: bool) -> bool {
        let (goal, settings) = (self.proposals.problem.goal, self.settings);
        // No fewer sources could fill the signal subspace.
        let is_resolved = goal.auto && self.proposals.rank() == Some(held.count);
        // ORMP finds so few of atoms that are not alike, and on a large problem a start costs much.
        let is_easy =
            !is_crowded && 4.0 * (goal.choices as f64).ln() * (held.fit.dimensions as f64) < goal.freedom as f64;
        let is_done = is_resolved || (is_easy && is_large && held.is_beyond_chance(&goal));
        is_done && settings.restarts.is_none() && settings.start.is_none()
    }

    fn start_bayesian(
        &mut self,
        state: &mut Reweighting<T>,
        guess: Option<&[f64]>,
        held: &Entry,
        own: &mut Shortlist,
    ) -> Result<(), Error> {
        let (draft, steps) = (self.proposals.draft, self.settings.max_iterations.unwrap_or(STEPS));
        Learning { noise: None, steps, settled: 1e-2, faint: 3e-3, non_negative: own.non_negative }
            .run(&draft, state, guess)?;
        let seeds = (3 * held.count + 3).min(self.proposals.filling(draft.goal.freedom * 5 / 8)).max(held.count);
        self.proposals.propose(&state.iterate.leaders(&state.iterate.magnitudes, seeds), held.count, own)
    }

    fn start_smoothed(
        &mut self,
        state: &mut Reweighting<T>,
        guess: Option<&[f64]>,
        held: &Entry,
        own: &mut Shortlist,
    ) -> Result<(), Error> {
        let Proposals { problem, draft, .. } = self.proposals;
        let goal = &problem.goal;
        let is_good = held.is_beyond_chance(goal);
        let variance = match (self.noise, goal.tolerance) {
            (Noise::Allowed, Some(tolerance)) => tolerance.powi(2) / goal.freedom as f64,
            // The residual of a fit that may be an accident says nothing of the noise.
            (Noise::Allowed, None) if is_good => {
                held.fit.residual.powi(2) / (goal.freedom - held.fit.dimensions) as f64
            }
            _ => 0.0,
        };
        state.start(&draft, guess, variance * draft.goal.shape.signals as f64 / goal.shape.signals as f64);

        let significant = self.proposals.filling(goal.freedom / 2).min(2 * held.count + 32);
        let longest = (2 * held.count).min(self.proposals.filling(goal.freedom.saturating_sub(1))).max(held.count);
        let completed = if goal.auto { significant } else { significant.max(longest) };
        let steps = self.settings.max_iterations.unwrap_or(STEPS);
        let smoothed = Smoothed { steps, significant, non_negative: own.non_negative };
        let mut tried = Vec::new();
        let propose = |iterate: &Iterate<T>, step: usize, last: bool| {
            let mut scores = iterate.magnitudes.clone();
            // Where no fit stands out yet, chance varies the seeds, since each draw is another try.
            if !(is_good || goal.auto || last) {
                scores.iter_mut().for_each(|score| *score *= (0.5 * gaussian::<f64>(&mut self.rng)).exp());
            }
            let seeds = iterate.leaders(&scores, if last { significant } else { significant.div_ceil(2) });
            if seeds.iter().any(|seed| !tried.contains(seed)) {
                self.proposals.propose(&seeds, completed, own)?;
                tried = seeds;
            }
            let chosen = own.choice(goal);
            Ok(self.proposals.is_convincing(chosen)
                || (step == ENOUGH_STEPS && (is_good || chosen.is_beyond_chance(goal))))
        };
        smoothed.run(&draft, state, propose).map(drop)
    }
}
