//! The entry points of this module; see [`crate::compiled`].

use num_complex::Complex;

use super::components::Components;
use super::family::Family;
use super::solve::solve;
use crate::signal::Signals;
use crate::{Error, Scalar, Stop, Watch};

pub(crate) trait Continuous<T: Scalar> {
    fn select(
        &self,
        family: &dyn Family,
        signals: Signals<T>,
        stop: Stop,
        watch: Option<&Watch>,
    ) -> Result<Components<T>, Error> {
        if const { T::COMPLEX } {
            solve::<T, Complex<f64>>(family, signals, stop, watch)
        } else {
            solve::<T, f64>(family, signals, stop, watch)
        }
    }
}

impl<T: Scalar> Continuous<T> for () {}
