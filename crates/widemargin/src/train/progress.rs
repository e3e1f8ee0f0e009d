//! Reports the progress of many tasks to one observer, and shares its cancellation among them.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use widemargin_core::{Observer, Progress};

pub(crate) struct SharedProgress<'a> {
    tasks: usize,
    observer: Option<&'a Observer<'a>>,
    done: AtomicUsize,
    is_cancelled: AtomicBool,
}

impl<'a> SharedProgress<'a> {
    pub(crate) fn new(tasks: usize, observer: Option<&'a Observer<'a>>) -> Self {
        Self { tasks, observer, done: 0.into(), is_cancelled: false.into() }
    }

    /// Passes one task's progress on to the observer. Cancelling one task cancels them all.
    pub(crate) fn report(&self, progress: &Progress) -> ControlFlow<()> {
        let mut progress = *progress;
        (progress.tasks_done, progress.tasks) = (self.done(), self.tasks);
        let cancels = self.observer.is_some_and(|observe| observe(&progress).is_break());
        if cancels {
            self.is_cancelled.store(true, Relaxed);
        }
        if self.is_cancelled() { Break(()) } else { Continue(()) }
    }

    pub(crate) fn add_done(&self, tasks: usize) {
        self.done.fetch_add(tasks, Relaxed);
    }

    pub(crate) fn done(&self) -> usize {
        self.done.load(Relaxed)
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }
}
