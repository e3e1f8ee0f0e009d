//! Limits, progress, and the decision that more work would not help.

use widemargin_core::{Control, Progress, Stop};

/// The stored values that may be read between two looks at the limits: some milliseconds' worth.
pub(crate) const WORK_PER_POLL: usize = 1 << 22;

pub(crate) struct Monitor<'a> {
    control: Control<'a>,
    pub(crate) progress: Progress,
}

impl<'a> Monitor<'a> {
    pub(crate) fn new(control: Control<'a>) -> Self {
        Self { control, progress: Progress::default() }
    }

    pub(crate) fn poll(&self) -> Result<(), Stop> {
        self.control.poll(&self.progress)
    }

    /// Starts an iteration, if the limits allow one.
    pub(crate) fn next_iteration(&mut self) -> Result<(), Stop> {
        self.poll()?;
        if self.control.iterations_left(self.progress.iterations) == 0 {
            return Err(Stop::IterationLimit);
        }
        self.progress.iterations += 1;
        Ok(())
    }
}

/// Calls a stall when a distance from the goal takes too long to halve. It counts work and never
/// looks at a clock, so that its verdict is the same on every machine.
#[derive(Clone, Copy)]
pub(crate) struct Watchdog {
    patience: f64,
    idle: f64,
    best: f64,
}

impl Watchdog {
    pub(crate) fn new(patience: f64) -> Self {
        Self { patience, idle: 0.0, best: f64::INFINITY }
    }

    pub(crate) fn note(&mut self, work: f64, distance: f64) -> Result<(), Stop> {
        self.idle += work;
        if distance < self.best / 2.0 {
            (self.best, self.idle) = (distance, 0.0);
        }
        if self.idle <= self.patience { Ok(()) } else { Err(Stop::Stalled) }
    }
}
