//! The generic code, compiled here once for each scalar type.
//!
//! The public functions are generic, so each user's crate would otherwise compile all of it again on
//! every build, and unoptimized in a debug build.

use std::cell::Cell;
use std::sync::Arc;

use nalgebra::DMatrix;
use num_complex::Complex;

use crate::dictionary::{Recipe, Store, check_finite};
use crate::engine::{self, Job, Workspace};
use crate::fit::Fit;
use crate::learn::{self, Watcher};
use crate::signal::Signals;
use crate::{Codes, Dictionary, DictionaryLearner, Error, Learned, LearningStream, Operator, Scalar, codes};

/// The entry points for one scalar type.
pub trait Engine<T: Scalar> {
    fn store_matrix(&self, matrix: DMatrix<T>) -> Result<Store<T>, Error> {
        Store::from_matrix(matrix)
    }

    fn store_operator(&self, operator: Arc<dyn Operator<T>>) -> Result<Store<T>, Error> {
        check_finite(&*operator)?;
        Store::from_operator(operator)
    }

    fn store_recipe(&self, recipe: Recipe<T>) -> Result<Store<T>, Error> {
        recipe.build()
    }

    fn one(&self, job: &Job<T>, signal: &[T], observed: Option<&[bool]>) -> Result<Fit<T>, Error> {
        engine::one(job, signal, observed)
    }

    fn joint(&self, job: &Job<T>, signals: Signals<T>) -> Result<Fit<T>, Error> {
        engine::joint(job, signals)
    }

    fn batch(&self, job: &Job<T>, signals: Signals<T>, observed: Option<&DMatrix<bool>>) -> Result<Codes<T>, Error> {
        engine::batch(job, signals, observed)
    }

    fn reconstruct(&self, codes: &Codes<T>, dict: &Dictionary<T>) -> DMatrix<T> {
        codes::reconstruct(codes, dict)
    }

    fn learn(
        &self,
        learner: &DictionaryLearner,
        signals: Signals<T>,
        start: Option<&Dictionary<T>>,
        watcher: Watcher,
    ) -> Result<Learned<T>, Error> {
        learn::fit(learner, signals, start, watcher)
    }

    fn feed(&self, stream: &mut LearningStream<T>, signals: Signals<T>) -> Result<(), Error> {
        stream.absorb(signals)
    }

    fn snapshot(&self, stream: &LearningStream<T>) -> Result<Dictionary<T>, Error> {
        stream.snapshot()
    }
}

impl<T: Scalar> Engine<T> for () {}

/// Ties a scalar type to its compiled code.
pub trait Compiled: Sized {
    /// The entry points.
    fn engine() -> &'static dyn Engine<Self>
    where
        Self: Scalar;

    /// Exchanges the workspace that this thread keeps between calls.
    fn swap_workspace(workspace: Option<Box<Workspace<Self>>>) -> Option<Box<Workspace<Self>>>
    where
        Self: Scalar;
}

macro_rules! compile {
    ($($scalar:ty),*) => {$(
        impl Compiled for $scalar {
            #[inline(never)]
            fn engine() -> &'static dyn Engine<Self> {
                &()
            }

            fn swap_workspace(workspace: Option<Box<Workspace<Self>>>) -> Option<Box<Workspace<Self>>> {
                thread_local!(static KEPT: Cell<Option<Box<Workspace<$scalar>>>> = const { Cell::new(None) });
                KEPT.try_with(|kept| kept.replace(workspace)).ok().flatten()
            }
        }
    )*};
}
compile!(f32, f64, Complex<f32>, Complex<f64>);
