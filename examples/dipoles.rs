//! Finds the few sites in the brain that explain an EEG or MEG recording.

mod shared;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::nalgebra::{DMatrix, RowDVector, Vector3};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::seq::index::sample;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, RegularizedFocuss, Stop};
use clap::Parser;
use plotters::prelude::*;
use rand_distr::StandardNormal;
use shared::plot::{self, Area, COLOURS};
use shared::{Outcome, table};

/// Locates current dipoles, and draws their sites and time courses. Without files it simulates
/// three dipoles in a spherical head. The noise should be white: whiten both tables first.
#[derive(Parser)]
struct Arguments {
    /// A table with a row per sensor, and for each site in turn a column per orientation.
    #[arg(requires = "recordings")]
    lead_field: Option<PathBuf>,
    /// A table with a row per sensor and a column per sample.
    recordings: Option<PathBuf>,
    /// The recordings have a row per sample instead.
    #[arg(long, requires = "recordings")]
    samples_in_rows: bool,
    /// A table with a row of x, y and z per site.
    #[arg(long, requires = "recordings")]
    positions: Option<PathBuf>,
    /// The lead field's columns per site.
    #[arg(long, default_value_t = 3, requires = "recordings", value_parser = clap::value_parser!(u8).range(1..=3))]
    orientations: u8,
    /// The number of dipoles. By default, as many as stand out from the noise.
    #[arg(long)]
    count: Option<usize>,
    /// Of the simulation.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    #[arg(long, default_value = "dipoles.svg")]
    output: PathBuf,
}

struct Study {
    lead_field: DMatrix<f64>,
    recordings: DMatrix<f64>,
    positions: Option<DMatrix<f64>>,
}

/// A site, and its moment along its main direction at each sample.
struct Dipole {
    site: usize,
    course: RowDVector<f64>,
}

fn main() -> ExitCode {
    shared::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    let width = usize::from(arguments.orientations);
    let study = match (&arguments.lead_field, &arguments.recordings) {
        (Some(lead_field), Some(recordings)) => read(lead_field, recordings, arguments)?,
        _ => simulate(arguments.seed),
    };

    // A site's orientations are one group, so a dipole is picked, and counted, as one.
    let sites = Vec::from_iter((0..study.lead_field.ncols()).map(|column| column / width));
    let dict = Dictionary::new(study.lead_field)?.with_groups(&sites)?;
    let stop = arguments.count.map_or(Stop::Auto, Stop::Sparsity);
    let fit = RegularizedFocuss::default().select_joint(&dict, &study.recordings, stop)?;

    let (moments, mut dipoles) = (fit.try_to_dense()?, Vec::new());
    for columns in fit.support().chunk_by(|&a, &b| sites[a] == sites[b]) {
        let (site, moments) = (sites[columns[0]], moments.rows(sites[columns[0]] * width, width));
        let axes = (moments * moments.transpose()).symmetric_eigen();
        let direction = axes.eigenvectors.column(axes.eigenvalues.imax());
        let course = direction.transpose() * moments;
        let strength = course.norm() / (course.len() as f64).sqrt();
        println!("site {site}: rms moment {strength:.3e} along {:.2?}", direction.as_slice());
        dipoles.push(Dipole { site, course });
    }
    let left = 100.0 * (fit.residual_norm() / study.recordings.norm().max(f64::MIN_POSITIVE)).powi(2);
    println!("{} dipoles leave {left:.1}% of the energy: {}", dipoles.len(), fit.termination());

    plot::page(&arguments.output, (if study.positions.is_some() { 1260 } else { 720 }, 400), |page| {
        let Some(positions) = &study.positions else { return draw_courses(page, &dipoles) };
        let panels = page.split_evenly((1, 3));
        draw_sites(&panels[0], "From above", [(0, "x"), (1, "y")], positions, &dipoles)?;
        draw_sites(&panels[1], "From the side", [(1, "y"), (2, "z")], positions, &dipoles)?;
        draw_courses(&panels[2], &dipoles)
    })
}

fn read(lead_field: &Path, recordings: &Path, arguments: &Arguments) -> Outcome<Study> {
    let (lead_field, recordings) = (table::matrix(lead_field)?, table::matrix(recordings)?);
    let recordings = if arguments.samples_in_rows { recordings.transpose() } else { recordings };
    let positions = arguments.positions.as_ref().map(table::matrix).transpose()?;
    let ((sensors, columns), width) = (lead_field.shape(), usize::from(arguments.orientations));
    let fault = if recordings.nrows() != sensors {
        format!(
            "the lead field has {sensors} sensors, but the recordings {}; see --samples-in-rows",
            recordings.nrows()
        )
    } else if columns % width != 0 {
        format!("the lead field's {columns} columns are not {width} for each site; see --orientations")
    } else if let Some((rows, axes)) = positions.as_ref().map(DMatrix::shape).filter(|&x| x != (columns / width, 3)) {
        format!("the positions are {rows}×{axes}, but must be x, y and z for each of {} sites", columns / width)
    } else {
        return Ok(Study { lead_field, recordings, positions });
    };
    Err(fault.into())
}

/// A uniform sphere of radius 90 mm with 64 electrodes and sites 10 mm apart; 100 samples at 20 dB.
fn simulate(seed: u64) -> Study {
    const RADIUS: f64 = 90.0;
    let electrode = |index: usize| {
        let (height, turn) = (1.0 - 1.3 * (index as f64 + 0.5) / 64.0, 2.4 * index as f64);
        let ring = (1.0 - height * height).sqrt();
        RADIUS * Vector3::new(ring * turn.cos(), ring * turn.sin(), height)
    };
    let grid =
        (0..15 * 15 * 15).map(|i| Vector3::new(i % 15, i / 15 % 15, i / 225).map(|step| f64::from(10 * step - 70)));
    let sites = Vec::from_iter(grid.filter(|site| site.norm() < 76.0 && site.z > -25.0));
    let lead_field = DMatrix::from_fn(64, 3 * sites.len(), |row, column| {
        let (at, reach) = (electrode(row), electrode(row) - sites[column / 3]);
        let boundary = (reach.normalize() + at / RADIUS) / (RADIUS * reach.norm() + at.dot(&reach));
        (2.0 * reach / reach.norm().powi(3) + boundary)[column % 3]
    });

    let (mut rng, mut clean) = (Xoshiro256PlusPlus::seed_from_u64(seed), DMatrix::zeros(64, 100));
    let mut active = sample(&mut rng, sites.len(), 3).into_vec();
    active.sort_unstable();
    println!("simulated dipoles at sites {active:?}");
    for (order, &site) in active.iter().enumerate() {
        let direction = Vector3::from_fn(|_, _| rng.sample::<f64, _>(StandardNormal)).normalize();
        let burst = |t: f64| (-(t / 14.0).powi(2)).exp() * (t / 4.0).cos();
        let course = RowDVector::from_fn(100, |_, sample| burst(sample as f64 - 30.0 - 20.0 * order as f64));
        clean += lead_field.fixed_columns::<3>(3 * site) * direction * course;
    }
    let noise = DMatrix::from_fn(64, 100, |_, _| rng.sample::<f64, _>(StandardNormal)).normalize();
    let positions = DMatrix::from_fn(sites.len(), 3, |site, axis| sites[site][axis]);
    Study { lead_field, recordings: 0.1 * clean.norm() * noise + clean, positions: Some(positions) }
}

fn draw_sites(
    area: &Area,
    title: &str,
    axes: [(usize, &str); 2],
    positions: &DMatrix<f64>,
    dipoles: &[Dipole],
) -> Outcome {
    let reach = 0.55 * positions.column_iter().map(|axis| axis.max() - axis.min()).fold(1e-9, f64::max);
    let [x, y] = axes.map(|(axis, name)| {
        let middle = positions.column(axis).max().midpoint(positions.column(axis).min());
        (name, middle - reach..middle + reach)
    });
    let place = |site: usize| (positions[(site, axes[0].0)], positions[(site, axes[1].0)]);
    let mut chart = plot::chart(area, title, x, y)?;
    let mut seen = std::collections::HashSet::new();
    let pixels = Vec::from_iter((0..positions.nrows()).filter(|&site| seen.insert(chart.backend_coord(&place(site)))));
    chart.draw_series(pixels.into_iter().map(|site| Circle::new(place(site), 2, BLACK.mix(0.2).filled())))?;
    let mark = |(dipole, colour): (&Dipole, &RGBColor)| Circle::new(place(dipole.site), 7, colour.filled());
    chart.draw_series(dipoles.iter().zip(COLOURS.iter().cycle()).map(mark))?;
    Ok(())
}

fn draw_courses(area: &Area, dipoles: &[Dipole]) -> Outcome {
    let peak = dipoles.iter().map(|dipole| dipole.course.amax()).fold(f64::MIN_POSITIVE, f64::max);
    let last = dipoles.first().map_or(1, |dipole| dipole.course.len().max(2) - 1) as f64;
    let mut chart = plot::chart(area, "Time courses", ("sample", 0.0..last), ("moment, over its peak", -1.1..1.8))?;
    for (dipole, &colour) in dipoles.iter().zip(COLOURS.iter().cycle()) {
        let points = dipole.course.iter().enumerate().map(|(sample, moment)| (sample as f64, moment / peak));
        plot::line(&mut chart, points, colour, &format!("site {}", dipole.site))?;
    }
    plot::legend(&mut chart, SeriesLabelPosition::UpperRight)
}
