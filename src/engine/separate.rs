//! Signals that each get their own support: loaded, solved in blocks, and handed on in order.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::case::{Case, is_trivial, leave_empty, with_case};
use super::deliver::{Delivery, unscale_residuals};
use super::run::Loaded;
use super::{Run, not_finite};
use crate::dictionary::{Atoms, Mask, TwinKeys, TwinSearch, Twins};
use crate::fit::Fit;
use crate::kernel::scaling::{make_safe, make_safe_given};
use crate::kernel::{Buffer, vector};
use crate::problem::{Block, Goal, Route, Scratch};
use crate::signal::Signals;
use crate::{BasisSelector, Error, Scalar};

/// A block ends early when this many finished fits wait behind it.
const MOST_WAITING: usize = 512;

#[derive(Default)]
pub struct Queue<T: Scalar> {
    /// For each goal a whole column, which starts with the observed samples, scaled and projected.
    signals: Buffer<T>,
    /// The same before that projection or, under a mask, with zeros for the missing samples.
    given: Buffer<T>,
    goals: Vec<Goal>,
    masks: Vec<Mask<T>>,
    /// The first `waiting` are the fits that needed no block, each with the number of goals before it.
    finished: Vec<(usize, Fit<T>)>,
    waiting: usize,
    delivery: Delivery<T>,
    twin_keys: TwinKeys<T>,
}

impl<T: Scalar> Queue<T> {
    /// Solves the given columns and passes each fit to `emit`. `observed` holds a mask for every
    /// column of `signals`.
    pub fn solve(
        &mut self,
        (run, route): (Run<T>, Option<Route<T>>),
        (signals, observed): (Signals<T>, Option<&[bool]>),
        mut columns: Range<usize>,
        scratch: &Scratch,
        emit: &mut dyn FnMut(&Fit<T>),
    ) -> Result<(), Error> {
        let rows = signals.rows();
        // Enough signals for GEMM to reach its speed, but few enough for their products to stay in cache.
        let wanted = if route.is_some_and(|route| route.plan.in_products) {
            (rows / 2).clamp(48, 192).min(columns.len())
        } else {
            1
        };
        self.signals.reuse(wanted * rows);
        self.given.reuse(if observed.is_some() || run.fixed().is_some() { wanted * rows } else { 0 });
        self.masks.resize_with(self.masks.len().max(observed.map_or(0, |_| wanted)), Mask::default);
        while !columns.is_empty() {
            self.goals.clear();
            self.waiting = 0;
            while self.goals.len() < wanted
                && self.waiting < if wanted > 1 { MOST_WAITING } else { 1 }
                && let Some(column) = columns.next()
            {
                match observed {
                    None => self.load(&run, signals, column, scratch)?,
                    Some(observed) => {
                        self.load_masked((&run, route), signals, column, &observed[column * rows..][..rows], scratch)?
                    }
                }
            }
            self.solve_loaded((&run, route), observed.is_some(), scratch, emit)?;
            run.monitor.finish(self.goals.len() + self.waiting)?;
        }
        Ok(())
    }

    #[inline]
    fn load(&mut self, run: &Run<T>, signals: Signals<T>, column: usize, scratch: &Scratch) -> Result<(), Error> {
        let place = self.goals.len() * signals.rows()..(self.goals.len() + 1) * signals.rows();
        let samples = &mut self.signals[place.clone()];
        let energy = signals.copy_and_read(column, samples, vector::energy);
        let scaled = make_safe_given(energy, samples).map_err(|row| not_finite(row, column))?;
        let mut goal = run.goal(scaled, samples.len(), 1);
        if run.fixed().is_some() {
            self.given[place.clone()].copy_from_slice(samples);
            run.project(samples, &mut goal);
            if is_trivial(&goal) {
                *self.wait() = with_case(*run, (&self.given[place], scaled), scratch, |case| case.answer())?;
                return Ok(());
            }
        }
        self.enter(goal);
        Ok(())
    }

    fn load_masked(
        &mut self,
        (run, route): (&Run<T>, Option<Route<T>>),
        signals: Signals<T>,
        column: usize,
        observed: &[bool],
        scratch: &Scratch,
    ) -> Result<(), Error> {
        let (rows, slot) = (signals.rows(), self.goals.len());
        let (mask, spread) = (&mut self.masks[slot], &mut self.given[slot * rows..][..rows]);
        mask.observe(observed);
        signals.copy_column(column, spread);
        spread.iter_mut().zip(observed).for_each(|(x, &seen)| *x = select_unpredictable(seen, *x, T::zero()));
        let scaled = make_safe(spread).map_err(|row| not_finite(row, column))?;
        let samples = &mut self.signals[slot * rows..][..mask.rows.len()];
        mask.gather(spread, samples);
        let goal = run.goal(scaled, samples.len(), 1);
        if route.is_none() && !samples.is_empty() {
            let store = &run.job.dict.working_on(observed)?;
            *self.wait() = with_case(Run { store, ..*run }, (samples, scaled), scratch, |case| case.answer())?;
            return Ok(());
        }
        if route.is_some_and(|route| route.screen.is_some()) {
            mask.defer_gains(run.store);
        } else if !is_trivial(&goal) {
            mask.normalize(run.store, observed)?;
        }
        if !is_trivial(&goal) && run.twins != Twins::Distinct && !run.job.selector.profile().is_pursuit() {
            // A selector that weighs all atoms at once is misled even by twins that it does not pick.
            let atoms = Atoms { store: run.store, mask: Some(mask) };
            *self.wait() =
                Case { run: *run, atoms, given: samples, signals: samples, goal: &goal, scratch }.answer()?;
        } else {
            self.enter(goal);
        }
        Ok(())
    }

    #[inline]
    fn enter(&mut self, goal: Goal) {
        if is_trivial(&goal) {
            let fit = self.wait();
            leave_empty(&goal, fit);
            unscale_residuals(&goal, fit);
        } else {
            self.goals.push(goal);
        }
    }

    /// The place of a finished fit, behind the goals so far.
    #[inline]
    fn wait(&mut self) -> &mut Fit<T> {
        self.waiting += 1;
        self.finished.resize_with(self.finished.len().max(self.waiting), Default::default);
        let (before, fit) = &mut self.finished[self.waiting - 1];
        *before = self.goals.len();
        fit
    }

    fn solve_loaded(
        &mut self,
        (run, route): (&Run<T>, Option<Route<T>>),
        masked: bool,
        scratch: &Scratch,
        emit: &mut dyn FnMut(&Fit<T>),
    ) -> Result<(), Error> {
        let (goals, rows, delivery) = (&self.goals[..], run.store.rows, &mut self.delivery);
        let masks = &self.masks[..if masked { goals.len() } else { 0 }];
        let (signals, spread) = (&self.signals[..goals.len() * rows], &self.given[..masks.len() * rows]);
        let (mut finished, mut outcome) = (self.finished[..self.waiting].iter().peekable(), Ok(()));
        if let Some(route) = route.filter(|_| !goals.is_empty()) {
            // The screen's search breaks ties within rounding by itself.
            let checks_twins = run.defers_twins || (masked && run.twins != Twins::Distinct && route.screen.is_none());
            let is_plain = !masked && !checks_twins && !run.is_reduced();
            let mut hand_on = |block: &Block<T>, index: usize, fit: &mut Fit<T>| {
                while let Some((_, earlier)) = finished.next_if(|(before, _)| *before == index) {
                    emit(earlier);
                }
                let (atoms, signals, goal) = (block.atoms(index), block.samples(index), &goals[index]);
                if is_plain {
                    delivery.deliver(atoms, signals, goal, fit);
                } else if outcome.is_ok() {
                    let given = if run.fixed().is_some() { &self.given[index * rows..][..rows] } else { signals };
                    let case = Case { run: *run, atoms, given, signals, goal, scratch };
                    let picks = if fit.trace.picks.is_empty() { &fit.support } else { &fit.trace.picks };
                    let known = block.correlations.map(|all| (&all[index * block.stride()..], goal.norm));
                    if checks_twins && TwinSearch::new(atoms, run.twins).any_is_later(picks, known, &mut self.twin_keys)
                    {
                        outcome = case.solve(&[]).map(|distinct| *fit = distinct);
                    }
                    case.finish(delivery, fit).unwrap_or_else(|error| outcome = Err(error));
                }
                emit(fit);
            };
            run.with_block(route, Loaded { masks, spread, signals, goals }, scratch, |block| {
                run.job.selector.solve_block(block, &mut |index, fit| hand_on(block, index, fit))
            })?;
        }
        finished.for_each(|(_, fit)| emit(fit));
        outcome
    }
}
