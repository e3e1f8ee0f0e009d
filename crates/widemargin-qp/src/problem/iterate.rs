//! A point with its gradient, and the optimality conditions in terms of them.
//!
//! With `g = Qx + p`, a feasible `x` is optimal when each group has a multiplier `λ` with
//! `gᵢ ≥ λ` wherever `xᵢ` can rise and `gᵢ ≤ λ` wherever it can fall. For the variables without a
//! sum, `λ = 0`.

use crate::{Error, Problem};

/// The ways that a variable can still move.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Freedom {
    pub(crate) rise: bool,
    pub(crate) fall: bool,
}

impl Freedom {
    pub(crate) fn new(x: f64, lower: f64, upper: f64) -> Self {
        Self { rise: x < upper, fall: x > lower }
    }

    pub(crate) fn is_free(self) -> bool {
        self.rise & self.fall
    }

    /// `g` as a candidate for the least gradient that can rise, and the greatest that can fall.
    /// Without branches, which would be mispredicted half of the time.
    #[inline]
    pub(crate) fn candidates(self, g: f64) -> (f64, f64) {
        const BARRIER: [f64; 2] = [f64::INFINITY, 0.0];
        (g + BARRIER[usize::from(self.rise)], g - BARRIER[usize::from(self.fall)])
    }
}

/// The gradients that decide whether one group is optimal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extremes {
    /// The least gradient of a variable that can rise.
    pub(crate) rising: f64,
    /// The greatest gradient of a variable that can fall.
    pub(crate) falling: f64,
}

impl Extremes {
    /// The extremes of no variables, for each group of `problem`.
    pub(crate) fn empty(problem: &Problem<'_>) -> Vec<Self> {
        let mut groups = vec![
            Self { rising: f64::INFINITY, falling: f64::NEG_INFINITY };
            problem.sums.len() + 1
        ];
        // Variables without a sum trade against an imaginary free one, whose gradient is zero.
        groups[problem.sums.len()] = Self { rising: 0.0, falling: 0.0 };
        groups
    }

    #[inline]
    pub(crate) fn include(&mut self, rising: f64, falling: f64) {
        if rising < self.rising {
            self.rising = rising;
        }
        if falling > self.falling {
            self.falling = falling;
        }
    }

    /// By how much the worst pair violates the conditions; not positive at the optimum.
    pub(crate) fn violation(self) -> f64 {
        self.falling - self.rising
    }

    /// The largest violation of any group, or zero.
    pub(crate) fn worst(groups: &[Self]) -> f64 {
        groups.iter().map(|group| group.violation()).fold(0.0, f64::max)
    }
}

pub(crate) struct Iterate<'a> {
    pub(crate) problem: &'a Problem<'a>,
    x: Vec<f64>,
    freedom: Vec<Freedom>,
    /// `Qx`. It is kept apart from `p`, beside which a small product would lose its digits.
    pub(crate) product: Vec<f64>,
}

impl<'a> Iterate<'a> {
    /// The point `x`, with its product still zero.
    pub(crate) fn new(problem: &'a Problem<'a>, x: Vec<f64>) -> Self {
        let freedom =
            (0..x.len()).map(|i| Freedom::new(x[i], problem.lower[i], problem.upper[i])).collect();
        Self { problem, product: vec![0.0; x.len()], freedom, x }
    }

    pub(crate) fn x(&self) -> &[f64] {
        &self.x
    }

    pub(crate) fn set(&mut self, i: usize, value: f64) {
        self.x[i] = value;
        self.freedom[i] = Freedom::new(value, self.problem.lower[i], self.problem.upper[i]);
    }

    #[inline]
    pub(crate) fn freedom(&self, i: usize) -> Freedom {
        self.freedom[i]
    }

    #[inline]
    pub(crate) fn gradient(&self, i: usize) -> f64 {
        self.product[i] + self.problem.linear[i]
    }

    /// The variables that differ from `earlier`, and by how much.
    pub(crate) fn changes_since(
        &self,
        earlier: impl IntoIterator<Item = (usize, f64)>,
    ) -> (Vec<usize>, Vec<f64>) {
        earlier
            .into_iter()
            .map(|(i, was)| (i, self.x[i] - was))
            .filter(|&(_, change)| change != 0.0)
            .unzip()
    }

    pub(crate) fn non_zeros(&self) -> (Vec<usize>, Vec<f64>) {
        self.changes_since((0..self.x.len()).map(|i| (i, 0.0)))
    }

    /// Puts a group's free variables on their bounds if all are within the rounding of its sum, and returns
    /// them with their changes. Left free, they would pin the multiplier to one end of a whole interval.
    pub(crate) fn land_strays(&mut self) -> (Vec<usize>, Vec<f64>) {
        let Problem { lower, upper, group, .. } = self.problem;
        let nearest =
            |i: usize, x: f64| if x - lower[i] < upper[i] - x { lower[i] } else { upper[i] };
        let free = || {
            (0..self.x.len())
                .filter(|&i| self.freedom[i].is_free() && self.problem.has_sum(group[i]))
        };
        let mut allowances =
            self.problem.group_sums(self.x.iter().map(|x| 4.0 * self.problem.noise() * x.abs()));
        free().for_each(|i| allowances[group[i]] -= (nearest(i, self.x[i]) - self.x[i]).abs());
        let strays: Vec<(usize, f64)> =
            free().filter(|&i| allowances[group[i]] >= 0.0).map(|i| (i, self.x[i])).collect();
        strays.iter().for_each(|&(i, x)| self.set(i, nearest(i, x)));
        self.changes_since(strays)
    }

    /// Each group's extremes among `variables`.
    pub(crate) fn extremes(
        &self,
        variables: impl IntoIterator<Item = usize>,
    ) -> Result<Vec<Extremes>, Error> {
        let (mut groups, mut finite) = (Extremes::empty(self.problem), true);
        for i in variables {
            let g = self.gradient(i);
            let (rising, falling) = self.freedom[i].candidates(g);
            groups[self.problem.group[i]].include(rising, falling);
            finite &= g.is_finite();
        }
        if finite { Ok(groups) } else { Err(Error::NotFinite) }
    }

    /// Each group's `λ`: the mean gradient of its free variables, or else the middle of the
    /// interval that the others allow. The last, of the variables without a sum, is zero.
    pub(crate) fn multipliers(&self, extremes: &[Extremes]) -> Vec<f64> {
        let over_free = |value: &dyn Fn(usize) -> f64| {
            let terms =
                (0..self.x.len()).map(|i| if self.freedom[i].is_free() { value(i) } else { 0.0 });
            self.problem.group_sums(terms)
        };
        let (sums, counts) = (over_free(&|i| self.gradient(i)), over_free(&|_| 1.0));
        let multiplier = |k: usize| {
            let Extremes { rising, falling } = extremes[k];
            match (rising.is_finite(), falling.is_finite()) {
                _ if counts[k] > 0.0 => sums[k] / counts[k],
                (true, true) => rising.midpoint(falling),
                (true, false) => rising,
                (false, true) => falling,
                (false, false) => 0.0,
            }
        };
        // The clearance outlasts the rounding of whoever computes a gradient again.
        let ceiling = |k: usize| match extremes[k] {
            group @ Extremes { rising, .. }
                if self.problem.has_low_multipliers && rising.is_finite() =>
            {
                rising - group.violation().max(0.0) / 8.0 - 64.0 * f64::EPSILON * rising.abs()
            }
            _ => f64::INFINITY,
        };
        (0..sums.len()).map(|k| multiplier(k).min(ceiling(k))).chain([0.0]).collect()
    }
}
