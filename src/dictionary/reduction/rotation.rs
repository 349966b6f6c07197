//! The singular value decomposition of one group: PA·V has orthogonal columns, and V is unitary.
//!
//! V comes from the inner products of the columns, which need not be written out for that. Squaring
//! costs the weak directions their digits, so those alone are then written out and resolved again.

use nalgebra::{DMatrix, DVector};

use super::Reduced;
use crate::kernel::Real;
use crate::kernel::scaling::{is_safe, shifted};
use crate::kernel::vector;
use crate::limits::zeros;
use crate::{Error, Scalar};

pub struct Rotation<T> {
    /// The group's columns that are neither zero nor fixed.
    pub members: Vec<usize>,
    /// Column i holds the weights of the stored columns in the working column `members[i]`.
    pub matrix: DMatrix<T>,
    /// The shift of those working columns.
    pub exponent: i32,
}

/// A direction is silent if it is this much weaker than its group's strongest. That covers the
/// rounding errors of columns that were once kept in single precision.
fn silence<T: Scalar>() -> f64 {
    (200.0 * T::EPS).max(1e-6)
}

/// An energy that is found by subtraction is trusted down to this share of its terms.
fn trust<T: Scalar>() -> f64 {
    if T::EPS < 1e-10 { 1e-4 } else { 1e-2 }
}

/// The pairs of positions i < j, in the order of their inner products.
pub fn pairs(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..size).flat_map(|j| (0..j).map(move |i| (i, j)))
}

impl<T: Scalar> Reduced<T> {
    /// Whether these stored columns have one scale, at which their products can be taken.
    #[inline]
    pub(super) fn are_alike(&self, members: &[usize]) -> bool {
        let base = &self.base;
        members.iter().all(|&atom| is_safe::<T>(base.norms[atom]) && base.shift(atom) == base.shift(members[0]))
    }

    /// Writes the `norms` of a group's working columns, and returns their rotation if they need one.
    /// `products` are those of the stored columns, if those [are alike](Self::are_alike).
    pub(super) fn orthogonalize(
        &self,
        members: &[usize],
        products: Option<&[T]>,
        norms: &mut Vec<f64>,
    ) -> Result<Option<Rotation<T>>, Error> {
        let (given, fixed) = (|i: usize| self.base.norms[members[i]], &self.fixed);
        let inside = |i: usize, j: usize| match fixed.is_empty() {
            true => T::zero(),
            false => vector::dot(fixed.overlaps(members[i]), fixed.overlaps(members[j])),
        };
        let share = |i: usize| if fixed.is_empty() { 1.0 } else { 1.0 - inside(i, i).real().wide() / given(i).powi(2) };
        norms.clear();
        norms.extend((0..members.len()).map(|i| given(i) * share(i).max(0.0).sqrt()));
        let entries =
            |products| pairs(members.len()).zip(products).map(|((i, j), &p): (_, &T)| (i, j, p - inside(i, j)));
        let is_zero = |(i, j, entry): (usize, usize, T)| entry.power() <= T::DEPENDENT * (norms[i] * norms[j]).powi(2);
        let mut rotation = None;
        if !(products.is_some_and(|products| entries(products).all(is_zero))
            && (0..members.len()).all(|i| share(i) >= trust::<T>()))
        {
            let gram = products.map(|products| {
                let energies = norms.iter().map(|norm| T::one().times(norm * norm));
                let mut gram = DMatrix::from_diagonal(&DVector::from_iterator(members.len(), energies));
                entries(products).for_each(|(i, j, entry)| gram[(j, i)] = entry.conjugate());
                gram
            });
            rotation = Some(self.rotate(members, gram, norms)?).filter(|_| members.len() > 1 || products.is_none());
        }
        let faintest = silence::<T>() * largest(norms.iter().copied());
        norms.iter_mut().filter(|norm| **norm <= faintest).for_each(|norm| *norm = 0.0);
        Ok(rotation)
    }

    /// `gram` is the lower triangle of the projected columns' inner products, if those are known.
    fn rotate(&self, members: &[usize], mut gram: Option<DMatrix<T>>, norms: &mut [f64]) -> Result<Rotation<T>, Error> {
        let base = &self.base;
        let magnitude = |&atom: &usize| base.norms[atom].log2() as i32 + base.shift(atom);
        let exponent =
            if gram.is_some() { base.shift(members[0]) } else { members.iter().map(magnitude).max().unwrap_or(0) };
        let scales = members.iter().map(|&atom| T::one().times(shifted(1.0, base.shift(atom) - exponent)));
        let mut matrix = DMatrix::from_diagonal(&DVector::from_iterator(members.len(), scales));
        let mut weak = Vec::from_iter(0..members.len());
        while !weak.is_empty() {
            let directions = matrix.select_columns(&weak);
            let terms = largest(members.iter().filter(|_| gram.is_some()).map(|&atom| base.norms[atom].powi(2)));
            let eigen = gram.take().map_or_else(|| self.written_gram(members, &directions), Ok)?.symmetric_eigen();
            let directions = directions * eigen.eigenvectors;
            for (index, &position) in weak.iter().enumerate() {
                matrix.set_column(position, &directions.column(index));
                norms[position] = eigen.eigenvalues[index].wide().max(0.0).sqrt();
            }
            let trusted = (trust::<T>() * largest(weak.iter().map(|&i| norms[i].powi(2))).max(terms)).sqrt();
            let matters = trusted > silence::<T>() * largest(norms.iter().copied());
            weak.retain(|&position| matters && norms[position] < trusted);
        }
        for (norm, weights) in norms.iter_mut().zip(matrix.column_iter()).filter(|_| !self.fixed.is_empty()) {
            let (mut before, mut overlaps) = (0.0, vec![T::zero(); self.fixed.atoms.len()]);
            for (&atom, &weight) in members.iter().zip(&weights) {
                before += weight.modulus().wide() * base.norms[atom];
                vector::add_scaled(&mut overlaps, weight, self.fixed.overlaps(atom));
            }
            *norm = if self.fixed.holds(before, overlaps, *norm) { 0.0 } else { *norm };
        }
        Ok(Rotation { members: members.to_vec(), matrix, exponent })
    }

    /// The lower triangle of the inner products of these mixtures, from their entries.
    fn written_gram(&self, members: &[usize], mixtures: &DMatrix<T>) -> Result<DMatrix<T>, Error> {
        let (span, size) = (self.mixture_span(members), mixtures.ncols());
        let mut written = zeros("weak directions of a group", span.len(), size)?;
        let columns = written.as_mut_slice().chunks_mut(span.len());
        columns.zip(mixtures.as_slice().chunks(members.len())).for_each(|(out, x)| self.write_mixture(members, x, out));
        let column = |index: usize| &written.as_slice()[index * span.len()..][..span.len()];
        Ok(DMatrix::from_fn(size, size, |i, j| if i < j { T::zero() } else { vector::dot(column(i), column(j)) }))
    }
}

#[inline]
fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, f64::max)
}
