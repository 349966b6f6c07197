//! The sequential methods: BMP, MMP and ORMP.
//!
//! MMP and ORMP differ only in their [`Rule`]. They run on explicit vectors in [`orthogonal`], or on
//! inner products alone in [`gram`], which hands back any signal that it cannot solve accurately.

mod basis;
mod elimination;
mod gram;
mod matching;
mod milestones;
mod non_negative;
mod orthogonal;
mod orthonormal;
mod scan;
mod screened;
mod search;
mod selectors;
mod triangle;

pub use self::basis::Basis;
pub use self::elimination::Elimination;
pub use self::gram::{Block, GramPursuit, Task};
pub use self::matching::Matching;
pub use self::orthogonal::Pursuit;
pub use self::orthonormal::Orthonormal;
pub use self::selectors::{Bmp, Mmp, Ormp};
use crate::Scalar;
use crate::dictionary::{Atoms, Gram};
use crate::goal::Goal;
use crate::kernel::quantized::Quantized;
pub use crate::kernel::scores::Rule;

/// What a selector solves.
#[derive(Clone, Copy)]
pub struct Problem<'a, T: Scalar> {
    pub atoms: Atoms<'a, T>,
    /// The table that the shapes say will pay: at most one of the two.
    pub gram: Option<Gram<'a, T>>,
    pub screen: Option<&'a Quantized>,
    /// One signal, or several that share a support, as packed columns.
    pub signals: &'a [T],
    pub goal: Goal,
}

/// The squared length under which a projected atom is too short to be found by subtraction.
fn cancellation_limit<T: Scalar>() -> f64 {
    if T::EPS < 1e-10 { 5e-7 } else { 2e-3 }
}
