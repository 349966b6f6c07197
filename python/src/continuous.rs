//! Atoms with real parameters.

use std::ops::Range;
use std::sync::Arc;

use basis_selection::continuous::{self, SensorArray, Tones};
use numpy::{Complex64, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{Dtype, matrix, vector, view};
use crate::operator::call;
use crate::selectors::{self, StopSettings};
use crate::supervisor::{Failure, inline, raise};

type Ends = (f64, f64);

fn range((start, end): Ends) -> Range<f64> {
    start..end
}

#[pyclass(frozen)]
pub struct Family {
    atoms: Box<dyn continuous::Family + Send + Sync>,
    failure: Arc<Failure>,
}

/// Atoms that a Python function computes.
struct Custom {
    samples: usize,
    ranges: Vec<Ends>,
    atom: Py<PyAny>,
    failure: Arc<Failure>,
}

impl continuous::Family for Custom {
    fn samples(&self) -> usize {
        self.samples
    }

    fn ranges(&self) -> Vec<Range<f64>> {
        self.ranges.iter().copied().map(range).collect()
    }

    fn atom(&self, parameters: &[f64], atom: &mut [Complex64]) {
        call(&self.failure, &self.atom, parameters, atom);
    }
}

#[pymethods]
impl Family {
    #[staticmethod]
    fn tones(
        times: PyReadonlyArray1<f64>,
        frequencies: Ends,
        trend: Option<usize>,
        dampings: Option<Ends>,
    ) -> PyResult<Self> {
        let mut tones = Tones::new(times.as_slice()?, range(frequencies)).map_err(raise)?;
        if let Some(degree) = trend {
            tones = tones.with_trend(degree).map_err(raise)?;
        }
        if let Some(dampings) = dampings {
            tones = tones.damped(range(dampings)).map_err(raise)?;
        }
        Ok(Self { atoms: Box::new(tones), failure: Arc::default() })
    }

    #[staticmethod]
    fn sensor_array(positions: Vec<[f64; 3]>, azimuths: Ends, elevations: Option<Ends>) -> PyResult<Self> {
        let mut array = SensorArray::new(&positions, range(azimuths)).map_err(raise)?;
        if let Some(elevations) = elevations {
            array = array.with_elevation(range(elevations)).map_err(raise)?;
        }
        Ok(Self { atoms: Box::new(array), failure: Arc::default() })
    }

    #[staticmethod]
    fn custom(samples: usize, ranges: Vec<Ends>, atom: Py<PyAny>) -> Self {
        let failure = Arc::<Failure>::default();
        Self { atoms: Box::new(Custom { samples, ranges, atom, failure: failure.clone() }), failure }
    }
}

/// The fields of Python's `Components`.
#[pyfunction]
pub fn select_continuous<'py>(
    py: Python<'py>,
    family: &Family,
    signals: &Bound<PyAny>,
    stop: StopSettings,
) -> PyResult<Bound<'py, PyTuple>> {
    let stop = selectors::stop(stop)?;
    with_scalar!(Dtype::of(signals)?, T => {
        let array: PyReadonlyArray2<T> = signals.extract()?;
        let signals = view(&array)?;
        let found = inline(py, None, |watch| continuous::select_watched(&*family.atoms, &signals, stop, watch));
        let found = family.failure.check().and(found)?;
        let (parameters, errors) = (matrix(py, found.parameters())?, matrix(py, found.standard_errors())?);
        let (magnitudes, spreads) = (vector(py, found.magnitudes()), vector(py, found.magnitude_errors()));
        let (fixed, residual) = (matrix(py, found.fixed().clone())?, matrix(py, found.residual().clone())?);
        let (amplitudes, end) = (matrix(py, found.amplitudes())?, found.termination().to_string());
        (parameters, errors, amplitudes, magnitudes, spreads, fixed, residual, found.residual_norm(), end).into_pyobject(py)
    })
}
