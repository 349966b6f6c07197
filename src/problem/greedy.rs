//! The loop of every method that adds one candidate at a time.

use super::auto::{Milestone, Review};
use super::{Goal, Problem};
use crate::fit::Trace;
use crate::{Error, Scalar, Termination};

/// A method that grows a fit.
pub trait Greedy<T: Scalar> {
    /// Goes back to the empty fit.
    fn restart(&mut self, problem: &Problem<T>);

    /// Adds the best candidate and returns one of its atoms, or says why there is none to add.
    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination>;

    /// Goes back to the fit after this many picks, if that is cheaper than making them again.
    fn rewind(&mut self, _picks: usize) -> bool {
        false
    }

    /// The number of candidates in the fit, and what they leave.
    fn standing(&self) -> (usize, Milestone);

    /// The norm of the coefficients.
    fn size(&mut self) -> f64;

    /// B − AX, as packed columns.
    fn residual(&mut self, problem: &Problem<T>) -> Vec<T>;
}

/// Where a run of steps pauses.
#[derive(Clone, Copy)]
pub struct Limits {
    /// At this many candidates.
    pub count: usize,
    /// After this many picks, repeats included, with [`Termination::IterationLimit`].
    pub picks: usize,
}

/// Runs `method` from the empty fit until the problem's stop is met. `limits.count` is the most
/// candidates that can be of use. Returns the goal to report on, and why the search ended.
pub fn pursue<T: Scalar>(
    problem: &Problem<T>,
    method: &mut dyn Greedy<T>,
    limits: Limits,
    trace: &mut Trace,
) -> Result<(Goal, Termination), Error> {
    let (goal, mut count) = (problem.goal, problem.goal.first_checkpoint(limits.count));
    method.restart(problem);
    if !goal.auto {
        let stopped = extend(problem, method, Limits { count, ..limits }, trace, &mut |_, _| ())?;
        return Ok((goal, stopped.unwrap_or(goal.at_checkpoint(count))));
    }

    // Atoms may be repeated or dropped, so each count keeps the last pick at which it held.
    let unseen = (0, Milestone { dimensions: 0, residual: f64::INFINITY });
    let mut seen = vec![(0, method.standing().1)];
    let settled = loop {
        let mut note = |picks: usize, (count, milestone): (usize, Milestone)| {
            seen.resize(seen.len().max(count + 1), unseen);
            seen[count] = (picks, milestone);
        };
        let stopped = extend(problem, method, Limits { count, ..limits }, trace, &mut note)?;
        let mut residual = || method.residual(problem);
        let can_go_on = stopped.is_none() && count < limits.count;
        match problem.review(seen.iter().map(|seen| seen.1), can_go_on.then_some(&mut residual)) {
            Review::Continue(next) => count = next.min(limits.count),
            Review::Settle(settled) => break settled,
        }
    };
    let picks = seen[settled.budget].0;
    if picks < trace.picks.len() {
        let kept = if method.rewind(picks) { picks } else { 0 };
        if kept == 0 {
            method.restart(problem);
        }
        trace.picks.truncate(kept);
        trace.residuals.truncate(kept + 1);
        extend(problem, method, Limits { count: usize::MAX, picks }, trace, &mut |_, _| ())?;
    }
    Ok((settled, settled.spent))
}

/// Steps until a limit on candidates is reached, or says why it stopped short. `note` sees the
/// number of picks and the standing after each.
pub fn extend<T: Scalar>(
    problem: &Problem<T>,
    method: &mut dyn Greedy<T>,
    limits: Limits,
    trace: &mut Trace,
    note: &mut dyn FnMut(usize, (usize, Milestone)),
) -> Result<Option<Termination>, Error> {
    let (goal, (mut count, mut fit)) = (&problem.goal, method.standing());
    while !goal.is_met(fit.residual, fit.dimensions, || method.size()) {
        if count >= limits.count {
            return Ok(None);
        } else if trace.picks.len() >= limits.picks {
            return Ok(Some(Termination::IterationLimit));
        } else if problem.monitor.is_watched() {
            let closeness = (fit.residual / goal.norm).ln() / (goal.target(0, 0.0) / goal.norm).ln();
            problem.progress(closeness.max(count as f64 / goal.budget as f64))?;
        }
        match method.step(problem) {
            Ok(atom) => trace.picks.push(atom),
            Err(reason) => return Ok(Some(reason)),
        }
        (count, fit) = method.standing();
        trace.residuals.push(fit.residual);
        note(trace.picks.len(), (count, fit));
    }
    Ok(Some(Termination::NoAtomHelps))
}
