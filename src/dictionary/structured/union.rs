//! Several dictionaries side by side.

use std::ops::Range;

use crate::dictionary::Store;
use crate::dictionary::operator::column_product;
use crate::kernel::vector;
use crate::{AtomInfo, Dictionary, Operator, Scalar};

/// The parts' stored columns, each part with the range of its atoms.
pub struct Union<T: Scalar>(Vec<(Dictionary<T>, Range<usize>)>);

impl<T: Scalar> Union<T> {
    pub fn new(parts: &[Dictionary<T>]) -> Self {
        let mut end = 0_usize;
        let place = |part: &Dictionary<T>| {
            let start = end;
            end = end.saturating_add(part.atom_count());
            (part.clone(), start..end)
        };
        Self(parts.iter().map(place).collect())
    }

    pub fn norm(&self, atom: usize) -> f64 {
        let (store, atom) = self.locate(atom);
        store.norms.at(atom)
    }

    fn locate(&self, atom: usize) -> (&Store<T>, usize) {
        let (part, atoms) = &self.0[self.0.partition_point(|(_, atoms)| atoms.end <= atom)];
        (part.store(), atom - atoms.start)
    }
}

impl<T: Scalar> Operator<T> for Union<T> {
    fn shape(&self) -> (usize, usize) {
        self.0.last().map_or((0, 0), |(part, atoms)| (part.signal_len(), atoms.end))
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        let mut term = y.to_vec();
        for (part, atoms) in &self.0 {
            part.store().columns().apply(&x[atoms.clone()], &mut term);
            vector::add_scaled(y, T::one(), &term);
        }
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.0.iter().for_each(|(part, atoms)| part.store().columns().adjoint(y, &mut x[atoms.clone()]));
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        for (part, atoms) in &self.0 {
            let listed = rewritten.len();
            part.store().columns().adjoint_near(y, changed.clone(), &mut x[atoms.clone()], rewritten);
            rewritten[listed..]
                .iter_mut()
                .for_each(|range| *range = range.start + atoms.start..range.end + atoms.start);
        }
    }

    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let part = |&(i, j): &(usize, usize)| self.0.iter().find(|(_, atoms)| atoms.contains(&i) && atoms.contains(&j));
        let start = |pair: &(usize, usize)| part(pair).map(|(_, atoms)| atoms.start);
        let products = |run: &[(usize, usize)]| match part(&run[0]) {
            Some((part, atoms)) => {
                let pairs = Vec::from_iter(run.iter().map(|(i, j)| (i - atoms.start, j - atoms.start)));
                part.store().columns().column_products(&pairs, observed)
            }
            None => run.iter().map(|&(i, j)| column_product(self, i, j, observed)).collect(),
        };
        pairs.chunk_by(|a, b| start(a) == start(b)).flat_map(products).collect()
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let mut norms = Vec::with_capacity(self.shape().1);
        self.0.iter().map(|(part, _)| part.store()).for_each(|store| match observed {
            Some(_) => norms.extend(store.columns().column_norms(observed)),
            None => norms.extend(store.norms.iter()),
        });
        norms
    }

    fn span(&self, atom: usize) -> Range<usize> {
        let (store, atom) = self.locate(atom);
        store.span(atom)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (store, atom) = self.locate(atom);
        store.write_span(atom, out);
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let (store, atom) = self.locate(atom);
        store.describe(atom)
    }
}
