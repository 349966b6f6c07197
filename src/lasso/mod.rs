//! The Lasso: [`stops`] chooses the level of the penalty, and [`solver`] solves for it.
//!
//! | method | for |
//! |---|---|
//! | [`active`] | one real signal, exactly: on the dictionary's table or on a [`packed`] working set |
//! | [`sweeps`] | complex atoms, groups, snapshots, sparse columns, and large supports that it solves quickly |
//! | [`newton`] | complex atoms, groups and snapshots on which sweeps are slow |
//! | [`proximal`] | large transforms |

mod active;
mod compiled;
mod entries;
mod factor;
mod finish;
mod leap;
mod newton;
mod objective;
mod packed;
mod plan;
mod point;
mod proximal;
mod scans;
mod selector;
mod settings;
mod solver;
mod stops;
mod sweeps;
mod tolerance;

pub(crate) use self::compiled::Paths;
pub(crate) use self::entries::{non_negative_pursuit, unit_l1};
pub(crate) use self::plan::picks_before_table;
pub use self::selector::Lasso;
