//! From a matrix or an operator to a [`Store`]: the columns are checked, measured and scaled.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::dense::Dense;
use super::operator::{check_shape, write_column};
use super::{Operator, Store, write_gains};
use crate::error::require;
use crate::kernel::quantized::{Quantizer, TILE};
use crate::kernel::scaling::{is_safe, make_safe};
use crate::kernel::vector::Columns;
use crate::kernel::{Real, matrix, padded, vectorized};
use crate::{Error, Scalar};

/// Up to this many entries, a matrix product is faster than a transform.
pub const SMALL_OPERATOR: usize = 1 << 16;

impl<T: Scalar> Store<T> {
    pub fn from_matrix(mut matrix: DMatrix<T>) -> Result<Self, Error> {
        let (rows, count) = matrix.shape();
        if matrix.is_empty() {
            return Err(Error::EmptyDictionary { rows, atoms: count });
        }
        let (mut norms, mut shifts) = (vec![0.0; count], Vec::new());
        let (mut gains, mut screen) = (vec![T::Part::default(); padded(count)], Dense::quantizer(&matrix));
        // Tile by tile, so that the matrix comes from memory only once.
        let outputs = norms.chunks_mut(TILE).zip(gains.chunks_mut(TILE));
        for (tile, (columns, (norms, gains))) in matrix.as_mut_slice().chunks_mut(TILE * rows).zip(outputs).enumerate()
        {
            let parts = Columns::packed(bytemuck::cast_slice(columns), rows * T::PARTS);
            matrix::energies(parts, None, &mut gains[..norms.len()]);
            let all_safe = vectorized!(_ => norms.iter_mut().zip(&*gains).fold(true, |safe, (norm, energy)| {
                *norm = energy.wide().sqrt();
                safe & is_safe::<T>(*norm)
            }));
            for (slot, norm) in
                norms.iter_mut().enumerate().take_while(|_| !all_safe).filter(|(_, norm)| !is_safe::<T>(**norm))
            {
                let (column, entries) = (tile * TILE + slot, &mut columns[slot * rows..][..rows]);
                let scaled = make_safe(entries).map_err(|row| Error::NotFinite { what: "dictionary", row, column })?;
                shifts.resize(count, 0);
                (*norm, shifts[column]) = (scaled.norm, scaled.shift);
            }
            write_gains(norms, gains);
            if let Some(screen) = &mut screen {
                screen.push(bytemuck::cast_slice(columns), &gains[..norms.len()]);
            }
        }
        let dense = Arc::new(Dense::new(matrix, screen.map(Quantizer::finish)));
        let mut store = Self::with_gains(dense.clone(), norms, gains);
        store.dense = Some(dense);
        Ok(store.shifted_by(shifts))
    }

    pub fn from_operator(operator: Arc<dyn Operator<T>>) -> Result<Self, Error> {
        let (rows, count) = check_shape(operator.shape())?;
        let store = if rows.saturating_mul(count) <= SMALL_OPERATOR {
            Self::written_out(&*operator)?
        } else {
            let norms = operator.column_norms(None);
            require(norms.len() == count, "the number of column norms", norms.len(), "that of the columns")?;
            let extreme = if T::EPS < 1e-10 { 1e230 } else { 1e24 };
            for (column, &norm) in norms.iter().enumerate() {
                let safe = norm == 0.0 || (1.0 / extreme..=extreme).contains(&norm);
                let expected = "zero or within 1e±230 (1e±24 in single precision)";
                require(safe, "an operator's column norm", format_args!("{norm:e} in column {column}"), expected)?;
            }
            Self::new(Arc::new(operator.clone()), norms)
        };
        Ok(store.described_by(operator))
    }

    /// For columns that were computed at another scale: refuses entries that overflow the scalar type,
    /// and rounds a matrix's entries that underflow it, so that the atoms are those the caller can read.
    pub fn within_range(self) -> Result<Self, Error> {
        if self.shifts.is_empty() {
            return Ok(self);
        }
        if self.dense().is_some() {
            let mut matrix = DMatrix::zeros(self.rows, self.count);
            matrix.as_mut_slice().chunks_mut(self.rows).enumerate().for_each(|(atom, out)| self.write_given(atom, out));
            let mut store = Self::from_matrix(matrix)?;
            store.origin = self.origin;
            return Ok(store);
        }
        for column in (0..self.count).filter(|&atom| !T::one().times(self.given_norm(atom)).is_finite()) {
            let mut entries = vec![T::zero(); self.rows];
            self.write_given(column, &mut entries);
            make_safe(&mut entries).map_err(|row| Error::NotFinite { what: "dictionary", row, column })?;
        }
        Ok(self)
    }

    /// The operator as a matrix, whatever its size.
    pub fn written_out(operator: &dyn Operator<T>) -> Result<Self, Error> {
        let (rows, count) = operator.shape();
        let mut matrix = DMatrix::zeros(rows, count);
        for (atom, column) in matrix.as_mut_slice().chunks_mut(rows).enumerate() {
            write_column(operator, atom, column);
        }
        Self::from_matrix(matrix)
    }
}
