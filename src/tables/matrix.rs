//! A stored matrix A, and its products AᴴX.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use nalgebra::DMatrix;

use crate::kernel::matrix::{self, FEW};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Element, Pages, padded, vector_bytes};
use crate::plan::tables::{COLUMNS_THAT_REPAY_A_COPY, Layouts};

pub struct Matrix<T: Element> {
    entries: DMatrix<T>,
    layouts: Layouts,
    adjoint: OnceLock<Buffer<T>>,
    /// Aᴴ in strips of two vectors of atoms, each of which is read from end to end.
    strips: OnceLock<Pages<T>>,
    /// The columns that calls have announced, until the strips are kept.
    expected: AtomicUsize,
}

impl<T: Element> Matrix<T> {
    pub fn new(entries: DMatrix<T>) -> Self {
        let layouts = Layouts::new::<T>(entries.nrows(), entries.ncols());
        Self { entries, layouts, adjoint: OnceLock::new(), strips: OnceLock::new(), expected: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.entries.ncols()
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_, T> {
        Columns::packed(self.entries.as_slice(), self.entries.nrows())
    }

    /// Aᴴ with padded columns, if the matrix is small or flat. Its products need no sums across
    /// lanes, and can leave out rows.
    #[inline]
    pub fn adjoint(&self) -> Option<Columns<'_, T>> {
        let (rows, count) = self.entries.shape();
        // One cache line more, or columns whose length is a power of two would compete for the same sets.
        let stride = padded(count) + 64 / size_of::<T>();
        let build = || {
            let mut adjoint = Buffer::zeros(stride * rows);
            matrix::write_adjoint(self.columns(), &mut adjoint, stride);
            adjoint
        };
        self.layouts.adjoint.then(|| Columns { data: self.adjoint.get_or_init(build), rows: padded(count), stride })
    }

    /// Announces products with this many columns. Once they repay it, the strips are kept rather
    /// than made for each product, which changes no bit.
    pub fn expect(&self, columns: usize) {
        if self.layouts.strips
            && self.strips.get().is_none()
            && self.expected.fetch_add(columns, Ordering::Relaxed).saturating_add(columns) >= COLUMNS_THAT_REPAY_A_COPY
        {
            self.strips.get_or_init(|| {
                let (rows, width) = (self.entries.nrows(), strip_width::<T>());
                let mut strips = Pages::zeros(rows * padded(self.count()));
                for (index, strip) in strips.chunks_mut(rows * width).enumerate() {
                    self.write_strip(index * width, strip);
                }
                strips
            });
        }
    }

    fn write_strip(&self, first: usize, strip: &mut [T]) {
        let (width, end) = (strip_width::<T>(), self.count());
        if first + width > end {
            strip.fill(T::zero());
        }
        matrix::write_adjoint(self.columns().columns_in(first.min(end)..end.min(first + width)), strip, width);
    }

    /// AᴴX, into padded columns. For up to [`FEW`] of those, the bits do not depend on their number.
    pub fn correlate(&self, x: Columns<T>, out: &mut [T]) {
        if out.len() > FEW * padded(self.count()) {
            self.correlate_many(0, x, out);
        } else if self.layouts.adjoint_for_few
            && let Some(adjoint) = self.adjoint()
        {
            matrix::product(adjoint, x, out);
        } else {
            self.correlate_by_columns(0, x, out);
        }
    }

    /// [`Self::correlate`] for at least four columns, and for the atoms from a padded `first` on.
    pub fn correlate_many(&self, first: usize, x: Columns<T>, out: &mut [T]) {
        let (rows, stride) = (self.entries.nrows(), padded(self.count()));
        if self.layouts.strips {
            let (width, mut made) = (strip_width::<T>(), Buffer::default());
            for atom in (first..stride).step_by(width) {
                let strip = self.strips.get().map_or_else(
                    || {
                        self.write_strip(atom, made.reuse(rows * width));
                        &made[..]
                    },
                    |strips| &strips[atom * rows..][..rows * width],
                );
                matrix::strip_product(Columns::packed(strip, width), x, &mut out[atom..], stride);
            }
        } else if let Some(adjoint) = self.adjoint().filter(|_| !T::COMPLEX) {
            matrix::strip_product(adjoint.rows_in(first..stride), x, &mut out[first..], stride);
        } else if let Some(adjoint) = self.adjoint().filter(|_| first == 0) {
            matrix::product(adjoint, x, &mut out[..stride * x.count()]);
        } else {
            self.correlate_by_columns(first, x, out);
        }
    }

    fn correlate_by_columns(&self, first: usize, x: Columns<T>, out: &mut [T]) {
        let (count, stride) = (self.count(), padded(self.count()));
        matrix::adjoint_product(self.columns().columns_in(first..count), x, &mut out[first..], stride);
        out.chunks_mut(stride).take(x.count()).for_each(|out| out[count..].fill(T::zero()));
    }
}

fn strip_width<T: Element>() -> usize {
    2 * vector_bytes() / size_of::<T>()
}

/// A matrix with the padded factors that give its columns unit norm.
#[derive(Clone, Copy)]
pub struct UnitAtoms<'a, T: Element> {
    pub matrix: &'a Matrix<T>,
    pub gains: &'a [T::Part],
}

impl<T: Element> UnitAtoms<'_, T> {
    /// The listed atoms, as packed columns.
    pub fn gather(&self, atoms: impl ExactSizeIterator<Item = usize>) -> Buffer<T> {
        let columns = self.matrix.columns();
        let mut units = Buffer::zeros(atoms.len() * columns.rows);
        for (atom, unit) in atoms.zip(units.chunks_mut(columns.rows)) {
            vector::write_scaled(unit, self.gains[atom], columns.column(atom));
        }
        units
    }
}
