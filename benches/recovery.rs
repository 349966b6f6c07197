//! How often each selector finds the planted atoms, and how long it takes. Prints Markdown rows.
//!
//! `cargo bench --bench recovery -- [FILTER] [--trials N] [--seed S] [--plot FILE]`

#[path = "../examples/shared/mod.rs"]
mod shared;

use std::path::{Path, PathBuf};
use std::time::Instant;

use basis_selection::nalgebra::{Complex, DMatrix, DVector};
use basis_selection::problems::{Planted, T1, T2};
use basis_selection::rand::SeedableRng;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::{
    BasisSelector, Bmp, Dictionary, Error, Focuss, Lp, Mmp, Ormp, RegularizedFocuss, Scalar, Selection, Stop,
};
use clap::Parser;
use plotters::prelude::SeriesLabelPosition;
use shared::{Outcome, plot};

#[derive(Parser)]
struct Arguments {
    /// Run only the cases whose name contains this.
    #[arg(default_value = "")]
    filter: String,
    #[arg(long, default_value_t = 1000)]
    trials: usize,
    #[arg(long, default_value_t = 2027)]
    seed: u64,
    /// Instead, draw recovery and time against sparsity into this SVG file.
    #[arg(long)]
    plot: Option<PathBuf>,
    /// Passed by Cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

type Rule<T> = fn(&Planted<T>) -> Stop;

fn exactly<T: Scalar>(_: &Planted<T>) -> Stop {
    Stop::RelTol(if size_of::<T::RealField>() == 8 { 1e-9 } else { 1e-5 })
}

fn to_noise<T: Scalar>(problem: &Planted<T>) -> Stop {
    Stop::Tol(problem.noise_norm)
}

fn auto<T: Scalar>(_: &Planted<T>) -> Stop {
    Stop::Auto
}

fn error_db<T: Scalar>(problem: &Planted<T>, x: &DVector<T>) -> f64 {
    let ratio = (x - &problem.coefficients).norm() / problem.coefficients.norm();
    20.0 * basis_selection::nalgebra::convert_unchecked::<_, f64>(ratio).log10()
}

/// The coefficient error of least squares on the planted support.
fn oracle_db<T: Scalar>(problem: &Planted<T>) -> f64 {
    let atoms = problem.dictionary.to_matrix().select_columns(&problem.support);
    let fitted = atoms.ad_mul(&atoms).lu().solve(&atoms.ad_mul(&problem.signal)).expect("independent atoms");
    let mut x = DVector::zeros(problem.coefficients.len());
    problem.support.iter().zip(&fitted).for_each(|(&atom, &value)| x[atom] = value);
    error_db(problem, &x)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Arguments {
    fn case<T: Scalar>(
        &self,
        name: &str,
        stop: Rule<T>,
        draw: impl Fn(&mut Xoshiro256PlusPlus) -> Result<Planted<T>, Error>,
    ) -> Result<(), Error> {
        if !name.contains(&self.filter) {
            return Ok(());
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let problems = (0..self.trials).map(|_| draw(&mut rng)).collect::<Result<Vec<_>, _>>()?;
        let selectors: [&dyn BasisSelector; 3] = [&Ormp::default(), &Focuss::default(), &RegularizedFocuss::default()];
        print!("| {name} |");
        for selector in &selectors {
            let start = Instant::now();
            let solve = |problem: &Planted<T>| selector.select(&problem.dictionary, &problem.signal, stop(problem));
            let fits: Vec<Selection<T>> = problems.iter().map(solve).collect::<Result<_, _>>()?;
            let milliseconds = 1e3 * start.elapsed().as_secs_f64() / self.trials as f64;
            let pairs = || problems.iter().zip(&fits);
            let exact = pairs().filter(|(problem, fit)| fit.support() == problem.support).count();
            print!(" {:.1}%, {milliseconds:.2} ms", 100.0 * exact as f64 / self.trials as f64);
            if problems[0].noise_norm > 0.0 {
                let ours = median(pairs().map(|(problem, fit)| error_db(problem, &fit.to_dense())));
                let paired =
                    median(pairs().map(|(problem, fit)| error_db(problem, &fit.to_dense()) - oracle_db(problem)));
                print!(", {paired:+.2} / {:+.2} dB", ours - median(problems.iter().map(oracle_db)));
            }
            print!(" |");
        }
        println!();
        Ok(())
    }
}

/// One 64×256 dictionary, prepared, so that the times are those of the selectors alone.
fn curves(run: &Arguments, path: &Path) -> Outcome {
    let selectors: [(&str, &dyn BasisSelector); 6] = [
        ("Focuss::default", &Focuss::default()),
        ("Ormp", &Ormp::default()),
        ("Mmp", &Mmp::default()),
        ("basis pursuit", &Focuss::minimizing(Lp(1.0))),
        ("Focuss::basic", &Focuss::basic()),
        ("Bmp", &Bmp::default()),
    ];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(run.seed);
    let dict = T1::new(64, 256, 0).generate::<f64>(&mut rng)?.dictionary;
    let (atoms, mut points) = (dict.to_matrix(), selectors.map(|_| Vec::new()));
    for sparsity in (4..=36).step_by(4) {
        let draw =
            |_| T1::new(1, 256, sparsity).generate::<f64>(&mut rng).map(|x| (&atoms * x.coefficients, x.support));
        let problems = (0..run.trials).map(draw).collect::<Result<Vec<_>, _>>()?;
        for ((name, selector), points) in selectors.iter().zip(&mut points) {
            let (start, mut exact) = (Instant::now(), 0);
            for (signal, support) in &problems {
                exact += usize::from(selector.select(&dict, signal, Stop::Tol(0.0))?.support() == support);
            }
            let [percent, microseconds] =
                [100.0 * exact as f64, 1e6 * start.elapsed().as_secs_f64()].map(|x| x / run.trials as f64);
            println!("| {name} | {sparsity} | {percent:.1}% | {microseconds:.0} µs |");
            points.push((sparsity as f64, [percent, microseconds.log10()]));
        }
    }
    plot::page(path, (980, 420), |page| {
        let panels = [("Exact recovery, 64×256", "% of trials", 0.0..102.0), ("Mean time", "log₁₀ of µs", 0.0..5.0)];
        for (index, (area, (title, label, range))) in page.split_evenly((1, 2)).iter().zip(panels).enumerate() {
            let mut chart = plot::chart(
                area,
                title,
                ("atoms in the signal", 4.0..if index == 0 { 50.0 } else { 36.0 }),
                (label, range),
            )?;
            for (((name, _), points), colour) in selectors.iter().zip(&points).zip(plot::COLOURS) {
                plot::line(
                    &mut chart,
                    points.iter().map(|(sparsity, values)| (*sparsity, values[index])),
                    colour,
                    name,
                )?;
            }
            if index == 0 {
                plot::legend(&mut chart, SeriesLabelPosition::UpperRight)?;
            }
        }
        Ok(())
    })
}

/// Signals that share a support.
fn joint(run: &Arguments) -> Result<(), Error> {
    let selectors: [&dyn BasisSelector; 3] = [&Ormp::default(), &Focuss::default(), &RegularizedFocuss::default()];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(run.seed);
    let mut gaussian =
        |rows, columns| T1::new(rows, columns, 0).generate::<Complex<f64>>(&mut rng).map(|x| x.dictionary.to_matrix());
    let (array, mut found) = (Dictionary::<Complex<f64>>::dft(16, 64)?, [[0; 3]; 3]);
    for trial in 0..run.trials {
        let atoms = gaussian(64, 256)?.map(|x| x.re);
        let signals: DMatrix<f64> = atoms.columns(trial % 200, 32) * gaussian(32, 16)?.map(|x| x.re);
        let dict = Dictionary::new(atoms)?;
        let sources = [trial % 60, trial % 60 + 2];
        let clean: DMatrix<Complex<f64>> = array.to_matrix().select_columns(&sources) * gaussian(2, 16)?;
        let noise = gaussian(16, 16)?.normalize().scale(0.1 * clean.norm());
        for (index, selector) in selectors.iter().enumerate() {
            let rows = selector.select_joint(&dict, &signals, Stop::RelTol(1e-9))?;
            found[0][index] += usize::from(rows.support().iter().copied().eq(trial % 200..trial % 200 + 32));
            for (found, stop) in found[1..].iter_mut().zip([Stop::Tol(noise.norm()), Stop::Auto]) {
                found[index] +=
                    usize::from(selector.select_joint(&array, &(&clean + &noise), stop)?.support() == sources);
            }
        }
    }
    let names =
        ["64×256, k=32", "16 sensors, half a beamwidth, 20 dB, Tol", "16 sensors, half a beamwidth, 20 dB, Auto"];
    for (name, found) in names.into_iter().zip(found) {
        let cells = found.map(|count| format!("{:.1}%", 100.0 * count as f64 / run.trials as f64));
        println!("| 16 snapshots, {name} | {} |", cells.join(" | "));
    }
    Ok(())
}

fn main() -> Outcome {
    let run = Arguments::parse();
    if let Some(path) = &run.plot {
        return curves(&run, path);
    }
    table(&run)?;
    if "16 snapshots".contains(&run.filter) {
        joint(&run)?;
    }
    Ok(())
}

fn table(run: &Arguments) -> Result<(), Error> {
    println!("| case | Ormp | Focuss | RegularizedFocuss |\n|---|---|---|---|");
    run.case::<f64>("20×30, k=7", exactly, |rng| T1::new(20, 30, 7).generate(rng))?;
    for k in [20, 24, 28] {
        run.case::<f64>(&format!("64×256, k={k}"), exactly, |rng| T1::new(64, 256, k).generate(rng))?;
    }
    run.case::<f32>("64×256, k=24, f32", exactly, |rng| T1::new(64, 256, 24).generate(rng))?;
    run.case::<f64>("64×256, k=16, ±1", exactly, |rng| T1::new(64, 256, 16).unit_amplitudes().generate(rng))?;
    let adjacent = T2::new(32, 128, &[5, 6]).random_phases();
    run.case("T2, adjacent", exactly, |rng| adjacent.generate::<Complex<f64>>(rng))?;
    run.case("T2, adjacent, f32", exactly, |rng| adjacent.generate::<Complex<f32>>(rng))?;

    let tones = T2::new(32, 128, &[5, 7]).random_phases().snr_db(20.0);
    run.case("T2, two apart, 20 dB, Tol", to_noise, |rng| tones.generate::<Complex<f64>>(rng))?;
    run.case("T2, two apart, 20 dB, Auto", auto, |rng| tones.generate::<Complex<f64>>(rng))?;
    let in_phase = T2::new(32, 128, &[5, 7]).snr_db(20.0);
    run.case("T2, two apart, in phase, 20 dB, Tol", to_noise, |rng| in_phase.generate::<Complex<f64>>(rng))?;
    run.case("T2, two apart, in phase, 20 dB, Auto", auto, |rng| in_phase.generate::<Complex<f64>>(rng))?;
    for (name, stop) in [("Tol", to_noise as Rule<f64>), ("Auto", auto)] {
        run.case(&format!("64×256, k=10, 30 dB, {name}"), stop, |rng| {
            T1::new(64, 256, 10).snr_db(30.0).generate(rng)
        })?;
        let signs = T1::new(64, 256, 16).unit_amplitudes().snr_db(20.0);
        run.case(&format!("64×256, k=16, ±1, 20 dB, {name}"), stop, |rng| signs.generate(rng))?;
    }
    fn noise<T: Scalar>(mut problem: Planted<T>) -> Planted<T> {
        (problem.support, problem.noise_norm) = (Vec::new(), 0.0);
        problem
    }
    for (rows, atoms) in [(20, 30), (64, 256)] {
        let drowned = T1::new(rows, atoms, 1).snr_db(-200.0);
        run.case::<f64>(&format!("{rows}×{atoms}, pure noise, Auto"), auto, |rng| drowned.generate(rng).map(noise))?;
    }
    run.case("T2, pure noise, Auto", auto, |rng| T2::default().snr_db(-200.0).generate::<Complex<f64>>(rng).map(noise))
}
