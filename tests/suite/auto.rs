//! `Stop::Auto` on the inputs that mislead a rule for the number of atoms. The rates over many trials
//! are in the benchmark of the same name.

use std::f64::consts::PI;

use crate::common::*;

for_all_scalars!(a_small_regression, an_early_pick_that_later_ones_replace, copies_of_a_snapshot_count_once);

#[test]
fn many_equal_atoms_are_all_found() {
    let mut rng = rng(90);
    let spikes = (Dictionary::<f64>::identity(1000).unwrap(), (0..1000).step_by(10).collect::<Vec<_>>());
    let tones = (Dictionary::dct(1024, 1024).unwrap(), (3..1003).step_by(10).collect());
    let quarter = (Dictionary::dct(256, 256).unwrap(), (1..256).step_by(4).collect());
    for (dict, support) in [spikes, tones, quarter] {
        let clean: DVector<f64> = support.iter().map(|&atom| dict.column(atom).unwrap()).sum();
        let noise = gaussian::<f64>(clean.len(), 1, &mut rng).normalize() * 0.01 * clean.norm();
        for (b, end) in [(clean.clone(), Termination::ExactFit), (&clean + noise, Termination::NoiseReached)] {
            for selector in if b.len() < 1000 { defaults() } else { pursuits() } {
                let fit = selector.select(&dict, &b, Stop::Auto).unwrap();
                assert_eq!((fit.support(), fit.termination()), (&support[..], end), "{selector:?} {dict:?}");
            }
        }
    }
}

#[test]
fn a_thousand_equal_spikes_are_all_found() {
    let b = DVector::from_fn(16_384, |t, _| f64::from(t % 16 == 5 && t < 16_000));
    let noise = gaussian::<f64>(16_384, 1, &mut rng(91)).normalize() * 0.01 * b.norm();
    for b in [&b + noise, b] {
        let fit = Bmp::default().select(&Dictionary::identity(16_384).unwrap(), &b, Stop::Auto).unwrap();
        assert_eq!(fit.support(), Vec::from_iter((5..16_000).step_by(16)));
    }
}

fn a_small_regression<T: Scalar>() {
    let cosine = |t: usize, f: usize| (PI * (t as f64 + 0.5) * f as f64 / 32.0).cos();
    for (columns, offset, support) in [(12, 0.0, &[1, 3][..]), (24, 0.0, &[1, 3]), (24, 1000.0, &[0, 1, 3])] {
        let dict = Dictionary::new(DMatrix::from_fn(32, columns, |t, f| scalar::<T>(cosine(t, f)))).unwrap();
        let b: Vec<T> =
            (0..32).map(|t| scalar(cosine(t, 1) + cosine(t, 3) + ((t * t) as f64).cos() + offset)).collect();
        for selector in defaults().into_iter().chain([Box::new(SubspacePursuit) as _]) {
            for answer in through_every_interface(&selector, &dict, &b, Stop::Auto) {
                let case = format!("{selector:?} {columns} {offset} {}", answer.interface);
                assert_eq!((&answer.support[..], answer.termination), (support, Termination::NoiseReached), "{case}");
            }
        }
    }
}

/// Column 0 is nearly the sum of the next two, so it is picked first and then has nothing to add.
fn an_early_pick_that_later_ones_replace<T: Scalar>() {
    let mut rng = rng(92);
    let mut a = gaussian::<T>(60, 5, &mut rng);
    a.set_column(0, &(a.column(1) + a.column(2) + a.column(0) * scalar::<T>(0.5)));
    let b = a.column(1) + a.column(2) + gaussian::<T>(60, 1, &mut rng) * scalar::<T>(0.05);
    let dict = Dictionary::new(a).unwrap();
    assert_eq!(select(&dict, &b, Stop::Auto).unwrap().picks()[0], 0);
    for selector in refitting() {
        for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Auto) {
            assert_eq!(answer.support, [1, 2], "{selector:?} {}", answer.interface);
        }
    }
}

fn copies_of_a_snapshot_count_once<T: Scalar>() {
    let mut rng = rng(93);
    let (a, noise) = (gaussian::<T>(40, 90, &mut rng), gaussian::<T>(40, 2, &mut rng));
    let heard = a.select_columns(&[7, 30]) * dmatrix![1.0, -1.0; 1.0, 2.0].map(scalar::<T>) + noise * scalar::<T>(0.1);
    let dict = Dictionary::new(a).unwrap();
    for copies in [5, 300] {
        let signals = (&heard * gaussian::<T>(2, copies, &mut rng)).insert_columns(1, 9, T::zero());
        assert_eq!(Ormp::default().select_joint(&dict, &signals, Stop::Auto).unwrap().support(), [7, 30]);
    }
}

#[test]
fn noise_adds_an_atom_to_under_one_selection_in_a_hundred() {
    let mut rng = rng(94);
    for (rows, atoms, terms) in [(30, 5, 0), (30, 5, 4), (20, 30, 0), (200, 10, 9), (64, 128, 3)] {
        let a = gaussian::<f64>(rows, atoms, &mut rng);
        let signals = a.columns(0, terms) * DMatrix::repeat(terms, 2000, 6.0) + gaussian::<f64>(rows, 2000, &mut rng);
        let codes = Ormp::default().select_batch(&Dictionary::new(a).unwrap(), &signals, Stop::Auto).unwrap();
        let wrong = codes.iter().filter(|code| !code.support().iter().copied().eq(0..terms)).count();
        assert!(wrong < 20, "{rows}×{atoms}, {terms} terms: {wrong}");
    }
}

/// The margin that the docs advise keeps noise out, and still finds a weak tone in a long signal.
#[test]
fn the_advised_tolerance_finds_a_weak_tone() {
    let (mut rng, dict) = (rng(95), Dictionary::<Wide>::dft(4096, 4096).unwrap());
    let (tone, advised) = (dict.column(700).unwrap().scale(0.5), Stop::Tol(4096_f64.sqrt() + 1.2));
    let is_found = |noise: DMatrix<Wide>| select(&dict, &tone + noise, advised).unwrap().support() == [700];
    assert!((0..20).map(|_| gaussian(4096, 1, &mut rng)).map(is_found).filter(|&found| found).count() >= 19);
}
