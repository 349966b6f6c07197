//! Finds the pure materials in mixed spectra, and how much of each is in every spectrum.

mod shared;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::nalgebra::DMatrix;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::seq::index::sample;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, DictionaryLearner, Mmp, Stop};
use clap::Parser;
use plotters::prelude::*;
use rand_distr::StandardNormal;
use shared::table::Table;
use shared::{Outcome, plot};

/// Unmixes spectra, or made-up ones, and draws the materials in unmix.svg.
#[derive(Parser)]
struct Arguments {
    /// A table with a row per band: the wavelength, then a column per spectrum. Cells may be empty.
    table: Option<PathBuf>,
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..=200))]
    materials: u16,
    /// The most materials in one spectrum.
    #[arg(long, default_value_t = 3)]
    mixed: usize,
    /// Writes each spectrum's amounts of the materials, whose spectra have unit norm, to this CSV file.
    #[arg(long)]
    amounts: Option<PathBuf>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

struct Spectra {
    wavelengths: Vec<f64>,
    /// One a column, with a NaN where a cell is empty.
    values: DMatrix<f64>,
    /// The materials of made-up spectra.
    truth: Option<DMatrix<f64>>,
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(Arguments { table, materials, mixed, amounts, seed }: Arguments) -> Outcome {
    let spectra = table.map_or_else(|| Ok(made_up(materials.into(), mixed, seed)), |path| read(&path))?;
    let (observed, stop) = (spectra.values.map(|value| !value.is_nan()), Stop::Sparsity(mixed));

    let learner = DictionaryLearner::new(materials.into(), stop).non_negative().seed(seed);
    let learned = learner.fit_masked(&spectra.values, &observed)?;
    let (found, history) = (learned.dictionary().to_matrix(), learned.history());
    let error = history.last().map_or(1.0, |last| last.objective.sqrt());
    println!("{} spectra of {} bands", spectra.values.ncols(), spectra.values.nrows());
    println!("{} passes, {:?}, relative error {error:.4}", history.len(), learned.end());

    for (index, truth) in spectra.truth.iter().flat_map(DMatrix::column_iter).enumerate() {
        let angle = found.tr_mul(&truth).max().min(1.0).acos().to_degrees();
        println!("true material {} is found within {angle:.2}°", index + 1);
    }
    if let Some(path) = amounts {
        let codes = Mmp::default().non_negative().select_masked_batch(
            learned.dictionary(),
            &spectra.values,
            &observed,
            stop,
        )?;
        let mut file = csv::Writer::from_path(&path).map_err(|error| format!("{}: {error}", path.display()))?;
        file.write_record((1..=materials).map(|material| format!("material {material}")))?;
        codes.iter().try_for_each(|code| file.serialize(code.to_dense().as_slice()))?;
        file.flush()?;
    }
    draw(&spectra, &found)
}

fn read(path: &Path) -> Outcome<Spectra> {
    let table = Table::read(path)?;
    let (bands, columns) = table.shape();
    if bands < 2 || columns < 2 {
        return Err(format!("{}: needs two bands or more, each a wavelength and its values", path.display()).into());
    }
    let wavelengths = (0..bands).map(|band| table.required(band, 0)).collect::<Outcome<Vec<f64>>>()?;
    let rising = wavelengths[0] < wavelengths[1];
    if let Some(band) = wavelengths.windows(2).position(|pair| pair[0] == pair[1] || (pair[0] < pair[1]) != rising) {
        return Err(table.complaint(band + 1, 0, "is out of order, but the first column must hold the wavelengths"));
    }
    let cells = (1..columns).flat_map(|column| (0..bands).map(move |band| (band, column)));
    let values = cells.map(|(band, column)| Ok(table.number(band, column)?.unwrap_or(f64::NAN)));
    let values = DMatrix::from_vec(bands, columns - 1, values.collect::<Outcome<_>>()?);
    Ok(Spectra { wavelengths, values, truth: None })
}

/// Sloping reflectances with three absorption bands each, in 3,000 mixtures with 1% of noise.
fn made_up(materials: usize, mixed: usize, seed: u64) -> Spectra {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let wavelengths: Vec<f64> = (0..200).map(|band| 500.0 + 10.0 * f64::from(band)).collect();
    let mut truth = DMatrix::<f64>::zeros(wavelengths.len(), materials);
    for mut material in truth.column_iter_mut() {
        let slope = rng.random_range(0.0..2e-4);
        material.iter_mut().zip(&wavelengths).for_each(|(value, wavelength)| *value = 0.5 + slope * wavelength);
        for _ in 0..3 {
            let [centre, width, depth] = [500.0..2500.0, 40.0..200.0, 0.1..0.5].map(|range| rng.random_range(range));
            let passed = |wavelength: f64| 1.0 - depth * (-((wavelength - centre) / width).powi(2)).exp();
            material.iter_mut().zip(&wavelengths).for_each(|(value, &wavelength)| *value *= passed(wavelength));
        }
        material.normalize_mut();
    }
    let mut amounts = DMatrix::zeros(materials, 3000);
    for mut amounts in amounts.column_iter_mut() {
        sample(&mut rng, materials, mixed.min(materials)).iter().for_each(|material| amounts[material] = rng.random());
    }
    let clean = &truth * amounts;
    let noise = 0.01 * clean.norm() / (clean.len() as f64).sqrt();
    let values = clean.map(|value| value + noise * rng.sample::<f64, _>(StandardNormal));
    Spectra { wavelengths, values, truth: Some(truth) }
}

fn draw(spectra: &Spectra, found: &DMatrix<f64>) -> Outcome {
    let wavelengths = &spectra.wavelengths;
    let ends = (wavelengths[0], wavelengths[wavelengths.len() - 1]);
    let axis = || ("wavelength", ends.0.min(ends.1)..ends.0.max(ends.1));
    let curves = |matrix: &DMatrix<f64>| -> Vec<Vec<(f64, f64)>> {
        let points = |column: &[f64]| {
            wavelengths.iter().copied().zip(column.to_vec()).filter(|point| !point.1.is_nan()).collect()
        };
        matrix.as_slice().chunks(wavelengths.len()).map(points).collect()
    };
    let span = |matrix: &DMatrix<f64>| {
        let (low, high) = matrix.iter().fold((0.0, f64::MIN_POSITIVE), |(low, high), &x| (x.min(low), x.max(high)));
        low..1.05 * high
    };
    plot::page("unmix.svg", (1100, 420), |page| {
        let (left, right) = page.split_horizontally(550);
        let shown = spectra.values.columns(0, spectra.values.ncols().min(6)).into_owned();
        let mut chart = plot::chart(&left, "Some of the mixtures", axis(), ("value", span(&shown)))?;
        for curve in curves(&shown) {
            chart.draw_series(LineSeries::new(curve, plot::COLOURS[5]))?;
        }
        let title =
            if spectra.truth.is_some() { "The materials found, over the true ones" } else { "The materials found" };
        let mut chart = plot::chart(&right, title, axis(), ("at unit norm", span(found)))?;
        for curve in spectra.truth.iter().flat_map(curves) {
            chart.draw_series(LineSeries::new(curve, BLACK.mix(0.15).stroke_width(7)))?;
        }
        for (index, (curve, &colour)) in curves(found).into_iter().zip(plot::COLOURS.iter().cycle()).enumerate() {
            plot::line(&mut chart, curve, colour, &format!("material {}", index + 1))?;
        }
        plot::legend(&mut chart, SeriesLabelPosition::LowerRight)
    })
}
