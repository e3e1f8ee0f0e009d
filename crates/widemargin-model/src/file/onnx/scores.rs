//! From decision values to a score and a probability for each class, as `predict/scores.rs` computes them.

use super::graph::Tensor;
use crate::Rule;
use crate::probability::{DensityMarks, MIN_PROBABILITY, Sigmoid};
use crate::types::Sides;

/// Combines the machines' decision values by class. A detector's classes are outliers and inliers.
pub(super) struct Scorer<'a> {
    classes: usize,
    pub(super) sides: &'a [Sides],
    rule: &'a Rule,
    /// Among one-vs-one classes, the machine of `i` and `j` is at `i·classes + j`.
    machine_of: Vec<usize>,
}

impl<'a> Scorer<'a> {
    pub(super) fn new(classes: usize, sides: &'a [Sides], rule: &'a Rule) -> Self {
        let mut machine_of = vec![0; classes * classes];
        for (machine, &Sides { negative, positive }) in sides.iter().enumerate() {
            let negative = negative.unwrap_or(positive);
            machine_of[negative * classes + positive] = machine;
            machine_of[positive * classes + negative] = machine;
        }
        Self { classes, sides, rule, machine_of }
    }

    /// Whether the classes vote, or are coupled, in pairs. Otherwise each has a value of its own.
    pub(super) fn is_pairwise(&self) -> bool {
        self.classes != 2 && self.sides.iter().all(|sides| sides.negative.is_some())
    }

    /// The scores without probabilities. `breaks_ties` adds the native rule's fraction of a vote.
    pub(super) fn scores<'g>(&self, values: Tensor<'g>, breaks_ties: bool) -> Tensor<'g> {
        if !self.is_pairwise() {
            return self.by_class(values);
        }
        let (graph, k) = (values.graph, self.classes);
        let margins = self.by_pair(values);
        let wins_tie = |i: usize, j: usize| {
            let sides = Sides { negative: Some(i.min(j)), positive: i.max(j) };
            f64::from(i != j && self.rule.votes_positive(0.0, sides) == (i > j))
        };
        let votes = (margins.map("Sign") + graph.matrix([k, k], wins_tie)).clip(0.0, 1.0).sum(2);
        if !breaks_ties {
            return votes;
        }
        let totals = margins.sum(2);
        votes + totals / (totals.map("Abs") + 1.0) / 3.0
    }

    pub(super) fn probabilities<'g>(&self, values: Tensor<'g>, sigmoids: &[Sigmoid]) -> Tensor<'g> {
        let graph = values.graph;
        let parameter = |get: fn(&Sigmoid) -> f64| graph.vector(sigmoids.iter().map(get));
        let logits = match sigmoids {
            [] => values,
            _ => values * parameter(|it| it.a) + parameter(|it| it.b),
        };
        // onnxruntime's `Sigmoid` is accurate only to about 1e-8, even in `f64`.
        let platt = |logits: Tensor<'g>| {
            (logits.map("Exp") + 1.0).map("Reciprocal").clip(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY)
        };
        if self.is_pairwise() {
            let [wins, losses] = [logits, -logits].map(|it| platt(self.by_pair(it)));
            return couple(wins, losses, self.classes);
        }
        let each = platt(self.by_class(logits));
        each / each.row_sums()
    }

    /// The value in favour of each class, if they are not set against each other in pairs.
    fn by_class<'g>(&self, values: Tensor<'g>) -> Tensor<'g> {
        if self.classes == 2 { Tensor::concat(1, &[-values, values]) } else { values }
    }

    /// For each row, a matrix with the value in favour of class `i` against class `j`, and zeros on its diagonal.
    fn by_pair<'g>(&self, values: Tensor<'g>) -> Tensor<'g> {
        let (graph, k) = (values.graph, self.classes);
        let square = graph.integers([0, k as i64, k as i64]);
        let signs = graph.matrix([k, k], |i, j| f64::from(i.cmp(&j) as i8));
        values.select(1, self.machine_of.iter().copied()).reshape(square) * signs
    }
}

/// Pairwise coupling (see `probability/pairwise.rs`) without iteration, from each row's `rᵢⱼ` and `rⱼᵢ`.
///
/// At the optimum `Qp` is a multiple of 1, and `Σ p = 1`. So `p` is a multiple of `(Q + 11ᵀ)⁻¹ 1`. That matrix is positive
/// definite even where `Q` is singular, so Gauss–Jordan elimination needs no pivoting.
fn couple<'g>(wins: Tensor<'g>, losses: Tensor<'g>, k: usize) -> Tensor<'g> {
    let graph = wins.graph;
    let identity = graph.matrix([k, k], |i, j| f64::from(i == j));
    // Both have ½ on the diagonal, where their terms cancel.
    let q = losses.power(2).sum(2).unsqueeze(2) * identity - wins * losses;
    let mut system = graph.apply("Pad", &[q, graph.integers([0, 0, 0, 0, 0, 1])], &[]) + 1.0;
    for j in 0..k {
        let (row, column) = (system.select(1, [j]), system.select(2, [j]));
        system = system - (column - identity.select(1, [j])) * (row / row.select(2, [j]));
    }
    let p = system.select(2, [k]).sum(2).at_least(0.0);
    p / p.row_sums()
}

/// The probabilities of an outlier and of an inlier, as `inlier_probability` gives them.
pub(super) fn inlier_probabilities<'g>(values: Tensor<'g>, marks: &DensityMarks) -> Tensor<'g> {
    let graph = values.graph;
    let side = (values - graph.vector(marks.iter().copied())).map("Sign");
    let reached = (side + 1.0).clip(0.0, 1.0).row_sums().clip(0.01, 9.0);
    let is_beyond = side.select(1, [marks.len() - 1]).at_least(0.0);
    let tenths = reached + is_beyond * 0.99;
    Tensor::concat(1, &[-tenths + 10.0, tenths]) / 10.0
}
