//! The signals of one round: their weights, their residuals, and the sums of both.

use std::ops::Range;

use nalgebra::DMatrix;

use super::data::{Batch, quantile};
use super::statistics::{Couplings, Statistics};
use super::tally::Tally;
use crate::kernel::scaling::is_safe;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real};
use crate::stop::Target;
use crate::{Code, Dictionary, Scalar, Stop, Termination};

/// A round's signals, side by side in the caller's units.
pub struct Loaded<T: Scalar> {
    pub rows: usize,
    pub samples: Buffer<T>,
    pub observed: Option<DMatrix<bool>>,
    pub norms: Vec<f64>,
    /// A signal is trimmed to this norm, so that a few huge ones cannot outweigh the rest.
    pub cap: f64,
    /// One, unless squares would then leave the range. The scalar type holds its reciprocal.
    unit: f64,
}

impl<T: Scalar> Loaded<T> {
    /// There must be some signals.
    pub fn new(batch: Batch<T>) -> Self {
        let (rows, mut samples) = (batch.rows(), Buffer::default());
        let columns = samples.reuse(rows * batch.len()).chunks_mut(rows);
        columns.zip(batch.entries).for_each(|(out, entry)| batch.data.copy(entry.column, out));
        let observed = batch.data.observed.map(|_| {
            let masks = batch.entries.iter().filter_map(|entry| batch.data.mask(entry.column));
            DMatrix::from_vec(rows, batch.len(), masks.collect::<Vec<_>>().concat())
        });
        let norms: Vec<f64> = batch.entries.iter().map(|entry| entry.norm).collect();
        let cap = (3.0 * quantile(norms.iter().copied(), 0.9)).min(f64::MAX);
        let range = if T::EPS < 1e-10 { 1e300 } else { 1e30 };
        let unit = if is_safe::<T>(cap) { 1.0 } else { cap.clamp(1.0 / range, range) };
        Self { rows, samples, observed, norms, cap, unit }
    }

    /// The norm of a signal once it is trimmed, in the round's unit.
    fn size(&self, signal: usize) -> f64 {
        self.norms[signal].min(self.cap) / self.unit
    }

    /// The factor that gives a signal its [size](Self::size).
    pub fn trimming(&self, signal: usize) -> f64 {
        self.size(signal) / self.norms[signal]
    }

    pub fn tally(&self, codes: &[Code<T>], stop: Stop) -> Tally {
        let mut tally = Tally { unit: self.unit, signals: codes.len(), ..Tally::default() };
        for (signal, (code, &norm)) in codes.iter().zip(&self.norms).enumerate() {
            let (whole, trimmed) = ((norm / self.unit).min(1e100).powi(2), self.size(signal).powi(2));
            let misfit = (code.residual_norm() / norm).min(1e10).powi(2);
            let charge = match (stop.parts().0, code.termination()) {
                // A pursuit pays for each atom; what iterates to a minimum, for their magnitudes.
                (Target::Penalty(lambda), Termination::Converged | Termination::IterationLimit) => {
                    lambda / norm * code.coefficients().iter().map(|x| x.modulus().wide() / norm).sum::<f64>()
                }
                (Target::Penalty(lambda), _) => lambda / norm / norm * code.support().len() as f64,
                _ => 0.0,
            };
            tally.uses += code.support().len();
            tally.energy += whole;
            tally.unexplained += whole * misfit;
            tally.trimmed_energy += trimmed;
            tally.trimmed_cost += trimmed * (misfit + if charge > 0.0 { 2.0 * charge.min(1e10) } else { 0.0 });
        }
        tally
    }
}

/// A round's codes and residuals, each times its signal's weight.
pub struct Round<T: Scalar> {
    rows: usize,
    residuals: Buffer<T>,
    /// Each signal's claim to a new atom: its squared residual, unless it is an outlier.
    pub claims: Vec<f64>,
    /// The codes one after another, and where each starts and the last one ends.
    support: Vec<usize>,
    coefficients: Vec<T>,
    code_starts: Vec<usize>,
    /// Atom by atom, the signals that use it and the places of those coefficients.
    users: Vec<usize>,
    places: Vec<usize>,
    atom_starts: Vec<usize>,
}

impl<T: Scalar> Round<T> {
    /// Takes the codes from the signals, after moving each coefficient toward zero by `shrinkage`
    /// times the root mean square of its residual.
    ///
    /// A signal whose residual dwarfs the others' is an outlier, and is scaled down until it no longer
    /// does. `variation` is the share of a signal's energy that any residual may have.
    pub fn new(mut loaded: Loaded<T>, dict: &Dictionary<T>, codes: &[Code<T>], variation: f64, shrinkage: f64) -> Self {
        let (rows, len, shrinkage) = (loaded.rows, codes.len(), shrinkage / (loaded.rows as f64).sqrt());
        let misfit = |signal: usize| (codes[signal].residual_norm() * loaded.trimming(signal)).min(loaded.size(signal));
        let misfits: Vec<f64> = (0..len).map(misfit).collect();
        let harmless = 0.3 * variation.sqrt() * quantile((0..len).map(|signal| loaded.size(signal)), 0.5);
        let limit = harmless.max(2.0 * quantile(misfits.iter().copied(), 0.8));

        let uses = codes.iter().map(|code| code.support().len()).sum();
        let (mut support, mut coefficients) = (Vec::with_capacity(uses), Vec::with_capacity(uses));
        let (mut residuals, mut claims, mut code_starts) = (std::mem::take(&mut loaded.samples), Vec::new(), vec![0]);
        for (signal, (code, residual)) in codes.iter().zip(residuals.chunks_mut(rows)).enumerate() {
            let trust = if misfits[signal] > limit { limit / misfits[signal] } else { 1.0 };
            let (weight, first) = (trust * loaded.trimming(signal), support.len());
            let threshold = shrinkage * trust * misfits[signal];
            support.extend(code.support().iter().copied());
            coefficients.extend(code.coefficients().iter().map(|&x| shrink(x.times(weight), threshold)));
            if weight != 1.0 {
                vector::scale(residual, weight);
            }
            dict.store().add_stored(code.support(), |position| -coefficients[first + position], residual);
            claims.push((trust * trust * misfits[signal]).powi(2));
            code_starts.push(support.len());
        }
        // A gap is taken to hold what the code says, and so pulls no atom.
        for (residual, &observed) in
            residuals.iter_mut().zip(loaded.observed.as_ref().map_or(&[][..], DMatrix::as_slice))
        {
            *residual = if observed { *residual } else { T::zero() };
        }

        let (mut users, mut places, mut atom_starts) = (vec![0; uses], vec![0; uses], vec![0; dict.atom_count() + 2]);
        support.iter().for_each(|&atom| atom_starts[atom + 2] += 1);
        (1..atom_starts.len()).for_each(|atom| atom_starts[atom] += atom_starts[atom - 1]);
        for signal in 0..len {
            for place in code_starts[signal]..code_starts[signal + 1] {
                let slot = &mut atom_starts[support[place] + 1];
                (users[*slot], places[*slot]) = (signal, place);
                *slot += 1;
            }
        }
        Self { rows, residuals, claims, support, coefficients, code_starts, users, places, atom_starts }
    }

    pub fn residuals(&self) -> Columns<'_, T> {
        Columns::packed(&self.residuals, self.rows)
    }

    /// A signal's support and coefficients.
    pub fn code(&self, signal: usize) -> (&[usize], &[T]) {
        let places = self.code_starts[signal]..self.code_starts[signal + 1];
        (&self.support[places.clone()], &self.coefficients[places])
    }

    fn slots(&self, atom: usize) -> Range<usize> {
        self.atom_starts[atom]..self.atom_starts[atom + 1]
    }

    /// The signals in which an atom of this `energy` has at least its mean squared coefficient.
    pub fn main_users(&self, atom: usize, energy: f64) -> impl Iterator<Item = usize> {
        let least = energy / self.slots(atom).len() as f64;
        self.slots(atom)
            .filter(move |&slot| self.coefficients[self.places[slot]].power() >= least)
            .map(|slot| self.users[slot])
    }

    /// Writes RXᴴ and XXᴴ to empty statistics.
    pub fn sum_into(&self, statistics: &mut Statistics<T>) {
        let mut conjugates = Vec::new();
        statistics.couplings = Couplings::collect(statistics.shape.1, |atom, sums| {
            let (users, places) = (&self.users[self.slots(atom)], &self.places[self.slots(atom)]);
            conjugates.clear();
            conjugates.extend(places.iter().map(|&place| self.coefficients[place].conjugate()));
            statistics.energies[atom] = vector::energy(&conjugates);
            let pull = &mut statistics.pulls[atom * self.rows..][..self.rows];
            vector::add_combination(pull, self.residuals(), Some(users), &conjugates);
            // Supports are in ascending order.
            for ((&signal, &place), &own) in users.iter().zip(places).zip(&conjugates) {
                let earlier = self.code_starts[signal]..place;
                let partners = self.support[earlier.clone()].iter().zip(&self.coefficients[earlier]);
                partners.for_each(|(&partner, &x)| sums[partner] += x * own);
            }
        });
    }
}

/// The soft threshold.
#[inline]
fn shrink<T: Scalar>(x: T, threshold: f64) -> T {
    let size = if T::COMPLEX { x.power().sqrt() } else { x.real().wide().abs() };
    if size > threshold { x.times(1.0 - threshold / size) } else { T::zero() }
}
