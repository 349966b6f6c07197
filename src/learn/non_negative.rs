//! The default coder of non-negative learning: ORMP, which is fast, and a slower search where it fails.

use super::atoms::has_negative;
use crate::plan::Profile;
use crate::{AnySelector, BasisSelector, Code, Codes, Error, Fit, Mmp, Problem, Scalar};

/// One code in this many is checked.
const PROBE_STEP: usize = 16;

/// The signals that ORMP's `codes` do not serve, and what `recode` gives for those.
///
/// A negative coefficient always needs it. So do all codes that spent their `budget`, if a few of them gain.
pub fn second_codes<T: Scalar>(
    codes: &Codes<T>,
    budget: usize,
    recode: &impl Fn(&[usize]) -> Result<Codes<T>, Error>,
) -> Result<(Vec<usize>, Codes<T>), Error> {
    let codes: Vec<Code<T>> = codes.iter().collect();
    let is_full = |&signal: &usize| codes[signal].support().len() == budget && !is_negative(codes[signal]);
    let probes: Vec<usize> = (0..codes.len()).filter(is_full).step_by(PROBE_STEP).collect();
    let gains = |(new, &signal): (Code<T>, &usize)| new.residual_norm() < 0.98 * codes[signal].residual_norm();
    let pays = recode(&probes)?.iter().zip(&probes).any(gains);
    let needs_it = |signal: &usize| is_negative(codes[*signal]) || (pays && is_full(signal));
    let signals: Vec<usize> = (0..codes.len()).filter(needs_it).collect();
    recode(&signals).map(|codes| (signals, codes))
}

pub fn is_negative<T: Scalar>(code: Code<T>) -> bool {
    has_negative(code.coefficients())
}

/// Non-negative MMP that goes well past its budget and then drops the atoms that are missed least.
/// Among similar atoms, the first pick is often one that only lies between the true ones.
#[derive(Clone, Copy, Debug)]
pub struct Pruned;

impl BasisSelector for Pruned {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (pursuit, mut generous) = (Mmp::default().non_negative(), *problem);
        generous.goal.budget = problem.goal.budget.saturating_mul(3);
        let mut fit = pursuit.solve(&generous)?;
        if fit.support.len() > problem.goal.budget {
            problem.refit(&fit.support.clone(), fit.termination, &mut fit);
        }
        if has_negative(&fit.coefficients) { pursuit.solve(problem) } else { Ok(fit) }
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(*self)
    }

    fn profile(&self) -> Profile {
        Mmp::default().non_negative().profile()
    }
}
