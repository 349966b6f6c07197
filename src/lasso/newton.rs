//! Newton's method on a working set, where complex atoms, groups or snapshots are too alike for descent.
//!
//! Since λ·t is the least of t²/2η + λ²η/2 over η ≥ 0, the Lasso is the best of a family of ridge fits with
//! one η per candidate. The value of such a fit is smooth and convex in η, and each Newton step is a
//! non-negative least-squares problem, which the active set solves.

use nalgebra::{Cholesky, ComplexField, DMatrix, Dyn};

use super::active::{ActiveSet, Terms};
use super::objective::Objective;
use super::point::Point;
use crate::kernel::{Element, Real, padded};
use crate::problem::Problem;
use crate::{Error, Scalar};

/// The prior deviation of an atom without a price. Its ridge is at rounding level.
const FREE: f64 = 3e7;

struct Family<W: Element> {
    /// AᴴA plus the ridge, and AᴴB.
    gram: DMatrix<W>,
    products: DMatrix<W>,
    /// For each atom, its candidate's position and one over its squared price, or zero if it has none.
    owners: Vec<(usize, f64)>,
    level: f64,
}

/// The ridge fit for one choice of η.
struct Member<W: Element> {
    etas: Vec<f64>,
    /// With S the atoms' prior deviations: SG, and the factor of I + SGS.
    weighted: DMatrix<W>,
    factor: Cholesky<W, Dyn>,
    x: DMatrix<W>,
    /// Less ½‖B‖².
    value: f64,
}

impl<W: Element<Part = f64>> Family<W> {
    fn fit(&self, etas: Vec<f64>) -> Option<Member<W>> {
        let deviation = |&(owner, gain): &(usize, f64)| if gain > 0.0 { f64::sqrt(etas[owner] * gain) } else { FREE };
        let deviations: Vec<f64> = self.owners.iter().map(deviation).collect();
        let weigh = |matrix: &DMatrix<W>| matrix.map_with_location(|row, _, entry| entry.scale(deviations[row]));
        let (weighted, len) = (weigh(&self.gram), deviations.len());
        let factor = (weigh(&weighted.adjoint()) + DMatrix::identity(len, len)).cholesky()?;
        let x = weigh(&factor.solve(&weigh(&self.products)));
        let value = 0.5 * (self.level * self.level * etas.iter().sum::<f64>() - self.products.dotc(&x).real());
        Some(Member { etas, weighted, factor, x, value })
    }

    /// The minimum over η ≥ 0 of the quadratic model at this member, and the slope toward it.
    fn propose(&self, member: &Member<W>) -> Result<(Vec<f64>, f64), Error> {
        let (len, stride) = (member.etas.len(), padded(member.etas.len()));
        let c = &self.products - self.gram.ad_mul(&member.x);
        let pulls = c.map_with_location(|row, _, entry| entry.scale(self.owners[row].1)).transpose();
        let mut explained = member.weighted.clone();
        member.factor.l_dirty().solve_lower_triangular_mut(&mut explained);
        let couplings = (&self.gram - explained.ad_mul(&explained)).component_mul(&pulls.ad_mul(&pulls));
        let (mut gradient, mut hessian) =
            (vec![0.5 * self.level * self.level; len], DMatrix::<f64>::zeros(stride, len));
        for (i, &(owner, gain)) in self.owners.iter().enumerate() {
            gradient[owner] -= 0.5 * gain * c.row(i).iter().map(|c| c.power()).sum::<f64>();
            self.owners
                .iter()
                .zip(couplings.column(i))
                .for_each(|(other, entry)| hessian[(other.0, owner)] += entry.real());
        }
        // The active set wants a unit diagonal, and a little more of it keeps the model definite.
        let least = f64::max(1e-30 * hessian.max(), f64::MIN_POSITIVE);
        let scales: Vec<f64> = (0..len).map(|g| f64::sqrt(hessian[(g, g)].max(least))).collect();
        let entry = |g: usize, h: usize, entry: f64| {
            if g == h { 1.0 + 1e-11 } else { entry / (scales[g.min(len - 1)] * scales[h]) }
        };
        let (hessian, mut set) = (hessian.map_with_location(entry), ActiveSet::<f64>::default());
        let start: Vec<f64> = member.etas.iter().zip(&scales).map(|(eta, scale)| eta * scale).collect();
        for (g, c) in set.c.filled(stride, 0.0)[..len].iter_mut().enumerate() {
            *c =
                hessian.column(g).iter().zip(&start).map(|(entry, y)| entry * y).sum::<f64>() - gradient[g] / scales[g];
        }
        let noise = 8.0 * f64::EPSILON * start.iter().sum::<f64>();
        let gram = |g: usize| &hessian.as_slice()[g * stride..][..stride];
        let terms = Terms {
            gram,
            prices: &vec![0.0; stride],
            ridges: &[],
            non_negative: true,
            level: 0.0,
            noise,
            negligible: 0.0,
        };
        set.solve(&terms, || Ok(()))?;
        let mut etas = vec![0.0; len];
        set.slots.iter().zip(&set.x).for_each(|(&g, &y)| etas[g] = f64::max(y, 0.0) / scales[g]);
        let slope = (0..len).map(|g| gradient[g] * (etas[g] - member.etas[g])).sum();
        Ok((etas, slope))
    }
}

/// Improves the point's X on these candidates, at a level above zero. Returns the steps.
pub fn improve<T: Scalar>(
    problem: &Problem<T>,
    objective: &Objective<T>,
    candidates: &[usize],
    level: f64,
    point: &mut Point<T>,
) -> Result<usize, Error> {
    let (mut atoms, mut owners, mut etas) = (Vec::new(), Vec::new(), vec![0.0; candidates.len()]);
    for (owner, candidate) in candidates.iter().enumerate() {
        for &atom in problem.members(candidate).iter().filter(|&&atom| objective.prices[atom].wide().is_finite()) {
            let price = objective.prices[atom].wide();
            etas[owner] += objective.power(&point.x, atom) * (price / level).powi(2);
            atoms.push(atom);
            owners.push((owner, if price > 0.0 { price.powi(-2) } else { 0.0 }));
        }
    }
    let rows = problem.atoms.rows();
    let mut columns = vec![T::zero(); rows * atoms.len()];
    atoms.iter().zip(columns.chunks_mut(rows)).for_each(|(&atom, column)| problem.atoms.write(atom, column));
    let widen =
        |entries: &[T]| DMatrix::<T::Wide>::from_iterator(rows, entries.len() / rows, entries.iter().map(|x| x.cast()));
    let columns = widen(&columns);
    let mut family =
        Family { gram: columns.ad_mul(&columns), products: columns.ad_mul(&widen(problem.signals)), owners, level };
    atoms.iter().enumerate().for_each(|(i, &atom)| family.gram[(i, i)] += T::Wide::from_real(objective.ridge(atom)));

    let Some(mut member) = family.fit(etas.into_iter().map(f64::sqrt).collect()) else { return Ok(1) };
    let (mut steps, blur) = (1, 64.0 * f64::EPSILON * problem.goal.norm.powi(2));
    while steps < 30 {
        problem.checkpoint()?;
        let (goal, slope) = family.propose(&member)?;
        let try_share = |share: f64| {
            let etas = member.etas.iter().zip(&goal).map(|(from, to)| (1.0 - share) * from + share * to).collect();
            family.fit(etas).filter(|next| next.value <= member.value + 0.01 * share * slope + blur)
        };
        let Some(next) = (0..12).find_map(|halvings| try_share(0.5_f64.powi(halvings))) else { break };
        (member, steps) = (next, steps + 1);
        if -slope <= 1e-3 * blur {
            break;
        }
    }
    for (x, found) in point.x.chunks_mut(problem.atoms.stride()).zip(member.x.column_iter()) {
        atoms.iter().zip(found).for_each(|(&atom, found)| x[atom] = found.cast());
    }
    Ok(steps)
}
