//! The exact solver for one real signal: an active-set method on inner products.
//!
//! With its support S and signs s fixed, the Lasso is the linear system G·x = Aᵀb − λ·price·s on S.
//! An atom enters if its correlation exceeds λ·price, and one leaves when its coefficient reaches
//! zero on the way to the new solution. The objective falls at every step, so the method ends.
//! At λ = 0 with positive signs, it is Lawson and Hanson's.

use super::factor::InverseFactor;
use super::plan;
use super::scans;
use crate::Error;
use crate::kernel::{Best, Buffer, Real, refill, vector, vectorized};

/// The problem, for atoms that are known by their slots in a table of inner products.
pub struct Terms<'a, R, G> {
    /// Gives a padded column of the table.
    pub gram: G,
    /// Padded, and infinite for an atom that may not enter.
    pub prices: &'a [R],
    /// Empty if all are zero.
    pub ridges: &'a [R],
    pub non_negative: bool,
    pub level: f64,
    /// The rounding error of a correlation.
    pub noise: f64,
    /// An atom must explain more of the signal than this.
    pub negligible: f64,
}

impl<R: Real, G> Terms<'_, R, G> {
    #[inline]
    fn ridge(&self, slot: usize) -> R {
        self.ridges.get(slot).copied().unwrap_or_default()
    }

    #[inline]
    fn bar(&self, slot: usize) -> R {
        self.prices[slot] * R::narrow(self.level)
    }
}

#[derive(Default)]
pub struct ActiveSet<R: Real> {
    /// The members, with their coefficients and signs.
    pub slots: Vec<usize>,
    pub x: Vec<R>,
    signs: Vec<R>,
    /// The x that the correlations account for, and x less that.
    counted: Vec<R>,
    pending: Vec<R>,
    /// Aᵀr for the counted coefficients, padded.
    pub c: Buffer<R>,
    /// The sum of the squared changes of x that `c` has followed, and so of its rounding errors over ε².
    pub travel: f64,
    /// The least squared distance from the support at which an atom was tried.
    pub closest: f64,
    pub steps: usize,
    /// If this is set, each scan adds only the best atom, and notes by how much that lowers ‖r‖².
    pub picks: Option<Vec<(usize, f64)>>,
    factor: InverseFactor<R>,
    /// λ·price, but infinite for members and for atoms that were turned down.
    bars: Buffer<R>,
    violators: Vec<Best>,
    overlaps: Vec<R>,
    direction: Buffer<R>,
    inverse_column: Buffer<R>,
}

impl<R: Real> ActiveSet<R> {
    pub fn clear(&mut self) {
        self.slots.clear();
        [&mut self.x, &mut self.signs, &mut self.counted, &mut self.pending].into_iter().for_each(Vec::clear);
        self.factor.clear();
        (self.travel, self.closest, self.steps, self.picks) = (0.0, 1.0, 0, None);
    }

    /// Adds an atom with this coefficient, not yet counted, unless it depends on the members.
    pub fn adopt<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, slot: usize, x: R) {
        self.gather(terms, slot);
        let remaining = self.distance(terms, slot);
        if remaining > 1e3 * R::EPS {
            self.push(slot, x, R::narrow(x.wide().signum()), remaining);
        }
    }

    /// Adds the atom whose coordinates are in `direction`.
    fn push(&mut self, slot: usize, x: R, sign: R, remaining: f64) {
        self.factor.push(&self.direction, remaining);
        self.slots.push(slot);
        self.x.push(x);
        self.signs.push(sign);
        self.counted.push(R::zero());
        self.pending.push(x);
    }

    /// Minimizes over all slots; false if rounding errors keep it from ending.
    pub fn solve<'a>(
        &mut self,
        terms: &Terms<R, impl Fn(usize) -> &'a [R]>,
        checkpoint: impl Fn() -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let (len, mirror) = (self.c.len(), if terms.non_negative { R::one() } else { -R::one() });
        // The least positive level keeps an infinite price infinite.
        let (bars, level) = (self.bars.reuse(len), R::narrow(terms.level.max(R::FAINTEST.powf(2.5))));
        vectorized!(_ => bars.iter_mut().zip(terms.prices).for_each(|(bar, &price)| *bar = price * level));
        self.slots.iter().for_each(|&slot| bars[slot] = R::narrow(f64::INFINITY));
        let mut corrections = 0;
        for _ in 0..plan::most_passes(len) {
            checkpoint()?;
            self.count(terms);
            let mut violators = std::mem::take(&mut self.violators);
            let block = plan::block(len, if self.picks.is_some() { None } else { Some(self.slots.len()) });
            scans::violators(&self.c, &self.bars, mirror, block, terms.noise, &mut violators);
            violators.sort_by(|a, b| b.score.total_cmp(&a.score));
            let is_balanced = self.is_balanced(terms);
            if !is_balanced {
                self.rebalance(terms);
            }
            violators.iter().for_each(|&violator| self.enter(terms, violator));
            corrections = if violators.is_empty() && !is_balanced { corrections + 1 } else { 0 };
            self.violators = violators;
            if corrections > 8 || (self.violators.is_empty() && is_balanced && !self.drop_passengers(terms)) {
                return Ok(is_balanced);
            }
        }
        Ok(false)
    }

    /// A step of iterative refinement, for correlations that were just measured on the residual.
    pub fn refine<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) {
        self.counted.copy_from_slice(&self.x);
        self.pending.fill(R::zero());
        self.bars.reuse(self.c.len());
        self.is_balanced(terms);
        self.rebalance(terms);
        self.travel = 0.0;
    }

    /// Brings the correlations up to date.
    fn count<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) {
        for (slots, changes) in self.slots.chunks(4).zip(self.pending.chunks(4)) {
            let mut four = [((terms.gram)(slots[0]), R::zero()); 4];
            for (term, (&slot, &change)) in four.iter_mut().zip(slots.iter().zip(changes)) {
                *term = ((terms.gram)(slot), change);
            }
            if changes.iter().any(|change| *change != R::zero()) {
                scans::subtract(&mut self.c, four);
            }
        }
        self.travel += vector::energy(&self.pending);
        self.counted.copy_from_slice(&self.x);
        self.pending.fill(R::zero());
    }

    /// Writes to `overlaps` by how much each member misses its equation; true if that is rounding error.
    fn is_balanced<G>(&mut self, terms: &Terms<R, G>) -> bool {
        refill(&mut self.overlaps, self.factor.height(), R::zero());
        let (mut is_balanced, limit) = (true, R::narrow(terms.noise + 8.0 * R::EPS * vector::norm(&self.x)));
        for ((miss, &slot), (&x, &sign)) in
            self.overlaps.iter_mut().zip(&self.slots).zip(self.x.iter().zip(&self.signs))
        {
            *miss = self.c[slot] - terms.ridge(slot) * x - terms.bar(slot) * sign;
            is_balanced &= (*miss <= limit) & (-*miss <= limit);
        }
        is_balanced
    }

    /// Solves the members' equations again, after a change of λ or a build-up of rounding errors.
    fn rebalance<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) {
        self.factor.solve(&self.overlaps, &mut self.direction);
        let mut rest = 1.0;
        while let (length, Some(position)) = self.advance(1.0, rest) {
            rest -= length;
            self.remove(terms, position);
        }
    }

    /// Writes an atom's overlaps with the members, and returns its correlation with the present residual.
    #[inline]
    fn gather<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, slot: usize) -> f64 {
        let column = (terms.gram)(slot);
        self.overlaps.clear();
        self.overlaps.extend(self.slots.iter().map(|&member| column[member]));
        let correlation = self.c[slot] - vector::dot(&self.overlaps, &self.pending);
        self.overlaps.resize(self.factor.height(), R::zero());
        correlation.wide()
    }

    /// Turns the overlaps into the atom's coordinates, in `direction`, and returns its squared distance.
    #[inline]
    fn distance<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, slot: usize) -> f64 {
        let own = (terms.gram)(slot)[slot] + terms.ridge(slot);
        own.wide() - self.factor.solve(&self.overlaps, &mut self.direction)
    }

    /// Raises an atom's coefficient until its equation holds, while the members keep to theirs.
    fn enter<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, Best { index: slot, score }: Best) {
        let correlation = self.gather(terms, slot);
        let sign = if terms.non_negative || correlation > 0.0 { 1.0 } else { -1.0 };
        let mut excess = sign * correlation - terms.bar(slot).wide();
        // Those that entered since the scan may have done this atom's work.
        if excess < plan::STILL_WANTED * score {
            return;
        }
        let mut remaining = self.distance(terms, slot);
        self.bars[slot] = R::narrow(f64::INFINITY);
        self.steps += 1;
        // Both numbers are differences, whose errors grow with the atom's coordinates.
        let growth = 1.0 + vector::energy(&self.direction);
        let floor = 4.0 * R::EPS * growth;
        remaining = remaining.max(floor);
        let is_noise = remaining < 1e3 * floor && excess < terms.noise * growth.sqrt();
        if is_noise || excess <= terms.negligible * remaining.sqrt() {
            return;
        }
        if remaining <= floor && self.reach(-sign, excess / remaining).1.is_none() {
            self.closest = 0.0;
            return;
        }
        let (mut x, mut gain) = (0.0, 0.0);
        loop {
            let (length, blocker) = self.advance(-sign, excess.max(0.0) / remaining);
            gain += length * (2.0 * excess - length * remaining);
            (x, excess) = (x + length, excess - length * remaining);
            let Some(position) = blocker else { break };
            remaining += self.remove(terms, position);
        }
        self.picks.iter_mut().for_each(|picks| picks.push((slot, gain)));
        self.closest = self.closest.min(remaining);
        self.push(slot, R::narrow(sign * x), R::narrow(sign), remaining);
    }

    /// How far x can move along `sense`·`direction`, up to `most`, and the member that then reaches zero.
    #[inline]
    fn reach(&self, sense: f64, most: f64) -> (f64, Option<usize>) {
        let (length, blocker) =
            scans::first_to_leave(&self.x, &self.signs, &self.direction, R::narrow(sense), R::narrow(most));
        (length.wide(), blocker)
    }

    /// Moves as far as [`Self::reach`] says.
    #[inline]
    fn advance(&mut self, sense: f64, most: f64) -> (f64, Option<usize>) {
        let (length, blocker) = self.reach(sense, most);
        let step = R::narrow(sense * length);
        let (rows, rates) = (self.x.iter_mut().zip(&mut self.pending), self.counted.iter().zip(self.direction.iter()));
        vectorized!(_ => for ((x, pending), (&counted, &rate)) in rows.zip(rates) {
            *x += step * rate;
            *pending = *x - counted;
        });
        (length, blocker)
    }

    /// Drops a member, and turns `direction` = G⁻¹g into the same for the others. Returns the fall in gᵀG⁻¹g.
    fn remove<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, position: usize) -> f64 {
        self.factor.swap_remove(position, &mut self.inverse_column);
        let (rate, slot) = (self.direction[position], self.slots.swap_remove(position));
        let [counted, ..] =
            [&mut self.counted, &mut self.x, &mut self.signs, &mut self.pending].map(|row| row.swap_remove(position));
        let ratio = rate / self.inverse_column[position];
        vector::add_scaled(&mut self.direction[..self.inverse_column.len()], -ratio, &self.inverse_column);
        self.direction[position] = self.direction[self.slots.len()];
        vector::add_scaled(&mut self.c, counted, (terms.gram)(slot));
        self.bars[slot] = terms.bar(slot);
        self.steps += 1;
        (rate * ratio).wide()
    }

    /// Drops the members that explain only rounding error; false if there are none.
    fn drop_passengers<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) -> bool {
        let (len, suspect) = (self.slots.len(), terms.negligible / R::EPS.sqrt());
        for position in (0..len).rev() {
            let (slot, x, sign) = (self.slots[position], self.x[position], self.signs[position]);
            let height = (x * sign).wide();
            if height <= suspect && height <= terms.negligible * self.factor.diagonal(position).sqrt() {
                // The others take over its share, so that their equations still hold.
                self.direction.filled(self.factor.height(), R::zero())[position] = x;
                self.remove(terms, position);
                self.advance(1.0, 1.0);
                self.bars[slot] = R::narrow(f64::INFINITY);
            }
        }
        self.slots.len() < len
    }

    /// How fast each member's coefficient grows as λ falls, and how far λ can fall before one is zero.
    pub fn tangent(&mut self, prices: &[R]) -> (&[R], f64) {
        refill(&mut self.overlaps, self.factor.height(), R::zero());
        let members = self.slots.iter().zip(&self.signs);
        self.overlaps.iter_mut().zip(members).for_each(|(out, (&slot, &sign))| *out = sign * prices[slot]);
        self.factor.solve(&self.overlaps, &mut self.direction);
        (&self.direction[..self.slots.len()], self.reach(1.0, f64::INFINITY).0)
    }
}
