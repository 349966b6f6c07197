//! The whole table of inner products between unit atoms.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;

use crate::kernel::vector::{self, Columns};
use crate::kernel::{Element, Pages, Real, matrix, padded};

/// Columns per panel.
const PANEL: usize = 128;

/// G = AᴴA for unit atoms, in panels that threads build side by side.
///
/// Building a panel waits only for earlier panels and never calls into rayon. A thread that waits
/// therefore cannot be handed a task that needs the very panel it holds.
pub struct Panels<T: Element> {
    panels: Vec<OnceLock<Pages<T>>>,
    count: usize,
}

impl<T: Element> Panels<T> {
    /// The table is not built if it would be larger.
    const MAX_BYTES: usize = 1 << 30;

    pub fn new(count: usize) -> Self {
        let panels = if Self::fits(count) { count.div_ceil(PANEL) } else { 0 };
        Self { panels: (0..panels).map(|_| OnceLock::new()).collect(), count }
    }

    pub fn fits(count: usize) -> bool {
        padded(count).saturating_mul(count) <= Self::MAX_BYTES / size_of::<T>()
    }

    /// Completes the table, on rayon's current pool if it is `threaded` and worth sharing.
    #[inline]
    pub fn build(&self, atoms: Columns<T>, gains: &[T::Part], threaded: bool) {
        // The last panel needs all the others.
        if self.panels.last().is_some_and(|last| last.get().is_none()) {
            let next = AtomicUsize::new(0);
            let work = |_| {
                while let index = next.fetch_add(1, Ordering::Relaxed)
                    && index < self.panels.len()
                {
                    self.panel(index, atoms, gains);
                }
            };
            if threaded && self.panels.len() > 2 {
                (0..rayon::current_num_threads()).into_par_iter().with_max_len(1).for_each(work);
            } else {
                work(0);
            }
        }
    }

    fn panel(&self, index: usize, atoms: Columns<T>, gains: &[T::Part]) -> &[T] {
        self.panels[index].get_or_init(|| {
            let (stride, first) = (padded(self.count), index * PANEL);
            let width = PANEL.min(self.count - first);
            let mut panel = Pages::zeros(stride * width + first);
            let later = Columns::packed(&atoms.data[first * atoms.rows..], atoms.rows);
            let own = Columns::packed(&later.data[..width * atoms.rows], atoms.rows);
            matrix::adjoint_product(later, own, &mut panel[first..], stride);
            for (column, &gain) in panel.chunks_exact_mut(stride).zip(&gains[first..]) {
                vector::weigh(&mut column[first..], &gains[first..]);
                vector::scale(&mut column[first..], gain.wide());
            }
            for earlier in 0..index {
                let below = &self.panel(earlier, atoms, gains)[first..PANEL * stride];
                matrix::write_adjoint(
                    Columns { data: below, rows: width, stride },
                    &mut panel[earlier * PANEL..],
                    stride,
                );
            }
            panel
        })
    }

    /// A padded column of a table that has been built.
    #[inline(always)]
    pub fn column(&self, atom: usize) -> &[T] {
        let panel = self.panels[atom / PANEL].get().expect("the table is built before it is read");
        &panel[atom % PANEL * padded(self.count)..][..padded(self.count)]
    }
}
