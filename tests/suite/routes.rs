//! Every route gives the picks and the accuracy of the naively written equations.

use crate::common::naive::{self, Kind};
use crate::common::*;

for_all_scalars!(
    every_small_size,
    coherent_atoms,
    crowded_atoms,
    screened_signals,
    guesses_on_a_large_screen,
    several_blocks_of_the_screen,
    small_batches,
    masked_batches,
    gaps_on_the_screen,
    long_paths_in_a_batch,
    tolerances_in_a_batch,
    matrix_free,
    many_snapshots,
    snapshots_of_low_rank
);

fn kinds() -> impl Iterator<Item = (Kind, Box<dyn BasisSelector>)> {
    [Kind::Bmp, Kind::Mmp, Kind::Ormp].into_iter().zip(pursuits())
}

/// Counts the comparisons, so that a test cannot pass by finding ties everywhere.
#[derive(Default)]
struct Tally {
    compared: usize,
    tied: usize,
}

impl Tally {
    fn compare<T: Scalar>(
        &mut self,
        a: &DMatrix<Wide>,
        b: &DMatrix<Wide>,
        expected: &naive::Outcome,
        answer: &Answer,
        case: &str,
    ) {
        let case = format!("{case}, {}", answer.interface);
        let size = expected.x.row_iter().zip(a.column_iter()).map(|(x, atom)| x.norm() * atom.norm()).sum::<f64>();
        let rounding = 32.0 * eps::<T>() * (b.norm() + size);
        assert!((answer.residual - (b - a * &answer.x).norm()).abs() <= rounding, "{case}: untrue residual");
        if expected.margin < 16.0 * eps::<T>() {
            self.tied += 1;
            return;
        }
        self.compared += 1;
        assert!(
            answer.support.iter().all(|atom| expected.picks.contains(atom)),
            "{case}: {:?} {:?}",
            answer.support,
            expected.picks
        );
        let difference = (a * (&answer.x - &expected.x)).norm();
        assert!(difference <= 4.0 * rounding, "{case}: the fits differ by {difference:e}");
    }

    fn all_interfaces<T: Scalar>(&mut self, dict: &Dictionary<T>, b: &[T], budget: usize) {
        let (a, wide_b) = (wide_matrix(&dict.to_matrix()), wide(b.len(), b));
        for (kind, selector) in kinds() {
            let case = format!("{kind:?} {:?} k={budget}", dict.shape());
            let expected = naive::pursue(kind, &a, &wide_b, budget, 1e3 * eps::<T>() * wide_b.norm());
            let stop = Stop::RelTol(1e3 * eps::<T>()).at_most(budget);
            for answer in through_every_interface(&selector, dict, b, stop) {
                self.compare::<T>(&a, &wide_b, &expected, &answer, &case);
            }
            if expected.margin >= 16.0 * eps::<T>() {
                let fit = selector.select(dict, b, stop).unwrap();
                assert_eq!(fit.picks(), expected.picks, "{case}");
                for (ours, theirs) in fit.residual_history().iter().zip(&expected.residuals) {
                    assert!((ours - theirs).abs() <= 1e3 * eps::<T>() * wide_b.norm(), "{case}: history");
                }
            }
        }
    }

    /// Compares the first `checked` signals of a batch.
    fn batch<T: Scalar>(&mut self, a: &DMatrix<T>, signals: &DMatrix<T>, checked: usize, budget: usize, ratio: f64) {
        let (dict, a) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(a));
        for (kind, selector) in kinds() {
            let codes = selector.select_batch(&dict, signals, Stop::RelTol(ratio).at_most(budget)).unwrap();
            for (code, b) in codes.iter().zip(signals.column_iter()).take(checked) {
                let b = wide(b.len(), b.as_slice());
                let answer = Answer::of("batch", code);
                let expected = naive::pursue(kind, &a, &b, budget, ratio * b.norm());
                self.compare::<T>(&a, &b, &expected, &answer, &format!("{kind:?} {:?}", a.shape()));
            }
        }
    }

    fn finish(self) {
        assert!(self.compared > 2 * self.tied, "{} compared, {} tied", self.compared, self.tied);
    }
}

fn every_small_size<T: Scalar>() {
    let (mut rng, mut tally) = (rng(1), Tally::default());
    let sizes = (1..=35)
        .flat_map(|rows| [(rows, 36 - rows), (rows, rows + 30)])
        .chain((36..=70).map(|rows| (rows, 2 * rows - 9)));
    for (rows, atoms) in sizes {
        let dict = Dictionary::new(gaussian::<T>(rows, atoms, &mut rng)).unwrap();
        let budget = (rows / 2).clamp(1, 9).min(atoms);
        tally.all_interfaces(&dict, gaussian::<T>(rows, 1, &mut rng).as_slice(), budget);
    }
    tally.finish();
}

fn coherent_atoms<T: Scalar>() {
    let (mut rng, mut tally) = (rng(2), Tally::default());
    for (rows, atoms, width) in [(30, 45, 0.05), (41, 100, 0.04), (64, 90, 0.1), (130, 600, 0.01)] {
        let a = bumps::<T>(rows, atoms, width) + gaussian::<T>(rows, atoms, &mut rng) * scalar::<T>(0.003);
        let dict = Dictionary::new(a.clone()).unwrap();
        for b in sparse_signals(&a, 9, 3, &mut rng).column_iter() {
            tally.all_interfaces(&dict, b.as_slice(), 6);
        }
        tally.batch(&a, &sparse_signals(&a, 30, 300, &mut rng), 2, 14, 0.0);
    }
    tally.finish();
}

/// In order, a fine grid keeps ORMP off the screen. Shuffled, it does not.
fn crowded_atoms<T: Scalar>() {
    let (mut rng, mut tally) = (rng(12), Tally::default());
    let (rows, atoms) = (70, 2003);
    let grid = bumps::<T>(rows, atoms, 0.03) + gaussian::<T>(rows, atoms, &mut rng) * scalar::<T>(0.003);
    for stride in [1, 701] {
        let a = DMatrix::from_fn(rows, atoms, |row, atom| grid[(row, atom * stride % atoms)]);
        let signals = sparse_signals(&a, 7, 13, &mut rng);
        tally.batch(&a, &signals, 1, 5, 0.0);
        tally.all_interfaces(&Dictionary::new(a).unwrap(), signals.column(1).as_slice(), 5);
    }
    tally.finish();
}

fn screened_signals<T: Scalar>() {
    let (mut rng, mut tally) = (rng(3), Tally::default());
    for (rows, atoms) in [(17, 5003), (66, 1500), (131, 1025), (1203, 97)] {
        let mut a = gaussian::<T>(rows, atoms, &mut rng);
        // Spikes, which quantize very differently from the rest.
        (0..atoms).step_by(7).for_each(|atom| a[(atom % rows, atom)] *= scalar(30.0));
        let b = sparse_signals(&a, 5, 1, &mut rng) + gaussian::<T>(rows, 1, &mut rng);
        tally.all_interfaces(&Dictionary::new(a).unwrap(), b.as_slice(), 9);
    }
    tally.finish();
}

/// Planted atoms make the guesses come true, and the noise after them makes some fail.
fn guesses_on_a_large_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(8), Tally::default());
    let a = gaussian::<T>(330, 3300 / parts::<T>(), &mut rng);
    let b = sparse_signals(&a, 9, 1, &mut rng) + gaussian::<T>(330, 1, &mut rng);
    tally.all_interfaces(&Dictionary::new(a).unwrap(), b.as_slice(), 14);
    tally.finish();
}

fn several_blocks_of_the_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(9), Tally::default());
    tally.batch(&gaussian::<T>(19, 34_001, &mut rng), &gaussian(19, 2, &mut rng), 2, 4, 0.0);
    tally.finish();
}

/// Every width of the products that signals share, with a table that fills on demand and with none.
fn small_batches<T: Scalar>() {
    let (mut rng, mut tally) = (rng(10), Tally::default());
    for (rows, atoms) in [(9, 150), (70, 201), (5, 333), (17, 400)] {
        let a = gaussian::<T>(rows, atoms, &mut rng);
        for count in [2, 3, 5, 13] {
            tally.batch(&a, &gaussian(rows, count, &mut rng), count, 4, 0.4);
        }
    }
    tally.finish();
}

fn masked_batches<T: Scalar>() {
    let (mut rng, mut tally) = (rng(11), Tally::default());
    for (rows, atoms, count) in [(8, 12, 61), (37, 101, 17), (70, 900, 9), (300, 7, 6)] {
        let (a, signals) = (gaussian::<T>(rows, atoms, &mut rng), gaussian::<T>(rows, count, &mut rng));
        let observed = DMatrix::from_fn(rows, count, |_, j| j != 2 && rng.random_bool(0.8));
        let (dict, a, signals, hidden) =
            (Dictionary::new(a.clone()).unwrap(), wide_matrix(&a), wide_matrix(&signals), signals);
        let hidden = hidden.zip_map(&observed, |sample, seen| if seen { sample } else { scalar(f64::NAN) });
        for (kind, selector) in kinds() {
            let codes = selector.select_masked_batch(&dict, &hidden, &observed, Stop::RelTol(0.5).at_most(4)).unwrap();
            assert!(codes.get(2).unwrap().support().is_empty());
            for (j, code) in codes.iter().enumerate().filter(|&(j, _)| j != 2) {
                let seen: Vec<usize> = (0..rows).filter(|&row| observed[(row, j)]).collect();
                let (a, b) = (a.select_rows(&seen), signals.columns(j, 1).select_rows(&seen));
                let expected = naive::pursue(kind, &a, &b, 4, 0.5 * b.norm());
                tally.compare::<T>(
                    &a,
                    &b,
                    &expected,
                    &Answer::of("masked batch", code),
                    &format!("{kind:?} {rows}×{atoms}"),
                );
            }
        }
    }
    tally.finish();
}

/// The best atoms show only a little of themselves, and others nothing at all.
fn gaps_on_the_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(12), Tally::default());
    for (rows, atoms, share) in [(70, 4001, 0.5), (401, 700, 0.1), (333, 3300, 0.7)] {
        let observed: Vec<bool> = (0..rows).map(|_| rng.random_bool(share)).collect();
        let seen: Vec<usize> = (0..rows).filter(|&row| observed[row]).collect();
        let extreme = if is_single::<T>() { 1e4 } else { 1e28 };
        let a = gaussian::<T>(rows, atoms, &mut rng).map_with_location(|row, atom, entry| {
            let shown = if observed[row] { [1.0, 0.3, 0.1, 0.05, 0.01, 1e-4, 0.0][atom % 7] } else { 1.0 };
            entry * scalar(shown * [1.0, extreme, 1.0 / extreme][atom % 3])
        });
        let mut b = gaussian::<T>(rows, 1, &mut rng) * scalar::<T>(0.02);
        for atom in 7..13 {
            let norm = wide_matrix(&a.select_columns(&[atom]).select_rows(&seen)).norm();
            b += a.column(atom) * scalar::<T>(atom as f64 / norm);
        }
        let dict = Dictionary::new(a.clone()).unwrap();
        let (wide_a, wide_b) = (wide_matrix(&a.select_rows(&seen)), wide_matrix(&b.select_rows(&seen)));
        for (kind, selector) in kinds() {
            let mask = DMatrix::from_column_slice(rows, 1, &observed);
            let codes = selector.select_masked_batch(&dict, &b, &mask, Stop::Sparsity(9)).unwrap();
            let (expected, answer) =
                (naive::pursue(kind, &wide_a, &wide_b, 9, 0.0), Answer::of("masked", codes.get(0).unwrap()));
            tally.compare::<T>(&wide_a, &wide_b, &expected, &answer, &format!("{kind:?} {rows}×{atoms}"));
        }
    }
    tally.finish();
}

fn long_paths_in_a_batch<T: Scalar>() {
    let (mut rng, mut tally) = (rng(4), Tally::default());
    for (rows, atoms, budget) in [(70, 515, 37), (96, 1000, 27)] {
        tally.batch(&gaussian::<T>(rows, atoms, &mut rng), &gaussian(rows, 400, &mut rng), 3, budget, 0.0);
    }
    tally.finish();
}

fn tolerances_in_a_batch<T: Scalar>() {
    let (mut rng, mut tally) = (rng(5), Tally::default());
    for (rows, atoms, ratio) in [(20, 30, 0.1), (33, 70, 0.3), (80, 530, 0.2)] {
        let a = gaussian::<T>(rows, atoms, &mut rng);
        tally.batch(&a, &gaussian(rows, 400, &mut rng), 5, rows, ratio);
        tally.batch(&a, &sparse_signals(&a, 4, 400, &mut rng), 5, rows, 1e-4);
    }
    tally.finish();
}

fn matrix_free<T: Scalar>() {
    let (mut rng, mut tally) = (rng(6), Tally::default());
    let dict = Dictionary::from_operator(Opaque(gaussian::<T>(101, 700, &mut rng))).unwrap();
    assert!(format!("{dict:?}").contains("matrix_free: true"));
    tally.all_interfaces(&dict, gaussian::<T>(101, 1, &mut rng).as_slice(), 8);
    tally.finish();
}

fn many_snapshots<T: Scalar>() {
    let (mut rng, mut tally) = (rng(7), Tally::default());
    for (rows, atoms, snapshots) in [
        (9, 20, 2),
        (20, 33, 5),
        (37, 100, 16),
        (12, 700, 3),
        (280, 1003, 2),
        (16, 40, 50),
        (7, 300, 401),
        (17, 900, 130),
    ] {
        let (a, signals) = (gaussian::<T>(rows, atoms, &mut rng), gaussian::<T>(rows, snapshots, &mut rng));
        let (dict, a, b) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(&a), wide_matrix(&signals));
        for (kind, selector) in kinds().skip(1) {
            let fit = selector.select_joint(&dict, &signals, Stop::RelTol(0.6).at_most(12)).unwrap();
            let (support, x) = (fit.support().to_vec(), wide_matrix(&fit.to_dense()));
            let answer = Answer {
                interface: "joint",
                support,
                x,
                residual: fit.residual_norm(),
                termination: fit.termination(),
            };
            tally.compare::<T>(
                &a,
                &b,
                &naive::pursue(kind, &a, &b, rows.min(12), 0.6 * b.norm()),
                &answer,
                &format!("{kind:?}"),
            );
        }
    }
    tally.finish();
}

/// Far more snapshots than rows, from three sources or from one in three guises; some are silent.
fn snapshots_of_low_rank<T: Scalar>() {
    let mut rng = rng(13);
    for (rank, heard, noise) in [(3, 700, 0.0), (1, 700, 0.0), (3, 2, 0.0), (3, 700, 0.3)] {
        let (a, support) = (gaussian::<T>(24, 400, &mut rng), [5, 170, 399]);
        let mut sources = gaussian::<T>(3, rank, &mut rng).map(|x| x + x.signum()) * gaussian::<T>(rank, 700, &mut rng);
        sources.columns_mut(heard, 700 - heard).fill(T::zero());
        let (clean, hiss) = (a.select_columns(&support) * sources, gaussian::<T>(24, 700, &mut rng));
        let signals = &clean + hiss.normalize().scale(clean.norm()) * scalar::<T>(noise);
        let (dict, b) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(&signals));
        let planted = wide_matrix(&a.select_columns(&support));
        let expected = planted.ad_mul(&planted).lu().solve(&planted.ad_mul(&b)).unwrap();
        for selector in refitting() {
            let stop = if noise > 0.0 { Stop::Auto } else { Stop::Tol(0.0) };
            let (fit, case) =
                (selector.select_joint(&dict, &signals, stop).unwrap(), format!("{selector:?} {rank} {heard}"));
            assert_eq!(fit.support(), support, "{case}");
            let (x, rounding) = (fit.coefficients().map(widen), 32.0 * eps::<T>() * b.norm());
            assert!((&planted * (&x - &expected)).norm() <= rounding, "{case}");
            assert!((fit.residual_norm() - (&b - &planted * x).norm()).abs() <= rounding, "{case}");
            let reason = if noise > 0.0 { Termination::NoiseReached } else { Termination::ToleranceMet };
            assert_eq!(fit.termination(), reason, "{case}");
        }
    }
}

/// The level is chosen once per process, so each runs in a child.
#[test]
fn at_each_lower_simd_level() {
    for level in ["avx2", "sse4.2", "baseline"] {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        let output = command
            .args(["routes::", "cases::", "--skip", "simd_level"])
            .env("BASIS_SELECTION_SIMD", level)
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains("routes::every_small_size::f32 ... ok"), "{level}: {text}");
    }
}
