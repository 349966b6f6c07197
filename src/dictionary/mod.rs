//! Dictionaries: dense, sparse or matrix-free, with their groups and fixed columns.

mod atoms;
mod backend;
mod checked;
mod compiled;
mod dense;
mod groups;
mod mask;
mod operator;
mod per_atom;
mod prepare;
mod reduction;
#[cfg(feature = "serde")]
mod saved;
mod sparse;
mod store;
mod structure;
mod structured;
mod tabulate;
mod twins;

use std::fmt;
use std::sync::Arc;

use nalgebra::{DMatrix, DVector, Dim, Matrix, RawStorage};
use nalgebra_sparse::CscMatrix;

pub(crate) use self::atoms::Atoms;
pub(crate) use self::backend::Backend;
pub(crate) use self::checked::checking;
use self::checked::once;
pub(crate) use self::compiled::Dictionaries;
pub(crate) use self::dense::Dense;
pub(crate) use self::groups::Groups;
pub(crate) use self::mask::Mask;
pub use self::operator::{AtomInfo, Operator, check_adjoint};
pub(crate) use self::reduction::{Fixed, Reduced};
pub(crate) use self::sparse::Nonzeros;
pub(crate) use self::store::Store;
use self::structure::Structure;
pub use self::structured::Wavelet;
pub(crate) use self::structured::{Gabor, Lattice, Recipe, Transform};
pub(crate) use self::twins::{TwinKeys, TwinSearch, Twins};
use crate::error::{require, require_fit};
use crate::kernel::scaling::shifted_element;
use crate::kernel::{Real, padded, vectorized};
use crate::limits::zeros;
use crate::plan::{Plan, Settings};
use crate::signal::Signals;
pub(crate) use crate::tables::Gram;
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
    structure: Option<Arc<Structure<T>>>,
    pub(crate) settings: Settings,
}

impl<T: Scalar> Dictionary<T> {
    /// Takes a matrix with one atom per column. Zero and duplicate columns are fine.
    ///
    /// # Errors
    /// If the matrix is empty, or holds a NaN or an infinity.
    pub fn new(atoms: DMatrix<T>) -> Result<Self, Error> {
        T::dictionaries().store_matrix(atoms).map(Self::from_store)
    }

    /// Copies any matrix or view, once, whatever its strides.
    ///
    /// ```
    /// use basis_selection::Dictionary;
    /// use basis_selection::nalgebra::{DMatrixView, dmatrix};
    ///
    /// let row_major = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
    /// let dict = Dictionary::from_view(&DMatrixView::from_slice_with_strides(&row_major, 2, 3, 3, 1))?;
    /// assert_eq!(dict.to_matrix(), dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, 6.0]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Self::new`].
    pub fn from_view<R: Dim, C: Dim, S: RawStorage<T, R, C>>(atoms: &Matrix<T, R, C, S>) -> Result<Self, Error> {
        T::dictionaries().store_view(Signals::of(atoms)).map(Self::from_store)
    }

    /// Takes a sparse matrix. Time and memory then follow its non-zeros, also under
    /// [fixed columns](Self::with_fixed) and [groups](Self::with_groups). One that is small, or a third
    /// full, is stored with its zeros, which is faster.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, nalgebra_sparse::CscMatrix, select};
    ///
    /// let dict = Dictionary::from_csc(CscMatrix::identity(100_000))?;
    /// let signal: Vec<f64> = (0..100_000).map(|t| f64::from(t == 7)).collect();
    /// assert_eq!(select(&dict, &signal, Stop::Tol(0.0))?.support(), [7]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the matrix is empty or past the [size limit](crate#size-limits), or holds a NaN or an infinity.
    pub fn from_csc(atoms: CscMatrix<T>) -> Result<Self, Error> {
        T::dictionaries().store_csc(atoms).map(Self::from_store)
    }

    /// Takes a matrix-free dictionary, which may be in a `Box` or an `Arc`. A small one is stored as a
    /// matrix, which is faster. If the operator later returns a NaN or an infinity, that call fails.
    ///
    /// # Errors
    /// If the operator is empty or past the [size limit](crate#size-limits), or if a column's norm
    /// is not finite, or so extreme that the operator's own products could leave the range.
    pub fn from_operator(operator: impl Operator<T>) -> Result<Self, Error> {
        T::dictionaries().store_operator(Arc::new(operator)).map(Self::from_store)
    }

    /// Limits the memory of the tables that a call builds from a matrix to speed itself up: G = AᴴA,
    /// which takes n² numbers, and copies of A. The default is 1 GiB, or 256 MiB on a 32-bit machine.
    ///
    /// A large batch keeps as much of G as fits and computes the rest as it goes, so a lower limit
    /// costs only time. The copy of one byte per entry that a large matrix always has is not counted.
    #[must_use]
    pub fn with_table_limit(mut self, bytes: usize) -> Self {
        self.settings.table_bytes = bytes;
        self
    }

    /// For tests: every call follows this plan, as far as that has a meaning.
    #[doc(hidden)]
    #[must_use]
    pub fn with_plan(mut self, plan: Plan) -> Self {
        self.settings.forced = Some(plan);
        self
    }

    fn from_store(store: Store<T>) -> Self {
        Self { store: Arc::new(store), structure: None, settings: Settings::default() }
    }

    fn from_recipe(recipe: Recipe<T>) -> Result<Self, Error> {
        T::dictionaries().store_recipe(recipe).map(Self::from_store)
    }

    /// The caller's columns.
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
        checking(|| {
            matrix.as_mut_slice().chunks_mut(rows).enumerate().for_each(|(atom, column)| write(atom, column));
            Ok(matrix)
        })
    }

    /// The norms of the columns as the caller gave them.
    pub fn column_norms(&self) -> Vec<f64> {
        (0..self.atom_count()).map(|atom| self.store.given_norm(atom)).collect()
    }

    /// Column `index` as the caller gave it.
    ///
    /// # Errors
    /// If there is no such column.
    pub fn column(&self, index: usize) -> Result<DVector<T>, Error> {
        require(index < self.atom_count(), "the column index", index, "below the number of atoms")?;
        checking(|| {
            let mut column = DVector::zeros(self.signal_len());
            self.store.write_given(index, column.as_mut_slice());
            Ok(column)
        })
    }

    /// The sum of these columns, each times its coefficient.
    pub(crate) fn combine(&self, support: &[usize], coefficients: &[T]) -> Result<DVector<T>, Error> {
        checking(|| {
            let mut sum = DVector::zeros(self.signal_len());
            self.store.add_given(support, coefficients, sum.as_mut_slice());
            Ok(sum)
        })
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
        checking(|| {
            let mut out = vec![T::zero(); padded(self.atom_count())];
            self.store.correlate(signal.samples(), &mut out);
            let given = |atom: usize, _| shifted_element(out[atom], self.store.shift(atom));
            Ok(DVector::from_fn(self.atom_count(), given))
        })
    }
}

impl<T: Scalar> fmt::Debug for Dictionary<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let matrix_free = self.store.dense().is_none();
        let mut fields = f.debug_struct("Dictionary");
        fields.field("shape", &self.shape()).field("matrix_free", &matrix_free);
        if self.store.columns().nonzeros().is_some() {
            fields.field("sparse", &true);
        }
        if self.is_structured() {
            fields.field("groups", &self.groups().map(Groups::count)).field("fixed", &self.fixed_columns());
        }
        fields.finish()
    }
}

/// Writes the factor that gives a column of each norm unit norm, or zero for a zero column.
fn write_gains<R: Real>(norms: &[f64], gains: &mut [R]) {
    vectorized!(_ => for (gain, norm) in gains.iter_mut().zip(norms) {
        *gain = Some(R::narrow(1.0 / norm)).filter(R::is_finite).unwrap_or_default();
    })
}
