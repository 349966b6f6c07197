//! Supports and reports stay right on very long columns, whose rounding errors all have one sign.

use basis_selection::plan::{Plan, Source};

use crate::common::*;

/// A(i, j) = 1 if sin(ij) ≥ 0, and b = 3.1a₀ + 1.3a₅ + 0.7a₁₇ plus a `ripple`.
fn problem<T: Scalar>(rows: usize, ripple: f64) -> (Dictionary<T>, Vec<T>) {
    let is_on = |i: usize, j: usize| ((i * j) as f64 / std::f64::consts::TAU).fract() <= 0.5;
    let (zero, one) = (T::zero(), T::one());
    let entries = (0..24).flat_map(|j| (0..rows).map(move |i| if is_on(i, j) { one } else { zero }));
    let sample = |i: usize| {
        let terms = [(0, 3.1), (5, 1.3), (17, 0.7)].into_iter().filter(|term| is_on(i, term.0));
        terms.map(|term| term.1).sum::<f64>()
            + if ripple > 0.0 { ripple * (0.37 * (i as f64).powi(2)).sin() } else { 0.0 }
    };
    let dict = Dictionary::new(DMatrix::from_vec(rows, 24, entries.collect())).unwrap();
    (dict, (0..rows).map(|i| scalar(sample(i))).collect())
}

/// By the plan that is chosen and on explicit vectors or, if `thorough`, by each plan and through each interface.
fn finds_the_three_atoms<T: Scalar>(rows: usize, thorough: bool) {
    let ((dict, b), selector, stop) = (problem::<T>(rows, 0.0), Ormp::default(), Stop::Tol(0.0));
    let check = |case: &str, support: &[usize], x: &[T], termination: Termination| {
        assert_eq!((support, termination), (&[0, 5, 17][..], Termination::ToleranceMet), "{case}");
        for (&x, expected) in x.iter().zip([3.1, 1.3, 0.7]) {
            assert!((widen(x) - expected).norm() <= 64.0 * eps::<T>(), "{case}: {x} for {expected}");
        }
    };
    let forced = [(Source::WholeGram, true), (Source::GramOnDemand, true), (Source::Matrix, false)];
    let forced = forced.map(|(source, in_products)| dict.clone().with_plan(Plan::with(source, in_products)));
    for (case, dict) in [&dict].into_iter().chain(&forced[if thorough { 0 } else { 2 }..]).enumerate() {
        let fit = selector.select(dict, &b[..], stop).unwrap();
        check(&format!("plan {case}"), fit.support(), fit.coefficients(), fit.termination());
    }
    if !thorough {
        return;
    }
    let observed: Vec<bool> = (0..rows).map(|row| row % 5 != 2).collect();
    let fit = selector.select_masked(&dict, &b[..], &observed, stop).unwrap();
    check("masked", fit.support(), fit.coefficients(), fit.termination());
    let twice = DMatrix::from_vec(rows, 2, b.repeat(2));
    let fit = selector.select_joint(&dict, &twice, stop).unwrap();
    check("joint", fit.support(), fit.coefficients().into_owned().as_slice(), fit.termination());
    let codes = selector.select_batch(&dict, &twice, stop).unwrap();
    codes.iter().for_each(|code| check("batch", code.support(), code.coefficients(), code.termination()));
}

#[test]
fn a_million_rows_in_single_precision() {
    finds_the_three_atoms::<f32>(1_000_000, true);
}

#[test]
fn three_million_rows_in_double_precision() {
    finds_the_three_atoms::<f64>(3_000_000, false);
}

#[test]
#[ignore = "takes 2 GB"]
fn ten_million_rows() {
    finds_the_three_atoms::<f32>(10_000_000, true);
    finds_the_three_atoms::<f64>(10_000_000, true);
}

#[test]
fn a_tolerance_just_out_of_reach_is_not_reported_as_met() {
    let (dict, b) = problem::<f32>(1_000_000, 0.3);
    for selector in [AnySelector::new(Mmp::default()), AnySelector::new(Ormp::default())] {
        let fit = selector.select(&dict, &b[..], Stop::Tol(211.0).at_most(3)).unwrap();
        assert_eq!((fit.support(), fit.termination()), (&[0, 5, 17][..], Termination::BudgetReached));
        assert!((fit.residual_norm() - 212.10).abs() < 0.01, "{}", fit.residual_norm());
    }
}

/// Each kind of product, on terms that are all the same: norms, Aᴴb and GEMM.
#[test]
fn products_of_equal_terms() {
    let (len, term) = (400_000, 0.1_f32);
    let is_close = |value: f64, exact: f64| (value / exact - 1.0).abs() < 64.0 * eps::<f32>();
    let tall = DMatrix::from_fn(len, 2, |row, j| if row % 2 == j { term } else { 0.0 });
    let (dict, square) = (Dictionary::new(tall).unwrap(), f64::from(term).powi(2));
    assert!(is_close(dict.column_norms()[0], (len as f64 / 2.0 * square).sqrt()));
    assert!(is_close(dict.correlate(&vec![term; len][..]).unwrap()[1].into(), len as f64 / 2.0 * square));
    let codes = Bmp::default().select_batch(&dict, &DMatrix::repeat(len, 33, 0.7), Stop::Sparsity(1)).unwrap();
    assert!(codes.iter().all(|code| is_close(code.coefficients()[0].into(), 7.0)));
}
