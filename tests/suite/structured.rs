//! Matrix-free dictionaries against their definitions and their dense twins.

use std::f64::consts::{PI, TAU};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::common::*;

#[test]
fn entries_follow_the_definitions() {
    for (rows, atoms) in [(5, 12), (12, 5), (7, 10_000)] {
        let dft = DMatrix::from_fn(rows, atoms, |t, f| Wide::cis(-TAU * (t * f % atoms) as f64 / atoms as f64));
        assert!((Dictionary::<Wide>::dft(rows, atoms).unwrap().to_matrix() - dft).camax() < 1e-14);
        let dct = DMatrix::from_fn(rows, atoms, |t, f| (PI * (t as f64 + 0.5) * f as f64 / atoms as f64).cos());
        assert!((Dictionary::<f64>::dct(rows, atoms).unwrap().to_matrix() - dct).amax() < 1e-13);
    }
    let line = |rows, atoms| Dictionary::<f64>::dct(rows, atoms).unwrap().to_matrix();
    assert!(
        (Dictionary::<f64>::dct_2d((3, 4), (5, 7)).unwrap().to_matrix() - line(4, 7).kronecker(&line(3, 5))).amax()
            < 1e-14
    );
}

#[test]
fn gabor_atoms_lie_where_their_description_says() {
    let (complex, real) = (Dictionary::<Wide>::gabor(50, 16, 4).unwrap(), Dictionary::<f64>::gabor(50, 16, 4).unwrap());
    for atom in 0..complex.atom_count() {
        let tone = |info: AtomInfo, t: usize| {
            let offset = t as f64 - info.time;
            let window =
                if (-8.0..8.0).contains(&offset) { (-0.5 * (offset / (16.0 / 6.0)).powi(2)).exp() } else { 0.0 };
            Wide::cis(TAU * info.frequency * (offset + 8.0)) * window
        };
        let expected = DVector::from_fn(50, |t, _| tone(complex.atom_info(atom).unwrap(), t));
        assert!((complex.column(atom).unwrap() - expected).camax() < 1e-13);
        let expected = DVector::from_fn(50, |t, _| tone(real.atom_info(atom).unwrap(), t));
        assert!(
            (real.column(atom).unwrap() - expected.map(|x| if atom % 16 > 8 { x.im } else { x.re })).amax() < 1e-13
        );
    }
    let union = Dictionary::union(&[Dictionary::identity(50).unwrap(), real.clone()]).unwrap();
    assert_eq!((union.atom_info(7).unwrap().time, union.atom_info(50 + 33)), (7.0, real.atom_info(33)));
    assert_eq!(union.atom_info(union.atom_count()), None);
}

/// One of each kind, all just large enough to stay matrix-free.
fn structured<T: Scalar>(rows: usize, window: usize, rng: &mut Generator) -> Vec<Dictionary<T>> {
    let atoms = 66_000 / rows + window;
    let dct = Dictionary::dct(rows, atoms).unwrap();
    let gabor = Dictionary::gabor(rows, window, (window * rows / atoms).clamp(1, window / 2)).unwrap();
    let dense = Dictionary::new(gaussian::<T>(rows, 9, rng) * scalar::<T>(1e8)).unwrap();
    let union = Dictionary::union(&[Dictionary::identity(rows).unwrap(), gabor.clone(), dense]).unwrap();
    vec![dct, gabor, union]
}

/// ⟨y, Ax⟩ = ⟨Aᴴy, x⟩, with both sides by transforms, and both equal to the written-out matrix's.
fn adjoint_identity<T: Scalar>(dict: &Dictionary<T>, rng: &mut Generator) {
    assert!(format!("{dict:?}").contains("matrix_free: true"), "{dict:?}");
    let (a, y) = (wide_matrix(&dict.to_matrix()), gaussian::<T>(dict.signal_len(), 1, rng));
    let fit = Bmp::default().select(dict, y.column(0), Stop::Sparsity(40)).unwrap();
    let (x, y, adjoint) =
        (wide(a.ncols(), fit.to_dense().as_slice()), wide_matrix(&y), dict.correlate(y.column(0)).unwrap());
    let (applied, adjoint) =
        (wide(a.nrows(), fit.reconstruct(dict).unwrap().as_slice()), wide(a.ncols(), adjoint.as_slice()));
    let rounding = 100.0 * eps::<T>() * y.norm();
    assert!((y.dotc(&applied) - adjoint.dotc(&x)).norm() < rounding * y.norm());
    assert!((applied - &a * x).norm() < rounding);
    for ((column, norm), (ours, exact)) in
        a.column_iter().zip(dict.column_norms()).zip(adjoint.iter().zip(&a.ad_mul(&y)))
    {
        assert!(
            (ours - exact).norm() <= rounding * norm.max(1.0)
                && (column.norm() - norm).abs() <= 100.0 * eps::<T>() * norm
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Default::default() })]

    #[test]
    fn adjoints_are_adjoints(rows in 150..420_usize, window in 6..70_usize, seed in 0..1000_u64) {
        let rng = &mut rng(seed);
        structured::<f64>(rows, window, rng).iter().for_each(|dict| adjoint_identity(dict, rng));
        structured::<Complex<f32>>(rows, window, rng).iter().for_each(|dict| adjoint_identity(dict, rng));
        adjoint_identity(&Dictionary::<Wide>::dft(rows, 66_000 / rows + window).unwrap(), rng);
        adjoint_identity(&Dictionary::<Wide>::dct_2d((rows / 10, 19), (31, 30 + window / 10)).unwrap(), rng);
    }
}

fn matches_its_twin<T: Scalar>(dict: &Dictionary<T>, selectors: Vec<Box<dyn BasisSelector>>, rng: &mut Generator) {
    let (a, rows) = (dict.to_matrix(), dict.signal_len());
    let unit = dict.unit_norm_atoms().unwrap();
    let b = sparse_signals(&unit, 4, 1, rng) + gaussian::<T>(rows, 1, rng) * scalar::<T>(1e-4);
    let (twin, observed) = (Dictionary::new(a).unwrap(), (0..rows).map(|_| rng.random_bool(0.8)).collect::<Vec<_>>());
    for selector in selectors {
        let solve = |dict| {
            let stop = Stop::RelTol(0.01).at_most(12);
            [
                selector.select(dict, b.column(0), stop).unwrap(),
                selector.select_masked(dict, b.column(0), &observed, stop).unwrap(),
            ]
        };
        for (ours, dense) in solve(dict).iter().zip(solve(&twin)) {
            assert_eq!(ours.support(), dense.support(), "{dict:?} {selector:?}");
            assert!((ours.residual_norm() / dense.residual_norm() - 1.0).abs() < 1e-6, "{dict:?} {selector:?}");
        }
    }
}

#[test]
fn selections_are_those_of_the_dense_twin() {
    let rng = &mut rng(50);
    structured::<f64>(160, 32, rng).iter().for_each(|dict| matches_its_twin(dict, all_selectors(), rng));
    structured::<Wide>(160, 21, rng).iter().for_each(|dict| matches_its_twin(dict, defaults(), rng));
    matches_its_twin(&Dictionary::<Wide>::dft(130, 512).unwrap(), all_selectors(), rng);
    matches_its_twin(&Dictionary::<f64>::dct_2d((17, 18), (30, 32)).unwrap(), defaults(), rng);
}

#[test]
fn focuss_iterates_where_it_cannot_factor() {
    let dict = Dictionary::<Wide>::dft(2048, 8192).unwrap();
    let b = dict.column(500).unwrap() + dict.column(502).unwrap() * Wide::I + dict.column(4000).unwrap();
    assert_ne!(select(&dict, &b, Stop::Sparsity(3)).unwrap().support(), [500, 502, 4000]);
    for selector in [Focuss::basic(), Focuss::default()] {
        assert_eq!(
            selector.select(&dict, &b, Stop::RelTol(1e-9).at_most(3)).unwrap().support(),
            [500, 502, 4000],
            "{selector:?}"
        );
    }
}

#[test]
fn bmp_updates_locally_without_changing_its_picks() {
    let scales = [16, 64, 250].map(|window| Dictionary::<f64>::gabor(900, window, window / 2).unwrap());
    let dict = Dictionary::union(&scales).unwrap();
    let b = gaussian::<f64>(900, 1, &mut rng(51));
    let picks = |dict| Bmp::default().select(dict, b.column(0), Stop::RelTol(0.4)).unwrap().picks().to_vec();
    assert_eq!(picks(&dict), picks(&Dictionary::new(dict.to_matrix()).unwrap()));
}

#[test]
fn a_wrong_adjoint_is_caught() {
    /// Transposes without conjugating.
    struct Transposed(Opaque<Wide>);

    impl Operator<Wide> for Transposed {
        fn shape(&self) -> (usize, usize) {
            self.0.shape()
        }
        fn apply(&self, x: &[Wide], y: &mut [Wide]) {
            self.0.apply(x, y);
        }
        fn adjoint(&self, y: &[Wide], x: &mut [Wide]) {
            x.copy_from_slice(self.0.0.tr_mul(&DVector::from_column_slice(y)).as_slice());
        }
    }

    let a = gaussian::<Wide>(30, 70, &mut rng(52));
    assert_eq!(check_adjoint(&Opaque(a.scale(1e200))), Ok(()));
    assert_eq!(check_adjoint(&Opaque(gaussian::<f32>(300, 700, &mut rng(53)))), Ok(()));
    assert!(matches!(check_adjoint(&Transposed(Opaque(a))), Err(Error::WrongAdjoint { .. })));
}
