//! Coders, validation, shards and cancelling.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use super::scenes::{fifty_atoms, planted, sharded};
use super::{SETTING, Setting, learner, share_found};
use crate::common::*;

fn error(dict: &Dictionary<f64>, signals: &DMatrix<f64>) -> f64 {
    let codes = Ormp::default().select_batch(dict, signals, Stop::Sparsity(3)).unwrap();
    (codes.reconstruct(dict).unwrap() - signals).norm_squared() / signals.norm_squared()
}

#[test]
fn every_pursuit_gets_the_annealed_penalty() {
    let signals = SETTING.draw::<f64>(20).1;
    for coder in pursuits() {
        let learner = DictionaryLearner::new(32, Stop::Sparsity(10)).coder(&coder);
        let hot = learner.begin(&signals, None).unwrap().pass(&signals).unwrap();
        assert!(hot.atoms_per_signal < 3.0, "{coder:?}: {hot:?}");
    }
}

#[test]
fn the_focuss_step_keeps_to_the_stop() {
    let signals = SETTING.draw::<f64>(21).1;
    let learned = DictionaryLearner::new(32, Stop::Sparsity(2)).focuss(Lp(1.0)).max_passes(3).fit(&signals).unwrap();
    assert!(learned.history().iter().all(|progress| (1.0..=2.0).contains(&progress.atoms_per_signal)));
}

/// At a minimum of Σ ½‖y − Ax‖² + λ‖x‖₁ over unit atoms, each column of RXᵀ is a multiple of its atom.
#[test]
fn the_lasso_as_coder_minimizes_its_objective() {
    let ((atoms, signals), stop) = (SETTING.draw::<f64>(22), Stop::Penalty(0.15));
    let learned = DictionaryLearner::new(32, stop).coder(Lasso::default()).fit(&signals).unwrap();
    let measure = |dict: &Dictionary<f64>| {
        let (a, x) = (dict.to_matrix(), Lasso::default().select_batch(dict, &signals, stop).unwrap().to_dense());
        let residuals = &signals - &a * &x;
        let pulls = &residuals * x.transpose();
        let across = &pulls - &a * DMatrix::from_diagonal(&a.tr_mul(&pulls).diagonal());
        (0.5 * residuals.norm_squared() + 0.15 * x.abs().sum(), across.norm() / pulls.norm())
    };
    let ((objective, slope), (planted, planted_slope)) =
        (measure(learned.dictionary()), measure(&Dictionary::new(atoms).unwrap()));
    assert!(objective < planted && slope < 0.1 * planted_slope, "{objective} {planted}, {slope} {planted_slope}");
}

#[test]
fn held_out_signals_end_a_run_and_choose_its_atoms() {
    let all = Setting { signals: 700, snr_db: 5.0, ..SETTING }.draw::<f64>(23).1;
    let (signals, held_out) = (all.columns(0, 200).into_owned(), all.columns(200, 500).into_owned());
    let start = learner().max_passes(3).fit(&signals).unwrap().dictionary().clone();
    let (mut run, mut least) = (learner().begin(&signals, Some(&start)).unwrap(), f64::INFINITY);
    while run.end().is_none() {
        run.pass(&signals).unwrap();
        let reported = run.validate(&held_out).unwrap();
        approx::assert_relative_eq!(reported, error(&run.dictionary().unwrap(), &held_out), max_relative = 1e-9);
        assert_eq!(run.history().last().unwrap().held_out, Some(reported));
        least = least.min(reported);
    }
    let learned = run.finish(&signals).unwrap();
    assert_eq!(learned.end(), LearningEnd::HeldOutStalled);
    assert!(learned.history().len() < learner().fit_from(&signals, &start).unwrap().history().len());
    approx::assert_relative_eq!(error(learned.dictionary(), &held_out), least, max_relative = 1e-9);

    let learned = learner().max_passes(12).fit_validated(&signals, &held_out).unwrap();
    let least = learned.history().iter().map(|progress| progress.held_out.unwrap()).fold(1.0, f64::min);
    approx::assert_relative_eq!(error(learned.dictionary(), &held_out), least, max_relative = 1e-9);
}

for_all_scalars!(shards_make_the_least_squares_move);

/// One sweep of block coordinate descent, written out on dense matrices.
fn shards_make_the_least_squares_move<T: Scalar>() {
    let (atoms, signals) = Setting { snr_db: 15.0, ..SETTING }.draw::<T>(24);
    // Under a penalty, the learner takes the coefficients as they are.
    let (start, stop) = (
        Dictionary::new(atoms + gaussian::<T>(16, 32, &mut rng(24)) * scalar::<T>(0.02)).unwrap(),
        Stop::Penalty(0.01),
    );
    let mut run = DictionaryLearner::new(32, stop).begin(&signals, Some(&start)).unwrap();
    let dict = run.dictionary().unwrap();
    let x = wide_matrix(&Ormp::default().select_batch(&dict, &signals, stop).unwrap().to_dense());
    let (mut a, y) = (wide_matrix(&dict.to_matrix()), wide_matrix(&signals));
    let (products, gram) = (y * x.adjoint(), &x * x.adjoint());
    for j in 0..32 {
        let moved = a.column(j) + (products.column(j) - &a * gram.column(j)) / gram[(j, j)];
        a.set_column(j, &moved.normalize());
    }

    let mut statistics = run.statistics(&DMatrix::<T>::zeros(16, 5)).unwrap();
    for (first, len) in [(0, 200), (200, 700), (900, 300)] {
        statistics.merge(&run.statistics(&signals.columns(first, len)).unwrap()).unwrap();
    }
    assert_eq!(statistics.signal_count(), 1200);
    run.apply(&statistics).unwrap();
    assert!((wide_matrix(&run.dictionary().unwrap().to_matrix()) - a).norm() < 1e4 * eps::<T>());
    assert!(run.apply(&statistics).unwrap_err().to_string().contains("round of the statistics"));
}

#[test]
fn four_shards_learn_as_well_as_one() {
    let (atoms, all) = planted(4000, 25);
    let (signals, held_out) = (all.columns(0, 2000).into_owned(), all.columns(2000, 2000).into_owned());
    let [one, four] = [1, 4].map(|shards| sharded(&fifty_atoms(), &signals, shards).unwrap().dictionary().clone());
    assert_eq!((share_found(&atoms, &one), share_found(&atoms, &four)), (1.0, 1.0));
    assert!((error(&four, &held_out) / error(&one, &held_out)).sqrt() < 1.01);
}

/// A watch that notes what it is told, and cancels past the `limit`.
fn watch(told: &Arc<Mutex<Vec<f64>>>, limit: f64) -> Watch {
    let told = told.clone();
    Watch::new(move |done| {
        told.lock().unwrap().push(done);
        if done > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
}

#[test]
fn a_pass_can_be_watched_and_cancelled() {
    let (signals, told) = (Setting { signals: 9000, ..SETTING }.draw::<f64>(26).1, Arc::default());
    let learner = learner().max_passes(2);
    let watched = learner.clone().watched(&watch(&told, 1.0)).fit(&signals).unwrap();
    assert_eq!(watched.dictionary().to_matrix(), learner.fit(&signals).unwrap().dictionary().to_matrix());
    let shares = told.lock().unwrap().clone();
    assert!(shares.len() > 16 && shares[0] < 0.1 && shares[shares.len() - 1] == 1.0);

    let mut run = learner.clone().watched(&watch(&told, 0.3)).begin(&signals, None).unwrap();
    let before = run.dictionary().unwrap().to_matrix();
    assert_eq!(run.pass(&signals), Err(Error::Cancelled));
    assert_eq!((run.history().len(), run.dictionary().unwrap().to_matrix()), (0, before));
}

#[test]
fn a_feed_that_fails_midway_changes_nothing() {
    let signals = Setting { signals: 9000, ..SETTING }.draw::<f64>(27).1;
    let (learner, armed) = (learner().max_passes(2), Arc::new(Mutex::new(true)));
    let is_armed = armed.clone();
    let late = Watch::new(move |done| {
        if done > 0.8 && *is_armed.lock().unwrap() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    let (mut troubled, mut calm) = (learner.clone().watched(&late).stream(), learner.stream());
    assert_eq!((troubled.feed(&signals), troubled.signals_seen()), (Err(Error::Cancelled), 0));
    *armed.lock().unwrap() = false;
    troubled.feed(&signals).and(calm.feed(&signals)).unwrap();
    assert_eq!(troubled.dictionary().unwrap().to_matrix(), calm.dictionary().unwrap().to_matrix());
}

#[test]
fn a_start_too_large_to_learn_is_refused_at_the_first_feed() {
    let start = Dictionary::<f64>::identity(1 << 16).unwrap();
    let mut stream = DictionaryLearner::new(1 << 16, Stop::Sparsity(1)).focuss(Lp(0.5)).stream_from(&start);
    assert!(matches!(stream.feed(&DMatrix::repeat(1 << 16, 1, 1.0)), Err(Error::TooLarge { .. })));
    assert_eq!(stream.signals_seen(), 0);
}
