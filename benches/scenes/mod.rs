//! Random scenes of sources off the grid, with their Cramér-Rao bounds. The tests use them too.

use std::f64::consts::TAU;

use basis_selection::Stop;
use basis_selection::continuous::{self, Family, SensorArray, Tones};
use basis_selection::nalgebra::{Complex, DMatrix, DVector};
use basis_selection::rand::rngs::Xoshiro256PlusPlus as Generator;
use basis_selection::rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

type Wide = Complex<f64>;

/// A family, the parameters of its sources as columns, and their amplitudes as rows.
type Sources = (Box<dyn Family>, DMatrix<f64>, DMatrix<Wide>);

pub struct Scene {
    pub name: String,
    real: bool,
    /// All sources together, over the noise.
    decibels: f64,
    draw: Box<dyn Fn(&mut Generator) -> Sources>,
}

/// Errors are root mean squares over the trials with the right count.
#[derive(Debug)]
pub struct Score {
    pub right_count: f64,
    pub error_over_bound: f64,
    /// The inverse of the root mean square of each error over its own standard error.
    pub reported_over_observed: f64,
    pub magnitudes_reported_over_observed: f64,
}

pub fn all() -> Vec<Scene> {
    let mut scenes = Vec::new();
    let mut add = |name: &str, real: bool, levels: &[f64], draw: fn(&mut Generator) -> Sources| {
        let scene = |&decibels| Scene { name: format!("{name}, {decibels} dB"), real, decibels, draw: Box::new(draw) };
        scenes.extend(levels.iter().map(scene));
    };
    add("3 tones in 64", false, &[0.0, 20.0, 40.0], |rng| tones(&even(64), apart(3, 2.0 / 64.0, -0.5, 0.5, rng), rng));
    add("8 tones in 64", false, &[20.0], |rng| tones(&even(64), apart(8, 1.0 / 64.0, -0.5, 0.5, rng), rng));
    add("16 tones in 64", false, &[30.0], |rng| tones(&even(64), apart(16, 1.0 / 64.0, -0.5, 0.5, rng), rng));
    add("half a bin apart in 32", false, &[20.0], |rng| pair(0.5, rng));
    add("a quarter of a bin apart in 32", false, &[30.0], |rng| pair(0.25, rng));
    add("3 tones at 64 uneven times", false, &[20.0], |rng| {
        let times: Vec<f64> = (0..64).map(|_| rng.random_range(0.0..64.0)).collect();
        tones(&times, apart(3, 2.0 / 64.0, -0.5, 0.5, rng), rng)
    });
    add("3 real tones in 64", true, &[20.0, 40.0], |rng| tones(&even(64), apart(3, 2.0 / 64.0, 0.02, 0.48, rng), rng));
    add("3 damped tones in 64", false, &[20.0, 40.0], |rng| damped(-0.5, rng));
    add("3 real damped tones in 64", true, &[20.0, 40.0], |rng| damped(0.04, rng));
    add("12 sensors, 20 snapshots, a coherent pair 0.4 beamwidth apart", false, &[10.0], |rng| {
        let sine: f64 = rng.random_range(-0.5..0.5);
        let angles = [sine, sine + 0.4 / 6.0].map(|sine| sine.asin().to_degrees());
        (line(12), DMatrix::from_row_slice(1, 2, &angles), phases(2, rng) * gaussian(1, 20, rng))
    });
    add("16 sensors, 50 snapshots, 2 sources half a beamwidth apart", false, &[20.0], |rng| {
        let angle = rng.random_range(-20.0..20.0);
        (line(16), DMatrix::from_row_slice(1, 2, &[angle, angle + 3.5]), gaussian(2, 50, rng))
    });
    add("a ring of 16 sensors, 30 snapshots, 3 sources in two angles", false, &[10.0], |rng| {
        let ring: Vec<[f64; 2]> =
            (0..16).map(|k| (TAU * f64::from(k) / 16.0).sin_cos()).map(|(x, y)| [1.2 * x, 1.2 * y]).collect();
        let array = SensorArray::new(&ring, -180.0..180.0).and_then(|array| array.with_elevation(0.0..90.0));
        let azimuths = apart(3, 20.0, -175.0, 175.0, rng);
        let angles = DMatrix::from_fn(2, 3, |row, k| if row == 0 { azimuths[k] } else { rng.random_range(20.0..70.0) });
        (Box::new(array.expect("a valid array")), angles, gaussian(3, 30, rng))
    });
    add("pure noise in 64", false, &[0.0], |rng| tones(&even(64), Vec::new(), rng));
    add("pure real noise in 64", true, &[0.0], |rng| tones(&even(64), Vec::new(), rng));
    add("pure noise at 12 sensors, 20 snapshots", false, &[0.0], |_| {
        (line(12), DMatrix::zeros(1, 0), DMatrix::zeros(0, 20))
    });
    scenes
}

fn even(count: u32) -> Vec<f64> {
    (0..count).map(f64::from).collect()
}

/// Ascending values, at least `gap` from each other and half of it from the ends.
fn apart(count: usize, gap: f64, low: f64, high: f64, rng: &mut Generator) -> Vec<f64> {
    let mut values: Vec<f64> = (0..count).map(|_| rng.random_range(low..high - count as f64 * gap)).collect();
    values.sort_by(f64::total_cmp);
    values.iter().enumerate().map(|(k, value)| value + (k as f64 + 0.5) * gap).collect()
}

fn phases(count: usize, rng: &mut Generator) -> DMatrix<Wide> {
    DMatrix::from_fn(count, 1, |_, _| Wide::cis(rng.random_range(0.0..TAU)))
}

fn gaussian(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<Wide> {
    DMatrix::from_fn(rows, columns, |_, _| Wide::new(rng.sample(StandardNormal), rng.sample(StandardNormal)))
}

fn tones(times: &[f64], frequencies: Vec<f64>, rng: &mut Generator) -> Sources {
    let (family, count) = (Tones::new(times, -0.5..0.5).expect("valid times"), frequencies.len());
    (Box::new(family), DMatrix::from_vec(1, count, frequencies), phases(count, rng))
}

fn pair(bins: f64, rng: &mut Generator) -> Sources {
    let first = rng.random_range(-0.4..0.4);
    tones(&even(32), vec![first, first + bins / 32.0], rng)
}

fn damped(lowest: f64, rng: &mut Generator) -> Sources {
    let family = Tones::new(&even(64), -0.5..0.5).and_then(|tones| tones.damped(0.0..0.3)).expect("valid ranges");
    let frequencies = apart(3, 3.0 / 64.0, lowest, 0.46, rng);
    let parameters =
        DMatrix::from_fn(2, 3, |row, k| if row == 0 { frequencies[k] } else { rng.random_range(0.01..0.08) });
    (Box::new(family), parameters, phases(3, rng))
}

fn line(sensors: u32) -> Box<dyn Family> {
    let positions: Vec<[f64; 1]> = (0..sensors).map(|k| [f64::from(k) / 2.0]).collect();
    Box::new(SensorArray::new(&positions, -90.0..90.0).expect("a valid array"))
}

pub fn atoms(family: &dyn Family, parameters: &DMatrix<f64>) -> DMatrix<Wide> {
    let mut atoms = DMatrix::zeros(family.samples(), parameters.ncols());
    for (mut atom, point) in atoms.column_iter_mut().zip(parameters.column_iter()) {
        family.atom(point.as_slice(), atom.as_mut_slice());
    }
    atoms
}

impl Scene {
    fn observed(&self, signals: DMatrix<Wide>) -> DMatrix<Wide> {
        if self.real { signals.map(|sample| sample.re.into()) } else { signals }
    }

    /// The least variance of each parameter in noise of unit variance per part, by finite differences.
    fn bound(&self, (family, truth, amplitudes): &Sources) -> DVector<f64> {
        let at_truth = atoms(&**family, truth);
        let mut span = self.observed(at_truth.clone());
        if self.real {
            span = span.resize_horizontally(2 * truth.ncols(), Wide::ZERO);
            span.columns_mut(truth.ncols(), truth.ncols()).copy_from(&at_truth.map(|sample| Wide::from(sample.im)));
        }
        let basis = span.qr().q();
        let slope = |index: usize| {
            let mut moved = truth.clone();
            moved[index] += 1e-8;
            let slope = self.observed((atoms(&**family, &moved) - &at_truth) * amplitudes).unscale(1e-8);
            &slope - &basis * basis.ad_mul(&slope)
        };
        let slopes: Vec<_> = (0..truth.len()).map(slope).collect();
        let information = DMatrix::from_fn(truth.len(), truth.len(), |i, j| slopes[i].dotc(&slopes[j]).re);
        information.try_inverse().expect("sources that differ").diagonal()
    }

    pub fn run(&self, seeds: std::ops::Range<u64>) -> Score {
        let (mut right, mut squares, mut bounds) = (0, [0.0; 2], [0.0; 2]);
        let (mut deviations, mut magnitude_deviations) = (Vec::new(), Vec::new());
        for seed in seeds.clone() {
            let rng = &mut Generator::seed_from_u64(seed);
            let sources = (self.draw)(rng);
            let (family, truth, amplitudes) = &sources;
            let clean = self.observed(atoms(&**family, truth) * amplitudes);
            let power = clean.norm_squared() / (clean.len() * if self.real { 1 } else { 2 }) as f64;
            let variance = if truth.is_empty() { 1.0 } else { power / 10_f64.powf(self.decibels / 10.0) };
            let signals = &clean + gaussian(clean.nrows(), clean.ncols(), rng).scale(variance.sqrt());
            let found = if self.real {
                continuous::select(&**family, &signals.map(|sample| sample.re), Stop::Auto).map(|found| summary(&found))
            } else {
                continuous::select(&**family, &signals, Stop::Auto).map(|found| summary(&found))
            };
            let found = found.expect("valid signals");
            right += u32::from(found.len() == truth.ncols());
            if found.len() != truth.ncols() || found.is_empty() {
                continue;
            }
            let (bound, dimensions) = (self.bound(&sources), truth.nrows());
            for (k, estimates) in found.iter().enumerate() {
                for (which, &(estimate, error)) in estimates[..dimensions].iter().enumerate() {
                    squares[which] += (estimate - truth[(which, k)]).powi(2);
                    bounds[which] += variance * bound[k * dimensions + which];
                    deviations.push((estimate - truth[(which, k)]) / error);
                }
                let (magnitude, error) = estimates[dimensions];
                magnitude_deviations
                    .push((magnitude - amplitudes.row(k).norm() / (clean.ncols() as f64).sqrt()) / error);
            }
        }
        let rms = |values: &[f64]| (values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64).sqrt();
        Score {
            right_count: f64::from(right) / seeds.count() as f64,
            error_over_bound: (squares[0] / bounds[0]).max(squares[1] / bounds[1]).sqrt(),
            reported_over_observed: rms(&deviations).recip(),
            magnitudes_reported_over_observed: rms(&magnitude_deviations).recip(),
        }
    }
}

/// Each component's parameters and then its magnitude, with their errors, by ascending first parameter.
fn summary<T: basis_selection::Scalar>(found: &continuous::Components<T>) -> Vec<Vec<(f64, f64)>> {
    let (parameters, errors) = (found.parameters(), found.standard_errors());
    let estimates = |k: usize| {
        let magnitude = (found.magnitudes()[k], found.magnitude_errors()[k]);
        (0..parameters.nrows()).map(|which| (parameters[(which, k)], errors[(which, k)])).chain([magnitude]).collect()
    };
    let mut components: Vec<Vec<(f64, f64)>> = (0..found.count()).map(estimates).collect();
    components.sort_by(|a, b| a[0].0.total_cmp(&b[0].0));
    components
}
