//! Unit atoms as pieces, and their products with a piece.
//!
//! Rows are those of the whole signal. A missing sample is a zero in every atom and signal.

use std::ops::Range;

use super::piece::Piece;
use super::support::Change;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::{Element, Real, vector};
use crate::plan::local::SPANS_PER_SIGNAL;

/// The length of the longest span, if that is short beside the signal.
pub fn longest_span<T: Scalar>(atoms: Atoms<T>) -> Option<usize> {
    let (store, most) = (atoms.store, atoms.store.rows / SPANS_PER_SIGNAL);
    let longer = |longest: usize, atom| Some(longest.max(store.span(atom).len())).filter(|&longest| longest <= most);
    (0..store.count).try_fold(1, longer).filter(|_| store.columns_are_cheap())
}

pub fn column<T: Scalar>(atoms: Atoms<T>, atom: usize) -> Piece<T::Wide> {
    let (span, gain) = (atoms.store.span(atom), atoms.gain(atom).wide());
    let mut stored = vec![T::zero(); span.len()];
    atoms.store.write_span(atom, &mut stored);
    let seen = |row: usize| atoms.mask.map_or(1.0, |mask| mask.weights[row * T::PARTS].wide());
    let values = stored.iter().zip(span.clone()).map(|(x, row)| x.cast::<T::Wide>().times(gain * seen(row)));
    let mut piece = Piece { start: span.start, values: values.collect() };
    piece.trim(T::EPS / 256.0);
    piece
}

/// Packed signals, each as one piece.
pub fn spread<T: Scalar>(atoms: Atoms<T>, signals: &[T]) -> Vec<Piece<T::Wide>> {
    let widen = |values: &[T]| Piece { start: 0, values: values.iter().map(|x| x.cast()).collect() };
    signals.chunks(atoms.rows()).map(|x| atoms.mask.map_or_else(|| widen(x), |mask| widen(&mask.spread(x)))).collect()
}

/// The reverse of [`spread`].
pub fn observed_part<T: Scalar>(atoms: Atoms<T>, pieces: &[Piece<T::Wide>]) -> Vec<T> {
    let rows = || (0..atoms.rows()).map(|index| atoms.mask.map_or(index, |mask| mask.rows[index]));
    pieces.iter().flat_map(|piece| rows().map(|row| piece.values[row].cast())).collect()
}

/// Correlates pieces with the atoms that they touch.
pub struct Correlator<'a, T: Scalar> {
    atoms: Atoms<'a, T>,
    longest: usize,
    /// The atoms by their first rows. Empty if the dictionary finds the nearby ones itself.
    by_start: Vec<u32>,
    /// Zero between calls.
    signal: Vec<T>,
    /// The last piece's products with the atoms that it touched.
    pub products: Vec<T>,
}

impl<'a, T: Scalar> Correlator<'a, T> {
    /// `None` unless the atoms are short.
    pub fn new(atoms: Atoms<'a, T>) -> Option<Self> {
        let (store, longest, mut touched, mut by_start) = (atoms.store, longest_span(atoms)?, Vec::new(), Vec::new());
        let (signal, mut products) = (vec![T::zero(); store.rows], vec![T::zero(); atoms.stride()]);
        store.correlate_near(&signal, 0..1, &mut products, &mut touched);
        if touched.into_iter().flatten().any(|atom| store.span(atom).start > store.rows / 2) {
            by_start.extend(0..store.count as u32);
            by_start.sort_by_key(|&atom| store.span(atom as usize).start);
        }
        Some(Self { atoms, longest, by_start, signal, products })
    }

    /// Writes the products with `factor` times the piece, and returns the atoms for which it did.
    pub fn correlate(&mut self, piece: &Piece<T::Wide>, factor: f64) -> Vec<Range<usize>> {
        let (store, rows, mut touched) = (self.atoms.store, piece.rows(), Vec::new());
        self.signal[rows.clone()].iter_mut().zip(&piece.values).for_each(|(out, x)| *out = x.times(factor).cast());
        if self.by_start.is_empty() {
            store.correlate_near(&self.signal, rows.clone(), &mut self.products, &mut touched);
        } else {
            let before = |row| self.by_start.partition_point(|&atom| store.span(atom as usize).start < row);
            let mut column = vec![T::zero(); self.longest];
            for &atom in &self.by_start[before((rows.start + 1).saturating_sub(self.longest))..before(rows.end)] {
                let (atom, span) = (atom as usize, store.span(atom as usize));
                store.write_span(atom, &mut column[..span.len()]);
                self.products[atom] = vector::dot(&column[..span.len()], &self.signal[span]);
                let joined = touched.pop_if(|last| last.end == atom);
                touched.push(joined.map_or(atom, |last| last.start)..atom + 1);
            }
        }
        for atoms in &touched {
            vector::weigh(&mut self.products[atoms.clone()], &self.atoms.gains()[atoms.clone()]);
        }
        self.signal[rows].fill(T::zero());
        touched
    }

    /// Brings Aᴴr up to date for each signal. The products are then those with the change's direction.
    pub fn follow<'c>(
        &mut self,
        change: &Change<T::Wide>,
        correlations: impl Iterator<Item = &'c mut [T]>,
    ) -> Vec<Range<usize>> {
        let norm = change.projection.remaining.sqrt();
        let touched = self.correlate(&change.projection.rest, 1.0 / norm);
        for (correlations, step) in correlations.zip(&change.steps) {
            for atoms in &touched {
                let weight = step.times(-change.sign * norm).cast();
                vector::add_scaled(&mut correlations[atoms.clone()], weight, &self.products[atoms.clone()]);
            }
        }
        touched
    }
}
