//! This crate's side of the peer benchmark: times one job on inputs that `main.py` wrote, and
//! prints one line of JSON.

mod deconvolution;
mod dipoles;
mod lasso;
mod learning;
mod operators;
mod selection;
mod tones;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Instant;

use basis_selection::Scalar;
use basis_selection::nalgebra::{Complex, DMatrix};
use clap::{Parser, Subcommand, ValueEnum};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;
/// Named figures.
type Report = Vec<(&'static str, f64)>;

#[derive(Parser)]
struct Arguments {
    /// Holds the input matrices, and receives any output.
    folder: PathBuf,
    scalar: Kind,
    threads: usize,
    /// How many seconds to keep repeating a short job.
    patience: f64,
    #[command(subcommand)]
    job: Job,
}

/// NumPy's names.
#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Float32,
    Float64,
    Complex64,
    Complex128,
}

#[derive(Subcommand)]
enum Job {
    Select(selection::Job),
    Learn(learning::Job),
    Tones(operators::Tones),
    Audio(operators::Audio),
    Lasso(lasso::Job),
    Mri(lasso::Mri),
    Continuous(tones::Job),
    Dipoles(dipoles::Job),
    Deconvolve(deconvolution::Job),
}

/// Reads two `u64` for the shape, then the entries column by column.
fn read<T: bytemuck::Pod + basis_selection::nalgebra::Scalar>(folder: &Path, name: &str) -> Outcome<DMatrix<T>> {
    let bytes = std::fs::read(folder.join(name))?;
    let [rows, columns]: [u64; 2] = bytemuck::pod_read_unaligned(&bytes[..16]);
    let entries = bytes[16..].chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned);
    Ok(DMatrix::from_iterator(rows as usize, columns as usize, entries))
}

/// Writes the entries column by column.
fn write<T: Scalar>(folder: &Path, matrix: &DMatrix<T>) -> Outcome<()> {
    Ok(std::fs::write(folder.join("output"), bytemuck::cast_slice(matrix.as_slice()))?)
}

static PATIENCE: OnceLock<f64> = OnceLock::new();

/// The least time of `work` over at least two runs and [`PATIENCE`], or of one run of ten times that.
fn fastest<I, R>(mut prepare: impl FnMut() -> I, mut work: impl FnMut(I) -> Outcome<R>) -> Outcome<(f64, R)> {
    let (mut least, began) = (f64::INFINITY, Instant::now());
    let mut runs = 0;
    loop {
        let input = prepare();
        let start = Instant::now();
        let result = work(input)?;
        (least, runs) = (least.min(start.elapsed().as_secs_f64()), runs + 1);
        let patience = PATIENCE.get().copied().unwrap_or_default();
        if least > 10.0 * patience || (runs >= 2 && began.elapsed().as_secs_f64() > patience) {
            return Ok((least, result));
        }
    }
}

fn run<T: Scalar>(arguments: &Arguments) -> Outcome<Report> {
    match &arguments.job {
        Job::Select(job) => job.run::<T>(&arguments.folder),
        Job::Learn(job) => job.run::<T>(&arguments.folder),
        Job::Lasso(job) => job.run::<T>(&arguments.folder),
        Job::Mri(job) => job.run::<T>(&arguments.folder),
        Job::Continuous(job) => job.run::<T>(&arguments.folder),
        Job::Dipoles(job) => job.run::<T>(&arguments.folder),
        Job::Deconvolve(job) => job.run::<T>(&arguments.folder),
        Job::Tones(job) => job.run(&arguments.folder),
        Job::Audio(job) => job.run(&arguments.folder),
    }
}

fn main() -> Outcome<()> {
    let arguments = Arguments::parse();
    PATIENCE.get_or_init(|| arguments.patience);
    rayon::ThreadPoolBuilder::new().num_threads(arguments.threads).build_global()?;
    let report = match arguments.scalar {
        Kind::Float32 => run::<f32>(&arguments),
        Kind::Float64 => run::<f64>(&arguments),
        Kind::Complex64 => run::<Complex<f32>>(&arguments),
        Kind::Complex128 => run::<Complex<f64>>(&arguments),
    }?;
    let fields: Vec<String> = report.iter().map(|(name, value)| format!("\"{name}\": {value:e}")).collect();
    println!("{{{}}}", fields.join(", "));
    Ok(())
}
