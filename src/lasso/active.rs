//! The exact solver for one real signal: an active-set method on inner products.
//!
//! With its support S and signs s fixed, the Lasso is the linear system G·x = Aᵀb − λ·price·s on S.
//! An atom enters if its correlation exceeds λ·price, and one leaves when its coefficient reaches
//! zero on the way to the new solution. The objective falls at every step, so the method ends.
//! At λ = 0 with positive signs, it is Lawson and Hanson's.

use super::factor::InverseFactor;
use super::scans;
use crate::Error;
use crate::kernel::{Best, Buffer, Real, refill, vector, vectorized};
use crate::plan::lasso as plan;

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

#[derive(Clone, Copy)]
pub struct Member<R> {
    pub slot: usize,
    pub x: R,
    /// The x that the correlations account for.
    pub counted: R,
    sign: R,
}

#[derive(Default)]
pub struct ActiveSet<R: Real> {
    pub members: Vec<Member<R>>,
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
        self.members.clear();
        self.factor.clear();
        (self.travel, self.closest, self.steps, self.picks) = (0.0, 1.0, 0, None);
    }

    /// Adds an atom with this coefficient, not yet counted, unless it depends on the members.
    pub fn adopt<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, slot: usize, x: R) {
        self.gather(terms, slot);
        let remaining = self.distance(terms, slot);
        if remaining > 1e3 * R::EPS {
            self.factor.push(&self.direction, remaining);
            self.members.push(Member { slot, x, counted: R::zero(), sign: R::narrow(x.wide().signum()) });
        }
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
        self.members.iter().for_each(|member| bars[member.slot] = R::narrow(f64::INFINITY));
        let mut corrections = 0;
        for _ in 0..plan::most_passes(len) {
            checkpoint()?;
            self.count(terms);
            let mut violators = std::mem::take(&mut self.violators);
            let block = plan::block(len, if self.picks.is_some() { 0 } else { self.members.len() });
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
        self.members.iter_mut().for_each(|member| member.counted = member.x);
        self.bars.reuse(self.c.len());
        self.is_balanced(terms);
        self.rebalance(terms);
        self.travel = 0.0;
    }

    /// Brings the correlations up to date.
    fn count<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) {
        for members in self.members.chunks_mut(4).filter(|four| four.iter().any(|member| member.x != member.counted)) {
            let mut four = [((terms.gram)(members[0].slot), R::zero()); 4];
            for (term, member) in four.iter_mut().zip(members) {
                *term = ((terms.gram)(member.slot), member.x - std::mem::replace(&mut member.counted, member.x));
                self.travel += term.1.power();
            }
            scans::subtract(&mut self.c, four);
        }
    }

    /// Writes to `overlaps` by how much each member misses its equation; true if that is rounding error.
    fn is_balanced<G>(&mut self, terms: &Terms<R, G>) -> bool {
        refill(&mut self.overlaps, self.factor.height(), R::zero());
        let (mut is_balanced, noise, resolution) = (true, R::narrow(terms.noise), R::narrow(8.0 * R::EPS));
        let mut size = R::zero();
        for (miss, &Member { slot, x, sign, .. }) in self.overlaps.iter_mut().zip(&self.members) {
            *miss = self.c[slot] - terms.ridge(slot) * x - terms.bar(slot) * sign;
            size += x * x;
        }
        let limit = (noise + resolution * size.sqrt()).powi(2);
        self.overlaps.iter().for_each(|&miss| is_balanced &= miss * miss <= limit);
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
        let (column, mut correlation) = ((terms.gram)(slot), self.c[slot]);
        refill(&mut self.overlaps, self.factor.height(), R::zero());
        for (overlap, member) in self.overlaps.iter_mut().zip(&self.members) {
            *overlap = column[member.slot];
            correlation -= *overlap * (member.x - member.counted);
        }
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
        self.factor.push(&self.direction, remaining);
        self.members.push(Member { slot, x: R::narrow(sign * x), counted: R::zero(), sign: R::narrow(sign) });
    }

    /// How far x can move along `sense`·`direction`, up to `most`, and the member that then reaches zero.
    #[inline]
    fn reach(&self, sense: f64, most: f64) -> (f64, Option<usize>) {
        let (sense, mut length, mut blocker) = (R::narrow(sense), R::narrow(most), None);
        for (position, (member, &rate)) in self.members.iter().zip(self.direction.iter()).enumerate() {
            let (height, fall) = (member.sign * member.x, -member.sign * sense * rate);
            if height < length * fall && fall > R::zero() {
                (length, blocker) = ((height / fall).max(R::zero()), Some(position));
            }
        }
        (length.wide(), blocker)
    }

    /// Moves as far as [`Self::reach`] says.
    #[inline]
    fn advance(&mut self, sense: f64, most: f64) -> (f64, Option<usize>) {
        let (length, blocker) = self.reach(sense, most);
        let step = R::narrow(sense * length);
        self.members.iter_mut().zip(self.direction.iter()).for_each(|(member, &rate)| member.x += step * rate);
        (length, blocker)
    }

    /// Drops a member, and turns `direction` = G⁻¹g into the same for the others. Returns the fall in gᵀG⁻¹g.
    fn remove<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>, position: usize) -> f64 {
        self.factor.swap_remove(position, &mut self.inverse_column);
        let (rate, member) = (self.direction[position], self.members.swap_remove(position));
        let ratio = rate / self.inverse_column[position];
        vector::add_scaled(&mut self.direction[..self.inverse_column.len()], -ratio, &self.inverse_column);
        self.direction[position] = self.direction[self.members.len()];
        vector::add_scaled(&mut self.c, member.counted, (terms.gram)(member.slot));
        self.bars[member.slot] = terms.bar(member.slot);
        self.steps += 1;
        (rate * ratio).wide()
    }

    /// Drops the members that explain only rounding error; false if there are none.
    fn drop_passengers<'a>(&mut self, terms: &Terms<R, impl Fn(usize) -> &'a [R]>) -> bool {
        let (len, suspect) = (self.members.len(), terms.negligible / R::EPS.sqrt());
        for position in (0..len).rev() {
            let Member { slot, x, sign, .. } = self.members[position];
            let height = (x * sign).wide();
            if height <= suspect && height <= terms.negligible * self.factor.diagonal(position).sqrt() {
                // The others take over its share, so that their equations still hold.
                self.direction.filled(self.factor.height(), R::zero())[position] = x;
                self.remove(terms, position);
                self.advance(1.0, 1.0);
                self.bars[slot] = R::narrow(f64::INFINITY);
            }
        }
        self.members.len() < len
    }

    /// How fast each member's coefficient grows as λ falls, and how far λ can fall before one is zero.
    pub fn tangent(&mut self, prices: &[R]) -> (&[R], f64) {
        refill(&mut self.overlaps, self.factor.height(), R::zero());
        self.overlaps.iter_mut().zip(&self.members).for_each(|(out, member)| *out = member.sign * prices[member.slot]);
        self.factor.solve(&self.overlaps, &mut self.direction);
        (&self.direction[..self.members.len()], self.reach(1.0, f64::INFINITY).0)
    }
}
