//! The search that scores every atom exactly, at one product with Aᴴ a step.

use super::Rule;
use crate::Scalar;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, refill, scores};
use crate::linalg::{cancellation_limit, is_dependent};
use crate::problem::{Basis, Problem};

#[derive(Default)]
pub struct Scan<T: Scalar> {
    /// Aᴴr, one padded column per signal.
    correlations: Buffer<T>,
    /// The residual norm when those were last computed rather than updated.
    computed_at: Option<f64>,
    /// ‖P⊥a‖² (equation 7), or negative infinity for an atom that is out of the running.
    remaining: Buffer<T::Part>,
    /// The same when it was last computed rather than updated. Empty while all are one.
    reference: Vec<f64>,
    /// Aᴴq: for every basis vector if there is a Gram table, and otherwise for the newest.
    overlaps: Buffer<T>,
    /// How many basis vectors are accounted for.
    absorbed: usize,
}

impl<T: Scalar> Scan<T> {
    pub fn reset(&mut self, problem: &Problem<T>) {
        self.remaining.filled(problem.atoms.stride(), Real::narrow(1.0));
        self.reference.clear();
        (self.computed_at, self.absorbed) = (None, 0);
    }

    pub fn exclude(&mut self, atom: usize) {
        self.remaining[atom] = Real::narrow(f64::NEG_INFINITY);
    }

    /// The best atom, if any correlates with the residual by more than rounding.
    pub fn best(&mut self, problem: &Problem<T>, rule: Rule, basis: &mut Basis<T>) -> Option<usize> {
        self.absorb(problem, rule, basis);
        loop {
            let fresh = self.computed_at.is_none();
            if fresh {
                let len = problem.atoms.stride() * problem.goal.shape.signals;
                problem.atoms.correlate(&basis.residual, self.correlations.reuse(len));
            }
            let computed_at = *self.computed_at.get_or_insert(basis.residual_norm);
            let (mut best, least) = scores::best(rule, &self.correlations, &self.remaining);
            if rule == Rule::Reduction && least < cancellation_limit::<T>() && self.recompute_short(problem, basis) {
                best = scores::best(rule, &self.correlations, &self.remaining).0;
            }
            let column = self.correlations[best.index..].iter().step_by(problem.atoms.stride());
            let correlation = if best.score > 0.0 { column.map(|x| x.power()).sum::<f64>().sqrt() } else { 0.0 };
            // Updates leave an error in proportion to the residual that they started from.
            if fresh || correlation > cancellation_limit::<T>() * computed_at {
                return (correlation > T::EPS * basis.residual_norm).then_some(best.index);
            }
            self.computed_at = None;
        }
    }

    fn absorb(&mut self, problem: &Problem<T>, rule: Rule, basis: &Basis<T>) {
        let (stride, rows) = (problem.atoms.stride(), problem.atoms.rows());
        let updating_saves_nothing = problem.goal.shape.signals == 1 && problem.gram.is_none();
        if rule != Rule::Reduction && (updating_saves_nothing || rule == Rule::PositiveCorrelation) {
            self.computed_at = None;
            return;
        }
        while self.absorbed < basis.len() {
            let first = self.absorbed;
            let kept = if problem.gram.is_some() { first } else { 0 };
            let accurate = basis.growths[first].powi(4) * cancellation_limit::<T>() < 1.0;
            let count = if let Some(gram) = problem.gram.filter(|_| accurate) {
                let (earlier, newest) = self.overlaps.resize((kept + 1) * stride).split_at_mut(kept * stride);
                let (above, inverse_diagonal) = basis.q.triangle.column(first);
                vector::write_scaled(newest, Real::narrow(-1.0), gram.column(basis.support[first]));
                vector::add_combination(newest, Columns::packed(earlier, stride), None, above);
                vector::scale(newest, -inverse_diagonal.wide());
                1
            } else {
                let count = (basis.len() - first).min(((1 << 20) / stride).clamp(1, 32));
                let newest = &mut self.overlaps.resize((kept + count) * stride)[kept * stride..];
                problem.atoms.correlate(&basis.q.since(first)[..count * rows], newest);
                count
            };
            for (index, overlaps) in (first..).zip(self.overlaps[kept * stride..].chunks(stride)) {
                scores::deduct_powers(&mut self.remaining, overlaps);
                if self.computed_at.is_some() {
                    vector::subtract_outer(&mut self.correlations, overlaps, basis.coordinates(index));
                }
            }
            self.absorbed += count;
        }
    }

    /// Measures again the projected norms that subtraction has worn down; false if there were none.
    fn recompute_short(&mut self, problem: &Problem<T>, basis: &mut Basis<T>) -> bool {
        if self.reference.is_empty() {
            refill(&mut self.reference, problem.atoms.count(), 1.0);
        }
        let mut any = false;
        for (atom, (remaining, reference)) in self.remaining.iter_mut().zip(&mut self.reference).enumerate() {
            if remaining.wide() < cancellation_limit::<T>() * *reference && remaining.wide() > f64::NEG_INFINITY {
                *reference = basis.remaining(problem.atoms, atom);
                let dependent = is_dependent::<T>(*reference);
                *remaining = Real::narrow(if dependent { f64::NEG_INFINITY } else { *reference });
                any = true;
            }
        }
        any
    }
}
