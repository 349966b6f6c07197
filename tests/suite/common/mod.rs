//! Inputs, conversions and checks that many tests share.

pub mod naive;
#[expect(dead_code, reason = "its `main` is for the example")]
#[path = "../../../examples/own_selector.rs"]
mod own_selector;
pub mod planted;

pub use basis_selection::nalgebra::{self, Complex, DMatrix, DVector, dmatrix, dvector};
pub use basis_selection::problems::{T1, T2};
pub use basis_selection::rand::rngs::Xoshiro256PlusPlus as Generator;
pub use basis_selection::rand::{RngExt, SeedableRng};
pub use basis_selection::*;
pub use own_selector::SubspacePursuit;

/// The oracles work in this type, whatever the scalar under test.
pub type Wide = Complex<f64>;

/// Makes one test per scalar type of each generic function.
macro_rules! for_all_scalars {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            use basis_selection::nalgebra::Complex;
            #[test]
            fn f32() {
                super::$name::<f32>()
            }
            #[test]
            fn f64() {
                super::$name::<f64>()
            }
            #[test]
            fn complex_f32() {
                super::$name::<Complex<f32>>()
            }
            #[test]
            fn complex_f64() {
                super::$name::<Complex<f64>>()
            }
        }
    )*};
}

pub fn rng(seed: u64) -> Generator {
    Generator::seed_from_u64(seed)
}

pub fn is_single<T: Scalar>() -> bool {
    size_of::<T::RealField>() == 4
}

pub fn parts<T: Scalar>() -> usize {
    size_of::<T>() / size_of::<T::RealField>()
}

pub fn eps<T: Scalar>() -> f64 {
    if is_single::<T>() { f32::EPSILON.into() } else { f64::EPSILON }
}

pub fn scalar<T: Scalar>(value: f64) -> T {
    nalgebra::convert(value)
}

pub fn widen<T: Scalar>(value: T) -> Wide {
    Wide::new(nalgebra::convert_unchecked(value.real()), nalgebra::convert_unchecked(value.imaginary()))
}

/// Any matrix or vector, from its rows and its entries column by column.
pub fn wide<T: Scalar>(rows: usize, entries: &[T]) -> DMatrix<Wide> {
    DMatrix::from_iterator(rows, entries.len() / rows.max(1), entries.iter().map(|&entry| widen(entry)))
}

pub fn wide_matrix<T: Scalar>(matrix: &DMatrix<T>) -> DMatrix<Wide> {
    wide(matrix.nrows(), matrix.as_slice())
}

pub fn gaussian<T: Scalar>(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<T> {
    T1::new(rows, columns, 0).generate(rng).unwrap().dictionary.to_matrix()
}

/// Overlapping Gaussian bumps whose width is given as a share of the interval.
pub fn bumps<T: Scalar>(rows: usize, columns: usize, width: f64) -> DMatrix<T> {
    let distance = |t: usize, j: usize| t as f64 / (rows - 1) as f64 - j as f64 / (columns - 1) as f64;
    DMatrix::from_fn(rows, columns, |t, j| scalar((-(distance(t, j) / width).powi(2)).exp()))
}

/// `count` signals of `sparsity` random atoms each, with amplitudes of at least 0.2.
pub fn sparse_signals<T: Scalar>(a: &DMatrix<T>, sparsity: usize, count: usize, rng: &mut Generator) -> DMatrix<T> {
    let amplitudes = gaussian::<T>(sparsity, count, rng).map(|x| x + x.signum() * scalar(0.2));
    let mut signals = DMatrix::zeros(a.nrows(), count);
    for (mut signal, amplitudes) in signals.column_iter_mut().zip(amplitudes.column_iter()) {
        for (atom, &amplitude) in rand::seq::index::sample(rng, a.ncols(), sparsity).iter().zip(&amplitudes) {
            signal.axpy(amplitude, &a.column(atom), T::one());
        }
    }
    signals
}

pub fn pursuits() -> Vec<Box<dyn BasisSelector>> {
    vec![Box::new(Bmp::default()), Box::new(Mmp::default()), Box::new(Ormp::default())]
}

/// The selectors whose coefficients are a least-squares fit.
pub fn refitting() -> Vec<Box<dyn BasisSelector>> {
    vec![
        Box::new(Mmp::default()),
        Box::new(Ormp::default()),
        Box::new(Focuss::default()),
        Box::new(RegularizedFocuss::default()),
    ]
}

/// The five selectors with their defaults.
pub fn defaults() -> Vec<Box<dyn BasisSelector>> {
    let mut selectors = refitting();
    selectors.push(Box::new(Bmp::default()));
    selectors
}

/// The same, and the papers' FOCUSS.
pub fn all_selectors() -> Vec<Box<dyn BasisSelector>> {
    let mut selectors = defaults();
    selectors.push(Box::new(Focuss::basic()));
    selectors.push(Box::new(RegularizedFocuss::minimizing(Lp(0.5))));
    selectors
}

/// The same, and one from outside the crate.
pub fn promising() -> Vec<Box<dyn BasisSelector>> {
    let mut selectors = all_selectors();
    selectors.push(Box::new(SubspacePursuit));
    selectors
}

/// A result from any interface.
#[derive(Debug)]
pub struct Answer {
    pub interface: &'static str,
    pub support: Vec<usize>,
    pub x: DMatrix<Wide>,
    pub residual: f64,
    pub termination: Termination,
}

impl Answer {
    pub fn of<T: Scalar>(interface: &'static str, code: Code<T>) -> Self {
        let (support, x) = (code.support().to_vec(), code.to_dense());
        Self {
            interface,
            support,
            x: wide(x.len(), x.as_slice()),
            residual: code.residual_norm(),
            termination: code.termination(),
        }
    }
}

/// One signal through every interface that the selector offers, posed so that all must agree.
pub fn through_every_interface<T: Scalar>(
    selector: &impl BasisSelector,
    dict: &Dictionary<T>,
    b: &[T],
    stop: Stop,
) -> Vec<Answer> {
    let single = |interface, fit: Selection<T>| {
        let (support, x) = (fit.support().to_vec(), wide(dict.atom_count(), fit.to_dense().as_slice()));
        Answer { interface, support, x, residual: fit.residual_norm(), termination: fit.termination() }
    };
    // FOCUSS takes a batch signal by signal, so copies would only repeat its search.
    let copies = if format!("{selector:?}").contains("Focuss") { 1 } else { 5 };
    let batch = selector.select_batch(dict, &DMatrix::from_fn(b.len(), copies, |row, _| b[row]), stop).unwrap();
    let (taller, rows) = with_hidden_rows(dict);
    let gapped = DMatrix::from_fn(rows.len(), 9, |row, _| rows[row].map_or(scalar(f64::NAN), |row| b[row]));
    let observed = DMatrix::from_fn(rows.len(), 9, |row, _| rows[row].is_some());
    let masked = selector.select_masked(&taller, gapped.column(0), observed.column(0).as_slice(), stop).unwrap();
    let count = if copies > 1 && taller.signal_len() * taller.atom_count() < 10_000 { 9 } else { 1 };
    let (gapped, observed) = (gapped.columns(0, count), observed.columns(0, count).into_owned());
    let masked_batch = selector.select_masked_batch(&taller, &gapped, &observed, stop).unwrap();
    let mut answers = vec![
        single("single", selector.select(dict, b, stop).unwrap()),
        Answer::of("batch", batch.get(copies - 1).unwrap()),
        single("masked", masked),
        Answer::of("masked batch", masked_batch.get(count - 1).unwrap()),
    ];
    // Four snapshots of ±b/2 have the norm of b, and no rounding error.
    let signs = dvector![0.5, -0.5, 0.5, 0.5].map(scalar::<T>);
    let joint = selector.select_joint(dict, &DMatrix::from_fn(b.len(), 4, |row, j| b[row] * signs[j]), stop);
    if !matches!(joint, Err(Error::Unsupported(_))) {
        let fit = joint.unwrap();
        let (support, x) = (fit.support().to_vec(), wide_matrix(&fit.to_dense()) * wide(4, signs.as_slice()));
        answers.push(Answer {
            interface: "joint",
            support,
            x,
            residual: fit.residual_norm(),
            termination: fit.termination(),
        });
    }
    answers
}

/// A plain matrix with some of its rows repeated, to be hidden by a mask, and for each row the one
/// that it shows. Any other dictionary stays as it is.
fn with_hidden_rows<T: Scalar>(dict: &Dictionary<T>) -> (Dictionary<T>, Vec<Option<usize>>) {
    let (rows, atoms) = dict.shape();
    let matrix = (rows * atoms < 2_000_000).then(|| dict.to_matrix());
    let plain = matrix.filter(|a| format!("{:?}", Dictionary::new(a.clone()).unwrap()) == format!("{dict:?}"));
    let Some(a) = plain else { return (dict.clone(), (0..rows).map(Some).collect()) };
    let sources: Vec<usize> = (0..rows).flat_map(|row| vec![row; if row % 3 == 0 { 2 } else { 1 }]).collect();
    let shown = (0..sources.len()).map(|at| (sources.get(at + 1) != Some(&sources[at])).then_some(sources[at]));
    (Dictionary::new(a.select_rows(&sources)).unwrap(), shown.collect())
}

/// A matrix behind the three required methods of an operator.
pub struct Opaque<T>(pub DMatrix<T>);

impl<T: Scalar> Operator<T> for Opaque<T> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        for (column, &x) in self.0.column_iter().zip(x).filter(|(_, x)| **x != T::zero()) {
            y.iter_mut().zip(column).for_each(|(y, &entry)| *y += entry * x);
        }
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        x.copy_from_slice(self.0.ad_mul(&DVector::from_column_slice(y)).as_slice());
    }
}
