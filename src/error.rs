//! Everything that can be wrong with an input.

use std::fmt::Display;

/// Bad input. A numerical outcome, such as a tolerance out of reach, is a
/// [`Termination`](crate::Termination) instead.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Two inputs do not fit together. Shapes are (rows, columns).
    #[error("the shape of the {what}, {}×{}, does not fit the {other}, {}×{}", shape.0, shape.1, other_shape.0, other_shape.1)]
    ShapeMismatch {
        /// The input that does not fit.
        what: &'static str,
        /// Its shape.
        shape: (usize, usize),
        /// What it has to fit.
        other: &'static str,
        /// The shape of that.
        other_shape: (usize, usize),
    },
    /// An entry is NaN or infinite.
    #[error("NaN or infinity in the {what} at row {row}, column {column}")]
    NotFinite {
        /// The input that holds the entry.
        what: &'static str,
        /// Its row, from zero.
        row: usize,
        /// Its column, from zero.
        column: usize,
    },
    /// A dictionary would have no rows or no atoms.
    #[error("a dictionary needs at least one row and one atom, but its shape is {rows}×{atoms}")]
    EmptyDictionary {
        /// The number of rows.
        rows: usize,
        /// The number of atoms.
        atoms: usize,
    },
    /// A parameter is outside its range.
    #[error("{name} must be {expected}, but it is {value}")]
    InvalidParameter {
        /// The parameter.
        name: &'static str,
        /// Its value.
        value: String,
        /// Its range.
        expected: &'static str,
    },
    /// A result or a table would pass one of the [size limits](crate#size-limits).
    #[error("the {what} would need {needed} {unit}; the limit is {limit}")]
    TooLarge {
        /// What is too large.
        what: &'static str,
        /// Its size.
        needed: u128,
        /// The largest size allowed.
        limit: u128,
        /// What both sizes count.
        unit: &'static str,
    },
    /// The selector does not offer this kind of selection.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A [`Watch`](crate::Watch) ended the call.
    #[error("the call was cancelled")]
    Cancelled,
    /// There were no signals to learn from, or only zero signals.
    #[error("nothing to learn from: {signals} signals were given, and none is non-zero")]
    NothingToLearn {
        /// How many signals were given.
        signals: usize,
    },
    /// An operator's `adjoint` is not the adjoint of its `apply`.
    #[error("the adjoint is wrong: ⟨y, Ax⟩ and ⟨Aᴴy, x⟩ differ by {relative_error:.1e} of their scale")]
    WrongAdjoint {
        /// The difference, over the typical size of either side.
        relative_error: f64,
    },
}

/// Refuses a parameter unless it is `valid`.
pub fn require(valid: bool, name: &'static str, value: impl Display, expected: &'static str) -> Result<(), Error> {
    if valid { Ok(()) } else { Err(Error::InvalidParameter { name, value: value.to_string(), expected }) }
}

/// Refuses a number that is negative or NaN.
pub fn require_non_negative(name: &'static str, value: f64) -> Result<(), Error> {
    require(value >= 0.0, name, value, "zero or positive")
}

/// Refuses an input, named and with its shape, unless it `fits` the other.
pub fn require_fit(
    fits: bool,
    (what, shape): (&'static str, (usize, usize)),
    (other, other_shape): (&'static str, (usize, usize)),
) -> Result<(), Error> {
    if fits { Ok(()) } else { Err(Error::ShapeMismatch { what, shape, other, other_shape }) }
}
