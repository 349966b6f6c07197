//! The score of each atom in a pursuit, and the search for the highest.

use std::ops::RangeInclusive;

use fearless_simd::{f32x16, prelude::*};

use super::{ArgMax, Best, Element, Lanes, Real, Reals, vectorized};

/// How a pursuit ranks an atom with correlation α and squared projected norm d.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rule {
    /// |α|²: BMP and MMP.
    #[default]
    Correlation,
    /// α² where α is positive: non-negative MMP.
    PositiveCorrelation,
    /// |α|²/d, by which the squared residual would fall: ORMP.
    Reduction,
}

impl Rule {
    /// The rule for a step in which the residual has this many directions left. With one, every
    /// independent atom lowers it equally, and the best correlated needs the smallest coefficient.
    #[inline(always)]
    pub fn within(self, directions: usize) -> Self {
        if self == Self::Reduction && directions == 1 { Self::Correlation } else { self }
    }
    /// The scores for the squared correlations `power`.
    #[inline(always)]
    pub(crate) fn score<S: Simd, T: Element>(self, power: Reals<S, T>, remaining: Reals<S, T>) -> Reals<S, T> {
        // A dependent atom has a d of rounding noise, which may be negative.
        let floor = <Reals<S, T>>::splat(power.token(), Real::narrow(T::DEPENDENT));
        if self == Self::Reduction { power / remaining.max(floor) } else { power }
    }
}

/// The best atom, given one padded column of correlations per signal. Atoms whose `remaining`
/// is negative infinity are left out. Also returns the least `remaining` among the others.
pub fn best<T: Element>(rule: Rule, correlations: &[T], remaining: &[T::Part]) -> (Best, f64) {
    let mut least = f64::INFINITY;
    let best = best_of_blocks(remaining, |start, part| {
        let (found, low) = vectorized!(simd => best_in(simd, rule, &correlations[start..], remaining.len(), part));
        least = least.min(low);
        found
    });
    (best, least)
}

/// Searches blocks that are short enough for an [`ArgMax`], each given with its start.
fn best_of_blocks<V>(values: &[V], mut search: impl FnMut(usize, &[V]) -> Best) -> Best {
    const BLOCK: usize = 1 << 20;
    let mut best = Best::default();
    for (block, values) in values.chunks(BLOCK).enumerate() {
        let found = search(block * BLOCK, values);
        if found.score > best.score {
            best = Best { index: found.index + block * BLOCK, ..found };
        }
    }
    best
}

#[inline(always)]
fn best_in<S: Simd, T: Element>(
    simd: S,
    rule: Rule,
    correlations: &[T],
    stride: usize,
    remaining: &[T::Part],
) -> (Best, f64) {
    let lanes = Lanes::<S, T>::LEN;
    let zero = Lanes::<S, T>::zero(simd).re;
    let unavailable = <Reals<S, T>>::splat(simd, Real::narrow(f64::NEG_INFINITY));
    let (mut argmax, mut least) = (ArgMax::<S, T>::new(simd), -unavailable);
    for (vector, remaining) in remaining.chunks_exact(lanes).enumerate() {
        let remaining = <Reals<S, T>>::from_slice(simd, remaining);
        let (mut at, mut power) = (vector * lanes, zero);
        while at < correlations.len() {
            let mut correlation = Lanes::load(simd, &correlations[at..]);
            if rule == Rule::PositiveCorrelation {
                correlation.re = correlation.re.max(zero);
            }
            power += correlation.power();
            at += stride;
        }
        let available = remaining.simd_gt(unavailable);
        argmax.offer(available.select(rule.score::<S, T>(power, remaining), zero));
        least = least.min(available.select(remaining, least));
    }
    (argmax.best(), least.reduce_min().wide())
}

/// The entry of largest modulus, among padded ones, with its squared modulus.
pub fn largest<T: Element>(values: &[T]) -> Best {
    best_of_blocks(values, |_, values| vectorized!(simd => largest_in(simd, values)))
}

#[inline(always)]
fn largest_in<S: Simd, T: Element>(simd: S, values: &[T]) -> Best {
    let mut argmax = ArgMax::<S, T>::new(simd);
    for values in values.chunks_exact(Lanes::<S, T>::LEN) {
        argmax.offer(Lanes::load(simd, values).power());
    }
    argmax.best()
}

/// Takes the squared moduli of `w` from `remaining`, entry by entry.
pub fn deduct_powers<T: Element>(remaining: &mut [T::Part], w: &[T]) {
    vectorized!(_ => remaining.iter_mut().zip(w).for_each(|(rest, w)| *rest -= w.modulus_squared()))
}

/// The position of the first value in the range.
pub fn first_within(values: &[f32], range: RangeInclusive<f32>) -> Option<usize> {
    let (vectors, rest) = values.as_chunks::<16>();
    let found = vectorized!(simd => {
        let (low, high) = (f32x16::splat(simd, *range.start()), f32x16::splat(simd, *range.end()));
        for (index, vector) in vectors.iter().enumerate() {
            let vector = f32x16::from_slice(simd, vector);
            let within = vector.simd_ge(low) & vector.simd_le(high);
            if within.any_true() {
                return Some(16 * index + within.to_bitmask().trailing_zeros() as usize);
            }
        }
        None
    });
    found.or_else(|| rest.iter().position(|value| range.contains(value)).map(|offset| 16 * vectors.len() + offset))
}
