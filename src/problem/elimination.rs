//! Backward elimination: ORMP in reverse, at O(k²) a step and with no access to the atoms.

use super::Basis;
use crate::Scalar;
use crate::dictionary::Groups;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real};
use crate::linalg::Orthonormal;

/// A least-squares fit as X = UZ, with orthonormal coordinates Z.
///
/// Without atom j, the fit loses the direction of row j of U. A reflection turns that direction
/// into the last coordinate, which is then dropped. Nothing is squared, so this is as accurate as R.
#[derive(Default)]
pub struct Elimination<T: Scalar> {
    /// The atoms that are left, in their first order.
    pub support: Vec<usize>,
    /// The squared residual norm on those atoms.
    pub unexplained: f64,
    /// ‖X‖, as of the last call to [`Self::cheapest`].
    pub size: f64,
    /// The group of each atom, if there are groups.
    labels: Vec<usize>,
    /// The row of U that belongs to each of them.
    slots: Vec<usize>,
    stride: usize,
    inverse: Buffer<T>,
    /// Z, signal by signal, `stride` apart.
    coordinates: Vec<T>,
    column: Buffer<T>,
    energies: Buffer<T::Part>,
    reflector: Vec<T>,
    span: Orthonormal<T>,
}

impl<T: Scalar> Elimination<T> {
    pub fn start(&mut self, basis: &Basis<T>, groups: Option<&Groups>) {
        let len = basis.len();
        self.labels.clear();
        self.labels.extend(groups.iter().flat_map(|groups| basis.support.iter().map(|&atom| groups.of(atom))));
        self.support.clone_from(&basis.support);
        self.unexplained = basis.residual_norm.powi(2);
        self.slots.clear();
        self.slots.extend(0..len);
        self.stride = len.max(1).next_multiple_of(16);
        self.inverse.filled(self.stride * len, T::zero());
        self.coordinates.clear();
        for index in 0..len {
            self.inverse[index * self.stride..][..=index].copy_from_slice(basis.inverse_column(index));
            let coordinates = basis.coordinates(index);
            self.coordinates.resize(self.stride * coordinates.len(), T::zero());
            self.coordinates[index..]
                .iter_mut()
                .step_by(self.stride)
                .zip(coordinates)
                .for_each(|(to, &from)| *to = from);
        }
    }

    /// The number of candidates that are left.
    pub fn count(&self) -> usize {
        (0..self.support.len()).filter(|&position| self.leads(position)).count()
    }

    /// The number of atoms that the candidate at `position` has left.
    pub fn dimensions(&self, position: usize) -> usize {
        self.fellows(position).count()
    }

    /// Whether this is the first atom of its candidate.
    fn leads(&self, position: usize) -> bool {
        self.fellows(position).next() == Some(position)
    }

    /// The positions of the atoms of the candidate at `position`.
    fn fellows(&self, position: usize) -> impl DoubleEndedIterator<Item = usize> {
        let range = if self.labels.is_empty() { position..position + 1 } else { 0..self.labels.len() };
        range.filter(move |&other| self.labels.get(other) == self.labels.get(position))
    }

    /// The first position of the candidate that is missed least, and the norm of what it alone explains.
    pub fn cheapest(&mut self) -> Option<(usize, f64)> {
        let (len, stride) = (self.support.len(), self.stride);
        let inverse = Columns::packed(&self.inverse[..len * stride], stride);
        let (rows, coefficients) = self.energies.filled(2 * stride, T::Part::default()).split_at_mut(stride);
        vector::add_powers(rows, inverse.data);
        for coordinates in self.coordinates.chunks(stride) {
            vector::add_combination(self.column.filled(stride, T::zero()), inverse, None, &coordinates[..len]);
            vector::add_powers(coefficients, &self.column);
        }
        self.size = self.slots.iter().map(|&slot| coefficients[slot].wide()).sum::<f64>().sqrt();
        let mut cheapest = None;
        for position in 0..len {
            let cost = match self.slots[position] {
                slot if self.labels.is_empty() => self.energies[stride + slot].wide() / self.energies[slot].wide(),
                _ if self.leads(position) => self.cost_of_group(position),
                _ => continue,
            };
            // Among equals, the later one goes.
            if cheapest.is_none_or(|(_, least): (usize, f64)| cost <= least || least.is_nan()) {
                cheapest = Some((position, cost));
            }
        }
        cheapest.map(|(position, cost)| (position, cost.sqrt()))
    }

    /// The squared norm of Z along the group's rows of U.
    fn cost_of_group(&mut self, position: usize) -> f64 {
        let (len, mut span) = (self.support.len(), std::mem::take(&mut self.span));
        span.reset(len);
        for fellow in self.fellows(position) {
            let row = self.inverse[self.slots[fellow]..].iter().step_by(self.stride);
            span.candidate().iter_mut().zip(row).for_each(|(out, entry)| *out = entry.conjugate());
            let norm = vector::norm(span.candidate());
            let norm = span.orthogonalize(norm);
            if norm > 0.0 {
                span.commit(norm);
            }
        }
        let along = |z: &[T]| span.since(0).chunks(len).map(|row| vector::dot(row, &z[..len]).power()).sum::<f64>();
        let cost = self.coordinates.chunks(self.stride).map(along).sum();
        self.span = span;
        cost
    }

    /// Removes the candidate at `position`.
    pub fn remove(&mut self, position: usize) {
        if self.labels.is_empty() {
            return self.remove_atom(position);
        }
        for fellow in self.fellows(position).rev().collect::<Vec<_>>() {
            self.labels.remove(fellow);
            self.remove_atom(fellow);
        }
    }

    fn remove_atom(&mut self, position: usize) {
        let (last, stride) = (self.support.len() - 1, self.stride);
        self.support.remove(position);
        let slot = self.slots.remove(position);

        let reflector = &mut self.reflector;
        reflector.clear();
        reflector.extend((0..=last).map(|index| self.inverse[index * stride + slot].conjugate()));
        let (norm, end) = (vector::norm(reflector), reflector[last]);
        let phase = if end.power() > 1e-30 * norm * norm { end.times(1.0 / end.power().sqrt()) } else { T::one() };
        reflector[last] += phase.times(norm);
        let length = vector::norm(reflector);
        vector::scale(reflector, std::f64::consts::SQRT_2 / length);

        let image = self.column.filled(stride, T::zero());
        vector::add_combination(image, Columns::packed(&self.inverse, stride), None, reflector);
        reflector.iter_mut().for_each(|entry| *entry = entry.conjugate());
        vector::subtract_outer(&mut self.inverse[..last * stride], image, reflector);
        reflector.iter_mut().for_each(|entry| *entry = entry.conjugate());
        for coordinates in self.coordinates.chunks_mut(stride) {
            let overlap = vector::dot(reflector, &coordinates[..=last]);
            vector::add_scaled(&mut coordinates[..=last], -overlap, reflector);
            self.unexplained += coordinates[last].power();
        }
    }
}
