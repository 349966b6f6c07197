//! The factor R of Gram-Schmidt, grown one column at a time.

use crate::kernel::Element;

#[derive(Default)]
pub struct Triangle<T: Element> {
    /// The columns above the diagonal, end to end.
    above: Vec<T>,
    inverse_diagonal: Vec<T::Part>,
}

const fn entries_before(column: usize) -> usize {
    column * column.saturating_sub(1) / 2
}

impl<T: Element> Triangle<T> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.inverse_diagonal.len()
    }

    #[inline(always)]
    pub fn truncate(&mut self, len: usize) {
        self.inverse_diagonal.truncate(len);
    }

    /// Room for the part of the next column that lies above the diagonal.
    #[inline(always)]
    pub fn next_column(&mut self) -> &mut [T] {
        let column = entries_before(self.len())..entries_before(self.len() + 1);
        if self.above.len() < column.end {
            self.above.resize(column.end, T::zero());
        }
        &mut self.above[column]
    }

    /// Keeps what was written to [`Self::next_column`].
    #[inline(always)]
    pub fn commit(&mut self, inverse_diagonal: T::Part) {
        self.inverse_diagonal.push(inverse_diagonal);
    }

    /// The part above the diagonal, and the reciprocal of the diagonal entry.
    #[inline(always)]
    pub fn column(&self, index: usize) -> (&[T], T::Part) {
        (&self.above[entries_before(index)..][..index], self.inverse_diagonal[index])
    }

    /// x ← R⁻¹x.
    #[inline]
    pub fn solve(&self, x: &mut [T]) {
        for index in (0..x.len()).rev() {
            let (above, inverse) = self.column(index);
            let solved = x[index].scale(inverse);
            x[index] = solved;
            x.iter_mut().zip(above).for_each(|(x, &entry)| *x -= entry * solved);
        }
    }

    /// x ← R⁻ᴴx.
    pub fn solve_adjoint(&self, x: &mut [T]) {
        for index in 0..x.len() {
            let (above, inverse) = self.column(index);
            let rest = above
                .iter()
                .zip(&*x)
                .fold(x[index], |rest, (&entry, &x)| rest - entry.conjugate() * x);
            x[index] = rest.scale(inverse);
        }
    }
}
