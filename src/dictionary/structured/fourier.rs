//! Some rows of the unitary DFT of a picture. A signal in one dimension is a picture of one column.
//!
//! The columns are transformed first, and then only the rows that hold a sample. A real picture
//! needs half of the rows, since frequency (−u, −v) is the conjugate of (u, v).

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;
use rustfft::FftDirection;

use super::transform::{Pool, Roots, Transform, flushed, observed_count};
use crate::dictionary::operator::column_norm;
use crate::error::require;
use crate::kernel::{Real, vector};
use crate::{Error, Operator, Scalar};

/// Rows that are transformed together, so that each visit to a column uses whole cache lines.
const TILE: usize = 8;

/// Where a sample lies among the computed frequencies.
struct Sample {
    index: u32,
    row: u32,
    column: u32,
    conjugated: bool,
}

pub struct Fourier<T: Scalar> {
    shape: (usize, usize),
    /// In the order of their rows.
    samples: Vec<Sample>,
    down: Transform<T::Part>,
    across: Transform<T::Part>,
    roots: [Roots; 2],
    scratch: Pool<T::Part>,
}

impl<T: Scalar> Fourier<T> {
    pub fn new((height, width): (usize, usize), frequencies: &[(usize, usize)]) -> Result<Self, Error> {
        let mut samples = Vec::with_capacity(frequencies.len());
        for (index, &(u, v)) in frequencies.iter().enumerate() {
            let given = format_args!("({u}, {v}) at index {index}, for {height}×{width} samples");
            require(u < height && v < width, "a frequency", given, "below the number of samples on each axis")?;
            let conjugated = !T::COMPLEX && u > height / 2;
            let (row, column) = if conjugated { (height - u, (width - v) % width) } else { (u, v) };
            samples.push(Sample { index: index as u32, row: row as u32, column: column as u32, conjugated });
        }
        samples.sort_by_key(|sample| sample.row);
        let (down, across, roots) = (Transform::new(height), Transform::new(width), [height, width].map(Roots::new));
        Ok(Self { shape: (height, width), samples, down, across, roots, scratch: Pool::default() })
    }

    fn scale(&self) -> f64 {
        ((self.shape.0 * self.shape.1) as f64).sqrt().recip()
    }

    /// Lends the columns' spectra, their stride, and a tile. An odd number of tiles in the stride
    /// spreads a row over the sets of the cache.
    fn with_scratch(&self, work: impl FnOnce(&mut [Complex<T::Part>], usize, &mut [Complex<T::Part>])) {
        let stride = (self.down.bins::<T>().div_ceil(TILE) | 1) * TILE;
        self.scratch.lend(2 * (stride + TILE) * self.shape.1, |scratch| {
            let (spectra, tile) = cast_slice_mut(scratch).split_at_mut(stride * self.shape.1);
            work(spectra, stride, tile);
        });
    }

    /// The first row and the samples of each tile that has any.
    fn tiles(&self) -> impl Iterator<Item = (usize, &[Sample])> {
        let first = |sample: &Sample| sample.row as usize / TILE * TILE;
        self.samples.chunk_by(move |a, b| first(a) == first(b)).map(move |samples| (first(&samples[0]), samples))
    }

    /// Transforms the rows of a tile that hold these samples.
    fn transform_rows(&self, direction: FftDirection, samples: &[Sample], tile: &mut [Complex<T::Part>]) {
        let width = self.shape.1;
        for samples in samples.chunk_by(|a, b| a.row == b.row).filter(|_| width > 1) {
            self.across.in_place(direction, &mut tile[samples[0].row as usize % TILE * width..][..width]);
        }
    }

    fn place(&self, sample: &Sample) -> usize {
        sample.row as usize % TILE * self.shape.1 + sample.column as usize
    }
}

impl<T: Scalar> Operator<T> for Fourier<T> {
    fn shape(&self) -> (usize, usize) {
        (self.samples.len() * 2 / T::PARTS, self.shape.0 * self.shape.1)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        let (height, width) = self.shape;
        let values: &mut [Complex<T::Part>] = cast_slice_mut(y);
        self.with_scratch(|spectra, stride, tile| {
            for (x, out) in x.chunks(height).zip(spectra.chunks_mut(stride)) {
                self.down.analyze(|line| line.copy_from_slice(x), |bins| out[..bins.len()].copy_from_slice(bins));
            }
            for (first, samples) in self.tiles() {
                for (column, spectrum) in spectra.chunks(stride).enumerate() {
                    (0..TILE).zip(&spectrum[first..][..TILE]).for_each(|(row, &bin)| tile[row * width + column] = bin);
                }
                self.transform_rows(FftDirection::Forward, samples, tile);
                for sample in samples {
                    let value = tile[self.place(sample)];
                    values[sample.index as usize] = if sample.conjugated { value.conj() } else { value };
                }
            }
        });
        vector::scale(y, self.scale());
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        let ((height, width), scale) = (self.shape, T::Part::narrow(self.scale()));
        let values: &[Complex<T::Part>] = cast_slice(y);
        self.with_scratch(|spectra, stride, tile| {
            spectra.fill(Complex::default());
            for (first, samples) in self.tiles() {
                tile.fill(Complex::default());
                for sample in samples {
                    let value = values[sample.index as usize] * scale;
                    tile[self.place(sample)] += if sample.conjugated { value.conj() } else { value };
                }
                self.transform_rows(FftDirection::Inverse, samples, tile);
                for (column, spectrum) in spectra.chunks_mut(stride).enumerate() {
                    (0..TILE)
                        .zip(&mut spectrum[first..][..TILE])
                        .for_each(|(row, bin)| *bin = tile[row * width + column]);
                }
            }
            for (x, from) in x.chunks_mut(height).zip(spectra.chunks(stride)) {
                self.down.synthesize(|bins| bins.copy_from_slice(&from[..bins.len()]), |line| x.copy_from_slice(line));
            }
        });
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let (rows, count) = self.shape();
        if splits_a_sample::<T>(observed) {
            return (0..count).map(|atom| column_norm(self, atom, observed)).collect();
        }
        vec![((observed_count(rows, observed) * T::PARTS / 2) as f64).sqrt() * self.scale(); count]
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let (height, width) = self.shape;
        let down: Vec<_> = self.roots[0].series(0, atom % height, 0).take(height).collect();
        let across: Vec<_> = self.roots[1].series(0, atom / height, 0).take(width).collect();
        let (parts, scale) = (cast_slice_mut::<T, [T::Part; 2]>(out), self.scale());
        for sample in &self.samples {
            let root = flushed(down[sample.row as usize] * across[sample.column as usize]) * scale;
            let im = if sample.conjugated { -root.im } else { root.im };
            parts[sample.index as usize] = [root.re, im].map(Real::narrow);
        }
    }
}

/// Whether a mask hides the real or the imaginary row of a sample, but not the other.
pub fn splits_a_sample<T: Scalar>(observed: Option<&[bool]>) -> bool {
    !T::COMPLEX && observed.is_some_and(|observed| observed.chunks(2).any(|pair| pair[0] != pair[1]))
}
