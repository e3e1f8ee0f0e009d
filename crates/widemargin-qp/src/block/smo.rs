//! One step of sequential minimal optimisation (SMO), which costs two SIMD passes over the block.
//!
//! A step moves one variable up and another of the same group down by as much, to the minimum along
//! that line or to a bound. A variable without a sum moves alone.

use widemargin_core::lanes::Real;

use super::simd::{self, MIN_CURVATURE};
use super::state::{Block, Segment};
use crate::Error;

/// The positions of the variables that a step moves. One is `None` if the other has no sum.
#[derive(Clone, Copy)]
pub(super) struct WorkingPair {
    up: Option<usize>,
    down: Option<usize>,
}

impl<T: Real> Block<'_, T> {
    /// The pair with the greatest expected decrease, or `None` if every violation is within `target`.
    pub(super) fn select_pair(&mut self, target: f64) -> Option<WorkingPair> {
        let (mut best, mut best_score, mut violation) = (None, 0.0, 0.0_f64);
        for &Segment { ref range, has_sum, up: candidate } in &self.segments {
            let (k, residual) = (range.start + candidate.position, candidate.score);
            if has_sum && residual == f64::NEG_INFINITY {
                continue;
            }
            let up = has_sum.then_some(k);
            self.columns.fetch(up);
            let (down, mut steepest) = simd::select_down(
                self.level,
                up.map_or(0.0, |_| residual),
                up.map_or(0.0, |k| self.diagonal[k].to_f64()),
                &self.columns.get(up)[range.clone()],
                &self.residual[range.clone()],
                &self.diagonal[range.clone()],
                &self.down_mask[range.clone()],
            );
            if down.score > best_score {
                best = Some(WorkingPair { up, down: Some(range.start + down.position) });
                best_score = down.score;
            }
            if !has_sum && residual > 0.0 {
                let score = residual * residual / self.diagonal[k].to_f64().max(MIN_CURVATURE);
                if score > best_score {
                    (best, best_score) = (Some(WorkingPair { up: Some(k), down: None }), score);
                }
                steepest += residual;
            }
            violation = violation.max(steepest);
        }
        best.filter(|_| violation > target)
    }

    /// Minimises along the pair's direction. Returns the objective's decrease, or `None` if nothing moved.
    pub(super) fn smo_step(&mut self, pair: WorkingPair) -> Result<Option<f64>, Error> {
        let WorkingPair { up, down } = pair;
        self.columns.fetch(down);
        self.columns.fetch(up);
        let difference = |values: &[T]| {
            let at = |position: Option<usize>| position.map_or(0.0, |k| values[k].to_f64());
            at(up) - at(down)
        };
        let slope = difference(&self.residual) * self.unit;
        // The curvature comes from the columns and not the diagonal, to agree with the residual's update.
        let curvature = difference(self.columns.get(up)) - difference(self.columns.get(down));
        if !(slope.is_finite() && curvature.is_finite()) {
            return Err(Error::NotFinite);
        }

        let moves = [(up, 1.0), (down, -1.0)].map(|(position, sign)| position.map(|k| (k, sign)));
        let mut step = if curvature > 0.0 { slope / curvature } else { f64::INFINITY };
        let mut scale = 0.0_f64;
        for (k, sign) in moves.into_iter().flatten() {
            step = step.min(self.variables[k].room(sign));
            scale = scale.max(self.variables[k].x.abs());
        }
        if step == f64::INFINITY {
            return Err(Error::Unbounded);
        }
        let mut has_moved = false;
        for (k, sign) in moves.into_iter().flatten() {
            let x = self.variables[k].moved(sign * step, scale.max(step));
            has_moved |= x != self.variables[k].x;
            self.set(k, x);
        }
        self.update_and_select_up(pair, step);
        Ok(has_moved.then_some(step * (slope - step * curvature / 2.0)))
    }

    /// Finds each segment's best variable to move up. An SMO step does this by itself.
    pub(super) fn select_up_variables(&mut self) {
        self.update_and_select_up(WorkingPair { up: None, down: None }, 0.0);
    }

    fn update_and_select_up(&mut self, pair: WorkingPair, step: f64) {
        let step = self.in_units(step);
        for Segment { range, up, .. } in &mut self.segments {
            let columns = [pair.up, pair.down].map(|k| &self.columns.get(k)[range.clone()]);
            let residual = &mut self.residual[range.clone()];
            let mask = &self.up_mask[range.clone()];
            *up = simd::update_and_select_up(self.level, residual, step, columns, mask);
        }
    }
}
