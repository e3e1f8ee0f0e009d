//! The optimality conditions of a quadratic program with bounds and group sums.

use crate::measures::{Measures, keep_worst};

/// `minimise ½ xᵀQx + pᵀx` subject to `lower ≤ x ≤ upper` and a fixed sum in each group.
#[derive(Clone, Copy, Debug)]
pub struct Qp<'a> {
    /// The symmetric matrix, row after row.
    pub q: &'a [f64],
    /// The linear term.
    pub p: &'a [f64],
    /// Lower bounds, possibly −∞.
    pub lower: &'a [f64],
    /// Upper bounds, possibly +∞.
    pub upper: &'a [f64],
    /// Each variable's group, if it has one.
    pub group: &'a [Option<usize>],
    /// Each group's sum.
    pub sums: &'a [f64],
}

impl Qp<'_> {
    /// Measures an answer: a point, and for each group the multiplier that the gradient equals on
    /// its free variables. A variable counts as on its bound only if it is exactly there.
    ///
    /// # Panics
    /// If the lengths do not fit together.
    pub fn measure(&self, x: &[f64], multipliers: &[f64]) -> Measures {
        let n = x.len();
        let lengths = [self.p.len(), self.lower.len(), self.upper.len(), self.group.len()];
        assert!(
            self.q.len() == n * n && lengths == [n; 4],
            "there must be one of each for each variable"
        );
        assert_eq!(
            multipliers.len(),
            self.sums.len(),
            "there must be one multiplier for each group"
        );

        let mut found = Measures::zero();
        let mut totals = vec![(0.0, 0.0); self.sums.len()];
        let size = x.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
        for i in 0..n {
            let (lower, upper) = (self.lower[i], self.upper[i]);
            let qx: f64 = (0..n).map(|j| self.q[i * n + j] * x[j]).sum();
            // The reduced gradient is the lower bound's multiplier if it is positive, and otherwise minus the upper bound's.
            let reduced = qx + self.p[i] - self.group[i].map_or(0.0, |k| multipliers[k]);
            let bound = if reduced > 0.0 { lower } else { upper };

            found.add_excess(lower - x[i], lower.abs().max(size));
            found.add_excess(x[i] - upper, upper.abs().max(size));
            if x[i] != bound {
                keep_worst(&mut found.stationarity, reduced.abs());
                if (upper - lower).is_finite() {
                    let product = reduced * (x[i] - bound) / (upper - lower);
                    keep_worst(&mut found.slackness, product.abs());
                }
            }
            found.primal += x[i] * (qx / 2.0 + self.p[i]);
            found.dual += if reduced == 0.0 { 0.0 } else { reduced * bound } - x[i] * qx / 2.0;
            if let Some(k) = self.group[i] {
                totals[k] = (totals[k].0 + x[i], totals[k].1 + x[i].abs());
            }
        }
        for (k, (total, size)) in totals.into_iter().enumerate() {
            found.add_excess((total - self.sums[k]).abs(), size + self.sums[k].abs());
            found.dual += multipliers[k] * self.sums[k];
        }
        found
    }
}
