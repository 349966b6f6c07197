//! The steps of the pursuit, for several signals in turn.

use fearless_simd::Simd;

use super::candidates::Candidates;
use super::drafts::Drafts;
use super::joint::{Joint, Pass};
use super::path::{Path, State};
use crate::Error;
use crate::kernel::{Element, Real, vectorized};
use crate::tables::Gram;
use crate::watch::Monitor;

/// The search for one support.
#[derive(Default)]
pub struct Search<T: Element> {
    /// Which of the block's goals it serves.
    pub goal: usize,
    pub path: Path<T>,
    pub candidates: Candidates<T>,
    /// Where among [`Products::computed`] the newest pick's column is, if it is there.
    pub computed_at: Option<usize>,
    drafts: Drafts<T>,
    joint: Joint<T>,
}

/// The inner products that the searches can read.
#[derive(Clone, Copy)]
pub struct Products<'a, T: Element> {
    /// The length of a padded column.
    pub stride: usize,
    /// Aᴴb for each signal of the block.
    pub correlations: &'a [T],
    pub gram: Option<Gram<'a, T>>,
    /// Columns of G that no table holds.
    pub computed: &'a [T],
    /// The number of picks from which a step also drafts a likely pick's column.
    pub drafts_from: usize,
}

/// Takes steps until each search has paused, or waits for a column of G or for a ruling.
pub fn advance<T: Element>(searches: &mut [Search<T>], products: &Products<T>, monitor: &Monitor) -> Result<(), Error> {
    vectorized!(simd => loop {
        let mut scored = 0_u32;
        for (slot, search) in searches.iter_mut().enumerate() {
            scored |= u32::from(search.path.state == State::Running && search.score(simd, products)) << slot;
        }
        if scored == 0 {
            return Ok(());
        }
        // Each stage mostly waits for its own results. In a short loop of its own, the waits overlap.
        for slot in slots(scored) {
            searches[slot].candidates.find_best(simd);
        }
        for slot in slots(scored) {
            let Search { path, candidates, .. } = &mut searches[slot];
            path.extend(candidates, candidates.best.index, false);
        }
        monitor.progress(0.0)?;
    })
}

/// The positions of the bits that are set.
#[inline(always)]
fn slots(mut bits: u32) -> impl Iterator<Item = usize> {
    (0..bits.count_ones()).map(move |_| {
        let lowest = bits.trailing_zeros() as usize;
        bits &= bits - 1;
        lowest
    })
}

impl<T: Element> Search<T> {
    /// The pick that the candidates have yet to account for, if the search goes on.
    #[inline(always)]
    pub fn pending(&self) -> Option<usize> {
        self.path.support.get(self.candidates.absorbed).copied().filter(|_| self.path.state == State::Running)
    }

    /// Brings the scores up to date. False if that takes a column of G that is not at hand.
    #[inline(always)]
    fn score<S: Simd>(&mut self, simd: S, products: &Products<T>) -> bool {
        let Some(atom) = self.pending() else {
            self.scan(simd, products);
            return true;
        };
        let column = match (self.computed_at.take(), products.gram) {
            (Some(at), _) => Some(&products.computed[at..][..products.stride]),
            (None, Some(gram)) => gram.get(atom),
            (None, None) => None,
        };
        let Some(column) = column else { return false };
        self.absorb(simd, products, atom, column);
        true
    }

    /// Scores the atoms with no new pick: at the start, or after one was passed over.
    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, products: &Products<T>) {
        let Self { path, candidates, .. } = self;
        let len = path.goal.shape.signals * products.stride;
        let start = path.is_fresh().then(|| &products.correlations[self.goal * len..][..len]);
        if path.goal.shape.signals > 1 {
            return self.joint.pass(simd, start.map_or(Pass::Nothing, Pass::Start), candidates, path);
        }
        if start.is_some() {
            candidates.lay_out::<S>(len, path.expected_picks());
        }
        self.drafts.clear();
        candidates.bias = Real::narrow(if path.precision.is_lower { path.precision.error.powi(2) } else { 0.0 });
        candidates.scan(simd, path.rule(), start.map(|correlations| (correlations, path.whole())));
    }

    /// Projects the newest pick out of every atom and the residual, given its `column` of G.
    #[inline(always)]
    fn absorb<S: Simd>(&mut self, simd: S, products: &Products<T>, atom: usize, column: &[T]) {
        let (Self { path, candidates, drafts, joint, .. }, mut known) = (self, (column, 0));
        let (step, above) = path.newest();
        if path.goal.shape.signals > 1 {
            return joint.pass(simd, Pass::Absorb(step, column, above), candidates, path);
        }
        if let Some(gram) = products.gram.filter(|_| above.len() >= products.drafts_from) {
            let has_steps_left = path.len() + 2 < path.checkpoint;
            if !drafts.holds(atom) && has_steps_left && drafts.absorb(simd, gram, candidates, step, (column, above)) {
                return;
            }
            known = drafts.take(atom).unwrap_or(known);
        }
        candidates.absorb(simd, step, ([known.0], known.1, above[known.1..].as_chunks().0), &mut []);
    }

    /// Finds the coefficients of the picks so far.
    #[inline]
    pub fn solve(&mut self) {
        if self.path.goal.shape.signals > 1 { self.joint.solve(&mut self.path) } else { self.path.solve() }
    }
}
