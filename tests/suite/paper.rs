//! The experiments of Adler, Rao and Kreutz-Delgado, and the defaults on harder ones.

use basis_selection::problems::{Planted, redundancy_index};

use crate::common::*;

const TRIALS: usize = 1000;

fn t1_fits(selector: &impl BasisSelector, problem: T1, stop: fn(&Planted<f64>) -> Stop) -> Vec<Selection<f64>> {
    let mut rng = rng(20);
    let fit = |problem: Planted<f64>| selector.select(&problem.dictionary, &problem.signal, stop(&problem)).unwrap();
    (0..TRIALS).map(|_| problem.generate(&mut rng).unwrap()).map(fit).collect()
}

/// Both percentages come from 1,000 trials, and the reference is rounded.
#[track_caller]
fn agrees(hits: usize, reference: f64) {
    let (measured, share) = (100.0 * hits as f64 / TRIALS as f64, (reference / 100.0).clamp(0.005, 0.995));
    let error = 100.0 * (2.0 * share * (1.0 - share) / TRIALS as f64).sqrt();
    assert!((measured - reference).abs() <= 3.0 * error + 0.5, "{measured}% against {reference}%");
}

fn ideal(fits: &[Selection<f64>], atoms: fn(&Selection<f64>) -> &[usize], planted: usize) -> usize {
    fits.iter().filter(|fit| redundancy_index(atoms(fit), planted) == 1.0).count()
}

#[test]
fn pursuits_on_t1() {
    let table = [(4, [(57.0, 61.0), (96.0, 99.0), (96.0, 100.0)]), (7, [(0.0, 0.0), (68.0, 86.0), (73.0, 96.0)])];
    for (planted, row) in table {
        for (selector, (by_picks, by_support)) in pursuits().iter().zip(row) {
            let fits = t1_fits(selector, T1::new(20, 30, planted), |_| Stop::RelTol(1e-9));
            agrees(ideal(&fits, Selection::picks, planted), by_picks);
            agrees(ideal(&fits, Selection::support, planted), by_support);
        }
    }
}

#[test]
fn focuss_on_t1() {
    for (planted, plain, starts) in [(4, 88.0, 1.2), (7, 61.0, 2.9)] {
        let fits = |selector| t1_fits(&selector, T1::new(20, 30, planted), |_| Stop::Tol(0.0));
        agrees(ideal(&fits(Focuss::basic()), Selection::support, planted), plain);
        let restarted = fits(Focuss::basic().restarts(100));
        agrees(ideal(&restarted, Selection::support, planted), 100.0);
        let mean = restarted.iter().map(Selection::starts).sum::<usize>() as f64 / TRIALS as f64;
        assert!((mean / starts - 1.0).abs() < 0.25, "{mean} starts");
        assert!(ideal(&fits(Focuss::default()), Selection::support, planted) >= 995);
    }
}

#[test]
fn pursuits_on_t1_in_noise() {
    for (selector, reference) in pursuits()[1..].iter().zip([41.0, 44.0]) {
        let fits = t1_fits(selector, T1::new(20, 30, 7).snr_db(27.0), |problem| Stop::Tol(problem.noise_norm));
        agrees(ideal(&fits, Selection::picks, 7), reference);
    }
}

#[test]
fn t2_needs_focuss() {
    let Planted { dictionary, signal, .. } = T2::default().generate::<Complex<f64>>(&mut rng(0)).unwrap();
    for stop in [Stop::RelTol(1e-9), Stop::Sparsity(2)] {
        let fit = Focuss::basic().select(&dictionary, &signal, stop).unwrap();
        assert_eq!(fit.support(), [5, 9]);
        assert!(fit.coefficients().iter().all(|x| (x - 1.0).norm() < 1e-12));
        let greedy = select(&dictionary, &signal, stop).unwrap();
        assert!([4, 10].contains(&greedy.picks()[0]) && greedy.support() != [5, 9]);
    }
}

fn recovered<T: Scalar>(
    selector: &impl BasisSelector,
    stop: fn(f64) -> Stop,
    draw: impl Fn(&mut Generator) -> Result<Planted<T>, Error>,
) -> usize {
    let mut rng = rng(21);
    let is_found = |problem: &Planted<T>| {
        selector.select(&problem.dictionary, &problem.signal, stop(problem.noise_norm)).unwrap().support()
            == problem.support
    };
    (0..100).map(|_| draw(&mut rng).unwrap()).filter(is_found).count()
}

#[test]
fn the_defaults_go_far_beyond_the_paper() {
    let (exact, noisy) = (Focuss::default(), RegularizedFocuss::default());
    assert!(recovered::<f64>(&exact, Stop::Tol, |rng| T1::new(64, 256, 24).generate(rng)) >= 92);
    assert!(recovered::<f32>(&exact, Stop::Tol, |rng| T1::new(64, 256, 16).unit_amplitudes().generate(rng)) >= 92);
    assert!(
        recovered(&exact, Stop::Tol, |rng| T2::new(32, 128, &[40, 41]).random_phases().generate::<Complex<f64>>(rng))
            >= 98
    );
    let tones = T2::new(32, 128, &[40, 42]).random_phases().snr_db(20.0);
    assert!(recovered(&noisy, Stop::Tol, |rng| tones.generate::<Complex<f64>>(rng)) >= 90);
    assert!(recovered(&noisy, |_| Stop::Auto, |rng| tones.generate::<Complex<f32>>(rng)) >= 88);
}

#[test]
fn the_generators_keep_their_word() {
    let problem = T1::new(9, 14, 3).snr_db(12.0).generate::<Wide>(&mut rng(22)).unwrap();
    let clean = problem.dictionary.to_matrix() * &problem.coefficients;
    approx::assert_relative_eq!((&problem.signal - &clean).norm(), problem.noise_norm, max_relative = 1e-12);
    approx::assert_relative_eq!(20.0 * (clean.norm() / problem.noise_norm).log10(), 12.0, max_relative = 1e-12);
    assert_eq!(problem.support, (0..14).filter(|&atom| problem.coefficients[atom] != Wide::ZERO).collect::<Vec<_>>());
    assert_eq!(redundancy_index(&[3, 1, 3, 2], 2), 1.5);
}
