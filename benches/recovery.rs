//! How often each selector finds the planted atoms, and how long it takes. Prints Markdown rows.
//!
//! `cargo bench --bench recovery -- [FILTER]... [--selectors NAME,...] [--trials N] [--seed S] [--plot FILE]`

#[path = "../tests/suite/sources/scenes.rs"]
mod scenes;
#[path = "../examples/shared/mod.rs"]
mod shared;

use std::path::{Path, PathBuf};
use std::time::Instant;

use basis_selection::nalgebra::{Complex, DVector};
use basis_selection::problems::{Planted, T1, T2};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use basis_selection::{
    AnySelector, BasisSelector, Bmp, Dictionary, Error, Focuss, Lp, Mmp, Ormp, RegularizedFocuss, Scalar, Selection,
    SparseBayes, Stop,
};
use clap::{Parser, ValueEnum};
use plotters::prelude::SeriesLabelPosition;
use scenes::{Scene, gaussian};
use shared::{Outcome, plot};

#[derive(Parser)]
struct Arguments {
    /// Run only the cases whose name contains one of these.
    #[arg(default_value = "")]
    filters: Vec<String>,
    #[arg(long, value_enum, value_delimiter = ',', default_value = "ormp,focuss,regularized-focuss,sparse-bayes")]
    selectors: Vec<Selector>,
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

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Selector {
    Ormp,
    Focuss,
    RegularizedFocuss,
    SparseBayes,
}

impl Selector {
    fn with_defaults(&self) -> AnySelector {
        match self {
            Self::Ormp => Ormp::default().erased(),
            Self::Focuss => Focuss::default().erased(),
            Self::RegularizedFocuss => RegularizedFocuss::default().erased(),
            Self::SparseBayes => SparseBayes::default().erased(),
        }
    }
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
    fn wants(&self, name: &str) -> bool {
        self.filters.iter().any(|filter| name.contains(filter))
    }

    /// `stop` gets the norm of the noise.
    fn scene<T: Scalar>(
        &self,
        name: &str,
        stop: fn(f64) -> Stop,
        draw: impl Fn(&mut Xoshiro256PlusPlus) -> Scene<T>,
    ) -> Result<(), Error> {
        if !self.wants(name) {
            return Ok(());
        }
        print!("| {name} |");
        for selector in self.selectors.iter().map(Selector::with_defaults) {
            let (mut rng, mut found, mut seconds) = (Xoshiro256PlusPlus::seed_from_u64(self.seed), 0, 0.0);
            for _ in 0..self.trials {
                let (scene, start) = (draw(&mut rng), Instant::now());
                let fit = selector.select_joint(&scene.dictionary, &scene.signals, stop(scene.noise_norm))?;
                seconds += start.elapsed().as_secs_f64();
                found += u32::from(scene.is_found(fit.support()));
            }
            let [percent, milliseconds] = [100.0 * f64::from(found), 1e3 * seconds].map(|x| x / self.trials as f64);
            print!(" {percent:.1}%, {milliseconds:.2} ms |");
        }
        println!();
        Ok(())
    }

    fn case<T: Scalar>(
        &self,
        name: &str,
        stop: Rule<T>,
        draw: impl Fn(&mut Xoshiro256PlusPlus) -> Result<Planted<T>, Error>,
    ) -> Result<(), Error> {
        if !self.wants(name) {
            return Ok(());
        }
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let problems = (0..self.trials).map(|_| draw(&mut rng)).collect::<Result<Vec<_>, _>>()?;
        print!("| {name} |");
        for selector in self.selectors.iter().map(Selector::with_defaults) {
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

fn sources(run: &Arguments) -> Result<(), Error> {
    run.scene("two directions, half a beamwidth apart", |_| Stop::Auto, scenes::close_directions)?;
    run.scene("three directions, one 30 dB weaker", |_| Stop::Auto, scenes::weak_direction)?;
    for fineness in [4, 16, 64] {
        let name = format!("two tones, half a bin apart, {fineness}× grid");
        run.scene(&name, |_| Stop::Auto, |rng| scenes::close_tones(fineness, rng))?;
    }
    run.scene("three echoes that overlap", |_| Stop::Auto, scenes::close_echoes)?;
    run.scene("three echoes that overlap, Tol", |noise| Stop::Tol(1.1 * noise), scenes::close_echoes)
}

/// Signals that share a support.
fn joint(run: &Arguments) -> Result<(), Error> {
    run.scene::<f64>(
        "16 snapshots, 64×256, k=32",
        |_| Stop::RelTol(1e-9),
        |rng| {
            let planted = T1::new(64, 256, 32).generate(rng).expect("a valid shape");
            Scene::new(planted.dictionary, &planted.support, gaussian(32, 16, rng), f64::INFINITY, rng)
        },
    )?;
    for (name, stop) in [("Tol", Stop::Tol as fn(f64) -> Stop), ("Auto", |_| Stop::Auto)] {
        run.scene::<Complex<f64>>(
            &format!("16 snapshots, 16 sensors, half a beamwidth, 20 dB, {name}"),
            stop,
            |rng| {
                let (array, first) = (Dictionary::dft(16, 64).expect("a valid shape"), rng.random_range(0..60));
                Scene::new(array, &[first, first + 2], gaussian(2, 16, rng), 20.0, rng)
            },
        )?;
    }
    Ok(())
}

fn main() -> Outcome {
    let run = Arguments::parse();
    if let Some(path) = &run.plot {
        return curves(&run, path);
    }
    let names: String = run.selectors.iter().map(|selector| format!(" {selector:?} |")).collect();
    println!("| case |{names}\n|---|{}", "---|".repeat(run.selectors.len()));
    sources(&run)?;
    table(&run)?;
    Ok(joint(&run)?)
}

fn table(run: &Arguments) -> Result<(), Error> {
    run.case::<f64>("20×30, k=7", exactly, |rng| T1::new(20, 30, 7).generate(rng))?;
    for k in [20, 24, 28, 32] {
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
