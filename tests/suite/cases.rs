//! Small inputs that other tools get wrong, through every interface.

use crate::common::*;

for_all_scalars!(
    mmp_is_not_ormp,
    columns_not_of_unit_norm,
    needed_atom_is_orthogonal_to_the_signal,
    duplicate_atom,
    tolerance_is_a_norm,
    nothing_to_do,
    tolerance_and_budget,
    budget_beyond_the_rank,
    tie,
    cancellation,
    tiny_signal,
    unequal_lengths_in_a_batch,
    regularization_keeps_the_large_atom,
    missing_samples,
);

fn atoms<T: Scalar>(columns: &[&[f64]]) -> Dictionary<T> {
    Dictionary::new(DMatrix::from_fn(columns[0].len(), columns.len(), |row, atom| scalar(columns[atom][row]))).unwrap()
}

fn identity<T: Scalar>(size: usize) -> Dictionary<T> {
    Dictionary::new(DMatrix::identity(size, size)).unwrap()
}

fn samples<T: Scalar>(values: &[f64]) -> Vec<T> {
    values.iter().map(|&value| scalar(value)).collect()
}

#[track_caller]
fn expect<T: Scalar>(
    selectors: &[Box<dyn BasisSelector>],
    dict: &Dictionary<T>,
    b: &[f64],
    stop: Stop,
    x: &[f64],
    end: Termination,
) {
    let support: Vec<usize> = (0..x.len()).filter(|&atom| x[atom] != 0.0).collect();
    let (x, wide_b) = (wide(x.len(), x), wide(b.len(), b));
    let residual = (&wide_b - wide_matrix(&dict.to_matrix()) * &x).norm();
    for selector in selectors {
        for answer in through_every_interface(selector, dict, &samples(b), stop) {
            let case = format!("{selector:?}: {answer:?}");
            assert_eq!((&answer.support, answer.termination), (&support, end), "{case}");
            assert!(
                answer.x.iter().zip(&x).all(|(ours, x)| (ours - x).norm() <= 40.0 * eps::<T>() * x.norm()),
                "{case}"
            );
            assert!((answer.residual - residual).abs() <= 40.0 * eps::<T>() * wide_b.norm(), "{case}");
        }
    }
}

fn mmp_is_not_ormp<T: Scalar>() {
    let dict = atoms::<T>(&[&[1.0, 0.0, 0.0], &[0.8, 0.6, 0.0], &[0.0, 0.8, 0.6]]);
    let (b, stop, end) = ([4.0, -1.0, 0.0], Stop::Sparsity(2), Termination::BudgetReached);
    expect(&refitting()[..1], &dict, &b, stop, &[4.0, 0.0, -0.8], end);
    expect(&refitting()[1..], &dict, &b, stop, &[16.0 / 3.0, -5.0 / 3.0, 0.0], end);
}

fn columns_not_of_unit_norm<T: Scalar>() {
    let dict = atoms::<T>(&[&[1.0, 0.0], &[6.0, 8.0]]);
    expect(&promising(), &dict, &[2.0, 0.0], Stop::Sparsity(1), &[2.0, 0.0], Termination::BudgetReached);
    let dict = atoms::<T>(&[&[3.0, 0.0], &[0.0, 1.0]]);
    expect(&promising(), &dict, &[3.0, 0.0], Stop::Tol(0.0), &[1.0, 0.0], Termination::ToleranceMet);
}

fn needed_atom_is_orthogonal_to_the_signal<T: Scalar>() {
    let dict = atoms::<T>(&[&[1.0, 0.0], &[0.6, 0.8]]);
    expect(&refitting(), &dict, &[0.0, 1.0], Stop::Sparsity(2), &[-0.75, 1.25], Termination::BudgetReached);
    expect(&promising(), &dict, &[0.0, 1.0], Stop::Tol(0.0), &[-0.75, 1.25], Termination::ToleranceMet);
}

fn duplicate_atom<T: Scalar>() {
    let dict = atoms::<T>(&[&[1.0, 0.0, 0.0], &[1.0, 0.0, 0.0], &[0.0, 1.0, 0.0]]);
    expect(&promising(), &dict, &[3.0, 2.0, 1.0], Stop::Sparsity(3), &[3.0, 0.0, 2.0], Termination::NoAtomHelps);
}

fn tolerance_is_a_norm<T: Scalar>() {
    expect(
        &promising(),
        &identity::<T>(3),
        &[3.0, 0.4, 0.3],
        Stop::Tol(0.35),
        &[3.0, 0.4, 0.0],
        Termination::ToleranceMet,
    );
}

fn nothing_to_do<T: Scalar>() {
    let (dict, none) = (identity::<T>(2), [0.0, 0.0]);
    expect(&promising(), &dict, &[0.1, 0.0], Stop::Tol(1.0), &none, Termination::ToleranceMet);
    expect(&promising(), &dict, &none, Stop::RelTol(0.1), &none, Termination::ToleranceMet);
    expect(&promising(), &dict, &none, Stop::Sparsity(2), &none, Termination::ExactFit);
    expect(&promising(), &dict, &none, Stop::Auto, &none, Termination::ExactFit);
    expect(&promising(), &dict, &[1.0, 2.0], Stop::Sparsity(0), &none, Termination::BudgetReached);
}

fn tolerance_and_budget<T: Scalar>() {
    let stop = Stop::Tol(0.01).at_most(1);
    expect(&promising(), &identity::<T>(3), &[3.0, 2.0, 1.0], stop, &[3.0, 0.0, 0.0], Termination::BudgetReached);
}

fn budget_beyond_the_rank<T: Scalar>() {
    expect(
        &promising(),
        &identity::<T>(2),
        &[3.0, 1.0],
        Stop::Sparsity(usize::MAX),
        &[3.0, 1.0],
        Termination::ExactFit,
    );
}

fn tie<T: Scalar>() {
    expect(&promising(), &identity::<T>(2), &[1.0, 1.0], Stop::Sparsity(1), &[1.0, 0.0], Termination::BudgetReached);
    // Across vector lanes, tiles and routes.
    for size in [40, 600] {
        let b: Vec<f64> = (0..size).map(|t| f64::from(t % 9 == 7)).collect();
        let x: Vec<f64> = (0..size).map(|t| if t < 30 { b[t] } else { 0.0 }).collect();
        expect(&pursuits(), &identity::<T>(size), &b, Stop::Sparsity(3), &x, Termination::BudgetReached);
    }
}

fn cancellation<T: Scalar>() {
    let b = [if is_single::<T>() { 1e4 } else { 1e9 }, 1.0, 0.5];
    expect(&promising(), &identity::<T>(3), &b, Stop::Tol(0.1), &b, Termination::ToleranceMet);
    let signals = DMatrix::from_fn(3, 3000, |row, _| scalar::<T>(b[row]));
    for selector in pursuits() {
        assert_eq!(selector.select_batch(&identity(3), &signals, Stop::Tol(0.1)).unwrap().to_dense(), signals);
    }
}

fn tiny_signal<T: Scalar>() {
    let b = if is_single::<T>() { [3e-4, 1e-4] } else { [3e-9, 1e-9] };
    expect(&promising(), &identity::<T>(2), &b, Stop::Sparsity(2), &b, Termination::BudgetReached);
}

fn unequal_lengths_in_a_batch<T: Scalar>() {
    let signals = dmatrix![3.0, 5.0, 0.0, 3.0; 2.0, 0.0, 0.0, 2.0; 1.0, 0.0, 0.0, 1.0].map(scalar::<T>);
    for selector in promising() {
        let codes = selector.select_batch(&identity(3), &signals, Stop::Tol(1e-9)).unwrap();
        assert_eq!(codes.iter().map(|code| code.support().len()).collect::<Vec<_>>(), [3, 1, 0, 3], "{selector:?}");
    }
}

fn regularization_keeps_the_large_atom<T: Scalar>() {
    expect(
        &promising(),
        &identity::<T>(3),
        &[10.0, 0.1, -0.1],
        Stop::Tol(0.17),
        &[10.0, 0.0, 0.0],
        Termination::ToleranceMet,
    );
}

fn missing_samples<T: Scalar>() {
    let dict = atoms::<T>(&[&[1.0 / 3.0, 2.0 / 3.0, 2.0 / 3.0], &[1.0, 0.0, 0.0]]);
    let b = samples::<T>(&[2.0, f64::NAN, 4.0]);
    for selector in promising() {
        let fit = selector.select_masked(&dict, &b, &[true, false, true], Stop::Sparsity(1)).unwrap();
        assert_eq!(fit.support(), [0], "{selector:?}");
        assert!((widen(fit.coefficients()[0]) - 6.0).norm() < 100.0 * eps::<T>(), "{selector:?}");
        let nothing = selector.select_masked(&dict, &b, &[false; 3], Stop::Sparsity(1)).unwrap();
        assert_eq!((nothing.support(), nothing.residual_norm()), (&[][..], 0.0));
    }
}

#[test]
fn conjugation() {
    let (one, i, root) = (Wide::ONE, Wide::I, 2_f64.sqrt());
    let dict = Dictionary::new(dmatrix![one, one; i, -i].unscale(root)).unwrap();
    for selector in promising() {
        for answer in through_every_interface(&selector, &dict, &[i * root, -one * root], Stop::Sparsity(1)) {
            assert!((&answer.x - dmatrix![2.0 * i; Wide::ZERO]).norm() < 1e-14, "{selector:?}: {answer:?}");
        }
    }
}

#[test]
fn non_negative() {
    let selector: [Box<dyn BasisSelector>; 1] = [Box::new(Mmp::default().non_negative())];
    expect(&selector, &identity::<f64>(2), &[-3.0, 2.0], Stop::Sparsity(1), &[0.0, 2.0], Termination::BudgetReached);
    expect(&selector, &identity::<f32>(2), &[-3.0, 2.0], Stop::Tol(0.0), &[0.0, 2.0], Termination::NoAtomHelps);
}

#[test]
fn ill_conditioned_atoms_really_meet_the_tolerance() {
    let multiquadrics = |c: f64| DMatrix::from_fn(150, 200, |t, j| (t as f64 / 149.0 - j as f64 / 199.0).hypot(c));
    let b = DVector::from_fn(150, |t, _| (t as f64 / 25.0).sin() + 0.5 * (t as f64 / 11.0).cos());
    for (index, a) in
        [bumps(150, 200, 0.05), bumps(150, 200, 0.1), bumps(150, 200, 0.2), multiquadrics(0.1), multiquadrics(0.3)]
            .into_iter()
            .enumerate()
    {
        let dict = Dictionary::new(a.clone()).unwrap();
        // A whole search takes seconds among such atoms, so FOCUSS gets one start on one dictionary.
        let mut selectors = vec![Mmp::default().erased(), Ormp::default().erased()];
        if index == 2 {
            selectors.push(Focuss::default().restarts(0).erased());
            selectors.push(RegularizedFocuss::default().restarts(0).erased());
        }
        for selector in selectors {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), Stop::RelTol(1e-7)) {
                let residual = (&b - &a * answer.x.map(|x| x.re)).norm() / b.norm();
                let case = format!("dictionary {index}, {selector:?}, {}: {residual:e}", answer.interface);
                assert!(residual <= 1e-7 && answer.termination == Termination::ToleranceMet, "{case}");
            }
        }
    }
}

#[test]
fn a_coefficient_that_cancels_to_zero_leaves_the_support() {
    let dict = Dictionary::new(dmatrix![
        -0.7990825_f32, -1.6477029, -0.20247895, -1.1542573, 1.3404139, 0.5213951;
        682216.5, 428787.7, 1410976.6, -223890.97, -766539.9, 440407.38;
        0.8570273, -0.18552849, 0.047127534, 0.5712007, -0.48092765, 1000000.0
    ])
    .unwrap();
    let b = [0.94727165, 0.10976153, -0.22370109];
    for selector in refitting() {
        for answer in through_every_interface(&selector, &dict, &b, Stop::Sparsity(9)) {
            let used: Vec<usize> = (0..6).filter(|&atom| answer.x[atom] != Wide::ZERO).collect();
            assert_eq!(answer.support, used, "{selector:?}: {answer:?}");
            assert!(answer.residual < 0.01, "{selector:?}: {answer:?}");
        }
    }
}
