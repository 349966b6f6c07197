//! Removes noise from a picture by coding each 8×8 patch with as few atoms as the noise allows.

mod shared;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, DictionaryLearner, Ormp, Stop};
use clap::Parser;
use rand_distr::Normal;
use shared::Outcome;
use shared::patches::{self, SIDE};
use shared::picture::Picture;

/// Denoises a picture. Without one, adds noise to a bundled photograph and removes it again.
#[derive(Parser)]
struct Arguments {
    /// A noisy PNG or JPEG file, grey or colour.
    picture: Option<PathBuf>,
    /// The noise's standard deviation, on a scale of 0 to 255.
    #[arg(long, default_value_t = 25.0)]
    sigma: f32,
    /// Take the picture as clean: add the noise first, and report the PSNR.
    #[arg(long)]
    add_noise: bool,
    /// Learn the dictionary from the noisy picture, rather than use the DCT.
    #[arg(long)]
    learn: bool,
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(Arguments { picture, sigma, add_noise, learn }: Arguments) -> Outcome {
    if !(0.0..=255.0).contains(&sigma) {
        return Err(format!("--sigma must be from 0 to 255, but it is {sigma}").into());
    }
    let (given, add_noise) = (Picture::open(picture.as_deref())?, add_noise || picture.is_none());
    let (mut noisy, mut rng) = (given.clone(), Xoshiro256PlusPlus::seed_from_u64(0));
    if add_noise {
        let noise = Normal::new(0.0, sigma)?;
        noisy.planes.iter_mut().flatten().for_each(|pixel| *pixel += rng.sample(noise));
        noisy.save("noisy")?;
    }

    // The noise in a patch has a norm of about σ·√64. The margin keeps atoms from fitting it.
    let stop = Stop::Tol(1.15 * f64::from(sigma) * SIDE as f64);
    let dict = if learn {
        let (signals, start) = (patches::training_set(&noisy.planes[0], &mut rng)?, Instant::now());
        let learned = DictionaryLearner::new(256, stop).max_passes(10).fit(&signals)?;
        println!("learned 256 atoms in {:.2} s", start.elapsed().as_secs_f64());
        learned.dictionary().clone()
    } else {
        Dictionary::dct_2d((SIDE, SIDE), (16, 16))?
    };

    let (mut signals, mut atoms, mut seconds, mut planes) = (0, 0, 0.0, Vec::new());
    for plane in &noisy.planes {
        planes.push(patches::restore(plane, |range| {
            let mut batch = patches::extract(plane, range);
            let (means, start) = (patches::remove_means(&mut batch), Instant::now());
            let codes = Ormp::default().select_batch(&dict, &batch, stop)?;
            seconds += start.elapsed().as_secs_f64();
            (signals, atoms) = (signals + codes.len(), atoms + codes.nonzeros());
            Ok((codes.reconstruct(&dict)?, means))
        })?);
    }
    let denoised = noisy.with_planes(planes);
    denoised.save("denoised")?;

    let (per_patch, rate) = (atoms as f64 / signals as f64, signals as f64 / seconds);
    println!("{signals} patches, {per_patch:.2} atoms per patch, {rate:.0} signals per second");
    if add_noise {
        println!("PSNR: {:.2} dB noisy, {:.2} dB denoised", noisy.psnr(&given), denoised.psnr(&given));
    } else {
        println!("The picture was taken as noisy, with σ = {sigma}. For a PSNR, give a clean one and --add-noise.");
    }
    Ok(())
}
