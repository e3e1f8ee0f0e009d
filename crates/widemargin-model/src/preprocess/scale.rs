//! The choice of how to scale features, so that none dominates the distances because of its units.

use widemargin_core::Features;

/// Data counts as sparse when fewer than one value in this many is non-zero.
pub(super) const SPARSITY: usize = 4;

/// How to scale each feature, using its statistics over the training rows.
///
/// A feature that is constant in training (under `MaxAbs`, always zero) has no range to divide by, and becomes 0 in
/// every row. A one-class model divides it by 1 instead, since a row that departs from the constant is an outlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scale {
    /// The features are used as they are.
    #[default]
    None,
    /// Mean 0 and variance 1.
    Standard,
    /// The least value becomes −1 and the greatest 1.
    MinMax,
    /// The greatest absolute value becomes 1. Zeros stay zeros, and so sparse data stays sparse.
    MaxAbs,
    /// Max-abs if more than three quarters of the values are zero, and otherwise min-max.
    Auto,
}

impl Scale {
    /// A stable name for scripts and files: `none`, `standard`, `min_max`, `max_abs` or `auto`.
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Standard => "standard",
            Self::MinMax => "min_max",
            Self::MaxAbs => "max_abs",
            Self::Auto => "auto",
        }
    }

    /// Replaces `Auto` by its choice for this data. A table's one-hot encoded text column counts as one value.
    #[doc(hidden)]
    pub fn resolved(self, x: Features<'_>) -> Self {
        if self != Self::Auto {
            return self;
        }
        let mut non_zeros = 0;
        x.iter().for_each(|row| row.for_each(|_, value| non_zeros += usize::from(value != 0.0)));
        let width = x.schema().map_or(x.columns(), |schema| schema.columns().len());
        if SPARSITY * non_zeros < width.saturating_mul(x.rows()) {
            Self::MaxAbs
        } else {
            Self::MinMax
        }
    }
}
