//! Inputs, conversions and checks that many tests share.

pub mod naive;
pub mod planted;

pub use basis_selection::nalgebra::{self, Complex, DMatrix, DVector, dmatrix, dvector};
pub use basis_selection::problems::{T1, T2};
pub use basis_selection::rand::rngs::Xoshiro256PlusPlus as Generator;
pub use basis_selection::rand::{RngExt, SeedableRng};
pub use basis_selection::*;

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

/// One signal through every interface that the selector offers.
pub fn through_every_interface<T: Scalar>(
    selector: &impl BasisSelector,
    dict: &Dictionary<T>,
    b: &[T],
    stop: Stop,
) -> Vec<Answer> {
    macro_rules! answer {
        ($interface:expr, $fit:expr) => {{
            let fit = $fit;
            let x = wide(dict.atom_count(), fit.to_dense().as_slice());
            Answer {
                interface: $interface,
                support: fit.support().to_vec(),
                x,
                residual: fit.residual_norm(),
                termination: fit.termination(),
            }
        }};
    }
    let copies = |count| DMatrix::from_fn(b.len(), count, |row, _| b[row]);
    let batch = selector.select_batch(dict, &copies(5), stop).unwrap();
    let masked_batch =
        selector.select_masked_batch(dict, &copies(1), &DMatrix::repeat(b.len(), 1, true), stop).unwrap();
    let mut answers = vec![
        answer!("single", selector.select(dict, b, stop).unwrap()),
        answer!("batch", batch.get(4).unwrap()),
        answer!("masked", selector.select_masked(dict, b, &vec![true; b.len()], stop).unwrap()),
        answer!("masked batch", masked_batch.get(0).unwrap()),
    ];
    match selector.select_joint(dict, &copies(1), stop) {
        Err(Error::Unsupported(_)) => {}
        joint => answers.push(answer!("joint", joint.unwrap())),
    }
    answers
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
