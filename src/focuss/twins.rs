//! Ties between duplicate atoms go to the lowest index, although an iteration that weighs them all
//! at once lets rounding errors decide.

use std::collections::BTreeMap;

use rand::SeedableRng;

use super::iterate::Iterate;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::{refill, scores, vector};
use crate::random::{Generator, gaussians};

/// For each atom of the support, the first that is parallel to it, and the phase between them.
pub fn first_twins<T: Scalar>(atoms: Atoms<T>, support: &[usize]) -> Vec<(usize, T)> {
    // Parallel atoms correlate equally with any vector, and others with a random one almost never.
    let mut own = gaussians::<T>(atoms.rows(), &mut Generator::seed_from_u64(0));
    let (mut other, mut correlations) = (own.clone(), vec![T::zero(); atoms.stride()]);
    atoms.correlate(&own, &mut correlations);
    let sizes: Vec<f32> = correlations.iter().map(|x| x.power().sqrt() as f32).collect();
    let margin = (T::EPS * (32.0 + (atoms.rows() as f64).sqrt())) as f32 + 1e-6;
    let first_twin = |&atom: &usize| {
        let mut from = 0;
        while let Some(offset) = scores::first_within(&sizes[from..atom], sizes[atom] - margin..=sizes[atom] + margin) {
            atoms.write(atom, &mut own);
            atoms.write(from + offset, &mut other);
            let phase = vector::dot(&other, &own);
            vector::add_scaled(&mut own, -phase, &other);
            if vector::norm(&own) <= 8.0 * T::EPS {
                return (from + offset, phase);
            }
            from += offset + 1;
        }
        (atom, T::one())
    };
    support.iter().map(first_twin).collect()
}

/// Moves each coefficient to its atom's first twin; false if there was none to move.
pub fn merge_twins<T: Scalar>(atoms: Atoms<T>, iterate: &mut Iterate<T>) -> bool {
    let twins = first_twins(atoms, &iterate.active);
    if twins.iter().zip(&iterate.active).all(|(&(twin, _), &atom)| twin == atom) {
        return false;
    }
    let mut positions: BTreeMap<usize, usize> = twins.iter().map(|&(twin, _)| (twin, 0)).collect();
    positions.values_mut().enumerate().for_each(|(index, position)| *position = index);
    let before = std::mem::take(&mut iterate.x);
    refill(&mut iterate.x, before.len() / twins.len() * positions.len(), T::zero());
    for (merged, before) in iterate.x.chunks_mut(positions.len()).zip(before.chunks(twins.len())) {
        twins.iter().zip(before).for_each(|((twin, phase), &x)| merged[positions[twin]] += *phase * x);
    }
    iterate.active = positions.into_keys().collect();
    true
}
