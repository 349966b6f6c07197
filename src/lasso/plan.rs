//! Which method solves a Lasso. Costs are in entries of a dense sweep.

use crate::Scalar;
pub use crate::plan::lasso::*;
use crate::problem::Problem;

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Coordinate descent, and the sweeps that cost as much as one of the next two, if it can be used.
    Descent(Option<usize>),
    ActiveSet,
    Newton,
    Proximal,
}

/// What the solver knows beyond the shapes.
pub struct History {
    /// Whether the answer must be exact, if it can be.
    pub insists: bool,
    /// Whether coordinate descent has proved too slow.
    pub is_stubborn: bool,
    /// Whether Newton's method applies.
    pub is_smooth: bool,
}

fn is_linear<T: Scalar>(problem: &Problem<T>) -> bool {
    !T::COMPLEX && problem.goal.shape.signals == 1 && problem.groups.is_none()
}

pub fn uses_table<T: Scalar>(problem: &Problem<T>) -> bool {
    can_be_exact(problem) && problem.correlations.is_some()
}

/// Whether the active set can hold any support that the problem may have.
pub fn can_be_exact<T: Scalar>(problem: &Problem<T>) -> bool {
    let (rows, rank) = (problem.atoms.rows(), problem.atoms.rank_bound());
    is_linear(problem) && rank <= MOST_PACKED.0 && (problem.atoms.store.dense().is_some() || rows * rank <= 1 << 20)
}

/// Whether the whole path is cheap, though the active set could not hold it.
pub fn may_leap<T: Scalar>(problem: &Problem<T>) -> bool {
    is_linear(problem) && !can_be_exact(problem) && crate::local::applies(problem)
}

pub fn is_small<T: Scalar>(problem: &Problem<T>) -> bool {
    problem.signals.len().saturating_mul(problem.atoms.count()) <= 1 << 18
}

/// Where the path has no knots, each level is this share of the one before.
pub fn grid<T: Scalar>(problem: &Problem<T>) -> f64 {
    if is_small(problem) { 0.8 } else { 0.6 }
}

/// Whether Gram-Schmidt on this many atoms is cheap.
pub fn affords_basis<T: Scalar>(problem: &Problem<T>, atoms: usize) -> bool {
    let entries = problem.atoms.rows().saturating_mul(atoms);
    entries <= 1 << 22 && entries * atoms <= 1 << 29
}

/// On a tall matrix, no working set can fit the signal so closely as to mislead the next.
pub fn is_staged<T: Scalar>(problem: &Problem<T>) -> bool {
    problem.atoms.rows() < 2 * problem.atoms.count()
}

/// How many candidates join a working set.
pub fn newcomers<T: Scalar>(problem: &Problem<T>, used: usize, violators: usize) -> usize {
    let most = if is_staged(problem) { used.max(problem.atoms.rows() / 16) } else { usize::MAX };
    (2 * violators).min(most).max(16)
}

/// The method for a working set, given an estimate of the size of the final support.
pub fn method<T: Scalar>(
    problem: &Problem<T>,
    set: &[usize],
    support: impl FnOnce() -> usize,
    History { insists, is_stubborn, is_smooth }: History,
) -> Method {
    let (atoms, rows, len) = (problem.atoms, problem.atoms.rows(), set.len().max(1));
    if insists && can_be_exact(problem) {
        return Method::ActiveSet;
    }
    let first = |candidate: &usize| problem.members(candidate)[0];
    let span = |atom| match atoms.nonzeros() {
        Some(sparse) => 2 * sparse.column(atom).0.len(),
        None => atoms.store.span(atom).len().min(rows),
    };
    let entries = set.iter().map(|candidate| span(first(candidate))).sum::<usize>() / len;
    let width = atoms.count().div_ceil(problem.goal.choices);
    let is_stored = atoms.store.dense().is_some() || atoms.nonzeros().is_some();
    if !is_stored && entries > 256 && support().max(len / 2) * width * entries > MOST_WRITTEN {
        return Method::Proximal;
    }
    let size = len * width;
    if !is_linear(problem) && is_smooth && size <= MOST_NEWTON && size * rows <= MOST_WRITTEN {
        let signals = problem.goal.shape.signals;
        let sweeps = size * (rows + 6 * (size + signals)) / ((entries + 40) * signals) + 20;
        return if is_stubborn { Method::Newton } else { Method::Descent(Some(sweeps)) };
    } else if !is_linear(problem) || len > MOST_PACKED.0 || len * rows > MOST_PACKED.1 {
        return Method::Descent(None);
    }
    let cost = len * (rows + len * (rows + len) / 16);
    let sweeps = cost / (len * (entries + 40));
    if is_stubborn || cost <= 1 << 21 || (is_staged(problem) && 8 * len > rows && cost <= 1 << 26) || sweeps < 8 {
        Method::ActiveSet
    } else {
        Method::Descent(Some(sweeps))
    }
}

/// For a non-negative fit to rounding error that may use the whole table: the picks that cost as much as
/// a good share of that table.
pub fn picks_before_table<T: Scalar>(problem: &Problem<T>) -> Option<usize> {
    let (goal, atoms) = (&problem.goal, problem.atoms);
    let is_unlimited = goal.to_rounding && goal.penalty.is_none() && goal.budget >= atoms.count();
    let has_table = atoms.store.dense().is_some() && atoms.mask.is_none() && problem.room_for_gram;
    let picks = if atoms.count() <= atoms.rows().min(128) { 0 } else { atoms.count() / 32 + 4 };
    (is_unlimited && has_table && can_be_exact(problem) && atoms.count() <= 4 * atoms.rows()).then_some(picks)
}
