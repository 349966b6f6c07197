//! Sums that stay accurate at any length: plain within a block, and compensated from block to block.

use std::ops::Range;

use super::Element;

/// The most terms of a block in a matrix product.
pub const BLOCK: usize = 4096;

/// A running sum that keeps what each addition rounds away (Knuth's two-sum).
#[derive(Clone, Copy, Default)]
pub struct Sum<T> {
    rounded: T,
    lost: T,
}

impl<T: Element> Sum<T> {
    #[inline(always)]
    pub fn add(&mut self, term: T) {
        let rounded = self.rounded + term;
        let taken = rounded - self.rounded;
        self.lost += (self.rounded - (rounded - taken)) + (term - taken);
        self.rounded = rounded;
    }

    #[inline(always)]
    pub fn value(self) -> T {
        // After an overflow, what was lost is NaN.
        if self.lost.is_finite() { self.rounded + self.lost } else { self.rounded }
    }
}

/// Writes sums of this many terms. `write` gives those over a range of the terms, and is called
/// once for each block. Entries that it never writes stay as they are.
#[inline(always)]
pub fn by_blocks<T: Element>(terms: usize, out: &mut [T], mut write: impl FnMut(Range<usize>, &mut [T])) {
    write(0..if terms > BLOCK { BLOCK / 2 } else { terms }, out);
    if terms > BLOCK {
        add_later_blocks(terms, out, &mut write);
    }
}

#[cold]
fn add_later_blocks<T: Element>(terms: usize, out: &mut [T], write: &mut dyn FnMut(Range<usize>, &mut [T])) {
    let mut sums: Vec<Sum<T>> = out.iter().map(|&rounded| Sum { rounded, lost: T::zero() }).collect();
    let (mut block, mut first) = (vec![T::zero(); out.len()], BLOCK / 2);
    while first < terms {
        // The last block takes what is left, so that none is too short for a vector.
        let end = if terms - first > BLOCK { first + BLOCK / 2 } else { terms };
        write(first..end, &mut block);
        sums.iter_mut().zip(&block).for_each(|(sum, &term)| sum.add(term));
        first = end;
    }
    out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum.value());
}
