//! The squared hinge under the L1 penalty, `minimise ‖w‖₁ + Σ Cᵢ max(0, eᵢ)²`.
//!
//! Most weights of a wide problem end at zero. So it is solved on a *working set* of columns: those with a
//! weight, and those whose gradient most exceeds the penalty's slope of 1 (Johnson and Guestrin 2015). One product
//! with all columns then either proves the gap, or shows which to add.

mod curvature;
mod lasso;
mod proximal_newton;

use widemargin_core::Stop;

use self::proximal_newton::{at, minimise};
use super::Setup;
use super::hessian::can_factorise;
use super::stall::StallDetector;
use crate::certificate::{Optimality, Point, StoppingRule};
use crate::tuning;

/// Minimises from the model `start`, and returns a point with a feasible `β`.
pub(crate) fn solve(setup: &mut Setup<'_>, start: Vec<f64>) -> (Point, Stop) {
    let Setup { design, rule, memory, .. } = *setup;
    let mut point = at(design, start);
    let outcome =
        if can_factorise(design, curvature::affordable(memory), tuning::CHEAP_FACTORISATION) {
            minimise(design, &mut point, rule, memory, &mut setup.monitor)
        } else {
            in_working_sets(setup, &mut point)
        };
    (point, outcome.err().unwrap_or(Stop::Converged))
}

fn in_working_sets(setup: &mut Setup<'_>, point: &mut Point) -> Result<(), Stop> {
    let Setup { design, rule, memory, ref mut monitor, .. } = *setup;
    let (mut stall, mut size) = (StallDetector::new(tuning::WORKING_SET_PATIENCE), 0);
    loop {
        let optimality = Optimality::of(point, design);
        let distance = optimality.distance(rule);
        monitor.progress.violation = Some(optimality.violation);
        if distance <= 1.0 {
            return Ok(());
        }
        let (slots, lacks_violators) = working_set(point, size);
        // While the set grows, the gap need not fall.
        stall.record(f64::from(!lacks_violators), distance)?;
        size = slots.len();

        // Precision is wasted on a set that will change much.
        let share =
            if lacks_violators { tuning::ROUGH_WORKING_SET } else { tuning::FINE_WORKING_SET };
        let looseness = (share * distance).max(tuning::LAST_WORKING_SET);
        let rule =
            StoppingRule { gap: looseness * rule.gap, tolerance: looseness * rule.tolerance };
        let part = design.with_slots(&slots).or(Err(Stop::Stalled))?;
        let mut inner = at(&part, slots.iter().map(|&slot| point.v[slot]).collect());
        let outcome = minimise(&part, &mut inner, rule, memory, monitor);
        slots.iter().zip(inner.v).for_each(|(&slot, value)| point.v[slot] = value);
        *point = at(design, std::mem::take(&mut point.v));
        outcome.or_else(|stop| if stop == Stop::Stalled { Ok(()) } else { Err(stop) })?;
    }
}

/// The slots of the bias, of the weights and of the steepest other columns, in order. Also returns whether
/// some that violate their condition found no room.
fn working_set(point: &Point, last_size: usize) -> (Vec<usize>, bool) {
    let (mut slots, mut others): (Vec<usize>, Vec<usize>) = (0..point.v.len())
        .filter(|&j| j == 0 || point.v[j] != 0.0 || point.combination[j].abs() > tuning::NEAR_SLOPE)
        .partition(|&j| j == 0 || point.v[j] != 0.0);
    let size =
        (tuning::WORKING_SET_GROWTH * slots.len()).max(tuning::MIN_WORKING_SET).max(last_size);
    let (room, slope) = (size - slots.len(), |j: usize| point.combination[j].abs());
    let lacks_violators = others.len() > room
        && slope(*others.select_nth_unstable_by(room, |&a, &b| slope(b).total_cmp(&slope(a))).1)
            > 1.0;
    slots.extend(others.into_iter().take(room));
    slots.sort_unstable();
    (slots, lacks_violators)
}
