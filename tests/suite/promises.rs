//! What every selector promises, beyond the small cases.

use crate::common::*;

for_all_scalars!(
    zero_tolerance_ends_at_the_planted_atoms,
    scale_does_not_matter,
    degenerate_dictionaries,
    auto_finds_the_order
);

fn zero_tolerance_ends_at_the_planted_atoms<T: Scalar>() {
    let mut rng = rng(10);
    for _ in 0..10 {
        let problem = T1::new(40, 60, 3).unit_amplitudes().generate::<T>(&mut rng).unwrap();
        for selector in promising() {
            for answer in
                through_every_interface(&selector, &problem.dictionary, problem.signal.as_slice(), Stop::Tol(0.0))
            {
                assert_eq!(
                    (&answer.support, answer.termination),
                    (&problem.support, Termination::ToleranceMet),
                    "{selector:?} {}",
                    answer.interface
                );
            }
        }
    }
}

#[test]
fn wrong_picks_stay_in_the_trace_but_leave_the_support() {
    let (mut rng, mut corrected) = (rng(11), 0);
    for _ in 0..200 {
        let problem = T1::new(20, 30, 7).generate::<f64>(&mut rng).unwrap();
        let fit = select(&problem.dictionary, &problem.signal, Stop::Tol(0.0)).unwrap();
        if problem.support.iter().all(|atom| fit.picks().contains(atom)) {
            assert_eq!(fit.support(), problem.support);
            assert_eq!(fit.residual_history().len(), fit.picks().len());
            corrected += usize::from(fit.picks().len() > 7);
        }
    }
    assert!(corrected > 20);
}

fn scale_does_not_matter<T: Scalar>() {
    let (mut rng, extreme) = (rng(12), if is_single::<T>() { 1e25 } else { 1e200 });
    let a = gaussian::<T>(12, 20, &mut rng);
    let b = sparse_signals(&a, 2, 1, &mut rng) + gaussian::<T>(12, 1, &mut rng) * scalar::<T>(0.01);
    let mixed: Vec<f64> = (0..20).map(|atom| [extreme, 1.0, 1.0 / extreme][atom % 3]).collect();
    let scalings =
        [(extreme, vec![1.0; 20]), (1.0 / extreme, vec![1.0; 20]), (extreme, vec![extreme; 20]), (1.0, mixed)];
    for selector in promising() {
        for stop in [|_| Stop::Sparsity(3), |scale| Stop::Tol(0.1 * scale), |_| Stop::RelTol(0.02), |_| Stop::Auto] {
            let plain = selector.select(&Dictionary::new(a.clone()).unwrap(), b.column(0), stop(1.0)).unwrap();
            for (signal, columns) in &scalings {
                let dict =
                    Dictionary::new(DMatrix::from_fn(12, 20, |row, atom| a[(row, atom)] * scalar(columns[atom])))
                        .unwrap();
                for answer in
                    through_every_interface(&selector, &dict, (&b * scalar::<T>(*signal)).as_slice(), stop(*signal))
                {
                    let case = format!("{selector:?} {:?} {signal:e} {}", stop(1.0), answer.interface);
                    assert_eq!(
                        (&answer.support[..], answer.termination),
                        (plain.support(), plain.termination()),
                        "{case}"
                    );
                    assert!(
                        (answer.residual / signal / plain.residual_norm() - 1.0).abs() < 1e4 * eps::<T>(),
                        "{case}"
                    );
                    for (&atom, &x) in plain.support().iter().zip(plain.coefficients()) {
                        assert!(
                            (answer.x[atom] * (columns[atom] / signal) - widen(x)).norm() < 1e3 * eps::<T>(),
                            "{case}"
                        );
                    }
                }
            }
        }
    }
}

#[test]
fn the_matrix_comes_back_as_it_was_given() {
    let mut a = gaussian::<f64>(5, 4, &mut rng(13));
    a.column_iter_mut().zip([1e300, 3.0, 1e-300, 0.0]).for_each(|(mut column, scale)| column *= scale);
    let dict = Dictionary::new(a.clone()).unwrap();
    assert_eq!(dict.to_matrix(), a);
    let mut restored = dict.unit_norm_atoms().unwrap();
    restored.column_iter_mut().zip(dict.column_norms()).for_each(|(mut column, norm)| column *= norm);
    approx::assert_relative_eq!(restored, a, epsilon = 0.0, max_relative = 1e-14);
}

#[test]
fn a_coefficient_out_of_range_is_reported() {
    let dict = Dictionary::new(dmatrix![1e-200, 0.0; 0.0, 1.0]).unwrap();
    let fit = select(&dict, [1e200, 1e199], Stop::RelTol(1e-9)).unwrap();
    assert_eq!((fit.support(), fit.termination()), (&[1][..], Termination::OutOfRange));
    approx::assert_relative_eq!(fit.residual_norm(), 1e200, max_relative = 1e-14);
}

/// Tall, rank-deficient, with zero and duplicate columns: an unreachable tolerance gives the projection.
fn degenerate_dictionaries<T: Scalar>() {
    let mut rng = rng(14);
    for (rows, rank, atoms) in [(30, 6, 10), (12, 5, 40), (200, 4, 900)] {
        let span = gaussian::<T>(rows, rank, &mut rng);
        let mut a = &span * gaussian::<T>(rank, atoms, &mut rng);
        a.column_mut(0).fill(T::zero());
        a.set_column(2, &a.column(1).into_owned());
        let (dict, b) = (Dictionary::new(a).unwrap(), gaussian::<T>(rows, 1, &mut rng));
        let (span, wide_b) = (wide_matrix(&span), wide_matrix(&b));
        let least = (&wide_b - &span * naive::pseudoinverse_solve(&span, &wide_b)).norm();
        for selector in promising() {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Tol(0.0)) {
                let case = format!("{rows}×{atoms} {selector:?} {}: {:?}", answer.interface, answer.support);
                assert!((answer.residual / least - 1.0).abs() < 1e3 * eps::<T>(), "{case}");
                assert!(!answer.support.contains(&0) && !answer.support.contains(&2), "{case}");
                assert!(answer.support.len() <= rank || format!("{selector:?}").starts_with("Bmp"), "{case}");
                assert_eq!(answer.termination, Termination::NoAtomHelps, "{case}");
            }
        }
    }
}

fn auto_finds_the_order<T: Scalar>() {
    let mut rng = rng(15);
    for (rows, atoms, sparsity) in [(64, 100, 3), (500, 520, 40)] {
        let problem = T1::new(rows, atoms, sparsity).unit_amplitudes().snr_db(25.0).generate::<T>(&mut rng).unwrap();
        for selector in if sparsity < 10 { refitting() } else { pursuits().split_off(1) } {
            for answer in through_every_interface(&selector, &problem.dictionary, problem.signal.as_slice(), Stop::Auto)
            {
                assert!(
                    problem.support.iter().all(|atom| answer.support.contains(atom)),
                    "{selector:?} {}",
                    answer.interface
                );
                assert!(answer.support.len() <= sparsity + 1 + sparsity / 10, "{selector:?} {}", answer.interface);
                assert_eq!(answer.termination, Termination::NoiseReached);
            }
        }
        assert_eq!(
            select(&problem.dictionary, problem.dictionary.column(3).unwrap(), Stop::Auto).unwrap().termination(),
            Termination::ExactFit
        );
        let capped = select(&problem.dictionary, &problem.signal, Stop::Auto.at_most(2)).unwrap();
        assert!(capped.support().len() <= 2);
    }
}

#[test]
fn auto_leaves_pure_noise_alone() {
    let mut rng = rng(16);
    let (dict, noise) = (Dictionary::new(gaussian::<f64>(32, 96, &mut rng)).unwrap(), gaussian(32, 300, &mut rng));
    for selector in defaults() {
        let codes = selector.select_batch(&dict, &noise, Stop::Auto).unwrap();
        assert!(codes.iter().filter(|code| code.support().is_empty()).count() >= 270, "{selector:?}");
    }
}

#[test]
fn bmp_reports_its_iteration_limit() {
    let dict = Dictionary::new(dmatrix![1.0, 1.0; 0.0, 1e-3]).unwrap();
    for (selector, picks) in [(Bmp::default().max_iterations(5), 5), (Bmp::default(), 10_040)] {
        let fit = selector.select(&dict, [0.0, 1.0], Stop::Tol(1e-9)).unwrap();
        assert_eq!((fit.picks().len(), fit.termination()), (picks, Termination::IterationLimit));
    }
}

#[test]
fn results_are_shareable_values() {
    fn check<V: Send + Sync + Clone + std::fmt::Debug>() {}
    check::<(Dictionary<f32>, Selection<Wide>, JointSelection<f64>, Codes<f64>, Error, Stop)>();
    check::<(Bmp, Mmp, Ormp, Focuss, RegularizedFocuss, DictionaryLearner, Learned<f64>, LearningStream<f64>)>();

    let (dict, matrix) = (Dictionary::identity(2).unwrap(), dmatrix![1.0, 0.0, 5.0; 0.0, 2.0, 6.0]);
    let expected = select(&dict, dvector![0.0, 2.0], Stop::Tol(0.0)).unwrap();
    assert_eq!(select(&dict, matrix.column(1), Stop::Tol(0.0)).unwrap(), expected);
    assert_eq!(select(&dict, &matrix.as_slice()[2..4], Stop::Tol(0.0)).unwrap(), expected);
    let boxed = pursuits().clone();
    assert_eq!(std::sync::Arc::new(&boxed[2]).select(&dict, [0.0, 2.0], Stop::Tol(0.0)).unwrap(), expected);
    let strided = dmatrix![1.0, 9.0; 9.0, 9.0; 3.0, 9.0];
    let codes = Ormp::default().select_batch(&dict, &strided.rows_with_step(0, 2, 1), Stop::Tol(0.0)).unwrap();
    assert_eq!(codes.reconstruct(&dict).unwrap(), dmatrix![1.0, 9.0; 3.0, 9.0]);
}

/// Any independent atom completes the fit, but the first here would need a coefficient of 1,000.
#[test]
fn ormp_ends_on_its_best_conditioned_atom() {
    let dict = Dictionary::new(dmatrix![1.0, 1.0, 0.6; 0.0, -1e-3, 0.8]).unwrap();
    for answer in through_every_interface(&Ormp::default(), &dict, &[9.0, 1.0], Stop::Tol(0.0)) {
        assert_eq!(answer.support, [0, 2], "{}", answer.interface);
    }
}

/// BMP reaches an exact fit by repeating atoms, and non-negative MMP often by dropping some.
#[test]
fn auto_keeps_an_exact_fit_however_it_was_reached() {
    let mut rng = rng(17);
    let cases: [(Box<dyn BasisSelector>, usize); 2] =
        [(Box::new(Mmp::default().non_negative()), 5), (Box::new(Bmp::default()), 2)];
    for (selector, sparsity) in cases {
        let (a, mut exact) = (gaussian::<f64>(26, 256, &mut rng), 0);
        let dict = Dictionary::new(a.clone()).unwrap();
        for amplitudes in
            sparse_signals(&DMatrix::<f64>::identity(256, 256), sparsity, 200, &mut rng).abs().column_iter()
        {
            let b = &a * amplitudes;
            let reached = selector.select(&dict, &b, Stop::Tol(0.0).at_most(13)).unwrap();
            if reached.termination() == Termination::ToleranceMet && reached.support().len() == sparsity {
                let fit = selector.select(&dict, &b, Stop::Auto).unwrap();
                assert_eq!(
                    (fit.support(), fit.termination()),
                    (reached.support(), Termination::ExactFit),
                    "{selector:?}"
                );
                exact += 1;
            }
        }
        assert!(exact > 60, "{selector:?}: {exact}");
    }
}
