//! Following a long call, and ending it early.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};

use crate::Error;

/// A callback that follows a long call and may cancel it.
///
/// It gets an estimate of the share of the work that is done, from 0 to 1: between the blocks of a
/// batch and between the steps of a solve, on whichever thread does the work. Keep it cheap. If it
/// breaks, the call soon returns [`Error::Cancelled`]. Watching changes no result.
///
/// ```
/// use std::ops::ControlFlow;
///
/// use basis_selection::nalgebra::DMatrix;
/// use basis_selection::{BasisSelector, Dictionary, Error, Ormp, Stop, Watch};
///
/// let (dict, signals) = (Dictionary::dct(16, 32)?, DMatrix::from_fn(16, 9000, |t, j| ((t * j) as f64).sin()));
/// let halfway = Watch::new(|done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) });
/// let outcome = Ormp::default().watched(&halfway).select_batch(&dict, &signals, Stop::Sparsity(3));
/// assert_eq!(outcome, Err(Error::Cancelled));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Watch(Arc<dyn Fn(f64) -> ControlFlow<()> + Send + Sync>);

impl Watch {
    /// Wraps the callback.
    pub fn new(callback: impl Fn(f64) -> ControlFlow<()> + Send + Sync + 'static) -> Self {
        Self(Arc::new(callback))
    }

    /// Calls the callback.
    pub(crate) fn tell(&self, done: f64) -> ControlFlow<()> {
        (self.0)(done)
    }
}

impl fmt::Debug for Watch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Watch")
    }
}

/// One call's progress, which its threads share. Without a [`Watch`] it does nothing.
#[derive(Default)]
pub struct Monitor<'a> {
    watch: Option<&'a Watch>,
    /// The call's units of work, such as signals, and how many of them are finished.
    units: usize,
    finished: AtomicUsize,
    /// The bits of the highest share so far. Positive floats are ordered as their bits are.
    done: AtomicU32,
    cancelled: AtomicBool,
}

impl<'a> Monitor<'a> {
    pub fn new(watch: Option<&'a Watch>, units: usize) -> Self {
        Self { watch, units, ..Self::default() }
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.watch.is_some()
    }

    /// Reports that this share of the unit in hand is done.
    #[inline]
    pub fn progress(&self, share: f64) -> Result<(), Error> {
        self.watch.map_or(Ok(()), |watch| self.ask(watch, share))
    }

    /// Reports that this many more units are finished.
    #[inline]
    pub fn finish(&self, units: usize) -> Result<(), Error> {
        self.watch.map_or(Ok(()), |watch| {
            self.finished.fetch_add(units, Relaxed);
            self.ask(watch, 0.0)
        })
    }

    fn ask(&self, watch: &Watch, share: f64) -> Result<(), Error> {
        let share = if share > 0.0 { share.min(1.0) } else { 0.0 };
        let done = ((self.finished.load(Relaxed) as f64 + share) / self.units.max(1) as f64).min(1.0) as f32;
        let done = f32::from_bits(self.done.fetch_max(done.to_bits(), Relaxed)).max(done);
        if self.cancelled.load(Relaxed) || watch.tell(done.into()).is_break() {
            self.cancelled.store(true, Relaxed);
            return Err(Error::Cancelled);
        }
        Ok(())
    }
}
