//! The table of G = AᴴA that fills as it is read. A column has the same bits whichever others were
//! computed with it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::matrix::UnitAtoms;
use crate::kernel::matrix::FEW;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Element, padded};
use crate::plan::tables::PASSES_OF_STEADY_USE;

pub struct LazyGram<T: Element> {
    columns: Vec<OnceLock<Buffer<T>>>,
    /// How many passes over the matrix have filled some.
    passes: AtomicUsize,
}

impl<T: Element> LazyGram<T> {
    pub fn new(count: usize) -> Self {
        Self { columns: (0..count).map(|_| OnceLock::new()).collect(), passes: AtomicUsize::new(0) }
    }

    /// A padded column, if it has been computed.
    #[inline(always)]
    pub fn get(&self, atom: usize) -> Option<&[T]> {
        self.columns[atom].get().map(|column| &column[..])
    }

    /// Computes those of up to [`FEW`] columns that are missing, in one pass over the matrix.
    #[inline]
    pub fn fill(&self, atoms: UnitAtoms<T>, wanted: impl IntoIterator<Item = usize>) {
        let missing: Vec<usize> = wanted.into_iter().filter(|&atom| self.get(atom).is_none()).collect();
        if !missing.is_empty() {
            self.compute(atoms, missing);
        }
    }

    #[cold]
    fn compute(&self, atoms: UnitAtoms<T>, mut missing: Vec<usize>) {
        // A table in steady use will need the other columns too, and twelve at a time cost least.
        if self.passes.fetch_add(1, Ordering::Relaxed) >= PASSES_OF_STEADY_USE {
            let later = (missing[0] + 1..self.columns.len()).filter(|&atom| self.get(atom).is_none());
            missing.extend(later.take(FEW - missing.len()));
        }
        let (stride, units) = (padded(self.columns.len()), atoms.gather(missing.iter().copied()));
        let mut columns = Buffer::zeros(missing.len() * stride);
        atoms.matrix.correlate(Columns::packed(&units, units.len() / missing.len()), &mut columns);
        vector::weigh(&mut columns, atoms.gains);
        for (atom, column) in missing.into_iter().zip(columns.chunks(stride)) {
            let mut kept = Buffer::default();
            kept.assign(column);
            drop(self.columns[atom].set(kept));
        }
    }
}
