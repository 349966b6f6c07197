//! The signals of one round, their residuals, and the move of the atoms that lowers those.

use nalgebra::DMatrix;

use crate::kernel::scaling::make_safe;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, refill};
use crate::signal::Signals;
use crate::{Dictionary, Scalar};

#[derive(Default)]
pub struct Round<T: Scalar> {
    rows: usize,
    /// The signals at first; after [`Self::explain`], what their codes leave of them.
    pub residuals: Buffer<T>,
    /// The caller's signals are these times 2^`shift`.
    pub shift: i32,
    /// The squared norms of the signals and of their residuals, before the atoms move.
    pub energy: f64,
    pub unexplained: f64,
    /// Atom by atom: the signals that use it, and with which coefficient.
    users: Vec<usize>,
    coefficients: Vec<T>,
    /// Where each atom's entries start, and where the last one's end.
    starts: Vec<usize>,
}

impl<T: Scalar> Round<T> {
    /// Takes these columns, which are finite.
    pub fn load(&mut self, signals: Signals<T>, columns: impl ExactSizeIterator<Item = usize>) {
        self.rows = signals.rows();
        let samples = self.residuals.reuse(self.rows * columns.len());
        samples.chunks_mut(self.rows).zip(columns).for_each(|(out, column)| signals.copy_column(column, out));
        let scaled = make_safe(samples).unwrap_or_default();
        (self.shift, self.energy) = (scaled.shift, scaled.norm.powi(2));
    }

    pub fn len(&self) -> usize {
        self.residuals.len() / self.rows
    }

    pub fn residual(&self, signal: usize) -> &[T] {
        &self.residuals[signal * self.rows..][..self.rows]
    }

    /// The signals in which an atom has at least its mean squared coefficient.
    pub fn main_users(&self, atom: usize) -> Vec<usize> {
        let entries = self.starts[atom]..self.starts[atom + 1];
        let least = self.atom_energy(atom) / entries.len() as f64;
        entries.filter(|&entry| self.coefficients[entry].power() >= least).map(|entry| self.users[entry]).collect()
    }

    /// The number of coefficients.
    pub fn uses(&self) -> usize {
        self.users.len()
    }

    /// The sum of an atom's squared coefficients.
    pub fn atom_energy(&self, atom: usize) -> f64 {
        vector::energy(&self.coefficients[self.starts[atom]..self.starts[atom + 1]])
    }

    /// Takes each signal's support and coefficients from it, and files them by atom.
    pub fn explain<'a>(&mut self, dict: &Dictionary<T>, codes: impl Iterator<Item = (&'a [usize], &'a [T])> + Clone) {
        refill(&mut self.starts, dict.atom_count() + 2, 0);
        codes.clone().flat_map(|(support, _)| support).for_each(|&atom| self.starts[atom + 2] += 1);
        (1..self.starts.len()).for_each(|atom| self.starts[atom] += self.starts[atom - 1]);
        self.users.resize(self.starts[dict.atom_count() + 1], 0);
        self.coefficients.resize(self.users.len(), T::zero());
        for (signal, ((support, coefficients), residual)) in codes.zip(self.residuals.chunks_mut(self.rows)).enumerate()
        {
            dict.store().add_stored(support, |i| -coefficients[i], residual);
            for (&atom, &coefficient) in support.iter().zip(coefficients) {
                let slot = &mut self.starts[atom + 1];
                (self.users[*slot], self.coefficients[*slot]) = (signal, coefficient);
                *slot += 1;
            }
        }
        self.unexplained = vector::energy(&self.residuals);
    }

    /// Moves each atom in turn by `step` times its least-squares move. `usual` is each atom's energy
    /// in other rounds, which keeps a few small coefficients from moving it far.
    pub fn move_atoms(&mut self, atoms: &mut DMatrix<T>, usual: &[f64], step: f64) {
        let (mut pull, mut conjugates) = (Buffer::<T>::zeros(self.rows), Vec::new());
        for (atom, column) in atoms.as_mut_slice().chunks_mut(self.rows).enumerate() {
            let entries = self.starts[atom]..self.starts[atom + 1];
            let (energy, users, coefficients) =
                (self.atom_energy(atom), &self.users[entries.clone()], &self.coefficients[entries]);
            let rate = 1.0 / energy.max(usual[atom]);
            if users.is_empty() || !T::one().times(rate).is_finite() {
                continue;
            }
            conjugates.clear();
            conjugates.extend(coefficients.iter().map(|x| x.conjugate().times(rate * step.min(1.0))));
            pull.copy_from_slice(column);
            vector::add_combination(&mut pull, Columns::packed(&self.residuals, self.rows), Some(users), &conjugates);
            if normalize(&mut pull) {
                vector::add_scaled(&mut pull, -T::one(), column);
                vector::subtract_from_columns(&mut self.residuals, users, &pull, coefficients);
                // The other atoms see the plain move; the overshoot comes on top.
                vector::add_scaled(column, T::one().times(step.max(1.0)), &pull);
                normalize(column);
            }
        }
    }
}

/// Scales to unit norm; false if `x` is zero or not finite.
pub fn normalize<T: Scalar>(x: &mut [T]) -> bool {
    let norm = make_safe(x).map_or(0.0, |scaled| scaled.norm);
    if norm > 0.0 {
        vector::scale(x, 1.0 / norm);
    }
    norm > 0.0
}
