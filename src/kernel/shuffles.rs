//! Moves between lanes and vectors: transposes, and many sums across lanes at once.

use fearless_simd::prelude::*;

use super::tiles::starts;
use super::vector::Columns;
use super::{Element, Lanes, vectorized};

/// The most lanes of any vector here.
const WIDEST: usize = 16;

/// Transposes the square of the first `V::LEN` vectors.
#[inline(always)]
pub fn transposed<S: Simd, V: SimdBase<S>>(vectors: [V; WIDEST]) -> [V; WIDEST] {
    // Stage by stage, since the compiler would leave a loop rolled and its vectors in memory.
    interleaved(interleaved(interleaved(interleaved(vectors, 2), 4), 8), 16)
}

#[inline(always)]
fn interleaved<S: Simd, V: SimdBase<S>>(vectors: [V; WIDEST], needed_from: usize) -> [V; WIDEST] {
    let mut mixed = vectors;
    if V::LEN >= needed_from {
        for i in 0..V::LEN / 2 {
            (mixed[2 * i], mixed[2 * i + 1]) = vectors[i].interleave(vectors[i + V::LEN / 2]);
        }
    }
    mixed
}

/// The sum of each vector's lanes. `N` is a power of two up to 16, and no sum's rounding depends on it.
#[inline(always)]
pub fn sums_across<S: Simd, T: Element, const N: usize>(vectors: [Lanes<S, T>; N]) -> [T; N] {
    let (packed, lanes) = (halved(halved(halved(halved(vectors, 2), 4), 8), 16), Lanes::<S, T>::LEN);
    let (mut entries, mut sums) = ([T::zero(); WIDEST], [T::zero(); N]);
    for vector in 0..N.div_ceil(lanes) {
        packed[vector].store(&mut entries[vector * lanes..]);
    }
    sums.copy_from_slice(&entries[..N]);
    sums
}

/// Adds neighbouring lanes, after which one vector holds what `merged` did at first.
#[inline(always)]
fn halved<S: Simd, T: Element, const N: usize>(mut vectors: [Lanes<S, T>; N], merged: usize) -> [Lanes<S, T>; N] {
    if Lanes::<S, T>::LEN >= merged {
        for i in 0..N.div_ceil(merged) {
            let (first, second) = (vectors[2 * i], vectors[2 * i + usize::from(N >= merged)]);
            let (re, im) = (first.re.deinterleave(second.re), first.im.deinterleave(second.im));
            vectors[i] = Lanes { re: re.0 + re.1, im: im.0 + im.1 };
        }
    }
    vectors
}

/// Aᴴ, into columns of `out` that lie `stride` apart.
pub fn write_adjoint<T: Element>(a: Columns<T>, out: &mut [T], stride: usize) {
    vectorized!(simd => write_adjoint_in(simd, a, out, stride))
}

#[inline(always)]
fn write_adjoint_in<S: Simd, T: Element>(simd: S, a: Columns<T>, out: &mut [T], stride: usize) {
    let (lanes, count) = (Lanes::<S, T>::LEN, a.count());
    if a.rows < lanes || count < lanes {
        for j in 0..count {
            a.column(j).iter().enumerate().for_each(|(row, entry)| out[row * stride + j] = entry.conjugate());
        }
        return;
    }
    for first in starts(count, lanes) {
        for row in starts(a.rows, lanes) {
            let zero = Lanes::<S, T>::zero(simd).re;
            let (mut re, mut im) = ([zero; WIDEST], [zero; WIDEST]);
            for j in 0..lanes {
                let entries = Lanes::load(simd, &a.data[(first + j) * a.stride + row..]).conjugate();
                (re[j], im[j]) = (entries.re, entries.im);
            }
            let (re, im) = (transposed(re), transposed(im));
            for i in 0..lanes {
                Lanes::<S, T> { re: re[i], im: im[i] }.store(&mut out[(row + i) * stride + first..]);
            }
        }
    }
}
