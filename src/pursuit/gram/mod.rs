//! MMP and ORMP in inner products: Gram-Schmidt on G = AᴴA and α = Aᴴb, with no vector of length m.
//!
//! This form squares the condition number, and ‖b‖² − Σ|z|² loses half its digits. The residual is
//! therefore measured on explicit vectors whenever the estimate is not good enough, and a signal
//! that needs nearly dependent atoms is declined.

mod lookahead;
mod path;
mod settle;
mod table;

use fearless_simd::Simd;

use self::lookahead::Lookahead;
use self::path::{Path, State};
use self::settle::{Outcome, Settler};
use self::table::Table;
use super::Rule;
use crate::Scalar;
use crate::dictionary::{Atoms, Gram};
use crate::fit::Fit;
use crate::goal::Goal;
use crate::kernel::vectorized;

/// Signals with their correlations Aᴴb, as packed and as padded columns.
pub struct Block<'a, T: Scalar> {
    pub atoms: Atoms<'a, T>,
    pub gram: &'a Gram<T>,
    pub signals: &'a [T],
    pub correlations: &'a [T],
    pub goals: &'a [Goal],
    /// Whether the picks and the residual after each are wanted.
    pub traced: bool,
}

/// One signal's pursuit.
#[derive(Default)]
struct Track<T: Scalar> {
    table: Table<T>,
    path: Path<T>,
}

#[derive(Default)]
pub struct GramPursuit<T: Scalar> {
    tracks: [Track<T>; 4],
    lookahead: Lookahead<T>,
    settler: Settler<T>,
}

impl<T: Scalar> GramPursuit<T> {
    /// Calls `emit` for each signal in turn, with its fit and true, or with false if it is declined.
    pub fn run(
        &mut self,
        block: &Block<T>,
        rule: Rule,
        fit: &mut Fit<T>,
        emit: &mut dyn FnMut(usize, &mut Fit<T>, bool),
    ) {
        // A step on few atoms mostly waits for its own results, so several signals take turns.
        let together = (4096 / (block.atoms.stride() * size_of::<T>())).clamp(1, self.tracks.len());
        for (group, goals) in block.goals.chunks(together).enumerate() {
            let (first, tracks) = (group * together, &mut self.tracks[..goals.len()]);
            tracks
                .iter_mut()
                .zip(goals)
                .for_each(|(track, goal)| track.path.start(goal, block.atoms.rank_bound()));
            pursue(block, rule, first, tracks, &mut self.lookahead);
            for (signal, track) in (first..).zip(tracks) {
                let samples = &block.signals[signal * block.atoms.rows()..][..block.atoms.rows()];
                loop {
                    match self.settler.settle(block, samples, &mut track.path, fit) {
                        Outcome::Resume => pursue(
                            block,
                            rule,
                            signal,
                            std::slice::from_mut(track),
                            &mut self.lookahead,
                        ),
                        outcome => break emit(signal, fit, outcome == Outcome::Done),
                    }
                }
            }
        }
    }
}

/// Runs the tracks, which belong to the signals from `first` on, until each has paused.
fn pursue<T: Scalar>(
    block: &Block<T>,
    rule: Rule,
    first: usize,
    tracks: &mut [Track<T>],
    lookahead: &mut Lookahead<T>,
) {
    vectorized!(simd => match rule {
        Rule::Reduction => pursue_in::<_, T, true>(simd, block, first, tracks, lookahead),
        _ => pursue_in::<_, T, false>(simd, block, first, tracks, lookahead),
    })
}

#[inline(always)]
fn pursue_in<S: Simd, T: Scalar, const ORMP: bool>(
    simd: S,
    block: &Block<T>,
    first: usize,
    tracks: &mut [Track<T>],
    lookahead: &mut Lookahead<T>,
) {
    let stride = block.atoms.stride();
    let mut running = true;
    while running {
        for (signal, Track { table, path }) in (first..).zip(&mut *tracks) {
            if path.state != State::Running {
                continue;
            } else if path.len() == 0 && path.passed_over == 0 {
                table.start::<S, ORMP>(simd, &block.correlations[signal * stride..][..stride]);
            } else if table.absorbed == path.len() {
                table.replay::<S, ORMP>(simd, path, table.absorbed);
            } else if Lookahead::pays(table, path) {
                // A function of its own, which keeps this loop's registers free.
                simd.vectorize(
                    #[inline(always)]
                    || lookahead.advance::<S, ORMP>(simd, block.gram, table, path),
                );
            } else {
                table.advance::<S, ORMP>(
                    simd,
                    block.gram.column(path.support[table.absorbed]),
                    path,
                );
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
