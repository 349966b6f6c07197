//! Least squares in time linear in the signal's length, for atoms that each touch few samples.
//!
//! | file | job |
//! |---|---|
//! | [`piece`], [`columns`] | short vectors, and the dictionary's atoms as such |
//! | [`band`] | the factor of their banded Gram matrix, on which all else rests |
//! | [`support`] | a fit that gains or loses an atom at the cost of its neighbourhood |
//! | [`scores`], [`pursuit`], [`elimination`] | MMP, ORMP and backward elimination on that fit |
//! | [`homotopy`] | the Lasso's path on that fit |
//! | [`knots`] | a stronger selector, applied only where picks resemble each other |
//! | [`normal`] | the weighted step on all atoms at once |
//!
//! Fits are kept in double precision, because the normal equations lose twice the digits.
//! Each entry point returns `None` if the general route should run in its place.

mod band;
mod columns;
mod elimination;
mod homotopy;
mod knots;
mod normal;
mod piece;
mod pursuit;
mod scores;
mod support;

pub use self::homotopy::Path;
use self::knots::Solver;
pub use self::normal::ridge;
use self::pursuit::Pursuit;
use crate::kernel::scores::Rule;
use crate::plan::local::WHOLE_SEARCH_ROWS;
use crate::{Error, Fit, Problem, Scalar};

/// Whether the atoms are short beside the signal.
pub fn applies<T: Scalar>(problem: &Problem<T>) -> bool {
    columns::longest_span(problem.atoms).is_some()
}

/// MMP or ORMP.
pub fn pursue<T: Scalar>(problem: &Problem<T>, rule: Rule) -> Result<Option<Fit<T>>, Error> {
    let Some(mut pursuit) = Pursuit::new(problem, rule) else { return Ok(None) };
    let fit = pursuit.run(problem)?;
    Ok((!pursuit.hands_back).then_some(fit))
}

/// A pursuit, with each knot of similar picks solved again by `solve`, as a small dense problem.
pub fn search<T: Scalar>(problem: &Problem<T>, rule: Rule, solve: Solver<T>) -> Result<Option<Fit<T>>, Error> {
    improve(problem, rule, &[], |pursuit, fit| pursuit.untie(problem, fit, solve))
}

/// The least-squares fit on those of the `candidates`, likeliest first, that the stop needs. ORMP
/// completes it if they are too few.
pub fn thin<T: Scalar>(problem: &Problem<T>, candidates: &[usize]) -> Result<Option<Fit<T>>, Error> {
    improve(problem, Rule::Reduction, candidates, |pursuit, _| pursuit.rerun(problem))
}

fn improve<T: Scalar>(
    problem: &Problem<T>,
    rule: Rule,
    script: &[usize],
    better: impl FnOnce(&mut Pursuit<T>, Fit<T>) -> Result<Fit<T>, Error>,
) -> Result<Option<Fit<T>>, Error> {
    let is_long = problem.atoms.rows() > WHOLE_SEARCH_ROWS;
    let Some(mut pursuit) = is_long.then(|| Pursuit::new(problem, rule)).flatten() else { return Ok(None) };
    pursuit.script = script.to_vec();
    let first = pursuit.run(problem)?;
    let mut fit = better(&mut pursuit, first)?;
    fit.trace.picks.clear();
    fit.trace.residuals.truncate(1);
    Ok((!pursuit.hands_back).then_some(fit))
}
