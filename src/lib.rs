//! Sparse approximation: given a dictionary of atoms and a signal, find the few atoms that explain it.

mod codes;
mod compiled;
mod dictionary;
mod engine;
mod error;
mod fit;
mod focuss;
mod goal;
mod kernel;
mod learn;
pub mod problems;
mod pursuit;
mod random;
mod scalar;
mod selection;
mod selector;
mod signal;
mod stop;

pub use codes::{Code, Codes};
pub use dictionary::{AtomInfo, Dictionary, Operator, check_adjoint};
pub use error::Error;
pub use focuss::{DiversityMeasure, Focuss, GaussianEntropy, Lp, RegularizedFocuss, ShannonEntropy};
pub use learn::{DictionaryLearner, Learned, LearningEnd, LearningStream, Prior, Progress, Regularization};
pub use nalgebra;
pub use pursuit::{Bmp, Mmp, Ormp};
pub use rand;
pub use scalar::Scalar;
pub use selection::{JointSelection, Selection};
pub use selector::BasisSelector;
pub use signal::Signal;
pub use stop::{Stop, Termination};

/// Explains one signal with [`Ormp`], the selector to try first.
///
/// # Errors
/// If the signal has the wrong length or holds a NaN or an infinity, or if the tolerance is
/// negative or NaN.
pub fn select<T: Scalar>(dict: &Dictionary<T>, signal: impl Signal<T>, stop: Stop) -> Result<Selection<T>, Error> {
    Ormp::default().select(dict, signal, stop)
}
