//! Selectors from outside the crate, `Stop::Penalty`, and calls that are watched.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use crate::common::naive::{self, Kind};
use crate::common::*;

for_all_scalars!(the_view_is_the_unit_problem, a_careless_selector_keeps_the_promises, a_penalty_ends_the_path);

/// Compares each method of the problem with its definition, and then fits on atoms 4 and 1.
#[derive(Clone, Debug)]
struct Inspector;

impl BasisSelector for Inspector {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let all = Vec::from_iter(0..problem.candidates());
        let (a, b) = (wide_matrix(&problem.atoms(&all)?), problem.signals().map(widen));
        assert!(a.column_iter().all(|atom| (atom.norm() - 1.0).abs() < 8.0 * eps::<T>()));

        let (fit, x) = (problem.least_squares(&[4, 1, 4])?, naive::least_squares(&a, &[4, 1], &b));
        let (residual, close) =
            (&b - &a * &x, |ours: f64, exact: f64| (ours - exact).abs() < 64.0 * eps::<T>() * b.norm());
        assert!(
            problem.support(&fit) == [1, 4] && close(fit.residual_norm(), residual.norm()) && !problem.is_met(&fit)
        );
        assert!(problem.magnitudes(&fit).iter().zip(x.row_iter()).all(|(&ours, x)| close(ours, x.norm())));
        let correlations = a.ad_mul(&residual);
        assert!(problem.correlations(&fit).iter().zip(correlations.row_iter()).all(|(&ours, c)| close(ours, c.norm())));

        let ones = DMatrix::repeat(2, b.ncols(), T::one());
        let left = &b - a.select_columns(&[0, 2]) * wide_matrix(&ones);
        assert!(close(problem.with_coefficients(&[0, 2], &ones)?.residual_norm(), left.norm()));
        for (candidates, cause) in [(&[0, 99][..], "99"), (&[2, 2], "distinct"), (&[0], "shape")] {
            assert!(problem.with_coefficients(candidates, &ones).unwrap_err().to_string().contains(cause));
        }
        let error = problem.with_coefficients(&[0, 2], &ones.map(|_| scalar(f64::NAN))).unwrap_err();
        assert!(matches!(error, Error::NotFinite { what: "coefficients", .. }));
        Ok(fit)
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }
}

fn the_view_is_the_unit_problem<T: Scalar>() {
    let mut rng = rng(80);
    let (a, b) = (gaussian::<T>(9, 6, &mut rng) * scalar::<T>(7.0), gaussian::<T>(9, 1, &mut rng));
    let expected = naive::least_squares(&wide_matrix(&a), &[1, 4], &wide_matrix(&b));
    for answer in through_every_interface(&Inspector, &Dictionary::new(a).unwrap(), b.as_slice(), Stop::Tol(0.0)) {
        assert!((&answer.x - &expected).norm() < 64.0 * eps::<T>(), "{answer:?}");
        assert_eq!(answer.termination, Termination::Converged);
    }
}

/// Ignores the stop, and fits on everything.
#[derive(Clone, Debug)]
struct Careless;

impl BasisSelector for Careless {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        problem.least_squares(&Vec::from_iter(0..problem.candidates()))
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        if request.stop == Stop::Auto { Err(Error::Unsupported("no Auto here")) } else { Ok(()) }
    }
}

fn a_careless_selector_keeps_the_promises<T: Scalar>() {
    let (dict, b) = (Dictionary::<T>::identity(4).unwrap(), [1.0, 0.0, 3.0, 2.0].map(scalar::<T>));
    for (stop, support, residual, end) in [
        (Stop::Sparsity(2), &[2, 3][..], 1.0, Termination::BudgetReached),
        (Stop::Sparsity(9), &[0, 2, 3], 0.0, Termination::ExactFit),
    ] {
        for answer in through_every_interface(&Careless, &dict, &b, stop) {
            assert_eq!((&answer.support[..], answer.termination), (support, end), "{answer:?}");
            assert!((answer.residual - residual).abs() < 16.0 * eps::<T>(), "{answer:?}");
        }
    }
    assert_eq!(Box::new(Careless).select(&dict, b, Stop::Auto), Err(Error::Unsupported("no Auto here")));
}

#[test]
fn an_outside_selector_codes_for_the_learner() {
    let setting = planted::Setting { rows: 10, atoms: 12, sparsity: 2..=2, signals: 400, snr_db: 30.0 };
    let (atoms, signals) = setting.draw::<f64>(81);
    let learned = DictionaryLearner::new(12, Stop::Sparsity(2)).coder(&SubspacePursuit).fit(&signals).unwrap();
    assert_eq!(planted::share_found(&atoms, learned.dictionary()), 1.0);
}

fn a_penalty_ends_the_path<T: Scalar>() {
    let mut rng = rng(82);
    for (kind, selector) in [Kind::Mmp, Kind::Ormp].into_iter().zip(&pursuits()[1..]) {
        for lambda in [0.02, 0.2, 1.0, 1e3] {
            let (a, b) = (gaussian::<T>(24, 50, &mut rng), gaussian::<T>(24, 1, &mut rng));
            let (wide_b, dict) = (wide_matrix(&b), Dictionary::new(a.clone()).unwrap());
            let path = naive::pursue(kind, &wide_matrix(&a), &wide_b, 22, 0.0);
            let energies: Vec<f64> = [wide_b.norm()].iter().chain(&path.residuals).map(|norm| norm * norm).collect();
            let count = energies.windows(2).position(|pair| pair[0] - pair[1] <= 2.0 * lambda).unwrap();
            let mut support = path.picks[..count].to_vec();
            support.sort_unstable();
            for answer in through_every_interface(selector, &dict, b.as_slice(), Stop::Penalty(lambda)) {
                assert_eq!((&answer.support, answer.termination), (&support, Termination::PenaltyReached), "{kind:?}");
            }
        }
    }
    // On orthogonal atoms the least objective is a hard threshold at √(2λ), whatever the scale.
    let extreme = if is_single::<T>() { 1e15 } else { 1e100 };
    let dict = Dictionary::new(DMatrix::from_diagonal(&dvector![1.0, 5.0, 0.1, 1.0]).map(scalar::<T>)).unwrap();
    for scale in [1.0, extreme, 1.0 / extreme] {
        let (b, stop) = ([3.0, 0.9, -1.1, 0.2].map(|x| scalar::<T>(x * scale)), Stop::Penalty(0.5 * scale * scale));
        for selector in defaults().into_iter().chain([Box::new(SubspacePursuit) as _]) {
            for (stop, support) in [(stop, &[0, 2][..]), (stop.at_most(1), &[0])] {
                for answer in through_every_interface(&selector, &dict, &b, stop) {
                    assert_eq!(answer.support, support, "{selector:?} {scale:e}: {answer:?}");
                }
            }
        }
    }
}

/// A watch that breaks at its `last` call, and the shares that it has seen.
fn recording(last: usize) -> (Watch, Arc<Mutex<Vec<f64>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let watch = Watch::new(move |done| {
        let mut record = record.lock().unwrap();
        record.push(done);
        if record.len() == last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    (watch, seen)
}

#[test]
fn a_watch_follows_a_call_and_can_end_it() {
    let mut rng = rng(83);
    let dict = Dictionary::from_operator(Opaque(gaussian::<f64>(70, 1000, &mut rng))).unwrap();
    let (signals, stop) = (gaussian::<f64>(70, 3, &mut rng), Stop::Sparsity(6));
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let others: [Box<dyn BasisSelector>; 3] = [
        Box::new(Focuss::default().restarts(0).max_iterations(4)),
        Box::new(Focuss::basic()),
        Box::new(SubspacePursuit),
    ];
    for selector in pursuits().into_iter().chain(others) {
        let (watch, seen) = recording(usize::MAX);
        let watched = one_thread.install(|| selector.watched(&watch).select_batch(&dict, &signals, stop));
        assert_eq!(watched, selector.select_batch(&dict, &signals, stop));
        let seen = seen.lock().unwrap();
        assert!(seen.is_sorted() && seen[0] < 0.1 && seen.last() == Some(&1.0), "{selector:?}: {seen:?}");

        // The third call falls inside one solve, and is the last.
        let (watch, seen) = recording(3);
        assert_eq!(selector.watched(&watch).select(&dict, signals.column(0), stop), Err(Error::Cancelled));
        assert!(matches!(seen.lock().unwrap()[..], [_, _, last] if last < 1.0), "{selector:?}");
    }
}
