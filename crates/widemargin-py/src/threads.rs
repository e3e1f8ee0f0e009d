//! Runs work in a rayon pool, while the calling thread releases the GIL and checks for Ctrl-C.
//!
//! Rayon's global pool would hang a forked child, which inherits the pool but none of its threads.
//! So each Python thread caches a pool of its own, and records which process created it.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{mem, process};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use widemargin::{Error, Progress};

use crate::error::to_exception;

const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(50);

thread_local! {
    static CACHED_POOL: Cell<Option<CachedPool>> = const { Cell::new(None) };
}

struct CachedPool {
    /// The number of threads that was requested, where 0 is rayon's default.
    threads: usize,
    process: u32,
    pool: Option<ThreadPool>,
}

impl Drop for CachedPool {
    fn drop(&mut self) {
        if self.process != process::id() {
            // In a forked child, dropping the pool would take locks that the parent may have held.
            mem::forget(self.pool.take());
        }
    }
}

/// The cached pool if it has this size and belongs to this process, and otherwise a new one.
fn take_pool(threads: usize) -> PyResult<ThreadPool> {
    let is_usable = |it: &CachedPool| (it.threads, it.process) == (threads, process::id());
    let pool = CACHED_POOL.take().filter(is_usable).and_then(|mut cached| cached.pool.take());
    let pool = pool.map_or_else(|| ThreadPoolBuilder::new().num_threads(threads).build(), Ok);
    pool.map_err(|error| PyOSError::new_err(error.to_string()))
}

/// What work shares with the thread that waits for it.
#[derive(Default)]
pub struct Watch {
    /// Set once a signal handler, or the function that shows progress, has raised an exception.
    pub is_interrupted: Arc<AtomicBool>,
    latest: Mutex<Option<Progress>>,
}

impl Watch {
    /// The observer of a fit.
    pub fn observe(&self, progress: &Progress) -> ControlFlow<()> {
        if let Ok(mut latest) = self.latest.try_lock() {
            *latest = Some(*progress);
        }
        if self.is_interrupted.load(Relaxed) { Break(()) } else { Continue(()) }
    }

    /// Waits for the work's result. Meanwhile it runs Python's signal handlers, and calls `show`.
    fn wait<T>(&self, receiver: &Receiver<T>, show: Option<&Py<PyAny>>) -> PyResult<T> {
        loop {
            match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
                Ok(outcome) => return Ok(outcome),
                Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
                Err(RecvTimeoutError::Disconnected) => panic!("the work has panicked"),
            }
            let latest = self.latest.lock().ok().and_then(|latest| *latest);
            if let Some((show, Progress { tasks, tasks_done, convergence, violation, .. })) =
                show.zip(latest)
            {
                let share = if tasks == 1 {
                    convergence.unwrap_or(0.0)
                } else {
                    tasks_done as f64 / tasks as f64
                };
                Python::attach(|py| show.call1(py, (share, violation)).map(drop))?;
            }
        }
    }
}

/// `show` is called now and then with the share that is done, and the KKT violation if that is known.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    show: Option<&Py<PyAny>>,
    work: impl FnOnce(&Watch) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (pool, watch) = (take_pool(threads)?, &Watch::default());
    let outcome = py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(watch))));
            watch.wait(&receiver, show).inspect_err(|_| watch.is_interrupted.store(true, Relaxed))
        })
    });
    CACHED_POOL.set(Some(CachedPool { threads, process: process::id(), pool: Some(pool) }));
    outcome?.map_err(to_exception)
}
