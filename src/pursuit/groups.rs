//! Equations 5 and 9 for groups of orthonormal atoms A_g, with α = A_gᴴr.
//!
//! MMP's score is ‖α‖². ORMP's is αᴴD⁻¹α, the fall in ‖r‖², where D = A_gᴴP⊥A_g.

use super::Rule;
use crate::dictionary::Groups;
use crate::kernel::{Buffer, Real, refill};
use crate::linalg::{Triangle, cancellation_limit};
use crate::problem::Basis;
use crate::{Problem, Scalar, Termination};

#[derive(Default)]
pub struct GroupScan<T: Scalar> {
    /// Whether each group has been tried.
    excluded: Vec<bool>,
    /// Aᴴr, one padded column per signal.
    correlations: Buffer<T>,
    /// I − D for each group in turn: the upper triangle, column by column.
    spanned: Vec<T>,
    /// How many basis vectors that accounts for.
    absorbed: usize,
    overlaps: Buffer<T>,
    factor: Triangle<T>,
    coordinates: Vec<T>,
}

fn entries(members: &[usize]) -> usize {
    members.len() * (members.len() + 1) / 2
}

impl<T: Scalar> GroupScan<T> {
    /// Starts over with every group in the running that has no atom in `support`.
    pub fn reset(&mut self, problem: &Problem<T>, groups: &Groups, support: &[usize]) {
        refill(&mut self.excluded, groups.count(), false);
        support.iter().for_each(|&atom| self.excluded[problem.candidate_of(atom)] = true);
        self.spanned.clear();
        self.absorbed = 0;
    }

    /// Adds the best group to the basis, and returns one of its atoms.
    pub fn add_best(
        &mut self,
        problem: &Problem<T>,
        groups: &Groups,
        rule: Rule,
        basis: &mut Basis<T>,
    ) -> Result<usize, Termination> {
        let (group, len) = (self.best(problem, groups, rule, basis).ok_or(Termination::NoAtomHelps)?, basis.len());
        self.excluded[group] = true;
        match problem.goal.refusal(basis.push_all(problem.atoms, groups.members(group))) {
            None => Ok(basis.support[len]),
            Some(reason) => {
                basis.truncate(len);
                Err(reason)
            }
        }
    }

    fn best(&mut self, problem: &Problem<T>, groups: &Groups, rule: Rule, basis: &mut Basis<T>) -> Option<usize> {
        let (stride, len) = (problem.atoms.stride(), basis.len());
        let smallest = (0..groups.count()).map(|group| groups.members(group).len()).min()?.max(1);
        let rule = rule.within(problem.goal.freedom.checked_sub(len).filter(|&left| left > 0)?.div_ceil(smallest));
        let projects = rule == Rule::Reduction && len > 0;
        problem.atoms.correlate(&basis.residual, self.correlations.reuse(stride * problem.goal.shape.signals));
        if projects {
            self.absorb(problem, groups, basis);
        }
        let (mut best, mut highest, mut first) = (None, (T::EPS * basis.residual_norm).powi(2), 0);
        for group in 0..groups.count() {
            let members = groups.members(group);
            let score = if self.excluded[group] {
                0.0
            } else if !projects {
                self.correlations.chunks(stride).flat_map(|alpha| members.iter().map(|&atom| alpha[atom].power())).sum()
            } else if let Some(reduction) = self.reduction(members, first, stride) {
                reduction
            } else {
                let gain = basis.push_all(problem.atoms, members);
                basis.truncate(len);
                gain
            };
            // Groups with one span tie, although their scores differ by rounding.
            if score > highest {
                (best, highest) = (Some(group), score * (1.0 + 16.0 * T::EPS));
            }
            first += entries(members);
        }
        best
    }

    /// Equation 7, for each group's D.
    fn absorb(&mut self, problem: &Problem<T>, groups: &Groups, basis: &Basis<T>) {
        let (all, stride) = (|| (0..groups.count()).map(|group| groups.members(group)), problem.atoms.stride());
        self.spanned.resize(all().map(entries).sum(), T::zero());
        for vectors in basis.q.since(self.absorbed).chunks(8 * basis.q.rows) {
            problem.atoms.correlate(vectors, self.overlaps.reuse(vectors.len() / basis.q.rows * stride));
            for w in self.overlaps.chunks(stride) {
                let mut spanned = self.spanned.iter_mut();
                for (column, members) in all().flat_map(|members| (0..members.len()).map(move |j| (j, members))) {
                    let own = w[members[column]].conjugate();
                    members[..=column].iter().zip(&mut spanned).for_each(|(&row, entry)| *entry += w[row] * own);
                }
            }
        }
        self.absorbed = basis.len();
    }

    /// αᴴD⁻¹α for the group whose D starts at `first`, unless D has lost its digits to cancellation.
    fn reduction(&mut self, members: &[usize], first: usize, stride: usize) -> Option<f64> {
        self.factor.truncate(0);
        for column in 0..members.len() {
            let spanned = &self.spanned[first + entries(&members[..column])..][..=column];
            self.coordinates.clear();
            self.coordinates.extend(spanned[..column].iter().map(|&entry| -entry));
            let pivot = self.factor.propose(&mut self.coordinates, 1.0 - spanned[column].real().wide());
            (pivot > cancellation_limit::<T>()).then(|| self.factor.commit(Real::narrow(1.0 / pivot.sqrt())))?;
        }
        let mut reduction = 0.0;
        for alpha in self.correlations.chunks(stride) {
            self.coordinates.clear();
            self.coordinates.extend(members.iter().map(|&atom| alpha[atom]));
            self.factor.solve_adjoint(&mut self.coordinates);
            reduction += self.coordinates.iter().map(|z| z.power()).sum::<f64>();
        }
        Some(reduction)
    }
}
