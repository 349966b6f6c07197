//! Local search: a support trades one or two of its candidates for others while the residual falls.
//!
//! Two close sources pull on each other's estimates, so neither may gain by moving alone.

use std::collections::HashMap;

use super::iterate::largest;
use super::shortlist::most_negative;
use crate::problem::Basis;
use crate::pursuit::{Pursuit, Rule};
use crate::{Error, Problem, Scalar};

/// Candidates are neighbours from this mean squared cosine on.
const CLOSE: f64 = 0.3;
const MOST_NEIGHBOURS: usize = 48;
/// In a trade of two, each tries this many of its neighbours.
const ALTERNATIVES: usize = 8;
/// A round moves at most this many candidates, and as many pairs.
const MOST_MOVED: usize = 8;
const MOST_ROUNDS: usize = 60;

/// Trades on one problem, whose goal must not stop a pursuit early.
pub struct Swaps<'a, T: Scalar> {
    problem: Problem<'a, T>,
    rule: Rule,
    /// Nearest first, with the candidate itself.
    neighbours: HashMap<usize, Vec<usize>>,
}

impl<'a, T: Scalar> Swaps<'a, T> {
    pub fn new(problem: Problem<'a, T>, rule: Rule) -> Self {
        Self { problem, rule, neighbours: HashMap::new() }
    }

    /// Whether the dictionary holds something close to this candidate.
    pub fn has_neighbours(&mut self, candidate: usize) -> bool {
        let problem = &self.problem;
        let find = || {
            let members = problem.members(&candidate);
            let mut atoms = vec![T::zero(); members.len() * problem.atoms.rows()];
            atoms.chunks_mut(problem.atoms.rows()).zip(members).for_each(|(out, &atom)| problem.atoms.write(atom, out));
            let overlaps = powers(problem, &atoms);
            let close =
                Vec::from_iter((0..overlaps.len()).filter(|&other| overlaps[other] > CLOSE * overlaps[candidate]));
            let nearest = largest(&Vec::from_iter(close.iter().map(|&other| overlaps[other])), MOST_NEIGHBOURS);
            nearest.into_iter().map(|position| close[position]).collect()
        };
        self.neighbours.entry(candidate).or_insert_with(find).len() > 1
    }

    /// Trades until nothing helps: among neighbours first, since that takes no product with A.
    pub fn settle(&mut self, pursuit: &mut Pursuit<T>) -> Result<(), Error> {
        for _ in 0..MOST_ROUNDS {
            self.problem.checkpoint()?;
            let (movable, mut moved) = (self.movable(&pursuit.basis), false);
            let mut alternatives = Vec::new();
            for &candidate in &movable {
                moved |= self.trade(pursuit, &[candidate], |pursuit| {
                    let ranked = self.rank(&mut pursuit.basis, &self.options(candidate));
                    ranked.iter().take(1).for_each(|&best| self.push(&mut pursuit.basis, best));
                    alternatives.push(Vec::from_iter(ranked.into_iter().take(ALTERNATIVES)));
                    Ok(())
                })?;
            }
            for (first, second) in self.pairs(&movable) {
                moved = moved
                    || self.trade(pursuit, &[movable[first], movable[second]], |pursuit| {
                        self.push_best_pair(
                            &mut pursuit.basis,
                            [first, second].map(|at| &alternatives[at][..]).concat(),
                        );
                        Ok(())
                    })?;
            }
            let count = self.problem.count(&pursuit.basis.support);
            for &candidate in &movable {
                moved = moved
                    || self
                        .trade(pursuit, &[candidate], |pursuit| pursuit.complete(&self.problem, self.rule, count))?;
            }
            if !moved {
                break;
            }
        }
        Ok(())
    }

    /// What a candidate may be traded for: in a small dictionary, anything.
    fn options(&self, candidate: usize) -> Vec<usize> {
        let all = self.problem.candidates();
        if all <= MOST_NEIGHBOURS { (0..all).collect() } else { self.neighbours[&candidate].clone() }
    }

    /// The candidates of the support that have options. Of many, those near which most residual lies.
    fn movable(&mut self, basis: &Basis<T>) -> Vec<usize> {
        let mut movable = self.problem.candidates_of(&basis.support);
        movable.retain(|&candidate| self.has_neighbours(candidate) || self.problem.candidates() <= MOST_NEIGHBOURS);
        if movable.len() <= MOST_MOVED {
            return movable;
        }
        let left = powers(&self.problem, &basis.residual);
        let nearby = |candidate| self.neighbours[candidate].iter().map(|&other| left[other]).fold(0.0, f64::max);
        largest(&Vec::from_iter(movable.iter().map(nearby)), MOST_MOVED).into_iter().map(|at| movable[at]).collect()
    }

    /// The positions of the pairs that overlap most.
    fn pairs(&self, movable: &[usize]) -> Vec<(usize, usize)> {
        let atoms: Vec<_> = movable.iter().filter_map(|&candidate| self.problem.atoms(&[candidate]).ok()).collect();
        let pairs = Vec::from_iter((0..atoms.len()).flat_map(|second| (0..second).map(move |first| (first, second))));
        let overlap =
            |&(first, second): &(usize, usize)| atoms[first].ad_mul(&atoms[second]).iter().map(|x| x.power()).sum();
        largest(&Vec::from_iter(pairs.iter().map(overlap)), MOST_MOVED).into_iter().map(|at| pairs[at]).collect()
    }

    /// Takes candidates `out` and lets `refill` put others in. Undoes that unless it helps.
    fn trade(
        &self,
        pursuit: &mut Pursuit<T>,
        out: &[usize],
        refill: impl FnOnce(&mut Pursuit<T>) -> Result<(), Error>,
    ) -> Result<bool, Error> {
        let (problem, before) = (&self.problem, pursuit.basis.residual_norm);
        let (mut kept, leaving): (Vec<usize>, Vec<usize>) =
            pursuit.basis.support.iter().partition(|&&atom| !out.contains(&problem.candidate_of(atom)));
        if leaving.is_empty() {
            return Ok(false);
        }
        pursuit.basis.replace(problem.atoms, &kept);
        refill(pursuit)?;
        let basis = &mut pursuit.basis;
        kept.extend(leaving);
        let helps = basis.residual_norm + problem.goal.rounding(0, 0.0) < before
            && basis.support.iter().any(|atom| !kept.contains(atom))
            && (self.rule != Rule::PositiveCorrelation || most_negative(basis).is_none());
        if !helps {
            basis.replace(problem.atoms, &kept);
        }
        Ok(helps)
    }

    fn push(&self, basis: &mut Basis<T>, candidate: usize) {
        basis.push_all(self.problem.atoms, self.problem.members(&candidate));
    }

    /// By how much a candidate would lower ‖r‖².
    fn gain(&self, basis: &mut Basis<T>, candidate: usize) -> f64 {
        let (atoms, len) = (self.problem.atoms, basis.len());
        let members = self.problem.members(&candidate);
        let Some((last, others)) =
            members.split_last().filter(|_| !basis.support.iter().any(|atom| members.contains(atom)))
        else {
            return 0.0;
        };
        let gain = basis.push_all(atoms, others) + basis.propose(atoms, *last).map_or(0.0, |last| last.gain.powi(2));
        basis.truncate(len);
        gain
    }

    /// The `options` by their gains, best first.
    fn rank(&self, basis: &mut Basis<T>, options: &[usize]) -> Vec<usize> {
        let gains = Vec::from_iter(options.iter().map(|&option| self.gain(basis, option)));
        largest(&gains, gains.len()).into_iter().filter(|&at| gains[at] > 0.0).map(|at| options[at]).collect()
    }

    /// Both may come from one neighbourhood, so that a candidate can split in two.
    fn push_best_pair(&self, basis: &mut Basis<T>, mut options: Vec<usize>) {
        options.sort_unstable();
        options.dedup();
        let (len, mut best, mut highest) = (basis.len(), None, 0.0);
        for (position, first) in options.iter().enumerate() {
            let own = basis.push_all(self.problem.atoms, self.problem.members(first));
            for &second in &options[..position] {
                let gain = own + self.gain(basis, second);
                if gain > highest {
                    (best, highest) = (Some([*first, second]), gain);
                }
            }
            basis.truncate(len);
        }
        best.into_iter().flatten().for_each(|candidate| self.push(basis, candidate));
    }
}

/// For each candidate, its atoms' squared correlations with the packed columns of `x`, summed.
fn powers<T: Scalar>(problem: &Problem<T>, x: &[T]) -> Vec<f64> {
    let powers = problem.atom_powers(x);
    let total = |candidate: usize| problem.members(&candidate).iter().map(|&atom| powers[atom]).sum();
    if problem.groups.is_some() { (0..problem.candidates()).map(total).collect() } else { powers }
}
