//! Sparse matrices, views and operators, and the codes that come from them.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use basis_selection::nalgebra::DMatrixView;
use basis_selection::nalgebra_sparse::{CooMatrix, CscMatrix};

use super::{every_kind, scattered};
use crate::common::*;

for_all_scalars!(a_sparse_matrix_is_its_dense_twin);

fn a_sparse_matrix_is_its_dense_twin<T: Scalar>() {
    let mut rng = rng(1);
    let mut a = scattered::<T>(200, 340, 12, &mut rng);
    let b = sparse_signals(&a, 4, 1, &mut rng) + a.column(7) + gaussian::<T>(200, 1, &mut rng) * scalar::<T>(1e-3);
    a.column_mut(7).scale_mut(nalgebra::convert(if is_single::<T>() { 1e-25 } else { 1e200 }));
    a.column_mut(339).fill(T::zero());
    let (dense, sparse) = (Dictionary::new(a.clone()).unwrap(), Dictionary::from_csc(CscMatrix::from(&a)).unwrap());
    assert_eq!(sparse.to_matrix(), a);
    let observed: Vec<bool> = (0..200).map(|row| row % 5 > 0).collect();
    for selector in pursuits().into_iter().chain(refitting().pop()) {
        let stop = Stop::RelTol(0.01);
        let [ours, theirs] = [&sparse, &dense].map(|dict| {
            [selector.select(dict, b.column(0), stop), selector.select_masked(dict, b.column(0), &observed, stop)]
                .map(Result::unwrap)
        });
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!(ours.support() == theirs.support() && ours.support().contains(&7), "{selector:?}");
            let difference = ours.reconstruct(&sparse).unwrap() - theirs.reconstruct(&dense).unwrap();
            assert!(wide(200, difference.as_slice()).norm() < 1e3 * eps::<T>(), "{selector:?}");
        }
    }
}

/// As a dense matrix it would take 80 GB.
#[test]
fn a_huge_sparse_matrix_stays_sparse_under_groups_and_an_intercept() {
    let (mut rng, size) = (rng(2), 100_000);
    let mut entries = CooMatrix::new(size, size);
    (0..size).for_each(|row| entries.push(row, 0, 1.0));
    (4..4 * size).for_each(|entry| entries.push(rng.random_range(0..size), entry / 4, rng.random_range(0.5..2.0)));
    let dict = Dictionary::<f64>::from_csc(CscMatrix::from(&entries)).unwrap().with_fixed(&[0]).unwrap();
    let b = (dict.column(500).unwrap() - dict.column(501).unwrap() * 2.0).add_scalar(7.0);
    for (dict, budget) in [(dict.with_groups(&Vec::from_iter((0..size).map(|atom| atom / 2))).unwrap(), 1), (dict, 2)] {
        let fit = select(&dict, &b, Stop::Sparsity(budget)).unwrap();
        assert!(fit.support() == [0, 500, 501] && fit.residual_norm() < 1e-10, "{fit:?}");
    }
}

#[test]
fn a_bad_sparse_matrix_is_refused() {
    let mut a = CscMatrix::try_from_csc_data(900, 3, vec![0, 0, 1, 3], vec![4, 2, 700], vec![1.0; 3]).unwrap();
    a.values_mut()[2] = f64::NAN;
    assert_eq!(Dictionary::from_csc(a).unwrap_err(), Error::NotFinite { what: "dictionary", row: 700, column: 2 });
    assert!(matches!(Dictionary::<f64>::from_csc(CscMatrix::zeros(0, 3)), Err(Error::EmptyDictionary { .. })));
}

#[test]
fn a_product_that_overflows_is_refused() {
    let huge = Dictionary::new(dmatrix![1.0, 0.0; 0.0, 1e200]).unwrap();
    assert_eq!(
        Dictionary::product(&huge, &huge).unwrap_err(),
        Error::NotFinite { what: "dictionary", row: 1, column: 1 }
    );
}

#[test]
fn views_and_pointers_make_dictionaries() {
    let a = gaussian::<f64>(7, 37, &mut rng(3));
    let by_rows = a.transpose();
    let view = DMatrixView::from_slice_with_strides(by_rows.as_slice(), 7, 37, 37, 1);
    assert_eq!(Dictionary::from_view(&view).unwrap().to_matrix(), a);
    assert_eq!(Dictionary::from_view(&a.view((1, 2), (4, 5))).unwrap().to_matrix(), a.view((1, 2), (4, 5)));
    assert!(Dictionary::from_view(&a.rows(0, 0)).is_err());
    let boxed: Box<dyn Operator<f64>> = Box::new(Opaque(a.clone()));
    assert_eq!(Dictionary::from_operator(boxed).unwrap().to_matrix(), a);
    assert_eq!(Dictionary::from_operator(Arc::new(Opaque(a.clone()))).unwrap().to_matrix(), a);
}

#[test]
fn codes_convert_and_compare_by_their_contents() {
    let mut rng = rng(4);
    let a = scattered::<f64>(200, 340, 12, &mut rng);
    let ([dict, ..], signals) = (every_kind(&a), sparse_signals(&a, 3, 150, &mut rng));
    let codes = Ormp::default().select_batch(&dict, &signals, Stop::Tol(0.0)).unwrap();
    assert_eq!(DMatrix::from(&codes.to_csc()), codes.to_dense());
    assert!((codes.get(149).unwrap().reconstruct(&dict).unwrap() - signals.column(149)).norm() < 1e-12);
    assert_ne!(codes, Ormp::default().select_batch(&dict, &signals, Stop::Sparsity(2)).unwrap());

    let zeros = DMatrix::zeros(200, 2);
    assert_eq!(
        Ormp::default().select_batch(&dict, &zeros, Stop::Auto),
        Focuss::default().select_batch(&dict, &zeros, Stop::Auto)
    );
}

#[test]
fn snapshots_are_limited_only_as_they_are_solved() {
    let dict = Dictionary::<f64>::dct(8, 8000).unwrap();
    let amplitudes = DMatrix::from_fn(1, 80_000, |_, j| (j as f64).sin());
    let fit =
        Ormp::default().select_joint(&dict, &(dict.column(2000).unwrap() * amplitudes), Stop::Sparsity(2)).unwrap();
    assert_eq!(fit.support(), [2000]);
}

/// The identity, until one of its two products has been called too often.
struct Failing {
    in_adjoint: bool,
    calls_left: AtomicUsize,
}

impl Failing {
    fn copy(&self, is_adjoint: bool, from: &[f64], to: &mut [f64]) {
        to.copy_from_slice(from);
        if is_adjoint == self.in_adjoint
            && self.calls_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err()
        {
            to[17] = f64::NAN;
        }
    }
}

impl Operator<f64> for Failing {
    fn shape(&self) -> (usize, usize) {
        (300, 300)
    }
    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.copy(false, x, y);
    }
    fn adjoint(&self, y: &[f64], x: &mut [f64]) {
        self.copy(true, y, x);
    }
    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        (0..300).map(|row| f64::from(observed.is_none_or(|observed| observed[row]))).collect()
    }
}

#[test]
fn an_operator_that_turns_to_nan_is_named() {
    let b = DMatrix::from_fn(300, 2, |t, _| if t % 30 == 0 { 1.0 + t as f64 } else { 0.0 });
    for (in_adjoint, name) in [(false, "`apply`"), (true, "`adjoint`")] {
        for selector in all_selectors() {
            let operator = Arc::new(Failing { in_adjoint, calls_left: AtomicUsize::new(usize::MAX) });
            let dict = Dictionary::from_operator(operator.clone()).unwrap();
            let stop = Stop::RelTol(1e-6);
            // The first call also looks for twins. The second says how many products a solve takes.
            let mut calls = 0;
            for _ in 0..2 {
                let before = operator.calls_left.load(Relaxed);
                selector.select(&dict, b.column(0), stop).unwrap();
                calls = before - operator.calls_left.load(Relaxed);
            }
            // Plain FOCUSS writes the columns out, and so needs no adjoint.
            if calls == 0 && in_adjoint && format!("{selector:?}").contains("Focuss") {
                continue;
            }
            operator.calls_left.store(calls / 2, Relaxed);
            let errors = [
                selector.select(&dict, b.column(0), stop).unwrap_err(),
                selector.select_batch(&dict, &b, stop).unwrap_err(),
                selector.select_masked(&dict, b.column(0), &[true; 300], stop).unwrap_err(),
                selector.select(&dict.with_fixed(&[1]).unwrap(), b.column(0), stop).unwrap_err(),
            ];
            assert!(errors.iter().all(|error| error.to_string().contains(name)), "{selector:?}: {errors:?}");
            // The fault leaves nothing behind.
            operator.calls_left.store(usize::MAX, Relaxed);
            assert_eq!(select(&dict, b.column(0), stop).unwrap().support().len(), 10);
        }
    }
}
