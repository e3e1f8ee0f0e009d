//! From the point where a method stopped to the machine that is returned, and its figures.

use widemargin_core::compensated::Compensated;
use widemargin_core::{Control, Features, Monitor, Stop};

use crate::certificate::point::{Point, Rule};
use crate::data::columns::Columns;
use crate::data::design::{Design, dot};
use crate::methods::newton;
use crate::{Error, Problem};

/// A bias beyond this cancels most of `w·x`, so the design's rows are far from centred.
const LARGE_BIAS: f64 = 16.0;

/// Makes the point's figures those of the `w` and `b` that the caller gets, which are for the rows as they were given.
pub(crate) fn settle_as_stored(point: &mut Point, design: &Design, columns: &Columns) {
    // Without a bias nothing is centred, and a column with far values may not be either.
    let may_cancel = !design.has_bias || point.v[0].abs() > LARGE_BIAS;
    let round = |point: &mut Point| {
        if may_cancel {
            point.shortfalls = compensated_shortfalls(design, &point.v);
        }
        point.shift_values(design, columns.bias_error(point.v.iter().copied()));
    };
    round(point);
    if point.clear_edges(design, columns.rounding(&point.v)) {
        round(point);
    }
    if may_cancel {
        point.combination = compensated_combination(design, &point.beta);
    }
}

fn compensated_shortfalls(design: &Design, v: &[f64]) -> Vec<f64> {
    let shortfall = |(i, y): (usize, &f64)| {
        let terms = design.row(i).entries();
        let f = terms.fold(Compensated::new(v[0]), |sum, (slot, x)| sum.plus_product(v[slot], x));
        -y * f.plus(-y).value()
    };
    design.y.iter().enumerate().map(shortfall).collect()
}

fn compensated_combination(design: &Design, beta: &[f64]) -> Vec<f64> {
    let mut sums = vec![Compensated::default(); design.len];
    for (i, beta) in beta.iter().enumerate().filter(|&(_, &beta)| beta != 0.0) {
        let coefficient = beta * design.c[i] * design.y[i];
        for (slot, x) in design.row(i).entries().chain([(0, design.constant())]) {
            sums[slot] = sums[slot].plus_product(coefficient, x);
        }
    }
    sums.into_iter().map(Compensated::value).collect()
}

/// An unfinished machine can cost more than the best constant does. It then gets the best length and bias
/// for its direction, or becomes that constant. Its dual point stays, and proves what it did.
pub(crate) fn improve_on_constant(
    point: &mut Point,
    (design, columns): (&Design, &Columns),
    stop: Stop,
) -> Result<(), Error> {
    let objective = |v: &[f64], shortfalls: &[f64]| {
        let losses =
            shortfalls.iter().zip(&design.c).map(|(&e, c)| c * design.loss.of_shortfall(e));
        dot(design.level, &v[1..], &v[1..]) / 2.0 + losses.sum::<f64>()
    };
    let mut constant = Point::zero(design);
    constant.v[0] = design.best_constant();
    constant.shift_values(design, constant.v[0]);
    let ceiling = objective(&constant.v, &constant.shortfalls);
    let is_better = |point: &Point| objective(&point.v, &point.shortfalls) <= ceiling;

    if !is_better(point) && stop != Stop::Cancelled {
        point.v = rescaled(design, &point.v)?;
        point.shortfalls = design.shortfalls(&point.v);
        settle_as_stored(point, design, columns);
    }
    if !is_better(point) {
        (point.v, point.shortfalls) = (constant.v, constant.shortfalls);
    }
    Ok(())
}

/// The machine with the direction of `v`, and the best length and bias for it. Those two are a
/// problem with one feature, which Newton's method solves at the cost of a few epochs.
pub(crate) fn rescaled(design: &Design, v: &[f64]) -> Result<Vec<f64>, Error> {
    let length = dot(design.level, &v[1..], &v[1..]).sqrt();
    let mut direction: Vec<f64> =
        v.iter().map(|value| if length > 0.0 { value / length } else { 0.0 }).collect();
    direction[0] = 0.0;
    let mut along = Vec::new();
    design.margins(&design.all, &direction, &mut along);
    along.iter_mut().zip(&design.y).for_each(|(margin, y)| *margin *= y);

    let x = Features::dense(&along, along.len(), 1)?;
    let problem = Problem::new(&x, &design.y)?
        .sample_weights(&design.c)
        .loss(design.loss)
        .bias(design.has_bias);
    let columns = Columns::of(&problem)?;
    let line = Design::new(&problem, &columns, design.level)?;
    let rule = Rule { gap: 1e-7, tolerance: 1.0 };
    let (best, _) = newton::solve(
        &line,
        Point::zero(&line),
        rule,
        usize::MAX,
        &mut Monitor::new(Control::new()),
    );
    let (weights, bias) = columns.restore(&best.v);
    let length = weights.first().map_or(0.0, |&(_, weight)| weight);
    direction.iter_mut().for_each(|value| *value *= length);
    direction[0] = bias;
    Ok(direction)
}
