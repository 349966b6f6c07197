//! A dictionary's restriction to the observed rows of one signal.

use std::cell::{OnceCell, RefCell, RefMut};
use std::ops::Range;

use super::{Store, write_gains};
use crate::error::require;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, padded};
use crate::{Error, Scalar};

#[derive(Default)]
pub struct Mask<T: Scalar> {
    /// The observed rows, in ascending order.
    pub rows: Vec<usize>,
    /// For each part of each row, one if it is observed and zero if not.
    pub weights: Vec<T::Part>,
    /// The reciprocal norms of the stored columns over those rows, padded. A column counts as zero
    /// if less than [`Real::FAINTEST`] of it is observed. Empty if they are deferred.
    gains: Buffer<T::Part>,
    /// Deferred gains, once all of them have been asked for.
    late_gains: OnceCell<Buffer<T::Part>>,
    /// Deferred gains that were asked for one by one, and NaN for the others.
    single_gains: RefCell<Buffer<T::Part>>,
    full: RefCell<Buffer<T>>,
}

impl<T: Scalar> Mask<T> {
    /// Notes which rows are observed.
    #[inline]
    pub fn observe(&mut self, observed: &[bool]) {
        self.rows.resize(observed.len(), 0);
        self.weights.resize(observed.len() * T::PARTS, T::Part::default());
        // Without a branch, which a random mask would mispredict half of the time.
        let (rows, mut count) = (&mut self.rows[..], 0);
        for (row, (&observed, weights)) in observed.iter().zip(self.weights.chunks_exact_mut(T::PARTS)).enumerate() {
            rows[count] = row;
            count += usize::from(observed);
            weights.fill(T::Part::from(u8::from(observed)));
        }
        self.rows.truncate(count);
    }

    /// Leaves each gain to be found when it is needed, which may spare a read of the whole matrix.
    pub fn defer_gains(&mut self, store: &Store<T>) {
        self.gains.reuse(0);
        self.late_gains.take();
        self.single_gains.get_mut().filled(store.count, Real::narrow(f64::NAN));
    }

    /// Finds the gains for the rows that were just observed.
    pub fn normalize(&mut self, store: &Store<T>, observed: &[bool]) -> Result<(), Error> {
        let gains = self.gains.filled(padded(store.count), T::Part::default());
        if let Some(adjoint) = store.adjoint() {
            vector::add_powers_of(gains, adjoint, &self.rows);
            invert(gains, &store.gains);
        } else if store.dense().is_some() {
            measure(store, &self.weights, 0..store.count, &store.gains, gains);
        } else {
            let mut norms = store.columns().column_norms(Some(observed));
            require(norms.len() == store.count, "the number of column norms", norms.len(), "that of the columns")?;
            for (norm, &whole) in norms.iter_mut().zip(&store.norms) {
                *norm = if *norm >= T::Part::FAINTEST * whole && whole > 0.0 { *norm } else { 0.0 };
            }
            write_gains(&norms, &mut gains[..store.count]);
        }
        Ok(())
    }

    /// The same rows, on which these atoms count as zero.
    pub fn without(&self, store: &Store<T>, silent: &[usize]) -> Self {
        let mut mask = Self { rows: self.rows.clone(), weights: self.weights.clone(), ..Self::default() };
        mask.gains.assign(self.gains(store));
        silent.iter().for_each(|&atom| mask.gains[atom] = T::Part::default());
        mask
    }

    /// The gains, if they have been found.
    #[inline]
    pub fn known_gains(&self) -> Option<&[T::Part]> {
        if self.gains.is_empty() { self.late_gains.get().map(|gains| &gains[..]) } else { Some(&self.gains) }
    }

    #[inline]
    pub fn gains(&self, store: &Store<T>) -> &[T::Part] {
        self.known_gains().unwrap_or_else(|| {
            self.late_gains.get_or_init(|| {
                let mut gains = Buffer::zeros(padded(store.count));
                measure(store, &self.weights, 0..store.count, &store.gains, &mut gains);
                gains
            })
        })
    }

    #[inline]
    pub fn gain(&self, store: &Store<T>, atom: usize) -> T::Part {
        self.gains.get(atom).copied().unwrap_or_else(|| self.deferred_gain(store, atom))
    }

    #[cold]
    fn deferred_gain(&self, store: &Store<T>, atom: usize) -> T::Part {
        let mut found = self.single_gains.borrow_mut();
        if found[atom].wide().is_nan() {
            let mut gains = [T::Part::default(); padded(1)];
            measure(store, &self.weights, atom..atom + 1, &[store.gains[atom]; padded(1)], &mut gains);
            found[atom] = gains[0];
        }
        found[atom]
    }

    /// Scratch of a whole signal's length, with `x` in the observed rows and zeros elsewhere.
    pub fn spread(&self, x: &[T]) -> RefMut<'_, Buffer<T>> {
        let mut full = self.full.borrow_mut();
        vector::scatter(&self.rows, x, full.filled(self.weights.len() / T::PARTS, T::zero()));
        full
    }

    /// The positions among the observed rows of those that lie in `span`.
    pub fn positions(&self, span: &Range<usize>) -> Range<usize> {
        positions_within(&self.rows, span)
    }

    /// Writes a stored column at the [`positions`](Self::positions) of its span.
    pub fn write_span(&self, store: &Store<T>, atom: usize, out: &mut [T]) {
        write_observed(store, atom, &self.rows, &mut self.full.borrow_mut(), out);
    }

    /// The observed rows of `full`.
    #[inline]
    pub fn gather(&self, full: &[T], out: &mut [T]) {
        out.iter_mut().zip(&self.rows).for_each(|(out, &row)| *out = full[row]);
    }
}

/// The gains of a range of a matrix's columns, given those over all rows. Both are padded.
fn measure<T: Scalar>(
    store: &Store<T>,
    weights: &[T::Part],
    atoms: Range<usize>,
    whole: &[T::Part],
    gains: &mut [T::Part],
) {
    let dense = store.dense().expect("an operator's gains are never deferred");
    let parts = Columns::packed(bytemuck::cast_slice(&dense.columns().data[atoms.start * store.rows..]), weights.len());
    matrix::energies(parts, Some(weights), &mut gains[..atoms.len()]);
    invert(gains, whole);
}

/// From observed energies to gains, given the gains of the whole columns.
#[inline]
fn invert<R: Real>(energies: &mut [R], whole: &[R]) {
    vector::invert_roots(energies, whole, 1.0 / R::FAINTEST);
}

/// The positions among the ascending `rows` of those that lie in `span`.
pub fn positions_within(rows: &[usize], span: &Range<usize>) -> Range<usize> {
    rows.partition_point(|&row| row < span.start)..rows.partition_point(|&row| row < span.end)
}

/// Writes a stored column on those of the `rows` that lie in its span.
pub fn write_observed<T: Scalar>(
    store: &Store<T>,
    atom: usize,
    rows: &[usize],
    scratch: &mut Buffer<T>,
    out: &mut [T],
) {
    let span = store.span(atom);
    store.write_span(atom, scratch.reuse(span.len()));
    out.iter_mut().zip(&rows[positions_within(rows, &span)]).for_each(|(out, row)| *out = scratch[row - span.start]);
}
