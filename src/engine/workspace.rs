//! One thread's scratch memory, and the way from a caller's signal to a delivered fit.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::deliver::Courier;
use super::snapshots::Compressed;
use super::{Job, Run};
use crate::dictionary::{Atoms, Mask};
use crate::fit::Fit;
use crate::kernel::scaling::{Scaled, make_safe, make_safe_given, shifted};
use crate::kernel::{Buffer, allocated_bytes, refill, vector};
use crate::plan::Route;
use crate::problem::auto::independent_snapshots;
use crate::problem::{Block, Goal, Scratch, Shape};
use crate::signal::Signals;
use crate::{BasisSelector, Error, Scalar, Termination};

/// A thread keeps its workspace for the next call if that holds up to about this many bytes.
const KEEP_UP_TO: usize = 32 << 20;

type Receiver<'a, T> = &'a mut dyn FnMut(&Fit<T>);

#[derive(Default)]
pub struct Workspace<T: Scalar> {
    /// The safely scaled signals that need a search, as [`Block::signals`] has them.
    signals: Buffer<T>,
    /// Under masks: the same with zeros for the missing samples.
    spread: Buffer<T>,
    correlations: Buffer<T>,
    goals: Vec<Goal>,
    /// The signals that need no search: each with the number of `goals` before it.
    trivial: Vec<(usize, Goal)>,
    masks: Vec<Mask<T>>,
    scratch: Scratch,
    courier: Courier<T>,
    /// The bytes of all buffers that were made while this workspace was in use.
    bytes: usize,
    fit: Fit<T>,
    empty: Fit<T>,
}

/// The goal for `signals` columns of `rows` samples that were scaled together.
#[inline]
fn goal_for<T: Scalar>(job: &Job<T>, scaled: Scaled, rows: usize, signals: usize) -> Goal {
    let mut goal = Goal::new::<T>(job.stop, Shape { rows, atoms: job.dict.atom_count(), signals }, scaled);
    if let Some(groups) = &job.dict.store().groups {
        goal.choices = groups.count();
    }
    goal.min_gain = goal.min_gain.max(job.least_share * goal.norm * goal.norm);
    goal
}

#[inline]
fn is_trivial(goal: &Goal) -> bool {
    goal.budget == 0 || goal.norm <= goal.tolerance.unwrap_or(0.0)
}

fn leave_empty<'a, T: Scalar>(goal: &Goal, fit: &'a mut Fit<T>) -> &'a mut Fit<T> {
    fit.reset(shifted(goal.norm, goal.shift));
    fit.termination = goal.verdict(goal.norm, 0, 0.0, Termination::NoAtomHelps);
    fit
}

impl<T: Scalar> Workspace<T> {
    /// Runs `work` with this thread's workspace. Nothing in it affects a result.
    pub fn lend<R>(job: &Job<T>, work: impl FnOnce(&mut Self) -> R) -> R {
        let mut workspace = T::swap_workspace(None).unwrap_or_default();
        let (before, result) = (allocated_bytes(), work(&mut workspace));
        workspace.bytes = workspace.bytes.saturating_add(allocated_bytes().wrapping_sub(before));
        // A few plain vectors of either length come on top of the buffers.
        let (rows, count) = job.dict.shape();
        if workspace.bytes.saturating_add(32 * (rows + count)) <= KEEP_UP_TO {
            T::swap_workspace(Some(workspace));
        }
        result
    }

    pub fn solve_jointly(&mut self, run: Run<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
        let (Run { job, route, .. }, (rows, count)) = (run, signals.shape());
        let samples = self.signals.reuse(rows * count);
        samples.chunks_mut(rows).enumerate().for_each(|(column, out)| signals.copy_column(column, out));
        let scaled = make_safe(samples).map_err(|index| not_finite(index % rows, index / rows))?;
        let mut goal = goal_for(job, scaled, rows, count);
        if is_trivial(&goal) {
            return Ok(leave_empty(&goal, &mut self.empty).clone());
        }
        if goal.auto {
            goal.copies = goal.parts * independent_snapshots(&self.signals, &goal);
        }
        let atoms = Atoms::whole(job.dict.store());
        let solved = route.compresses && {
            let compressed = Compressed::new(&self.signals, &goal);
            let originals = std::mem::take(&mut self.signals);
            self.signals.assign(&compressed.signals);
            self.solve_alone(run, compressed.goal)?;
            self.signals = originals;
            compressed.expand(atoms, &self.signals, &goal, &mut self.fit)
        };
        if !solved {
            self.solve_alone(run, goal)?;
        }
        self.courier.deliver(atoms, &self.signals, &goal, &mut self.fit);
        run.monitor.finish(1)?;
        Ok(self.fit.clone())
    }

    fn solve_alone(&mut self, run: Run<T>, goal: Goal) -> Result<(), Error> {
        refill(&mut self.goals, 1, goal);
        self.solve_loaded(run, false, None)
    }

    fn enter(&mut self, goal: Goal) {
        if is_trivial(&goal) {
            self.trivial.push((self.goals.len(), goal));
        } else {
            self.goals.push(goal);
        }
    }

    /// Solves the given columns one by one and passes each fit to `emit`, in order. `observed`
    /// holds a mask for every column of `signals`.
    pub fn solve_separately(
        &mut self,
        run: Run<T>,
        signals: Signals<T>,
        mut columns: Range<usize>,
        observed: Option<&[bool]>,
        emit: Receiver<T>,
    ) -> Result<(), Error> {
        let (Run { job, route, .. }, rows) = (run, signals.rows());
        // Enough signals for GEMM to reach its speed, but few enough for their products to stay in cache.
        let wanted = if route.in_products { (rows / 2).clamp(48, 192).min(columns.len()) } else { 1 };
        self.signals.reuse(wanted * rows);
        if observed.is_some() {
            self.spread.reuse(wanted * rows);
            self.masks.resize_with(wanted.max(self.masks.len()), Mask::default);
        }
        while !columns.is_empty() {
            self.goals.clear();
            self.trivial.clear();
            while self.goals.len() < wanted
                && let Some(column) = columns.next()
            {
                let loaded = match observed {
                    None => self.load(job, signals, column),
                    Some(observed) => self.load_masked(job, route, signals, column, &observed[column * rows..][..rows]),
                };
                loaded.map_err(|row| not_finite(row, column))?;
            }
            self.solve_loaded(run, observed.is_some(), Some(emit))?;
            run.monitor.finish(self.goals.len() + self.trivial.len())?;
        }
        Ok(())
    }

    #[inline]
    fn load(&mut self, job: &Job<T>, signals: Signals<T>, column: usize) -> Result<(), usize> {
        let rows = signals.rows();
        let samples = &mut self.signals[self.goals.len() * rows..][..rows];
        let energy = signals.copy_and_read(column, samples, vector::energy);
        let goal = goal_for(job, make_safe_given(energy, samples)?, rows, 1);
        self.enter(goal);
        Ok(())
    }

    fn load_masked(
        &mut self,
        job: &Job<T>,
        route: Route<T>,
        signals: Signals<T>,
        column: usize,
        observed: &[bool],
    ) -> Result<(), usize> {
        let (rows, slot) = (signals.rows(), self.goals.len());
        let (mask, spread) = (&mut self.masks[slot], &mut self.spread[slot * rows..][..rows]);
        mask.observe(observed);
        signals.copy_column(column, spread);
        spread.iter_mut().zip(observed).for_each(|(x, &seen)| *x = select_unpredictable(seen, *x, T::zero()));
        let goal = goal_for(job, make_safe(spread)?, mask.rows.len(), 1);
        mask.gather(spread, &mut self.signals[slot * rows..]);
        self.enter(goal);
        if route.screen.is_some() {
            self.masks[slot].defer_gains(job.dict.store());
        } else if self.goals.len() > slot {
            self.masks[slot].normalize(job.dict.store(), observed);
        }
        Ok(())
    }

    /// Delivers each fit to `emit`. With none, the last fit stays in `self.fit`, for unit atoms.
    fn solve_loaded(&mut self, run: Run<T>, masked: bool, mut emit: Option<Receiver<T>>) -> Result<(), Error> {
        let Run { job, route, monitor, traced } = run;
        let Self { courier, goals, empty, scratch, fit: last, .. } = self;
        let (store, Route { gram, screen, .. }) = (job.dict.store(), route);
        let columns = goals.len() * goals.first().map_or(0, |goal| goal.shape.signals);
        let (masks, signals) = (&self.masks[..if masked { columns } else { 0 }], &self.signals[..columns * store.rows]);
        let mut block =
            Block { store, masks, gram, screen, signals, goals, correlations: None, traced, monitor, scratch };
        if route.in_products && columns > 0 {
            let correlations = self.correlations.reuse(columns * block.stride());
            block.correlate(&self.spread[..masks.len() * store.rows], correlations);
            block.correlations = Some(correlations);
        }

        let Some(emit) = &mut emit else {
            return job.selector.solve_block(&block, &mut |_, fit| std::mem::swap(last, fit));
        };
        let mut trivial = self.trivial.iter().peekable();
        job.selector.solve_block(&block, &mut |index, fit| {
            while let Some((_, goal)) = trivial.next_if(|(before, _)| *before == index) {
                emit(leave_empty(goal, empty));
            }
            courier.deliver(block.atoms(index), block.samples(index), &goals[index], fit);
            emit(fit);
        })?;
        trivial.for_each(|(_, goal)| emit(leave_empty(goal, empty)));
        Ok(())
    }
}

fn not_finite(row: usize, column: usize) -> Error {
    Error::NotFinite { what: "signals", row, column }
}
