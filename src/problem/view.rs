//! The methods with which anyone can write a selector.

use nalgebra::{DMatrix, DMatrixView};

use super::Problem;
use super::auto::Milestone;
use super::greedy::{self, Greedy, Limits};
use crate::error::{require, require_fit};
use crate::fit::Fit;
use crate::kernel::{Buffer, Real, vector};
use crate::{Error, Scalar, Termination};

impl<T: Scalar> Problem<'_, T> {
    /// B: a row per observed sample and a column per snapshot.
    pub fn signals(&self) -> DMatrixView<'_, T> {
        DMatrixView::from_slice(self.signals, self.atoms.rows(), self.goal.shape.signals)
    }

    /// The number of candidates, which are counted from zero.
    pub fn candidates(&self) -> usize {
        self.goal.choices
    }

    /// The most candidates that a fit may hold. The crate trims a fit that holds more.
    pub fn budget(&self) -> usize {
        self.goal.most_atoms(self.goal.choices)
    }

    /// The atoms of these candidates, side by side.
    ///
    /// # Errors
    /// If there is no such candidate.
    pub fn atoms(&self, candidates: &[usize]) -> Result<DMatrix<T>, Error> {
        let atoms = self.atoms_of(candidates)?;
        let mut matrix = crate::limits::zeros("atoms of a problem", self.atoms.rows(), atoms.len())?;
        let columns = matrix.as_mut_slice().chunks_mut(self.atoms.rows());
        columns.zip(atoms).for_each(|(column, atom)| self.atoms.write(atom, column));
        Ok(matrix)
    }

    /// The fit of B on these candidates with the least residual. It leaves out dependent atoms and
    /// those that explain only rounding error.
    ///
    /// # Errors
    /// If there is no such candidate.
    pub fn least_squares(&self, candidates: &[usize]) -> Result<Fit<T>, Error> {
        let (atoms, mut fit) = (self.atoms_of(candidates)?, self.empty_fit());
        let unbudgeted = Self { goal: super::Goal { budget: usize::MAX, ..self.goal }, ..*self };
        T::engine().refit(&unbudgeted, &atoms, &mut fit);
        Ok(fit)
    }

    /// The fit with these coefficients: a row for each column of [`atoms`](Self::atoms)`(candidates)`,
    /// and a column per snapshot. Those at rounding level are left out.
    ///
    /// # Errors
    /// If a candidate is unknown or repeated, or if the coefficients have another shape or are not finite.
    pub fn with_coefficients(&self, candidates: &[usize], coefficients: &DMatrix<T>) -> Result<Fit<T>, Error> {
        let mut fit = self.empty_fit();
        fit.support = self.atoms_of(candidates)?;
        let distinct = self.candidates_of(&fit.support).len();
        require(distinct == candidates.len(), "the number of distinct candidates", distinct, "that of those listed")?;
        let shape = (fit.support.len(), self.goal.shape.signals);
        require_fit(coefficients.shape() == shape, ("coefficients", coefficients.shape()), ("support", shape))?;
        if let Some(at) = coefficients.iter().position(|x| !x.is_finite()) {
            return Err(Error::NotFinite { what: "coefficients", row: at % shape.0, column: at / shape.0 });
        }
        let usable = fit.support.iter().cycle().map(|&atom| self.atoms.gain(atom).wide() > 0.0);
        fit.coefficients.extend(coefficients.iter().zip(usable).map(|(&x, usable)| if usable { x } else { T::zero() }));
        self.conclude_as_it_is(Termination::Converged, &mut fit);
        Ok(fit)
    }

    /// The candidates that a fit uses, in ascending order.
    pub fn support(&self, fit: &Fit<T>) -> Vec<usize> {
        self.candidates_of(&fit.support)
    }

    /// For each candidate, the norm of its coefficients in the fit.
    pub fn magnitudes(&self, fit: &Fit<T>) -> Vec<f64> {
        self.norms_by_candidate(fit.support.iter().copied().zip(fit.powers()))
    }

    /// For each candidate, the norm of its correlations with the fit's residual: |aᴴr| for one atom
    /// and one signal.
    pub fn correlations(&self, fit: &Fit<T>) -> Vec<f64> {
        self.norms_by_candidate((0..self.atoms.count()).zip(T::engine().residual_powers(self, fit)))
    }

    /// Whether the fit is within the tolerance, or leaves only rounding error.
    pub fn is_met(&self, fit: &Fit<T>) -> bool {
        self.goal.is_met(fit.residual, fit.support.len(), || vector::norm(&fit.coefficients))
    }

    /// Applies the caller's [`Stop`](crate::Stop), of whichever kind, to a method that is told how many
    /// candidates to use.
    ///
    /// `next` gets the last fit, at first the empty one, and the number of candidates for the next.
    /// This goes on until the stop is met or the residual no longer falls, and returns the fit that
    /// the stop prefers.
    ///
    /// # Errors
    /// The first error of `next`, or [`Error::Cancelled`].
    pub fn grow(&self, mut next: impl FnMut(&Fit<T>, usize) -> Result<Fit<T>, Error>) -> Result<Fit<T>, Error> {
        let empty = self.least_squares(&[])?;
        let mut sequence = Sequence { next: &mut next, fits: vec![(0, empty)], position: 0, error: None };
        let most = self.goal.freedom.min(self.goal.choices);
        let limits = Limits { count: most, picks: 100 + 4 * most };
        let (goal, reason) = greedy::pursue(self, &mut sequence, limits, &mut self.empty_fit().trace)?;
        let (_, mut fit) = sequence.fits.swap_remove(sequence.position);
        Self { goal, ..*self }.report(reason, &mut fit);
        sequence.error.map_or(Ok(fit), Err)
    }

    /// Lets a [`Watch`](crate::Watch) cancel the solve. Call it once per costly step.
    ///
    /// # Errors
    /// [`Error::Cancelled`], to be passed on.
    #[inline]
    pub fn checkpoint(&self) -> Result<(), Error> {
        self.progress(0.0)
    }

    /// [`checkpoint`](Self::checkpoint) for a solve that knows what share of it is `done`.
    ///
    /// # Errors
    /// [`Error::Cancelled`], to be passed on.
    #[inline]
    pub fn progress(&self, done: f64) -> Result<(), Error> {
        self.monitor.progress(done)
    }

    fn atoms_of(&self, candidates: &[usize]) -> Result<Vec<usize>, Error> {
        let last = candidates.iter().max().unwrap_or(&0);
        require(*last < self.candidates().max(1), "a candidate", last, "below the number of candidates")?;
        Ok(candidates.iter().flat_map(|candidate| self.members(candidate)).copied().collect())
    }

    fn norms_by_candidate(&self, powers: impl Iterator<Item = (usize, f64)>) -> Vec<f64> {
        let mut totals = vec![0.0; self.candidates()];
        powers.filter(|&(_, power)| power > 0.0).for_each(|(atom, power)| totals[self.candidate_of(atom)] += power);
        totals.into_iter().map(f64::sqrt).collect()
    }

    /// B − AX, as packed columns.
    pub(crate) fn residual_of(&self, fit: &Fit<T>) -> Vec<T> {
        let mut residual = Buffer::default();
        self.atoms.residual(self.signals, &fit.support, &fit.coefficients, &mut residual);
        residual.to_vec()
    }

    /// For each atom, its squared correlations with the packed columns of `x`, summed. Padded.
    pub(crate) fn atom_powers(&self, x: &[T]) -> Vec<f64> {
        let (rows, stride) = (self.atoms.rows(), self.atoms.stride());
        let (mut correlations, mut powers) = (Buffer::default(), vec![T::Part::default(); stride]);
        for columns in x.chunks(16 * rows) {
            self.atoms.correlate(columns, correlations.reuse(columns.len() / rows * stride));
            vector::add_powers(&mut powers, &correlations);
        }
        powers.into_iter().map(Real::wide).collect()
    }
}

type Next<'a, T> = &'a mut dyn FnMut(&Fit<T>, usize) -> Result<Fit<T>, Error>;

/// The fits that [`Problem::grow`] has asked for, each with its number of candidates.
struct Sequence<'a, T> {
    next: Next<'a, T>,
    fits: Vec<(usize, Fit<T>)>,
    position: usize,
    error: Option<Error>,
}

impl<T: Scalar> Greedy<T> for Sequence<'_, T> {
    fn restart(&mut self, _: &Problem<T>) {
        self.position = 0;
    }

    fn step(&mut self, problem: &Problem<T>) -> Result<usize, Termination> {
        if self.position + 1 == self.fits.len() {
            let (count, last) = &self.fits[self.position];
            let fit = (self.next)(last, count + 1).map_err(|error| self.error = Some(error));
            let fit = fit.map_err(|()| Termination::NoAtomHelps)?;
            if fit.residual + problem.goal.rounding(0, 0.0) / 16.0 >= last.residual {
                return Err(Termination::NoAtomHelps);
            }
            problem.goal.refusal(last.residual.powi(2) - fit.residual.powi(2)).map_or(Ok(()), Err)?;
            self.fits.push((problem.count(&fit.support), fit));
        }
        self.position += 1;
        Ok(self.position)
    }

    fn rewind(&mut self, picks: usize) -> bool {
        self.position = picks;
        true
    }

    fn standing(&self) -> (usize, Milestone) {
        let (count, fit) = &self.fits[self.position];
        (*count, Milestone { dimensions: fit.support.len(), residual: fit.residual })
    }

    fn size(&mut self) -> f64 {
        vector::norm(&self.fits[self.position].1.coefficients)
    }

    fn residual(&mut self, problem: &Problem<T>) -> Vec<T> {
        problem.residual_of(&self.fits[self.position].1)
    }
}
