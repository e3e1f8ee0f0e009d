//! ADMM on one set of variables, with one factor (Boyd et al. 2011, section 5.2).
//!
//! ```text
//! minimise ½ dᵀQd + gᵀd     over the step d, within its bounds and with Eᵀd = missing
//!
//! z = clip(v)
//! d = the minimum of the objective + ½ Σ ρᵢ (dᵢ − 2zᵢ + vᵢ)², with its sums but without bounds
//! v = v + α (d − z)
//! ```
//!
//! Each column of `E` is the indicator of one group. At the fixed point `d = z`, and `ρᵢ(zᵢ − vᵢ)`
//! is the reduced gradient.

use std::iter::zip;

use faer::Mat;
use widemargin_core::{Monitor, SimdLevel, Stop};

use crate::linalg::{Anderson, Cholesky, Evaluation, LargeFactor, l2_norm};
use crate::tuning::{self, ADMM_RELAXATION};

/// A variable of the set, with its bounds and its `v` measured from where it stands.
pub(super) struct Member {
    pub(super) gradient: f64,
    pub(super) lower: f64,
    pub(super) upper: f64,
    pub(super) rho: f64,
    /// Its group's position among those with a sum and a member.
    pub(super) group: Option<usize>,
    pub(super) start: f64,
}

/// The last iteration's `d` and `v`, and what it adds to each group's multiplier.
#[derive(Default)]
pub(super) struct Outcome {
    pub(super) step: Vec<f64>,
    pub(super) unclipped: Vec<f64>,
    pub(super) multipliers: Vec<f64>,
}

pub(super) struct Admm<'a> {
    level: SimdLevel,
    factor: &'a LargeFactor,
    members: &'a [Member],
    missing: &'a [f64],
    /// The columns of `(Q + diag(ρ))⁻¹E`, and the factor of `Eᵀ` times them.
    responses: Vec<Vec<f64>>,
    sums: Cholesky,
}

impl<'a> Admm<'a> {
    pub(super) fn new(
        level: SimdLevel,
        factor: &'a LargeFactor,
        members: &'a [Member],
        missing: &'a [f64],
    ) -> Option<Self> {
        let indicator = |group| members.iter().map(|m| f64::from(m.group == Some(group))).collect();
        let responses = Vec::from_iter((0..missing.len()).map(|k| factor.solve(indicator(k))));
        let sums =
            Mat::from_fn(missing.len(), missing.len(), |i, j| sum(members, &responses[j], i));
        Some(Self { level, factor, members, missing, responses, sums: Cholesky::new(level, sums)? })
    }

    /// Iterates until `‖d − z‖ ≤ precision`, or for as long as that is more useful than a new factor.
    pub(super) fn run(&self, precision: f64, monitor: &mut Monitor<'_>) -> Result<Outcome, Stop> {
        let mut v = Vec::from_iter(self.members.iter().map(|member| member.start));
        let (mut anderson, mut outcome, mut first_norm) =
            (Anderson::default(), Outcome::default(), None);
        for iteration in 1..=tuning::MAX_ADMM_ITERATIONS {
            monitor.next_iteration()?;
            let z = Vec::from_iter(zip(self.members, &v).map(|(m, v)| v.clamp(m.lower, m.upper)));
            let pull = zip(self.members, zip(&z, &v))
                .map(|(m, (z, v))| m.rho * (2.0 * z - v) - m.gradient);
            let (step, multipliers) = self.minimise(pull.collect());
            let gap = Vec::from_iter(zip(&step, z).map(|(d, z)| d - z));
            let residual =
                Vec::from_iter(zip(self.members, &gap).map(|(m, gap)| m.rho.sqrt() * gap));
            if let Some(plain) = anderson.retreat(&residual) {
                v = plain;
                continue;
            }
            let image = Vec::from_iter(zip(v, &gap).map(|(v, gap)| v + ADMM_RELAXATION * gap));
            outcome = Outcome { step, unclipped: image.clone(), multipliers };

            let norm = l2_norm(&residual);
            let at_bounds = zip(self.members, zip(&image, gap))
                .filter(|(m, (v, _))| !(m.lower..m.upper).contains(v));
            let excess = l2_norm(&Vec::from_iter(at_bounds.map(|(_, (_, gap))| gap)));
            let reduction = norm / *first_norm.get_or_insert(norm);
            if (excess <= precision && reduction < 1e-2)
                || !tuning::admm_goes_on(iteration, reduction)
            {
                break;
            }
            v = anderson.extrapolate(self.level, Evaluation { image, residual });
        }
        Ok(outcome)
    }

    /// Solves `(Q + diag(ρ))d = pull + Eμ` with `Eᵀd = missing`, for `d` and `μ`.
    fn minimise(&self, pull: Vec<f64>) -> (Vec<f64>, Vec<f64>) {
        let mut step = self.factor.solve(pull);
        let lacking =
            zip(self.missing, 0..).map(|(missing, k)| missing - sum(self.members, &step, k));
        let multipliers = self.sums.backward(self.sums.forward(lacking.collect()));
        for (response, multiplier) in zip(&self.responses, &multipliers) {
            zip(&mut step, response).for_each(|(step, response)| *step += multiplier * response);
        }
        (step, multipliers)
    }
}

fn sum(members: &[Member], values: &[f64], group: usize) -> f64 {
    zip(members, values).filter(|(m, _)| m.group == Some(group)).map(|(_, value)| value).sum()
}
