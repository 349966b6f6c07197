//! Coordinate descent on a working set, with Anderson's extrapolation. A sweep costs the columns' entries.

use std::collections::HashMap;
use std::ops::Range;

use nalgebra::{DMatrix, DVector};

use super::objective::Objective;
use super::plan;
use super::point::Point;
use crate::kernel::{Buffer, Real, vector};
use crate::problem::Problem;
use crate::{Error, Scalar};

/// This many sweeps are combined into one extrapolation.
const DEPTH: usize = 6;

/// The entries of a unit atom, over `gain`.
struct Column<'a, T: Scalar> {
    rows: Rows<'a>,
    values: &'a [T],
    gain: T::Part,
    /// Its coordinates in the fixed columns, if it is still to be projected off those.
    overlaps: &'a [T],
}

enum Rows<'a> {
    Span(Range<usize>),
    Listed(&'a [u32]),
}

impl<T: Scalar> Column<'_, T> {
    /// The product with a residual, which is followed by its own coordinates in the fixed columns.
    #[inline]
    fn dot(&self, residual: &[T]) -> T {
        let product = match &self.rows {
            Rows::Span(span) => vector::dot(self.values, &residual[span.clone()]),
            Rows::Listed(rows) => rows
                .iter()
                .zip(self.values)
                .fold(T::zero(), |sum, (&row, a)| sum + a.conjugate() * residual[row as usize]),
        };
        let fixed = self.overlaps.iter().zip(&residual[residual.len() - self.overlaps.len()..]);
        fixed.fold(product, |product, (a, &r)| product - a.conjugate() * r).scale(self.gain)
    }

    #[inline]
    fn subtract(&self, weight: T, residual: &mut [T]) {
        let (weight, fixed) = (weight.scale(self.gain), residual.len() - self.overlaps.len());
        match &self.rows {
            Rows::Span(span) => vector::add_scaled(&mut residual[span.clone()], -weight, self.values),
            Rows::Listed(rows) => {
                rows.iter().zip(self.values).for_each(|(&row, &a)| residual[row as usize] -= weight * a)
            }
        }
        residual[fixed..].iter_mut().zip(self.overlaps).for_each(|(r, &a)| *r -= weight * a);
    }
}

/// When a descent ends.
pub struct Effort {
    /// Once a sweep's largest change is this share of the first's.
    pub share: f64,
    pub noise: f64,
    pub sweeps: usize,
    /// Or once it is plain that reaching this share would take more sweeps than this.
    pub patience: Option<(f64, usize)>,
}

/// The columns that had to be computed: for each atom, its rows and where its entries start.
#[derive(Default)]
pub struct Written<T: Scalar> {
    places: HashMap<usize, (Range<usize>, usize)>,
    entries: Vec<T>,
    column: Buffer<T>,
}

impl<T: Scalar> Written<T> {
    pub fn clear(&mut self) {
        self.places.clear();
        self.entries.clear();
    }

    fn columns<'a>(&'a mut self, problem: &Problem<'a, T>, members: &[usize]) -> Result<Vec<Column<'a, T>>, Error> {
        let atoms = problem.atoms;
        if let Some(sparse) = atoms.nonzeros() {
            let column = |&atom: &usize| {
                let (rows, values) = sparse.column(atom);
                Column { rows: Rows::Listed(rows), values, gain: atoms.gain(atom), overlaps: sparse.overlaps(atom) }
            };
            return Ok(members.iter().map(column).collect());
        }
        if let (Some(dense), None) = (atoms.store.dense(), atoms.mask) {
            let column = |&atom: &usize| {
                let values = dense.columns().column(atom);
                Column { rows: Rows::Span(0..values.len()), values, gain: atoms.gain(atom), overlaps: &[] }
            };
            return Ok(members.iter().map(column).collect());
        }
        if self.places.len() > plan::most_packed(members.len()) {
            self.clear();
        }
        for &atom in members {
            if let std::collections::hash_map::Entry::Vacant(place) = self.places.entry(atom) {
                problem.checkpoint()?;
                place.insert((atoms.write_span(atom, &mut self.column), self.entries.len()));
                self.entries.extend_from_slice(&self.column);
            }
        }
        let column = |atom| {
            let (span, start) = self.places[atom].clone();
            let values = &self.entries[start..][..span.len()];
            Column { rows: Rows::Span(span), values, gain: Real::narrow(1.0), overlaps: &[] }
        };
        Ok(members.iter().map(column).collect())
    }
}

pub struct Descent<'a, T: Scalar> {
    problem: &'a Problem<'a, T>,
    objective: &'a Objective<T>,
    candidates: &'a [usize],
    level: f64,
    /// The candidates' atoms, and their columns.
    atoms: Vec<usize>,
    columns: Vec<Column<'a, T>>,
    /// The length of one signal's residual.
    height: usize,
}

impl<'a, T: Scalar> Descent<'a, T> {
    pub fn new(
        problem: &'a Problem<'a, T>,
        objective: &'a Objective<T>,
        written: &'a mut Written<T>,
        candidates: &'a [usize],
        level: f64,
    ) -> Result<Self, Error> {
        let atoms: Vec<usize> = candidates.iter().flat_map(|candidate| problem.members(candidate)).copied().collect();
        let columns = written.columns(problem, &atoms)?;
        let height = problem.atoms.rows() + columns.first().map_or(0, |column| column.overlaps.len());
        Ok(Self { problem, objective, candidates, level, atoms, columns, height })
    }

    /// Improves the point's X. Returns the number of sweeps, and whether patience ran out.
    pub fn run(&self, point: &mut Point<T>, effort: &Effort) -> Result<(usize, bool), Error> {
        let mut residual = vec![T::zero(); self.height * self.problem.goal.shape.signals];
        for (out, signal) in residual.chunks_mut(self.height).zip(point.residual.chunks(self.problem.atoms.rows())) {
            out[..signal.len()].copy_from_slice(signal);
        }
        let (mut history, mut first, mut last) = (Vec::new(), 0.0, f64::INFINITY);
        for sweep in 1..effort.sweeps {
            self.problem.checkpoint()?;
            let change = self.sweep(&mut point.x, &mut residual);
            first = if sweep == 1 { change } else { first };
            let is_rounding = change >= std::mem::replace(&mut last, change) && change <= 4.0 * effort.noise;
            if change <= effort.share * first + effort.noise / 8.0 || is_rounding {
                return Ok((sweep, false));
            } else if let (Some((share, sweeps)), 3..) = (effort.patience, sweep)
                && change / first > share.powf((sweep - 1) as f64 / sweeps as f64)
            {
                return Ok((sweep, true));
            }
            history.push(self.read(&point.x));
            if history.len() == DEPTH {
                self.extrapolate(&history, &mut point.x, &mut residual);
                history = vec![self.read(&point.x)];
            }
        }
        Ok((effort.sweeps, false))
    }

    /// Minimizes over each candidate in turn, whose atoms are orthonormal. Returns the largest change.
    fn sweep(&self, x: &mut [T], residual: &mut [T]) -> f64 {
        let (stride, mut columns) = (self.objective.prices.len(), &self.columns[..]);
        let (mut before, mut largest) = (Vec::new(), 0.0_f64);
        for candidate in self.candidates {
            let (members, own) = (self.problem.members(candidate), columns);
            columns = &columns[members.len()..];
            before.clear();
            for (&atom, column) in members.iter().zip(own) {
                for signal in 0..self.problem.goal.shape.signals {
                    let x = &mut x[signal * stride + atom];
                    before.push(*x);
                    *x += column.dot(&residual[signal * self.height..][..self.height]);
                }
            }
            self.objective.shrink(members, x, self.level, |_| 1.0);
            let mut before = before.iter();
            for (&atom, column) in members.iter().zip(own) {
                for (signal, &before) in (0..self.problem.goal.shape.signals).zip(&mut before) {
                    let change = x[signal * stride + atom] - before;
                    if change != T::zero() {
                        largest = largest.max(change.power());
                        column.subtract(change, &mut residual[signal * self.height..][..self.height]);
                    }
                }
            }
        }
        largest.sqrt()
    }

    /// The working set's coefficients, signal by signal.
    fn read(&self, x: &[T]) -> Vec<T> {
        x.chunks(self.objective.prices.len()).flat_map(|x| self.atoms.iter().map(|&atom| x[atom])).collect()
    }

    fn write(&self, values: &[T], x: &mut [T]) {
        let columns = x.chunks_mut(self.objective.prices.len()).zip(values.chunks(self.atoms.len()));
        columns.for_each(|(x, values)| vector::scatter(&self.atoms, values, x));
    }

    fn value(&self, x: &[T], residual: &[T]) -> f64 {
        let energy = |r: &[T]| vector::energy(r) - 2.0 * vector::energy(&r[self.problem.atoms.rows()..]);
        let penalty = |candidate| self.objective.penalty(self.problem.members(candidate), x, self.level);
        0.5 * residual.chunks(self.height).map(energy).sum::<f64>() + self.candidates.iter().map(penalty).sum::<f64>()
    }

    /// Moves to the mixture of the last iterates whose steps most nearly cancel, if that is better.
    fn extrapolate(&self, history: &[Vec<T>], x: &mut [T], residual: &mut Vec<T>) {
        let (last, len) = (&history[DEPTH - 1], DEPTH - 1);
        let difference = |to: &[T], from: &[T]| to.iter().zip(from).map(|(&to, &from)| to - from).collect::<Vec<T>>();
        let steps: Vec<Vec<T>> = history.windows(2).map(|pair| difference(&pair[1], &pair[0])).collect();
        let mut products = DMatrix::from_fn(len, len, |i, j| vector::dot(&steps[i], &steps[j]).real().wide());
        products += DMatrix::identity(len, len) * (products.trace() * 4.0 * T::EPS);
        let Some(factor) = products.cholesky() else { return };
        let (weights, mut mixture) = (factor.solve(&DVector::repeat(len, 1.0)), last.clone());
        for (iterate, weight) in history[1..].iter().zip(&weights) {
            vector::add_scaled(&mut mixture, T::one().times(weight / weights.sum()), &difference(iterate, last));
        }
        for (value, &last) in mixture.iter_mut().zip(last) {
            if last == T::zero() || (self.objective.non_negative && value.real().wide() < 0.0) {
                *value = T::zero();
            }
        }
        let (before, mut moved) = (self.value(x, residual), residual.clone());
        for (moved, changes) in moved.chunks_mut(self.height).zip(difference(&mixture, last).chunks(self.atoms.len())) {
            let changes = self.columns.iter().zip(changes).filter(|(_, change)| **change != T::zero());
            changes.for_each(|(column, &change)| column.subtract(change, moved));
        }
        self.write(&mixture, x);
        if self.value(x, &moved) < before {
            *residual = moved;
        } else {
            self.write(last, x);
        }
    }
}
