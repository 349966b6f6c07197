//! The three pursuits as users configure them.

use super::Rule;

/// Basic matching pursuit, which others call matching pursuit (MP).
///
/// Each step picks the atom that is best aligned with the residual and removes that one direction
/// (equations 1 and 2 of Adler, Rao and Kreutz-Delgado):
///
/// k = argmaxᵢ |aᵢᴴr|, r ← r − (aₖᴴr)·aₖ
///
/// An atom may be picked again, and earlier coefficients are not refitted. Steps are cheap and
/// memory does not grow with the support, so this is the pursuit for thousands of atoms on a long
/// signal. A budget counts distinct atoms, and the search ends as soon as it is spent.
///
/// | parameter | default |
/// |---|---|
/// | [`max_iterations`](Self::max_iterations) | 10,000 + 20·min(budget, m) |
///
/// ```
/// use basis_selection::{BasisSelector, Bmp, Dictionary, Stop, nalgebra::dmatrix};
///
/// let dict = Dictionary::new(dmatrix![3.0, 0.0; 0.0, 1.0])?;
/// let fit = Bmp::default().select(&dict, [3.0, 0.0], Stop::Tol(1e-9))?;
/// assert_eq!((fit.support(), fit.coefficients()), (&[0][..], &[1.0][..]));
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bmp {
    pub(crate) max_iterations: Option<usize>,
}

impl Bmp {
    /// Ends with [`Termination::IterationLimit`](crate::Termination::IterationLimit) after this
    /// many picks, repeats included.
    #[must_use]
    pub fn max_iterations(self, picks: usize) -> Self {
        Self { max_iterations: Some(picks) }
    }
}

/// Modified matching pursuit, which others call orthogonal matching pursuit (OMP), as in
/// scikit-learn's `orthogonal_mp`.
///
/// Each step picks the atom that is best aligned with the residual, then projects the signal off
/// all atoms S picked so far (equations 9 to 11 of Adler, Rao and Kreutz-Delgado):
///
/// k = argmaxᵢ |aᵢᴴr|, r ← P⊥(S)·b
///
/// | parameter | default |
/// |---|---|
/// | [`non_negative`](Self::non_negative) | off |
///
/// ```
/// use basis_selection::{BasisSelector, Dictionary, Mmp, Stop, nalgebra::dmatrix};
///
/// let dict = Dictionary::new(dmatrix![1.0, 0.8, 0.0; 0.0, 0.6, 0.8; 0.0, 0.0, 0.6])?;
/// let fit = Mmp::default().select(&dict, [4.0, -1.0, 0.0], Stop::Sparsity(2))?;
/// assert_eq!(fit.support(), [0, 2]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mmp {
    non_negative: bool,
}

impl Mmp {
    /// Keeps every coefficient positive: picks by the signed correlation and refits by non-negative
    /// least squares, which may drop earlier atoms. For real signals, one support each.
    ///
    /// ```
    /// use basis_selection::{BasisSelector, Dictionary, Mmp, Stop};
    ///
    /// let fit = Mmp::default().non_negative().select(&Dictionary::identity(2)?, [-3.0, 2.0], Stop::Sparsity(1))?;
    /// assert_eq!(fit.to_dense().as_slice(), [0.0, 2.0]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    #[must_use]
    pub fn non_negative(self) -> Self {
        Self { non_negative: true }
    }

    pub(crate) fn rule(self) -> Rule {
        if self.non_negative { Rule::PositiveCorrelation } else { Rule::Correlation }
    }
}

/// Order recursive matching pursuit, which others call orthogonal least squares (OLS) or forward
/// selection. It is what SPAMS's `omp` computes, and what [`select`](crate::select) uses.
///
/// Each step picks the atom that lowers the residual most, given the atoms S picked so far
/// (equations 5 to 8 of Adler, Rao and Kreutz-Delgado):
///
/// k = argmaxᵢ |aᵢᴴr| / ‖P⊥(S)·aᵢ‖, r ← P⊥(S)·b
///
/// The m-th atom leaves no residual whichever it is. That tie goes to the highest |aᵢᴴr|, which
/// needs the smallest coefficient. There are no parameters.
///
/// ```
/// use basis_selection::{BasisSelector, Dictionary, Ormp, Stop, nalgebra::dmatrix};
///
/// let dict = Dictionary::new(dmatrix![1.0, 0.8, 0.0; 0.0, 0.6, 0.8; 0.0, 0.0, 0.6])?;
/// let fit = Ormp::default().select(&dict, [4.0, -1.0, 0.0], Stop::Sparsity(2))?;
/// assert_eq!(fit.support(), [0, 1]);
/// assert!(fit.residual_norm() < 1e-14);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Ormp {}
