//! The columns of a dictionary as they are kept.
//!
//! A *stored* column is the caller's, times an exact power of two if its norm is extreme. A *unit*
//! atom is the stored column times its gain.

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::dense::Dense;
use super::operator::{check_shape, write_column};
use super::{AtomInfo, Groups, Operator, Recipe, write_gains};
use crate::error::require;
use crate::kernel::quantized::{Quantized, Quantizer, TILE};
use crate::kernel::scaling::{is_safe, make_safe, shifted_element};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Real, matrix, padded, vectorized};
use crate::{Error, Scalar};

/// Up to this many entries, a matrix product is faster than a transform.
pub const SMALL_OPERATOR: usize = 1 << 16;

#[expect(clippy::large_enum_variant, reason = "there is one per dictionary")]
pub enum Source<T: Scalar> {
    Dense(Dense<T>),
    Operator(Arc<dyn Operator<T>>),
}

pub struct Store<T: Scalar> {
    pub rows: usize,
    pub count: usize,
    pub source: Source<T>,
    /// The norms of the stored columns.
    pub norms: Vec<f64>,
    /// Their reciprocals, padded. Zero columns have zero.
    pub gains: Vec<T::Part>,
    /// Groups whose unit atoms are orthonormal, or zero.
    pub groups: Option<Groups>,
    /// The caller's column is the stored one times 2^shift. Empty if all are zero.
    shifts: Vec<i32>,
    /// The operator that the columns come from, even if they were then stored.
    origin: Option<Arc<dyn Operator<T>>>,
    pub(super) recipe: Option<Recipe<T>>,
}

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
        let source = Source::Dense(Dense::new(matrix, screen.map(Quantizer::finish)));
        Ok(Self::new(rows, source, norms, gains).shifted_by(shifts))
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
            let mut gains = vec![T::Part::default(); padded(count)];
            write_gains(&norms, &mut gains);
            Self::new(rows, Source::Operator(operator.clone()), norms, gains)
        };
        Ok(store.described_by(operator))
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

    fn new(rows: usize, source: Source<T>, norms: Vec<f64>, gains: Vec<T::Part>) -> Self {
        Self {
            rows,
            count: norms.len(),
            source,
            norms,
            gains,
            groups: None,
            shifts: Vec::new(),
            origin: None,
            recipe: None,
        }
    }

    /// The stored columns.
    pub fn columns(&self) -> &dyn Operator<T> {
        match &self.source {
            Source::Dense(dense) => dense,
            Source::Operator(operator) => &**operator,
        }
    }

    /// What a built-in dictionary was made from.
    pub fn recipe(&self) -> Option<&Recipe<T>> {
        self.recipe.as_ref()
    }

    pub fn described_by(self, origin: Arc<dyn Operator<T>>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Records that the caller's columns are larger by these further powers of two.
    pub fn shifted_by(mut self, mut shifts: Vec<i32>) -> Self {
        if shifts.iter().any(|&shift| shift != 0) {
            shifts.iter_mut().enumerate().for_each(|(atom, shift)| *shift += self.shift(atom));
            self.shifts = shifts;
        }
        self
    }

    #[inline]
    pub fn shift(&self, atom: usize) -> i32 {
        self.shifts.get(atom).copied().unwrap_or(0)
    }

    /// Whether the stored columns are the caller's, with norms that can be squared.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        self.shifts.is_empty() && self.dense().is_some()
    }

    #[inline]
    pub fn dense(&self) -> Option<&Dense<T>> {
        match &self.source {
            Source::Dense(dense) => Some(dense),
            Source::Operator(_) => None,
        }
    }

    /// Aᴴ for the stored columns, if that is kept.
    #[inline]
    pub fn adjoint(&self) -> Option<Columns<'_, T>> {
        self.dense()?.adjoint()
    }

    /// The quantized unit atoms, built if need be, unless they would not pay.
    pub fn screen(&self) -> Option<&Quantized> {
        self.dense()?.screen(&self.gains)
    }

    pub fn describe(&self, atom: usize) -> Option<AtomInfo> {
        self.origin.as_ref().filter(|_| atom < self.count)?.describe(atom)
    }

    /// The rows outside which the column is zero.
    pub fn span(&self, atom: usize) -> Range<usize> {
        match &self.source {
            Source::Dense(_) => 0..self.rows,
            Source::Operator(operator) => operator.span(atom),
        }
    }

    /// The stored column over its span.
    pub fn write_span(&self, atom: usize, out: &mut [T]) {
        match &self.source {
            Source::Dense(dense) => out.copy_from_slice(dense.columns().column(atom)),
            Source::Operator(operator) => operator.column(atom, out),
        }
    }

    /// The stored column.
    pub fn write(&self, atom: usize, out: &mut [T]) {
        match &self.source {
            Source::Dense(_) => self.write_span(atom, out),
            Source::Operator(operator) => write_column(&**operator, atom, out),
        }
    }

    /// The caller's column.
    pub fn write_given(&self, atom: usize, out: &mut [T]) {
        self.write(atom, out);
        out.iter_mut().for_each(|entry| *entry = shifted_element(*entry, self.shift(atom)));
    }

    /// The products of the stored columns with `x`, into a padded `out`.
    pub fn correlate(&self, x: &[T], out: &mut [T]) {
        self.correlate_all(Columns::packed(x, self.rows), out);
    }

    /// [`Self::correlate`] for each column of `x`.
    pub fn correlate_all(&self, x: Columns<T>, out: &mut [T]) {
        match &self.source {
            Source::Dense(dense) => dense.correlate(x, out),
            Source::Operator(operator) => {
                for (signal, out) in out.chunks_mut(padded(self.count)).enumerate() {
                    operator.adjoint(x.column(signal), &mut out[..self.count]);
                    out[self.count..].fill(T::zero());
                }
            }
        }
    }

    /// Adds the stored columns of the support to `out`, the i-th times `weight(i)`.
    #[inline]
    pub fn add_stored(&self, support: &[usize], weight: impl Fn(usize) -> T, out: &mut [T]) {
        let Some(dense) = self.dense() else {
            return self.add_computed(support, &(0..support.len()).map(weight).collect::<Vec<T>>(), out);
        };
        const GROUP: usize = 16;
        let mut weights = [T::zero(); GROUP];
        for (group, support) in support.chunks(GROUP).enumerate() {
            let weights = &mut weights[..support.len()];
            weights.iter_mut().enumerate().for_each(|(i, out)| *out = weight(group * GROUP + i));
            vector::add_combination(out, dense.columns(), Some(support), weights);
        }
    }

    fn add_computed(&self, support: &[usize], weights: &[T], out: &mut [T]) {
        let mut scratch = vec![T::zero(); self.rows];
        let entries: usize = support.iter().map(|&atom| self.span(atom).len()).sum();
        if let (Source::Operator(operator), true) = (&self.source, entries > self.rows + self.count) {
            let mut x = vec![T::zero(); self.count];
            vector::scatter(support, weights, &mut x);
            operator.apply(&x, &mut scratch);
            return vector::add_scaled(out, T::one(), &scratch);
        }
        for (&atom, &weight) in support.iter().zip(weights) {
            let span = self.span(atom);
            self.write_span(atom, &mut scratch[..span.len()]);
            vector::add_scaled(&mut out[span.clone()], weight, &scratch[..span.len()]);
        }
    }

    /// Adds the caller's columns of the support to `out`, times their coefficients.
    pub fn add_given(&self, support: &[usize], coefficients: &[T], out: &mut [T]) {
        self.add_stored(support, |i| shifted_element(coefficients[i], self.shift(support[i])), out);
    }
}
