//! The search for large matrices: bound every score from a one-byte copy, which is several times
//! faster to read, and compute exactly only the scores whose bound can win.

mod bounds;
mod estimates;

use self::bounds::Bounds;
use self::estimates::Estimates;
use super::Rule;
use crate::Scalar;
use crate::dictionary::Atoms;
use crate::kernel::quantized::Quantized;
use crate::kernel::{Best, Buffer, Real, scores, vector};
use crate::linalg::is_dependent;
use crate::plan::pursuit::SCREEN_BLOCK;
use crate::problem::Basis;

/// The bounds were too loose to save anything, as among very similar atoms.
pub struct Inconclusive;

#[derive(Default)]
pub struct Screened<T: Scalar> {
    estimates: Estimates<T>,
    /// A block's approximate products with the residual, then with the newest basis vector.
    products: Buffer<f32>,
    bounds: Bounds,
    /// How many basis vectors are accounted for.
    absorbed: usize,
    /// This step's best atom so far.
    best: Best,
    /// The products with whole vectors that this step has spent on exact scores.
    work: usize,
    atom: Buffer<T>,
}

impl<T: Scalar> Screened<T> {
    pub fn reset(&mut self, atoms: Atoms<T>, screen: &Quantized) {
        self.bounds.reset(atoms, screen);
        self.estimates.reset(atoms);
        self.absorbed = 0;
    }

    pub fn exclude(&mut self, atom: usize) {
        self.bounds.scales[atom] = 0.0;
    }

    /// The best atom for the basis's residual, if any correlates with it by more than rounding.
    pub fn best(
        &mut self,
        atoms: Atoms<T>,
        screen: &Quantized,
        rule: Rule,
        basis: &mut Basis<T>,
    ) -> Result<Option<usize>, Inconclusive> {
        let unabsorbed = if rule == Rule::Reduction { basis.len() - self.absorbed } else { 0 };
        if unabsorbed > 1 {
            return Err(Inconclusive);
        }
        self.estimates.aim(atoms, screen, basis, unabsorbed == 1, &mut self.bounds.scores);
        let [residual_error, basis_error] = self.estimates.errors;
        self.bounds.begin_step(residual_error, (unabsorbed == 1).then_some(basis_error));
        (self.absorbed, self.best, self.work) = (self.absorbed + unabsorbed, Best::default(), 0);

        for first in (0..atoms.stride()).step_by(SCREEN_BLOCK) {
            let block = first..atoms.stride().min(first + SCREEN_BLOCK);
            let products = self.products.resize((1 + unabsorbed) * T::PARTS * block.len());
            self.estimates.write(screen, block.clone(), products);
            // The favourite first, which leaves few others with a bound that can still win.
            let favourite = first + self.bounds.update::<T>(screen, rule, block.clone(), products);
            if self.bounds.scores[favourite] < self.needed() {
                continue;
            }
            self.try_atom(atoms, rule, basis, favourite)?;
            let mut from = first;
            while let Some(offset) =
                scores::first_within(&self.bounds.scores[from..block.end], self.needed()..=f32::INFINITY)
            {
                if from + offset != favourite {
                    self.try_atom(atoms, rule, basis, from + offset)?;
                }
                from += offset + 1;
            }
        }
        // The winner is no guess for the step after.
        self.bounds.scores[self.best.index] = 0.0;
        Ok((self.best.score > T::EPS.powi(2)).then_some(self.best.index))
    }

    /// The least bound with which an atom could beat the best.
    fn needed(&self) -> f32 {
        (self.best.score as f32 * 0.9999).max(f32::MIN_POSITIVE)
    }

    /// Scores an atom exactly.
    fn try_atom(&mut self, atoms: Atoms<T>, rule: Rule, basis: &mut Basis<T>, atom: usize) -> Result<(), Inconclusive> {
        atoms.write(atom, self.atom.reuse(atoms.rows()));
        let correlation = vector::dot(&self.atom, &basis.residual);
        let usable = rule != Rule::PositiveCorrelation || correlation.real().wide() > 0.0;
        let mut score = if usable { correlation.power() / basis.residual_norm.powi(2) } else { 0.0 };
        self.work += 2;
        let could_win = score > T::EPS.powi(2)
            && score >= 0.9999 * self.best.score * f64::from(self.bounds.shortest[atom % SCREEN_BLOCK]);
        if rule == Rule::Reduction && could_win {
            let remaining = basis.remaining(atoms, atom);
            score = if is_dependent::<T>(remaining) { 0.0 } else { score / remaining };
            self.work += basis.len();
        }
        // Atoms that are multiples of each other on the observed rows tie but for rounding, and the first wins.
        let tie = if atom < self.best.index { -64.0 * T::EPS } else { 64.0 * T::EPS };
        if score > self.best.score * (1.0 + tie) {
            self.best = Best { index: atom, score };
        }
        if self.work > atoms.count() + 4 * basis.len() { Err(Inconclusive) } else { Ok(()) }
    }
}
