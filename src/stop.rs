//! When to stop, and why a search stopped.

use std::fmt;

use crate::Error;
use crate::error::require_non_negative;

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
#[non_exhaustive]
pub enum Stop {
    /// ‖b − Ax‖₂ ≤ e: a norm, not its square. `Tol(0.0)` means "to rounding error".
    ///
    /// A tolerance just under the norm of the noise forces spurious atoms in. If you know only the
    /// noise's σ, allow a margin, such as 1.15·σ·√m, or use [`Stop::Auto`].
    Tol(f64),
    /// ‖b − Ax‖₂ ≤ r·‖b‖₂.
    RelTol(f64),
    /// At most this many distinct atoms. A budget beyond the rank is no error.
    Sparsity(usize),
    /// The noise is white and its level unknown: use the number of atoms k ≤ m/2 that describes
    /// the signal most briefly. That may be none. The description length is
    ///
    /// c·\[(m−k)·ln(‖r‖²/(m−k)) + k·ln((‖b‖²−‖r‖²)/k)\] + ln(k(m−k)) + 2·ln C(n,k)
    ///
    /// for m samples and n atoms, where c is the number of signals, doubled if they are complex.
    Auto,
    /// [`Stop::Tol`] with a budget; see [`Stop::at_most`].
    TolAtMost(f64, usize),
    /// [`Stop::RelTol`] with a budget; see [`Stop::at_most`].
    RelTolAtMost(f64, usize),
    /// [`Stop::Auto`] with a budget; see [`Stop::at_most`].
    AutoAtMost(usize),
}

/// What a [`Stop`] asks for besides its budget.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    Absolute(f64),
    Relative(f64),
    Noise,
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
        }
    }

    /// The same rule for signals that are multiplied by `factor`.
    pub(crate) fn scaled(self, factor: f64) -> Self {
        match self.parts() {
            (Target::Absolute(tolerance), budget) if tolerance.is_finite() => {
                Self::TolAtMost(tolerance * factor, budget)
            }
            _ => self,
        }
    }

    pub(crate) fn validate(self) -> Result<(), Error> {
        match self.parts().0 {
            Target::Absolute(tolerance) => require_non_negative("the tolerance", tolerance),
            Target::Relative(ratio) => require_non_negative("the relative tolerance", ratio),
            Target::Noise | Target::Nothing => Ok(()),
        }
    }
}

/// Why a selection ended. In every case the result is the best fit found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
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
    /// No further atom lowers the residual.
    #[default]
    NoAtomHelps,
    /// A FOCUSS iteration settled at a point that meets no other rule.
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
            Self::NoAtomHelps => "no atom helps",
            Self::Converged => "converged",
            Self::IterationLimit => "iteration limit hit",
            Self::SizeLimit => "size limit hit",
            Self::OutOfRange => "coefficients out of range",
        })
    }
}
