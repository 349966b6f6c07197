//! The weighted step for matrices that are rank-deficient or too badly conditioned to be squared.

use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::linalg::Orthonormal;

/// Writes the shortest q that minimizes ‖Cq − b‖² + ridge·‖q‖², for each column of `b`. Destroys C.
///
/// Pivoted Gram-Schmidt finds the rank, and C ≈ QR with R of full row rank. Then q is the top of
/// the shortest solution of [R, √ridge·I]·v = Qᴴb, which Gram-Schmidt on the rows gives.
pub fn solve<T: Scalar>(c: &mut [T], rows: usize, b: &[T], ridge: f64, q: &mut [T]) {
    let (count, signals) = (c.len() / rows, b.len() / rows);
    let most = rows.min(count);
    let (mut range, mut row_space) = (Orthonormal::<T>::default(), Orthonormal::<T>::default());
    range.reset(rows);
    row_space.reset(count + most);
    let (mut overlaps, mut negligible) = (vec![T::zero(); count], None);
    while range.len() < most {
        let norms = c.chunks(rows).map(vector::norm).enumerate();
        let Some((pivot, norm)) = norms.rev().max_by(|a, b| a.1.total_cmp(&b.1)) else { break };
        let negligible = *negligible.get_or_insert(norm * T::EPS * (8.0 + (rows.max(count) as f64).sqrt()));
        range.candidate().copy_from_slice(&c[pivot * rows..][..rows]);
        let norm = range.orthogonalize(norm);
        if norm.is_nan() || norm <= negligible {
            break;
        }
        let index = range.len();
        range.commit(norm);
        vector::correlate(Columns::packed(c, rows), range.since(index), &mut overlaps);

        let row = row_space.candidate();
        row.fill(T::zero());
        row[..count].copy_from_slice(&overlaps);
        row[count + index] = T::one().times(ridge.sqrt());
        let norm = vector::norm(row);
        let norm = row_space.orthogonalize(norm);
        row_space.commit(norm);

        overlaps.iter_mut().for_each(|overlap| *overlap = overlap.conjugate());
        vector::subtract_outer(c, range.since(index), &overlaps);
    }
    let mut coordinates = vec![T::zero(); range.len()];
    for signal in 0..signals {
        let q = &mut q[signal * count..][..count];
        vector::correlate(Columns::packed(range.since(0), rows), &b[signal * rows..][..rows], &mut coordinates);
        row_space.triangle.solve_adjoint(&mut coordinates);
        q.fill(T::zero());
        vector::add_combination(q, Columns::packed(row_space.since(0), count + most), None, &coordinates);
    }
}
