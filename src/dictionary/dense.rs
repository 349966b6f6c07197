//! A stored matrix and the tables that are built from it.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use super::panels::Panels;
use super::slots::Slots;
use crate::kernel::matrix::{self, FEW};
use crate::kernel::quantized::{LONGEST, Quantized, Quantizer};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, CACHE_BYTES, Element, padded};

/// The size of the widest vector, and of a cache line.
const VECTOR_BYTES: usize = 64;

pub struct Dense<T: Element> {
    matrix: DMatrix<T>,
    screen: OnceLock<Quantized>,
    /// See [`Self::measure_crowding`].
    pub crowding: f64,
    adjoint: OnceLock<Buffer<T>>,
    pub panels: Panels<T>,
    pub slots: OnceLock<Slots<T>>,
}

impl<T: Element> Dense<T> {
    pub fn new(matrix: DMatrix<T>, screen: Option<Quantized>) -> Self {
        let (panels, crowding) = (Panels::new(matrix.ncols()), Self::measure_crowding(&matrix));
        let screen = screen.map_or_else(OnceLock::new, OnceLock::from);
        Self { matrix, screen, crowding, adjoint: OnceLock::new(), panels, slots: OnceLock::new() }
    }

    /// Whether a matrix of this shape gains from a screen, which a small or very flat one does not.
    fn suits_screen(rows: usize, count: usize) -> bool {
        let (len, saved) = (rows * T::PARTS, size_of::<T::Part>() - 1);
        len * count * saved > CACHE_BYTES / 3 && rows * size_of::<T>() > VECTOR_BYTES && len <= LONGEST && count >= 32
    }

    /// About how many atoms lie too near each one for the screen to tell them apart, as on a fine
    /// grid. It is judged from the angles between a few consecutive columns, and only bears on speed.
    fn measure_crowding(matrix: &DMatrix<T>) -> f64 {
        const PAIRS: usize = 8;
        let (rows, count) = matrix.shape();
        if !Self::suits_screen(rows, count) {
            return 0.0;
        }
        let columns = Columns::packed(matrix.as_slice(), rows);
        let sine = |pair: usize| {
            let first = (2 * pair + 1) * count / (2 * PAIRS);
            let (a, b) = (columns.column(first), columns.column(first + 1));
            let cosine = vector::dot(a, b).power().sqrt() / (vector::norm(a) * vector::norm(b));
            if cosine.is_finite() { (1.0 - cosine * cosine).max(1e-12).sqrt() } else { 1.0 }
        };
        (PAIRS as f64 / (0..PAIRS).map(sine).sum::<f64>() - 2.0).max(0.0)
    }

    /// What makes the screen during the first read of a matrix that will not stay in cache.
    pub fn quantizer(matrix: &DMatrix<T>) -> Option<Quantizer<T::Part>> {
        let ((rows, count), bytes) = (matrix.shape(), size_of_val(matrix.as_slice()));
        // ORMP does without the screen on a crowded matrix that the last-level cache holds.
        let may_go_unused = bytes <= 8 * CACHE_BYTES && Self::measure_crowding(matrix) > 8.0;
        (Self::suits_screen(rows, count) && bytes > CACHE_BYTES && !may_go_unused)
            .then(|| Quantizer::new(rows * T::PARTS, count))
    }

    pub fn has_screen(&self) -> bool {
        Self::suits_screen(self.matrix.nrows(), self.matrix.ncols())
    }

    /// The unit atoms in one byte per part, if the matrix gains from that.
    pub fn screen(&self, gains: &[T::Part]) -> Option<&Quantized> {
        let build = || {
            let mut quantizer = Quantizer::new(self.matrix.nrows() * T::PARTS, self.matrix.ncols());
            quantizer.push(bytemuck::cast_slice(self.matrix.as_slice()), &gains[..self.matrix.ncols()]);
            quantizer.finish()
        };
        self.has_screen().then(|| self.screen.get_or_init(build))
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_, T> {
        Columns::packed(self.matrix.as_slice(), self.matrix.nrows())
    }

    /// Aᴴ with padded columns, if the matrix is small or flat. Its products need no sums across
    /// lanes, and can leave out rows.
    #[inline]
    pub fn adjoint(&self) -> Option<Columns<'_, T>> {
        let (rows, count) = self.matrix.shape();
        // One cache line more, or columns whose length is a power of two would compete for the same sets.
        let stride = padded(count) + VECTOR_BYTES / size_of::<T>();
        let build = || {
            let mut adjoint = Buffer::zeros(stride * rows);
            matrix::write_adjoint(self.columns(), &mut adjoint, stride);
            adjoint
        };
        let kept = rows * size_of::<T>() <= VECTOR_BYTES || rows * padded(count) * size_of::<T>() <= CACHE_BYTES;
        kept.then(|| Columns { data: self.adjoint.get_or_init(build), rows: padded(count), stride })
    }

    /// AᴴX, into padded columns. For up to [`FEW`] of those, the bits do not depend on their number.
    pub fn correlate(&self, x: Columns<T>, out: &mut [T]) {
        let (rows, count) = self.matrix.shape();
        // A few products with long columns do not repay the transposition.
        if (rows * size_of::<T>() <= 6 * VECTOR_BYTES || out.len() > FEW * padded(count))
            && let Some(adjoint) = self.adjoint()
        {
            return matrix::product(adjoint, x, out);
        }
        matrix::adjoint_product(self.columns(), x, out, padded(count));
        out.chunks_mut(padded(count)).for_each(|out| out[count..].fill(T::zero()));
    }
}
