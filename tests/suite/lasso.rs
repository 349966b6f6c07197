//! The Lasso against its optimality conditions, written naively, and against known answers.

use crate::common::*;

/// A problem as the oracle sees it.
struct Case {
    a: DMatrix<Wide>,
    b: DMatrix<Wide>,
    weights: Vec<f64>,
    ridge: f64,
    non_negative: bool,
    /// Consecutive columns per group.
    width: usize,
}

impl Case {
    fn new<T: Scalar>(a: &DMatrix<T>, b: &[T]) -> Self {
        let (weights, b) = (vec![1.0; a.ncols()], wide(a.nrows(), b));
        Self { a: wide_matrix(a), b, weights, ridge: 0.0, non_negative: false, width: 1 }
    }

    fn lasso(&self) -> Lasso {
        let lasso = Lasso::default().weights(&self.weights).ridge(self.ridge);
        if self.non_negative { lasso.non_negative() } else { lasso }
    }

    fn highest_penalty(&self) -> f64 {
        self.a.ad_mul(&self.b).row_iter().map(|row| row.norm()).fold(0.0, f64::max)
    }

    /// The largest breach of the optimality conditions, for a unit atom and a unit signal.
    fn breach<T: Scalar>(&self, x: &[T], lambda: f64) -> f64 {
        let x = wide(self.a.ncols(), x);
        let slopes = self.a.ad_mul(&(&self.b - &self.a * &x)) - x.scale(self.ridge);
        let breach = |first: usize| {
            let (x, slope, bar) =
                (x.rows(first, self.width), slopes.rows(first, self.width), lambda * self.weights[first]);
            assert!(!self.non_negative || x.iter().all(|x| x.re >= 0.0));
            let slope =
                slope.zip_map(
                    &x,
                    |slope, x| if self.non_negative && x.re == 0.0 { slope.re.max(0.0).into() } else { slope },
                );
            let pull = slope.norm();
            let miss = if x.norm() > 0.0 { (slope - x.scale(bar / x.norm())).norm() } else { (pull - bar).max(0.0) };
            miss / self.a.columns(first, self.width).norm().max(1e-300)
        };
        (0..self.a.ncols()).step_by(self.width).map(breach).fold(0.0, f64::max) / self.b.norm()
    }

    fn objective<T: Scalar>(&self, x: &[T], lambda: f64) -> f64 {
        let x = wide(self.a.ncols(), x);
        0.5 * (&self.b - &self.a * &x).norm_squared() + lambda * x.row_iter().map(|row| row.norm()).sum::<f64>()
    }
}

/// The breach that is allowed: rounding error for the active set, and for an iteration the default gap,
/// or the root of rounding error, since the gap is quadratic in an error of phase.
fn allowed<T: Scalar>(is_exact: bool) -> f64 {
    if is_exact && parts::<T>() == 1 { 200.0 * eps::<T>() } else { eps::<T>().sqrt().max(2e-6) }
}

/// Columns of unequal norms whose neighbours are correlated, and noisy signals of five of them.
fn regression<T: Scalar>(rows: usize, count: usize, signals: usize, seed: u64) -> (DMatrix<T>, DMatrix<T>) {
    let (mut rng, correlation) = (rng(seed), [0.0, 0.9][seed as usize % 2]);
    let mut a = gaussian::<T>(rows, count, &mut rng);
    for j in 1..count {
        let column = a.column(j) + a.column(j - 1) * scalar::<T>(correlation);
        a.set_column(j, &column);
    }
    a.column_iter_mut().for_each(|mut column| column *= scalar::<T>(rng.random_range(0.3..3.0)));
    let b = sparse_signals(&a, 5, signals, &mut rng) + gaussian::<T>(rows, signals, &mut rng);
    (a, b)
}

fn assert_close(found: &[f64], right: &[f64], tolerance: f64) {
    assert!(
        found.len() == right.len() && found.iter().zip(right).all(|(a, b)| (a - b).abs() <= tolerance),
        "{found:?}"
    );
}

fn ones(x: &[impl Scalar]) -> f64 {
    x.iter().map(|&x| widen(x).norm()).sum()
}

fn every_option_meets_the_conditions<T: Scalar>() {
    for seed in 0..48 {
        let (rows, count) = [(12, 30), (40, 12), (20, 21)][seed as usize % 3];
        let (a, b) = regression::<T>(rows, count, 1, seed);
        let (dict, mut case) = (Dictionary::new(a.clone()).unwrap(), Case::new(&a, b.as_slice()));
        if seed & 2 > 0 {
            case.weights = (0..count).map(|j| [1.0, 0.5, 2.0, 1.0, 0.0, 1.0, f64::INFINITY, 3.0, 1.0][j % 9]).collect();
        }
        (case.ridge, case.non_negative) = (if seed & 4 > 0 { 3.0 } else { 0.0 }, seed & 8 > 0 && parts::<T>() == 1);
        for lambda in [2.0, 0.3, 0.03, 0.003].map(|share| share * case.highest_penalty()) {
            // The snapshots there have both signs, and make a multi-task Lasso.
            let answers = through_every_interface(&case.lasso(), &dict, b.as_slice(), Stop::Penalty(lambda));
            for answer in answers.iter().filter(|answer| !(case.non_negative && answer.interface == "joint")) {
                let breach = case.breach(answer.x.as_slice(), lambda);
                let is_exact = answer.interface != "joint";
                assert!(
                    breach <= allowed::<T>(is_exact),
                    "seed {seed}, λ = {lambda}, {}: {breach:e}",
                    answer.interface
                );
                assert_eq!(answer.termination, Termination::Converged, "seed {seed}, λ = {lambda}");
            }
        }
    }
}

fn batches_and_large_problems_meet_the_conditions<T: Scalar>() {
    for (rows, count, signals, seed) in
        [(24, 64, 70, 1), (120, 1200, 1, 0), (120, 1200, 1, 1), (1500, 160, 1, 0), (1500, 160, 1, 1)]
    {
        let (a, b) = regression::<T>(rows, count, signals, seed);
        let (dict, highest) =
            (Dictionary::new(a.clone()).unwrap(), Case::new(&a, b.column(0).as_slice()).highest_penalty());
        for lambda in [0.1 * highest, 0.001 * highest] {
            let codes = Lasso::default().select_batch(&dict, &b, Stop::Penalty(lambda)).unwrap();
            for (code, b) in codes.iter().zip(b.column_iter()) {
                let breach = Case::new(&a, b.as_slice()).breach(code.to_dense().as_slice(), lambda);
                assert!(breach <= allowed::<T>(rows < count), "{rows}×{count}, seed {seed}, λ = {lambda}: {breach:e}");
                assert_eq!(code.termination(), Termination::Converged);
            }
        }
    }
}

fn snapshots_share_a_support<T: Scalar>() {
    for seed in 0..8 {
        let (a, b) = regression::<T>(15, 40, [3, 40][seed as usize / 4], seed);
        let non_negative = seed & 2 > 0 && parts::<T>() == 1;
        let case = Case { non_negative, ridge: (seed % 3) as f64, ..Case::new(&a, b.as_slice()) };
        let lambda = 0.1 * case.highest_penalty();
        let fit = case.lasso().select_joint(&Dictionary::new(a).unwrap(), &b, Stop::Penalty(lambda)).unwrap();
        assert!(case.breach(fit.to_dense().as_slice(), lambda) <= allowed::<T>(false), "seed {seed}");
    }
}

fn a_mask_is_the_problem_on_its_rows<T: Scalar>() {
    let (a, b) = regression::<T>(30, 50, 1, 3);
    let rows: Vec<usize> = (0..30).filter(|row| row % 3 > 0).collect();
    let (observed, case) = (
        Vec::from_iter((0..30).map(|row| row % 3 > 0)),
        Case::new(&a.select_rows(&rows), b.select_rows(&rows).as_slice()),
    );
    let lambda = 0.05 * case.highest_penalty();
    let fit = Lasso::default()
        .select_masked(&Dictionary::new(a).unwrap(), b.as_slice(), &observed, Stop::Penalty(lambda))
        .unwrap();
    assert!(case.breach(fit.to_dense().as_slice(), lambda) <= allowed::<T>(true));
}

fn every_stop_names_a_point_of_the_path<T: Scalar>() {
    for seed in 0..12 {
        let (a, b) = regression::<T>(20, [50, 10][seed as usize / 8], 1, seed);
        let (dict, case) = (Dictionary::new(a.clone()).unwrap(), Case::new(&a, b.as_slice()));
        let select = |stop| {
            let fit = Lasso::default().select(&dict, b.as_slice(), stop).unwrap();
            let breach = case.breach(fit.to_dense().as_slice(), fit.penalty().unwrap());
            assert!(breach <= allowed::<T>(true), "seed {seed}, {stop:?}: {breach:e}");
            fit
        };
        let least = Mmp::default().select(&dict, b.as_slice(), Stop::Tol(0.0)).unwrap().residual_norm();
        for tolerance in [0.7, 0.1, 0.003].map(|share| least + share * (case.b.norm() - least)) {
            let fit = select(Stop::Tol(tolerance));
            assert_eq!(fit.termination(), Termination::ToleranceMet);
            assert!(
                fit.residual_norm() >= tolerance * (1.0 - 1e-12) - allowed::<T>(true) * case.b.norm(),
                "seed {seed}"
            );
            assert!(select(Stop::Tol(tolerance).at_most(9)).support().len() <= 9);
            assert!(fit.support().len() > 5 || select(Stop::Tol(tolerance).at_most(9)).support() == fit.support());
        }
        for budget in [1, 4, 9] {
            let fit = select(Stop::Sparsity(budget));
            assert_eq!((fit.support().len(), fit.termination()), (budget, Termination::BudgetReached), "seed {seed}");
            let step = (1e3 * allowed::<T>(true)).min(1e-2) * fit.penalty().unwrap()
                + 10.0 * eps::<T>() * case.highest_penalty();
            assert!(
                select(Stop::Penalty(fit.penalty().unwrap() - step.max(1e-8))).support().len() > budget,
                "seed {seed}"
            );
        }
    }
}

fn basis_pursuit_finds_a_planted_answer<T: Scalar>() {
    for seed in 0..10 {
        let planted = T1::new(30, 80, 4).generate::<T>(&mut rng(seed)).unwrap();
        for stop in [Stop::Tol(0.0), Stop::RelTol(1e3 * eps::<T>())] {
            let fit = Lasso::default().select(&planted.dictionary, &planted.signal, stop).unwrap();
            assert_eq!(fit.termination(), Termination::ToleranceMet, "seed {seed}, {stop:?}");
            assert!(stop != Stop::Tol(0.0) || fit.support() == planted.support, "seed {seed}: {:?}", fit.support());
            assert!(
                ones((fit.to_dense() - &planted.coefficients).as_slice()) < 3e4 * eps::<T>(),
                "seed {seed}, {stop:?}"
            );
        }
    }
}

/// Weak duality: any vector, scaled to be feasible, bounds the least ‖x‖₁ from below.
fn basis_pursuit_of_a_dense_signal_meets_a_dual_bound<T: Scalar>() {
    for seed in 0..4 {
        let (a, b) = (gaussian::<T>(10, 30, &mut rng(seed)), gaussian::<T>(10, 1, &mut rng(seed + 9)));
        let case = Case::new(&a, b.as_slice());
        let fit = Lasso::default().select(&Dictionary::new(a).unwrap(), b.as_slice(), Stop::Tol(0.0)).unwrap();
        assert_eq!(fit.termination(), Termination::ToleranceMet, "seed {seed}");
        // The dual point whose correlations are the signs of the support.
        let signs = DVector::from_iterator(fit.support().len(), fit.coefficients().iter().map(|&x| widen(x.signum())));
        let dual = case.a.select_columns(fit.support()).adjoint().svd(true, true).solve(&signs, 1e-12).unwrap();
        let bound = dual.dotc(&case.b.column(0)).re / case.a.ad_mul(&dual).iter().map(|c| c.norm()).fold(0.0, f64::max);
        assert!(ones(fit.coefficients()) <= bound * (1.0 + 100.0 * allowed::<T>(true)), "seed {seed}");
    }
}

fn auto_finds_the_planted_atoms<T: Scalar>() {
    let (mut found, mut empty) = (0, 0);
    for seed in 0..20 {
        let planted = T1::new(64, 128, 4).unit_amplitudes().snr_db(25.0).generate::<T>(&mut rng(seed)).unwrap();
        let fit = Lasso::default().select(&planted.dictionary, &planted.signal, Stop::Auto).unwrap();
        found += usize::from(fit.support() == planted.support && fit.termination() == Termination::NoiseReached);
        let noise = gaussian::<T>(64, 1, &mut rng(seed + 100));
        empty += usize::from(
            Lasso::default().select(&planted.dictionary, noise.as_slice(), Stop::Auto).unwrap().support().is_empty(),
        );
    }
    assert!(found >= 17 && empty >= 19, "{found} found, {empty} empty");
}

fn a_start_and_a_refit_keep_the_support<T: Scalar>() {
    for seed in 0..6 {
        let (a, b) = regression::<T>(25, 60, 1, seed);
        let (dict, case) = (Dictionary::new(a.clone()).unwrap(), Case::new(&a, b.as_slice()));
        let (lambda, select) = (0.1 * case.highest_penalty(), |lasso: Lasso, lambda| {
            lasso.select(&dict, b.as_slice(), Stop::Penalty(lambda)).unwrap()
        });
        let (cold, nearby) = (select(Lasso::default(), lambda), select(Lasso::default(), lambda / 5.0).to_dense());
        for start in [nearby.clone(), nearby.add_scalar(scalar(1e-3)), nearby.add_scalar(scalar(1e30))] {
            let warm = select(Lasso::default().start(start), lambda);
            assert!(case.breach(warm.to_dense().as_slice(), lambda) <= allowed::<T>(true), "seed {seed}");
        }
        let refitted = select(Lasso::default().refit(), lambda);
        let on_support = Case::new(&a.select_columns(cold.support()), b.as_slice());
        assert_eq!(refitted.support(), cold.support());
        assert!(on_support.breach(refitted.coefficients(), 0.0) <= 200.0 * eps::<T>());
    }
}

fn a_large_transform_meets_the_conditions<T: Scalar>() {
    let parts = [Dictionary::<T>::dct(4096, 4096).unwrap(), Dictionary::identity(4096).unwrap()];
    let (dict, b) = (Dictionary::union(&parts).unwrap(), gaussian::<T>(4096, 1, &mut rng(0)).column(0).into_owned());
    let highest = dict.correlate(&b).unwrap().iter().map(|&c| widen(c).norm()).fold(0.0, f64::max);
    for lambda in [0.8 * highest, 0.02 * highest] {
        let fit = Lasso::default().select(&dict, &b, Stop::Penalty(lambda)).unwrap();
        let (slopes, x) = (dict.correlate(&b - fit.reconstruct(&dict).unwrap()).unwrap(), fit.to_dense());
        for (&slope, &x) in slopes.iter().zip(&x) {
            let miss = if x == T::zero() {
                widen(slope).norm() - lambda
            } else {
                (widen(slope) - widen(x.signum()) * lambda).norm()
            };
            assert!(miss <= (1e-3 + 1e5 * eps::<T>()) * lambda, "{miss:e} at λ = {lambda}");
        }
        assert_eq!(fit.termination(), Termination::Converged);
    }
}

for_all_scalars!(
    every_option_meets_the_conditions,
    snapshots_share_a_support,
    a_mask_is_the_problem_on_its_rows,
    every_stop_names_a_point_of_the_path,
    basis_pursuit_finds_a_planted_answer,
    basis_pursuit_of_a_dense_signal_meets_a_dual_bound,
    a_start_and_a_refit_keep_the_support,
);

#[test]
fn the_gap_bounds_the_excess_of_an_unfinished_solve() {
    let (a, b) = regression::<f64>(20, 60, 3, 1);
    let (case, dict) = (Case::new(&a, b.as_slice()), Dictionary::new(a).unwrap());
    let lambda = 0.02 * case.highest_penalty();
    let solve = |lasso: Lasso| {
        let fit = lasso.select_joint(&dict, &b, Stop::Penalty(lambda)).unwrap();
        (case.objective(fit.to_dense().as_slice(), lambda), fit.duality_gap().unwrap(), fit.termination())
    };
    let (least, ..) = solve(Lasso::default());
    let (value, gap, termination) = solve(Lasso::default().max_iterations(5));
    assert!(termination == Termination::IterationLimit && value > least && gap >= value - least);
    let (value, gap, termination) = solve(Lasso::default().gap(1e-2));
    assert!(termination == Termination::Converged && gap >= value - least && gap <= 1e-2 * value);
}

/// The optimum of a linear program is a vertex, and a small one has few.
#[test]
fn basis_pursuit_finds_the_best_vertex_over_five_decades() {
    for seed in 0..300 {
        let (a, mut rng) = (gaussian::<f64>(4, 8, &mut rng(seed)), rng(seed + 1000));
        let b =
            a.column(0) * 1e5 + a.column(6) + a.column(3) * (seed % 2) as f64 * 10_f64.powf(rng.random_range(0.0..5.0));
        let subsets = (0..256_u32)
            .filter(|bits| bits.count_ones() == 4)
            .map(|bits| Vec::from_iter((0..8).filter(|j| bits >> j & 1 == 1)));
        let least = subsets
            .map(|subset| a.select_columns(&subset).lu().solve(&b).unwrap().lp_norm(1))
            .fold(f64::INFINITY, f64::min);
        let fit = Lasso::default().select(&Dictionary::new(a).unwrap(), &b, Stop::Tol(0.0)).unwrap();
        assert!((ones(fit.coefficients()) / least - 1.0).abs() < 1e-11 && fit.support().len() <= 4, "seed {seed}");
        assert_eq!(fit.termination(), Termination::ToleranceMet, "seed {seed}");
    }
}

#[test]
fn a_warm_start_does_not_change_the_answer() {
    let lasso = Lasso::default().start([0.5, 0.0, 0.0]);
    let fit = lasso.select(&Dictionary::identity(3).unwrap(), [3.0, 2.0, -1.0], Stop::Penalty(0.5)).unwrap();
    assert_close(fit.coefficients(), &[2.5, 1.5, -0.5], 1e-14);
    let focuss = RegularizedFocuss::map(Lp(1.0), 1.0).start([0.5, 0.0, 0.0]);
    let fit = focuss.select(&Dictionary::identity(3).unwrap(), [3.0, 2.0, -1.0], Stop::Tol(0.0)).unwrap();
    assert_close(fit.coefficients(), &[2.5, 1.5, -0.5], 1e-14);
}

#[test]
fn basis_pursuit_does_not_stop_short() {
    let mut a = DMatrix::from_fn(4, 8, |i, j| (((i + 1) * (j + 1)).pow(2) as f64).cos());
    a.column_iter_mut().for_each(|mut column| column /= column.norm());
    let (b, dict) = (a.column(0) * 1e4 + a.column(6), Dictionary::new(a).unwrap());
    for selector in [Lasso::default().erased(), Focuss::minimizing(Lp(1.0)).erased()] {
        let fit = selector.select(&dict, &b, Stop::Tol(0.0)).unwrap();
        assert_eq!(fit.support(), [0, 3, 4, 5]);
        assert!((ones(fit.coefficients()) - 10_000.520_569).abs() < 1e-6);
    }
}

#[test]
fn a_large_identity_gives_a_soft_threshold() {
    let b: Vec<f64> = (0..262_144).map(|t| (0.37 * f64::from(t).powi(2)).sin()).collect();
    let fit = Lasso::default().select(&Dictionary::identity(b.len()).unwrap(), &b, Stop::Penalty(0.9)).unwrap();
    assert_eq!(fit.support(), Vec::from_iter((0..b.len()).filter(|&t| b[t].abs() > 0.9)));
    assert!(fit.support().iter().zip(fit.coefficients()).all(|(&t, x)| (b[t] - 0.9 * b[t].signum() - x).abs() < 1e-14));
}

#[test]
fn single_precision_keeps_no_spurious_atoms() {
    let mut a = DMatrix::from_fn(500, 2000, |i, j| (-((i as f64 / 500.0 - j as f64 / 2000.0) / 0.02).powi(2)).exp());
    a.column_iter_mut().for_each(|mut column| column /= column.norm());
    let noise = DVector::from_fn(500, |i, _| 0.005 * (0.37 * (i * i) as f64).sin());
    let b = a.column(300) + a.column(900) * 2.0 + a.column(1500) * 1.5 + noise;
    let (case, stop) = (Case::new(&a, b.as_slice()), Stop::Penalty(0.005));
    let single = Lasso::default()
        .select(&Dictionary::new(a.clone().cast::<f32>()).unwrap(), b.clone().cast::<f32>(), stop)
        .unwrap();
    let double = Lasso::default().select(&Dictionary::new(a).unwrap(), &b, stop).unwrap();
    assert!(case.breach(double.to_dense().as_slice(), 0.005) < 1e-13);
    assert!(double.support().len().abs_diff(18) <= 1 && single.support().len().abs_diff(double.support().len()) <= 1);
    assert!(
        case.objective(single.to_dense().as_slice(), 0.005)
            < case.objective(double.to_dense().as_slice(), 0.005) * (1.0 + 1e-6)
    );
}

#[test]
fn a_tolerance_is_basis_pursuit_denoising() {
    let fit = Lasso::default().select(&Dictionary::identity(2).unwrap(), [3.0, 1.0], Stop::Tol(0.5)).unwrap();
    assert_close(fit.coefficients(), &[3.0 - 0.125_f64.sqrt(), 1.0 - 0.125_f64.sqrt()], 1e-11);
}

#[test]
fn columns_count_as_given_at_any_scale() {
    for (column, signal) in [(1.0, 1.0), (1e-200, 1e100), (1e150, 1e-150), (1e-100, 1e-150)] {
        let dict = Dictionary::new(dmatrix![column, 0.0, 1e-300; 0.0, 10.0 * column, 0.0]).unwrap();
        let fit = Lasso::default().select(&dict, [3.0 * signal; 2], Stop::Penalty(column * signal)).unwrap();
        assert_close((fit.to_dense() * column / signal).as_slice(), &[2.0, 0.29, 0.0], 1e-14);
    }
}

#[test]
fn non_negative_least_squares_at_full_size() {
    let blur = DMatrix::from_fn(1000, 1000, |i, j| (-((i as f64 - j as f64) / 2.0).powi(2)).exp());
    let x = DVector::from_fn(1000, |j, _| (0.11 * (j * j) as f64).sin().max(0.0));
    let (clean, dict) = (&blur * &x, Dictionary::new(blur.clone()).unwrap());
    let noisy = &clean + gaussian::<f64>(1000, 1, &mut rng(0)).normalize() * 0.01 * clean.norm();
    let case = Case { non_negative: true, ..Case::new(&blur, noisy.as_slice()) };
    for (selector, stop) in [
        (Lasso::default().non_negative().erased(), Stop::Penalty(0.0)),
        (Mmp::default().non_negative().erased(), Stop::Tol(0.0)),
    ] {
        let fit = selector.select(&dict, &noisy, stop).unwrap();
        assert!(case.breach(fit.to_dense().as_slice(), 0.0) < 1e-13, "{selector:?}");
    }
}

#[test]
fn non_negative_mmp_takes_the_same_steps_on_either_route() {
    for seed in 0..20 {
        let (a, b) = regression::<f64>(60, 30, 1, seed);
        let (mmp, exact) = (Mmp::default().non_negative(), a.column(3) * 2.0 + a.column(17) * 1e-6);
        let dict = Dictionary::new(a).unwrap();
        let [table, vectors] = [0.0, 1e-300].map(|e| mmp.select(&dict, b.as_slice(), Stop::Tol(e)).unwrap());
        assert_eq!(table.picks(), vectors.picks());
        assert_close(table.residual_history(), vectors.residual_history(), 1e-9);
        let fit = mmp.select(&dict, &exact, Stop::Tol(0.0)).unwrap();
        assert_eq!((fit.support(), fit.termination()), (&[3, 17][..], Termination::ToleranceMet));
    }
}

#[test]
fn bad_settings_name_their_place() {
    let dict = Dictionary::<f64>::identity(3).unwrap();
    let refusal = |lasso: Lasso| lasso.select(&dict, [1.0, 2.0, 3.0], Stop::Penalty(0.1)).unwrap_err().to_string();
    assert!(refusal(Lasso::default().weights([1.0, -1.0, 1.0])).contains("-1 for atom 1"));
    assert!(refusal(Lasso::default().weights([1.0, 1.0, f64::NAN])).contains("NaN for atom 2"));
    assert!(refusal(Lasso::default().weights([1.0])).contains("weights, 1×1"));
    assert!(refusal(Lasso::default().start([0.0, f64::INFINITY, 0.0])).contains("start at row 1"));
    assert!(refusal(Lasso::default().ridge(-1.0)).contains("ridge"));
    assert!(refusal(Lasso::default().gap(f64::NAN)).contains("gap"));
    assert!(refusal(Lasso::default().max_iterations(0)).contains("max_iterations"));
}

fn groups_are_penalized_as_given<T: Scalar>() {
    for seed in 0..8 {
        let (mut a, b) = regression::<T>(20, 36, [1, 3][seed as usize / 4], seed);
        a.set_column(4, &(a.column(3) * scalar::<T>(2.0)));
        let weights = (0..36).map(|j| [1.0, 2.0, 0.5][j / 3 % 3]).collect();
        let case = Case { width: 3, weights, ridge: (seed & 2) as f64, ..Case::new(&a, b.as_slice()) };
        let dict = Dictionary::new(a).unwrap().with_groups(&Vec::from_iter((0..36).map(|j| j / 3))).unwrap();
        let select = |lasso: Lasso, stop| lasso.select_joint(&dict, &b, stop).unwrap();
        for stop in [Stop::Penalty(0.05 * case.highest_penalty()), Stop::RelTol(0.4), Stop::Sparsity(3)] {
            let fit = select(case.lasso(), stop);
            let breach = case.breach(fit.to_dense().as_slice(), fit.penalty().unwrap());
            assert!(breach <= allowed::<T>(false), "seed {seed}, {stop:?}: {breach:e}");
            assert!(stop != Stop::Sparsity(3) || fit.support().len() == 9);
            let warm =
                select(case.lasso().start(fit.to_dense().as_slice()).gap(1e-3), Stop::Penalty(fit.penalty().unwrap()));
            assert!(warm.iterations() <= 10, "seed {seed}, {stop:?}: {}", warm.iterations());
        }
        let unequal =
            Lasso::default().weights(Vec::from_iter((0..36).map(f64::from))).select_joint(&dict, &b, Stop::Auto);
        assert!(unequal.unwrap_err().to_string().contains("for atom 1"));
    }
}

fn a_sparse_matrix_with_an_intercept_meets_the_conditions<T: Scalar>() {
    let mut rng = rng(0);
    let mut a =
        gaussian::<T>(1100, 1000, &mut rng).map(|x| if rng.random_bool(0.01) { x + T::one() } else { T::zero() });
    a.column_mut(0).fill(T::one());
    let b = (sparse_signals(&a, 100, 1, &mut rng) + gaussian::<T>(1100, 1, &mut rng)).add_scalar(scalar(3.0));
    let mut case = Case::new(&a, b.as_slice());
    let dict = Dictionary::from_csc(nalgebra_sparse::CscMatrix::from(&a)).unwrap();
    for dict in [dict.clone(), dict.with_fixed(&[0]).unwrap()] {
        for stop in [Stop::Penalty(20.0), Stop::Penalty(0.5), Stop::RelTol(0.25), Stop::Auto] {
            let fit = Lasso::default().select(&dict, b.as_slice(), stop).unwrap();
            let breach = case.breach(fit.to_dense().as_slice(), fit.penalty().unwrap());
            assert!(breach <= allowed::<T>(false) && fit.support().len() > 5, "{stop:?}: {breach:e}");
        }
        case.weights[0] = 0.0;
    }
}

fn the_path_holds_the_solution_for_each_penalty<T: Scalar>() {
    for seed in 0..6 {
        let (a, b) = regression::<T>(12, [24, 8][seed as usize / 4], 1, seed);
        let (case, dict) = (Case::new(&a, b.as_slice()), Dictionary::new(a).unwrap());
        let (highest, is_real) = (case.highest_penalty(), parts::<T>() == 1);
        let stop = if is_real { Stop::Tol(0.0) } else { Stop::Penalty(0.01 * highest) };
        let path = Lasso::default().path(&dict, b.as_slice(), stop).unwrap();
        assert!(path[0].support().is_empty() && (path[0].penalty().unwrap() / highest - 1.0).abs() < 1e3 * eps::<T>());
        assert!(path.len() > 8 && (!is_real || path[path.len() - 1].penalty() == Some(0.0)));
        for pair in path.windows(2) {
            let [high, low] = [0, 1].map(|i| pair[i].penalty().unwrap());
            assert!(high > low && case.breach(pair[1].to_dense().as_slice(), low) <= allowed::<T>(true), "seed {seed}");
            // No knot is missed.
            let midway = (pair[0].to_dense() + pair[1].to_dense()) * scalar::<T>(0.5);
            assert!(
                !is_real || case.breach(midway.as_slice(), 0.5 * (high + low)) <= 10.0 * allowed::<T>(true),
                "seed {seed}"
            );
        }
        let penalties = [0.01, 0.5, 2.0, 0.1].map(|share| share * highest);
        for (fit, lambda) in Lasso::default().path_at(&dict, b.as_slice(), &penalties).unwrap().iter().zip(penalties) {
            assert!(case.breach(fit.to_dense().as_slice(), lambda) <= allowed::<T>(true), "seed {seed}");
        }
    }
}

fn of_twins_the_cheapest_and_then_the_first_is_used<T: Scalar>() {
    let (h, b) = regression::<T>(20, 30, 1, 0);
    let (factors, stop) = ([1.0, -1.0, 2.54, 2.54], Stop::RelTol(0.1));
    let twins = |copies: usize| {
        Dictionary::new(DMatrix::from_fn(20, 30 * copies, |i, j| h[(i, j % 30)] * scalar(factors[j / 30]))).unwrap()
    };
    let [alone, equal, longer] =
        [1, 2, 4].map(|copies| Lasso::default().select(&twins(copies), b.as_slice(), stop).unwrap());
    assert_eq!(equal.support(), alone.support());
    assert_eq!(longer.support(), Vec::from_iter(alone.support().iter().map(|atom| atom + 60)));
}

for_all_scalars!(
    groups_are_penalized_as_given,
    the_path_holds_the_solution_for_each_penalty,
    of_twins_the_cheapest_and_then_the_first_is_used,
);

/// Complex atoms a sixteenth of a bin apart are the hard case for coordinate descent.
#[test]
fn a_fine_grid_of_tones_converges() {
    let dict = Dictionary::<Wide>::dft(32, 512).unwrap();
    for seed in 0..5 {
        let b =
            dict.column(80).unwrap() + dict.column(91).unwrap() + gaussian::<Wide>(32, 1, &mut rng(seed)).scale(0.02);
        let case = Case::new(&dict.to_matrix(), b.as_slice());
        let lambda = 0.005 * case.highest_penalty();
        let fit = Lasso::default().select(&dict, &b, Stop::Penalty(lambda)).unwrap();

        assert!(fit.termination() == Termination::Converged && case.breach(fit.to_dense().as_slice(), lambda) < 1e-7);
    }
}

/// These take many seconds in complex arithmetic unless the dependencies are optimized.
macro_rules! large {
    ($($name:ident),*) => {$(
        mod $name {
            #[test]
            fn f64() {
                super::$name::<f64>()
            }
            #[test]
            #[ignore = "slow: run with --release -- --ignored"]
            fn other_scalars() {
                super::$name::<f32>();
                super::$name::<super::Complex<f32>>();
                super::$name::<super::Complex<f64>>();
            }
        }
    )*};
}
large!(
    batches_and_large_problems_meet_the_conditions,
    auto_finds_the_planted_atoms,
    a_large_transform_meets_the_conditions,
    a_sparse_matrix_with_an_intercept_meets_the_conditions
);
