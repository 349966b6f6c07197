//! The calls that select, and their results as the fields of Python's `Selection` and `Codes`.

use basis_selection::{AnySelector, BasisSelector, Codes, Ormp, Termination, Watch};
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::arrays::{self, Number, indices, vector, view};
use crate::dictionary::Dictionary;
use crate::selectors::{self, Selector, StopSettings};
use crate::supervisor::{inline, pooled};

fn watched(selector: Option<&Selector>, watch: &Watch) -> AnySelector {
    selector.map_or_else(|| Ormp::default().watched(watch), |selector| selector.0.watched(watch))
}

/// The fields of a `Selection`, for either of the crate's two.
macro_rules! fields {
    ($py:expr, $fit:expr, $coefficients:expr, $atoms:expr) => {{
        let (py, fit) = ($py, &$fit);
        let history = (fit.picks(), fit.residual_history(), fit.objective_history());
        let (residual, end) = (fit.residual_norm(), fit.termination().to_string());
        let effort = (fit.iterations(), fit.starts());
        let support = indices(py, fit.support());
        (
            support,
            $coefficients,
            $atoms,
            residual,
            end,
            fit.penalty(),
            fit.duality_gap(),
            effort.0,
            effort.1,
            history.0,
            history.1,
            history.2,
        )
            .into_pyobject(py)
    }};
}

#[pyfunction]
pub fn select<'py>(
    py: Python<'py>,
    dict: &Dictionary,
    signal: &Bound<PyAny>,
    selector: Option<&Selector>,
    stop: StopSettings,
    mask: Option<PyReadonlyArray1<bool>>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (stop, observed) = (selectors::stop(stop)?, mask.as_ref().map(|mask| mask.as_slice()).transpose()?);
    with_scalar!(dict.dtype, T => {
        let (typed, array) = (dict.typed::<T>()?, signal.extract::<PyReadonlyArray1<T>>()?);
        let signal = array.as_slice()?;
        let fit = dict.explain(inline(py, progress, |watch| match observed {
            Some(observed) => watched(selector, watch).select_masked(typed, signal, observed, stop),
            None => watched(selector, watch).select(typed, signal, stop),
        }))?;
        fields!(py, fit, vector(py, fit.coefficients()), typed.atom_count())
    })
}

#[pyfunction]
pub fn select_joint<'py>(
    py: Python<'py>,
    dict: &Dictionary,
    signals: &Bound<PyAny>,
    selector: Option<&Selector>,
    stop: StopSettings,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let stop = selectors::stop(stop)?;
    with_scalar!(dict.dtype, T => {
        let (typed, array) = (dict.typed::<T>()?, signals.extract::<PyReadonlyArray2<T>>()?);
        let signals = view(&array)?;
        let fit = dict.explain(inline(py, progress, |watch| watched(selector, watch).select_joint(typed, &signals, stop)))?;
        fields!(py, fit, arrays::matrix(py, fit.coefficients().into_owned())?, typed.atom_count())
    })
}

#[pyfunction]
pub fn lasso_path<'py>(
    py: Python<'py>,
    dict: &Dictionary,
    signal: &Bound<PyAny>,
    lasso: &Bound<PyAny>,
    stop: StopSettings,
    penalties: Option<Vec<f64>>,
) -> PyResult<Vec<Bound<'py, PyTuple>>> {
    let (lasso, stop) = (selectors::lasso(lasso)?, selectors::stop(stop)?);
    with_scalar!(dict.dtype, T => {
        let (typed, array) = (dict.typed::<T>()?, signal.extract::<PyReadonlyArray1<T>>()?);
        let signal = array.as_slice()?;
        let path = dict.explain(inline(py, None, |watch| match &penalties {
            Some(penalties) => lasso.watched(watch).path_at(typed, signal, penalties),
            None => lasso.watched(watch).path(typed, signal, stop),
        }))?;
        path.iter().map(|fit| fields!(py, fit, vector(py, fit.coefficients()), typed.atom_count())).collect()
    })
}

#[pyfunction]
#[expect(clippy::too_many_arguments)]
pub fn select_batch<'py>(
    py: Python<'py>,
    dict: &Dictionary,
    signals: &Bound<PyAny>,
    selector: Option<&Selector>,
    stop: StopSettings,
    mask: Option<PyReadonlyArray2<bool>>,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
) -> PyResult<Bound<'py, PyTuple>> {
    let (stop, observed) = (selectors::stop(stop)?, arrays::mask(mask)?);
    with_scalar!(dict.dtype, T => {
        let (typed, array) = (dict.typed::<T>()?, signals.extract::<PyReadonlyArray2<T>>()?);
        let signals = view(&array)?;
        let codes = dict.explain(pooled(py, threads, progress, |watch| match &observed {
            Some(observed) => watched(selector, watch).select_masked_batch(typed, &signals, observed, stop),
            None => watched(selector, watch).select_batch(typed, &signals, stop),
        }))?;
        columns(py, &codes, typed.atom_count())
    })
}

/// The fields of `Codes`: compressed columns, and each signal's report.
fn columns<'py, T: Number>(py: Python<'py>, codes: &Codes<T>, atoms: usize) -> PyResult<Bound<'py, PyTuple>> {
    let (mut rows, mut values) = (Vec::with_capacity(codes.nonzeros()), Vec::with_capacity(codes.nonzeros()));
    let (mut starts, mut residuals, mut ends) =
        (vec![0], Vec::with_capacity(codes.len()), Vec::with_capacity(codes.len()));
    let mut kinds: Vec<Termination> = Vec::new();
    for code in codes.iter() {
        rows.extend(code.support().iter().map(|&atom| atom as isize));
        values.extend_from_slice(code.coefficients());
        starts.push(rows.len() as isize);
        residuals.push(code.residual_norm());
        if !kinds.contains(&code.termination()) {
            kinds.push(code.termination());
        }
        ends.extend(kinds.iter().position(|&kind| kind == code.termination()).map(|kind| kind as u8));
    }
    let names: Vec<String> = kinds.iter().map(Termination::to_string).collect();
    let (starts, rows, values) =
        (PyArray1::from_vec(py, starts), PyArray1::from_vec(py, rows), PyArray1::from_vec(py, values));
    (starts, rows, values, atoms, PyArray1::from_vec(py, residuals), PyArray1::from_vec(py, ends), names)
        .into_pyobject(py)
}
