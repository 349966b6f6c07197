//! Keeps faint atoms from fitting noise with huge coefficients.
//!
//! An atom is *faint* if its unit norm comes from a large *amplification*: it lies mostly in a gap, or
//! it is a nearly silent direction of its group. In a fit it is *wild* if its term, so amplified, rises
//! above the whole signal. Only the data can justify that, so the problem is solved again without
//! the atoms that are that faint, and the wild fit stays only if it is far better.
//!
//! Atoms that cancel on the observed rows can run wild in a gap together. Late picks do that, which
//! have only noise left to fit, so the remedy there is a smaller budget.

use super::case::Case;
use super::deliver::Delivery;
use crate::dictionary::Store;
use crate::fit::Fit;
use crate::kernel::scaling::shifted;
use crate::kernel::{Real, vector};
use crate::problem::Goal;
use crate::{Error, Scalar, Termination};

/// The amplification from which an atom is faint, beside what the mask gives every atom.
const FAINT_IN_A_GAP: f64 = 4.0;
const FAINT_IN_A_GROUP: f64 = 16.0;
/// A fill may rise this far above the observed samples.
const TAME_FILL: f64 = 2.0;
const MOST_RETRIES: usize = 8;

impl<T: Scalar> Case<'_, T> {
    #[inline]
    pub fn restrain(&self, fit: &mut Fit<T>) -> Result<(), Error> {
        let (rows, all_rows) = (self.atoms.rows() as f64, self.whole().rows as f64);
        let usual = (all_rows / rows).sqrt();
        let least = if self.atoms.store.groups.is_some() { FAINT_IN_A_GROUP } else { FAINT_IN_A_GAP };
        let mut barred = Vec::new();
        if fit.support.iter().any(|&atom| self.amplification(atom) > least * usual) {
            // On few rows, one ordinary atom in a million is this faint by chance.
            let chance = if rows < all_rows { 2.0 * 1e6_f64.powf(1.0 / rows) } else { 0.0 };
            barred = self.bar_faint_atoms(least.max(chance) * usual, fit)?;
        }
        // Ordinary atoms also cancel, once they are nearly as many as the rows.
        let is_sparse = rows < all_rows && 3.0 * fit.support.len() as f64 <= rows;
        let cancels =
            is_sparse && fit.coefficients.iter().map(|x| x.power()).sum::<f64>() > 4.0 * self.goal.norm.powi(2);
        if cancels { self.lower_the_budget(&barred, fit) } else { Ok(()) }
    }

    /// Looks for the lowest ceiling on the amplification that loses no real part of the signal, and
    /// returns the atoms above it.
    #[cold]
    fn bar_faint_atoms(&self, faint: f64, fit: &mut Fit<T>) -> Result<Vec<usize>, Error> {
        let (mut too_low, mut barred) = (0.0, Vec::new());
        for _ in 0..MOST_RETRIES {
            let Some((amplification, excess)) = self.faintest_wild_atom(fit, faint.max(2.0 * too_low)) else { break };
            let tame = faint.max(amplification / (2.0 * excess));
            let ceiling = if tame > too_low { tame } else { (too_low * amplification).sqrt() };
            let is_above = |&atom: &usize| self.amplification(atom) > ceiling;
            let above: Vec<usize> = (0..self.atoms.count()).filter(is_above).collect();
            let trial = self.solve(&above)?;
            match self.is_far_better(fit, &trial, fit.support.iter().copied().filter(is_above).count(), excess) {
                true => too_low = ceiling,
                false => (*fit, barred) = (trial, above),
            }
        }
        Ok(barred)
    }

    /// Bisects for the largest budget whose fill is tame.
    #[cold]
    fn lower_the_budget(&self, barred: &[usize], fit: &mut Fit<T>) -> Result<(), Error> {
        let excess = self.fill(fit)?;
        if excess <= TAME_FILL {
            return Ok(());
        }
        let (mut tame, mut budgets) = (None, 1..self.atoms.store.candidates_of(&fit.support).len());
        while !budgets.is_empty() {
            let goal = Goal { budget: budgets.start + budgets.len() / 2, ..*self.goal };
            let trial = Case { goal: &goal, ..*self }.solve(barred)?;
            match self.fill(&trial)? <= TAME_FILL {
                true => (budgets.start, tame) = (goal.budget + 1, Some(trial)),
                false => budgets.end = goal.budget,
            }
        }
        let dropped = |tame: &Fit<T>| fit.support.len().saturating_sub(tame.support.len());
        if let Some(mut tame) = tame.filter(|tame| !self.is_far_better(fit, tame, dropped(tame), excess)) {
            if tame.termination == Termination::BudgetReached {
                tame.termination = Termination::NoiseReached;
            }
            *fit = tame;
        }
        Ok(())
    }

    /// The peak of a fit on all rows, over that of the observed samples.
    fn fill(&self, fit: &Fit<T>) -> Result<f64, Error> {
        let mut fit = fit.clone();
        self.deliver(&mut Delivery::default(), &mut fit);
        let filled = self.run.job.dict.combine(&fit.support, &fit.coefficients)?;
        Ok(shifted(peak(filled.as_slice()), -self.goal.shift) / peak(self.given))
    }

    /// The caller's columns on all rows.
    fn whole(&self) -> &Store<T> {
        self.run.job.dict.store()
    }

    #[inline]
    fn amplification(&self, atom: usize) -> f64 {
        let (whole, working) = (self.whole(), self.atoms.store);
        let Some(reduced) = working.reduced() else { return self.atoms.gain(atom).wide() * whole.norms[atom] };
        let candidate = working.candidate_of(atom);
        let members = working.members(&candidate);
        let strongest = members.iter().map(|&member| working.given_norm(member)).fold(0.0, f64::max);
        let weakness = if working.norms[atom] > 0.0 { strongest / working.given_norm(atom) } else { 0.0 };
        if working.rows == whole.rows {
            weakness
        } else {
            weakness * size(whole, members) / size(&reduced.base, members)
        }
    }

    /// Of the wild atoms past this amplification, the faintest: its amplification, and its term's
    /// peak over the signal's.
    fn faintest_wild_atom(&self, fit: &Fit<T>, past: f64) -> Option<(f64, f64)> {
        let peak = peak(self.signals);
        let mut suspects: Vec<(f64, usize, f64)> = (fit.support.iter().zip(fit.powers()))
            .map(|(&atom, power)| (self.amplification(atom), atom, (power / self.goal.shape.signals as f64).sqrt()))
            .filter(|&(amplification, _, coefficient)| amplification > past && coefficient * amplification > peak)
            .collect();
        suspects.sort_by(|a, b| b.0.total_cmp(&a.0));
        suspects.into_iter().find_map(|(amplification, atom, coefficient)| {
            let excess = coefficient * amplification * self.crest(atom) / peak;
            (excess > 1.0).then_some((amplification, excess))
        })
    }

    /// The largest row of the caller's columns in this atom's group, as a share of all rows.
    fn crest(&self, atom: usize) -> f64 {
        let (whole, candidate) = (self.whole(), self.atoms.store.candidate_of(atom));
        let members = self.atoms.store.members(&candidate);
        let (mut column, mut powers, size) = (vec![T::zero(); whole.rows], vec![0.0; whole.rows], size(whole, members));
        for &member in members.iter().filter(|&&member| whole.norms[member] > 0.0) {
            whole.write(member, &mut column);
            let scale = shifted(1.0, whole.shift(member)) / size;
            powers.iter_mut().zip(&column).for_each(|(power, x)| *power += (x.modulus().wide() * scale).powi(2));
        }
        powers.into_iter().fold(0.0, f64::max).sqrt()
    }

    /// Whether the `wild` fit has earned its `barred` atoms, the faintest of which has this `excess`.
    fn is_far_better(&self, wild: &Fit<T>, tame: &Fit<T>, barred: usize, excess: f64) -> bool {
        let (goal, len, size) = (self.goal, wild.support.len(), vector::norm(&wild.coefficients));
        let target = goal.target(len, size);
        let ratio = tame.residual.max(target) / wild.residual.max(target);
        if wild.residual <= target {
            // Among exact fits the sparser is the true one. Within a tolerance, any will do.
            return ratio > 1.0 || (wild.residual <= goal.rounding(len, size) && tame.support.len() > len + barred);
        }
        // Twice the log of the likelihood ratio, against what noise gives the best of so many choices.
        let evidence = 2.0 * goal.freedom.saturating_sub(len).max(1) as f64 * ratio.ln();
        let chance = 2.0 * barred as f64 * (goal.choices as f64).ln() + 12.0;
        // A model that is a little off leaves more than noise, so a wilder claim needs a closer fit.
        evidence > chance && ratio > excess.powf(0.125)
    }
}

fn peak<T: Scalar>(samples: &[T]) -> f64 {
    samples.iter().map(|sample| sample.modulus().wide()).fold(0.0, f64::max)
}

/// The Frobenius norm of these columns, as the caller gave them.
fn size<T: Scalar>(store: &Store<T>, atoms: &[usize]) -> f64 {
    atoms.iter().map(|&atom| store.given_norm(atom)).fold(0.0, f64::hypot)
}
