//! Subgradient descent, in the manner of Pegasos (Shalev-Shwartz et al. 2007).
//!
//! The answer is a mean of the [iterates](descent) in which the later ones count most. A similar mean of
//! each epoch's `β` proves a lower bound.

mod descent;
mod schedule;

pub(crate) use descent::Descent;
pub(crate) use schedule::Schedule;
use widemargin_core::{Monitor, Stop};

use super::rescale::rescaled;
use crate::Error;
use crate::certificate::{Optimality, Point};
use crate::data::Design;

/// Runs the epochs on rows that are all in memory.
pub(crate) fn solve(
    design: &Design,
    mut descent: Descent,
    mut schedule: Schedule,
    monitor: &mut Monitor<'_>,
) -> Result<(Point, Stop), Error> {
    let feasible_point = |v: Vec<f64>, beta: Vec<f64>| {
        let mut point = Point { shortfalls: design.shortfalls(&v), v, beta, ..Point::default() };
        point.make_feasible(design);
        point
    };
    let (mut beta, mut mean_beta) = (vec![0.0; design.rows()], vec![0.0; design.rows()]);
    loop {
        let epoch =
            monitor.next_iteration().and_then(|()| descent.visit(design, &mut beta, monitor));
        if let Err(stop) = epoch {
            return Ok((feasible_point(descent.mean, mean_beta), stop));
        }
        let share = schedule.end_epoch();
        mean_beta.iter_mut().zip(&beta).for_each(|(mean, beta)| *mean += share * (beta - *mean));
        if schedule.is_check_due() {
            let point = feasible_point(rescaled(design, &descent.mean)?, mean_beta.clone());
            if let Some(stop) = schedule.check(Optimality::of(&point, design).relative_gap()) {
                return Ok((point, stop));
            }
        }
    }
}
