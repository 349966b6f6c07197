//! The table of G = AᴴA that is built at once.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use super::matrix::UnitAtoms;
use crate::Error;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Element, Pages, matrix, padded};
use crate::plan::tables::PANEL;
use crate::watch::Monitor;

/// G in panels of columns, which threads build side by side.
///
/// Building a panel waits only for earlier panels and never calls into rayon. A thread that waits
/// therefore cannot be handed a task that needs the very panel it holds.
pub struct WholeGram<T: Element> {
    panels: Vec<OnceLock<Pages<T>>>,
    count: usize,
}

impl<T: Element> WholeGram<T> {
    pub fn new(count: usize) -> Self {
        Self { panels: (0..count.div_ceil(PANEL)).map(|_| OnceLock::new()).collect(), count }
    }

    /// Completes the first `columns`, on rayon's current pool if it is `threaded` and worth sharing.
    pub fn build(&self, atoms: UnitAtoms<T>, columns: usize, threaded: bool, monitor: &Monitor) -> Result<(), Error> {
        let (wanted, next) = (&self.panels[..columns.div_ceil(PANEL)], AtomicUsize::new(0));
        let work = |_| {
            while let index = next.fetch_add(1, Ordering::Relaxed)
                && index < wanted.len()
            {
                monitor.progress(0.0)?;
                self.panel(index, atoms);
            }
            Ok(())
        };
        // The last panel needs all the others.
        if wanted.last().is_none_or(|last| last.get().is_some()) {
            Ok(())
        } else if threaded && wanted.len() > 2 {
            (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).try_for_each(work)
        } else {
            work(0)
        }
    }

    /// Computes the part from the diagonal down, and mirrors the rest from the earlier panels.
    fn panel(&self, index: usize, atoms: UnitAtoms<T>) -> &[T] {
        self.panels[index].get_or_init(|| {
            let (stride, first) = (padded(self.count), index * PANEL);
            let width = PANEL.min(self.count - first);
            let (mut panel, own) = (Pages::zeros(stride * width + first), atoms.gather(first..first + width));
            atoms.matrix.correlate_many(first, Columns::packed(&own, own.len() / width), &mut panel);
            let columns = panel.chunks_exact_mut(stride);
            vector::weigh_each(columns.map(|column| (&mut column[first..], &atoms.gains[first..])));
            for earlier in 0..index {
                let below = Columns { data: &self.panel(earlier, atoms)[first..PANEL * stride], rows: width, stride };
                matrix::write_adjoint(below, &mut panel[earlier * PANEL..], stride);
            }
            panel
        })
    }

    /// A padded column that has been built.
    #[inline(always)]
    pub fn column(&self, atom: usize) -> &[T] {
        let panel = self.panels[atom / PANEL].get().expect("the table is built before it is read");
        &panel[atom % PANEL * padded(self.count)..][..padded(self.count)]
    }
}
