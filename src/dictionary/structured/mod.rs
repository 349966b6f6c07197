//! The built-in dictionaries.

mod dct;
mod dft;
mod gabor;
mod identity;
mod separable;
mod transform;
mod union;

use std::sync::Arc;

use num_complex::Complex;

use self::dct::Dct;
use self::dft::Dft;
use self::gabor::Gabor;
use self::identity::Identity;
use self::separable::Separable;
use self::union::Union;
use super::operator::check_shape;
use super::{Dictionary, Store};
use crate::error::{require, require_fit};
use crate::kernel::{Element, Real};
use crate::{Error, Operator, Scalar};

impl<R: Real> Dictionary<Complex<R>>
where
    Complex<R>: Scalar + Element<Part = R>,
{
    /// The first `samples` rows of the `frequencies`-point DFT: entry (t, f) is
    /// exp(−2πi·t·f/`frequencies`). It is also the steering matrix of a uniform linear array.
    ///
    /// [`atom_info`](Self::atom_info) gives atom f the frequency f/`frequencies`. Mind the sign: the
    /// tone exp(+2πi·ν·t) is the atom of frequency 1 − ν.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dft(samples: usize, frequencies: usize) -> Result<Self, Error> {
        check_shape((samples, frequencies))?;
        Self::from_operator(Dft::new(samples, frequencies))
    }
}

impl<T: Scalar> Dictionary<T> {
    /// The overcomplete DCT: entry (t, f) is cos(π·(t + ½)·f/`atoms`). With as many atoms as
    /// samples it is the orthogonal DCT-II.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct(samples: usize, atoms: usize) -> Result<Self, Error> {
        check_shape((samples, atoms))?;
        Self::from_operator(Dct::new(samples, atoms))
    }

    /// The overcomplete DCT of (height, width) patches, flattened column by column as nalgebra
    /// does. Atom u + v·`atoms.0` is [`dct`](Self::dct) atom u down times atom v across, so
    /// `dct_2d((8, 8), (16, 16))` is the usual 64×256 dictionary of denoising.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct_2d(patch: (usize, usize), atoms: (usize, usize)) -> Result<Self, Error> {
        check_shape((patch.0.saturating_mul(patch.1), atoms.0.saturating_mul(atoms.1)))?;
        let operator = Separable::new(Dct::new(patch.0, atoms.0), Dct::new(patch.1, atoms.1));
        let (rows, count) = Operator::<T>::shape(&operator);
        // Short transforms are slow, so patches of up to 16×16 pixels get a matrix.
        if rows * count <= 1 << 18 {
            return Store::written_out(&operator).map(Self::from_store);
        }
        Self::from_operator(operator)
    }

    /// A Gabor frame: Gaussian windows of `window` samples (σ = `window`/6) centred at 0, `hop`,
    /// 2·`hop`, … up to the last sample, each at `window` frequencies.
    ///
    /// Complex atoms are exp(+2πi·f·t/`window`) under the window. Real atoms are the cosines and
    /// sines up to half the sampling rate. [`atom_info`](Self::atom_info) says which is where. A hop
    /// of a quarter or half of the window is usual, and [`union`](Self::union) combines scales.
    ///
    /// ```
    /// use basis_selection::{BasisSelector, Bmp, Dictionary, Stop};
    ///
    /// let scales = [Dictionary::gabor(4096, 64, 16)?, Dictionary::gabor(4096, 512, 128)?];
    /// let dict = Dictionary::<f64>::union(&scales)?;
    /// let burst = |t: f64| (-((t - 2048.0) / 120.0).powi(2)).exp() * (t * std::f64::consts::TAU / 8.0).cos();
    /// let signal: Vec<f64> = (0..4096).map(|t| burst(t as f64)).collect();
    ///
    /// let fit = Bmp::default().select(&dict, &signal, Stop::Sparsity(1))?;
    /// let atom = dict.atom_info(fit.support()[0]).unwrap();
    /// assert_eq!((atom.time, atom.frequency, atom.scale), (2048.0, 0.125, 512));
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits), or if the hop is over half the
    /// window (rounded up), which would leave samples almost uncovered.
    pub fn gabor(samples: usize, window: usize, hop: usize) -> Result<Self, Error> {
        require(window > 0, "the window", window, "at least 1")?;
        require((1..=window.div_ceil(2)).contains(&hop), "the hop", hop, "from 1 to half the window")?;
        check_shape((samples, samples.div_ceil(hop).saturating_mul(window)))?;
        Self::from_operator(Gabor::new(samples, window, hop))
    }

    /// The identity: one spike per sample.
    ///
    /// # Errors
    /// If the size is zero or past the [size limit](crate#size-limits).
    pub fn identity(samples: usize) -> Result<Self, Error> {
        Self::from_operator(Identity(samples))
    }

    /// The atoms of all `parts`, numbered one part after the other.
    ///
    /// # Errors
    /// If there are no parts, if their signal lengths differ, or past the
    /// [size limit](crate#size-limits).
    pub fn union(parts: &[Self]) -> Result<Self, Error> {
        let first = parts.first().ok_or(Error::EmptyDictionary { rows: 0, atoms: 0 })?;
        for part in parts {
            let fits = part.signal_len() == first.signal_len();
            require_fit(fits, ("part of a union", part.shape()), ("first part", first.shape()))?;
        }
        let union = Arc::new(Union::new(parts));
        let (rows, count) = check_shape(union.shape())?;
        let dense = parts.iter().all(|part| part.store().dense().is_some());
        let store = if dense && crate::error::check_size::<T>("union", rows, count).is_ok() {
            Store::written_out(&*union)?.described_by(union)
        } else {
            T::engine().store_operator(union)?
        };
        let shifts = parts.iter().flat_map(|part| (0..part.atom_count()).map(|atom| part.store().shift(atom)));
        Ok(Self::from_store(store.shifted_by(shifts.collect())))
    }
}
