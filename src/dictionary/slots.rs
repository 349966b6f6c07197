//! The Gram table that fills as it is read. A column has the same bits whichever others were
//! computed with it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Atoms, Store};
use crate::Scalar;
use crate::kernel::matrix::FEW;
use crate::kernel::{Buffer, CACHE_BYTES, Element};

pub struct Slots<T: Element> {
    columns: Vec<OnceLock<Buffer<T>>>,
    /// How many passes over the matrix have filled some.
    passes: AtomicUsize,
}

impl<T: Scalar> Slots<T> {
    pub fn new(count: usize) -> Self {
        Self { columns: (0..count).map(|_| OnceLock::new()).collect(), passes: AtomicUsize::new(0) }
    }

    /// A padded column.
    #[inline(always)]
    pub fn column(&self, store: &Store<T>, atom: usize) -> &[T] {
        loop {
            match self.columns[atom].get() {
                Some(column) => return column,
                None => self.fill(store, vec![atom]),
            }
        }
    }

    /// Computes those of up to [`FEW`] columns that are missing, in one pass over the matrix.
    #[inline]
    pub fn anticipate(&self, store: &Store<T>, atoms: impl Iterator<Item = usize>) {
        let missing: Vec<usize> = atoms.filter(|&atom| self.is_missing(atom)).collect();
        if !missing.is_empty() {
            self.fill(store, missing);
        }
    }

    /// Whether this column takes a pass over so much memory that a few more would cost little.
    #[inline]
    pub fn wants_company(&self, store: &Store<T>, atom: usize) -> bool {
        // Among short columns, the sums across lanes cost as much as the reading.
        let column_bytes = store.rows * size_of::<T>();
        self.is_missing(atom) && column_bytes * store.count > CACHE_BYTES / if column_bytes > 384 { 16 } else { 6 }
    }

    #[inline]
    fn is_missing(&self, atom: usize) -> bool {
        self.columns[atom].get().is_none()
    }

    #[cold]
    fn fill(&self, store: &Store<T>, mut atoms: Vec<usize>) {
        // A table in steady use will need the other columns too, and they are cheaper in company.
        if self.passes.fetch_add(1, Ordering::Relaxed) >= 64 {
            atoms.extend((atoms[0] + 1..store.count).filter(|&atom| self.is_missing(atom)).take(FEW - atoms.len()));
        }
        let whole = Atoms::whole(store);
        let mut columns = Buffer::zeros(atoms.len() * whole.stride());
        whole.gram_columns(atoms.iter().copied(), &mut Buffer::default(), &mut columns);
        if let [atom] = atoms[..] {
            return drop(self.columns[atom].set(columns));
        }
        for (atom, column) in atoms.into_iter().zip(columns.chunks(whole.stride())) {
            let mut kept = Buffer::default();
            kept.assign(column);
            drop(self.columns[atom].set(kept));
        }
    }
}
