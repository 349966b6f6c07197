//! What the threads of one call share, and the hand-over to the selector.

use super::Job;
use crate::dictionary::{Fixed, Mask, Store, Twins};
use crate::fit::Fit;
use crate::kernel::scaling::Scaled;
use crate::kernel::{Buffer, vector};
use crate::plan::Load;
use crate::problem::{Block, Goal, Route, Scratch, Shape};
use crate::watch::Monitor;
use crate::{BasisSelector, Error, Scalar};

#[derive(Clone, Copy)]
pub struct Run<'a, T: Scalar> {
    pub job: &'a Job<'a, T>,
    /// The columns that the selector sees.
    pub store: &'a Store<T>,
    pub twins: Twins,
    /// Whether `store` may still hold later twins, so that the picks must be checked.
    pub defers_twins: bool,
    pub monitor: &'a Monitor<'a>,
    /// Whether the picks and the residual after each are wanted.
    pub traced: bool,
    /// Whether the signals share a support.
    pub joint: bool,
}

/// Scaled signals that go to the selector together, as a [`Block`] has them.
pub struct Loaded<'a, T: Scalar> {
    pub masks: &'a [Mask<T>],
    /// Under masks: the signals with zeros for the missing samples.
    pub spread: &'a [T],
    pub signals: &'a [T],
    pub goals: &'a [Goal],
}

#[derive(Default)]
struct Correlations<T: Scalar>(Buffer<T>);

impl<'a, T: Scalar> Run<'a, T> {
    /// A run on the caller's own columns.
    pub fn new(job: &'a Job<'a, T>, monitor: &'a Monitor<'a>) -> Self {
        let (store, twins) = (job.dict.store(), job.selector.twins());
        Self { job, store, twins, defers_twins: false, monitor, traced: true, joint: false }
    }

    /// The route that suits these columns.
    pub fn route(&self, load: Load) -> Result<Route<'a, T>, Error> {
        let Job { dict, selector, stop, .. } = self.job;
        Route::prepare(self.store, &dict.settings, selector.profile(), stop.parts().1, load, self.monitor)
    }

    /// This run and its route, for so many signals that each have their own support. There is no
    /// route if each mask needs a reduction, and so a route, of its own.
    pub fn for_separate(self, signals: usize, masked: bool) -> Result<(Self, Option<Route<'a, T>>), Error> {
        if masked && self.job.dict.is_structured() {
            return Ok((self, None));
        }
        // The search for all twins could take longer than one pursuit.
        let store = self.job.dict.working()?;
        let is_brief = signals == 1 && !masked && store.dense().is_some() && store.reduced().is_none();
        let defers_twins = is_brief && self.job.selector.profile().is_pursuit() && store.may_have_twins(self.twins)?;
        let run = Self { store: if defers_twins { store } else { store.distinct(self.twins)? }, defers_twins, ..self };
        Ok((run, Some(run.route(Load::separate(signals, masked))?)))
    }

    #[inline]
    pub fn is_reduced(&self) -> bool {
        self.store.reduced().is_some()
    }

    /// The fixed columns, if there are any.
    #[inline]
    pub fn fixed(&self) -> Option<&'a Fixed<T>> {
        self.store.reduced().map(|reduced| &reduced.fixed).filter(|fixed| !fixed.is_empty())
    }

    /// The goal for `signals` columns of `rows` samples that were scaled together.
    #[inline]
    pub fn goal(&self, scaled: Scaled, rows: usize, signals: usize) -> Goal {
        let mut goal = Goal::new::<T>(self.job.stop, Shape { rows, atoms: self.store.count, signals }, scaled);
        goal.choices = self.store.candidates();
        goal.min_gain = goal.min_gain.max(self.job.least_share * goal.norm * goal.norm);
        goal
    }

    /// Takes the fixed columns out of the packed `signals`, and out of their goal.
    pub fn project(&self, signals: &mut [T], goal: &mut Goal) {
        let Some(fixed) = self.fixed() else { return };
        signals.chunks_mut(goal.shape.rows).for_each(|signal| fixed.project(signal));
        (goal.norm, goal.freedom) = (vector::norm(signals), goal.shape.rows - fixed.atoms.len());
        // Putting them back rounds again, which must not carry a fit over its tolerance.
        let margin = goal.rounding(0, 0.0) / 2.0;
        goal.tolerance = goal.tolerance.map(|tolerance| (tolerance - margin).max(tolerance / 2.0));
    }

    /// Runs `work` on the block of these problems.
    #[inline]
    pub fn with_block<R>(
        &self,
        route: Route<T>,
        Loaded { masks, spread, signals, goals }: Loaded<T>,
        scratch: &Scratch,
        work: impl FnOnce(&Block<T>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let (Self { store, monitor, traced, .. }, Route { plan, gram, screen }) = (*self, route);
        scratch.lend(|Correlations::<T>(correlations)| {
            let mut block = Block {
                store,
                plan,
                masks,
                gram,
                screen,
                signals,
                goals,
                correlations: None,
                traced,
                monitor,
                scratch,
            };
            if block.needs_correlations() {
                block.correlate(spread, correlations.reuse(signals.len() / store.rows * block.stride()));
                block.correlations = Some(correlations);
            }
            work(&block)
        })
    }

    /// The selector's fit for a lone problem.
    pub fn solve_one(&self, route: Route<T>, problem: Loaded<T>, scratch: &Scratch) -> Result<Fit<T>, Error> {
        self.with_block(route, problem, scratch, |block| {
            let mut result = Fit::default();
            self.job.selector.solve_block(block, &mut |_, fit| result = fit.clone())?;
            Ok(result)
        })
    }
}

impl<'a, T: Scalar> Loaded<'a, T> {
    /// One problem with no mask.
    pub fn alone(signals: &'a [T], goal: &'a Goal) -> Self {
        Self { masks: &[], spread: &[], signals, goals: std::slice::from_ref(goal) }
    }
}
