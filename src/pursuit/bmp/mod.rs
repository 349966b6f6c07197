//! Basic matching pursuit.

mod correlations;
mod grid;
mod matching;
mod overlap;
mod plane;
mod search;
mod spectrogram;

use std::ops::Range;

use self::matching::Matching;
use crate::dictionary::Nonzeros;
use crate::plan::Profile;
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar};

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
/// With groups it picks the group that holds most of the residual, and removes all its directions.
/// Under [`Stop::Penalty`](crate::Stop::Penalty) it ends at the first new atom that does not pay.
///
/// On a [Gabor frame](crate::Dictionary::gabor) of 16,384 samples or more, or a union of those with
/// different windows, a step costs about as much as writing out its atom. It then picks from
/// estimates, and |aₖᴴr| is always at least 0.8 times the largest. The coefficients and the residual
/// are exact.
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
    max_iterations: Option<usize>,
}

impl Bmp {
    /// Ends with [`Termination::IterationLimit`](crate::Termination::IterationLimit) after this
    /// many picks, repeats included.
    #[must_use]
    pub fn max_iterations(self, picks: usize) -> Self {
        Self { max_iterations: Some(picks) }
    }
}

/// A multiple of a unit atom that was taken from these rows of the residual.
struct Step<T> {
    atom: usize,
    size: T,
    rows: Range<usize>,
}

/// The entries of the problem's columns, if those are a sparse matrix as it was given.
fn sparse<'a, T: Scalar>(problem: &Problem<'a, T>) -> Option<Nonzeros<'a, T>> {
    problem.atoms.nonzeros().filter(|matrix| matrix.fixed.is_empty())
}

impl BasisSelector for Bmp {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let max_picks = self.max_iterations.unwrap_or(10_000 + 20 * problem.goal.budget.min(problem.atoms.rows()));
        problem.scratch(|matching: &mut Matching<T>| matching.run(problem, max_picks))
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(*self)
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        if request.joint {
            Err(Error::Unsupported("BMP has no joint selection; use MMP, ORMP or FOCUSS"))
        } else {
            Ok(())
        }
    }

    fn profile(&self) -> Profile {
        Profile::Matching
    }
}
