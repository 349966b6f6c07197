//! Signals made from a hidden dictionary, for learning.

use std::ops::RangeInclusive;

use basis_selection::nalgebra::{DMatrix, convert, convert_unchecked};
use basis_selection::problems::T1;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::seq::index::sample;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{Dictionary, Scalar};

pub struct Setting {
    pub rows: usize,
    pub atoms: usize,
    pub sparsity: RangeInclusive<usize>,
    pub signals: usize,
    pub snr_db: f64,
}

impl Setting {
    /// The unit-norm atoms, and signals with Gaussian amplitudes.
    pub fn draw<T: Scalar>(&self, seed: u64) -> (DMatrix<T>, DMatrix<T>) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut gaussian = |rows, columns| T1::new(rows, columns, 0).generate::<T>(&mut rng).unwrap().dictionary;
        let atoms = gaussian(self.rows, self.atoms).unit_norm_atoms().unwrap();
        let amplitudes = gaussian(*self.sparsity.end(), self.signals).to_matrix();
        let noise = gaussian(self.rows, self.signals).to_matrix();
        let mut signals = DMatrix::zeros(self.rows, self.signals);
        for (mut signal, amplitudes) in signals.column_iter_mut().zip(amplitudes.column_iter()) {
            let sparsity = rng.random_range(self.sparsity.clone());
            for (atom, &amplitude) in sample(&mut rng, self.atoms, sparsity).iter().zip(&amplitudes) {
                signal.axpy(amplitude, &atoms.column(atom), T::one());
            }
        }
        let level = T::from_real(signals.norm() / noise.norm()) * convert::<_, T>(10_f64.powf(-self.snr_db / 20.0));
        (atoms, signals + noise * level)
    }
}

/// The share of `atoms` that some learned atom matches with |cos| > 0.99.
pub fn share_found<T: Scalar>(atoms: &DMatrix<T>, learned: &Dictionary<T>) -> f64 {
    let cosines =
        learned.unit_norm_atoms().unwrap().ad_mul(atoms).map(|cosine| convert_unchecked::<_, f64>(cosine.modulus()));
    cosines.column_iter().filter(|cosines| cosines.max() > 0.99).count() as f64 / atoms.ncols() as f64
}
