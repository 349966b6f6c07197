//! The test problems T1 and T2 of Adler, Rao and Kreutz-Delgado, with their planted answers.
//!
//! ```
//! use basis_selection::problems::{T1, redundancy_index};
//! use basis_selection::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
//! use basis_selection::{Stop, select};
//!
//! let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
//! let problem = T1::new(20, 30, 4).generate::<f64>(&mut rng)?;
//! let fit = select(&problem.dictionary, &problem.signal, Stop::Tol(0.0))?;
//! assert_eq!(fit.support(), problem.support);
//! assert_eq!(redundancy_index(fit.support(), 4), 1.0);
//! # Ok::<(), basis_selection::Error>(())
//! ```

use std::collections::BTreeSet;
use std::f64::consts::TAU;

use nalgebra::{DMatrix, DVector};

use rand::{Rng, RngExt};

use crate::error::require;
use crate::kernel::vector::scatter;
use crate::kernel::{Real, vector};
use crate::limits::check_size;
use crate::random::{gaussian, gaussians};
use crate::{ComplexScalar, Dictionary, Error, Scalar};

/// A signal made of a few known atoms, and perhaps noise.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Planted<T: Scalar> {
    /// A.
    pub dictionary: Dictionary<T>,
    /// b = Ax + noise.
    pub signal: DVector<T>,
    /// The planted atoms, in ascending order.
    pub support: Vec<usize>,
    /// x, with one entry per atom.
    pub coefficients: DVector<T>,
    /// The norm of the noise: the natural tolerance.
    pub noise_norm: f64,
}

/// A matrix of independent standard Gaussian entries, and a signal made of a few random columns.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct T1 {
    rows: usize,
    atoms: usize,
    sparsity: usize,
    unit_amplitudes: bool,
    snr_db: f64,
}

impl T1 {
    /// A `rows`×`atoms` matrix and `sparsity` Gaussian amplitudes, with no noise.
    pub fn new(rows: usize, atoms: usize, sparsity: usize) -> Self {
        Self { rows, atoms, sparsity, unit_amplitudes: false, snr_db: f64::INFINITY }
    }

    /// Makes the amplitudes ±1, or of unit modulus and random phase: the hard case for pursuits.
    #[must_use]
    pub fn unit_amplitudes(self) -> Self {
        Self { unit_amplitudes: true, ..self }
    }

    /// Adds white Gaussian noise so that 20·log₁₀(‖Ax‖/‖noise‖) is exactly `snr_db`.
    #[must_use]
    pub fn snr_db(self, snr_db: f64) -> Self {
        Self { snr_db, ..self }
    }

    /// Draws a problem.
    ///
    /// # Errors
    /// If the matrix is empty or too large, the sparsity exceeds the atoms, or the SNR is NaN or
    /// below −300 dB.
    pub fn generate<T: Scalar>(&self, rng: &mut impl Rng) -> Result<Planted<T>, Error> {
        check_size::<T>("T1 matrix", self.rows, self.atoms)?;
        require(self.sparsity <= self.atoms, "the sparsity", self.sparsity, "at most the number of atoms")?;
        let dictionary =
            Dictionary::new(DMatrix::from_vec(self.rows, self.atoms, gaussians(self.rows * self.atoms, rng)))?;
        let support = rand::seq::index::sample(rng, self.atoms, self.sparsity).into_vec();
        let amplitude = |x: T| if self.unit_amplitudes { x.signum() } else { x };
        let amplitudes: Vec<T> = support.iter().map(|_| amplitude(gaussian(rng))).collect();
        plant(dictionary, support, &amplitudes, self.snr_db, rng)
    }
}

/// The first rows of a DFT matrix, and a signal made of given columns at amplitude one.
#[derive(Clone, Debug, PartialEq)]
pub struct T2 {
    rows: usize,
    frequencies: usize,
    columns: Vec<usize>,
    random_phases: bool,
    snr_db: f64,
}

impl Default for T2 {
    /// The paper's case: columns 5 and 9, counted from zero, of 32×128.
    fn default() -> Self {
        Self::new(32, 128, &[5, 9])
    }
}

impl T2 {
    /// These `columns` of [`Dictionary::dft`]`(rows, frequencies)`, in phase, with no noise.
    pub fn new(rows: usize, frequencies: usize, columns: &[usize]) -> Self {
        Self { rows, frequencies, columns: columns.to_vec(), random_phases: false, snr_db: f64::INFINITY }
    }

    /// Gives each tone a uniformly random phase.
    #[must_use]
    pub fn random_phases(self) -> Self {
        Self { random_phases: true, ..self }
    }

    /// Adds white Gaussian noise so that 20·log₁₀(‖Ax‖/‖noise‖) is exactly `snr_db`.
    #[must_use]
    pub fn snr_db(self, snr_db: f64) -> Self {
        Self { snr_db, ..self }
    }

    /// Draws a problem.
    ///
    /// # Errors
    /// If the DFT is empty or too large, a column is repeated or out of range, or the SNR is NaN or
    /// below −300 dB.
    pub fn generate<T: ComplexScalar>(&self, rng: &mut impl Rng) -> Result<Planted<T>, Error> {
        let mut seen = BTreeSet::new();
        for &column in &self.columns {
            let valid = column < self.frequencies && seen.insert(column);
            require(valid, "a column", column, "listed once and below the number of frequencies")?;
        }
        let mut amplitude = |_| {
            let (sin, cos) = if self.random_phases { rng.random_range(0.0..TAU) } else { 0.0 }.sin_cos();
            T::from_parts(Real::narrow(cos), Real::narrow(sin))
        };
        let amplitudes: Vec<T> = self.columns.iter().map(&mut amplitude).collect();
        plant(Dictionary::dft(self.rows, self.frequencies)?, self.columns.clone(), &amplitudes, self.snr_db, rng)
    }
}

fn plant<T: Scalar>(
    dictionary: Dictionary<T>,
    mut support: Vec<usize>,
    amplitudes: &[T],
    snr_db: f64,
    rng: &mut impl Rng,
) -> Result<Planted<T>, Error> {
    require(snr_db >= -300.0, "the SNR", snr_db, "at least −300 dB")?;
    let (mut signal, mut coefficients) =
        (DVector::zeros(dictionary.signal_len()), DVector::zeros(dictionary.atom_count()));
    scatter(&support, amplitudes, coefficients.as_mut_slice());
    dictionary.store().add_given(&support, amplitudes, signal.as_mut_slice());
    let noise_norm = vector::norm(signal.as_slice()) * 10_f64.powf(-snr_db / 20.0);
    if noise_norm > 0.0 {
        let noise = gaussians::<T>(signal.len(), rng);
        vector::add_scaled(signal.as_mut_slice(), T::one().times(noise_norm / vector::norm(&noise)), &noise);
    }
    support.sort_unstable();
    Ok(Planted { dictionary, signal, support, coefficients, noise_norm })
}

/// The number of distinct atoms in `chosen` over the number that was `planted`; 1 is ideal.
///
/// Pass a selection's [`picks`](crate::Selection::picks) to count as the paper does, or its
/// [`support`](crate::Selection::support) to leave out atoms that ended without a coefficient.
pub fn redundancy_index(chosen: &[usize], planted: usize) -> f64 {
    let distinct = chosen.iter().collect::<BTreeSet<_>>().len();
    if distinct == planted { 1.0 } else { distinct as f64 / planted as f64 }
}
