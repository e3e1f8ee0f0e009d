//! SMO on one working set, with all other variables held.
//!
//! A step raises one variable and lowers another of the same group by as much, to the minimum along
//! that line or to a bound. A variable without a sum moves alone. A step costs two SIMD passes over
//! the set. When many steps go by, Newton steps on the free variables follow (`newton.rs`).

use std::ops::Range;

use aligned_vec::AVec;
use widemargin_core::lanes::Real;
use widemargin_core::{SimdLevel, Stop};

use super::free_set as face;
use crate::Error;
use crate::block::simd::{self as passes, Choice, PADDING, Riser};
use crate::columns::source::BlockColumns;
use crate::problem::iterate::{Extremes, Freedom, Iterate};

/// A variable of the working set.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub(crate) x: f64,
    pub(crate) lower: f64,
    pub(crate) upper: f64,
}

impl Variable {
    pub(super) fn freedom(self) -> Freedom {
        Freedom::new(self.x, self.lower, self.upper)
    }

    /// How far the variable can move in the direction of `sign`.
    pub(crate) fn room(self, sign: f64) -> f64 {
        if sign > 0.0 { self.upper - self.x } else { self.x - self.lower }
    }

    /// Moves by `change`. What ends within rounding of a bound, at this `scale`, lands on it.
    pub(crate) fn moved(self, change: f64, scale: f64) -> f64 {
        let bound = if change > 0.0 { self.upper } else { self.lower };
        let lands = self.room(change) - change.abs() <= 4.0 * f64::EPSILON * scale;
        if lands && change != 0.0 { bound } else { self.x + change }
    }
}

/// One group's part of the block.
pub(super) struct Segment {
    pub(super) range: Range<usize>,
    pub(super) has_sum: bool,
    riser: Choice,
}

/// What rises and what falls. A variable without a sum has no partner.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub(super) up: Option<usize>,
    pub(super) down: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    pub(crate) steps: u64,
    pub(crate) newton_steps: u64,
    /// How much the objective fell.
    pub(crate) gain: f64,
}

pub(crate) struct Block<'a, T> {
    pub(super) level: SimdLevel,
    /// The problem's variable at each position; `None` in the padding after a segment.
    pub(super) members: Vec<Option<usize>>,
    pub(super) segments: Vec<Segment>,
    pub(super) variables: Vec<Variable>,
    free: usize,
    pub(crate) columns: BlockColumns<'a, T>,
    /// `(λ − g) / unit`, for a rough `λ`: centred and scaled, so that `f32` keeps the differences.
    pub(super) descent: AVec<T>,
    pub(super) unit: f64,
    diagonal: AVec<T>,
    pub(super) rise_barrier: AVec<T>,
    pub(super) fall_barrier: AVec<T>,
    /// The nanoseconds, roughly, of pairwise steps that no Newton step has matched yet.
    pub(super) credit: f64,
}

impl<'a, T: Real> Block<'a, T> {
    pub(crate) fn new(level: SimdLevel) -> Self {
        Self {
            level,
            members: Vec::new(),
            segments: Vec::new(),
            variables: Vec::new(),
            free: 0,
            columns: BlockColumns::new(),
            descent: AVec::new(0),
            unit: 1.0,
            diagonal: AVec::new(0),
            rise_barrier: AVec::new(0),
            fall_barrier: AVec::new(0),
            credit: 0.0,
        }
    }

    /// Returns the matrix's row at each position, for [`columns`](Self::columns) to be pointed at.
    pub(crate) fn load(
        &mut self,
        iterate: &Iterate<'_>,
        diagonal: &[f64],
        chosen: &[usize],
    ) -> Result<Vec<usize>, Stop> {
        let problem = iterate.problem;
        let mut chosen = chosen.to_vec();
        chosen.retain(|&i| problem.lower[i] < problem.upper[i]);
        chosen.sort_unstable_by_key(|&i| (problem.group[i], i));
        let extremes = iterate.extremes(chosen.iter().copied()).map_err(|_| Stop::Stalled)?;
        self.unit = Extremes::worst(&extremes).max(f64::MIN_POSITIVE);

        self.members.clear();
        self.members.reserve(chosen.len() + PADDING);
        self.segments.clear();
        for members in chosen.chunk_by(|&i, &j| problem.group[i] == problem.group[j]) {
            let start = self.members.len();
            self.members.extend(members.iter().copied().map(Some));
            self.members.resize(self.members.len().next_multiple_of(PADDING), None);
            let has_sum = problem.has_sum(problem.group[members[0]]);
            self.segments.push(Segment {
                range: start..self.members.len(),
                has_sum,
                riser: Choice { position: 0, key: 0.0 },
            });
        }

        let len = self.members.len();
        self.free = 0;
        self.variables.clear();
        self.variables.resize(len, Variable { x: 0.0, lower: 0.0, upper: 0.0 });
        for values in
            [&mut self.descent, &mut self.diagonal, &mut self.rise_barrier, &mut self.fall_barrier]
        {
            values.clear();
            values.resize(len, T::ZERO);
        }
        for k in 0..len {
            let mut x = 0.0;
            if let Some(i) = self.members[k] {
                let group = problem.group[i];
                let centre = Some(extremes[group].rising)
                    .filter(|g| problem.has_sum(group) && g.is_finite());
                let descent = (centre.unwrap_or(0.0) - iterate.gradient(i)) / self.unit;
                self.descent[k] = T::from_f64(descent.clamp(-1e30, 1e30));
                self.diagonal[k] = T::from_f64(diagonal[i]);
                self.variables[k] = Variable {
                    x: problem.lower[i],
                    lower: problem.lower[i],
                    upper: problem.upper[i],
                };
                x = iterate.x()[i];
            }
            self.set(k, x);
        }
        // Padding repeats a real variable, so that the matrix sees only valid rows.
        Ok(self.members.iter().map(|member| member.unwrap_or(chosen[0])).collect())
    }

    /// If the block has all of the `active` variables, adds its changes to their `Qx` from the columns at hand.
    pub(crate) fn add_product(&self, iterate: &mut Iterate<'_>, active: usize) -> bool {
        if self.members.iter().flatten().count() < active {
            return false;
        }
        let members =
            || self.members.iter().enumerate().filter_map(|(k, &member)| Some((k, member?)));
        let changes = members().map(|(k, i)| (k, self.variables[k].x - iterate.x()[i]));
        let mut terms = Vec::with_capacity(active);
        terms.extend(
            changes
                .filter(|&(_, change)| change != 0.0)
                .map(|(k, change)| (self.columns.get(Some(k)), change)),
        );
        let mut sums = vec![0.0; self.members.len()];
        passes::add_columns(self.level, &terms, 0, &mut sums);
        members().for_each(|(k, i)| iterate.product[i] += sums[k]);
        true
    }

    /// Writes the result back, and returns the variables that moved with their changes.
    pub(crate) fn store(&self, iterate: &mut Iterate<'_>) -> (Vec<usize>, Vec<f64>) {
        let len = self.members.len();
        let (mut moved, mut changes) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for (member, variable) in self.members.iter().zip(&self.variables) {
            if let Some(i) = member.filter(|&i| variable.x != iterate.x()[i]) {
                moved.push(i);
                changes.push(variable.x - iterate.x()[i]);
                iterate.set(i, variable.x);
            }
        }
        (moved, changes)
    }

    /// Steps until no pair violates by more than `goal`, within `allowed` steps.
    pub(crate) fn solve(&mut self, goal: f64, allowed: u64) -> Result<Outcome, Error> {
        let len = self.members.len();
        // Past this, fresh variables help more than further steps do, and limits need a look.
        let allowed = allowed.min(20 * len as u64);
        let (mut outcome, mut since_newton) = (Outcome::default(), 0);
        self.update(Pair { up: None, down: None }, 0.0);
        while outcome.steps < allowed {
            let Some(pair) = self.choose(goal / self.unit) else { break };
            outcome.steps += 1;
            if since_newton >= 2 * self.free + 64 && self.credit >= face::cost(self.free) {
                self.newton_steps(goal / self.unit, allowed, &mut outcome);
                since_newton = 0;
                continue;
            }
            let Some(gain) = self.step(pair)? else { break };
            outcome.gain += gain;
            since_newton += 1;
            self.credit += 40.0 + len as f64 / 4.0;
        }
        Ok(outcome)
    }

    /// The pair that promises most, unless every violation is within `goal`.
    fn choose(&mut self, goal: f64) -> Option<Pair> {
        let (mut best, mut violation) = ((0.0, None), 0.0_f64);
        for s in 0..self.segments.len() {
            let Segment { ref range, has_sum, riser } = self.segments[s];
            let (range, i) = (range.clone(), range.start + riser.position);
            if has_sum && riser.key == f64::NEG_INFINITY {
                continue;
            }
            let up = has_sum.then_some(i);
            self.columns.fetch(up);
            let column = &self.columns.get(up)[range.clone()];
            let (descent, diagonal) =
                if has_sum { (riser.key, self.diagonal[i].to_f64()) } else { (0.0, 0.0) };
            let (faller, mut steepest) = passes::find_faller(
                self.level,
                Riser { descent, diagonal, column },
                &self.descent[range.clone()],
                &self.diagonal[range.clone()],
                &self.fall_barrier[range.clone()],
            );
            if faller.key > best.0 {
                best = (faller.key, Some(Pair { up, down: Some(range.start + faller.position) }));
            }
            if !has_sum && riser.key > 0.0 {
                let promise = riser.key * riser.key / self.diagonal[i].to_f64().max(1e-30);
                if promise > best.0 {
                    best = (promise, Some(Pair { up: Some(i), down: None }));
                }
                steepest += riser.key;
            }
            violation = violation.max(steepest);
        }
        best.1.filter(|_| violation > goal)
    }

    /// Minimises along the pair's direction. Returns the gain, or `None` if nothing moved.
    fn step(&mut self, pair: Pair) -> Result<Option<f64>, Error> {
        let Pair { up, down } = pair;
        self.columns.fetch(down);
        self.columns.fetch(up);
        let across = |values: &[T]| {
            let at = |position: Option<usize>| position.map_or(0.0, |k| values[k].to_f64());
            at(up) - at(down)
        };
        // The curvature comes from the very values that will update the descent.
        let (slope, curvature) = (
            across(&self.descent) * self.unit,
            across(self.columns.get(up)) - across(self.columns.get(down)),
        );
        if !(slope.is_finite() && curvature.is_finite()) {
            return Err(Error::NotFinite);
        }

        let moves = [(up, 1.0), (down, -1.0)].map(|(position, sign)| position.map(|k| (k, sign)));
        let (mut step, mut scale) =
            (if curvature > 0.0 { slope / curvature } else { f64::INFINITY }, 0.0_f64);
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
        self.update(pair, step);
        Ok(has_moved.then_some(step * (slope - step * curvature / 2.0)))
    }

    /// A flat direction allows any step, and `∞ · 0` would spoil the descent.
    pub(super) fn in_units(&self, step: f64) -> T {
        let largest = if T::IS_SINGLE { f32::MAX.into() } else { f64::MAX };
        T::from_f64((step / self.unit).clamp(-largest, largest))
    }

    pub(super) fn set(&mut self, k: usize, x: f64) {
        let barrier = |can_move| if can_move { T::ZERO } else { T::from_f64(f64::NEG_INFINITY) };
        self.free -= usize::from(self.variables[k].freedom().is_free());
        self.variables[k].x = x;
        let freedom = self.variables[k].freedom();
        self.free += usize::from(freedom.is_free());
        (self.rise_barrier[k], self.fall_barrier[k]) =
            (barrier(freedom.rise), barrier(freedom.fall));
    }

    /// Brings the descent up to date with a step, and finds each group's next riser.
    pub(super) fn update(&mut self, pair: Pair, step: f64) {
        let step = self.in_units(step);
        for Segment { range, riser, .. } in &mut self.segments {
            let columns =
                [pair.up, pair.down].map(|position| &self.columns.get(position)[range.clone()]);
            let (descent, barrier) =
                (&mut self.descent[range.clone()], &self.rise_barrier[range.clone()]);
            *riser = passes::update_and_find_riser(self.level, descent, step, columns, barrier);
        }
    }
}
