//! MMP and ORMP in inner products: Gram-Schmidt on G = AᴴA and α = Aᴴb, with no vector of length m.
//!
//! | step | equations | home |
//! |---|---|---|
//! | score the atoms, and pick the best | 5, 9 | [`tile::Tile::score`], [`path::Path::extend`] |
//! | orthogonalize it to the earlier picks | 6, 10 | [`tile::Tile::project`] |
//! | take it out of the atoms and the residual | 7, 8, 11 | [`candidates::Candidates::absorb`] |
//!
//! This form squares the condition number, and ‖b‖² − Σ|z|² loses half its digits. The residual is
//! therefore measured on explicit vectors whenever the estimate is not good enough, and a signal
//! that needs nearly dependent atoms is declined.

mod candidates;
mod drafts;
mod joint;
mod path;
mod search;
mod settle;
mod single;
mod tile;

use std::ops::Range;

use self::path::{Precision, State};
use self::search::{Products, Search};
use self::settle::Settler;
use super::Rule;
use crate::kernel::{Buffer, Element};
use crate::plan::Machine;
use crate::plan::pursuit::{LIKELY_SHARE_ON_DEMAND, interleaved, under_way};
use crate::problem::{Block, Emit};
use crate::tables::Gram;
use crate::{Error, Fit, Problem, Scalar};

/// Solves a problem that inner products cannot.
type Explicit<'a, T> = &'a dyn Fn(&Problem<T>) -> Result<Fit<T>, Error>;

/// Solves a block in inner products, if its plan says so, and hands the rest to `explicit`.
pub fn solve_block<T: Scalar>(block: &Block<T>, rule: Rule, explicit: Explicit<T>, emit: Emit<T>) -> Result<(), Error> {
    if const { T::EPS < T::Single::EPS } && block.plan.single {
        return single::solve_block(block, rule, explicit, emit);
    }
    let Some(correlations) = block.correlations else { return block.solve_each(explicit, emit) };
    block.scratch.lend(|(pursuit, scratch): &mut (Pursuit<T, T>, Buffer<T>)| {
        let mut compute = |picks: &[(usize, usize)], out: &mut [T]| block.gram_columns(picks, scratch, out);
        let mut task = Task { block, rule, correlations, gram: block.gram, compute: &mut compute };
        pursuit.run(&mut task, 0..block.goals.len(), &mut |index, fit, is_solved| {
            if !is_solved {
                *fit = explicit(&block.problem(index))?;
            }
            emit(index, fit);
            Ok(())
        })
    })
}

/// Writes the padded column of G for each (goal, atom).
type Compute<'a, L> = &'a mut dyn FnMut(&[(usize, usize)], &mut [L]);
/// Receives each goal's fit and true, or false if it is declined.
type Finish<'a, T> = &'a mut dyn FnMut(usize, &mut Fit<T>, bool) -> Result<(), Error>;

/// A block of problems in `T`, with their inner products in `L`: the same type, or its single precision.
struct Task<'a, T: Scalar, L: Element> {
    block: &'a Block<'a, T>,
    rule: Rule,
    /// AᴴB, as padded columns.
    correlations: &'a [L],
    gram: Option<Gram<'a, L>>,
    compute: Compute<'a, L>,
}

#[derive(Default)]
struct Pursuit<T: Scalar, L: Element> {
    searches: Vec<Search<L>>,
    fits: Vec<Fit<T>>,
    /// Each (goal, atom) whose column of G no table holds, and those columns.
    wanted: Vec<(usize, usize)>,
    computed: Buffer<L>,
    settler: Settler<T, L>,
}

impl<T: Scalar, L: Element> Pursuit<T, L> {
    /// Solves some of the block's goals, a few at a time, and finishes them in order.
    fn run(&mut self, task: &mut Task<T, L>, goals: Range<usize>, finish: Finish<T>) -> Result<(), Error> {
        let (block, row) = (task.block, task.block.stride() * size_of::<L>());
        let (together, drafts_from) = (under_way(block.plan.source, row), Machine::this().drafts_from(row));
        if self.searches.len() < together.min(goals.len()) {
            self.searches.resize_with(together.min(goals.len()), Search::default);
            self.fits.resize_with(self.searches.len(), Fit::default);
        }
        for first in goals.clone().step_by(together) {
            let count = together.min(goals.end - first);
            for (index, search) in (first..).zip(&mut self.searches[..count]) {
                let goal = &block.goals[index];
                let precision = if L::EPS > T::EPS { Precision::single(goal) } else { Precision::own::<T>(goal) };
                (search.goal, search.computed_at) = (index, None);
                search.path.start(goal, task.rule, precision);
            }
            loop {
                self.search(task, count, drafts_from)?;
                if self.settle(block, count) {
                    break;
                }
            }
            for (search, fit) in self.searches[..count].iter().zip(&mut self.fits) {
                finish(search.goal, fit, search.path.state == State::Done)?;
            }
        }
        Ok(())
    }

    /// Runs the first `count` searches until each has paused.
    fn search(&mut self, task: &mut Task<T, L>, count: usize, drafts_from: usize) -> Result<(), Error> {
        let Task { block, correlations, gram, .. } = *task;
        loop {
            let products =
                Products { stride: block.stride(), correlations, gram, computed: &self.computed, drafts_from };
            for searches in self.searches[..count].chunks_mut(interleaved(block.stride() * size_of::<L>())) {
                search::advance(searches, &products, block.monitor)?;
            }
            let mut is_running = false;
            for search in &mut self.searches[..count] {
                if const { L::EPS > T::EPS }
                    && let State::CloseCall(bar) = search.path.state
                {
                    self.settler.rule_on_close_call(block, search, bar);
                }
                is_running |= search.path.state == State::Running;
            }
            if !is_running {
                return Ok(());
            }
            self.provide_columns(task, count);
        }
    }

    /// Computes, in one product, the columns of G for which the searches wait.
    fn provide_columns(&mut self, task: &mut Task<T, L>, count: usize) {
        let (stride, searches) = (task.block.stride(), &mut self.searches[..count]);
        let missing =
            |search: &Search<L>| search.pending().filter(|&atom| task.gram.and_then(|gram| gram.get(atom)).is_none());
        if let Some(Gram::OnDemand(table, atoms)) = task.gram {
            let mut likely = [None; 3];
            if let [lone] = &*searches
                && lone.path.len() + 2 < lone.path.checkpoint
                && Machine::this().guesses_columns(task.block.store.rows * size_of::<L>(), stride)
            {
                likely = lone.candidates.likely_picks(LIKELY_SHARE_ON_DEMAND, |_| true);
            }
            return table.fill(atoms, searches.iter().filter_map(missing).chain(likely.into_iter().flatten()));
        }
        self.wanted.clear();
        for search in searches {
            if let Some(atom) = missing(search) {
                search.computed_at = Some(self.wanted.len() * stride);
                self.wanted.push((search.goal, atom));
            }
        }
        if !self.wanted.is_empty() {
            (task.compute)(&self.wanted, self.computed.reuse(self.wanted.len() * stride));
        }
    }

    /// Checks each paused search, which then is done, is declined or goes on. True if none goes on.
    fn settle(&mut self, block: &Block<T>, count: usize) -> bool {
        let is_paused = |search: &Search<L>| matches!(search.path.state, State::Paused | State::Stalled);
        // Side by side, for the same reason as the steps.
        self.searches[..count].iter_mut().filter(|search| is_paused(search)).for_each(Search::solve);
        let mut is_over = true;
        for (search, fit) in self.searches[..count].iter_mut().zip(&mut self.fits).filter(|pair| is_paused(pair.0)) {
            search.path.state = self.settler.settle(block, search.goal, &mut search.path, fit);
            is_over &= matches!(search.path.state, State::Done | State::Declined);
        }
        is_over
    }
}
