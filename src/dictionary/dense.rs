//! A stored matrix and the tables that are built from it.

use std::sync::OnceLock;

use nalgebra::DMatrix;

use crate::kernel::quantized::{Quantized, Quantizer};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Element, Real, padded};
use crate::plan::Machine;
use crate::tables::Tables;

pub struct Dense<T: Element> {
    pub tables: Tables<T>,
    /// About how many atoms lie too near each one for the screen to tell them apart.
    pub crowding: f64,
    screen: OnceLock<Quantized>,
    single: OnceLock<SingleCopy<T>>,
}

/// The unit atoms in single precision.
pub struct SingleCopy<T: Element> {
    pub tables: Tables<T::Single>,
    /// All ones.
    pub gains: Vec<f32>,
}

impl<T: Element> Dense<T> {
    pub fn new(matrix: DMatrix<T>, screen: Option<Quantized>) -> Self {
        let (crowding, screen) = (crowding(&matrix), screen.map_or_else(OnceLock::new, OnceLock::from));
        Self { tables: Tables::new(matrix), crowding, screen, single: OnceLock::new() }
    }

    /// What makes the screen during the first read of a matrix that will not stay in cache.
    pub fn quantizer(matrix: &DMatrix<T>) -> Option<Quantizer<T::Part>> {
        let (rows, count) = matrix.shape();
        let at_once = Machine::this().screens_at_once::<T>(rows, count, || crowding(matrix));
        at_once.then(|| Quantizer::new(rows * T::PARTS, count))
    }

    /// The unit atoms in one byte per part, built if need be.
    pub fn screen(&self, gains: &[T::Part]) -> &Quantized {
        self.screen.get_or_init(|| {
            let (columns, count) = (self.columns(), self.tables.matrix.count());
            let mut quantizer = Quantizer::new(columns.rows * T::PARTS, count);
            quantizer.push(bytemuck::cast_slice(columns.data), &gains[..count]);
            quantizer.finish()
        })
    }

    /// The copy that a double-precision batch searches, built if need be.
    pub fn single(&self, gains: &[T::Part]) -> &SingleCopy<T> {
        self.single.get_or_init(|| {
            let (columns, count) = (self.columns(), self.tables.matrix.count());
            let mut units = DMatrix::zeros(columns.rows, count);
            for (atom, unit) in units.as_mut_slice().chunks_mut(columns.rows).enumerate() {
                vector::write_converted(unit, gains[atom].wide(), columns.column(atom));
            }
            SingleCopy { tables: Tables::new(units), gains: vec![1.0; padded(count)] }
        })
    }

    #[inline]
    pub fn columns(&self) -> Columns<'_, T> {
        self.tables.matrix.columns()
    }

    /// Aᴴ with padded columns, if the matrix is small or flat.
    #[inline]
    pub fn adjoint(&self) -> Option<Columns<'_, T>> {
        self.tables.matrix.adjoint()
    }

    /// AᴴX, into padded columns.
    pub fn correlate(&self, x: Columns<T>, out: &mut [T]) {
        self.tables.matrix.correlate(x, out);
    }
}

/// Judges [`Dense::crowding`] from the angles between a few consecutive columns, which are small on
/// a fine grid. It only bears on speed.
fn crowding<T: Element>(matrix: &DMatrix<T>) -> f64 {
    const PAIRS: usize = 8;
    let (rows, count) = matrix.shape();
    if !Machine::this().suits_screen::<T>(rows, count) {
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
