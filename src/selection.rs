//! The results for one signal and for signals that share a support.

use nalgebra::{DMatrix, DMatrixView, DVector};

use crate::fit::Fit;
use crate::kernel::vector::scatter;
use crate::limits::zeros;
use crate::{Dictionary, Error, Scalar, Termination};

/// The atoms that explain one signal.
#[derive(Clone, Debug, PartialEq)]
pub struct Selection<T> {
    pub(crate) fit: Fit<T>,
    pub(crate) atoms: usize,
}

/// The atoms that explain several signals at once, from
/// [`select_joint`](crate::BasisSelector::select_joint).
#[derive(Clone, Debug, PartialEq)]
pub struct JointSelection<T> {
    pub(crate) fit: Fit<T>,
    pub(crate) atoms: usize,
    pub(crate) signals: usize,
}

impl<T: Scalar> Selection<T> {
    /// The indices of the atoms in use, in ascending order.
    pub fn support(&self) -> &[usize] {
        &self.fit.support
    }

    /// The coefficients of the caller's own columns, in the order of the support.
    pub fn coefficients(&self) -> &[T] {
        &self.fit.coefficients
    }

    /// x, with one entry per atom of the dictionary.
    pub fn to_dense(&self) -> DVector<T> {
        let mut dense = DVector::zeros(self.atoms);
        scatter(self.support(), self.coefficients(), dense.as_mut_slice());
        dense
    }

    /// ‖b − Ax‖₂ for the returned coefficients, over the observed samples if there was a mask.
    pub fn residual_norm(&self) -> f64 {
        self.fit.residual
    }

    /// Why the search ended.
    pub fn termination(&self) -> Termination {
        self.fit.termination
    }

    /// The atoms in the order in which a pursuit picked them, with BMP's repeats and with atoms
    /// that ended without a coefficient. Empty for FOCUSS, which picks all at once.
    pub fn picks(&self) -> &[usize] {
        &self.fit.trace.picks
    }

    /// The residual norm after each of the [`picks`](Self::picks).
    pub fn residual_history(&self) -> &[f64] {
        &self.fit.trace.residuals[1..]
    }

    /// For the papers' FOCUSS iterations, the objective at each iterate of the start that gave the
    /// answer: ‖Ax − b‖² + λ·d(x) at a fixed λ, and otherwise d(x). Empty for other selectors.
    pub fn objective_history(&self) -> &[f64] {
        &self.fit.trace.objective
    }

    /// How often FOCUSS was started; 1 if there was no restart, and for a pursuit.
    pub fn starts(&self) -> usize {
        self.fit.trace.starts
    }

    /// FOCUSS's weighted steps over all starts, or a pursuit's picks.
    pub fn iterations(&self) -> usize {
        self.fit.trace.iterations + self.picks().len()
    }

    /// For a convex solver, a bound on how far its objective is above the least possible.
    pub fn duality_gap(&self) -> Option<f64> {
        self.fit.trace.gap
    }

    /// For a [`Lasso`](crate::Lasso), the λ that gives this solution, whichever the stop.
    pub fn penalty(&self) -> Option<f64> {
        self.fit.trace.penalty
    }

    /// Ax, which also fills in the samples that a mask left out.
    ///
    /// # Errors
    /// If `dict` has another number of atoms than the dictionary of this selection.
    pub fn reconstruct(&self, dict: &Dictionary<T>) -> Result<DVector<T>, Error> {
        dict.require_atoms("selection", (self.atoms, 1))?;
        dict.combine(self.support(), self.coefficients())
    }
}

impl<T: Scalar> JointSelection<T> {
    /// The indices of the atoms in use, in ascending order.
    pub fn support(&self) -> &[usize] {
        &self.fit.support
    }

    /// One row per atom of the support, and one column per signal.
    pub fn coefficients(&self) -> DMatrixView<'_, T> {
        DMatrixView::from_slice(&self.fit.coefficients, self.support().len(), self.signals)
    }

    /// X, atoms × signals.
    ///
    /// # Panics
    /// If it would pass the [size limit](crate#size-limits); [`Self::try_to_dense`] does not.
    pub fn to_dense(&self) -> DMatrix<T> {
        self.try_to_dense().unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`Self::to_dense`] for a matrix that may be too large.
    ///
    /// # Errors
    /// If it would pass the [size limit](crate#size-limits).
    pub fn try_to_dense(&self) -> Result<DMatrix<T>, Error> {
        let mut dense = zeros("dense coefficients", self.atoms, self.signals)?;
        for (dense, sparse) in dense.as_mut_slice().chunks_mut(self.atoms).zip(self.columns()) {
            scatter(self.support(), sparse, dense);
        }
        Ok(dense)
    }

    /// The Frobenius norm of B − AX for the returned coefficients.
    pub fn residual_norm(&self) -> f64 {
        self.fit.residual
    }

    /// Why the search ended.
    pub fn termination(&self) -> Termination {
        self.fit.termination
    }

    /// The atoms in the order in which a pursuit picked them, as for [`Selection::picks`].
    pub fn picks(&self) -> &[usize] {
        &self.fit.trace.picks
    }

    /// The residual norm after each of the [`picks`](Self::picks).
    pub fn residual_history(&self) -> &[f64] {
        &self.fit.trace.residuals[1..]
    }

    /// As for [`Selection::objective_history`].
    pub fn objective_history(&self) -> &[f64] {
        &self.fit.trace.objective
    }

    /// As for [`Selection::starts`].
    pub fn starts(&self) -> usize {
        self.fit.trace.starts
    }

    /// As for [`Selection::iterations`].
    pub fn iterations(&self) -> usize {
        self.fit.trace.iterations + self.picks().len()
    }

    /// For a convex solver, a bound on how far its objective is above the least possible.
    pub fn duality_gap(&self) -> Option<f64> {
        self.fit.trace.gap
    }

    /// For a [`Lasso`](crate::Lasso), the λ that gives this solution, whichever the stop.
    pub fn penalty(&self) -> Option<f64> {
        self.fit.trace.penalty
    }

    /// AX, one column per signal.
    ///
    /// # Errors
    /// If `dict` has another number of atoms than the dictionary of this selection.
    pub fn reconstruct(&self, dict: &Dictionary<T>) -> Result<DMatrix<T>, Error> {
        dict.require_atoms("selection", (self.atoms, self.signals))?;
        let mut signals = zeros("reconstruction", dict.signal_len(), self.signals)?;
        for (signal, sparse) in signals.as_mut_slice().chunks_mut(dict.signal_len()).zip(self.columns()) {
            signal.copy_from_slice(dict.combine(self.support(), sparse)?.as_slice());
        }
        Ok(signals)
    }

    fn columns(&self) -> impl Iterator<Item = &[T]> {
        self.fit.coefficients.chunks(self.support().len().max(1))
    }
}
