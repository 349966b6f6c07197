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
use crate::dictionary::{Atoms, Gram};
use crate::fit::Fit;
use crate::goal::Goal;
use crate::kernel::{Buffer, vectorized};

/// Signals with their correlations Aᴴb, as packed and as padded columns.
pub struct Block<'a, T: Scalar> {
    pub atoms: Atoms<'a, T>,
    /// Without a table, as under a mask, each column of G is computed when its atom is picked.
    pub gram: Option<Gram<'a, T>>,
    pub signals: &'a [T],
    pub correlations: &'a [T],
    /// One for each signal, or one for all if they share a support.
    pub goals: &'a [Goal],
    /// Whether the picks and the residual after each are wanted.
    pub traced: bool,
}

/// The pursuit of one support.
#[derive(Default)]
struct Track<T: Scalar> {
    table: Table<T>,
    path: Path<T>,
}

/// What the tracks use in turn.
#[derive(Default)]
struct Shared<T: Scalar> {
    lookahead: Lookahead<T>,
    joint: Joint<T>,
    atom: Buffer<T>,
    column: Buffer<T>,
}

#[derive(Default)]
pub struct GramPursuit<T: Scalar> {
    tracks: [Track<T>; 4],
    shared: Shared<T>,
    settler: Settler<T>,
}

impl<T: Scalar> GramPursuit<T> {
    /// Calls `emit` for each goal in turn, with its fit and true, or with false if it is declined.
    pub fn run(
        &mut self,
        block: &Block<T>,
        rule: Rule,
        fit: &mut Fit<T>,
        emit: &mut dyn FnMut(usize, &mut Fit<T>, bool),
    ) {
        // A step on few atoms mostly waits for its own results, so several signals take turns.
        let together = match block.atoms.stride() * size_of::<T>() {
            ..=1024 => 4,
            1025..=2048 => 2,
            _ => 1,
        };
        let mut first = 0;
        while first < block.goals.len() {
            let tracks = &mut self.tracks[..together.min(block.goals.len() - first)];
            let starts = tracks.iter_mut().zip(&block.goals[first..]);
            starts.for_each(|(track, goal)| track.path.start(goal, block.atoms.rank_bound()));
            pursue(block, rule, first, tracks, &mut self.shared);
            for (index, track) in (first..).zip(tracks) {
                let len = block.atoms.rows() * track.path.goal.shape.signals;
                let samples = &block.signals[index * len..][..len];
                loop {
                    match self.settler.settle(block, samples, &mut track.path, fit) {
                        Outcome::Resume => pursue(block, rule, index, std::slice::from_mut(track), &mut self.shared),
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
fn pursue<T: Scalar>(block: &Block<T>, rule: Rule, first: usize, tracks: &mut [Track<T>], shared: &mut Shared<T>) {
    let joint = block.goals[first].shape.signals > 1;
    match (rule, joint) {
        (Rule::Reduction, false) => {
            vectorized!(simd => pursue_in::<_, T, true, false>(simd, block, first, tracks, shared))
        }
        (Rule::Reduction, true) => {
            vectorized!(simd => pursue_in::<_, T, true, true>(simd, block, first, tracks, shared))
        }
        (_, false) => vectorized!(simd => pursue_in::<_, T, false, false>(simd, block, first, tracks, shared)),
        (_, true) => vectorized!(simd => pursue_in::<_, T, false, true>(simd, block, first, tracks, shared)),
    }
    // Side by side for the same reason as the steps.
    for Track { path, .. } in tracks {
        if joint { shared.joint.solve(path) } else { path.solve() }
    }
}

#[inline(always)]
fn pursue_in<S: Simd, T: Scalar, const ORMP: bool, const JOINT: bool>(
    simd: S,
    block: &Block<T>,
    first: usize,
    tracks: &mut [Track<T>],
    Shared { lookahead, joint, atom, column }: &mut Shared<T>,
) {
    let stride = block.atoms.stride();
    let mut running = true;
    while running {
        for (signal, Track { table, path }) in (first..).zip(&mut *tracks) {
            if path.state != State::Running {
                continue;
            }
            let fresh = path.len() == 0 && path.passed_over == 0;
            let newest = if fresh { None } else { path.picks().get(table.absorbed).map(|pick| pick.atom) };
            let column = match (newest, block.gram) {
                (Some(newest), Some(gram)) => Some(gram.column(newest)),
                (Some(newest), None) => Some(block.atoms.gram_column(newest, atom, column)),
                (None, _) => None,
            };
            match (column, block.gram) {
                _ if JOINT => joint.pass::<S, ORMP>(simd, fresh.then_some(block.correlations), column, table, path),
                (None, _) if fresh => table.start::<S, ORMP>(simd, &block.correlations[signal * stride..][..stride]),
                (None, _) => table.replay::<S, ORMP>(simd, path, table.absorbed),
                (_, Some(gram)) if Lookahead::pays(table, path) => {
                    lookahead.advance::<S, ORMP>(simd, gram, table, path)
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
