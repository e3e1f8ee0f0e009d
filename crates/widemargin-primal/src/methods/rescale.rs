//! Improves a rough model by giving its direction the best length and bias.

use widemargin_core::{Control, Features, Monitor, Penalty, Stop};

use super::{Setup, newton};
use crate::certificate::{Point, StoppingRule, as_stored};
use crate::data::{Design, scale, squared_norm_of_w};
use crate::{Error, Problem, tuning};

/// Makes sure that an unfinished model is no worse than the best constant: by rescaling it, or else by
/// replacing it with that constant. The dual point stays, and so does its lower bound.
pub(crate) fn match_constant(
    point: &mut Point,
    design: &Design<'_>,
    stop: Stop,
) -> Result<(), Error> {
    let mut constant = Point::zero(design);
    constant.v[0] = design.best_constant();
    let rounding = design.columns.bias_error(constant.v.iter().copied());
    constant.shift_shortfalls(design, constant.v[0] + rounding);
    let ceiling = constant.primal_objective(design);
    let is_no_worse = |point: &Point| point.primal_objective(design) <= ceiling;

    if !is_no_worse(point) && stop != Stop::Cancelled && design.penalty == Penalty::L2 {
        point.v = rescaled(design, &point.v)?;
        point.shortfalls = design.shortfalls(&point.v);
        as_stored::evaluate(point, design);
    }
    if !is_no_worse(point) {
        (point.v, point.shortfalls) = (constant.v, constant.shortfalls);
    }
    Ok(())
}

/// The model with the direction of `v`, and the best length and bias for it. Finding those two is an
/// SVM with one feature, which Newton's method solves at the cost of a few epochs.
pub(crate) fn rescaled(design: &Design<'_>, v: &[f64]) -> Result<Vec<f64>, Error> {
    let length = squared_norm_of_w(design.level, v).sqrt();
    let mut direction: Vec<f64> =
        v.iter().map(|value| if length > 0.0 { value / length } else { 0.0 }).collect();
    direction[0] = 0.0;
    let projections = design.decision_values(&Vec::from_iter(0..design.rows()), &direction);

    let x = Features::dense(&projections, projections.len(), 1)?;
    let problem = if design.loss.is_regression() {
        Problem::regression(&x, &design.targets, design.loss.epsilon)?
    } else {
        Problem::new(&x, &design.y)?
    };
    let problem = problem.sample_weights(&design.c).loss(design.loss.kind).bias(design.has_bias);
    let line = &Design::new(&problem, design.level)?;
    let rule = StoppingRule { gap: tuning::RESCALING_GAP, tolerance: 1.0 };
    let monitor = Monitor::new(Control::new());
    let mut setup = Setup { design: line, rule, seed: 0, memory: usize::MAX, monitor };
    let (best, _) = newton::solve(&mut setup, Point::zero(line));

    let (weights, bias) = line.columns.restore(&best.v);
    scale(&mut direction, weights.first().map_or(0.0, |&(_, weight)| weight));
    direction[0] = bias;
    Ok(direction)
}
