//! Several picks for one pass over the table.
//!
//! On a large dictionary a pick costs the time to read all earlier overlaps. So the pursuit runs
//! ahead on a shortlist of the best atoms. One pass then absorbs all those picks, reading each
//! overlap once, and checks that no other atom would have won. Wrong guesses are undone, so the
//! picks are exactly those of single steps.

use fearless_simd::prelude::*;

use super::leaders::{leaders, peaks};
use super::path::{Path, State};
use super::table::Table;
use super::tile::{Pair, Tile, deflate, import, width};
use crate::Scalar;
use crate::dictionary::{Gram, Slots, Store};
use crate::kernel::{Buffer, Lanes, Leader, Real, Reals, holds_sixteen_sums, padded, prefetch, refill};

const SHORTLIST: usize = 56;
const MOST_PICKS: usize = 8;

#[derive(Default)]
pub struct Lookahead<T: Scalar> {
    table: Table<T>,
    shortlist: Vec<usize>,
    /// Where in the shortlist the likely picks of the next pass are.
    upcoming: Vec<usize>,
    scores: Buffer<T::Part>,
    column: Buffer<T>,
    weights: Vec<T>,
    backup: Buffer<T>,
}

impl<T: Scalar> Lookahead<T> {
    #[inline(always)]
    pub fn pays(table: &Table<T>, path: &Path<T>) -> bool {
        // Among short atoms each pick reshuffles the scores, and guesses often fail.
        let cheap_picks = if path.goal.shape.rows >= 128 { 2 } else { 10 };
        table.stride >= 512
            && table.absorbed >= cheap_picks
            && (table.absorbed + 2) * table.stride * size_of::<T>() >= 32 << 10
            && path.len() + 3 <= path.checkpoint
            && path.len() >= path.next_lookahead
    }

    /// Has the columns of the likeliest next picks computed in one pass with that of the `newest`.
    #[cold]
    #[inline(never)]
    pub fn anticipate<S: Simd, const ORMP: bool>(
        &mut self,
        simd: S,
        store: &Store<T>,
        slots: &Slots<T>,
        table: &mut Table<T>,
        newest: usize,
    ) {
        let likely = simd.vectorize(
            #[inline(always)]
            || peaks::<S, T, ORMP, 4>(simd, table, newest, &mut self.scores),
        );
        // The top of a broad peak moves with each pick. One such guess costs next to nothing; three do.
        let (top, beside) = (self.scores[likely[1]], self.scores[likely[1] ^ 1]);
        slots.anticipate(store, likely.into_iter().take(if beside.wide() > 0.8 * top.wide() { 2 } else { 4 }));
    }

    /// Absorbs the path's newest pick and as many guesses as prove right, and finds the best atom.
    ///
    /// It is a function of its own, which keeps the registers of the caller's loop free.
    #[inline(never)]
    pub fn advance<S: Simd, const ORMP: bool>(
        &mut self,
        simd: S,
        gram: Gram<T>,
        table: &mut Table<T>,
        path: &mut Path<T>,
    ) {
        simd.vectorize(
            #[inline(always)]
            || {
                if holds_sixteen_sums::<S, T>() {
                    self.advance_by::<S, ORMP, 8>(simd, gram, table, path);
                } else {
                    self.advance_by::<S, ORMP, 4>(simd, gram, table, path);
                }
            },
        );
    }

    #[inline(always)]
    fn advance_by<S: Simd, const ORMP: bool, const B: usize>(
        &mut self,
        simd: S,
        gram: Gram<T>,
        table: &mut Table<T>,
        path: &mut Path<T>,
    ) {
        let first = table.absorbed;
        leaders::<S, T, ORMP>(simd, table, SHORTLIST, &mut self.scores, &mut self.shortlist);
        let bars = self.guess::<S, ORMP>(simd, gram, table, path, B);

        self.upcoming.clear();
        if path.state == State::Running && !self.shortlist.is_empty() {
            leaders::<S, T, ORMP>(simd, &mut self.table, B, &mut self.scores, &mut self.upcoming);
        }

        table.exchange::<S>(&mut self.backup, false);
        path.picks()[first + 1..].iter().for_each(|pick| _ = table.exclude::<S>(pick.atom));
        let right = self.absorb_and_check::<S, ORMP, B>(simd, gram, table, path, &bars);
        if first + right < path.len() {
            path.truncate(first + right);
            table.exchange::<S>(&mut self.backup, true);
            table.absorbed = first;
            path.picks()[first + 1..].iter().for_each(|pick| _ = table.exclude::<S>(pick.atom));
            table.replay::<S, ORMP>(simd, path, path.len());
        }
        if right <= 2 {
            path.next_lookahead = path.len() + MOST_PICKS / 2;
        }
    }

    /// Extends the path on the shortlist to `picks` unabsorbed picks; returns each guess's score.
    #[inline(always)]
    fn guess<S: Simd, const ORMP: bool>(
        &mut self,
        simd: S,
        gram: Gram<T>,
        whole: &Table<T>,
        path: &mut Path<T>,
        picks: usize,
    ) -> [f64; MOST_PICKS] {
        let (first, passed_over) = (whole.absorbed, path.passed_over);
        let mut bars = [f64::INFINITY; MOST_PICKS];
        if self.shortlist.is_empty() {
            return bars;
        }

        self.table.gather::<S>(whole, &self.shortlist, padded(SHORTLIST), first + picks);
        let column = self.column.filled(padded(SHORTLIST), T::zero());
        for bar in &mut bars[..picks - 1] {
            let (len, whole_column) = (path.len(), gram.column(path.picks()[self.table.absorbed].atom));
            column.iter_mut().zip(&self.shortlist).for_each(|(entry, &atom)| *entry = whole_column[atom]);
            self.table.advance::<S, ORMP>(simd, column, path);
            let best = self.table.best;
            path.extend::<S>(&mut self.table, self.shortlist[best.index]);
            if path.len() == len {
                // Only the whole table can say that there is no atom to pick.
                (path.state, path.passed_over) = (State::Running, passed_over);
                break;
            }
            *bar = best.score;
            if path.state != State::Running {
                break;
            }
        }
        bars
    }

    /// Absorbs up to `B` picks; returns how many come before the first that another atom matches.
    #[inline(always)]
    fn absorb_and_check<S: Simd, const ORMP: bool, const B: usize>(
        &mut self,
        simd: S,
        gram: Gram<T>,
        table: &mut Table<T>,
        path: &Path<T>,
        bars: &[f64; MOST_PICKS],
    ) -> usize {
        let (first, count) = (table.absorbed, path.len() - table.absorbed);
        // Missing picks have zero weights, and change nothing.
        refill(&mut self.weights, (first + B) * B, T::zero());
        let weights = self.weights.as_chunks_mut::<B>().0;
        let (mut inverse_pivots, mut coordinates) = ([T::Part::default(); B], [T::zero(); B]);
        let mut columns = [gram.column(path.picks()[first].atom); B];
        for pick in 0..count {
            let (above, inverse_pivot) = path.triangle.column(first + pick);
            weights.iter_mut().zip(above).for_each(|(weights, &entry)| weights[pick] = entry);
            (inverse_pivots[pick], coordinates[pick]) = (inverse_pivot, path.picks()[first + pick].coordinate);
            columns[pick] = gram.column(path.picks()[first + pick].atom);
        }
        // A pass is bound by arithmetic, so meanwhile the next one's columns can come from memory.
        let upcoming: [&[T]; B] = std::array::from_fn(|pick| {
            self.upcoming.get(pick).map_or(columns[0], |&slot| gram.column(self.shortlist[slot]))
        });
        let (earlier, among) = weights.split_at(first);
        let among: [[T; B]; B] = std::array::from_fn(|row| among[row]);
        // A near tie counts as a wrong guess, and is left to a single step.
        let bars: [T::Part; B] = std::array::from_fn(|pick| Real::narrow(-bars[pick] * (1.0 - 8.0 * T::EPS)));

        let zero = Lanes::<S, T>::zero(simd).re;
        let mut excesses = [zero - T::Part::narrow(1.0); B];
        let (mut at, mut leader, (mut data, depth)) = (0, Leader::new(simd), table.tiles::<S>(first + B));
        while let Some(mut tile) = Tile::<S, T, ORMP>::next(simd, &mut data, depth) {
            let mut projected: [Pair<S, T>; B] = [[Lanes::zero(simd); 2]; B];
            for (projected, column) in projected.iter_mut().zip(columns) {
                *projected = import(simd, &column[at..]);
            }
            for column in upcoming {
                prefetch(simd, &column[at..][..width::<S, T>()]);
            }
            tile.project(&mut projected, earlier);
            unrolled!(pick < B => {
                let overlaps = tile.record(first + pick, projected[pick], inverse_pivots[pick]);
                for later in pick + 1..B {
                    deflate(simd, &mut projected[later], overlaps, among[pick][later]);
                }
                tile.absorb(overlaps, coordinates[pick]);
                if pick + 1 < B {
                    let bar = <Reals<S, T>>::splat(simd, bars[pick]);
                    for (correlations, remaining) in tile.correlations.into_iter().zip(tile.remaining) {
                        let excess = if ORMP { remaining.mul_add(bar, correlations.power()) } else { correlations.power() + bar };
                        excesses[pick] = excesses[pick].max_precise(excess);
                    }
                }
            });
            tile.finish(&mut leader);
            at += width::<S, T>();
        }
        (table.absorbed, table.best) = (path.len(), leader.best());
        1 + excesses[..count - 1].iter().take_while(|excess| excess.simd_lt(zero).all_true()).count()
    }
}

/// A loop over up to [`MOST_PICKS`] constants. Left to itself, the compiler keeps this long body
/// rolled, and its vectors in memory.
macro_rules! unrolled {
    ($index:ident < $count:ident => $body:block) => {
        unrolled!($index, $count, $body, 0 1 2 3 4 5 6 7)
    };
    ($index:ident, $count:ident, $body:block, $($value:literal)*) => {
        $(if $value < $count {
            let $index: usize = $value % $count;
            $body
        })*
    };
}
use unrolled;
