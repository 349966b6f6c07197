//! MMP and ORMP in inner products: Gram-Schmidt on G = AᴴA and α = Aᴴb, with no vector of length m.
//!
//! This form squares the condition number, and ‖b‖² − Σ|z|² loses half its digits. The residual is
//! therefore measured on explicit vectors whenever the estimate is not good enough, and a signal
//! that needs nearly dependent atoms is declined.

mod joint;
mod leaders;
mod lookahead;
mod path;
mod settle;
mod table;
mod tile;

use fearless_simd::Simd;

use self::joint::Joint;
use self::lookahead::Lookahead;
use self::path::{Path, State};
use self::settle::{Outcome, Settler};
use self::table::Table;
use super::Rule;
use crate::Scalar;
use crate::dictionary::Gram;
use crate::fit::Fit;
use crate::kernel::matrix::FEW;
use crate::kernel::{Buffer, vectorized};
use crate::problem::Block;

/// The pursuit of one support.
#[derive(Default)]
struct Track<T: Scalar> {
    table: Table<T>,
    path: Path<T>,
}

impl<T: Scalar> Track<T> {
    /// The pick that the table has yet to absorb, if the pursuit goes on.
    #[inline(always)]
    fn newest(&self) -> Option<usize> {
        let pick = self.path.picks().get(self.table.absorbed).filter(|_| self.path.state == State::Running);
        pick.map(|pick| pick.atom)
    }
}

/// What the tracks use in turn.
#[derive(Default)]
struct Shared<T: Scalar> {
    lookahead: Lookahead<T>,
    joint: Joint<T>,
    /// If there is no table: each goal that needs a column of G with its atom, and those columns.
    wanted: Vec<(usize, usize)>,
    columns: Buffer<T>,
    scratch: Buffer<T>,
}

/// A block with what its pursuit needs to know.
pub struct Task<'a, T: Scalar> {
    pub block: Block<'a, T>,
    /// Aᴴb, as padded columns.
    pub correlations: &'a [T],
    pub rule: Rule,
}

#[derive(Default)]
pub struct GramPursuit<T: Scalar> {
    tracks: [Track<T>; FEW],
    shared: Shared<T>,
    settler: Settler<T>,
}

impl<T: Scalar> GramPursuit<T> {
    /// Calls `emit` for each goal in turn, with its fit and true, or with false if it is declined.
    pub fn run(&mut self, task: &Task<T>, fit: &mut Fit<T>, emit: &mut dyn FnMut(usize, &mut Fit<T>, bool)) {
        let block = &task.block;
        // Several signals take turns, to share the products that give their columns of G, or because
        // a step on few atoms mostly waits for its own results.
        let together = match (block.gram, block.stride() * size_of::<T>()) {
            (None | Some(Gram::OnDemand(..)), _) => FEW,
            (_, ..=256) => 8,
            (_, ..=1024) => 4,
            (_, ..=2048) => 2,
            _ => 1,
        };
        let mut first = 0;
        while first < block.goals.len() {
            let tracks = &mut self.tracks[..together.min(block.goals.len() - first)];
            tracks.iter_mut().zip(&block.goals[first..]).for_each(|(track, goal)| track.path.start(goal));
            pursue(task, first, tracks, &mut self.shared);
            for (index, track) in (first..).zip(tracks) {
                loop {
                    match self.settler.settle(block, index, &mut track.path, fit) {
                        Outcome::Resume => pursue(task, index, std::slice::from_mut(track), &mut self.shared),
                        outcome => break emit(index, fit, outcome == Outcome::Done),
                    }
                }
            }
            first += together;
        }
    }
}

/// Runs the tracks, which belong to the goals from `first` on, until each has paused, and solves
/// for their coefficients.
fn pursue<T: Scalar>(task: &Task<T>, first: usize, tracks: &mut [Track<T>], shared: &mut Shared<T>) {
    let joint = task.block.goals[first].shape.signals > 1;
    match (task.rule == Rule::Reduction, joint) {
        (true, false) => vectorized!(simd => pursue_in::<_, T, true, false>(simd, task, first, tracks, shared)),
        (true, true) => vectorized!(simd => pursue_in::<_, T, true, true>(simd, task, first, tracks, shared)),
        (false, false) => vectorized!(simd => pursue_in::<_, T, false, false>(simd, task, first, tracks, shared)),
        (false, true) => vectorized!(simd => pursue_in::<_, T, false, true>(simd, task, first, tracks, shared)),
    }
    // Side by side for the same reason as the steps.
    for Track { path, .. } in tracks {
        if joint { shared.joint.solve(path) } else { path.solve() }
    }
}

/// Computes the columns of G for the tracks' newest picks, where there is no whole table.
#[inline(never)]
fn provide_columns<T: Scalar>(block: &Block<T>, first: usize, tracks: &[Track<T>], shared: &mut Shared<T>) {
    if let Some(Gram::OnDemand(store, slots)) = block.gram {
        return slots.anticipate(store, tracks.iter().filter_map(Track::newest));
    }
    shared.wanted.clear();
    shared.wanted.extend((first..).zip(tracks).filter_map(|(index, track)| Some((index, track.newest()?))));
    if !shared.wanted.is_empty() {
        let columns = shared.columns.reuse(shared.wanted.len() * block.stride());
        block.gram_columns(&shared.wanted, &mut shared.scratch, columns);
    }
}

#[inline(always)]
fn pursue_in<S: Simd, T: Scalar, const ORMP: bool, const JOINT: bool>(
    simd: S,
    Task { block, correlations, .. }: &Task<T>,
    first: usize,
    tracks: &mut [Track<T>],
    shared: &mut Shared<T>,
) {
    let stride = block.stride();
    let provided = match block.gram {
        Some(gram) => matches!(gram, Gram::OnDemand(..)) && tracks.len() > 1,
        None => true,
    };
    let mut running = true;
    while running {
        if provided {
            provide_columns(block, first, tracks, shared);
        }
        let Shared { lookahead, joint, columns, .. } = shared;
        let mut computed = 0;
        for (signal, track) in (first..).zip(&mut *tracks) {
            if track.path.state != State::Running {
                continue;
            }
            let (newest, Track { table, path }) = (track.newest(), track);
            let column = match (newest, block.gram) {
                (Some(newest), Some(Gram::Whole(panels))) => Some(panels.column(newest)),
                (Some(newest), Some(Gram::OnDemand(store, slots))) => {
                    if !JOINT && path.len() + 2 < path.checkpoint && slots.wants_company(store, newest) {
                        lookahead.anticipate::<S, ORMP>(simd, store, slots, table, newest);
                    }
                    Some(slots.column(store, newest))
                }
                (Some(_), None) => {
                    computed += stride;
                    Some(&columns[computed - stride..computed])
                }
                (None, _) => None,
            };
            match (column, block.gram) {
                _ if JOINT => joint.pass::<S, ORMP>(simd, path.is_fresh().then_some(correlations), column, table, path),
                (None, _) if path.is_fresh() => {
                    table.start::<S, ORMP>(simd, &correlations[signal * stride..][..stride])
                }
                (None, _) => table.replay::<S, ORMP>(simd, path, table.absorbed),
                (_, Some(gram @ Gram::Whole(_))) if Lookahead::pays(table, path) => {
                    lookahead.advance::<S, ORMP>(simd, gram, table, path)
                }
                (Some(column), _)
                    if ORMP && Rule::Reduction.within(path.goal.freedom - path.len()) != Rule::Reduction =>
                {
                    table.advance::<S, false>(simd, column, path)
                }
                (Some(column), _) => table.advance::<S, ORMP>(simd, column, path),
            }
        }
        running = false;
        for Track { table, path } in &mut *tracks {
            if path.state == State::Running {
                path.extend::<S>(table, table.best.index);
                running |= path.state == State::Running;
            }
        }
    }
}
