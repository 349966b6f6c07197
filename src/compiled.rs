//! The generic code, compiled here once for each scalar type.
//!
//! The public functions are generic, so each user's crate would otherwise compile all of it again on
//! every build, and unoptimized in a debug build. Each part lists its entry points in a trait whose
//! methods all have defaults, and the public functions reach those through [`Compiled`].

use std::cell::Cell;

use num_complex::Complex;

use crate::Scalar;
use crate::continuous::Continuous;
use crate::dictionary::Dictionaries;
use crate::engine::{Engine, Workspace};
use crate::lasso::Paths;
use crate::learn::Learning;
use crate::selector::{Method, Solves};

/// Ties a scalar type to its compiled code.
pub(crate) trait Compiled: Sized {
    fn engine() -> &'static dyn Engine<Self>
    where
        Self: Scalar;

    fn dictionaries() -> &'static dyn Dictionaries<Self>
    where
        Self: Scalar;

    fn learning() -> &'static dyn Learning<Self>
    where
        Self: Scalar;

    fn continuous() -> &'static dyn Continuous<Self>
    where
        Self: Scalar;

    fn lasso() -> &'static dyn Paths<Self>
    where
        Self: Scalar;

    /// A selector's code for this scalar type.
    fn solver(method: &dyn Method) -> &dyn Solves<Self>
    where
        Self: Scalar;

    /// Exchanges the workspace that this thread keeps between calls.
    fn swap_workspace(workspace: Option<Box<Workspace<Self>>>) -> Option<Box<Workspace<Self>>>
    where
        Self: Scalar;
}

macro_rules! entry_points {
    ($($name:ident: $part:ident),*) => {$(
        #[inline(never)]
        fn $name() -> &'static dyn $part<Self> {
            &()
        }
    )*};
}

macro_rules! compile {
    ($($scalar:ty),*) => {$(
        impl Compiled for $scalar {
            entry_points!(engine: Engine, dictionaries: Dictionaries, learning: Learning);
            entry_points!(continuous: Continuous, lasso: Paths);

            #[inline]
            fn solver(method: &dyn Method) -> &dyn Solves<Self> {
                method
            }

            fn swap_workspace(workspace: Option<Box<Workspace<Self>>>) -> Option<Box<Workspace<Self>>> {
                thread_local!(static KEPT: Cell<Option<Box<Workspace<$scalar>>>> = const { Cell::new(None) });
                KEPT.try_with(|kept| kept.replace(workspace)).ok().flatten()
            }
        }
    )*};
}
compile!(f32, f64, Complex<f32>, Complex<f64>);
