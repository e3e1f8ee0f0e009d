//! The two ways to turn decision values into a prediction: ours and LIBSVM's.

use crate::types::Sides;

/// How decision values become a prediction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rule {
    /// `f(x) ≥ 0` predicts the greater of two classes, or an inlier. Among more classes the top
    /// [score](crate::Classifier::scores) wins, and a calibrated model picks the most probable.
    #[default]
    Native,
    /// LIBSVM's rule. An inlier needs `f(x) > 0`. A classifier only counts votes, even if it is calibrated,
    /// and couples its pairwise probabilities to LIBSVM's looser tolerance.
    Libsvm {
        /// LIBSVM's order of the labels, as positions in [`classes`](crate::Classifier::classes); empty
        /// without classes. `f(x) = 0` votes for the later class of a pair, and of classes with equal
        /// votes the earliest wins.
        order: Vec<usize>,
    },
}

impl Rule {
    /// A stable name for scripts and files: `native` or `libsvm`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Libsvm { .. } => "libsvm",
        }
    }

    pub(crate) fn order(&self) -> Option<&[usize]> {
        match self {
            Self::Native => None,
            Self::Libsvm { order } => Some(order),
        }
    }

    /// The order in which a LIBSVM file lists the classes: this rule's own, or else the sorted one.
    #[doc(hidden)]
    pub fn libsvm_order(&self, classes: usize) -> Vec<usize> {
        self.order().map_or_else(|| (0..classes).collect(), <[_]>::to_vec)
    }

    /// Whether the order, if there is one, is a permutation of `0..classes`.
    pub(crate) fn has_valid_order(&self, classes: usize) -> bool {
        self.order().is_none_or(|order| {
            order.len() == classes && (0..classes).all(|class| order.contains(&class))
        })
    }

    /// The class with the greatest value. Under the native rule a tie goes to the last class, so that
    /// `f(x) = 0` is positive. Under LIBSVM's it goes to the earliest in its order.
    pub(crate) fn argmax(&self, values: &[f64]) -> usize {
        let better =
            |best: usize, class: usize| if values[class] > values[best] { class } else { best };
        match self.order() {
            None => (0..values.len()).rev().reduce(better),
            Some(order) => order.iter().copied().reduce(better),
        }
        .unwrap_or(0)
    }

    /// Whether a machine between these classes votes for its positive one.
    pub(crate) fn votes_positive(&self, value: f64, Sides { negative, positive }: Sides) -> bool {
        let rank = |class| self.order()?.iter().position(|&other| other == class);
        value > 0.0 || value == 0.0 && rank(positive) >= negative.and_then(rank)
    }

    /// The class that these scores predict. Two classes tie when `f(x) = 0`, which LIBSVM gives to the later.
    #[doc(hidden)]
    pub fn winner(&self, scores: &[f64]) -> usize {
        match self.order() {
            Some(&[_, later]) if scores[0] == scores[1] => later,
            _ => self.argmax(scores),
        }
    }
}
