//! Incremental Gram-Schmidt on explicit vectors (equations 6 and 10).

use super::triangle::{Rotation, Triangle};
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real};

/// Orthonormal vectors Q, with the factor R that makes the pushed vectors QR.
#[derive(Default)]
pub struct Orthonormal<T: Scalar> {
    pub rows: usize,
    /// Q, then the vector under consideration.
    vectors: Buffer<T>,
    pub triangle: Triangle<T>,
    overlaps: Vec<T>,
}

impl<T: Scalar> Orthonormal<T> {
    pub fn reset(&mut self, rows: usize) {
        self.rows = rows;
        self.triangle.truncate(0);
        self.vectors.reuse(0);
    }

    pub fn len(&self) -> usize {
        self.triangle.len()
    }

    /// The vectors from `first` on, packed.
    pub fn since(&self, first: usize) -> &[T] {
        &self.vectors[first * self.rows..self.len() * self.rows]
    }

    /// Room for the next vector.
    pub fn candidate(&mut self) -> &mut [T] {
        let start = self.len() * self.rows;
        &mut self.vectors.resize(start + self.rows)[start..]
    }

    /// Takes from the candidate, whose norm is `norm`, its parts along Q, and returns its new norm.
    pub fn orthogonalize(&mut self, mut norm: f64) -> f64 {
        let start = self.len() * self.rows;
        let (vectors, candidate) = self.vectors.split_at_mut(start);
        let column = self.triangle.next_column();
        column.fill(T::zero());
        // Twice is enough, and once will do if little cancels.
        for _ in 0..2 {
            deflate(vectors, candidate, &mut self.overlaps);
            column.iter_mut().zip(&self.overlaps).for_each(|(entry, &overlap)| *entry -= overlap);
            let before = std::mem::replace(&mut norm, vector::norm(candidate));
            if norm > 0.6 * before {
                break;
            }
        }
        norm
    }

    /// Keeps the orthogonalized candidate, whose norm is `norm`.
    pub fn commit(&mut self, norm: f64) {
        vector::scale(self.candidate(), 1.0 / norm);
        self.triangle.commit(Real::narrow(1.0 / norm));
    }

    /// Adds a vector unless it lies within `negligible` of the span; true if it was added.
    pub fn push(&mut self, vector: &[T], negligible: f64) -> bool {
        self.candidate().copy_from_slice(vector);
        let norm = self.orthogonalize(vector::norm(vector));
        (norm > negligible).then(|| self.commit(norm)).is_some()
    }

    /// Deletes a pushed vector, by the `rotations` of [`Triangle::remove`]. The direction that the
    /// span loses is left as the [candidate](Self::candidate).
    pub fn remove(&mut self, position: usize, rotations: &mut Vec<Rotation<T>>) {
        self.triangle.remove(position, rotations);
        for (index, rotation) in (position..).zip(&*rotations) {
            let (first, second) = self.vectors[index * self.rows..][..2 * self.rows].split_at_mut(self.rows);
            rotation.turn_vectors(first, second);
        }
    }
}

/// Takes from `x` its parts along the packed orthonormal `vectors`; `negated` gets −Qᴴx.
pub fn deflate<T: Scalar>(vectors: &[T], x: &mut [T], negated: &mut Vec<T>) {
    let vectors = Columns::packed(vectors, x.len());
    negated.resize(vectors.count(), T::zero());
    vector::correlate(vectors, x, negated);
    negated.iter_mut().for_each(|overlap| *overlap = -*overlap);
    vector::add_combination(x, vectors, None, negated);
}
