//! The forms in which signals arrive.

use nalgebra::{DMatrix, DMatrixView, DVectorView, Dim, Dyn, IsContiguous, Matrix, RawStorage, U1};

/// One signal, read in place: a nalgebra column vector or column view, a slice, an array, a `Vec`,
/// or a reference to one of these.
pub trait Signal<T> {
    /// The samples.
    fn samples(&self) -> &[T];
}

impl<T> Signal<T> for [T] {
    fn samples(&self) -> &[T] {
        self
    }
}

impl<T, const N: usize> Signal<T> for [T; N] {
    fn samples(&self) -> &[T] {
        self
    }
}

impl<T> Signal<T> for Vec<T> {
    fn samples(&self) -> &[T] {
        self
    }
}

impl<T, R: Dim, S: RawStorage<T, R> + IsContiguous> Signal<T> for Matrix<T, R, U1, S> {
    fn samples(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T, S: Signal<T> + ?Sized> Signal<T> for &S {
    fn samples(&self) -> &[T] {
        S::samples(self)
    }
}

/// Any matrix or view, with one signal per column.
#[derive(Clone, Copy)]
pub struct Signals<'a, T: nalgebra::Scalar>(DMatrixView<'a, T, Dyn, Dyn>);

impl<'a, T: nalgebra::Scalar + Copy> Signals<'a, T> {
    pub fn of<R: Dim, C: Dim, S: RawStorage<T, R, C>>(matrix: &'a Matrix<T, R, C, S>) -> Self {
        Self(matrix.view_with_steps((0, 0), matrix.shape(), (0, 0)))
    }

    /// `count` columns with no gap between them.
    pub fn packed(samples: &'a [T], count: usize) -> Self {
        let rows = samples.len() / count;
        Self(DMatrixView::from_slice_with_strides(samples, rows, count, 1, rows))
    }

    pub fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    pub fn rows(&self) -> usize {
        self.0.nrows()
    }

    pub fn count(&self) -> usize {
        self.0.ncols()
    }

    #[inline]
    pub fn get(&self, row: usize, column: usize) -> T {
        self.0[(row, column)]
    }

    /// A copy in packed columns.
    pub fn to_matrix(self) -> DMatrix<T>
    where
        T: Default,
    {
        const BAND: usize = 16;
        let (rows, count) = self.shape();
        let mut entries = vec![T::default(); rows * count];
        // In a row-major view, a band of columns shares its cache lines.
        let band = if self.0.strides().0 == 1 { 1 } else { BAND };
        for (first, out) in (0..).step_by(band).zip(entries.chunks_mut(band * rows.max(1))) {
            if band == 1 {
                self.copy_column(first, out);
            } else {
                let width = out.len() / rows;
                (0..rows).for_each(|row| (0..width).for_each(|j| out[j * rows + row] = self.get(row, first + j)));
            }
        }
        DMatrix::from_vec(rows, count, entries)
    }

    #[inline]
    pub fn copy_column(&self, column: usize, out: &mut [T]) {
        self.copy_and_read(column, out, |_| ());
    }

    /// Copies a column, and reads the original if it can: wide loads from a fresh copy must wait for it.
    #[inline]
    pub fn copy_and_read<R>(&self, column: usize, out: &mut [T], read: impl FnOnce(&[T]) -> R) -> R {
        let column = self.0.column(column);
        if column.strides().0 == 1 {
            let samples = DVectorView::<T, U1, Dyn>::from(&column);
            out.copy_from_slice(samples.as_slice());
            read(samples.as_slice())
        } else {
            out.iter_mut().zip(column.iter()).for_each(|(out, &sample)| *out = sample);
            read(out)
        }
    }
}
