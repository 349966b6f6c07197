//! Parameters off the grid.

#[path = "../../benches/scenes/mod.rs"]
mod scenes;

use std::f64::consts::{PI, TAU};
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};

use basis_selection::continuous::{Components, Family, SensorArray, Tones};

use crate::common::*;

for_all_scalars!(
    exact_tones_are_found_to_rounding,
    every_stop_is_kept,
    snapshots_share_their_tones,
    scale_changes_only_amplitudes
);

/// A frequency, a damping, a magnitude and a phase.
type Tone = [f64; 4];

const THREE: [Tone; 3] = [[0.1037, 0.0, 3.0, 0.4], [0.3311, 0.0, 2.0, -2.0], [0.1159, 0.0, 1.0, 1.3]];

fn even(count: u32) -> Vec<f64> {
    (0..count).map(f64::from).collect()
}

fn narrow<T: Scalar>(value: Wide) -> T {
    let imaginary_unit = scalar::<T>(-1.0).try_sqrt().filter(|_| parts::<T>() == 2);
    scalar::<T>(value.re) + imaginary_unit.map_or(T::zero(), |unit| unit * scalar(value.im))
}

/// The tones, with white noise of this root mean square.
fn signal<T: Scalar>(times: &[f64], tones: &[Tone], noise: f64, seed: u64) -> DMatrix<T> {
    let term =
        |t: f64, &[f, damping, size, phase]: &Tone| Wide::from_polar(size * (-damping * t).exp(), TAU * f * t + phase);
    let clean =
        DMatrix::from_fn(times.len(), 1, |i, _| narrow::<T>(tones.iter().map(|tone| term(times[i], tone)).sum()));
    clean + gaussian::<T>(times.len(), 1, &mut rng(seed)).normalize() * scalar::<T>(noise * (times.len() as f64).sqrt())
}

fn search<T: Scalar>(times: &[f64], band: Range<f64>, b: &DMatrix<T>, stop: Stop) -> Components<T> {
    checked(&Tones::new(times, band).unwrap(), b, stop)
}

/// A search whose residual is checked against the reported parameters and amplitudes.
fn checked<T: Scalar>(family: &dyn Family, b: &DMatrix<T>, stop: Stop) -> Components<T> {
    let found = continuous::select(family, b, stop).unwrap();
    let sum = scenes::atoms(family, &found.parameters()) * found.amplitudes();
    let sum = if parts::<T>() == 1 { sum.map(|sample| sample.re.into()) } else { sum };
    let fixed = DMatrix::from_fn(found.fixed().nrows(), b.ncols(), |row, column| widen(found.fixed()[(row, column)]));
    let residual = wide_matrix(b) - sum - family.fixed().map(Wide::from) * fixed;
    let slack = 100.0 * eps::<T>() * wide_matrix(b).norm();
    assert!((&residual - wide_matrix(found.residual())).norm() <= slack);
    assert!((residual.norm() - found.residual_norm()).abs() <= slack);
    found
}

/// The same tones in the same order, each within four standard errors or the `slack`.
#[track_caller]
fn assert_finds<T: Scalar>(found: &Components<T>, tones: &[Tone], slack: f64) {
    let (parameters, errors) = (found.parameters(), found.standard_errors());
    assert_eq!(found.count(), tones.len(), "{parameters} {:?}", found.magnitudes());
    for (k, tone) in tones.iter().enumerate() {
        for which in 0..parameters.nrows() {
            assert!(
                (parameters[(which, k)] - tone[which]).abs() <= slack.max(4.0 * errors[(which, k)]),
                "{parameters}"
            );
            assert!(errors[(which, k)] < 0.01, "{errors}");
        }
        assert!((found.magnitudes()[k] - tone[2]).abs() <= (1e3 * slack).max(4.0 * found.magnitude_errors()[k]));
    }
}

fn exact_tones_are_found_to_rounding<T: Scalar>() {
    let mut random = rng(1);
    let uneven: Vec<f64> = (0..50).map(|_| random.random_range(0.0..60.0)).collect();
    let gaps: Vec<f64> = even(700).into_iter().filter(|t| !(200.0..330.0).contains(t)).rev().collect();
    let repeated = [even(40), even(30)].concat();
    for times in [even(48), uneven, gaps, repeated] {
        let b = signal::<T>(&times, &THREE, 0.0, 0);
        for (stop, end) in [
            (Stop::Auto, Termination::ExactFit),
            (Stop::Tol(0.0), Termination::ToleranceMet),
            (Stop::Sparsity(9), Termination::ExactFit),
        ] {
            let found = search(&times, -0.5..0.5, &b, stop);
            assert_finds(&found, &THREE, 100.0 * eps::<T>());
            assert_eq!(found.termination(), end);
            assert!((found.amplitudes()[0] - Wide::from_polar(3.0, 0.4)).norm() < 1e4 * eps::<T>());
        }
    }
}

fn every_stop_is_kept<T: Scalar>() {
    let (times, tones) = (even(64), [[0.11, 0.0, 3.0, 0.0], [0.37, 0.0, 1.0, 1.0], [0.23, 0.0, 0.3, 2.0]]);
    let b = signal::<T>(&times, &tones, 0.01, 2);
    let energy = |size: f64| size * size * 32.0 * parts::<T>() as f64;
    let cases = [
        (Stop::Auto, 3, Termination::NoiseReached),
        (Stop::Auto.at_most(2), 2, Termination::BudgetReached),
        (Stop::Sparsity(0), 0, Termination::BudgetReached),
        (Stop::Sparsity(1), 1, Termination::BudgetReached),
        (Stop::Sparsity(5), 5, Termination::BudgetReached),
        (Stop::Tol(energy(0.4).sqrt()), 2, Termination::ToleranceMet),
        (Stop::Tol(1e3), 0, Termination::ToleranceMet),
        (Stop::RelTol(0.4), 1, Termination::ToleranceMet),
        (Stop::RelTol(1e-4).at_most(4), 4, Termination::BudgetReached),
        (Stop::Penalty(0.45 * energy(0.3)), 3, Termination::PenaltyReached),
        (Stop::Penalty(0.55 * energy(0.3)), 2, Termination::PenaltyReached),
        (Stop::Penalty(energy(3.0)), 0, Termination::PenaltyReached),
    ];
    for (stop, count, end) in cases {
        let found = search(&times, 0.0..0.5, &b, stop);
        assert_eq!((found.count(), found.termination()), (count, end), "{stop:?}");
        assert!(found.parameters().iter().zip(tones).all(|(found, tone)| (found - tone[0]).abs() < 1e-3), "{stop:?}");
    }
}

fn snapshots_share_their_tones<T: Scalar>() {
    let (times, frequencies) = (even(24), [0.2, 0.22]);
    for count in [3, 60] {
        let mut b = DMatrix::<T>::zeros(24, count);
        for (s, mut column) in b.column_iter_mut().enumerate() {
            let tones = [[frequencies[0], 0.0, 2.0, s as f64], [frequencies[1], 0.0, 1.0, (s * s) as f64]];
            column.copy_from(&signal::<T>(&times, &tones, 0.02, s as u64));
        }
        let found = search(&times, 0.0..0.5, &b, Stop::Auto);
        assert_finds(&found, &[[0.2, 0.0, 2.0, 0.0], [0.22, 0.0, 1.0, 0.0]], 0.0);
        assert!((found.amplitudes()[(1, 2)] - Wide::cis(4.0)).norm() < 0.1);
    }
    // Copies of a snapshot tell no more than it does.
    let one = signal::<T>(&times, &THREE[..2], 0.1, 3);
    let copies = DMatrix::from_fn(24, 30, |row, _| one[row]);
    let (one, copies) = (search(&times, 0.0..0.5, &one, Stop::Auto), search(&times, 0.0..0.5, &copies, Stop::Auto));
    approx::assert_relative_eq!(one.standard_errors(), copies.standard_errors(), max_relative = 1e-2);
}

fn scale_changes_only_amplitudes<T: Scalar>() {
    let (times, factor) = (even(40), if is_single::<T>() { 1e30 } else { 1e250 });
    let b = signal::<T>(&times, &THREE, 0.02, 4);
    let plain = search(&times, 0.0..0.5, &b, Stop::Auto);
    for factor in [factor, 1.0 / factor] {
        let found = continuous::select(&Tones::new(&times, 0.0..0.5).unwrap(), &(&b * scalar::<T>(factor)), Stop::Auto)
            .unwrap();
        approx::assert_relative_eq!(found.parameters(), plain.parameters(), max_relative = 1e-6);
        approx::assert_relative_eq!(found.magnitudes()[0] / factor, plain.magnitudes()[0], max_relative = 1e-4);
        approx::assert_relative_eq!(found.residual_norm() / factor, plain.residual_norm(), max_relative = 1e-4);
    }
    let silent = search(&times, 0.0..0.5, &DMatrix::<T>::zeros(40, 50), Stop::Auto);
    assert_eq!((silent.count(), silent.termination()), (0, Termination::ExactFit));
}

/// The benchmark runs these with enough trials for narrow limits.
#[test]
fn every_scene_is_near_its_bound() {
    for scene in scenes::all() {
        // The errors of close pairs have long tails, so they take more trials.
        let score = scene.run(5000..if scene.name.contains("apart") { 5100 } else { 5020 });
        assert!(score.right_count >= 0.85, "{}: {score:?}", scene.name);
        if !scene.name.contains("noise") {
            assert!(score.error_over_bound < 1.6, "{}: {score:?}", scene.name);
            assert!((0.55..1.6).contains(&score.reported_over_observed), "{}: {score:?}", scene.name);
            assert!(score.magnitudes_reported_over_observed < 1.6, "{}: {score:?}", scene.name);
        }
    }
}

#[test]
fn one_tone_has_the_textbook_errors() {
    let (samples, noise) = (2000.0_f64, 0.5);
    let found =
        search(&even(2000), -0.5..0.5, &signal::<Wide>(&even(2000), &[[-0.2, 0.0, 2.0, 1.0]], noise, 5), Stop::Auto);
    let bound = (6.0 / (samples * (samples * samples - 1.0))).sqrt() * noise / 2.0 / TAU;
    approx::assert_relative_eq!(found.standard_errors()[0], bound, max_relative = 0.02);
    approx::assert_relative_eq!(found.magnitude_errors()[0], noise / (2.0 * samples).sqrt(), max_relative = 0.02);
}

#[test]
fn a_real_tone_with_a_phase_is_one_tone() {
    let tone = [100.0 / 1024.0, 0.0, 1.0, 1.0 + PI * 50.0 / 512.0];
    let b = signal::<f64>(&even(128), &[tone], 0.01, 6);
    assert_finds(&search(&even(128), -0.5..0.5, &b, Stop::Auto), &[tone], 0.0);
}

#[test]
fn distant_times_change_nothing() {
    for (origin, step) in [(2_459_000.5, 0.02), (1.7e9, 1.0), (1.7e9, 1e-3), (-4e6, 3.0)] {
        let times: Vec<f64> = even(300).iter().map(|t| origin + step * t).collect();
        let delays: Vec<f64> = times.iter().map(|time| (time - origin) / step).collect();
        for noise in [0.0, 0.1] {
            let b = signal::<f64>(&delays, &THREE, noise, 7);
            let (far, near) =
                (search(&times, 0.0..0.5 / step, &b, Stop::Auto), search(&delays, 0.0..0.5, &b, Stop::Auto));
            assert_eq!(far.count(), 3);
            approx::assert_relative_eq!(far.parameters() * step, near.parameters(), epsilon = 1e-7);
        }
    }
}

#[test]
fn aliases_are_reported_once_and_ranges_wrap() {
    let times = even(32);
    let complex = [
        (0.4999, -0.5..0.5, 0.4999),
        (-0.4999, -0.5..0.5, -0.4999),
        (-0.001, 0.0..1.0, 0.999),
        (0.52, 0.4..0.6, 0.52),
        (0.7, -3.0..3.0, -0.3),
    ];
    for (frequency, band, reported) in complex {
        let b = signal::<Wide>(&times, &[[frequency, 0.0, 1.0, 0.3]], 0.0, 0);
        assert_finds(&search(&times, band, &b, Stop::Auto), &[[reported, 0.0, 1.0, 0.0]], 1e-12);
    }
    let b = signal::<f64>(&times, &[[0.3, 0.0, 1.0, 0.3]], 0.0, 0);
    for (band, reported) in [
        (-0.5..0.5, 0.3),
        (0.0..4.0, 0.3),
        (0.45..0.9, 0.7),
        (0.01..4.0, 0.3),
        (-0.4..0.1, -0.3),
        (-0.9..-0.4, -0.7),
        (-0.4..-0.1, -0.3),
        (5.0..5.5, 5.3),
        (0.29..0.31, 0.3),
    ] {
        assert_finds(&search(&times, band, &b, Stop::Auto), &[[reported, 0.0, 1.0, 0.0]], 1e-12);
    }
}

#[test]
fn real_tones_at_zero_and_at_nyquist_keep_their_size() {
    let times = even(64);
    for (frequency, seed) in [0.0, 0.5, 0.004, 0.497].into_iter().flat_map(|f| (0..12).map(move |seed| (f, seed))) {
        let b = signal::<f64>(&times, &[[frequency, 0.0, 1.0, 0.0]], if seed == 0 { 0.0 } else { 0.03 }, seed);
        let found = search(&times, 0.0..0.5, &b, Stop::Auto.at_most(1));
        assert!((found.parameters()[0] - frequency).abs() < 0.002, "{frequency} {seed}: {}", found.parameters());
        assert!((found.magnitudes()[0] - 1.0).abs() < 0.2, "{frequency} {seed}: {:?}", found.magnitudes());
    }
}

#[test]
fn an_offset_and_a_trend_are_outside_the_count() {
    let times = even(80);
    let (tones, b) = (Tones::new(&times, 0.0..0.5).unwrap(), signal::<f64>(&times, &THREE, 0.01, 8));
    let found = checked(&tones.clone().with_offset(), &b.add_scalar(1e7), Stop::Auto);
    assert_finds(&found, &THREE, 0.0);
    assert!((found.fixed()[0] - 1e7).abs() < 0.01);

    let drift = DMatrix::from_fn(80, 1, |t, _| 5.0 - 40.0 * (t as f64 / 39.5 - 1.0).powi(2));
    let tones = tones.with_trend(2).unwrap();
    let found = checked(&tones, &(b + &drift), Stop::Sparsity(3));
    assert_finds(&found, &THREE, 0.0);
    approx::assert_abs_diff_eq!(found.fixed(), &dmatrix![5.0; 0.0; -40.0], epsilon = 0.02);
    assert_eq!(checked(&tones, &drift, Stop::Auto).count(), 0);
}

#[test]
fn many_tones_in_a_long_record() {
    let mut random = rng(9);
    let tones: Vec<Tone> =
        (0..30).map(|k| [0.01 + 0.0161 * f64::from(k * 7 % 30), 0.0, 0.9_f64.powi(k), f64::from(k)]).collect();
    let uneven: Vec<f64> = (0..3000).map(|_| random.random_range(0.0..9000.0)).collect();
    for times in [even(6000), uneven] {
        assert_finds(&search(&times, 0.0..0.5, &signal::<f64>(&times, &tones, 0.02, 10), Stop::Auto), &tones, 0.0);
    }
}

#[test]
fn a_drifting_line_is_not_split_but_a_true_pair_is() {
    let years: Vec<f64> = (0..500).map(|month| f64::from(month) / 12.0).collect();
    let tones = Tones::new(&years, 0.3..6.0).unwrap();
    for seed in 0..3 {
        // Each year's cycle has a size and a phase of its own, and the size peaks in mid record.
        let yearly = gaussian::<Wide>(42, 1, &mut rng(seed)).normalize();
        let size = |t: f64| 3.0 - 0.0012 * (t - 21.0).powi(2) + 2.0 * yearly[t as usize];
        let line = DMatrix::from_fn(500, 1, |i, _| (size(years[i]) * Wide::cis(TAU * years[i])).re);
        let b = line + signal::<f64>(&years, &[], 0.05, seed);
        for stop in [Stop::Auto.at_most(8), Stop::Sparsity(4)] {
            let found = checked(&tones, &b, stop);
            assert!(
                (found.parameters()[0] - 1.0).abs() < 0.002 && found.magnitudes()[1] < 0.5,
                "{seed} {stop:?} {:?} {:?}",
                found.parameters().as_slice(),
                found.magnitudes()
            );
        }
    }
    let pair = [[0.994, 0.0, 1.6, 0.0], [1.006, 0.0, 1.4, -1.5]];
    assert_finds(&checked(&tones, &signal::<f64>(&years, &pair, 0.05, 0), Stop::Auto), &pair, 0.0);
}

#[test]
fn dampings_are_found_down_to_zero() {
    let (times, tones) = (even(90), [[0.31, 0.0, 1.0, 0.5], [0.12, 0.03, 2.0, 1.0], [0.2, 0.4, 3.0, -1.0]]);
    let family = Tones::new(&times, 0.0..0.5).unwrap().damped(0.0..2.0).unwrap();
    for noise in [0.0, 0.003] {
        assert_finds(&checked(&family, &signal::<Wide>(&times, &tones, noise, 11), Stop::Auto), &tones, 1e-11);
        assert_finds(&checked(&family, &signal::<f64>(&times, &tones, noise, 11), Stop::Auto), &tones, 1e-11);
    }
}

#[test]
fn directions_are_found_at_the_seam_and_near_endfire() {
    let mut random = rng(12);
    let cloud: Vec<[f64; 3]> = (0..14).map(|_| [(); 3].map(|()| random.random_range(-1.0..1.0))).collect();
    let line: Vec<[f64; 3]> = (0..10).map(|k| [f64::from(k) / 2.0, 0.0, 0.0]).collect();
    let sphere = SensorArray::new(&cloud, -180.0..180.0).unwrap().with_elevation(-90.0..90.0).unwrap();
    let half = SensorArray::new(&line, -90.0..90.0).unwrap();
    let cases = [
        (&sphere, &cloud, [[179.9, -40.0], [-20.0, 85.0]]),
        (&sphere, &cloud, [[-179.9, 3.0], [170.0, 5.0]]),
        (&half, &line, [[88.0, 0.0], [-3.0, 0.0]]),
        (&half, &line, [[-86.0, 0.0], [60.0, 0.0]]),
    ];
    for (array, positions, sources) in cases {
        let wave = |[x, y, z]: [f64; 3], angles: [f64; 2]| {
            let [azimuth, elevation] = angles.map(f64::to_radians);
            Wide::cis(TAU * ((x * azimuth.sin() + y * azimuth.cos()) * elevation.cos() + z * elevation.sin()))
        };
        let steering = DMatrix::from_fn(positions.len(), 2, |row, k| wave(positions[row], sources[k]) / (k + 1) as f64);
        let found =
            checked(array, &(steering * gaussian::<Wide>(20, 2, &mut random).transpose()), Stop::Auto).parameters();
        assert_eq!(found.ncols(), 2, "{found}");
        approx::assert_abs_diff_eq!(
            found,
            DMatrix::from_fn(found.nrows(), 2, |row, k| sources[k][row]),
            epsilon = 1e-7
        );
    }
}

#[test]
fn derivatives_match_differences() {
    let tones = Tones::new(&[3.0, 4.5, 7.25], 0.0..1.0).unwrap();
    let array = SensorArray::new(&[[0.0, 0.1, 0.7], [1.0, -0.4, 0.0], [0.3, 0.9, 0.2]], 0.0..90.0).unwrap();
    let families: [&dyn Family; 3] =
        [&tones, &tones.clone().damped(0.0..1.0).unwrap(), &array.with_elevation(0.0..50.0).unwrap()];
    for (family, which) in
        families.into_iter().flat_map(|family| (0..family.ranges().len()).map(move |which| (family, which)))
    {
        let (point, mut derivative) = (DMatrix::repeat(family.ranges().len(), 1, 0.7), DMatrix::zeros(3, 1));
        family.derivative(point.as_slice(), which, derivative.as_mut_slice());
        let at =
            |step: f64| scenes::atoms(family, &point.map_with_location(|row, _, x| x + step * f64::from(row == which)));
        assert!(((at(1e-6) - at(-1e-6)).unscale(2e-6) - &derivative).norm() < 1e-6 * derivative.norm());
    }
}

/// Real decays exp(−t/τ), with τ over four decades, and NaN above `broken_from`.
struct Decays {
    broken_from: f64,
}

impl Family for Decays {
    fn samples(&self) -> usize {
        200
    }

    fn ranges(&self) -> Vec<Range<f64>> {
        vec![0.1..1000.0]
    }

    fn atom(&self, parameters: &[f64], atom: &mut [Wide]) {
        assert!((0.1..=1000.0).contains(&parameters[0]));
        let lifetime = if parameters[0] > self.broken_from { f64::NAN } else { parameters[0] };
        atom.iter_mut().enumerate().for_each(|(t, sample)| *sample = (-(t as f64) / lifetime).exp().into());
    }
}

#[test]
fn a_family_of_ones_own_needs_no_derivative_and_no_grid() {
    let family: Box<dyn Family> = Box::new(Decays { broken_from: f64::INFINITY });
    let truth = dmatrix![70.0, 9.0, 1.5];
    for noise in [0.0, 1e-3] {
        let b = scenes::atoms(&*family, &truth).map(|sample| sample.re) * dmatrix![1.0; 2.0; 3.0]
            + signal::<f64>(&even(200), &[], noise, 13);
        let found = checked(&*family, &b, Stop::Auto);
        assert_eq!(found.count(), 3);
        let limits = found.standard_errors().map(|error| (4.0 * error).max(1e-9));
        assert!((found.parameters() - &truth).abs() < limits && limits < &truth * 0.05, "{}", found.parameters());
    }
}

#[test]
fn a_watch_cancels_and_changes_nothing() {
    let (tones, b) = (Tones::new(&even(64), 0.0..0.5).unwrap(), signal::<f64>(&even(64), &THREE, 0.1, 14));
    let after = |allowed: usize| {
        let calls = AtomicUsize::new(0);
        Watch::new(move |_| {
            if calls.fetch_add(1, Ordering::Relaxed) < allowed {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })
    };
    assert_eq!(continuous::select_watched(&tones, &b, Stop::Auto, &after(10)), Err(Error::Cancelled));
    assert_eq!(
        continuous::select_watched(&tones, &b, Stop::Auto, &after(usize::MAX)),
        continuous::select(&tones, &b, Stop::Auto)
    );
}

#[test]
fn bad_input_is_named() {
    fn message<V>(outcome: Result<V, Error>) -> String {
        outcome.err().expect("an error").to_string()
    }
    let (times, b) = (even(8), DMatrix::repeat(8, 1, 1.0));
    let tones = || Tones::new(&times, 0.0..0.5).unwrap();
    let cases = [
        (message(Tones::new(&[0.0, f64::NAN], 0.0..1.0)), "times at row 1"),
        (message(Tones::new(&[], 0.0..1.0)), "span of the times"),
        (message(Tones::new(&[2.0, 2.0], 0.0..1.0)), "span of the times"),
        (message(Tones::new(&times, 0.4..-0.4)), "range of frequencies"),
        (message(Tones::new(&times, 0.0..f64::INFINITY)), "range of frequencies"),
        (message(tones().damped(-1.0..1.0)), "least damping"),
        (message(tones().with_trend(11)), "degree"),
        (message(SensorArray::new(&[[0.0, 1.0], [1.0, f64::NAN]], 0.0..1.0)), "positions at row 1, column 1"),
        (message(SensorArray::new(&[[1.0], [1.0]], 0.0..1.0)), "distinct positions"),
        (message(SensorArray::new(&[[0.0], [1.0]], 0.0..400.0)), "360°"),
        (message(SensorArray::new(&[[0.0], [1.0]], 0.0..9.0).unwrap().with_elevation(0.0..91.0)), "±90°"),
        (message(continuous::select(&tones(), &b.rows(0, 7), Stop::Auto)), "7×1"),
        (message(continuous::select(&tones(), &b.columns(0, 0), Stop::Auto)), "snapshots"),
        (message(continuous::select(&tones(), &(&b / 0.0), Stop::Auto)), "signals at row 0"),
        (message(continuous::select(&tones(), &b, Stop::Tol(-1.0))), "tolerance"),
        (
            message(continuous::select(&Tones::new(&[0.0, 1.0, 2.3], 0.0..1e12).unwrap(), &b.rows(0, 3), Stop::Auto)),
            "grid",
        ),
        (
            message(continuous::select(
                &SensorArray::new(&[[0.0], [1e9]], 0.0..9.0).unwrap(),
                &b.rows(0, 2),
                Stop::Auto,
            )),
            "grid",
        ),
        (message(continuous::select(&Decays { broken_from: 50.0 }, &DMatrix::repeat(200, 1, 1.0), Stop::Auto)), "NaN"),
    ];
    for (message, cause) in cases {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn odd_problems_get_a_true_report() {
    for seed in 0..300 {
        let random = &mut rng(seed);
        let (rows, columns) = (random.random_range(2..14), [1, 1, 2, 20][random.random_range(0..4)]);
        let times: Vec<f64> =
            (0..rows).map(|t| if seed % 2 == 0 { t as f64 } else { random.random_range(-5.0..5.0) }).collect();
        let start = random.random_range(-1.0..1.0);
        let tones = Tones::new(&times, start..start + 10_f64.powf(random.random_range(-4.0..1.0))).unwrap();
        let tones = if seed % 3 == 0 { tones.with_trend(random.random_range(0..3)).unwrap() } else { tones };
        let tones = if seed % 5 == 0 { tones.damped(0.0..3.0).unwrap() } else { tones };
        let stop = [Stop::Auto, Stop::Tol(0.0), Stop::RelTol(0.3), Stop::Sparsity(3), Stop::Penalty(0.05)]
            [random.random_range(0..5)];
        let b = gaussian::<f64>(rows, columns, random);
        let found = continuous::select(&tones, &b, stop).unwrap();
        let sum = (scenes::atoms(&tones, &found.parameters()) * found.amplitudes()).map(|sample| sample.re);
        let residual = (&b - sum - tones.fixed() * found.fixed()).norm();
        assert!((residual - found.residual_norm()).abs() < 1e-7 && residual <= b.norm() + 1e-12, "{seed}");
        assert!(found.standard_errors().iter().chain(found.magnitude_errors()).all(|error| *error >= 0.0), "{seed}");
        if found.termination() == Termination::ToleranceMet {
            assert!(residual <= if stop == Stop::Tol(0.0) { 1e-7 } else { 0.3 * b.norm() }, "{seed}");
        }
    }
}
