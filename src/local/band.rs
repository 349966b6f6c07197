//! The Cholesky factor of a Gram matrix whose columns are zero above a varying height.
//!
//! In the order of their last rows, the earlier atoms that overlap an atom stand right before it.
//! The factor R of G = RᴴR then has entries only where G has.

use crate::kernel::{Element, vector};

#[derive(Default)]
pub struct Band<W> {
    /// The columns of R end to end, without the diagonal.
    entries: Vec<W>,
    /// For each column, where it ends and the reciprocal of its diagonal entry.
    columns: Vec<(usize, f64)>,
}

impl<W: Element> Band<W> {
    pub fn clear(&mut self) {
        self.entries.clear();
        self.columns.clear();
    }

    /// Adds a column of G, given by the entries just above its diagonal and the one on it. Returns
    /// the share of that entry which the earlier columns leave: rounding error if it depends on them.
    pub fn push(&mut self, above: &[W], diagonal: f64) -> f64 {
        let (len, start) = (self.columns.len(), self.entries.len());
        self.entries.extend_from_slice(&above[above.len().saturating_sub(len)..]);
        let (earlier, column) = self.entries.split_at_mut(start);
        let first = len - column.len();
        let mut from = first.checked_sub(1).map_or(0, |before| self.columns[before].0);
        for (row, &(end, inverse)) in self.columns[first..].iter().enumerate() {
            let shared = row.min(end - from);
            let known = vector::dot(&earlier[end - shared..end], &column[row - shared..row]);
            (column[row], from) = ((column[row] - known).times(inverse), end);
        }
        let share = (1.0 - vector::energy(column) / diagonal).max(W::EPS);
        self.columns.push((self.entries.len(), (share * diagonal).sqrt().recip()));
        share
    }

    fn column(&self, index: usize) -> (&[W], f64) {
        let (end, inverse) = self.columns[index];
        (&self.entries[index.checked_sub(1).map_or(0, |before| self.columns[before].0)..end], inverse)
    }

    /// x ← G⁻¹x.
    pub fn solve(&self, x: &mut [W]) {
        for index in 0..x.len() {
            let (above, inverse) = self.column(index);
            x[index] = (x[index] - vector::dot(above, &x[index - above.len()..index])).times(inverse);
        }
        for index in (0..x.len()).rev() {
            let (above, inverse) = self.column(index);
            let value = x[index].times(inverse);
            x[index] = value;
            vector::add_scaled(&mut x[index - above.len()..index], -value, above);
        }
    }
}
