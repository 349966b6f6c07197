//! How many planted atoms the learner finds (|cos| > 0.99), with its defaults. Prints Markdown rows.
//!
//! `cargo bench --bench planted -- [FILTER] [--seeds N] [--first-seed S]`

#[path = "../tests/suite/common/planted.rs"]
mod planted;
#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/suite/learning/scenes.rs"]
mod scenes;

use std::time::Instant;

use basis_selection::nalgebra::{Complex, DMatrix};
use basis_selection::{Dictionary, DictionaryLearner, Error, Lp, Scalar, Stop};
use clap::Parser;
use planted::Setting;

#[derive(Parser)]
struct Arguments {
    /// Run only the cases whose name contains this.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value_t = 10)]
    seeds: u64,
    #[arg(long, default_value_t = 2027)]
    first_seed: u64,
    /// Passed by Cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

impl Arguments {
    fn case<T: Scalar>(&self, name: &str, setting: &Setting) -> Result<(), Error> {
        let learner = DictionaryLearner::new(setting.atoms, Stop::Sparsity(*setting.sparsity.end()));
        for (coder, learner) in [("ORMP", learner.clone()), ("FOCUSS", learner.focuss(Lp(0.5)))] {
            if !format!("{name} {coder}").contains(&self.filter) {
                continue;
            }
            let (mut found, mut passes, mut seconds) = (0.0, 0, 0.0);
            for seed in self.first_seed..self.first_seed + self.seeds {
                let (atoms, signals) = setting.draw::<T>(seed);
                let start = Instant::now();
                let learned = learner.fit(&signals)?;
                seconds += start.elapsed().as_secs_f64();
                found += planted::share_found(&atoms, learned.dictionary());
                passes += learned.history().len();
            }
            let [found, passes, seconds] =
                [100.0 * found, passes as f64, seconds].map(|total| total / self.seeds as f64);
            println!("| {name} | {coder} | {found:.1}% | {passes:.0} | {seconds:.2} s |");
        }
        Ok(())
    }

    /// Learns from a scene, and prints the mean and the worst share of its atoms that are found.
    fn scene(
        &self,
        name: &str,
        draw: impl Fn(u64) -> scenes::Scene,
        learn: impl Fn(&DictionaryLearner, DMatrix<f64>, u64) -> Result<Dictionary<f64>, Error>,
    ) -> Result<(), Error> {
        if name.contains(&self.filter) {
            let (mut found, mut worst, mut seconds) = (0.0, 100.0_f64, 0.0);
            for seed in self.first_seed..self.first_seed + self.seeds {
                let ((atoms, signals), start) = (draw(seed), Instant::now());
                let share = 100.0 * planted::share_found(&atoms, &learn(&scenes::fifty_atoms(), signals, seed)?);
                (found, worst, seconds) = (found + share, worst.min(share), seconds + start.elapsed().as_secs_f64());
            }
            let [found, seconds] = [found, seconds].map(|total| total / self.seeds as f64);
            println!("| {name} | {found:.1}% | {worst:.0}% | {seconds:.2} s |");
        }
        Ok(())
    }

    fn scenes(&self) -> Result<(), Error> {
        println!("\n| scene | found | on the worst seed | time |\n|---|---|---|---|");
        let fit = |learner: &DictionaryLearner, signals, _| Ok(learner.fit(&signals)?.dictionary().clone());
        self.scene("1% of outliers at 10 times the norm", |seed| scenes::with_outliers(100, 10.0, seed), fit)?;
        self.scene("5% of outliers at 1,000 times the norm", |seed| scenes::with_outliers(20, 1000.0, seed), fit)?;
        let planted = |seed| scenes::planted(3000, seed);
        self.scene("30% of the samples missing", planted, |learner, mut signals, seed| {
            let observed = scenes::hide(&mut signals, 0.3, seed);
            Ok(learner.fit_masked(&signals, &observed)?.dictionary().clone())
        })?;
        for (name, shards) in [("one shard", 1), ("four shards", 4)] {
            self.scene(name, planted, |learner, signals, _| {
                Ok(scenes::sharded(learner, &signals, shards)?.dictionary().clone())
            })?;
        }
        let stream = |learner: &DictionaryLearner, signals, _| scenes::streamed(learner, &signals);
        self.scene("a stream of five classes in turn, 20,000 each", |seed| scenes::sorted(20_000, seed), stream)?;
        self.scene("a stream of 5,000 constants, then 1,000,000", |seed| scenes::dull_start(1_000_000, seed), stream)
    }
}

fn main() -> Result<(), Error> {
    let run = Arguments::parse();
    println!("| setting | coder | found | passes | time |\n|---|---|---|---|---|");
    let noisy = Setting { rows: 20, atoms: 50, sparsity: 3..=3, signals: 1500, snr_db: 20.0 };
    let dense = Setting { rows: 20, atoms: 30, sparsity: 7..=7, signals: 1000, snr_db: f64::INFINITY };
    let large = Setting { rows: 64, atoms: 128, sparsity: 10..=15, signals: 10_000, snr_db: f64::INFINITY };
    run.case::<f64>("20×30, k=7, 1,000 signals", &dense)?;
    run.case::<f64>("20×50, k=3, 1,500 signals, 20 dB", &noisy)?;
    run.case::<Complex<f64>>("the same, complex", &noisy)?;
    run.case::<f64>("64×128, k=10–15, 10,000 signals", &large)?;
    run.scenes()
}
