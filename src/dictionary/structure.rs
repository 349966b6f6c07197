//! Groups and fixed columns, as the caller declares them.

use std::sync::{Arc, OnceLock};

use super::{Dictionary, Groups, Store, checking, once, reduction};
use crate::error::{require, require_fit};
use crate::limits::check_size;
use crate::{Error, Scalar};

/// A group's decomposition takes time in the cube of its size.
const LARGEST_GROUP: usize = 2048;

pub struct Structure<T: Scalar> {
    groups: Option<Groups>,
    /// In ascending order.
    fixed: Vec<usize>,
    /// What the selectors see, made at first use.
    working: OnceLock<Store<T>>,
}

impl<T: Scalar> Dictionary<T> {
    /// The same columns in groups that are picked, and counted by a budget, as one: a cosine and its
    /// sine, the three orientations of a dipole, the levels of a factor. There is one label per
    /// column, and columns with equal labels make a group, wherever they stand.
    ///
    /// A group stands for the span of its columns, so it may be rank-deficient, and the answer does
    /// not depend on how they are rotated among themselves. Its coefficients are the shortest that
    /// give its part of the fit. A direction under 10⁻⁶ of the group's strongest (2.4·10⁻⁵ in single
    /// precision) is silent. One under 1/16 is left out if it would only fit noise with a huge
    /// coefficient. So give the columns of one group comparable units.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, nalgebra::DMatrix, select};
    ///
    /// // A cosine and a sine at each of 15 frequencies.
    /// let wave = |t: usize, frequency: usize, phase: f64| ((t * frequency) as f64 / 5.0 + phase).cos();
    /// let waves = DMatrix::from_fn(64, 30, |t, j| wave(t, j / 2 + 1, (j % 2) as f64 * std::f64::consts::FRAC_PI_2));
    /// let labels: Vec<usize> = (0..30).map(|j| j / 2).collect();
    /// let dict = Dictionary::new(waves)?.with_groups(&labels)?;
    ///
    /// let tone: Vec<f64> = (0..64).map(|t| wave(t, 4, 1.0)).collect();
    /// assert_eq!(select(&dict, &tone, Stop::Sparsity(1))?.support(), [6, 7]);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is not one label per column, or if a group has more than 2,048 columns.
    pub fn with_groups(&self, labels: &[usize]) -> Result<Self, Error> {
        require_fit(
            labels.len() == self.atom_count(),
            ("group labels", (1, labels.len())),
            ("dictionary", self.shape()),
        )?;
        let groups = Groups::new(labels);
        if let Some(members) = (0..groups.count()).map(|g| groups.members(g)).find(|m| m.len() > LARGEST_GROUP) {
            let size = format_args!("{} for label {}", members.len(), labels[members[0]]);
            require(false, "the size of a group", size, "at most 2048")?;
        }
        Ok(self.structured(Some(groups), self.fixed_columns().to_vec()))
    }

    /// The same columns, of which these are always in the fit, unpenalized and outside the budget: an
    /// intercept, a trend, known covariates.
    ///
    /// The selectors work on what the fixed columns leave of the signal and of the other atoms. A
    /// relative tolerance still refers to the whole signal. A fixed column belongs to no group, and one
    /// that depends on fixed columns of lower index is passed over.
    ///
    /// ```
    /// use basis_selection::{Dictionary, Stop, nalgebra::dmatrix, select};
    ///
    /// let dict = Dictionary::<f64>::new(dmatrix![1.0, 1.0, 0.0; 1.0, 2.0, 1.0; 1.0, 3.0, 0.0; 1.0, 4.0, 1.0])?;
    /// let fit = select(&dict.with_fixed(&[0])?, [10.0, 13.0, 10.0, 13.0], Stop::Sparsity(1))?;
    /// assert_eq!(fit.support(), [0, 2]);
    /// assert!((fit.coefficients()[0] - 10.0).abs() < 1e-12);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such column, or if the fixed columns' products with all others would pass the
    /// [size limit](crate#size-limits).
    pub fn with_fixed(&self, columns: &[usize]) -> Result<Self, Error> {
        let (rows, count) = self.shape();
        for (position, column) in columns.iter().enumerate() {
            let place = format_args!("{column} at position {position}, for {count} atoms");
            require(*column < count, "a fixed column's index", place, "below the number of atoms")?;
        }
        let mut fixed = columns.to_vec();
        fixed.sort_unstable();
        fixed.dedup();
        check_size::<T>("projection on the fixed columns", fixed.len().min(rows), rows.max(count))?;
        Ok(self.structured(self.groups().cloned(), fixed))
    }

    /// The columns given to [`with_fixed`](Self::with_fixed), in ascending order.
    pub fn fixed_columns(&self) -> &[usize] {
        self.structure.as_ref().map_or(&[], |structure| &structure.fixed)
    }

    /// Each column's group, if there are groups. They are numbered from zero as they first appear.
    pub fn group_labels(&self) -> Option<Vec<usize>> {
        self.groups().map(|groups| (0..self.atom_count()).map(|atom| groups.of(atom)).collect())
    }

    pub(crate) fn groups(&self) -> Option<&Groups> {
        self.structure.as_ref()?.groups.as_ref()
    }

    /// Whether there are groups or fixed columns.
    pub(crate) fn is_structured(&self) -> bool {
        self.structure.is_some()
    }

    fn structured(&self, groups: Option<Groups>, fixed: Vec<usize>) -> Self {
        let is_plain = groups.is_none() && fixed.is_empty();
        let structure = (!is_plain).then(|| Arc::new(Structure { groups, fixed, working: OnceLock::new() }));
        Self { structure, ..self.clone() }
    }

    /// With the groups and fixed columns of `parts`, whose atoms are this dictionary's in turn.
    pub(crate) fn structured_like(self, parts: &[Self]) -> Self {
        let grouped = parts.iter().any(|part| part.groups().is_some());
        let (mut labels, mut fixed, mut first) = (Vec::new(), Vec::new(), 0);
        for part in parts {
            let label = |atom| first + part.groups().map_or(atom, |groups| groups.of(atom));
            labels.extend((0..if grouped { part.atom_count() } else { 0 }).map(label));
            fixed.extend(part.fixed_columns().iter().map(|atom| first + atom));
            first += part.atom_count();
        }
        self.structured(grouped.then(|| Groups::new(&labels)), fixed)
    }

    /// The columns that the selectors see.
    pub(crate) fn working(&self) -> Result<&Store<T>, Error> {
        let Some(structure) = &self.structure else { return Ok(&self.store) };
        once(&structure.working, || reduction::reduce(&self.store, self.groups(), &structure.fixed))
    }

    /// [`Self::working`] on the observed rows, of which there must be some.
    pub(crate) fn working_on(&self, observed: &[bool]) -> Result<Store<T>, Error> {
        checking(|| reduction::reduce(&Arc::new(self.store.on_rows(observed)?), self.groups(), self.fixed_columns()))
    }
}
