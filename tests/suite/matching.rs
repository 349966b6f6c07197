//! BMP's searches against equations 1 and 2 written naively.

use std::f64::consts::{PI, TAU};
use std::ops::ControlFlow;

use basis_selection::nalgebra_sparse::{CooMatrix, CscMatrix};

use crate::common::*;

for_all_scalars!(
    long_gabor_picks_stay_within_their_bound,
    groups_are_picked_by_their_projection,
    sparse_matrices_give_the_picks_of_dense_ones,
    orthogonal_bases_are_fitted_to_rounding,
);

const LONG: usize = 16_390;

/// What strains the estimates: 80 dB of range, both ends of the spectrum and of the signal, a chirp and noise.
fn sound<T: Scalar>(rng: &mut Generator) -> DVector<T> {
    let (noise, pitch) = (gaussian::<T>(LONG, 1, rng), rng.random_range(0.2..2.0));
    let level = 0.01 * (LONG as f64).sqrt() / wide_matrix(&noise).norm();
    DVector::from_fn(LONG, |index, _| {
        let t = index as f64;
        let burst = |centre: f64, width: f64| (-((t - centre) / width).powi(2)).exp();
        let tones = 100.0 * burst(9000.0, 150.0) * (pitch * t).cos() + burst(4000.0, 900.0) * (1e-4 * t * t).cos();
        let extremes = 3.0 * burst(0.0, 300.0) + 2.0 * burst(LONG as f64, 200.0) * ((PI - 0.01) * t).cos();
        let turning = noise[0].signum().powi(index as i32 % 512) * scalar(burst(12_000.0, 100.0));
        scalar::<T>(tones + extremes + 20.0 * burst(7000.0, 1.0)) + turning + noise[index] * scalar(level)
    })
}

fn narrow<T: Scalar>(x: Wide) -> T {
    if parts::<T>() == 1 { scalar(x.re) } else { scalar::<T>(x.re) + scalar::<T>(-1.0).sqrt() * scalar(x.im) }
}

/// The frames, and the same with a zero atom, which takes the exact search.
fn frames<T: Scalar>(scales: &[(usize, usize)], free: bool) -> [Dictionary<T>; 2] {
    let gabor = if free { Dictionary::free_phase_gabor } else { Dictionary::gabor };
    let parts = Vec::from_iter(scales.iter().map(|&(window, hop)| gabor(LONG, window, hop).unwrap()));
    let union = Dictionary::union(&parts).unwrap();
    [union.clone(), Dictionary::union(&[union, Dictionary::new(DMatrix::zeros(LONG, 1)).unwrap()]).unwrap()]
}

fn long_gabor_picks_stay_within_their_bound<T: Scalar>() {
    let (rng, mut needed) = (&mut rng(1), 0);
    for (scales, free) in
        [([(32, 16), (512, 128)], false), ([(9, 5), (375, 101)], false), ([(45, 20), (256, 128)], true)]
    {
        let ([dict, exact], b) = (frames::<T>(&scales, free), sound::<T>(rng));
        let run =
            |dict, b: &DVector<T>, picks| Bmp::default().max_iterations(picks).select(dict, b, Stop::Tol(0.0)).unwrap();
        let (fit, reference) = (run(&dict, &b, 400), run(&exact, &b, 420));

        // Each pick's own columns give its step.
        let (mut residual, mut x) =
            (wide(LONG, b.as_slice()).column(0).into_owned(), DVector::zeros(dict.atom_count()));
        for (index, &pick) in fit.picks().iter().enumerate() {
            let near = pick.saturating_sub(512)..dict.atom_count().min(pick + 512);
            let paired = free && parts::<T>() == 1;
            let members =
                Vec::from_iter(near.filter(|&j| j == pick || (paired && dict.atom_info(j) == dict.atom_info(pick))));
            let (centre, reach) = dict.atom_info(pick).map(|atom| (atom.time as usize, atom.scale)).unwrap();
            let rows = centre.saturating_sub(reach)..LONG.min(centre + reach);
            let columns = members.iter().flat_map(|&j| dict.column(j).unwrap().as_slice()[rows.clone()].to_vec());
            let a = wide(rows.len(), &columns.collect::<Vec<_>>());
            let steps = a.ad_mul(&a).try_inverse().unwrap() * a.ad_mul(&residual.rows_range(rows.clone()));
            let removed = &a * &steps;
            if index % 19 == 0 {
                let now = residual.map(narrow);
                let best = run(&exact, &now, 1).reconstruct(&exact).unwrap();
                assert!(removed.norm() >= 0.8 * wide(LONG, best.as_slice()).norm(), "{scales:?}, pick {index}");
            }
            residual.rows_range_mut(rows).axpy(-Wide::ONE, &removed, Wide::ONE);
            members.iter().zip(&steps).for_each(|(&j, step)| x[j] += step);
        }
        let rounding = 100.0 * eps::<T>() * fit.residual_history()[0];
        assert!((wide(x.len(), fit.to_dense().as_slice()) - x).camax() < rounding, "{scales:?}");
        assert!((residual.norm() - fit.residual_norm()).abs() < rounding, "{scales:?}");
        needed += reference.residual_history().iter().position(|&norm| norm <= fit.residual_norm()).unwrap_or(420);
    }
    // Greedy paths part at the first near tie, so only the total is steady.
    assert!(1200 <= needed + needed / 50, "the exact search needs {needed} picks for what took 1200");
}

#[test]
fn planted_gabor_atoms_are_found_at_any_scale() {
    let ([dict, _], support) = (frames::<f64>(&[(64, 32), (1024, 512)], false), [3, 5000, 20_040, 40_000, 60_001]);
    let b: DVector<f64> = support.iter().zip(0..).map(|(&j, i)| dict.column(j).unwrap() * 0.01_f64.powi(i)).sum();
    for scale in [1e-200, 1e-29, 1.0, 1e29] {
        let fit = Bmp::default().select(&dict, &b * scale, Stop::Tol(0.0)).unwrap();
        assert_eq!((fit.support(), fit.termination()), (&support[..], Termination::ToleranceMet));
    }
}

#[test]
fn one_pick_finds_a_tone_of_any_phase() {
    for samples in [700, LONG] {
        let dict = Dictionary::<f64>::free_phase_gabor(samples, 128, 64).unwrap();
        for (centre, phase) in [(0.0, 0.4), (320.0, 1.0), (320.0, 2.5)] {
            let window = |t: f64| if (-64.0..64.0).contains(&t) { (-18.0 * (t / 128.0).powi(2)).exp() } else { 0.0 };
            let b = DVector::from_fn(samples, |t, _| {
                window(t as f64 - centre) * (TAU * t as f64 * 9.0 / 128.0 + phase).cos()
            });
            let fit = Bmp::default().select(&dict, &b, Stop::Sparsity(1)).unwrap();
            assert!(fit.support().len() == 2 && fit.residual_norm() < 1e-12);
        }
    }
}

fn groups_are_picked_by_their_projection<T: Scalar>() {
    let rng = &mut rng(2);
    let (a, b) = (gaussian::<T>(40, 90, rng), gaussian::<T>(40, 1, rng));
    let labels = Vec::from_iter((0..90).map(|j| j * j % 47));
    let dict = Dictionary::new(a.clone()).unwrap().with_groups(&labels).unwrap();
    let fit = Bmp::default().select(&dict, b.column(0), Stop::Sparsity(12)).unwrap();
    let (a, mut residual) = (wide_matrix(&a), wide_matrix(&b));
    for &pick in fit.picks() {
        let projection = |label: usize| {
            let q = a.select_columns(&Vec::from_iter((0..90).filter(|&j| labels[j] == label))).qr().q();
            &q * q.ad_mul(&residual)
        };
        let removed = projection(labels[pick]);
        assert!(labels.iter().all(|&label| projection(label).norm() <= removed.norm() * (1.0 + 1e-5)));
        residual -= removed;
    }
    assert!((residual.norm() - fit.residual_norm()).abs() < 100.0 * eps::<T>() * wide_matrix(&b).norm());
    assert_eq!(fit.support().iter().map(|&j| labels[j]).collect::<std::collections::BTreeSet<_>>().len(), 12);
}

fn sparse_matrices_give_the_picks_of_dense_ones<T: Scalar>() {
    let rng = &mut rng(3);
    // A step changes many atoms in the first, and few in the second.
    for (rows, count, each) in [(150, 600, 9), (700, 2000, 2)] {
        let (values, b, mut entries) =
            (gaussian::<T>(each, count, rng), gaussian::<T>(rows, 1, rng), CooMatrix::new(rows, count));
        values.iter().enumerate().for_each(|(at, &value)| entries.push(rng.random_range(0..rows), at / each, value));
        let sparse = Dictionary::from_csc(CscMatrix::from(&entries)).unwrap();
        let [ours, dense] = [sparse.clone(), Dictionary::new(sparse.to_matrix()).unwrap()]
            .map(|dict| Bmp::default().select(&dict, b.column(0), Stop::Sparsity(100)).unwrap());
        assert_eq!(ours.picks(), dense.picks());
        assert!((ours.residual_norm() / dense.residual_norm() - 1.0).abs() < 100.0 * eps::<T>());
    }
}

fn orthogonal_bases_are_fitted_to_rounding<T: Scalar>() {
    let b = gaussian::<T>(320, 1, &mut rng(4));
    for dict in
        [Dictionary::dct(320, 320), Dictionary::wavelets(320, Wavelet::Daubechies(3), 4), Dictionary::identity(320)]
    {
        let fit = Bmp::default().select(&dict.unwrap(), b.column(0), Stop::Tol(0.0)).unwrap();
        assert_eq!((fit.support().len(), fit.termination()), (320, Termination::ToleranceMet));
        let falls =
            Vec::from_iter(fit.residual_history()[..300].windows(2).map(|pair| pair[0].powi(2) - pair[1].powi(2)));
        assert!(
            falls.windows(2).all(|pair| pair[1] <= pair[0] + 10.0 * eps::<T>() * fit.residual_history()[0].powi(2))
        );
    }
}

#[test]
fn auto_finds_thousands_of_equal_tones() {
    let (dict, support) = (Dictionary::<f64>::dct(16_384, 16_384).unwrap(), Vec::from_iter((1..16_384).step_by(8)));
    let b = dict.apply(Vec::from_iter((0..16_384).map(|j| f64::from(j % 8 == 1)))).unwrap();
    let noisy = &b + gaussian::<f64>(16_384, 1, &mut rng(5)).normalize() * 0.01 * b.norm();
    assert_eq!(Bmp::default().select(&dict, &noisy, Stop::Auto).unwrap().support(), support);
}

#[test]
fn a_long_pursuit_heeds_its_penalty_and_its_watch() {
    let ([dict, _], b) = (frames::<f64>(&[(64, 32), (1024, 512)], true), sound::<f64>(&mut rng(6)));
    let fit = Bmp::default().select(&dict, &b, Stop::Penalty(2.0)).unwrap();
    let falls = Vec::from_iter(fit.residual_history().windows(2).map(|pair| pair[0].powi(2) - pair[1].powi(2)));
    assert!(fit.termination() == Termination::PenaltyReached && (3.9..5.0).contains(&falls[falls.len() - 1]));
    let watch = Watch::new(|done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) });
    assert_eq!(Bmp::default().watched(&watch).select(&dict, &b, Stop::Sparsity(100)).unwrap_err(), Error::Cancelled);
}
