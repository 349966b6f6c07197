//! The four number types.

use num_complex::Complex;

use crate::compiled::Compiled;
use crate::kernel::Element;

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. The trait is sealed.
///
/// It extends [`nalgebra::ComplexField`] and `Copy`, so it is the only bound that generic code needs.
#[expect(private_bounds, reason = "they seal the trait and keep their methods out of users' code")]
pub trait Scalar: Element + Compiled {}

impl Scalar for f32 {}
impl Scalar for f64 {}
impl Scalar for Complex<f32> {}
impl Scalar for Complex<f64> {}

/// `Complex<f32>` or `Complex<f64>`, for what has no real form.
pub trait ComplexScalar: Scalar {}

impl ComplexScalar for Complex<f32> {}
impl ComplexScalar for Complex<f64> {}
