//! FOCUSS, regularized FOCUSS and sparse Bayesian learning.
//!
//! All repeat one weighted [`step`] in the one loop of [`reweighting`], and differ in the rule that
//! gives the next weights.
//!
//! | selector | rule | what becomes of the iterates |
//! |---|---|---|
//! | [`exact`] or [`regularized`], with a measure | [`descent`] | [`minimize`] keeps the best start |
//! | [`bayes`] | its own | the same |
//! | the defaults | that of [`bayes`], or [`smoothed`] | [`search`] makes [`proposals`] of them, which [`swaps`] improve |

mod bayes;
mod descent;
mod exact;
mod iterate;
mod krylov;
mod measure;
mod minimize;
mod objective;
mod proposals;
mod pseudoinverse;
mod regularized;
mod reweighting;
mod search;
mod settings;
mod shortlist;
mod smoothed;
mod step;
mod subspace;
mod swaps;

pub use self::bayes::SparseBayes;
pub use self::exact::Focuss;
pub(crate) use self::iterate::{Iterate, largest};
pub use self::measure::{DiversityMeasure, GaussianEntropy, Lp, ShannonEntropy};
pub use self::regularized::RegularizedFocuss;
pub(crate) use self::step::{Accuracy, Step};
