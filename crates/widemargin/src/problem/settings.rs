//! The settings that every kind of machine has.

use std::time::Duration;

use widemargin_core::{SimdLevel, defaults};
use widemargin_kernel::{Family, Kernel};
use widemargin_model::training::Unlisted;

use crate::{Error, Report, Scale};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) kernel: Kernel,
    pub(crate) scale: Scale,
    pub(crate) has_probabilities: bool,
    pub(crate) keeps_vectors: bool,
    pub(crate) tolerance: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) seed: u64,
    pub(crate) memory: usize,
    pub(crate) shrinking: bool,
    pub(crate) max_iterations: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) accepts_unfinished: bool,
    pub(crate) level: SimdLevel,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            scale: Scale::None,
            has_probabilities: false,
            keeps_vectors: false,
            tolerance: None,
            gap: None,
            seed: 0,
            memory: defaults::MEMORY,
            shrinking: true,
            max_iterations: None,
            time_limit: None,
            accepts_unfinished: false,
            level: SimdLevel::default(),
        }
    }
}

impl Settings {
    pub(crate) fn kkt_tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(defaults::TOLERANCE)
    }

    /// The scale, with an automatic one decided if the kernel decides it.
    pub(crate) fn scale_for(&self, kernel: &Kernel) -> Scale {
        let keeps_zero = self.scale == Scale::Auto && kernel.family().is_for_counts();
        if keeps_zero { Scale::MaxAbs } else { self.scale }
    }

    /// A count that no training row has still makes a new row less like all of them, so the scaling must keep it.
    pub(crate) fn unlisted(&self) -> Unlisted {
        let keeps =
            self.kernel.family().is_for_counts() && self.scale_for(&self.kernel) == Scale::MaxAbs;
        if keeps { Unlisted::Kept } else { Unlisted::Zeroed }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.kernel.check()?;
        self.tolerance.map_or(Ok(()), |value| Error::require_positive("the tolerance", value))?;
        self.gap.map_or(Ok(()), |value| Error::require_positive("the gap", value))?;
        Error::refuse([
            (
                self.gap.is_some() && !self.kernel.is_positive_semidefinite(),
                "a gap cannot be proven: the kernel is not known to be positive semidefinite",
            ),
            (
                matches!(self.scale, Scale::Standard | Scale::MinMax)
                    && self.kernel.family().refuses_negative(),
                "the chi2 kernel takes no negative values, so it can be scaled only by max-abs",
            ),
            (
                self.scale != Scale::None && self.kernel.family() == Family::Precomputed,
                "a precomputed kernel has no features to scale",
            ),
        ])
    }

    /// Fails if the fit is unfinished, unless the caller accepts that.
    pub(crate) fn check_finished(&self, report: Report) -> Result<(), Error> {
        let is_accepted = report.stop().is_finished() || self.accepts_unfinished;
        if is_accepted { Ok(()) } else { Err(Error::Unfinished(report)) }
    }
}
