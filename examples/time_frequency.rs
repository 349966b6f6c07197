//! Draws a sound as Gabor atoms in the time-frequency plane: short ones for clicks, long ones for tones.

mod shared;

use std::f32::consts::TAU;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::{BasisSelector, Bmp, Dictionary, Stop};
use clap::Parser;
use plotters::prelude::*;
use rodio::{Decoder, Source};
use shared::Outcome;
use shared::plot::{self, COLOURS};

/// Decomposes a WAV file, or a generated sound, and writes a picture of its atoms.
#[derive(Parser)]
struct Arguments {
    /// Integer, floating-point, A-law or µ-law samples; channels are mixed down.
    wav: Option<PathBuf>,
    /// The most atoms to use.
    #[arg(long, default_value_t = 1500)]
    atoms: usize,
    /// Use at most this much from the start of the file.
    #[arg(long, default_value_t = 30)]
    seconds: usize,
}

/// Window lengths in seconds, each rounded to a power of two of samples.
const WINDOWS: [f64; 3] = [0.004, 0.032, 0.25];

/// The samples and their rate.
fn read(path: &Path, seconds: usize) -> Outcome<(Vec<f32>, f64)> {
    let mut decoder =
        Decoder::try_from(File::open(path)?).map_err(|error| format!("not a readable WAV file: {error}"))?;
    let (rate, channels) = (decoder.sample_rate().get(), usize::from(decoder.channels().get()));
    let wanted = seconds.saturating_mul(rate as usize * channels);
    let samples: Vec<f32> = decoder.by_ref().take(wanted).collect();
    if decoder.next().is_some() {
        println!("using the first {seconds} s; see --seconds");
    }
    let mixed: Vec<f32> = samples.chunks(channels).map(|frame| frame.iter().sum()).collect();
    if mixed.is_empty() {
        return Err("the header announces no samples".into());
    } else if mixed.iter().all(|&sample| sample == 0.0) {
        return Err("the sum of the channels is silent".into());
    }
    Ok((mixed, rate.into()))
}

/// Two tones, a chirp and three clicks.
fn generate() -> (Vec<f32>, f64) {
    let sample = |index: u16| {
        let time = f32::from(index) / 8000.0;
        let tone =
            |frequency: f32, centre: f32| (TAU * frequency * time).sin() * (-((time - centre) / 0.4).powi(4)).exp();
        let chirp = 0.6 * (TAU * (1200.0 * time + 550.0 * time * time)).sin();
        tone(440.0, 0.6) + tone(880.0, 1.3) + chirp + if index % 5000 == 3000 { 25.0 } else { 0.0 }
    };
    ((0..16_000).map(sample).collect(), 8000.0)
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(Arguments { wav, atoms, seconds }: Arguments) -> Outcome {
    let (sound, rate) = match &wav {
        Some(path) => read(path, seconds).map_err(|error| format!("{}: {error}", path.display()))?,
        None => generate(),
    };
    let windows = WINDOWS.map(|seconds| 1_usize << (seconds * rate).log2().round().max(2.0) as u32);
    let frames = windows.iter().map(|&window| Dictionary::gabor(sound.len(), window, window.div_ceil(3)));
    let dict = Dictionary::union(&frames.collect::<Result<Vec<_>, _>>()?)?;
    let fit = Bmp::default().select(&dict, &sound, Stop::RelTol(0.05).at_most(atoms))?;

    let total: f64 = sound.iter().map(|&sample| f64::from(sample).powi(2)).sum();
    let explained = 100.0 * (1.0 - fit.residual_norm().powi(2) / total);
    let title = format!("{} of {} atoms hold {explained:.1}% of the energy", fit.support().len(), dict.atom_count());
    println!("{title}: {}", fit.termination());

    let norms = dict.column_norms();
    let describe = |(&atom, &x): (&usize, &f32)| Some((dict.atom_info(atom)?, f64::from(x.abs()) * norms[atom]));
    let found: Vec<_> = fit.support().iter().zip(fit.coefficients()).filter_map(describe).collect();
    let strongest = found.iter().map(|(_, strength)| *strength).fold(0.0, f64::max);
    let highest = found.iter().map(|(atom, _)| 1.1 * atom.frequency).fold(0.01, f64::max).min(0.5) * rate;
    let name = wav.as_deref().and_then(Path::file_stem).map_or("generated".into(), |stem| stem.to_string_lossy());
    plot::page(format!("{name}-time-frequency.svg"), (900, 520), |page| {
        let mut chart =
            plot::chart(page, &title, ("time, s", 0.0..sound.len() as f64 / rate), ("frequency, Hz", 0.0..highest))?;
        for (window, colour) in windows.into_iter().zip(COLOURS) {
            // Each box spans ±σ in time and in frequency, but at least a pixel.
            let (half_width, half_height) = (
                (window as f64 / 6.0).max(sound.len() as f64 / 900.0) / rate,
                (rate / window as f64).max(highest / 500.0),
            );
            let boxes = found.iter().filter(|(atom, _)| atom.scale == window).map(|(atom, strength)| {
                let corner =
                    |side: f64| (atom.time / rate + side * half_width, atom.frequency * rate + side * half_height);
                Rectangle::new([corner(-1.0), corner(1.0)], colour.mix((strength / strongest).sqrt()).filled())
            });
            let key = move |(x, y)| Rectangle::new([(x + 4, y - 6), (x + 16, y + 6)], colour.filled());
            chart.draw_series(boxes)?.label(format!("{:.0} ms", 1e3 * window as f64 / rate)).legend(key);
        }
        plot::legend(&mut chart, SeriesLabelPosition::UpperLeft)
    })
}
