//! Backward elimination: ORMP in reverse, at O(k²) a step and with no access to the atoms.

use super::Basis;
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real};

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
    /// The row of U that belongs to each of them.
    slots: Vec<usize>,
    stride: usize,
    inverse: Buffer<T>,
    /// Z, signal by signal, `stride` apart.
    coordinates: Vec<T>,
    column: Buffer<T>,
    energies: Buffer<T::Part>,
    reflector: Vec<T>,
}

impl<T: Scalar> Elimination<T> {
    pub fn start(&mut self, basis: &Basis<T>) {
        let len = basis.len();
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

    /// The position of the atom that is missed least, and the norm of what it alone explains.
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
        let costs = self.slots.iter().map(|&slot| coefficients[slot].wide() / rows[slot].wide());
        // Among equals, the later atom goes.
        let (position, cost) = costs.enumerate().rev().min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some((position, cost.sqrt()))
    }

    pub fn remove(&mut self, position: usize) {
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

    /// Removes atoms for as long as one explains no more than `limit` by itself.
    pub fn remove_cheaper_than(&mut self, limit: f64) {
        while let Some((position, _)) = self.cheapest().filter(|&(_, cost)| cost <= limit) {
            self.remove(position);
        }
    }
}
