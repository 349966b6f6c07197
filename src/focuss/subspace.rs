//! The signal subspace of many snapshots.
//!
//! Few sources, or coherent ones, fill few directions. The others hold only noise, which costs time
//! and tells sparse Bayesian learning that no source is there.

use nalgebra::DMatrix;

use crate::kernel::Real;
use crate::kernel::vector::Columns;
use crate::plan::focuss::MOST_EIGENVALUES;
use crate::problem::auto::Milestone;
use crate::{Problem, Scalar};

/// The principal components of the signals that stand out from the noise, if some do not. The noise
/// is what `fit` leaves or, if it is known to be white, what the smaller eigenvalues hold.
pub fn principal_components<T: Scalar>(problem: &Problem<T>, fit: Milestone) -> Option<Vec<T>> {
    let (goal, signals) = (&problem.goal, problem.signals());
    let size = signals.nrows().min(signals.ncols());
    if !(2..=MOST_EIGENVALUES).contains(&size) || fit.dimensions >= goal.freedom {
        return None;
    }
    let mut gram = DMatrix::zeros(size, size);
    T::faer().smaller_gram(Columns::packed(problem.signals, signals.nrows()), gram.as_mut_slice());
    let eigen = gram.try_symmetric_eigen(Real::narrow(T::EPS), 100 * size)?;

    // Marchenko and Pastur's edge, the largest eigenvalue of white noise, for the energy under it.
    let (freedom, snapshots) = (goal.freedom as f64, (goal.copies / goal.parts) as f64);
    let edge_for = |energy: f64, entries: f64| energy / entries.max(1.0) * (freedom.sqrt() + snapshots.sqrt()).powi(2);
    let lower = |edge: f64, _| {
        let noise = Vec::from_iter(eigen.eigenvalues.iter().map(|x| x.wide()).filter(|&x| x <= edge));
        let rank = (size - noise.len()) as f64;
        edge.min(edge_for(noise.iter().sum(), (freedom - rank) * (snapshots - rank)))
    };
    let first = edge_for(fit.residual.powi(2), (freedom - fit.dimensions as f64) * snapshots);
    let edge = (0..if goal.auto { 8 } else { 0 }).fold(first, lower).max(0.0) + 16.0 * T::EPS * goal.norm.powi(2);

    let mut components = Vec::new();
    for (vector, value) in eigen.eigenvectors.column_iter().zip(&eigen.eigenvalues).filter(|(_, x)| x.wide() > edge) {
        if signals.ncols() > size {
            components.extend(vector.iter().map(|entry| entry.times(value.wide().sqrt())));
        } else {
            components.extend((signals * vector).iter());
        }
    }
    (1..problem.signals.len()).contains(&components.len()).then_some(components)
}
