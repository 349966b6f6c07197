//! When to stop, and why a search stopped.

use std::fmt;

use crate::Error;
use crate::error::{require, require_non_negative};

/// When a selection is complete.
///
/// ```
/// use basis_selection::Stop;
///
/// // Five per cent of the signal's norm or 16 atoms, whichever comes first.
/// let stop = Stop::RelTol(0.05).at_most(16);
/// assert_eq!(stop, Stop::RelTolAtMost(0.05, 16));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Stop {
    /// ‖b − Ax‖₂ ≤ e: a norm, not its square. `Tol(0.0)` means "to rounding error".
    ///
    /// A tolerance under the norm of the noise forces spurious atoms in, and one over it loses weak
    /// ones. If you know only the noise's σ, take e = σ·(√m + 1.2), which real noise exceeds one time
    /// in twenty. On long signals [`Stop::Auto`] finds weaker atoms than any tolerance can.
    Tol(f64),
    /// ‖b − Ax‖₂ ≤ r·‖b‖₂.
    RelTol(f64),
    /// At most this many distinct atoms, or groups. A budget beyond the rank is no error.
    Sparsity(usize),
    /// The noise is white and its level unknown: keep the atoms that noise cannot account for. That
    /// may be none.
    ///
    /// With k atoms kept, the next r are kept too if
    ///
    /// C(n − k, r) · P(Beta(c·(m − k − r)/2, c·r/2) ≤ ‖r₍ₖ₊ᵣ₎‖²/‖rₖ‖²) < α/r²
    ///
    /// for m samples and n atoms, where c is the number of independent snapshots, doubled if they are
    /// complex. The left side bounds the chance that any r atoms fit white noise that well. α is 0.5%,
    /// and rises to 4% as the last atom kept sinks from 23 to 14 dB above the noise. After a refit, an
    /// atom that explains no more than noise would is dropped again. A dictionary with at least m − 1
    /// atoms may use at most m/2.
    Auto,
    /// Minimize ½‖b − Ax‖² + λ·d(x), where d is the selector's measure of sparsity.
    ///
    /// For a pursuit d counts the atoms, or the groups, and the search ends at the first that lowers
    /// ½‖b − Ax‖² by no more than λ. For the [`Lasso`](crate::Lasso) it is ‖x‖₁.
    Penalty(f64),
    /// [`Stop::Tol`] with a budget; see [`Stop::at_most`].
    TolAtMost(f64, usize),
    /// [`Stop::RelTol`] with a budget; see [`Stop::at_most`].
    RelTolAtMost(f64, usize),
    /// [`Stop::Auto`] with a budget; see [`Stop::at_most`].
    AutoAtMost(usize),
    /// [`Stop::Penalty`] with a budget; see [`Stop::at_most`].
    PenaltyAtMost(f64, usize),
}

/// What a [`Stop`] asks for besides its budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Absolute(f64),
    Relative(f64),
    Noise,
    Penalty(f64),
    Nothing,
}

impl Stop {
    /// Adds a budget of atoms: whichever is reached first ends the search.
    #[must_use]
    pub fn at_most(self, atoms: usize) -> Self {
        let (target, budget) = self.parts();
        let budget = budget.min(atoms);
        match target {
            Target::Absolute(tolerance) => Self::TolAtMost(tolerance, budget),
            Target::Relative(ratio) => Self::RelTolAtMost(ratio, budget),
            Target::Noise => Self::AutoAtMost(budget),
            Target::Penalty(lambda) => Self::PenaltyAtMost(lambda, budget),
            Target::Nothing => Self::Sparsity(budget),
        }
    }

    #[inline]
    pub(crate) fn parts(self) -> (Target, usize) {
        match self {
            Self::Tol(tolerance) => (Target::Absolute(tolerance), usize::MAX),
            Self::RelTol(ratio) => (Target::Relative(ratio), usize::MAX),
            Self::Auto => (Target::Noise, usize::MAX),
            Self::Sparsity(budget) => (Target::Nothing, budget),
            Self::TolAtMost(tolerance, budget) => (Target::Absolute(tolerance), budget),
            Self::RelTolAtMost(ratio, budget) => (Target::Relative(ratio), budget),
            Self::AutoAtMost(budget) => (Target::Noise, budget),
            Self::Penalty(lambda) => (Target::Penalty(lambda), usize::MAX),
            Self::PenaltyAtMost(lambda, budget) => (Target::Penalty(lambda), budget),
        }
    }

    pub(crate) fn validate(self) -> Result<(), Error> {
        match self.parts().0 {
            Target::Absolute(tolerance) => require_non_negative("the tolerance", tolerance),
            Target::Relative(ratio) => require_non_negative("the relative tolerance", ratio),
            Target::Penalty(lambda) => {
                require(lambda >= 0.0 && lambda.is_finite(), "the penalty λ", lambda, "finite and not negative")
            }
            Target::Noise | Target::Nothing => Ok(()),
        }
    }
}

/// Why a selection ended. In every case the result is the best fit found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Termination {
    /// The residual is within the tolerance; for a tolerance of zero, it is rounding error.
    ToleranceMet,
    /// The budget of atoms is spent.
    BudgetReached,
    /// The residual is rounding error, with budget to spare or with a tolerance below that.
    ExactFit,
    /// [`Stop::Auto`] takes what remains for noise.
    NoiseReached,
    /// No further atom is worth the λ of [`Stop::Penalty`].
    PenaltyReached,
    /// No further atom lowers the residual.
    #[default]
    NoAtomHelps,
    /// An iteration settled at a point that meets no other rule. For a convex solver, the duality gap
    /// is within its stated bound.
    Converged,
    /// The selector's iteration limit was hit.
    IterationLimit,
    /// One more atom would pass a [size limit](crate#size-limits).
    SizeLimit,
    /// Coefficients were too large or too small for the scalar type, and are left out or rounded.
    OutOfRange,
}

impl fmt::Display for Termination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ToleranceMet => "tolerance met",
            Self::BudgetReached => "budget reached",
            Self::ExactFit => "exact fit",
            Self::NoiseReached => "only noise remains",
            Self::PenaltyReached => "no atom is worth its penalty",
            Self::NoAtomHelps => "no atom helps",
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit hit",
            Self::SizeLimit => "size limit hit",
            Self::OutOfRange => "coefficients out of range",
        })
    }
}
