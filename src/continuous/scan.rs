//! ORMP's score for every atom of a grid, and the peaks of that score.
//!
//! It only proposes where to start, so single precision is enough.

use num_complex::{Complex, Complex32};

use super::family::Family;
use super::fourier::Fourier;
use super::grid::{Axis, DENSITY, TABLE, narrow, require_points, require_range, write_checked};
use crate::error::require;
use crate::kernel::vector::{self, Columns};
use crate::kernel::vectorized;
use crate::linalg::Orthonormal;
use crate::watch::Monitor;
use crate::{Error, Scalar, limits};

/// A share of each atom's energy that counts as left after any projection, to keep rounding out of the scores.
const FLOOR: f32 = 2e-4;

enum Atoms<'a> {
    /// Unit atoms, packed.
    Table(Vec<Complex32>),
    Tones(Fourier<'a>),
}

/// Σ|z|² and, for real signals, Σz², at each grid point.
#[derive(Clone, Default)]
struct Moments {
    powers: Vec<f32>,
    squares: Vec<Complex32>,
}

pub struct Scan<'a> {
    pub axes: Vec<Axis>,
    /// The grid's values on each axis. The first axis varies fastest.
    points: Vec<Vec<f64>>,
    atoms: Atoms<'a>,
    monitor: &'a Monitor<'a>,
    /// Those of the atoms' conjugate samples.
    norms: Moments,
    /// Whether an atom is two real columns, its real and its imaginary part.
    pub paired: bool,
    correlations: Vec<Complex32>,
    /// The share of the residual's energy that each atom would take.
    scores: Vec<f32>,
}

impl<'a> Scan<'a> {
    pub fn new(family: &'a dyn Family, real: bool, monitor: &'a Monitor<'a>) -> Result<Self, Error> {
        let (rows, ranges) = (family.samples(), family.ranges());
        require((1..=8).contains(&ranges.len()), "the number of parameters", ranges.len(), "from 1 to 8")?;
        ranges.iter().try_for_each(|range| require_range("a parameter's range", range))?;
        let (atoms, axes): (_, Vec<(Axis, Vec<f64>)>) = if let Some(waves) = family.waves() {
            let (band, wraps) = waves.band(real);
            let (fourier, frequencies) = Fourier::new(waves, &band)?;
            let speed = |damping: f64| Ok((0.289 * waves.span).min(0.5 / damping.abs()));
            let dampings =
                waves.dampings.clone().map(|range| Axis::paced(range, false, (1.0, 0), speed)).transpose()?;
            let first = (Axis::of_tones(band, wraps, &waves.delays, waves.mean_delay), frequencies);
            (Atoms::Tones(fourier), [first].into_iter().chain(dampings).collect())
        } else {
            let axes = (0..ranges.len()).map(|which| Axis::of_family(family, &ranges, which, monitor));
            (Atoms::Table(Vec::new()), axes.collect::<Result<_, _>>()?)
        };
        let (axes, points): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let count = require_points(points.iter().map(|points| points.len() as f64).product())?;
        let norms = Moments { powers: vec![1.0; count], squares: vec![Complex::ZERO; if real { count } else { 0 }] };
        let correlations = vec![Complex::ZERO; count];
        let mut scan = Self { axes, points, atoms, monitor, norms, paired: real, correlations, scores: Vec::new() };
        if let Atoms::Tones(fourier) = &mut scan.atoms {
            let (line, ones) = (scan.points[0].len(), vec![Complex::ONE; rows]);
            for (level, &damping) in scan.points.get(1).map_or(&[0.0][..], Vec::as_slice).iter().enumerate() {
                let envelope = || fourier.waves.delays.iter().map(|delay| (-2.0 * damping * delay).exp()).sum();
                scan.norms.powers[level * line..][..line]
                    .fill(if damping > 0.0 { envelope() } else { rows as f64 } as f32);
                if real {
                    fourier.transform(&ones, damping, 2.0, &mut scan.norms.squares[level * line..][..line]);
                }
            }
        } else {
            scan.tabulate(family)?;
        }
        Ok(scan)
    }

    fn tabulate(&mut self, family: &dyn Family) -> Result<(), Error> {
        let (rows, count) = (family.samples(), self.correlations.len());
        limits::check_size::<Complex32>(TABLE, rows, count)?;
        let (mut table, mut atom) = (Vec::with_capacity(rows * count), vec![Complex::ZERO; rows]);
        for index in 0..count {
            self.monitor.progress(0.0)?;
            write_checked(family, &self.peak_at(index).1, None, &mut atom)?;
            let norm = vector::norm(&atom).max(f64::MIN_POSITIVE);
            table.extend(atom.iter().map(|sample| narrow(sample / norm)));
            if let Some(square) = self.norms.squares.get_mut(index) {
                *square = narrow(atom.iter().map(|sample| (sample.conj() / norm).powu(2)).sum());
            }
        }
        self.paired &= table.iter().any(|sample| sample.im != 0.0);
        self.atoms = Atoms::Table(table);
        Ok(())
    }

    /// Adds `sign` times the moments of the correlations with `scale`·`vector`.
    fn add<W: Scalar<Part = f64>>(
        &mut self,
        vector: &[W],
        scale: f64,
        sign: f32,
        moments: &mut Moments,
    ) -> Result<(), Error> {
        self.monitor.progress(0.0)?;
        let vector: Vec<Complex32> = vector.iter().map(|sample| narrow(sample.to_parts() * scale)).collect();
        match &mut self.atoms {
            Atoms::Table(table) => {
                vector::correlate(Columns::packed(table, vector.len()), &vector, &mut self.correlations)
            }
            Atoms::Tones(fourier) => {
                for (level, out) in self.correlations.chunks_mut(self.points[0].len()).enumerate() {
                    fourier.transform(&vector, self.points.get(1).map_or(0.0, |dampings| dampings[level]), 1.0, out);
                }
            }
        }
        vectorized!(_ => {
            moments.powers.iter_mut().zip(&self.correlations).for_each(|(power, z)| *power += sign * z.norm_sqr());
            moments.squares.iter_mut().zip(&self.correlations).for_each(|(square, z)| *square += z * z * sign);
        });
        Ok(())
    }

    /// Scores the atoms for a `residual` of this `energy`, after projecting the packed `span` out of them.
    pub fn score<W: Scalar<Part = f64>>(
        &mut self,
        residual: &[W],
        energy: f64,
        span: &[W],
        rows: usize,
    ) -> Result<(), Error> {
        let (mut left, mut basis) = (self.norms.clone(), Orthonormal::default());
        basis.reset(rows);
        for column in span.chunks(rows) {
            if basis.push(column, W::DEPENDENT.sqrt() * vector::norm(column)) {
                self.add(basis.since(basis.len() - 1), 1.0, -1.0, &mut left)?;
            }
        }
        self.scores.clear();
        self.scores.resize(left.powers.len(), 0.0);
        let mut found =
            Moments { powers: std::mem::take(&mut self.scores), squares: vec![Complex::ZERO; left.squares.len()] };
        for column in residual.chunks(rows) {
            // A ridge leaves a little of the span in the residual, which would make peaks of the known components.
            basis.candidate().copy_from_slice(column);
            basis.orthogonalize(0.0);
            self.add(basis.candidate(), energy.sqrt().recip(), 1.0, &mut found)?;
        }
        let energies = left.powers.iter().zip(&self.norms.powers).map(|(left, whole)| left.max(0.0) + FLOOR * whole);
        if W::COMPLEX {
            found.powers.iter_mut().zip(energies).for_each(|(power, energy)| *power /= energy);
        } else {
            // The 2×2 normal equations of the real and the imaginary part, solved.
            for ((power, energy), (square, skew)) in
                found.powers.iter_mut().zip(energies).zip(found.squares.iter().zip(&left.squares))
            {
                let skew = skew / energy;
                *power = 2.0 * (*power - (skew.conj() * square).re) / (energy * (1.0 - skew.norm_sqr()).max(FLOOR));
            }
        }
        self.scores = found.powers;
        Ok(())
    }

    /// For each axis: the distance between its neighbours in the scores, and a grid point's place on it.
    fn places(&self, index: usize) -> impl Iterator<Item = (usize, usize, &[f64])> {
        self.points.iter().scan(1, move |next, points| {
            let stride = std::mem::replace(next, *next * points.len());
            Some((stride, index / stride % points.len(), points.as_slice()))
        })
    }

    /// The height and the place of the parabolas through a grid point's score and its neighbours'.
    fn peak_at(&self, index: usize) -> (f64, Vec<f64>) {
        let score = |index: usize| f64::from(self.scores.get(index).copied().unwrap_or(0.0));
        let mut height = score(index);
        let vertex = |(stride, at, points): (usize, usize, &[f64])| {
            if at == 0 || at + 1 == points.len() {
                return points[at];
            }
            let (fall, rise) = (score(index) - score(index + stride), score(index) - score(index - stride));
            let shift = if rise + fall > 0.0 { 0.5 * (rise - fall) / (rise + fall) } else { 0.0 };
            height += 0.25 * (rise - fall) * shift;
            points[at] + shift * if shift > 0.0 { points[at + 1] - points[at] } else { points[at] - points[at - 1] }
        };
        let point = self.places(index).map(vertex).collect();
        (height, point)
    }

    /// The local maxima over this share of the highest score, from the highest down.
    pub fn peaks(&self, share: f32) -> Vec<(f64, Vec<f64>)> {
        let scores = &self.scores;
        let least = share * scores.iter().fold(0.0, |top, &score| if score > top { score } else { top });
        let is_peak = |&index: &usize| {
            scores[index] > least
                && self.places(index).all(|(stride, at, points)| {
                    (at == 0 || scores[index] > scores[index - stride])
                        && (at + 1 == points.len() || scores[index] >= scores[index + stride])
                })
        };
        let mut peaks: Vec<_> = (0..scores.len()).filter(is_peak).map(|index| self.peak_at(index)).collect();
        peaks.sort_by(|a, b| b.0.total_cmp(&a.0));
        peaks
    }

    /// The scores within so many `bins` of a point along one axis, each with its value on that axis.
    pub fn around(&self, point: &[f64], axis: usize, bins: f64) -> impl Iterator<Item = (f64, f64)> {
        let nearest =
            |(points, value): (&Vec<f64>, &f64)| points.partition_point(|point| point < value).min(points.len() - 1);
        let index = self.points.iter().zip(point).rev().fold(0, |index, pair| index * pair.0.len() + nearest(pair));
        self.places(index).skip(axis).take(1).flat_map(move |(stride, at, points)| {
            let reach = (bins * DENSITY) as usize;
            let score = move |place: usize| f64::from(self.scores[index - at * stride + place * stride]);
            (at.saturating_sub(reach)..points.len().min(at + reach + 1)).map(move |place| (score(place), points[place]))
        })
    }

    /// The median score over the mean one, as a share of what white noise gives; small if peaks stand out.
    pub fn flatness(&self) -> f64 {
        let sample = self.scores.iter().step_by(self.scores.len() / 512 * 2 + 1);
        let mean = self.scores.iter().map(|&score| f64::from(score)).sum::<f64>() / self.scores.len() as f64;
        (median(sample.map(|&score| f64::from(score)).collect()) / (std::f64::consts::LN_2 * mean)).min(1.0)
    }
}

pub fn median(mut values: Vec<f64>) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}
