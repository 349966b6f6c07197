//! The entry points of this module; see [`crate::compiled`].

use super::entries;
use super::settings::Settings;
use crate::{Error, Fit, Problem, Scalar};

pub(crate) trait Paths<T: Scalar> {
    fn solve(&self, settings: &Settings, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        entries::solve(settings, problem)
    }

    fn path(&self, settings: &Settings, problem: &Problem<T>, penalties: Option<&[f64]>) -> Result<Vec<Fit<T>>, Error> {
        entries::path(settings, problem, penalties)
    }
}

impl<T: Scalar> Paths<T> for () {}
