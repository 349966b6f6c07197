//! Gram-Schmidt and triangular factors that grow and shrink a column at a time, and the limits of
//! what they can tell apart.

mod orthonormal;
mod triangle;

pub use self::orthonormal::{Orthonormal, deflate};
pub use self::triangle::{Rotation, Triangle};
use crate::kernel::Element;

/// The squared length under which a projected unit atom is too short to be found by subtraction.
#[inline(always)]
pub fn cancellation_limit<T: Element>() -> f64 {
    if T::EPS < 1e-10 { 5e-7 } else { 2e-3 }
}

/// The test for dependence, given a unit atom's squared distance from the span of some others.
#[inline(always)]
pub fn is_dependent<T: Element>(remaining: f64) -> bool {
    remaining.is_nan() || remaining <= T::DEPENDENT
}
