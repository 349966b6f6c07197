//! Data as it comes: each scene gives the true atoms and the signals.

use basis_selection::nalgebra::DMatrix;
use basis_selection::rand::rngs::Xoshiro256PlusPlus as Generator;
use basis_selection::rand::seq::index::sample;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{Dictionary, DictionaryLearner, Error, Learned, Stop};
use rand_distr::StandardNormal;

use super::Setting;

pub type Scene = (DMatrix<f64>, DMatrix<f64>);

fn noise(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

/// Three of fifty atoms in twenty samples, at 30 dB.
pub fn planted(signals: usize, seed: u64) -> Scene {
    Setting { rows: 20, atoms: 50, sparsity: 3..=3, signals, snr_db: 30.0 }.draw(seed)
}

/// The learner for [`planted`] signals.
pub fn fifty_atoms() -> DictionaryLearner {
    DictionaryLearner::new(50, Stop::Sparsity(3))
}

/// Eight flat spectra with one absorption band each, in 3,000 mixtures of three.
pub fn spectra(snr_db: f64, seed: u64) -> Scene {
    let mut rng = Generator::seed_from_u64(seed);
    let atoms =
        DMatrix::from_fn(100, 8, |t, j| 1.0 - 0.5 * (-((t as f64 - 8.0 - 12.0 * j as f64) / 5.0).powi(2)).exp());
    let mut weights = DMatrix::zeros(8, 3000);
    for mut weights in weights.column_iter_mut() {
        sample(&mut rng, 8, 3).iter().for_each(|atom| weights[atom] = rng.random::<f64>());
    }
    let (signals, noise) = (&atoms * weights, noise(100, 3000, &mut rng));
    let level = signals.norm() / noise.norm() * 10_f64.powf(-snr_db / 20.0);
    (atoms, signals + noise * level)
}

/// Planted signals, of which one in `every` is noise at `times` their typical norm.
pub fn with_outliers(every: usize, times: f64, seed: u64) -> Scene {
    let ((atoms, mut signals), mut rng) = (planted(3000, seed), Generator::seed_from_u64(!seed));
    let norm = times * signals.norm() / 3000_f64.sqrt();
    (0..3000)
        .step_by(every)
        .for_each(|j| signals.set_column(j, &(noise(20, 1, &mut rng).normalize() * norm).column(0)));
    (atoms, signals)
}

/// Five classes of ten atoms, with all signals of a class in a row.
pub fn sorted(per_class: usize, seed: u64) -> Scene {
    let class = |class| {
        Setting { rows: 20, atoms: 10, sparsity: 3..=3, signals: per_class, snr_db: 30.0 }.draw(5 * seed + class)
    };
    let classes: Vec<Scene> = (0..5).map(class).collect();
    let atoms = DMatrix::from_iterator(20, 50, classes.iter().flat_map(|class| class.0.iter().copied()));
    (atoms, DMatrix::from_iterator(20, 5 * per_class, classes.iter().flat_map(|class| class.1.iter().copied())))
}

/// 5,000 constant signals, and then planted ones.
pub fn dull_start(signals: usize, seed: u64) -> Scene {
    let (atoms, signals) = planted(signals, seed);
    (atoms, signals.insert_columns(0, 5000, 1.0))
}

/// Hides this share of the samples at random, behind NaNs, and returns the mask.
pub fn hide(signals: &mut DMatrix<f64>, share: f64, seed: u64) -> DMatrix<bool> {
    let mut rng = Generator::seed_from_u64(!seed);
    let observed = signals.map(|_| !rng.random_bool(share));
    signals.zip_apply(&observed, |sample, observed| *sample = if observed { *sample } else { f64::NAN });
    observed
}

pub fn streamed(learner: &DictionaryLearner, signals: &DMatrix<f64>) -> Result<Dictionary<f64>, Error> {
    let mut stream = learner.stream();
    stream.feed(signals)?;
    stream.dictionary()
}

/// Learns from so many runs of consecutive signals, through their statistics alone.
pub fn sharded(learner: &DictionaryLearner, signals: &DMatrix<f64>, shards: usize) -> Result<Learned<f64>, Error> {
    let (len, sample) = (signals.ncols() / shards, signals.columns_with_step(0, signals.ncols() / 4, 3));
    let mut run = learner.begin(&sample, None)?;
    while run.end().is_none() {
        let mut statistics = run.statistics(&signals.columns(0, len))?;
        for shard in 1..shards {
            statistics.merge(&run.statistics(&signals.columns(shard * len, len))?)?;
        }
        run.apply(&statistics)?;
    }
    run.finish(&sample)
}

/// The mean angle in degrees from each true atom to the nearest learned one.
pub fn mean_angle(atoms: &DMatrix<f64>, learned: &Dictionary<f64>) -> f64 {
    let cosines = learned.to_matrix().tr_mul(atoms);
    let angle = |j: usize| (cosines.column(j).amax() / atoms.column(j).norm()).min(1.0).acos().to_degrees();
    (0..atoms.ncols()).map(angle).sum::<f64>() / atoms.ncols() as f64
}
