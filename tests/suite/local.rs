//! Convolution, and the solvers for short atoms against the same dictionary as a matrix.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::common::*;

fn ricker<T: Scalar>(len: usize) -> DMatrix<T> {
    let square = |t: usize| ((t as f64 - (len / 2) as f64) / 2.25).powi(2);
    DMatrix::from_fn(len, 1, |t, _| scalar((1.0 - square(t)) * (-square(t) / 2.0).exp()))
}

/// The definition of [`Dictionary::convolution`], entry by entry.
fn toeplitz<T: Scalar>(samples: usize, kernels: &DMatrix<T>) -> DMatrix<T> {
    let shifts = samples - kernels.nrows() + 1;
    let mut a = DMatrix::zeros(samples, shifts * kernels.ncols());
    for atom in 0..a.ncols() {
        a.view_mut((atom % shifts, atom), (kernels.nrows(), 1)).copy_from(&kernels.column(atom / shifts));
    }
    a
}

fn distance<T: Scalar>(x: &[T], y: &[T]) -> f64 {
    x.iter().zip(y).map(|(&x, &y)| widen(x - y).norm_sqr()).sum::<f64>().sqrt()
}

fn norm<T: Scalar>(x: &[T]) -> f64 {
    distance(x, &vec![T::zero(); x.len()])
}

/// Spikes with moduli from 0.5 to 2, among them the first and the last atom, and the norm of the noise.
fn planted<T: Scalar>(dict: &Dictionary<T>, count: usize, noise: f64, seed: u64) -> (Vec<T>, DVector<T>, f64) {
    let (mut rng, (rows, atoms)) = (rng(seed), dict.shape());
    let (mut x, mut b) = (vec![T::zero(); atoms], DVector::zeros(rows));
    let phases = gaussian::<T>(count + 2, 1, &mut rng);
    let places: Vec<usize> = (0..count).map(|_| rng.random_range(0..atoms)).chain([0, atoms - 1]).collect();
    for (&atom, phase) in places.iter().zip(&phases) {
        let amplitude = phase.signum() * scalar(rng.random_range(0.5..2.0));
        x[atom] += amplitude;
        b.iter_mut().zip(&dict.column(atom).unwrap()).for_each(|(b, &entry)| *b += amplitude * entry);
    }
    let (white, level) = (gaussian::<T>(rows, 1, &mut rng), noise * norm(b.as_slice()));
    (x, b + white.column(0) * scalar::<T>(level / norm(white.as_slice())), level)
}

/// Compares two selections of any one type.
macro_rules! assert_same {
    ($ours:expr, $theirs:expr, $case:expr) => {{
        let (ours, theirs) = ($ours.unwrap(), $theirs.unwrap());
        assert_eq!(ours.support(), theirs.support(), "{}", $case);
        assert_eq!(ours.termination(), theirs.termination(), "{}", $case);
        let (x, y) = (ours.to_dense(), theirs.to_dense());
        assert!(distance(x.as_slice(), y.as_slice()) <= eps::<T>().powf(0.4) * norm(y.as_slice()), "{}", $case);
        (ours, theirs)
    }};
}

fn convolution_is_its_definition<T: Scalar>() {
    // Direct sums, transforms, several blocks of either, and hardly any shift.
    for (samples, len, count) in [(9, 9, 2), (300, 1, 1), (300, 7, 3), (700, 150, 2), (1100, 100, 1), (640, 580, 2)] {
        let mut rng = rng(len as u64);
        let kernels = gaussian::<T>(len, count, &mut rng);
        let (dict, a) = (Dictionary::convolution(samples, &kernels).unwrap(), toeplitz(samples, &kernels));
        assert!(dict.to_matrix() == a);
        let y = gaussian::<T>(samples, 1, &mut rng).column(0).into_owned();
        let products: Vec<T> = a.column_iter().map(|column| column.dotc(&y)).collect();
        assert!(distance(dict.correlate(&y).unwrap().as_slice(), &products) <= 64.0 * eps::<T>() * norm(&products));
        // So many atoms that their sum is one product with A.
        let fit = Bmp::default().select(&dict, &y, Stop::Sparsity(30)).unwrap();
        let sum = (fit.support().iter().zip(fit.coefficients()))
            .fold(DVector::zeros(samples), |sum, (&atom, &x)| sum + a.column(atom) * x);
        assert!(
            distance(fit.reconstruct(&dict).unwrap().as_slice(), sum.as_slice())
                <= 64.0 * eps::<T>() * norm(sum.as_slice())
        );
    }
}

#[test]
fn bad_kernels_are_refused() {
    let message = |samples, kernels: DMatrix<f64>| Dictionary::convolution(samples, &kernels).unwrap_err().to_string();
    assert!(message(3, DMatrix::zeros(4, 1)).contains("kernels' length"));
    assert!(message(3, DMatrix::zeros(0, 1)).contains("kernels' length"));
    assert!(message(3, DMatrix::zeros(2, 0)).contains("at least one row and one atom"));
    assert!(message(9, dmatrix![1.0, 2.0; 3.0, f64::NAN]).contains("kernels at row 1, column 1"));
    assert!(message(usize::MAX, dmatrix![1.0, 2.0]).contains("the limit is"));
}

#[test]
fn kernels_may_have_any_scale() {
    let dict = Dictionary::<f64>::convolution(400, &dmatrix![1e300, 0.0, 1e-300; 2e300, 0.0, -3e-300]).unwrap();
    let b = dict.column(7).unwrap() * 1e-300 + dict.column(2 * 399 + 50).unwrap() * 1e300;
    let fit = select(&dict, &b, Stop::Tol(1e-9)).unwrap();
    assert_eq!(fit.support(), [7, 2 * 399 + 50]);
    assert!((fit.coefficients()[0] * 1e300 - 1.0).abs() + (fit.coefficients()[1] * 1e-300 - 1.0).abs() < 1e-12);
}

/// Short atoms of several kinds. The spikes of the second overlap from one end of the signal to the other.
fn dictionaries<T: Scalar>() -> Vec<(Dictionary<T>, usize)> {
    let random = |len, count| Dictionary::convolution(400, &gaussian::<T>(len, count, &mut rng(1))).unwrap();
    let mixed = [Dictionary::identity(300).unwrap(), Dictionary::gabor(300, 16, 8).unwrap()];
    let long = Dictionary::convolution(1000, &gaussian::<T>(110, 1, &mut rng(2))).unwrap();
    let wavelet = Dictionary::convolution(500, &ricker(25)).unwrap();
    vec![(wavelet, 10), (random(24, 2), 45), (Dictionary::union(&mixed).unwrap(), 12), (long, 20)]
}

fn pursuits_make_the_picks_of_the_matrix<T: Scalar>() {
    for (index, (dict, count)) in dictionaries::<T>().into_iter().enumerate() {
        let matrix = Dictionary::new(dict.to_matrix()).unwrap();
        let (_, b, noise) = planted(&dict, count, 0.03, index as u64);
        let gap = 100..100 + 20 * index;
        let observed: Vec<bool> = (0..b.len()).map(|row| row % 7 != 3 && !gap.contains(&row)).collect();
        let snapshots = DMatrix::from_columns(&[b.column(0), planted(&dict, 3, 0.1, 9).1.column(0)]);
        let mut selectors: Vec<Box<dyn BasisSelector>> = vec![Box::new(Mmp::default()), Box::new(Ormp::default())];
        selectors.extend((parts::<T>() == 1).then(|| Box::new(Mmp::default().non_negative()) as _));
        for (which, selector) in selectors.iter().enumerate() {
            let stops = [Stop::Sparsity(count), Stop::Tol(noise), Stop::Auto, Stop::Penalty(0.02 * noise * noise)];
            // Spikes of both signs would make the non-negative pursuit take hundreds of atoms under the others.
            for stop in stops.into_iter().take(if which < 2 { 4 } else { 1 }) {
                let case = format!("dictionary {index}, selector {which}, {stop:?}");
                let (ours, theirs) =
                    assert_same!(selector.select(&dict, &b, stop), selector.select(&matrix, &b, stop), case);
                assert_eq!(ours.picks(), theirs.picks(), "{case}");
            }
            let (stop, case) = (Stop::Sparsity(count), format!("dictionary {index}, selector {which}"));
            let masked = |dict| selector.select_masked(dict, &b, &observed, stop);
            assert_same!(masked(&dict), masked(&matrix), format!("{case}, masked"));
            if which < 2 {
                let joint = |dict| selector.select_joint(dict, &snapshots, stop);
                assert_same!(joint(&dict), joint(&matrix), format!("{case}, joint"));
            }
        }
    }
}

fn groups_are_picked_as_on_the_matrix<T: Scalar>() {
    let dict = Dictionary::convolution(400, &gaussian::<T>(20, 2, &mut rng(3))).unwrap();
    let (_, b, noise) = planted(&dict, 25, 0.03, 4);
    let labels: Vec<usize> = (0..dict.atom_count()).map(|atom| atom % 381).collect();
    let matrix = Dictionary::new(dict.to_matrix()).unwrap().with_groups(&labels).unwrap();
    let dict = dict.with_groups(&labels).unwrap();
    for stop in [Stop::Tol(noise), Stop::Auto] {
        assert_same!(Mmp::default().select(&dict, &b, stop), Mmp::default().select(&matrix, &b, stop), "MMP");
        assert_same!(Ormp::default().select(&dict, &b, stop), Ormp::default().select(&matrix, &b, stop), "ORMP");
    }
}

fn exact_fits_reach_rounding_level<T: Scalar>() {
    let dict = Dictionary::convolution(6000, &gaussian::<T>(40, 1, &mut rng(5))).unwrap();
    let (x, b, _) = planted(&dict, 150, 0.0, 6);
    // The complex Lasso has no path to follow, and iterates for seconds.
    let lasso = (parts::<T>() == 1).then(|| Box::new(Lasso::default()) as _);
    for selector in refitting().into_iter().chain(lasso) {
        let fit = selector.select(&dict, &b, Stop::Tol(0.0)).unwrap();
        assert_eq!(fit.termination(), Termination::ToleranceMet);
        assert_eq!(fit.support(), Vec::from_iter((0..x.len()).filter(|&atom| x[atom] != T::zero())));
    }
}

for_all_scalars!(
    convolution_is_its_definition,
    pursuits_make_the_picks_of_the_matrix,
    groups_are_picked_as_on_the_matrix,
    exact_fits_reach_rounding_level,
);

/// A user's convolution with the three required methods, spans and norms. It counts its whole products.
struct Spanned {
    samples: usize,
    kernel: Vec<f64>,
    products: Arc<AtomicUsize>,
}

/// The same, with columns.
struct WithColumns(Spanned);

impl Operator<f64> for Spanned {
    fn shape(&self) -> (usize, usize) {
        (self.samples, self.samples - self.kernel.len() + 1)
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.products.fetch_add(1, Ordering::Relaxed);
        y.fill(0.0);
        for (atom, x) in x.iter().enumerate().filter(|(_, x)| **x != 0.0) {
            y[atom..].iter_mut().zip(&self.kernel).for_each(|(y, tap)| *y += x * tap);
        }
    }

    fn adjoint(&self, y: &[f64], x: &mut [f64]) {
        self.products.fetch_add(1, Ordering::Relaxed);
        for (x, y) in x.iter_mut().zip(y.windows(self.kernel.len())) {
            *x = y.iter().zip(&self.kernel).map(|(y, tap)| y * tap).sum();
        }
    }

    fn column_norms(&self, _: Option<&[bool]>) -> Vec<f64> {
        vec![norm(&self.kernel); self.shape().1]
    }

    fn span(&self, atom: usize) -> Range<usize> {
        atom..atom + self.kernel.len()
    }
}

impl Operator<f64> for WithColumns {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[f64], y: &mut [f64]) {
        self.0.apply(x, y);
    }

    fn adjoint(&self, y: &[f64], x: &mut [f64]) {
        self.0.adjoint(y, x);
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.0.span(atom)
    }

    fn column(&self, _: usize, out: &mut [f64]) {
        out.copy_from_slice(&self.0.kernel);
    }
}

/// The general route takes a whole product, or more, for each atom that it picks.
#[test]
fn an_operator_with_spans_needs_few_whole_products() {
    let (samples, kernel, products) = (30_000, ricker::<f64>(21), Arc::new(AtomicUsize::new(0)));
    let built_in = Dictionary::convolution(samples, &kernel).unwrap();
    let (_, b, noise) = planted(&built_in, 300, 0.03, 7);
    let own = || Spanned { samples, kernel: kernel.as_slice().to_vec(), products: products.clone() };
    let selectors: [Box<dyn BasisSelector>; 3] =
        [Box::new(Mmp::default()), Box::new(Ormp::default()), Box::new(Lasso::default())];
    for dict in [Dictionary::from_operator(own()).unwrap(), Dictionary::from_operator(WithColumns(own())).unwrap()] {
        for selector in &selectors {
            type T = f64;
            products.store(0, Ordering::Relaxed);
            let stop = Stop::Tol(noise);
            let (fit, _) = assert_same!(selector.select(&dict, &b, stop), selector.select(&built_in, &b, stop), "own");
            assert!(fit.support().len() > 280 && products.load(Ordering::Relaxed) < 60, "{products:?}");
        }
    }
}

#[test]
fn the_lasso_is_that_of_the_matrix() {
    type T = f64;
    // Large enough to leave the route for small operators.
    let dict = Dictionary::convolution(1100, &ricker::<T>(25)).unwrap();
    let (matrix, (x, signed, noise)) = (Dictionary::new(dict.to_matrix()).unwrap(), planted(&dict, 12, 0.03, 9));
    let positive = &signed + dict.to_matrix() * DVector::from_vec(x).map(|x| x.abs() - x);
    let observed: Vec<bool> = (0..signed.len()).map(|row| row % 50 != 3).collect();
    let weights: Vec<f64> = (0..dict.atom_count()).map(|atom| 1.0 + (atom % 3) as f64 / 64.0).collect();
    let (plain, penalty) = (Lasso::default(), Stop::Penalty(0.2 * noise));
    for (lasso, b) in [(plain.clone(), &signed), (plain.clone().non_negative(), &positive)] {
        for stop in [Stop::Tol(2.0 * noise), Stop::Sparsity(12), Stop::Auto, penalty] {
            assert_same!(lasso.select(&dict, b, stop), lasso.select(&matrix, b, stop), format!("{stop:?}"));
        }
    }
    let masked = |dict| plain.clone().weights(&weights).select_masked(dict, &signed, &observed, penalty);
    assert_same!(masked(&dict), masked(&matrix), "weights and a mask");
}

#[test]
fn non_negative_focuss_finds_positive_spikes() {
    let dict = Dictionary::convolution(3000, &ricker::<f64>(41)).unwrap();
    let (mut x, mut b, noise) = planted(&dict, 50, 0.03, 11);
    for (atom, x) in x.iter_mut().enumerate().filter(|(_, x)| **x < 0.0) {
        *x = -*x;
        b.axpy(2.0 * *x, &dict.column(atom).unwrap(), 1.0);
    }
    let fit = Focuss::default().non_negative().select(&dict, &b, Stop::Tol(noise)).unwrap();
    assert!(fit.coefficients().iter().all(|&x| x > 0.0) && fit.residual_norm() <= noise);
    let error = distance(fit.to_dense().as_slice(), &x) / norm(&x);
    assert!(error < 0.056, "{error}");
}

#[test]
fn focuss_separates_the_spikes_that_mislead_a_pursuit() {
    let dict = Dictionary::convolution(3000, &ricker::<f64>(41)).unwrap();
    let (x, b, noise) = planted(&dict, 60, 0.03, 0);
    let error = |fit: Selection<f64>| distance(fit.to_dense().as_slice(), &x) / norm(&x);
    assert!(error(select(&dict, &b, Stop::Auto).unwrap()) > 0.1);
    for stop in [Stop::Tol(noise), Stop::Auto, Stop::Sparsity(62), Stop::Penalty(4e-3 * noise * noise)] {
        let error = error(RegularizedFocuss::default().select(&dict, &b, stop).unwrap());
        assert!(error < 0.056, "{stop:?}: {error}");
    }
}

/// The residual shuns the neighbours of every pick, which must not pass for a sign of more to find.
#[test]
fn auto_ends_among_crowded_spikes() {
    let dict = Dictionary::convolution(8000, &ricker::<f64>(41)).unwrap();
    let (_, b, noise) = planted(&dict, 400, 0.03, 10);
    let fit = select(&dict, &b, Stop::Auto).unwrap();
    assert_eq!(fit.termination(), Termination::NoiseReached);
    assert!(
        fit.support().len() < 600 && (fit.residual_norm() / noise - 1.0).abs() < 0.1,
        "{}",
        fit.residual_norm() / noise
    );
}
