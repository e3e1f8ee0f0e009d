//! Makes the certificate hold for the `w` and `b` that the caller gets, on the rows as they were given.

use widemargin_core::Stop;
use widemargin_core::compensated::Compensated;

use super::{Point, StoppingRule};
use crate::data::{Columns, Design};

/// A bias beyond this cancels most of `w·x`, so plain sums would lose digits that the certificate needs.
const LARGE_BIAS: f64 = 16.0;

/// Turns a finished run into a stall if a huge offset leaves `b` too few digits to meet the tolerance.
pub(crate) fn stop(stop: Stop, columns: &Columns, v: &[f64], rule: StoppingRule) -> Stop {
    let is_unresolved = stop.is_finished() && columns.offset_error(v) > rule.tolerance;
    if is_unresolved { Stop::Stalled } else { stop }
}

/// Adds the rounding of `b` to the shortfalls, and stretches `v` past it if that lowers the gap. Sums have
/// twice the digits where their terms may cancel.
pub(crate) fn evaluate(point: &mut Point, design: &Design<'_>) {
    // Without a bias nothing is centred, and a column with outliers may not be either.
    let may_cancel = !design.has_bias || point.v[0].abs() > LARGE_BIAS;
    let update_shortfalls = |point: &mut Point| {
        if may_cancel {
            point.shortfalls = compensated_shortfalls(design, &point.v);
        }
        point.shift_shortfalls(design, design.columns.bias_error(point.v.iter().copied()));
    };
    update_shortfalls(point);
    if point.stretch_past_rounding(design, design.columns.offset_error(&point.v)) {
        update_shortfalls(point);
    }
    if may_cancel {
        point.combination = compensated_combination(design, &point.beta);
    }
}

fn compensated_shortfalls(design: &Design<'_>, v: &[f64]) -> Vec<f64> {
    let shortfall = |(i, y): (usize, &f64)| {
        let mut f = Compensated::new(v[0]);
        design.row(i).for_each(|slot, x| f = f.plus_product(v[slot], x));
        -y * f.plus(-y * design.target(i)).value()
    };
    design.y.iter().enumerate().map(shortfall).collect()
}

fn compensated_combination(design: &Design<'_>, beta: &[f64]) -> Vec<f64> {
    let mut sums = vec![Compensated::default(); design.len];
    for (i, beta) in beta.iter().enumerate().filter(|&(_, &beta)| beta != 0.0) {
        let coefficient = beta * design.c[i] * design.y[i];
        let mut add = |slot: usize, x| sums[slot] = sums[slot].plus_product(coefficient, x);
        add(0, design.bias_feature());
        design.row(i).for_each(add);
    }
    sums.into_iter().map(Compensated::value).collect()
}
