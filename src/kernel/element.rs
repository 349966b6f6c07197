//! What the kernels need of a number.

use std::sync::Arc;

use bytemuck::Pod;
use fearless_simd::SimdFloatElement;
use nalgebra::{ComplexField, RealField};
use num_complex::Complex;
use rustfft::{Fft, FftDirection, FftNum, FftPlanner};

use super::bridge::Faer;

/// What users' generic code sees of an [`Element`].
pub trait Number: ComplexField<RealField = <Self as Number>::Part> + Pod + Default {
    /// The type of the real and imaginary parts.
    type Part: Real;
}

/// A real or complex number that the kernels can load into vector lanes.
pub(crate) trait Element: Number {
    /// The same kind of number in double precision.
    type Wide: Element<Part = f64>;
    /// One for real numbers, two for complex ones.
    const PARTS: usize;
    /// Whether there is an imaginary part.
    const COMPLEX: bool = Self::PARTS == 2;
    /// The machine epsilon.
    const EPS: f64 = <Self::Part as Real>::PRECISION;
    /// A unit vector at this squared distance from a span, or less, lies in it to rounding.
    const DEPENDENT: f64 = (32.0 * Self::EPS) * (32.0 * Self::EPS);

    /// The same kind of number in single precision.
    type Single: Element<Part = f32>;

    /// Real numbers drop `im`.
    fn from_parts(re: Self::Part, im: Self::Part) -> Self;

    /// Not generic, so that faer is compiled here and not again in each user's crate.
    fn faer() -> &'static dyn Faer<Self>;

    /// Both parts.
    #[inline(always)]
    fn to_parts(self) -> Complex<Self::Part> {
        Complex::new(self.real(), self.imaginary())
    }

    /// The nearest number of another type.
    #[inline(always)]
    fn cast<U: Element>(self) -> U {
        U::from_parts(Real::narrow(self.real().wide()), Real::narrow(self.imaginary().wide()))
    }

    /// The product with a double-precision factor.
    #[inline(always)]
    fn times(self, factor: f64) -> Self {
        self.scale(Real::narrow(factor))
    }

    /// The squared modulus in double precision.
    #[inline(always)]
    fn power(self) -> f64 {
        let re = self.real().wide();
        if Self::COMPLEX { re * re + self.imaginary().wide().powi(2) } else { re * re }
    }
}

/// `f32` or `f64`.
pub(crate) trait Real: Element<Part = Self> + RealField + SimdFloatElement + FftNum {
    /// The machine epsilon.
    const PRECISION: f64;
    /// Norms within this factor of one can be squared and divided by ε² without leaving the range.
    const SAFE_SCALE: f64;
    /// The least share of such a norm whose square is still a normal number, with digits to spare.
    const FAINTEST: f64;

    /// The power of two from which numbers are one apart, so that an integer added to it can be
    /// read from the bits.
    const UNIT_SPACING: Self;

    /// The integer below 2²² that was added to [`Self::UNIT_SPACING`].
    fn low_bits(self) -> usize;
    /// Rounds from double precision.
    fn narrow(value: f64) -> Self;
    /// Widens to double precision.
    fn wide(self) -> f64;
    /// Not generic, for the same reason as [`Element::faer`].
    fn plan_fft(len: usize, direction: FftDirection) -> Arc<dyn Fft<Self>>;
}

macro_rules! real {
    ($real:ty, $safe_scale:expr, $faintest:expr) => {
        impl Number for $real {
            type Part = Self;
        }

        impl Number for Complex<$real> {
            type Part = $real;
        }

        impl Element for $real {
            type Wide = f64;
            const PARTS: usize = 1;

            type Single = f32;

            #[inline(never)]
            fn faer() -> &'static dyn Faer<Self> {
                &()
            }

            #[inline(always)]
            fn from_parts(re: Self, _: Self) -> Self {
                re
            }
        }

        impl Element for Complex<$real> {
            type Wide = Complex<f64>;
            const PARTS: usize = 2;

            type Single = Complex<f32>;

            #[inline(never)]
            fn faer() -> &'static dyn Faer<Self> {
                &()
            }

            #[inline(always)]
            fn from_parts(re: $real, im: $real) -> Self {
                Self::new(re, im)
            }
        }

        impl Real for $real {
            const PRECISION: f64 = <$real>::EPSILON as f64;
            const SAFE_SCALE: f64 = $safe_scale;
            const FAINTEST: f64 = $faintest;
            const UNIT_SPACING: Self = 1.0 / <$real>::EPSILON;

            #[inline(always)]
            fn low_bits(self) -> usize {
                self.to_bits() as usize % (1 << 22)
            }

            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn wide(self) -> f64 {
                self.into()
            }

            #[inline(never)]
            fn plan_fft(len: usize, direction: FftDirection) -> Arc<dyn Fft<Self>> {
                FftPlanner::new().plan_fft(len, direction)
            }
        }
    };
}
real!(f32, 1e6, 1e-12);
real!(f64, 1e30, 1e-120);
