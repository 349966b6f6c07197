//! Atoms with real parameters.

mod compiled;

pub(crate) use self::compiled::Continuous;
