//! Vectors that are zero outside a few neighbouring rows.

use std::ops::Range;

use crate::kernel::{Element, vector};

#[derive(Clone, Default)]
pub struct Piece<W> {
    pub start: usize,
    pub values: Vec<W>,
}

impl<W: Element> Piece<W> {
    pub fn end(&self) -> usize {
        self.start + self.values.len()
    }

    pub fn rows(&self) -> Range<usize> {
        self.start..self.end()
    }

    pub fn at(&self, row: usize) -> W {
        self.values.get(row.wrapping_sub(self.start)).copied().unwrap_or_default()
    }

    /// selfᴴ·other.
    pub fn dot(&self, other: &Self) -> W {
        let (start, end) = (self.start.max(other.start), self.end().min(other.end()));
        if start >= end {
            return W::zero();
        }
        vector::dot(
            &self.values[start - self.start..end - self.start],
            &other.values[start - other.start..][..end - start],
        )
    }

    /// Adds weight·other, and grows as far as that takes.
    pub fn add(&mut self, weight: W, other: &Self) {
        if other.start < self.start {
            self.values.splice(..0, std::iter::repeat_n(W::zero(), self.start - other.start));
            self.start = other.start;
        }
        self.values.resize(self.end().max(other.end()) - self.start, W::zero());
        vector::add_scaled(&mut self.values[other.start - self.start..other.end() - self.start], weight, &other.values);
    }

    /// Cuts off the entries at both ends whose modulus is not above `floor`.
    pub fn trim(&mut self, floor: f64) {
        let counts = |value: &W| value.power() > floor * floor;
        self.values.truncate(self.values.iter().rposition(counts).map_or(0, |last| last + 1));
        let first = self.values.iter().position(counts).unwrap_or(0);
        self.values.drain(..first);
        self.start += first;
    }
}
