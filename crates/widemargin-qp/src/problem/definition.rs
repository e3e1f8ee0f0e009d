//! The problem's data, its validation, and a feasible point to start from.

use std::fmt;
use std::iter::zip;

use super::Matrix;
use crate::Error;

/// A warm start is dropped if the rounding of its sum exceeds this share of the required sum.
const MAX_START_ROUNDING: f64 = 1e-9;

/// `minimise ½ xᵀQx + pᵀx` subject to `lower ≤ x ≤ upper` and a fixed sum in each group.
///
/// It starts with `p = 0`, no bounds and no groups. Setters cannot fail: the problem is checked
/// when it is solved or audited. An equality with other coefficients than 1 reduces to a sum by
/// rescaling the variables.
#[derive(Clone)]
#[must_use]
pub struct Problem<'a> {
    pub(crate) matrix: &'a dyn Matrix,
    pub(crate) linear: Vec<f64>,
    pub(crate) lower: Vec<f64>,
    pub(crate) upper: Vec<f64>,
    /// Each variable's group. Those in none form a last group, which has no sum.
    pub(crate) group: Vec<usize>,
    pub(crate) sums: Vec<f64>,
    pub(crate) has_low_multipliers: bool,
}

impl<'a> Problem<'a> {
    /// The problem of minimising `½ xᵀQx`.
    pub fn new(matrix: &'a dyn Matrix) -> Self {
        let n = matrix.size();
        let (lower, upper) = (vec![f64::NEG_INFINITY; n], vec![f64::INFINITY; n]);
        let (linear, group, sums) = (vec![0.0; n], vec![0; n], Vec::new());
        Self { matrix, linear, lower, upper, group, sums, has_low_multipliers: false }
    }

    /// Sets `p`.
    pub fn linear(self, p: impl Into<Vec<f64>>) -> Self {
        Self { linear: p.into(), ..self }
    }

    /// Sets each variable's bounds, which may be infinite or equal.
    pub fn bounds(self, lower: impl Into<Vec<f64>>, upper: impl Into<Vec<f64>>) -> Self {
        Self { lower: lower.into(), upper: upper.into(), ..self }
    }

    /// Puts all variables in one group with this sum, in place of any earlier groups.
    pub fn sum(self, sum: f64) -> Self {
        self.groups([sum], |_| Some(0))
    }

    /// Puts variable `i` in group `group_of(i)`, or in none, and makes group `k` sum to `sums[k]`,
    /// in place of any earlier groups.
    pub fn groups(
        self,
        sums: impl Into<Vec<f64>>,
        group_of: impl Fn(usize) -> Option<usize>,
    ) -> Self {
        let sums = sums.into();
        // A group without a sum is marked with `usize::MAX`, for `check` to refuse.
        let number = |i| match group_of(i) {
            Some(group) if group < sums.len() => group,
            Some(_) => usize::MAX,
            None => sums.len(),
        };
        Self { group: (0..self.size()).map(number).collect(), sums, ..self }
    }

    /// Puts each group's `λ` just below the gradient of every variable that can increase, and not
    /// at the mean of the free ones. Then only variables that can decrease violate the KKT
    /// conditions, by up to twice as much.
    #[doc(hidden)]
    pub fn low_multipliers(self) -> Self {
        Self { has_low_multipliers: true, ..self }
    }

    pub(crate) fn size(&self) -> usize {
        self.matrix.size()
    }

    pub(crate) fn has_sum(&self, group: usize) -> bool {
        group < self.sums.len()
    }

    fn check_length(&self, what: &'static str, values: &[f64]) -> Result<(), Error> {
        let (found, expected) = (values.len(), self.size());
        if found == expected { Ok(()) } else { Err(Error::Length { what, found, expected }) }
    }

    pub(super) fn check_point(&self, x: &[f64]) -> Result<(), Error> {
        self.check_length("the point", x)?;
        let is_finite = x.iter().all(|x| x.is_finite());
        if is_finite { Ok(()) } else { Err(Error::Invalid("the point must be finite")) }
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.check_length("the linear term", &self.linear)?;
        self.check_length("the lower bound", &self.lower)?;
        self.check_length("the upper bound", &self.upper)?;
        if !self.linear.iter().chain(&self.sums).all(|value| value.is_finite()) {
            return Err(Error::Invalid("the linear term and the sums must be finite"));
        }
        if self.group.contains(&usize::MAX) {
            return Err(Error::Invalid("every group that a variable names must have a sum"));
        }
        let has_room = |(&lower, &upper): (&f64, &f64)| {
            lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY
        };
        let first_empty = zip(&self.lower, &self.upper).position(|bounds| !has_room(bounds));
        first_empty.map_or(Ok(()), |variable| Err(Error::EmptyBox { variable }))
    }

    /// The likely rounding error of a sum over the variables, relative to the sum of their magnitudes.
    pub(super) fn sum_rounding(&self) -> f64 {
        4.0 * f64::EPSILON * (self.size() as f64).sqrt()
    }

    /// The sum of `values` over each group that has a fixed one.
    pub(crate) fn group_sums(&self, values: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let mut sums = vec![0.0; self.sums.len() + 1];
        let mut values = values.into_iter();
        // Adjacent variables of one group are summed together, which keeps the sum in a register.
        for run in self.group.chunk_by(|a, b| a == b) {
            sums[run[0]] = values.by_ref().take(run.len()).fold(sums[run[0]], |sum, x| sum + x);
        }
        sums.pop();
        sums
    }

    /// A feasible point near `guess`, or near zero.
    pub(crate) fn feasible_start(&self, guess: Option<&[f64]>) -> Result<Vec<f64>, Error> {
        guess.map_or(Ok(()), |x| self.check_point(x))?;
        let clamp = |i: usize, value: f64| value.clamp(self.lower[i], self.upper[i]);
        let mut x = Vec::from_iter((0..self.size()).map(|i| clamp(i, guess.map_or(0.0, |x| x[i]))));

        let totals = self.group_sums(x.iter().copied());
        let mut missing = Vec::from_iter(zip(&self.sums, totals).map(|(sum, total)| sum - total));
        let rounding: Vec<f64> = zip(&self.sums, self.group_sums(x.iter().map(|x| x.abs())))
            .map(|(sum, magnitude)| self.sum_rounding() * (magnitude + sum.abs()))
            .collect();

        // Free variables make up the difference first, so that a warm start's others stay on their bounds.
        for only_free in [true, false] {
            for (i, x) in x.iter_mut().enumerate() {
                let (group, is_free) = (self.group[i], self.lower[i] < *x && *x < self.upper[i]);
                let misses_sum = self.has_sum(group) && missing[group].abs() > rounding[group];
                if misses_sum && (is_free || !only_free) {
                    let moved = clamp(i, *x + missing[group]);
                    missing[group] -= moved - *x;
                    *x = moved;
                }
            }
        }

        // Steps preserve the sums, so a sum that is lost in a huge guess's rounding would stay wrong.
        let is_lost =
            |(&sum, &error): (&f64, &f64)| sum != 0.0 && error > MAX_START_ROUNDING * sum.abs();
        if guess.is_some() && zip(&self.sums, &rounding).any(is_lost) {
            return self.feasible_start(None);
        }
        if let Some(group) = (0..self.sums.len()).find(|&k| missing[k].abs() > rounding[k]) {
            let total = |bounds: &[f64]| self.group_sums(bounds.iter().copied())[group];
            let (least, most) = (total(&self.lower), total(&self.upper));
            return Err(Error::Infeasible { group, sum: self.sums[group], least, most });
        }
        Ok(x)
    }
}

impl fmt::Debug for Problem<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Problem({} variables, sums {:?})", self.size(), self.sums)
    }
}
