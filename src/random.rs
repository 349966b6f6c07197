//! Random numbers of any scalar type.

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

use crate::kernel::{Element, Real};

/// The crate's own generator. Unlike `StdRng`, its stream is fixed across releases of rand.
pub type Generator = rand::rngs::Xoshiro256PlusPlus;

/// A Gaussian number of unit variance; a complex one is circular.
pub fn gaussian<T: Element>(rng: &mut (impl Rng + ?Sized)) -> T {
    let mut part = || Real::narrow(rng.sample::<f64, _>(StandardNormal) / (T::PARTS as f64).sqrt());
    let re = part();
    T::from_parts(re, if T::COMPLEX { part() } else { re })
}

/// `len` Gaussian numbers.
pub fn gaussians<T: Element>(len: usize, rng: &mut (impl Rng + ?Sized)) -> Vec<T> {
    (0..len).map(|_| gaussian(rng)).collect()
}
