//! The Lasso as users configure it.

use num_complex::Complex;

use super::settings::Settings;
use crate::engine::Job;
use crate::error::require;
use crate::kernel::Real;
use crate::plan::Profile;
use crate::{
    AnySelector, BasisSelector, Dictionary, Error, Fit, Problem, Request, Scalar, Selection, Signal, Stop, Watch,
};

/// The Lasso and basis pursuit: the global minimum of
///
/// ½‖b − Ax‖² + λ·Σ wⱼ|xⱼ| + ½ρ‖x‖²
///
/// Unlike every other selector, it penalizes the coefficients of the columns **as given**, so a longer
/// column is cheaper. With groups, or in a joint selection, |xⱼ| is the norm of a group's or an atom's
/// coefficients. As λ falls the solutions form a path, and the [`Stop`] names a point on it:
///
/// | stop | the answer |
/// |---|---|
/// | `Penalty(λ)` | the Lasso; scikit-learn's `alpha` is λ/m |
/// | `Tol(e)`, `RelTol` | the least Σ wⱼ\|xⱼ\| within the tolerance; `Tol(0.0)` is basis pursuit |
/// | `Sparsity(k)` | the point at which atom k + 1 is about to enter |
/// | `Auto` | the same, for the k at which least squares on the path's supports leaves only noise |
///
/// An active-set method solves one real signal to rounding error, unless an iteration is much faster.
/// Either way [`Termination::Converged`](crate::Termination::Converged) means that the
/// [duality gap](Selection::duality_gap) is within [`gap`](Self::gap) times the objective.
///
/// | parameter | default |
/// |---|---|
/// | [`weights`](Self::weights) w | 1 |
/// | [`ridge`](Self::ridge) ρ | 0 |
/// | [`non_negative`](Self::non_negative), [`refit`](Self::refit) | off |
/// | [`start`](Self::start) | zero |
/// | [`gap`](Self::gap) | 10⁻⁶ |
/// | [`max_iterations`](Self::max_iterations) | 100,000 |
///
/// ```
/// use basis_selection::{BasisSelector, Dictionary, Lasso, Stop, nalgebra::dmatrix};
///
/// let dict = Dictionary::<f64>::new(dmatrix![1.0, 0.0; 0.0, 10.0])?;
/// let fit = Lasso::default().select(&dict, [3.0, 3.0], Stop::Penalty(1.0))?;
/// assert!((fit.coefficients()[0] - 2.0).abs() + (fit.coefficients()[1] - 0.29).abs() < 1e-12);
/// assert_eq!(fit.duality_gap(), Some(0.0));
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Lasso(Settings, Option<Watch>);

impl Lasso {
    /// Gives each column its wⱼ. Zero leaves it unpenalized, and infinity rules it out. The columns of a
    /// group must have equal weights; the root of the group's size is a common choice.
    #[must_use]
    pub fn weights(self, weights: impl Signal<f64>) -> Self {
        Self(Settings { weights: Some(weights.samples().into()), ..self.0 }, self.1)
    }

    /// Sets ρ, which makes this the elastic net: correlated columns then share their coefficients.
    #[must_use]
    pub fn ridge(self, ridge: f64) -> Self {
        Self(Settings { ridge, ..self.0 }, self.1)
    }

    /// Requires x ≥ 0, for real scalars and no groups. With `Penalty(0.0)` it is non-negative least squares.
    #[must_use]
    pub fn non_negative(self) -> Self {
        Self(Settings { non_negative: true, ..self.0 }, self.1)
    }

    /// Returns the least-squares fit on the Lasso's support, which undoes the shrinkage. The penalty
    /// and the gap that are reported remain those of the Lasso.
    #[must_use]
    pub fn refit(self) -> Self {
        Self(Settings { refit: true, ..self.0 }, self.1)
    }

    /// Starts the solve for a `Stop::Penalty` from these coefficients, one per column, such as those of
    /// a similar signal. A joint selection also takes one set per snapshot, end to end. A start can
    /// save time, and never changes the minimum.
    #[must_use]
    pub fn start<T: Scalar>(self, guess: impl Signal<T>) -> Self {
        let widen = |x: &T| Complex::new(x.real().wide(), x.imaginary().wide());
        Self(Settings { start: Some(guess.samples().iter().map(widen).collect()), ..self.0 }, self.1)
    }

    /// An iteration ends when the duality gap, less its rounding error, is at most `share` times the objective.
    #[must_use]
    pub fn gap(self, share: f64) -> Self {
        Self(Settings { gap: Some(share), ..self.0 }, self.1)
    }

    /// Limits the sweeps, or the proximal steps, of one selection. A search for λ that reaches the
    /// limit still takes a few, to meet its tolerance or its budget.
    #[must_use]
    pub fn max_iterations(self, iterations: usize) -> Self {
        Self(Settings { max_iterations: iterations, ..self.0 }, self.1)
    }

    /// As [`BasisSelector::watched`], but still a `Lasso`, so that its paths can be watched too.
    #[must_use]
    pub fn watched(&self, watch: &Watch) -> Self {
        Self(self.0.clone(), Some(watch.clone()))
    }

    /// The whole path, from the empty fit down to the `stop`; `Tol(0.0)` follows it to its end.
    ///
    /// For one real signal these are its knots, between which the coefficients are linear in
    /// [λ](Selection::penalty). Complex atoms, groups and large sparse or matrix-free dictionaries get a
    /// grid on which λ falls by a fifth at each step, or on large problems by two fifths.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Lasso, Stop};
    ///
    /// let path = Lasso::default().path(&Dictionary::identity(2)?, [3.0, -1.0], Stop::Tol(0.0))?;
    /// assert_eq!(Vec::from_iter(path.iter().filter_map(|fit| fit.penalty()).map(f64::round)), [3.0, 1.0, 0.0]);
    /// assert_eq!(path[1].support(), [0]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for [`select`](BasisSelector::select).
    pub fn path<T: Scalar>(
        &self,
        dict: &Dictionary<T>,
        signal: impl Signal<T>,
        stop: Stop,
    ) -> Result<Vec<Selection<T>>, Error> {
        let fits = T::lasso().path(&self.0, &Job::new(self.erased(), dict, stop), signal.samples(), None)?;
        Ok(fits.into_iter().map(|fit| Selection { fit, atoms: dict.atom_count() }).collect())
    }

    /// The solution for each of the `penalties`, in their order. Each is started from that of the next larger.
    ///
    /// # Errors
    /// As for [`select`](BasisSelector::select), or if a penalty is negative or NaN.
    pub fn path_at<T: Scalar>(
        &self,
        dict: &Dictionary<T>,
        signal: impl Signal<T>,
        penalties: &[f64],
    ) -> Result<Vec<Selection<T>>, Error> {
        for (index, lambda) in penalties.iter().enumerate() {
            require(*lambda >= 0.0, "a penalty", format_args!("{lambda} at index {index}"), "zero or positive")?;
        }
        let job = Job::new(self.erased(), dict, Stop::Penalty(0.0));
        let mut fits = T::lasso().path(&self.0, &job, signal.samples(), Some(penalties))?;
        // A zero signal gets one fit for all.
        fits.resize(penalties.len(), fits.first().cloned().unwrap_or_default());
        Ok(fits.into_iter().map(|fit| Selection { fit, atoms: dict.atom_count() }).collect())
    }
}

impl BasisSelector for Lasso {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        T::lasso().solve(&self.0, problem)
    }

    fn erased(&self) -> AnySelector {
        let plain = AnySelector::new(Self(self.0.clone(), None));
        self.1.as_ref().map_or_else(|| plain.clone(), |watch| plain.watched(watch))
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.0.check(request)
    }

    fn profile(&self) -> Profile {
        Profile::Path
    }
}
