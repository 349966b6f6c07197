//! Calls that run without the GIL, and still answer Ctrl-C and report their progress.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock, mpsc};
use std::time::{Duration, Instant};

use basis_selection::{Error, Watch};
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use rayon::ThreadPool;

/// How often a long call goes back to Python.
const PAUSE: Duration = Duration::from_millis(50);

pub fn raise(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

/// The first exception that Python code raised while the crate was calling it.
#[derive(Default)]
pub struct Failure {
    raised: AtomicBool,
    error: Mutex<Option<PyErr>>,
}

impl Failure {
    /// Runs `call` with the GIL, unless an earlier one has failed. True if all is well.
    pub fn attempt(&self, call: impl FnOnce(Python) -> PyResult<()>) -> bool {
        if !self.raised.load(Relaxed)
            && let Err(error) = Python::attach(call)
        {
            *self.error.lock().expect("nothing panics under this lock") = Some(error);
            self.raised.store(true, Relaxed);
        }
        !self.raised.load(Relaxed)
    }

    /// Raises the exception, if there is one, and forgets it.
    pub fn check(&self) -> PyResult<()> {
        let raised = self.raised.swap(false, Relaxed);
        raised.then(|| self.error.lock().expect("nothing panics under this lock").take()).flatten().map_or(Ok(()), Err)
    }
}

#[derive(Default)]
struct Supervisor {
    progress: Option<Py<PyAny>>,
    failure: Failure,
    /// The bits of the share that is done.
    done: AtomicU64,
    began: OnceLock<Instant>,
    /// How many pauses have passed, as of the last visit.
    pauses: AtomicU64,
}

impl Supervisor {
    /// Lets Python handle its signals, which it does only on its main thread.
    fn visit(&self) {
        self.failure.attempt(|py| {
            py.check_signals()?;
            let done = f64::from_bits(self.done.load(Relaxed));
            self.progress.iter().try_for_each(|progress| progress.call1(py, (done,)).map(drop))
        });
    }

    fn is_due(&self) -> bool {
        let pauses = (self.began.get_or_init(Instant::now).elapsed().as_millis() / PAUSE.as_millis()) as u64;
        self.pauses.swap(pauses, Relaxed) != pauses
    }

    /// A watch that notes the progress, and `visits` Python itself if it runs on the caller's thread.
    fn watch(self: &Arc<Self>, visits: bool) -> Watch {
        let this = self.clone();
        Watch::new(move |done| {
            this.done.store(done.to_bits(), Relaxed);
            if visits && this.is_due() {
                this.visit();
            }
            if this.failure.raised.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    }

    fn finish<R>(&self, outcome: Result<R, Error>) -> PyResult<R> {
        if outcome.is_ok() && self.progress.is_some() {
            self.done.store(1_f64.to_bits(), Relaxed);
            self.visit();
        }
        self.failure.check()?;
        outcome.map_err(raise)
    }
}

/// Runs a call that uses no other thread.
pub fn inline<R: Send>(
    py: Python,
    progress: Option<Py<PyAny>>,
    call: impl FnOnce(&Watch) -> Result<R, Error> + Send,
) -> PyResult<R> {
    let supervisor = Arc::new(Supervisor { progress, ..Supervisor::default() });
    supervisor.finish(py.detach(|| call(&supervisor.watch(true))))
}

/// Runs a call on this many `threads`, or on one per core, while the caller's thread supervises.
pub fn pooled<R: Send>(
    py: Python,
    threads: Option<usize>,
    progress: Option<Py<PyAny>>,
    call: impl FnOnce(&Watch) -> Result<R, Error> + Send,
) -> PyResult<R> {
    let (supervisor, pool) = (Arc::new(Supervisor { progress, ..Supervisor::default() }), pool(py, threads)?);
    let (watch, mut outcome) = (supervisor.watch(false), Err(Error::Cancelled));
    py.detach(|| {
        pool.in_place_scope(|scope| {
            let (running, ended) = mpsc::channel::<()>();
            scope.spawn(|_| (outcome, _) = (call(&watch), { running }));
            while ended.recv_timeout(PAUSE) == Err(mpsc::RecvTimeoutError::Timeout) {
                supervisor.visit();
            }
        });
    });
    supervisor.finish(outcome)
}

/// Threads do not survive `fork`, so each process has pools of its own and rayon's global one is never
/// used. The GIL keeps a fork from happening while the lock is held.
fn pool(_gil: Python, threads: Option<usize>) -> PyResult<Arc<ThreadPool>> {
    type Pools = HashMap<(u32, Option<usize>), Arc<ThreadPool>>;
    static POOLS: Mutex<Option<Pools>> = Mutex::new(None);
    if let Some(threads) = threads.filter(|threads| !(1..=4096).contains(threads)) {
        return Err(PyValueError::new_err(format!("threads must be from 1 to 4,096, but it is {threads}")));
    }
    let (mut pools, key) = (POOLS.lock().expect("nothing panics under this lock"), (std::process::id(), threads));
    let pools = pools.get_or_insert_default();
    if let Some(pool) = pools.get(&key) {
        return Ok(pool.clone());
    }
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build();
    let pool = Arc::new(pool.map_err(|error| PyRuntimeError::new_err(error.to_string()))?);
    Ok(pools.entry(key).or_insert(pool).clone())
}
