//! Errors name the cause and the place.

use crate::common::*;

#[track_caller]
fn says<V: std::fmt::Debug>(result: Result<V, Error>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

#[test]
fn of_dictionaries() {
    says(Dictionary::new(dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, f64::INFINITY]), &["dictionary", "row 1, column 2"]);
    says(Dictionary::from_operator(Opaque(dmatrix![1.0, f64::NAN])), &["adjoint", "row 1"]);
    says(Dictionary::<f32>::new(DMatrix::zeros(3, 0)), &["3×0"]);
    says(Dictionary::<Wide>::dft(usize::MAX, usize::MAX), &["18446744073709551615 rows", "67108864"]);
    says(Dictionary::<f64>::dct_2d((1 << 40, 1 << 40), (2, 2)), &["limit"]);
    says(Dictionary::<f64>::gabor(100, 16, 0), &["hop", "0"]);
    says(
        Dictionary::<f64>::union(&[Dictionary::identity(2).unwrap(), Dictionary::identity(3).unwrap()]),
        &["3×3", "2×2"],
    );
    says(Dictionary::<Wide>::dft(65_536, 262_144).unwrap().try_to_matrix(), &["274877906944 bytes"]);
}

#[test]
fn of_signals() {
    let (dict, stop) = (Dictionary::new(DMatrix::<f64>::identity(2, 5)).unwrap(), Stop::Sparsity(1));
    let mut signals = DMatrix::repeat(2, 5000, 1.0);
    (signals[(1, 1234)], signals[(0, 4999)]) = (f64::NAN, f64::NAN);
    for selector in all_selectors() {
        says(selector.select(&dict, [f64::NAN, 1.0], stop), &["NaN", "row 0, column 0"]);
        says(selector.select(&dict, [1.0; 3], stop), &["3×1", "2×5"]);
        says(selector.select_batch(&dict, &signals, stop), &["row 1, column 1234"]);
        says(selector.select_masked(&dict, [f64::NAN; 2], &[false, true], stop), &["row 1"]);
        says(selector.select_masked(&dict, [1.0; 2], &[true], stop), &["mask", "1×1", "2×1"]);
        says(selector.select(&dict, [1.0; 2], Stop::Tol(-0.5)), &["tolerance", "-0.5"]);
        says(selector.select(&dict, [1.0; 2], Stop::RelTol(f64::NAN).at_most(1)), &["tolerance", "NaN"]);
    }
    says(Ormp::default().select_joint(&dict, &signals, stop), &["row 1, column 1234"]);
    says(select(&dict, [1.0; 2], stop).unwrap().reconstruct(&Dictionary::identity(2).unwrap()), &["5×1", "2×2"]);
}

#[test]
fn of_selectors() {
    let (dict, b, stop) = (Dictionary::identity(2).unwrap(), [1.0, 2.0], Stop::Tol(0.0));
    says(Focuss::minimizing(Lp(1.5)).select(&dict, b, stop), &["p ", "1.5"]);
    says(RegularizedFocuss::map(Lp(1.0), -2.0).select(&dict, b, stop), &["λ", "-2"]);
    says(Focuss::basic().start([1.0; 3]).select(&dict, b, stop), &["start", "3×1"]);
    says(Focuss::basic().restarts(usize::MAX).select(&dict, b, stop), &["restarts"]);
    says(Bmp::default().select_joint(&dict, &dmatrix![1.0; 2.0], stop), &["BMP", "joint"]);
    says(Mmp::default().non_negative().select(&Dictionary::identity(1).unwrap(), [Wide::I], stop), &["real"]);
}

#[test]
fn of_learning() {
    let learner = |atoms| DictionaryLearner::new(atoms, Stop::Sparsity(1));
    says(learner(2).fit(&DMatrix::<f64>::zeros(3, 0)), &["nothing to learn", "0 signals"]);
    says(learner(2).fit(&DMatrix::<f64>::zeros(3, 7)), &["nothing to learn", "7 signals"]);
    says(learner(2).stream::<f64>().dictionary(), &["nothing to learn"]);
    says(learner(2).fit(&dmatrix![1.0, f64::NAN]), &["row 0, column 1"]);
    says(learner(0).fit(&dmatrix![1.0]), &["number of atoms", "0"]);
    says(DictionaryLearner::new(2, Stop::Sparsity(0)).fit(&dmatrix![1.0]), &["atoms per signal", "0"]);
    says(learner(usize::MAX).fit(&dmatrix![1.0]), &["number of atoms", "65,536"]);
    says(learner(3).fit_from(&dmatrix![1.0; 2.0], &Dictionary::identity(2).unwrap()), &["2×2", "2×3"]);
}
