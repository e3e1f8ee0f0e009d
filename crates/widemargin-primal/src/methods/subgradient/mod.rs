//! Subgradient descent, in the manner of Pegasos (Shalev-Shwartz et al. 2007).
//!
//! The answer is a mean of the [iterates](descent) in which the later ones count most. A similar mean of
//! each epoch's `β` proves a lower bound.

mod descent;

pub(crate) use descent::Descent;
use widemargin_core::Stop;

use super::Setup;
use super::rescale::rescaled;
use super::stall::StallDetector;
use crate::Error;
use crate::certificate::{Optimality, Point};
use crate::tuning::{self, DEFAULT_EPOCHS, DEFAULT_VISITS, PATIENCE_EPOCHS};

/// Runs the epochs on rows that are all in memory.
pub(crate) fn solve(
    setup: &mut Setup<'_>,
    mut descent: Descent,
    mut schedule: Schedule,
) -> Result<(Point, Stop), Error> {
    let Setup { design, ref mut monitor, .. } = *setup;
    let feasible_point = |v: Vec<f64>, beta: Vec<f64>| {
        let mut point = Point { shortfalls: design.shortfalls(&v), v, beta, ..Point::default() };
        point.make_feasible(design);
        point
    };
    let mut mean_beta = vec![0.0; design.rows()];
    loop {
        if let Err(stop) = monitor.next_iteration().and_then(|()| descent.visit(design, monitor)) {
            return Ok((feasible_point(descent.mean, mean_beta), stop));
        }
        let share = schedule.end_epoch();
        for (mean, beta) in mean_beta.iter_mut().zip(std::mem::take(&mut descent.beta)) {
            *mean += share * (beta - *mean);
        }
        if schedule.is_check_due() {
            let point = feasible_point(rescaled(design, &descent.mean)?, mean_beta.clone());
            if let Some(stop) = schedule.check(Optimality::of(&point, design).relative_gap()) {
                return Ok((point, stop));
            }
        }
    }
}

/// When the method measures its gap, and when it stops.
pub(crate) struct Schedule {
    max_epochs: Option<u64>,
    gap: Option<f64>,
    pub(crate) epochs: u64,
    checked_at: u64,
    stall: StallDetector,
}

impl Schedule {
    pub(crate) fn new(rows: u64, epochs: Option<u64>, gap: Option<f64>) -> Self {
        let default = DEFAULT_VISITS.div_ceil(rows).clamp(DEFAULT_EPOCHS.0, DEFAULT_EPOCHS.1);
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
