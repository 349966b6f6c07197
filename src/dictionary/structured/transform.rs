//! FFTs and roots of unity, shared by the Fourier dictionaries.

use std::f64::consts::TAU;
use std::sync::{Arc, Mutex, OnceLock};

use bytemuck::{cast_slice, cast_slice_mut};
use num_complex::Complex;
use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};
use rustfft::{Fft, FftDirection};

use crate::kernel::{Buffer, Element, Real};
use crate::{Operator, Scalar};

/// Scratch that is kept between calls, since fresh pages for a long transform cost as much as the transform.
#[derive(Default)]
pub struct Pool<T: Element>(Mutex<Vec<Buffer<T>>>);

impl<T: Element> Pool<T> {
    /// Lends `len` numbers of unspecified value.
    pub fn lend(&self, len: usize, work: impl FnOnce(&mut [T])) {
        let mut buffer = self.0.lock().ok().and_then(|mut spare| spare.pop()).unwrap_or_default();
        work(buffer.reuse(len));
        if let Ok(mut spare) = self.0.lock() {
            spare.push(buffer);
        }
    }
}

/// The FFTs of one length, each planned at first use.
#[derive(Default)]
pub struct Transform<R: Real> {
    len: usize,
    complex: [OnceLock<Arc<dyn Fft<R>>>; 2],
    from_real: OnceLock<Arc<dyn RealToComplex<R>>>,
    to_real: OnceLock<Arc<dyn ComplexToReal<R>>>,
    scratch: Pool<R>,
}

impl<R: Real> Transform<R> {
    pub fn new(len: usize) -> Self {
        Self { len, ..Self::default() }
    }

    /// How many frequencies a signal has: a real one has no negative ones.
    pub fn bins<T: Element>(&self) -> usize {
        if T::COMPLEX { self.len } else { self.len / 2 + 1 }
    }

    pub fn in_place(&self, direction: FftDirection, values: &mut [Complex<R>]) {
        let plan = self.complex[direction as usize].get_or_init(|| R::plan_fft(self.len, direction));
        let run = |scratch: &mut [R]| plan.process_with_scratch(values, cast_slice_mut(scratch));
        self.scratch.lend(2 * plan.get_inplace_scratch_len(), run);
    }

    /// Lends room for a real signal, for its bins, and for `extra` numbers.
    fn lend_real(&self, extra: usize, work: impl FnOnce(&mut [R], &mut [Complex<R>], &mut [Complex<R>])) {
        let (signal, bins) = (self.len.next_multiple_of(16), self.bins::<R>());
        self.scratch.lend(signal + 2 * (bins.next_multiple_of(8) + extra), |scratch| {
            let (signal, rest) = scratch.split_at_mut(signal);
            let (spectrum, extra) = cast_slice_mut(rest).split_at_mut(bins.next_multiple_of(8));
            work(&mut signal[..self.len], &mut spectrum[..bins], extra);
        });
    }

    fn complex(&self, direction: FftDirection, fill: impl FnOnce(&mut [R]), read: impl FnOnce(&[R])) {
        self.scratch.lend(2 * self.len, |values| {
            values.fill(R::zero());
            fill(values);
            self.in_place(direction, cast_slice_mut(values));
            read(values);
        });
    }

    /// Lets `fill` write a signal x into zeros, and gives `read` the bins Σ x(t)·exp(−2πi·t·f/len).
    pub fn analyze<T: Element<Part = R>>(&self, fill: impl FnOnce(&mut [T]), read: impl FnOnce(&[Complex<R>])) {
        if T::COMPLEX {
            return self.complex(FftDirection::Forward, |x| fill(cast_slice_mut(x)), |bins| read(cast_slice(bins)));
        }
        let plan = self.from_real.get_or_init(|| RealFftPlanner::new().plan_fft_forward(self.len));
        self.lend_real(plan.get_scratch_len(), |signal, bins, scratch| {
            signal.fill(R::zero());
            fill(cast_slice_mut(signal));
            plan.process_with_scratch(signal, bins, scratch).expect("the lengths are the plan's");
            read(bins);
        });
    }

    /// The adjoint: lets `fill` write bins X into zeros, and gives `read` the signal
    /// Σ X(f)·exp(+2πi·t·f/len), or its real part.
    pub fn synthesize<T: Element<Part = R>>(&self, fill: impl FnOnce(&mut [Complex<R>]), read: impl FnOnce(&[T])) {
        if T::COMPLEX {
            return self.complex(FftDirection::Inverse, |bins| fill(cast_slice_mut(bins)), |x| read(cast_slice(x)));
        }
        let plan = self.to_real.get_or_init(|| RealFftPlanner::new().plan_fft_inverse(self.len));
        self.lend_real(plan.get_scratch_len(), |signal, bins, scratch| {
            bins.fill(Complex::default());
            fill(bins);
            // The plan adds the conjugate of each bin that is not its own mirror image.
            let (paired, middle) = bins.split_at_mut(self.len.div_ceil(2));
            paired[1..].iter_mut().for_each(|bin| *bin *= R::narrow(0.5));
            paired[..1].iter_mut().chain(middle).for_each(|bin| bin.im = R::zero());
            plan.process_with_scratch(bins, signal, scratch).expect("the lengths are the plan's");
            read(cast_slice(signal));
        });
    }

    /// Σ weight(t)·exp(−2πi·t·2f/len) for each f below `count`. A sinusoid's square holds twice its frequency.
    pub fn doubled(&self, count: usize, fill: impl FnOnce(&mut [R])) -> Vec<Complex<f64>> {
        let mut sums = Vec::new();
        self.analyze(fill, |bins| {
            let bin = |f: usize| bins.get(f).copied().unwrap_or_else(|| bins[self.len - f].conj());
            sums.extend(
                (0..count).map(|f| bin(2 * f % self.len)).map(|sum| Complex::new(sum.re.wide(), sum.im.wide())),
            );
        });
        sums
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
        flushed(self.coarse[k >> self.shift] * self.fine[k & ((1 << self.shift) - 1)])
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

/// A product of roots with its exact zeros restored. What is left of one would become a unit atom under a mask.
#[inline(always)]
pub fn flushed(root: Complex<f64>) -> Complex<f64> {
    let flush = |part: f64| if part.abs() < 1e-12 { 0.0 } else { part };
    Complex::new(flush(root.re), flush(root.im))
}

/// Rounds to `T`, which drops the imaginary part if `T` is real.
#[inline(always)]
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

/// Aᴴ applied to the mask, from which the products of sinusoids follow.
pub fn mask_spectrum<T: Scalar>(operator: &impl Operator<T>, observed: Option<&[bool]>) -> Vec<T> {
    let (rows, count) = operator.shape();
    let entry = |row: usize| if observed.is_none_or(|observed| observed[row]) { T::one() } else { T::zero() };
    let mut sums = vec![T::zero(); count];
    operator.adjoint(&(0..rows).map(entry).collect::<Vec<T>>(), &mut sums);
    sums
}
