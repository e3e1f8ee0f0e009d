//! A block's copy of its variables and their gradients, laid out for SIMD, and how it is loaded and stored.

use std::iter::Sum;
use std::ops::Range;

use aligned_vec::AVec;
use widemargin_core::lanes::Real;
use widemargin_core::{SimdLevel, Stop};

use super::simd::{BestVariable, padding};
use crate::columns::BlockColumns;
use crate::linalg::{SparseVector, add_columns};
use crate::problem::{Directions, Extremes, Iterate, Problem};

/// Keeps a residual finite in `f32`.
const MAX_RESIDUAL: f64 = 1e30;

/// A variable of the working set. The default is fixed at zero, and serves as padding.
#[derive(Clone, Copy, Default)]
pub(super) struct Variable {
    pub(super) x: f64,
    lower: f64,
    upper: f64,
}

impl Variable {
    pub(super) fn can_move(self) -> Directions {
        Directions::new(self.x, self.lower, self.upper)
    }

    /// How far the variable can move in the direction of `sign`.
    pub(super) fn room(self, sign: f64) -> f64 {
        if sign > 0.0 { self.upper - self.x } else { self.x - self.lower }
    }

    /// `x + change`, or the bound if that is within the rounding error of numbers of size `scale`.
    pub(super) fn moved(self, change: f64, scale: f64) -> f64 {
        let bound = if change > 0.0 { self.upper } else { self.lower };
        let reaches_bound = self.room(change) - change.abs() <= 4.0 * f64::EPSILON * scale;
        if reaches_bound && change != 0.0 { bound } else { self.x + change }
    }
}

/// One group's positions in the block, padded to whole SIMD vectors.
pub(super) struct Segment {
    pub(super) range: Range<usize>,
    pub(super) has_sum: bool,
    /// The greatest residual of a variable that can move up, with its position within the segment.
    pub(super) up: BestVariable,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct BlockProgress {
    pub(crate) steps: u64,
    pub(crate) newton_steps: u64,
    /// How much the objective fell.
    pub(crate) decrease: f64,
    /// The estimated time that it took.
    pub(crate) time: f64,
}

impl Sum for BlockProgress {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |a, b| Self {
            steps: a.steps + b.steps,
            newton_steps: a.newton_steps + b.newton_steps,
            decrease: a.decrease + b.decrease,
            time: a.time + b.time,
        })
    }
}

pub(crate) struct Block<'a, T> {
    pub(super) level: SimdLevel,
    /// The problem's variable at each position; `None` in the padding after a segment.
    members: Vec<Option<usize>>,
    pub(super) segments: Vec<Segment>,
    pub(super) variables: Vec<Variable>,
    pub(super) free_count: usize,
    pub(crate) columns: BlockColumns<'a, T>,
    /// `(λ − g) / unit`, for an estimate of `λ`: centred and scaled, so that `f32` keeps the differences.
    pub(super) residual: AVec<T>,
    pub(super) unit: f64,
    pub(super) diagonal: AVec<T>,
    pub(super) up_mask: AVec<T>,
    pub(super) down_mask: AVec<T>,
    /// The estimated time of the SMO steps in all rounds so far, less what Newton steps have used up.
    pub(super) newton_budget: f64,
}

impl<T: Real> Block<'_, T> {
    pub(crate) fn new(level: SimdLevel) -> Self {
        Self {
            level,
            members: Vec::new(),
            segments: Vec::new(),
            variables: Vec::new(),
            free_count: 0,
            columns: BlockColumns::new(),
            residual: AVec::new(0),
            unit: 1.0,
            diagonal: AVec::new(0),
            up_mask: AVec::new(0),
            down_mask: AVec::new(0),
            newton_budget: 0.0,
        }
    }

    /// The number of positions, including the padding.
    pub(super) fn len(&self) -> usize {
        self.members.len()
    }

    /// Forgets an earlier run, except for its columns.
    pub(crate) fn restart(&mut self, level: SimdLevel) {
        (self.level, self.newton_budget) = (level, 0.0);
    }

    /// Copies a working set in. Returns the matrix's row at each position, to open the columns with.
    pub(crate) fn load(
        &mut self,
        iterate: &Iterate<'_>,
        diagonal: &[f64],
        working_set: &[usize],
    ) -> Result<Vec<usize>, Stop> {
        let (problem, mut movable) = (iterate.problem, working_set.to_vec());
        movable.retain(|&i| problem.lower[i] < problem.upper[i]);
        let extremes = iterate.extremes(movable.iter().copied()).map_err(|_| Stop::Stalled)?;
        let rows = self.arrange(problem, movable);
        self.copy_in(iterate, diagonal, &extremes);
        Ok(rows)
    }

    /// Gives each of these variables a position, group by group. Returns the matrix's row at each position.
    pub(crate) fn arrange(
        &mut self,
        problem: &Problem<'_>,
        mut variables: Vec<usize>,
    ) -> Vec<usize> {
        variables.sort_unstable_by_key(|&i| (problem.group[i], i));
        self.members.clear();
        self.members.reserve(variables.len() + padding::<T>());
        self.segments.clear();
        for members in variables.chunk_by(|&i, &j| problem.group[i] == problem.group[j]) {
            let (start, has_sum) = (self.len(), problem.has_sum(problem.group[members[0]]));
            self.members.extend(members.iter().copied().map(Some));
            self.members.resize(self.len().next_multiple_of(padding::<T>()), None);
            let up = BestVariable::default();
            self.segments.push(Segment { range: start..self.len(), has_sum, up });
        }
        // Padding repeats a real variable, so that the matrix sees only valid rows.
        self.members.iter().map(|member| member.unwrap_or(variables[0])).collect()
    }

    /// Copies the members' values and gradients, whose `extremes` these are.
    pub(crate) fn copy_in(
        &mut self,
        iterate: &Iterate<'_>,
        diagonal: &[f64],
        extremes: &[Extremes],
    ) {
        let (problem, len, blocked) = (iterate.problem, self.len(), T::from_f64(f64::NEG_INFINITY));
        self.unit = Extremes::max_violation(extremes).max(f64::MIN_POSITIVE);
        self.free_count = 0;
        self.variables.clear();
        self.variables.resize(len, Variable::default());
        let Self { residual, up_mask, down_mask, .. } = self;
        let numbers = [residual, &mut self.diagonal].map(|values| (values, T::ZERO));
        for (values, initial) in
            numbers.into_iter().chain([(up_mask, blocked), (down_mask, blocked)])
        {
            values.clear();
            values.resize(len, initial);
        }
        for k in 0..len {
            let Some(i) = self.members[k] else { continue };
            let (group, lower, upper) = (problem.group[i], problem.lower[i], problem.upper[i]);
            let min_up = extremes[group].min_up;
            let centre = if problem.has_sum(group) && min_up.is_finite() { min_up } else { 0.0 };
            let residual = (centre - iterate.gradient(i)) / self.unit;
            self.residual[k] = T::from_f64(residual.clamp(-MAX_RESIDUAL, MAX_RESIDUAL));
            self.diagonal[k] = T::from_f64(diagonal[i]);
            // It starts on a bound, so that `set` counts it if it is free.
            self.variables[k] = Variable { x: lower, lower, upper };
            self.set(k, iterate.x()[i]);
        }
    }

    /// Multiplies the loaded gradient by `factor`, so that the steps go that much further where no bound stops them.
    pub(super) fn over_relax(&mut self, factor: f64) {
        self.unit *= factor;
    }

    /// Each position that is not padding, with its variable in the problem.
    pub(crate) fn members(&self) -> impl Iterator<Item = (usize, usize)> {
        self.members.iter().enumerate().filter_map(|(k, &member)| Some((k, member?)))
    }

    /// Each member, with its value in the block.
    pub(crate) fn values(&self) -> impl Iterator<Item = (usize, f64)> {
        self.members().map(|(k, i)| (i, self.variables[k].x))
    }

    /// Adds the block's step to `Qx` in the block's own rows. It must come before [`store`](Self::store).
    pub(crate) fn update_product(&self, iterate: &mut Iterate<'_>) {
        let sums = self.times(|k, i| self.variables[k].x - iterate.x()[i]);
        self.members().for_each(|(k, i)| iterate.product[i] += sums[k]);
    }

    /// Computes `Qx` afresh, if the block has all variables and all columns.
    pub(crate) fn compute_product(&self, iterate: &mut Iterate<'_>) {
        // Variables with the same column may nearly cancel, so they are added first.
        let mut net = iterate.x().to_vec();
        for i in (1..net.len()).filter(|&i| iterate.problem.matrix.repeats(i)) {
            net[i] += std::mem::take(&mut net[i - 1]);
        }
        let sums = self.times(|_, i| net[i]);
        self.members().for_each(|(k, i)| iterate.product[i] = sums[k]);
    }

    /// The block times a vector, whose `entry` takes a position and its variable.
    fn times(&self, entry: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let entries =
            self.members().map(|(k, i)| (k, entry(k, i))).filter(|&(_, value)| value != 0.0);
        let (mut terms, mut sums) = (Vec::with_capacity(self.len()), vec![0.0; self.len()]);
        terms.extend(entries.map(|(k, value)| (self.columns.get(Some(k)), value)));
        add_columns(self.level, &terms, 0, &mut sums);
        sums
    }

    /// The variables that have moved, with their new values.
    pub(super) fn moves(&self, iterate: &Iterate<'_>) -> Vec<(usize, f64)> {
        self.values().filter(|&(i, x)| x != iterate.x()[i]).collect()
    }

    /// Writes the variables back, and returns the step that they have taken.
    pub(crate) fn store(&self, iterate: &mut Iterate<'_>) -> SparseVector {
        let (indices, values) = (Vec::with_capacity(self.len()), Vec::with_capacity(self.len()));
        let mut step = SparseVector { indices, values };
        for (k, i) in self.members() {
            let (old, new) = (iterate.x()[i], self.variables[k].x);
            if new != old {
                step.indices.push(i);
                step.values.push(new - old);
                iterate.set(i, new);
            }
        }
        step
    }

    /// A step in the residual's units. It is kept finite, since a direction without curvature
    /// allows any step, and `∞ · 0` would put NaN in the residual.
    pub(super) fn in_units(&self, step: f64) -> T {
        let largest = if T::IS_SINGLE { f32::MAX.into() } else { f64::MAX };
        T::from_f64((step / self.unit).clamp(-largest, largest))
    }

    /// Moves a variable, and updates its masks but not the residual.
    pub(super) fn set(&mut self, k: usize, x: f64) {
        let mask = |can_move| if can_move { T::ZERO } else { T::from_f64(f64::NEG_INFINITY) };
        self.free_count -= usize::from(self.variables[k].can_move().is_free());
        self.variables[k].x = x;
        let can_move = self.variables[k].can_move();
        self.free_count += usize::from(can_move.is_free());
        (self.up_mask[k], self.down_mask[k]) = (mask(can_move.up), mask(can_move.down));
    }
}
