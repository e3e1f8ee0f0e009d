//! Runs work in a rayon pool, while the calling thread lets go of the GIL and listens for Ctrl-C.
//!
//! Rayon's global pool would hang a forked child, which has the pool but none of its threads. So each
//! Python thread keeps a pool of its own, and knows which process made it.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{mem, process};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use widemargin::{Error, Progress};

use crate::error::raise;

const BETWEEN_SIGNALS: Duration = Duration::from_millis(50);

thread_local! {
    static KEPT: Cell<Option<Kept>> = const { Cell::new(None) };
}

struct Kept {
    /// As it was asked for, where 0 is rayon's default.
    threads: usize,
    process: u32,
    pool: Option<ThreadPool>,
}

impl Drop for Kept {
    fn drop(&mut self) {
        if self.process != process::id() {
            // Ending it would take locks that the parent's threads may have held.
            mem::forget(self.pool.take());
        }
    }
}

fn take_pool(threads: usize) -> PyResult<ThreadPool> {
    let kept = KEPT.take().filter(|kept| (kept.threads, kept.process) == (threads, process::id()));
    kept.and_then(|mut kept| kept.pool.take()).map_or_else(
        || {
            let pool = ThreadPoolBuilder::new().num_threads(threads).build();
            pool.map_err(|error| PyOSError::new_err(error.to_string()))
        },
        Ok,
    )
}

/// Lets a fit hear that a signal handler has raised an exception.
#[derive(Default)]
pub struct Interrupt(AtomicBool);

impl Interrupt {
    pub fn observer(&self) -> impl Fn(&Progress) -> ControlFlow<()> + Sync {
        |_| if self.0.load(Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

pub fn run<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Interrupt) -> Result<T, Error> + Send,
) -> PyResult<T> {
    let (pool, interrupt) = (take_pool(threads)?, &Interrupt::default());
    let outcome = py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(interrupt))));
            wait(&receiver).inspect_err(|_| interrupt.0.store(true, Relaxed))
        })
    });
    KEPT.set(Some(Kept { threads, process: process::id(), pool: Some(pool) }));
    outcome?.map_err(raise)
}

fn wait<T>(receiver: &Receiver<T>) -> PyResult<T> {
    loop {
        match receiver.recv_timeout(BETWEEN_SIGNALS) {
            Ok(outcome) => return Ok(outcome),
            Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())?,
            Err(RecvTimeoutError::Disconnected) => panic!("the work has panicked"),
        }
    }
}
