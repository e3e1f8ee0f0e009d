//! The squared hinge under the L1 penalty, `minimise ‖w‖₁ + Σ Cᵢ max(0, eᵢ)²`.
//!
//! Most weights of a wide problem end at zero. So it is solved on a *working set* of columns: those with a
//! weight, and those whose gradient most exceeds the penalty's slope of 1 (Johnson and Guestrin 2015). One product
//! with all columns then either proves the gap, or shows which to add.
//!
//! Far below its C, a model has many more violators than the optimum has weights. So each set is solved at the C at which
//! the steepest column is only a few times too steep, which rises to the real one (Xiao and Zhang 2013).

mod curvature;
mod lasso;
mod proximal_newton;

use widemargin_core::Stop;

use self::proximal_newton::{at, minimise};
use super::Setup;
use super::stall::StallDetector;
use crate::certificate::{Optimality, Point, StoppingRule};
use crate::data::scale;
use crate::tuning;

/// Minimises from the model `start`, and returns a point with a feasible `β`.
pub(crate) fn solve(setup: &mut Setup<'_>, start: Vec<f64>) -> (Point, Stop) {
    let Setup { design, rule, memory, .. } = *setup;
    let shortfalls = design.shortfalls(&start);
    let mut point = at(design, start, shortfalls);
    let outcome = if curvature::is_dense_cheap(design, memory) {
        minimise(design, &mut point, rule, memory, &mut setup.monitor)
    } else {
        in_working_sets(setup, &mut point)
    };
    // The updates have gathered some rounding.
    point.shortfalls = design.shortfalls(&point.v);
    (point, outcome.err().unwrap_or(Stop::Converged))
}

fn in_working_sets(setup: &mut Setup<'_>, point: &mut Point) -> Result<(), Stop> {
    let Setup { design, rule, .. } = *setup;
    let (mut stall, mut size, mut share_of_c) =
        (StallDetector::new(tuning::WORKING_SET_PATIENCE), 0, 0.0);
    loop {
        let optimality = Optimality::of(point, design);
        let distance = optimality.distance(rule);
        setup.monitor.progress.violation = Some(optimality.violation);
        if distance <= 1.0 {
            return Ok(());
        }
        let last_share = share_of_c;
        share_of_c =
            (tuning::SLOPE_PER_SET * point.dual_shrinkage(design)).max(2.0 * last_share).min(1.0);
        let (slots, lacks_violators) = working_set(point, share_of_c, size);
        // While the set or C grows, the gap need not fall.
        let is_growing = lacks_violators || share_of_c > last_share;
        stall.record(f64::from(!is_growing), distance)?;
        size = slots.len();

        let rule = if lacks_violators || share_of_c < 1.0 {
            // Precision is wasted on a set that will change much.
            StoppingRule {
                gap: tuning::ROUGH_WORKING_SET * optimality.relative_gap(),
                tolerance: f64::INFINITY,
            }
        } else {
            let looseness = (tuning::FINE_WORKING_SET * distance).max(tuning::LAST_WORKING_SET);
            StoppingRule { gap: looseness * rule.gap, tolerance: looseness * rule.tolerance }
        };
        improve(setup, point, &slots, share_of_c, rule)?;
    }
}

/// Minimises over these slots alone, at this share of C.
fn improve(
    setup: &mut Setup<'_>,
    point: &mut Point,
    slots: &[usize],
    share_of_c: f64,
    rule: StoppingRule,
) -> Result<(), Stop> {
    let mut part = setup.design.with_slots(slots).or(Err(Stop::Stalled))?;
    scale(part.c.to_mut(), share_of_c);
    let Point { mut v, shortfalls, beta, combination } = std::mem::take(point);
    let combination = slots.iter().map(|&slot| share_of_c * combination[slot]).collect();
    let mut inner =
        Point { v: slots.iter().map(|&slot| v[slot]).collect(), shortfalls, beta, combination };
    let outcome = minimise(&part, &mut inner, rule, setup.memory, &mut setup.monitor);
    slots.iter().zip(inner.v).for_each(|(&slot, value)| v[slot] = value);
    *point = at(setup.design, v, inner.shortfalls);
    // Other columns may get a stalled set moving again.
    outcome.or_else(|stop| if stop == Stop::Stalled { Ok(()) } else { Err(stop) })
}

/// The slots of the bias, of the weights and of the steepest other columns, in order. Also returns whether
/// some that violate their condition found no room.
fn working_set(point: &Point, share_of_c: f64, last_size: usize) -> (Vec<usize>, bool) {
    let slope = |j: usize| share_of_c * point.combination[j].abs();
    let is_used = |j: usize| j == 0 || point.v[j] != 0.0;
    let candidates = (0..point.v.len()).filter(|&j| is_used(j) || slope(j) > tuning::NEAR_SLOPE);
    let (mut slots, mut others): (Vec<usize>, Vec<usize>) = candidates.partition(|&j| is_used(j));
    let size =
        (tuning::WORKING_SET_GROWTH * slots.len()).max(tuning::MIN_WORKING_SET).max(last_size);
    let room = size - slots.len();
    let lacks_violators = others.len() > room
        && slope(*others.select_nth_unstable_by(room, |&a, &b| slope(b).total_cmp(&slope(a))).1)
            > 1.0;
    slots.extend(others.into_iter().take(room));
    slots.sort_unstable();
    (slots, lacks_violators)
}
