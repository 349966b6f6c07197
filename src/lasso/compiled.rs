//! The entry points of this module; see [`crate::compiled`].

use super::entries;
use super::settings::Settings;
use crate::engine::{Job, several};
use crate::signal::Signals;
use crate::{Error, Fit, Problem, Scalar};

pub(crate) trait Paths<T: Scalar> {
    fn solve(&self, settings: &Settings, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        entries::solve(settings, problem)
    }

    fn path(
        &self,
        settings: &Settings,
        job: &Job<T>,
        signal: &[T],
        penalties: Option<&[f64]>,
    ) -> Result<Vec<Fit<T>>, Error> {
        job.dict.require_samples("signal", (signal.len(), 1))?;
        several(job, Signals::packed(signal, 1), |problem| entries::path(settings, problem, penalties))
    }
}

impl<T: Scalar> Paths<T> for () {}
