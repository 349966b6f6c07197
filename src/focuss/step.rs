//! The weighted step: x = W·argmin ‖AWq − b‖² + λ‖q‖², which at λ = 0 is W·(AW)⁺·b.

use super::iterate::Iterate;
use super::{krylov, pseudoinverse};
use crate::dictionary::{Atoms, Gram};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, refill};
use crate::{Scalar, local, plan};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    /// To rounding, with the pseudoinverse's meaning.
    Exact,
    /// Good enough to rank the entries: a small ridge takes the place of a rank decision.
    Rough,
}

/// The Gram table and the active atoms, from which CᴴC follows without a product.
type Products<'a, T> = Option<(Gram<'a, T>, &'a [usize])>;

#[derive(Default)]
pub struct Step<T: Scalar> {
    /// W, with one as its largest entry.
    weights: Vec<T::Part>,
    /// λ for those weights.
    ridge: f64,
    /// Whether the last step ended with a Cholesky factor.
    factored: bool,
    /// C = AW.
    weighted: Buffer<T>,
    /// CCᴴ + λI or CᴴC + λI, whichever is smaller, then its Cholesky factor.
    normal: Buffer<T>,
    diagonal: Vec<f64>,
    /// y = (CCᴴ + λI)⁻¹b.
    dual: Buffer<T>,
    misfit: Buffer<T>,
    correction: Buffer<T>,
}

impl<T: Scalar> Step<T> {
    /// Overwrites the iterate's coefficients, given W² for its candidates and the packed signals `b`.
    pub fn solve(
        &mut self,
        (atoms, gram): (Atoms<T>, Option<Gram<T>>),
        b: &[T],
        variances: &[f64],
        lambda: f64,
        accuracy: Accuracy,
        iterate: &mut Iterate<T>,
    ) {
        let largest = variances.iter().fold(0.0, |largest: f64, &variance| largest.max(variance));
        // Weights far under rounding level would only bring subnormal numbers, which are slow.
        let weight = |variance: &f64| Some((variance / largest).sqrt()).filter(|&weight| weight > T::EPS.powi(2));
        iterate
            .spread(variances.iter().map(|variance| Real::narrow(weight(variance).unwrap_or(0.0))), &mut self.weights);
        let (rows, ridge, Iterate { active, x, .. }) = (atoms.rows(), lambda / largest, &mut *iterate);
        refill(x, active.len() * (b.len() / rows), T::zero());
        (self.ridge, self.factored) = (ridge, false);
        let is_heard = largest > 0.0 && ridge * T::EPS * T::EPS < 1.0;
        let is_dense = atoms.store.dense().is_some();
        let squares = || Vec::from_iter(self.weights.iter().map(|weight| weight.wide().powi(2)));
        let is_banded = is_heard && !is_dense && local::ridge(atoms, active, &squares(), b, ridge, x);
        if is_heard && !is_banded {
            if plan::focuss::factors(rows, active.len(), is_dense, accuracy == Accuracy::Rough) {
                atoms.write_weighted(active, &self.weights, self.weighted.reuse(rows * active.len()));
                let products = gram.map(|gram| (gram, &active[..]));
                self.factored = self.solve_by_cholesky(products, rows, b, ridge, accuracy, x);
                if !self.factored {
                    pseudoinverse::solve(&mut self.weighted, rows, b, ridge, x);
                }
            } else {
                krylov::solve(atoms, active, &self.weights, b, ridge, accuracy, x);
            }
            vector::weigh(x, &self.weights);
        }
        iterate.measure();
    }

    /// How far the signal, rather than the weight, decided each atom's coefficient in the last step:
    /// the diagonal of Cᴴ(CCᴴ + λI)⁻¹C. Uses up C.
    pub fn leverages(&mut self, rows: usize, out: &mut Vec<f64>) {
        let (count, ridge) = (self.weights.len(), self.ridge);
        out.clear();
        if !self.factored {
            // For atoms in general position, CCᴴ + λI acts on each like a multiple of I.
            let shares = |level: f64| self.weights.iter().map(move |w| w.wide().powi(2) / (w.wide().powi(2) + level));
            let next = |level: f64, _| ridge + level * shares(level).sum::<f64>() / rows as f64;
            out.extend(shares((0..30).fold(ridge + count as f64 / rows as f64, next)));
        } else if count > rows {
            T::faer().solve_lower(&self.normal, rows, &mut self.weighted);
            out.extend(self.weighted.chunks(rows).map(vector::energy));
        } else {
            let inverse = self.weighted.filled(count * count, T::zero());
            inverse.iter_mut().step_by(count + 1).for_each(|entry| *entry = T::one().times(ridge.sqrt()));
            T::faer().solve_lower(&self.normal, count, inverse);
            out.extend(inverse.chunks(count).map(|column| 1.0 - vector::energy(column)));
        }
    }

    /// Writes q; false if the normal equations are too badly conditioned to give it.
    fn solve_by_cholesky(
        &mut self,
        products: Products<T>,
        rows: usize,
        b: &[T],
        ridge: f64,
        accuracy: Accuracy,
        q: &mut [T],
    ) -> bool {
        let wide = self.weighted.len() / rows > rows;
        let floors: &[f64] = if accuracy == Accuracy::Rough { &[16.0, 4096.0] } else { &[0.0] };
        let Some(ridge) = floors.iter().find_map(|floor| self.factor(products, rows, wide, ridge, floor * T::EPS))
        else {
            return false;
        };
        self.ridge = ridge;
        q.fill(T::zero());
        self.dual.filled(b.len(), T::zero());
        self.misfit.assign(b);
        let good_enough = (T::EPS.powf(0.85) * 4.0 * vector::norm(b)).powi(2);
        for _ in 0..4 {
            let change = self.correct(rows, wide, ridge, q);
            if accuracy == Accuracy::Rough || (!wide && change <= T::EPS.powf(1.5)) {
                return true;
            }
            matrix::product(
                Columns::packed(&self.weighted, rows),
                Columns::packed(q, self.weights.len()),
                &mut self.misfit,
            );
            self.misfit.iter_mut().zip(b).for_each(|(misfit, &b)| *misfit = b - *misfit);
            if wide {
                vector::add_scaled(&mut self.misfit, T::one().times(-ridge), &self.dual);
                if vector::energy(&self.misfit) <= good_enough {
                    return true;
                }
            }
        }
        false
    }

    /// Factors the normal matrix with a ridge of at least `floor` times its mean diagonal entry,
    /// and returns that ridge.
    fn factor(&mut self, products: Products<T>, rows: usize, wide: bool, ridge: f64, floor: f64) -> Option<f64> {
        let weighted = Columns::packed(&self.weighted[..], rows);
        let size = rows.min(weighted.count());
        let normal = self.normal.reuse(size * size);
        if let Some((gram, active)) = products.filter(|_| !wide) {
            for (first, (column, &atom)) in normal.chunks_mut(size).zip(active).enumerate() {
                let (entries, own) = (gram.column(atom), self.weights[first]);
                (first..size).for_each(|row| column[row] = entries[active[row]].scale(own * self.weights[row]));
            }
        } else {
            T::faer().smaller_gram(weighted, normal);
        }
        self.diagonal.clear();
        self.diagonal.extend(self.normal.iter().step_by(size + 1).map(|entry| entry.real().wide()));
        let ridge = ridge.max(floor * self.diagonal.iter().sum::<f64>() / size as f64);
        for (entry, &diagonal) in self.normal.iter_mut().step_by(size + 1).zip(&self.diagonal) {
            *entry = T::from_real(Real::narrow(diagonal + ridge));
        }
        // A dependent column leaves a pivot of rounding noise, and a solution that is not the shortest.
        let sound = |(pivot, diagonal): (&T, &f64)| wide || floor > 0.0 || pivot.power() > 256.0 * T::EPS * diagonal;
        let factored = T::faer().cholesky(&mut self.normal, size);
        (factored && self.normal.iter().step_by(size + 1).zip(&self.diagonal).all(sound)).then_some(ridge)
    }

    /// Adds to q what the factor makes of the misfit; returns the squared relative change of Wq.
    fn correct(&mut self, rows: usize, wide: bool, ridge: f64, q: &mut [T]) -> f64 {
        let (weighted, count) = (Columns::packed(&self.weighted[..], rows), self.weights.len());
        if wide {
            T::faer().cholesky_solve(&self.normal, rows, &mut self.misfit);
            vector::add_scaled(&mut self.dual, T::one(), &self.misfit);
        }
        let correction = self.correction.reuse(q.len());
        matrix::adjoint_product(weighted, Columns::packed(&self.misfit, rows), correction, count);
        if !wide {
            vector::add_scaled(correction, T::one().times(-ridge), q);
            T::faer().cholesky_solve(&self.normal, count, correction);
        }
        vector::add_scaled(q, T::one(), correction);
        let energy = |q: &[T]| {
            q.iter().zip(self.weights.iter().cycle()).map(|(q, &weight)| q.scale(weight).power()).sum::<f64>()
        };
        if wide { f64::INFINITY } else { energy(correction) / energy(q).max(f64::MIN_POSITIVE) }
    }
}
