//! Two sources half a beamwidth apart, which the classical beamformer sees as one.

mod shared;

use std::process::ExitCode;

use basis_selection::nalgebra::{Complex, DMatrix};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, RegularizedFocuss, Stop};
use clap::Parser;
use plotters::prelude::SeriesLabelPosition;
use rand_distr::StandardNormal;
use shared::Outcome;
use shared::plot::{self, COLOURS};

const SENSORS: usize = 16;
const SNAPSHOTS: usize = 50;
const SNR_DB: f64 = 20.0;
/// In degrees from broadside. The beam of this array is 7.2° from peak to null.
const SOURCES: [f64; 2] = [10.0, 13.5];
const FLOOR_DB: f64 = -30.0;

/// What a line of sensors, half a wavelength apart, receives from each angle.
fn steering(angles: &[f64]) -> DMatrix<Complex<f64>> {
    let phase = |sensor: usize, angle: f64| std::f64::consts::PI * sensor as f64 * angle.to_radians().sin();
    DMatrix::from_fn(SENSORS, angles.len(), |sensor, j| Complex::cis(phase(sensor, angles[j])))
}

/// Finds two close sources with a simulated sensor array, and writes direction-finding.svg.
#[derive(Parser)]
struct Arguments {}

fn main() -> ExitCode {
    Arguments::parse();
    shared::exit(run())
}

fn run() -> Outcome {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut gaussian = |rows| {
        DMatrix::from_fn(rows, SNAPSHOTS, |_, _| Complex::new(rng.sample(StandardNormal), rng.sample(StandardNormal)))
    };
    let clean = steering(&SOURCES) * gaussian(SOURCES.len());
    let snapshots = &clean + gaussian(SENSORS).normalize().scale(clean.norm() * 10_f64.powf(-SNR_DB / 20.0));

    // The selector is told neither the number of sources nor the noise level.
    let angles: Vec<f64> = (-120..=120).map(|step| f64::from(step) / 2.0).collect();
    let dict = Dictionary::new(steering(&angles))?;
    let fit = RegularizedFocuss::default().select_joint(&dict, &snapshots, Stop::Auto)?;
    let found: Vec<f64> = fit.support().iter().map(|&atom| angles[atom]).collect();
    println!("sources at {SOURCES:?}°, found at {found:?}°");

    let decibels = |amplitudes: DMatrix<Complex<f64>>| {
        let norms: Vec<f64> = amplitudes.row_iter().map(|row| row.norm()).collect();
        let peak = norms.iter().copied().fold(0.0, f64::max);
        angles.iter().zip(norms).map(move |(&angle, norm)| (angle, (20.0 * (norm / peak).log10()).max(FLOOR_DB)))
    };
    plot::page("direction-finding.svg", (820, 420), |page| {
        let title = format!(
            "Sources at {}° and {}°: {SENSORS} sensors, {SNAPSHOTS} snapshots, {SNR_DB} dB",
            SOURCES[0], SOURCES[1]
        );
        let mut chart = plot::chart(page, &title, ("angle, degrees", -60.0..60.0), ("power, dB", FLOOR_DB..2.0))?;
        plot::line(&mut chart, decibels(dict.to_matrix().ad_mul(&snapshots)), COLOURS[0], "classical beamformer")?;
        plot::bars(&mut chart, decibels(fit.to_dense()), 0.5, FLOOR_DB, COLOURS[1], "joint regularized FOCUSS")?;
        plot::legend(&mut chart, SeriesLabelPosition::UpperLeft)
    })
}
