//! Same call, same bits: on any number of threads, and whatever came before.

use rayon::prelude::*;

use crate::common::planted::Setting;
use crate::common::*;

for_all_scalars!(a_table_filled_by_other_calls_gives_the_same_bits);

fn on_threads<R: Send>(threads: usize, work: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

#[test]
fn many_threads_share_a_dictionary_while_its_tables_are_built() {
    let mut rng = rng(70);
    let (a, signals) = (gaussian::<f64>(64, 900, &mut rng), gaussian::<f64>(64, 500, &mut rng));
    let work = |dict: &Dictionary<f64>| {
        let (selector, stop) = (Ormp::default(), Stop::Sparsity(12));
        let batch = selector.select_batch(dict, &signals, stop).unwrap();
        (
            batch,
            select(dict, signals.column(0), stop).unwrap(),
            selector.select_joint(dict, &signals.columns(0, 3), stop).unwrap(),
        )
    };
    let expected = on_threads(1, || work(&Dictionary::new(a.clone()).unwrap()));
    for threads in [2, 3, 8, 16] {
        let dict = Dictionary::new(a.clone()).unwrap();
        on_threads(threads, || (0..12).into_par_iter().for_each(|_| assert!(work(&dict) == expected)));
        let dict = Dictionary::new(a.clone()).unwrap();
        std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(|| assert!(work(&dict) == expected))));
    }
}

#[test]
fn earlier_calls_leave_no_trace() {
    let mut rng = rng(71);
    let problems: Vec<_> = [(20, 30), (9, 70), (48, 1100), (33, 31), (21, 30)]
        .map(|(rows, atoms)| (gaussian::<f32>(rows, atoms, &mut rng), gaussian::<f32>(rows, 3, &mut rng)))
        .into();
    let solve = |selector: &dyn BasisSelector, dict: &Dictionary<f32>, signals: &DMatrix<f32>| {
        let observed: Vec<bool> = (0..signals.nrows()).map(|row| row % 4 != 1).collect();
        let masked = (&selector).select_masked(dict, signals.column(1), &observed, Stop::Sparsity(4)).unwrap();
        (masked, (&selector).select_batch(dict, signals, Stop::RelTol(0.5)).unwrap())
    };
    let used: Vec<_> = problems.iter().map(|(a, _)| Dictionary::new(a.clone()).unwrap()).collect();
    for selector in all_selectors() {
        for ((a, signals), dict) in problems.iter().zip(&used) {
            Ormp::default().select_batch(dict, &gaussian::<f32>(a.nrows(), 600, &mut rng), Stop::Sparsity(8)).unwrap();
            let fresh = on_threads(1, || solve(&selector, &Dictionary::new(a.clone()).unwrap(), signals));
            assert!(solve(&selector, dict, signals) == fresh, "{selector:?} {:?}", a.shape());
        }
    }
}

/// Columns of the Gram table are computed alone or in company, by whichever call needs them first.
fn a_table_filled_by_other_calls_gives_the_same_bits<T: Scalar>() {
    let mut rng = rng(73);
    for (rows, atoms) in [(7, 200), (15, 240), (45, 300), (101, 403), (300, 7)] {
        let (a, signals) = (gaussian::<T>(rows, atoms, &mut rng), gaussian::<T>(rows, 40, &mut rng));
        let (shared, stop) = (Dictionary::new(a.clone()).unwrap(), Stop::Sparsity(5));
        for count in [9, 3, 2, 5, 10] {
            Ormp::default().select_batch(&shared, &signals.columns(3 * count - 6, count), stop).unwrap();
        }
        for b in signals.column_iter() {
            assert_eq!(
                select(&shared, b, stop),
                select(&Dictionary::new(a.clone()).unwrap(), b, stop),
                "{rows}×{atoms}"
            );
        }
    }
}

#[test]
fn learning_is_the_same_on_any_number_of_threads() {
    let signals = Setting { rows: 12, atoms: 20, sparsity: 2..=3, signals: 2500, snr_db: 20.0 }.draw::<f32>(72).1;
    let learner = DictionaryLearner::new(20, Stop::Sparsity(3)).max_passes(6);
    for learner in [learner.clone(), learner.focuss(Lp(0.5))] {
        let learn = |seed, threads| {
            on_threads(threads, || learner.clone().seed(seed).fit(&signals).unwrap().dictionary().to_matrix())
        };
        assert_eq!(learn(5, 1), learn(5, 3));
        assert_ne!(learn(5, 1), learn(6, 1));
    }
}
