//! The working columns PAV, computed on demand.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Reduced, Rotation};
use crate::dictionary::backend::add_spans;
use crate::dictionary::{Backend, Nonzeros};
use crate::kernel::vector;
use crate::{AtomInfo, Operator, Scalar};

impl<T: Scalar> Reduced<T> {
    /// The stored columns that make up a working column, and their weights if it is rotated.
    pub fn mixture<'a>(&'a self, atom: &'a usize) -> (&'a [usize], Option<&'a [T]>) {
        let place = self.rotation(*atom).and_then(|r| Some((r, r.members.binary_search(atom).ok()?)));
        place.map_or((std::slice::from_ref(atom), None), |(Rotation { members, matrix, .. }, position)| {
            (members, Some(&matrix.as_slice()[position * members.len()..][..members.len()]))
        })
    }

    fn meets_fixed(&self, members: &[usize]) -> bool {
        members.iter().flat_map(|&atom| self.fixed.overlaps(atom)).any(|overlap| !overlap.is_zero())
    }

    /// The rows outside which every projected mixture of these columns is zero.
    pub(super) fn mixture_span(&self, members: &[usize]) -> Range<usize> {
        let spans = members.iter().map(|&atom| self.base.span(atom));
        let hull = spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        hull.filter(|_| !self.meets_fixed(members)).unwrap_or(0..self.base.rows)
    }

    /// Writes a projected mixture over its span.
    pub(super) fn write_mixture(&self, members: &[usize], weights: &[T], out: &mut [T]) {
        out.fill(T::zero());
        if out.len() < self.base.rows {
            return add_spans(self.base.columns(), members, weights, self.mixture_span(members).start, out);
        }
        self.base.columns().add_columns(members, weights, out);
        self.fixed.project(out);
    }
}

impl<T: Scalar> Rotation<T> {
    /// Multiplies the group's entries of `x` by V, or by Vᴴ.
    pub(super) fn turn(&self, adjoint: bool, x: &mut [T], scratch: &mut Vec<T>) {
        scratch.clear();
        scratch.extend(self.members.iter().map(|&atom| x[atom]));
        for (i, &atom) in self.members.iter().enumerate() {
            let entry = |j: usize| if adjoint { self.matrix[(j, i)].conjugate() } else { self.matrix[(i, j)] };
            x[atom] = scratch.iter().enumerate().fold(T::zero(), |sum, (j, &x)| sum + entry(j) * x);
        }
    }
}

impl<T: Scalar> Operator<T> for Reduced<T> {
    fn shape(&self) -> (usize, usize) {
        (self.base.rows, self.base.count)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        let (mut x, mut scratch) = (x.to_vec(), Vec::new());
        self.rotations.iter().for_each(|rotation| rotation.turn(false, &mut x, &mut scratch));
        self.base.columns().apply(&x, y);
        self.fixed.project(y);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        let mut scratch = y.to_vec();
        self.fixed.project(&mut scratch);
        self.base.columns().adjoint(&scratch, x);
        self.rotations.iter().for_each(|rotation| rotation.turn(true, x, &mut scratch));
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.mixture_span(self.mixture(&atom).0)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        match self.mixture(&atom) {
            (members, None) if !self.meets_fixed(members) => self.base.write_span(atom, out),
            (members, weights) => self.write_mixture(members, weights.unwrap_or(&[T::one()]), out),
        }
    }

    /// The base may rewrite only a part of a rotated group. It is then asked for the rest too.
    fn adjoint_near(&self, y: &[T], mut changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let (listed, mut scratch) = (rewritten.len(), Vec::new());
        for _ in 0..if self.fixed.is_empty() { 2 } else { 0 } {
            self.base.columns().adjoint_near(y, changed.clone(), x, rewritten);
            let ranges = &rewritten[listed..];
            let is_rewritten = |atom: &usize| ranges.iter().any(|atoms| atoms.contains(atom));
            let touched = self.rotations_within(ranges);
            if touched.iter().all(|rotation| rotation.members.iter().all(is_rewritten)) {
                return touched.iter().for_each(|rotation| rotation.turn(true, x, &mut scratch));
            }
            let spans = touched.iter().map(|rotation| self.mixture_span(&rotation.members));
            changed = spans.fold(changed, |a, b| a.start.min(b.start)..a.end.max(b.end));
            rewritten.truncate(listed);
        }
        self.adjoint(y, x);
        rewritten.push(0..x.len());
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        self.base.describe(atom)
    }
}

impl<T: Scalar> Backend<T> for Reduced<T> {
    /// One projection serves the whole sum.
    fn add_columns(&self, atoms: &[usize], weights: &[T], out: &mut [T]) {
        let mut terms = BTreeMap::new();
        for (atom, &weight) in atoms.iter().zip(weights) {
            let (members, mixture) = self.mixture(atom);
            for (&member, &share) in members.iter().zip(mixture.unwrap_or(&[T::one()])) {
                *terms.entry(member).or_insert(T::zero()) += share * weight;
            }
        }
        let (members, weights): (Vec<usize>, Vec<T>) = terms.into_iter().unzip();
        if !self.meets_fixed(&members) {
            return self.base.columns().add_columns(&members, &weights, out);
        }
        let mut sum = vec![T::zero(); out.len()];
        self.write_mixture(&members, &weights, &mut sum);
        vector::add_scaled(out, T::one(), &sum);
    }

    fn nonzeros(&self) -> Option<Nonzeros<'_, T>> {
        Some(self.base.columns().nonzeros().filter(|_| self.rotations.is_empty())?.less(&self.fixed))
    }
}
