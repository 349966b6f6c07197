//! How many planted atoms the learner finds (|cos| > 0.99), with its defaults. Prints Markdown rows.
//!
//! `cargo bench --bench planted -- [FILTER] [--seeds N] [--first-seed S]`

#[path = "../tests/suite/common/planted.rs"]
mod planted;

use std::time::Instant;

use basis_selection::nalgebra::Complex;
use basis_selection::{DictionaryLearner, Error, Lp, Scalar, Stop};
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
    run.case::<f64>("64×128, k=10–15, 10,000 signals", &large)
}
