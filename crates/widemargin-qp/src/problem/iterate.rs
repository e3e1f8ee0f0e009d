//! A point with its gradient, and the KKT conditions in terms of them.
//!
//! With `g = Qx + p`, a feasible `x` is optimal when each group has a multiplier `λ` with
//! `gᵢ ≥ λ` wherever `xᵢ` can move up and `gᵢ ≤ λ` wherever it can move down. For the variables
//! without a sum, `λ = 0`. A variable that can move both ways is *free*.

use super::Problem;
use crate::Error;
use crate::linalg::{SparseVector, l1_norm};

/// The directions in which a variable's bounds let it move.
#[derive(Clone, Copy)]
pub(crate) struct Directions {
    pub(crate) up: bool,
    pub(crate) down: bool,
}

impl Directions {
    pub(crate) fn new(x: f64, lower: f64, upper: f64) -> Self {
        Self { up: x < upper, down: x > lower }
    }

    pub(crate) fn is_free(self) -> bool {
        self.up & self.down
    }
}

/// The gradients of a group's maximal violating pair, which decide whether the group is optimal.
#[derive(Clone, Copy)]
pub(crate) struct Extremes {
    /// The least gradient of a variable that can move up.
    pub(crate) min_up: f64,
    /// The greatest gradient of a variable that can move down.
    pub(crate) max_down: f64,
}

impl Extremes {
    /// The extremes of no variables, for each group of `problem`.
    pub(crate) fn empty(problem: &Problem<'_>) -> Vec<Self> {
        let empty = Self { min_up: f64::INFINITY, max_down: f64::NEG_INFINITY };
        // Variables without a sum pair with an imaginary free one, whose gradient is zero.
        let without_sum = Self { min_up: 0.0, max_down: 0.0 };
        std::iter::repeat_n(empty, problem.sums.len()).chain([without_sum]).collect()
    }

    #[inline]
    pub(crate) fn include(&mut self, up: f64, down: f64) {
        if up < self.min_up {
            self.min_up = up;
        }
        if down > self.max_down {
            self.max_down = down;
        }
    }

    /// By how much the pair violates the KKT conditions. It is not positive at the optimum.
    pub(crate) fn violation(self) -> f64 {
        self.max_down - self.min_up
    }

    /// The mean gradient of the group's `free` variables, which have this `sum`, or else the middle of the
    /// interval that the others allow.
    pub(super) fn multiplier(self, sum: f64, free: f64) -> f64 {
        match (self.min_up.is_finite(), self.max_down.is_finite()) {
            _ if free > 0.0 => sum / free,
            (true, true) => self.min_up.midpoint(self.max_down),
            (true, false) => self.min_up,
            (false, true) => self.max_down,
            (false, false) => 0.0,
        }
    }

    /// The largest violation of any group, or zero.
    pub(crate) fn max_violation(groups: &[Self]) -> f64 {
        groups.iter().map(|group| group.violation()).fold(0.0, f64::max)
    }
}

pub(crate) struct Iterate<'a> {
    pub(crate) problem: &'a Problem<'a>,
    x: Vec<f64>,
    directions: Vec<Directions>,
    /// `Qx`. It is kept apart from `p`, beside which a small product would lose its digits.
    pub(crate) product: Vec<f64>,
}

impl<'a> Iterate<'a> {
    /// The point `x`, with its product still zero.
    pub(crate) fn new(problem: &'a Problem<'a>, x: Vec<f64>) -> Self {
        let directions = |i: usize| Directions::new(x[i], problem.lower[i], problem.upper[i]);
        let directions = (0..x.len()).map(directions).collect();
        Self { problem, product: vec![0.0; x.len()], directions, x }
    }

    pub(crate) fn x(&self) -> &[f64] {
        &self.x
    }

    pub(crate) fn into_point_and_product(self) -> (Vec<f64>, Vec<f64>) {
        (self.x, self.product)
    }

    pub(crate) fn set(&mut self, i: usize, value: f64) {
        self.x[i] = value;
        self.directions[i] = Directions::new(value, self.problem.lower[i], self.problem.upper[i]);
    }

    pub(crate) fn add_to_product(&mut self, rows: &[usize], changes: Vec<f64>) {
        rows.iter().zip(changes).for_each(|(&i, change)| self.product[i] += change);
    }

    #[inline]
    pub(crate) fn is_free(&self, i: usize) -> bool {
        self.directions[i].is_free()
    }

    #[inline]
    pub(crate) fn can_move(&self, i: usize) -> Directions {
        self.directions[i]
    }

    #[inline]
    pub(crate) fn gradient(&self, i: usize) -> f64 {
        self.product[i] + self.problem.linear[i]
    }

    #[inline]
    pub(crate) fn reduced_gradient(&self, i: usize, multipliers: &[f64]) -> f64 {
        self.gradient(i) - multipliers[self.problem.group[i]]
    }

    /// By how much a variable violates the KKT conditions. It is negative for one that rests on its bound.
    #[inline]
    pub(crate) fn violation(&self, i: usize, multipliers: &[f64]) -> f64 {
        let (multiplier, (up, down)) =
            (multipliers[self.problem.group[i]], self.masked_gradients(i));
        if multiplier - up > down - multiplier { multiplier - up } else { down - multiplier }
    }

    /// The gradient as a candidate for each of the [`Extremes`]: +∞ if the variable cannot move up,
    /// and −∞ if it cannot move down. A branch here would be mispredicted half of the time.
    #[inline]
    pub(crate) fn masked_gradients(&self, i: usize) -> (f64, f64) {
        const MASK: [f64; 2] = [f64::INFINITY, 0.0];
        let (g, Directions { up, down }) = (self.gradient(i), self.directions[i]);
        (g + MASK[usize::from(up)], g - MASK[usize::from(down)])
    }

    /// The step to this point from the `earlier` values of some variables.
    pub(crate) fn step_from(&self, earlier: impl Iterator<Item = (usize, f64)>) -> SparseVector {
        let changes = earlier.map(|(i, earlier)| (i, self.x[i] - earlier));
        let (indices, values) = changes.filter(|&(_, change)| change != 0.0).unzip();
        SparseVector { indices, values }
    }

    /// The step from this point that gives some variables `new` values.
    pub(crate) fn step_to(&self, new: &[(usize, f64)]) -> SparseVector {
        let (indices, values) = new.iter().map(|&(i, new)| (i, new - self.x[i])).unzip();
        SparseVector { indices, values }
    }

    /// Takes that step, without updating the product, and returns it.
    pub(crate) fn move_to(&mut self, new: &[(usize, f64)]) -> SparseVector {
        let step = self.step_to(new);
        new.iter().for_each(|&(i, x)| self.set(i, x));
        step
    }

    /// The most that the matrix's [truncation](super::Matrix::truncation_error) changes a row of an exact `Qx`.
    pub(crate) fn truncation_error(&self) -> f64 {
        let of_value = self.problem.matrix.truncation_error();
        if of_value > 0.0 { of_value * l1_norm(&self.x) } else { 0.0 }
    }

    pub(crate) fn non_zeros(&self) -> SparseVector {
        self.step_from((0..self.x.len()).map(|i| (i, 0.0)))
    }

    /// Puts a group's free variables on their bounds if together they are within the rounding error of its
    /// sum, and returns that step. Left free, they would pin the multiplier to one end of its interval.
    pub(crate) fn snap_to_bounds(&mut self) -> Option<SparseVector> {
        let problem @ Problem { lower, upper, group, .. } = self.problem;
        let nearest =
            |i: usize, x: f64| if x - lower[i] < upper[i] - x { lower[i] } else { upper[i] };
        let free = || (0..self.x.len()).filter(|&i| self.is_free(i) && problem.has_sum(group[i]));
        let mut slack =
            problem.group_sums(self.x.iter().map(|x| 4.0 * problem.sum_rounding() * x.abs()));
        free().for_each(|i| slack[group[i]] -= (nearest(i, self.x[i]) - self.x[i]).abs());
        let snapped: Vec<_> =
            free().filter(|&i| slack[group[i]] >= 0.0).map(|i| (i, self.x[i])).collect();
        snapped.iter().for_each(|&(i, x)| self.set(i, nearest(i, x)));
        (!snapped.is_empty()).then(|| self.step_from(snapped.into_iter()))
    }

    /// Each group's extremes among `variables`.
    pub(crate) fn extremes(
        &self,
        variables: impl Iterator<Item = usize>,
    ) -> Result<Vec<Extremes>, Error> {
        let (mut groups, mut is_finite) = (Extremes::empty(self.problem), true);
        for i in variables {
            is_finite &= self.gradient(i).is_finite();
            let (up, down) = self.masked_gradients(i);
            groups[self.problem.group[i]].include(up, down);
        }
        if is_finite { Ok(groups) } else { Err(Error::NotFinite) }
    }

    /// Each group's [`λ`](Extremes::multiplier). The last, of the variables without a sum, is zero.
    pub(super) fn multipliers(&self, extremes: &[Extremes]) -> Vec<f64> {
        let mut free = vec![(0.0, 0.0); extremes.len()];
        for i in (0..self.x.len()).filter(|&i| self.is_free(i)) {
            let (sum, count) = &mut free[self.problem.group[i]];
            (*sum, *count) = (*sum + self.gradient(i), *count + 1.0);
        }
        let multiplier = |k: usize| {
            let (min_up, central) =
                (extremes[k].min_up, extremes[k].multiplier(free[k].0, free[k].1));
            // A low multiplier must stay below `min_up` even if a caller rounds that gradient differently.
            let rounding = 64.0 * f64::EPSILON * min_up.abs();
            let low = min_up - extremes[k].violation().max(0.0) / 8.0 - rounding;
            let is_low = self.problem.has_low_multipliers && min_up.is_finite();
            central.min(if is_low { low } else { f64::INFINITY })
        };
        (0..self.problem.sums.len()).map(multiplier).chain([0.0]).collect()
    }
}
