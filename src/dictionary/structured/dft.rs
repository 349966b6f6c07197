//! The oversampled DFT.

use super::transform::{Roots, Transform, element, observed_count, rounded};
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
        self.transform.run(
            |values| values.iter_mut().zip(x).for_each(|(value, x)| *value = x.to_parts()),
            |values| {
                for period in y.chunks_mut(self.frequencies) {
                    period.iter_mut().zip(values).for_each(|(y, &value)| *y = element(value));
                }
            },
        );
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.transform.run(
            |values| {
                for period in y.chunks(self.frequencies) {
                    values.iter_mut().zip(period).for_each(|(value, y)| *value += y.conjugate().to_parts());
                }
            },
            |values| x.iter_mut().zip(values).for_each(|(x, &value)| *x = element::<T>(value).conjugate()),
        );
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        vec![(observed_count(self.samples, observed) as f64).sqrt(); self.frequencies]
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        out.iter_mut().zip(self.roots.series(0, atom, 0)).for_each(|(out, root)| *out = rounded(root));
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        let frequency = atom as f64 / self.frequencies as f64;
        Some(AtomInfo { frequency, time: (self.samples - 1) as f64 / 2.0, scale: self.samples })
    }
}
