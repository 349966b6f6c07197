//! Learning, as functions from one stored state to the next. Python keeps a state as the bytes of its
//! checkpoint, which is all that pickling it, or sending it to a worker, takes.

use basis_selection::nalgebra::DMatrix;
use basis_selection::{
    Checkpoint, DictionaryLearner, Error, Learned, LearningData, LearningEnd, LearningRun, Prior, Progress,
    Regularization, Statistics,
};
use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::arrays::{self, Dtype, Number, View, view};
use crate::dictionary::Dictionary;
use crate::selectors::{self, Measure, Selector, StopSettings};
use crate::supervisor::{pooled, raise};

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("plain numbers in a growing vector")
}

fn decode<V: DeserializeOwned>(bytes: &[u8]) -> PyResult<V> {
    postcard::from_bytes(bytes).map_err(|_| PyValueError::new_err("the stored state is damaged, or of a newer version"))
}

/// Signals and their mask.
type Data<'py> = (Bound<'py, PyAny>, Option<PyReadonlyArray2<'py, bool>>);

struct Loaded<'py, T: Number>(PyReadonlyArray2<'py, T>, Option<DMatrix<bool>>);

impl<'py, T: Number> Loaded<'py, T> {
    fn new((signals, mask): Data<'py>) -> PyResult<Self> {
        Ok(Self(signals.extract()?, arrays::mask(mask)?))
    }

    fn borrow(&self) -> PyResult<Viewed<'_, T>> {
        Ok(Viewed(view(&self.0)?, self.1.as_ref()))
    }
}

struct Viewed<'a, T: Number>(View<'a, T>, Option<&'a DMatrix<bool>>);

impl<T: Number> Viewed<'_, T> {
    fn data(&self) -> Result<LearningData<'_, T>, Error> {
        self.1.map_or(Ok((&self.0).into()), |observed| LearningData::masked(&self.0, observed))
    }
}

/// The fields of Python's `Progress`, for each pass.
type History = Vec<(f64, f64, Option<f64>)>;
/// A run's checkpoint, its history, and why it should end.
type Run = (Vec<u8>, History, Option<String>);

fn history(passes: &[Progress]) -> History {
    passes.iter().map(|pass| (pass.objective, pass.atoms_per_signal, pass.held_out)).collect()
}

/// `PassLimit` becomes "pass limit".
fn words(end: LearningEnd) -> String {
    let spaced = format!("{end:?}")
        .chars()
        .flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain([letter]))
        .collect::<String>();
    spaced.trim().to_lowercase()
}

fn saved<T: Number>(run: &LearningRun<T>) -> Run {
    (encode(&run.checkpoint()), history(run.history()), run.end().map(words))
}

#[pyclass(frozen)]
pub struct Learner {
    learner: DictionaryLearner,
    threads: Option<usize>,
}

impl Learner {
    fn run<R: Send>(&self, py: Python, call: impl FnOnce(DictionaryLearner) -> Result<R, Error> + Send) -> PyResult<R> {
        pooled(py, self.threads, None, |watch| call(self.learner.clone().watched(watch)))
    }

    /// Resumes a run, and calls `step` with it and the data.
    fn resumed<T: Number, R: Send>(
        &self,
        state: &[u8],
        data: Data,
        step: impl FnOnce(LearningRun<T>, LearningData<T>) -> Result<R, Error> + Send,
    ) -> PyResult<R> {
        let (py, state, loaded) = (data.0.py(), decode::<Checkpoint<T>>(state)?, Loaded::new(data)?);
        let signals = loaded.borrow()?;
        self.run(py, |learner| step(learner.resume(state)?, signals.data()?))
    }
}

#[pymethods]
impl Learner {
    #[new]
    fn new(settings: &Bound<PyAny>, stop: StopSettings, coder: Option<&Selector>) -> PyResult<Self> {
        let mut learner = DictionaryLearner::new(settings.getattr("atoms")?.extract()?, selectors::stop(stop)?)
            .max_passes(settings.getattr("max_passes")?.extract()?)
            .seed(settings.getattr("seed")?.extract()?);
        if let Some(coder) = coder {
            learner = learner.coder(&coder.0);
        }
        if let Some(measure) = settings.getattr("measure")?.extract::<Option<Measure>>()? {
            learner = learner.focuss(measure.boxed()?);
        }
        if let Some(lambda) = settings.getattr("lam")?.extract()? {
            learner = learner.lambda(lambda);
        }
        if settings.getattr("non_negative")?.is_truthy()? {
            learner = learner.non_negative();
        }
        Ok(Self { learner, threads: settings.getattr("threads")?.extract()? })
    }

    fn begin(&self, py: Python, data: Data, start: Option<&Dictionary>) -> PyResult<Run> {
        with_scalar!(Dtype::of(&data.0)?, T => {
            let (loaded, start) = (Loaded::<T>::new(data)?, start.map(Dictionary::typed).transpose()?);
            let signals = loaded.borrow()?;
            self.run(py, |learner| Ok(saved(&learner.begin(signals.data()?, start)?)))
        })
    }

    /// One pass, or with `held_out` one validation.
    fn advance(&self, state: &[u8], data: Data, held_out: bool) -> PyResult<Run> {
        with_scalar!(Dtype::of(&data.0)?, T => self.resumed::<T, _>(state, data, |mut run, data| {
            if held_out { run.validate(data).map(drop) } else { run.pass(data).map(drop) }?;
            Ok(saved(&run))
        }))
    }

    fn statistics(&self, state: &[u8], data: Data) -> PyResult<Vec<u8>> {
        with_scalar!(Dtype::of(&data.0)?, T => self.resumed::<T, _>(state, data, |run, data| Ok(encode(&run.statistics(data)?))))
    }

    fn apply(&self, py: Python, dtype: Dtype, state: &[u8], statistics: &[u8]) -> PyResult<Run> {
        with_scalar!(dtype, T => {
            let (state, statistics) = (decode::<Checkpoint<T>>(state)?, decode(statistics)?);
            self.run(py, |learner| {
                let mut run = learner.resume(state)?;
                run.apply(&statistics).map(|_| saved(&run))
            })
        })
    }

    fn finish(&self, state: &[u8], data: Data) -> PyResult<(Dictionary, String)> {
        let dtype = Dtype::of(&data.0)?;
        with_scalar!(dtype, T => {
            let learned: Learned<T> = self.resumed(state, data, |run, data| run.finish(data))?;
            Ok((Dictionary::new(dtype, learned.dictionary().clone()), words(learned.end())))
        })
    }

    /// The current atoms of a run, or of a `stream`.
    fn dictionary(&self, py: Python, dtype: Dtype, state: &[u8], stream: bool) -> PyResult<Dictionary> {
        with_scalar!(dtype, T => {
            let state = decode::<Checkpoint<T>>(state)?;
            let atoms = self.run(py, |learner| {
                if stream { learner.resume_stream(state)?.dictionary() } else { learner.resume(state)?.dictionary() }
            });
            Ok(Dictionary::new(dtype, atoms?))
        })
    }

    /// The next state of a stream. Without one, the stream begins, from `start` if that is given.
    fn feed(&self, py: Python, state: Option<&[u8]>, start: Option<&Dictionary>, data: Data) -> PyResult<Vec<u8>> {
        with_scalar!(Dtype::of(&data.0)?, T => {
            let (state, loaded) = (state.map(decode::<Checkpoint<T>>).transpose()?, Loaded::<T>::new(data)?);
            let (Viewed(signals, observed), start) = (loaded.borrow()?, start.map(Dictionary::typed).transpose()?);
            self.run(py, |learner| {
                let fresh = || Ok(start.map_or_else(|| learner.stream(), |start| learner.stream_from(start)));
                let mut stream = state.map_or_else(fresh, |state| learner.resume_stream(state))?;
                match observed {
                    Some(observed) => stream.feed_masked(&signals, observed)?,
                    None => stream.feed(&signals)?,
                }
                Ok(encode(&stream.checkpoint()?))
            })
        })
    }
}

#[pyfunction]
pub fn merge_statistics(dtype: Dtype, first: &[u8], second: &[u8]) -> PyResult<Vec<u8>> {
    with_scalar!(dtype, T => {
        let mut merged: Statistics<T> = decode(first)?;
        merged.merge(&decode(second)?).map_err(raise)?;
        Ok(encode(&merged))
    })
}

#[pyfunction]
pub fn estimate_prior(coefficients: &Bound<PyAny>) -> PyResult<(f64, f64)> {
    let prior = with_scalar!(Dtype::of(coefficients)?, T => {
        Prior::estimate(coefficients.extract::<PyReadonlyArray1<T>>()?.as_slice()?).map_err(raise)?
    });
    Ok((prior.p, prior.scale))
}

#[pyfunction]
pub fn choose_regularization(py: Python, dict: &Dictionary, signals: &Bound<PyAny>) -> PyResult<(f64, f64, f64)> {
    let choice = with_scalar!(dict.dtype, T => {
        let (typed, array) = (dict.typed::<T>()?, signals.extract::<PyReadonlyArray2<T>>()?);
        let signals = view(&array)?;
        dict.explain(pooled(py, None, None, |_| Regularization::choose(typed, &signals)))?
    });
    Ok((choice.p, choice.lambda, choice.prediction_error))
}
