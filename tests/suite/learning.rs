//! Learning finds planted atoms, at any scale and however the signals arrive.

mod runs;
mod scenes;
mod trouble;

use std::ops::ControlFlow;

use rand_distr::Gamma;

use crate::common::planted::{Setting, share_found};
use crate::common::*;

for_all_scalars!(finds_planted_atoms, small_numbers_and_twin_atoms, fewer_signals_than_atoms);

const SETTING: Setting = Setting { rows: 16, atoms: 32, sparsity: 3..=3, signals: 1200, snr_db: 25.0 };

fn learner() -> DictionaryLearner {
    DictionaryLearner::new(32, Stop::Sparsity(3))
}

fn finds_planted_atoms<T: Scalar>() {
    let (atoms, signals) = SETTING.draw::<T>(60);
    for learner in [learner(), learner().coder(Mmp::default()), learner().focuss(Lp(0.5)).max_passes(70)] {
        assert!(share_found(&atoms, learner.fit(&signals).unwrap().dictionary()) > 0.96, "{learner:?}");
    }
    let extreme = if is_single::<T>() { 1e30 } else { 1e250 };
    for scale in [extreme, 1.0 / extreme] {
        let learned =
            DictionaryLearner::new(32, Stop::Tol(0.15 * scale)).fit(&(&signals * scalar::<T>(scale))).unwrap();
        assert!(
            share_found(&atoms, learned.dictionary()) > 0.96 && learned.end() == LearningEnd::Converged,
            "{scale:e}"
        );
    }
}

#[test]
fn any_measure_can_code() {
    let (atoms, signals) = SETTING.draw::<f64>(61);
    let learners = [
        learner().focuss(Lp(1.0)),
        learner().focuss(GaussianEntropy),
        learner().focuss(ShannonEntropy),
        learner().focuss(Lp(0.5)).lambda(0.05),
    ];
    for learner in learners {
        let learner = learner.max_passes(50);
        assert!(share_found(&atoms, learner.fit(&signals).unwrap().dictionary()) >= 0.85, "{learner:?}");
    }
}

fn small_numbers_and_twin_atoms<T: Scalar>() {
    let signals = dmatrix![2.0, 3.0, 4.0, 0.0, 0.0, 0.0; 0.0, 0.0, 0.0, 2.0, 3.0, 4.0].map(|x| scalar::<T>(1e-5 * x));
    let twins = Dictionary::new(dmatrix![1.0, 1.0; 0.0, 0.0].map(scalar::<T>)).unwrap();
    for (seed, passes) in (0..8).flat_map(|seed| [(seed, 1), (seed, 5), (seed, 200)]) {
        let learner = DictionaryLearner::new(2, Stop::Sparsity(1)).seed(seed).max_passes(passes);
        for learned in [
            learner.fit(&signals),
            learner.fit_from(&signals, &twins),
            learner.clone().focuss(Lp(0.5)).fit_from(&signals, &twins),
        ] {
            let sizes = learned.unwrap().dictionary().to_matrix().map(|x| widen(x).norm());
            let distance =
                (&sizes - DMatrix::identity(2, 2)).amax().min((&sizes - dmatrix![0.0, 1.0; 1.0, 0.0]).amax());
            assert!(distance < 1e-6, "seed {seed}, {passes} passes: {sizes}");
        }
    }
}

fn fewer_signals_than_atoms<T: Scalar>() {
    let signals = gaussian::<T>(6, 3, &mut rng(62));
    let learned = DictionaryLearner::new(10, Stop::Sparsity(1)).fit(&signals).unwrap();
    assert!(learned.dictionary().column_norms().iter().all(|norm| (norm - 1.0).abs() < 10.0 * eps::<T>()));
    let codes = Ormp::default().select_batch(learned.dictionary(), &signals, Stop::Sparsity(1)).unwrap();
    assert!(codes.iter().all(|code| code.residual_norm() < 100.0 * eps::<T>()));
}

#[test]
fn the_callback_sees_the_history_and_can_stop() {
    let (signals, mut seen) = (SETTING.draw::<f64>(63).1, Vec::new());
    let watch = |progress: &Progress| {
        seen.push(*progress);
        if progress.pass == 40 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let paused = learner().fit_with(&signals, None, watch).unwrap();
    assert_eq!((paused.history(), paused.end()), (&seen[..], LearningEnd::Interrupted));
    assert!(seen[39].objective < seen[0].objective / 2.0);

    let resumed = learner().max_passes(2).fit_from(&signals, paused.dictionary()).unwrap();
    let codes = Ormp::default().select_batch(paused.dictionary(), &signals, Stop::Sparsity(3)).unwrap();
    let objective = codes.iter().map(|code| code.residual_norm().powi(2)).sum::<f64>() / signals.norm_squared();
    approx::assert_relative_eq!(resumed.history()[0].objective, objective, max_relative = 1e-9);
    assert_eq!((resumed.history().len(), resumed.end()), (2, LearningEnd::PassLimit));
}

#[test]
fn a_stream_does_not_depend_on_its_batches() {
    let (atoms, signals) = Setting { signals: 9000, ..SETTING }.draw::<f64>(64);
    let learn = |sizes: &[usize]| {
        let (mut stream, mut first) = (learner().stream(), 0);
        for &size in sizes {
            stream.feed(&signals.columns(first, size)).unwrap();
            assert!(stream.feed(&DMatrix::repeat(16, 3, f64::NAN)).is_err());
            first += size;
            stream.dictionary().unwrap();
        }
        assert_eq!(stream.signals_seen(), 9000);
        stream.dictionary().unwrap()
    };
    let whole = learn(&[9000]);
    assert_eq!(whole.to_matrix(), learn(&[1, 7, 4500, 0, 3, 4489]).to_matrix());
    assert_eq!(share_found(&atoms, &whole), 1.0);
}

#[test]
fn a_stream_refines_its_start() {
    let (atoms, signals) = Setting { signals: 30_000, ..SETTING }.draw::<f64>(65);
    let start = Dictionary::new(&atoms + gaussian::<f64>(16, 32, &mut rng(66)) * 0.1).unwrap();
    let mut stream = learner().stream_from(&start);
    stream.feed(&signals).unwrap();
    assert!(share_found(&atoms, &start) < 0.1 && share_found(&atoms, &stream.dictionary().unwrap()) == 1.0);
}

/// Under equation 2 in d real dimensions, (|x|/scale)ᵖ has a gamma distribution of shape d/p.
#[test]
fn the_prior_is_estimated() {
    let mut rng = rng(67);
    for (p, scale) in [(0.5, 1e-100), (0.8, 3.0), (1.0, 1e100)] {
        let mut draw = |dimensions: f64| scale * rng.sample(Gamma::new(dimensions / p, 1.0).unwrap()).powf(1.0 / p);
        let real: Vec<f64> = (0..100_000).map(|i| if i % 2 == 0 { draw(1.0) } else { -draw(1.0) }).collect();
        let complex: Vec<Wide> = (0..100_000).map(|i| Wide::from_polar(draw(2.0), f64::from(i))).collect();
        for prior in [Prior::estimate(&real).unwrap(), Prior::estimate(&complex).unwrap()] {
            println!("p = {p}: {:.4}", prior.p);
            assert!((prior.p - p).abs() < 0.02 && (prior.scale / scale - 1.0).abs() < 0.15, "{prior:?}");
        }
    }
}

#[test]
fn an_estimated_exponent_is_one_that_lp_takes() {
    let Prior { p, .. } = Prior::estimate(gaussian::<f64>(5000, 1, &mut rng(75)).as_slice()).unwrap();
    let fit = Focuss::minimizing(Lp(p)).select(&Dictionary::identity(2).unwrap(), [1.0, 0.0], Stop::Tol(0.0));
    assert!(p > 0.99 && fit.is_ok(), "{p}");
}

#[test]
fn the_chosen_regularization_denoises_nearly_as_well_as_the_best() {
    let setting = |snr_db| Setting { rows: 32, atoms: 48, sparsity: 3..=3, signals: 100, snr_db };
    let ((atoms, noisy), clean) = (setting(15.0).draw::<f64>(68), setting(f64::INFINITY).draw::<f64>(68).1);
    let dict = Dictionary::new(atoms).unwrap();
    let choice = Regularization::choose(&dict, &noisy).unwrap();
    let error = |lambda| {
        let codes = RegularizedFocuss::map(Lp(choice.p), lambda).select_batch(&dict, &noisy, Stop::Tol(0.0)).unwrap();
        (codes.reconstruct(&dict).unwrap() - &clean).norm()
    };
    let best = (-12..2).map(|power| error(1.6_f64.powi(power))).fold(f64::MAX, f64::min);
    assert!(error(choice.lambda) < 1.15 * best && best < 0.6 * (&noisy - &clean).norm(), "{choice:?}");
}

#[test]
fn a_common_offset_costs_one_atom() {
    let (atoms, signals) = Setting { rows: 20, atoms: 40, signals: 4000, ..SETTING }.draw::<f64>(69);
    let error = |dict: &Dictionary<f64>, signals: &DMatrix<f64>| {
        let codes = Ormp::default().select_batch(dict, signals, Stop::Sparsity(4)).unwrap();
        (codes.reconstruct(dict).unwrap() - signals).norm()
    };
    let truth = Dictionary::new(atoms.insert_column(0, 1.0)).unwrap();
    let learner = DictionaryLearner::new(41, Stop::Sparsity(4));
    for (offset, learner) in [
        (0.15, learner.clone()),
        (0.3, learner.clone()),
        (0.6, learner.clone()),
        (5.0, learner.clone()),
        (300.0, learner.clone()),
        (5.0, learner.focuss(Lp(0.5)).max_passes(20)),
    ] {
        let signals = signals.add_scalar(offset);
        let ratio = error(learner.fit(&signals).unwrap().dictionary(), &signals) / error(&truth, &signals);

        assert!(ratio < 1.3, "offset {offset}: {ratio}");
    }
}

#[test]
fn positive_atoms_with_positive_coefficients_are_no_offset() {
    let mut rng = rng(74);
    let atoms = Dictionary::new(gaussian::<f64>(32, 48, &mut rng).abs()).unwrap().unit_norm_atoms().unwrap();
    let amplitudes = sparse_signals(&DMatrix::<f64>::identity(48, 48), 3, 4000, &mut rng).abs();
    let signals = &atoms * amplitudes + gaussian::<f64>(32, 4000, &mut rng) * 0.01;
    let learned = DictionaryLearner::new(48, Stop::Sparsity(3)).fit(&signals).unwrap();
    assert!(share_found(&atoms, learned.dictionary()) > 0.95);
}
