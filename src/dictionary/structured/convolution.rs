//! Kernels at every shift.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use nalgebra::DMatrix;
use num_complex::Complex;
use rustfft::FftDirection;

use super::transform::{Transform, element};
use crate::dictionary::Store;
use crate::dictionary::operator::{check_shape, column_norm};
use crate::error::require;
use crate::kernel::Element;
use crate::kernel::scaling::make_safe;
use crate::kernel::vector::{self, Columns};
use crate::plan::local::{FILTER_BLOCK, prefers_transform, transform_len};
use crate::{Error, Operator, Scalar};

pub fn build<T: Scalar>(samples: usize, kernels: &DMatrix<T>) -> Result<Store<T>, Error> {
    let len = kernels.nrows();
    require((1..=samples).contains(&len), "the kernels' length", len, "from 1 to the number of samples")?;
    let shifts = samples - len + 1;
    check_shape((samples, shifts.saturating_mul(kernels.ncols())))?;
    let (mut kernels, mut exponents) = (kernels.as_slice().to_vec(), Vec::new());
    for (column, kernel) in kernels.chunks_mut(len).enumerate() {
        exponents.push(make_safe(kernel).map_err(|row| Error::NotFinite { what: "kernels", row, column })?.shift);
    }
    let filters = |kernel: &[T]| Kernel {
        reversed: Filter::new(kernel.iter().rev().copied(), samples),
        conjugate: Filter::new(kernel.iter().map(|tap| tap.conjugate()), shifts),
    };
    let convolution = Convolution { samples, shifts, len, kernels: kernels.chunks(len).map(filters).collect() };
    let store = Store::from_operator(Arc::new(convolution))?;
    if exponents.iter().all(|&exponent| exponent == 0) {
        return Ok(store);
    }
    Ok(store.shifted_by(exponents.iter().flat_map(|&exponent| std::iter::repeat_n(exponent, shifts)).collect()))
}

struct Convolution<T: Scalar> {
    samples: usize,
    shifts: usize,
    len: usize,
    kernels: Vec<Kernel<T>>,
}

/// A kernel as the filters of A and of Aᴴ.
struct Kernel<T: Scalar> {
    reversed: Filter<T>,
    conjugate: Filter<T>,
}

impl<T: Scalar> Operator<T> for Convolution<T> {
    fn shape(&self) -> (usize, usize) {
        (self.samples, self.shifts * self.kernels.len())
    }

    fn apply(&self, x: &[T], y: &mut [T]) {
        y.fill(T::zero());
        let mut padded = vec![T::zero(); self.samples + self.len - 1];
        for (kernel, x) in self.kernels.iter().zip(x.chunks(self.shifts)) {
            padded[self.len - 1..self.samples].copy_from_slice(x);
            kernel.reversed.add(&padded, y);
        }
    }

    fn adjoint(&self, y: &[T], x: &mut [T]) {
        self.adjoint_near(y, 0..self.samples, x, &mut Vec::new());
    }

    fn adjoint_near(&self, y: &[T], changed: Range<usize>, x: &mut [T], rewritten: &mut Vec<Range<usize>>) {
        let near = changed.start.saturating_sub(self.len - 1)..changed.end.min(self.shifts);
        for (index, kernel) in self.kernels.iter().enumerate() {
            let atoms = index * self.shifts + near.start..index * self.shifts + near.end;
            x[atoms.clone()].fill(T::zero());
            kernel.conjugate.add(&y[near.start..near.end + self.len - 1], &mut x[atoms.clone()]);
            rewritten.push(atoms);
        }
    }

    fn column_norms(&self, observed: Option<&[bool]>) -> Vec<f64> {
        let whole = self.kernels.iter().map(|kernel| vector::norm(&kernel.reversed.taps));
        let mut norms: Vec<f64> = whole.flat_map(|norm| std::iter::repeat_n(norm, self.shifts)).collect();
        let Some(flags) = observed else { return norms };
        let seen: Vec<f64> = flags.iter().map(|&seen| f64::from(seen)).collect();
        for (index, (kernel, norms)) in self.kernels.iter().zip(norms.chunks_mut(self.shifts)).enumerate() {
            let total = norms[0].powi(2);
            norms.fill(0.0);
            Filter::new(kernel.conjugate.taps.iter().map(|tap| tap.power()), self.shifts).add(&seen, norms);
            for (atom, norm) in (index * self.shifts..).zip(norms) {
                // A transform's rounding errors would swamp an atom that is mostly inside a gap.
                *norm = if *norm >= 0.01 * total { norm.sqrt() } else { column_norm(self, atom, observed) };
            }
        }
        norms
    }

    fn span(&self, atom: usize) -> Range<usize> {
        let start = atom % self.shifts;
        start..start + self.len
    }

    fn column(&self, atom: usize, out: &mut [T]) {
        let taps = &self.kernels[atom / self.shifts].conjugate.taps;
        out.iter_mut().zip(taps).for_each(|(out, tap)| *out = tap.conjugate());
    }
}

/// Sliding products with fixed taps, summed directly or by overlap-save.
struct Filter<T: Element> {
    taps: Vec<T>,
    transform_len: usize,
    transform: Transform<T::Part>,
    /// The spectrum of the taps reversed in time, over its length.
    response: OnceLock<Vec<Complex<T::Part>>>,
}

impl<T: Element> Filter<T> {
    /// For up to `outputs` outputs at a time.
    fn new(taps: impl Iterator<Item = T>, outputs: usize) -> Self {
        let taps: Vec<T> = taps.collect();
        let transform_len = transform_len(taps.len(), outputs);
        Self { taps, transform_len, transform: Transform::new(transform_len), response: OnceLock::new() }
    }

    /// `out[s]` += Σ `taps[t]`·`input[s + t]`.
    fn add(&self, input: &[T], out: &mut [T]) {
        if prefers_transform::<T>(self.taps.len(), out.len(), self.transform_len) {
            return self.add_by_transform(input, out);
        }
        for (block, out) in out.chunks_mut(FILTER_BLOCK).enumerate() {
            let shifted = Columns { data: &input[block * FILTER_BLOCK..], rows: out.len(), stride: 1 };
            vector::add_combination(out, shifted, None, &self.taps);
        }
    }

    fn add_by_transform(&self, input: &[T], out: &mut [T]) {
        let (len, zero) = (self.transform_len, Complex::<T::Part>::default());
        let response = self.response.get_or_init(|| {
            let mut response: Vec<_> = self.taps.iter().map(|tap| tap.times(1.0 / len as f64).to_parts()).collect();
            response.resize(len, zero);
            self.transform.in_place(FftDirection::Inverse, &mut response);
            response
        });
        let mut block = vec![zero; len];
        // Real taps keep the real and imaginary parts apart, so each part carries a block of its own.
        let step = len - self.taps.len() + 1;
        let stride = step * 2 / T::PARTS;
        for (index, out) in out.chunks_mut(stride).enumerate() {
            let input = &input[index * stride..];
            block.fill(zero);
            block.iter_mut().zip(input).for_each(|(entry, x)| *entry = x.to_parts());
            if out.len() > step {
                block.iter_mut().zip(&input[step..]).for_each(|(entry, x)| entry.im = x.real());
            }
            self.transform.in_place(FftDirection::Forward, &mut block);
            block.iter_mut().zip(response).for_each(|(entry, gain)| *entry *= gain);
            self.transform.in_place(FftDirection::Inverse, &mut block);
            let (first, second) = out.split_at_mut(step.min(out.len()));
            first.iter_mut().zip(&block).for_each(|(out, entry)| *out += element::<T>(*entry));
            second.iter_mut().zip(&block).for_each(|(out, entry)| *out += T::from_real(entry.im));
        }
    }
}
