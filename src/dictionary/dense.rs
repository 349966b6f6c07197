//! A stored matrix and the tables that are built from it at first use.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::gram::Slots;
use super::panels::Panels;
use crate::kernel::quantized::{LONGEST, Quantized};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Element, Real, matrix, padded, refill};

/// A matrix of up to this many bytes stays in cache, where exact products are as fast as a screen.
const CACHED_BYTES: usize = 256 << 10;
/// Columns of up to this many bytes are too short to be multiplied one by one.
const SHORT_COLUMN_BYTES: usize = 64;

pub struct Dense<T: Element> {
    matrix: DMatrix<T>,
    adjoint: OnceLock<Buffer<T>>,
    screen: OnceLock<Quantized>,
    pub panels: Panels<T>,
    pub slots: OnceLock<Slots<T>>,
}

impl<T: Element> Dense<T> {
    pub fn new(matrix: DMatrix<T>) -> Self {
        let panels = Panels::new(matrix.ncols());
        Self { matrix, adjoint: OnceLock::new(), screen: OnceLock::new(), panels, slots: OnceLock::new() }
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_, T> {
        Columns::packed(self.matrix.as_slice(), self.matrix.nrows())
    }

    /// Whether the matrix is small or flat enough for [`Self::adjoint`]. A `masked` product reads
    /// only some of the rows, so more of them may be there.
    #[inline]
    pub fn prefers_rows(&self, masked: bool) -> bool {
        let (column_bytes, limit) =
            (self.matrix.nrows() * size_of::<T>(), if masked { 2 * CACHED_BYTES } else { CACHED_BYTES });
        column_bytes <= SHORT_COLUMN_BYTES || column_bytes * padded(self.matrix.ncols()) <= limit
    }

    /// Aᴴ with padded columns, whose products need no sums across lanes.
    #[inline]
    pub fn adjoint(&self, masked: bool) -> Option<Columns<'_, T>> {
        let stride = padded(self.matrix.ncols());
        let build = || {
            let mut adjoint = Buffer::zeros(stride * self.matrix.nrows());
            for (row, out) in adjoint.chunks_mut(stride).enumerate() {
                let entries = self.matrix.as_slice()[row..].iter().step_by(self.matrix.nrows());
                out.iter_mut().zip(entries).for_each(|(out, entry): (&mut T, _)| *out = entry.conjugate());
            }
            adjoint
        };
        self.prefers_rows(masked).then(|| Columns::packed(self.adjoint.get_or_init(build), stride))
    }

    /// The unit atoms in one byte per part, if the matrix is large enough to gain from it.
    pub fn screen(&self, gains: &[T::Part]) -> Option<&Quantized> {
        let (len, gains) = (self.matrix.nrows() * T::PARTS, &gains[..self.matrix.ncols()]);
        let build = || Quantized::new(bytemuck::cast_slice(self.matrix.as_slice()), len, gains);
        (!self.prefers_rows(false) && len <= LONGEST && gains.len() >= 32).then(|| self.screen.get_or_init(build))
    }

    /// AᴴX, into padded columns.
    pub fn correlate(&self, x: Columns<T>, out: &mut [T]) {
        if let Some(adjoint) = self.adjoint(false) {
            return matrix::product(adjoint, x, out);
        }
        let count = self.matrix.ncols();
        matrix::adjoint_product(self.columns(), x, out, padded(count));
        out.chunks_mut(padded(count)).for_each(|out| out[count..].fill(T::zero()));
    }

    /// The squared norm of each column over the given rows, into a padded `out`.
    pub fn observed_energies(&self, rows: &[usize], scratch: &mut Vec<T::Part>, out: &mut [T::Part]) {
        out.fill(T::Part::default());
        if let Some(adjoint) = self.adjoint(true) {
            return vector::add_powers_of(out, adjoint, rows);
        }
        refill(scratch, self.matrix.nrows() * T::PARTS, T::Part::default());
        rows.iter().for_each(|&row| scratch[row * T::PARTS..][..T::PARTS].fill(Real::narrow(1.0)));
        let parts = Columns::packed(bytemuck::cast_slice(self.matrix.as_slice()), scratch.len());
        vector::weighted_energies(parts, scratch, &mut out[..self.matrix.ncols()]);
    }
}
