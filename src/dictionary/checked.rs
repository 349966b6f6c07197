//! A user's operator, whose every result is checked for NaN and infinity.
//!
//! `Operator`'s methods cannot fail, and neither can the loops that call them. So a fault is noted
//! for the calling thread, the loops run out on zeros, and [`checking`] then returns the error.

use std::cell::Cell;
use std::ops::Range;
use std::sync::OnceLock;

use super::{AtomInfo, Operator};
use crate::{Error, Scalar};

#[derive(Clone, Copy)]
enum Health {
    Unchecked,
    Sound,
    /// The result, its row and its column.
    Faulty(&'static str, usize, usize),
}

thread_local!(static HEALTH: Cell<Health> = const { Cell::new(Health::Unchecked) });

/// Runs `work`, and fails if an operator gave it a number that is not finite.
#[inline]
pub fn checking<R>(work: impl FnOnce() -> Result<R, Error>) -> Result<R, Error> {
    let outer = HEALTH.replace(Health::Sound);
    let result = work();
    match HEALTH.replace(outer) {
        Health::Faulty(what, row, column) => Err(Error::NotFinite { what, row, column }),
        _ => result,
    }
}

/// What a `cell` holds, made if need be. A failure is not kept, and no thread waits for another,
/// which could deadlock an operator that uses rayon.
#[inline]
pub fn once<V>(cell: &OnceLock<V>, make: impl FnOnce() -> Result<V, Error>) -> Result<&V, Error> {
    cell.get().map_or_else(|| checking(make).map(|value| cell.get_or_init(|| value)), Ok)
}

/// Checks a result, unless its `input` is to blame. `place` gives the row and column of an entry.
fn check<T: Scalar>(what: &'static str, input: &[T], result: &mut [T], place: impl Fn(usize) -> (usize, usize)) {
    // With no early exit, the usual pass is vectorized.
    let is_finite = |x: &[T]| x.iter().fold(true, |finite, x| finite & x.is_finite());
    if !is_finite(result) && !matches!(HEALTH.get(), Health::Unchecked) && is_finite(input) {
        let (row, column) = place(result.iter().take_while(|x| x.is_finite()).count());
        if matches!(HEALTH.get(), Health::Sound) {
            HEALTH.set(Health::Faulty(what, row, column));
        }
        result.fill(T::zero());
    }
}

pub struct Checked<O>(pub O);

impl<T: Scalar, O: Operator<T>> Operator<T> for Checked<O> {
    fn shape(&self) -> (usize, usize) {
        self.0.shape()
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        self.0.apply(x, y);
        check("result of the operator's `apply`", x, y, |row| (row, 0));
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.0.adjoint(y, x);
        check("result of the operator's `adjoint`", y, x, |row| (row, 0));
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let mut norms = self.0.column_norms(observed);
        check("result of the operator's `apply` or `column_norms`", &[], &mut norms, |column| (0, column));
        norms
    }

    fn span(&self, atom: usize) -> Range<usize> {
        self.0.span(atom)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        self.0.column(atom, out);
        check("result of the operator's `apply` or `column`", &[], out, |row| (self.span(atom).start + row, atom));
    }

    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let mut products = self.0.column_products(pairs, observed);
        check("result of the operator's `apply` or `column_products`", &[], &mut products, |pair| pairs[pair]);
        products
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let listed = rewritten.len();
        self.0.adjoint_near(y, changed, x, rewritten);
        for atoms in &rewritten[listed..] {
            check("result of the operator's `adjoint`", y, &mut x[atoms.clone()], |row| (atoms.start + row, 0));
        }
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        self.0.describe(atom)
    }
}
