//! Repairs a pursuit where it can have gone wrong: in *knots* of picks that resemble each other.
//!
//! Each knot, with the atoms that resemble its picks, is a small dense problem for a stronger
//! selector. One price per atom holds along the whole signal, and decides which answers are kept.

use std::collections::{BTreeMap, BTreeSet};

use nalgebra::DMatrix;

use super::columns::column;
use super::piece::Piece;
use super::pursuit::Pursuit;
use crate::dictionary::{Atoms, Groups, Store};
use crate::fit::Fit;
use crate::kernel::Element;
use crate::kernel::scaling::make_safe;
use crate::problem::{Goal, Shape};
use crate::{Error, Problem, Scalar, Stop};

/// Atoms resemble each other if their product is at least this.
const RESEMBLANCE: f64 = 0.05;
/// A pick starts a knot if the others span this share of it.
const ENTANGLED: f64 = 0.02;
/// The most picks in a knot. A longer chain is taken in overlapping parts.
const MAX_PICKS: usize = 16;
/// The most candidates that are offered in their place.
const MAX_OFFERED: usize = 128;
const MAX_ROUNDS: usize = 4;

pub type Solver<'a, T> = &'a mut dyn FnMut(&Problem<T>) -> Result<Fit<T>, Error>;

impl<T: Scalar> Pursuit<'_, T> {
    /// Improves on the `fit` that was just run.
    pub fn untie(&mut self, problem: &Problem<T>, mut fit: Fit<T>, solve: Solver<T>) -> Result<Fit<T>, Error> {
        let (mut tried, mut tried_at) = (BTreeSet::new(), 0.0);
        for _ in 0..MAX_ROUNDS {
            // What the stop has just refused to pay for is the price of an atom.
            let rounding = problem.goal.rounding(fit.support.len(), 0.0);
            let price = self.next_gain(problem).max(problem.goal.min_gain).max(rounding * rounding);
            if !(0.25 * tried_at..4.0 * tried_at).contains(&price) {
                (tried, tried_at) = (BTreeSet::new(), price);
            }
            let (mut covered, mut changed) = (BTreeSet::<usize>::new(), false);
            let entangled =
                self.support.slots.iter().filter(|(_, slot)| self.support.members[**slot].inflation > 1.0 + ENTANGLED);
            for seed in problem.candidates_of(&entangled.map(|(&atom, _)| atom).collect::<Vec<_>>()) {
                if covered.contains(&seed) || self.slots(problem, seed).is_empty() {
                    continue;
                }
                problem.checkpoint()?;
                let (mut picks, offered) = self.knot(problem, seed);
                covered.extend(picks.iter().take(if picks.len() < MAX_PICKS { MAX_PICKS } else { MAX_PICKS / 2 }));
                picks.sort_unstable();
                if tried.insert(picks.clone()) {
                    let proposed = self.propose(problem, &picks, &offered, price, solve)?;
                    if proposed != picks && self.exchange(problem, &picks, &proposed, price) {
                        changed = true;
                        tried.insert(proposed);
                    }
                }
            }
            if !changed {
                break;
            }
            let next = self.rerun(problem)?;
            if !is_better(problem, &next, &fit, price) {
                break;
            }
            fit = next;
        }
        Ok(fit)
    }

    /// The picks that resemblance links to `seed`, nearest first, and the candidates that resemble them.
    fn knot(&mut self, problem: &Problem<T>, seed: usize) -> (Vec<usize>, Vec<usize>) {
        let (mut picks, mut likeness, mut done) = (vec![seed], BTreeMap::new(), 0);
        while let Some(&pick) = picks.get(done) {
            for slot in self.slots(problem, pick) {
                let correlator = &mut self.scores.correlator;
                let touched = correlator.correlate(&self.support.members[slot].column, 1.0);
                let products = touched.into_iter().flatten().map(|atom| (atom, correlator.products[atom].power()));
                for (atom, power) in products.filter(|(_, power)| *power >= RESEMBLANCE.powi(2)) {
                    let candidate = problem.candidate_of(atom);
                    likeness.entry(candidate).and_modify(|most| *most = power.max(*most)).or_insert(power);
                    if picks.len() < MAX_PICKS && self.support.slots.contains_key(&atom) && !picks.contains(&candidate)
                    {
                        picks.push(candidate);
                    }
                }
            }
            done += 1;
        }
        let mut offered: Vec<usize> = likeness.keys().copied().collect();
        offered.retain(|candidate| picks.contains(candidate) || self.slots(problem, *candidate).is_empty());
        offered.sort_by(|a, b| likeness[b].total_cmp(&likeness[a]));
        offered.truncate(MAX_OFFERED);
        offered.sort_unstable();
        (picks, offered)
    }

    /// The candidates with which `solve` explains the residual and the `picks`' part of the fit.
    fn propose(
        &self,
        problem: &Problem<T>,
        picks: &[usize],
        offered: &[usize],
        price: f64,
        solve: Solver<T>,
    ) -> Result<Vec<usize>, Error> {
        let atoms: Vec<usize> = offered.iter().flat_map(|candidate| problem.members(candidate)).copied().collect();
        let columns: Vec<_> = atoms.iter().map(|&atom| column(problem.atoms, atom)).collect();
        // Rows that every atom nearly misses add only noise.
        let heard = |column: &Piece<T::Wide>| {
            column.rows().filter(|&row| column.at(row).power() > 1e-6 / column.values.len() as f64).collect::<Vec<_>>()
        };
        let mut rows: Vec<usize> = columns.iter().flat_map(heard).collect();
        rows.sort();
        rows.dedup();
        let store =
            Store::from_matrix(DMatrix::from_fn(rows.len(), atoms.len(), |row, at| columns[at].at(rows[row]).cast()))?;

        let freed: Vec<_> =
            picks.iter().flat_map(|&pick| self.slots(problem, pick)).map(|slot| &self.support.members[slot]).collect();
        let mut signals: Vec<T> = Vec::new();
        for (signal, residual) in self.support.residuals.iter().enumerate() {
            let sample = |row| {
                freed.iter().fold(residual.at(row), |sum, one| sum + one.coefficients[signal] * one.column.at(row))
            };
            signals.extend(rows.iter().map(|&row| sample(row).cast::<T>()));
        }
        let Some(scaled) = make_safe(&mut signals).ok().filter(|scaled| scaled.norm > 0.0) else {
            return Ok(Vec::new());
        };
        let shape = Shape { rows: rows.len(), atoms: atoms.len(), signals: problem.goal.shape.signals };
        let misfit: f64 =
            self.support.residuals.iter().flat_map(|residual| rows.iter().map(|&row| residual.at(row).power())).sum();
        // The sparsest fit that is about as good.
        let stop = Stop::Tol((misfit + price).sqrt());
        let goal = Goal { choices: offered.len(), copies: problem.goal.copies, ..Goal::new::<T>(stop, shape, scaled) };
        let groups =
            problem.groups.map(|groups| Groups::new(&atoms.iter().map(|&atom| groups.of(atom)).collect::<Vec<_>>()));
        let (gram, screen, correlations) = (None, None, None);
        let knot = Problem {
            atoms: Atoms::whole(&store),
            groups: groups.as_ref(),
            gram,
            screen,
            signals: &signals,
            correlations,
            goal,
            ..*problem
        };
        Ok(problem.candidates_of(&solve(&knot)?.support.iter().map(|&at| atoms[at]).collect::<Vec<_>>()))
    }

    /// Puts `new` in the place of `old`, if that lowers ‖r‖² + price·count.
    fn exchange(&mut self, problem: &Problem<T>, old: &[usize], new: &[usize], price: f64) -> bool {
        let mut replace = |old: &[usize], new: &[usize]| {
            let count = self.count as f64;
            let mut changes: Vec<_> = old.iter().flat_map(|&candidate| self.leave(problem, candidate)).collect();
            changes.extend(new.iter().flat_map(|&candidate| self.enter(problem, candidate)));
            changes.iter().map(|change| change.gain).sum::<f64>() + price * (count - self.count as f64)
        };
        let only = |these: &[usize], those: &[usize]| {
            these.iter().copied().filter(|one| !those.contains(one)).collect::<Vec<_>>()
        };
        let (old, new) = (only(old, new), only(new, old));
        let pays = replace(&old, &new) > 0.0;
        if !pays {
            replace(&new, &old);
        }
        pays
    }
}

/// Whether the stop prefers `new` to `old`.
fn is_better<T: Scalar>(problem: &Problem<T>, new: &Fit<T>, old: &Fit<T>, price: f64) -> bool {
    let price = if problem.goal.auto { price } else { problem.goal.min_gain };
    let rank = |fit: &Fit<T>| {
        let count = problem.count(&fit.support);
        (if problem.is_met(fit) { count } else { usize::MAX }, fit.residual.powi(2) + price * count as f64)
    };
    rank(new) < rank(old)
}
