//! Modified matching pursuit.

use super::Rule;
use crate::plan::Profile;
use crate::problem::{Block, Emit};
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar};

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

    /// Equation 9.
    fn rule(self) -> Rule {
        if self.non_negative { Rule::PositiveCorrelation } else { Rule::Correlation }
    }
}

impl BasisSelector for Mmp {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        if self.non_negative { super::non_negative::solve(problem) } else { super::solve(problem, self.rule()) }
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(*self)
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        if !self.non_negative {
            Ok(())
        } else if request.joint {
            Err(Error::Unsupported("non-negative MMP has no joint selection; use MMP, ORMP or FOCUSS"))
        } else {
            request.require_signs()
        }
    }

    fn profile(&self) -> Profile {
        Profile::Projection(self.rule())
    }

    fn solve_block<T: Scalar>(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error> {
        if self.non_negative {
            return block.solve_each(&super::non_negative::solve, emit);
        }
        super::solve_block(block, self.rule(), emit)
    }
}
