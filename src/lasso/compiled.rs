//! The entry points of this module; see [`crate::compiled`].

use crate::Scalar;

pub(crate) trait Paths<T: Scalar> {}

impl<T: Scalar> Paths<T> for () {}
