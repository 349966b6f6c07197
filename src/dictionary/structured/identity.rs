//! Spikes.

use std::ops::Range;

use crate::{AtomInfo, Operator, Scalar};

pub struct Identity(pub usize);

impl<T: Scalar> Operator<T> for Identity {
    fn shape(&self) -> (usize, usize) {
        (self.0, self.0)
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.copy_from_slice(x);
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        x.copy_from_slice(y);
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        x[changed.clone()].copy_from_slice(&y[changed.clone()]);
        rewritten.push(changed);
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        (0..self.0).map(|row| f64::from(observed.is_none_or(|observed| observed[row]))).collect()
    }

    fn span(&self, atom: usize) -> Range<usize> {
        atom..atom + 1
    }

    fn column(&self, _: usize, out: &mut [T]) {
        out.fill(T::one());
    }

    fn describe(&self, atom: usize) -> Option<AtomInfo> {
        Some(AtomInfo { frequency: 0.0, time: atom as f64, scale: 1 })
    }
}
