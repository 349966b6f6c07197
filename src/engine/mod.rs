//! Validation, scaling, routing and batching, once for all selectors.

mod batch;
mod case;
mod compiled;
mod deliver;
mod restore;
mod restraint;
mod run;
mod separate;
mod snapshots;
mod workspace;

pub use self::batch::batch;
use self::case::{Case, is_trivial, with_case};
pub use self::compiled::Engine;
use self::deliver::Delivery;
use self::run::{Loaded, Run};
pub use self::snapshots::Compressed;
pub use self::workspace::Workspace;
use crate::error::require_fit;
use crate::fit::Fit;
use crate::kernel::scaling::make_safe;
use crate::plan::Load;
use crate::signal::Signals;
use crate::watch::Monitor;
use crate::{AnySelector, BasisSelector, Dictionary, Error, Problem, Request, Scalar, Stop};

/// Everything about a call but its signals.
pub struct Job<'a, T: Scalar> {
    pub selector: AnySelector,
    pub dict: &'a Dictionary<T>,
    pub stop: Stop,
    /// Whatever the stop, a pursuit's atom must explain more than this share of its signal's energy.
    pub least_share: f64,
}

impl<'a, T: Scalar> Job<'a, T> {
    pub fn new(selector: AnySelector, dict: &'a Dictionary<T>, stop: Stop) -> Self {
        Self { selector, dict, stop, least_share: 0.0 }
    }

    fn validate(
        &self,
        what: &'static str,
        shape: (usize, usize),
        mask: Option<(usize, usize)>,
        joint: bool,
    ) -> Result<(), Error> {
        self.stop.validate()?;
        self.dict.require_samples(what, shape)?;
        mask.map_or(Ok(()), |mask| require_fit(mask == shape, ("mask", mask), (what, shape)))?;
        let grouped = self.dict.groups().is_some();
        self.selector.check(&Request { joint, grouped, ..Request::new::<T>(self.dict.shape(), self.stop) })
    }

    fn monitor(&self, signals: usize) -> Monitor<'_> {
        Monitor::new(self.selector.watch.as_ref(), signals)
    }
}

/// Solves one signal.
pub fn one<T: Scalar>(job: &Job<T>, signal: &[T], observed: Option<&[bool]>) -> Result<Fit<T>, Error> {
    job.validate("signal", (signal.len(), 1), observed.map(|observed| (observed.len(), 1)), false)?;
    let monitor = job.monitor(1);
    let planned = Run::new(job, &monitor).for_separate(1, observed.is_some())?;
    Workspace::lend(job, |Workspace { queue, scratch, .. }| {
        let mut result = Fit::default();
        queue.solve(planned, (Signals::packed(signal, 1), observed), 0..1, scratch, &mut |fit| result = fit.clone())?;
        Ok(result)
    })
}

/// Solves signals that share a support.
pub fn joint<T: Scalar>(job: &Job<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
    together(job, signals, true, |case| case.answer())
}

/// Hands the problem of signals with one support to `solve`, in place of the job's selector, and
/// puts each of its fits into the caller's terms. If there is nothing to solve, there is one empty fit.
pub fn several<T: Scalar>(
    job: &Job<T>,
    signals: Signals<T>,
    solve: impl FnOnce(&Problem<T>) -> Result<Vec<Fit<T>>, Error>,
) -> Result<Vec<Fit<T>>, Error> {
    together(job, signals, signals.count() != 1, |case| {
        if is_trivial(case.goal) {
            return Ok(vec![case.answer()?]);
        }
        let route = case.run.route(if case.run.joint { Load::Joint(signals.count()) } else { Load::Separate(1) })?;
        let problem = Loaded::alone(case.signals, case.goal);
        let mut fits = case.run.with_block(route, problem, case.scratch, |block| solve(&block.problem(0)))?;
        fits.iter_mut().try_for_each(|fit| case.finish(&mut Delivery::default(), fit))?;
        Ok(fits)
    })
}

/// Runs `work` on the case of all these signals.
fn together<T: Scalar, R>(
    job: &Job<T>,
    signals: Signals<T>,
    joint: bool,
    work: impl FnOnce(&Case<T>) -> Result<R, Error>,
) -> Result<R, Error> {
    job.validate("signals", signals.shape(), None, joint)?;
    let (mut samples, rows, monitor) = (signals.to_matrix(), signals.rows(), job.monitor(1));
    let scaled = make_safe(samples.as_mut_slice()).map_err(|index| not_finite(index % rows, index / rows))?;
    let run = Run { store: job.dict.working()?, joint, ..Run::new(job, &monitor) };
    let result =
        Workspace::lend(job, |workspace| with_case(run, (samples.as_slice(), scaled), &workspace.scratch, work))?;
    monitor.finish(1).map(|()| result)
}

fn not_finite(row: usize, column: usize) -> Error {
    Error::NotFinite { what: "signals", row, column }
}
