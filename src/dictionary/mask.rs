//! A dictionary's restriction to the observed rows of one signal.

use std::cell::{OnceCell, RefCell, RefMut};
use std::ops::Range;

use super::store::Source;
use super::{Store, write_gains};
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, padded};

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
    pub fn normalize(&mut self, store: &Store<T>, observed: &[bool]) {
        let gains = self.gains.filled(padded(store.count), T::Part::default());
        match &store.source {
            Source::Dense(dense) => match dense.adjoint() {
                Some(adjoint) => {
                    vector::add_powers_of(gains, adjoint, &self.rows);
                    invert(gains, &store.gains);
                }
                None => measure(store, &self.weights, 0..store.count, &store.gains, gains),
            },
            Source::Operator(operator) => {
                let mut norms = operator.column_norms(Some(observed));
                for (norm, whole) in norms.iter_mut().zip(&store.norms) {
                    *norm = if *norm >= T::Part::FAINTEST * whole { *norm } else { 0.0 };
                }
                write_gains(&norms, &mut gains[..store.count]);
            }
        }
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
