//! The defaults survive data as it comes.

use super::scenes::*;
use super::{SETTING, Setting, learner, share_found};
use crate::common::*;

fn error(dict: &Dictionary<f64>, signals: &DMatrix<f64>, sparsity: usize) -> f64 {
    let codes = Ormp::default().select_batch(dict, signals, Stop::Sparsity(sparsity)).unwrap();
    codes.iter().map(|code| code.residual_norm().powi(2)).sum::<f64>().sqrt() / signals.norm()
}

#[test]
fn similar_spectra_do_not_collapse() {
    let (atoms, signals) = spectra(f64::INFINITY, 1);
    let learned = DictionaryLearner::new(8, Stop::Sparsity(3)).max_passes(30).fit(&signals).unwrap();
    assert!(error(learned.dictionary(), &signals, 3) < 0.001 && mean_angle(&atoms, learned.dictionary()) < 0.1);
}

#[test]
fn spectra_are_unmixed_with_and_without_gaps() {
    let (atoms, mut signals) = spectra(40.0, 2);
    let learner = DictionaryLearner::new(8, Stop::Sparsity(3)).non_negative();
    let whole = learner.fit(&signals).unwrap();
    let observed = hide(&mut signals, 0.2, 2);
    for learned in [whole, learner.fit_masked(&signals, &observed).unwrap()] {
        assert!(mean_angle(&atoms, learned.dictionary()) < 0.2 && learned.dictionary().to_matrix().min() >= 0.0);
    }
}

/// ORMP's first pick is here often the spectrum that lies nearest to the middle of the true three.
#[test]
fn spectra_of_unequal_likeness_are_unmixed() {
    let mut rng = rng(11);
    let band = |t: usize, centre: f64, width: f64| (-((t as f64 - centre) / width).powi(2)).exp();
    let shapes = DMatrix::from_fn(3, 12, |_, _| rng.random::<f64>());
    let atoms = DMatrix::from_fn(60, 12, |t, j| {
        let depth = 0.2 + 0.4 * shapes[(0, j)];
        (1.0 + shapes[(1, j)] * t as f64 / 60.0) * (1.0 - depth * band(t, 5.0 * j as f64, 3.0 + 8.0 * shapes[(2, j)]))
    });
    let amounts = sparse_signals(&DMatrix::<f64>::identity(12, 12), 3, 2000, &mut rng).abs();
    let signals = &atoms * amounts + gaussian::<f64>(60, 2000, &mut rng) * 0.01;
    let learned = DictionaryLearner::new(12, Stop::Sparsity(3)).non_negative().fit(&signals).unwrap();
    let angle = mean_angle(&atoms, learned.dictionary());
    assert!(angle < 0.3, "{angle}");
}

#[test]
fn non_negative_atoms_fit_a_cone_exactly() {
    let signals = dmatrix![1.0, 2.0, 3.0, 4.0, 1.0, 2.0; 0.0, 0.0, 0.0, 0.0, 1.0, 2.0];
    for (seed, stop) in
        (0..8).flat_map(|seed| [Stop::Sparsity(1), Stop::Sparsity(2), Stop::Tol(0.0)].map(|stop| (seed, stop)))
    {
        let learned = DictionaryLearner::new(2, stop).non_negative().seed(seed).fit(&signals).unwrap();
        let codes = Mmp::default().non_negative().select_batch(learned.dictionary(), &signals, stop).unwrap();
        assert!(codes.iter().all(|code| code.residual_norm() < 1e-9), "seed {seed}, {stop:?}");
        assert!(learned.dictionary().to_matrix().min() >= 0.0);
    }
}

#[test]
fn what_cannot_be_non_negative_is_refused() {
    let (signals, learner) = (SETTING.draw::<f64>(3).1, learner().non_negative().max_passes(2));
    for refused in [learner.clone().coder(Lasso::default()), learner.clone().focuss(Lp(0.5))] {
        assert!(matches!(refused.fit(&signals), Err(Error::Unsupported(_))), "{refused:?}");
    }
    let learned = learner.coder(Lasso::default().non_negative()).fit(&signals).unwrap();
    assert!(learned.dictionary().to_matrix().min() >= 0.0);
}

#[test]
fn outliers_take_no_atom() {
    for (every, times) in [(100, 10.0), (20, 1e200)] {
        let (atoms, signals) = with_outliers(every, times, 4);
        assert_eq!(share_found(&atoms, fifty_atoms().fit(&signals).unwrap().dictionary()), 1.0, "{times:e}");
    }
}

#[test]
fn gaps_are_never_read() {
    let (atoms, mut signals) = planted(3000, 5);
    let observed = hide(&mut signals, 0.3, 5);
    assert!(share_found(&atoms, fifty_atoms().fit_masked(&signals, &observed).unwrap().dictionary()) >= 0.95);

    let [hidden, filled] = [signals.clone(), signals.map(|x| if x.is_nan() { 7.0 } else { x })].map(|signals| {
        let mut stream = fifty_atoms().max_passes(2).stream();
        (0..2).for_each(|_| stream.feed_masked(&signals, &observed).unwrap());
        stream.dictionary().unwrap().to_matrix()
    });
    assert_eq!(hidden, filled);
    let short = observed.columns(0, 9).into_owned();
    assert!(matches!(fifty_atoms().fit_masked(&signals, &short), Err(Error::ShapeMismatch { what: "mask", .. })));
}

#[test]
fn a_sorted_stream_keeps_every_class() {
    let (atoms, signals) = sorted(20_000, 6);
    assert!(share_found(&atoms, &streamed(&fifty_atoms(), &signals).unwrap()) >= 0.96);
}

#[test]
fn a_stream_recovers_from_a_dull_start() {
    let (atoms, signals) = dull_start(20_000, 7);
    // The constants rightly keep one atom of the fifty.
    assert!(share_found(&atoms, &streamed(&fifty_atoms(), &signals).unwrap()) >= 0.98);
}

#[test]
fn a_stream_recovers_from_faint_noise_at_its_start() {
    let (atoms, mut signals) = dull_start(20_000, 7);
    signals.columns_mut(0, 5000).copy_from(&(gaussian::<f64>(20, 5000, &mut rng(7)) * 1e-4));
    assert_eq!(share_found(&atoms, &streamed(&fifty_atoms(), &signals).unwrap()), 1.0);
}

#[test]
fn a_stream_follows_a_drift() {
    let mut rng = rng(8);
    let (first, change) = (gaussian::<f64>(16, 32, &mut rng), gaussian::<f64>(16, 32, &mut rng) * 0.3);
    let at = |step: u32| Dictionary::new(&first + &change * (f64::from(step) / 50.0)).unwrap();
    let mut stream = learner().stream();
    for step in 0..=50 {
        let clean = sparse_signals(&at(step).unit_norm_atoms().unwrap(), 3, 1000, &mut rng);
        stream.feed(&(clean + gaussian::<f64>(16, 1000, &mut rng) * 0.03)).unwrap();
    }
    let last = at(50).unit_norm_atoms().unwrap();
    assert!(share_found(&last, &at(0)) < 0.1 && share_found(&last, &stream.dictionary().unwrap()) > 0.95);
}

#[test]
fn the_result_is_never_worse_than_its_start() {
    let signals = Setting { snr_db: 10.0, ..SETTING }.draw::<f64>(9).1;
    let mut start = learner().fit(&signals).unwrap().dictionary().clone();
    for seed in 0..4 {
        let next = learner().seed(seed).max_passes(1).fit_from(&signals, &start).unwrap().dictionary().clone();
        assert!(error(&next, &signals, 3) <= error(&start, &signals, 3) + 1e-12);
        start = next;
    }
    // Passes over other signals make it worse, so the start is kept.
    let mut run = learner().begin(&signals, Some(&start)).unwrap();
    run.pass(&SETTING.draw::<f64>(10).1).unwrap();
    assert!(error(&run.dictionary().unwrap(), &signals, 3) > 1.1 * error(&start, &signals, 3));
    assert!((run.finish(&signals).unwrap().dictionary().to_matrix() - start.to_matrix()).amax() < 1e-12);
}

#[test]
fn a_dictionary_that_is_mostly_unused_has_not_converged() {
    let signals = DMatrix::from_fn(6, 200, |t, j| if t == j % 2 { 1.0 + j as f64 } else { 0.0 });
    let end = |atoms| DictionaryLearner::new(atoms, Stop::Sparsity(1)).fit(&signals).unwrap().end();
    assert_eq!((end(2), end(9)), (LearningEnd::Converged, LearningEnd::MostlyUnused));
}
