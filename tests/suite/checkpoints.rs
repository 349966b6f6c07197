//! A run or a stream that is saved and resumed goes on as if it had not been.

use serde_json::{Value, from_str, from_value, json, to_string, to_value};

use crate::common::planted::Setting;
use crate::common::*;

for_all_scalars!(a_resumed_run_gives_the_same_bits);

const SETTING: Setting = Setting { rows: 8, atoms: 10, sparsity: 2..=2, signals: 700, snr_db: 20.0 };

fn learner() -> DictionaryLearner {
    DictionaryLearner::new(10, Stop::Sparsity(2)).max_passes(12).seed(3)
}

fn reloaded<T: Scalar>(checkpoint: Checkpoint<T>) -> Checkpoint<T> {
    from_str(&to_string(&checkpoint).unwrap()).unwrap()
}

fn a_resumed_run_gives_the_same_bits<T: Scalar>() {
    let all = SETTING.draw::<T>(30).1.add_scalar(scalar(0.5));
    let (signals, held_out) = (all.columns(0, 650), all.columns(650, 50));
    for learner in [learner(), learner().focuss(Lp(0.5)).max_passes(4)] {
        let mut run = learner.begin(&signals, None).unwrap();
        run.validate(&held_out).unwrap();
        while run.end().is_none() {
            run = learner.resume(reloaded(run.checkpoint())).unwrap();
            run.pass(&signals).unwrap();
            run.validate(&held_out).unwrap();
        }
        let (resumed, whole) = (run.finish(&signals).unwrap(), learner.fit_validated(&signals, &held_out).unwrap());
        assert_eq!((resumed.history(), resumed.end()), (whole.history(), whole.end()));
        assert_eq!(resumed.dictionary().to_matrix(), whole.dictionary().to_matrix());
    }
}

#[test]
fn a_resumed_stream_gives_the_same_bits_from_a_state_of_bounded_size() {
    let (start, learner) = (Dictionary::dct(8, 10).unwrap(), learner().max_passes(2));
    for mut whole in [learner.stream(), learner.stream_from(&start)] {
        let (mut resumed, mut sizes) = (whole.clone(), Vec::new());
        for batch in 0..6 {
            resumed = learner.resume_stream(reloaded(resumed.checkpoint().unwrap())).unwrap();
            let signals = Setting { signals: 3333, ..SETTING }.draw::<f64>(batch / 2).1;
            whole.feed(&signals).and(resumed.feed(&signals)).unwrap();
            sizes.push(to_string(&whole.checkpoint().unwrap()).unwrap().len() as f64);
        }
        assert_eq!(resumed.dictionary().unwrap().to_matrix(), whole.dictionary().unwrap().to_matrix());
        assert!(sizes[5] < 1.05 * sizes[2], "{sizes:?}");
    }
}

#[test]
fn statistics_travel_in_a_size_that_does_not_grow() {
    let signals = Setting { signals: 20_000, ..SETTING }.draw::<f64>(31).1;
    let run = learner().begin(&signals, None).unwrap();
    let [few, many] = [1000, 20_000].map(|len| run.statistics(&signals.columns(0, len)).unwrap());
    let (short, long) = (to_string(&few).unwrap(), to_string(&many).unwrap());
    assert_eq!(from_str::<Statistics<f64>>(&long).unwrap(), many);
    assert!((long.len() as f64) < 1.05 * short.len() as f64);
}

/// The signals of the stored run, which are the same on every machine.
fn ramps() -> DMatrix<f64> {
    let atoms = dmatrix![1.0, 0.0, 1.0, -2.0; 0.0, 1.0, 2.0, 1.0; 1.0, 1.0, 0.0, 2.0];
    DMatrix::from_fn(3, 120, |t, j| {
        atoms[(t, j % 4)] * (1 + j % 7) as f64 + ((7 * j + 5 * t * j + t) % 11) as f64 / 100.0
    })
}

const VERSION_1: &str = include_str!("../data/checkpoint-1.json");

fn stored_learner() -> DictionaryLearner {
    DictionaryLearner::new(4, Stop::Sparsity(1)).max_passes(20)
}

/// Every later release must pass this, with the file as it is.
#[test]
fn a_file_of_version_1_resumes() {
    let mut run = stored_learner().resume::<f64>(from_str(VERSION_1).unwrap()).unwrap();
    let stored: Value = from_str(VERSION_1).unwrap();
    assert_eq!(
        json!(run.dictionary().unwrap().to_matrix().as_slice()),
        stored["state"]["run"]["trainer"]["atoms"]["entries"]
    );
    assert_eq!(run.history().len(), 2);
    while run.end().is_none() {
        run.pass(&ramps()).unwrap();
    }
    assert!(run.history().last().unwrap().objective < 1e-4 && run.end() == Some(LearningEnd::Converged));
}

fn load(stored: Value) -> Result<LearningRun<f64>, String> {
    let checkpoint = from_value(stored).map_err(|error| error.to_string())?;
    stored_learner().resume(checkpoint).map_err(|error| error.to_string())
}

#[test]
fn a_newer_or_damaged_checkpoint_is_named_as_such() {
    for (place, value, complaint) in [
        ("/format/version", json!(2), "version 2, but this release reads only version 1"),
        ("/format/scalar", json!("f32"), "scalars are f32, not f64"),
        ("/state/run/trainer/atoms/entries/4", json!(3.5), "damaged in its atoms"),
        ("/state/run/trainer/atoms/rows", json!(0), "damaged in its atoms"),
        ("/state/run/trainer/usual", json!([0.5]), "damaged in its shares"),
        ("/state/run/trainer/schedule/rounds_per_pass", json!(0), "damaged in its schedule"),
        ("/state/run/history/1/pass", json!(7), "damaged in its history"),
    ] {
        let mut stored: Value = from_str(VERSION_1).unwrap();
        *stored.pointer_mut(place).unwrap() = value;
        let message = load(stored).unwrap_err();
        assert!(message.contains(complaint), "{message}");
    }
    assert!(from_str::<Checkpoint<f64>>(&VERSION_1[..VERSION_1.len() / 2]).is_err());
    let checkpoint: Checkpoint<f64> = from_str(VERSION_1).unwrap();
    assert!(learner().resume(checkpoint.clone()).unwrap_err().to_string().contains("3×4"));
    assert!(stored_learner().non_negative().resume(checkpoint.clone()).is_err());
    assert!(stored_learner().resume_stream(checkpoint).unwrap_err().to_string().contains("use `resume`"));
}

/// Every way to replace one number of a document, or to shorten one list.
fn damaged(whole: &Value) -> Vec<Value> {
    let put = |place: &dyn Fn(&mut Value) -> &mut Value, part: &Value| {
        let with = |damage| {
            let mut copy = whole.clone();
            *place(&mut copy) = damage;
            copy
        };
        damaged(part).into_iter().map(with).collect::<Vec<_>>()
    };
    match whole {
        Value::Number(_) => vec![json!(0), json!(5), json!(-1.0), json!(1e308), json!(usize::MAX)],
        Value::Array(list) if !list.is_empty() => {
            [put(&|list| &mut list[0], &list[0]), vec![json!(list[1..])]].concat()
        }
        Value::Object(fields) => fields.iter().flat_map(|(name, field)| put(&|all| &mut all[name], field)).collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_damage_leads_to_a_panic_or_to_atoms_that_are_not_of_unit_norm() {
    let (learner, signals) = (stored_learner(), ramps());
    let is_unit = |dict: Dictionary<f64>| dict.column_norms().iter().all(|norm| (norm - 1.0).abs() < 1e-6);
    for mut run in damaged(&from_str(VERSION_1).unwrap()).into_iter().flat_map(load) {
        run.pass(&signals).unwrap();
        assert!(is_unit(run.finish(&signals).unwrap().dictionary().clone()));
    }

    let run = learner.begin(&signals, None).unwrap();
    let intact = run.statistics(&signals).unwrap();
    for statistics in damaged(&to_value(&intact).unwrap()).into_iter().flat_map(from_value::<Statistics<f64>>) {
        let (mut run, mut merged) = (run.clone(), intact.clone());
        if merged.merge(&statistics).is_ok() && run.apply(&merged).is_ok() {
            assert!(is_unit(run.dictionary().unwrap()));
        }
    }

    let mut stream = learner.stream_from(&run.dictionary().unwrap());
    (0..3).for_each(|_| stream.feed(&signals).unwrap());
    let checkpoints = damaged(&to_value(stream.checkpoint().unwrap()).unwrap()).into_iter().flat_map(from_value);
    for mut stream in checkpoints.flat_map(|checkpoint| learner.resume_stream::<f64>(checkpoint)) {
        (0..2).for_each(|_| stream.feed(&signals).unwrap());
        assert!(is_unit(stream.dictionary().unwrap()));
    }
}
