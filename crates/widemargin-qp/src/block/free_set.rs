//! Newton steps on the free variables: an active-set method, after Scheinberg (2006).
//!
//! ```text
//! minimise ½ dᵀHd − rᵀd     over the free variables' step d, with Eᵀd = 0
//! ```
//!
//! `r` is the residual, and each column of `E` is the indicator of one group. `H` is the free
//! variables' block of `Q`, plus a penalty `ρEEᵀ` that changes nothing where the sums hold, plus a
//! ridge of the size of its rounding error. So `H` is positive definite, and a step follows a
//! direction without curvature until a variable reaches its bound. With `H = LLᵀ`, the step is
//! `d = L⁻ᵀw`, where `w` is the part of `L⁻¹r` that is orthogonal to `L⁻¹E`.
//!
//! A variable that reaches its bound leaves the set, and the rest go on. Then the worst violators on
//! their bounds join it. With `f` free variables, either is a Cholesky update that costs `O(f²)`.

use std::iter::{once, successors, zip};

use faer::Mat;
use widemargin_core::lanes::Real;
use widemargin_core::{SimdLevel, memory};

use super::state::Variable;
use crate::linalg::{Cholesky, dot};
use crate::tuning::{self, MAX_RIDGE, RIDGE_GROWTH, SEMIDEFINITE_RIDGES};

/// A variable's position in the block, and the number of its segment if that has a sum.
#[derive(Clone, Copy)]
pub(super) struct FreeVariable {
    pub(super) position: usize,
    pub(super) group: Option<usize>,
}

impl FreeVariable {
    /// This variable's entry in a column of `E`.
    fn indicator(&self, group: usize) -> f64 {
        f64::from(self.group == Some(group))
    }

    /// `H[row, self]` without the ridge, from this variable's column of the block.
    fn hessian<T: Real>(&self, row: &Self, column: &[T], penalty: f64) -> f64 {
        let shares_sum = self.group.is_some() && row.group == self.group;
        column[row.position].to_f64() + if shares_sum { penalty } else { 0.0 }
    }
}

pub(super) struct FreeSet {
    pub(super) members: Vec<FreeVariable>,
    groups: usize,
    /// Its solved vectors are `L⁻¹r` and then the columns of `L⁻¹E`.
    factor: Cholesky,
    penalty: f64,
    /// The ridge, as a share of the diagonal.
    ridge: f64,
    /// The estimated time of the work so far.
    pub(super) time: f64,
}

impl FreeSet {
    /// `column` gives the block's column at a position. Returns `None` if the matrix is far from
    /// positive definite, or there is no memory for it.
    pub(super) fn new<'a, T: Real>(
        level: SimdLevel,
        members: Vec<FreeVariable>,
        groups: usize,
        column: impl Fn(usize) -> &'a [T],
    ) -> Option<Self> {
        let size = members.len();
        let try_factor = |(penalty, ridge): (f64, f64)| {
            // There must be room for the matrix, and for the factor's own copy of a triangle.
            memory::probe(size * size * size_of::<f64>() * 3 / 2).ok()?;
            let mut lower = Mat::zeros(size, size);
            for (j, member) in members.iter().enumerate() {
                let column = column(member.position);
                for (out, row) in zip(&mut lower.col_as_slice_mut(j)[j..], &members[j..]) {
                    *out = member.hessian(row, column, penalty);
                }
                lower[(j, j)] *= 1.0 + ridge;
            }
            Some((Cholesky::new(level, lower)?, penalty, ridge))
        };
        let diagonal = members.iter().map(|m| column(m.position)[m.position].to_f64());
        let rounding = T::ROUNDOFF * (size as f64 + 16.0).sqrt();
        let (mut factor, penalty, ridge) =
            regularisations(diagonal, rounding, groups).find_map(try_factor)?;
        let solve = |group| factor.forward(members.iter().map(|m| m.indicator(group)).collect());
        factor.solved = once(vec![0.0; size]).chain((0..groups).map(solve)).collect();
        let time = tuning::factorisation_time(size as f64);
        Some(Self { members, groups, factor, penalty, ridge, time })
    }

    pub(super) fn add<T: Real>(&mut self, variable: FreeVariable, column: &[T]) {
        let hessian = |row: &FreeVariable| variable.hessian(row, column, self.penalty);
        let values = self.members.iter().map(hessian).collect();
        let diagonal = hessian(&variable).max(self.penalty);
        let entries = once(0.0).chain((0..self.groups).map(|group| variable.indicator(group)));
        self.factor.push(values, diagonal * (1.0 + self.ridge), diagonal * self.ridge, entries);
        self.members.push(variable);
        self.count_pass();
    }

    fn count_pass(&mut self) {
        self.time += tuning::factor_pass_time(self.members.len() as f64);
    }

    /// Moves the members towards the minimum, and removes those that reach a bound. Returns the
    /// position and new value of each, and the objective's decrease.
    pub(super) fn minimise(
        &mut self,
        variables: &[Variable],
        residual: impl Fn(usize) -> f64,
        max_time: f64,
    ) -> (Vec<(usize, f64)>, f64) {
        let residuals = self.members.iter().map(|member| residual(member.position)).collect();
        self.factor.solved[0] = self.factor.forward(residuals);
        self.count_pass();
        let mut current: Vec<_> = self.members.iter().map(|m| variables[m.position]).collect();
        let (mut moves, mut decrease) = (Vec::new(), 0.0);
        while let Some((direction, slope)) = self.direction() {
            let blocking = ratio_test(&current, &direction);
            let step = blocking.map_or(1.0, |(_, step)| step);
            for (variable, rate) in current.iter_mut().zip(direction) {
                variable.x = variable.moved(step * rate, (step * rate).abs());
            }
            self.factor.solved[0].iter_mut().for_each(|w| *w *= 1.0 - step);
            decrease += step * slope * (1.0 - step / 2.0);

            let Some((leaving, _)) = blocking.filter(|_| self.time < max_time) else { break };
            moves.push((self.members.remove(leaving).position, current.remove(leaving).x));
            self.factor.remove(leaving);
            self.count_pass();
        }
        moves.extend(zip(&self.members, current).map(|(member, new)| (member.position, new.x)));
        (moves, decrease)
    }

    /// The Newton step and its slope, if it leads downhill. It leaves `w` in place of `L⁻¹r`, which
    /// only shifts the residual of each group by a constant.
    fn direction(&mut self) -> Option<(Vec<f64>, f64)> {
        let (w, indicators) = self.factor.solved.split_first_mut()?;
        let mut basis: Vec<Vec<f64>> = Vec::new();
        for group in (0..self.groups).filter(|&k| self.members.iter().any(|m| m.group == Some(k))) {
            let mut indicator = indicators[group].clone();
            basis.iter().for_each(|earlier| project_out(&mut indicator, earlier));
            project_out(w, &indicator);
            basis.push(indicator);
        }
        let (slope, w) = (dot(w, w), w.clone());
        let mut direction = self.factor.backward(w);
        self.count_pass();

        // Each group's mean is rounding error, which must not change the group's sum.
        let means = self.group_means(direction.iter().copied());
        for (rate, member) in direction.iter_mut().zip(&self.members) {
            *rate -= member.group.map_or(0.0, |group| means[group]);
        }
        (slope > 0.0 && dot(&direction, &direction).is_finite()).then_some((direction, slope))
    }

    /// The mean of the members' values in each group; NaN for a group without members.
    pub(super) fn group_means(&self, values: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
        let mean = |group| {
            let own = zip(&self.members, values.clone()).filter(|(m, _)| m.group == Some(group));
            let (sum, count) = own.fold((-0.0, 0.0), |(sum, n), (_, value)| (sum + value, n + 1.0));
            sum / count
        };
        (0..self.groups).map(mean).collect()
    }
}

/// The penalties and ridges to try, in order, for a matrix with this diagonal and relative rounding error.
fn regularisations(
    diagonal: impl Iterator<Item = f64> + Clone,
    rounding: f64,
    groups: usize,
) -> impl Iterator<Item = (f64, f64)> {
    let ridges = SEMIDEFINITE_RIDGES.map(|multiple| multiple * rounding);
    let small_penalty = diagonal.clone().filter(|&value| value > 0.0).reduce(f64::min);
    let semidefinite = small_penalty.map(|penalty| ridges.map(|ridge| (penalty, ridge)));
    // A slightly indefinite matrix, such as a sigmoid kernel's near its linear range, takes a
    // larger ridge. The step then overestimates the curvature, and so still leads downhill. The
    // larger penalty outweighs a negative constant in `Q`.
    let large_penalty = 2.0 * groups as f64 * diagonal.map(f64::abs).fold(0.0, f64::max);
    let indefinite = successors(Some(ridges[1]), |ridge| Some(RIDGE_GROWTH * ridge))
        .map_while(move |ridge| (ridge <= MAX_RIDGE).then_some((large_penalty, ridge)));
    semidefinite.into_iter().flatten().chain(indefinite)
}

/// The first variable to reach a bound before the full step, and the share of the step that takes it there.
fn ratio_test(variables: &[Variable], direction: &[f64]) -> Option<(usize, f64)> {
    let moving = zip(variables, direction).enumerate().filter(|(_, (_, rate))| **rate != 0.0);
    let steps = moving.map(|(k, (variable, &rate))| (k, variable.room(rate) / rate.abs()));
    steps.filter(|&(_, step)| step < 1.0).min_by(|a, b| a.1.total_cmp(&b.1))
}

fn project_out(v: &mut [f64], along: &[f64]) {
    let share = dot(v, along) / dot(along, along);
    v.iter_mut().zip(along).for_each(|(v, along)| *v -= share * along);
}
