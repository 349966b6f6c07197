//! Orthonormal periodic wavelets. A signal in one dimension is a picture of one column.

use std::ops::Range;
use std::sync::OnceLock;

use super::filter::{Bank, MAX_MOMENTS, behind, daubechies};
use super::transform::Pool;
use crate::error::require;
use crate::{Error, Operator, Scalar};

/// A family of orthonormal wavelets, for [`Dictionary::wavelets`](crate::Dictionary::wavelets).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub enum Wavelet {
    /// Steps, for signals that are constant in pieces. The same as `Daubechies(1)`.
    Haar,
    /// Daubechies's wavelets with this many vanishing moments, from 1 to 10, and twice as many taps.
    /// PyWavelets calls `Daubechies(4)` "db4".
    Daubechies(usize),
}

/// The layout of the coefficients: each level splits the top left block of the one before.
#[derive(Clone, Copy)]
pub struct Pyramid {
    pub shape: (usize, usize),
    pub levels: usize,
}

/// An atom along one axis.
#[derive(Clone, Copy)]
struct Factor {
    /// How many times the axis was split.
    level: usize,
    high: bool,
    /// In steps of 2^`level` samples.
    shift: usize,
}

impl Pyramid {
    /// The block that is left after this many levels. An axis of one sample is never split.
    fn block(self, level: usize) -> (usize, usize) {
        (self.shape.0 >> level, (self.shape.1 >> level).max(1))
    }

    /// The factors of an atom, down and across.
    fn factors(self, atom: usize) -> [Factor; 2] {
        let (row, column) = (atom % self.shape.0, atom / self.shape.0);
        let is_outside = |&level: &usize| row >= self.block(level).0 || column >= self.block(level).1;
        let level = (1..self.levels).find(is_outside).unwrap_or(self.levels);
        let factor = |level, place, low| Factor { level, high: place >= low, shift: place % low };
        let (block, across) = (self.block(level), if self.shape.1 > 1 { level } else { 0 });
        [factor(level, row, block.0), factor(across, column, block.1)]
    }

    /// The first of the atoms that are circular shifts of this one.
    pub fn first_of_band(self, atom: usize) -> usize {
        let [down, across] = self.factors(atom);
        atom - down.shift - across.shift * self.shape.0
    }
}

pub struct Wavelets<T: Scalar> {
    pyramid: Pyramid,
    filters: [Vec<f64>; 2],
    bank: Bank<T>,
    /// For each axis and level, the low and the high factor over its extent.
    profiles: [OnceLock<Vec<[Vec<f64>; 2]>>; 2],
    scratch: Pool<T>,
}

impl<T: Scalar> Wavelets<T> {
    pub fn new(pyramid: Pyramid, wavelet: Wavelet) -> Result<Self, Error> {
        let moments = if let Wavelet::Daubechies(moments) = wavelet { moments } else { 1 };
        require((1..=MAX_MOMENTS).contains(&moments), "the number of vanishing moments", moments, "from 1 to 10")?;
        let Pyramid { shape: (height, width), levels } = pyramid;
        let most = (height | if width > 1 { width } else { 0 }).trailing_zeros() as usize;
        let given = format_args!("{levels}, where {height}×{width} samples allow {most}");
        require(levels <= most, "the number of levels", given, "at most the number of times that 2 divides each side")?;
        let filters = daubechies(moments);
        Ok(Self { pyramid, bank: Bank::new(&filters), filters, profiles: Default::default(), scratch: Pool::default() })
    }

    fn side(&self, axis: usize) -> usize {
        <[usize; 2]>::from(self.pyramid.shape)[axis]
    }

    /// The samples under a factor. Those past the end of the axis wrap around.
    fn extent(&self, axis: usize, Factor { level, shift, .. }: Factor) -> Range<usize> {
        let (side, spread) = (self.side(axis), (1 << level) - 1);
        let start = behind(shift << level, self.bank.delay * spread, side);
        start..start + side.min((self.filters[0].len() - 1) * spread + 1)
    }

    /// Each level's factors are its filters applied to shifts of the low factor before it.
    fn cascade(&self, side: usize) -> Vec<[Vec<f64>; 2]> {
        let mut profiles = vec![[vec![1.0], Vec::new()]];
        for level in (0..self.pyramid.levels).filter(|_| side > 1) {
            let low = &profiles[level][0];
            profiles.push(self.filters.each_ref().map(|filter| {
                let mut profile = vec![0.0; side.min(low.len() + ((filter.len() - 1) << level))];
                for (k, tap) in filter.iter().enumerate() {
                    low.iter().enumerate().for_each(|(t, low)| profile[(t + (k << level)) % side] += tap * low);
                }
                profile
            }));
        }
        profiles
    }

    /// Visits the rows under an atom, each with its entry.
    fn visit(&self, atom: usize, mut visit: impl FnMut(usize, f64)) {
        let factors = self.pyramid.factors(atom);
        let [down, across] = [0, 1].map(|axis| {
            let (factor, side) = (factors[axis], self.side(axis));
            let profile = &self.profiles[axis].get_or_init(|| self.cascade(side))[factor.level][factor.high as usize];
            self.extent(axis, factor).map(move |t| if t < side { t } else { t - side }).zip(profile)
        });
        for (column, across) in across {
            down.clone().for_each(|(row, down)| visit(row + column * self.side(0), down * across));
        }
    }

    /// Lends scratch for a picture and for a line.
    fn with_scratch(&self, work: impl FnOnce(&mut [T], &mut [T])) {
        let (height, width) = self.pyramid.shape;
        self.scratch.lend(height * width + self.bank.scratch_len(height), |scratch| {
            let (picture, line) = scratch.split_at_mut(height * width);
            work(picture, line);
        });
    }
}

impl<T: Scalar> Operator<T> for Wavelets<T> {
    fn shape(&self) -> (usize, usize) {
        (self.side(0) * self.side(1), self.side(0) * self.side(1))
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        let (stride, levels) = (self.side(0), self.pyramid.levels);
        if levels == 0 {
            return y.copy_from_slice(x);
        }
        self.with_scratch(|picture, line| {
            for level in (0..levels).rev() {
                let ((rows, columns), coarse) = (self.pyramid.block(level), self.pyramid.block(level + 1));
                let picture = &mut picture[..rows * columns];
                for (column, out) in picture.chunks_mut(rows).enumerate() {
                    let low = if column < coarse.1 && level + 1 < levels { &*y } else { x };
                    let halves = [&low[column * stride..][..coarse.0], &x[column * stride..][coarse.0..rows]];
                    self.bank.merge(halves, out, line);
                }
                match columns {
                    1 => y[..rows].copy_from_slice(picture),
                    _ => self.bank.merge_across(picture, stride, columns, y),
                }
            }
        });
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        let (stride, levels) = (self.side(0), self.pyramid.levels);
        if levels == 0 {
            return x.copy_from_slice(y);
        }
        self.with_scratch(|picture, line| {
            for level in 0..levels {
                let ((rows, columns), from) = (self.pyramid.block(level), if level == 0 { y } else { &*x });
                let picture = &mut picture[..rows * columns];
                match columns {
                    1 => picture.copy_from_slice(&from[..rows]),
                    _ => self.bank.split_across(from, stride, columns, picture),
                }
                for (column, out) in picture.chunks(rows).zip(x.chunks_mut(stride)) {
                    self.bank.split(column, &mut out[..rows], line);
                }
            }
        });
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let Some(observed) = observed else { return vec![1.0; self.shape().1] };
        let norm = |atom| {
            let mut energy = 0.0;
            self.visit(atom, |row, entry| energy += f64::from(observed[row]) * entry * entry);
            // Where a factor wraps onto itself, rounding leaves something of an exact zero.
            if energy > 1e-30 { energy.sqrt() } else { 0.0 }
        };
        (0..self.shape().1).map(norm).collect()
    }

    fn span(&self, atom: usize) -> Range<usize> {
        let factors = self.pyramid.factors(atom);
        let [down, across] = [0, 1].map(|axis| {
            Some(self.extent(axis, factors[axis])).filter(|t| t.end <= self.side(axis)).unwrap_or(0..self.side(axis))
        });
        down.start + across.start * self.side(0)..down.end + (across.end - 1) * self.side(0)
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let start = self.span(atom).start;
        out.fill(T::zero());
        self.visit(atom, |row, entry| out[row - start] = T::one().times(entry));
    }
}
