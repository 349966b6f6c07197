//! One problem, from its scaled signals to a fit in the caller's terms.

use super::Run;
use super::deliver::Delivery;
use super::restore::restore;
use super::run::Loaded;
use super::snapshots::Compressed;
use crate::dictionary::{Atoms, TwinSearch, Twins};
use crate::fit::Fit;
use crate::kernel::Buffer;
use crate::kernel::scaling::Scaled;
use crate::limits::check_size;
use crate::plan::Load;
use crate::problem::auto::independent_snapshots;
use crate::problem::{Goal, Scratch};
use crate::{Error, Scalar, Termination};

#[derive(Clone, Copy)]
pub struct Case<'a, T: Scalar> {
    pub run: Run<'a, T>,
    pub atoms: Atoms<'a, T>,
    /// The observed samples, scaled, in packed columns.
    pub given: &'a [T],
    /// The same, less the fixed columns.
    pub signals: &'a [T],
    pub goal: &'a Goal,
    pub scratch: &'a Scratch,
}

/// Runs `work` on the case of scaled signals with one support, and the unmasked atoms of `run.store`.
pub fn with_case<T: Scalar, R>(
    run: Run<T>,
    (given, scaled): (&[T], Scaled),
    scratch: &Scratch,
    work: impl FnOnce(&Case<T>) -> R,
) -> R {
    let (atoms, mut projected) = (Atoms::whole(run.store), Buffer::default());
    let mut goal = run.goal(scaled, atoms.rows(), given.len() / atoms.rows());
    let signals = if run.fixed().is_some() {
        projected.assign(given);
        run.project(&mut projected, &mut goal);
        &projected
    } else {
        given
    };
    if goal.auto && goal.shape.signals > 1 && !is_trivial(&goal) {
        goal.copies = goal.parts * independent_snapshots(signals, &goal);
    }
    work(&Case { run, atoms, given, signals, goal: &goal, scratch })
}

/// Whether the empty fit is the answer.
#[inline]
pub fn is_trivial(goal: &Goal) -> bool {
    goal.budget == 0 || goal.freedom == 0 || goal.norm <= goal.target(0, 0.0)
}

#[inline]
pub fn leave_empty<T: Scalar>(goal: &Goal, fit: &mut Fit<T>) {
    fit.reset(goal.norm);
    fit.termination = goal.verdict(goal.norm, 0, 0.0, Termination::NoAtomHelps);
}

impl<T: Scalar> Case<'_, T> {
    /// The caller's fit.
    pub fn answer(&self) -> Result<Fit<T>, Error> {
        let mut fit = Fit::default();
        match is_trivial(self.goal) {
            true => leave_empty(self.goal, &mut fit),
            false => fit = self.solve(&[])?,
        }
        self.finish(&mut Delivery::default(), &mut fit)?;
        Ok(fit)
    }

    /// The selector's fit, with the `silent` atoms and all later twins left out.
    pub fn solve(&self, silent: &[usize]) -> Result<Fit<T>, Error> {
        let (store, twins) = (self.atoms.store, self.run.twins);
        if let Some(mask) = self.atoms.mask {
            let mut mask = mask.without(store, silent);
            if twins != Twins::Distinct {
                let found = TwinSearch::new(Atoms { store, mask: Some(&mask) }, twins).pairs();
                mask = mask.without(store, &found.iter().map(|&(later, _)| later).collect::<Vec<_>>());
            }
            let mut column = self.signals.to_vec();
            column.resize(store.rows, T::zero());
            let spread = mask.spread(self.signals).to_vec();
            let problem = Loaded { masks: &[mask], spread: &spread, ..Loaded::alone(&column, self.goal) };
            return self.run.solve_one(self.run.route(Load::Masked(1))?, problem, self.scratch);
        }
        let fewer = if silent.is_empty() { None } else { Some(store.without(silent)?) };
        let run = Run { store: fewer.as_ref().unwrap_or(store).distinct(twins)?, ..self.run };
        let snapshots = self.goal.shape.signals;
        let route = run.route(if run.joint { Load::Joint(snapshots) } else { Load::Separate(1) })?;
        let check = |snapshots| check_size::<T>("correlations of a joint selection", store.count, snapshots);
        if route.plan.compresses {
            let compressed = Compressed::new(self.signals, self.goal);
            check(compressed.goal.shape.signals)?;
            let mut fit = run.solve_one(route, Loaded::alone(&compressed.signals, &compressed.goal), self.scratch)?;
            check_size::<T>("coefficients of a joint selection", fit.support.len(), snapshots)?;
            if compressed.expand(self.atoms, self.signals, self.goal, &mut fit) || check(snapshots).is_err() {
                return Ok(fit);
            }
        }
        check(snapshots)?;
        run.solve_one(route, Loaded::alone(self.signals, self.goal), self.scratch)
    }

    /// Turns the selector's fit into the caller's.
    #[inline]
    pub fn finish(&self, delivery: &mut Delivery<T>, fit: &mut Fit<T>) -> Result<(), Error> {
        if self.run.twins != Twins::Distinct && (self.atoms.mask.is_some() || self.run.is_reduced()) {
            self.restrain(fit)?;
        }
        self.deliver(delivery, fit);
        Ok(())
    }

    /// Puts a fit into the caller's columns and units.
    #[inline]
    pub fn deliver(&self, delivery: &mut Delivery<T>, fit: &mut Fit<T>) {
        let Some(reduced) = self.atoms.store.reduced() else {
            return delivery.deliver(self.atoms, self.given, self.goal, fit);
        };
        let scaled = Scaled { shift: self.goal.shift, norm: self.goal.given_norm };
        let goal = self.run.goal(scaled, self.goal.shape.rows, self.goal.shape.signals);
        restore(self.atoms.store, reduced, self.given, &goal, fit);
        delivery.deliver(Atoms::whole(&reduced.base), self.given, &goal, fit);
    }
}
