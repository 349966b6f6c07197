//! The calls that every selector answers.

use std::fmt::Debug;
use std::sync::Arc;

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};

use crate::engine::{Job, Method};
use crate::pursuit::Rule;
use crate::signal::Signals;
use crate::{
    Bmp, Codes, Dictionary, Error, Focuss, JointSelection, Mmp, Ormp, RegularizedFocuss, Scalar, Selection, Signal,
    Stop,
};

/// Seals [`BasisSelector`].
pub trait Configured {
    /// The algorithm and its parameters.
    fn method(&self) -> Method;
}

/// A way to choose atoms. All selectors keep the same [promises](crate#what-every-selector-promises)
/// and serve every scalar type. The trait is sealed.
///
/// To choose one at run time, put it in a `Box` or an `Arc`, and pass that on as `&impl BasisSelector`.
/// The methods are generic, so a bare `&dyn BasisSelector` needs one more borrow: `(&selector).select(…)`.
///
/// ```
/// use basis_selection::{BasisSelector, Bmp, Dictionary, Mmp, Ormp, Stop};
///
/// let selectors: Vec<Box<dyn BasisSelector>> =
///     vec![Box::new(Bmp::default()), Box::new(Mmp::default()), Box::new(Ormp::default())];
/// let dict = Dictionary::identity(3)?;
/// for selector in &selectors {
///     assert_eq!(selector.select(&dict, [3.0, 0.0, 1.0], Stop::Tol(0.0))?.support(), [0, 2]);
/// }
/// # Ok::<(), basis_selection::Error>(())
/// ```
///
/// # Errors
/// Every call refuses shapes that do not fit, a NaN or an infinity among the observed samples, a
/// negative or NaN tolerance, and a selector's parameter that is out of range.
pub trait BasisSelector: Configured + Debug + Send + Sync {
    /// Explains one signal, on the calling thread.
    fn select<T: Scalar>(&self, dict: &Dictionary<T>, signal: impl Signal<T>, stop: Stop) -> Result<Selection<T>, Error>
    where
        Self: Sized,
    {
        let fit = T::engine().one(&Job::new(self.method(), dict, stop), signal.samples(), None)?;
        Ok(Selection { fit, atoms: dict.atom_count() })
    }

    /// Explains each column of `signals` by its own atoms, on rayon's current pool.
    ///
    /// The result does not depend on the number of threads. To limit those, call this inside
    /// `rayon::ThreadPool::install`, or set `RAYON_NUM_THREADS`.
    fn select_batch<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        dict: &Dictionary<T>,
        signals: &Matrix<T, R, C, S>,
        stop: Stop,
    ) -> Result<Codes<T>, Error>
    where
        Self: Sized,
    {
        T::engine().batch(&Job::new(self.method(), dict, stop), Signals::of(signals), None)
    }

    /// Explains all columns of `signals` by the same atoms, as for the snapshots of a sensor array.
    ///
    /// Tolerances are on the Frobenius norm. An atom's correlation, or its coefficient for FOCUSS,
    /// is the norm over all signals. [`Bmp`] and non-negative [`Mmp`] return [`Error::Unsupported`].
    ///
    /// Snapshots that far outnumber the rows are first compressed to their rank, which changes the
    /// result only by rounding. There is no need to reduce them by an SVD.
    fn select_joint<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        dict: &Dictionary<T>,
        signals: &Matrix<T, R, C, S>,
        stop: Stop,
    ) -> Result<JointSelection<T>, Error>
    where
        Self: Sized,
    {
        let fit = T::engine().joint(&Job::new(self.method(), dict, stop), Signals::of(signals))?;
        Ok(JointSelection { fit, atoms: dict.atom_count(), signals: signals.ncols() })
    }

    /// Explains the samples of `signal` for which `observed` is true; the others are never read.
    ///
    /// Atoms are normalized again on the observed rows, and tolerances refer to those rows.
    /// [`Selection::reconstruct`] fills in the rest. An atom that lies mostly in a gap can get a
    /// huge coefficient from its few observed samples, so use atoms longer than the gaps. One with
    /// under 10⁻¹²⁰ of its norm observed (10⁻¹² in single precision) counts as zero.
    ///
    /// ```
    /// use basis_selection::{BasisSelector, Dictionary, Ormp, Stop, nalgebra::dmatrix};
    ///
    /// let dict = Dictionary::new(dmatrix![1.0, 1.0; 2.0, 0.0; 2.0, 0.0])?;
    /// let fit = Ormp::default().select_masked(&dict, [2.0, f64::NAN, 4.0], &[true, false, true], Stop::Sparsity(1))?;
    /// assert!((fit.reconstruct(&dict)?[1] - 4.0).abs() < 1e-12);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    fn select_masked<T: Scalar>(
        &self,
        dict: &Dictionary<T>,
        signal: impl Signal<T>,
        observed: &[bool],
        stop: Stop,
    ) -> Result<Selection<T>, Error>
    where
        Self: Sized,
    {
        let fit = T::engine().one(&Job::new(self.method(), dict, stop), signal.samples(), Some(observed))?;
        Ok(Selection { fit, atoms: dict.atom_count() })
    }

    /// [`select_masked`](Self::select_masked) for each column of `signals`, under the same column of
    /// `observed`, on rayon's current pool.
    fn select_masked_batch<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        &self,
        dict: &Dictionary<T>,
        signals: &Matrix<T, R, C, S>,
        observed: &DMatrix<bool>,
        stop: Stop,
    ) -> Result<Codes<T>, Error>
    where
        Self: Sized,
    {
        T::engine().batch(&Job::new(self.method(), dict, stop), Signals::of(signals), Some(observed))
    }
}

macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        impl<S: Configured + ?Sized> Configured for $pointer {
            fn method(&self) -> Method {
                S::method(self)
            }
        }
        impl<S: BasisSelector + ?Sized> BasisSelector for $pointer {}
    )*};
}
through_pointers!(&S, Box<S>, Arc<S>);

impl Clone for Box<dyn BasisSelector> {
    fn clone(&self) -> Self {
        Box::new(self.method())
    }
}

impl Configured for Method {
    fn method(&self) -> Method {
        self.clone()
    }
}
#[doc(hidden)]
impl BasisSelector for Method {}

impl Configured for Bmp {
    fn method(&self) -> Method {
        Method::Matching(self.max_iterations)
    }
}
impl BasisSelector for Bmp {}

impl Configured for Mmp {
    fn method(&self) -> Method {
        Method::Orthogonal(self.rule())
    }
}
impl BasisSelector for Mmp {}

impl Configured for Ormp {
    fn method(&self) -> Method {
        Method::Orthogonal(Rule::Reduction)
    }
}
impl BasisSelector for Ormp {}

impl Configured for Focuss {
    fn method(&self) -> Method {
        Method::Focuss(Box::new(self.0.clone()))
    }
}
impl BasisSelector for Focuss {}

impl Configured for RegularizedFocuss {
    fn method(&self) -> Method {
        Method::Focuss(Box::new(self.0.clone()))
    }
}
impl BasisSelector for RegularizedFocuss {}
