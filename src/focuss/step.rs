//! The weighted step: x = W·argmin ‖AWq − b‖² + λ‖q‖², which at λ = 0 is W·(AW)⁺·b.

use super::iterate::Iterate;
use super::{krylov, pseudoinverse};
use crate::Scalar;
use crate::dictionary::{Atoms, Gram};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, refill};

/// A matrix-free dictionary's active atoms are written out if they have up to this many entries.
const MAX_WRITTEN_OUT: usize = 1 << 21;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accuracy {
    /// To rounding, with the pseudoinverse's meaning.
    Exact,
    /// Good enough to rank the entries: a small ridge takes the place of a rank decision.
    Rough,
}

/// The Gram table and the active atoms, from which CᴴC follows without a product.
type Table<'a, T> = Option<(Gram<'a, T>, &'a [usize])>;

#[derive(Default)]
pub struct Step<T: Scalar> {
    /// W, with one as its largest entry.
    weights: Vec<T::Part>,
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
    /// Whether a step on this many atoms factors a matrix, rather than iterating.
    pub fn is_direct(atoms: Atoms<T>, active: usize) -> bool {
        atoms.store.dense().is_some() || atoms.rows().saturating_mul(active) <= MAX_WRITTEN_OUT
    }

    /// Overwrites the iterate's coefficients, given W² for its atoms and the packed signals `b`.
    pub fn solve(
        &mut self,
        (atoms, gram): (Atoms<T>, Option<Gram<T>>),
        b: &[T],
        variances: &[f64],
        lambda: f64,
        accuracy: Accuracy,
        iterate: &mut Iterate<T>,
    ) {
        let (rows, Iterate { active, x, .. }) = (atoms.rows(), &mut *iterate);
        refill(x, active.len() * (b.len() / rows), T::zero());
        let largest = variances.iter().fold(0.0, |largest: f64, &variance| largest.max(variance));
        let ridge = lambda / largest;
        if largest > 0.0 && ridge * T::EPS * T::EPS < 1.0 {
            // Weights far under rounding level would only bring subnormal numbers, which are slow.
            let weight = |variance: f64| Some((variance / largest).sqrt()).filter(|&weight| weight > T::EPS.powi(2));
            self.weights.clear();
            self.weights.extend(variances.iter().map(|&variance| T::Part::narrow(weight(variance).unwrap_or(0.0))));
            // A few dozen transforms rank the entries sooner than a large factorization does.
            let work = (rows * active.len()) as f64 * rows.min(active.len()) as f64;
            let ranks_sooner = accuracy == Accuracy::Rough && atoms.store.dense().is_none() && work > 1e8;
            if Self::is_direct(atoms, active.len()) && !ranks_sooner {
                atoms.write_weighted(active, &self.weights, self.weighted.reuse(rows * active.len()));
                if !self.solve_by_cholesky(gram.map(|gram| (gram, &active[..])), rows, b, ridge, accuracy, x) {
                    pseudoinverse::solve(&mut self.weighted, rows, b, ridge, x);
                }
            } else {
                krylov::solve(atoms, active, &self.weights, b, ridge, accuracy, x);
            }
            vector::weigh(x, &self.weights);
        }
        iterate.measure();
    }

    /// Writes q; false if the normal equations are too badly conditioned to give it.
    fn solve_by_cholesky(
        &mut self,
        table: Table<T>,
        rows: usize,
        b: &[T],
        ridge: f64,
        accuracy: Accuracy,
        q: &mut [T],
    ) -> bool {
        let wide = self.weighted.len() / rows > rows;
        let floors: &[f64] = if accuracy == Accuracy::Rough { &[16.0, 4096.0] } else { &[0.0] };
        let Some(ridge) = floors.iter().find_map(|floor| self.factor(table, rows, wide, ridge, floor * T::EPS)) else {
            return false;
        };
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
    fn factor(&mut self, table: Table<T>, rows: usize, wide: bool, ridge: f64, floor: f64) -> Option<f64> {
        let weighted = Columns::packed(&self.weighted[..], rows);
        let size = rows.min(weighted.count());
        let normal = self.normal.reuse(size * size);
        if let Some((gram, active)) = table.filter(|_| !wide) {
            for (first, (column, &atom)) in normal.chunks_mut(size).zip(active).enumerate() {
                let (products, own) = (gram.column(atom), self.weights[first]);
                (first..size).for_each(|row| column[row] = products[active[row]].scale(own * self.weights[row]));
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
            matrix::cholesky_solve(&self.normal, rows, &mut self.misfit);
            vector::add_scaled(&mut self.dual, T::one(), &self.misfit);
        }
        let correction = self.correction.reuse(q.len());
        matrix::adjoint_product(weighted, Columns::packed(&self.misfit, rows), correction, count);
        if !wide {
            vector::add_scaled(correction, T::one().times(-ridge), q);
            matrix::cholesky_solve(&self.normal, count, correction);
        }
        vector::add_scaled(q, T::one(), correction);
        let energy = |q: &[T]| {
            q.iter().zip(self.weights.iter().cycle()).map(|(q, &weight)| q.scale(weight).power()).sum::<f64>()
        };
        if wide { f64::INFINITY } else { energy(correction) / energy(q).max(f64::MIN_POSITIVE) }
    }
}
