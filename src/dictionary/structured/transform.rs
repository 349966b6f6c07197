//! FFTs and roots of unity, shared by the Fourier dictionaries.

use std::f64::consts::TAU;
use std::sync::{Arc, OnceLock};

use num_complex::Complex;
use rustfft::{Fft, FftDirection};

use crate::kernel::{Element, Real};

/// A forward FFT of one length, planned at first use, and a pool of its buffers.
pub struct Transform<R: Real> {
    len: usize,
    plan: OnceLock<Arc<dyn Fft<R>>>,
    /// Fresh pages for a long transform cost as much as the transform.
    spare: std::sync::Mutex<Vec<Vec<Complex<R>>>>,
}

impl<R: Real> Transform<R> {
    pub fn new(len: usize) -> Self {
        Self { len, plan: OnceLock::new(), spare: Default::default() }
    }

    /// Lets `fill` write into zeros, replaces them with Σ x(t)·exp(−2πi·t·f/len), and calls `read`.
    pub fn run(&self, fill: impl FnOnce(&mut [Complex<R>]), read: impl FnOnce(&[Complex<R>])) {
        let plan = self.plan.get_or_init(|| R::plan_fft(self.len, FftDirection::Forward));
        let mut buffer = self.spare.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        buffer.resize(self.len + plan.get_inplace_scratch_len(), Complex::default());
        let (values, scratch) = buffer.split_at_mut(self.len);
        values.fill(Complex::default());
        fill(values);
        plan.process_with_scratch(values, scratch);
        read(values);
        if let Ok(mut spare) = self.spare.lock() {
            spare.push(buffer);
        }
    }
}

/// exp(−2πi·k/order) for any k, as a product from two short tables.
pub struct Roots {
    order: usize,
    shift: u32,
    coarse: Vec<Complex<f64>>,
    fine: Vec<Complex<f64>>,
}

impl Roots {
    pub fn new(order: usize) -> Self {
        let shift = order.ilog2().saturating_sub(11).min(order.ilog2() / 2);
        let root = |k: usize| {
            // Reducing to one quadrant keeps every root accurate, and the zeros exact.
            let (quadrant, rest) = (4 * k as u64 / order as u64, 4 * k as u64 % order as u64);
            let (sin, cos) = (TAU / 4.0 * (rest as f64 / order as f64)).sin_cos();
            let (re, im) = [(cos, -sin), (-sin, -cos), (-cos, sin), (sin, cos)][quadrant as usize % 4];
            Complex::new(re, im)
        };
        let coarse = (0..=order >> shift).map(|k| root(k << shift)).collect();
        Self { order, shift, coarse, fine: (0..1 << shift).map(root).collect() }
    }

    /// The root for k below the order.
    #[inline]
    pub fn get(&self, k: usize) -> Complex<f64> {
        let root = self.coarse[k >> self.shift] * self.fine[k & ((1 << self.shift) - 1)];
        // What the product leaves of an exact zero would become a unit atom under a mask.
        let flush = |part: f64| if part.abs() < 1e-12 { 0.0 } else { part };
        Complex::new(flush(root.re), flush(root.im))
    }

    /// The roots for k = first·step, (first + 1)·step, … plus `offset`, without end.
    pub fn series(&self, offset: usize, step: usize, first: usize) -> impl Iterator<Item = Complex<f64>> {
        let step = step % self.order;
        let mut k = ((offset as u64 + step as u64 * first as u64) % self.order as u64) as usize;
        std::iter::repeat_with(move || {
            let root = self.get(k);
            k = if k + step >= self.order { k + step - self.order } else { k + step };
            root
        })
    }
}

/// Rounds to `T`, which drops the imaginary part if `T` is real.
#[inline]
pub fn rounded<T: Element>(value: Complex<f64>) -> T {
    T::from_parts(Real::narrow(value.re), Real::narrow(value.im))
}

/// Converts to `T`, which drops the imaginary part if `T` is real.
#[inline]
pub fn element<T: Element>(value: Complex<T::Part>) -> T {
    T::from_parts(value.re, value.im)
}

/// The norm of a windowed cosine or sine from ½(`total` + `oscillation`), or from `exactly` where
/// that sum cancels.
pub fn sinusoid_norm(total: f64, oscillation: f64, exactly: impl FnOnce() -> f64) -> f64 {
    let energy = 0.5 * (total + oscillation);
    if energy >= 0.01 * total { energy.sqrt() } else { exactly() }
}

/// How many rows are observed.
pub fn observed_count(rows: usize, observed: Option<&[bool]>) -> usize {
    observed.map_or(rows, |observed| observed.iter().filter(|&&observed| observed).count())
}
