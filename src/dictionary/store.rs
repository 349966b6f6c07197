//! The columns of a dictionary as they are kept.
//!
//! A *stored* column is the caller's, times an exact power of two if its norm is extreme. A *unit*
//! atom is the stored column times its gain.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::dense::Dense;
use super::operator::{applies_for_a_column, write_column};
use super::per_atom::{Entry, PerAtom};
use super::{AtomInfo, Atoms, Backend, Groups, Operator, Recipe, Reduced, TwinSearch, Twins, once, write_gains};
use crate::kernel::scaling::{shifted, shifted_element};
use crate::kernel::vector::Columns;
use crate::kernel::{Real, padded};
use crate::{Error, Scalar};

pub struct Store<T: Scalar> {
    pub rows: usize,
    pub count: usize,
    columns: Arc<dyn Backend<T>>,
    /// The same, if they are a matrix.
    pub(super) dense: Option<Arc<Dense<T>>>,
    /// The norms of the stored columns, or zero for those that no selector may use.
    pub norms: PerAtom<f64>,
    /// Their reciprocals, padded. Zero columns have zero.
    pub gains: PerAtom<T::Part>,
    /// Groups whose unit atoms are orthonormal, or zero.
    pub groups: Option<Groups>,
    /// The caller's column is the stored one times 2^shift. Empty if all are zero.
    pub(super) shifts: Vec<i32>,
    /// The operator that the columns come from, even if they were then stored.
    pub(super) origin: Option<Arc<dyn Operator<T>>>,
    pub(super) recipe: Option<Arc<Recipe<T>>>,
    pub(super) reduced: Option<Arc<Reduced<T>>>,
    /// Whether it is known that there are no twins.
    pub(super) twinless: bool,
    /// For either kind of [`Twins`]: the pairs, and these columns without the later of each.
    twins: [OnceLock<Vec<(usize, usize)>>; 2],
    distinct: [OnceLock<Box<Self>>; 2],
    used: OnceLock<()>,
}

impl<T: Scalar> Store<T> {
    pub(super) fn new(columns: Arc<dyn Backend<T>>, norms: Vec<f64>) -> Self {
        let mut gains = vec![T::Part::default(); padded(norms.len())];
        write_gains(&norms, &mut gains);
        Self::with_gains(columns, norms, gains)
    }

    pub(super) fn with_gains(columns: Arc<dyn Backend<T>>, norms: Vec<f64>, gains: Vec<T::Part>) -> Self {
        let ((rows, count), (dense, groups, shifts, origin, recipe, reduced)) = (columns.shape(), Default::default());
        let (norms, gains) = (PerAtom::new(norms), PerAtom::new(gains));
        let (twinless, twins, distinct, used) = Default::default();
        Self {
            rows,
            count,
            columns,
            dense,
            norms,
            gains,
            groups,
            shifts,
            origin,
            recipe,
            reduced,
            twinless,
            twins,
            distinct,
            used,
        }
    }

    /// A built-in operator whose norms are too many to keep, unless they are needed.
    pub(super) fn deferring(operator: Arc<dyn Operator<T>>, norm: Entry<f64>) -> Result<Self, Error> {
        let (rows, count) = operator.shape();
        if rows.saturating_mul(count) <= super::prepare::SMALL_OPERATOR {
            return Self::from_operator(operator);
        }
        let norms = PerAtom::deferred(count, norm.clone());
        let gain = move |atom| Some(T::Part::narrow(if atom < count { 1.0 / norm(atom) } else { 0.0 }));
        let gains = PerAtom::deferred(
            padded(count),
            Arc::new(move |j| gain(j).filter(|g| g.wide().is_finite()).unwrap_or_default()),
        );
        Ok(Self { norms, gains, ..Self::new(Arc::new(operator.clone()), Vec::new()) }.described_by(operator))
    }

    pub fn described_by(self, origin: Arc<dyn Operator<T>>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// Records that the caller's columns are larger by these further powers of two.
    pub fn shifted_by(mut self, mut shifts: Vec<i32>) -> Self {
        if shifts.iter().any(|&shift| shift != 0) {
            shifts.iter_mut().enumerate().for_each(|(atom, shift)| *shift += self.shift(atom));
            self.shifts = shifts;
        }
        self
    }

    /// The same, with these atoms zero.
    pub fn without(&self, silent: &[usize]) -> Result<Self, Error> {
        let mut store = if let Some(dense) = self.dense() {
            let mut matrix = nalgebra::DMatrix::from_column_slice(self.rows, self.count, dense.columns().data);
            silent.iter().for_each(|&atom| matrix.column_mut(atom).fill(T::zero()));
            Self::from_matrix(matrix)?
        } else {
            let mut norms = self.norms.clone();
            silent.iter().for_each(|&atom| norms[atom] = 0.0);
            Self::new(self.columns.clone(), norms)
        };
        (store.groups, store.shifts, store.twinless) = (self.groups.clone(), self.shifts.clone(), self.twinless);
        Ok(Self { origin: self.origin.clone(), recipe: self.recipe.clone(), reduced: self.reduced.clone(), ..store })
    }

    /// Each candidate that has an earlier twin, with the first of those.
    pub fn twins(&self, kind: Twins) -> Result<&[(usize, usize)], Error> {
        let Some(found) = self.twins.get(kind as usize).filter(|_| !self.twinless) else { return Ok(&[]) };
        Ok(once(found, || Ok(TwinSearch::new(Atoms::whole(self), kind).pairs()))?)
    }

    /// Whether there may be twins. Only a dictionary that is asked a second time is worth searching.
    pub fn may_have_twins(&self, kind: Twins) -> Result<bool, Error> {
        let is_first_use = !self.twinless && kind != Twins::Distinct && self.used.set(()).is_ok();
        Ok(is_first_use || !self.twins(kind)?.is_empty())
    }

    /// These columns without the later twins.
    pub fn distinct(&self, kind: Twins) -> Result<&Self, Error> {
        let twins = self.twins(kind)?;
        if twins.is_empty() {
            return Ok(self);
        }
        let later = || twins.iter().flat_map(|(later, _)| self.members(later)).copied().collect::<Vec<_>>();
        Ok(once(&self.distinct[kind as usize], || Ok(Box::new(Self { twinless: true, ..self.without(&later())? })))?)
    }

    #[inline]
    pub fn shift(&self, atom: usize) -> i32 {
        self.shifts.get(atom).copied().unwrap_or(0)
    }

    /// The norm of the caller's column.
    #[inline]
    pub fn given_norm(&self, atom: usize) -> f64 {
        shifted(self.norms[atom], self.shift(atom))
    }

    /// Whether the stored columns are the caller's, with norms that can be squared.
    #[inline]
    pub fn is_ordinary(&self) -> bool {
        self.shifts.is_empty() && self.dense.is_some()
    }

    /// The stored columns, of whatever kind.
    #[inline]
    pub fn columns(&self) -> &dyn Backend<T> {
        &*self.columns
    }

    /// The matrix, from which the fast routes build their tables.
    #[inline]
    pub fn dense(&self) -> Option<&Dense<T>> {
        self.dense.as_deref()
    }

    /// How a built-in dictionary was made. Working columns keep it, unless some are fixed.
    pub fn recipe(&self) -> Option<&Recipe<T>> {
        self.recipe.as_deref()
    }

    /// What these working columns come from, if the dictionary has groups or fixed columns.
    #[inline]
    pub fn reduced(&self) -> Option<&Reduced<T>> {
        self.reduced.as_deref()
    }

    /// The number of groups or, without those, of atoms.
    #[inline]
    pub fn candidates(&self) -> usize {
        self.groups.as_ref().map_or(self.count, Groups::count)
    }

    #[inline]
    pub fn candidate_of(&self, atom: usize) -> usize {
        self.groups.as_ref().map_or(atom, |groups| groups.of(atom))
    }

    /// The candidates to which these atoms belong, in ascending order.
    pub fn candidates_of(&self, atoms: &[usize]) -> Vec<usize> {
        let mut candidates: Vec<usize> = atoms.iter().map(|&atom| self.candidate_of(atom)).collect();
        candidates.sort_unstable();
        candidates.dedup();
        candidates
    }

    /// A candidate's atoms.
    #[inline]
    pub fn members<'a>(&'a self, candidate: &'a usize) -> &'a [usize] {
        self.groups.as_ref().map_or(std::slice::from_ref(candidate), |groups| groups.members(*candidate))
    }

    /// Aᴴ for the stored columns, if that is kept.
    #[inline]
    pub fn adjoint(&self) -> Option<Columns<'_, T>> {
        self.dense()?.adjoint()
    }

    pub fn describe(&self, atom: usize) -> Option<AtomInfo> {
        self.origin.as_ref().filter(|_| atom < self.count)?.describe(atom)
    }

    /// Whether a column costs its span, rather than a product with the whole operator.
    pub fn columns_are_cheap(&self) -> bool {
        let atom = self.count / 2;
        !applies_for_a_column(|| self.write_span(atom, &mut vec![T::zero(); self.span(atom).len()]))
    }

    /// The rows outside which the column is zero.
    pub fn span(&self, atom: usize) -> Range<usize> {
        self.columns.span(atom)
    }

    /// The stored column over its span.
    pub fn write_span(&self, atom: usize, out: &mut [T]) {
        self.columns.column(atom, out);
    }

    /// The stored column.
    pub fn write(&self, atom: usize, out: &mut [T]) {
        write_column(self.columns(), atom, out);
    }

    /// The caller's column.
    pub fn write_given(&self, atom: usize, out: &mut [T]) {
        self.write(atom, out);
        out.iter_mut().for_each(|entry| *entry = shifted_element(*entry, self.shift(atom)));
    }

    /// The products of the stored columns with `x`, into a padded `out`.
    pub fn correlate(&self, x: &[T], out: &mut [T]) {
        self.correlate_all(Columns::packed(x, self.rows), out);
    }

    /// [`Self::correlate`] for each column of `x`.
    pub fn correlate_all(&self, x: Columns<T>, out: &mut [T]) {
        self.columns.correlate_all(x, out);
    }

    /// [`Operator::adjoint_near`] for the stored columns, into a padded `out`.
    pub fn correlate_near(&self, x: &[T], changed: Range<usize>, out: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        self.columns.adjoint_near(x, changed, &mut out[..self.count], rewritten);
    }

    /// Adds the stored columns of the support to `out`, the i-th times `weight(i)`.
    #[inline]
    pub fn add_stored(&self, support: &[usize], weight: impl Fn(usize) -> T, out: &mut [T]) {
        let mut few = [T::zero(); 16];
        if let Some(weights) = few.get_mut(..support.len()) {
            weights.iter_mut().enumerate().for_each(|(i, out)| *out = weight(i));
            self.columns.add_columns(support, weights, out);
        } else {
            self.columns.add_columns(support, &(0..support.len()).map(weight).collect::<Vec<T>>(), out);
        }
    }

    /// Adds the caller's columns of the support to `out`, times their coefficients.
    pub fn add_given(&self, support: &[usize], coefficients: &[T], out: &mut [T]) {
        self.add_stored(support, |i| shifted_element(coefficients[i], self.shift(support[i])), out);
    }
}
