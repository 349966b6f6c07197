//! Hostile numbers, matrices, dictionaries, stops and selectors.

use basis_selection::nalgebra_sparse::CscMatrix;
use basis_selection::rand::seq::IndexedRandom;

use crate::common::*;

pub fn one_of<V: Copy>(rng: &mut Generator, values: &[V]) -> V {
    *values.choose(rng).unwrap()
}

pub fn size(rng: &mut Generator) -> usize {
    if rng.random_bool(0.02) { one_of(rng, &[0, 17, 33, 40]) } else { rng.random_range(1..9) }
}

pub fn count(rng: &mut Generator) -> usize {
    one_of(rng, &[0, 1, 1, 2, 2, 3, 3, 5, 9, 1 << 40, usize::MAX])
}

pub fn number(rng: &mut Generator) -> f64 {
    let odd = [-1.0, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 1e-300, 1e300];
    if rng.random_bool(0.1) { one_of(rng, &odd) } else { one_of(rng, &[0.0, 1e-15, 1e-7, 0.01, 0.3, 1.0, 7.0]) }
}

pub fn scale<T: Scalar>(rng: &mut Generator) -> T {
    let extremes: &[f64] = if is_single::<T>() {
        &[1e-44, 1e-38, 1e-20, 1e-6, 1e6, 1e20, 5e37]
    } else {
        &[1e-322, 1e-308, 1e-200, 1e-30, 1e30, 1e200, 3e307]
    };
    scalar(one_of(rng, extremes))
}

pub fn matrix<T: Scalar>(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<T> {
    if rows * columns == 0 {
        return DMatrix::zeros(rows, columns);
    }
    let mut matrix = gaussian::<T>(rows, columns, rng);
    for _ in 0..rng.random_range(0..4) {
        let (row, column, other) =
            (rng.random_range(0..rows), rng.random_range(0..columns), rng.random_range(0..columns));
        match rng.random_range(0..21) {
            0..3 => matrix.column_mut(column).fill(T::zero()),
            3..6 => matrix.set_column(column, &matrix.column(other).into_owned()),
            6..9 => matrix.set_column(
                column,
                &(matrix.column(other) + matrix.column(column) * scalar::<T>(one_of(rng, &[1e-3, 1e-6, 1e-9, 1e-14]))),
            ),
            9..11 => matrix.set_column(column, &(matrix.column(column) * scale::<T>(rng))),
            11..13 => matrix.set_row(row, &(matrix.row(row) * scale::<T>(rng))),
            13..15 => matrix *= scale::<T>(rng),
            15..18 => matrix = matrix.map(|x| x.round()),
            18 => matrix.row_mut(row).fill(T::zero()),
            19 => matrix[(row, column)] = scale(rng),
            _ => matrix[(row, column)] = scalar(one_of(rng, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])),
        }
    }
    matrix
}

/// `len` indices below `end`, but now and then one that is not.
pub fn indices(len: usize, end: usize, rng: &mut Generator) -> Vec<usize> {
    (0..len).map(|_| if rng.random_bool(0.01) { count(rng) } else { rng.random_range(0..end.max(1)) }).collect()
}

pub fn dictionary<T: Scalar>(rows: usize, rng: &mut Generator) -> Result<Dictionary<T>, Error> {
    let wavelet =
        one_of(rng, &[Wavelet::Haar, Wavelet::Daubechies(3), Wavelet::Daubechies(0), Wavelet::Daubechies(10)]);
    match rng.random_range(0..24) {
        0 => Dictionary::dct(rows, count(rng)),
        1 => Dictionary::gabor(rows, count(rng), count(rng)),
        2 => Dictionary::dct_2d((rows, 1), (count(rng), count(rng))),
        3 => Dictionary::from_operator(Opaque(matrix(rows, size(rng), rng))),
        4 => Dictionary::union(&[dictionary(rows, rng)?, Dictionary::identity(rows)?]),
        5 => Dictionary::convolution(rows, &matrix(size(rng).min(rows + 1), size(rng).min(3), rng)),
        6 => Dictionary::wavelets_2d((rows.div_ceil(2), 2), wavelet, count(rng)),
        7 => Dictionary::sampled_fourier_2d(
            (count(rng), 2),
            &indices(rows / 2, 2, rng).into_iter().zip((0..2).cycle()).collect::<Vec<_>>(),
        ),
        8 => product(rows, rng),
        9..12 => Dictionary::from_csc(sparse(&matrix(rows, size(rng), rng), 0.5, rng)),
        12 => Dictionary::from_view(&matrix(rows + 1, size(rng), rng).rows(1, rows)),
        _ => Dictionary::new(matrix(rows, size(rng), rng)),
    }
}

/// The checks need the product's own entries, so the factors must keep those within the scalar's range.
fn product<T: Scalar>(rows: usize, rng: &mut Generator) -> Result<Dictionary<T>, Error> {
    let left = dictionary::<T>(rows, rng)?;
    let right = dictionary::<T>(left.atom_count(), rng)?;
    let product = Dictionary::product(&left, &right)?;
    let limit = if is_single::<T>() { 1e16 } else { 1e140 };
    let is_moderate = |factor: &Dictionary<T>| {
        factor.to_matrix().iter().all(|&x| x == T::zero() || (1.0 / limit..limit).contains(&widen(x).norm()))
    };
    Ok(if is_moderate(&left) && is_moderate(&right) { product } else { left })
}

/// About this share of the entries.
pub fn sparse<T: Scalar>(a: &DMatrix<T>, share: f64, rng: &mut Generator) -> CscMatrix<T> {
    CscMatrix::from(&a.map(|entry| if rng.random_bool(share) { entry } else { T::zero() }))
}

pub fn stop(rng: &mut Generator) -> Stop {
    let (level, budget) = (number(rng), count(rng));
    let stop =
        one_of(rng, &[Stop::Tol(level), Stop::RelTol(level), Stop::Penalty(level), Stop::Sparsity(budget), Stop::Auto]);
    if rng.random_bool(0.3) { stop.at_most(count(rng)) } else { stop }
}

pub fn exponent(rng: &mut Generator) -> Lp {
    Lp(one_of(rng, &[1.0, 1.0, 0.5, 1e-9, 0.0, -1.0, -16.0, 2.0, f64::NAN]))
}

pub fn lasso(atoms: usize, rng: &mut Generator) -> Lasso {
    (0..rng.random_range(0..3)).fold(Lasso::default().max_iterations(2000), |lasso, _| match rng.random_range(0..7) {
        0 => lasso.weights((0..atoms).map(|_| number(rng)).collect::<Vec<_>>()),
        1 => lasso.ridge(number(rng)),
        2 => lasso.non_negative(),
        3 => lasso.refit(),
        4 => lasso.start(matrix::<f64>(atoms, 1, rng).as_slice()),
        5 => lasso.gap(number(rng)),
        _ => lasso.max_iterations(count(rng).min(100)),
    })
}

/// What can be asked of a selector beyond a true report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    /// The picks of these equations.
    Textbook(naive::Kind),
    /// At least as good a fit as the best single atom's.
    Greedy,
    /// No dependence on the scale of the signal.
    ScaleFree,
    Other,
}

pub fn selector(atoms: usize, rng: &mut Generator) -> (Class, AnySelector) {
    match rng.random_range(0..22) {
        0 => (Class::Greedy, Bmp::default().erased()),
        1 => (Class::ScaleFree, Bmp::default().max_iterations(count(rng).min(100)).erased()),
        2 => (Class::Textbook(naive::Kind::Mmp), Mmp::default().erased()),
        3 => (Class::ScaleFree, Mmp::default().non_negative().erased()),
        4 | 5 => (Class::Textbook(naive::Kind::Ormp), Ormp::default().erased()),
        6 => (Class::Greedy, Focuss::default().restarts(2).erased()),
        7 => (Class::Greedy, RegularizedFocuss::default().restarts(count(rng)).erased()),
        8 => (Class::ScaleFree, Focuss::basic().restarts(count(rng)).erased()),
        9 => (Class::Other, Focuss::minimizing(exponent(rng)).start(matrix::<f64>(atoms, 1, rng).as_slice()).erased()),
        10 => (Class::Other, RegularizedFocuss::map(exponent(rng), number(rng)).restarts(count(rng) % 2).erased()),
        11 => (Class::Other, RegularizedFocuss::map(ShannonEntropy, number(rng)).max_iterations(count(rng)).erased()),
        12 => (Class::ScaleFree, RegularizedFocuss::minimizing(exponent(rng)).max_iterations(50).erased()),
        13 => (Class::Other, RegularizedFocuss::default().start(matrix::<f64>(atoms, 1, rng).as_slice()).erased()),
        14 => (Class::ScaleFree, Focuss::default().non_negative().restarts(1).erased()),
        15 => (Class::ScaleFree, SparseBayes::default().erased()),
        16 => (Class::Greedy, SubspacePursuit.erased()),
        _ => (Class::Other, lasso(atoms, rng).erased()),
    }
}
