//! How well parameters are found off the grid, with default settings and the count not told.

mod scenes;

use std::time::Instant;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// Runs only the scenes whose names hold this text.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value_t = 1000)]
    trials: u64,
    #[arg(long, default_value_t = 0)]
    first_seed: u64,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let Arguments { filter, trials, first_seed, .. } = Arguments::parse();
    println!("| scene | right count | rms error / Cramér-Rao | reported / observed error | the same for magnitudes |");
    println!("|---|---|---|---|---|");
    let began = Instant::now();
    for scene in scenes::all().iter().filter(|scene| scene.name.contains(&filter)) {
        let score = scene.run(first_seed..first_seed + trials);
        let ratios = [score.error_over_bound, score.reported_over_observed, score.magnitudes_reported_over_observed];
        let ratios = ratios.map(|ratio| if ratio.is_nan() { String::new() } else { format!("{ratio:.2}") });
        println!("| {} | {:.1}% | {} |", scene.name, 100.0 * score.right_count, ratios.join(" | "));
    }
    println!("\n{trials} trials each, in {:.1} s", began.elapsed().as_secs_f64());
}
