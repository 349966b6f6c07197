//! One thread's scratch memory, and the way from a caller's signal to a delivered fit.

use std::ops::Range;

use super::deliver::Courier;
use super::{Job, Method};
use crate::dictionary::{Atoms, Gram, Mask};
use crate::fit::Fit;
use crate::goal::{Goal, Shape};
use crate::kernel::Buffer;
use crate::kernel::scaling::make_safe;
use crate::pursuit::{Block, GramPursuit, Matching, Problem, Pursuit, Rule};
use crate::signal::Signals;
use crate::{Error, Scalar, Termination, focuss};

/// A thread keeps its workspace for the next call if that holds up to about this many numbers.
const KEEP_UP_TO: usize = 1 << 22;

#[derive(Default)]
pub struct Workspace<T: Scalar> {
    /// The safely scaled signals that need a search, as packed columns.
    signals: Buffer<T>,
    correlations: Buffer<T>,
    goals: Vec<Goal>,
    /// The signals that need no search: each with the number of `goals` before it.
    trivial: Vec<(usize, Goal)>,
    mask: Mask<T>,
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

/// Scales `samples`, which hold `signals` columns, and works out their goal. The error is the
/// index of a NaN or an infinity.
#[inline]
fn prepare<T: Scalar>(job: &Job<T>, samples: &mut [T], rows: usize, signals: usize) -> Result<Goal, usize> {
    let scaled = make_safe(samples)?;
    let mut goal = Goal::new::<T>(job.stop, Shape { rows, atoms: job.dict.atom_count(), signals }, scaled);
    if job.penalty > 0.0 {
        goal.min_gain = job.penalty * scaled.norm * scaled.norm / rows as f64;
    }
    Ok(goal)
}

fn leave_empty<'a, T>(goal: &Goal, fit: &'a mut Fit<T>) -> &'a mut Fit<T> {
    fit.reset(crate::kernel::scaling::shifted(goal.norm, goal.shift));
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

    pub fn solve_jointly(&mut self, job: &Job<T>, gram: Option<Gram<T>>, signals: Signals<T>) -> Result<Fit<T>, Error> {
        let (rows, count) = signals.shape();
        let samples = self.signals.reuse(rows * count);
        samples.chunks_mut(rows).enumerate().for_each(|(column, out)| signals.copy_column(column, out));
        let goal = prepare(job, samples, rows, count).map_err(|index| not_finite(index % rows, index / rows))?;
        self.goals.clear();
        self.trivial.clear();
        self.enter(goal);
        let mut result = Fit::default();
        self.solve_loaded(job, false, gram, false, &mut |fit| result = fit.clone());
        Ok(result)
    }

    fn enter(&mut self, goal: Goal) {
        if goal.budget == 0 || goal.norm <= goal.tolerance.unwrap_or(0.0) {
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
        gram: Option<Gram<T>>,
        signals: Signals<T>,
        mut columns: Range<usize>,
        observed: Option<&[bool]>,
        traced: bool,
        emit: &mut dyn FnMut(&Fit<T>),
    ) -> Result<(), Error> {
        let rows = signals.rows();
        // Enough signals for GEMM to reach its speed, but few enough for their products to stay in cache.
        let wanted = if gram.is_some() { (rows / 2).clamp(48, 192).min(columns.len()) } else { 1 };
        while !columns.is_empty() {
            self.goals.clear();
            self.trivial.clear();
            match observed {
                None => self.load(job, signals, &mut columns, wanted)?,
                Some(observed) => {
                    self.load_masked(job, signals, columns.start, &observed[columns.start * rows..][..rows])?;
                    columns.start += 1;
                }
            }
            self.solve_loaded(job, observed.is_some(), gram, traced, emit);
        }
        Ok(())
    }

    fn load(
        &mut self,
        job: &Job<T>,
        signals: Signals<T>,
        columns: &mut Range<usize>,
        wanted: usize,
    ) -> Result<(), Error> {
        let rows = signals.rows();
        self.signals.reuse(wanted * rows);
        while self.goals.len() < wanted
            && let Some(column) = columns.next()
        {
            let samples = &mut self.signals[self.goals.len() * rows..][..rows];
            signals.copy_column(column, samples);
            let goal = prepare(job, samples, rows, 1).map_err(|row| not_finite(row, column))?;
            self.enter(goal);
        }
        Ok(())
    }

    fn load_masked(
        &mut self,
        job: &Job<T>,
        signals: Signals<T>,
        column: usize,
        observed: &[bool],
    ) -> Result<(), Error> {
        self.mask.observe(observed);
        let (rows, samples) = (&self.mask.rows, self.signals.reuse(self.mask.rows.len()));
        samples.iter_mut().zip(rows).for_each(|(sample, &row)| *sample = signals.get(row, column));
        let goal = prepare(job, samples, rows.len(), 1).map_err(|index| not_finite(rows[index], column))?;
        self.enter(goal);
        if !self.goals.is_empty() {
            self.mask.normalize(job.dict.store(), observed);
        }
        Ok(())
    }

    fn solve_loaded(
        &mut self,
        job: &Job<T>,
        masked: bool,
        gram: Option<Gram<T>>,
        traced: bool,
        emit: &mut dyn FnMut(&Fit<T>),
    ) {
        let Self { solvers, goals, empty, .. } = self;
        let atoms = Atoms { store: job.dict.store(), mask: masked.then_some(&self.mask) };
        let together = goals.first().map_or(0, |goal| goal.shape.signals);
        let (rows, stride) = (atoms.rows() * together, atoms.stride() * together);
        let signals = &self.signals[..goals.len() * rows];
        let in_products = match job.method {
            Method::Orthogonal(rule) => {
                rule != Rule::PositiveCorrelation && (gram.is_some() || atoms.has_cached_rows())
            }
            Method::Matching(_) => gram.is_some(),
            Method::Focuss(_) => false,
        } && !goals.is_empty();
        if in_products {
            atoms.correlate(signals, self.correlations.reuse(goals.len() * stride));
        }
        let correlations = &self.correlations[..];

        let mut trivial = self.trivial.iter().peekable();
        let mut finish = |index: usize, fit: &mut Fit<T>, solved: bool| {
            while let Some((_, goal)) = trivial.next_if(|(before, _)| *before == index) {
                emit(leave_empty(goal, empty));
            }
            let Some(goal) = goals.get(index) else { return };
            let signals = &signals[index * rows..][..rows];
            if !solved {
                let known = in_products.then(|| &correlations[index * stride..][..stride]);
                solvers.solve(&job.method, &Problem { atoms, gram, signals, goal: *goal }, known, fit);
            }
            solvers.courier.deliver(atoms, signals, goal, fit);
            emit(fit);
        };
        match job.method {
            Method::Orthogonal(rule) if in_products => {
                self.gram.run(
                    &Block { atoms, gram, signals, correlations, goals, traced },
                    rule,
                    &mut self.fit,
                    &mut finish,
                );
            }
            _ => (0..goals.len()).for_each(|index| finish(index, &mut self.fit, false)),
        }
        finish(goals.len(), &mut self.fit, false);
    }
}

fn not_finite(row: usize, column: usize) -> Error {
    Error::NotFinite { what: "signals", row, column }
}
