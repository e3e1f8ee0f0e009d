//! How well scores put the rows of one class before the others: the two curves, and their areas.

use super::mean::ratio;

/// For each distinct score from the highest down, the weight of the negative and of the positive
/// rows that score at least that. It starts with `[0, 0]`.
pub(super) struct Ranking(Vec<[f64; 2]>);

impl Ranking {
    /// From each row's `(score, is positive, weight)`.
    pub(super) fn new(mut rows: Vec<(f64, bool, f64)>) -> Self {
        rows.retain(|&(.., weight)| weight > 0.0);
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (mut steps, mut above) = (vec![[0.0; 2]], [0.0; 2]);
        for tied in rows.chunk_by(|a, b| a.0 == b.0) {
            tied.iter().for_each(|&(_, side, weight)| above[usize::from(side)] += weight);
            steps.push(above);
        }
        Self(steps)
    }

    fn totals(&self) -> [f64; 2] {
        self.0[self.0.len() - 1]
    }

    fn steps(&self) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
        self.0.windows(2).map(|pair| (pair[0], pair[1]))
    }

    /// By the trapezoid rule, so that a tie counts as half.
    pub(super) fn roc_auc(&self) -> Option<f64> {
        let area = self.steps().map(|(from, to)| (to[0] - from[0]) * from[1].midpoint(to[1]));
        ratio(area.sum(), self.totals().into_iter().product())
    }

    /// Precision is not linear between two thresholds, so each step takes that of its end.
    pub(super) fn average_precision(&self) -> Option<f64> {
        let area = self.steps().map(|(from, to)| (to[1] - from[1]) * (to[1] / (to[0] + to[1])));
        ratio(area.sum(), self.totals()[1])
    }

    pub(super) fn roc_curve(&self) -> Option<Vec<(f64, f64)>> {
        let [negatives, positives] = self.totals();
        let rates = |&[no, yes]: &[f64; 2]| ratio(no, negatives).zip(ratio(yes, positives));
        self.0.iter().map(rates).collect()
    }

    pub(super) fn precision_recall_curve(&self) -> Option<Vec<(f64, f64)>> {
        let point = |&[no, yes]: &[f64; 2]| {
            Some((ratio(yes, self.totals()[1])?, ratio(yes, no + yes).unwrap_or(1.0)))
        };
        self.0.iter().map(point).collect()
    }
}
