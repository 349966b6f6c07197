//! The entry points of this module; see [`crate::compiled`].

use crate::Scalar;

pub(crate) trait Continuous<T: Scalar> {}

impl<T: Scalar> Continuous<T> for () {}
