//! One dictionary times another.

use std::ops::Range;

use nalgebra::DMatrix;

use super::Recipe;
use super::fourier::splits_a_sample;
use super::transform::Pool;
use super::wavelets::Pyramid;
use crate::dictionary::Store;
use crate::dictionary::operator::{check_shape, column_norm};
use crate::error::require_fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Real, vector};
use crate::limits::zeros;
use crate::{Dictionary, Error, Operator, Scalar};

/// The most entries of vectors that the search for the column norms may write.
const MAX_WORK: u128 = 1 << 33;

/// A way to the column norms of L·R.
#[derive(Clone, Copy)]
enum Method {
    /// L keeps lengths.
    Inherited,
    /// One column of each class of equal norms.
    Columns,
    /// One adjoint per row.
    Rows,
}

pub struct Product<T: Scalar> {
    left: Dictionary<T>,
    right: Dictionary<T>,
    /// L's own columns are its stored ones times these, and times a common power of two. Empty if all are one.
    factors: Vec<T::Part>,
    /// L's shortest column. Rounding leaves about ε times this of a unit column of R that L annihilates.
    shortest: f64,
    scratch: Pool<T>,
}

pub fn build<T: Scalar>(left: &Dictionary<T>, right: &Dictionary<T>) -> Result<Store<T>, Error> {
    require_fit(
        left.atom_count() == right.signal_len(),
        ("right factor", right.shape()),
        ("left factor", left.shape()),
    )?;
    let (rows, count) = check_shape((left.signal_len(), right.atom_count()))?;
    let (store, inner) = (left.store(), 0..left.atom_count());
    let common = inner.clone().map(|i| store.shift(i)).max().unwrap_or(0);
    let factor = |i: usize| shifted(1.0, store.shift(i) - common);
    let uneven = inner.clone().any(|i| store.shift(i) != common);
    let product = Product {
        left: left.clone(),
        right: right.clone(),
        factors: inner.clone().filter(|_| uneven).map(|i| Real::narrow(factor(i))).collect(),
        shortest: inner.map(|i| store.norms[i] * factor(i)).filter(|&norm| norm > 0.0).fold(f64::MAX, f64::min),
        scratch: Pool::default(),
    };
    let store = match store.dense().map(|_| zeros("product", rows, count)) {
        Some(Ok(matrix)) => Store::from_matrix(product.written_into(matrix))?,
        _ => match product.method(None) {
            (_, ..=MAX_WORK) => Store::from_operator(std::sync::Arc::new(product))?,
            (_, needed) => {
                return Err(Error::TooLarge {
                    what: "column norms of a product",
                    needed,
                    limit: MAX_WORK,
                    unit: "steps",
                });
            }
        },
    };
    Ok(store.shifted_by((0..count).map(|atom| common + right.store().shift(atom)).collect()))
}

/// The first of the atoms that are known to be circular shifts of this one, as pictures of this shape.
fn first_of_class<T: Scalar>(dict: &Dictionary<T>, picture: (usize, usize), atom: usize) -> usize {
    match dict.store().recipe() {
        Some(Recipe::Identity { .. }) => 0,
        Some(&Recipe::Wavelets { shape, levels, .. }) if shape == picture => {
            Pyramid { shape, levels }.first_of_band(atom)
        }
        Some(Recipe::Union(parts)) => {
            let (mut parts, mut start) = (&parts[..], 0);
            while atom >= start + parts[0].atom_count() {
                (start, parts) = (start + parts[0].atom_count(), &parts[1..]);
            }
            start + first_of_class(&parts[0], picture, atom - start)
        }
        _ => atom,
    }
}

impl<T: Scalar> Product<T> {
    /// For each column, the first that has its norm: a circular shift changes only the phases of a spectrum.
    fn representatives(&self, observed: Option<&[bool]>) -> impl Iterator<Item = usize> {
        let picture = match self.left.store().recipe() {
            Some(&Recipe::Fourier { shape, .. }) if !splits_a_sample::<T>(observed) => Some(shape),
            _ => None,
        };
        (0..self.shape().1).map(move |atom| picture.map_or(atom, |picture| first_of_class(&self.right, picture, atom)))
    }

    /// The cheapest way to the column norms, and its work.
    fn method(&self, observed: Option<&[bool]>) -> (Method, u128) {
        if observed.is_none()
            && matches!(self.left.store().recipe(), Some(Recipe::Identity { .. } | Recipe::Wavelets { .. }))
        {
            return (Method::Inherited, 0);
        }
        let ((rows, count), whole) = (self.shape(), self.work_of_applying());
        let distinct = self.representatives(observed).enumerate().filter(|(atom, first)| atom == first);
        let by_columns = distinct.map(|(atom, _)| self.work_of_summing(atom).min(whole) as u128).sum();
        let by_rows = rows as u128 * (whole + count) as u128;
        if by_columns <= by_rows { (Method::Columns, by_columns) } else { (Method::Rows, by_rows) }
    }

    fn work_of_applying(&self) -> usize {
        self.left.signal_len() + self.left.atom_count()
    }

    /// The work of adding up the columns of L that lie under a column of R.
    fn work_of_summing(&self, atom: usize) -> usize {
        let inner = self.right.store().span(atom);
        inner.len().saturating_mul(inner.clone().next().map_or(0, |first| self.left.store().span(first).len() + 1))
    }

    /// Zero for a column that is all rounding error, which must not become a unit atom.
    fn unless_rounding(&self, atom: usize, norm: f64) -> f64 {
        if norm > 16.0 * T::EPS * self.shortest * self.right.store().norms[atom] { norm } else { 0.0 }
    }

    fn weigh(&self, inner: &mut [T], first: usize) {
        if !self.factors.is_empty() {
            vector::weigh(inner, &self.factors[first..][..inner.len()]);
        }
    }

    /// The product of a dense L, by one adjoint of R per row.
    fn written_into(&self, mut matrix: DMatrix<T>) -> DMatrix<T> {
        let (left, mut row) =
            (self.left.store().dense().expect("L is dense").columns(), vec![T::zero(); matrix.ncols()]);
        for (i, mut out) in matrix.row_iter_mut().enumerate() {
            let mut inner: Vec<T> = (0..left.count()).map(|j| left.column(j)[i].conjugate()).collect();
            self.weigh(&mut inner, 0);
            self.right.store().columns().adjoint(&inner, &mut row);
            out.iter_mut().zip(&row).for_each(|(out, entry)| *out = entry.conjugate());
        }
        matrix.as_mut_slice().chunks_mut(left.rows).enumerate().for_each(|(atom, column)| self.clean(atom, column));
        matrix
    }

    fn clean(&self, atom: usize, column: &mut [T]) {
        // A norm that has underflowed says nothing.
        let norm = vector::norm(column);
        if norm > 0.0 && self.unless_rounding(atom, norm) == 0.0 {
            column.fill(T::zero());
        }
    }
}

impl<T: Scalar> Operator<T> for Product<T> {
    fn shape(&self) -> (usize, usize) {
        (self.left.signal_len(), self.right.atom_count())
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        self.scratch.lend(self.left.atom_count(), |inner| {
            self.right.store().columns().apply(x, inner);
            self.weigh(inner, 0);
            self.left.store().columns().apply(inner, y);
        });
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.scratch.lend(self.left.atom_count(), |inner| {
            self.left.store().columns().adjoint(y, inner);
            self.weigh(inner, 0);
            self.right.store().columns().adjoint(inner, x);
        });
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let (rows, count) = self.shape();
        let mut norms = vec![0.0; count];
        match self.method(observed).0 {
            Method::Inherited => norms.copy_from_slice(&self.right.store().norms),
            Method::Columns => {
                for (atom, first) in self.representatives(observed).enumerate() {
                    norms[atom] = if first < atom { norms[first] } else { column_norm(self, atom, observed) };
                }
            }
            Method::Rows => {
                let (mut spike, mut row) = (vec![T::zero(); rows], vec![T::zero(); count]);
                for i in (0..rows).filter(|&i| observed.is_none_or(|observed| observed[i])) {
                    spike[i] = T::one();
                    self.adjoint(&spike, &mut row);
                    spike[i] = T::zero();
                    norms.iter_mut().zip(&row).for_each(|(energy, entry)| *energy += entry.power());
                }
                norms.iter_mut().for_each(|energy| *energy = energy.sqrt());
            }
        }
        norms.iter_mut().enumerate().for_each(|(atom, norm)| *norm = self.unless_rounding(atom, *norm));
        norms
    }

    fn span(&self, atom: usize) -> Range<usize> {
        if self.work_of_summing(atom) >= self.work_of_applying() {
            return 0..self.shape().0;
        }
        let spans = self.right.store().span(atom).map(|i| self.left.store().span(i)).filter(|span| !span.is_empty());
        spans.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (left, right) = (self.left.store(), self.right.store());
        self.scratch.lend(self.work_of_applying(), |scratch| {
            let ((inner, term), under) = (scratch.split_at_mut(left.count), right.span(atom));
            right.write_span(atom, &mut inner[under.clone()]);
            self.weigh(&mut inner[under.clone()], under.start);
            if self.work_of_summing(atom) >= self.work_of_applying() {
                inner[..under.start].fill(T::zero());
                inner[under.end..].fill(T::zero());
                return left.columns().apply(inner, out);
            }
            out.fill(T::zero());
            let start = self.span(atom).start;
            for (i, span) in
                under.map(|i| (i, left.span(i))).filter(|(i, span)| !span.is_empty() && !inner[*i].is_zero())
            {
                left.write_span(i, &mut term[..span.len()]);
                vector::add_scaled(&mut out[span.start - start..span.end - start], inner[i], &term[..span.len()]);
            }
        });
        self.clean(atom, out);
    }
}
