//! Complex numbers by frame and bin, in single precision, with the highest score of each frame.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use num_complex::Complex;

use crate::kernel::{scores, vectorized};

/// Bins are kept, and scored, in blocks of this many.
pub const BLOCK: usize = 16;

/// One number for each bin of a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Row(pub [f32; BLOCK]);

#[derive(Default)]
pub struct Grid {
    /// Whether the two parts of a bin are scored together.
    paired: bool,
    blocks: usize,
    /// Real and imaginary parts. A step changes few blocks of many frames, so each block's frames lie together.
    values: Vec<[Row; 2]>,
    /// For each kind of frame and each block, p, q and s. Bin x + iy scores (p·x)² and (q·y + s·x)².
    weights: Vec<[Row; 3]>,
    /// Where each frame's weights start.
    kinds: Vec<usize>,
    /// The highest score of each block, frame by frame, padded to whole rows.
    scores: Vec<f32>,
    /// The highest score of each frame.
    pub peaks: Vec<f32>,
}

impl Grid {
    /// Each frame is to be [described](Self::describe) in turn, and then [assigned](Self::assign).
    pub fn new(frames: usize, bins: usize, paired: bool) -> Self {
        let blocks = bins.div_ceil(BLOCK);
        let (values, scores) =
            (vec![Default::default(); frames * blocks], vec![0.0; frames * blocks.next_multiple_of(BLOCK)]);
        Self { paired, blocks, values, scores, peaks: vec![0.0; frames], ..Self::default() }
    }

    /// Gives the next frame p, q and s for each bin, or else those of the frame before it.
    pub fn describe(&mut self, weights: Option<&[[f64; 3]]>) {
        for weights in weights.unwrap_or_default().chunks(BLOCK) {
            let row = |i: usize| Row(std::array::from_fn(|bin| weights.get(bin).map_or(0.0, |w| w[i] as f32)));
            self.weights.push([row(0), row(1), row(2)]);
        }
        self.kinds.push(self.weights.len() - self.blocks);
    }

    /// The scores of a block's real and imaginary parts, or both times their sum.
    #[inline(always)]
    fn score<S: Simd>(&self, simd: S, frame: usize, block: usize, [x, y]: [f32x16<S>; 2]) -> [f32x16<S>; 2] {
        let [p, q, s] = &self.weights[self.kinds[frame] + block];
        let (first, second) = (x * p.load(simd), y.mul_add(q.load(simd), x * s.load(simd)));
        if self.paired { [first.mul_add(first, second * second); 2] } else { [first * first, second * second] }
    }

    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, frame: usize, block: usize) -> [f32x16<S>; 2] {
        let [x, y] = &self.values[block * self.peaks.len() + frame];
        [x.load(simd), y.load(simd)]
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, simd: S, frame: usize, block: usize, [x, y]: [f32x16<S>; 2]) {
        self.values[block * self.peaks.len() + frame] = [Row(x.to_array()), Row(y.to_array())];
        let [first, second] = self.score(simd, frame, block, [x, y]);
        self.scores[frame * self.blocks.next_multiple_of(BLOCK) + block] = first.max(second).reduce_max();
    }

    /// Replaces a frame's numbers.
    pub fn assign(&mut self, frame: usize, bins: &[Complex<f32>]) {
        let ((whole, rest), mut last) = (bytemuck::cast_slice::<_, f32>(bins).as_chunks(), [0.0; 2 * BLOCK]);
        last[..rest.len()].copy_from_slice(rest);
        vectorized!(simd => for block in 0..self.blocks {
            let (low, high) = whole.get(block).unwrap_or(&last).split_at(BLOCK);
            self.set(simd, frame, block, f32x16::from_slice(simd, low).deinterleave(f32x16::from_slice(simd, high)).into());
        });
        self.find_peaks(frame..frame + 1);
    }

    /// Adds x + iy to one block of these frames, times a factor for each. From one frame to the next it
    /// turns by cos + i·sin. The peaks are left as they were.
    pub fn add(&mut self, block: usize, [x, y, cos, sin]: &[Row; 4], frames: impl Iterator<Item = (usize, f32)>) {
        vectorized!(simd => {
            let (mut x, mut y, cos, sin) = (x.load(simd), y.load(simd), cos.load(simd), sin.load(simd));
            for (frame, factor) in frames {
                let [re, im] = self.get(simd, frame, block);
                self.set(simd, frame, block, [x.mul_add(factor, re), y.mul_add(factor, im)]);
                (x, y) = (x.mul_sub(cos, y * sin), x.mul_add(sin, y * cos));
            }
        });
    }

    pub fn find_peaks(&mut self, frames: std::ops::Range<usize>) {
        let stride = self.blocks.next_multiple_of(BLOCK);
        vectorized!(simd => for frame in frames {
            let mut highest = f32x16::splat(simd, 0.0);
            for scores in self.scores[frame * stride..][..stride].as_chunks().0 {
                highest = highest.max(f32x16::load_array_ref(simd, scores));
            }
            self.peaks[frame] = highest.reduce_max();
        });
    }

    /// The bin that has a frame's peak, and whether that is the score of its imaginary part alone.
    pub fn best(&self, frame: usize) -> (usize, bool) {
        let (peak, scores) = (self.peaks[frame], &self.scores[frame * self.blocks.next_multiple_of(BLOCK)..]);
        let block = scores::first_within(&scores[..self.blocks], peak..=f32::INFINITY).unwrap_or(0);
        let both =
            vectorized!(simd => self.score(simd, frame, block, self.get(simd, frame, block)).map(|x| x.to_array()));
        let place = both.as_flattened().iter().position(|&score| score >= peak).unwrap_or(0);
        (block * BLOCK + place % BLOCK, place >= BLOCK)
    }
}

impl Row {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}
