//! The exact search: keeps Aᴴr up to date by the cheapest means that the dictionary offers.

use std::ops::Range;

use super::{Step, sparse};
use crate::kernel::{Best, Buffer, Peaks, scores, vector};
use crate::linalg::cancellation_limit;
use crate::plan::matching::{BLOCK, SPARSE_BLOCK};
use crate::problem::Basis;
use crate::{Problem, Scalar};

#[derive(Default)]
pub struct Correlations<T: Scalar> {
    values: Buffer<T>,
    /// The squared residual norm when they were last computed. Updates leave an error in proportion.
    computed_at: f64,
    /// The share of that under which a score is not to be believed.
    doubt: f64,
    /// Atoms per block.
    block: usize,
    /// The best atom of each block of atoms, unless there are groups.
    leaders: Vec<Best>,
    /// The score of each block or group.
    peaks: Peaks,
    changed: Vec<Range<usize>>,
}

impl<T: Scalar> Correlations<T> {
    pub fn compute(&mut self, problem: &Problem<T>, state: &Basis<T>, known: Option<&[T]>) {
        match known {
            Some(known) => self.values.assign(known),
            None => problem.atoms.correlate(&state.residual, self.values.reuse(problem.atoms.stride())),
        }
        (self.computed_at, self.doubt) = (state.residual_norm.powi(2), 0.0);
        self.block = if sparse(problem).is_some() { SPARSE_BLOCK } else { BLOCK };
        self.leaders.resize(problem.atoms.count().div_ceil(self.block), Best::default());
        self.peaks.reset(problem.groups.map_or(self.leaders.len(), |groups| groups.count()));
        self.rank(problem, 0..problem.atoms.count());
    }

    fn rank(&mut self, problem: &Problem<T>, atoms: Range<usize>) {
        if let Some(groups) = problem.groups {
            let touched = atoms.map(|atom| groups.of(atom)).map(|group| group..group + 1);
            let touched = touched.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end)).unwrap_or(0..0);
            let power = |group| groups.members(group).iter().map(|&atom| self.values[atom].power()).sum();
            return self.peaks.update(touched, power);
        }
        let blocks = atoms.start / self.block..atoms.end.div_ceil(self.block);
        for (block, values) in blocks.clone().zip(self.values[blocks.start * self.block..].chunks(self.block)) {
            let best = scores::largest(values);
            self.leaders[block] = Best { index: block * self.block + best.index, ..best };
        }
        self.peaks.update(blocks, |block| self.leaders[block].score);
    }

    /// The atom of largest correlation, or an atom of the group of largest projection.
    pub fn best(&mut self, problem: &Problem<T>, state: &Basis<T>) -> Option<usize> {
        let (index, score) = self.peaks.best(0.0);
        if score < self.doubt * self.computed_at {
            self.compute(problem, state, None);
            return self.best(problem, state);
        }
        (score > 0.0)
            .then(|| problem.groups.map_or_else(|| self.leaders[index].index, |groups| groups.members(index)[0]))
    }

    pub fn follow(&mut self, problem: &Problem<T>, residual: &[T], steps: &[Step<T>]) {
        let (atoms, mut changed) = (problem.atoms, std::mem::take(&mut self.changed));
        changed.clear();
        if let Some(gram) = problem.gram {
            steps.iter().for_each(|step| vector::add_scaled(&mut self.values, -step.size, gram.column(step.atom)));
            changed.push(0..atoms.count());
            self.doubt = cancellation_limit::<T>();
        } else if atoms.mask.is_none() && atoms.store.recipe().is_some_and(|recipe| recipe.is_orthogonal()) {
            steps.iter().for_each(|step| self.values[step.atom] = T::zero());
            changed.extend(steps.iter().map(|step| step.atom..step.atom + 1));
            self.doubt = (1024.0 * T::EPS).powi(2);
        } else if let Some(matrix) = sparse(problem) {
            for step in steps {
                let (rows, entries) = matrix.column(step.atom);
                for (&row, &entry) in rows.iter().zip(entries) {
                    let (change, (others, entries)) =
                        (step.size * entry.scale(atoms.gain(step.atom)), matrix.row(row as usize));
                    for (other, entry) in others.iter().map(|&other| other as usize).zip(entries) {
                        self.values[other] -= entry.conjugate().scale(atoms.gain(other)) * change;
                        changed.push(other..other + 1);
                    }
                }
            }
            // Past this, ranking them all is quicker.
            if changed.len() > atoms.count() / (4 * SPARSE_BLOCK) {
                changed.splice(.., std::iter::once(0..atoms.count()));
            }
            self.doubt = (1024.0 * T::EPS).powi(2);
        } else {
            let rows = steps.iter().map(|step| step.rows.clone()).reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
            atoms.correlate_near(residual, rows.unwrap_or(0..0), &mut self.values, &mut changed);
        }
        changed.iter().for_each(|atoms| self.rank(problem, atoms.clone()));
        self.changed = changed;
    }
}
