//! Between NumPy's arrays and nalgebra's matrices.

use basis_selection::Scalar;
use basis_selection::nalgebra::{self, DMatrix, DMatrixView, Dyn};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

/// A scalar type of both the crate and NumPy.
pub trait Number: Scalar + numpy::Element {}

impl<T: Scalar + numpy::Element> Number for T {}

/// The four scalar types, by NumPy's character codes.
#[derive(Clone, Copy)]
pub enum Dtype {
    F32,
    F64,
    C32,
    C64,
}

impl FromPyObject<'_, '_> for Dtype {
    type Error = PyErr;

    fn extract(dtype: Borrowed<PyAny>) -> PyResult<Self> {
        match dtype.getattr("char")?.extract()? {
            'f' => Ok(Self::F32),
            'd' => Ok(Self::F64),
            'F' => Ok(Self::C32),
            'D' => Ok(Self::C64),
            _ => Err(pyo3::exceptions::PyTypeError::new_err("dtype must be float32, float64, complex64 or complex128")),
        }
    }
}

impl Dtype {
    pub fn of(array: &Bound<PyAny>) -> PyResult<Self> {
        array.getattr("dtype")?.extract()
    }
}

/// Evaluates the body with `$T` as the type that a [`Dtype`] names.
macro_rules! with_scalar {
    ($dtype:expr, $T:ident => $body:expr) => {
        with_scalar!($dtype, $T => $body; F32 f32, F64 f64, C32 numpy::Complex32, C64 numpy::Complex64)
    };
    ($dtype:expr, $T:ident => $body:expr; $($variant:ident $scalar:ty),*) => {
        match $dtype {
            $($crate::arrays::Dtype::$variant => {
                type $T = $scalar;
                $body
            })*
        }
    };
}

pub type View<'a, T> = DMatrixView<'a, T, Dyn, Dyn>;

/// A contiguous array in either order, read in place.
pub fn view<'a, T: numpy::Element + nalgebra::Scalar>(array: &'a PyReadonlyArray2<T>) -> PyResult<View<'a, T>> {
    let (rows, columns) = (array.shape()[0], array.shape()[1]);
    let (down, across) = if array.is_fortran_contiguous() { (1, rows) } else { (columns, 1) };
    Ok(View::from_slice_with_strides(array.as_slice()?, rows, columns, down, across))
}

/// A mask as the crate takes it.
pub fn mask(array: Option<PyReadonlyArray2<bool>>) -> PyResult<Option<DMatrix<bool>>> {
    array.map(|array| Ok(view(&array)?.into_owned())).transpose()
}

pub fn vector<T: numpy::Element>(py: Python, values: &[T]) -> Py<PyAny> {
    PyArray1::from_slice(py, values).into_any().unbind()
}

/// Signed, as NumPy and SciPy expect indices to be.
pub fn indices(py: Python, values: &[usize]) -> Py<PyAny> {
    PyArray1::from_iter(py, values.iter().map(|&index| index as isize)).into_any().unbind()
}

/// An array in Fortran order that takes over the matrix's memory.
pub fn matrix<T: numpy::Element + nalgebra::Scalar>(py: Python, matrix: DMatrix<T>) -> PyResult<Py<PyAny>> {
    let (shape, entries) = (matrix.shape(), PyArray1::from_vec(py, matrix.data.into()));
    Ok(entries.reshape_with_order(shape, numpy::npyffi::NPY_ORDER::NPY_FORTRANORDER)?.into_any().unbind())
}
