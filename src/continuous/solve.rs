//! From the caller's signals of type `T` to a search in double precision, `W`, and back.

use nalgebra::DMatrix;
use num_complex::Complex;

use super::coherent;
use super::components::Components;
use super::family::Family;
use super::grid::{Axis, require_finite};
use super::model::{Model, Solution};
use super::refine::Refiner;
use super::rule::Rule;
use super::scan::Scan;
use super::search::Search;
use crate::engine::Compressed;
use crate::error::{require, require_fit};
use crate::kernel::Real;
use crate::kernel::scaling::{make_safe, shifted, shifted_element};
use crate::problem::auto::independent_snapshots;
use crate::problem::{Goal, Shape};
use crate::signal::Signals;
use crate::watch::Monitor;
use crate::{Error, Scalar, Stop, Termination, Watch};

/// A step costs the square of the number of components per sample.
const MAX_COMPONENTS: usize = 512;

pub fn solve<T: Scalar, W: Scalar<Part = f64>>(
    family: &dyn Family,
    given: Signals<T>,
    stop: Stop,
    watch: Option<&Watch>,
) -> Result<Components<T>, Error> {
    stop.validate()?;
    let ((rows, snapshots), fixed) = (given.shape(), family.fixed());
    require_fit(rows == family.samples(), ("signals", given.shape()), ("family's atom", (family.samples(), 1)))?;
    require_fit(rows == fixed.nrows(), ("fixed columns", fixed.shape()), ("family's atom", (rows, 1)))?;
    require(rows.min(snapshots) > 0, "the number of samples and of snapshots", 0, "at least 1")?;
    require_finite("fixed columns", fixed.iter().map(|entry| entry.is_finite()), rows)?;
    let widen = |sample: T| W::from_parts(sample.real().wide(), sample.imaginary().wide());
    let mut signals = DMatrix::from_fn(rows, snapshots, |row, column| widen(given.get(row, column)));
    let scaled = make_safe(signals.as_mut_slice()).map_err(|at| Error::NotFinite {
        what: "signals",
        row: at % rows,
        column: at / rows,
    })?;
    let mut goal = Goal::new::<T>(stop, Shape { rows, atoms: MAX_COMPONENTS, signals: snapshots }, scaled);

    let mut whole = None;
    if snapshots > 1 && goal.norm > 0.0 {
        goal.copies = goal.parts * independent_snapshots(signals.as_slice(), &goal);
        if snapshots > rows {
            let fewer = Compressed::new(signals.as_slice(), &goal).signals;
            whole = Some(std::mem::replace(&mut signals, DMatrix::from_vec(rows, fewer.len() / rows, fewer)));
        }
    }
    let monitor = Monitor::new(watch, 1);
    let scan = Scan::new(family, !T::COMPLEX, &monitor)?;
    let (axes, width, free_rows) =
        (scan.axes.clone(), 1 + usize::from(scan.paired), rows.saturating_sub(fixed.ncols()));
    let mut model =
        Model { family, monitor: &monitor, signals, fixed, dimensions: axes.len(), width, strip: Vec::new() };
    let empty = model.solve(Vec::new(), 0.0)?;
    // The rounding of a parameter, or of a time, moves an atom by more than that of its samples.
    goal.rounding_unit =
        goal.rounding_unit.max((f64::EPSILON * leverage(family, &axes)).min(1e-3) * empty.misfit.sqrt() / goal.norm);

    let (data, amplitudes) = ((goal.copies * free_rows) as f64, (goal.copies * width) as f64);
    // With less than a fifth of the data left over, anything would pass for a component.
    let room =
        if goal.auto { (0.8 * data / (amplitudes + axes.len() as f64)) as usize } else { free_rows.div_ceil(width) };
    let rule = Rule {
        goal,
        data,
        energy: empty.misfit,
        unseen: 0.0,
        amplitudes,
        lengths: axes.iter().map(|axis| axis.length).collect(),
    };
    let (allowance, rounding) = (rows as f64 * empty.misfit, goal.rounding(0, 0.0).powi(2));
    let refiner = Refiner { model, axes, spacing: None, allowance, rounding };
    let mut search = Search { refiner, scan, rule, room: room.min(MAX_COMPONENTS) };
    let found = search.run(&empty)?;
    let sharper = coherent::refit(&mut search, &empty, found.as_ref().unwrap_or(&empty))?;
    let is_reduced = sharper.is_some() || whole.is_some();
    let found = sharper.or(found).unwrap_or(empty);
    let Search { mut refiner, rule, .. } = search;
    refiner.model.signals = whole.unwrap_or(refiner.model.signals);
    let mut parameters = found.parameters.clone();
    if let Some(waves) = family.waves().filter(|_| !T::COMPLEX) {
        parameters.iter_mut().step_by(refiner.axes.len()).for_each(|frequency| *frequency = waves.unfold(*frequency));
    }
    let differs = is_reduced || parameters != found.parameters;
    let expanded = differs.then(|| refiner.model.solve(parameters, found.ridge)).transpose()?;
    monitor.finish(1)?;
    Ok(report(&refiner, &rule, &found, expanded.as_ref().unwrap_or(&found)))
}

/// The angle by which an atom turns if its parameters change by their own size.
fn leverage(family: &dyn Family, axes: &[Axis]) -> f64 {
    let largest = |axis: &Axis| axis.range.start.abs().max(axis.range.end.abs());
    match family.waves() {
        Some(waves) => largest(&axes[0]) * (waves.origin.abs() + waves.span),
        None => axes.iter().map(|axis| axis.length * largest(axis) / axis.width()).sum(),
    }
}

/// The `fit` of all signals at the parameters that were `found`, with the errors of that search.
fn report<T: Scalar, W: Scalar<Part = f64>>(
    refiner: &Refiner<W>,
    rule: &Rule,
    found: &Solution<W>,
    fit: &Solution<W>,
) -> Components<T> {
    let (dimensions, width, goal) = (refiner.model.dimensions, refiner.model.width, rule.goal);
    let (count, fixed, snapshots) = (fit.count(), refiner.model.fixed.ncols(), fit.amplitudes.ncols());
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| fit.energies[b].total_cmp(&fit.energies[a]));
    let arranged =
        |values: &[f64]| DMatrix::from_fn(dimensions, count, |which, k| values[order[k] * dimensions + which]);
    let noise = if rule.freedom(count) > 0.0 { fit.misfit / rule.freedom(count) } else { f64::INFINITY };
    // Snapshots that repeat each other repeat their noise, and the smaller freedom allows for that.
    let error = |variance: f64| if variance.max(noise).is_finite() { (variance * noise).sqrt() } else { f64::INFINITY };
    let errors: Vec<f64> = Refiner::parameter_variances(found).into_iter().map(error).collect();

    let amplitudes = DMatrix::from_fn(count, snapshots, |k, s| {
        let part = |c: usize| fit.amplitudes[(fixed + order[k] * width + c, s)];
        if width == 2 { Complex::new(part(0).real(), -part(1).real()) } else { part(0).to_parts() }
    });
    let magnitude = |k: usize| shifted(amplitudes.row(k).norm() / (snapshots as f64).sqrt(), goal.shift);
    let (magnitudes, evidence): (Vec<f64>, _) = ((0..count).map(magnitude).collect(), refiner.evidence(found));
    let magnitude_errors = (0..count).map(|k| magnitudes[k] * error(evidence[order[k]].recip())).collect();
    let restore = |value: W| {
        let value = shifted_element(value, goal.shift);
        T::from_parts(Real::narrow(value.real()), Real::narrow(value.imaginary()))
    };
    let otherwise = match count {
        MAX_COMPONENTS => Termination::SizeLimit,
        _ if goal.auto => Termination::NoiseReached,
        _ if goal.min_gain > 0.0 => Termination::PenaltyReached,
        _ => Termination::NoAtomHelps,
    };
    let verdict = goal.verdict(fit.misfit.sqrt(), count, 0.0, otherwise);
    Components {
        parameters: arranged(&fit.parameters),
        standard_errors: arranged(&errors),
        amplitudes: amplitudes.map(|amplitude| shifted_element(amplitude, goal.shift)),
        termination: if magnitudes.iter().all(|magnitude| magnitude.is_finite()) {
            verdict
        } else {
            Termination::OutOfRange
        },
        magnitudes,
        magnitude_errors,
        fixed: fit.amplitudes.rows(0, fixed).map(restore),
        residual: fit.residual.map(restore),
        residual_norm: shifted(fit.misfit.sqrt(), goal.shift),
    }
}
