//! Signals that share a large mean, such as raw image patches.
//!
//! Left alone, the mean would make all first atoms twins and the penalty far too high. So it gets an
//! atom of its own, and the rest is learned on the scale of what remains.

use nalgebra::DMatrix;

use super::round::{Round, normalize};
use crate::Scalar;
use crate::kernel::vector;

pub struct Offset<T> {
    /// The mean, scaled to unit norm.
    pub direction: Vec<T>,
    /// The mean's share of the signals' energy.
    pub share: f64,
    /// The share that lies off its direction.
    pub remainder: f64,
}

impl<T: Scalar> Offset<T> {
    /// The offset of a round that is loaded but not yet coded, if it matters.
    pub fn of(round: &Round<T>, atoms: usize) -> Option<Self> {
        let signals = || (0..round.len()).map(|signal| round.residual(signal));
        let mut direction = vec![T::zero(); round.residual(0).len()];
        signals().for_each(|signal| vector::add_scaled(&mut direction, T::one(), signal));
        let share = vector::energy(&direction) / round.len() as f64 / round.energy;
        // A smaller mean does no harm, and among few atoms none can be spared.
        if !(share > 0.02 && atoms >= 8 && round.len() >= 4 * atoms && normalize(&mut direction)) {
            return None;
        }
        let along: f64 = signals().map(|signal| vector::dot(&direction, signal).power()).sum();
        Some(Self { direction, share, remainder: (1.0 - along / round.energy).max(T::EPS) })
    }
}

/// Takes the first atom out of the others. Any signal that uses the offset can make up for a part
/// of it in another atom, so nothing else keeps those parts from growing.
pub fn separate<T: Scalar>(atoms: &mut DMatrix<T>) {
    let rows = atoms.nrows();
    let (first, others) = atoms.as_mut_slice().split_at_mut(rows);
    for atom in others.chunks_mut(rows) {
        vector::add_scaled(atom, -vector::dot(first, atom), first);
        if !normalize(atom) {
            atom.copy_from_slice(first);
        }
    }
}
