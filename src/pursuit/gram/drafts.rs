//! Columns of G that are projected before their atoms are picked.
//!
//! Late in a long pursuit, a step spends its time reading the overlaps of all earlier picks. So the
//! same pass projects the column of the likeliest next pick too. When that atom is picked,
//! only the picks since then remain to be read. The operations and their order are those of a plain
//! step, so guesses change no bit.

use fearless_simd::Simd;

use super::candidates::{Candidates, Step};
use super::tile::OVERLAPS;
use crate::kernel::{Buffer, Element};
use crate::plan::pursuit::LIKELY_SHARE;
use crate::tables::Gram;

const KEPT: usize = 4;

#[derive(Default)]
pub struct Drafts<T: Element> {
    columns: [Buffer<T>; KEPT],
    /// For each column, its atom and the number of picks that it accounts for.
    labels: [Option<(usize, usize)>; KEPT],
    weights: Vec<[T; 2]>,
}

impl<T: Element> Drafts<T> {
    #[inline]
    pub fn clear(&mut self) {
        self.labels = [None; KEPT];
    }

    #[inline]
    pub fn holds(&self, atom: usize) -> bool {
        self.labels.iter().flatten().any(|label| label.0 == atom)
    }

    /// Gives up an atom's draft, with the number of picks that it accounts for.
    #[inline]
    pub fn take(&mut self, atom: usize) -> Option<(&[T], usize)> {
        let slot = self.labels.iter().position(|label| label.is_some_and(|label| label.0 == atom))?;
        Some((&self.columns[slot], self.labels[slot].take()?.1))
    }

    /// [`Candidates::absorb`] with a new draft, given the pick's columns of G and of R. False, with
    /// nothing done, if no further pick is likely.
    ///
    /// It is a function of its own, which keeps the registers of the caller's loop free.
    #[inline(never)]
    pub fn absorb<S: Simd>(
        &mut self,
        simd: S,
        gram: Gram<T>,
        candidates: &mut Candidates<T>,
        step: Step<T>,
        (column, above): (&[T], &[T]),
    ) -> bool {
        let is_wanted = |atom: usize| !self.holds(atom) && gram.get(atom).is_some();
        let [Some(likely)] = candidates.likely_picks(LIKELY_SHARE, is_wanted) else { return false };
        let columns = [column, gram.get(likely).unwrap_or(column)];
        self.weights.clear();
        let overlaps = candidates.entries(OVERLAPS, likely);
        self.weights.extend(above.iter().zip(overlaps).map(|(&own, other)| [own, other.conjugate()]));

        // A draft that has been used leaves its place free; otherwise the oldest goes.
        let age = |slot: &usize| self.labels[*slot].map_or(0, |label| label.1);
        let slot = (0..KEPT).min_by_key(age).unwrap_or_default();
        self.labels[slot] = Some((likely, above.len()));
        let draft = self.columns[slot].reuse(column.len());
        simd.vectorize(
            #[inline(always)]
            || candidates.absorb(simd, step, (columns, 0, &self.weights), draft),
        );
        true
    }
}
