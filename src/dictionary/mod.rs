//! Dictionaries: dense or matrix-free, with the tables derived from them.

mod atoms;
mod backend;
mod compiled;
mod dense;
mod gram;
mod groups;
mod mask;
mod operator;
mod panels;
mod slots;
mod store;
mod structured;

use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector};

pub(crate) use self::atoms::Atoms;
pub(crate) use self::compiled::Dictionaries;
pub(crate) use self::gram::Gram;
pub(crate) use self::groups::Groups;
pub(crate) use self::mask::Mask;
use self::operator::check_finite;
pub use self::operator::{AtomInfo, Operator, check_adjoint};
pub(crate) use self::slots::Slots;
pub(crate) use self::store::Store;
pub(crate) use self::structured::Recipe;
pub use self::structured::Wavelet;
use crate::error::{require, require_fit};
use crate::kernel::scaling::{shifted, shifted_element};
use crate::kernel::{Real, padded, vectorized};
use crate::limits::zeros;
use crate::{Error, Scalar, Signal};

/// The atoms to choose from: the columns of a matrix A, stored or computed on demand.
///
/// Columns may have any norm, and coefficients always refer to the columns as given. Prepare a
/// dictionary once and use it for many signals: the tables that speed up a search are built at
/// first use and shared by later calls, by threads and by clones. A matrix of over 1 MiB gets one of
/// them at once, which takes a byte per real entry.
///
/// ```
/// use basis_selection::{Dictionary, nalgebra::dmatrix};
///
/// let dict = Dictionary::new(dmatrix![1.0, 6.0; 0.0, 8.0])?;
/// assert_eq!(dict.shape(), (2, 2));
/// assert_eq!(dict.column_norms(), [1.0, 10.0]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone)]
pub struct Dictionary<T: Scalar> {
    store: Arc<Store<T>>,
}

impl<T: Scalar> Dictionary<T> {
    /// Takes a matrix with one atom per column. Zero and duplicate columns are fine.
    ///
    /// # Errors
    /// If the matrix is empty, or holds a NaN or an infinity.
    pub fn new(atoms: DMatrix<T>) -> Result<Self, Error> {
        T::dictionaries().store_matrix(atoms).map(Self::from_store)
    }

    /// Takes a matrix-free dictionary. A small one is stored as a matrix, which is faster.
    ///
    /// # Errors
    /// If the operator is empty or past the [size limit](crate#size-limits), or if a column's norm
    /// is not finite, or so extreme that the operator's own products could leave the range.
    pub fn from_operator(operator: impl Operator<T>) -> Result<Self, Error> {
        T::dictionaries().store_operator(Arc::new(operator)).map(Self::from_store)
    }

    fn from_store(store: Store<T>) -> Self {
        Self { store: Arc::new(store) }
    }

    fn from_recipe(recipe: Recipe<T>) -> Result<Self, Error> {
        T::dictionaries().store_recipe(recipe).map(Self::from_store)
    }

    pub(crate) fn store(&self) -> &Store<T> {
        &self.store
    }

    /// Refuses coefficients of this shape unless they have one row per atom.
    pub(crate) fn require_atoms(&self, what: &'static str, shape: (usize, usize)) -> Result<(), Error> {
        require_fit(shape.0 == self.atom_count(), (what, shape), ("dictionary", self.shape()))
    }

    /// Refuses signals of this shape unless they have one row per sample.
    pub(crate) fn require_samples(&self, what: &'static str, shape: (usize, usize)) -> Result<(), Error> {
        require_fit(shape.0 == self.signal_len(), (what, shape), ("dictionary", self.shape()))
    }

    /// m, the number of rows.
    pub fn signal_len(&self) -> usize {
        self.store.rows
    }

    /// n, the number of columns.
    pub fn atom_count(&self) -> usize {
        self.store.count
    }

    /// (m, n).
    pub fn shape(&self) -> (usize, usize) {
        (self.signal_len(), self.atom_count())
    }

    /// The columns as the caller gave them.
    ///
    /// # Panics
    /// If a matrix-free dictionary is too large to write out; [`Self::try_to_matrix`] does not.
    pub fn to_matrix(&self) -> DMatrix<T> {
        self.try_to_matrix().unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`Self::to_matrix`] for a dictionary that may be too large.
    ///
    /// # Errors
    /// If a matrix-free dictionary would pass the [size limit](crate#size-limits).
    pub fn try_to_matrix(&self) -> Result<DMatrix<T>, Error> {
        self.write_out(|atom, column| self.store.write_given(atom, column))
    }

    /// The columns scaled to unit norm, as the selectors see them. Zero columns stay zero.
    ///
    /// # Errors
    /// If a matrix-free dictionary would pass the [size limit](crate#size-limits).
    pub fn unit_norm_atoms(&self) -> Result<DMatrix<T>, Error> {
        self.write_out(|atom, column| Atoms::whole(&self.store).write(atom, column))
    }

    fn write_out(&self, write: impl Fn(usize, &mut [T])) -> Result<DMatrix<T>, Error> {
        let (rows, count) = self.shape();
        let mut matrix = match self.store.dense() {
            Some(_) => DMatrix::zeros(rows, count),
            None => zeros("dense dictionary", rows, count)?,
        };
        matrix.as_mut_slice().chunks_mut(rows).enumerate().for_each(|(atom, column)| write(atom, column));
        Ok(matrix)
    }

    /// The norms of the columns as the caller gave them.
    pub fn column_norms(&self) -> Vec<f64> {
        (0..self.atom_count()).map(|atom| shifted(self.store.norms[atom], self.store.shift(atom))).collect()
    }

    /// Column `index` as the caller gave it.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn column(&self, index: usize) -> Result<DVector<T>, Error> {
        require(index < self.atom_count(), "the column index", index, "below the number of atoms")?;
        let mut column = DVector::zeros(self.signal_len());
        self.store.write_given(index, column.as_mut_slice());
        Ok(column)
    }

    /// Where atom `index` lies in time and frequency, if the dictionary knows.
    pub fn atom_info(&self, index: usize) -> Option<AtomInfo> {
        self.store.describe(index)
    }

    /// Aᴴb: the analysis of a signal, or the classical beamformer.
    ///
    /// # Errors
    /// If the signal has the wrong length.
    pub fn correlate(&self, signal: impl Signal<T>) -> Result<DVector<T>, Error> {
        self.require_samples("signal", (signal.samples().len(), 1))?;
        let mut out = vec![T::zero(); padded(self.atom_count())];
        self.store.correlate(signal.samples(), &mut out);
        out.truncate(self.atom_count());
        for (atom, value) in out.iter_mut().enumerate() {
            *value = shifted_element(*value, self.store.shift(atom));
        }
        Ok(DVector::from_vec(out))
    }
}

impl<T: Scalar> fmt::Debug for Dictionary<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let matrix_free = self.store.dense().is_none();
        f.debug_struct("Dictionary").field("shape", &self.shape()).field("matrix_free", &matrix_free).finish()
    }
}

/// Writes the factor that gives a column of each norm unit norm, or zero for a zero column.
fn write_gains<R: Real>(norms: &[f64], gains: &mut [R]) {
    vectorized!(_ => for (gain, norm) in gains.iter_mut().zip(norms) {
        *gain = Some(R::narrow(1.0 / norm)).filter(R::is_finite).unwrap_or_default();
    })
}
