//! FOCUSS and regularized FOCUSS.
//!
//! Both are built on one weighted [`step`]. The papers' methods iterate it in [`descent`]; the
//! defaults use it in [`guided`] to propose supports to ORMP.

mod descent;
mod frontier;
mod guided;
mod iterate;
mod krylov;
mod lasso;
mod measure;
mod objective;
mod pseudoinverse;
mod selectors;
mod solver;
mod step;
mod twins;

pub(crate) use self::iterate::Iterate;
pub use self::measure::{DiversityMeasure, GaussianEntropy, Lp, ShannonEntropy};
pub use self::selectors::{Focuss, RegularizedFocuss};
pub(crate) use self::step::{Accuracy, Step};
