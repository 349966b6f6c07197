//! The least-squares fit on a changing support of short atoms.
//!
//! Adding or removing atom a moves the residual along P⊥a, the part of a outside the span of the
//! others. That part ends at the first gap between the atoms, and where there is no gap it decays
//! exponentially. So it is found from a window of neighbours that grows until the rest is rounding.

use std::collections::BTreeMap;
use std::ops::Range;

use super::band::Band;
use super::piece::Piece;
use crate::kernel::{Element, vector};
use crate::linalg::is_dependent;

/// The normal equations square the growth of the coefficients, which must stay well under 1/ε.
const MAX_GROWTH: f64 = 2e6;
/// Corrections on one window, beyond which only rounding errors are left to chase.
const MAX_CORRECTIONS: usize = 5;

#[derive(Default)]
pub struct Member<W> {
    pub atom: usize,
    pub column: Piece<W>,
    /// One per signal.
    pub coefficients: Vec<W>,
    /// 1/‖P⊥a‖² beside all the others: its diagonal entry of G⁻¹.
    pub inflation: f64,
    /// Its products with the overlapping members that come before it in the order.
    products: Vec<W>,
}

impl<W: Element> Member<W> {
    /// By how much the squared residual would rise without it.
    pub fn worth(&self) -> f64 {
        vector::energy(&self.coefficients) / self.inflation
    }
}

/// A vector as a combination of members, plus a rest that is orthogonal to them all.
pub struct Projection<W> {
    /// Slots, each with its weight.
    pub weights: Vec<(usize, W)>,
    pub rest: Piece<W>,
    /// ‖rest‖².
    pub remaining: f64,
}

impl<W: Element> Projection<W> {
    /// The coefficients change by this many times the change in the residual.
    pub fn growth(&self) -> f64 {
        ((1.0 + self.weights.iter().map(|(_, weight)| weight.power()).sum::<f64>()) / self.remaining).sqrt()
    }

    /// Whether the atom is far enough from the members for coefficients of type `T`.
    pub fn is_sound<T: Element>(&self) -> bool {
        let growth = self.growth();
        growth <= MAX_GROWTH && !is_dependent::<T>(growth.powi(-2))
    }
}

/// What an atom's arrival (`sign` = 1) or departure (−1) did: each residual fell by sign·step·rest.
pub struct Change<W> {
    pub projection: Projection<W>,
    pub steps: Vec<W>,
    pub sign: f64,
    /// The fall in the squared residual norm.
    pub gain: f64,
}

#[derive(Default)]
pub struct Support<W> {
    /// By slot, in the order of their arrival. One that has left has no coefficients.
    pub members: Vec<Member<W>>,
    /// The slot of each atom.
    pub slots: BTreeMap<usize, usize>,
    /// One per signal.
    pub residuals: Vec<Piece<W>>,
    /// The squared residual norm, which rounding can make negative.
    pub energy: f64,
    /// The slots, by the end of their rows.
    order: BTreeMap<(usize, usize), usize>,
    longest: usize,
    /// Products under this share of a vector's norm count as zero.
    precision: f64,
    band: Band<W>,
}

impl<W: Element> Support<W> {
    /// For atoms that are known to the precision of `T`.
    pub fn new<T: Element>(signals: Vec<Piece<W>>) -> Self {
        let energy = signals.iter().map(|signal| vector::energy(&signal.values)).sum();
        Self { residuals: signals, energy, precision: (T::EPS / 4.0).max(1e-14), ..Self::default() }
    }

    pub fn present(&self) -> impl Iterator<Item = &Member<W>> {
        self.members.iter().filter(|member| !member.coefficients.is_empty())
    }

    fn ending_in(&self, ends: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        self.order.range((ends.start, 0)..(ends.end, 0)).map(|(_, &slot)| slot)
    }

    pub fn project(&mut self, column: Piece<W>) -> Projection<W> {
        let mut projection = self.split(column);
        projection.rest.trim(self.precision / 16.0 * projection.remaining.sqrt());
        projection
    }

    /// Solves the normal equations on a window, for as long as the rest leans on some member.
    fn split(&mut self, mut rest: Piece<W>) -> Projection<W> {
        let (mut window, mut weights) = (Vec::new(), Vec::new());
        let (mut reach, mut margin, mut corrections) = (None::<Range<usize>>, self.longest, 0);
        loop {
            let remaining = vector::energy(&rest.values);
            let leans =
                |slot: &usize| self.members[*slot].column.dot(&rest).power() > self.precision.powi(2) * remaining;
            let mut leaning = (self.ending_in(rest.start + 1..rest.end() + self.longest).filter(leans))
                .map(|slot| self.members[slot].column.end());
            let ends = leaning.next().map(|first| (first, leaning.next_back().unwrap_or(first)));
            drop(leaning);
            let Some((first, last)) = ends.filter(|_| corrections < MAX_CORRECTIONS) else {
                let weights = window.into_iter().zip(weights).filter(|(_, weight)| *weight != W::zero()).collect();
                return Projection { weights, rest, remaining };
            };
            if !reach.as_ref().is_some_and(|reach| reach.contains(&first) && reach.contains(&last)) {
                let old = reach.unwrap_or(first..last);
                let new = old.start.min(first.saturating_sub(margin))..old.end.max(last + margin + 1);
                weights.splice(..0, self.ending_in(new.start..old.start).map(|_| W::zero()));
                window = self.ending_in(new.clone()).collect();
                weights.resize(window.len(), W::zero());
                self.band.clear();
                for member in window.iter().map(|&slot| &self.members[slot]) {
                    self.band.push(&member.products, vector::energy(&member.column.values));
                }
                (reach, margin, corrections) = (Some(new), 4 * margin, 0);
            }
            let mut steps: Vec<W> = window.iter().map(|&slot| self.members[slot].column.dot(&rest)).collect();
            self.band.solve(&mut steps);
            vector::add_scaled(&mut weights, W::one(), &steps);
            for (&slot, &step) in window.iter().zip(&steps).filter(|(_, step)| **step != W::zero()) {
                rest.add(-step, &self.members[slot].column);
            }
            corrections += 1;
        }
    }

    /// A projected atom's least-squares coefficient for each signal.
    pub fn steps(&self, projection: &Projection<W>) -> Vec<W> {
        self.residuals.iter().map(|residual| projection.rest.dot(residual).times(1.0 / projection.remaining)).collect()
    }

    /// Adds a projected atom with these coefficients. The others keep their products with the residuals.
    pub fn insert(
        &mut self,
        atom: usize,
        column: Piece<W>,
        projection: Projection<W>,
        coefficients: Vec<W>,
    ) -> Change<W> {
        let inflation = 1.0 / projection.remaining;
        let change = self.shift(projection, coefficients.clone(), 1.0);
        let key = (column.end(), atom);
        let before = self.order.range((column.start + 1, 0)..key);
        let products = before.map(|(_, &slot)| self.members[slot].column.dot(&column)).collect();
        self.longest = self.longest.max(column.values.len());
        self.for_later(key, |later, at| later.products.insert(later.products.len() - at, column.dot(&later.column)));
        self.order.insert(key, self.members.len());
        self.slots.insert(atom, self.members.len());
        self.members.push(Member { atom, column, coefficients, inflation, products });
        change
    }

    /// Takes a member out and refits the others.
    pub fn remove(&mut self, slot: usize) -> Change<W> {
        let Member { atom, column, coefficients, .. } = std::mem::take(&mut self.members[slot]);
        self.members.pop_if(|last| last.coefficients.is_empty());
        let key = (column.end(), atom);
        self.order.remove(&key);
        self.slots.remove(&atom);
        self.for_later(key, |later, at| _ = later.products.remove(later.products.len() - 1 - at));
        let projection = self.project(column);
        self.shift(projection, coefficients, -1.0)
    }

    /// Visits the later members that overlap the one at `key`, each with the number between the two.
    fn for_later(&mut self, key: (usize, usize), mut visit: impl FnMut(&mut Member<W>, usize)) {
        for (between, (_, &slot)) in self.order.range(key..(key.0 + self.longest, usize::MAX)).enumerate() {
            if self.members[slot].column.start < key.0 {
                visit(&mut self.members[slot], between);
            }
        }
    }

    /// Lets a projected atom take over (`sign` = 1) or give back (−1) its part of the fit.
    fn shift(&mut self, projection: Projection<W>, steps: Vec<W>, sign: f64) -> Change<W> {
        for (residual, step) in self.residuals.iter_mut().zip(&steps) {
            residual.add(step.times(-sign), &projection.rest);
        }
        let gain = sign * vector::energy(&steps) * projection.remaining;
        self.energy -= gain;
        for &(slot, weight) in &projection.weights {
            let member = &mut self.members[slot];
            vector::add_scaled(&mut member.coefficients, weight.times(-sign), &steps);
            member.inflation = (member.inflation + sign * weight.power() / projection.remaining).max(1.0);
        }
        Change { projection, steps, sign, gain }
    }

    /// Measures the residual of these signals afresh, and refits what rounding has left in it.
    pub fn refit(&mut self, signals: Vec<Piece<W>>) {
        self.residuals.clear();
        self.energy = 0.0;
        for (signal, mut residual) in signals.into_iter().enumerate() {
            for member in self.order.values().map(|&slot| &self.members[slot]) {
                residual.add(-member.coefficients[signal], &member.column);
            }
            let Projection { weights, rest, remaining } = self.split(residual);
            weights.into_iter().for_each(|(slot, weight)| self.members[slot].coefficients[signal] += weight);
            self.residuals.push(rest);
            self.energy += remaining;
        }
    }
}
