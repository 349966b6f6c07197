//! The inverse of the support's Gram matrix, as MMᵀ.
//!
//! A triangular solve waits for each entry in turn, which on a few dozen atoms takes longer than
//! its arithmetic. A square M needs only products, and a reflection takes an atom out of it.

use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, padded, vectorized};

const PANEL: usize = 32;

#[derive(Default)]
pub struct InverseFactor<R: Real> {
    /// M, with a row per atom, in columns that are zero from row `len` to `stride`.
    entries: Buffer<R>,
    stride: usize,
    len: usize,
    /// A weight for each column of M.
    weights: Vec<R>,
    scratch: Buffer<R>,
}

impl<R: Real> InverseFactor<R> {
    pub fn clear(&mut self) {
        (self.len, self.stride) = (0, 0);
    }

    /// The length of the vectors that go in and out: whole SIMD vectors, with zeros after the atoms.
    #[inline]
    pub fn height(&self) -> usize {
        self.len.next_multiple_of(8)
    }

    /// Writes G⁻¹g, and returns gᵀG⁻¹g.
    pub fn solve(&mut self, g: &[R], out: &mut Buffer<R>) -> f64 {
        let columns = Columns { data: &self.entries[..], rows: self.height(), stride: self.stride };
        self.weights.resize(self.len, R::zero());
        out.filled(columns.rows, R::zero());
        // Each panel serves both products while it is in cache.
        for (panel, weights) in self.weights.chunks_mut(PANEL).enumerate() {
            let columns = Columns { data: &columns.data[panel * PANEL * self.stride..], ..columns };
            vector::correlate(columns, &g[..columns.rows], weights);
            vector::add_combination(out, columns, None, weights);
        }
        vector::energy(&self.weights)
    }

    /// Adds an atom, given G⁻¹g for its overlaps g, and its squared distance from the others.
    pub fn push(&mut self, projection: &[R], remaining: f64) {
        if self.len == self.stride {
            let (old, stride) = (self.stride, padded(self.len + self.len / 2 + 1) + 8);
            self.entries.resize(stride * stride);
            for column in (0..self.len).rev() {
                self.entries.copy_within(column * old..(column + 1) * old, column * stride);
                self.entries[column * stride..][old..stride].fill(R::zero());
            }
            self.stride = stride;
        }
        let (column, diagonal) = (&mut self.entries[self.len * self.stride..], R::narrow(remaining.sqrt().recip()));
        column[self.len..self.stride].fill(R::zero());
        column.iter_mut().zip(&projection[..self.len]).for_each(|(out, &entry)| *out = -entry * diagonal);
        column[self.len] = diagonal;
        self.len += 1;
    }

    /// A diagonal entry of G⁻¹: one over the atom's squared distance from the others.
    pub fn diagonal(&mut self, position: usize) -> f64 {
        self.weights.clear();
        self.weights.extend((0..self.len).map(|column| self.entries[column * self.stride + position]));
        vector::energy(&self.weights)
    }

    /// Takes an atom out and gives its position to the last. Writes the column of G⁻¹ that it had.
    pub fn swap_remove(&mut self, position: usize, out: &mut Buffer<R>) {
        let (norm, height, last) = (self.diagonal(position).sqrt(), self.height(), self.len - 1);
        let Self { entries, stride, weights, scratch, .. } = self;
        let columns = Columns { data: &entries[..], rows: height, stride: *stride };
        vector::add_combination(out.filled(height, R::zero()), columns, None, weights);
        // The reflection moves all of the atom's row into the last column, which is then dropped.
        let pivot = f64::copysign(norm, weights[last].wide());
        let factor = R::narrow(-1.0 / (pivot * (pivot + weights[last].wide())));
        scratch.assign(out);
        vector::add_scaled(scratch, R::narrow(pivot), columns.column(last));
        vectorized!(simd => for (column, &weight) in entries.chunks_exact_mut(*stride).zip(&weights[..last]) {
            vector::add_scaled_in(simd, &mut column[..height], factor * weight, scratch);
        });
        for column in entries.chunks_exact_mut(*stride).take(last) {
            column[position] = column[last];
            column[last] = R::zero();
        }
        self.len = last;
    }
}
