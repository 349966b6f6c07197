//! Restores a picture of which half the pixels are missing, from the atoms that fit the other half.

mod shared;

use std::path::PathBuf;
use std::process::ExitCode;

use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Dictionary, Ormp, Stop};
use clap::Parser;
use shared::Outcome;
use shared::patches::{self, SIDE};
use shared::picture::Picture;

/// Removes half the pixels of a picture, or of a bundled photograph, and fills them in again.
#[derive(Parser)]
struct Arguments {
    /// A PNG or JPEG file.
    picture: Option<PathBuf>,
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(arguments: Arguments) -> Outcome {
    let (original, mut rng) = (Picture::open(arguments.picture.as_deref())?, Xoshiro256PlusPlus::seed_from_u64(0));
    let observed = original.planes[0].map(|_| rng.random_bool(0.5));
    let hide = |plane: &_| observed.zip_map(plane, |seen, pixel: f32| if seen { pixel } else { 0.0 });
    let damaged = original.with_planes(original.planes.iter().map(hide).collect());
    damaged.save("damaged")?;

    let (dict, stop, mut planes) =
        (Dictionary::dct_2d((SIDE, SIDE), (12, 12))?, Stop::Tol(20.0).at_most(8), Vec::new());
    for plane in &damaged.planes {
        let estimate = patches::restore(plane, |range| {
            let (signals, masks) = (patches::extract(plane, range.clone()), patches::extract(&observed, range));
            let codes = Ormp::default().select_masked_batch(&dict, &signals, &masks, stop)?;
            Ok((codes.reconstruct(&dict)?, vec![0.0; codes.len()]))
        })?;
        planes.push(observed.zip_zip_map(
            plane,
            &estimate,
            |seen, pixel, estimate| if seen { pixel } else { estimate },
        ));
    }
    let restored = damaged.with_planes(planes);
    println!("PSNR: {:.2} dB damaged, {:.2} dB restored", damaged.psnr(&original), restored.psnr(&original));
    restored.save("restored")
}
