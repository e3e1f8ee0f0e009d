//! The decision that more work would not help.

use widemargin_core::Stop;

/// The stored values that may be read between two looks at the limits: some milliseconds' worth.
pub(crate) const WORK_PER_POLL: usize = 1 << 22;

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
