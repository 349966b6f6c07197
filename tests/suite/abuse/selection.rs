//! Selection: the report is true, the scale does not matter, and the fit is as good as the naive one.

use super::inputs::*;
use crate::common::*;

/// value·2^shift, exactly unless it leaves the range.
fn shifted(value: Wide, shift: i32) -> Wide {
    value * 2_f64.powi(shift / 3) * 2_f64.powi(shift / 3) * 2_f64.powi(shift - 2 * (shift / 3))
}

fn exponent_of<'a>(values: impl Iterator<Item = &'a Wide>) -> i32 {
    let largest = values.map(|x| x.re.abs().max(x.im.abs())).fold(0.0, f64::max);
    if largest > 0.0 { largest.log2() as i32 } else { 0 }
}

/// Without the entries that would keep an SVD from converging.
fn flushed(value: Wide) -> Wide {
    if value.norm() < 1e-30 { Wide::ZERO } else { value }
}

fn is_used(answer: &Answer, atom: usize) -> bool {
    answer.x.row(atom).iter().any(|x| *x != Wide::ZERO)
}

/// A call on the observed rows, with everything scaled to be near one.
struct Posed {
    a: DMatrix<Wide>,
    b: DMatrix<Wide>,
    /// The powers of two that were taken from each column, and from the signals.
    columns: Vec<i32>,
    shift: i32,
    tolerance: Option<f64>,
    budget: usize,
    stop: Stop,
}

impl Posed {
    fn new(a: &DMatrix<Wide>, b: &DMatrix<Wide>, stop: Stop) -> Self {
        let (shift, columns) = (exponent_of(b.iter()), Vec::from_iter(a.column_iter().map(|a| exponent_of(a.iter()))));
        let (a, b) =
            (a.map_with_location(|_, atom, entry| shifted(entry, -columns[atom])), b.map(|b| shifted(b, -shift)));
        let (tolerance, budget) = match stop.at_most(usize::MAX) {
            Stop::TolAtMost(tolerance, budget) => (Some(shifted(tolerance.into(), -shift).re), budget),
            Stop::RelTolAtMost(ratio, budget) => (Some(ratio.min(1.0) * b.norm()), budget),
            Stop::Sparsity(budget) | Stop::AutoAtMost(budget) | Stop::PenaltyAtMost(_, budget) => (None, budget),
            _ => unreachable!(),
        };
        Self { a, b, columns, shift, tolerance, budget, stop }
    }

    /// Works out the residual again, and returns it with its rounding error. `count` is what the
    /// answer takes from the budget. Fixed columns and the members of a used group `may_be_idle`.
    fn check_report<T: Scalar>(
        &self,
        answer: &Answer,
        count: usize,
        may_be_idle: impl Fn(usize) -> bool,
    ) -> (f64, f64) {
        let (Self { a, b, tolerance, .. }, Answer { support, x, termination, .. }) = (self, answer);
        assert!(x.iter().all(|x| x.is_finite()) && !answer.residual.is_nan(), "not finite");
        let listed = |&atom: &usize| is_used(answer, atom) || (support.contains(&atom) && may_be_idle(atom));
        assert_eq!(*support, (0..x.nrows()).filter(listed).collect::<Vec<_>>());

        let x = x.map_with_location(|atom, _, x| shifted(x, self.columns[atom] - self.shift));
        let scaled = |value: f64| shifted(value.into(), -self.shift).re;
        let (reported, actual) = (scaled(answer.residual), (b - a * &x).norm());
        let terms: f64 = a.column_iter().zip(x.row_iter()).map(|(atom, x)| atom.norm() * x.norm()).sum();
        let rounding = 64.0 * eps::<T>() * (b.norm() + terms) + scaled(1e-323);
        let overflows = shifted(actual.into(), self.shift).re > f64::MAX / 2.0;
        assert!(overflows || (reported - actual).abs() <= rounding, "reported {reported:e}, actual {actual:e}");
        assert!(count <= self.budget, "over budget");
        match termination {
            Termination::ToleranceMet => assert!(actual <= tolerance.unwrap() + 2.0 * rounding, "not met: {actual:e}"),
            Termination::ExactFit => assert!(actual <= 2.0 * rounding, "not exact: {actual:e}"),
            _ => assert!(tolerance.is_none_or(|tolerance| actual >= tolerance - rounding), "met, but {termination}"),
        }
        (actual, rounding)
    }

    /// Compares the residual with that of the naive equations, for as long as their picks are clear.
    fn check_fit(&self, class: Class, (residual, rounding): (f64, f64)) {
        let (kind, steps) = match class {
            Class::Textbook(kind) => (kind, self.a.nrows().min(self.a.ncols())),
            Class::Greedy => (naive::Kind::Mmp, 1),
            Class::ScaleFree | Class::Other => return,
        };
        let has_target = self.tolerance.is_some() || matches!(self.stop, Stop::Sparsity(_));
        let used = Vec::from_iter((0..self.a.ncols()).filter(|&atom| self.a.column(atom).norm() > 0.0));
        let a = self.a.select_columns(&used);
        let rank = if a.is_empty() { 0 } else { naive::unit_columns(&a).map(flushed).rank(1e-6) };
        for count in (1..=steps.min(self.budget).min(rank).min(4)).filter(|_| has_target) {
            let expected = naive::pursue(kind, &a, &self.b, count, 0.0);
            let apart = || naive::unit_columns(&a.select_columns(&expected.picks)).singular_values().min() > 0.01;
            if expected.picks.len() < count || (count > 1 && !(expected.margin > 1e-3 && apart())) {
                return;
            }
            let enough = expected.residuals[count - 1].max(self.tolerance.unwrap_or(0.0));
            assert!(residual <= enough + 100.0 * rounding, "left {residual:e}, where {count} atoms leave {enough:e}");
            if expected.residuals[count - 1] <= 1e-12 * self.b.norm() {
                return;
            }
        }
    }
}

/// Each signal's answer through one of four interfaces, with the columns that it explains.
fn answers<T: Scalar>(
    (selector, dict, interface): (&AnySelector, &Dictionary<T>, usize),
    signals: &DMatrix<T>,
    observed: &DMatrix<bool>,
    stop: Stop,
) -> Result<Vec<(Answer, Vec<usize>)>, Error> {
    macro_rules! whole {
        ($fit:expr, $columns:expr) => {{
            let fit = $fit?;
            fit.reconstruct(dict)?;
            let mut history = fit.residual_history().iter().chain(fit.objective_history());
            assert!(!history.any(|value| value.is_nan()) && fit.duality_gap().is_none_or(|gap| gap >= 0.0), "NaN");
            let x = DMatrix::from_iterator(dict.atom_count(), $columns, fit.to_dense().iter().map(|&x| widen(x)));
            let (support, residual, termination) = (fit.support().to_vec(), fit.residual_norm(), fit.termination());
            Ok(vec![(Answer { interface: "", support, x, residual, termination }, Vec::from_iter(0..$columns))])
        }};
    }
    let codes = match interface {
        0 => selector.select_masked_batch(dict, signals, observed, stop)?,
        1 => return whole!(selector.select_joint(dict, signals, stop), signals.ncols()),
        2 if signals.ncols() > 0 => return whole!(selector.select(dict, signals.column(0), stop), 1),
        _ => selector.select_batch(dict, signals, stop)?,
    };
    codes.reconstruct(dict)?;
    assert_eq!(codes.to_csc().nnz(), codes.nonzeros());
    Ok(codes.iter().take(5).enumerate().map(|(j, code)| (Answer::of("", code), vec![j])).collect())
}

/// Now and then large enough for the screen, for guessing ahead, or to stay matrix-free.
fn large_dictionary<T: Scalar>(rng: &mut Generator) -> Result<Dictionary<T>, Error> {
    let rows = one_of(rng, &[18, 41]);
    match rng.random_range(0..9) {
        0 => Dictionary::dct(rows, 3700),
        1 => Dictionary::union(&[Dictionary::gabor(rows, 250, 1)?, dictionary(rows, rng)?]),
        2 => Dictionary::convolution(300, &matrix(size(rng), 1, rng)),
        3 => Dictionary::from_csc(sparse(&matrix(rows, 3700, rng), 0.1, rng)),
        4 => Dictionary::product(
            &Dictionary::sampled_fourier(1024, &indices(70, 1024, rng))?,
            &Dictionary::wavelets(1024, Wavelet::Haar, 3)?,
        ),
        _ => Dictionary::new(matrix(rows, one_of(rng, &[520, 3700]), rng)),
    }
}

pub fn select_somehow<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    let (interface, large) = (rng.random_range(0..4), rng.random_bool(0.004));
    let mut dict = if large { large_dictionary::<T>(rng) } else { dictionary(size(rng), rng) }?;
    let (rows, atoms) = dict.shape();
    let labels = rng.random_bool(0.15).then(|| indices(atoms, atoms, rng));
    let fixed = if rng.random_bool(0.15) { indices(rng.random_range(1..3), atoms, rng) } else { Vec::new() };
    if let Some(labels) = &labels {
        dict = dict.with_groups(labels)?;
    }
    if !fixed.is_empty() {
        dict = dict.with_fixed(&fixed)?;
    }
    // Enough snapshots to be compressed, or signals for a table.
    let many = rng.random_bool(if large { 0.25 } else { 0.025 });
    let columns = if many { 120 } else { one_of(rng, &[0, 1, 1, 1, 2, 5]) };
    let signals = match rng.random_range(0..20) {
        0 => matrix::<T>(size(rng), columns, rng),
        1..8 => {
            dict.unit_norm_atoms()?
                * matrix::<T>(atoms, columns, rng).map(|x| if rng.random_bool(0.3) { x } else { T::zero() })
        }
        _ => matrix::<T>(rows, columns, rng),
    };
    let ((class, selector), stop) = (selector(atoms, rng), stop(rng));
    let (class, selector) = if many && (large || interface != 1) {
        (Class::ScaleFree, Ormp::default().erased())
    } else {
        (class, selector)
    };
    let observed = DMatrix::from_fn(signals.nrows(), columns, |_, _| interface != 0 || rng.random_bool(0.7));
    let (a, call) = (dict.to_matrix(), (&selector, &dict, interface));
    *story = format!("{selector:?} {stop:?} interface {interface} {dict:?} groups {labels:?} fixed {fixed:?}");
    if !large {
        story.push_str(&format!("\nA = {a:?}\nB = {signals:?}\n{observed:?}"));
    }

    let (given, a, b) = (answers(call, &signals, &observed, stop)?, wide_matrix(&a), signals.map(widen));
    let is_plain = labels.is_none() && fixed.is_empty() && interface != 0 && !large;
    for (answer, columns) in &given {
        story.push_str(&format!("\n{:?} {} {:e}", answer.support, answer.termination, answer.residual));
        let seen = Vec::from_iter((0..rows).filter(|&row| columns.iter().all(|&j| observed[(row, j)])));
        let posed = Posed::new(&a.select_rows(&seen), &b.select_columns(columns).select_rows(&seen), stop);
        let picked = answer.support.iter().filter(|atom| !fixed.contains(atom));
        let groups: std::collections::BTreeSet<_> =
            picked.map(|&atom| labels.as_ref().map_or(atom, |labels| labels[atom])).collect();
        let has_used_fellow = |atom: usize| {
            labels.as_ref().is_some_and(|labels| (0..atoms).any(|j| labels[j] == labels[atom] && is_used(answer, j)))
        };
        let residual =
            posed.check_report::<T>(answer, groups.len(), |atom| fixed.contains(&atom) || has_used_fellow(atom));
        if is_plain && answer.termination != Termination::OutOfRange {
            posed.check_fit(class, residual);
        }
    }

    // A power of two changes no digit, so long as nothing comes near the ends of the range.
    let limit = if is_single::<T>() { 1e7 } else { 1e50 };
    let is_moderate = |x: &Wide| *x == Wide::ZERO || (1.0 / limit..limit).contains(&x.norm());
    let factor = 2_f64.powi(one_of(rng, &[-1, 1]) * if is_single::<T>() { 24 } else { 128 });
    let scaled_stop = match stop.at_most(usize::MAX) {
        Stop::TolAtMost(tolerance, budget) => Stop::TolAtMost(tolerance * factor, budget),
        Stop::PenaltyAtMost(lambda, budget) if class != Class::ScaleFree && lambda < 1e100 => {
            Stop::PenaltyAtMost(lambda * factor * factor, budget)
        }
        Stop::PenaltyAtMost(..) => return Ok(()),
        _ => stop,
    };
    let underflows =
        matches!((stop.at_most(0), scaled_stop), (Stop::TolAtMost(before, _), Stop::TolAtMost(0.0, _)) if before > 0.0);
    if class != Class::Other && !underflows && a.iter().chain(&b).all(is_moderate) && rng.random_bool(0.5) {
        let again =
            answers(call, &(signals * scalar::<T>(factor)), &observed, scaled_stop).expect("an answer at any scale");
        for ((before, _), (after, _)) in given.iter().zip(again) {
            assert_eq!((&before.support, before.termination), (&after.support, after.termination), "times {factor:e}");
        }
    }
    Ok(())
}
