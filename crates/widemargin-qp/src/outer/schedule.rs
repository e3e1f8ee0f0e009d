//! Decides which method each round uses. It goes by counted work and never by a clock, so that runs repeat.

use crate::tuning;

pub(super) enum Method {
    /// One working set of [the worst violators](super::working_set).
    Violators,
    /// Several sets of [neighbours](super::neighbourhoods).
    Neighbourhoods,
    /// [Large factors](crate::admm) of all the variables in doubt.
    Admm,
}

/// How a run stands before a round.
pub(super) struct Situation {
    pub(super) violation: f64,
    pub(super) target: f64,
    pub(super) free: usize,
    /// Whether sets of neighbours are possible, and one set could not hold all free variables.
    pub(super) is_crowded: bool,
}

#[derive(Default)]
pub(super) struct Schedule {
    rounds_of_neighbours: u32,
    /// The estimated time of the rounds since ADMM was last tried, and their largest violation.
    time: f64,
    largest_violation: f64,
    admm_tries: i32,
}

impl Schedule {
    /// `admm_time` estimates that method's time, if it can be used. That takes a pass, which `least_admm_time` mostly saves.
    pub(super) fn choose(
        &mut self,
        now: &Situation,
        least_admm_time: f64,
        admm_time: impl FnOnce() -> Option<f64>,
    ) -> Method {
        self.largest_violation = self.largest_violation.max(now.violation);
        if now.free >= tuning::MIN_ADMM_FREE
            && self.would_repay(least_admm_time, now)
            && admm_time().is_some_and(|time| self.would_repay(time, now))
        {
            *self = Self { admm_tries: self.admm_tries + 1, ..Self::default() };
            return Method::Admm;
        }
        // Only a set that spans the problem can move a part of a sum from one neighbourhood to another.
        let is_spanning =
            !now.is_crowded || self.rounds_of_neighbours >= tuning::ROUNDS_OF_NEIGHBOURS;
        self.rounds_of_neighbours = if is_spanning { 0 } else { self.rounds_of_neighbours + 1 };
        if is_spanning { Method::Violators } else { Method::Neighbourhoods }
    }

    pub(super) fn add_time(&mut self, time: f64) {
        self.time += time;
    }

    /// Whether the rounds are likely to take much longer than ADMM would, at the rate at which the violation has
    /// fallen. They must have taken a good part of its time already, which bounds the loss if that is wrong.
    fn would_repay(&self, admm_time: f64, now: &Situation) -> bool {
        let spent = self.time / admm_time / 2.0_f64.powi(self.admm_tries);
        let done = (self.largest_violation / now.violation).ln().max(1.0);
        let left = spent * (now.violation / now.target).ln() / done;
        (spent >= tuning::MIN_TIME_BEFORE_ADMM && left >= tuning::MIN_ADMM_SAVING)
            || spent >= tuning::MAX_TIME_BEFORE_ADMM
    }
}
