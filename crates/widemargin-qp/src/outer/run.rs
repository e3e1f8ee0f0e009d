//! The state of one run that outlasts a change from `f32` to `f64`.

use widemargin_core::Monitor;

use super::stopping::StoppingRule;
use crate::columns::MemoryPlan;
use crate::problem::Iterate;
use crate::solution::ResumeState;
use crate::verify::LastCheck;
use crate::{Solution, Solver, Work};

pub(super) struct Run<'a> {
    pub(super) settings: &'a Solver<'a>,
    pub(super) iterate: Iterate<'a>,
    pub(super) diagonal: &'a [f64],
    pub(super) memory: MemoryPlan,
    pub(super) rule: StoppingRule<'a>,
    pub(super) last_check: LastCheck,
    pub(super) monitor: Monitor<'a>,
    pub(super) work: Work,
}

impl<'a> Run<'a> {
    pub(super) fn new(settings: &'a Solver<'a>, iterate: Iterate<'a>, diagonal: &'a [f64]) -> Self {
        Self {
            memory: MemoryPlan::new(settings, iterate.problem.matrix),
            rule: StoppingRule::new(settings, diagonal),
            last_check: LastCheck::default(),
            monitor: Monitor::new(settings.control),
            work: Work::default(),
            settings,
            iterate,
            diagonal,
        }
    }

    /// The converged run that this one resumes from, if any.
    pub(super) fn earlier(&self) -> Option<(&'a Solution, &'a ResumeState)> {
        self.settings.earlier.and_then(|earlier| Some((earlier, earlier.resume_state.as_ref()?)))
    }
}
