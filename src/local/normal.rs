//! Ridge regression on many short atoms at once, by the banded normal equations.

use super::band::Band;
use super::columns::{column, spread};
use super::piece::Piece;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::{Element, vector};
use crate::plan::local::band_pays;

/// The ridge that stands in for a smaller one where the atoms are dependent, over the largest variance.
const LEAST_RIDGE: f64 = 1e-12;

/// Writes the x that minimizes ‖Ax − b‖² + `ridge`·Σ|xᵢ|²/`variances[i]` over the `active` atoms, for
/// each packed column of `b`. False if the atoms overlap so much that an iteration would be faster.
pub fn ridge<T: Scalar>(
    atoms: Atoms<T>,
    active: &[usize],
    variances: &[f64],
    b: &[T],
    ridge: f64,
    x: &mut [T],
) -> bool {
    if !band_pays::<T::Wide>(atoms.store.rows, active.iter().map(|&atom| atoms.store.span(atom).len())) {
        return false;
    }
    let mut columns: Vec<_> = active.iter().map(|&atom| column(atoms, atom)).zip(0..).collect();
    columns.retain(|(column, at)| !column.values.is_empty() && variances[*at] > 0.0);
    columns.sort_by_key(|(column, _)| column.end());

    let (mut band, mut above) = (Band::default(), Vec::new());
    let mut factor = |ridge: f64| {
        band.clear();
        columns.iter().enumerate().all(|(index, (column, at))| {
            let overlapping = columns[..index].iter().rev().take_while(|(earlier, _)| earlier.end() > column.start);
            above.clear();
            above.extend(overlapping.map(|(earlier, _)| earlier.dot(column)));
            above.reverse();
            band.push(&above, vector::energy(&column.values) + ridge / variances[*at]) > LEAST_RIDGE / 16.0
        })
    };
    if !factor(ridge) && !factor(ridge.max(LEAST_RIDGE * variances.iter().copied().fold(0.0, f64::max))) {
        return false;
    }
    for (mut misfit, x) in spread(atoms, b).into_iter().zip(x.chunks_mut(active.len())) {
        let mut solution = vec![T::Wide::default(); columns.len()];
        // Each correction wins back digits that the normal equations lost.
        for _ in 0..4 {
            let gradient = |((column, at), x): (&(Piece<T::Wide>, usize), &T::Wide)| {
                column.dot(&misfit) - x.times(ridge / variances[*at])
            };
            let mut steps: Vec<_> = columns.iter().zip(&solution).map(gradient).collect();
            band.solve(&mut steps);
            solution.iter_mut().zip(&steps).for_each(|(x, &step)| *x += step);
            if vector::energy(&steps) <= T::EPS * vector::energy(&solution) {
                break;
            }
            columns.iter().zip(steps).for_each(|((column, _), step)| misfit.add(-step, column));
        }
        columns.iter().zip(solution).for_each(|((_, at), value)| x[*at] = value.cast());
    }
    true
}
