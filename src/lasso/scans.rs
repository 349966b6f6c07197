//! The active set's loops over atoms. Slices over all of them are padded.

use fearless_simd::prelude::*;

use crate::kernel::{ArgMax, Best, Lanes, Real, vectorized};

/// Takes four columns, each times its weight, from `c`.
pub fn subtract<R: Real>(c: &mut [R], terms: [(&[R], R); 4]) {
    vectorized!(simd => subtract_in(simd, c, terms))
}

#[inline(always)]
fn subtract_in<S: Simd, R: Real>(simd: S, c: &mut [R], terms: [(&[R], R); 4]) {
    let (lanes, len) = (Lanes::<S, R>::LEN, c.len());
    let [p, q, r, s] = [0, 1, 2, 3].map(|term| terms[term].0[..len].chunks_exact(lanes));
    let mut weights = [Lanes::zero(simd); 4];
    for (weight, term) in weights.iter_mut().zip(terms) {
        *weight = Lanes::splat(simd, -term.1);
    }
    for (c, ((p, q), (r, s))) in c.chunks_exact_mut(lanes).zip(p.zip(q).zip(r.zip(s))) {
        let mut sum = Lanes::load(simd, c);
        for (column, weight) in [p, q, r, s].into_iter().zip(weights) {
            sum = sum.add_product(Lanes::load(simd, column), weight);
        }
        sum.store(c);
    }
}

/// Lists, for each block of atoms, the one whose correlation most exceeds its bar, if by more than
/// the `noise`. An atom that may not be negative has a `mirror` of 1, and others have −1.
pub fn violators<R: Real>(c: &[R], bars: &[R], mirror: R, block: usize, noise: f64, out: &mut Vec<Best>) {
    out.clear();
    vectorized!(simd => for (index, (c, bars)) in c.chunks(block).zip(bars.chunks(block)).enumerate() {
        let best = violator_in(simd, c, bars, mirror);
        if best.score > noise {
            out.push(Best { index: index * block + best.index, ..best });
        }
    })
}

#[inline(always)]
fn violator_in<S: Simd, R: Real>(simd: S, c: &[R], bars: &[R], mirror: R) -> Best {
    let (lanes, mut leader) = (Lanes::<S, R>::LEN, ArgMax::<S, R>::new(simd));
    for (c, bars) in c.chunks_exact(lanes).zip(bars.chunks_exact(lanes)) {
        let c = Lanes::load(simd, c).re;
        leader.offer(c.max(c * mirror) - Lanes::load(simd, bars).re);
    }
    leader.best()
}

/// As λ falls by δ, each correlation changes by δ·slope and its bar by −δ·price. This finds the atom
/// whose correlation first passes its bar by the `margin`; the score is 1/δ.
pub fn first_to_enter<R: Real>(c: &[R], slopes: &[R], prices: &[R], level: R, mirror: R, margin: R) -> Best {
    vectorized!(simd => first_to_enter_in(simd, [c, slopes, prices], level, mirror, margin))
}

#[inline(always)]
fn first_to_enter_in<S: Simd, R: Real>(simd: S, inputs: [&[R]; 3], level: R, mirror: R, margin: R) -> Best {
    let (zero, mut leader) = (Lanes::<S, R>::zero(simd).re, ArgMax::<S, R>::new(simd));
    let [c, slopes, prices] = inputs.map(|values| values.chunks_exact(Lanes::<S, R>::LEN));
    for (c, (slope, price)) in c.zip(slopes.zip(prices)) {
        let (c, slope, price) = (Lanes::load(simd, c).re, Lanes::load(simd, slope).re, Lanes::load(simd, price).re);
        let upward = (price + slope) / ((price * level - c).max(zero) + margin);
        let mirrored = (price + slope * mirror) / ((price * level - c * mirror).max(zero) + margin);
        leader.offer(price.simd_lt(zero + R::narrow(f64::INFINITY)).select(upward.max(mirrored), zero));
    }
    leader.best()
}

/// How far `x` can move along `sense`·`rates`, up to `most`, and the entry that then loses its sign.
pub fn first_to_leave<R: Real>(x: &[R], signs: &[R], rates: &[R], sense: R, most: R) -> (R, Option<usize>) {
    let entries = || x.iter().zip(signs).zip(rates).map(|((&x, &sign), &rate)| (sign * x, -sign * sense * rate));
    let (mut length, mut blocker) = (most, None);
    // Most steps end before any does, which is quick to see.
    if vectorized!(_ => entries().fold(false, |any, (height, fall)| any | (height < most * fall))) {
        for (position, (height, fall)) in entries().enumerate() {
            if height < length * fall && fall > R::zero() {
                (length, blocker) = ((height / fall).max(R::zero()), Some(position));
            }
        }
    }
    (length, blocker)
}
