//! The Lasso.

mod compiled;

pub(crate) use self::compiled::Paths;
