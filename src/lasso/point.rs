//! An iterate over all atoms, with its residual and the correlations that say where to go next.

use bytemuck::cast_slice;

use super::objective::{Certificate, Objective};
use crate::Scalar;
use crate::fit::Fit;
use crate::kernel::quantized::Probe;
use crate::kernel::{Buffer, Real, vector};
use crate::problem::Problem;

#[derive(Default)]
pub struct Point<T: Scalar> {
    /// X, in padded columns.
    pub x: Buffer<T>,
    pub residual: Buffer<T>,
    /// Aᴴ times the residual, in padded columns.
    pub c: Buffer<T>,
    probe: Probe,
    estimates: Vec<f32>,
}

impl<T: Scalar> Point<T> {
    /// Takes X from the fit.
    pub fn load(&mut self, problem: &Problem<T>, fit: &Fit<T>) {
        let stride = problem.atoms.stride();
        let columns = self.x.filled(stride * problem.goal.shape.signals, T::zero()).chunks_mut(stride);
        for (x, coefficients) in columns.zip(fit.coefficients.chunks(fit.support.len().max(1))) {
            vector::scatter(&fit.support, coefficients, x);
        }
    }

    /// Gives X to the fit, in ascending order, and measures the residual.
    pub fn store(&mut self, problem: &Problem<T>, fit: &mut Fit<T>) {
        let (stride, mut len) = (problem.atoms.stride(), 0);
        // Without a branch, which a scattered support would mispredict.
        fit.support.resize(stride, 0);
        for (atom, &first) in self.x[..stride].iter().enumerate() {
            let is_used_later = self.x.len() > stride && self.x[atom..].iter().step_by(stride).any(|x| *x != T::zero());
            fit.support[len] = atom;
            len += usize::from((first.real() != T::Part::default()) | (first.power() > 0.0) | is_used_later);
        }
        fit.support.truncate(len);
        fit.coefficients.clear();
        self.x.chunks(stride).for_each(|x| fit.coefficients.extend(fit.support.iter().map(|&atom| x[atom])));
        fit.residual = problem.atoms.residual(problem.signals, &fit.support, &fit.coefficients, &mut self.residual);
    }

    /// Correlates all atoms with the residual. Those that lie clearly on one side of their bar at this
    /// `level`, if one is given, may get the screen's estimate.
    pub fn correlate(&mut self, problem: &Problem<T>, objective: &Objective<T>, level: Option<f64>, fit: &Fit<T>) {
        let (atoms, c) = (problem.atoms, self.c.reuse(self.x.len()));
        let is_plain = !T::COMPLEX && c.len() == atoms.stride() && atoms.mask.is_none() && problem.groups.is_none();
        let (Some(screen), Some(level), Some(dense), true) =
            (problem.screen, level, atoms.store.dense(), is_plain && fit.residual > 0.0)
        else {
            return atoms.correlate(&self.residual, c);
        };
        self.probe.set::<T::Part>(cast_slice(&self.residual), 1.0 / fit.residual);
        self.estimates.resize(c.len(), 0.0);
        screen.products(std::slice::from_ref(&self.probe), 0..c.len(), &mut self.estimates);
        let probe_error = 1.1 * screen.probe_error();
        for (atom, ((c, &estimate), &error)) in c.iter_mut().zip(&self.estimates).zip(screen.errors()).enumerate() {
            let (estimate, error) = (f64::from(estimate) * fit.residual, f64::from(error + probe_error) * fit.residual);
            let is_near = (estimate.abs() - level * objective.prices[atom].wide()).abs() <= error;
            *c = if is_near || self.x[atom] != T::zero() {
                vector::dot(dense.columns().column(atom), &self.residual).scale(atoms.gain(atom))
            } else {
                T::from_real(Real::narrow(estimate))
            };
        }
    }

    pub fn certify(&self, problem: &Problem<T>, objective: &Objective<T>, level: f64, fit: &Fit<T>) -> Certificate {
        objective.certify(problem, [&self.x, &self.c], fit.residual, level, noise(problem, fit))
    }

    /// The candidates in use and the most promising others, in ascending order.
    pub fn working_set(&self, problem: &Problem<T>, objective: &Objective<T>, level: f64) -> WorkingSet {
        let (mut set, mut others) = (WorkingSet::default(), Vec::new());
        // Neighbours on a fine grid exceed their bars together, and the best of such a run speaks for it.
        let mut leader: Option<usize> = None;
        for candidate in 0..problem.goal.choices {
            let (mut is_used, mut pull, mut slope) = (false, 0.0, 0.0);
            for &atom in problem.members(&candidate) {
                let (power, price) = (objective.power(&self.c, atom), objective.prices[atom].wide());
                is_used |= objective.power(&self.x, atom) > 0.0;
                (pull, slope) = (pull + power, slope + power / (price * price).max(f64::MIN_POSITIVE));
            }
            if is_used {
                set.candidates.push(candidate);
            } else if slope > (super::plan::NEAR * level).powi(2) {
                let excess = pull.sqrt() * (1.0 - level / slope.sqrt());
                others.push((false, excess, candidate));
                if excess > 0.0 {
                    set.violators += 1;
                    set.runs += usize::from(leader.is_none());
                    let before = *leader.get_or_insert(others.len() - 1);
                    let best = if others[before].1 >= excess { before } else { others.len() - 1 };
                    others[before].0 = false;
                    (others[best].0, leader) = (true, Some(best));
                    continue;
                }
            }
            leader = None;
        }
        set.used = set.candidates.len();
        let room = super::plan::newcomers(problem, set.used, set.violators);
        if room < others.len() {
            others.select_nth_unstable_by(room, |a, b| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        }
        set.candidates.extend(others.iter().take(room).map(|other| other.2));
        set.candidates.sort_unstable();
        set
    }
}

#[derive(Default)]
pub struct WorkingSet {
    pub candidates: Vec<usize>,
    /// How many of them are in use.
    pub used: usize,
    /// How many of all others exceed their bars, and in how many runs of neighbours.
    pub violators: usize,
    pub runs: usize,
}

/// The rounding error of a correlation with the fit's residual.
pub fn noise<T: Scalar>(problem: &Problem<T>, fit: &Fit<T>) -> f64 {
    4.0 * problem.goal.rounding_unit * vector::norm(&fit.coefficients).max(problem.goal.norm)
}
