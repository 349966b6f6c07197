//! Double-precision signals, searched in single precision at twice the speed.
//!
//! The picks are those of double precision. Each is checked against the bounds on its rounding
//! errors, and a close call is ruled on with explicit vectors. The coefficients are refined until
//! they have all their digits. A signal for which either fails is handed back.

use super::path::State;
use super::search::Search;
use super::settle::Settler;
use super::{Explicit, Pursuit, Rule, Task};
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Element, Real, vectorized};
use crate::plan::{Plan, Source};
use crate::problem::{Block, Emit};
use crate::{Error, Scalar};

/// A close call among more atoms than this is left to double precision.
const MOST_CONTENDERS: usize = 8;
/// Scores that agree to this share are a tie, which a ruling cannot decide.
const TIE: f64 = 1e-8;
/// An atom of which a mask leaves less than one part in so many is out of single precision's range.
const MOST_HIDDEN: f32 = 1e8;
/// If most of this many signals at the start of a block are handed back, so are the rest.
const TRIAL: usize = 24;

#[derive(Default)]
struct Workspace<T: Scalar> {
    pursuit: Pursuit<T, T::Single>,
    correlations: Buffer<T::Single>,
    /// For each mask, what takes the unit atoms to unit norm on its rows.
    ratios: Buffer<f32>,
    converted: Buffer<T::Single>,
    spread: Buffer<T>,
}

pub fn solve_block<T: Scalar>(block: &Block<T>, rule: Rule, explicit: Explicit<T>, emit: Emit<T>) -> Result<(), Error> {
    let (store, stride, count) = (block.store, block.stride(), block.goals.len());
    let copy = block.dense().single(&store.gains);
    let gram = copy.tables.gram_for(block.plan.source, &copy.gains, false, block.monitor)?;
    let multiply = |x: &[T::Single], out: &mut [T::Single]| {
        copy.tables.matrix.correlate_many(0, Columns::packed(x, store.rows), out);
    };
    block.scratch.lend(|Workspace { pursuit, correlations, ratios, converted, spread }: &mut Workspace<T>| {
        // The search sees each signal at unit norm.
        let convert = |columns: &[T], out: &mut [T::Single]| {
            let len = columns.len() / count;
            for ((column, out), goal) in columns.chunks(len).zip(out.chunks_mut(len)).zip(block.goals) {
                vector::write_converted(out, 1.0 / goal.norm, column);
            }
        };
        if let Some(known) = block.correlations {
            convert(known, correlations.reuse(known.len()));
        } else {
            convert(block.signals, converted.reuse(block.signals.len()));
            multiply(converted, correlations.reuse(count * stride));
        }
        for (mask, ratios) in block.masks.iter().zip(ratios.filled(block.masks.len() * stride, 0.0).chunks_mut(stride))
        {
            let factors = mask.gains(store).iter().zip(&store.norms);
            ratios.iter_mut().zip(factors).for_each(|(ratio, (gain, norm))| *ratio = (gain.wide() * norm) as f32);
        }
        if ratios.iter().fold(false, |any, &ratio| any | (ratio > MOST_HIDDEN)) {
            return hand_back(block, 0..count, rule, explicit, emit);
        }
        let mut compute = |picks: &[(usize, usize)], out: &mut [T::Single]| {
            let atoms = block.spread_atoms(picks, spread);
            vector::write_converted(converted.reuse(atoms.len()), 1.0, atoms);
            multiply(converted, out);
            let masked = picks.iter().filter_map(|pick| ratios.get(pick.0 * stride..(pick.0 + 1) * stride));
            vector::weigh_each(out.chunks_mut(stride).zip(masked));
        };

        let mut task = Task { block, rule, correlations, gram, compute: &mut compute };
        let (tried, mut declined) = (TRIAL.min(count), 0);
        for goals in [0..tried, tried..count].into_iter().filter(|goals| !goals.is_empty()) {
            if 2 * declined > tried {
                return hand_back(block, goals, rule, explicit, emit);
            }
            pursuit.run(&mut task, goals, &mut |index, fit, is_solved| {
                if is_solved {
                    emit(index, fit);
                    return Ok(());
                }
                declined += 1;
                hand_back(block, index..index + 1, rule, explicit, emit)
            })?;
        }
        Ok(())
    })
}

/// Solves some of the block's goals in double precision.
#[cold]
fn hand_back<T: Scalar>(
    block: &Block<T>,
    goals: std::ops::Range<usize>,
    rule: Rule,
    explicit: Explicit<T>,
    emit: Emit<T>,
) -> Result<(), Error> {
    let source = match block.plan.source {
        Source::WholeGram if block.plan.room_for_gram && goals.len() > 1 => Source::WholeGram,
        Source::WholeGram if block.plan.room_for_gram => Source::GramOnDemand,
        _ => Source::Matrix,
    };
    let gram = block.dense().tables.gram_for(source, &block.store.gains, false, block.monitor)?;
    let plan = Plan { source, single: false, ..block.plan };
    let (part, mut correlations) = (Block { plan, gram, ..block.part(goals.clone()) }, Buffer::default());
    part.correlate(&[], correlations.reuse(goals.len() * block.stride()));
    let part = Block { correlations: Some(&correlations), ..part };
    super::solve_block(&part, rule, explicit, &mut |index, fit| emit(goals.start + index, fit))
}

impl<T: Scalar, L: Element> Settler<T, L> {
    /// Picks the best of the atoms that score above the bar, by their scores in double precision.
    ///
    /// The search's R projects b and each atom off the support. What its errors leave lies along
    /// the support, and so enters α and d only squared.
    #[cold]
    pub fn rule_on_close_call(&mut self, block: &Block<T>, search: &mut Search<L>, bar: f64) {
        let (atoms, signal) = (block.atoms(search.goal), block.samples(search.goal));
        let Search { path, candidates, .. } = search;
        let mut contenders = Vec::new();
        vectorized!(simd => candidates.visit_above(simd, bar, |atom| contenders.push(atom)));
        path.state = State::Declined;
        if contenders.len() > MOST_CONTENDERS {
            return;
        }
        path.solve();
        let mut weights: Vec<T> = path.coefficients.iter().map(|x| x.cast::<T>().times(path.precision.unit)).collect();
        atoms.residual(signal, &path.support, &weights, &mut self.residual);

        let (mut best, mut highest, mut second) = (0, 0.0, 0.0_f64);
        for atom in contenders {
            candidates.column_of(atom, &mut path.coefficients);
            path.triangle.solve(&mut path.coefficients);
            weights.iter_mut().zip(&path.coefficients).for_each(|(weight, x)| *weight = x.cast());
            atoms.write(atom, self.atom.reuse(atoms.rows()));
            atoms.subtract(&path.support, &weights, &mut self.atom);
            let remaining = if path.rule() == Rule::Reduction { vector::energy(&self.atom) } else { 1.0 };
            let score = vector::dot(&self.atom, &self.residual).power() / remaining;
            (best, highest, second) =
                if score > highest { (atom, score, highest) } else { (best, highest, second.max(score)) };
        }
        if second < highest * (1.0 - TIE) {
            path.extend(candidates, best, true);
        }
    }
}
