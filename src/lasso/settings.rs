//! The parameters of a Lasso.

use std::sync::Arc;

use num_complex::Complex;

use crate::error::{require, require_fit};
use crate::{Error, Request};

#[derive(Clone, Debug)]
pub struct Settings {
    pub weights: Option<Arc<[f64]>>,
    pub ridge: f64,
    pub non_negative: bool,
    pub refit: bool,
    /// Coefficients of the caller's columns, signal by signal.
    pub start: Option<Arc<[Complex<f64>]>>,
    pub gap: Option<f64>,
    pub max_iterations: usize,
    /// Whether the coefficients of the unit atoms are penalized, as FOCUSS has it.
    pub on_unit_atoms: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (weights, start, gap, max_iterations) = (None, None, None, 100_000);
        Self {
            weights,
            ridge: 0.0,
            non_negative: false,
            refit: false,
            start,
            gap,
            max_iterations,
            on_unit_atoms: false,
        }
    }
}

impl Settings {
    pub const GAP: f64 = 1e-6;

    /// The largest gap, over the objective, that counts as converged.
    pub fn bound(&self) -> f64 {
        self.gap.unwrap_or(Self::GAP)
    }

    pub fn check(&self, request: &Request) -> Result<(), Error> {
        let (dictionary, atoms) = (("dictionary", request.shape), request.shape.1);
        require(self.ridge >= 0.0 && self.ridge.is_finite(), "the ridge", self.ridge, "finite and not negative")?;
        require((0.0..1.0).contains(&self.bound()), "the gap", self.bound(), "at least 0 and below 1")?;
        require(self.max_iterations > 0, "max_iterations", self.max_iterations, "positive")?;
        if let Some(weights) = &self.weights {
            require_fit(weights.len() == atoms, ("weights", (weights.len(), 1)), dictionary)?;
            for (atom, weight) in weights.iter().enumerate() {
                require(*weight >= 0.0, "a weight", format_args!("{weight} for atom {atom}"), "zero or positive")?;
            }
        }
        if let Some(start) = &self.start {
            let fits = start.len() == atoms || (request.joint && !start.is_empty() && start.len() % atoms == 0);
            require_fit(fits, ("start", (start.len(), 1)), dictionary)?;
            if let Some(at) = start.iter().position(|x| !x.is_finite()) {
                return Err(Error::NotFinite { what: "start", row: at % atoms, column: at / atoms });
            }
        }
        if self.non_negative { request.require_signs() } else { Ok(()) }
    }
}
