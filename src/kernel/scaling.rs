//! Exact rescaling by powers of two, which keeps squares inside the floating-point range.

use bytemuck::cast_slice;

use super::vector::energy;
use super::{Element, Real};

/// How a vector was brought into the safe range: the original is the result times 2^`shift`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scaled {
    pub shift: i32,
    /// The norm of the result.
    pub norm: f64,
}

/// value·2^shift, for any shift.
#[inline]
pub fn shifted(value: f64, shift: i32) -> f64 {
    if shift == 0 { value } else { libm::scalbn(value, shift) }
}

/// value·2^shift, part by part.
#[inline]
pub fn shifted_element<T: Element>(value: T, shift: i32) -> T {
    let part = |part: T::Part| Real::narrow(shifted(part.wide(), shift));
    if shift == 0 { value } else { T::from_parts(part(value.real()), part(value.imaginary())) }
}

/// Rescales `x` if its norm is extreme. The error is the index of a NaN or an infinity.
#[inline]
pub fn make_safe<T: Element>(x: &mut [T]) -> Result<Scaled, usize> {
    make_safe_given(energy(x), x)
}

/// [`make_safe`] for a vector whose [`energy`] is known.
#[inline]
pub fn make_safe_given<T: Element>(energy: f64, x: &mut [T]) -> Result<Scaled, usize> {
    let norm = energy.sqrt();
    if is_safe::<T>(norm) { Ok(Scaled { shift: 0, norm }) } else { rescale(x) }
}

/// Whether a vector of this norm can stay as it is.
#[inline]
pub fn is_safe<T: Element>(norm: f64) -> bool {
    (1.0 / T::Part::SAFE_SCALE..=T::Part::SAFE_SCALE).contains(&norm)
}

#[cold]
fn rescale<T: Element>(x: &mut [T]) -> Result<Scaled, usize> {
    if let Some(index) = x.iter().position(|x| !x.is_finite()) {
        return Err(index);
    }
    let largest = cast_slice::<T, T::Part>(x).iter().fold(0.0, |top, x| x.wide().abs().max(top));
    if largest == 0.0 {
        return Ok(Scaled::default());
    }
    let shift = libm::ilogb(largest);
    x.iter_mut().for_each(|x| *x = shifted_element(*x, -shift));
    Ok(Scaled { shift, norm: energy(x).sqrt() })
}
