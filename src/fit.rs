//! What a selector hands back, before it is put into the caller's units.

use crate::Termination;

/// A selection for unit atoms and a safely scaled signal.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fit<T> {
    pub support: Vec<usize>,
    /// For each signal in turn, one coefficient per atom of the support.
    pub coefficients: Vec<T>,
    pub residual: f64,
    pub termination: Termination,
    pub trace: Trace,
}

/// How a selection came about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Trace {
    pub picks: Vec<usize>,
    /// The residual norm before the first pick and after each.
    pub residuals: Vec<f64>,
    /// Already in the caller's units.
    pub objective: Vec<f64>,
    pub starts: usize,
    pub iterations: usize,
}

impl<T> Fit<T> {
    /// Becomes the empty selection for a signal of this norm, and keeps its allocations.
    #[inline]
    pub fn reset(&mut self, norm: f64) {
        self.support.clear();
        self.coefficients.clear();
        self.residual = norm;
        self.trace.picks.clear();
        self.trace.residuals.clear();
        self.trace.residuals.push(norm);
        self.trace.objective.clear();
        (self.trace.starts, self.trace.iterations) = (1, 0);
    }
}
