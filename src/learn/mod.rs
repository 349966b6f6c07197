//! Dictionary learning, and the choice of the prior.
//!
//! Learning proceeds in rounds of a few thousand signals: [`coder`] finds their coefficients,
//! [`round`] moves the atoms, and [`renewal`] replaces the useless ones, as [`schedule`] directs.

mod coder;
mod compiled;
mod learner;
mod offset;
mod passes;
mod prior;
mod renewal;
mod round;
mod schedule;
mod stream;
mod trainer;
mod trial;

pub(crate) use self::compiled::Learning;
pub use self::learner::DictionaryLearner;
pub use self::passes::{Learned, LearningEnd, Progress};
pub use self::prior::{Prior, Regularization};
pub use self::stream::LearningStream;
