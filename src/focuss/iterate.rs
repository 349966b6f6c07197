//! The coefficients of the candidates that have not dropped out.

use crate::kernel::{Real, refill};
use crate::{Problem, Scalar};

#[derive(Clone, Default)]
pub struct Iterate<T> {
    /// In ascending order.
    pub candidates: Vec<usize>,
    /// Their atoms, candidate by candidate.
    pub active: Vec<usize>,
    /// For each signal in turn, one coefficient per active atom.
    pub x: Vec<T>,
    /// The norm of each candidate's coefficients.
    pub magnitudes: Vec<f64>,
    /// How many atoms each candidate has. Empty without groups.
    sizes: Vec<usize>,
}

impl<T: Scalar> Iterate<T> {
    /// Starts over with the `wanted` candidates, less any zero atoms, and with no coefficients.
    pub fn activate(&mut self, problem: &Problem<T>, wanted: impl Fn(usize) -> bool) {
        self.copy_from(&Self::default());
        let gains = problem.atoms.gains();
        for candidate in (0..problem.candidates()).filter(|&candidate| wanted(candidate)) {
            let before = self.active.len();
            self.active.extend(problem.members(&candidate).iter().filter(|&&atom| gains[atom].wide() > 0.0));
            if self.active.len() > before {
                self.candidates.push(candidate);
                self.sizes.extend(problem.groups.map(|_| self.active.len() - before));
            }
        }
    }

    pub fn copy_from(&mut self, other: &Self) {
        self.candidates.clone_from(&other.candidates);
        self.active.clone_from(&other.active);
        self.x.clone_from(&other.x);
        self.magnitudes.clone_from(&other.magnitudes);
        self.sizes.clone_from(&other.sizes);
    }

    /// Repeats each candidate's value for each of its atoms.
    pub fn spread<V: Copy>(&self, values: impl IntoIterator<Item = V>, out: &mut Vec<V>) {
        out.clear();
        if self.sizes.is_empty() {
            out.extend(values);
        } else {
            out.extend(values.into_iter().zip(&self.sizes).flat_map(|(value, &size)| std::iter::repeat_n(value, size)));
        }
    }

    /// Turns a value per atom into a sum per candidate.
    pub fn pool(&self, values: &mut Vec<f64>) {
        if !self.sizes.is_empty() {
            let mut each = values.iter();
            *values = self.sizes.iter().map(|&size| each.by_ref().take(size).sum()).collect();
        }
    }

    /// Brings the magnitudes up to date with x.
    pub fn measure(&mut self) {
        let mut powers = std::mem::take(&mut self.magnitudes);
        refill(&mut powers, self.active.len(), 0.0);
        for x in self.x.chunks(self.active.len().max(1)) {
            powers.iter_mut().zip(x).for_each(|(total, x)| *total += x.power());
        }
        self.pool(&mut powers);
        powers.iter_mut().for_each(|total| *total = total.sqrt());
        self.magnitudes = powers;
    }

    /// Shrinks the magnitudes of negative coefficients, so that reweighting drives them out.
    pub fn discount_negative(&mut self) {
        let negative = self.magnitudes.iter_mut().zip(&self.x).filter(|(_, x)| x.real().wide() < 0.0);
        negative.for_each(|(magnitude, _)| *magnitude *= 0.1);
    }

    /// Drops the candidates whose magnitude is not above `floor`.
    pub fn prune(&mut self, floor: f64) {
        if self.magnitudes.iter().all(|&magnitude| magnitude > floor) {
            return;
        }
        let (kept, mut atoms) = (Vec::from_iter(self.magnitudes.iter().map(|&x| x > floor)), Vec::new());
        self.spread(kept.iter().copied(), &mut atoms);
        retain(&mut self.active, &atoms);
        retain(&mut self.x, &atoms);
        retain(&mut self.candidates, &kept);
        retain(&mut self.magnitudes, &kept);
        retain(&mut self.sizes, &kept);
    }

    /// The `count` candidates with the largest of these scores, largest first.
    pub fn leaders(&self, scores: &[f64], count: usize) -> Vec<usize> {
        largest(scores, count).into_iter().map(|position| self.candidates[position]).collect()
    }

    /// ‖x − other‖/‖x‖ for an iterate on the same atoms; infinite if there is no other.
    pub fn change_from(&self, other: &[T]) -> f64 {
        let change: f64 = self.x.iter().zip(other).map(|(&x, &other)| (x - other).power()).sum();
        let energy = self.magnitudes.iter().map(|x| x * x).sum::<f64>().max(f64::MIN_POSITIVE);
        if other.len() == self.x.len() { (change / energy).sqrt() } else { f64::INFINITY }
    }
}

/// Keeps the values that are `kept`, which repeats as often as needed.
fn retain<V>(values: &mut Vec<V>, kept: &[bool]) {
    let mut kept = kept.iter().cycle();
    values.retain(|_| kept.next() == Some(&true));
}

/// The positions of the `count` largest of these non-negative values, largest first, and ties in order.
pub fn largest(values: &[f64], count: usize) -> Vec<usize> {
    // Single precision, so that symmetric atoms tie although their last bits differ.
    let size = |position: usize| (values[position].abs().to_bits() + (1 << 28)) >> 29;
    let order = |&a: &usize, &b: &usize| size(b).cmp(&size(a)).then(a.cmp(&b));
    let mut positions = Vec::from_iter(0..values.len());
    if count < values.len() {
        positions.select_nth_unstable_by(count, order);
        positions.truncate(count);
    }
    positions.sort_unstable_by(order);
    positions
}
