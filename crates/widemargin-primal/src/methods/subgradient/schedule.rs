//! When the subgradient method's epochs end, and what each counts for in the dual point.

use widemargin_core::Stop;

use crate::Solver;
use crate::methods::stall::Watchdog;

pub(crate) struct Schedule {
    limit: Option<u64>,
    gap: Option<f64>,
    pub(crate) epochs: u64,
    checked_at: u64,
    watchdog: Watchdog,
}

impl Schedule {
    pub(crate) fn new(settings: &Solver<'_>, rows: u64) -> Self {
        let default = 4_000_000_u64.div_ceil(rows).clamp(10, 1000);
        Self {
            limit: settings.epochs.or(settings.gap.is_none().then_some(default)),
            gap: settings.gap,
            epochs: 0,
            checked_at: 0,
            watchdog: Watchdog::new((2e7 / rows as f64).clamp(1e3, 1e5)),
        }
    }

    /// Counts an epoch that has ended, and returns its share in the mean of all so far.
    pub(crate) fn count_epoch(&mut self) -> f64 {
        self.epochs += 1;
        4.0 / (self.epochs as f64 + 3.0)
    }

    /// Whether to measure the gap before another epoch.
    pub(crate) fn is_due(&self) -> bool {
        Some(self.epochs) == self.limit
            || self.gap.is_some() && self.epochs > self.checked_at + self.checked_at / 4
    }

    /// Why to stop at this relative gap, if at all.
    pub(crate) fn verdict(&mut self, gap: f64) -> Option<Stop> {
        let since = self.epochs - std::mem::replace(&mut self.checked_at, self.epochs);
        match (self.gap, self.limit) {
            (None, _) => Some(Stop::Completed),
            (Some(wanted), _) if gap <= wanted => Some(Stop::Converged),
            (_, Some(limit)) => (self.epochs == limit).then_some(Stop::IterationLimit),
            (_, None) => self.watchdog.note(since as f64, gap).err(),
        }
    }
}
