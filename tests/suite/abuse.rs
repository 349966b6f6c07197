//! Hostile inputs through every entry: each gives a true report or an error.
//!
//! `ABUSE_CASES` and `ABUSE_SEED` set the length and the first seed of a longer run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use basis_selection::rand::seq::IndexedRandom;
use rayon::prelude::*;

use crate::common::*;

fn one_of<V: Copy>(rng: &mut Generator, values: &[V]) -> V {
    *values.choose(rng).unwrap()
}

fn size(rng: &mut Generator) -> usize {
    if rng.random_bool(0.02) { one_of(rng, &[0, 17, 33, 40]) } else { rng.random_range(1..9) }
}

fn count(rng: &mut Generator) -> usize {
    one_of(rng, &[0, 1, 1, 2, 2, 3, 3, 5, 9, 1 << 40, usize::MAX])
}

fn number(rng: &mut Generator) -> f64 {
    let odd = [-1.0, f64::NAN, f64::INFINITY, f64::MAX, 5e-324, 1e-300, 1e300];
    if rng.random_bool(0.1) { one_of(rng, &odd) } else { one_of(rng, &[0.0, 1e-15, 1e-7, 0.01, 0.3, 1.0, 7.0]) }
}

fn scale<T: Scalar>(rng: &mut Generator) -> T {
    let extremes: &[f64] = if is_single::<T>() {
        &[1e-44, 1e-38, 1e-20, 1e-6, 1e6, 1e20, 5e37]
    } else {
        &[1e-322, 1e-308, 1e-200, 1e-30, 1e30, 1e200, 3e307]
    };
    scalar(one_of(rng, extremes))
}

fn matrix<T: Scalar>(rows: usize, columns: usize, rng: &mut Generator) -> DMatrix<T> {
    if rows * columns == 0 {
        return DMatrix::zeros(rows, columns);
    }
    let mut matrix = gaussian::<T>(rows, columns, rng);
    for _ in 0..rng.random_range(0..4) {
        let (row, column, other) =
            (rng.random_range(0..rows), rng.random_range(0..columns), rng.random_range(0..columns));
        match rng.random_range(0..21) {
            0..3 => matrix.column_mut(column).fill(T::zero()),
            3..6 => matrix.set_column(column, &matrix.column(other).into_owned()),
            6..9 => matrix.set_column(
                column,
                &(matrix.column(other) + matrix.column(column) * scalar::<T>(one_of(rng, &[1e-3, 1e-6, 1e-9, 1e-14]))),
            ),
            9..11 => matrix.set_column(column, &(matrix.column(column) * scale::<T>(rng))),
            11..13 => matrix.set_row(row, &(matrix.row(row) * scale::<T>(rng))),
            13..15 => matrix *= scale::<T>(rng),
            15..18 => matrix = matrix.map(|x| x.round()),
            18 => matrix.row_mut(row).fill(T::zero()),
            19 => matrix[(row, column)] = scale(rng),
            _ => matrix[(row, column)] = scalar(one_of(rng, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])),
        }
    }
    matrix
}

fn dictionary<T: Scalar>(rows: usize, rng: &mut Generator) -> Result<Dictionary<T>, Error> {
    match rng.random_range(0..16) {
        0 => Dictionary::dct(rows, count(rng)),
        1 => Dictionary::gabor(rows, count(rng), count(rng)),
        2 => Dictionary::dct_2d((rows, 1), (count(rng), count(rng))),
        3 => Dictionary::from_operator(Opaque(matrix(rows, size(rng), rng))),
        4 => Dictionary::union(&[dictionary(rows, rng)?, Dictionary::identity(rows)?]),
        _ => Dictionary::new(matrix(rows, size(rng), rng)),
    }
}

fn stop(rng: &mut Generator) -> Stop {
    let stops = [Stop::Tol(number(rng)), Stop::RelTol(number(rng)), Stop::Sparsity(count(rng)), Stop::Auto];
    let stop = one_of(rng, &stops);
    if rng.random_bool(0.3) { stop.at_most(count(rng)) } else { stop }
}

fn exponent(rng: &mut Generator) -> Lp {
    Lp(one_of(rng, &[1.0, 1.0, 0.5, 1e-9, 0.0, -1.0, -16.0, 2.0, f64::NAN]))
}

fn selector(atoms: usize, rng: &mut Generator) -> Box<dyn BasisSelector> {
    match rng.random_range(0..14) {
        0 => Box::new(Bmp::default()),
        1 => Box::new(Bmp::default().max_iterations(count(rng).min(100))),
        2 => Box::new(Mmp::default()),
        3 => Box::new(Mmp::default().non_negative()),
        4 | 5 => Box::new(Ormp::default()),
        6 => Box::new(Focuss::default().restarts(2)),
        7 => Box::new(RegularizedFocuss::default().restarts(count(rng))),
        8 => Box::new(Focuss::basic().restarts(count(rng))),
        9 => Box::new(Focuss::minimizing(exponent(rng)).start(matrix::<f64>(atoms, 1, rng).as_slice())),
        10 => Box::new(RegularizedFocuss::map(exponent(rng), number(rng)).restarts(count(rng) % 2)),
        11 => Box::new(RegularizedFocuss::map(ShannonEntropy, number(rng)).max_iterations(count(rng))),
        12 => Box::new(RegularizedFocuss::minimizing(exponent(rng)).max_iterations(50)),
        _ => Box::new(RegularizedFocuss::default().start(matrix::<f64>(atoms, 1, rng).as_slice())),
    }
}

/// value·2^shift, exactly unless it leaves the range.
fn shifted(value: Wide, shift: i32) -> Wide {
    value * 2_f64.powi(shift / 3) * 2_f64.powi(shift / 3) * 2_f64.powi(shift - 2 * (shift / 3))
}

fn exponent_of<'a>(values: impl Iterator<Item = &'a Wide>) -> i32 {
    let largest = values.map(|x| x.re.abs().max(x.im.abs())).fold(0.0, f64::max);
    if largest > 0.0 { largest.log2() as i32 } else { 0 }
}

/// Works out the residual again, with everything scaled to be near one.
fn check_report<T: Scalar>(a: &DMatrix<Wide>, b: &DMatrix<Wide>, stop: Stop, answer: &Answer) {
    let Answer { support, x, termination, .. } = answer;
    assert!(x.iter().all(|x| x.is_finite()) && !answer.residual.is_nan(), "not finite");
    assert_eq!(
        *support,
        (0..x.nrows()).filter(|&atom| x.row(atom).iter().any(|x| *x != Wide::ZERO)).collect::<Vec<_>>()
    );

    let shift = exponent_of(b.iter());
    let columns: Vec<i32> = a.column_iter().map(|column| exponent_of(column.iter())).collect();
    let a = a.map_with_location(|_, atom, entry| shifted(entry, -columns[atom]));
    let (x, b) = (x.map_with_location(|atom, _, x| shifted(x, columns[atom] - shift)), b.map(|b| shifted(b, -shift)));
    let scaled = |value: f64| shifted(value.into(), -shift).re;
    let (reported, actual) = (scaled(answer.residual), (&b - &a * &x).norm());
    let terms: f64 = a.column_iter().zip(x.row_iter()).map(|(atom, x)| atom.norm() * x.norm()).sum();
    let rounding = 64.0 * eps::<T>() * (b.norm() + terms) + scaled(1e-323);
    let overflows = shifted(actual.into(), shift).re > f64::MAX / 2.0;
    assert!(overflows || (reported - actual).abs() <= rounding, "reported {reported:e}, actual {actual:e}");

    let (tolerance, budget) = match stop.at_most(usize::MAX) {
        Stop::TolAtMost(tolerance, budget) => (Some(scaled(tolerance)), budget),
        Stop::RelTolAtMost(ratio, budget) => (Some(ratio.min(1.0) * b.norm()), budget),
        Stop::Sparsity(budget) | Stop::AutoAtMost(budget) => (None, budget),
        _ => unreachable!(),
    };
    assert!(support.len() <= budget, "over budget");
    match termination {
        Termination::ToleranceMet => assert!(actual <= tolerance.unwrap() + 2.0 * rounding, "not met: {actual:e}"),
        Termination::ExactFit => assert!(actual <= 2.0 * rounding, "not exact: {actual:e}"),
        _ => assert!(tolerance.is_none_or(|tolerance| actual >= tolerance - rounding), "met, but {termination}"),
    }
}

fn select_somehow<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    let (rows, interface) = (size(rng), rng.random_range(0..4));
    // Enough snapshots to be compressed.
    let columns = if interface == 1 && rng.random_bool(0.1) { 120 } else { one_of(rng, &[0, 1, 1, 1, 2, 5]) };
    // Now and then, large enough for the screen, for guessing ahead, or to stay matrix-free.
    let large = rng.random_bool(0.004);
    let (rows, columns) = if large { (one_of(rng, &[18, 41]), one_of(rng, &[1, 1, 3, 150])) } else { (rows, columns) };
    let dict = match (large, rng.random_range(0..6)) {
        (false, _) => dictionary::<T>(rows, rng),
        (true, 0) => Dictionary::dct(rows, 3700),
        (true, 1) => Dictionary::union(&[Dictionary::gabor(rows, 250, 1)?, dictionary(rows, rng)?]),
        (true, _) => Dictionary::new(matrix(rows, one_of(rng, &[520, 3700]), rng)),
    }?;
    let signals = match rng.random_range(0..20) {
        0 => matrix::<T>(size(rng), columns, rng),
        1..8 => {
            dict.unit_norm_atoms()?
                * matrix::<T>(dict.atom_count(), columns, rng).map(|x| if rng.random_bool(0.3) { x } else { T::zero() })
        }
        _ => matrix::<T>(rows, columns, rng),
    };
    let (selector, stop) = (selector(dict.atom_count(), rng), stop(rng));
    let selector = if large && columns > 5 { pursuits().swap_remove(rng.random_range(1..3)) } else { selector };
    let observed = DMatrix::from_fn(signals.nrows(), columns, |_, _| interface != 0 || rng.random_bool(0.7));
    let (a, b) = (wide_matrix(&dict.to_matrix()), signals.map(widen));
    *story = format!(
        "{selector:?} {stop:?} interface {interface}\nA = {:?}\nB = {:?}\n{observed:?}",
        dict.to_matrix(),
        signals
    );
    let mut check = |a: &DMatrix<Wide>, b: &DMatrix<Wide>, support: &[usize], x: &[T], residual, termination| {
        let x = DMatrix::from_iterator(a.ncols(), b.ncols(), x.iter().map(|&x| widen(x)));
        let answer = Answer { interface: "", support: support.to_vec(), x, residual, termination };
        story.push_str(&format!("\n{answer:?}"));
        check_report::<T>(a, b, stop, &answer);
    };
    if interface == 1 {
        let fit = selector.select_joint(&dict, &signals, stop)?;
        check(&a, &b, fit.support(), fit.to_dense().as_slice(), fit.residual_norm(), fit.termination());
        fit.reconstruct(&dict)?;
    } else if interface == 2 && columns > 0 {
        let fit = selector.select(&dict, signals.column(0), stop)?;
        check(
            &a,
            &b.columns(0, 1).into_owned(),
            fit.support(),
            fit.to_dense().as_slice(),
            fit.residual_norm(),
            fit.termination(),
        );
        assert!(
            !fit.residual_history().iter().chain(fit.objective_history()).any(|value| value.is_nan()),
            "NaN in a history"
        );
    } else {
        let codes = if interface == 0 {
            selector.select_masked_batch(&dict, &signals, &observed, stop)
        } else {
            selector.select_batch(&dict, &signals, stop)
        }?;
        for (j, code) in codes.iter().enumerate().take(5) {
            let seen: Vec<usize> = (0..rows).filter(|&row| observed[(row, j)]).collect();
            let b = b.columns(j, 1).select_rows(&seen);
            check(
                &a.select_rows(&seen),
                &b,
                code.support(),
                code.to_dense().as_slice(),
                code.residual_norm(),
                code.termination(),
            );
        }
        codes.reconstruct(&dict)?;
    }
    Ok(())
}

fn learn_somehow<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    let (rows, atoms) = (size(rng).min(9), count(rng));
    let signals = matrix::<T>(rows, size(rng), rng);
    let learner = DictionaryLearner::new(atoms, stop(rng)).max_passes(rng.random_range(0..8));
    let learner = match rng.random_range(0..5) {
        0 => learner.coder(selector(atoms.min(9), rng)),
        1 => learner.focuss(exponent(rng)),
        2 => learner.focuss(ShannonEntropy).lambda(number(rng)),
        _ => learner,
    };
    *story = format!("{learner:?}\n{signals:?}");
    let dict = if rng.random_bool(0.3) {
        let mut stream = learner.stream();
        stream.feed(&signals)?;
        stream.feed(&matrix::<T>(rows, size(rng), rng))?;
        stream.dictionary()?
    } else {
        let start = if rng.random_bool(0.3) { Some(Dictionary::new(matrix(rows, atoms.min(9), rng))?) } else { None };
        let learned = learner.fit_with(&signals, start.as_ref(), |_| std::ops::ControlFlow::Continue(()))?;
        assert!(learned.history().iter().all(|progress| !progress.objective.is_nan()), "NaN objective");
        learned.dictionary().clone()
    };
    assert!(dict.column_norms().iter().all(|norm| (norm - 1.0).abs() < 1e-5), "not of unit norm");
    Ok(())
}

fn try_the_rest<T: Scalar>(rng: &mut Generator) -> Result<(), Error> {
    match rng.random_range(0..41) {
        0..10 => assert!(Prior::estimate(matrix::<T>(size(rng), 1, rng).as_slice())?.scale >= 0.0),
        10..20 => assert!(
            T1::new(count(rng), count(rng), count(rng)).snr_db(number(rng)).generate::<T>(rng)?.noise_norm.is_finite()
        ),
        20..30 => assert!(
            T2::new(count(rng), count(rng), &[count(rng)])
                .snr_db(-number(rng))
                .generate::<Complex<f32>>(rng)?
                .signal
                .iter()
                .all(|x| x.is_finite())
        ),
        30..40 => assert!(!matches!(
            check_adjoint(&Opaque(gaussian::<T>(size(rng).max(1), 3, rng))),
            Err(Error::WrongAdjoint { .. })
        )),
        _ => assert!(Regularization::choose(&dictionary::<T>(3, rng)?, &matrix::<T>(3, 2, rng))?.lambda.is_finite()),
    }
    Ok(())
}

fn case<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    match rng.random_range(0..20) {
        0 => learn_somehow::<T>(rng, story),
        1 => try_the_rest::<T>(rng),
        _ => select_somehow::<T>(rng, story),
    }
}

#[test]
fn every_entry_gives_a_true_report_or_an_error() {
    let setting = |name, default| std::env::var(name).map_or(default, |value| value.parse().unwrap());
    let (first, cases): (u64, u64) = (setting("ABUSE_SEED", 0), setting("ABUSE_CASES", 20_000));
    let run = |seed: u64| {
        let case = [case::<f32>, case::<f64>, case::<Complex<f32>>, case::<Wide>][seed as usize % 4];
        let mut story = String::new();
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut rng(seed), &mut story)));
        outcome.map(|result| result.is_ok()).map_err(|_| format!("seed {seed}: {story}"))
    };
    let outcomes: Vec<Result<bool, String>> = (first..first + cases).into_par_iter().map(run).collect();
    let failures: Vec<&String> = outcomes.iter().filter_map(|outcome| outcome.as_ref().err()).collect();
    let answered = outcomes.iter().filter(|outcome| **outcome == Ok(true)).count();
    println!("{answered} answers, {} errors", outcomes.len() - answered - failures.len());
    assert!(
        failures.is_empty(),
        "{} failures, such as {}",
        failures.len(),
        failures.iter().min_by_key(|story| story.len()).unwrap()
    );
    assert!(2 * answered as u64 >= cases);
}
