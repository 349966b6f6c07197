//! The built-in dictionaries.

mod dct;
mod dft;
mod gabor;
mod identity;
mod recipe;
mod separable;
mod transform;
mod union;

pub use self::recipe::Recipe;
use crate::{ComplexScalar, Dictionary, Error, Scalar};

impl<T: ComplexScalar> Dictionary<T> {
    /// The first `samples` rows of the `frequencies`-point DFT: entry (t, f) is
    /// exp(−2πi·t·f/`frequencies`). It is also the steering matrix of a uniform linear array.
    ///
    /// [`atom_info`](Self::atom_info) gives atom f the frequency f/`frequencies`. Mind the sign: the
    /// tone exp(+2πi·ν·t) is the atom of frequency 1 − ν.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dft(samples: usize, frequencies: usize) -> Result<Self, Error> {
        T::dictionaries().store_recipe(Recipe::Dft { samples, frequencies }).map(Self::from_store)
    }
}

impl<T: Scalar> Dictionary<T> {
    /// The overcomplete DCT: entry (t, f) is cos(π·(t + ½)·f/`atoms`). With as many atoms as
    /// samples it is the orthogonal DCT-II.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct(samples: usize, atoms: usize) -> Result<Self, Error> {
        T::dictionaries().store_recipe(Recipe::Dct { samples, atoms }).map(Self::from_store)
    }

    /// The overcomplete DCT of (height, width) patches, flattened column by column as nalgebra
    /// does. Atom u + v·`atoms.0` is [`dct`](Self::dct) atom u down times atom v across, so
    /// `dct_2d((8, 8), (16, 16))` is the usual 64×256 dictionary of denoising.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct_2d(patch: (usize, usize), atoms: (usize, usize)) -> Result<Self, Error> {
        T::dictionaries().store_recipe(Recipe::Dct2d { patch, atoms }).map(Self::from_store)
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
        T::dictionaries().store_recipe(Recipe::Gabor { samples, window, hop }).map(Self::from_store)
    }

    /// The identity: one spike per sample.
    ///
    /// # Errors
    /// If the size is zero or past the [size limit](crate#size-limits).
    pub fn identity(samples: usize) -> Result<Self, Error> {
        T::dictionaries().store_recipe(Recipe::Identity { samples }).map(Self::from_store)
    }

    /// The atoms of all `parts`, numbered one part after the other.
    ///
    /// # Errors
    /// If there are no parts, if their signal lengths differ, or past the
    /// [size limit](crate#size-limits).
    pub fn union(parts: &[Self]) -> Result<Self, Error> {
        T::dictionaries().store_recipe(Recipe::Union(parts)).map(Self::from_store)
    }
}
