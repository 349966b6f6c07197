//! Sparse approximation: given a dictionary of atoms and a signal, find the few atoms that explain it.
//!
//! ```
//! use basis_selection::{Dictionary, Stop, nalgebra::dmatrix, select};
//!
//! let dict = Dictionary::new(dmatrix![1.0, 0.0, 3.0; 0.0, 1.0, 4.0])?;
//! let fit = select(&dict, [6.0, 8.0], Stop::Tol(1e-9))?;
//! assert_eq!(fit.support(), [2]);
//! # Ok::<(), basis_selection::Error>(())
//! ```
//!
//! Everything works on `f32`, `f64`, `Complex<f32>` and `Complex<f64>`.
//!
//! | to | use |
//! |---|---|
//! | hold the atoms | [`Dictionary`]: a dense or sparse matrix, a transform, a convolution, or your own [`Operator`] |
//! | pick columns together, or always | [`Dictionary::with_groups`], [`Dictionary::with_fixed`] |
//! | say when to stop | [`Stop`]: a tolerance, a budget, a penalty, or [`Stop::Auto`] |
//! | pick atoms quickly | [`Ormp`] (or [`select`]), [`Mmp`] (OMP), [`Bmp`] (matching pursuit) |
//! | separate correlated atoms | [`Focuss`], and in noise [`RegularizedFocuss`] or [`SparseBayes`] |
//! | minimize ℓ1 | [`Lasso`], which is also basis pursuit and non-negative least squares |
//! | minimize ℓp or an entropy | [`Focuss::minimizing`], [`RegularizedFocuss::map`] |
//! | find frequencies or directions that lie on no grid | [`continuous`] |
//! | solve batches, snapshots or signals with gaps | the methods of [`BasisSelector`] |
//! | follow or cancel a long call | [`Watch`] |
//! | write a selector of your own | [`BasisSelector::solve`] and [`Problem`] |
//! | learn the atoms | [`DictionaryLearner`] |
//!
//! The `serde` feature makes dictionaries, codes, stops and the learner's checkpoints serializable.
//!
//! # What every selector promises
//!
//! 1. **Coefficients are for your own columns**, whatever their norms: `dict.to_matrix() * fit.to_dense()` ≈ b.
//! 2. **A tolerance is a norm**, not its square, and a budget counts distinct atoms, or groups.
//! 3. **The report is true.** The residual norm is that of the returned coefficients, and the
//!    [`Termination`] says "tolerance met" only when it is, and a convex solver's "converged" means
//!    that its duality gap is within its bound. Only bad input, or a cancelled call, is an [`Error`].
//! 4. **No passengers.** An atom whose coefficient ends at rounding level is left out.
//! 5. **Scale does not matter.** Scaling the signal or any column changes only the scale of the answer.
//!    The [`Lasso`] alone penalizes the columns as given. Rotating a group's columns changes nothing.
//! 6. **Degeneracy is ordinary.** Zero, duplicate and dependent atoms are passed over. Exact ties,
//!    and atoms that are multiples of each other, go to the lowest index. Tall and rank-deficient dictionaries work.
//! 7. **Same call, same bits** on one machine, whatever the number of threads and whatever came
//!    before. Batch and single calls agree to rounding.
//! 8. **Fast paths do not change answers**, except at ties within rounding, and for the bounded
//!    estimates of [`Bmp`] on long Gabor frames.
//! 9. **Errors name the cause and the place.** The library never prints.
//!
//! Rounding level is c·(2 + √k)·ε·‖b‖ for k ≤ m atoms, with c = 16 in double precision and 1.5 in single.
//! Where coefficients cancel, their norm takes the place of ‖b‖, up to 32 times that.
//!
//! # Size limits
//!
//! | what | limit | past it |
//! |---|---|---|
//! | rows, and atoms, of a sparse or matrix-free dictionary | 2²⁶ | [`Error::TooLarge`] |
//! | columns of one group | 2,048 | [`Error::InvalidParameter`] |
//! | a matrix whose size follows from parameters: `to_matrix` of an operator, `to_dense` of a batch, atoms × signals of a joint selection, a learned dictionary | 4 GiB | [`Error::TooLarge`]; `to_matrix` and `to_dense` cannot return it and panic, so each has a `try_` form |
//! | the tables that speed up batches | 1 GiB, or [`Dictionary::with_table_limit`] | smaller tables, with the same answers |
//! | components off the grid | 512 | [`Termination::SizeLimit`] |
//! | rows × picked atoms on a matrix-free dictionary, except for [`Bmp`] and for short atoms | 2 GiB | [`Termination::SizeLimit`] |
//! | atoms to learn | 65,536 | [`Error::InvalidParameter`] |
//! | FOCUSS's restarts, and steps per start | 10,000 and 1,000,000 | [`Error::InvalidParameter`] |
//!
//! On a 32-bit target, such as wasm32, 4 GiB becomes 1 GiB, 2 GiB becomes 512 MiB, and tables get 256 MiB.
//!
//! # Debug builds
//!
//! The numerical code is compiled inside this crate, so these lines in your `Cargo.toml` give it
//! its speed in a debug build. For wasm they are needed, as unoptimized kernels are too large to load:
//!
//! ```toml
//! [profile.dev.package.basis-selection]
//! opt-level = 2
//! ```
//!
//! # References
//!
//! - J. Adler, B. D. Rao and K. Kreutz-Delgado, "Comparison of Basis Selection Methods".
//! - K. Kreutz-Delgado and B. D. Rao, "Application of Concave/Schur-Concave Functions to the Learning
//!   of Overcomplete Dictionaries and Sparse Representations".

mod codes;
mod compiled;
pub mod continuous;
mod dictionary;
mod engine;
mod error;
mod fit;
mod focuss;
mod kernel;
mod lasso;
mod learn;
mod limits;
mod linalg;
mod local;
#[doc(hidden)]
pub mod plan;
mod problem;
pub mod problems;
mod pursuit;
mod random;
#[cfg(feature = "serde")]
mod saved;
mod scalar;
mod selection;
mod selector;
mod signal;
mod stop;
mod tables;
mod watch;

pub use codes::{Code, Codes};
pub use dictionary::*;
pub use error::Error;
pub use fit::Fit;
pub use focuss::*;
pub use lasso::*;
pub use learn::*;
pub use nalgebra;
pub use nalgebra_sparse;
pub use problem::Problem;
pub use pursuit::{Bmp, Mmp, Ormp};
pub use rand;
pub use scalar::{ComplexScalar, Scalar};
pub use selection::{JointSelection, Selection};
pub use selector::{AnySelector, BasisSelector, Request};
pub use signal::Signal;
pub use stop::{Stop, Termination};
pub use watch::Watch;

/// Runs the README's code.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

/// Explains one signal with [`Ormp`], the selector to try first.
///
/// # Errors
/// If the signal has the wrong length or holds a NaN or an infinity, or if the tolerance is
/// negative or NaN.
pub fn select<T: Scalar>(dict: &Dictionary<T>, signal: impl Signal<T>, stop: Stop) -> Result<Selection<T>, Error> {
    Ormp::default().select(dict, signal, stop)
}
