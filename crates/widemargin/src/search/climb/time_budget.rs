//! Divides a search's time between its rounds and its final fit.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// One fit gains less from threads than several side by side do, and the final one is also certified.
const FINAL_FIT_COST: f64 = 1.25;
/// The time of a fit with probabilities, over that of a plain one.
const CALIBRATION_COST: f64 = 3.0;
/// The search may end this share late, if that lets it use a round that is nearly done.
const GRACE: f64 = 0.1;
/// After this share of the time, a cell that could win is worth more than further screening.
const HURRY_AFTER: f64 = 1.0 / 3.0;
/// The rounds that fill a grid double in size while one takes less than this share of the time left.
const FILL_ROUND_SHARE: f64 = 0.05;

#[derive(Clone, Debug)]
pub(in crate::search) struct TimeBudget {
    start: Instant,
    limit: f64,
    /// The time of the final fit over that of a fit on one fold, or 0 if there is no final fit.
    final_cost: f64,
    /// When the last round began, in seconds, with its cells and its number of fits.
    last_round: (f64, Vec<usize>, usize),
    /// About how long each cell took on one fold.
    fit_seconds: BTreeMap<usize, f64>,
}

impl TimeBudget {
    /// `final_size` is the final fit's rows over a fold's. Time grows about with the square of the rows.
    pub(in crate::search) fn new(
        start: Instant,
        limit: Duration,
        final_size: f64,
        calibrates: bool,
    ) -> Self {
        let calibration = if calibrates { CALIBRATION_COST } else { 1.0 };
        let final_cost = FINAL_FIT_COST * calibration * final_size.powi(2);
        let (last_round, fit_seconds) = Default::default();
        Self { start, limit: limit.as_secs_f64(), final_cost, last_round, fit_seconds }
    }

    fn elapsed(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn left(&self) -> f64 {
        self.limit - self.elapsed()
    }

    pub(super) fn is_short(&self) -> bool {
        self.elapsed() > HURRY_AFTER * self.limit
    }

    /// Returns the time for a round, if there is any. It leaves enough to refit the `best` cell so
    /// far, or else a winner from the round itself.
    pub(super) fn begin_round(
        &mut self,
        cells: &[usize],
        folds: usize,
        best: Option<usize>,
    ) -> Option<Duration> {
        let fits = cells.len() * folds;
        self.last_round = (self.elapsed(), cells.to_vec(), fits);
        let best_fit = best.and_then(|best| self.fit_seconds.get(&best)).unwrap_or(&0.0);
        let for_the_best = self.left() - self.final_cost * best_fit;
        let for_its_own =
            (self.left() + GRACE * self.limit) / (1.0 + self.final_cost / fits as f64);
        let seconds = Some(for_the_best.min(for_its_own)).filter(|&seconds| seconds > 0.0)?;
        Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
    }

    pub(super) fn end_round(&mut self) {
        let (began, cells, fits) = &self.last_round;
        let seconds = (self.elapsed() - began) / *fits as f64;
        self.fit_seconds.extend(cells.iter().map(|&cell| (cell, seconds)));
    }

    /// Large rounds share more work, and small ones lose less when the time runs out.
    pub(super) fn cells_for_next_round(&self) -> usize {
        let (began, cells, _) = &self.last_round;
        let is_brief = self.elapsed() - began < FILL_ROUND_SHARE * self.left();
        if is_brief { 2 * cells.len() } else { cells.len().div_ceil(2) }
    }
}
