//! The factor R of Gram-Schmidt, which gains and loses one column at a time.

use crate::kernel::{Element, Real, vector, vectorized};

/// The plane rotation (x, y) ← (c̄·x + s·y, c·y − s·x), with a real s.
#[derive(Clone, Copy)]
pub struct Rotation<T: Element> {
    cosine: T,
    sine: T::Part,
}

impl<T: Element> Rotation<T> {
    /// Turns two coordinates.
    #[inline(always)]
    pub fn turn(self, x: &mut T, y: &mut T) {
        (*x, *y) = (self.cosine.conjugate() * *x + y.scale(self.sine), self.cosine * *y - x.scale(self.sine));
    }

    /// Turns the two basis vectors along which those coordinates lie.
    pub fn turn_vectors(self, x: &mut [T], y: &mut [T]) {
        let conjugate = Self { cosine: self.cosine.conjugate(), ..self };
        vectorized!(_ => x.iter_mut().zip(y).for_each(|(x, y)| conjugate.turn(x, y)))
    }
}

#[derive(Default)]
pub struct Triangle<T: Element> {
    /// The columns end to end, each with the reciprocal of its diagonal entry last.
    entries: Vec<T>,
    len: usize,
}

/// Up to this many rows, a solve gains nothing from vector lanes.
const SHORT: usize = 24;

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

    /// Cholesky's step: writes [`Self::next_column`] for a vector with these `products` with the
    /// earlier ones, which are used up, and this squared norm. Returns the squared diagonal entry.
    pub fn propose(&mut self, products: &mut [T], energy: f64) -> f64 {
        self.solve_adjoint(products);
        self.next_column().copy_from_slice(products);
        energy - products.iter().map(|entry| entry.power()).sum::<f64>()
    }

    /// Deletes a column. The triangle is restored by rotating rows (i, i + 1) for i from `position`
    /// on, and `rotations` receives those, in order.
    pub fn remove(&mut self, position: usize, rotations: &mut Vec<Rotation<T>>) {
        rotations.clear();
        for index in position..self.len - 1 {
            let below = 1.0 / self.column(index + 1).1.wide();
            let (from, to) = (entries_before(index + 1), entries_before(index));
            self.entries.copy_within(from..=from + index, to);
            let column = &mut self.entries[to + position..=to + index];
            let mut carried = column[0];
            for (row, rotation) in rotations.iter().enumerate() {
                let mut next = column[row + 1];
                rotation.turn(&mut carried, &mut next);
                column[row] = std::mem::replace(&mut carried, next);
            }
            let inverse = 1.0 / (carried.power() + below * below).sqrt();
            rotations.push(Rotation { cosine: carried.times(inverse), sine: Real::narrow(below * inverse) });
            column[index - position] = T::one().times(inverse);
        }
        self.len -= 1;
    }

    /// The part above the diagonal, and the reciprocal of the diagonal entry.
    #[inline(always)]
    pub fn column(&self, index: usize) -> (&[T], T::Part) {
        let column = &self.entries[entries_before(index)..][..index + 1];
        (&column[..index], column[index].real())
    }

    /// x ← R⁻¹x, row by row if it is short, so that the sums stay in a register.
    #[inline]
    pub fn solve(&self, x: &mut [T]) {
        if x.len() > SHORT {
            return self.solve_by_columns(x);
        }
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

    fn solve_by_columns(&self, x: &mut [T]) {
        vectorized!(simd => for index in (0..x.len()).rev() {
            let (above, inverse) = self.column(index);
            x[index] = x[index].scale(inverse);
            let step = -x[index];
            vector::add_scaled_in(simd, &mut x[..index], step, above);
        })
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
        vectorized!(simd => for index in 0..x.len() {
            let (above, inverse) = self.column(index);
            x[index] = (x[index] - vector::dots_in(simd, [above], &x[..index])[0]).scale(inverse);
        })
    }
}
