//! The built-in dictionaries.

mod carrier;
mod convolution;
mod dct;
mod dft;
mod filter;
mod fourier;
mod gabor;
mod identity;
mod product;
mod recipe;
mod separable;
mod transform;
mod union;
mod wavelets;

use nalgebra::DVector;

pub use self::gabor::{Gabor, Lattice};
pub use self::recipe::Recipe;
pub use self::transform::Transform;
pub use self::wavelets::Wavelet;
use crate::kernel::scaling::shifted_element;
use crate::{ComplexScalar, Dictionary, Error, Scalar, Signal};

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
        Self::from_recipe(Recipe::Dft { samples, frequencies })
    }
}

impl<T: Scalar> Dictionary<T> {
    /// The overcomplete DCT: entry (t, f) is cos(π·(t + ½)·f/`atoms`). With as many atoms as
    /// samples it is the orthogonal DCT-II.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct(samples: usize, atoms: usize) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Dct { samples, atoms })
    }

    /// The overcomplete DCT of (height, width) patches, flattened column by column as nalgebra
    /// does. Atom u + v·`atoms.0` is [`dct`](Self::dct) atom u down times atom v across, so
    /// `dct_2d((8, 8), (16, 16))` is the usual 64×256 dictionary of denoising.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits).
    pub fn dct_2d(patch: (usize, usize), atoms: (usize, usize)) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Dct2d { patch, atoms })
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
        Self::from_recipe(Recipe::Gabor { samples, window, hop })
    }

    /// Each column of `kernels` at every shift that keeps it inside a signal of `samples` samples.
    /// For kernels of length w, atom s + j·(`samples` − w + 1) is kernel j from sample s on.
    ///
    /// If the kernels are short beside the signal, a selection takes time and memory in proportion
    /// to the signal's length.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, nalgebra::dmatrix, select};
    ///
    /// let dict = Dictionary::convolution(100_000, &dmatrix![1.0; -2.0; 1.0])?;
    /// let trace = dict.column(500)? * 3.0 - dict.column(70_000)?;
    /// assert_eq!(select(&dict, &trace, Stop::RelTol(1e-9))?.support(), [500, 70_000]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there are no kernels, if they are empty, longer than the signal or not finite, or past
    /// the [size limit](crate#size-limits).
    pub fn convolution(samples: usize, kernels: &nalgebra::DMatrix<T>) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Convolution { samples, kernels: kernels.clone() })
    }

    /// The atoms of [`gabor`](Self::gabor), with each cosine and its sine as one [group](Self::with_groups):
    /// a tone whose phase is free. A real sound then needs fewer of them. Complex atoms stay as they are.
    ///
    /// # Errors
    /// As for `gabor`.
    pub fn free_phase_gabor(samples: usize, window: usize, hop: usize) -> Result<Self, Error> {
        let (dict, lattice) = (Self::gabor(samples, window, hop)?, Lattice { samples, len: window, hop });
        if T::COMPLEX {
            return Ok(dict);
        }
        let cycles = Vec::from_iter((0..window).map(|bin| lattice.tone::<T>(bin).0));
        let labels = (0..lattice.frames()).flat_map(|frame| cycles.iter().map(move |cycles| frame * window + cycles));
        dict.with_groups(&labels.collect::<Vec<_>>())
    }

    /// The identity: one spike per sample.
    ///
    /// # Errors
    /// If the size is zero or past the [size limit](crate#size-limits).
    pub fn identity(samples: usize) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Identity { samples })
    }

    /// An orthonormal basis of periodic wavelets, over this many `levels`. Its atoms are in
    /// PyWavelets' order: the coarsest approximation, then the details from coarse to fine.
    /// [`correlate`](Self::correlate) is the wavelet transform, in time linear in the length.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, Wavelet, select};
    ///
    /// let dict = Dictionary::wavelets(8, Wavelet::Haar, 3)?;
    /// assert_eq!(select(&dict, [5.0, 5.0, 5.0, 5.0, 1.0, 1.0, 1.0, 1.0], Stop::Tol(1e-9))?.support(), [0, 1]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the size is zero, past the [size limit](crate#size-limits) or no multiple of 2^`levels`, or
    /// if there is no such wavelet.
    pub fn wavelets(samples: usize, wavelet: Wavelet, levels: usize) -> Result<Self, Error> {
        Self::wavelets_2d((samples, 1), wavelet, levels)
    }

    /// [`wavelets`](Self::wavelets) for (height, width) pictures, flattened column by column as
    /// nalgebra does. The coefficients make a picture of the same shape, in which each level splits
    /// the top left quarter of the one before.
    ///
    /// # Errors
    /// As for `wavelets`, on each side.
    pub fn wavelets_2d(shape: (usize, usize), wavelet: Wavelet, levels: usize) -> Result<Self, Error> {
        let shape = if shape.0 == 1 { (shape.1, 1) } else { shape };
        Self::from_recipe(Recipe::Wavelets { shape, wavelet, levels })
    }

    /// The listed rows of the unitary DFT of length `len`: entry (i, t) is
    /// exp(−2πi·`frequencies[i]`·t/`len`)/√`len`. It measures a signal, so it is the usual left factor
    /// of a [`product`](Self::product), and [`apply`](Self::apply) takes the samples.
    ///
    /// For real scalars each frequency gives two rows: the real part, then the imaginary part.
    ///
    /// # Errors
    /// If a size is zero or past the [size limit](crate#size-limits), or if a frequency is not below `len`.
    pub fn sampled_fourier(len: usize, frequencies: &[usize]) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Fourier {
            shape: (len, 1),
            frequencies: frequencies.iter().map(|&f| (f, 0)).collect(),
        })
    }

    /// [`sampled_fourier`](Self::sampled_fourier) for (height, width) pictures, flattened column by
    /// column. Frequency (u, v) is entry \[u, v\] of NumPy's `fft2(picture, norm="ortho")`, so the
    /// mean is at (0, 0), and −u is at height − u.
    ///
    /// # Errors
    /// As for `sampled_fourier`, on each axis.
    pub fn sampled_fourier_2d(shape: (usize, usize), frequencies: &[(usize, usize)]) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Fourier { shape, frequencies: frequencies.to_vec() })
    }

    /// The matrix product `left`·`right`: the atoms of `right`, as `left` measures them. The groups and
    /// fixed columns are those of `right`, and a fit's reconstruction on `right` is the signal itself.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, Wavelet, select};
    ///
    /// let basis = Dictionary::<f64>::wavelets(256, Wavelet::Daubechies(4), 4)?;
    /// let sampling = Dictionary::sampled_fourier(256, &Vec::from_iter((0..24).map(|i| i * i / 5 + i)))?;
    /// let signal = basis.column(3)? * 2.0 - basis.column(70)?;
    ///
    /// let fit = select(&Dictionary::product(&sampling, &basis)?, &sampling.apply(&signal)?, Stop::RelTol(1e-9))?;
    /// assert!((fit.reconstruct(&basis)? - signal).norm() < 1e-9);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// The product is stored as a matrix if `left` is one, and is otherwise matrix-free. Finding its
    /// column norms takes one application per band of wavelets under a sampled Fourier transform,
    /// none under wavelets, and little where the atoms of both are short. Any other product is
    /// applied once per row or once per column, whichever is less.
    ///
    /// # Errors
    /// If `left` has not one atom per row of `right`, or if finding the norms would take over 2³³ steps.
    pub fn product(left: &Self, right: &Self) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Product(left.clone(), right.clone()))
            .map(|product| product.structured_like(std::slice::from_ref(right)))
    }

    /// Ax: the signal that has these coefficients, or the measurements of a signal.
    ///
    /// # Errors
    /// Unless there is one coefficient per atom.
    pub fn apply(&self, coefficients: impl Signal<T>) -> Result<DVector<T>, Error> {
        self.require_atoms("coefficients", (coefficients.samples().len(), 1))?;
        let stored = |(atom, &x)| shifted_element(x, self.store().shift(atom));
        let (x, mut y) =
            (Vec::from_iter(coefficients.samples().iter().enumerate().map(stored)), vec![T::zero(); self.signal_len()]);
        super::checking(|| {
            self.store().columns().apply(&x, &mut y);
            Ok(y.into())
        })
    }

    /// The atoms of all `parts`, numbered one part after the other. Their groups and fixed columns
    /// are kept, and no group spans two parts.
    ///
    /// # Errors
    /// If there are no parts, if their signal lengths differ, or past the
    /// [size limit](crate#size-limits).
    pub fn union(parts: &[Self]) -> Result<Self, Error> {
        Self::from_recipe(Recipe::Union(parts.to_vec())).map(|union| union.structured_like(parts))
    }
}
