//! The parameters' ranges, and how densely a grid must cover them.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::{Complex, Complex32};

use super::family::Family;
use crate::error::require;
use crate::kernel::vector;
use crate::watch::Monitor;
use crate::{Error, limits};

/// Grid points per bin of a tone's spectrum.
pub const DENSITY: f64 = 4.0;
/// The angle between neighbouring atoms at that density, in radians: 2π/√12 per bin.
const ANGLE: f64 = 1.814 / DENSITY;
pub const TABLE: &str = "table of the grid's atoms";
const MAX_POINTS: usize = 1 << 26;

/// One parameter.
#[derive(Clone)]
pub struct Axis {
    pub range: Range<f64>,
    pub wraps: bool,
    /// The angle through which the atom turns over the range.
    pub length: f64,
}

impl Axis {
    pub fn width(&self) -> f64 {
        self.range.end - self.range.start
    }

    /// The value brought into the range.
    pub fn confine(&self, value: f64) -> f64 {
        let Range { start, end } = self.range;
        if self.wraps && !(start..end).contains(&value) {
            start + (value - start).rem_euclid(self.width())
        } else {
            value
        }
        .clamp(start, end)
    }

    /// The axis of frequencies, for samples at these delays.
    pub fn of_tones(range: Range<f64>, wraps: bool, delays: &[f64], mean: f64) -> Self {
        let variance = delays.iter().map(|delay| (delay - mean).powi(2)).sum::<f64>() / delays.len() as f64;
        Self { length: TAU * variance.sqrt() * (range.end - range.start), range, wraps }
    }

    /// An axis and its points, which lie [`ANGLE`] apart for an atom that turns at this `speed`. They
    /// avoid the ends, where the derivative may vanish. There are at least `fewest`, and each will take `rows` in a table.
    pub fn paced(
        range: Range<f64>,
        wraps: bool,
        (fewest, rows): (f64, usize),
        mut speed: impl FnMut(f64) -> Result<f64, Error>,
    ) -> Result<(Self, Vec<f64>), Error> {
        let (mut points, mut length, mut from) = (Vec::new(), 0.0, range.start);
        let mut pace = speed(from)?;
        while from < range.end {
            let mut step = (ANGLE / pace).min((range.end - range.start) / fewest).min(range.end - from);
            // The atom may gather speed within the step.
            step = step.min(ANGLE / speed(from + step / 2.0)?).max(1e-9 * (range.end - range.start));
            let to = (from + step).max(from.next_up()).min(range.end);
            points.push(from.midpoint(to));
            (length, from, pace) = (length + step * pace, to, speed(to)?);
            if points.len().is_multiple_of(4096) {
                // A hopeless grid is refused by its pace so far.
                let expected = require_points(points.len() as f64 * (range.end - range.start) / (from - range.start))?;
                limits::check_size::<Complex32>(TABLE, rows, expected)?;
            }
        }
        Ok((Self { range, wraps, length }, points))
    }

    /// The axis of one of a family's parameters, paced by the fastest of a few atoms across the others.
    pub fn of_family(
        family: &dyn Family,
        ranges: &[Range<f64>],
        which: usize,
        monitor: &Monitor,
    ) -> Result<(Self, Vec<f64>), Error> {
        let [mut atom, mut derivative] = [(); 2].map(|()| vec![Complex::ZERO; family.samples()]);
        Self::paced(ranges[which].clone(), family.wraps(which), (32.0, family.samples()), |value| {
            monitor.progress(0.0)?;
            let mut fastest = 0.0_f64;
            for probe in 0..if ranges.len() == 1 { 1 } else { 9 } {
                // Each parameter takes nine even values, in an order of its own.
                let share = |axis: usize| ((probe << (axis % 6)) % 9) as f64 / 8.0;
                let across = |(axis, range): (usize, &Range<f64>)| {
                    (range.start + share(axis) * (range.end - range.start)).min(range.end)
                };
                let mut point: Vec<f64> = ranges.iter().enumerate().map(across).collect();
                point[which] = value;
                write_checked(family, &point, None, &mut atom)?;
                write_checked(family, &point, Some(which), &mut derivative)?;
                let energy = vector::energy(&atom);
                let squared =
                    vector::energy(&derivative) / energy - (vector::dot(&atom, &derivative) / energy).norm_sqr();
                fastest = if squared.is_finite() { fastest.max(squared) } else { fastest };
            }
            Ok(fastest.sqrt())
        })
    }
}

/// Writes a family's atom or one of its derivatives, and refuses what is not finite.
pub fn write_checked(
    family: &dyn Family,
    point: &[f64],
    which: Option<usize>,
    out: &mut [Complex<f64>],
) -> Result<(), Error> {
    match which {
        Some(which) => family.derivative(point, which, out),
        None => family.atom(point, out),
    }
    let Some(row) = out.iter().position(|sample| !sample.is_finite()) else { return Ok(()) };
    let name = if which.is_some() { "the family's derivative" } else { "the family's atom" };
    require(false, name, format!("{} in row {row} for the parameters {point:?}", out[row]), "finite")
}

pub fn narrow(value: Complex<f64>) -> Complex32 {
    Complex::new(value.re as f32, value.im as f32)
}

/// The number of a grid's points, unless they are too many.
pub fn require_points(count: f64) -> Result<usize, Error> {
    let (what, limit) = ("grid over the ranges", MAX_POINTS as u128);
    let error = Error::TooLarge { what, needed: count as u128, limit, unit: "points" };
    if count <= MAX_POINTS as f64 { Ok(count as usize) } else { Err(error) }
}

pub fn require_range(name: &'static str, range: &Range<f64>) -> Result<(), Error> {
    let valid = range.start < range.end && (range.end - range.start).is_finite();
    require(valid, name, format_args!("{range:?}"), "finite, with its start below its end")
}

/// Refuses an input, given for each entry of its columns whether that is finite.
pub fn require_finite(what: &'static str, mut finite: impl Iterator<Item = bool>, rows: usize) -> Result<(), Error> {
    finite
        .position(|finite| !finite)
        .map_or(Ok(()), |at| Err(Error::NotFinite { what, row: at % rows, column: at / rows }))
}
