//! The factor R of Gram-Schmidt, grown one column at a time.

use crate::kernel::{Element, vector};

#[derive(Default)]
pub struct Triangle<T: Element> {
    /// The columns end to end, each with the reciprocal of its diagonal entry last.
    entries: Vec<T>,
    len: usize,
}

const fn entries_before(column: usize) -> usize {
    column * (column + 1) / 2
}

impl<T: Element> Triangle<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.len = len;
    }

    /// Room for the part of the next column that lies above the diagonal.
    #[inline(always)]
    pub fn next_column(&mut self) -> &mut [T] {
        let start = entries_before(self.len);
        if self.entries.len() <= start + self.len {
            self.grow();
        }
        &mut self.entries[start..][..self.len]
    }

    #[cold]
    fn grow(&mut self) {
        self.entries.resize(entries_before(self.len + 8), T::zero());
    }

    /// Keeps what was written to [`Self::next_column`].
    #[inline(always)]
    pub fn commit(&mut self, inverse_diagonal: T::Part) {
        self.len += 1;
        self.entries[entries_before(self.len) - 1] = T::from_real(inverse_diagonal);
    }

    /// The part above the diagonal, and the reciprocal of the diagonal entry.
    #[inline(always)]
    pub fn column(&self, index: usize) -> (&[T], T::Part) {
        let column = &self.entries[entries_before(index)..][..index + 1];
        (&column[..index], column[index].real())
    }

    /// x ← R⁻¹x, row by row: sums that stay in a register suit short rows.
    #[inline]
    pub fn solve(&self, x: &mut [T]) {
        let last_column = entries_before(x.len().saturating_sub(1));
        for row in (0..x.len()).rev() {
            let (mut rest, mut at) = (x[row], last_column + row);
            for column in (row + 1..x.len()).rev() {
                rest -= self.entries[at] * x[column];
                at -= column;
            }
            x[row] = rest.scale(self.entries[at].real());
        }
    }

    /// X ← R⁻¹X, for an X whose rows lie end to end and have this length.
    pub fn solve_rows(&self, x: &mut [T], len: usize) {
        for index in (0..x.len() / len).rev() {
            let ((above, inverse), (earlier, row)) = (self.column(index), x.split_at_mut(index * len));
            row[..len].iter_mut().for_each(|x| *x = x.scale(inverse));
            vector::subtract_outer(earlier, &row[..len], above);
        }
    }

    /// x ← R⁻ᴴx.
    pub fn solve_adjoint(&self, x: &mut [T]) {
        for index in 0..x.len() {
            let (above, inverse) = self.column(index);
            let rest = above.iter().zip(&*x).fold(x[index], |rest, (&entry, &x)| rest - entry.conjugate() * x);
            x[index] = rest.scale(inverse);
        }
    }
}
