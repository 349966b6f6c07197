//! The sparse results of a batch.

#[cfg(feature = "serde")]
mod saved;

use nalgebra::{DMatrix, DVector};
use nalgebra_sparse::CscMatrix;
use rayon::prelude::*;

use crate::dictionary::checking;
use crate::fit::Fit;
use crate::kernel::vector::scatter;
use crate::limits::check_size;
use crate::limits::zeros;
use crate::{Dictionary, Error, Scalar, Termination};

/// One selection per signal, stored sparse, from
/// [`select_batch`](crate::BasisSelector::select_batch).
#[derive(Clone, Debug)]
pub struct Codes<T> {
    /// Each thread fills whole segments, so nothing is copied to join them.
    pub(crate) segments: Vec<Segment<T>>,
    /// The number of signals in every segment but the last.
    pub(crate) segment_len: usize,
    /// The shape of the dictionary.
    pub(crate) rows: usize,
    pub(crate) atoms: usize,
    pub(crate) len: usize,
}

/// The codes of consecutive signals, in compressed columns.
#[derive(Clone, Debug, Default)]
pub struct Segment<T> {
    support: Vec<usize>,
    coefficients: Vec<T>,
    /// For each signal: where its entries end, its residual norm and its termination.
    reports: Vec<(usize, f64, Termination)>,
    /// The signals that have a duality gap, each with its gap.
    gaps: Vec<(usize, f64)>,
}

impl<T: Copy> Segment<T> {
    pub fn with_capacity(signals: usize, entries: usize) -> Self {
        let (support, coefficients) = (Vec::with_capacity(entries), Vec::with_capacity(entries));
        Self { support, coefficients, reports: Vec::with_capacity(signals), gaps: Vec::new() }
    }

    #[inline]
    pub fn push(&mut self, fit: &Fit<T>) {
        self.support.extend_from_slice(&fit.support);
        self.coefficients.extend_from_slice(&fit.coefficients);
        if let Some(gap) = fit.trace.gap {
            self.gaps.push((self.reports.len(), gap));
        }
        self.reports.push((self.support.len(), fit.residual, fit.termination));
    }

    pub fn shrink_to_fit(&mut self) {
        self.support.shrink_to_fit();
        self.coefficients.shrink_to_fit();
    }

    #[inline]
    fn code(&self, index: usize, atoms: usize) -> Code<'_, T> {
        let start = index.checked_sub(1).map_or(0, |before| self.reports[before].0);
        let (end, residual, termination) = self.reports[index];
        let (support, coefficients) = (&self.support[start..end], &self.coefficients[start..end]);
        let gap = self.gaps.binary_search_by_key(&index, |gap| gap.0).ok().map(|position| self.gaps[position].1);
        Code { support, coefficients, residual, termination, gap, atoms }
    }
}

/// The selection for one signal of a batch, borrowed from its [`Codes`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Code<'a, T> {
    support: &'a [usize],
    coefficients: &'a [T],
    residual: f64,
    termination: Termination,
    gap: Option<f64>,
    atoms: usize,
}

impl<'a, T: Scalar> Code<'a, T> {
    /// The indices of the atoms in use, in ascending order.
    pub fn support(&self) -> &'a [usize] {
        self.support
    }

    /// The coefficients of the caller's own columns, in the order of the support.
    pub fn coefficients(&self) -> &'a [T] {
        self.coefficients
    }

    /// x, with one entry per atom of the dictionary.
    pub fn to_dense(&self) -> DVector<T> {
        let mut dense = DVector::zeros(self.atoms);
        scatter(self.support, self.coefficients, dense.as_mut_slice());
        dense
    }

    /// ‖b − Ax‖₂ for the returned coefficients, over the observed samples if there was a mask.
    pub fn residual_norm(&self) -> f64 {
        self.residual
    }

    /// Why the search ended.
    pub fn termination(&self) -> Termination {
        self.termination
    }

    /// For a convex selector, a bound on how far its objective is above the least.
    pub fn duality_gap(&self) -> Option<f64> {
        self.gap
    }

    /// Ax, which also fills in the samples that a mask left out.
    ///
    /// # Errors
    /// If `dict` has another number of atoms than the dictionary of this code.
    pub fn reconstruct(&self, dict: &Dictionary<T>) -> Result<DVector<T>, Error> {
        dict.require_atoms("code", (self.atoms, 1))?;
        dict.combine(self.support, self.coefficients)
    }
}

/// Equal codes may have been shared out among threads differently.
impl<T: Copy + PartialEq> PartialEq for Codes<T> {
    fn eq(&self, other: &Self) -> bool {
        (self.rows, self.atoms, self.len) == (other.rows, other.atoms, other.len)
            && (0..self.len).all(|index| self.code(index) == other.code(index))
    }
}

impl<T: Copy> Codes<T> {
    fn code(&self, index: usize) -> Code<'_, T> {
        self.segments[index / self.segment_len].code(index % self.segment_len, self.atoms)
    }
}

impl<T: Scalar> Codes<T> {
    /// The number of signals.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no signals.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of coefficients over all signals.
    pub fn nonzeros(&self) -> usize {
        self.segments.iter().map(|segment| segment.support.len()).sum()
    }

    /// The selection for signal `index`, if there is such a signal.
    pub fn get(&self, index: usize) -> Option<Code<'_, T>> {
        (index < self.len).then(|| self.code(index))
    }

    /// The selections, in the order of the signals.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Code<'_, T>> + DoubleEndedIterator + Clone {
        (0..self.len).map(|index| self.code(index))
    }

    /// X, atoms × signals, as a sparse matrix.
    pub fn to_csc(&self) -> CscMatrix<T> {
        let (mut starts, mut atoms, mut values) = (vec![0], Vec::new(), Vec::new());
        for code in self {
            atoms.extend_from_slice(code.support);
            values.extend_from_slice(code.coefficients);
            starts.push(atoms.len());
        }
        CscMatrix::try_from_csc_data(self.atoms, self.len, starts, atoms, values).expect("supports are ascending")
    }

    /// X, atoms × signals.
    ///
    /// # Panics
    /// If it would pass the [size limit](crate#size-limits); [`Self::try_to_dense`] does not.
    pub fn to_dense(&self) -> DMatrix<T> {
        self.try_to_dense().unwrap_or_else(|error| panic!("{error}"))
    }

    /// [`Self::to_dense`] for a matrix that may be too large.
    ///
    /// # Errors
    /// If it would pass the [size limit](crate#size-limits).
    pub fn try_to_dense(&self) -> Result<DMatrix<T>, Error> {
        let mut dense = zeros("dense codes", self.atoms, self.len)?;
        for (dense, code) in dense.as_mut_slice().chunks_mut(self.atoms).zip(self.iter()) {
            scatter(code.support, code.coefficients, dense);
        }
        Ok(dense)
    }

    /// AX, one column per signal, on rayon's current pool.
    ///
    /// # Errors
    /// If `dict` has another number of atoms than the dictionary of these codes.
    pub fn reconstruct(&self, dict: &Dictionary<T>) -> Result<DMatrix<T>, Error> {
        dict.require_atoms("codes", (self.atoms, self.len))?;
        if dict.signal_len() > self.rows {
            check_size::<T>("reconstruction", dict.signal_len(), self.len)?;
        }
        T::engine().reconstruct(self, dict)
    }
}

impl<T: Scalar> From<&Codes<T>> for CscMatrix<T> {
    fn from(codes: &Codes<T>) -> Self {
        codes.to_csc()
    }
}

impl<'a, T: Scalar> IntoIterator for &'a Codes<T> {
    type Item = Code<'a, T>;
    type IntoIter = Box<dyn ExactSizeIterator<Item = Code<'a, T>> + 'a>;

    fn into_iter(self) -> Self::IntoIter {
        Box::new(self.iter())
    }
}

/// The body of [`Codes::reconstruct`].
pub fn reconstruct<T: Scalar>(codes: &Codes<T>, dict: &Dictionary<T>) -> Result<DMatrix<T>, Error> {
    let rows = dict.signal_len();
    let mut signals = DMatrix::from_vec(rows, codes.len, vec![T::zero(); rows * codes.len]);
    let blocks = signals.as_mut_slice().par_chunks_mut(rows * codes.segment_len);
    blocks.zip(&codes.segments).try_for_each(|(block, segment)| {
        checking(|| {
            for (index, signal) in block.chunks_mut(rows).enumerate() {
                let code = segment.code(index, codes.atoms);
                dict.store().add_given(code.support, code.coefficients, signal);
            }
            Ok(())
        })
    })?;
    Ok(signals)
}
