//! Order recursive matching pursuit.

use super::Rule;
use crate::plan::Profile;
use crate::problem::{Block, Emit};
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Scalar};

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

/// Equation 5.
const RULE: Rule = Rule::Reduction;

impl BasisSelector for Ormp {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        super::solve(problem, RULE)
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(*self)
    }

    fn profile(&self) -> Profile {
        Profile::Projection(RULE)
    }

    fn solve_block<T: Scalar>(&self, block: &Block<T>, emit: Emit<T>) -> Result<(), Error> {
        super::solve_block(block, RULE, emit)
    }
}
