//! The papers' iterations against their equations and their optimality conditions.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::naive::{self, Matrix};
use crate::common::*;

for_all_scalars!(lasso_is_optimal, the_default_is_never_worse_than_ormp);

/// Unit-norm atoms, wide, tall, rank-deficient or badly conditioned, and a signal outside their span if they have one.
fn awkward(kind: usize, rng: &mut Generator) -> (Matrix, Matrix) {
    let a = match kind % 4 {
        0 => gaussian(9, 21, rng),
        1 => gaussian(21, 9, rng),
        2 => gaussian::<Wide>(12, 5, rng) * gaussian::<Wide>(5, 17, rng),
        _ => {
            gaussian::<Wide>(8, 8, rng)
                * Matrix::from_fn(8, 8, |i, j| f64::from(i == j).into())
                    .map_with_location(|i, _, x| x * 0.2_f64.powi(i as i32))
                * gaussian::<Wide>(8, 19, rng)
        }
    };
    let b = gaussian(a.nrows(), 1, rng);
    (naive::unit_columns(&a), b)
}

fn magnitudes(x: &Matrix) -> Vec<f64> {
    x.row_iter().map(|row| row.norm()).collect()
}

#[test]
fn equation_12_step_by_step() {
    let mut rng = rng(30);
    for kind in 0..12 {
        let (a, b) = awkward(kind, &mut rng);
        let fit = Focuss::basic()
            .max_iterations(2)
            .select(&Dictionary::new(a.clone()).unwrap(), b.column(0), Stop::Tol(0.0))
            .unwrap();
        let mut x = naive::pseudoinverse_solve(&a, &b);
        for objective in fit.objective_history() {
            let g: Vec<f64> = magnitudes(&x).iter().map(|x| x * x).collect();
            approx::assert_relative_eq!(*objective, g.iter().map(|g| g.ln()).sum(), epsilon = 1e-5);
            x = naive::weighted_step(&a, &b, &g, 0.0);
        }
        assert!(fit.objective_history().len() >= 2, "kind {kind}");
    }
}

#[test]
fn equation_7_step_by_step() {
    let mut rng = rng(31);
    for (kind, p) in (0..4).flat_map(|kind| [0.8, 0.5, -0.5].map(|p: f64| (kind, p))) {
        let ((a, b), lambda) = (awkward(kind, &mut rng), 0.05);
        let mut x = naive::pseudoinverse_solve(&a, &b);
        for _ in 0..2 {
            let g: Vec<f64> = magnitudes(&x).iter().map(|x| x.powf(2.0 - p)).collect();
            x = naive::weighted_step(&a, &b, &g, p.abs() * lambda / 2.0);
        }
        // λ refers to unit-norm columns, whatever the caller's are.
        let selector = RegularizedFocuss::map(Lp(p), lambda).max_iterations(2);
        let fit = selector.select(&Dictionary::new(a.scale(4.0)).unwrap(), b.column(0), Stop::Tol(0.0)).unwrap();
        assert!((fit.to_dense().scale(4.0) - &x).norm() < 1e-7 * x.norm(), "kind {kind}, p = {p}");
        let diversity = p.signum() * magnitudes(&x).iter().map(|x| x.powf(p)).sum::<f64>();
        approx::assert_relative_eq!(
            fit.objective_history()[2],
            (&a * &x - &b).norm_squared() + lambda * diversity,
            max_relative = 1e-6
        );
        assert_eq!(fit.termination(), Termination::IterationLimit);
    }
}

/// A user's measure with a scale of its own.
#[derive(Clone, Copy, Debug)]
struct Saturating;

impl DiversityMeasure for Saturating {
    fn value(&self, magnitudes: &[f64]) -> f64 {
        magnitudes.iter().map(|x| x / (1.0 + x)).sum()
    }

    fn gradient_factor(&self, magnitudes: &[f64], factor: &mut [f64]) {
        factor.iter_mut().zip(magnitudes).for_each(|(factor, x)| *factor = 1.0 / (x * (1.0 + x).powi(2)));
    }
}

/// The objective never rises, and the descent ends where its gradient vanishes on the support.
fn descends(measure: impl DiversityMeasure + Copy, seed: u64, lambda: f64) {
    let (a, b) = awkward(seed as usize % 3, &mut rng(seed));
    let dict = Dictionary::new(a.clone()).unwrap();
    let exact = Focuss::minimizing(measure).select(&dict, b.column(0), Stop::Tol(0.0)).unwrap();
    let patient = RegularizedFocuss::map(measure, lambda).max_iterations(100_000);
    let map = patient.select(&dict, b.column(0), Stop::Tol(0.0)).unwrap();
    assert_ne!(map.termination(), Termination::IterationLimit, "{measure:?}");
    for history in [exact.objective_history(), map.objective_history()] {
        assert!(
            history.windows(2).all(|pair| pair[1] <= pair[0] + 1e-12 * (1.0 + pair[0].abs())),
            "{measure:?}: {history:?}"
        );
    }
    let x = wide(a.ncols(), map.to_dense().as_slice());
    let sizes: Vec<f64> = map.coefficients().iter().map(|x| x.norm()).collect();
    let (pull, mut factor) = (a.ad_mul(&(&b - &a * &x)), vec![0.0; sizes.len()]);
    measure.gradient_factor(&sizes, &mut factor);
    for (&atom, factor) in map.support().iter().zip(factor) {
        let gradient = 2.0 * pull[atom] - lambda * factor * x[atom];
        assert!(gradient.norm() < 1e-4 * b.norm(), "{measure:?}: gradient {gradient} at {}", x[atom]);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn lp_descends(seed in 0..1000_u64, lambda in 0.001..2.0, p in -2.0..1.0) {
        descends(Lp(p), seed, lambda);
    }

    #[test]
    fn the_other_measures_descend(seed in 0..1000_u64, lambda in 0.001..2.0) {
        descends(Lp(1.0), seed, lambda);
        descends(GaussianEntropy, seed, lambda);
        descends(ShannonEntropy, seed, lambda);
        descends(Saturating, seed, lambda);
    }

    #[test]
    fn gradient_factors_are_derivatives(x in prop::collection::vec(0.1..3.0_f64, 2..6), p in -2.0..1.0) {
        for measure in [&Lp(p) as &dyn DiversityMeasure, &GaussianEntropy, &ShannonEntropy] {
            let mut factor = vec![0.0; x.len()];
            measure.gradient_factor(&x, &mut factor);
            let moved = |by: f64| measure.value(&[&[x[0] + by], &x[1..]].concat());
            prop_assert!(((moved(1e-6) - moved(-1e-6)) / 2e-6 - factor[0] * x[0]).abs() < 1e-5);
        }
    }
}

fn lasso_is_optimal<T: Scalar>() {
    let mut rng = rng(32);
    let dictionaries =
        [gaussian::<T>(20, 50, &mut rng), gaussian(40, 15, &mut rng), Dictionary::dct(24, 96).unwrap().to_matrix()];
    for (a, share, snapshots) in dictionaries
        .iter()
        .flat_map(|a| [(a, 1.2, 1), (a, 0.5, 1), (a, 0.1, 1), (a, 0.01, 1), (a, 0.2, 3), (a, 0.5, 70)])
    {
        let signals = sparse_signals(a, 4, snapshots, &mut rng)
            + gaussian::<T>(a.nrows(), snapshots, &mut rng) * scalar::<T>(0.3);
        let (dict, unit, b) =
            (Dictionary::new(a.clone()).unwrap(), naive::unit_columns(&wide_matrix(a)), wide_matrix(&signals));
        let half = share * magnitudes(&unit.ad_mul(&b)).into_iter().fold(0.0, f64::max);
        let fit = RegularizedFocuss::map(Lp(1.0), 2.0 * half).select_joint(&dict, &signals, Stop::Tol(0.0)).unwrap();
        let x = wide_matrix(&fit.to_dense());
        let pull = unit.ad_mul(&(&b - wide_matrix(a) * &x));
        for (pull, x) in pull.row_iter().zip(x.row_iter()) {
            let violation =
                if x.norm() == 0.0 { pull.norm() - half } else { (pull - x.normalize().scale(half)).norm() };
            assert!(violation <= eps::<T>().sqrt() * b.norm(), "{:?}, share {share}: {violation:e}", a.shape());
        }
        assert_eq!(fit.support().is_empty(), share > 1.0);
    }
}

/// The optimum of a linear program is at a vertex, and here there are few enough to try them all.
#[test]
fn p_one_is_basis_pursuit() {
    let mut rng = rng(33);
    for _ in 0..30 {
        let a = Dictionary::new(gaussian::<f64>(4, 9, &mut rng)).unwrap().unit_norm_atoms().unwrap();
        let b = gaussian::<f64>(4, 1, &mut rng);
        let vertex =
            |set: u32| a.select_columns(&(0..9).filter(|atom| set >> atom & 1 == 1).collect::<Vec<_>>()).lu().solve(&b);
        let least = (0..512_u32)
            .filter(|set| set.count_ones() == 4)
            .filter_map(vertex)
            .map(|x| x.abs().sum())
            .fold(f64::MAX, f64::min);
        let fit = Focuss::minimizing(Lp(1.0))
            .select(&Dictionary::new(a.clone()).unwrap(), b.column(0), Stop::Tol(0.0))
            .unwrap();
        approx::assert_relative_eq!(fit.to_dense().abs().sum(), least, max_relative = 1e-9);
    }
}

#[test]
fn prior_knowledge_steers_the_iteration() {
    let (mut rng, mut unaided) = (rng(34), 0);
    for _ in 0..20 {
        let problem = T1::new(20, 60, 9).generate::<f64>(&mut rng).unwrap();
        let solve = |selector: Focuss| selector.select(&problem.dictionary, &problem.signal, Stop::Tol(0.0)).unwrap();
        unaided += usize::from(solve(Focuss::basic()).support() == problem.support);
        let hint = problem.coefficients.map(|x| if x == 0.0 { 0.01 } else { 1.0 });
        assert_eq!(solve(Focuss::basic().start(&hint)).support(), problem.support);
        assert_eq!(solve(Focuss::default().start(&hint)).support(), problem.support);
        let ruled_out = DVector::from_fn(60, |atom, _| f64::from(atom != problem.support[0]));
        assert!(!solve(Focuss::basic().start(&ruled_out)).support().contains(&problem.support[0]));
    }
    assert!(unaided < 10);
}

#[test]
fn a_map_estimate_keeps_to_the_budget_and_scales() {
    let (a, b) = awkward(0, &mut rng(35));
    let dict = Dictionary::new(a).unwrap();
    let solve = |scale: f64, stop| {
        RegularizedFocuss::map(Lp(1.0), 0.1 * scale).select(&dict, b.scale(scale).column(0), stop).unwrap()
    };
    let (plain, capped) = (solve(1.0, Stop::Tol(0.0)), solve(1.0, Stop::Sparsity(2)));
    assert!(
        plain.support().len() > 2 && capped.support().len() == 2 && capped.termination() == Termination::BudgetReached
    );
    for scale in [1e200, 1e-200] {
        assert!((solve(scale, Stop::Tol(0.0)).to_dense().map(|x| x.unscale(scale)) - plain.to_dense()).norm() < 1e-8);
    }
}

fn the_default_is_never_worse_than_ormp<T: Scalar>() {
    let mut rng = rng(36);
    let (dict, signals) = (Dictionary::new(gaussian::<T>(16, 40, &mut rng)).unwrap(), gaussian::<T>(16, 20, &mut rng));
    for selector in &refitting()[2..] {
        let both = |stop| {
            (
                selector.select_batch(&dict, &signals, stop).unwrap(),
                Ormp::default().select_batch(&dict, &signals, stop).unwrap(),
            )
        };
        let (ours, ormp) = both(Stop::Sparsity(6));
        assert!(ours.iter().zip(ormp.iter()).all(|(ours, ormp)| ours.residual_norm() <= 1.0001 * ormp.residual_norm()));
        let (ours, ormp) = both(Stop::RelTol(0.1));
        assert!(ours.iter().zip(ormp.iter()).all(|(ours, ormp)| ours.support().len() <= ormp.support().len()));
        assert!(
            ours.nonzeros() < ormp.nonzeros()
                && ours.iter().all(|code| code.termination() == Termination::ToleranceMet)
        );
    }
}

#[test]
fn basis_pursuit_keeps_its_small_norm_among_nearly_dependent_atoms() {
    let a = Dictionary::new(bumps::<f64>(100, 200, 0.1)).unwrap().unit_norm_atoms().unwrap();
    let planted = DVector::from_fn(200, |atom, _| if atom % 6 == 0 { ((atom * atom) as f64).cos() } else { 0.0 });
    let (b, dict) = (&a * &planted, Dictionary::new(a).unwrap());
    for stop in [Stop::Tol(0.0), Stop::RelTol(1e-6)] {
        let fit = Focuss::minimizing(Lp(1.0)).select(&dict, &b, stop).unwrap();
        assert!(fit.to_dense().abs().sum() <= planted.abs().sum() && fit.residual_norm() <= 1e-6 * b.norm());
    }
}

#[test]
fn a_map_estimate_does_not_split_between_twins() {
    let (plain, twins) =
        (Dictionary::identity(2).unwrap(), Dictionary::new(dmatrix![1.0, 0.0, -3.0; 0.0, 1.0, 0.0]).unwrap());
    for (p, restarts) in [(0.5, 0), (1.0, 0), (0.1, 8)] {
        let solve = |dict| {
            RegularizedFocuss::map(Lp(p), 0.5).restarts(restarts).select(dict, [3.0, 0.0], Stop::Tol(0.0)).unwrap()
        };
        assert_eq!(solve(&twins).support(), [0]);
        approx::assert_relative_eq!(solve(&twins).coefficients()[0], solve(&plain).coefficients()[0], epsilon = 1e-7);
    }
}

#[test]
fn a_boxed_measure_is_the_measure() {
    let problem = T1::new(12, 20, 3).generate::<f64>(&mut rng(75)).unwrap();
    let solve = |selector: RegularizedFocuss| selector.select(&problem.dictionary, &problem.signal, Stop::Tol(0.0));
    let boxed: [Box<dyn DiversityMeasure>; 3] = [Box::new(Lp(1.0)), Box::new(ShannonEntropy), Box::new(Lp(2.0))];
    let plain = [
        RegularizedFocuss::map(Lp(1.0), 0.1),
        RegularizedFocuss::map(ShannonEntropy, 0.1),
        RegularizedFocuss::map(Lp(2.0), 0.1),
    ];
    for (boxed, plain) in boxed.into_iter().zip(plain) {
        assert_eq!(solve(RegularizedFocuss::map(boxed, 0.1)), solve(plain));
    }
}

#[test]
fn a_steep_measure_works_at_any_scale() {
    for scale in [3e-25, 3e-250, 3e25, 3e250] {
        let fit = Focuss::minimizing(Lp(-16.0)).select(&Dictionary::identity(2).unwrap(), [scale, 0.0], Stop::Tol(0.0));
        assert_eq!(fit.unwrap().to_dense(), dvector![scale, 0.0]);
    }
}

#[test]
fn lambda_alone_decides_a_map_estimate_even_at_zero() {
    let (dict, b) = (Dictionary::identity(3).unwrap(), dvector![3.0, 0.4, 0.3]);
    for (p, stop) in [(1.0, Stop::Tol(0.35)), (0.5, Stop::Tol(0.35)), (0.0, Stop::Auto)] {
        let fit = RegularizedFocuss::map(Lp(p), 0.0).select(&dict, &b, stop).unwrap();
        assert!((fit.to_dense() - &b).norm() < 1e-12, "{fit:?}");
    }
}

#[test]
fn a_penalty_charges_for_the_selectors_measure() {
    let (dict, b, stop) = (Dictionary::identity(3).unwrap(), [3.0, 0.9, -1.1], Stop::Penalty(0.5));
    // A hard threshold at √(2λ), and a soft one at λ.
    for selector in [Focuss::default().erased(), RegularizedFocuss::default().erased()] {
        let fit = selector.select(&dict, b, stop).unwrap();
        assert_eq!((fit.to_dense(), fit.termination()), (dvector![3.0, 0.0, -1.1], Termination::PenaltyReached));
    }
    for selector in [Focuss::minimizing(Lp(1.0)).erased(), RegularizedFocuss::minimizing(Lp(1.0)).erased()] {
        assert!((selector.select(&dict, b, stop).unwrap().to_dense() - dvector![2.5, 0.4, -0.6]).norm() < 1e-9);
    }
    let x: f64 = Focuss::minimizing(Lp(0.5)).select(&dict, b, stop).unwrap().to_dense()[0];
    assert!((x - 3.0 + 0.25 / x.sqrt()).abs() < 1e-8);
    assert!(matches!(RegularizedFocuss::map(Lp(0.5), 1.0).select(&dict, b, stop), Err(Error::Unsupported(_))));
}

#[test]
fn a_start_does_not_change_the_lasso() {
    let selector = RegularizedFocuss::map(Lp(1.0), 1.0).start([0.5, 0.0, 0.0]);
    let fit = selector.select(&Dictionary::identity(3).unwrap(), [3.0, 2.0, -1.0], Stop::Tol(0.0)).unwrap();
    assert!((fit.to_dense() - dvector![2.5, 1.5, -0.5]).norm() < 1e-9);
}
