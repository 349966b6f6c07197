//! Least squares at given parameters, with the slope and the curvature of its misfit in them.

use nalgebra::DMatrix;
use num_complex::Complex;

use super::family::Family;
use super::grid::write_checked;
use crate::kernel::matrix::{self, FEW};
use crate::kernel::vector::{self, Columns};
use crate::linalg::{Triangle, is_dependent};
use crate::watch::Monitor;
use crate::{Error, Scalar};

/// Long tones are written and multiplied this many rows at a time, which stay in the cache.
pub const STRIP: usize = 256;

/// Signals B and the columns A(θ) that are to fit them, in double precision.
pub struct Model<'a, W: Scalar> {
    pub family: &'a dyn Family,
    pub monitor: &'a Monitor<'a>,
    pub signals: DMatrix<W>,
    pub fixed: DMatrix<f64>,
    /// Parameters, and columns of A, per component.
    pub dimensions: usize,
    pub width: usize,
    /// Some rows of [A D R]: the fixed columns and the atoms, the atoms' derivatives, and the residual.
    pub strip: Vec<W>,
}

/// The best amplitudes X for some parameters.
pub struct Solution<W: Scalar> {
    pub parameters: Vec<f64>,
    /// A row per column of A.
    pub amplitudes: DMatrix<W>,
    pub residual: DMatrix<W>,
    /// ‖B − AX‖².
    pub misfit: f64,
    /// The weight of the penalty on the `energies`, which are those of each component by itself.
    pub ridge: f64,
    pub energies: Vec<f64>,
    /// The share of each atom that the earlier ones do not span.
    pub novelty: Vec<f64>,
    /// The Gauss-Newton equations in θ, with the amplitudes projected out (Kaufman). Upper triangle.
    pub curvature: DMatrix<f64>,
    pub descent: Vec<f64>,
    /// U with UᴴU = AᴴA plus the ridge, and U⁻ᴴAᴴD.
    pub factor: Triangle<W>,
    pub coupling: DMatrix<W>,
}

impl<W: Scalar> Solution<W> {
    pub fn count(&self) -> usize {
        self.energies.len()
    }
}

impl<W: Scalar<Part = f64>> Model<'_, W> {
    /// The row of X that goes with a column of D.
    fn owner(&self, derivative: usize) -> usize {
        self.fixed.ncols() + derivative / (self.width * self.dimensions) * self.width + derivative % self.width
    }

    pub fn solve(&mut self, parameters: Vec<f64>, ridge: f64) -> Result<Solution<W>, Error> {
        let (fixed, width, count) = (self.fixed.ncols(), self.width, parameters.len() / self.dimensions);
        let (columns, slopes, snapshots) = (fixed + count * width, parameters.len() * width, self.signals.ncols());
        let (mut amplitudes, mut residual) = (DMatrix::zeros(columns, snapshots), self.signals.clone());
        let gram = self.products(&parameters, 0, &amplitudes, &mut residual)?;
        let norms: Vec<f64> =
            (0..count).map(|k| (0..width).map(|c| fixed + k * width + c).map(|j| gram[(j, j)].real()).sum()).collect();
        let norm = |column: usize| column.checked_sub(fixed).map(|at| norms[at / width] / width as f64);
        let weight = |column: usize| norm(column).map_or(0.0, |norm| ridge * norm);
        let factor = cholesky(&gram, columns, |j| Some((weight(j), norm(j).unwrap_or(gram[(j, j)].real()))));

        // The normal equations lose digits, which a second solve for the explicit residual restores.
        let (mut correlations, mut misfit) = (gram.columns(columns + slopes, snapshots).into_owned(), 0.0);
        for round in 0..3 {
            let mut change =
                DMatrix::from_fn(columns, snapshots, |j, s| correlations[(j, s)] - amplitudes[(j, s)].scale(weight(j)));
            change.column_iter_mut().for_each(|mut column| factor.solve_adjoint(column.as_mut_slice()));
            if round > 0 && vector::energy(change.as_slice()) <= 1e-3 * misfit {
                break;
            }
            change.column_iter_mut().for_each(|mut column| factor.solve(column.as_mut_slice()));
            amplitudes += change;
            correlations = self.products(&parameters, columns + slopes, &amplitudes, &mut residual)?;
            misfit = vector::energy(residual.as_slice());
        }

        let mut coupling = gram.view((0, columns), (columns, slopes)).into_owned();
        coupling.column_iter_mut().for_each(|mut column| factor.solve_adjoint(column.as_mut_slice()));
        let mut curvature = DMatrix::zeros(parameters.len(), parameters.len());
        let (by_row, coupled) = (amplitudes.transpose(), Columns::packed(coupling.as_slice(), columns));
        let row = |derivative| Columns::packed(by_row.as_slice(), snapshots).column(self.owner(derivative));
        for (a, b) in (0..slopes).flat_map(|b| (0..=b).map(move |a| (a, b))) {
            let projected = gram[(columns + a, columns + b)] - vector::dot(coupled.column(a), coupled.column(b));
            let twice = if a != b && a / width == b / width { 2.0 } else { 1.0 };
            curvature[(a / width, b / width)] += twice * (projected * vector::dot(row(a), row(b))).real();
        }
        let descent = self.along_parameters(&amplitudes, |derivative, s| correlations[(columns + derivative, s)]);
        let energy =
            |k: usize| vector::energy(&by_row.as_slice()[(fixed + k * width) * snapshots..][..width * snapshots]);
        let energies = (0..count).map(|k| energy(k) * norms[k] / width as f64).collect();
        let kept = |j: usize| {
            Some(factor.column(j).1).filter(|&inverse| inverse > 0.0).map_or(0.0, |inverse| inverse.powi(-2))
        };
        let novelty =
            (0..count).map(|k| (0..width).map(|c| kept(fixed + k * width + c)).sum::<f64>() / norms[k]).collect();
        Ok(Solution {
            parameters,
            amplitudes,
            residual,
            misfit,
            ridge,
            energies,
            novelty,
            curvature,
            descent,
            factor,
            coupling,
        })
    }

    /// The products of some V with the derivative of AX by each parameter, given the entries of DᴴV.
    pub fn along_parameters(&self, amplitudes: &DMatrix<W>, products: impl Fn(usize, usize) -> W) -> Vec<f64> {
        let term = |a: usize| {
            (0..amplitudes.ncols())
                .map(|s| (amplitudes[(self.owner(a), s)].conjugate() * products(a, s)).real())
                .sum::<f64>()
        };
        let parameters = (amplitudes.nrows() - self.fixed.ncols()) / self.width * self.dimensions;
        (0..parameters).map(|parameter| (0..self.width).map(|c| term(parameter * self.width + c)).sum()).collect()
    }

    /// Writes R = B − AX, and returns the upper triangle of [A D]ᴴ[A D R] from column `from` on.
    fn products(
        &mut self,
        parameters: &[f64],
        from: usize,
        amplitudes: &DMatrix<W>,
        residual: &mut DMatrix<W>,
    ) -> Result<DMatrix<W>, Error> {
        let ((rows, snapshots), columns) = (self.signals.shape(), amplitudes.nrows());
        let (total, negated) = (columns + parameters.len() * self.width, -amplitudes);
        let height = if self.family.waves().is_some() { STRIP } else { rows };
        let mut sum = DMatrix::zeros(total, total + snapshots - from);
        let mut part = sum.clone();
        for first in (0..rows).step_by(height).filter(|_| total > 0) {
            self.monitor.progress(0.0)?;
            let len = height.min(rows - first);
            if from == 0 || len < rows {
                self.write(parameters, first, len)?;
            }
            let (known, rest) = self.strip.split_at_mut(total * len);
            for (s, out) in rest.chunks_mut(len).enumerate() {
                out.copy_from_slice(&self.signals.as_slice()[s * rows + first..][..len]);
                if from > 0 {
                    vector::add_combination(out, Columns::packed(known, len), None, negated.column(s).as_slice());
                    residual.as_mut_slice()[s * rows + first..][..len].copy_from_slice(out);
                }
            }
            let strip = |start: usize, end: usize| Columns::packed(&self.strip[start * len..end * len], len);
            for start in (from..total + snapshots).step_by(FEW) {
                let (end, out) =
                    ((start + FEW).min(total + snapshots), &mut part.as_mut_slice()[(start - from) * total..]);
                matrix::adjoint_product(strip(0, end.min(total)), strip(start, end), out, total);
            }
            vector::add_scaled(sum.as_mut_slice(), W::one(), part.as_slice());
        }
        Ok(sum)
    }

    /// Writes `len` rows of A and D to the strip, and returns those of A.
    pub fn write(&mut self, parameters: &[f64], first: usize, len: usize) -> Result<&[W], Error> {
        let (fixed, width, dimensions) = (self.fixed.ncols(), self.width, self.dimensions);
        let columns = fixed + parameters.len() / dimensions * width;
        self.strip.resize((columns + parameters.len() * width + self.signals.ncols()) * len, W::zero());
        for (out, column) in self.strip.chunks_mut(len).zip(self.fixed.column_iter()) {
            out.iter_mut().zip(&column.as_slice()[first..]).for_each(|(out, &entry)| *out = W::from_real(entry));
        }
        let mut store = |column: usize, samples: &[Complex<f64>]| {
            let (re, im) = self.strip[column * len..][..width * len].split_at_mut(len);
            re.iter_mut().zip(samples).for_each(|(out, sample)| *out = W::from_parts(sample.re, sample.im));
            im.iter_mut().zip(samples).for_each(|(out, sample)| *out = W::from_real(sample.im));
        };
        let (mut atom, mut derivative) = (vec![Complex::ZERO; len], vec![Complex::ZERO; len]);
        for (k, point) in parameters.chunks(dimensions).enumerate() {
            match self.family.waves() {
                Some(waves) => waves.write(point, first, &mut atom),
                None => write_checked(self.family, point, None, &mut atom)?,
            }
            store(fixed + k * width, &atom);
            for which in 0..dimensions {
                // The amplitude takes up a change of phase, and about a distant time zero little else would be left.
                match self.family.waves() {
                    Some(waves) => waves.differentiate(
                        which,
                        if dimensions == 1 { waves.mean_delay } else { 0.0 },
                        first,
                        &atom,
                        &mut derivative,
                    ),
                    None => write_checked(self.family, point, Some(which), &mut derivative)?,
                }
                store(columns + (k * dimensions + which) * width, &derivative);
            }
        }
        Ok(&self.strip[..columns * len])
    }
}

/// The Cholesky factor of the first `size` columns of an upper triangle. Each column has an addition to its
/// diagonal and a scale by which dependence is judged. Dependent columns, and those with `None`, solve to zero.
pub fn cholesky<W: Scalar<Part = f64>>(
    gram: &DMatrix<W>,
    size: usize,
    diagonal: impl Fn(usize) -> Option<(f64, f64)>,
) -> Triangle<W> {
    let (mut factor, mut above) = (Triangle::default(), Vec::with_capacity(size));
    for j in 0..size {
        above.clear();
        above.extend_from_slice(&gram.column(j).as_slice()[..j]);
        factor.solve_adjoint(&mut above);
        factor.next_column().copy_from_slice(&above);
        let left = gram[(j, j)].real() - above.iter().map(|entry| entry.power()).sum::<f64>();
        let kept = diagonal(j).filter(|(addition, scale)| !is_dependent::<W>((left + addition) / scale));
        factor.commit(kept.map_or(0.0, |(addition, _)| (left + addition).sqrt().recip()));
    }
    factor
}
