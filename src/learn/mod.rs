//! Dictionary learning, and the choice of the prior.
//!
//! Learning proceeds in rounds of about a thousand signals. [`coder`] finds their coefficients,
//! [`round`] sums those into [`statistics`], and from these alone [`trainer`] moves the atoms and
//! [`renewal`] replaces the useless ones, as [`schedule`] directs. A [`run`] draws its rounds from a
//! set of signals or from shards, and a [`stream`] from signals as they arrive.

mod atoms;
mod checkpoint;
mod coder;
mod compiled;
mod data;
mod flow;
mod learner;
mod non_negative;
mod outcome;
mod passes;
mod prior;
mod refinement;
mod renewal;
mod round;
mod run;
mod schedule;
mod settings;
mod start;
mod statistics;
mod stream;
mod tally;
mod trainer;

pub use self::checkpoint::Checkpoint;
pub(crate) use self::compiled::Learning;
pub use self::data::LearningData;
pub use self::learner::DictionaryLearner;
pub use self::outcome::{Learned, LearningEnd, Progress};
pub use self::prior::{Prior, Regularization};
pub use self::run::LearningRun;
pub use self::statistics::Statistics;
pub use self::stream::LearningStream;
