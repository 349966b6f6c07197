//! The active set on a working set: some atoms written out with their inner products, in double precision.

use super::active::{ActiveSet, Terms};
use super::objective::Objective;
use super::plan;
use crate::fit::Fit;
use crate::kernel::vector::{self, Columns};
use crate::kernel::{Buffer, Real, matrix, padded};
use crate::problem::Problem;
use crate::{Error, Scalar};

#[derive(Default)]
pub struct Packed<T: Scalar> {
    pub set: ActiveSet<f64>,
    /// The atom in each slot.
    pub atoms: Vec<usize>,
    columns: Buffer<f64>,
    gram: Buffer<f64>,
    spare: Buffer<f64>,
    prices: Vec<f64>,
    ridges: Vec<f64>,
    column: Buffer<T>,
    residual: Buffer<f64>,
}

impl<T: Scalar> Packed<T> {
    pub fn clear(&mut self) {
        self.atoms.clear();
        self.set.clear();
    }

    /// Makes room for the `wanted` atoms, which are sorted and include the members. Others stay while they are few.
    fn admit(&mut self, problem: &Problem<T>, objective: &Objective<T>, wanted: &[usize]) -> Result<(), Error> {
        let (rows, old_stride, mut present) = (problem.atoms.rows(), padded(self.atoms.len()), self.atoms.clone());
        present.sort_unstable();
        let newcomers: Vec<usize> =
            wanted.iter().copied().filter(|atom| present.binary_search(atom).is_err()).collect();
        if newcomers.is_empty() {
            return Ok(());
        }
        let has_room = present.len() + newcomers.len() <= plan::most_packed(wanted.len());
        let stays = |&slot: &usize| has_room || wanted.binary_search(&self.atoms[slot]).is_ok();
        let kept: Vec<usize> = (0..present.len()).filter(stays).collect();
        self.set.slots.iter_mut().for_each(|member| *member = kept.partition_point(|slot| slot < member));
        self.atoms = kept.iter().map(|&slot| self.atoms[slot]).chain(newcomers).collect();

        let (old, len, stride) = (kept.len(), self.atoms.len(), padded(self.atoms.len()));
        std::mem::swap(&mut self.gram, &mut self.spare);
        let gram = self.gram.filled(stride * len, 0.0);
        for (to, &from) in kept.iter().enumerate() {
            let column = &self.spare[from * old_stride..];
            gram[to * stride..].iter_mut().zip(&kept).for_each(|(out, &row)| *out = column[row]);
            if from != to {
                self.columns.copy_within(from * rows..(from + 1) * rows, to * rows);
            }
        }
        let columns = self.columns.resize(len * rows);
        for (&atom, out) in self.atoms.iter().zip(columns.chunks_mut(rows)).skip(old) {
            problem.atoms.write(atom, self.column.reuse(rows));
            out.iter_mut().zip(self.column.iter()).for_each(|(out, entry)| *out = entry.real().wide());
        }
        // Each panel is computed down to the diagonal, and mirrored.
        for first in (old..len).step_by(plan::PANEL) {
            problem.checkpoint()?;
            let end = len.min(first + plan::PANEL);
            let (earlier, panel) = gram[..end * stride].split_at_mut(first * stride);
            let [all, own] = [0, first].map(|start| Columns::packed(&columns[start * rows..end * rows], rows));
            matrix::adjoint_product(all, own, panel, stride);
            if first > 0 {
                matrix::write_adjoint(Columns { data: panel, rows: first, stride }, &mut earlier[first..], stride);
            }
        }
        self.prices = self.atoms.iter().map(|&atom| objective.prices[atom].wide()).collect();
        self.prices.resize(stride, f64::INFINITY);
        self.ridges = self.atoms.iter().map(|&atom| objective.ridge(atom)).collect();
        Ok(())
    }

    /// Minimizes over at least the `wanted` atoms, from the members or, if there are none, from the `fit`.
    pub fn solve(
        &mut self,
        problem: &Problem<T>,
        objective: &Objective<T>,
        wanted: &[usize],
        level: f64,
        fit: &mut Fit<T>,
    ) -> Result<(), Error> {
        self.admit(problem, objective, wanted)?;
        let Self { set, atoms, residual, .. } = self;
        let (stride, norm) = (padded(atoms.len()), problem.goal.norm);
        let terms = Terms {
            gram: |slot: usize| &self.gram[slot * stride..][..stride],
            prices: &self.prices,
            ridges: &self.ridges,
            non_negative: objective.non_negative,
            level,
            noise: 8.0 * f64::EPSILON * norm,
            negligible: problem.goal.rounding(0, 0.0),
        };
        set.c.filled(stride, 0.0);
        if set.slots.is_empty() {
            for (slot, atom) in atoms.iter().enumerate() {
                if let Ok(position) = fit.support.binary_search(atom) {
                    set.adopt(&terms, slot, fit.coefficients[position].real().wide());
                }
            }
        }
        // Inner products square the condition number. Measuring the residual again wins those digits back.
        let columns = Columns::packed(&self.columns[..], problem.atoms.rows());
        for _ in 0..5 {
            let weights: Vec<f64> = set.x.iter().map(|x| -x).collect();
            let signal = problem.signals.iter().map(|sample| sample.real().wide());
            residual.reuse(columns.rows).iter_mut().zip(signal).for_each(|(out, sample)| *out = sample);
            vector::add_combination(residual, columns, Some(&set.slots), &weights);
            vector::correlate(columns, residual, &mut set.c[..atoms.len()]);
            set.refine(&terms);
            set.solve(&terms, || problem.checkpoint())?;
            let explained: f64 = set.slots.iter().zip(&set.x).map(|(&slot, x)| x * set.c[slot]).sum();
            let is_delicate = set.closest < 1e-5 || explained < 1e-5 * norm * norm;
            if !is_delicate || set.travel < 1e-22 * norm * norm {
                break;
            }
        }
        fit.support.clear();
        fit.coefficients.clear();
        fit.support.extend(set.slots.iter().map(|&slot| atoms[slot]));
        fit.coefficients.extend(set.x.iter().map(|&x| T::from_real(Real::narrow(x))));
        Ok(())
    }

    /// The members' atoms, with [`ActiveSet::tangent`].
    pub fn tangent(&mut self) -> (Vec<usize>, Vec<T>, f64) {
        let support = self.set.slots.iter().map(|&slot| self.atoms[slot]).collect();
        let (rates, leaves) = self.set.tangent(&self.prices);
        (support, rates.iter().map(|&rate| T::from_real(Real::narrow(rate))).collect(), leaves)
    }
}
