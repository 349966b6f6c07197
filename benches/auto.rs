//! How well `Stop::Auto` counts the atoms, with ORMP unless said. Prints Markdown rows.
//!
//! `cargo bench --bench auto -- [--trials N] [--seed S]`

use std::time::Instant;

use basis_selection::nalgebra::DMatrix;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::seq::index::sample;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{BasisSelector, Bmp, Dictionary, Error, Ormp, Stop};
use clap::Parser;
use rand_distr::StandardNormal;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 300)]
    trials: usize,
    #[arg(long, default_value_t = 2027)]
    seed: u64,
    /// Passed by Cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

fn gaussian(rows: usize, columns: usize, rng: &mut Xoshiro256PlusPlus) -> DMatrix<f64> {
    DMatrix::from_fn(rows, columns, |_, _| rng.sample(StandardNormal))
}

#[derive(Default)]
struct Tally {
    planted: usize,
    found: usize,
    spurious: usize,
    /// Trials that took every column.
    full: usize,
}

impl Tally {
    /// Plants `count` atoms of this amplitude and random sign in noise of unit variance. Column 0 is
    /// left for the offset, and is not counted.
    fn trial(
        &mut self,
        selector: &impl BasisSelector,
        dict: &Dictionary<f64>,
        (count, amplitude, offset): (usize, f64, f64),
        rng: &mut Xoshiro256PlusPlus,
    ) -> Result<(), Error> {
        let planted: Vec<usize> = sample(rng, dict.atom_count() - 1, count).iter().map(|atom| atom + 1).collect();
        let mut signal = dict.column(0)? * offset + gaussian(dict.signal_len(), 1, rng);
        for &atom in &planted {
            signal += dict.column(atom)? * if rng.random_bool(0.5) { amplitude } else { -amplitude };
        }
        let fit = selector.select(dict, &signal, Stop::Auto)?;
        let others = fit.support().iter().filter(|&&atom| atom > 0).count();
        let found = planted.iter().filter(|atom| fit.support().binary_search(atom).is_ok()).count();
        self.planted += count;
        self.found += found;
        self.spurious += others - found;
        self.full += usize::from(others + 1 == dict.atom_count());
        Ok(())
    }

    fn percent(&self, count: usize) -> String {
        format!("{:.2}%", 100.0 * count as f64 / self.planted as f64)
    }
}

fn main() -> Result<(), Error> {
    let Arguments { trials, seed, .. } = Arguments::parse();
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(seed);

    println!("| equal atoms of a DCT, each 30 dB above the noise | found | false |\n|---|---|---|");
    for (rows, trials) in [(64, trials), (256, trials), (1024, trials), (16_384, 3)] {
        let dict = Dictionary::dct(rows, rows)?;
        let (name, selector) =
            if rows > 1024 { ("BMP, ", Bmp::default().erased()) } else { ("", Ormp::default().erased()) };
        for count in [1, rows / 16, rows / 4] {
            let mut tally = Tally::default();
            let amplitude = (2000.0 / rows as f64).sqrt();
            (0..trials).try_for_each(|_| tally.trial(&selector, &dict, (count, amplitude, 0.0), rng))?;
            println!(
                "| {name}{count} of {rows} | {} | {} |",
                tally.percent(tally.found),
                tally.percent(tally.spurious)
            );
        }
    }

    println!(
        "\n| regression, terms of 5 standard errors | found | with an offset of 10⁴ | takes every column |\n|---|---|---|---|"
    );
    for (rows, atoms, count) in
        [(30, 5, 1), (30, 5, 3), (50, 20, 3), (200, 10, 3), (200, 10, 8), (1000, 50, 10), (1000, 50, 48)]
    {
        let mut tallies = [Tally::default(), Tally::default()];
        for _ in 0..trials {
            let dict = Dictionary::new(gaussian(rows, atoms - 1, rng).insert_column(0, 1.0))?;
            let (amplitude, seed) = (5.0 / ((rows - count) as f64).sqrt(), rng.random());
            for (tally, offset) in tallies.iter_mut().zip([0.0, 1e4]) {
                let same = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
                tally.trial(&Ormp::default(), &dict, (count, amplitude, offset), same)?;
            }
        }
        let [plain, offset] = tallies.each_ref().map(|tally| tally.percent(tally.found));
        let full = 50.0 * (tallies[0].full + tallies[1].full) as f64 / trials as f64;
        println!("| {count} of {rows}×{atoms} | {plain} | {offset} | {full:.2}% |");
    }

    println!("\n| pure noise | empty | µs, in a batch | µs, one by one |\n|---|---|---|---|");
    for (rows, atoms) in [(30, 5), (200, 10), (1000, 50), (20, 30), (64, 256), (256, 1024)] {
        let (dict, noise) = (Dictionary::new(gaussian(rows, atoms, rng))?, gaussian(rows, 4 * trials, rng));
        let (start, codes) = (Instant::now(), Ormp::default().select_batch(&dict, &noise, Stop::Auto)?);
        let (batch, start) = (start.elapsed(), Instant::now());
        noise.column_iter().try_for_each(|b| Ormp::default().select(&dict, b, Stop::Auto).map(drop))?;
        let [batch, single] = [batch, start.elapsed()].map(|time| 1e6 * time.as_secs_f64() / codes.len() as f64);
        let empty = 100.0 * codes.iter().filter(|code| code.support().is_empty()).count() as f64 / codes.len() as f64;
        println!("| {rows}×{atoms} | {empty:.1}% | {batch:.1} | {single:.1} |");
    }
    Ok(())
}
