//! The objective in a problem's own units: ½‖B − AX‖² + level·Ω(X) + ½·Σ ridgeⱼ‖xⱼ‖², where Ω sums
//! over the candidates the norm of their coefficients, each times its atom's price.

use std::collections::BTreeMap;

use nalgebra::ComplexField;

use super::settings::Settings;
use crate::Scalar;
use crate::kernel::scaling::shifted;
use crate::kernel::{Buffer, Real, vectorized};
use crate::problem::Problem;

#[derive(Default)]
pub struct Objective<T: Scalar> {
    /// Padded, and infinite for an atom that may not be used.
    pub prices: Buffer<T::Part>,
    /// Empty if all are zero.
    pub ridges: Vec<T::Part>,
    pub non_negative: bool,
    /// A price times two to this power is the atom's weight over the norm of the caller's column.
    shift: i32,
}

/// What the correlations with the residual prove about a point.
#[derive(Clone, Copy, Default)]
pub struct Certificate {
    pub objective: f64,

    /// Beyond rounding error.
    pub gap: f64,
    /// The least level at which no priced candidate's correlation is too high.
    pub steepest: f64,
}

impl<T: Scalar> Objective<T> {
    pub fn set(&mut self, settings: &Settings, problem: &Problem<T>) {
        let (atoms, gains, barred) = (problem.atoms, problem.atoms.gains(), T::Part::narrow(f64::INFINITY));
        let prices = self.prices.reuse(gains.len());
        // One over the norm of the caller's column, as a fraction and a power of two.
        let inverse_norm = |atom: usize| match settings.on_unit_atoms {
            true => (1.0, 0),
            false => (gains[atom].wide(), -atoms.store.shift(atom)),
        };
        if settings.weights.is_none() && (settings.on_unit_atoms || atoms.store.is_ordinary()) {
            let unit = settings.on_unit_atoms.then_some(T::Part::narrow(1.0));
            vectorized!(_ => for (price, &gain) in prices.iter_mut().zip(gains) {
                *price = if gain > T::Part::default() { unit.unwrap_or(gain) } else { barred };
            });
            self.shift = 0;
        } else {
            let parts = |atom: usize| {
                let weight = settings.weights.as_ref().map_or(1.0, |weights| weights[atom]);
                let ((weight, high), (gain, low)) = (libm::frexp(weight), inverse_norm(atom));
                let (fraction, exponent) = libm::frexp(weight * gain);
                (gains[atom].wide() > 0.0 && fraction.is_finite()).then_some((fraction, exponent + high + low))
            };
            let parts: Vec<_> = (0..atoms.count()).map(parts).collect();
            let mut exponents: Vec<i32> =
                parts.iter().flatten().filter(|part| part.0 > 0.0).map(|part| part.1).collect();
            // Prices may span more than the scalar can hold. Those that matter lie near λ, or else near the median.
            self.shift = match (problem.goal.penalty, exponents.len()) {
                (Some(lambda), _) if lambda > 0.0 && problem.goal.budget == usize::MAX => {
                    problem.goal.shift - libm::frexp(lambda).1
                }
                (_, 0) => 0,
                (_, len) => *exponents.select_nth_unstable(len / 2).1,
            };
            prices.fill(barred);
            for (price, part) in prices.iter_mut().zip(parts) {
                let Some((fraction, exponent)) = part else { continue };
                let held = shifted(fraction, exponent - self.shift).clamp(T::Part::FAINTEST, T::Part::FAINTEST.recip());
                *price = Real::narrow(if fraction > 0.0 { held } else { 0.0 });
            }
        }
        self.ridges.clear();
        if settings.ridge > 0.0 {
            let ridge = |(gain, shift): (f64, i32)| shifted(settings.ridge * gain, 2 * shift) * gain;
            let finite = |atom| T::Part::narrow(ridge(inverse_norm(atom)).min(1.0 / T::Part::FAINTEST));
            self.ridges.extend((0..atoms.count()).map(finite));
        }
        self.non_negative = settings.non_negative;
    }

    /// Of atoms that are multiples of each other, allows only the cheapest, and of equals the first.
    pub fn bar_twins(&mut self, pairs: &[(usize, usize)]) {
        let mut cheapest = BTreeMap::new();
        for &(later, first) in pairs {
            let best = cheapest.entry(first).or_insert(first);
            let is_cheaper = self.prices[later].wide() < self.prices[*best].wide() * (1.0 - 16.0 * T::EPS);
            let barred = if is_cheaper { std::mem::replace(best, later) } else { later };
            self.prices[barred] = Real::narrow(f64::INFINITY);
        }
    }

    /// Bars all atoms but these.
    pub fn restrict(&mut self, allowed: &[usize]) {
        let kept: Vec<T::Part> = allowed.iter().map(|&atom| self.prices[atom]).collect();
        self.prices.fill(Real::narrow(f64::INFINITY));
        crate::kernel::vector::scatter(allowed, &kept, &mut self.prices);
    }

    /// A level at which only atoms without a price are used.
    pub fn highest_level() -> f64 {
        T::Part::FAINTEST.powi(-2)
    }

    /// The level for the caller's λ.
    pub fn level(&self, lambda: f64, problem: &Problem<T>) -> f64 {
        shifted(lambda, self.shift - problem.goal.shift).min(Self::highest_level())
    }

    /// The caller's λ for a level.
    pub fn lambda(&self, level: f64, problem: &Problem<T>) -> f64 {
        shifted(level, problem.goal.shift - self.shift)
    }

    /// A value of Ω in the caller's units.
    pub fn given(&self, measure: f64, problem: &Problem<T>) -> f64 {
        shifted(measure, self.shift + problem.goal.shift)
    }

    /// The level under which every atom's penalty is lost in the `noise`.
    pub fn lowest_level(&self, noise: f64) -> f64 {
        let prices = self.prices.iter().map(|price| price.wide()).filter(|price| price.is_finite());
        noise / prices.fold(T::Part::FAINTEST, f64::max)
    }

    #[inline(always)]
    pub fn ridge(&self, atom: usize) -> f64 {
        self.ridges.get(atom).map_or(0.0, |ridge| ridge.wide())
    }

    /// The squared norm of an atom's entries in the padded columns of `x`, without those of a forbidden sign.
    #[inline(always)]
    pub fn power(&self, x: &[T], atom: usize) -> f64 {
        let (mut at, mut power) = (atom, 0.0);
        while at < x.len() {
            power += if self.non_negative { x[at].real().wide().max(0.0).powi(2) } else { x[at].power() };
            at += self.prices.len();
        }
        power
    }

    /// A candidate's part of the objective.
    pub fn penalty(&self, members: &[usize], x: &[T], level: f64) -> f64 {
        let used = members.iter().map(|&atom| (atom, self.power(x, atom))).filter(|&(_, power)| power > 0.0);
        let (share, ridge) = used.fold((0.0, 0.0), |(share, ridge): (f64, f64), (atom, power)| {
            (share + self.prices[atom].wide().powi(2) * power, ridge + self.ridge(atom) * power)
        });
        level * share.sqrt() + 0.5 * ridge
    }

    /// Replaces a candidate's entries v of `x` by the minimum of Σ|x − v|²/(2·step) plus their penalty.
    #[inline(always)]
    pub fn shrink(&self, members: &[usize], x: &mut [T], level: f64, step: impl Fn(usize) -> f64) {
        // Each atom is scaled by t/(t + b)/damping, where t is the candidate's share of Ω: Σ (a/(t + b))² = 1.
        let terms = |x: &[T], atom: usize| {
            let (price, damping) = (self.prices[atom].wide(), 1.0 + step(atom) * self.ridge(atom));
            let (a, b) = (price * self.power(x, atom).sqrt(), step(atom) * level * price * price);
            if price.is_finite() { (a / damping, b / damping, damping) } else { (0.0, 1.0, f64::INFINITY) }
        };
        let scale = |x: &mut [T], atom: usize, factor: f64| {
            for x in x[atom..].iter_mut().step_by(self.prices.len()) {
                *x = if self.non_negative && x.real().wide() < 0.0 { T::zero() } else { x.times(factor) };
            }
        };
        if let &[atom] = members {
            let (power, bar) = (self.power(x, atom), step(atom) * level * self.prices[atom].wide());
            let kept = || (1.0 - bar / power.sqrt()) / (1.0 + step(atom) * self.ridge(atom));
            return scale(x, atom, if power > bar * bar { kept() } else { 0.0 });
        }
        let mut t = members.iter().map(|&atom| terms(x, atom)).fold(0.0, |t: f64, (a, b, _)| t.max(a - b));
        // Newton's method on the sum's inverse root, which is concave and nearly linear, never overshoots.
        for _ in 0..50 {
            let shares = members.iter().map(|&atom| terms(x, atom)).filter(|term| term.0 > 0.0);
            let shares = shares.map(|(a, b, _)| ((a / (t + b)).powi(2), t + b));
            let (sum, slope) = shares.fold((0.0, 0.0), |sums, (share, base)| (sums.0 + share, sums.1 + share / base));
            if sum <= 1.0 + 8.0 * f64::EPSILON {
                break;
            }
            t += (sum.sqrt() - 1.0) * sum / slope;
        }
        for &atom in members {
            let (_, b, damping) = terms(x, atom);
            scale(x, atom, if b > 0.0 { t / (t + b) } else { 1.0 } / damping);
        }
    }

    /// [`Self::shrink`] for every candidate, with a step of `step` times each atom's share.
    pub fn shrink_all(&self, problem: &Problem<T>, x: &mut [T], level: f64, step: f64, shares: &[T::Part]) {
        if problem.groups.is_some() || x.len() > shares.len() || !self.ridges.is_empty() || self.non_negative {
            let step = |atom: usize| step * shares[atom].wide();
            return (0..problem.goal.choices).for_each(|group| self.shrink(problem.members(&group), x, level, step));
        }
        let [level, one, zero] = [step * level, 1.0, 0.0].map(T::Part::narrow);
        vectorized!(_ => for (x, (&share, &price)) in x.iter_mut().zip(shares.iter().zip(self.prices.iter())) {
            let kept = one - level * share * price / ComplexField::sqrt(x.modulus_squared());
            *x = x.scale(if kept > zero { kept } else { zero });
        })
    }

    /// Judges `x`, given its residual's norm and correlations `c`, which are known to within the `noise`.
    ///
    /// The dual point is the residual, shrunk until it is feasible. Shrinking cannot mend an atom
    /// that has no price, so that one is charged its correlation times the size of the solution.
    pub fn certify(
        &self,
        problem: &Problem<T>,
        [x, c]: [&[T]; 2],
        residual: f64,
        level: f64,
        noise: f64,
    ) -> Certificate {
        let (mut measure, mut size, mut alignment, mut energy) = (0.0, 0.0, 0.0, residual * residual);
        let (mut steepest, mut unpriced) = (0.0_f64, 0.0_f64);
        for candidate in 0..problem.goal.choices {
            let (mut share, mut slope) = (0.0, 0.0);
            for &atom in problem.members(&candidate) {
                let (price, power, mut pull) = (self.prices[atom].wide(), self.power(x, atom), self.power(c, atom));
                if power > 0.0 {
                    let (ridge, mut descent) = (self.ridge(atom), 0.0);
                    for (&x, &c) in x[atom..].iter().zip(&c[atom..]).step_by(self.prices.len()) {
                        let is_held = self.non_negative && x == T::zero() && c.real().wide() < 0.0;
                        let c = if is_held { x } else { c - x.times(ridge) };
                        (alignment, descent) = (alignment + (x.conjugate() * c).real().wide(), descent + c.power());
                    }
                    (share, size, energy) =
                        (share + price * price * power, size + power.sqrt(), energy + ridge * power);
                    pull = descent;
                } else if price == f64::INFINITY
                    || (problem.groups.is_none() && pull <= (steepest * price).powi(2) && level > 0.0)
                {
                    continue;
                }
                let pull = (pull.sqrt() - noise).max(0.0);
                slope += if price > 0.0 { (pull / price).powi(2) } else { 0.0 };
                unpriced = if price * level > 0.0 { unpriced } else { unpriced.max(pull) };
            }
            if share + slope > 0.0 {
                (measure, steepest) = (measure + share.sqrt(), steepest.max(slope.sqrt()));
            }
        }
        let scale = if level > 0.0 && steepest > level { level / steepest } else { 1.0 };
        let slack = level * measure - scale * alignment + unpriced * (size + residual) - noise * size;
        let (gap, objective) = (0.5 * (1.0 - scale).powi(2) * energy + slack, 0.5 * energy + level * measure);
        Certificate { objective, gap: gap.max(0.0), steepest }
    }
}
