//! The directions of sources at an array of sensors, closer together than a beamformer can tell.

mod shared;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::Stop;
use basis_selection::continuous::{self, Components, Family, SensorArray};
use basis_selection::nalgebra::{Complex, DMatrix, DVector};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use clap::Parser;
use plotters::prelude::SeriesLabelPosition;
use rand_distr::StandardNormal;
use shared::Outcome;
use shared::plot::{self, COLOURS};
use shared::table::{self, Table};

type Snapshots = DMatrix<Complex<f64>>;

const SENSORS: usize = 16;
const SNAPSHOTS: usize = 50;
const SNR_DB: f64 = 20.0;
/// In degrees. The default array's beam is 7.2° from peak to null, twice the gap between the first two.
const AZIMUTHS: [f64; 3] = [10.37, 13.81, -32.64];
const ELEVATIONS: [f64; 3] = [31.2, 54.9, 42.3];
const FLOOR_DB: f64 = -30.0;

/// Finds how many sources an array hears and where they are, and draws them over the classical beamformer.
#[derive(Parser)]
struct Arguments {
    /// A table of complex samples such as 0.3-1.2i, with a row per sensor and a column per snapshot. A sensor
    /// nearer to the source leads in phase. Without it, three simulated sources.
    snapshots: Option<PathBuf>,
    /// A table with a row per sensor: x, or x and y, or x, y and z. By default, a line half a wavelength apart.
    #[arg(long)]
    positions: Option<PathBuf>,
    /// In the unit of the positions.
    #[arg(long, default_value_t = 1.0, requires = "positions")]
    wavelength: f64,
    /// Also find each source's elevation above the x-y plane.
    #[arg(long, requires = "positions")]
    elevation: bool,
    /// For the simulated sources and noise.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Where the picture goes.
    #[arg(long, default_value = "direction-finding.svg")]
    output: PathBuf,
}

fn main() -> ExitCode {
    shared::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    let recorded = arguments.snapshots.as_ref().map(|path| Table::read(path)?.complex_matrix()).transpose()?;
    let positions = match &arguments.positions {
        Some(path) => read_positions(path, arguments.wavelength)?,
        None => (0..recorded.as_ref().map_or(SENSORS, DMatrix::nrows)).map(|k| [k as f64 / 2.0, 0.0, 0.0]).collect(),
    };
    let mut array = SensorArray::new(&positions, azimuths(&positions, arguments.elevation)?)?;
    if arguments.elevation {
        // A flat array hears the same from below as from above.
        let is_flat = positions.iter().all(|position| position[2] == positions[0][2]);
        array = array.with_elevation(if is_flat { 0.0..90.0 } else { -90.0..90.0 })?;
    }
    let snapshots = recorded.unwrap_or_else(|| simulate(&array, arguments.seed));
    if snapshots.nrows() != positions.len() {
        let (rows, sensors) = (snapshots.nrows(), positions.len());
        return Err(
            format!("the snapshots have {rows} rows, but there are {sensors} sensors; each needs one row").into()
        );
    }
    if snapshots.iter().all(|sample| sample.im == 0.0) {
        return Err("the snapshots are real, so they hold no phases; write each sample in one cell, as 0.3-1.2i".into());
    }

    // The search is told neither the number of sources nor the noise level.
    let found = continuous::select(&array, &snapshots, Stop::Auto)?;
    println!("{} sources in {} snapshots of {} sensors", found.count(), snapshots.ncols(), snapshots.nrows());
    let (angles, errors) = (found.parameters(), found.standard_errors());
    for (k, magnitude) in found.magnitudes().iter().enumerate() {
        for (which, name) in ["azimuth", "elevation"].iter().enumerate().take(angles.nrows()) {
            print!("{name} {:7.2}° ± {:.2}°, ", angles[(which, k)], errors[(which, k)]);
        }
        println!("amplitude {magnitude:.3e}");
    }
    draw(&array, &snapshots, &found, &arguments.output)
}

fn read_positions(path: &Path, wavelength: f64) -> Outcome<Vec<[f64; 3]>> {
    let table = table::matrix(path)?;
    if table.ncols() > 3 {
        return Err(
            format!("{} has {} columns, but a position is x, y and z at most", path.display(), table.ncols()).into()
        );
    }
    if !(wavelength > 0.0 && wavelength.is_finite()) {
        return Err(format!("--wavelength must be positive, but it is {wavelength}").into());
    }
    Ok(table.row_iter().map(|row| [0, 1, 2].map(|axis| row.get(axis).map_or(0.0, |x| x / wavelength))).collect())
}

/// The full circle, or, if the sensors are in a line when seen from above, the half on one side of it.
fn azimuths(positions: &[[f64; 3]], with_elevation: bool) -> Outcome<Range<f64>> {
    let offsets =
        || positions.iter().map(|position| Complex::new(position[0] - positions[0][0], position[1] - positions[0][1]));
    let along = offsets().max_by(|a, b| a.norm().total_cmp(&b.norm())).unwrap_or_default();
    if along == Complex::ZERO {
        return Err("an azimuth needs sensors that differ in x or y".into());
    }
    if offsets().any(|offset| (offset / along).im.abs() > 1e-3) {
        return Ok(-180.0..180.0);
    }
    if with_elevation && positions.iter().all(|position| position[2] == positions[0][2]) {
        return Err("a line of sensors cannot tell elevation from azimuth; leave out --elevation".into());
    }
    let broadside = -(along.im / along.re).atan().to_degrees();
    Ok(broadside - 90.0..broadside + 90.0)
}

fn steering(array: &SensorArray, angles: [f64; 2]) -> DVector<Complex<f64>> {
    let mut atom = DVector::zeros(array.samples());
    array.atom(&angles[..array.ranges().len()], atom.as_mut_slice());
    atom
}

fn simulate(array: &SensorArray, seed: u64) -> Snapshots {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut gaussian = |rows| {
        DMatrix::from_fn(rows, SNAPSHOTS, |_, _| Complex::new(rng.sample(StandardNormal), rng.sample(StandardNormal)))
    };
    let elevations =
        if array.ranges().len() == 2 { format!(" and elevations {ELEVATIONS:?}°") } else { String::new() };
    println!("simulated sources at azimuths {AZIMUTHS:?}°{elevations}, {SNR_DB} dB above the noise");
    let clean = DMatrix::from_columns(&[0, 1, 2].map(|k| steering(array, [AZIMUTHS[k], ELEVATIONS[k]]))) * gaussian(3);
    &clean + gaussian(array.samples()).normalize().scale(clean.norm() * 10_f64.powf(-SNR_DB / 20.0))
}

fn draw(array: &SensorArray, snapshots: &Snapshots, found: &Components<Complex<f64>>, output: &Path) -> Outcome {
    let (ranges, (sensors, count)) = (array.ranges(), snapshots.shape());
    let steps = |range: &Range<f64>, step: f64| {
        let start = range.start;
        (0..=((range.end - start) / step) as u32).map(move |index| start + step * f64::from(index))
    };
    // At each azimuth, the beam of the elevation that hears most.
    let covariance = (snapshots * snapshots.adjoint()).unscale((count * sensors * sensors) as f64);
    let power = |atom: DVector<Complex<f64>>| atom.dotc(&(&covariance * &atom)).re;
    let elevations = ranges.get(1).cloned().unwrap_or(0.0..0.0);
    let beam = |azimuth| steps(&elevations, 2.0).map(|up| power(steering(array, [azimuth, up]))).fold(0.0, f64::max);
    let beams: Vec<(f64, f64)> = steps(&ranges[0], 0.25).map(|azimuth| (azimuth, beam(azimuth))).collect();
    let sources: Vec<(f64, f64)> =
        found.parameters().row(0).iter().zip(found.magnitudes()).map(|(&at, size)| (at, size * size)).collect();
    let peak = beams.iter().chain(&sources).map(|point| point.1).fold(0.0, f64::max);
    let floor = sources.iter().map(|source| 10.0 * (source.1 / peak).log10() - 5.0).fold(FLOOR_DB, f64::min);
    let decibels = |(azimuth, power): (f64, f64)| (azimuth, (10.0 * (power / peak).log10()).max(floor));

    plot::page(output, (820, 420), |page| {
        let title = format!("Sources found: {}, in {count} snapshots of {sensors} sensors", found.count());
        let mut chart = plot::chart(page, &title, ("azimuth, degrees", ranges[0].clone()), ("power, dB", floor..6.0))?;
        let width = (ranges[0].end - ranges[0].start) / 240.0;
        plot::line(&mut chart, beams.into_iter().map(decibels), COLOURS[0], "classical beamformer")?;
        plot::bars(&mut chart, sources.into_iter().map(decibels), width, floor, COLOURS[1], "sources found")?;
        plot::legend(&mut chart, SeriesLabelPosition::UpperRight)
    })
}
