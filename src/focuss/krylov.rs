//! The weighted step for matrix-free dictionaries, by conjugate gradients on the least-squares problem.

use super::step::Accuracy;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::vector;

/// Writes the q that minimizes ‖AWq − b‖² + ridge·‖q‖² over the `active` atoms, for each column of
/// `b`. From a start at zero, that is the shortest such q.
pub fn solve<T: Scalar>(
    atoms: Atoms<T>,
    active: &[usize],
    weights: &[T::Part],
    b: &[T],
    ridge: f64,
    accuracy: Accuracy,
    q: &mut [T],
) {
    let (tolerance, max_iterations) = match accuracy {
        Accuracy::Exact => (16.0 * T::EPS, 1000),
        Accuracy::Rough => (T::EPS.powf(0.4), 60),
    };
    let zeros = |len| vec![T::zero(); len];
    let (mut correlations, mut image) = (zeros(atoms.stride()), zeros(atoms.rows()));
    let (mut gradient, mut direction, mut weighted) = (zeros(active.len()), zeros(active.len()), zeros(active.len()));
    for (b, q) in b.chunks(atoms.rows()).zip(q.chunks_mut(active.len())) {
        let (mut residual, mut previous) = (b.to_vec(), f64::INFINITY);
        let target = (tolerance * vector::norm(b)).powi(2);
        for _ in 0..max_iterations {
            atoms.correlate(&residual, &mut correlations);
            gradient.iter_mut().zip(active).for_each(|(gradient, &atom)| *gradient = correlations[atom]);
            vector::weigh(&mut gradient, weights);
            vector::add_scaled(&mut gradient, T::one().times(-ridge), q);
            let (steepness, misfit) =
                (vector::energy(&gradient), vector::energy(&residual) + ridge * vector::energy(q));
            if misfit <= target || steepness <= tolerance.powi(2) * misfit {
                break;
            }
            vector::scale(&mut direction, steepness / std::mem::replace(&mut previous, steepness));
            vector::add_scaled(&mut direction, T::one(), &gradient);

            weighted.copy_from_slice(&direction);
            vector::weigh(&mut weighted, weights);
            image.fill(T::zero());
            atoms.subtract(active, &weighted, &mut image);
            let length = steepness / (vector::energy(&image) + ridge * vector::energy(&direction));
            if !length.is_finite() {
                break;
            }
            vector::add_scaled(q, T::one().times(length), &direction);
            vector::add_scaled(&mut residual, T::one().times(length), &image);
        }
    }
}
