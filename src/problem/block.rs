//! Problems that a selector is handed together.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Goal, Problem, Scratch};
use crate::dictionary::{Atoms, Dense, Gram, Mask, Store};
use crate::kernel::quantized::Quantized;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, padded};
use crate::plan::Plan;
use crate::plan::pursuit::shares_a_product;
use crate::watch::Monitor;
use crate::{Error, Fit, Scalar};

/// Receives the fit of each goal of a block, in order, and may take what it holds.
pub type Emit<'a, T> = &'a mut dyn FnMut(usize, &mut Fit<T>);
/// A selector's solve for one problem.
type Solve<'a, T> = &'a dyn Fn(&Problem<T>) -> Result<Fit<T>, Error>;

#[derive(Clone, Copy)]
pub struct Block<'a, T: Scalar> {
    pub(crate) store: &'a Store<T>,
    pub(crate) plan: Plan,
    /// One for each goal, or none.
    pub(crate) masks: &'a [Mask<T>],
    /// Without a table, each column of G is computed when its atom is picked.
    pub(crate) gram: Option<Gram<'a, T>>,
    /// Whole columns. Under a mask, the observed samples come first in theirs.
    pub(crate) signals: &'a [T],
    /// One for each signal, or one for all if they share a support.
    pub(crate) goals: &'a [Goal],
    pub(crate) screen: Option<&'a Quantized>,
    /// AᴴB in padded columns, if the plan [needs them](Self::needs_correlations).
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
        let room_for_gram = self.plan.room_for_gram;
        Problem { atoms, groups, gram, screen, room_for_gram, signals, correlations, goal, monitor, scratch }
    }

    /// Solves the problems one by one, and holds each fit to its budget.
    pub(crate) fn solve_each(&self, solve: Solve<T>, emit: Emit<T>) -> Result<(), Error> {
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

    /// The block of some of the goals, which each have their own support.
    pub(crate) fn part(&self, goals: Range<usize>) -> Self {
        let (rows, masks) = (self.store.rows, self.masks.get(goals.clone()).unwrap_or_default());
        let signals = &self.signals[goals.start * rows..goals.end * rows];
        Self { masks, signals, goals: &self.goals[goals], correlations: None, ..*self }
    }

    /// Whether the plan works on [`Self::correlate`]'s result. A search in single precision makes its
    /// own, but under masks the check for twins needs these anyway.
    pub(crate) fn needs_correlations(&self) -> bool {
        self.plan.in_products && !(self.plan.single && self.masks.is_empty())
    }

    /// Aᴴb for every signal, into padded columns. `spread` has zeros for the missing samples, or is empty.
    pub(crate) fn correlate(&self, spread: &[T], out: &mut [T]) {
        if self.masks.is_empty() {
            self.atoms(0).correlate(self.signals, out);
        } else if !spread.is_empty() && self.shares_a_product(0..self.masks.len()) {
            self.correlate_spread(0..self.masks.len(), spread, out);
        } else {
            let columns = out.chunks_mut(self.stride()).enumerate();
            columns.for_each(|(index, out)| self.atoms(index).correlate(self.samples(index), out));
        }
    }

    /// For each (goal, atom), that atom's column of the goal's own G, into padded columns.
    pub(crate) fn gram_columns(&self, picks: &[(usize, usize)], scratch: &mut Buffer<T>, out: &mut [T]) {
        let goals = picks.iter().map(|pick| pick.0);
        if self.shares_a_product(goals.clone()) {
            self.correlate_spread(goals, self.spread_atoms(picks, scratch), out);
        } else if self.masks.is_empty() {
            self.atoms(0).gram_columns(picks.iter().map(|pick| pick.1), scratch, out);
        } else {
            let columns = picks.iter().zip(out.chunks_mut(self.stride()));
            columns.for_each(|(&(index, atom), out)| self.atoms(index).gram_columns([atom], scratch, out));
        }
    }

    /// For each (goal, atom), the unit atom that the goal sees, with zeros for its missing samples.
    pub(crate) fn spread_atoms<'b>(&self, picks: &[(usize, usize)], out: &'b mut Buffer<T>) -> &'b [T] {
        let (rows, columns) = (self.store.rows, self.dense().columns());
        for (&(index, atom), unit) in picks.iter().zip(out.reuse(picks.len() * rows).chunks_exact_mut(rows)) {
            let (stored, gain) = (cast_slice::<T, T::Part>(columns.column(atom)), self.atoms(index).gain(atom));
            let entries = cast_slice_mut::<T, T::Part>(unit).iter_mut().zip(stored);
            match self.masks.get(index) {
                Some(mask) => entries.zip(&mask.weights).for_each(|((out, &a), &weight)| *out = a * weight * gain),
                None => entries.for_each(|(out, &a)| *out = a * gain),
            }
        }
        out
    }

    /// The matrix of a block that works in inner products.
    #[inline]
    pub(crate) fn dense(&self) -> &'a Dense<T> {
        self.store.dense().expect("inner products are planned only for stored matrices")
    }

    #[inline]
    fn shares_a_product(&self, goals: impl ExactSizeIterator<Item = usize>) -> bool {
        shares_a_product(goals.len(), self.store.rows, goals.map(|index| self.atoms(index).rows()).sum())
    }

    #[inline]
    fn correlate_spread(&self, goals: impl Iterator<Item = usize>, spread: &[T], out: &mut [T]) {
        self.dense().tables.matrix.correlate_many(0, Columns::packed(spread, self.store.rows), out);
        let columns = goals.zip(out.chunks_exact_mut(self.stride()));
        vector::weigh_each(columns.map(|(index, out)| (out, self.atoms(index).gains())));
    }
}
