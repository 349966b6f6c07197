//! An operator that has short spans but no columns of its own, written out as a sparse matrix.
//!
//! Atoms that do not overlap come out of one product, so the products are as few as the atoms
//! that share a row, however long the signal.

use nalgebra_sparse::CscMatrix;

use super::Operator;
use super::operator::applies_for_a_column;
use crate::Scalar;
use crate::kernel::Real;
use crate::plan::local::{MOST_TABULATED, SPANS_PER_SIGNAL};

pub fn tabulate<T: Scalar>(operator: &dyn Operator<T>) -> Option<CscMatrix<T>> {
    let ((rows, count), mut starts) = (operator.shape(), vec![0]);
    for atom in 0..count {
        let span = operator.span(atom);
        starts.push(starts[atom] + span.len());
        (span.len() <= rows / SPANS_PER_SIGNAL && span.end <= rows && starts[atom + 1] <= MOST_TABULATED)
            .then_some(())?;
    }
    applies_for_a_column(|| operator.column(0, &mut vec![T::zero(); starts[1]])).then_some(())?;

    let (mut values, mut x, mut y) = (vec![T::zero(); starts[count]], vec![T::zero(); count], vec![T::zero(); rows]);
    let mut waiting: Vec<_> = (0..count).map(|atom| (operator.span(atom), atom)).collect();
    waiting.sort_by_key(|(span, _)| span.start);
    let height = |y: &[T]| y.iter().map(|y| y.norm1().wide()).fold(0.0, f64::max);
    while !waiting.is_empty() {
        let mut free = 0;
        x.fill(T::zero());
        for (span, atom) in &waiting {
            if span.start >= free {
                (x[*atom], free) = (T::one(), span.end.max(free));
            }
        }
        operator.apply(&x, &mut y);
        // A transform leaves the tallest atom's rounding errors everywhere, so faint ones wait for another turn.
        let tallest =
            waiting.iter().filter(|(_, atom)| x[*atom] != T::zero()).map(|(span, _)| height(&y[span.clone()]));
        let faint = tallest.fold(0.0, f64::max) / 16.0;
        waiting.retain(|(span, atom)| {
            let waits = x[*atom] == T::zero() || (f64::MIN_POSITIVE..faint).contains(&height(&y[span.clone()]));
            if !waits {
                values[starts[*atom]..starts[atom + 1]].copy_from_slice(&y[span.clone()]);
            }
            waits
        });
    }
    CscMatrix::try_from_csc_data(rows, count, starts, (0..count).flat_map(|atom| operator.span(atom)).collect(), values)
        .ok()
}
