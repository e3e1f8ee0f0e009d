//! Runs work in a rayon pool, while the calling thread releases the GIL and checks for Ctrl-C.
//!
//! Rayon's global pool would hang a forked child, which inherits the pool but none of its threads.
//! So each Python thread caches a pool of its own, and records which process created it.

use std::cell::Cell;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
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

/// `work` gets an observer for a fit, which stops it once a signal handler has raised an exception.
pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&(dyn Fn(&Progress) -> ControlFlow<()> + Sync)) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (pool, is_interrupted) = (take_pool(threads)?, AtomicBool::new(false));
    let observer =
        &|_: &Progress| if is_interrupted.load(Relaxed) { Break(()) } else { Continue(()) };
    let outcome = py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(observer))));
            wait(&receiver).inspect_err(|_| is_interrupted.store(true, Relaxed))
        })
    });
    CACHED_POOL.set(Some(CachedPool { threads, process: process::id(), pool: Some(pool) }));
    outcome?.map_err(to_exception)
}

/// Waits for the work's result, and meanwhile runs Python's signal handlers, which may raise.
fn wait<T>(receiver: &Receiver<T>) -> PyResult<T> {
    loop {
        match receiver.recv_timeout(SIGNAL_CHECK_INTERVAL) {
            Ok(outcome) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => panic!("the work has panicked"),
        }
    }
}
