//! The papers' iterations: weighted steps that lower ‖Ax − b‖² + λ·d(x), or d(x) on Ax = b.

use super::iterate::Iterate;
use super::lasso::CoordinateSweep;
use super::objective::{Balance, Objective, Standing};
use super::step::{Accuracy, Step};
use crate::Scalar;
use crate::kernel::{Buffer, refill};
use crate::problem::Problem;

#[derive(Default)]
pub struct Descent<T: Scalar> {
    pub iterate: Iterate<T>,
    pub standing: Standing,
    /// The caller's objective at each iterate.
    pub history: Vec<f64>,
    pub step: Step<T>,
    pub steps: usize,
    next: Iterate<T>,
    pruned: Iterate<T>,
    shown: Vec<f64>,
    factor: Vec<f64>,
    variances: Vec<f64>,
    centre: Vec<T>,
    residual: Buffer<T>,
    sweep: CoordinateSweep<T>,
    /// Each atom's magnitude one step ago, for the momentum of ℓ1.
    earlier: Vec<f64>,
}

impl<T: Scalar> Descent<T> {
    /// Takes the first step: from the `guess`, which holds a magnitude per atom, or to the
    /// minimum-norm solution.
    pub fn start(&mut self, problem: &Problem<T>, objective: &mut Objective, guess: Option<&[f64]>) {
        let usable = |&atom: &usize| {
            problem.atoms.gains()[atom] != T::Part::default() && guess.is_none_or(|guess| guess[atom] > 0.0)
        };
        self.iterate.active.clear();
        self.iterate.active.extend((0..problem.atoms.count()).filter(usable));
        refill(&mut self.variances, self.iterate.len(), 1.0);
        if let Some(guess) = guess {
            self.iterate.magnitudes.clear();
            self.iterate.magnitudes.extend(self.iterate.active.iter().map(|&atom| guess[atom]));
            self.weigh(objective);
        }
        let lambda = if guess.is_some() { objective.lambda } else { 0.0 };
        self.step.solve(
            (problem.atoms, problem.gram),
            problem.signals,
            &self.variances,
            lambda,
            Accuracy::Exact,
            &mut self.iterate,
        );
        self.steps += 1;
        self.resume(problem, objective);
        if let Balance::Residual(target) = objective.balance {
            // The λ that would give the target if AW²Aᴴ were a multiple of the identity.
            self.weigh(objective);
            objective.lambda =
                target / problem.goal.norm * self.variances.iter().sum::<f64>() / problem.atoms.rows() as f64;
        }
    }

    /// Starts a new history from the iterate as it is.
    pub fn resume(&mut self, problem: &Problem<T>, objective: &Objective) {
        self.next.copy_from(&self.iterate);
        let standing = self.assess(problem, objective);
        self.history.clear();
        self.adopt(problem, objective, standing);
        refill(&mut self.earlier, problem.atoms.count(), 0.0);
    }

    /// Steps until the iterate settles; false if `limit` steps were not enough. `revive` lets ℓ1
    /// bring back atoms that have dropped out.
    pub fn run(&mut self, problem: &Problem<T>, objective: &mut Objective, limit: usize, revive: bool) -> bool {
        let settled = T::EPS.powf(0.7);
        let (mut momentum, mut stagnant) = (0.0, 0);
        for _ in 0..limit {
            let before = self.standing;
            let inertia = if objective.measure.is_l1() { momentum / (momentum + 3.0) } else { 0.0 };
            let change = match self.descend(problem, objective, inertia) {
                Some(change) => change,
                None if inertia > 0.0 => {
                    momentum = 0.0;
                    continue;
                }
                None => 0.0,
            };
            momentum += 1.0;
            let mut fading = self.is_fading(objective);
            if let Balance::Residual(target) = objective.balance {
                objective.lambda *= (target / self.standing.residual).clamp(0.5, 2.0);
            }
            if objective.measure.is_l1() && objective.lambda > 0.0 && Step::is_direct(problem.atoms, self.iterate.len())
            {
                self.next.copy_from(&self.iterate);
                fading =
                    self.sweep.run(problem, objective.l1_slope(), revive, &mut self.next) > settled * problem.goal.norm;
                let standing = self.assess(problem, objective);
                self.history.pop();
                self.adopt(problem, objective, standing);
            }
            let (rise, rounding) = self.standing.rise_from::<T>(before, objective, problem.goal.norm);
            stagnant = if rise.abs() > rounding || (fading && !objective.measure.is_l1()) { 0 } else { stagnant + 1 };
            if (change <= settled && !fading) || stagnant >= 50 || self.iterate.len() == 0 && !fading {
                return true;
            }
        }
        false
    }

    /// Whether the last step shrank some entry so much that it is on its way out.
    fn is_fading(&self, objective: &Objective) -> bool {
        let shrank = |(&atom, &now): (&usize, &f64)| now < 0.999 * self.earlier[atom];
        objective.lambda > 0.0 && self.iterate.active.iter().zip(&self.iterate.magnitudes).any(shrank)
    }

    /// W² = 2/Π for the iterate's magnitudes, and in `factor` the share of x toward which the step pulls.
    fn weigh(&mut self, objective: &Objective) {
        objective.show(&self.iterate.magnitudes, &mut self.shown);
        refill(&mut self.factor, self.shown.len(), 0.0);
        objective.measure.gradient_factor(&self.shown, &mut self.factor);
        self.variances.clone_from(&self.factor);
        objective.measure.make_positive(&self.shown, &mut self.variances);
        for (variance, factor) in self.variances.iter_mut().zip(&mut self.factor) {
            *factor = Some(1.0 - *factor / *variance).filter(|share| share.is_finite()).unwrap_or(0.0);
            *variance = (2.0 / objective.unit / (*variance * objective.unit)).max(0.0);
        }
        // An atom that costs nothing must not make the others vanish beside it.
        let largest = self.variances.iter().filter(|variance| variance.is_finite()).fold(1e-100, |a: f64, &b| a.max(b));
        self.variances.iter_mut().for_each(|variance| *variance = variance.min(1e8 * largest).min(f64::MAX));
    }

    /// One step, shortened if need be. Returns the relative change, or `None` if the cost would rise.
    fn descend(&mut self, problem: &Problem<T>, objective: &Objective, inertia: f64) -> Option<f64> {
        self.weigh(objective);
        let Iterate { active, x, magnitudes } = &self.iterate;
        for ((variance, &atom), &now) in self.variances.iter_mut().zip(active).zip(magnitudes) {
            // Under ℓ1 an entry fades geometrically, so its weight can anticipate the trend.
            let earlier = std::mem::replace(&mut self.earlier[atom], now);
            if inertia > 0.0 && earlier > 0.0 {
                *variance *= (now / earlier).clamp(0.5, 2.0).powf(inertia);
            }
        }
        self.centre.clear();
        if self.factor.iter().any(|&share| share != 0.0) {
            self.centre.extend(x.iter().zip(self.factor.iter().cycle()).map(|(x, &share)| x.times(share)));
        }
        let centred = if self.centre.is_empty() { &[][..] } else { active };
        problem.atoms.residual(problem.signals, centred, &self.centre, &mut self.residual);
        self.next.active.clone_from(active);
        self.step.solve(
            (problem.atoms, problem.gram),
            &self.residual,
            &self.variances,
            objective.lambda,
            Accuracy::Exact,
            &mut self.next,
        );
        self.next.x.iter_mut().zip(&self.centre).for_each(|(x, &centre)| *x += centre);
        self.steps += 1;

        for _ in 0..if self.centre.is_empty() { 1 } else { 20 } {
            let standing = self.assess(problem, objective);
            let (rise, rounding) = standing.rise_from::<T>(self.standing, objective, problem.goal.norm);
            if rise <= rounding || matches!(objective.balance, Balance::Residual(_)) {
                let change = self.next.change_from(&self.iterate.x);
                self.adopt(problem, objective, standing);
                return Some(change);
            }
            self.next.x.iter_mut().zip(&self.iterate.x).for_each(|(next, &x)| *next = (*next + x).times(0.5));
        }
        None
    }

    /// Prunes a copy of `next` and says where that stands.
    fn assess(&mut self, problem: &Problem<T>, objective: &Objective) -> Standing {
        self.next.measure();
        self.pruned.copy_from(&self.next);
        self.pruned.prune(objective.floor);
        objective.show(&self.pruned.magnitudes, &mut self.shown);
        let dropped = problem.atoms.count() - self.pruned.len();
        let residual = match objective.balance {
            Balance::Exact => 0.0,
            _ => problem.atoms.residual(problem.signals, &self.pruned.active, &self.pruned.x, &mut self.residual),
        };
        Standing { residual, diversity: objective.measure.value(&self.shown), dropped }
    }

    /// Makes what was last assessed the iterate.
    fn adopt(&mut self, problem: &Problem<T>, objective: &Objective, standing: Standing) {
        std::mem::swap(&mut self.iterate, &mut self.pruned);
        self.standing = standing;
        self.history.push(standing.for_caller(objective, problem.goal.shift));
    }
}
