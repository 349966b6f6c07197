//! Joint, masked and non-negative selection.

use crate::common::*;

for_all_scalars!(a_mask_is_the_dictionary_of_the_observed_rows, faintly_observed_atoms);

fn a_mask_is_the_dictionary_of_the_observed_rows<T: Scalar>() {
    let mut rng = rng(40);
    for (rows, atoms, selectors) in [(33, 50, all_selectors()), (150, 700, pursuits())] {
        let a = gaussian::<T>(rows, atoms, &mut rng);
        let observed = DMatrix::from_fn(rows, 4, |_, _| rng.random_bool(0.6));
        let signals = sparse_signals(&a, 3, 4, &mut rng) + gaussian::<T>(rows, 4, &mut rng) * scalar::<T>(0.05);
        let signals = signals.zip_map(&observed, |sample, seen| if seen { sample } else { scalar(f64::NAN) });
        for selector in selectors {
            let codes = selector
                .select_masked_batch(&Dictionary::new(a.clone()).unwrap(), &signals, &observed, Stop::RelTol(0.1))
                .unwrap();
            for (j, code) in codes.iter().enumerate() {
                let seen: Vec<usize> = (0..rows).filter(|&row| observed[(row, j)]).collect();
                let smaller = Dictionary::new(a.select_rows(&seen)).unwrap();
                let expected =
                    selector.select(&smaller, signals.column(j).select_rows(&seen), Stop::RelTol(0.1)).unwrap();
                assert_eq!(code.support(), expected.support(), "{selector:?}");
                assert!(
                    wide(atoms, (code.to_dense() - expected.to_dense()).as_slice()).norm() < 1e3 * eps::<T>(),
                    "{selector:?}"
                );
            }
        }
    }
}

#[test]
fn snapshots_recover_what_one_signal_cannot() {
    let mut rng = rng(41);
    for _ in 0..10 {
        let problem = T1::new(64, 256, 32).generate::<f64>(&mut rng).unwrap();
        let amplitudes = gaussian::<f64>(32, 16, &mut rng);
        let signals = problem.dictionary.to_matrix().select_columns(&problem.support) * &amplitudes;
        for selector in refitting() {
            let fit = selector.select_joint(&problem.dictionary, &signals, Stop::RelTol(1e-9)).unwrap();
            assert_eq!(fit.support(), problem.support, "{selector:?}");
            assert!((fit.coefficients() - &amplitudes).norm() < 1e-9);
            assert!((fit.reconstruct(&problem.dictionary).unwrap() - &signals).norm() < 1e-9);
        }
    }
}

#[test]
fn joint_focuss_separates_sources_half_a_beamwidth_apart() {
    let (mut rng, dict) = (rng(42), Dictionary::<Wide>::dft(16, 64).unwrap());
    let mut separated = [0; 2];
    for _ in 0..100 {
        let clean = dict.to_matrix().select_columns(&[20, 22]) * gaussian::<Wide>(2, 16, &mut rng);
        let noise = gaussian::<Wide>(16, 16, &mut rng).normalize().scale(0.1 * clean.norm());
        for (count, stop) in separated.iter_mut().zip([Stop::Tol(noise.norm()), Stop::Auto]) {
            *count += usize::from(
                RegularizedFocuss::default().select_joint(&dict, &(&clean + &noise), stop).unwrap().support()
                    == [20, 22],
            );
        }
    }
    assert!(separated.iter().all(|&count| count >= 90), "{separated:?}");
}

fn non_negative_is_optimal<T: Scalar>() {
    let (mut rng, mut dropped) = (rng(43), 0);
    for trial in 0..60 {
        let (rows, atoms) = [(12, 30), (25, 10), (90, 1500)][trial % 3];
        let a = if trial % 2 == 0 { gaussian::<T>(rows, atoms, &mut rng) } else { bumps(rows, atoms, 0.1) };
        let b = gaussian::<T>(rows, 1, &mut rng).map(|x| x * scalar(0.3) + T::one());
        let (dict, a, wide_b) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(&a), wide_matrix(&b));
        for stop in [Stop::Sparsity(5), Stop::Tol(0.0)] {
            let fit = Mmp::default().non_negative().select(&dict, b.column(0), stop).unwrap();
            let x = wide(atoms, fit.to_dense().as_slice());
            let (pull, noise) =
                (naive::unit_columns(&a).ad_mul(&(&wide_b - &a * &x)), 300.0 * eps::<T>() * wide_b.norm());
            assert!(fit.support().iter().all(|&atom| x[atom].re > 0.0 && pull[atom].norm() < noise), "trial {trial}");
            // With no budget it is the whole problem's optimum.
            assert!(
                stop != Stop::Tol(0.0) || pull.iter().all(|pull| pull.re < noise),
                "trial {trial}: {:?}",
                fit.termination()
            );
            dropped += fit.picks().len() - fit.support().len();
        }
    }
    assert!(dropped > 20);
}

#[test]
fn non_negative_results_meet_the_optimality_conditions() {
    non_negative_is_optimal::<f64>();
    non_negative_is_optimal::<f32>();
}

/// A column whose observed entries are tiny beside a hidden one is used exactly, or not at all.
fn faintly_observed_atoms<T: Scalar>() {
    let (usable, unusable) = if is_single::<T>() { (1e-11, 1e-21) } else { (1e-110, 1e-160) };
    for (faint, support) in [(usable, 0), (unusable, 1)] {
        let a = dmatrix![1.0, 0.0; 3.0 * faint, 1.0; 4.0 * faint, 0.0].map(scalar::<T>);
        let (b, observed) = ([0.0, 3.0, 4.0].map(scalar::<T>), [false, true, true]);
        for selector in all_selectors() {
            let fit =
                selector.select_masked(&Dictionary::new(a.clone()).unwrap(), b, &observed, Stop::Sparsity(1)).unwrap();
            assert_eq!(fit.support(), [support], "{selector:?}");
            assert!((fit.residual_norm() - 4.0 * support as f64).abs() < 64.0 * eps::<T>(), "{selector:?}");
        }
    }
}
