//! The saved state of a run or a stream, and how its numbers are stored.

use std::fmt;
use std::marker::PhantomData;

use super::flow::Flow;
use super::passes::Passes;
use crate::error::require;
use crate::{Error, Scalar};

/// The whole state of a [`LearningRun`](crate::LearningRun) or a [`LearningStream`](crate::LearningStream).
///
/// With the `serde` feature it can be stored in any format. It holds plain numbers and a version, and
/// neither the learner's settings nor a run's signals. Resumed by the same learner, it goes on to the
/// same bits as if it had never stopped, provided that the format keeps every bit of a float: `serde_json`
/// needs its `float_roundtrip` feature for that. See `docs/checkpoints.md` for the fields.
///
/// ```
/// # #[cfg(feature = "serde")] {
/// use basis_selection::nalgebra::DMatrix;
/// use basis_selection::{DictionaryLearner, Stop};
///
/// let signals = DMatrix::from_fn(8, 500, |t, j| (0.01 * (t * j) as f64).cos());
/// let learner = DictionaryLearner::new(12, Stop::Sparsity(2));
/// let mut run = learner.begin(&signals, None)?;
/// run.pass(&signals)?;
///
/// let saved = serde_json::to_string(&run.checkpoint())?;
/// let mut resumed = learner.resume(serde_json::from_str(&saved)?)?;
/// assert_eq!(resumed.pass(&signals)?, run.pass(&signals)?);
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Checkpoint<T: Scalar> {
    format: Format<T>,
    pub(super) state: State<T>,
}

#[derive(Clone)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(bound = "", rename_all = "lowercase")
)]
pub enum State<T: Scalar> {
    Run(Passes<T>),
    Stream { start: Option<Start<T>>, flow: Flow<T> },
}

/// The atoms that a stream was given, as packed columns.
#[derive(Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Start<T: Scalar> {
    pub rows: usize,
    #[cfg_attr(feature = "serde", serde(with = "numbers"))]
    pub entries: Vec<T>,
}

impl<T: Scalar> Checkpoint<T> {
    pub(super) fn new(state: State<T>) -> Self {
        Self { format: Format::default(), state }
    }
}

impl<T: Scalar> fmt::Debug for Checkpoint<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let of = if matches!(self.state, State::Run(_)) { "a run" } else { "a stream" };
        f.debug_struct("Checkpoint").field("format", &self.format).field("of", &of).finish_non_exhaustive()
    }
}

/// Refuses what was stored unless each of its named parts is sound.
pub fn require_sound<const N: usize>(what: &'static str, parts: [(&str, bool); N]) -> Result<(), Error> {
    parts
        .into_iter()
        .try_for_each(|(part, sound)| require(sound, what, format_args!("damaged in its {part}"), "intact"))
}

/// The version and the scalar type. It is stored first, so that nothing else is read if it is wrong.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Format<T>(PhantomData<T>);

#[cfg(feature = "serde")]
mod format {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use super::Format;
    use crate::Scalar;

    const VERSION: u32 = 1;

    #[derive(Serialize, Deserialize)]
    struct Stored {
        version: u32,
        scalar: String,
    }

    fn name<T: Scalar>() -> String {
        format!("{}f{}", if T::COMPLEX { "complex " } else { "" }, 8 * size_of::<T::Part>())
    }

    impl<T: Scalar> Serialize for Format<T> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            Stored { version: VERSION, scalar: name::<T>() }.serialize(serializer)
        }
    }

    impl<'de, T: Scalar> Deserialize<'de> for Format<T> {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            match Stored::deserialize(deserializer)? {
                Stored { version: VERSION, scalar } if scalar == name::<T>() => Ok(Self::default()),
                Stored { version: VERSION, scalar } => {
                    Err(Error::custom(format!("the stored scalars are {scalar}, not {}", name::<T>())))
                }
                Stored { version, .. } => Err(Error::custom(format!(
                    "the stored format is of version {version}, but this release reads only version {VERSION}"
                ))),
            }
        }
    }
}

/// Scalars as one list of floats, with real and imaginary parts in turn.
#[cfg(feature = "serde")]
pub mod numbers {
    use bytemuck::{cast_slice, try_cast_slice};
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::Scalar;

    pub fn serialize<T: Scalar, S: Serializer>(numbers: &[T], serializer: S) -> Result<S::Ok, S::Error> {
        match size_of::<T::Part>() {
            4 => cast_slice::<T, f32>(numbers).serialize(serializer),
            _ => cast_slice::<T, f64>(numbers).serialize(serializer),
        }
    }

    pub fn deserialize<'de, T: Scalar, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
        let numbers = match size_of::<T::Part>() {
            4 => try_cast_slice(&Vec::<f32>::deserialize(deserializer)?).map(<[T]>::to_vec),
            _ => try_cast_slice(&Vec::<f64>::deserialize(deserializer)?).map(<[T]>::to_vec),
        };
        numbers.map_err(|_| Error::custom("a complex number lacks its imaginary part"))
    }
}
