//! Validation, scaling, routing and batching, once for all selectors.

mod batch;
mod compiled;
mod deliver;
mod snapshots;
mod workspace;

pub use self::batch::batch;
pub use self::compiled::Engine;
pub use self::snapshots::Compressed;
pub use self::workspace::Workspace;
use crate::error::require_fit;
use crate::fit::Fit;
use crate::limits::check_size;
use crate::plan::{Call, Load, Route};
use crate::signal::Signals;
use crate::watch::Monitor;
use crate::{AnySelector, BasisSelector, Dictionary, Error, Request, Scalar, Stop};

/// Everything about a call but its signals.
pub struct Job<'a, T: Scalar> {
    pub selector: AnySelector,
    pub dict: &'a Dictionary<T>,
    pub stop: Stop,
    /// Whatever the stop, a pursuit's atom must explain more than this share of its signal's energy.
    pub least_share: f64,
}

/// What the threads of one call share.
#[derive(Clone, Copy)]
pub struct Run<'a, T: Scalar> {
    job: &'a Job<'a, T>,
    route: Route<'a, T>,
    monitor: &'a Monitor<'a>,
    /// Whether the picks and the residual after each are wanted.
    traced: bool,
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
        let grouped = self.dict.store().groups.is_some();
        self.selector.check(&Request { joint, grouped, ..Request::new::<T>(self.dict.shape(), self.stop) })
    }

    fn route(&self, load: Load) -> Route<'a, T> {
        let call = Call { store: self.dict.store(), profile: self.selector.profile(), budget: self.stop.parts().1 };
        Route::choose(&call, load)
    }

    fn monitor(&self, signals: usize) -> Monitor<'_> {
        Monitor::new(self.selector.watch.as_ref(), signals)
    }
}

/// Solves one signal.
pub fn one<T: Scalar>(job: &Job<T>, signal: &[T], observed: Option<&[bool]>) -> Result<Fit<T>, Error> {
    job.validate("signal", (signal.len(), 1), observed.map(|observed| (observed.len(), 1)), false)?;
    let run =
        Run { job, route: job.route(Load::separate(1, observed.is_some())), monitor: &job.monitor(1), traced: true };
    Workspace::lend(job, |workspace| {
        let mut result = Fit::default();
        workspace.solve_separately(run, Signals::packed(signal, 1), 0..1, observed, &mut |fit| result = fit.clone())?;
        Ok(result)
    })
}

/// Solves signals that share a support.
pub fn joint<T: Scalar>(job: &Job<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
    job.validate("signals", signals.shape(), None, true)?;
    check_size::<T>("correlations of a joint selection", job.dict.atom_count(), signals.count())?;
    let run = Run { job, route: job.route(Load::Joint(signals.count())), monitor: &job.monitor(1), traced: true };
    Workspace::lend(job, |workspace| workspace.solve_jointly(run, signals))
}
