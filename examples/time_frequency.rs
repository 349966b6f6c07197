//! Draws a sound as Gabor atoms in the time-frequency plane: short ones for clicks, long ones for tones.

mod shared;

use std::f32::consts::{FRAC_PI_2, TAU};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::{AtomInfo, BasisSelector, Bmp, Dictionary, Stop};
use clap::Parser;
use hound::{SampleFormat, WavSpec, WavWriter};
use plotters::prelude::*;
use shared::Outcome;
use shared::plot::{self, COLOURS};
use shared::sound::Sound;

/// Decomposes a WAV file of any length, or a generated sound. Writes a picture of its strongest
/// atoms, and the sum of all as a WAV file.
#[derive(Parser)]
struct Arguments {
    /// Integer, floating-point, A-law or µ-law samples; channels are mixed down.
    wav: Option<PathBuf>,
    /// The ratio of the sound to the error, in decibels, at which each passage is done.
    #[arg(long, default_value_t = 26, value_parser = clap::value_parser!(u8).range(1..=100))]
    snr: u8,
    /// The most atoms to use, spread evenly over the passages.
    #[arg(long)]
    atoms: Option<u32>,
    /// Use at most this much from the start of the file.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    seconds: Option<u32>,
}

/// The longest window in seconds, which is rounded to a power of two of samples. Each of the others is an eighth of the next.
const LONGEST: f64 = 0.25;
/// The most atoms in the picture.
const DRAWN: usize = 4000;

/// Two tones, a chirp and three clicks.
fn generate() -> Sound {
    let sample = |index: u16| {
        let time = f32::from(index) / 8000.0;
        let tone =
            |frequency: f32, centre: f32| (TAU * frequency * time).sin() * (-((time - centre) / 0.4).powi(4)).exp();
        let chirp = 0.6 * (TAU * (1200.0 * time + 550.0 * time * time)).sin();
        (tone(440.0, 0.6) + tone(880.0, 1.3) + chirp + if index % 5000 == 3000 { 25.0 } else { 0.0 }) / 28.0
    };
    Sound { samples: Box::new((0..16_000).map(sample)), len: 16_000, rate: 8000 }
}

#[derive(Default)]
struct Summary {
    atoms: usize,
    energy: f64,
    error: f64,
    /// With their amplitudes.
    strongest: Vec<(AtomInfo, f64)>,
}

/// Works through passages that fade into each other, so that memory does not grow with the sound.
fn decompose(mut sound: Sound, windows: [usize; 3], arguments: &Arguments, output: &str) -> Outcome<Summary> {
    let (len, overlap) = (sound.len.min(16 * windows[2]), windows[2] / 2);
    let frames = windows.iter().map(|&window| Dictionary::free_phase_gabor(len, window, window / 4));
    let dict = Dictionary::union(&frames.collect::<Result<Vec<_>, _>>()?)?;
    let (norms, tolerance) = (dict.column_norms(), Stop::RelTol(10_f64.powf(-f64::from(arguments.snr) / 20.0)));

    let spec =
        WavSpec { channels: 1, sample_rate: sound.rate, bits_per_sample: 32, sample_format: SampleFormat::Float };
    let mut writer = WavWriter::create(output, spec).map_err(|error| format!("{output}: {error}"))?;
    let (bar, mut summary) = (shared::progress_bar("decomposing", sound.len)?, Summary::default());
    let (mut start, mut passage, mut carried) = (0, Vec::new(), Vec::new());
    while start < sound.len {
        let end = sound.len.min(start + len);
        let done = if end == sound.len { end - start } else { len - overlap };
        passage.extend(sound.samples.by_ref().chain(std::iter::repeat(0.0)).take(len - passage.len()));
        let rise = |t: usize| (FRAC_PI_2 * (t as f32 + 0.5) / overlap as f32).sin().powi(2);
        let fade = |t: usize| {
            if t < carried.len() {
                rise(t)
            } else if t >= done {
                1.0 - rise(t - done)
            } else {
                1.0
            }
        };
        let faded: Vec<f32> = passage.iter().enumerate().map(|(t, sample)| sample * fade(t)).collect();

        let share = |atoms: u32| (f64::from(atoms) * (end as f64 / sound.len as f64)) as usize - summary.atoms;
        let fit = Bmp::default().select(&dict, &faded, tolerance.at_most(arguments.atoms.map_or(usize::MAX, share)))?;

        let mut sum = fit.reconstruct(&dict)?;
        sum.iter_mut().zip(&carried).for_each(|(sum, earlier)| *sum += earlier);
        for (&sum, sample) in sum.iter().zip(passage.drain(..done)) {
            writer.write_sample(sum)?;
            summary.energy += f64::from(sample).powi(2);
            summary.error += (f64::from(sample) - f64::from(sum)).powi(2);
        }
        carried = sum.as_slice()[done..].to_vec();

        // A cosine and its sine have one description, and count as one atom.
        let describe = |(&atom, &x): (&usize, &f32)| Some((dict.atom_info(atom)?, f64::from(x) * norms[atom]));
        let mut parts: Vec<_> = fit.support().iter().zip(fit.coefficients()).filter_map(describe).collect();
        parts.sort_by_key(|(atom, _)| (atom.scale, atom.time.to_bits(), atom.frequency.to_bits()));
        for pair in parts.chunk_by(|a, b| a.0 == b.0) {
            let atom = AtomInfo { time: pair[0].0.time + start as f64, ..pair[0].0 };
            summary.strongest.push((atom, pair.iter().fold(0.0, |amplitude, part| part.1.hypot(amplitude))));
            summary.atoms += 1;
        }
        summary.strongest.sort_by(|a, b| b.1.total_cmp(&a.1));
        summary.strongest.truncate(DRAWN);
        start += done;
        bar.set_position(start as u64);
    }
    bar.finish_and_clear();
    writer.finalize().map_err(|error| format!("{output}: {error}"))?;
    println!("wrote {output}");
    Ok(summary)
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> Outcome {
    let seconds = arguments.seconds.map_or(f64::INFINITY, f64::from);
    let sound = match &arguments.wav {
        Some(path) => Sound::open(path, seconds).map_err(|error| format!("{}: {error}", path.display()))?,
        None => generate(),
    };
    let name =
        arguments.wav.as_deref().and_then(Path::file_stem).map_or("generated".into(), |stem| stem.to_string_lossy());
    let (samples, rate) = (sound.len as f64, f64::from(sound.rate));
    let longest = 1_usize << (LONGEST * rate).log2().round().clamp(9.0, 16.0) as u32;
    let windows = [longest / 64, longest / 8, longest];
    let Summary { atoms, energy, error, strongest } =
        decompose(sound, windows, &arguments, &format!("{name}-approximation.wav"))?;

    let mut title = format!("{atoms} atoms hold {:.1}% of the energy", 100.0 * (1.0 - error / energy));
    println!("{title}: {:.1} dB", 10.0 * (energy / error).log10());
    if atoms > DRAWN {
        title += &format!("; the {DRAWN} strongest");
    }
    let highest = strongest.iter().map(|(atom, _)| 1.1 * atom.frequency).fold(0.01, f64::max).min(0.5) * rate;
    plot::page(format!("{name}-time-frequency.svg"), (900, 520), |page| {
        let mut chart = plot::chart(page, &title, ("time, s", 0.0..samples / rate), ("frequency, Hz", 0.0..highest))?;
        for (window, colour) in windows.into_iter().zip(COLOURS) {
            // Each box spans ±σ in time and in frequency, but at least a pixel.
            let (half_width, half_height) =
                ((window as f64 / 6.0).max(samples / 900.0) / rate, (rate / window as f64).max(highest / 500.0));
            let boxes = strongest.iter().filter(|(atom, _)| atom.scale == window).map(|(atom, amplitude)| {
                let corner =
                    |side: f64| (atom.time / rate + side * half_width, atom.frequency * rate + side * half_height);
                Rectangle::new([corner(-1.0), corner(1.0)], colour.mix((amplitude / strongest[0].1).sqrt()).filled())
            });
            let key = move |(x, y)| Rectangle::new([(x + 4, y - 6), (x + 16, y + 6)], colour.filled());
            chart.draw_series(boxes)?.label(format!("{:.0} ms", 1e3 * window as f64 / rate)).legend(key);
        }
        plot::legend(&mut chart, SeriesLabelPosition::UpperLeft)
    })
}
