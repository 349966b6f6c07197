//! Atoms inside a gap, and nearly silent directions of a group.

use crate::common::*;

for_all_scalars!(noise_is_not_fitted_from_inside_a_gap, a_nearly_silent_direction_gets_no_huge_coefficient);

fn bump_dictionary<T: Scalar>() -> (DMatrix<T>, Vec<bool>) {
    let a = DMatrix::from_fn(200, 200, |t, j| scalar((-((t as f64 - j as f64) / 4.0).powi(2)).exp()));
    (a, (0..200).map(|t| !(80..120).contains(&t)).collect())
}

fn peak<T: Scalar>(x: &[T]) -> f64 {
    x.iter().map(|&x| widen(x).norm()).fold(0.0, f64::max)
}

fn noise_is_not_fitted_from_inside_a_gap<T: Scalar>() {
    let (a, observed) = bump_dictionary::<T>();
    let mut signals = gaussian::<T>(200, 48, &mut rng(1)) * scalar::<T>(0.015);
    signals.set_column(0, &DVector::from_fn(200, |t, _| scalar(0.02 * (12.0 * (t * t) as f64).cos())));
    signals.column_iter_mut().for_each(|mut b| b += a.column(30) + a.column(170));
    let (dict, masks) = (Dictionary::new(a).unwrap(), DMatrix::from_fn(200, 48, |t, _| observed[t]));
    let searches: [Box<dyn BasisSelector>; 2] =
        [Box::new(Focuss::default().restarts(1)), Box::new(RegularizedFocuss::default().restarts(1))];
    for (index, selector) in pursuits().into_iter().chain(searches).enumerate() {
        // The searches take seconds on complex atoms.
        if index >= 3 && parts::<T>() == 2 {
            continue;
        }
        let count = if index < 3 { 48 / parts::<T>().pow(3) } else { 1 };
        let (signals, masks) = (signals.columns(0, count), masks.columns(0, count).into_owned());
        for stop in [Stop::Sparsity(10), Stop::Sparsity(25)] {
            let codes = selector.select_masked_batch(&dict, &signals, &masks, stop).unwrap();
            let single = selector.select_masked(&dict, signals.column(0), &observed, stop).unwrap();
            let fill = peak(codes.reconstruct(&dict).unwrap().as_slice())
                .max(peak(single.reconstruct(&dict).unwrap().as_slice()));
            assert!(fill < 2.0 * peak(signals.into_owned().as_slice()), "{selector:?}, {stop:?}: {fill:e}");
            assert!(codes.iter().all(|code| code.residual_norm() < 0.25), "{selector:?}");
        }
    }
}

#[test]
fn a_real_atom_inside_a_gap_is_kept() {
    let ((a, observed), mut rng) = (bump_dictionary::<f64>(), rng(2));
    let dict = Dictionary::new(a.clone()).unwrap();
    for _ in 0..10 {
        let b = a.column(30) + a.column(85) * 30.0 + gaussian::<f64>(200, 1, &mut rng) * 1e-4;
        let fit = Ormp::default().select_masked(&dict, &b, &observed, Stop::Sparsity(2)).unwrap();
        assert!(fit.support() == [30, 85] && (fit.coefficients()[1] - 30.0).abs() < 0.01, "{fit:?}");
    }
}

fn a_nearly_silent_direction_gets_no_huge_coefficient<T: Scalar>() {
    let (mut rng, labels) = (rng(3), Vec::from_iter((0..36).map(|atom| atom / 3)));
    for weakness in [0.0, 1e-12, 1e-7, 1e-5, 1e-4, 1e-3] {
        let mut a = gaussian::<T>(40, 36, &mut rng);
        let clean = a.columns(6, 2).column_sum() - a.columns(21, 2).column_sum();
        for group in 0..12 {
            a.column_mut(3 * group + 2).scale_mut(nalgebra::convert(weakness));
            let rotated = a.columns(3 * group, 3) * gaussian::<T>(3, 3, &mut rng).qr().q();
            a.columns_mut(3 * group, 3).copy_from(&rotated);
        }
        let dict = Dictionary::new(a).unwrap().with_groups(&labels).unwrap();
        let b = clean + gaussian::<T>(40, 1, &mut rng) * scalar::<T>(0.1);
        for selector in refitting().into_iter().take(2) {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Sparsity(2)) {
                assert_eq!(answer.support, [6, 7, 8, 21, 22, 23], "{selector:?}");
                assert!(answer.x.norm() < 4.0, "{selector:?}, {weakness:e}: {answer:?}");
            }
        }
    }
}

#[test]
fn a_weak_direction_that_the_signal_needs_is_used() {
    let mut rng = rng(4);
    let mut a = gaussian::<f64>(40, 12, &mut rng);
    let b = a.columns(3, 3).column_sum() + gaussian::<f64>(40, 1, &mut rng) * 0.01;
    a.column_mut(4).scale_mut(1e-4);
    let dict = Dictionary::new(a).unwrap().with_groups(&Vec::from_iter((0..12).map(|atom| atom / 3))).unwrap();
    let fit = select(&dict, &b, Stop::Auto).unwrap();
    assert!(fit.support() == [3, 4, 5] && (fit.coefficients()[1] / 1e4 - 1.0).abs() < 0.01, "{fit:?}");
}
