//! One native vector of real or complex numbers, so that each loop is written once for both.

use bytemuck::{cast_slice, cast_slice_mut};
use fearless_simd::prelude::*;

use super::element::Number;
use super::{Element, Real};

/// The native vector of `T`'s parts.
pub type Reals<S, T> = <<T as Number>::Part as SimdFloatElement>::Native<S>;

/// [`Self::LEN`] numbers with their parts in separate registers. Real numbers never touch `im`.
#[derive(Clone, Copy)]
pub struct Lanes<S: Simd, T: Element> {
    pub re: Reals<S, T>,
    pub im: Reals<S, T>,
}

impl<S: Simd, T: Element> Lanes<S, T> {
    pub const LEN: usize = <Reals<S, T>>::LEN;

    #[inline(always)]
    pub fn real(re: Reals<S, T>) -> Self {
        Self { re, im: SimdBase::splat(re.token(), T::Part::default()) }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self { re: SimdBase::splat(simd, value.real()), im: SimdBase::splat(simd, value.imaginary()) }
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, T::default())
    }

    /// Loads the first `LEN` numbers as [`Self::store_split`] left them.
    #[inline(always)]
    pub fn load_split(simd: S, values: &[T]) -> Self {
        let parts: &[T::Part] = cast_slice(&values[..Self::LEN]);
        let re = SimdBase::from_slice(simd, &parts[..Self::LEN]);
        if T::COMPLEX { Self { re, im: SimdBase::from_slice(simd, &parts[Self::LEN..]) } } else { Self::real(re) }
    }

    /// Stores all real parts, then all imaginary parts, which spares private tables the shuffles.
    #[inline(always)]
    pub fn store_split(self, values: &mut [T]) {
        let parts: &mut [T::Part] = cast_slice_mut(&mut values[..Self::LEN]);
        self.re.store_slice(&mut parts[..Self::LEN]);
        if T::COMPLEX {
            self.im.store_slice(&mut parts[Self::LEN..]);
        }
    }

    /// Where the real part of number `index` lies among split vectors; `LEN` later is the other.
    #[inline(always)]
    pub fn split_position(index: usize) -> usize {
        index / Self::LEN * Self::LEN * T::PARTS + index % Self::LEN
    }

    /// Reads one number of a split table.
    #[inline(always)]
    pub fn read_split(parts: &[T::Part], position: usize) -> T {
        let im = if T::COMPLEX { parts[position + Self::LEN] } else { T::Part::default() };
        T::from_parts(parts[position], im)
    }

    /// Loads the first `LEN` numbers.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        let raw = Self::load_split(simd, values);
        if !T::COMPLEX {
            return raw;
        }
        let (re, im) = raw.re.deinterleave(raw.im);
        Self { re, im }
    }

    /// Overwrites the first `LEN` numbers.
    #[inline(always)]
    pub fn store(self, values: &mut [T]) {
        let (re, im) = if T::COMPLEX { self.re.interleave(self.im) } else { (self.re, self.im) };
        Self { re, im }.store_split(values);
    }

    /// The numbers of `values` that whole vectors miss, in the last lanes, and zeros before them.
    #[inline(always)]
    pub fn load_tail(simd: S, values: &[T]) -> Self {
        Self::load(simd, &values[values.len() - Self::LEN..]).keep_last(values.len() % Self::LEN)
    }

    /// Zeros in all lanes but the last `count`.
    #[inline(always)]
    pub fn keep_last(self, count: usize) -> Self {
        let (simd, dropped) = (self.re.token(), Real::narrow((Self::LEN - count) as f64));
        let (keep, zero) = (Self::lane_numbers(simd).simd_ge(<Reals<S, T>>::splat(simd, dropped)), Self::zero(simd));
        Self { re: keep.select(self.re, zero.re), im: keep.select(self.im, zero.im) }
    }

    /// 0, 1, 2, …
    #[inline(always)]
    pub fn lane_numbers(simd: S) -> Reals<S, T> {
        SimdBase::from_fn(simd, |lane| T::Part::from(lane as u8))
    }

    /// `self + a·b`.
    #[inline(always)]
    pub fn add_product(self, a: Self, b: Self) -> Self {
        let re = a.re.mul_add(b.re, self.re);
        if !T::COMPLEX {
            return Self { re, im: self.im };
        }
        Self { re: (-a.im).mul_add(b.im, re), im: a.im.mul_add(b.re, a.re.mul_add(b.im, self.im)) }
    }

    /// `self − a·b`.
    #[inline(always)]
    pub fn subtract_product(self, a: Self, b: Self) -> Self {
        self.add_product(Self { re: -a.re, im: -a.im }, b)
    }

    #[inline(always)]
    pub fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }

    #[inline(always)]
    pub fn conjugate(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    #[inline(always)]
    pub fn scale(self, factor: Reals<S, T>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// The squared moduli.
    #[inline(always)]
    pub fn power(self) -> Reals<S, T> {
        if T::COMPLEX { self.im.mul_add(self.im, self.re * self.re) } else { self.re * self.re }
    }

    /// `total` plus the squared moduli.
    #[inline(always)]
    pub fn add_power(self, total: Reals<S, T>) -> Reals<S, T> {
        let sum = self.re.mul_add(self.re, total);
        if T::COMPLEX { self.im.mul_add(self.im, sum) } else { sum }
    }

    /// `total` less the squared moduli.
    #[inline(always)]
    pub fn deduct_power(self, total: Reals<S, T>) -> Reals<S, T> {
        let rest = (-self.re).mul_add(self.re, total);
        if T::COMPLEX { (-self.im).mul_add(self.im, rest) } else { rest }
    }

    #[inline(always)]
    pub fn sum(self) -> T {
        let im = if T::COMPLEX { self.im.reduce_sum() } else { T::Part::default() };
        T::from_parts(self.re.reduce_sum(), im)
    }
}

/// The highest score of a scan, at the lowest index that has it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Best {
    pub index: usize,
    /// Zero if no score was positive.
    pub score: f64,
}

/// A running argmax over consecutive vectors of scores, at most 2²² in all. NaN never wins.
pub struct ArgMax<S: Simd, T: Element> {
    scores: Reals<S, T>,
    /// Offset by [`Real::UNIT_SPACING`].
    indices: Reals<S, T>,
    next: Reals<S, T>,
}

impl<S: Simd, T: Element> ArgMax<S, T> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        let first = Lanes::<S, T>::lane_numbers(simd) + T::Part::UNIT_SPACING;
        Self { scores: Lanes::<S, T>::zero(simd).re, indices: first, next: first }
    }

    #[inline(always)]
    pub fn offer(&mut self, scores: Reals<S, T>) {
        self.indices = scores.simd_gt(self.scores).select(self.next, self.indices);
        // Not a second select, which would make each vector wait for the comparison before it.
        self.scores = self.scores.max_precise(scores);
        self.next += T::Part::from(Lanes::<S, T>::LEN as u8);
    }

    /// Puts the state aside, for [`Self::resume`].
    #[inline(always)]
    pub fn suspend(&self, state: &mut [[T::Part; 16]; 2]) {
        self.scores.store_slice(&mut state[0][..Lanes::<S, T>::LEN]);
        self.indices.store_slice(&mut state[1][..Lanes::<S, T>::LEN]);
    }

    /// Takes up a suspended search, for [`Self::best`] alone.
    #[inline(always)]
    pub fn resume(simd: S, [scores, indices]: &[[T::Part; 16]; 2]) -> Self {
        let (lanes, next) = (Lanes::<S, T>::LEN, SimdBase::splat(simd, Real::narrow(f64::INFINITY)));
        Self {
            scores: SimdBase::from_slice(simd, &scores[..lanes]),
            indices: SimdBase::from_slice(simd, &indices[..lanes]),
            next,
        }
    }

    #[inline(always)]
    pub fn best(&self) -> Best {
        let score = self.scores.reduce_max();
        let tied = self.scores.simd_eq(<Reals<S, T>>::splat(self.scores.token(), score));
        let lanes = tied.to_bitmask();
        let index = if lanes.is_power_of_two() {
            self.indices[lanes.trailing_zeros() as usize % Lanes::<S, T>::LEN]
        } else {
            tied.select(self.indices, self.next).reduce_min()
        };
        Best { index: index.low_bits(), score: score.wide() }
    }
}
