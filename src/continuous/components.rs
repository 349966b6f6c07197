//! The result.

use nalgebra::DMatrix;
use num_complex::Complex;

use crate::{Scalar, Termination};

/// What [`select`](super::select) found. The component with the most energy comes first.
#[derive(Clone, Debug, PartialEq)]
pub struct Components<T: Scalar> {
    pub(super) parameters: DMatrix<f64>,
    pub(super) standard_errors: DMatrix<f64>,
    pub(super) amplitudes: DMatrix<Complex<f64>>,
    pub(super) magnitudes: Vec<f64>,
    pub(super) magnitude_errors: Vec<f64>,
    pub(super) fixed: DMatrix<T>,
    pub(super) residual: DMatrix<T>,
    pub(super) residual_norm: f64,
    pub(super) termination: Termination,
}

impl<T: Scalar> Components<T> {
    /// The number of components.
    pub fn count(&self) -> usize {
        self.parameters.ncols()
    }

    /// A column per component, and a row per parameter.
    pub fn parameters(&self) -> DMatrix<f64> {
        self.parameters.clone()
    }

    /// Those of the parameters: the Cramér-Rao bound at the fit, with the residual taken for white noise.
    /// Infinite where the data do not fix a parameter.
    pub fn standard_errors(&self) -> DMatrix<f64> {
        self.standard_errors.clone()
    }

    /// A row per component, and a column per snapshot. A real signal holds the real part of amplitude
    /// times atom, so a tone is |x|·cos(2πft + arg x).
    pub fn amplitudes(&self) -> DMatrix<Complex<f64>> {
        self.amplitudes.clone()
    }

    /// The modulus of each component's amplitude; for several snapshots, its root mean square.
    pub fn magnitudes(&self) -> &[f64] {
        &self.magnitudes
    }

    /// The standard errors of the magnitudes, which allow for those of the parameters.
    pub fn magnitude_errors(&self) -> &[f64] {
        &self.magnitude_errors
    }

    /// The coefficients of the family's fixed columns, such as an offset: a row for each, and a column
    /// per snapshot.
    pub fn fixed(&self) -> &DMatrix<T> {
        &self.fixed
    }

    /// The signals less the components and the fixed columns.
    pub fn residual(&self) -> &DMatrix<T> {
        &self.residual
    }

    /// The Frobenius norm of the residual.
    pub fn residual_norm(&self) -> f64 {
        self.residual_norm
    }

    /// Why the search ended.
    pub fn termination(&self) -> Termination {
        self.termination
    }
}
