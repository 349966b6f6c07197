//! The accelerated proximal gradient, for dictionaries that are applied much faster than their columns are
//! written. It holds six vectors, finds its step as it goes, and restarts when its momentum points uphill.

use std::iter::repeat_n;

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::objective::Objective;
use super::point::{self, Point};
use crate::fit::Fit;
use crate::kernel::{Buffer, Lanes, Real, vectorized};
use crate::problem::Problem;
use crate::{Error, Scalar};

#[derive(Default)]
pub struct Proximal<T: Scalar> {
    /// Each atom's share of the step.
    shares: Vec<T::Part>,
    /// Their reciprocals, once for each part of a number.
    weights: Vec<T::Part>,
    step: f64,
    /// The steps since the last restart.
    age: f64,
    /// X and the correlations: at the iterate before, and ahead of this one.
    behind: [Buffer<T>; 2],
    ahead: [Buffer<T>; 2],
}

impl<T: Scalar> Proximal<T> {
    pub fn clear(&mut self) {
        self.shares.clear();
    }

    pub fn restart(&mut self) {
        self.age = 0.0;
    }

    /// Transforms are built to have a small norm as they are, and scaling their columns to unit norm can
    /// raise it a hundredfold. So steps follow the caller's columns, within limits.
    fn prepare(&mut self, problem: &Problem<T>) {
        let norms = problem.atoms.gains().iter().map(|gain| if gain.wide() > 0.0 { gain.wide().recip() } else { 0.0 });
        let longest = norms.clone().fold(f64::MIN_POSITIVE, f64::max);
        self.shares.extend(norms.map(|norm| T::Part::narrow((norm / longest).max(1.0 / 16.0).powi(2))));
        self.weights = self.shares.iter().flat_map(|&share| repeat_n(T::Part::narrow(1.0) / share, T::PARTS)).collect();
        (self.step, self.age) = (1.0, 0.0);
    }

    /// One step from a point whose correlations are exact, to another such.
    pub fn advance(
        &mut self,
        problem: &Problem<T>,
        objective: &Objective<T>,
        level: f64,
        point: &mut Point<T>,
        fit: &mut Fit<T>,
    ) -> Result<(), Error> {
        if self.shares.is_empty() {
            self.prepare(problem);
        }
        // The correlations are linear in X, so those ahead need no product.
        let momentum = T::Part::narrow(self.age / (self.age + 3.0));
        for ((now, behind), ahead) in
            [&mut point.x, &mut point.c].into_iter().zip(&mut self.behind).zip(&mut self.ahead)
        {
            if self.age == 0.0 {
                behind.assign(now);
            }
            let pairs = cast_slice::<T, T::Part>(now).iter().zip(cast_slice::<T, T::Part>(behind));
            let out = cast_slice_mut::<T, T::Part>(ahead.reuse(now.len()));
            vectorized!(_ => out.iter_mut().zip(pairs).for_each(|(out, (&now, &behind))| *out = now + (now - behind) * momentum));
            std::mem::swap(now, behind);
        }
        let [from, slope] = &self.ahead;
        loop {
            problem.checkpoint()?;
            let (step, shares) = (self.step, &self.shares);
            for (x, (from, slope)) in
                point.x.chunks_mut(shares.len()).zip(from.chunks(shares.len()).zip(slope.chunks(shares.len())))
            {
                let (terms, step) = (from.iter().zip(slope).zip(shares), T::Part::narrow(step));
                vectorized!(_ => x.iter_mut().zip(terms).for_each(|(x, ((&from, slope), &share))| *x = from + slope.scale(step * share)));
            }
            objective.shrink_all(problem, &mut point.x, level, step, shares);
            point.store(problem, fit);
            problem.atoms.correlate(&point.residual, &mut point.c);

            let [length, curvature, climb] = self.measure(point);
            let excess = curvature - point::noise(problem, fit) * length.sqrt();
            if excess * step > 1.05 * length {
                self.step = (length / curvature).min(0.8 * step);
                continue;
            }
            self.step *= if curvature * step < 0.7 * length { 1.05 } else { 1.0 };
            self.age = if climb > 0.0 { 0.0 } else { self.age + 1.0 };
            return Ok(());
        }
    }

    /// The step's squared length, that of its image under A, and its product with the momentum, negated.
    fn measure(&self, point: &Point<T>) -> [f64; 3] {
        let (mut totals, len) = ([0.0; 3], self.weights.len());
        for start in (0..point.x.len() * T::PARTS).step_by(len) {
            let vectors = [&point.x, &point.c, &self.ahead[0], &self.ahead[1], &self.behind[0]];
            let parts = vectors.map(|values| &cast_slice::<T, T::Part>(values)[start..][..len]);
            let sums = vectorized!(simd => measure_in(simd, parts, &self.weights));
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum.wide());
        }
        totals
    }
}

#[inline(always)]
fn measure_in<S: Simd, R: Real>(simd: S, [x, c, from, slope, before]: [&[R]; 5], weights: &[R]) -> [R; 3] {
    let [mut length, mut curvature, mut climb] = [Lanes::<S, R>::zero(simd).re; 3];
    for at in (0..weights.len()).step_by(Lanes::<S, R>::LEN) {
        let x = Lanes::load(simd, &x[at..]).re;
        let moved = x - Lanes::load(simd, &from[at..]).re;
        let weighed = moved * Lanes::load(simd, &weights[at..]).re;
        length += weighed * moved;
        curvature += moved * (Lanes::load(simd, &slope[at..]).re - Lanes::load(simd, &c[at..]).re);
        climb += weighed * (Lanes::load(simd, &before[at..]).re - x);
    }
    [length.reduce_sum(), curvature.reduce_sum(), climb.reduce_sum()]
}
