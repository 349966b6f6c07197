//! Spike deconvolution: the echoes behind a trace, even where they overlap.

mod shared;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use basis_selection::nalgebra::{DMatrix, DVector};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, RegularizedFocuss, Selection, Stop};
use clap::Parser;
use plotters::prelude::{Circle, Color, SeriesLabelPosition};
use rand_distr::StandardNormal;
use shared::plot::{self, COLOURS};
use shared::{Outcome, table};

/// The picture shows this many samples, or four kernels' lengths if that is more.
const SHOWN: usize = 400;

/// Finds the spikes that, convolved with a kernel, explain a trace. Writes spikes.csv and
/// deconvolve.svg. Without files it simulates a trace: a Ricker wavelet, 1% spikes, 30 dB.
#[derive(Parser)]
struct Arguments {
    /// A table with one column, or one row, of samples
    #[arg(requires = "kernel")]
    trace: Option<PathBuf>,
    /// The response to one spike, sampled at the same rate: one row, or a column for each kernel
    kernel: Option<PathBuf>,
    /// The norm of the residual to accept. By default, the noise's level is estimated
    #[arg(long)]
    tolerance: Option<f64>,
    /// The length of the simulated trace
    #[arg(long, default_value_t = 131_072, conflicts_with = "trace")]
    samples: usize,
    /// The seed of the simulated trace
    #[arg(long, default_value_t = 0, conflicts_with = "trace")]
    seed: u64,
}

fn main() -> ExitCode {
    shared::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    let (trace, kernels, truth) = match (&arguments.trace, &arguments.kernel) {
        (Some(trace), Some(kernel)) => (read_trace(trace)?, read_columns(kernel)?, None),
        _ => simulate(arguments.samples, arguments.seed)?,
    };
    let began = Instant::now();
    let dict = Dictionary::convolution(trace.len(), &kernels)?;
    let fit = RegularizedFocuss::default().select(&dict, &trace, arguments.tolerance.map_or(Stop::Auto, Stop::Tol))?;
    eprintln!("took {:.2?}", began.elapsed());
    let (count, residual) = (fit.support().len(), fit.residual_norm());
    println!("{count} spikes in {} samples, residual {residual:.4e}: {}", trace.len(), fit.termination());
    if let Some(truth) = &truth {
        let error = 20.0 * ((fit.to_dense() - truth).norm() / truth.norm()).log10();
        println!(
            "{} were planted; the coefficients are off by {error:.1} dB",
            truth.iter().filter(|x| **x != 0.0).count()
        );
    }

    let shifts = trace.len() - kernels.nrows() + 1;
    let mut spikes = csv::Writer::from_path("spikes.csv")?;
    spikes.write_record(["first sample", "kernel", "amplitude"])?;
    for (atom, amplitude) in fit.support().iter().zip(fit.coefficients()) {
        spikes.write_record([(atom % shifts).to_string(), (atom / shifts).to_string(), amplitude.to_string()])?;
    }
    spikes.flush()?;
    println!("wrote spikes.csv");
    draw(&trace, &kernels, &fit, &fit.reconstruct(&dict)?, truth.as_ref())
}

fn read_columns(path: &Path) -> Outcome<DMatrix<f64>> {
    let table = table::matrix(path)?;
    Ok(if table.nrows() == 1 { table.transpose() } else { table })
}

fn read_trace(path: &Path) -> Outcome<DVector<f64>> {
    let table = read_columns(path)?;
    if table.ncols() != 1 {
        let (rows, columns) = table.shape();
        return Err(
            format!("{}: a trace is one column or one row, but this is {rows}×{columns}", path.display()).into()
        );
    }
    Ok(table.column(0).into_owned())
}

/// The trace, its kernel and the true coefficients.
type Scene = (DVector<f64>, DMatrix<f64>, Option<DVector<f64>>);

fn simulate(samples: usize, seed: u64) -> Outcome<Scene> {
    let ricker = DMatrix::from_fn(41, 1, |t, _| {
        let square = ((t as f64 - 20.0) / 2.25).powi(2);
        (1.0 - square) * (-square / 2.0).exp()
    });
    let (shifts, mut rng) =
        (Dictionary::convolution(samples, &ricker)?.atom_count(), Xoshiro256PlusPlus::seed_from_u64(seed));
    let (mut truth, mut clean) = (DVector::zeros(shifts), DVector::zeros(samples));
    for shift in basis_selection::rand::seq::index::sample(&mut rng, shifts, shifts.div_ceil(100)) {
        truth[shift] = rng.sample(StandardNormal);
        clean.rows_mut(shift, ricker.len()).axpy(truth[shift], &ricker.column(0), 1.0);
    }
    let noise = DVector::<f64>::from_fn(samples, |_, _| rng.sample(StandardNormal)).normalize();
    Ok((noise * (clean.norm() * 10_f64.powf(-1.5)) + clean, ricker, Some(truth)))
}

/// Draws the stretch with the most spikes, each under the peak of its kernel.
fn draw(
    trace: &DVector<f64>,
    kernels: &DMatrix<f64>,
    fit: &Selection<f64>,
    model: &DVector<f64>,
    truth: Option<&DVector<f64>>,
) -> Outcome {
    let (shifts, len) = (trace.len() - kernels.nrows() + 1, SHOWN.max(4 * kernels.nrows()).min(trace.len()));
    let peaks: Vec<usize> = kernels.column_iter().map(|kernel| kernel.iamax()).collect();
    let time = |atom: usize| atom % shifts + peaks[atom / shifts];
    let mut times: Vec<usize> = fit.support().iter().map(|&atom| time(atom)).collect();
    times.sort_unstable();
    let crowd = |index: &usize| times.partition_point(|&later| later < times[*index] + len * 9 / 10) - index;
    let start = (0..times.len()).max_by_key(crowd).map_or(0, |index| times[index].saturating_sub(len / 20));
    let shown = start.min(trace.len() - len)..(start + len).min(trace.len());

    let spikes = |x: &DVector<f64>| -> Vec<(f64, f64)> {
        let visible = x.iter().enumerate().filter(|&(atom, x)| *x != 0.0 && shown.contains(&time(atom)));
        visible.map(|(atom, &x)| (time(atom) as f64, x)).collect()
    };
    let (found, planted) = (spikes(&fit.to_dense()), truth.map(spikes).unwrap_or_default());
    let curve = |x: &DVector<f64>| -> Vec<(f64, f64)> {
        shown.clone().step_by(len.div_ceil(4000)).map(|t| (t as f64, x[t])).collect()
    };
    let range = |points: &[(f64, f64)]| {
        let top =
            points.iter().map(|point| 1.25 * point.1.abs()).reduce(f64::max).filter(|&top| top > 0.0).unwrap_or(1.0);
        -top..top
    };
    let axis = || ("sample", shown.start as f64..shown.end as f64);
    plot::page("deconvolve.svg", (900, 620), |page| {
        let (upper, lower) = page.split_vertically(310);
        let title = format!("The busiest {len} of {} samples", trace.len());
        let mut chart = plot::chart(&upper, &title, axis(), ("trace", range(&curve(trace))))?;
        plot::line(&mut chart, curve(trace), COLOURS[0], "trace")?;
        plot::line(&mut chart, curve(&(trace - model)), COLOURS[4], "residual")?;
        plot::legend(&mut chart, SeriesLabelPosition::LowerRight)?;

        let heights = range(&[&found[..], &planted].concat());
        let mut chart = plot::chart(&lower, "Spikes", axis(), ("amplitude", heights))?;
        let stems = found.iter().flat_map(|&(t, x)| [(t, 0.0), (t, x), (t, 0.0)]);
        plot::line(&mut chart, stems, COLOURS[1], "found by regularized FOCUSS")?;
        if truth.is_some() {
            let style = COLOURS[5].stroke_width(1);
            let rings = chart.draw_series(planted.iter().map(|&point| Circle::new(point, 4, style)))?;
            rings.label("planted").legend(move |(x, y)| Circle::new((x + 10, y), 4, style));
        }
        plot::legend(&mut chart, SeriesLabelPosition::LowerRight)
    })
}
