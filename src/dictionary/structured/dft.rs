//! The oversampled DFT.

use bytemuck::{cast_slice, cast_slice_mut};

use super::transform::{Roots, Transform, mask_spectrum, observed_count, rounded};
use crate::kernel::vector;
use crate::{AtomInfo, Operator, Scalar};

pub struct Dft<T: Scalar> {
    samples: usize,
    frequencies: usize,
    transform: Transform<T::Part>,
    roots: Roots,
}

impl<T: Scalar> Dft<T> {
    pub fn new(samples: usize, frequencies: usize) -> Self {
        Self { samples, frequencies, transform: Transform::new(frequencies), roots: Roots::new(frequencies) }
    }
}

// With more samples than frequencies the rows repeat, hence the chunks.
impl<T: Scalar> Operator<T> for Dft<T> {
    fn shape(&self) -> (usize, usize) {
        (self.samples, self.frequencies)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        self.transform.analyze(
            |values| values.copy_from_slice(x),
            |bins| y.chunks_mut(bins.len()).for_each(|y| y.copy_from_slice(cast_slice(&bins[..y.len()]))),
        );
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.transform.synthesize(
            |bins| {
                y.chunks(bins.len()).for_each(|y| vector::add_scaled(cast_slice_mut(&mut bins[..y.len()]), T::one(), y))
            },
            |values| x.copy_from_slice(values),
        );
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        vec![(observed_count(self.samples, observed) as f64).sqrt(); self.frequencies]
    }

    fn column_products(&self, pairs: &[(usize, usize)], observed: Option<&[bool]>) -> Vec<T> {
        let sums = mask_spectrum(self, observed);
        pairs.iter().map(|&(i, j)| sums[(i + self.frequencies - j) % self.frequencies]).collect()
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        out.iter_mut().zip(self.roots.series(0, atom, 0)).for_each(|(out, root)| *out = rounded(root));
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let frequency = atom as f64 / self.frequencies as f64;
        Some(AtomInfo { frequency, time: (self.samples - 1) as f64 / 2.0, scale: self.samples })
    }
}
