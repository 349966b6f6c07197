//! What a selector hands back, before it is put into the caller's units.

use crate::{Scalar, Termination};

/// An answer to a [`Problem`](crate::Problem), in its units. The problem's methods make and read it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fit<T> {
    pub(crate) support: Vec<usize>,
    /// For each signal in turn, one coefficient per atom of the support.
    pub(crate) coefficients: Vec<T>,
    pub(crate) residual: f64,
    pub(crate) termination: Termination,
    pub(crate) trace: Trace,
}

/// How a selection came about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub picks: Vec<usize>,
    /// The residual norm before the first pick and after each.
    pub residuals: Vec<f64>,
    /// Already in the caller's units.
    pub objective: Vec<f64>,
    /// A convex solver's duality gap, already in the caller's units.
    pub gap: Option<f64>,
    /// The λ of a Lasso, likewise.
    pub penalty: Option<f64>,
    pub starts: usize,
    pub iterations: usize,
}

impl<T: Scalar> Fit<T> {
    /// ‖B − AX‖, by which the fits of one problem compare.
    pub fn residual_norm(&self) -> f64 {
        self.residual
    }

    /// The squared norm of each atom's coefficients.
    #[inline]
    pub(crate) fn powers(&self) -> impl Iterator<Item = f64> {
        let (len, x) = (self.support.len(), &self.coefficients);
        (0..len).map(move |position| {
            let (mut at, mut power) = (position + len, x[position].power());
            while at < x.len() {
                (at, power) = (at + len, power + x[at].power());
            }
            power
        })
    }

    /// Leaves out the atoms whose [power](Self::powers) is at most `limit`; false if there were none.
    pub(crate) fn drop_up_to(&mut self, limit: f64) -> bool {
        let any = self.powers().any(|power| power <= limit);
        if any {
            self.retain(&self.powers().map(|power| power > limit).collect::<Vec<_>>());
        }
        any
    }

    /// Keeps the atoms at the positions that are `kept`.
    pub(crate) fn retain(&mut self, kept: &[bool]) {
        let mut kept = kept.iter().cycle();
        self.support.retain(|_| kept.next() == Some(&true));
        self.coefficients.retain(|_| kept.next() == Some(&true));
    }

    /// Becomes the empty selection for a signal of this norm, and keeps its allocations.
    #[inline]
    pub(crate) fn reset(&mut self, norm: f64) {
        self.support.clear();
        self.coefficients.clear();
        self.residual = norm;
        self.trace.picks.clear();
        self.trace.residuals.clear();
        self.trace.residuals.push(norm);
        self.trace.objective.clear();
        (self.trace.gap, self.trace.penalty, self.trace.starts, self.trace.iterations) = (None, None, 1, 0);
    }
}
