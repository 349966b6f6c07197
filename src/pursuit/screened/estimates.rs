//! The screen's products with the residual and with the newest basis vector.
//!
//! A screen that is out of cache takes about as long to read for eight probes as for one. So a pass
//! also probes with the likeliest next picks. While the pursuit keeps to those, its vectors stay in
//! the span of the probes, and their products follow with no pass.

use std::ops::Range;

use bytemuck::cast_slice;

use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::quantized::{Probe, Quantized};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, scores};
use crate::linalg::{Orthonormal, deflate};
use crate::plan::Machine;
use crate::plan::pursuit::SCREEN_BLOCK;
use crate::problem::Basis;

/// The vectors of a pass that looks ahead.
const WIDTH: usize = 8;

/// A vector whose products are wanted, with its norm.
type Wanted<'a, T> = (&'a [T], f64);

/// Where a step's products come from.
#[derive(Clone, Copy, Default)]
enum Origin<T> {
    /// A pass with this many probes, for the wanted vectors themselves.
    Pass(usize),
    /// A pass for the basis vector q alone. Those with the residual are gain·(the last ones − step·those with q).
    Update { gain: f64, step: T },
    /// The last pass that looked ahead.
    #[default]
    Stored,
}

#[derive(Default)]
pub struct Estimates<T: Scalar> {
    /// For each wanted vector, a bound on the distance from what was multiplied in its place, at unit norm.
    pub errors: [f32; 2],
    probes: [Probe; 2 * WIDTH],
    origin: Origin<T>,
    /// The residual's norm at the last step.
    norm: f64,
    /// What the last pass that looked ahead probed with.
    span: Orthonormal<T>,
    /// That pass's products, a padded column for each probe.
    stored: Buffer<f32>,
    /// For each part of each wanted vector, its weight on each of those columns.
    weights: Vec<f32>,
    /// Steps since that pass.
    age: usize,
    /// Steps for which not to look ahead again.
    pause: usize,
    scratch: Buffer<T>,
    overlaps: Vec<T>,
}

impl<T: Scalar> Estimates<T> {
    pub fn reset(&mut self, atoms: Atoms<T>) {
        self.span.reset(atoms.rows());
        let pays = Machine::this().guesses_on_screen(atoms.rows(), atoms.store.rows * T::PARTS * atoms.count());
        // The first step has no scores to guess from.
        self.pause = if pays { 1 } else { usize::MAX };
    }

    /// Prepares [`Self::write`] for the residual and, if `newest`, for the newest basis vector.
    /// `scores` are those of the last step, and are used up.
    pub fn aim(&mut self, atoms: Atoms<T>, screen: &Quantized, basis: &Basis<T>, newest: bool, scores: &mut [f32]) {
        let first = basis.len() - usize::from(newest);
        let vectors = [(&basis.residual[..], basis.residual_norm), (basis.q.since(first), 1.0)];
        let (vectors, last_error) = (&vectors[..=usize::from(newest)], self.errors[0]);
        let last_norm = std::mem::replace(&mut self.norm, basis.residual_norm);
        (self.origin, self.age) = (Origin::Stored, self.age + 1);
        if self.span.len() > 0 {
            if self.express(screen, vectors) {
                return;
            }
            self.pause = if self.age == 1 { WIDTH / 2 } else { 0 };
        }
        self.span.reset(atoms.rows());
        if self.pause == 0 {
            self.look_ahead(atoms, screen, vectors, basis, scores);
            if self.express(screen, vectors) {
                return;
            }
        }
        self.pause = self.pause.saturating_sub(1);

        let error = probe_error::<T>(screen);
        (self.origin, self.errors) = (Origin::Pass(vectors.len() * T::PARTS), [error; 2]);
        if newest && first > 0 && atoms.stride() <= SCREEN_BLOCK {
            let (gain, step) = (last_norm / self.norm, basis.coordinates(first)[0].times(1.0 / last_norm));
            let drift = gain as f32 * (last_error + error * step.power().sqrt() as f32);
            if drift < 5.0 * error {
                (self.origin, self.errors[0]) = (Origin::Update { gain, step }, drift);
            }
        }
        let wanted = &vectors[usize::from(matches!(self.origin, Origin::Update { .. }))..];
        for (&(x, norm), probes) in wanted.iter().zip(self.probes.chunks_mut(T::PARTS)) {
            set_probes(probes, atoms, x, norm, &mut self.scratch);
        }
    }

    /// Writes the products for a block of atoms: a column for each part of each wanted vector. If there is
    /// only one block, `out` must hold what the last step wrote.
    pub fn write(&self, screen: &Quantized, atoms: Range<usize>, out: &mut [f32]) {
        let len = atoms.len();
        match self.origin {
            Origin::Pass(probes) => screen.products(&self.probes[..probes], atoms, out),
            Origin::Update { gain, step } => {
                let (correlations, overlaps) = out.split_at_mut(T::PARTS * len);
                screen.products(&self.probes[..T::PARTS], atoms, overlaps);
                for (out, weights) in correlations.chunks_mut(len).zip(real_form(-step)) {
                    vector::add_combination(out, Columns::packed(overlaps, len), None, &weights[..T::PARTS]);
                }
                vector::scale(correlations, gain);
            }
            Origin::Stored => {
                let stored = Columns { data: &self.stored[atoms.start..], rows: len, stride: screen.errors().len() };
                for (out, weights) in out.chunks_mut(len).zip(self.weights.chunks(self.span.len() * T::PARTS)) {
                    out.fill(0.0);
                    vector::add_combination(out, stored, None, weights);
                }
            }
        }
    }

    /// One pass for the wanted vectors and for what the best-scoring atoms would add to the basis.
    fn look_ahead(
        &mut self,
        atoms: Atoms<T>,
        screen: &Quantized,
        vectors: &[Wanted<T>],
        basis: &Basis<T>,
        scores: &mut [f32],
    ) {
        for slot in 0..WIDTH {
            let candidate = self.span.candidate();
            if let Some(&(x, norm)) = vectors.get(slot) {
                vector::write_scaled(candidate, Real::narrow(1.0 / norm), x);
            } else {
                let likely = scores::largest(scores).index;
                scores[likely] = 0.0;
                atoms.write(likely, candidate);
                deflate(basis.q.since(0), candidate, &mut self.overlaps);
            }
            let norm = self.span.orthogonalize(1.0);
            if norm > 0.01 {
                self.span.commit(norm);
            }
        }
        let (probes, stride) = (&mut self.probes[..self.span.len() * T::PARTS], atoms.stride());
        for (x, probes) in self.span.since(0).chunks(atoms.rows()).zip(probes.chunks_mut(T::PARTS)) {
            set_probes(probes, atoms, x, 1.0, &mut self.scratch);
        }
        screen.products(probes, 0..stride, self.stored.reuse(probes.len() * stride));
        self.age = 0;
    }

    /// Finds the weights and the errors; false if a wanted vector is too far from the span.
    fn express(&mut self, screen: &Quantized, vectors: &[Wanted<T>]) -> bool {
        self.weights.clear();
        for (&(x, norm), error) in vectors.iter().zip(&mut self.errors) {
            vector::write_scaled(self.scratch.reuse(x.len()), Real::narrow(-1.0 / norm), x);
            deflate(self.span.since(0), &mut self.scratch, &mut self.overlaps);
            let distance = vector::norm(&self.scratch) as f32;
            if distance.is_nan() || distance > 1e-3 {
                return false;
            }
            let sizes: f64 = self.overlaps.iter().map(|c| c.power().sqrt()).sum();
            *error = distance + probe_error::<T>(screen) * sizes as f32;
            for part in 0..T::PARTS {
                self.overlaps.iter().for_each(|&c| self.weights.extend_from_slice(&real_form(c)[part][..T::PARTS]));
            }
        }
        true
    }
}

/// The matrix that multiplies a number's two parts by `factor`.
fn real_form<T: Scalar>(factor: T) -> [[f32; 2]; 2] {
    let (re, im) = (factor.real().wide() as f32, factor.imaginary().wide() as f32);
    [[re, -im], [im, re]]
}

/// A bound on the distance of one vector's probes from the exact ones.
fn probe_error<T: Scalar>(screen: &Quantized) -> f32 {
    screen.probe_error() * (T::PARTS as f32).sqrt()
}

/// Sets one probe for each part of aᴴx.
fn set_probes<T: Scalar>(probes: &mut [Probe], atoms: Atoms<T>, x: &[T], norm: f64, scratch: &mut Buffer<T>) {
    let spread = atoms.mask.map(|mask| mask.spread(x));
    let x: &[T] = spread.as_ref().map_or(x, |full| full);
    probes[0].set::<T::Part>(cast_slice(x), 1.0 / norm);
    if T::COMPLEX {
        // Im(aᴴx) is the real inner product of a with −ix.
        let turned = scratch.reuse(x.len());
        turned.iter_mut().zip(x).for_each(|(out, x)| *out = T::from_parts(x.imaginary(), -x.real()));
        probes[1].set::<T::Part>(cast_slice(turned), 1.0 / norm);
    }
}
