//! Problems that a selector is handed together.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Goal, Problem, Scratch};
use crate::dictionary::{Atoms, Gram, Mask, Store};
use crate::kernel::quantized::Quantized;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, matrix, padded};
use crate::watch::Monitor;
use crate::{Error, Fit, Scalar};

/// Receives the fit of each goal of a block, in order, and may take what it holds.
pub type Emit<'a, T> = &'a mut dyn FnMut(usize, &mut Fit<T>);

#[derive(Clone, Copy)]
pub struct Block<'a, T: Scalar> {
    pub(crate) store: &'a Store<T>,
    /// One for each goal, or none.
    pub(crate) masks: &'a [Mask<T>],
    /// Without a table, each column of G is computed when its atom is picked.
    pub(crate) gram: Option<Gram<'a, T>>,
    /// Whole columns. Under a mask, the observed samples come first in theirs.
    pub(crate) signals: &'a [T],
    /// One for each signal, or one for all if they share a support.
    pub(crate) goals: &'a [Goal],
    pub(crate) screen: Option<&'a Quantized>,
    /// AᴴB in padded columns, if the plan works in inner products.
    pub(crate) correlations: Option<&'a [T]>,
    /// Whether the picks and the residual after each are wanted.
    pub(crate) traced: bool,
    pub(crate) monitor: &'a Monitor<'a>,
    pub(crate) scratch: &'a Scratch,
}

impl<'a, T: Scalar> Block<'a, T> {
    /// The length of a column of correlations.
    #[inline]
    pub(crate) fn stride(&self) -> usize {
        padded(self.store.count)
    }

    /// The atoms as goal `index` sees them.
    #[inline]
    pub(crate) fn atoms(&self, index: usize) -> Atoms<'a, T> {
        Atoms { store: self.store, mask: self.masks.get(index) }
    }

    /// The samples of goal `index`.
    #[inline]
    pub(crate) fn samples(&self, index: usize) -> &'a [T] {
        let shape = self.goals[index].shape;
        &self.signals[index * self.store.rows..][..shape.rows * shape.signals]
    }

    /// The problem of goal `index`.
    pub(crate) fn problem(&self, index: usize) -> Problem<'a, T> {
        let (Self { gram, screen, monitor, scratch, .. }, goal) = (*self, self.goals[index]);
        let (atoms, groups, signals) = (self.atoms(index), self.store.groups.as_ref(), self.samples(index));
        let correlations =
            self.correlations.map(|all| &all[index * self.stride()..][..goal.shape.signals * self.stride()]);
        Problem { atoms, groups, gram, screen, signals, correlations, goal, monitor, scratch }
    }

    /// Solves the problems one by one, and holds each fit to its budget.
    pub(crate) fn solve_each(
        &self,
        solve: &dyn Fn(&Problem<T>) -> Result<Fit<T>, Error>,
        emit: Emit<T>,
    ) -> Result<(), Error> {
        for index in 0..self.goals.len() {
            let problem = self.problem(index);
            problem.checkpoint()?;
            let mut fit = solve(&problem)?;
            if fit.support.len() > problem.goal.budget && problem.count(&fit.support) > problem.goal.budget {
                T::engine().refit(&problem, &fit.support.clone(), &mut fit);
            }
            emit(index, &mut fit);
            self.scratch.lend(|spare: &mut Fit<T>| *spare = fit);
        }
        Ok(())
    }

    /// Aᴴb for every signal, into padded columns. `spread` has zeros for the missing samples.
    pub(crate) fn correlate(&self, spread: &[T], out: &mut [T]) {
        if self.shares_a_product(self.masks.iter()) {
            self.correlate_spread(0..self.masks.len(), spread, out);
        } else if self.masks.is_empty() {
            self.atoms(0).correlate(self.signals, out);
        } else {
            let columns = out.chunks_mut(self.stride()).enumerate();
            columns.for_each(|(index, out)| self.atoms(index).correlate(self.samples(index), out));
        }
    }

    /// For each (goal, atom), that atom's column of the goal's own G, into padded columns.
    #[inline(always)]
    pub(crate) fn gram_columns(&self, picks: &[(usize, usize)], scratch: &mut Buffer<T>, out: &mut [T]) {
        let rows = self.store.rows;
        if self.masks.is_empty() {
            return self.atoms(0).gram_columns(picks.iter().map(|pick| pick.1), scratch, out);
        }
        let shared = self.shares_a_product(picks.iter().map(|pick| &self.masks[pick.0]));
        let Some(dense) = self.store.dense().filter(|_| shared) else {
            let columns = picks.iter().zip(out.chunks_mut(self.stride()));
            return columns.for_each(|(&(index, atom), out)| self.atoms(index).gram_columns([atom], scratch, out));
        };
        let spread = scratch.reuse(picks.len() * rows);
        for (&(index, atom), unit) in picks.iter().zip(spread.chunks_exact_mut(rows)) {
            let (mask, stored) = (&self.masks[index], cast_slice::<T, T::Part>(dense.columns().column(atom)));
            let (entries, gain) = (stored.iter().zip(&mask.weights), mask.gain(self.store, atom));
            cast_slice_mut(unit).iter_mut().zip(entries).for_each(|(out, (&a, &weight))| *out = a * weight * gain);
        }
        self.correlate_spread(picks.iter().map(|pick| pick.0), spread, out);
    }

    /// Whether one product over all rows beats one for each mask over its observed rows.
    #[inline(always)]
    fn shares_a_product(&self, masks: impl ExactSizeIterator<Item = &'a Mask<T>>) -> bool {
        let (count, rows) = (masks.len(), self.store.rows);
        count >= 4 && (rows <= 24 || 5 * masks.map(|mask| mask.rows.len()).sum::<usize>() >= 2 * count * rows)
    }

    #[inline(always)]
    fn correlate_spread(&self, goals: impl Iterator<Item = usize>, spread: &[T], out: &mut [T]) {
        let spread = Columns::packed(spread, self.store.rows);
        match self.store.adjoint() {
            Some(adjoint) => matrix::product(adjoint, spread, out),
            None => self.store.correlate_all(spread, out),
        }
        let columns = goals.zip(out.chunks_exact_mut(self.stride()));
        vector::weigh_each(columns.map(|(index, out)| (out, self.masks[index].gains(self.store))));
    }
}
