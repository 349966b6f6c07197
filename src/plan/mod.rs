//! Every choice of route, and every machine constant.

pub(crate) mod audio;
pub(crate) mod dicts;
pub(crate) mod focuss;
pub(crate) mod lasso;
pub(crate) mod local;
mod route;

pub(crate) use self::route::{Call, Load, Route};
use crate::kernel::scores::Rule;

/// The kind of work that a selector does, from which the plan follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Products with all atoms and least-squares fits, so many that one signal is worth a task.
    General,
    /// Cheap steps that each update Aᴴr by one column of the Gram matrix.
    Matching,
    /// Steps that each project the signal off one more atom, picked by this rule.
    Projection(Rule),
    /// As `Matching`, but atoms also leave, and snapshots must be seen as they were given.
    Path,
}

impl Profile {
    /// Whether a solve is a short run of steps.
    pub(crate) fn is_pursuit(self) -> bool {
        self != Self::General
    }
}
