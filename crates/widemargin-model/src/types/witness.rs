//! The evidence that a hard-margin problem is infeasible.

use std::fmt;

/// The proof that two classes have no margin wider than [`width`](Self::width): a point of each one's
/// convex hull, in the kernel's feature space, that are at most that far apart.
///
/// Each point is a list of `(training row, λ)`, with `λ > 0` and summing to 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    negative: Vec<(usize, f64)>,
    positive: Vec<(usize, f64)>,
    width: f64,
}

impl Witness {
    /// Takes each row with its `yλ`, whose sign tells its class.
    #[doc(hidden)]
    pub fn new(terms: &[(usize, f64)], width: f64) -> Self {
        let side = |y: f64| {
            terms.iter().map(|&(row, u)| (row, y * u)).filter(|&(_, share)| share > 0.0).collect()
        };
        Self { negative: side(-1.0), positive: side(1.0), width }
    }

    /// The point of the negative class, or of all the others under one-vs-rest.
    pub fn negative(&self) -> &[(usize, f64)] {
        &self.negative
    }

    /// The point of the positive class.
    pub fn positive(&self) -> &[(usize, f64)] {
        &self.positive
    }

    /// The width that no margin exceeds. A thinner one may exist, unless this is 0.
    pub fn width(&self) -> f64 {
        self.width
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.negative[..], &self.positive[..]) {
            ([(a, _)], [(b, _)]) if self.width == 0.0 => {
                let (a, b) = (a.min(b), a.max(b));
                write!(f, "rows {a} and {b}, counted from 0, differ only in their labels")
            }
            (negative, positive) => write!(
                f,
                // Printing two digits may round down by 5%, and the printed bound must still hold.
                "no margin is wider than {:.1e}, since a weighted mean of {} rows of one side is that near to one of {} of the other",
                1.05 * self.width,
                negative.len(),
                positive.len(),
            ),
        }
    }
}
