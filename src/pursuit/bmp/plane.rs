//! Estimates of the residual's correlations with one Gabor frame, with a bound on their error.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;

use super::grid::{BLOCK, Grid, Row};
use super::overlap::Overlap;
use crate::Scalar;
use crate::dictionary::{Gabor, Lattice, Transform};
use crate::kernel::{Real, vectorized};

/// The waveform `amplitude`·w(t)·exp(iωt) of one frame and frequency, or its real part.
#[derive(Clone, Copy)]
pub struct Tone {
    pub lattice: Lattice,
    pub frame: usize,
    pub cycles: usize,
    pub amplitude: Complex<f64>,
}

#[derive(Clone, Copy)]
struct Frame {
    /// No estimate is further than this from its correlation.
    slack: f32,
    /// The most by which scaling to unit atoms enlarges an error.
    gain: f32,
    clipped: bool,
}

pub struct Plane<T: Scalar> {
    pub lattice: Lattice,
    pub gabor: Gabor<T>,
    window: Vec<f32>,
    transform: Transform<f32>,
    /// The windowed spectra, scored as squared correlations.
    grid: Grid,
    frames: Vec<Frame>,
}

impl<T: Scalar> Plane<T> {
    /// `paired` scores each cosine with its sine. Every frame is still to be [measured](Self::measure).
    pub fn new(lattice: Lattice, paired: bool) -> Self {
        let (gabor, transform) = (Gabor::new(lattice), Transform::new(lattice.len));
        let (bins, mut gain) = (transform.bins::<T>(), 0.0);
        let mut grid = Grid::new(lattice.frames(), bins, paired);
        let frame = |frame: usize| {
            let weights = (frame == 0 || !gabor.alike(frame - 1, frame, None)).then(|| {
                let (total, sums) = gabor.energies(frame, None);
                let has_sine = |bin: usize| T::COMPLEX || !(2 * bin).is_multiple_of(lattice.len);
                let weights = Vec::from_iter((0..bins).map(|bin| whiten(total, sums.get(bin), has_sine(bin), paired)));
                gain = weights.iter().map(|[p, q, s]| p.max(*q) + s.abs()).fold(0.0, f64::max) as f32;
                weights
            });
            grid.describe(weights.as_deref());
            Frame { slack: 0.0, gain, clipped: lattice.extent(frame).0.len() < lattice.len }
        };
        let frames = (0..lattice.frames()).map(frame).collect();
        Self { lattice, gabor, window: lattice.window(), transform, grid, frames }
    }

    /// A frame's largest estimate, and the bound on the error of each.
    #[inline]
    pub fn peak(&self, frame: usize) -> (f32, f32) {
        (self.grid.peaks[frame].sqrt(), self.frames[frame].slack)
    }

    /// The atom that has that estimate, counted from the first of the plane.
    pub fn best(&self, frame: usize) -> usize {
        let (bin, is_sine) = self.grid.best(frame);
        frame * self.lattice.len + if is_sine { self.lattice.len - bin } else { bin }
    }

    /// Replaces a frame's estimates with the correlations of the residual times `scale`.
    pub fn measure(&mut self, frame: usize, residual: &[T], scale: f64) {
        let (rows, part) = self.lattice.extent(frame);
        let (samples, window): (&[T::Part], _) = (cast_slice(&residual[rows]), &self.window[part.clone()]);
        let fill = |out: &mut [f32]| {
            vectorized!(_ => {
                let places = out[part.start * T::PARTS..].chunks_exact_mut(T::PARTS).zip(samples.chunks_exact(T::PARTS));
                for ((out, sample), weight) in places.zip(window) {
                    (0..T::PARTS).for_each(|i| out[i] = (sample[i].wide() * scale) as f32 * weight);
                }
            })
        };
        let read = |bins: &[Complex<f32>]| self.grid.assign(frame, bins);
        match T::COMPLEX {
            true => self.transform.analyze(|out: &mut [Complex<f32>]| fill(cast_slice_mut(out)), read),
            false => self.transform.analyze(fill, read),
        }
        self.frames[frame].slack = 0.0;
    }

    /// Takes a tone out of the estimates, and returns the frames that it touches.
    pub fn subtract(&mut self, tone: Tone, overlap: &Overlap) -> Range<usize> {
        let rows = tone.lattice.extent(tone.frame).0;
        let (frames, clipped) = (self.lattice.frames_over(rows.clone()), rows.len() < tone.lattice.len);
        let (frequency, z) = (TAU * tone.cycles as f64 / tone.lattice.len as f64, tone.amplitude);
        let envelope = overlap.envelope(tone.frame, frames.clone());
        // Spectra are periodic, and a real tone is the mean of a complex one and its conjugate.
        let images = match T::COMPLEX {
            true => [(frequency, z), (frequency - TAU, z), (frequency + TAU, z)],
            false => [(frequency, 0.5 * z), (-frequency, 0.5 * z.conj()), (TAU - frequency, 0.5 * z.conj())],
        };
        for (frequency, amplitude) in images {
            let bins = overlap.bins_near(frequency, self.transform.bins::<T>());
            if bins.is_empty() {
                continue;
            }
            let mut products = overlap.products(tone.frame, frequency, -amplitude, frames.start, bins.start);
            for block in bins.start / BLOCK..bins.end.div_ceil(BLOCK) {
                let mut change = [Row::default(); 4];
                for (bin, parts) in
                    (bins.start.max(block * BLOCK)..bins.end.min((block + 1) * BLOCK)).zip(&mut products)
                {
                    (0..4).for_each(|i| change[i].0[bin % BLOCK] = parts[i] as f32);
                }
                self.grid.add(block, &change, envelope.clone().map(|(frame, reach)| (frame, reach.modulus)));
            }
        }
        self.grid.find_peaks(frames.clone());

        // Every bin is this far from a real tone's frequency or from its mirror image.
        let apart = if T::COMPLEX { 0.0 } else { frequency.min(PI - frequency) };
        let (size, apart) = (z.norm_sqr().sqrt() as f32, (0.5 * apart).sin().max(1e-9).recip() as f32);
        for (frame, reach) in envelope {
            let frame = &mut self.frames[frame];
            // The overlaps do not know that the signal ends.
            frame.slack +=
                if clipped && frame.clipped { f32::INFINITY } else { size * reach.error(apart) * frame.gain };
        }
        frames
    }
}

/// The weights that turn a bin into correlations with the unit cosine and sine, given their
/// [energies](Gabor::energies). If the two are `paired`, the sine loses its part along the cosine.
fn whiten(total: f64, sum: Option<&Complex<f64>>, has_sine: bool, paired: bool) -> [f64; 3] {
    let Some(sum) = sum else { return [total.sqrt().recip(), total.sqrt().recip(), 0.0] };
    let (cosine, sine, both) =
        (0.5 * (total + sum.re), 0.5 * (total - sum.re), if paired { 0.5 * sum.im } else { 0.0 });
    let q = if has_sine { (sine - both * both / cosine).sqrt().recip() } else { 0.0 };
    [cosine.sqrt().recip(), q, -q * both / cosine]
}
