//! The statistics of two rows, each a sum of one term for each column.
//!
//! A distance can also be *expanded* into each row's own *norm* and their *overlap*, whose term is zero
//! unless both values are non-zero. So sparse rows cost only their matches, as in a dot product:
//!
//! ```text
//! distance = norm(x) + norm(z) − 2 overlap(x, z)
//!
//!            term               norm    overlap
//! squared    (x − z)²           x²      xz
//! L1         |x − z|            |x|     min(|x|, |z|) if the signs agree
//! χ²         (x − z)²/(x + z)   x       2xz/(x + z)
//! ```

use widemargin_core::Row;

use super::number::Number;

/// What a built-in kernel computes from two rows, before it applies its function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Statistic {
    Dot,
    SquaredDistance,
    L1Distance,
    /// For rows without negative values.
    Chi2Distance,
}

/// Evaluates `$body` with `$statistic` as a constant, so that inlined code is compiled for each statistic.
macro_rules! specialised {
    ($statistic:ident, $body:expr) => {
        specialised!($statistic, $body, Dot SquaredDistance L1Distance Chi2Distance)
    };
    ($statistic:ident, $body:expr, $($variant:ident)*) => {
        match $statistic {
            $(Statistic::$variant => {
                let $statistic = Statistic::$variant;
                $body
            })*
        }
    };
}
pub(crate) use specialised;

impl Statistic {
    /// Whether it is 0 for equal rows, and grows as they move apart.
    #[inline(always)]
    pub fn is_distance(self) -> bool {
        self != Self::Dot
    }

    /// Whether moving both rows alike leaves it unchanged.
    pub(crate) fn ignores_shift(self) -> bool {
        matches!(self, Self::SquaredDistance | Self::L1Distance)
    }

    /// The distance that sets the scale of γ.
    pub fn distance(self) -> Self {
        if self.is_distance() { self } else { Self::SquaredDistance }
    }

    /// One column's term.
    #[inline(always)]
    pub fn term<N: Number>(self, x: N, z: N) -> N {
        match self {
            Self::Dot => x * z,
            Self::SquaredDistance => (x - z) * (x - z),
            Self::L1Distance => (x - z).abs(),
            Self::Chi2Distance => {
                let difference = x - z;
                difference * (difference / positive_sum(x, z))
            }
        }
    }

    /// `sum + term`, fused where it can be.
    #[inline(always)]
    pub(crate) fn add_term<N: Number>(self, x: N, z: N, sum: N) -> N {
        match self {
            Self::Dot => x.mul_add(z, sum),
            Self::SquaredDistance => (x - z).mul_add(x - z, sum),
            Self::L1Distance | Self::Chi2Distance => sum + self.term(x, z),
        }
    }

    /// `sum` plus one column's overlap. That of a dot product is its term.
    #[inline(always)]
    pub(crate) fn add_overlap<N: Number>(self, x: N, z: N, sum: N) -> N {
        let zero = z.constant(0.0);
        match self {
            Self::Dot | Self::SquaredDistance => x.mul_add(z, sum),
            Self::L1Distance => {
                let sign = z.if_less(zero, z.constant(-1.0), z.constant(1.0));
                sum + (x * sign).max(zero).min(z.abs())
            }
            Self::Chi2Distance => (x / positive_sum(x, z)).mul_add(z + z, sum),
        }
    }

    /// One column's part of a row's norm.
    #[inline(always)]
    pub fn norm_term<N: Number>(self, x: N) -> N {
        match self {
            Self::Dot | Self::SquaredDistance => x * x,
            Self::L1Distance | Self::Chi2Distance => x.abs(),
        }
    }

    pub(crate) fn norm(self, x: Row<'_>) -> f64 {
        match self {
            Self::Dot | Self::SquaredDistance => x.dot(x),
            Self::L1Distance | Self::Chi2Distance => x.sum_over_columns(x, |x, _| x.abs()),
        }
    }

    /// Its value on two rows, in plain `f64`.
    pub fn of(self, x: Row<'_>, z: Row<'_>) -> f64 {
        let statistic = self;
        specialised!(statistic, x.sum_over_columns(z, |x, z| statistic.term(x, z)))
    }
}

/// `x + z`, but never zero, so that `0/0` comes out as 0.
#[inline(always)]
fn positive_sum<N: Number>(x: N, z: N) -> N {
    x + z.max(z.tiny())
}
