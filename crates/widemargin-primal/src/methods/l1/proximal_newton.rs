//! Proximal Newton (Yuan, Ho and Lin 2012). The loss is replaced by the quadratic of the rows that are now
//! inside the margin, that [lasso](super::lasso) is solved, and a line search finds how far to go.
//!
//! Once those rows no longer change, the quadratic is the loss itself, and one step ends at the optimum.

use widemargin_core::{Monitor, Stop};

use super::curvature::{Columns, Dense, is_dense_cheap};
use super::lasso::Lasso;
use crate::certificate::{Optimality, Point, StoppingRule};
use crate::data::{Design, add_scaled};
use crate::methods::hessian::Hessian;
use crate::methods::row_set::RowSet;
use crate::methods::stall::StallDetector;
use crate::tuning;

/// The model `v` with its best bias, and the `β` that its shortfalls imply. That bias balances the classes, up to rounding.
pub(super) fn at(design: &Design<'_>, v: Vec<f64>, shortfalls: Vec<f64>) -> Point {
    let mut point = Point { v, shortfalls, ..Point::default() };
    if design.has_bias {
        let rows = point.shortfalls.iter().zip(&*design.y).zip(&*design.c);
        let shift = best_bias_shift(&Vec::from_iter(rows.map(|((&e, &y), &c)| [e, y, c])));
        point.v[0] += shift;
        point.shift_shortfalls(design, shift);
    }
    point.beta = point.shortfalls.iter().map(|&e| design.loss.derivative(e)).collect();
    point.balance_and_combine(design);
    point
}

/// Newton's method on a derivative that is piecewise linear, for rows of `[e, y, C]`.
fn best_bias_shift(rows: &[[f64; 3]]) -> f64 {
    let derivatives = |shift: f64| {
        rows.iter().fold((0.0, 0.0), |(first, second), [e, y, c]| {
            let weight = if e - y * shift > 0.0 { *c } else { 0.0 };
            (first - weight * y * (e - y * shift), second + weight)
        })
    };
    let (mut shift, mut bracket) = (0.0, [f64::NEG_INFINITY, f64::INFINITY]);
    for _ in 0..tuning::MAX_LINE_TRIALS {
        let (first, second) = derivatives(shift);
        if first.abs() <= 4.0 * f64::EPSILON * second * (1.0 + shift.abs()) {
            break;
        }
        bracket[usize::from(first > 0.0)] = shift;
        let next = shift - first / second;
        let next = if bracket[0] < next && next < bracket[1] {
            next
        } else {
            bracket[0].midpoint(bracket[1])
        };
        if !next.is_finite() || next == shift {
            break;
        }
        shift = next;
    }
    shift
}

pub(super) fn minimise(
    design: &Design<'_>,
    point: &mut Point,
    rule: StoppingRule,
    memory: usize,
    monitor: &mut Monitor<'_>,
) -> Result<(), Stop> {
    let mut hessian =
        is_dense_cheap(design, memory).then(|| Hessian::new(design, memory)).flatten();
    let (mut stall, mut rates) = (StallDetector::new(tuning::L1_PATIENCE), Vec::new());
    let (mut objective, mut damping) = (point.primal_objective(design), tuning::FIRST_DAMPING);
    loop {
        let optimality = Optimality::of(point, design);
        let distance = optimality.distance(rule);
        monitor.progress.violation = Some(optimality.violation);
        if distance <= 1.0 {
            return Ok(());
        }
        monitor.next_iteration()?;

        let rows = RowSet::of(design.rows(), |i| point.shortfalls[i] > 0.0);
        let lasso = Lasso { start: &point.v, downhill: &point.combination, monitor };
        let target = match &mut hessian {
            Some(hessian) => {
                lasso.solve(&mut Dense::new(hessian, design, &rows, monitor)?, &mut damping)?
            }
            None => lasso
                .solve(&mut Columns::new(design, &Vec::from_iter(rows.iter())), &mut damping)?,
        };
        let direction = Vec::from_iter(target.iter().zip(&point.v).map(|(new, old)| new - old));
        design.all_margins(&direction, &mut rates);
        let mut v = target;
        let length = line_search(design, point, &direction, &rates);
        if length < 1.0 {
            v.clone_from(&point.v);
            add_scaled(design.level, length, &direction, &mut v);
        }
        add_scaled(design.level, -length, &rates, &mut point.shortfalls);
        *point = at(design, v, std::mem::take(&mut point.shortfalls));

        // The gap can stand still while the objective falls, since it hangs on the worst column.
        let previous = std::mem::replace(&mut objective, point.primal_objective(design));
        stall.record(f64::from(previous - objective <= rule.gap * objective), distance)?;
    }
}

/// 1 if the whole step gains enough, since only that makes exact zeros. Otherwise the best length.
fn line_search(design: &Design<'_>, point: &Point, direction: &[f64], rates: &[f64]) -> f64 {
    let rows = || point.shortfalls.iter().zip(rates).zip(&*design.c);
    let weights = || point.v[1..].iter().zip(&direction[1..]);
    // Each row's change is factored, so that a tiny gain is not lost in the objective's rounding.
    let (mut change, mut linear) = (0.0, 0.0);
    for ((e, rate), c) in rows() {
        let (old, new) = (e.max(0.0), (e - rate).max(0.0));
        change += c * (new - old) * (new + old);
        linear -= 2.0 * c * old * rate;
    }
    let penalty: f64 = weights().map(|(w, d)| (w + d).abs() - w.abs()).sum();
    if change + penalty <= tuning::SUFFICIENT_GAIN * (linear + penalty) {
        return 1.0;
    }
    let derivative = |length: f64| {
        let loss: f64 = rows().map(|((e, rate), c)| c * rate * (e - length * rate).max(0.0)).sum();
        weights().map(|(w, d)| d * (w + length * d).signum()).sum::<f64>() - 2.0 * loss
    };
    let (mut short, mut long) = (0.0, 1.0);
    for _ in 0..tuning::MAX_LINE_TRIALS {
        let middle = f64::midpoint(short, long);
        (short, long) = if derivative(middle) < 0.0 { (middle, long) } else { (short, middle) };
        if long - short <= tuning::LINE_TOLERANCE * short {
            break;
        }
    }
    long
}
