//! Groups and fixed columns against least squares on the caller's own columns.

use super::{every_kind, least_squares, scattered};
use crate::common::*;

for_all_scalars!(
    fixed_columns_are_the_projected_problem,
    dependent_fixed_columns_are_passed_over,
    planted_groups_on_every_kind,
    rotations_and_scales_do_not_matter,
    a_mask_reduces_the_observed_rows,
);

fn with_intercept<T: Scalar>(mut a: DMatrix<T>) -> DMatrix<T> {
    a.column_mut(0).fill(T::one());
    a
}

fn fixed_columns_are_the_projected_problem<T: Scalar>() {
    let mut rng = rng(1);
    let a = with_intercept(gaussian::<T>(30, 12, &mut rng).add_scalar(scalar(20.0)));
    let b = a.column(3) * scalar::<T>(2.0) - a.column(7) + gaussian::<T>(30, 1, &mut rng) * scalar::<T>(0.1);
    let centred = |x: &DMatrix<T>| DMatrix::from_fn(30, x.ncols(), |i, j| x[(i, j)] - x.column(j).sum() / scalar(30.0));
    let (dict, plain) =
        (Dictionary::new(a.clone()).unwrap().with_fixed(&[0]).unwrap(), Dictionary::new(centred(&a)).unwrap());
    let rest = centred(&DMatrix::from_column_slice(30, 1, b.as_slice()));
    for selector in all_selectors() {
        for budget in [0, 1, 2] {
            let expected = selector.select(&plain, rest.column(0), Stop::Sparsity(budget)).unwrap();
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Sparsity(budget)) {
                let (case, residual) =
                    (format!("{selector:?}: {answer:?}"), wide(30, b.as_slice()) - wide_matrix(&a) * &answer.x);
                assert_eq!((answer.support[0], &answer.support[1..]), (0, expected.support()), "{case}");
                assert_eq!(answer.termination, expected.termination(), "{case}");
                assert!((answer.residual - expected.residual_norm()).abs() < 1e4 * eps::<T>(), "{case}");
                assert!(
                    (answer.residual - residual.norm()).abs() + residual.sum().norm() / 30.0 < 1e3 * eps::<T>(),
                    "{case}"
                );
            }
        }
        // The offset alone is within 20% of the caller's signal.
        let fit = selector.select(&dict, &b, Stop::RelTol(0.2)).unwrap();
        assert_eq!((fit.support(), fit.termination()), (&[0][..], Termination::ToleranceMet), "{selector:?}");
    }
}

fn dependent_fixed_columns_are_passed_over<T: Scalar>() {
    let mut a = with_intercept(gaussian::<T>(16, 9, &mut rng(2)));
    a.set_column(4, &(a.column(0) * scalar::<T>(0.3) - a.column(2)));
    a.set_column(5, &(a.column(2) * scalar::<T>(1.7) + a.column(0)));
    a.column_mut(8).fill(T::zero());
    let dict = Dictionary::new(a.clone()).unwrap().with_fixed(&[8, 4, 2, 0, 2]).unwrap();
    assert_eq!(dict.fixed_columns(), [0, 2, 4, 8]);
    for selector in all_selectors() {
        for (b, support) in [(a.column(5) * scalar::<T>(1e3), &[0, 2][..]), (a.column(5) + a.column(6), &[0, 2, 6])] {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Tol(0.0)) {
                assert_eq!(
                    (&answer.support[..], answer.termination),
                    (support, Termination::ToleranceMet),
                    "{selector:?}"
                );
            }
        }
        let all = Dictionary::new(a.rows(0, 3).into_owned()).unwrap().with_fixed(&[0, 1, 2, 3]).unwrap();
        let fit = selector.select(&all, [T::one(), T::zero(), T::one()], Stop::Auto).unwrap();
        assert_eq!((fit.support(), fit.termination()), (&[0, 1, 2][..], Termination::ExactFit), "{selector:?}");
    }
}

/// Groups of one to three columns that lie apart, with labels of any size.
fn labels(count: usize) -> Vec<usize> {
    (0..count).map(|atom| (atom % (2 * count / 5)).wrapping_mul(usize::MAX / 7)).collect()
}

fn planted_groups_on_every_kind<T: Scalar>() {
    let (mut rng, rows, count) = (rng(3), 220, 300);
    let mut a = with_intercept(scattered::<T>(rows, count, 30, &mut rng));
    // Group 5 has rank two, and the columns of group 70 are far from orthogonal.
    a.set_column(245, &(a.column(5) - a.column(125) * scalar::<T>(0.5)));
    a.set_column(190, &(a.column(70) + a.column(190) * scalar::<T>(0.1)));
    for (fixed, planted) in [(&[][..], &[5, 70, 125, 190, 245][..]), (&[0], &[0, 5, 70, 125, 190, 245])] {
        let b = a.select_columns(planted) * gaussian::<T>(planted.len(), 1, &mut rng).map(|x| x + x.signum());
        let expected = least_squares(&wide_matrix(&a.select_columns(planted)), &wide_matrix(&b), 1e-3);
        for dict in every_kind(&a) {
            let dict = dict.with_fixed(fixed).unwrap().with_groups(&labels(count)).unwrap();
            for selector in refitting().into_iter().take(2) {
                for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::Tol(0.0).at_most(2)) {
                    let case = format!("{selector:?}, {dict:?}, {}", answer.interface);
                    assert_eq!(
                        (&answer.support[..], answer.termination),
                        (planted, Termination::ToleranceMet),
                        "{case}"
                    );
                    assert!((answer.x.select_rows(planted) - &expected).norm() < 2e3 * eps::<T>(), "{case}");
                }
            }
        }
    }
}

fn rotations_and_scales_do_not_matter<T: Scalar>() {
    let mut rng = rng(4);
    let (a, labels) = (gaussian::<T>(24, 30, &mut rng), Vec::from_iter((0..30).map(|atom| atom / 3)));
    let b = a.columns(6, 6) * gaussian::<T>(6, 1, &mut rng) + gaussian::<T>(24, 1, &mut rng) * scalar::<T>(0.05);
    let mut turned = a.clone();
    for group in 0..10 {
        let scale = if is_single::<T>() { 1e4_f64 } else { 1e40 }.powi(group as i32 % 5 - 2);
        let rotated = a.columns(3 * group, 3) * gaussian::<T>(3, 3, &mut rng).qr().q() * scalar::<T>(scale);
        turned.columns_mut(3 * group, 3).copy_from(&rotated);
    }
    let [first, second] = [a, turned].map(|a| Dictionary::new(a).unwrap().with_groups(&labels).unwrap());
    for selector in refitting().into_iter().take(2) {
        for stop in [Stop::Sparsity(3), Stop::Auto] {
            let (ours, theirs) = (
                selector.select(&first, b.column(0), stop).unwrap(),
                selector.select(&second, b.column(0), stop).unwrap(),
            );
            assert_eq!(ours.support(), theirs.support(), "{selector:?}");
            assert!(ours.support().contains(&6) && ours.support().contains(&11), "{selector:?}");
            let difference = ours.reconstruct(&first).unwrap() - theirs.reconstruct(&second).unwrap();
            assert!(wide(24, difference.as_slice()).norm() < 1e3 * eps::<T>(), "{selector:?}");
        }
    }
}

fn a_mask_reduces_the_observed_rows<T: Scalar>() {
    let (mut rng, rows, count) = (rng(5), 220, 300);
    let a = with_intercept(scattered::<T>(rows, count, 40, &mut rng));
    let b = sparse_signals(&a, 3, 1, &mut rng).add_scalar(scalar(5.0))
        + gaussian::<T>(rows, 1, &mut rng) * scalar::<T>(0.02);
    let observed: Vec<bool> = (0..rows).map(|_| rng.random_bool(0.6)).collect();
    let seen: Vec<usize> = (0..rows).filter(|&row| observed[row]).collect();
    let structured = |dict: Dictionary<T>| dict.with_groups(&labels(count)).unwrap().with_fixed(&[0, 1]).unwrap();
    let smaller = structured(Dictionary::new(a.select_rows(&seen)).unwrap());
    let expected = select(&smaller, b.select_rows(&seen).column(0), Stop::Sparsity(4)).unwrap();
    for dict in every_kind(&a).map(structured) {
        let fit = Ormp::default().select_masked(&dict, b.column(0), &observed, Stop::Sparsity(4)).unwrap();
        assert_eq!(fit.support(), expected.support(), "{dict:?}");
        assert!(wide(count, (fit.to_dense() - expected.to_dense()).as_slice()).norm() < 1e3 * eps::<T>(), "{dict:?}");
        let nothing = Ormp::default().select_masked(&dict, b.column(0), &vec![false; rows], Stop::Auto).unwrap();
        assert!(nothing.support().is_empty());
    }
}

/// The levels of a factor add up to the intercept, so the projected group loses a dimension.
#[test]
fn a_factor_beside_an_intercept() {
    let a = DMatrix::from_fn(40, 8, |i, j| f64::from(j == 0 || j == 1 + i % 4 || j == 5 + i % 3));
    let dict = Dictionary::new(a).unwrap().with_fixed(&[0]).unwrap().with_groups(&[9, 1, 1, 1, 1, 2, 2, 2]).unwrap();
    let b = DVector::from_fn(40, |i, _| 10.0 + [3.0, -1.0, 0.5, -2.5][i % 4]);
    let fit = select(&dict, &b, Stop::Tol(0.0)).unwrap();
    assert!((fit.to_dense() - dvector![10.0, 3.0, -1.0, 0.5, -2.5, 0.0, 0.0, 0.0]).norm() < 1e-12, "{fit:?}");
}

/// A cosine and its sine, for each frequency of each frame.
fn phases(dict: &Dictionary<f64>, window: usize) -> Vec<usize> {
    (0..dict.atom_count()).map(|atom| atom / window * window + (atom % window).min(window - atom % window)).collect()
}

#[test]
fn pairs_on_an_operator_are_those_of_its_matrix() {
    let gabor = Dictionary::<f64>::gabor(200, 32, 8).unwrap();
    let (labels, b) =
        (phases(&gabor, 32), DVector::from_fn(200, |t, _| (0.02 * (t * t) as f64 + 1.0).cos() / (1 + t / 20) as f64));
    let (free, dense) = (
        gabor.with_groups(&labels).unwrap(),
        Dictionary::new(gabor.to_matrix()).unwrap().with_groups(&labels).unwrap(),
    );
    for selector in pursuits() {
        let [ours, theirs] = [&free, &dense].map(|dict| selector.select(dict, &b, Stop::Sparsity(12)).unwrap());
        assert_eq!(ours.support(), theirs.support(), "{selector:?}");
        assert!(ours.support()[0] < 64, "two frames are cut off, so their pairs are not orthogonal");
        assert!((ours.to_dense() - theirs.to_dense()).norm() < 1e-9, "{selector:?}");
    }
}

/// Neighbours on a fine grid are far from orthogonal, and their products have a closed form.
fn groups_of_a_transform_are_those_of_its_matrix<T: Scalar>(transform: Dictionary<T>) {
    let (mut rng, labels) = (rng(6), Vec::from_iter((0..700).map(|atom| atom / 2)));
    let dicts =
        [Dictionary::new(transform.to_matrix()).unwrap(), transform].map(|dict| dict.with_groups(&labels).unwrap());
    let b = dicts[0].apply(DVector::from_fn(700, |j, _| scalar(f64::from(j % 231 == 5 || j == 694)))).unwrap();
    for share in [1.0, 0.7] {
        let observed: Vec<bool> = (0..200).map(|_| rng.random_bool(share)).collect();
        let [theirs, ours] =
            dicts.each_ref().map(|dict| Mmp::default().select_masked(dict, &b, &observed, Stop::Sparsity(4)).unwrap());
        assert_eq!(ours.support(), theirs.support());
        assert!(wide(700, (ours.to_dense() - theirs.to_dense()).as_slice()).norm() < 1e-9);
    }
}

#[test]
fn groups_of_a_dct() {
    groups_of_a_transform_are_those_of_its_matrix(Dictionary::<f64>::dct(200, 700).unwrap());
}

#[test]
fn groups_of_a_dft() {
    groups_of_a_transform_are_those_of_its_matrix(Dictionary::<Wide>::dft(200, 700).unwrap());
}

#[test]
fn a_union_keeps_groups_and_fixed_columns() {
    let part = Dictionary::<f64>::dct(8, 4).unwrap();
    let parts =
        [part.with_groups(&[7, 3, 7, 3]).unwrap(), part.with_fixed(&[1]).unwrap(), part.with_groups(&[7; 4]).unwrap()];
    let union = Dictionary::union(&parts).unwrap();
    assert_eq!(union.group_labels().unwrap(), [0, 1, 0, 1, 2, 3, 4, 5, 6, 6, 6, 6]);
    assert_eq!(union.fixed_columns(), [5]);
}

#[test]
fn bad_labels_and_indices_are_named() {
    let dict = Dictionary::<f64>::identity(3000).unwrap();
    let message = |result: Result<Dictionary<f64>, Error>| result.unwrap_err().to_string();
    assert!(message(dict.with_groups(&[0, 1])).contains("group labels, 1×2"));
    assert!(message(dict.with_groups(&[4; 3000])).contains("3000 for label 4"));
    assert!(message(dict.with_fixed(&[1, 3000])).contains("3000 at position 1"));
}
