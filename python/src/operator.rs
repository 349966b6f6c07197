//! SciPy's `LinearOperator` as the crate's `Operator`.

use std::sync::Arc;

use basis_selection::Operator;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use crate::arrays::Number;
use crate::supervisor::Failure;

pub struct Callbacks {
    pub shape: (usize, usize),
    pub apply: Py<PyAny>,
    pub adjoint: Py<PyAny>,
    pub failure: Arc<Failure>,
}

/// The same, with the norms of its columns given.
pub struct WithNorms(pub Callbacks, pub Vec<f64>);

/// Writes what `function` makes of `input`. After an exception it writes NaN, which ends the crate's call.
pub fn call<I: numpy::Element, T: Number>(failure: &Failure, function: &Py<PyAny>, input: &[I], out: &mut [T]) {
    let succeeded = failure.attempt(|py| {
        let result: PyReadonlyArray1<T> = function.bind(py).call1((PyArray1::from_slice(py, input),))?.extract()?;
        let (result, len) = (result.as_slice()?, out.len());
        if result.len() != len {
            let message = format!("a callback returned {} values, but {len} are needed", result.len());
            return Err(pyo3::exceptions::PyValueError::new_err(message));
        }
        out.copy_from_slice(result);
        Ok(())
    });
    if !succeeded {
        out.fill(basis_selection::nalgebra::convert(f64::NAN));
    }
}

impl<T: Number> Operator<T> for Callbacks {
    fn shape(&self) -> (usize, usize) {
        self.shape
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        call(&self.failure, &self.apply, x, y);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        call(&self.failure, &self.adjoint, y, x);
    }
}

impl<T: Number> Operator<T> for WithNorms {
    fn shape(&self) -> (usize, usize) {
        self.0.shape
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        self.0.apply(x, y);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.0.adjoint(y, x);
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        if observed.is_some() { Operator::<T>::column_norms(&self.0, observed) } else { self.1.clone() }
    }
}
