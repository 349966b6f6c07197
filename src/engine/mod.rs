//! Validation, scaling, routing and batching, once for all selectors.

mod batch;
mod deliver;
mod route;
mod snapshots;
mod workspace;

pub use self::batch::batch;
use self::route::{Load, Route};
pub use self::workspace::Workspace;
use crate::error::require_fit;
use crate::fit::Fit;
use crate::focuss::Settings;
use crate::limits::check_size;
use crate::pursuit::Rule;
use crate::signal::Signals;
use crate::{Dictionary, Error, Scalar, Stop};

/// A selector's algorithm and parameters.
#[derive(Clone, Debug)]
pub enum Method {
    /// BMP, with its limit on picks.
    Matching(Option<usize>),
    /// MMP or ORMP.
    Orthogonal(Rule),
    /// Either kind of FOCUSS.
    Focuss(Box<Settings>),
}

impl Method {
    /// Checks the parameters, for a dictionary of this shape.
    pub fn validate<T: Scalar>(&self, shape: (usize, usize)) -> Result<(), Error> {
        match self {
            Self::Orthogonal(Rule::PositiveCorrelation) if T::COMPLEX => {
                Err(Error::Unsupported("non-negative coefficients need real scalars, but these are complex"))
            }
            Self::Focuss(settings) => settings.validate(shape),
            _ => Ok(()),
        }
    }
    fn is_pursuit(&self) -> bool {
        matches!(self, Self::Matching(_) | Self::Orthogonal(_))
    }
}

/// Everything about a call but its signals.
pub struct Job<'a, T: Scalar> {
    pub method: Method,
    pub dict: &'a Dictionary<T>,
    pub stop: Stop,
    /// After the first, a pursuit's atom must explain this many times a sample's mean square.
    pub penalty: f64,
}

impl<'a, T: Scalar> Job<'a, T> {
    pub fn new(method: Method, dict: &'a Dictionary<T>, stop: Stop) -> Self {
        Self { method, dict, stop, penalty: 0.0 }
    }

    fn validate(&self, what: &'static str, shape: (usize, usize), mask: Option<(usize, usize)>) -> Result<(), Error> {
        self.stop.validate()?;
        self.dict.require_samples(what, shape)?;
        mask.map_or(Ok(()), |mask| require_fit(mask == shape, ("mask", mask), (what, shape)))?;
        self.method.validate::<T>(self.dict.shape())
    }
}

/// Solves one signal.
pub fn one<T: Scalar>(job: &Job<T>, signal: &[T], observed: Option<&[bool]>) -> Result<Fit<T>, Error> {
    job.validate("signal", (signal.len(), 1), observed.map(|observed| (observed.len(), 1)))?;
    let route = Route::choose(job, Load::separate(1, observed.is_some()));
    Workspace::lend(job, |workspace| {
        let mut result = Fit::default();
        let signals = Signals::packed(signal, 1);
        workspace.solve_separately(job, route, signals, 0..1, observed, true, &mut |fit| result = fit.clone())?;
        Ok(result)
    })
}

/// Solves signals that share a support.
pub fn joint<T: Scalar>(job: &Job<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
    job.validate("signals", signals.shape(), None)?;
    if matches!(job.method, Method::Matching(_) | Method::Orthogonal(Rule::PositiveCorrelation)) {
        return Err(Error::Unsupported("BMP and non-negative MMP have no joint selection; use MMP, ORMP or FOCUSS"));
    }
    check_size::<T>("correlations of a joint selection", job.dict.atom_count(), signals.count())?;
    let route = Route::choose(job, Load::Joint(signals.count()));
    Workspace::lend(job, |workspace| workspace.solve_jointly(job, route, signals))
}
