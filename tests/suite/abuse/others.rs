//! Learning, parameters off the grid, the Lasso's path and the small entries.

use basis_selection::continuous::{self, Family, SensorArray, Tones};

use super::inputs::*;
use crate::common::*;

pub fn learn_somehow<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    let (rows, atoms) = (size(rng).min(9), count(rng));
    let signals = matrix::<T>(rows, size(rng), rng);
    let learner = DictionaryLearner::new(atoms, stop(rng)).max_passes(rng.random_range(0..8));
    let learner = match rng.random_range(0..6) {
        3 => learner.non_negative(),
        0 => learner.coder(selector(atoms.min(9), rng).1),
        1 => learner.focuss(exponent(rng)),
        2 => learner.focuss(ShannonEntropy).lambda(number(rng)),
        _ => learner,
    };
    *story = format!("{learner:?}\n{signals:?}");
    let dict = if rng.random_bool(0.3) {
        let mut stream = learner.stream();
        stream.feed(&signals)?;
        stream.feed(&matrix::<T>(rows, size(rng), rng))?;
        learner.resume_stream(stream.checkpoint()?)?.dictionary()?
    } else if rng.random_bool(0.2) {
        learner.fit_masked(&signals, &signals.map(|_| rng.random_bool(0.7)))?.dictionary().clone()
    } else if rng.random_bool(0.2) {
        let (mut run, other) = (learner.begin(&signals, None)?, matrix::<T>(rows, size(rng), rng));
        let mut statistics = run.statistics(&signals)?;
        statistics.merge(&learner.resume(run.checkpoint())?.statistics(&other)?)?;
        assert!(!run.apply(&statistics)?.objective.is_nan() && !run.validate(&other)?.is_nan(), "NaN objective");
        run.finish(&signals)?.dictionary().clone()
    } else {
        let start = if rng.random_bool(0.3) { Some(Dictionary::new(matrix(rows, atoms.min(9), rng))?) } else { None };
        let learned = learner.fit_with(&signals, start.as_ref(), |_| std::ops::ControlFlow::Continue(()))?;
        assert!(learned.history().iter().all(|progress| !progress.objective.is_nan()), "NaN objective");
        learned.dictionary().clone()
    };
    assert!(dict.column_norms().iter().all(|norm| (norm - 1.0).abs() < 1e-5), "not of unit norm");
    Ok(())
}

pub fn try_the_rest<T: Scalar>(rng: &mut Generator) -> Result<(), Error> {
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

fn family(samples: usize, rng: &mut Generator) -> Result<Box<dyn Family>, Error> {
    let places =
        if rng.random_bool(0.5) { DMatrix::from_fn(samples, 2, |t, _| t as f64) } else { matrix(samples, 2, rng) };
    let (times, range) = (&places.as_slice()[..samples], -number(rng)..number(rng));
    let positions: Vec<[f64; 2]> = places.row_iter().map(|row| [0.2 * row[0], 0.2 * row[1]]).collect();
    Ok(match rng.random_range(0..6) {
        0 => Box::new(Tones::new(times, range)?.with_offset()),
        1 => Box::new(Tones::new(times, range)?.with_trend(count(rng))?),
        2 => Box::new(Tones::new(times, range)?.damped(0.0..number(rng))?),
        3 => Box::new(SensorArray::new(&positions, -90.0..90.0 * number(rng))?),
        4 => Box::new(SensorArray::new(&positions, 0.0..360.0)?.with_elevation(range)?),
        _ => Box::new(Tones::new(times, range)?),
    })
}

pub fn estimate_somehow<T: Scalar>(rng: &mut Generator, story: &mut String) -> Result<(), Error> {
    let (samples, stop) = (size(rng).min(17), stop(rng));
    let (family, signals) = (family(samples, rng)?, matrix::<T>(samples, one_of(rng, &[0, 1, 1, 1, 3]), rng));
    *story = format!("{:?} {stop:?}\n{signals:?}", family.ranges());
    let found = continuous::select(&*family, &signals, stop)?;
    let (parameters, errors, ranges) = (found.parameters(), found.standard_errors(), family.ranges());
    let within =
        |(at, value): (usize, &f64)| (ranges[at % ranges.len()].start..=ranges[at % ranges.len()].end).contains(value);
    assert!(
        parameters.iter().enumerate().all(within) && errors.iter().all(|&error| error >= 0.0),
        "{parameters} {errors}"
    );
    assert!(found.residual_norm() >= 0.0 && !found.amplitudes().iter().any(|x| x.is_nan()), "NaN");
    match (stop.at_most(usize::MAX), found.termination()) {
        (Stop::TolAtMost(tolerance, _), Termination::ToleranceMet) if tolerance > 0.0 => {
            assert!(found.residual_norm() <= tolerance + 1e-323)
        }
        (Stop::Sparsity(budget) | Stop::AutoAtMost(budget) | Stop::TolAtMost(_, budget), _) => {
            assert!(found.count() <= budget)
        }
        _ => {}
    }
    Ok(())
}
