//! The trait that every selector implements, and the calls that it then answers.

use std::fmt::{self, Debug};
use std::sync::Arc;

use nalgebra::{Complex, DMatrix, Dim, Matrix, RawStorage};

use crate::dictionary::Twins;
use crate::engine::Job;
use crate::kernel::scores::Rule;
use crate::plan::Profile;
use crate::problem::{Block, Emit};
use crate::signal::Signals;
use crate::{Codes, Dictionary, Error, Fit, JointSelection, Problem, Scalar, Selection, Signal, Stop, Watch};

/// A way to choose atoms. All selectors keep the same [promises](crate#what-every-selector-promises)
/// and serve every scalar type.
///
/// # Writing a selector
///
/// Write [`solve`](Self::solve) against a [`Problem`], and the one line of [`erased`](Self::erased).
/// The crate supplies the rest: validation, scaling, batches, threads, masks, snapshots, groups and
/// the true report. `examples/own_selector.rs` has subspace pursuit; this is thresholding:
///
/// ```
/// use basis_selection::{AnySelector, BasisSelector, Dictionary, Error, Fit, Problem, Scalar, Stop};
///
/// /// Takes the atoms in the order of their correlation with the signal.
/// #[derive(Clone, Debug)]
/// struct Thresholding;
///
/// impl BasisSelector for Thresholding {
///     fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
///         let scores = problem.correlations(&problem.least_squares(&[])?);
///         let mut order = Vec::from_iter(0..problem.candidates());
///         order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
///         problem.grow(|_, count| problem.least_squares(&order[..count]))
///     }
///
///     fn erased(&self) -> AnySelector {
///         AnySelector::new(self.clone())
///     }
/// }
///
/// let fit = Thresholding.select(&Dictionary::identity(3)?, [3.0, 0.1, -1.0], Stop::Tol(0.5))?;
/// assert_eq!(fit.support(), [0, 2]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Choosing one at run time
///
/// Use an [`AnySelector`], or put it in a `Box` or an `Arc` and pass that on as `&impl BasisSelector`.
/// The methods are generic, so a bare `&dyn BasisSelector` needs one more borrow: `(&selector).select(…)`.
///
/// ```
/// use basis_selection::{BasisSelector, Bmp, Dictionary, Mmp, Ormp, Stop};
///
/// let dict = Dictionary::identity(3)?;
/// for selector in [Bmp::default().erased(), Mmp::default().erased(), Ormp::default().erased()] {
///     assert_eq!(selector.select(&dict, [3.0, 0.0, 1.0], Stop::Tol(0.0))?.support(), [0, 2]);
/// }
/// # Ok::<(), basis_selection::Error>(())
/// ```
///
/// # Errors
/// Every call refuses shapes that do not fit, a NaN or an infinity among the observed samples, a
/// negative or NaN tolerance or penalty, and a selector's parameter that is out of range.
pub trait BasisSelector: Debug + Send + Sync {
    /// The method itself. The crate calls it for each signal that is not already within its stop.
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error>
    where
        Self: Sized;

    /// This selector without its type: always `AnySelector::new(self.clone())`.
    fn erased(&self) -> AnySelector;

    /// Refuses parameters that are out of range, and calls that have no meaning for this method.
    /// It runs once per call, before any signal is read. The default accepts everything.
    fn check(&self, request: &Request) -> Result<(), Error> {
        let _ = request;
        Ok(())
    }

    /// The kind of work that the plan should prepare for.
    #[doc(hidden)]
    fn profile(&self) -> Profile {
        Profile::General
    }

    /// Which atoms are the same to it.
    #[doc(hidden)]
    fn twins(&self) -> Twins {
        match self.profile() {
            Profile::Path => Twins::Distinct,
            Profile::Projection(Rule::PositiveCorrelation) => Twins::PositiveMultiples,
            _ => Twins::Multiples,
        }
    }

    /// [`solve`](Self::solve) for several problems, which a method may step together.
    #[doc(hidden)]
    fn solve_block<T: Scalar>(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error>
    where
        Self: Sized,
    {
        block.solve_each(&|problem| self.solve(problem), emit)
    }

    /// This selector, with calls that `watch` follows and may cancel.
    fn watched(&self, watch: &Watch) -> AnySelector {
        AnySelector { watch: Some(watch.clone()), ..self.erased() }
    }

    /// Explains one signal, on the calling thread.
    fn select<T: Scalar>(&self, dict: &Dictionary<T>, signal: impl Signal<T>, stop: Stop) -> Result<Selection<T>, Error>
    where
        Self: Sized,
    {
        let fit = T::engine().one(&Job::new(self.erased(), dict, stop), signal.samples(), None)?;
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
        T::engine().batch(&Job::new(self.erased(), dict, stop), Signals::of(signals), None)
    }

    /// Explains all columns of `signals` by the same atoms, as for the snapshots of a sensor array.
    ///
    /// Tolerances are on the Frobenius norm. An atom's correlation, or its coefficient for FOCUSS,
    /// is the norm over all signals. [`Bmp`](crate::Bmp) and non-negative [`Mmp`](crate::Mmp) return
    /// [`Error::Unsupported`].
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
        let fit = T::engine().joint(&Job::new(self.erased(), dict, stop), Signals::of(signals))?;
        Ok(JointSelection { fit, atoms: dict.atom_count(), signals: signals.ncols() })
    }

    /// Explains the samples of `signal` for which `observed` is true; the others are never read.
    ///
    /// Atoms are normalized again on the observed rows, and tolerances refer to those rows.
    /// [`Selection::reconstruct`] fills in the rest. An atom that lies mostly in a gap is used only if
    /// its term stays within the signal's size, or if the fit is far better for it. One with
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
        let fit = T::engine().one(&Job::new(self.erased(), dict, stop), signal.samples(), Some(observed))?;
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
        T::engine().batch(&Job::new(self.erased(), dict, stop), Signals::of(signals), Some(observed))
    }
}

/// What a call asks of a selector, for [`BasisSelector::check`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Request {
    /// The dictionary's rows and columns.
    pub shape: (usize, usize),
    /// Whether the scalars are complex.
    pub complex: bool,
    /// Whether the dictionary has groups.
    pub grouped: bool,
    /// Whether snapshots are to share a support.
    pub joint: bool,
    /// The caller's stop.
    pub stop: Stop,
}

impl Request {
    /// For signals that each have their own support, on a dictionary without groups.
    pub(crate) fn new<T: Scalar>(shape: (usize, usize), stop: Stop) -> Self {
        Self { shape, complex: T::COMPLEX, grouped: false, joint: false, stop }
    }

    /// Refuses a call in which a selector cannot keep the coefficients non-negative.
    pub(crate) fn require_signs(&self) -> Result<(), Error> {
        if self.complex {
            Err(Error::Unsupported("non-negative coefficients need real scalars, but these are complex"))
        } else if self.grouped {
            Err(Error::Unsupported(
                "non-negative coefficients have no meaning in a group, whose columns may be rotated",
            ))
        } else {
            Ok(())
        }
    }
}

/// Any selector, as a value of one type. [`BasisSelector::erased`] makes one.
pub struct AnySelector {
    method: Box<dyn Method>,
    pub(crate) watch: Option<Watch>,
}

impl AnySelector {
    /// Compiles the selector's [`solve`](BasisSelector::solve) for the four scalar types.
    pub fn new(selector: impl BasisSelector + Clone + 'static) -> Self {
        Self { method: Box::new(selector), watch: None }
    }
}

/// A selector's generic methods, for one scalar type.
pub(crate) trait Solves<T: Scalar> {
    fn one(&self, problem: &Problem<T>) -> Result<Fit<T>, Error>;
    fn block(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error>;
}

impl<T: Scalar, S: BasisSelector> Solves<T> for S {
    fn one(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        self.solve(problem)
    }

    fn block(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error> {
        self.solve_block(block, emit)
    }
}

/// A selector that is compiled for every scalar type.
pub(crate) trait Method:
    BasisSelector + Solves<f32> + Solves<f64> + Solves<Complex<f32>> + Solves<Complex<f64>>
{
    fn duplicate(&self) -> Box<dyn Method>;
}

impl<S: BasisSelector + Clone + 'static> Method for S {
    fn duplicate(&self) -> Box<dyn Method> {
        Box::new(self.clone())
    }
}

impl BasisSelector for AnySelector {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        T::solver(&*self.method).one(problem)
    }

    fn erased(&self) -> AnySelector {
        self.clone()
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.method.check(request)
    }

    fn profile(&self) -> Profile {
        self.method.profile()
    }

    fn twins(&self) -> Twins {
        self.method.twins()
    }

    fn solve_block<T: Scalar>(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error> {
        T::solver(&*self.method).block(block, emit)
    }
}

impl Clone for AnySelector {
    fn clone(&self) -> Self {
        Self { method: self.method.duplicate(), watch: self.watch.clone() }
    }
}

impl Debug for AnySelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.method.fmt(f)
    }
}

impl Clone for Box<dyn BasisSelector> {
    fn clone(&self) -> Self {
        Box::new(self.erased())
    }
}

macro_rules! through_pointers {
    ($($pointer:ty),*) => {$(
        impl<S: BasisSelector + ?Sized> BasisSelector for $pointer {
            fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
                self.erased().solve(problem)
            }

            fn erased(&self) -> AnySelector {
                S::erased(self)
            }

            fn check(&self, request: &Request) -> Result<(), Error> {
                S::check(self, request)
            }

            fn profile(&self) -> Profile {
                S::profile(self)
            }

            fn twins(&self) -> Twins {
                S::twins(self)
            }
        }
    )*};
}
through_pointers!(&S, Box<S>, Arc<S>);
