//! When the subgradient method measures its gap, and when it stops.

use widemargin_core::Stop;

use crate::methods::stall::StallDetector;
use crate::tuning::{self, DEFAULT_EPOCHS, PATIENCE_EPOCHS};

pub(crate) struct Schedule {
    max_epochs: Option<u64>,
    gap: Option<f64>,
    pub(crate) epochs: u64,
    checked_at: u64,
    stall: StallDetector,
}

impl Schedule {
    pub(crate) fn new(rows: u64, epochs: Option<u64>, gap: Option<f64>) -> Self {
        let default =
            tuning::DEFAULT_VISITS.div_ceil(rows).clamp(DEFAULT_EPOCHS.0, DEFAULT_EPOCHS.1);
        let max_epochs = epochs.or(gap.is_none().then_some(default));
        let patience = tuning::PATIENCE_VISITS / rows as f64;
        let stall = StallDetector::new(patience.clamp(PATIENCE_EPOCHS.0, PATIENCE_EPOCHS.1));
        Self { max_epochs, gap, epochs: 0, checked_at: 0, stall }
    }

    /// Counts an epoch, and returns its share in a running mean that weighs epoch `k` by about `k³`.
    pub(crate) fn end_epoch(&mut self) -> f64 {
        self.epochs += 1;
        4.0 / (self.epochs as f64 + 3.0)
    }

    /// Whether to measure the gap before another epoch.
    pub(crate) fn is_check_due(&self) -> bool {
        let last_unchecked = self.checked_at + self.checked_at / tuning::CHECK_SPACING;
        Some(self.epochs) == self.max_epochs || self.gap.is_some() && self.epochs > last_unchecked
    }

    /// The reason to stop at this relative gap, if there is one.
    pub(crate) fn check(&mut self, gap: f64) -> Option<Stop> {
        let since = self.epochs - std::mem::replace(&mut self.checked_at, self.epochs);
        match (self.gap, self.max_epochs) {
            (None, _) => Some(Stop::Completed),
            (Some(wanted), _) if gap <= wanted => Some(Stop::Converged),
            (_, Some(limit)) => (self.epochs == limit).then_some(Stop::IterationLimit),
            (_, None) => self.stall.record(since as f64, gap).err(),
        }
    }
}
