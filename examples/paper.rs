//! The experiments of "Comparison of Basis Selection Methods": a table, and figures 1 to 4.

mod shared;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::nalgebra::Complex;
use basis_selection::problems::{T1, T2, redundancy_index};
use basis_selection::rand::SeedableRng;
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::{BasisSelector, Bmp, Focuss, Mmp, Ormp, Selection, Stop};
use clap::Parser;
use shared::Outcome;
use shared::plot::{self, Area, COLOURS};

/// Repeats the paper's experiments, and writes figure-1.svg to figure-4.svg.
#[derive(Parser)]
struct Arguments {
    /// Where to write the figures.
    #[arg(default_value = ".")]
    folder: PathBuf,
}

const TRIALS: usize = 1000;
const EXACT: Stop = Stop::RelTol(1e-9);

/// One method's results on one kind of problem.
struct Run {
    method: &'static str,
    planted: usize,
    fits: Vec<Selection<f64>>,
}

impl Run {
    fn new(method: &'static str, selector: &impl BasisSelector, planted: usize, snr_db: f64) -> Outcome<Self> {
        let (mut rng, mut fits) = (Xoshiro256PlusPlus::seed_from_u64(1996), Vec::new());
        for _ in 0..TRIALS {
            let problem = T1::new(20, 30, planted).snr_db(snr_db).generate(&mut rng)?;
            let stop = if problem.noise_norm > 0.0 { Stop::Tol(problem.noise_norm) } else { EXACT };
            fits.push(selector.select(&problem.dictionary, &problem.signal, stop)?);
        }
        Ok(Self { method, planted, fits })
    }

    /// The paper counts every atom that a pursuit picked.
    fn redundancies(&self) -> impl Iterator<Item = f64> {
        self.fits
            .iter()
            .map(|fit| redundancy_index(if fit.picks().is_empty() { fit.support() } else { fit.picks() }, self.planted))
    }

    fn summary(&self) -> String {
        let percent = |count: usize| 100.0 * count as f64 / TRIALS as f64;
        let by_picks = percent(self.redundancies().filter(|&index| index == 1.0).count());
        let by_support = percent(self.fits.iter().filter(|fit| fit.support().len() == self.planted).count());
        let starts = self.fits.iter().map(Selection::starts).sum::<usize>() as f64 / TRIALS as f64;
        let note = if starts > 1.05 { format!(" ({starts:.1} starts)") } else { String::new() };
        if self.fits[0].picks().is_empty() {
            format!("{by_support:.1}{note}")
        } else {
            format!("{by_picks:.1} / {by_support:.1}")
        }
    }

    fn draw(&self, area: &Area) -> Outcome {
        let planted = self.planted as f64;
        histogram(area, self.method, ("redundancy index", 30.0 / planted), 1.0 / planted, self.redundancies())
    }
}

/// Values at multiples of `step`; those past the axis's end go in its last bar.
fn histogram(
    area: &Area,
    title: &str,
    (label, end): (&str, f64),
    step: f64,
    values: impl Iterator<Item = f64>,
) -> Outcome {
    let mut percentages = BTreeMap::new();
    values.for_each(|value| {
        *percentages.entry((value.min(end) / step).round() as u32).or_insert(0.0) += 100.0 / TRIALS as f64
    });
    let mut chart = plot::chart(area, title, (label, 0.0..end + step), ("% of trials", 0.0..100.0))?;
    plot::bars(
        &mut chart,
        percentages.into_iter().map(|(bin, share)| (f64::from(bin) * step, share)),
        0.8 * step,
        0.0,
        COLOURS[0],
        "",
    )
}

/// A grid of histograms, with the numbers of starts of `restarted` last.
fn figure(path: PathBuf, title: &str, runs: &[Run], restarted: Option<&Run>) -> Outcome {
    let rows = runs.len().div_ceil(2);
    plot::page(path, (820, 40 + 250 * rows as u32), |page| {
        let panels = page.titled(title, ("sans-serif", 22))?.split_evenly((rows, 2));
        runs.iter().zip(&panels).try_for_each(|(run, panel)| run.draw(panel))?;
        let Some(run) = restarted else { return Ok(()) };
        let starts = run.fits.iter().map(|fit| fit.starts() as f64);
        histogram(&panels[runs.len()], "Starts of FOCUSS with restarts", ("starts (20: or more)", 20.0), 1.0, starts)
    })
}

fn tones(folder: &Path) -> Outcome {
    let problem = T2::default().generate::<Complex<f64>>(&mut Xoshiro256PlusPlus::seed_from_u64(0))?;
    let selectors: [(&str, Box<dyn BasisSelector>); 2] =
        [("ORMP", Box::new(Ormp::default())), ("FOCUSS", Box::new(Focuss::basic()))];
    plot::page(folder.join("figure-4.svg"), (820, 310), |page| {
        let panels = page
            .titled("Figure 4: T2, 32×128, columns 5 and 9 at amplitude 1", ("sans-serif", 22))?
            .split_evenly((1, 2));
        for ((method, selector), panel) in selectors.iter().zip(&panels) {
            let fit = selector.select(&problem.dictionary, &problem.signal, EXACT)?;
            println!("T2, {method}: columns {:?} in {} steps", fit.support(), fit.iterations());
            let magnitudes = fit.to_dense().map(|x| x.norm());
            let title = format!("{method}: {} columns", fit.support().len());
            let mut chart = plot::chart(
                panel,
                &title,
                ("column (the first 30)", -0.5..29.5),
                ("magnitude", 0.0..1.1 * magnitudes.max()),
            )?;
            plot::bars(
                &mut chart,
                (0..30).map(|column| (column as f64, magnitudes[column])),
                0.6,
                0.0,
                COLOURS[0],
                "",
            )?;
        }
        Ok(())
    })
}

fn main() -> ExitCode {
    shared::exit(run(&Arguments::parse().folder))
}

fn run(folder: &Path) -> Outcome {
    let methods: [(&str, Box<dyn BasisSelector>); 6] = [
        ("BMP", Box::new(Bmp::default())),
        ("MMP", Box::new(Mmp::default())),
        ("ORMP", Box::new(Ormp::default())),
        ("FOCUSS", Box::new(Focuss::basic())),
        ("FOCUSS with restarts", Box::new(Focuss::basic().restarts(100))),
        ("`Focuss::default()`", Box::new(Focuss::default())),
    ];
    let runs = |methods: &[(&'static str, Box<dyn BasisSelector>)], planted, snr_db| {
        methods
            .iter()
            .map(|(method, selector)| Run::new(method, selector, planted, snr_db))
            .collect::<Outcome<Vec<_>>>()
    };
    let (four, seven, noisy) =
        (runs(&methods, 4, f64::INFINITY)?, runs(&methods, 7, f64::INFINITY)?, runs(&methods[1..3], 7, 27.0)?);

    println!("T1, 20×30: % of {TRIALS} trials with redundancy index 1, counting picks / the final support\n");
    println!("| method | r = 4 | r = 7 | r = 7, 27 dB |\n|---|---|---|---|");
    for (four, seven) in four.iter().zip(&seven) {
        let noisy = noisy.iter().find(|run| run.method == four.method).map(Run::summary).unwrap_or_default();
        println!("| {} | {} | {} | {noisy} |", four.method, four.summary(), seven.summary());
    }
    println!();
    std::fs::create_dir_all(folder)?;
    figure(folder.join("figure-1.svg"), "Figure 1: T1, 20×30, r = 4, no noise", &four[..4], None)?;
    figure(folder.join("figure-2.svg"), "Figure 2: T1, 20×30, r = 7, no noise", &seven[..5], Some(&seven[4]))?;
    figure(folder.join("figure-3.svg"), "Figure 3: T1, 20×30, r = 7, 27 dB", &noisy, None)?;
    tones(folder)
}
