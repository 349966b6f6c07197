//! On short atoms, the path is followed knot by knot in linear time, and the solver certifies its end.

use super::solver::{Solver, Workspace};
use crate::kernel::Real;
use crate::local::Path;
use crate::{Error, Fit, Scalar, Termination};

impl<T: Scalar> Solver<'_, T> {
    /// The fit that the problem's goal asks for, or `None` if the path does not lead there.
    pub fn leap(&mut self) -> Result<Option<Fit<T>>, Error> {
        let (problem, objective) = (self.problem, &self.space.objective);
        let floor = problem.goal.penalty.map_or(0.0, |lambda| objective.level(lambda, problem));
        let is_plain = objective.ridges.is_empty() && objective.prices.iter().all(|price| price.wide() > 0.0);
        let path = is_plain.then(|| Path::new(problem, &objective.prices, objective.non_negative)).flatten();
        let Some(end) = path.map_or(Ok(None), |path| path.follow(problem.goal, floor))? else { return Ok(None) };

        self.start_from(&end.fit);
        let (Workspace { objective, point, .. }, fit) = (&mut *self.space, &mut self.fit);
        point.load(problem, fit);
        point.store(problem, fit);
        point.correlate(problem, objective, None, fit);
        (self.level, self.certificate) = (end.level, point.certify(problem, objective, end.level, fit));
        if self.certificate.gap > self.aim() * self.certificate.objective {
            self.solve(end.level, self.aim())?;
        }
        let is_at_tolerance = end.reason == Termination::Converged && end.level > floor;
        if let Some(tolerance) = end.goal.tolerance.filter(|_| is_at_tolerance) {
            self.search(tolerance, None)?;
        }
        let is_within_budget = self.fit.support.len() <= end.goal.budget;
        is_within_budget.then(|| self.conclude(&end.goal, end.reason, true)).transpose()
    }
}
