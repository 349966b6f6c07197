//! The search on long Gabor frames, which updates the correlations in place of analysing the samples again.
//!
//! A step changes only the nearby frequencies of the frames that overlap its atom, by amounts that
//! [`Overlap`] knows almost exactly. Each frame adds up a bound on the errors, and is analysed again
//! once that bound could hide a much better atom than the best estimate.

use std::ops::Range;

use num_complex::Complex;

use super::Step;
use super::overlap::Overlap;
use super::plane::{Plane, Tone};
use crate::dictionary::{Atoms, Groups, Lattice};
use crate::kernel::{Peaks, Real};
use crate::plan::matching::{LONG_SIGNAL, TRUST};
use crate::{Problem, Scalar};

/// The signal's norm in the estimates, whose squares must stay in the range of `f32` down to rounding level.
const NORM: f64 = 1e8;

/// A Gabor frame, with the numbers of its first atom and of its first frame among those of all.
struct Part<T: Scalar> {
    plane: Plane<T>,
    first_atom: usize,
    first_frame: usize,
    /// From each part to this one.
    overlaps: Vec<Overlap>,
}

pub struct Spectrogram<T: Scalar> {
    parts: Vec<Part<T>>,
    /// The [`claim`] of each frame.
    peaks: Peaks,
    scale: f64,
}

/// What a frame may hold: its best estimate, unless the errors could hide much more. If the highest
/// claim is an estimate c, no correlation is over c/TRUST, and that atom's is at least (2 − 1/TRUST)·c.
#[inline]
fn claim((estimate, slack): (f32, f32)) -> f64 {
    estimate.max(TRUST * (estimate + slack)).into()
}

/// Whether the groups are the cosines, each with its sine.
fn are_phases<T: Scalar>(groups: &Groups, lattices: &[Lattice]) -> bool {
    let (mut first, mut count) = (0, 0);
    for lattice in lattices {
        for _ in 0..lattice.frames() {
            if !(1..lattice.len.div_ceil(2)).all(|bin| groups.of(first + bin) == groups.of(first + lattice.len - bin)) {
                return false;
            }
            (first, count) = (first + lattice.len, count + lattice.len / 2 + 1);
        }
    }
    !T::COMPLEX && count == groups.count()
}

impl<T: Scalar> Spectrogram<T> {
    /// The search for this problem's signal, if its atoms are Gabor frames and it is long and whole.
    pub fn new(problem: &Problem<T>) -> Option<Self> {
        let store = Some(problem.atoms).filter(|atoms| atoms.mask.is_none() && atoms.rows() >= LONG_SIGNAL)?.store;
        let lattices = store.recipe()?.lattices()?;
        if problem.groups.is_some_and(|groups| !are_phases::<T>(groups, &lattices)) {
            return None;
        }
        let mut search = Self { parts: Vec::new(), peaks: Peaks::default(), scale: NORM / problem.goal.norm };
        search.peaks.reset(lattices.iter().map(|lattice| lattice.frames()).sum());
        let (mut first_atom, mut first_frame) = (0, 0);
        for &lattice in &lattices {
            let mut plane = Plane::new(lattice, T::COMPLEX || problem.groups.is_some());
            (0..lattice.frames()).for_each(|frame| plane.measure(frame, problem.signals, search.scale));
            let overlaps = lattices.iter().map(|&from| Overlap::new(from, lattice)).collect();
            let part = Part { plane, first_atom, first_frame, overlaps };
            part.post(0..lattice.frames(), &mut search.peaks);
            search.parts.push(part);
            (first_atom, first_frame) = (first_atom + lattice.frames() * lattice.len, first_frame + lattice.frames());
        }
        Some(search)
    }

    /// An atom whose correlation, or whose pair's, is at least 2·TRUST − 1 times the largest.
    pub fn best(&mut self, residual: &[T]) -> Option<usize> {
        loop {
            let (index, highest) = self.peaks.best(0.0);
            let part = self.parts.iter_mut().rfind(|part| part.first_frame <= index)?;
            let frame = index - part.first_frame;
            if highest <= part.plane.peak(frame).0.into() {
                return (highest > 0.0).then(|| part.first_atom + part.plane.best(frame));
            }
            part.plane.measure(frame, residual, self.scale);
            part.post(frame..frame + 1, &mut self.peaks);
        }
    }

    /// Takes these atoms of one frame and frequency out of the residual, which is exact, and out of the estimates.
    pub fn remove(&mut self, atoms: Atoms<T>, members: &[usize], residual: &mut [T], steps: &mut Vec<Step<T>>) {
        let from = self.parts.partition_point(|part| part.first_atom <= members[0]) - 1;
        let (Part { plane, first_atom, .. }, lattice) = (&self.parts[from], self.parts[from].plane.lattice);
        let (frame, cycles) = ((members[0] - first_atom) / lattice.len, lattice.tone::<T>(members[0] - first_atom).0);
        let (carrier, rows) = (plane.gabor.carrier(frame, cycles), lattice.extent(frame).0);
        let (products, mut multiples) = (carrier.project(&residual[rows.clone()]), [T::zero(); 2]);
        for &atom in members {
            // The unit atom as a mixture of the cosine and the sine.
            let mixture = match atoms.store.reduced().and_then(|reduced| reduced.mixture(&atom).1) {
                Some(rotated) => [rotated[0], rotated[1]],
                None if lattice.tone::<T>(atom - first_atom).1 => [T::zero(), T::one()],
                None => [T::one(), T::from_parts(Real::narrow(0.0), Real::narrow(1.0))],
            }
            .map(|share| share.scale(atoms.gain(atom)));
            let size = mixture[0].conjugate() * products[0] + mixture[1].conjugate() * products[1];
            multiples = [0, 1].map(|i| multiples[i] + size * mixture[i]);
            steps.push(Step { atom, size, rows: rows.clone() });
        }
        carrier.subtract(multiples, &mut residual[rows]);

        let im = if T::COMPLEX { multiples[0].imaginary() } else { -multiples[1].real() };
        let amplitude = Complex::new(multiples[0].real().wide(), im.wide()) * self.scale;
        let tone = Tone { lattice, frame, cycles, amplitude };
        for part in &mut self.parts {
            let frames = part.plane.subtract(tone, &part.overlaps[from]);
            part.post(frames, &mut self.peaks);
        }
    }
}

impl<T: Scalar> Part<T> {
    fn post(&self, frames: Range<usize>, peaks: &mut Peaks) {
        let first = self.first_frame;
        peaks.update(first + frames.start..first + frames.end, |index| claim(self.plane.peak(index - first)));
    }
}
