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
        exact[1] += usize::from(pursuit.select(&dict, &b, Stop::Tol(0.0).at_most(10)).unwrap().support() == planted.support);
        let noisy = b + gaussian::<f64>(24, 1, &mut rng);
        for stop in [Stop::Sparsity(5), Stop::Auto, Stop::Penalty(0.5), Stop::Tol(0.0)] {
            let (fit, greedy) = (ours.select(&dict, &noisy, stop).unwrap(), pursuit.select(&dict, &noisy, stop).unwrap());
            assert!(fit.coefficients().iter().all(|&x| x > 0.0), "{fit:?}");
            assert!(fit.support().len() != greedy.support().len() || fit.residual_norm() <= greedy.residual_norm() + 1e-9);
        }
    }
    assert!(exact[0] >= 19 && exact[1] < 10, "{exact:?}");
    let refused = Focuss::basic().non_negative().select(&Dictionary::identity(1).unwrap(), [1.0], Stop::Auto);
    assert!(matches!(refused, Err(Error::Unsupported(_))));
}

#[test]
fn sparse_bayes_keeps_the_atoms_of_mackays_fixed_point() {
    let mut rng = rng(123);
    for (rows, count) in [(12, 30), (30, 12), (16, 20)] {
        let (a, b) = (naive::unit_columns(&gaussian(rows, count, &mut rng)), gaussian::<Wide>(rows, 2, &mut rng));
        let noise = 0.3 * b.norm_squared() / rows as f64;
        let mut gamma = DVector::repeat(count, b.norm_squared() / count as f64);
        for _ in 0..500 {
            let covariance = &a * Matrix::from_diagonal(&gamma.map(Wide::from)) * a.adjoint();
            let whitened = (covariance + Matrix::identity(rows, rows).scale(noise)).lu().solve(&a).unwrap();
            for (gamma, (whitened, atom)) in gamma.iter_mut().zip(whitened.column_iter().zip(a.column_iter())) {
                *gamma *= whitened.ad_mul(&b).norm_squared() / whitened.dotc(&atom).re;
            }
        }
        let selector = SparseBayes::default();
        let fit = selector.select_joint(&Dictionary::new(a).unwrap(), &b, Stop::RelTol(0.3_f64.sqrt())).unwrap();
        assert!(fit.support().iter().all(|&atom| gamma[atom] > 1e-3) && fit.support().len() > 1, "{gamma}");
    }
}

#[test]
fn sparse_bayes_separates_what_a_pursuit_cannot() {
    let tones = |rng: &mut Generator| {
        Scene::<Wide>::new(Dictionary::dft(16, 64).unwrap(), &[20, 22], gaussian(2, 16, rng), 20.0, rng)
    };
    assert!(found(SparseBayes::default(), 10, tones) >= 9 && found(Ormp::default(), 10, tones) < 5);
}

#[test]
fn dbg() {
    let mut rng = rng(1);
    for _ in 0..400 {
        let p = T2::new(32, 128, &[5, 7]).random_phases().snr_db(20.0).generate::<Wide>(&mut rng).unwrap();
        let f = RegularizedFocuss::default().select(&p.dictionary, &p.signal, Stop::Tol(p.noise_norm)).unwrap();
        if f.support() != [5, 7] { println!("{:?} {} {} {}", f.support(), f.residual_norm()/p.noise_norm, f.starts(), (p.coefficients[5]/p.coefficients[7]).arg()); }
    }
    panic!()
}
