//! One thread's scratch memory, and the way from a caller's signal to a delivered fit.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::deliver::Courier;
use super::route::Route;
use super::snapshots::Compressed;
use super::{Job, Method};
use crate::dictionary::{Atoms, Mask};
use crate::fit::Fit;
use crate::goal::{Goal, Shape};
use crate::kernel::scaling::{Scaled, make_safe, make_safe_given, shifted};
use crate::kernel::{Buffer, refill, vector};
use crate::pursuit::{Block, GramPursuit, Matching, Problem, Pursuit, Task};
use crate::signal::Signals;
use crate::{Error, Scalar, Termination, focuss};

/// A thread keeps its workspace for the next call if that holds up to about this many numbers.
const KEEP_UP_TO: usize = 1 << 22;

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
    gram: GramPursuit<T>,
    solvers: Solvers<T>,
    fit: Fit<T>,
    empty: Fit<T>,
}

#[derive(Default)]
struct Solvers<T: Scalar> {
    pursuit: Pursuit<T>,
    matching: Matching<T>,
    focuss: focuss::Solver<T>,
    courier: Courier<T>,
}

impl<T: Scalar> Solvers<T> {
    fn solve(&mut self, method: &Method, problem: &Problem<T>, correlations: Option<&[T]>, fit: &mut Fit<T>) {
        match method {
            Method::Matching(max_picks) => self.matching.run(problem, correlations, *max_picks, fit),
            Method::Orthogonal(rule) => self.pursuit.run(problem, *rule, fit),
            Method::Focuss(settings) => self.focuss.run(settings, problem, &mut self.pursuit, fit),
        }
    }
}

/// The goal for `signals` columns of `rows` samples that were scaled together.
#[inline]
fn goal_for<T: Scalar>(job: &Job<T>, scaled: Scaled, rows: usize, signals: usize) -> Goal {
    let mut goal = Goal::new::<T>(job.stop, Shape { rows, atoms: job.dict.atom_count(), signals }, scaled);
    if job.penalty > 0.0 {
        goal.min_gain = job.penalty * scaled.norm * scaled.norm / rows as f64;
    }
    goal
}

#[inline]
fn is_trivial(goal: &Goal) -> bool {
    goal.budget == 0 || goal.norm <= goal.tolerance.unwrap_or(0.0)
}

fn leave_empty<'a, T>(goal: &Goal, fit: &'a mut Fit<T>) -> &'a mut Fit<T> {
    fit.reset(shifted(goal.norm, goal.shift));
    fit.termination = goal.verdict(goal.norm, 0, 0.0, Termination::NoAtomHelps);
    fit
}

impl<T: Scalar> Workspace<T> {
    /// Runs `work` with this thread's workspace. Nothing in it affects a result.
    pub fn lend<R>(job: &Job<T>, work: impl FnOnce(&mut Self) -> R) -> R {
        let mut workspace = T::swap_workspace(None).unwrap_or_default();
        let result = work(&mut workspace);
        let (rows, count) = job.dict.shape();
        let columns = if job.method.is_pursuit() { workspace.solvers.pursuit.basis.len() + 4 } else { rows };
        if columns.saturating_mul(rows + count).max(workspace.signals.len()).max(workspace.correlations.len())
            <= KEEP_UP_TO
        {
            T::swap_workspace(Some(workspace));
        }
        result
    }

    pub fn solve_jointly(&mut self, job: &Job<T>, route: Route<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
        let (rows, count) = signals.shape();
        let samples = self.signals.reuse(rows * count);
        samples.chunks_mut(rows).enumerate().for_each(|(column, out)| signals.copy_column(column, out));
        let scaled = make_safe(samples).map_err(|index| not_finite(index % rows, index / rows))?;
        let goal = goal_for(job, scaled, rows, count);
        if is_trivial(&goal) {
            return Ok(leave_empty(&goal, &mut self.empty).clone());
        }
        let atoms = Atoms::whole(job.dict.store());
        let solved = route.compresses && {
            let compressed = Compressed::new(&self.signals, &goal);
            let originals = std::mem::take(&mut self.signals);
            self.signals.assign(&compressed.signals);
            self.solve_alone(job, route, compressed.goal);
            self.signals = originals;
            compressed.expand(atoms, &self.signals, &goal, &mut self.fit)
        };
        if !solved {
            self.solve_alone(job, route, goal);
        }
        self.solvers.courier.deliver(atoms, &self.signals, &goal, &mut self.fit);
        Ok(self.fit.clone())
    }

    fn solve_alone(&mut self, job: &Job<T>, route: Route<T>, goal: Goal) {
        refill(&mut self.goals, 1, goal);
        self.solve_loaded(job, route, false, false, None);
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
    #[expect(clippy::too_many_arguments)]
    pub fn solve_separately(
        &mut self,
        job: &Job<T>,
        route: Route<T>,
        signals: Signals<T>,
        mut columns: Range<usize>,
        observed: Option<&[bool]>,
        traced: bool,
        emit: Receiver<T>,
    ) -> Result<(), Error> {
        let rows = signals.rows();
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
            self.solve_loaded(job, route, observed.is_some(), traced, Some(emit));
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
    fn solve_loaded(
        &mut self,
        job: &Job<T>,
        route: Route<T>,
        masked: bool,
        traced: bool,
        mut emit: Option<Receiver<T>>,
    ) {
        let Self { solvers, goals, empty, .. } = self;
        let (store, gram) = (job.dict.store(), route.gram);
        let columns = goals.len() * goals.first().map_or(0, |goal| goal.shape.signals);
        let masks = &self.masks[..if masked { columns } else { 0 }];
        let block = Block { store, masks, gram, signals: &self.signals[..columns * store.rows], goals };
        let in_products = route.in_products && columns > 0;
        if in_products {
            block
                .correlate(&self.spread[..masks.len() * store.rows], self.correlations.reuse(columns * block.stride()));
        }
        let correlations = &self.correlations[..];

        let mut trivial = self.trivial.iter().peekable();
        let mut finish = |index: usize, fit: &mut Fit<T>, solved: bool| {
            while let Some(emit) = &mut emit
                && let Some((_, goal)) = trivial.next_if(|(before, _)| *before == index)
            {
                emit(leave_empty(goal, empty));
            }
            let Some(goal) = goals.get(index) else { return };
            let (atoms, signals) = (block.atoms(index), block.samples(index));
            if !solved {
                let known = in_products.then(|| &correlations[index * block.stride()..][..block.stride()]);
                solvers.solve(
                    &job.method,
                    &Problem { atoms, gram, screen: route.screen, signals, goal: *goal },
                    known,
                    fit,
                );
            }
            if let Some(emit) = &mut emit {
                solvers.courier.deliver(atoms, signals, goal, fit);
                emit(fit);
            }
        };
        match job.method {
            Method::Orthogonal(rule) if in_products => {
                self.gram.run(&Task { block, correlations, rule, traced }, &mut self.fit, &mut finish);
            }
            _ => (0..goals.len()).for_each(|index| finish(index, &mut self.fit, false)),
        }
        finish(goals.len(), &mut self.fit, false);
    }
}

fn not_finite(row: usize, column: usize) -> Error {
    Error::NotFinite { what: "signals", row, column }
}
