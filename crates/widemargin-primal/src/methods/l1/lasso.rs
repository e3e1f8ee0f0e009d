//! The subproblem of a proximal Newton step from `v₀`, with `d = v − v₀`:
//!
//! ```text
//! minimise  ‖w‖₁ − downhill·d + ½ dᵀHd
//! ```
//!
//! Coordinate descent soon finds the signs, but then crawls along correlated columns, and the duality gap is only as
//! good as the worst column's gradient. With the signs fixed the problem is a linear system, so Newton's method
//! on the non-zeros finishes it.
//!
//! That system is singular if there are more non-zeros than rows inside the margin, or if columns repeat. So its diagonal
//! is raised by the share `damping`, which falls after each step that gains, and rises after each that does not.

use widemargin_core::{Monitor, Stop};

use super::curvature::Curvature;
use crate::tuning;

#[derive(Clone, Copy)]
pub(super) struct Lasso<'a> {
    pub(super) start: &'a [f64],
    pub(super) downhill: &'a [f64],
    pub(super) monitor: &'a Monitor<'a>,
}

/// A model, with the curvature's record of its `d`.
#[derive(Clone)]
struct Iterate {
    v: Vec<f64>,
    record: Vec<f64>,
}

/// The slope of the penalty on a slot. The bias has none.
fn penalty(slot: usize) -> f64 {
    f64::from(slot > 0)
}

/// The objective's slope along one slot, or its least slope at a corner, given that of the smooth part.
fn slope(slot: usize, value: f64, smooth: f64) -> f64 {
    let most = penalty(slot);
    smooth + if value == 0.0 { (-smooth).max(-most).min(most) } else { most.copysign(value) }
}

/// A slope's size in a unit that does not depend on its column's, or one huge column would hide all the others.
fn steepness(slope: f64, height: f64) -> f64 {
    if height > 0.0 { slope.abs() / height.sqrt() } else { 0.0 }
}

impl Lasso<'_> {
    /// Reduces the slopes by a fixed factor, or stops after a fixed number of rounds.
    pub(super) fn solve(
        self,
        curvature: &mut impl Curvature,
        damping: &mut f64,
    ) -> Result<Vec<f64>, Stop> {
        let mut it = Iterate { v: self.start.to_vec(), record: curvature.empty_record() };
        let slopes = (0..it.v.len())
            .map(|j| steepness(slope(j, it.v[j], -self.downhill[j]), curvature.diagonal(j)));
        let goal = curvature.tolerance() * slopes.fold(0.0, f64::max);
        let mut order = Vec::from_iter(0..it.v.len());
        let mut random = fastrand::Rng::with_seed(0);
        for _ in 0..tuning::MAX_LASSO_ROUNDS {
            for _ in 0..tuning::LASSO_SWEEPS {
                self.monitor.poll()?;
                random.shuffle(&mut order);
                if self.sweep(curvature, &order, &mut it) <= goal {
                    return Ok(it.v);
                }
            }
            let better = self.newton(curvature, it.clone(), *damping)?;
            let factor = if better.is_some() { tuning::DAMPING_FALL } else { tuning::DAMPING_RISE };
            *damping = (factor * *damping).clamp(tuning::MIN_DAMPING, 1.0);
            it = better.unwrap_or(it);
        }
        Ok(it.v)
    }

    /// Minimises along each slot in turn. Returns the steepest slope that it met.
    fn sweep(self, curvature: &impl Curvature, order: &[usize], it: &mut Iterate) -> f64 {
        let mut steepest = 0.0_f64;
        for &j in order {
            let (old, height) = (it.v[j], curvature.diagonal(j));
            let smooth = curvature.product(j, &it.record) - self.downhill[j];
            steepest = steepest.max(steepness(slope(j, old, smooth), height));
            let (positive, negative) =
                (old - (smooth + penalty(j)) / height, old - (smooth - penalty(j)) / height);
            let new = if positive > 0.0 { positive } else { negative.min(0.0) };
            if new != old && new.is_finite() {
                it.v[j] = new;
                curvature.add(j, new - old, &mut it.record);
            }
        }
        steepest
    }

    /// Steps to the minimum for the present signs. Weights that would change their sign stop at zero, which may lose more
    /// than the step gains until the others have been solved for again. Returns `None` if a few such steps gain nothing in all.
    fn newton(
        self,
        curvature: &mut impl Curvature,
        mut it: Iterate,
        damping: f64,
    ) -> Result<Option<Iterate>, Stop> {
        let mut gain = 0.0;
        for _ in 0..tuning::MAX_LASSO_NEWTON_STEPS {
            let is_free = |&j: &usize| (j == 0 || it.v[j] != 0.0) && curvature.diagonal(j) > 0.0;
            let slots = Vec::from_iter((0..it.v.len()).filter(is_free));
            let smooth = |j: usize| curvature.product(j, &it.record) - self.downhill[j];
            let downhill = Vec::from_iter(slots.iter().map(|&j| -slope(j, it.v[j], smooth(j))));
            let mut steps = curvature.solve(&slots, &downhill, damping, self.monitor)?;

            let mut keeps_signs = true;
            for (&j, step) in slots.iter().zip(&mut steps) {
                if j > 0 && (it.v[j] + *step > 0.0) != (it.v[j] > 0.0) {
                    (*step, keeps_signs) = (-it.v[j], false);
                }
                it.v[j] += *step;
            }
            let record = curvature.record_of(&slots, &steps);
            for ((&j, step), slope) in slots.iter().zip(steps).zip(downhill) {
                gain += step * (slope - curvature.product(j, &record) / 2.0);
            }
            it.record.iter_mut().zip(record).for_each(|(sum, more)| *sum += more);
            if keeps_signs || gain > 0.0 {
                break;
            }
        }
        Ok((gain > 0.0).then_some(it))
    }
}
