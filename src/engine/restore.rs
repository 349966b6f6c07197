//! From a fit of the working columns to one of the caller's: see [`Reduced`].

use std::collections::BTreeMap;

use crate::dictionary::{Atoms, Reduced, Store};
use crate::fit::Fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Buffer, Real, vector};
use crate::problem::Goal;
use crate::{Scalar, Termination};

/// Both fits are for unit atoms. The new one holds each picked group whole, and the fixed columns.
pub fn restore<T: Scalar>(working: &Store<T>, reduced: &Reduced<T>, given: &[T], goal: &Goal, fit: &mut Fit<T>) {
    let (base, fixed, picked) = (&*reduced.base, &reduced.fixed, fit.support.len());
    let groups = working.candidates_of(&fit.support);
    let is_free = |&atom: &usize| working.norms[atom] > 0.0 || reduced.rotation(atom).is_some();
    let mut support: Vec<usize> = groups.iter().flat_map(|g| working.members(g)).copied().filter(is_free).collect();
    let positions: BTreeMap<usize, usize> = support.iter().copied().zip(0..).collect();
    let (free, len) = (support.len(), support.len() + fixed.atoms.len());
    support.extend(&fixed.atoms);

    let mut coefficients = vec![T::zero(); len * goal.shape.signals];
    for (position, &atom) in fit.support.iter().enumerate().filter(|(_, atom)| is_free(atom)) {
        let (members, weights) = reduced.mixture(&atom);
        let exponent = reduced.rotation(atom).map_or(base.shift(atom), |rotation| rotation.exponent);
        let gain = shifted(working.gains[atom].wide(), exponent - working.shift(atom));
        for (index, member) in members.iter().enumerate() {
            let weight = weights.map_or(T::one(), |weights| weights[index]).times(gain * base.norms[*member]);
            let (to, from) = (&mut coefficients[positions[member]..], &fit.coefficients[position..]);
            to.iter_mut().step_by(len).zip(from.iter().step_by(picked)).for_each(|(x, &z)| *x += weight * z);
        }
    }

    let (atoms, mut residual) = (Atoms::whole(base), Buffer::default());
    residual.assign(given);
    for (residual, x) in residual.chunks_mut(base.rows).zip(coefficients.chunks_mut(len.max(1))) {
        atoms.subtract(&support[..free], &x[..free], residual);
        if !fixed.is_empty() {
            x[free..].copy_from_slice(&fixed.fit(residual));
            atoms.subtract(&fixed.atoms, &x[free..], residual);
        }
    }
    (fit.support, fit.coefficients, fit.residual) = (support, coefficients, vector::norm(&residual));
    fit.termination = revised(goal, fit, groups.len());
}

/// The verdict on a fit of `count` candidates whose residual has been measured again.
pub fn revised<T: Scalar>(goal: &Goal, fit: &Fit<T>, count: usize) -> Termination {
    let claims_target = matches!(fit.termination, Termination::ToleranceMet | Termination::ExactFit);
    let otherwise = if claims_target { Termination::NoAtomHelps } else { fit.termination };
    let goal = Goal { budget: if claims_target { goal.budget } else { usize::MAX }, ..*goal };
    match goal.verdict(fit.residual, count, vector::norm(&fit.coefficients), otherwise) {
        Termination::ExactFit if !claims_target => otherwise,
        verdict => verdict,
    }
}
