//! The engine's entry points; see [`crate::compiled`].

use nalgebra::DMatrix;

use super::Job;
use crate::signal::Signals;
use crate::{Codes, Dictionary, Error, Fit, Problem, Scalar, Termination, codes};

pub trait Engine<T: Scalar> {
    fn one(&self, job: &Job<T>, signal: &[T], observed: Option<&[bool]>) -> Result<Fit<T>, Error> {
        super::one(job, signal, observed)
    }

    fn joint(&self, job: &Job<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
        super::joint(job, signals)
    }

    fn batch(&self, job: &Job<T>, signals: Signals<T>, observed: Option<&DMatrix<bool>>) -> Result<Codes<T>, Error> {
        super::batch(job, signals, observed)
    }

    fn reconstruct(&self, codes: &Codes<T>, dict: &Dictionary<T>) -> Result<DMatrix<T>, Error> {
        codes::reconstruct(codes, dict)
    }

    fn refit(&self, problem: &Problem<T>, atoms: &[usize], fit: &mut Fit<T>) {
        problem.refit(atoms, Termination::Converged, fit);
    }

    fn residual_powers(&self, problem: &Problem<T>, fit: &Fit<T>) -> Vec<f64> {
        problem.atom_powers(&problem.residual_of(fit))
    }
}

impl<T: Scalar> Engine<T> for () {}
