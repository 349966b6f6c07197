//! The tones in a series of times and values, however those are spaced.

#[path = "shared/dates.rs"]
mod dates;
mod shared;

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use basis_selection::Stop;
use basis_selection::continuous::{self, Components, Family, Tones};
use basis_selection::nalgebra::{Complex, DVector};
use basis_selection::rand::rngs::Xoshiro256PlusPlus;
use basis_selection::rand::{RngExt, SeedableRng};
use clap::Parser;
use plotters::prelude::*;
use rand_distr::StandardNormal;
use shared::Outcome;
use shared::plot::{self, COLOURS};
use shared::table::Table;

/// Lists the tones of a series with their standard errors, and draws them.
#[derive(Parser)]
struct Arguments {
    /// A table with a column of times or dates and one of values, which may have gaps. Without it, a
    /// simulated tide gauge.
    file: Option<PathBuf>,
    /// The column of times, by heading or by number from 1.
    #[arg(long)]
    time: Option<String>,
    /// The column of values, likewise.
    #[arg(long)]
    value: Option<String>,
    /// The lowest frequency, in cycles per unit of time. Dates count in days, or in years if they span over five.
    #[arg(long, default_value_t = 0.0)]
    from: f64,
    /// The highest frequency. By default, half a cycle in the median step between times; uneven times allow more.
    #[arg(long)]
    to: Option<f64>,
    /// The degree of the polynomial that is fitted beside the tones. By default 2 if the series drifts, or else 0.
    #[arg(long)]
    trend: Option<usize>,
    /// Keep no more tones than this.
    #[arg(long, default_value_t = 20)]
    most: usize,
    /// Where the picture goes.
    #[arg(long, default_value = "spectrum.svg")]
    output: PathBuf,
}

struct Series {
    times: Vec<f64>,
    values: Vec<f64>,
    unit: &'static str,
    name: String,
}

impl Series {
    fn span(&self) -> f64 {
        self.times[self.times.len() - 1] - self.times[0]
    }
}

fn main() -> ExitCode {
    shared::exit(run(&Arguments::parse()))
}

fn run(arguments: &Arguments) -> Outcome {
    let series = match &arguments.file {
        Some(file) => read(&Table::read(file)?, arguments)?,
        None => tide_gauge(),
    };
    let (times, unit) = (&series.times, series.unit);
    let mut steps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0).collect();
    if steps.len() < arguments.trend.unwrap_or(2) + 5 {
        return Err(
            format!("there are values at only {} times, too few for a tone and the trend", steps.len() + 1).into()
        );
    }
    steps.sort_by(f64::total_cmp);
    let band = arguments.from..arguments.to.unwrap_or(0.5 / steps[steps.len() / 2]);

    // The search is told neither the number of tones nor the noise level.
    let (values, stop) = (DVector::from_column_slice(&series.values), Stop::Auto.at_most(arguments.most));
    let mut tones = Tones::new(times, band.clone())?.with_trend(arguments.trend.unwrap_or(0))?;
    let mut found = continuous::select(&tones, &values, stop)?;
    if arguments.trend.is_none() && drifts(&tones, &found, series.span())? {
        println!("the series drifts, so a parabola is fitted too (--trend)");
        tones = tones.with_trend(2)?;
        found = continuous::select(&tones, &values, stop)?;
    }

    println!(
        "{} values, searched from {} to {:.4} cycles per {unit} (--from, --to)",
        times.len(),
        band.start,
        band.end
    );
    println!("{:>14} {:>9} {:>14} {:>11} {:>9}", "frequency", "±", "period", "amplitude", "±");
    let (frequencies, errors) = (found.parameters(), found.standard_errors());
    for k in 0..found.count() {
        let (frequency, period) = (digits(frequencies[k], 8), digits(frequencies[k].recip(), 8));
        let (magnitude, error) = (digits(found.magnitudes()[k], 4), found.magnitude_errors()[k]);
        println!("{frequency:>14} {:>9.1e} {period:>14} {magnitude:>11} {error:>9.1e}", errors[k]);
    }
    let rms = found.residual_norm() / (times.len() as f64).sqrt();
    println!("{} tones, residual {} rms: {}", found.count(), digits(rms, 3), found.termination());
    if arguments.to.is_none() && steps[steps.len() * 9 / 10] > 3.0 * steps[steps.len() / 10] {
        println!(
            "The times are uneven, so they may hold faster tones, of which these would be aliases. Try a higher --to."
        );
    }
    draw(&series, &tones, &found, &arguments.output)
}

/// Whether a tone has under two cycles, or a parabola takes far more of the residual than it would of noise.
fn drifts(tones: &Tones, found: &Components<f64>, span: f64) -> Outcome<bool> {
    let rest = continuous::select(&tones.clone().with_trend(2)?, found.residual(), Stop::Sparsity(0))?;
    let share = 1.0 - (rest.residual_norm() / found.residual_norm()).powi(2);
    Ok(found.parameters().iter().any(|frequency| frequency.abs() * span < 2.0) || share * tones.samples() as f64 > 12.0)
}

/// A number to so many significant digits.
fn digits(value: f64, count: i32) -> String {
    match value.abs().log10().floor() as i32 {
        power @ -4..8 => format!("{value:.*}", (count - 1 - power).max(0) as usize),
        _ => format!("{value:.*e}", count as usize - 1),
    }
}

/// Forty days of hourly levels, with a third of them lost. The first two constituents are half a bin apart.
fn tide_gauge() -> Series {
    const HOURS_AND_METRES: [(f64, f64); 5] =
        [(12.4206, 1.0), (12.5, 0.3), (12.0, 0.45), (23.9345, 0.35), (25.8193, 0.2)];
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let hours: Vec<f64> =
        (0..960).filter(|hour| !(300..420).contains(hour) && rng.random_bool(0.75)).map(f64::from).collect();
    let level = |hour: f64| {
        HOURS_AND_METRES.iter().map(|(period, size)| size * (TAU * hour / period + period).cos()).sum::<f64>()
    };
    let values = hours.iter().map(|&hour| 3.0 + level(hour) + 0.05 * rng.sample::<f64, _>(StandardNormal)).collect();
    println!("a simulated tide gauge; its periods in hours and its amplitudes are {HOURS_AND_METRES:?}");
    Series { times: hours, values, unit: "hour", name: "sea level, m".into() }
}

/// The rows that have a value, in order of time.
fn read(table: &Table, arguments: &Arguments) -> Outcome<Series> {
    let (time, value) = columns(table, arguments)?;
    let (mut samples, mut rows) = (Vec::new(), Vec::new());
    for row in 0..table.shape().0 {
        if let Some(number) = table.number(row, value)? {
            samples.push((0.0, number));
            rows.push(row);
        }
    }
    if samples.is_empty() {
        return Err(format!("{} has no values", table.label(value)).into());
    }
    // Eight digits may be a number, so they are a date only if all are.
    let cells = || rows.iter().map(|&row| table.text(row, time));
    let is_date = |cell: &str| dates::days(cell).is_some();
    let are_dates = cells().all(is_date) || cells().any(|cell| is_date(cell) && cell.parse::<f64>().is_err());
    let are_clock_times = cells().all(|cell| dates::seconds(cell).is_some());
    for (sample, &row) in samples.iter_mut().zip(&rows) {
        let cell = table.text(row, time);
        sample.0 = match dates::days(cell).filter(|_| are_dates).or(dates::seconds(cell).filter(|_| are_clock_times)) {
            Some(time) => time,
            None if are_dates || cell.matches(['/', '-', ' ']).count() >= 2 && cell.parse::<f64>().is_err() => {
                return Err(table.complaint(row, time, "is not a date with the year first, such as 2024-01-31"));
            }
            None => table.required(row, time)?,
        };
    }
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    let in_years = are_dates && samples[samples.len() - 1].0 - samples[0].0 > 5.0 * 365.25;
    let unit = match (in_years, are_dates, are_clock_times) {
        (true, ..) => "year",
        (_, true, _) => "day",
        (.., true) => "second",
        _ => "unit of time",
    };
    let (times, values) =
        samples.iter().map(|&(time, value)| (if in_years { 1970.0 + time / 365.25 } else { time }, value)).unzip();
    Ok(Series { times, values, unit, name: table.label(value) })
}

/// The columns of times and of values: those that were named, or else the only ones that can be meant.
fn columns(table: &Table, arguments: &Arguments) -> Outcome<(usize, usize)> {
    let (rows, width) = table.shape();
    let named = |name: &Option<String>| name.as_deref().map(|name| table.column(name)).transpose();
    let (time, value) = (named(&arguments.time)?, named(&arguments.value)?);
    let number = |row: usize, column: usize| table.number(row, column).ok().flatten();
    let has_digits = |&column: &usize| {
        (0..rows).any(|row| table.text(row, column).starts_with(|first: char| !first.is_alphabetic()))
    };
    let candidates: Vec<usize> = (0..width).filter(has_digits).filter(|&column| Some(column) != value).collect();
    let has_heading = |&column: &usize| {
        let heading = table.names[column].to_lowercase();
        let words = [
            "t",
            "time",
            "times",
            "timestamp",
            "date",
            "datetime",
            "day",
            "days",
            "year",
            "jd",
            "mjd",
            "hjd",
            "seconds",
        ];
        heading.split(|symbol: char| !symbol.is_alphabetic()).next().is_some_and(|first| words.contains(&first))
    };
    let has_dates = |&column: &usize| {
        (0..rows).any(|row| number(row, column).is_none() && dates::days(table.text(row, column)).is_some())
    };
    let ascends = |&column: &usize| (0..rows).filter_map(|row| number(row, column)).is_sorted();
    let tests: [&dyn Fn(&usize) -> bool; 4] = [&has_dates, &has_heading, &ascends, &|_| true];
    let likeliest = tests
        .iter()
        .map(|test| candidates.iter().copied().filter(test).collect::<Vec<_>>())
        .find(|found| !found.is_empty());
    let only = |found: Vec<usize>, what: &str| -> Outcome<usize> {
        let labels: Vec<String> = found.iter().map(|&column| table.label(column)).collect();
        match found[..] {
            [column] => Ok(column),
            [] => Err(format!("the table has no column of {what}s; it needs one of times and one of values").into()),
            _ => Err(format!("any of {labels:?} could hold the {what}s; choose with --{what}").into()),
        }
    };
    let time = time.map_or_else(|| only(likeliest.unwrap_or_default(), "time"), Ok)?;
    Ok((
        time,
        value.map_or_else(|| only(candidates.into_iter().filter(|&column| column != time).collect(), "value"), Ok)?,
    ))
}

/// The series with its fit, and the tones over the periodogram.
fn draw(series: &Series, tones: &Tones, found: &Components<f64>, output: &Path) -> Outcome {
    let values = DVector::from_column_slice(&series.values);
    let detrended = continuous::select(tones, &values, Stop::Sparsity(0))?;
    plot::page(output, (900, 680), |page| {
        let (upper, lower) = page.split_vertically(330);
        draw_series(&upper, series, found)?;
        draw_tones(&lower, series, detrended.residual().as_slice(), found, tones.ranges().remove(0))
    })
}

/// Against time, or against the phase of the strongest tone if its cycles are too many to see.
fn draw_series(area: &plot::Area, series: &Series, found: &Components<f64>) -> Outcome {
    let Series { times, values, unit, name } = series;
    let (start, span) = (times[0], series.span());
    let (low, high) = values.iter().fold((f64::MAX, f64::MIN), |(low, high), &value| (value.min(low), value.max(high)));
    let margin = (0.1 * (high - low)).max(1e-9 * high.abs()).max(1e-300);
    let heights = (name.as_str(), low - margin..high + 2.0 * margin);
    let (frequencies, amplitudes) = (found.parameters(), found.amplitudes());
    let thinned = (0..times.len()).step_by(times.len().div_ceil(2500));
    let dot = |point, colour: RGBColor| Circle::new(point, 2, colour.filled());

    if let Some(frequency) = frequencies.get(0).filter(|&frequency| frequency * span > 200.0) {
        let title =
            format!("Folded at a period of {}: the values in blue, the fit in orange", digits(frequency.recip(), 7));
        let mut chart = plot::chart(area, &title, ("phase", 0.0..1.0), heights)?;
        let phase = |row: usize| (frequency * (times[row] - start)).fract();
        chart.draw_series(
            thinned.clone().map(|row| dot((phase(row), values[row] - found.residual()[row]), COLOURS[4])),
        )?;
        chart.draw_series(thinned.map(|row| dot((phase(row), values[row]), COLOURS[0])))?;
        return Ok(());
    }
    let fit = |share: f64| {
        let time = start + share * span;
        let trend = found.fixed().iter().rfold(0.0, |sum, coefficient| sum * (2.0 * share - 1.0) + coefficient);
        let tone =
            |(frequency, amplitude): (&f64, &Complex<f64>)| (amplitude * Complex::cis(TAU * frequency * time)).re;
        (time, trend + frequencies.iter().zip(&amplitudes).map(tone).sum::<f64>())
    };
    let axis = if *unit == "unit of time" { "time".to_owned() } else { format!("{unit}s") };
    let mut chart = plot::chart(area, "The series", (&axis, start..start + span), heights)?;
    plot::line(&mut chart, (0..=3000).map(|step| fit(f64::from(step) / 3000.0)), COLOURS[4], "trend and tones")?;
    chart.draw_series(thinned.map(|row| dot((times[row], values[row]), COLOURS[0])))?;
    plot::legend(&mut chart, SeriesLabelPosition::UpperLeft)
}

fn draw_tones(
    area: &plot::Area,
    series: &Series,
    detrended: &[f64],
    found: &Components<f64>,
    band: Range<f64>,
) -> Outcome {
    let (times, frequencies) = (&series.times, found.parameters());
    let highest = frequencies.iter().copied().reduce(f64::max).unwrap_or(band.end);
    let width = band.end.min(1.5 * highest + 4.0 / series.span()) - band.start;
    let points = (4.0 * width * series.span()).max(800.0) as usize;
    let point = |index: usize| {
        let frequency = band.start + width * index as f64 / points as f64;
        let term = |(time, value): (&f64, &f64)| Complex::cis(TAU * frequency * (time - times[0])) * value;
        (frequency, 2.0 * times.iter().zip(detrended).map(term).sum::<Complex<f64>>().norm() / times.len() as f64)
    };
    let peak = |first: usize| (first..first + points.div_ceil(2000)).map(point).max_by(|a, b| a.1.total_cmp(&b.1));
    // The periodogram is summed directly, so it is left out where that would take long.
    let drawn = if points * times.len() < 200_000_000 { points } else { 0 };
    let periodogram: Vec<(f64, f64)> = (0..drawn).step_by(points.div_ceil(2000)).filter_map(peak).collect();
    let tones: Vec<(f64, f64)> = frequencies.iter().copied().zip(found.magnitudes().iter().copied()).collect();
    let top = periodogram.iter().chain(&tones).map(|point| point.1).fold(1e-300, f64::max);

    let (title, axis) = (format!("Tones found: {}", found.count()), format!("cycles per {}", series.unit));
    let mut chart = plot::chart(area, &title, (&axis, band.start..band.start + width), ("amplitude", 0.0..1.1 * top))?;
    if drawn > 0 {
        plot::line(&mut chart, periodogram, COLOURS[0], "periodogram")?;
    }
    plot::bars(&mut chart, tones, width / 400.0, 0.0, COLOURS[1], "tones")?;
    plot::legend(&mut chart, SeriesLabelPosition::UpperRight)
}
