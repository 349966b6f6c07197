//! Atoms with real parameters: frequencies, dampings and directions that lie on no grid.
//!
//! [`select`] fits B ≈ Σₖ a(θₖ)·xₖᵀ by least squares in both the parameters θₖ and the amplitudes xₖ,
//! which is maximum likelihood in white noise. The atoms a(θ) are [`Tones`], damped or not, the plane
//! waves of a [`SensorArray`], or your own [`Family`]. Real signals get the real part of that sum.
//!
//! ```
//! use std::f64::consts::TAU;
//!
//! use basis_selection::Stop;
//! use basis_selection::continuous::{self, Tones};
//! use basis_selection::nalgebra::DVector;
//!
//! // Two tones half a bin apart, and a little noise.
//! let times: Vec<f64> = (0..100).map(f64::from).collect();
//! let sample = |t: f64| 2.0 * (TAU * 0.123 * t).cos() + (TAU * 0.128 * t).sin() + 0.01 * (t * t).sin();
//! let signal = DVector::from_fn(100, |i, _| sample(times[i]));
//!
//! let found = continuous::select(&Tones::new(&times, 0.0..0.5)?, &signal, Stop::Auto)?;
//! assert_eq!(found.count(), 2);
//! assert!((found.parameters()[1] - 0.128).abs() < 3.0 * found.standard_errors()[1]);
//! # Ok::<(), basis_selection::Error>(())
//! ```

mod array;
mod coherent;
mod compiled;
mod components;
mod family;
mod fourier;
mod grid;
mod model;
mod refine;
mod rule;
mod scan;
mod search;
mod solve;
mod spacing;
mod tones;
mod waves;

use nalgebra::{Dim, Matrix, RawStorage};

pub use self::array::SensorArray;
pub(crate) use self::compiled::Continuous;
pub use self::components::Components;
pub use self::family::Family;
pub use self::tones::Tones;
use crate::signal::Signals;
use crate::{Error, Scalar, Stop, Watch};

/// Finds the components that the `signals`, one snapshot a column, have in common.
///
/// A budget counts components, [`Stop::Penalty`] is paid for each, and a tolerance is on the norm of
/// the whole residual. [`Stop::Auto`] keeps a component if white noise would give one as strong in
/// under 0.5% of searches, or up to 4% beside other faint ones. The search ends with [`SizeLimit`](crate::Termination::SizeLimit) at 512 components.
///
/// # Errors
/// If the signals have the wrong length or no columns, if they or the atoms hold a NaN or an infinity,
/// if the stop is invalid, or if the ranges need a grid of over 2²⁶ points or, but for [`Tones`], 4 GiB.
pub fn select<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
    family: &dyn Family,
    signals: &Matrix<T, R, C, S>,
    stop: Stop,
) -> Result<Components<T>, Error> {
    T::continuous().select(family, Signals::of(signals), stop, None)
}

/// [`select`] under a [`Watch`]. The work is not known ahead, so the share done is 0 until the end.
///
/// # Errors
/// Those of [`select`], and [`Error::Cancelled`].
pub fn select_watched<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
    family: &dyn Family,
    signals: &Matrix<T, R, C, S>,
    stop: Stop,
    watch: &Watch,
) -> Result<Components<T>, Error> {
    T::continuous().select(family, Signals::of(signals), stop, Some(watch))
}
