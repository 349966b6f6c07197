//! Groups and fixed columns, reduced to a dictionary that has only orthonormal groups.
//!
//! The *working* columns are PAV. P projects the fixed columns out, and V rotates the columns of
//! each group until they are orthogonal. They keep their indices: fixed columns, and directions that
//! are silent, become zero atoms. A fit z of Pb by PAV gives x = Vz, and the fixed columns then fit
//! what is left of b.

mod columns;
mod fixed;
mod rotation;
mod rows;

use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

pub use self::fixed::Fixed;
pub use self::rotation::Rotation;
use super::operator::write_column;
use super::{Groups, Store};
use crate::error::require;
use crate::kernel::scaling::shifted_element;
use crate::{Error, Scalar};

/// Groups go to [`Operator::column_products`](crate::Operator::column_products) in lots of this many columns.
const LOT: usize = 1 << 14;

pub struct Reduced<T: Scalar> {
    /// A.
    pub base: Arc<Store<T>>,
    pub fixed: Fixed<T>,
    /// Only of the groups that need one.
    rotations: Vec<Rotation<T>>,
    /// Their members in ascending order, each with the index of its rotation.
    rotated: Vec<(usize, usize)>,
}

/// The working columns. They are stored if the `base` is, so that its fast routes apply.
pub fn reduce<T: Scalar>(base: &Arc<Store<T>>, groups: Option<&Groups>, fixed: &[usize]) -> Result<Store<T>, Error> {
    let mut reduced =
        Reduced { base: base.clone(), fixed: Fixed::new(base, fixed), rotations: Vec::new(), rotated: Vec::new() };
    let mut norms = base.norms.clone();
    fixed.iter().for_each(|&atom| norms[atom] = 0.0);
    reduced.decompose(groups, &mut norms)?;

    let mut shifts = base.shifts.clone();
    for (index, rotation) in reduced.rotations.iter().enumerate() {
        reduced.rotated.extend(rotation.members.iter().map(|&atom| (atom, index)));
        if rotation.exponent != 0 || !shifts.is_empty() {
            shifts.resize(base.count, 0);
            rotation.members.iter().for_each(|&atom| shifts[atom] = rotation.exponent);
        }
    }
    reduced.rotated.sort_unstable();

    let reduced = Arc::new(reduced);
    let mut working = if base.dense().is_some() {
        let mut matrix = DMatrix::zeros(base.rows, base.count);
        let columns = matrix.as_mut_slice().chunks_mut(base.rows).enumerate();
        columns.filter(|(atom, _)| norms[*atom] > 0.0).for_each(|(atom, out)| write_column(&*reduced, atom, out));
        Store::from_matrix(matrix)?
    } else {
        Store::new(reduced.clone(), norms)
    };
    working.origin = base.origin.clone();
    if reduced.fixed.is_empty() {
        (working.recipe, working.twinless) = (base.recipe.clone(), base.twinless);
    }
    (working.groups, working.reduced) = (groups.cloned(), Some(reduced));
    Ok(working.shifted_by(shifts))
}

impl<T: Scalar> Reduced<T> {
    /// Finds the rotations, and turns the `norms` into those of the working columns.
    fn decompose(&mut self, groups: Option<&Groups>, norms: &mut [f64]) -> Result<(), Error> {
        let mut candidates = 0..groups.map_or(self.base.count, Groups::count);
        let (mut atoms, mut lot, mut pairs, mut found) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        while !candidates.is_empty() {
            atoms.clear();
            pairs.clear();
            while atoms.len().max(pairs.len()) < LOT
                && let Some(candidate) = candidates.next()
            {
                let (first, first_pair) = (atoms.len(), pairs.len());
                let all = groups.map_or(std::slice::from_ref(&candidate), |groups| groups.members(candidate));
                all.iter().filter(|&&atom| norms[atom] > 0.0).for_each(|&atom| atoms.push(atom));
                let members = &atoms[first..];
                if members.len() > usize::from(self.fixed.is_empty()) {
                    let alike = self.are_alike(members);
                    let positions = rotation::pairs(if alike { members.len() } else { 0 });
                    positions.for_each(|(i, j)| pairs.push((members[i], members[j])));
                    lot.push((first..atoms.len(), alike.then_some(first_pair..pairs.len())));
                }
            }
            let products =
                if pairs.is_empty() { Vec::new() } else { self.base.columns().column_products(&pairs, None) };
            require(
                products.len() == pairs.len(),
                "the number of column products",
                products.len(),
                "that of the pairs",
            )?;
            for (members, pairs) in lot.drain(..) {
                let members = &atoms[members];
                let rotation = self.orthogonalize(members, pairs.map(|pairs| &products[pairs]), &mut found)?;
                self.rotations.extend(rotation);
                members.iter().zip(&found).for_each(|(&atom, &norm)| norms[atom] = norm);
            }
        }
        Ok(())
    }

    /// The rotation of which this column is a member.
    pub fn rotation(&self, atom: usize) -> Option<&Rotation<T>> {
        let position = self.rotated.binary_search_by_key(&atom, |&(atom, _)| atom).ok()?;
        Some(&self.rotations[self.rotated[position].1])
    }

    /// The rotations with a member in one of these ranges.
    fn rotations_within(&self, ranges: &[Range<usize>]) -> Vec<&Rotation<T>> {
        let position = |bound: usize| self.rotated.partition_point(|&(atom, _)| atom < bound);
        let members = ranges.iter().flat_map(|atoms| &self.rotated[position(atoms.start)..position(atoms.end)]);
        let mut indices: Vec<usize> = members.map(|&(_, index)| index).collect();
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| &self.rotations[index]).collect()
    }

    /// x ← Vᴴx: from coefficients of the caller's columns to those of the working ones, at the same scale.
    pub fn to_working(&self, x: &mut [T]) {
        for rotation in &self.rotations {
            let unscaled = |x, atom| shifted_element(x, rotation.exponent - self.base.shift(atom));
            rotation.members.iter().for_each(|&atom| x[atom] = unscaled(x[atom], atom));
            rotation.turn(true, x, &mut Vec::new());
        }
    }
}
