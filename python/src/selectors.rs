//! Selectors and stops from their Python settings.

use basis_selection::{
    AnySelector, BasisSelector, Bmp, DiversityMeasure, Focuss, Lasso, Lp, Mmp, Ormp, RegularizedFocuss, ShannonEntropy,
    SparseBayes, Stop,
};
use numpy::{Complex64, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// `tol`, `rel_tol`, `penalty`, `sparsity` and `auto`.
pub type StopSettings = (Option<f64>, Option<f64>, Option<f64>, Option<i64>, bool);

pub fn stop((tol, rel_tol, penalty, sparsity, auto): StopSettings) -> PyResult<Stop> {
    let negative = |sparsity| PyValueError::new_err(format!("sparsity must not be negative, but it is {sparsity}"));
    let budget = sparsity.map_or(Ok(usize::MAX), |atoms| usize::try_from(atoms).map_err(|_| negative(atoms)))?;
    let stop = match (tol, rel_tol, penalty, auto) {
        (None, None, None, false) if sparsity.is_some() => Stop::Sparsity(budget),
        (None, None, None, _) => Stop::Auto,
        (Some(tol), None, None, false) => Stop::Tol(tol),
        (None, Some(rel_tol), None, false) => Stop::RelTol(rel_tol),
        (None, None, Some(penalty), false) => Stop::Penalty(penalty),
        _ => return Err(PyValueError::new_err("give only one of tol, rel_tol, penalty and auto")),
    };
    Ok(stop.at_most(budget))
}

/// The p of ℓp, or a name.
#[derive(FromPyObject)]
pub enum Measure {
    Exponent(f64),
    Named(String),
}

impl Measure {
    pub fn boxed(self) -> PyResult<Box<dyn DiversityMeasure>> {
        match self {
            Self::Exponent(p) => Ok(Box::new(Lp(p))),
            Self::Named(name) if name == "gaussian" => Ok(Box::new(Lp(0.0))),
            Self::Named(name) if name == "shannon" => Ok(Box::new(ShannonEntropy)),
            Self::Named(name) => Err(PyValueError::new_err(format!(
                "measure must be a number, 'gaussian' or 'shannon', but it is '{name}'"
            ))),
        }
    }
}

#[pyclass(frozen)]
pub struct Selector(pub AnySelector);

/// Applies each setter for which the Python object has a value of the same name.
macro_rules! configured {
    ($selector:expr, $settings:expr; $($flag:ident)*; $($setter:ident: $type:ty),*) => {{
        let mut selector = $selector;
        $(if $settings.getattr(stringify!($flag))?.is_truthy()? {
            selector = selector.$flag();
        })*
        $(if let Some(value) = $settings.getattr(stringify!($setter))?.extract::<Option<$type>>()? {
            selector = selector.$setter(value);
        })*
        selector
    }};
}

/// Passes on the start, if the Python object has one.
macro_rules! started {
    ($selector:expr, $settings:expr) => {
        match $settings.call_method0("_start")?.extract::<Option<PyReadonlyArray1<Complex64>>>()? {
            Some(start) => $selector.start(start.as_slice()?),
            None => $selector,
        }
    };
}

/// The Lasso with these settings.
pub fn lasso(settings: &Bound<PyAny>) -> PyResult<Lasso> {
    let lasso = started!(Lasso::default(), settings);
    Ok(configured!(lasso, settings; non_negative refit; weights: Vec<f64>, ridge: f64, gap: f64, max_iterations: usize))
}

#[pymethods]
impl Selector {
    #[new]
    fn new(kind: &str, settings: &Bound<PyAny>) -> PyResult<Self> {
        let measure = || settings.getattr("measure")?.extract::<Option<Measure>>()?.map(Measure::boxed).transpose();
        macro_rules! focuss {
            ($selector:expr) => {
                configured!(started!($selector, settings), settings; non_negative; restarts: usize, max_iterations: usize, seed: u64).erased()
            };
        }
        Ok(Self(match kind {
            "bmp" => configured!(Bmp::default(), settings; ; max_iterations: usize).erased(),
            "mmp" => configured!(Mmp::default(), settings; non_negative;).erased(),
            "ormp" => Ormp::default().erased(),
            "lasso" => lasso(settings)?.erased(),
            "sparse_bayes" => configured!(SparseBayes::default(), settings; ; max_iterations: usize).erased(),
            "focuss" => focuss!(measure()?.map_or_else(Focuss::default, Focuss::minimizing)),
            "regularized_focuss" => focuss!(match (measure()?, settings.getattr("lam")?.extract()?) {
                (None, None) => RegularizedFocuss::default(),
                (Some(measure), None) => RegularizedFocuss::minimizing(measure),
                (Some(measure), Some(lambda)) => RegularizedFocuss::map(measure, lambda),
                (None, Some(_)) => return Err(PyValueError::new_err("lam needs a measure")),
            }),
            _ => return Err(PyValueError::new_err(format!("there is no selector '{kind}'"))),
        }))
    }
}
