//! Linear combinations of columns.

use fearless_simd::Simd;

use super::vector::Columns;
use super::{Element, Lanes, sums, vectorized};

/// `out` += Σ `weights[i]`·(column `which[i]`), or column `i` if `which` is `None`.
pub fn add_combination<T: Element>(out: &mut [T], a: Columns<T>, which: Option<&[usize]>, weights: &[T]) {
    if weights.len() > sums::BLOCK {
        return add_long_combination(out, a, which, weights);
    }
    vectorized!(simd => add_combination_in(simd, out, a, which, weights))
}

#[cold]
fn add_long_combination<T: Element>(out: &mut [T], a: Columns<T>, which: Option<&[usize]>, weights: &[T]) {
    sums::by_blocks(weights.len(), out, |terms, out| {
        if terms.start > 0 {
            out.fill(T::zero());
        }
        match which {
            Some(which) => add_combination(out, a, Some(&which[terms.clone()]), &weights[terms]),
            None => {
                add_combination(out, Columns { data: &a.data[terms.start * a.stride..], ..a }, None, &weights[terms])
            }
        }
    });
}

#[inline(always)]
fn add_combination_in<S: Simd, T: Element>(
    simd: S,
    out: &mut [T],
    a: Columns<T>,
    which: Option<&[usize]>,
    weights: &[T],
) {
    let (len, lanes) = (out.len(), Lanes::<S, T>::LEN);
    let start = |i: usize| which.map_or(i, |which| which[i]) * a.stride;
    if len < lanes {
        for (i, &weight) in weights.iter().enumerate() {
            out.iter_mut().zip(&a.data[start(i)..]).for_each(|(out, &a)| *out += weight * a);
        }
        return;
    }
    // A few columns at a time: the prefetcher follows only so many streams.
    let group = if len * size_of::<T>() > 2048 { 8 } else { 16 };
    let mut starts = [0; 16];
    for (index, weights) in weights.chunks(group).enumerate() {
        let starts = &mut starts[..weights.len()];
        starts.iter_mut().enumerate().for_each(|(i, at)| *at = start(index * group + i));
        let terms = Terms { data: a.data, starts, weights };
        // The last vector overlaps its neighbour, so it is summed before anything is stored.
        let tail = if len % lanes == 0 { None } else { Some(terms.sum::<S, 1>(simd, out, len - lanes)) };
        let mut at = 0;
        if !T::COMPLEX {
            at = terms.add_strips::<S, 8>(simd, out, at);
        }
        at = terms.add_strips::<S, 4>(simd, out, at);
        at = terms.add_strips::<S, 2>(simd, out, at);
        terms.add_strips::<S, 1>(simd, out, at);
        if let Some([tail]) = tail {
            tail.store(&mut out[len - lanes..]);
        }
    }
}

struct Terms<'a, T> {
    data: &'a [T],
    starts: &'a [usize],
    weights: &'a [T],
}

impl<T: Element> Terms<'_, T> {
    #[inline(always)]
    fn sum<S: Simd, const N: usize>(&self, simd: S, out: &[T], at: usize) -> [Lanes<S, T>; N] {
        let lanes = Lanes::<S, T>::LEN;
        let mut sums = [Lanes::zero(simd); N];
        for (sum, out) in sums.iter_mut().zip(out[at..][..N * lanes].chunks_exact(lanes)) {
            *sum = Lanes::load(simd, out);
        }
        for (&start, &weight) in self.starts.iter().zip(self.weights) {
            let (strip, weight) = (&self.data[start + at..][..N * lanes], Lanes::splat(simd, weight));
            for (sum, strip) in sums.iter_mut().zip(strip.chunks_exact(lanes)) {
                *sum = sum.add_product(Lanes::load(simd, strip), weight);
            }
        }
        sums
    }

    #[inline(always)]
    fn add_strips<S: Simd, const N: usize>(&self, simd: S, out: &mut [T], mut at: usize) -> usize {
        let lanes = Lanes::<S, T>::LEN;
        while at + N * lanes <= out.len() {
            let sums = self.sum::<S, N>(simd, out, at);
            for (sum, out) in sums.into_iter().zip(out[at..][..N * lanes].chunks_exact_mut(lanes)) {
                sum.store(out);
            }
            at += N * lanes;
        }
        at
    }
}
