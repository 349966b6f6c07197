//! The highest of many scores, of which few change at a time.

use std::ops::Range;

const BRANCHES: usize = 16;

/// The scores, and above them level upon level of maxima.
#[derive(Default)]
pub struct Peaks(Vec<Vec<f64>>);

impl Peaks {
    /// Makes room for this many scores, which must all be updated next.
    pub fn reset(&mut self, len: usize) {
        if self.0.first().is_none_or(|scores| scores.len() != len) {
            let lens = std::iter::successors(Some(len), |&len| (len > 1).then(|| len.div_ceil(BRANCHES)));
            self.0 = lens.map(|len| vec![0.0; len]).collect();
        }
    }

    pub fn update(&mut self, mut range: Range<usize>, score: impl Fn(usize) -> f64) {
        self.0[0][range.clone()].iter_mut().zip(range.clone()).for_each(|(out, index)| *out = score(index));
        for level in 1..self.0.len() {
            range = range.start / BRANCHES..range.end.div_ceil(BRANCHES);
            let (below, above) = self.0.split_at_mut(level);
            for (out, branches) in
                above[0][range.clone()].iter_mut().zip(below[level - 1].chunks(BRANCHES).skip(range.start))
            {
                *out = branches.iter().fold(0.0, |top, &score| if score > top { score } else { top });
            }
        }
    }

    /// The lowest index whose score is within this share of the highest, and that score.
    pub fn best(&self, tie: f64) -> (usize, f64) {
        let least = (1.0 - tie) * self.0[self.0.len() - 1][0];
        let index = self.0.iter().rev().fold(0, |parent, level| {
            BRANCHES * parent + level[BRANCHES * parent..].iter().position(|&score| score >= least).unwrap_or(0)
        });
        (index, self.0[0][index])
    }
}
