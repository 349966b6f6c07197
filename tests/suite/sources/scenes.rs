//! Sources on fine grids, for the tests and for the recovery benchmark.

use std::f64::consts::PI;

use basis_selection::nalgebra::{Complex, DMatrix, convert, convert_unchecked};
use basis_selection::problems::T1;
use basis_selection::rand::RngExt;
use basis_selection::rand::rngs::Xoshiro256PlusPlus as Generator;
use basis_selection::{Dictionary, Scalar};

type Wide = Complex<f64>;

pub struct Scene<T: Scalar> {
    pub dictionary: Dictionary<T>,
    pub signals: DMatrix<T>,
    #[allow(dead_code, reason = "only the recovery benchmark reads it")]
    pub noise_norm: f64,
    pub sources: Vec<usize>,
    /// By how many grid points a source may be missed.
    pub slack: usize,
}

pub fn gaussian<T: Scalar>(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<T> {
    T1::new(rows, columns, 0).generate(rng).unwrap().dictionary.to_matrix()
}

impl<T: Scalar> Scene<T> {
    /// `amplitudes` has a row per source and a column per snapshot.
    pub fn new(
        dictionary: Dictionary<T>,
        sources: &[usize],
        amplitudes: DMatrix<T>,
        snr_db: f64,
        rng: &mut Generator,
    ) -> Self {
        let atoms = Vec::from_iter(sources.iter().map(|&source| dictionary.column(source).unwrap()));
        let clean = DMatrix::from_columns(&atoms) * amplitudes;
        let noise_norm = convert_unchecked::<_, f64>(clean.norm()) * 10_f64.powf(-snr_db / 20.0);
        let signals = gaussian::<T>(clean.nrows(), clean.ncols(), rng).normalize().scale(convert(noise_norm)) + clean;
        Self { dictionary, signals, noise_norm, sources: sources.to_vec(), slack: 0 }
    }

    pub fn is_found(&self, support: &[usize]) -> bool {
        support.len() == self.sources.len()
            && support.iter().zip(&self.sources).all(|(a, b)| a.abs_diff(*b) <= self.slack)
    }
}

/// Sixteen sensors half a wavelength apart, and an atom every half degree from −60° to 60°.
fn array() -> Dictionary<Wide> {
    let phase = |sensor: usize, atom: usize| PI * sensor as f64 * (atom as f64 / 2.0 - 60.0).to_radians().sin();
    Dictionary::new(DMatrix::from_fn(16, 241, |sensor, atom| Complex::cis(phase(sensor, atom)))).unwrap()
}

/// At 10° and 13.5°, half a beamwidth apart: 50 snapshots at 20 dB, to be found within 0.5°.
pub fn close_directions(rng: &mut Generator) -> Scene<Wide> {
    Scene { slack: 1, ..Scene::new(array(), &[140, 147], gaussian(2, 50, rng), 20.0, rng) }
}

/// At −20°, 10° and 20°, the last 30 dB weaker: 200 snapshots at 30 dB, to be found within 0.5°.
pub fn weak_direction(rng: &mut Generator) -> Scene<Wide> {
    let mut amplitudes = gaussian::<Wide>(3, 200, rng);
    amplitudes.row_mut(2).scale_mut(10_f64.powf(-1.5));
    Scene { slack: 1, ..Scene::new(array(), &[80, 140, 160], amplitudes, 30.0, rng) }
}

/// Half a bin apart at random phases: 32 samples at 30 dB, to be found within an eighth of a bin.
pub fn close_tones(fineness: usize, rng: &mut Generator) -> Scene<Wide> {
    let (dictionary, first) = (Dictionary::dft(32, 32 * fineness).unwrap(), rng.random_range(fineness..30 * fineness));
    let phases = DMatrix::from_fn(2, 1, |_, _| Complex::cis(rng.random_range(-PI..PI)));
    Scene { slack: fineness / 8, ..Scene::new(dictionary, &[first, first + fineness / 2], phases, 30.0, rng) }
}

/// Three Ricker wavelets (σ = 2.25 samples), each two to four samples after the last, at 45 dB.
pub fn close_echoes(rng: &mut Generator) -> Scene<f64> {
    let ricker = |t: f64| (1.0 - t * t) * (-t * t / 2.0).exp();
    let atoms = DMatrix::from_fn(55, 30, |sample, atom| ricker((sample as f64 - atom as f64 - 13.0) / 2.25));
    let second = 10 + rng.random_range(2..=4);
    let sources = [10, second, second + rng.random_range(2..=4)];
    let amplitudes = gaussian::<f64>(3, 1, rng).map(|x| x + 0.5 * x.signum());
    Scene::new(Dictionary::new(atoms).unwrap(), &sources, amplitudes, 45.0, rng)
}
