//! How every solve ends: passengers go, the residual is measured, and the verdict follows.

use super::auto::Milestone;
use super::{Basis, Elimination, Goal, Problem};
use crate::fit::Fit;
use crate::kernel::{Buffer, vector};
use crate::{Scalar, Termination};

impl Goal {
    /// The passenger rule: a candidate of `dimensions` atoms goes if it alone explains no more than
    /// this, in a fit whose coefficients have norm `size`. An early pick that later ones made
    /// needless explains only rounding error or, under `Stop::Auto`, only noise.
    #[inline]
    pub fn negligible(&self, dimensions: usize, fit: Milestone, size: f64) -> f64 {
        let rounding = self.rounding(0, size);
        if self.leaves_noise { rounding.max(self.noise_share(dimensions, fit)) } else { rounding }
    }
}

#[derive(Default)]
struct Residual<T: Scalar>(Buffer<T>);

impl<T: Scalar> Problem<'_, T> {
    /// Measures the residual of the fit's coefficients as they are, and gives the verdict.
    /// `otherwise` is why the search ended. Returns the norm of the coefficients.
    pub(crate) fn report(&self, otherwise: Termination, fit: &mut Fit<T>) -> f64 {
        let size = vector::norm(&fit.coefficients);
        fit.residual =
            self.scratch(|Residual(out)| self.atoms.residual(self.signals, &fit.support, &fit.coefficients, out));
        fit.termination = self.goal.verdict(fit.residual, self.count(&fit.support), size, otherwise);
        size
    }

    /// [`Self::report`] for coefficients that get no refit, less those at rounding level.
    pub(crate) fn conclude_as_it_is(&self, otherwise: Termination, fit: &mut Fit<T>) -> f64 {
        let rounding = self.goal.rounding(0, vector::norm(&fit.coefficients));
        fit.drop_up_to(rounding * rounding);
        self.report(otherwise, fit)
    }

    /// [`Self::report`] for the least-squares fit of a basis, less its passengers and any candidates
    /// beyond the budget.
    pub(crate) fn conclude(&self, basis: &mut Basis<T>, otherwise: Termination, fit: &mut Fit<T>) -> f64 {
        let (size, whole) = (basis.solve(&mut fit.coefficients), basis.milestone());
        let negligible = |dimensions: usize| self.goal.negligible(dimensions, whole, size);
        // Removing an atom costs at least its coefficient over the norm of R⁻¹.
        let safe = negligible(1).powi(2) * basis.growths.iter().map(|growth| growth * growth).sum::<f64>();
        fit.support.clone_from(&basis.support);
        if self.groups.is_some() || basis.len() > self.goal.budget || fit.powers().any(|power| power <= safe) {
            self.scratch(|elimination: &mut Elimination<T>| {
                elimination.start(basis, self.groups);
                while let Some((position, cost)) = elimination.cheapest()
                    && (cost <= negligible(elimination.dimensions(position)) || elimination.count() > self.goal.budget)
                {
                    elimination.remove(position);
                }
                fit.support.clone_from(&elimination.support);
            });
            // Beside far larger ones, a coefficient that is needed can still cancel to nothing.
            loop {
                basis.replace(self.atoms, &fit.support);
                basis.solve(&mut fit.coefficients);
                fit.support.clone_from(&basis.support);
                if !fit.drop_up_to(0.0) {
                    break;
                }
            }
        }
        self.report(otherwise, fit)
    }

    /// The concluded least-squares fit on those of these atoms that are independent.
    pub(crate) fn refit(&self, atoms: &[usize], otherwise: Termination, fit: &mut Fit<T>) {
        self.scratch(|basis: &mut Basis<T>| {
            basis.reset(self.signals, &self.goal);
            basis.replace(self.atoms, atoms);
            self.conclude(basis, otherwise, fit);
        });
    }
}
