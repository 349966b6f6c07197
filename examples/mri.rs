//! Compressed sensing as in MRI: restores a picture from a quarter of its Fourier samples, as the
//! sum of wavelets that has the least ℓ1 norm for its fit.

mod shared;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use basis_selection::nalgebra::DMatrix;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, Lasso, Stop, Watch, Wavelet};
use clap::Parser;
use shared::Outcome;
use shared::picture::Picture;

/// Takes a quarter of the Fourier samples of a picture, or of a bundled photograph, and restores it from those.
#[derive(Parser)]
struct Arguments {
    /// A PNG or JPEG file.
    picture: Option<PathBuf>,
    /// The weight of the ℓ1 norm, in grey levels. Raise it for a noisy picture.
    #[arg(long, default_value_t = 0.5)]
    penalty: f64,
    /// Chooses the samples.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

const LEVELS: usize = 4;

/// A random quarter of the frequencies, most of them low. Each comes with its mirror image, which
/// tells nothing more about a real picture.
fn choose((height, width): (usize, usize), seed: u64) -> Vec<(usize, usize)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let luck = DMatrix::from_fn(height, width, |_, _| rng.random::<f64>());
    let rank = |&(u, v): &(usize, usize)| {
        let radius = (u.min(height - u) as f64 / height as f64).hypot(v.min(width - v) as f64 / width as f64);
        (radius.powi(2) * luck[(u, v).min(((height - u) % height, (width - v) % width))]).to_bits()
    };
    let mut frequencies: Vec<_> = (0..width).flat_map(|v| (0..height).map(move |u| (u, v))).collect();
    frequencies.sort_by_cached_key(rank);
    frequencies.truncate(height * width / 4);
    frequencies
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(Arguments { picture, penalty, seed }: Arguments) -> Outcome {
    let original = Picture::open(picture.as_deref())?;
    // Each level of wavelets halves the sides, so the last row and column are repeated as needed.
    let (height, width) = original.planes[0].shape();
    let shape = (height.next_multiple_of(1 << LEVELS), width.next_multiple_of(1 << LEVELS));
    let crop = |pixels: &[f32]| DMatrix::from_fn(height, width, |y, x| pixels[y + x * shape.0]);

    let sampling = Dictionary::sampled_fourier_2d(shape, &choose(shape, seed))?;
    let wavelets = Dictionary::wavelets_2d(shape, Wavelet::Daubechies(4), LEVELS)?;
    let dict = Dictionary::product(&sampling, &wavelets)?;

    let (bar, mut filled, mut restored) =
        (shared::progress_bar("restoring", 1000 * original.planes.len())?, vec![], vec![]);
    for (index, plane) in original.planes.iter().enumerate() {
        let padded = DMatrix::from_fn(shape.0, shape.1, |y, x| plane[(y.min(height - 1), x.min(width - 1))]);
        let samples = sampling.apply(padded.as_slice())?;
        filled.push(crop(sampling.correlate(&samples)?.as_slice()));

        let bar = bar.clone();
        let watch = Watch::new(move |done| {
            bar.set_position((1000.0 * (index as f64 + done)) as u64);
            ControlFlow::Continue(())
        });
        // A picture does not need the six digits of the default gap, which take most of the time.
        let fit = Lasso::default().gap(1e-2).watched(&watch).select(&dict, &samples, Stop::Penalty(penalty))?;
        restored.push(crop(fit.reconstruct(&wavelets)?.as_slice()));
    }
    bar.finish_and_clear();

    let (filled, restored) = (original.with_planes(filled), original.with_planes(restored));
    let (before, after) = (filled.psnr(&original), restored.psnr(&original));
    println!("PSNR: {before:.2} dB with zeros for the missing samples, {after:.2} dB restored");
    filled.save("zero-filled")?;
    restored.save("mri")
}
