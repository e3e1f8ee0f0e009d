//! The decision that more work would not help.

use widemargin_core::Stop;

/// Reports a stall when the distance from a goal takes too long to halve. It counts work and never
/// reads a clock, so that it decides the same on every machine.
pub(crate) struct StallDetector {
    /// The work that one halving may take.
    patience: f64,
    /// The distance at the last halving, and the work since.
    distance: f64,
    work: f64,
}

impl StallDetector {
    pub(crate) fn new(patience: f64) -> Self {
        Self { patience, distance: f64::INFINITY, work: 0.0 }
    }

    pub(crate) fn record(&mut self, work: f64, distance: f64) -> Result<(), Stop> {
        self.work += work;
        if distance < self.distance / 2.0 {
            (self.distance, self.work) = (distance, 0.0);
        }
        if self.work <= self.patience { Ok(()) } else { Err(Stop::Stalled) }
    }
}
