//! The subproblem of a proximal Newton step from `v₀`, with `d = v − v₀`:
//!
//! ```text
//! minimise  ‖w‖₁ − downhill·d + ½ dᵀHd
//! ```
//!
//! Coordinate descent soon finds the signs, but then crawls along correlated columns, and the duality gap is only as
//! good as the worst column's gradient. With the signs fixed the problem is a linear system, so Newton's method
//! on the non-zeros finishes it.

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

impl Lasso<'_> {
    /// Reduces the slopes by a fixed factor, or stops after a fixed number of rounds.
    pub(super) fn solve(self, curvature: &mut impl Curvature) -> Result<Vec<f64>, Stop> {
        let mut it = Iterate { v: self.start.to_vec(), record: curvature.empty_record() };
        let slopes = (0..it.v.len()).map(|j| slope(j, it.v[j], -self.downhill[j]).abs());
        let goal = curvature.tolerance() * slopes.fold(0.0, f64::max);
        let mut order = Vec::from_iter(0..it.v.len());
        let mut random = fastrand::Rng::with_seed(0);
        for round in 0..tuning::MAX_LASSO_ROUNDS {
            for sweep in 0..tuning::LASSO_SWEEPS {
                self.monitor.poll()?;
                random.shuffle(&mut order);
                if self.sweep(curvature, &order, &mut it) <= goal {
                    if std::env::var("DBG").is_ok() {
                        eprint!("[{round} {sweep}] ");
                    }
                    return Ok(it.v);
                }
            }
            // Each weight that reaches zero changes the system.
            for _ in 0..tuning::MAX_LASSO_NEWTON_STEPS {
                if self.newton_step(curvature, &mut it)? {
                    break;
                }
            }
        }
        Ok(it.v)
    }

    /// Minimises along each slot in turn. Returns the steepest slope that it met.
    fn sweep(self, curvature: &impl Curvature, order: &[usize], it: &mut Iterate) -> f64 {
        let mut steepest = 0.0_f64;
        for &j in order {
            let (old, height) = (it.v[j], curvature.diagonal(j));
            let smooth = curvature.product(j, &it.record) - self.downhill[j];
            steepest = steepest.max(slope(j, old, smooth).abs());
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

    /// Steps towards the minimum for the present signs. A weight that would change its sign stops at zero.
    /// Returns whether no further step is needed for the weights that are left.
    fn newton_step(self, curvature: &mut impl Curvature, it: &mut Iterate) -> Result<bool, Stop> {
        let is_free = |&j: &usize| (j == 0 || it.v[j] != 0.0) && curvature.diagonal(j) > 0.0;
        let slots = Vec::from_iter((0..it.v.len()).filter(is_free));
        let smooth = |j: usize| curvature.product(j, &it.record) - self.downhill[j];
        let downhill = Vec::from_iter(slots.iter().map(|&j| -slope(j, it.v[j], smooth(j))));
        let direction = curvature.solve(&slots, &downhill, self.monitor)?;

        let to_zero = |j: usize, d: f64| {
            if j > 0 && it.v[j] * d < 0.0 { -it.v[j] / d } else { f64::INFINITY }
        };
        let first_zero =
            slots.iter().zip(&direction).map(|(&j, &d)| to_zero(j, d)).fold(1.0, f64::min);
        let halved = (0..tuning::PROJECTED_TRIALS).map(|k| 0.5_f64.powi(k));
        for length in halved.take_while(|&length| length > first_zero).chain([first_zero]) {
            let step = |(&j, &d): (&usize, &f64)| {
                if to_zero(j, d) <= length { -it.v[j] } else { length * d }
            };
            let steps = Vec::from_iter(slots.iter().zip(&direction).map(step));
            let (record, square) = curvature.record_of(&slots, &steps);
            let linear: f64 = steps.iter().zip(&downhill).map(|(step, slope)| step * slope).sum();
            if linear > square / 2.0 {
                slots.iter().zip(steps).for_each(|(&j, step)| it.v[j] += step);
                it.record.iter_mut().zip(record).for_each(|(sum, more)| *sum += more);
                return Ok(first_zero == 1.0 || !curvature.is_exact());
            }
        }
        Ok(true)
    }
}
