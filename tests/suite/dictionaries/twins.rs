//! Atoms that are multiples of each other count as one, the first.

use super::{every_kind, scattered};
use crate::common::*;

for_all_scalars!(scaled_twins, twins_of_every_kind, twins_on_the_observed_rows, twin_groups);

fn with_multiples<T: Scalar>(h: &DMatrix<T>, factor: T) -> DMatrix<T> {
    DMatrix::from_fn(h.nrows(), 2 * h.ncols(), |i, j| {
        h[(i, j % h.ncols())] * if j < h.ncols() { T::one() } else { factor }
    })
}

fn scaled_twins<T: Scalar>() {
    let h = DMatrix::from_fn(64, 100, |i, j| scalar::<T>((((100 * i + j) * (100 * i + j)) as f64).sin()));
    let b = h.column(3) + h.column(40) * scalar::<T>(0.8) + h.column(77) * scalar::<T>(0.6);
    for factor in [scalar(2.54), gaussian::<T>(1, 1, &mut rng(1))[0]] {
        let dict = Dictionary::new(with_multiples(&h, factor)).unwrap();
        for selector in all_selectors() {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::RelTol(1e-5)) {
                assert_eq!(answer.support, [3, 40, 77], "{selector:?}, {}", answer.interface);
            }
        }
    }
}

fn twins_of_every_kind<T: Scalar>() {
    let mut rng = rng(2);
    let h = scattered::<T>(150, 250, 20, &mut rng);
    let signals = sparse_signals(&h, 4, 6, &mut rng);
    for selector in pursuits() {
        let expected =
            selector.select_batch(&Dictionary::new(h.clone()).unwrap(), &signals, Stop::Sparsity(4)).unwrap();
        for dict in every_kind(&with_multiples(&h, scalar(-0.37))) {
            let codes = selector.select_batch(&dict, &signals, Stop::Sparsity(4)).unwrap();
            assert!(codes.iter().zip(&expected).all(|(ours, theirs)| ours.support() == theirs.support()), "{dict:?}");
        }
    }
}

/// The later atoms differ from their twins only in a hidden row.
fn twins_on_the_observed_rows<T: Scalar>() {
    let mut rng = rng(3);
    let h = gaussian::<T>(33, 40, &mut rng);
    let (mut a, signals) = (with_multiples(&h, scalar(2.54)), sparse_signals(&h, 3, 12, &mut rng));
    a.set_row(9, &gaussian::<T>(1, 80, &mut rng).row(0));
    let (dict, observed) = (Dictionary::new(a).unwrap(), DMatrix::from_fn(33, 12, |row, _| row != 9));
    for selector in all_selectors() {
        let codes = selector.select_masked_batch(&dict, &signals, &observed, Stop::RelTol(1e-4)).unwrap();
        assert!(codes.iter().all(|code| code.support().last().unwrap() < &40), "{selector:?}");
    }
}

fn twin_groups<T: Scalar>() {
    let mut rng = rng(4);
    let mut a = gaussian::<T>(30, 40, &mut rng);
    for pair in 0..10 {
        let mixed = a.columns(2 * pair, 2) * dmatrix![1.0, 0.5; -0.7, 2.0].map(scalar::<T>);
        a.columns_mut(20 + 2 * pair, 2).copy_from(&mixed);
    }
    let signals = sparse_signals(&a, 3, 10, &mut rng);
    let dict = Dictionary::new(a).unwrap().with_groups(&Vec::from_iter((0..40).map(|atom| atom / 2))).unwrap();
    let codes = Ormp::default().select_batch(&dict, &signals, Stop::Sparsity(3)).unwrap();
    assert!(codes.iter().all(|code| code.support().last().unwrap() < &20));
}

#[test]
fn the_first_call_is_like_the_later_ones() {
    let mut rng = rng(5);
    for (rows, count) in [(12, 20), (8, 9000), (300, 400)] {
        let h = gaussian::<f64>(rows, count, &mut rng);
        let (a, signals) = (with_multiples(&h, 2.54), gaussian::<f64>(rows, 3, &mut rng));
        for (selector, b) in pursuits().iter().zip(signals.column_iter()) {
            let dict = Dictionary::new(a.clone()).unwrap();
            let [first, second] = [(); 2].map(|()| selector.select(&dict, b, Stop::Sparsity(5)).unwrap());
            assert!(first == second && first.picks().iter().all(|&atom| atom < count), "{selector:?}, {rows}");
        }
    }
}

#[test]
fn a_union_of_nested_transforms() {
    let dict =
        Dictionary::<f64>::union(&[Dictionary::dct(512, 512).unwrap(), Dictionary::dct(512, 1024).unwrap()]).unwrap();
    let b = dict.column(3).unwrap() + dict.column(40).unwrap() * 0.8 + dict.column(77).unwrap() * 0.6;
    for selector in pursuits() {
        assert_eq!(selector.select(&dict, &b, Stop::RelTol(1e-6)).unwrap().support(), [3, 40, 77], "{selector:?}");
    }
}

#[test]
fn opposite_atoms_differ_if_coefficients_have_a_sign() {
    let dict = Dictionary::new(dmatrix![1.0, -2.54, 0.3; 2.0, -5.08, 0.6]).unwrap();
    let support =
        |b: [f64; 2]| Mmp::default().non_negative().select(&dict, b, Stop::Tol(0.0)).unwrap().support().to_vec();
    assert_eq!((support([-1.0, -2.0]), support([0.7, 1.4])), (vec![1], vec![0]));
}
