//! Groups, fixed columns, sparse matrices, twins, gaps and faulty operators.

mod faint;
mod kinds;
mod reduction;
#[cfg(feature = "serde")]
mod saved;
mod twins;

use basis_selection::nalgebra_sparse::CscMatrix;

use crate::common::*;

/// A matrix with this many Gaussian entries in each column, or a few less.
fn scattered<T: Scalar>(rows: usize, columns: usize, entries: usize, rng: &mut Generator) -> DMatrix<T> {
    let (values, mut a) = (gaussian::<T>(entries, columns, rng), DMatrix::zeros(rows, columns));
    for (index, &value) in values.iter().enumerate() {
        a[(rng.random_range(0..rows), index / entries)] = value;
    }
    a
}

/// The same columns, kept dense, sparse and matrix-free. They must be too many to be stored anyway.
fn every_kind<T: Scalar>(a: &DMatrix<T>) -> [Dictionary<T>; 3] {
    let kinds = [
        Dictionary::new(a.clone()),
        Dictionary::from_csc(CscMatrix::from(a)),
        Dictionary::from_operator(Opaque(a.clone())),
    ];
    let kinds = kinds.map(Result::unwrap);
    assert!(kinds[1..].iter().all(|dict| format!("{dict:?}").contains("matrix_free: true")));
    kinds
}

/// The shortest least-squares solution, by the singular value decomposition.
fn least_squares(a: &DMatrix<Wide>, b: &DMatrix<Wide>, cutoff: f64) -> DMatrix<Wide> {
    a.clone().svd(true, true).solve(b, cutoff).unwrap()
}
