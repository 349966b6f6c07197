//! A matrix in compressed columns.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use nalgebra_sparse::CscMatrix;

use super::operator::check_shape;
use super::prepare::SMALL_OPERATOR;
use super::reduction::Fixed;
use super::{Backend, Operator, Store};
use crate::kernel::scaling::make_safe;
use crate::kernel::vector;
use crate::{Error, Scalar};

pub struct Sparse<T> {
    rows: usize,
    /// Where each column's entries start, and where the last one's end.
    starts: Vec<usize>,
    indices: Vec<u32>,
    values: Vec<T>,
    transposed: OnceLock<Box<Self>>,
}

impl<T: Scalar> Store<T> {
    pub fn from_csc(matrix: CscMatrix<T>) -> Result<Self, Error> {
        let (rows, count) = check_shape((matrix.nrows(), matrix.ncols()))?;
        let (starts, indices, mut values) = matrix.disassemble();
        let (mut norms, mut shifts) = (vec![0.0; count], vec![0; count]);
        for (column, ends) in starts.windows(2).enumerate() {
            let not_finite = |at: usize| Error::NotFinite { what: "dictionary", row: indices[ends[0] + at], column };
            let scaled = make_safe(&mut values[ends[0]..ends[1]]).map_err(not_finite)?;
            (norms[column], shifts[column]) = (scaled.norm, scaled.shift);
        }
        let sparse = Sparse::new(rows, starts, &indices, values);
        // A matrix that is small, or a third full, is faster with its zeros.
        let is_dense = rows.saturating_mul(count) <= SMALL_OPERATOR.max(3 * indices.len());
        let store = if is_dense { Self::written_out(&sparse)? } else { Self::new(Arc::new(sparse), norms) };
        Ok(store.shifted_by(shifts))
    }
}

impl<T: Scalar> Sparse<T> {
    fn new(rows: usize, starts: Vec<usize>, indices: &[usize], values: Vec<T>) -> Self {
        let indices = indices.iter().map(|&row| row as u32).collect();
        Self { rows, starts, indices, values, transposed: OnceLock::new() }
    }

    fn to_csc(&self) -> CscMatrix<T> {
        let ((rows, count), indices) = (self.shape(), self.indices.iter().map(|&row| row as usize).collect());
        CscMatrix::try_from_csc_data(rows, count, self.starts.clone(), indices, self.values.clone())
            .expect("the pattern is that of a CscMatrix")
    }

    #[inline]
    fn entries(&self, atom: usize) -> (&[u32], &[T]) {
        let range = self.starts[atom]..self.starts[atom + 1];
        (&self.indices[range.clone()], &self.values[range])
    }

    /// A column's entries in the observed rows.
    fn observed<'a>(&'a self, atom: usize, observed: Option<&'a [bool]>) -> impl Iterator<Item = (usize, T)> + 'a {
        let (rows, values) = self.entries(atom);
        let entries = rows.iter().zip(values).map(|(&row, &value)| (row as usize, value));
        entries.filter(move |&(row, _)| observed.is_none_or(|observed| observed[row]))
    }

    #[inline]
    fn add_column(&self, atom: usize, weight: T, out: &mut [T]) {
        self.observed(atom, None).for_each(|(row, value)| out[row] += value * weight);
    }
}

/// aᴴx, by halves, which keeps a long sum accurate in single precision.
#[inline]
fn gathered_dot<T: Scalar>(rows: &[u32], values: &[T], x: &[T]) -> T {
    const BLOCK: usize = 256;
    if rows.len() > BLOCK {
        let half = rows.len() / 2;
        return gathered_dot(&rows[..half], &values[..half], x) + gathered_dot(&rows[half..], &values[half..], x);
    }
    rows.iter().zip(values).fold(T::zero(), |sum, (&row, value)| sum + value.conjugate() * x[row as usize])
}

impl<T: Scalar> Operator<T> for Sparse<T> {
    fn shape(&self) -> (usize, usize) {
        (self.rows, self.starts.len() - 1)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        x.iter().enumerate().filter(|(_, x)| !x.is_zero()).for_each(|(atom, &x)| self.add_column(atom, x, y));
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        for (atom, x) in x.iter_mut().enumerate() {
            let (rows, values) = self.entries(atom);
            *x = gathered_dot(rows, values, y);
        }
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let energy = |atom| self.observed(atom, observed).map(|(_, value)| value.power()).sum::<f64>();
        (0..self.shape().1).map(|atom| energy(atom).sqrt()).collect()
    }

    fn span(&self, atom: usize) -> Range<usize> {
        let rows = self.entries(atom).0;
        rows.first().map_or(0..0, |&first| first as usize..rows[rows.len() - 1] as usize + 1)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let first = self.span(atom).start;
        out.fill(T::zero());
        self.observed(atom, None).for_each(|(row, value)| out[row - first] = value);
    }

    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let (mut left, mut right) = (Vec::new(), Vec::new());
        let product = |&(i, j): &(usize, usize)| {
            let (rows, values) = self.entries(j);
            let shared = |(row, a): (usize, T)| Some((a, values[rows.binary_search(&(row as u32)).ok()?]));
            (left, right) = self.observed(i, observed).filter_map(shared).unzip();
            vector::dot(&left, &right)
        };
        pairs.iter().map(product).collect()
    }
}

impl<T: Scalar> Backend<T> for Sparse<T> {
    fn add_columns(&self, atoms: &[usize], weights: &[T], out: &mut [T]) {
        atoms.iter().zip(weights).for_each(|(&atom, &weight)| self.add_column(atom, weight, out));
    }

    fn nonzeros(&self) -> Option<Nonzeros<'_, T>> {
        Some(Nonzeros { matrix: self, fixed: &[], projection: None })
    }
}

/// The stored columns of a sparse dictionary. With fixed columns, atom j is `column(j)` − Q·`overlaps(j)`.
#[derive(Clone, Copy)]
pub struct Nonzeros<'a, T: Scalar> {
    matrix: &'a Sparse<T>,
    /// Q, in packed columns.
    pub fixed: &'a [T],
    projection: Option<&'a Fixed<T>>,
}

impl<'a, T: Scalar> Nonzeros<'a, T> {
    pub(super) fn less(self, fixed: &'a Fixed<T>) -> Self {
        Self { fixed: fixed.basis(), projection: Some(fixed), ..self }
    }

    /// The rows, in ascending order, and the values.
    #[inline]
    pub fn column(&self, atom: usize) -> (&'a [u32], &'a [T]) {
        self.matrix.entries(atom)
    }

    pub fn to_csc(self) -> CscMatrix<T> {
        self.matrix.to_csc()
    }

    /// A row's atoms, in ascending order, and its values. The first call transposes the matrix.
    #[inline]
    pub fn row(&self, row: usize) -> (&'a [u32], &'a [T]) {
        let transpose = || {
            let (starts, atoms, values) = self.to_csc().transpose().disassemble();
            Box::new(Sparse::new(self.matrix.shape().1, starts, &atoms, values))
        };
        self.matrix.transposed.get_or_init(transpose).entries(row)
    }

    /// Qᴴa.
    #[inline]
    pub fn overlaps(&self, atom: usize) -> &'a [T] {
        self.projection.map_or(&[], |fixed| fixed.overlaps(atom))
    }
}
