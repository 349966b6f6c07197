//! A dictionary of any of the four scalar types.

use std::any::Any;
use std::sync::Arc;

use basis_selection::nalgebra_sparse::CscMatrix;
use basis_selection::{Error, Wavelet};
use numpy::{Complex32, Complex64, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

use crate::arrays::{self, Dtype, Number, view};
use crate::operator::{Callbacks, WithNorms};
use crate::supervisor::{Failure, pooled};

type Typed<T> = basis_selection::Dictionary<T>;
type Pair = (usize, usize);

#[pyclass(frozen)]
pub struct Dictionary {
    typed: Box<dyn Any + Send + Sync>,
    pub dtype: Dtype,
    #[pyo3(get)]
    shape: Pair,
    /// Those of the Python operators that it is made of.
    failures: Vec<Arc<Failure>>,
}

impl Dictionary {
    pub fn new<T: Number>(dtype: Dtype, typed: Typed<T>) -> Self {
        Self { shape: typed.shape(), typed: Box::new(typed), dtype, failures: Vec::new() }
    }

    pub fn typed<T: Number>(&self) -> PyResult<&Typed<T>> {
        self.typed.downcast_ref().ok_or_else(|| PyTypeError::new_err("the dictionaries must have the same dtype"))
    }

    /// Puts an exception from one of its operators in the place of the error that followed from it.
    pub fn explain<R>(&self, outcome: PyResult<R>) -> PyResult<R> {
        self.failures.iter().try_for_each(|failure| failure.check()).and(outcome)
    }

    /// Builds a dictionary that is made of Python operators with these `failures`.
    fn build<T: Number>(
        py: Python,
        dtype: Dtype,
        failures: Vec<Arc<Failure>>,
        make: impl FnOnce() -> Result<Typed<T>, Error> + Send,
    ) -> PyResult<Self> {
        let typed = pooled(py, None, None, |_| make());
        failures.iter().try_for_each(|failure| failure.check())?;
        Ok(Self { failures, ..Self::new(dtype, typed?) })
    }

    fn run<R: Send>(&self, py: Python, call: impl FnOnce() -> Result<R, Error> + Send) -> PyResult<R> {
        self.explain(py.detach(call).map_err(crate::supervisor::raise))
    }
}

/// A built-in dictionary in any scalar type.
macro_rules! built_in {
    ($py:expr, $dtype:expr, $($make:tt)*) => {
        with_scalar!($dtype, T => Self::build($py, $dtype, Vec::new(), || Typed::<T>::$($make)*))
    };
}

#[pymethods]
impl Dictionary {
    #[staticmethod]
    fn dense(py: Python, atoms: &Bound<PyAny>) -> PyResult<Self> {
        let dtype = Dtype::of(atoms)?;
        with_scalar!(dtype, T => {
            let array: PyReadonlyArray2<T> = atoms.extract()?;
            let atoms = view(&array)?;
            Ok(Self::new(dtype, py.detach(|| Typed::from_view(&atoms)).map_err(crate::supervisor::raise)?))
        })
    }

    #[staticmethod]
    fn sparse(
        py: Python,
        shape: Pair,
        starts: PyReadonlyArray1<usize>,
        rows: PyReadonlyArray1<usize>,
        values: &Bound<PyAny>,
    ) -> PyResult<Self> {
        let (dtype, starts, rows) = (Dtype::of(values)?, starts.as_slice()?.to_vec(), rows.as_slice()?.to_vec());
        with_scalar!(dtype, T => {
            let values = values.extract::<PyReadonlyArray1<T>>()?.as_slice()?.to_vec();
            let matrix = CscMatrix::try_from_csc_data(shape.0, shape.1, starts, rows, values);
            let matrix = matrix.map_err(|error| PyValueError::new_err(error.to_string()))?;
            Self::build(py, dtype, Vec::new(), || Typed::from_csc(matrix))
        })
    }

    #[staticmethod]
    fn operator(
        py: Python,
        dtype: Dtype,
        shape: Pair,
        apply: Py<PyAny>,
        adjoint: Py<PyAny>,
        norms: Option<Vec<f64>>,
    ) -> PyResult<Self> {
        let failure = Arc::<Failure>::default();
        let callbacks = Callbacks { shape, apply, adjoint, failure: failure.clone() };
        with_scalar!(dtype, T => {
            // On this thread, so that Ctrl-C reaches the callbacks.
            let typed = py.detach(|| match norms {
                Some(norms) => Typed::<T>::from_operator(WithNorms(callbacks, norms)),
                None => Typed::from_operator(callbacks),
            });
            failure.check()?;
            Ok(Self { failures: vec![failure], ..Self::new(dtype, typed.map_err(crate::supervisor::raise)?) })
        })
    }

    #[staticmethod]
    fn dft(py: Python, samples: usize, frequencies: usize, dtype: Dtype) -> PyResult<Self> {
        match dtype {
            Dtype::C32 => Self::build(py, dtype, Vec::new(), || Typed::<Complex32>::dft(samples, frequencies)),
            Dtype::C64 => Self::build(py, dtype, Vec::new(), || Typed::<Complex64>::dft(samples, frequencies)),
            Dtype::F32 | Dtype::F64 => Err(PyTypeError::new_err("a DFT needs a complex dtype")),
        }
    }

    #[staticmethod]
    fn dct(py: Python, samples: usize, atoms: usize, dtype: Dtype) -> PyResult<Self> {
        built_in!(py, dtype, dct(samples, atoms))
    }

    #[staticmethod]
    fn dct_2d(py: Python, patch: Pair, atoms: Pair, dtype: Dtype) -> PyResult<Self> {
        built_in!(py, dtype, dct_2d(patch, atoms))
    }

    #[staticmethod]
    fn gabor(py: Python, samples: usize, window: usize, hop: usize, dtype: Dtype, free_phase: bool) -> PyResult<Self> {
        if free_phase {
            built_in!(py, dtype, free_phase_gabor(samples, window, hop))
        } else {
            built_in!(py, dtype, gabor(samples, window, hop))
        }
    }

    #[staticmethod]
    fn identity(py: Python, samples: usize, dtype: Dtype) -> PyResult<Self> {
        built_in!(py, dtype, identity(samples))
    }

    #[staticmethod]
    fn wavelets(py: Python, shape: Pair, moments: usize, levels: usize, dtype: Dtype) -> PyResult<Self> {
        built_in!(py, dtype, wavelets_2d(shape, Wavelet::Daubechies(moments), levels))
    }

    #[staticmethod]
    fn sampled_fourier(py: Python, shape: Pair, frequencies: Vec<Pair>, dtype: Dtype) -> PyResult<Self> {
        built_in!(py, dtype, sampled_fourier_2d(shape, &frequencies))
    }

    #[staticmethod]
    fn convolution(py: Python, samples: usize, kernels: &Bound<PyAny>) -> PyResult<Self> {
        let dtype = Dtype::of(kernels)?;
        with_scalar!(dtype, T => {
            let kernels = view(&kernels.extract::<PyReadonlyArray2<T>>()?)?.into_owned();
            Self::build(py, dtype, Vec::new(), || Typed::convolution(samples, &kernels))
        })
    }

    #[staticmethod]
    fn union(py: Python, parts: Vec<PyRef<Self>>) -> PyResult<Self> {
        let dtype = parts.first().map_or(Dtype::F64, |part| part.dtype);
        let failures = parts.iter().flat_map(|part| part.failures.clone()).collect();
        with_scalar!(dtype, T => {
            let parts = parts.iter().map(|part| part.typed::<T>().cloned()).collect::<PyResult<Vec<_>>>()?;
            Self::build(py, dtype, failures, || Typed::union(&parts))
        })
    }

    fn product(&self, py: Python, right: &Self) -> PyResult<Self> {
        with_scalar!(self.dtype, T => {
            let (failures, left, right) = ([&self.failures[..], &right.failures].concat(), self.typed::<T>()?, right.typed()?);
            Self::build(py, self.dtype, failures, || Typed::product(left, right))
        })
    }

    fn with_groups(&self, py: Python, labels: Vec<usize>) -> PyResult<Self> {
        with_scalar!(self.dtype, T => {
            let typed = self.typed::<T>()?.clone();
            Self::build(py, self.dtype, self.failures.clone(), || typed.with_groups(&labels))
        })
    }

    fn with_fixed(&self, py: Python, columns: Vec<usize>) -> PyResult<Self> {
        with_scalar!(self.dtype, T => {
            let typed = self.typed::<T>()?.clone();
            Self::build(py, self.dtype, self.failures.clone(), || typed.with_fixed(&columns))
        })
    }

    fn with_table_limit(&self, bytes: usize) -> PyResult<Self> {
        let limited =
            with_scalar!(self.dtype, T => Self::new(self.dtype, self.typed::<T>()?.clone().with_table_limit(bytes)));
        Ok(Self { failures: self.failures.clone(), ..limited })
    }

    fn to_dense(&self, py: Python) -> PyResult<Py<PyAny>> {
        with_scalar!(self.dtype, T => {
            let typed = self.typed::<T>()?;
            arrays::matrix(py, self.run(py, || typed.try_to_matrix())?)
        })
    }

    fn column_norms(&self, py: Python) -> PyResult<Py<PyAny>> {
        with_scalar!(self.dtype, T => Ok(arrays::vector(py, &self.typed::<T>()?.column_norms())))
    }

    /// The frequency, time and scale.
    fn atom_info(&self, atom: usize) -> PyResult<Option<(f64, f64, usize)>> {
        let info = with_scalar!(self.dtype, T => self.typed::<T>()?.atom_info(atom));
        Ok(info.map(|info| (info.frequency, info.time, info.scale)))
    }

    /// Ax, or Aᴴx.
    fn multiply(&self, py: Python, x: &Bound<PyAny>, adjoint: bool) -> PyResult<Py<PyAny>> {
        with_scalar!(self.dtype, T => {
            let (typed, array) = (self.typed::<T>()?, x.extract::<PyReadonlyArray1<T>>()?);
            let x = array.as_slice()?;
            let product = self.run(py, || if adjoint { typed.correlate(x) } else { typed.apply(x) })?;
            Ok(arrays::vector(py, product.as_slice()))
        })
    }
}
