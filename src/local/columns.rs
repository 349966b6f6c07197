//! Unit atoms as pieces, and their products with a piece.
//!
//! Rows are those of the whole signal. A missing sample is a zero in every atom and signal.

use std::ops::Range;

use super::piece::Piece;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::{Element, Real, vector};
use crate::plan::local::SPANS_PER_SIGNAL;

/// The length of the longest span, if that is short beside the signal.
pub fn longest_span<T: Scalar>(atoms: Atoms<T>) -> Option<usize> {
    let (store, mut longest) = (atoms.store, 1);
    for atom in 0..store.count {
        longest = store.span(atom).len().max(longest);
        if longest > store.rows / SPANS_PER_SIGNAL {
            return None;
        }
    }
    Some(longest)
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

/// Correlates pieces with the atoms that they touch.
pub struct Correlator<'a, T: Scalar> {
    atoms: Atoms<'a, T>,
    longest: usize,
    /// The atoms by their first rows. Empty if the dictionary finds the nearby ones itself.
    by_start: Vec<u32>,
    /// Zero between calls.
    signal: Vec<T>,
    /// The last piece's products with the `touched` atoms.
    pub products: Vec<T>,
    pub touched: Vec<Range<usize>>,
}

impl<'a, T: Scalar> Correlator<'a, T> {
    pub fn new(atoms: Atoms<'a, T>, longest: usize) -> Self {
        let (store, mut touched, mut by_start) = (atoms.store, Vec::new(), Vec::new());
        let (signal, mut products) = (vec![T::zero(); store.rows], vec![T::zero(); atoms.stride()]);
        Atoms::whole(store).correlate_near(&signal, 0..1, &mut products, &mut touched);
        if touched.iter().any(|atoms| !atoms.is_empty() && store.span(atoms.end - 1).start > 2 * longest) {
            by_start.extend(0..store.count as u32);
            by_start.sort_by_key(|&atom| store.span(atom as usize).start);
        }
        Self { atoms, longest, by_start, signal, products, touched }
    }

    pub fn correlate(&mut self, piece: &Piece<T::Wide>, factor: f64) {
        let (store, rows) = (self.atoms.store, piece.rows());
        self.signal[rows.clone()].iter_mut().zip(&piece.values).for_each(|(out, x)| *out = x.times(factor).cast());
        self.touched.clear();
        if self.by_start.is_empty() {
            Atoms::whole(store).correlate_near(&self.signal, rows.clone(), &mut self.products, &mut self.touched);
            self.touched
                .iter()
                .cloned()
                .flatten()
                .for_each(|atom| self.products[atom] = self.products[atom].times(store.norms[atom]));
        } else {
            let before = |row| self.by_start.partition_point(|&atom| store.span(atom as usize).start < row);
            let mut column = vec![T::zero(); self.longest];
            for &atom in &self.by_start[before((rows.start + 1).saturating_sub(self.longest))..before(rows.end)] {
                let (atom, span) = (atom as usize, store.span(atom as usize));
                store.write_span(atom, &mut column[..span.len()]);
                self.products[atom] = vector::dot(&column[..span.len()], &self.signal[span]);
                let joined = self.touched.pop_if(|last| last.end == atom);
                self.touched.push(joined.map_or(atom, |last| last.start)..atom + 1);
            }
        }
        for atoms in &self.touched {
            vector::weigh(&mut self.products[atoms.clone()], &self.atoms.gains()[atoms.clone()]);
        }
        self.signal[rows].fill(T::zero());
    }
}
