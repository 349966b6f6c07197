//! The one view that every selector has of a dictionary: unit atoms on the observed rows.

use std::ops::Range;

use super::{Mask, Nonzeros, Store};
use crate::Scalar;

use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, padded};

#[derive(Clone, Copy)]
pub struct Atoms<'a, T: Scalar> {
    pub store: &'a Store<T>,
    pub mask: Option<&'a Mask<T>>,
}

impl<'a, T: Scalar> Atoms<'a, T> {
    pub fn whole(store: &'a Store<T>) -> Self {
        Self { store, mask: None }
    }

    #[inline]
    pub fn rows(&self) -> usize {
        self.mask.map_or(self.store.rows, |mask| mask.rows.len())
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.store.count
    }

    /// The length of a column of correlations.
    #[inline]
    pub fn stride(&self) -> usize {
        padded(self.count())
    }

    /// The most atoms that can be independent.
    #[inline]
    pub fn rank_bound(&self) -> usize {
        self.rows().min(self.count())
    }

    /// What turns each stored column into a unit atom, padded. Zero atoms have zero.
    #[inline]
    pub fn gains(&self) -> &'a [T::Part] {
        self.mask.map_or(&self.store.gains, |mask| mask.gains(self.store))
    }

    /// One of [`Self::gains`], which may be much cheaper than all.
    #[inline]
    pub fn gain(&self, atom: usize) -> T::Part {
        self.mask.map_or_else(|| self.store.gains.at(atom), |mask| mask.gain(self.store, atom))
    }

    /// Writes one atom.
    pub fn write(&self, atom: usize, out: &mut [T]) {
        self.write_times(atom, self.gain(atom), out);
    }

    /// Writes the observed rows of a stored column, times `gain`.
    #[inline]
    fn write_times(&self, atom: usize, gain: T::Part, out: &mut [T]) {
        match (self.mask, self.store.dense()) {
            (None, Some(dense)) => {
                return vector::write_scaled(out, gain, dense.columns().column(atom));
            }
            (Some(mask), Some(dense)) => mask.gather(dense.columns().column(atom), out),
            (None, None) => self.store.write(atom, out),
            (Some(mask), None) => {
                out.fill(T::zero());
                mask.write_span(self.store, atom, &mut out[mask.positions(&self.store.span(atom))]);
            }
        }
        vector::scale(out, gain.wide());
    }

    /// Writes the listed atoms, each times its weight, as packed columns.
    pub fn write_weighted(&self, atoms: &[usize], weights: &[T::Part], out: &mut [T]) {
        for ((&atom, &weight), out) in atoms.iter().zip(weights).zip(out.chunks_mut(self.rows())) {
            self.write_times(atom, weight * self.gain(atom), out);
        }
    }

    /// Writes one atom over the rows outside which it is zero, and returns those.
    pub fn write_span(&self, atom: usize, out: &mut Buffer<T>) -> Range<usize> {
        let span = self.store.span(atom);
        let span = self.mask.map_or(span.clone(), |mask| mask.positions(&span));
        let out = out.reuse(span.len());
        if span.len() == self.rows() {
            self.write(atom, out);
            return span;
        }
        match self.mask {
            Some(mask) => mask.write_span(self.store, atom, out),
            None => self.store.write_span(atom, out),
        }
        vector::scale(out, self.gain(atom).wide());
        span
    }

    /// The stored columns of a sparse matrix, if there is no mask and no group is rotated.
    pub fn nonzeros(&self) -> Option<Nonzeros<'a, T>> {
        self.store.columns().nonzeros().filter(|_| self.mask.is_none())
    }

    /// AᴴX for the packed columns `x`, into padded columns.
    pub fn correlate(&self, x: &[T], out: &mut [T]) {
        if let Some(mask) = self.mask {
            let adjoint = self.store.adjoint();
            for (x, out) in x.chunks(self.rows()).zip(out.chunks_mut(self.stride())) {
                if let Some(adjoint) = adjoint {
                    out.fill(T::zero());
                    vector::add_combination(out, adjoint, Some(&mask.rows), x);
                } else {
                    self.store.correlate(&mask.spread(x), out);
                }
            }
        } else {
            self.store.correlate_all(Columns::packed(x, self.rows()), out);
        }
        vector::weigh(out, self.gains());
    }

    /// Brings `out` = Aᴴx up to date after x changed in `changed` rows only, and lists the atoms
    /// whose entries were rewritten.
    pub fn correlate_near(&self, x: &[T], changed: Range<usize>, out: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        rewritten.clear();
        if self.mask.is_none() && changed.len() < self.rows() {
            self.store.correlate_near(x, changed, out, rewritten);
            rewritten.iter().for_each(|atoms| vector::weigh(&mut out[atoms.clone()], &self.gains()[atoms.clone()]));
        } else {
            self.correlate(x, out);
            rewritten.push(0..self.count());
        }
    }

    /// Takes the atoms of the support, times their coefficients, from `out`.
    #[inline]
    pub fn subtract(&self, support: &[usize], coefficients: &[T], out: &mut [T]) {
        let weight = |i: usize| -coefficients[i].scale(self.gain(support[i]));
        if let Some(mask) = self.mask {
            let mut full = mask.spread(&[]);
            self.store.add_stored(support, weight, &mut full);
            out.iter_mut().zip(&mask.rows).for_each(|(out, &row)| *out += full[row]);
        } else {
            self.store.add_stored(support, weight, out);
        }
    }

    /// Writes B − AX, for packed signals and their coefficients on one support, and returns its norm.
    #[inline]
    pub fn residual(&self, signals: &[T], support: &[usize], coefficients: &[T], out: &mut Buffer<T>) -> f64 {
        out.assign(signals);
        if !support.is_empty() {
            for (out, coefficients) in out.chunks_mut(self.rows()).zip(coefficients.chunks(support.len())) {
                self.subtract(support, coefficients, out);
            }
        }
        vector::norm(out)
    }

    /// The listed atoms' columns of G = AᴴA, as one product into padded columns.
    pub fn gram_columns(&self, atoms: impl IntoIterator<Item = usize>, scratch: &mut Buffer<T>, out: &mut [T]) {
        let units = scratch.reuse(out.len() / self.stride() * self.rows());
        atoms.into_iter().zip(units.chunks_mut(self.rows())).for_each(|(atom, unit)| self.write(atom, unit));
        self.correlate(units, out);
    }
}
