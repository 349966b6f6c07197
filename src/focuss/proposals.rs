//! From likely atoms to entries of a shortlist: ORMP completes them, swaps improve them, and
//! backward elimination thins them out.

use std::collections::{HashMap, HashSet};

use super::shortlist::{Entry, Shortlist};
use super::swaps::Swaps;
use crate::kernel::vector;
use crate::problem::{Goal, Shape};
use crate::pursuit::{Pursuit, Rule};
use crate::{Error, Problem, Scalar};

/// The most supports that one call improves by swaps.
const MOST_POLISHED: usize = 24;

pub struct Proposals<'a, T: Scalar> {
    /// On which supports are judged.
    pub problem: Problem<'a, T>,
    /// On which they are proposed. It has no stop, so that elimination gets true atoms to keep in
    /// the place of false ones, and may have fewer signals.
    pub draft: Problem<'a, T>,
    rule: Rule,
    swaps: Swaps<'a, T>,
    pursuit: &'a mut Pursuit<T>,
    /// For the candidates of a support, the atoms that swaps and one more pick have made of it.
    polished: HashMap<Vec<usize>, Vec<usize>>,
}

impl<'a, T: Scalar> Proposals<'a, T> {
    /// `components`, if given, stand in for the signals.
    pub fn new(problem: &Problem<'a, T>, components: Option<&'a [T]>, rule: Rule, pursuit: &'a mut Pursuit<T>) -> Self {
        let (signals, shape) = (components.unwrap_or(problem.signals), problem.goal.shape);
        let (shape, norm) = (Shape { signals: signals.len() / shape.rows, ..shape }, vector::norm(signals));
        let goal = Goal { shape, norm, tolerance: None, min_gain: 0.0, ..problem.goal };
        let draft = Problem { signals, goal, correlations: None, ..*problem };
        Self { problem: *problem, draft, rule, swaps: Swaps::new(draft, rule), pursuit, polished: HashMap::new() }
    }

    /// The number of components, if they are fewer than the signals.
    pub fn rank(&self) -> Option<usize> {
        Some(self.draft.goal.shape.signals).filter(|&rank| rank < self.problem.goal.shape.signals)
    }

    /// How many candidates fill this many dimensions, within what a basis can hold.
    pub fn filling(&self, dimensions: usize) -> usize {
        let goal = &self.problem.goal;
        (dimensions.min(Pursuit::capacity(&self.problem)) * goal.choices / goal.shape.atoms).clamp(1, goal.choices)
    }

    /// Whether over a quarter of the entry's candidates have close neighbours.
    pub fn is_crowded(&mut self, entry: &Entry) -> bool {
        let candidates = self.problem.candidates_of(&entry.support).into_iter();
        4 * candidates.filter(|&candidate| self.swaps.has_neighbours(candidate)).count() > entry.count
    }

    pub fn is_convincing(&mut self, entry: &Entry) -> bool {
        entry.is_convincing(&self.problem, &mut self.pursuit.basis)
    }

    /// Extends the candidates `seeds` to `count` by the pursuit, and records that.
    pub fn propose(&mut self, seeds: &[usize], count: usize, list: &mut Shortlist) -> Result<(), Error> {
        let atoms = Vec::from_iter(seeds.iter().flat_map(|seed| self.problem.members(seed)).copied());
        self.fit(self.draft, &atoms);
        self.pursuit.complete(&self.draft, self.rule, count)?;
        if self.rank().is_some() {
            self.fit(self.problem, &self.pursuit.basis.support.clone());
        }
        list.record(&self.problem, &mut self.pursuit.basis);
        Ok(())
    }

    /// A pursuit on the components, and one more pick on the whole signals. True if that pick is of
    /// no use, so that the components have missed nothing.
    pub fn pursue_components(&mut self, list: &mut Shortlist) -> Result<bool, Error> {
        let count = self.filling(self.problem.goal.freedom / 2).min(2 * self.draft.goal.shape.signals + 6);
        self.propose(&[], count, list)?;
        let len = self.pursuit.basis.len();
        self.pursuit.complete(&self.problem, self.rule, count + 1)?;
        let picked = self.pursuit.basis.support.get(len).copied();
        list.record(&self.problem, &mut self.pursuit.basis);
        let chosen = list.choice(&self.problem.goal);
        Ok((1..count).contains(&chosen.count) && picked.is_none_or(|atom| !chosen.support.contains(&atom)))
    }

    /// Improves the supports around the chosen size, since a better one may change the choice.
    pub fn polish(&mut self, list: &mut Shortlist) -> Result<(), Error> {
        let (problem, goal, mut seen) = (self.problem, self.problem.goal, HashSet::new());
        while seen.len() < MOST_POLISHED {
            let chosen = list.choice(&goal);
            // Many supports of half as many atoms as samples reach a tolerance, and any with nearly as many.
            let is_common = goal.tolerance.is_some() && goal.shape.atoms > goal.freedom;
            let most = if is_common { goal.freedom / 2 } else { goal.freedom.saturating_sub(2) };
            if chosen.fit.dimensions > most || self.is_convincing(chosen) {
                break;
            }
            let sizes =
                [chosen.count, chosen.count.saturating_sub(1), chosen.count.saturating_sub(2), chosen.count + 1];
            let sizes = &sizes[..if self.is_crowded(chosen) { 4 } else { 1 }];
            let entries = sizes.iter().filter_map(|&size| list.get(size));
            let mut keyed = entries.map(|entry| (entry, problem.candidates_of(&entry.support)));
            let Some((entry, key)) = keyed.find(|(_, key)| seen.insert(key.clone())) else { break };
            if !self.polished.contains_key(&key) {
                self.fit(self.draft, &entry.support);
                self.swaps.settle(self.pursuit)?;
                let settled = problem.candidates_of(&self.pursuit.basis.support);
                self.pursuit.complete(&self.draft, self.rule, entry.count + 1)?;
                self.polished.extend([key.clone(), settled].map(|key| (key, self.pursuit.basis.support.clone())));
            }
            self.fit(problem, &self.polished[&key].clone());
            list.record(&problem, &mut self.pursuit.basis);
        }
        Ok(())
    }

    fn fit(&mut self, problem: Problem<T>, atoms: &[usize]) {
        self.pursuit.basis.reset(problem.signals, &problem.goal);
        self.pursuit.basis.push_all(problem.atoms, atoms);
    }
}
