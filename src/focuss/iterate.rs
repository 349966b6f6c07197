//! The coefficients of the atoms that have not dropped out.

use crate::Scalar;
use crate::kernel::refill;

#[derive(Clone, Default)]
pub struct Iterate<T> {
    /// In ascending order.
    pub active: Vec<usize>,
    /// For each signal in turn, one coefficient per active atom.
    pub x: Vec<T>,
    /// The norm of each active atom's coefficients.
    pub magnitudes: Vec<f64>,
}

impl<T: Scalar> Iterate<T> {
    pub fn len(&self) -> usize {
        self.active.len()
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.active.clone_from(&other.active);
        self.x.clone_from(&other.x);
        self.magnitudes.clone_from(&other.magnitudes);
    }

    /// Brings the magnitudes up to date with x.
    pub fn measure(&mut self) {
        refill(&mut self.magnitudes, self.active.len(), 0.0);
        for x in self.x.chunks(self.active.len().max(1)) {
            self.magnitudes.iter_mut().zip(x).for_each(|(total, x)| *total += x.power());
        }
        self.magnitudes.iter_mut().for_each(|total| *total = total.sqrt());
    }

    /// Drops the atoms whose magnitude is not above `floor`.
    pub fn prune(&mut self, floor: f64) {
        let mut kept = self.magnitudes.iter().map(|&magnitude| magnitude > floor).cycle();
        self.active.retain(|_| kept.next() == Some(true));
        self.x.retain(|_| kept.next() == Some(true));
        self.magnitudes.retain(|&magnitude| magnitude > floor);
    }

    /// The positions of the `count` largest magnitudes, largest first; ties go to the lower atom.
    pub fn largest(&self, count: usize, positions: &mut Vec<usize>) {
        // Single precision, so that duplicate atoms tie although their last bits differ.
        let size = |position: usize| (self.magnitudes[position].to_bits() + (1 << 28)) >> 29;
        let order = |&a: &usize, &b: &usize| size(b).cmp(&size(a)).then(a.cmp(&b));
        positions.clear();
        positions.extend(0..self.len());
        if count < self.len() {
            positions.select_nth_unstable_by(count, order);
            positions.truncate(count);
        }
        positions.sort_unstable_by(order);
    }

    /// ‖x − other‖/‖x‖ for an iterate on the same atoms.
    pub fn change_from(&self, other: &[T]) -> f64 {
        let change: f64 = self.x.iter().zip(other).map(|(&x, &other)| (x - other).power()).sum();
        (change / self.magnitudes.iter().map(|x| x * x).sum::<f64>().max(f64::MIN_POSITIVE)).sqrt()
    }
}
