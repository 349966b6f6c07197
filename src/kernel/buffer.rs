//! Scratch storage that starts on a cache line.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use super::Element;

const CACHE_LINE: usize = 64;

/// Rounds a length up to two of the widest vectors, so that loops over it have no tail.
pub const fn padded(len: usize) -> usize {
    len.next_multiple_of(32)
}

/// Makes `values` hold `len` copies of `value`, reusing its allocation.
pub fn refill<V: Clone>(values: &mut Vec<V>, len: usize, value: V) {
    values.clear();
    values.resize(len, value);
}

thread_local!(static ALLOCATED: Cell<usize> = const { Cell::new(0) });

/// The bytes that this thread has taken for buffers so far, freed or not. It wraps around.
pub fn allocated_bytes() -> usize {
    ALLOCATED.get()
}

/// A slice aligned to a cache line: wide loads that straddle two lines cost double.
#[derive(Default)]
pub struct Buffer<T: Element> {
    parts: Vec<T::Part>,
    start: usize,
    len: usize,
}

impl<T: Element> Buffer<T> {
    pub fn zeros(len: usize) -> Self {
        let parts = vec![T::Part::default(); len * T::PARTS + CACHE_LINE / size_of::<T::Part>()];
        ALLOCATED.set(ALLOCATED.get().wrapping_add(size_of_val(&parts[..])));
        let start = parts.as_ptr().addr().wrapping_neg() % CACHE_LINE / size_of::<T::Part>();
        Self { parts, start, len }
    }

    fn holds(&self, len: usize) -> bool {
        self.start + len * T::PARTS <= self.parts.len()
    }

    /// Sets the length and leaves the contents unspecified.
    #[inline]
    pub fn reuse(&mut self, len: usize) -> &mut [T] {
        if !self.holds(len) {
            self.replace(len);
        }
        self.len = len;
        self
    }

    #[cold]
    fn replace(&mut self, len: usize) {
        *self = Self::zeros(len);
    }

    /// Sets the length and every entry.
    pub fn filled(&mut self, len: usize, value: T) -> &mut [T] {
        self.reuse(len).fill(value);
        self
    }

    /// Becomes a copy of `values`.
    pub fn assign(&mut self, values: &[T]) {
        self.reuse(values.len()).copy_from_slice(values);
    }

    /// Sets the length and keeps the contents; entries past the old length are unspecified.
    pub fn resize(&mut self, len: usize) -> &mut [T] {
        if !self.holds(len) {
            let mut grown = Self::zeros(len.max(2 * self.len));
            grown[..self.len].copy_from_slice(self);
            *self = grown;
        }
        self.len = len;
        self
    }
}

impl<T: Element> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.parts[self.start..self.start + self.len * T::PARTS])
    }
}

impl<T: Element> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.parts[self.start..self.start + self.len * T::PARTS])
    }
}
