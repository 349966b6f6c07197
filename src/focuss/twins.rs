//! Ties between duplicate atoms go to the lowest index, although an iteration that weighs them all
//! at once lets rounding errors decide.

use rand::SeedableRng;

use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::{scores, vector};
use crate::random::{Generator, gaussians};

/// The support with each atom replaced by the first that is parallel to it.
pub fn first_twins<T: Scalar>(atoms: Atoms<T>, support: &[usize]) -> Vec<usize> {
    // Parallel atoms correlate equally with any vector, and others with a random one almost never.
    let (mut own, mut correlations) =
        (gaussians::<T>(atoms.rows(), &mut Generator::seed_from_u64(0)), vec![T::zero(); atoms.stride()]);
    atoms.correlate(&own, &mut correlations);
    let sizes: Vec<f32> = correlations.iter().map(|x| x.power().sqrt() as f32).collect();
    let (margin, mut other) = ((64.0 * T::EPS * vector::norm(&own)) as f32 + 1e-6, own.clone());
    let first_twin = |&atom: &usize| {
        let mut from = 0;
        while let Some(offset) = scores::first_within(&sizes[from..atom], sizes[atom] - margin..=sizes[atom] + margin) {
            atoms.write(atom, &mut own);
            atoms.write(from + offset, &mut other);
            let overlap = vector::dot(&other, &own);
            vector::add_scaled(&mut own, -overlap, &other);
            if vector::norm(&own) <= 8.0 * T::EPS {
                return from + offset;
            }
            from += offset + 1;
        }
        atom
    };
    support.iter().map(first_twin).collect()
}
