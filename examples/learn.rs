//! Learns a dictionary for the 8×8 patches of a picture, and draws its atoms.

mod shared;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::process::ExitCode;

use basis_selection::nalgebra::DMatrix;
use basis_selection::rand::SeedableRng;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::{BasisSelector, Dictionary, DictionaryLearner, Ormp, Stop};
use clap::Parser;
use shared::Outcome;
use shared::patches::{self, SIDE};
use shared::picture::Picture;

/// Learns atoms from a picture, or from a bundled photograph, and writes them as a mosaic.
#[derive(Parser)]
struct Arguments {
    /// A PNG or JPEG file. Only its brightness is used.
    picture: Option<PathBuf>,
    #[arg(long, default_value_t = 256)]
    atoms: usize,
    /// Atoms per patch.
    #[arg(long, default_value_t = 5)]
    sparsity: usize,
    #[arg(long, default_value_t = 30)]
    passes: usize,
}

fn main() -> ExitCode {
    shared::exit(run(Arguments::parse()))
}

fn run(Arguments { picture, atoms, sparsity, passes }: Arguments) -> Outcome {
    let picture = Picture::open(picture.as_deref())?;
    let signals = patches::training_set(&picture.planes[0], &mut Xoshiro256PlusPlus::seed_from_u64(0))?;
    let (stop, bar) = (Stop::Sparsity(sparsity), shared::progress_bar("learning", passes)?);
    let learned = DictionaryLearner::new(atoms, stop).max_passes(passes).fit_with(&signals, None, |progress| {
        bar.set_message(format!("error {:.4}", progress.objective.sqrt()));
        bar.inc(1);
        ControlFlow::Continue(())
    })?;
    bar.finish_and_clear();
    println!("{} patches, {} passes, {:?}", signals.ncols(), learned.history().len(), learned.end());

    for (name, dict) in [("DCT", &Dictionary::dct_2d((SIDE, SIDE), (16, 16))?), ("learned", learned.dictionary())] {
        let codes = Ormp::default().select_batch(dict, &signals, stop)?;
        let error = (codes.reconstruct(dict)? - &signals).norm() / signals.norm();
        println!("relative error of these patches at {sparsity} atoms, {name}: {error:.4}");
    }

    // The most used atoms come first.
    let (mut uses, mut order) = (vec![0; atoms], Vec::from_iter(0..atoms));
    let codes = Ormp::default().select_batch(learned.dictionary(), &signals, stop)?;
    codes.iter().flat_map(|code| code.support()).for_each(|&atom| uses[atom] += 1);
    order.sort_by_key(|&atom| std::cmp::Reverse(uses[atom]));
    Picture::grey(mosaic(&learned.dictionary().to_matrix().select_columns(&order)), &picture.name).save("atoms")
}

/// The atoms in reading order, enlarged, each at full contrast.
fn mosaic(atoms: &DMatrix<f32>) -> DMatrix<f32> {
    const ZOOM: usize = 4;
    const GAP: usize = 3;
    const CELL: usize = ZOOM * SIDE + GAP;
    let across = (atoms.ncols() as f64).sqrt().ceil() as usize;
    let mut mosaic = DMatrix::repeat(atoms.ncols().div_ceil(across) * CELL + GAP, across * CELL + GAP, 255.0);
    for (index, atom) in atoms.column_iter().enumerate() {
        let tile = DMatrix::from_fn(ZOOM * SIDE, ZOOM * SIDE, |y, x| {
            127.5 * (1.0 + atom[x / ZOOM * SIDE + y / ZOOM] / atom.amax())
        });
        mosaic.view_mut((index / across * CELL + GAP, index % across * CELL + GAP), tile.shape()).copy_from(&tile);
    }
    mosaic
}
