//! What a selector is handed, and the rules that all selectors share.
//!
//! | rule | home |
//! |---|---|
//! | the stop test, the penalty, rounding level and the verdict | [`Goal`] |
//! | the number of atoms under `Stop::Auto` | [`auto`] |
//! | the loop that adds atoms until the stop is met | [`greedy`] |
//! | the removal of passengers, and the true report | [`finish`] |

pub mod auto;
mod basis;
mod block;
mod elimination;
pub mod finish;
mod goal;
pub mod greedy;
mod route;
mod scratch;
mod view;

pub use self::basis::Basis;
pub use self::block::{Block, Emit};
pub use self::elimination::Elimination;
pub use self::goal::{Goal, Shape};
pub use self::route::Route;
pub use self::scratch::Scratch;
use crate::Scalar;
use crate::dictionary::{Atoms, Gram, Groups};
use crate::fit::Fit;
use crate::kernel::quantized::Quantized;
use crate::watch::Monitor;

/// One problem as a selector sees it: find the few candidates whose atoms explain the signals.
///
/// The crate has already checked and scaled the input, so that [`solve`](crate::BasisSelector::solve)
/// is the mathematics alone:
///
/// - Atoms have unit norm, or are zero.
/// - Missing samples are gone, and fixed columns are projected out.
/// - A *candidate* is an atom or, if the dictionary has groups, a group of orthonormal atoms.
/// - There is one signal, or several snapshots that share a support.
///
/// Every [`Fit`] comes from one of its methods, and so carries a true report.
#[derive(Clone, Copy)]
pub struct Problem<'a, T: Scalar> {
    pub(crate) atoms: Atoms<'a, T>,
    pub(crate) groups: Option<&'a Groups>,
    /// The table that the plan says will pay: at most one of the two.
    pub(crate) gram: Option<Gram<'a, T>>,
    pub(crate) screen: Option<&'a Quantized>,
    /// Whether [`Self::whole_gram`] is within the limit on tables.
    pub(crate) room_for_gram: bool,
    /// Packed columns.
    pub(crate) signals: &'a [T],
    /// AᴴB in padded columns, if the plan had it computed for a whole block.
    pub(crate) correlations: Option<&'a [T]>,
    pub(crate) goal: Goal,
    pub(crate) monitor: &'a Monitor<'a>,
    pub(crate) scratch: &'a Scratch,
}

impl<T: Scalar> Problem<'_, T> {
    /// Lends this thread's `W`, with whatever an earlier solve left in it.
    #[inline]
    pub(crate) fn scratch<W: Default + 'static, R>(&self, work: impl FnOnce(&mut W) -> R) -> R {
        self.scratch.lend(work)
    }

    /// The empty fit, in the allocations of an earlier one.
    pub(crate) fn empty_fit(&self) -> Fit<T> {
        let mut fit = self.scratch(std::mem::take::<Fit<T>>);
        fit.reset(self.goal.norm);
        fit
    }

    /// The candidate to which an atom belongs.
    #[inline]
    pub(crate) fn candidate_of(&self, atom: usize) -> usize {
        self.groups.map_or(atom, |groups| groups.of(atom))
    }

    /// A candidate's atoms.
    #[inline]
    pub(crate) fn members<'b>(&'b self, candidate: &'b usize) -> &'b [usize] {
        self.groups.map_or(std::slice::from_ref(candidate), |groups| groups.members(*candidate))
    }

    /// The candidates to which these atoms belong, in ascending order.
    pub(crate) fn candidates_of(&self, atoms: &[usize]) -> Vec<usize> {
        let mut candidates: Vec<usize> = atoms.iter().map(|&atom| self.candidate_of(atom)).collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// What these distinct atoms take from the budget.
    #[inline]
    pub(crate) fn count(&self, atoms: &[usize]) -> usize {
        if self.groups.is_some() { self.candidates_of(atoms).len() } else { atoms.len() }
    }
}
