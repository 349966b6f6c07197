//! The default search and sparse Bayesian learning, where atoms resemble each other.

mod scenes;

use self::scenes::Scene;
use crate::common::naive::{self, Matrix};
use crate::common::*;

fn found<T: Scalar>(selector: impl BasisSelector, trials: usize, draw: impl Fn(&mut Generator) -> Scene<T>) -> usize {
    let mut rng = rng(120);
    let is_found = |scene: &Scene<T>| {
        scene.is_found(selector.select_joint(&scene.dictionary, &scene.signals, Stop::Auto).unwrap().support())
    };
    (0..trials).map(|_| draw(&mut rng)).filter(is_found).count()
}

#[test]
fn directions_on_a_fine_grid() {
    assert!(found(RegularizedFocuss::default(), 20, scenes::close_directions) >= 19);
    assert!(found(RegularizedFocuss::default(), 20, scenes::weak_direction) >= 19);
}

#[test]
fn a_finer_grid_does_no_harm() {
    for (fineness, trials) in [(4, 20), (16, 12), (64, 8)] {
        assert!(found(Focuss::default(), trials, |rng| scenes::close_tones(fineness, rng)) >= trials - 1, "{fineness}");
    }
}

#[test]
fn echoes_that_overlap() {
    assert!(found(RegularizedFocuss::default(), 30, scenes::close_echoes) >= 28);
    assert!(found(Ormp::default(), 30, scenes::close_echoes) < 20);
}

#[test]
fn the_search_finds_the_best_subset_of_correlated_predictors() {
    let mut rng = rng(121);
    for _ in 0..6 {
        let a = gaussian::<f64>(40, 9, &mut rng) * 0.4 + gaussian::<f64>(40, 3, &mut rng) * gaussian(3, 9, &mut rng);
        let b = &a * gaussian::<f64>(9, 1, &mut rng) + gaussian::<f64>(40, 1, &mut rng);
        let residual = |set: u32| {
            let q = a.select_columns(&Vec::from_iter((0..9).filter(|atom| set >> atom & 1 == 1))).qr().q();
            (&b - &q * q.tr_mul(&b)).norm()
        };
        for size in 1..9 {
            let least = (0..512_u32).filter(|set| set.count_ones() == size).map(residual).fold(f64::MAX, f64::min);
            let dict = Dictionary::new(a.clone()).unwrap();
            let fit = Focuss::default().select(&dict, b.column(0), Stop::Sparsity(size as usize)).unwrap();
            approx::assert_relative_eq!(fit.residual_norm(), least, max_relative = 1e-9);
        }
    }
}

#[test]
fn non_negative_search_beats_the_pursuit() {
    let (mut rng, mut exact) = (rng(122), [0, 0]);
    let (ours, pursuit) = (Focuss::default().non_negative(), Mmp::default().non_negative());
    for _ in 0..20 {
        let planted = T1::new(24, 60, 10).generate::<f64>(&mut rng).unwrap();
        let a = planted.dictionary.to_matrix().abs();
        let (b, dict) = (&a * planted.coefficients.abs(), Dictionary::new(a).unwrap());
        exact[0] += usize::from(ours.select(&dict, &b, Stop::Tol(0.0)).unwrap().support() == planted.support);
        exact[1] +=
            usize::from(pursuit.select(&dict, &b, Stop::Tol(0.0).at_most(10)).unwrap().support() == planted.support);
        let noisy = b + gaussian::<f64>(24, 1, &mut rng);
        for stop in [Stop::Sparsity(5), Stop::Auto, Stop::Penalty(0.5), Stop::Tol(0.0)] {
            let (fit, greedy) =
                (ours.select(&dict, &noisy, stop).unwrap(), pursuit.select(&dict, &noisy, stop).unwrap());
            assert!(fit.coefficients().iter().all(|&x| x > 0.0), "{fit:?}");
            assert!(
                fit.support().len() != greedy.support().len() || fit.residual_norm() <= greedy.residual_norm() + 1e-9
            );
        }
    }
    assert!(exact[0] >= 19 && exact[1] < 10, "{exact:?}");
    let refused = Focuss::basic().non_negative().select(&Dictionary::identity(1).unwrap(), [1.0], Stop::Auto);
    assert!(matches!(refused, Err(Error::Unsupported(_))));
}

#[test]
fn sparse_bayes_keeps_the_atoms_of_mackays_fixed_point() {
    let mut rng = rng(123);
    for (rows, count) in [(24, 40), (30, 12), (16, 20)] {
        let a = naive::unit_columns(&gaussian(rows, count, &mut rng));
        let b = a.columns(0, 3) * gaussian::<Wide>(3, 6, &mut rng) + gaussian::<Wide>(rows, 6, &mut rng).scale(0.1);
        let (mut gamma, mut noise) = (DVector::repeat(count, 1.0 / count as f64), 0.1 / rows as f64);
        for _ in 0..400 {
            let covariance = &a * Matrix::from_diagonal(&gamma.map(Wide::from)) * a.adjoint();
            let inverse = (covariance + Matrix::identity(rows, rows).scale(noise)).try_inverse().unwrap();
            let (pulled, whitened) = (&inverse * &b, &inverse * &a);
            for (gamma, (atom, whitened)) in gamma.iter_mut().zip(a.column_iter().zip(whitened.column_iter())) {
                *gamma *= atom.ad_mul(&pulled).norm_squared() / whitened.dotc(&atom).re;
            }
            noise *= pulled.norm_squared() / inverse.trace().re;
        }
        let fit = SparseBayes::default().select_joint(&Dictionary::new(a).unwrap(), &b, Stop::Sparsity(count)).unwrap();
        // The others fade too slowly to tell.
        let (kept, gone) = (|atom: &usize| gamma[*atom] > 1e-4, |atom: &usize| gamma[*atom] < 1e-100);
        assert!((0..count).filter(kept).all(|atom| fit.support().contains(&atom)), "{:?}", fit.support());
        assert!(!fit.support().iter().any(gone) && (0..count).any(|atom| gone(&atom)), "{:?}", fit.support());
    }
}

#[test]
fn sparse_bayes_separates_what_a_pursuit_cannot() {
    assert!(found(SparseBayes::default(), 10, scenes::close_directions) >= 9);
    assert!(found(Ormp::default(), 10, scenes::close_directions) < 5);
}

/// Every variant, with its defaults.
fn variants() -> [AnySelector; 7] {
    [
        Focuss::default().erased(),
        RegularizedFocuss::default().erased(),
        SparseBayes::default().erased(),
        Focuss::basic().restarts(4).erased(),
        Focuss::minimizing(Lp(1.0)).erased(),
        Focuss::minimizing(ShannonEntropy).restarts(4).erased(),
        RegularizedFocuss::minimizing(Lp(0.5)).erased(),
    ]
}

for_all_scalars!(every_variant_counts_a_group_as_one);

fn every_variant_counts_a_group_as_one<T: Scalar>() {
    let mut rng = rng(124);
    // Groups of two and of three, interleaved. Group 1 has a column twice.
    let (mut a, labels) = (gaussian::<T>(30, 50, &mut rng), Vec::from_iter((0..50).map(|atom| atom % 20)));
    a.set_column(41, &a.column(21).into_owned());
    let b = a.select_columns(&[1, 21, 14, 34]) * gaussian::<T>(4, 2, &mut rng);
    let dict = Dictionary::new(a.clone()).unwrap().with_groups(&labels).unwrap();
    for selector in variants() {
        for stop in [Stop::RelTol(1e-4), Stop::Sparsity(2), Stop::Auto] {
            let fit = selector.select_joint(&dict, &b, stop).unwrap();
            assert_eq!(fit.support(), [1, 14, 21, 34, 41], "{selector:?}, {stop:?}");
            assert!(wide_matrix(&(&a * fit.to_dense() - &b)).norm() < 1e-4 * wide_matrix(&b).norm());
        }
    }
}

#[test]
fn a_measure_sees_the_norm_of_each_group() {
    let dict = Dictionary::identity(5).unwrap().with_groups(&[0, 1, 0, 1, 2]).unwrap();
    let fit = RegularizedFocuss::map(Lp(0.5), 2.0).select(&dict, [3.0, 0.3, 4.0, 0.4, 0.0], Stop::Tol(0.0)).unwrap();
    let x: DVector<f64> = fit.to_dense();
    assert_eq!(fit.support(), [0, 2]);
    assert!((x[0] / x[2] - 0.75).abs() < 1e-9 && (2.0 * (x.norm() - 5.0) + 1.0 / x.norm().sqrt()).abs() < 1e-7);
}

#[test]
fn real_tones_with_phases_are_pairs_of_atoms() {
    let wave = |t: usize, step: usize, phase: f64| (std::f64::consts::TAU * (t * step) as f64 / 512.0 + phase).cos();
    let pairs = DMatrix::from_fn(64, 240, |t, atom| wave(t, 40 + atom / 2, (atom % 2) as f64));
    let dict = Dictionary::new(pairs).unwrap().with_groups(&Vec::from_iter((0..240).map(|atom| atom / 2))).unwrap();
    let mut rng = rng(125);
    for _ in 0..6 {
        let phases = [rng.random_range(0.0..6.3), rng.random_range(0.0..6.3)];
        let clean = DVector::from_fn(64, |t, _| wave(t, 100, phases[0]) + wave(t, 104, phases[1]));
        let b = clean + gaussian::<f64>(64, 1, &mut rng).column(0) * 0.003;
        assert_eq!(Focuss::default().select(&dict, &b, Stop::Auto).unwrap().support(), [120, 121, 128, 129]);
    }
}

#[test]
fn a_sparse_matrix_is_searched_without_being_written_out() {
    let (mut rng, rows, count) = (rng(126), 1500, 4000);
    let mut entries = nalgebra_sparse::CooMatrix::new(rows, count);
    for column in (0..count).flat_map(|column| [column; 12]) {
        entries.push(
            rng.random_range(0..rows),
            column,
            rng.random_range(0.5..1.0) * f64::from(rng.random_range(0..2) * 2 - 1),
        );
    }
    let dict = Dictionary::from_csc((&entries).into()).unwrap();
    let planted = Vec::from_iter((0..count).step_by(400));
    let b = planted
        .iter()
        .fold(gaussian::<f64>(rows, 1, &mut rng).column(0) * 1e-2, |b, &atom| b + dict.column(atom).unwrap());
    let brief =
        [Focuss::default().restarts(0).max_iterations(6).erased(), SparseBayes::default().max_iterations(8).erased()];
    for selector in brief.into_iter().chain([RegularizedFocuss::default().erased()]) {
        assert_eq!(selector.select(&dict, &b, Stop::Auto.at_most(20)).unwrap().support(), planted, "{selector:?}");
    }
}
