//! ONNX's operators as methods of a tensor, so that a graph reads as its formulas. Arithmetic broadcasts as in NumPy.

use std::ops::{Add, Div, Mul, Neg, Range, Sub};

use super::graph::Tensor;

/// Defines an arithmetic operator between two tensors, and between a tensor and a real number.
macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Tensor<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.graph.apply(stringify!($operator), &[self, other], &[])
            }
        }

        impl $operator<f64> for Tensor<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.$method(self.graph.scalar(other))
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);

impl Neg for Tensor<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.map("Neg")
    }
}

impl Tensor<'_> {
    /// Applies an operator that takes nothing else, such as `Exp`.
    pub(super) fn map(self, operator: &str) -> Self {
        self.graph.apply(operator, &[self], &[])
    }

    pub(super) fn matmul(self, other: Self) -> Self {
        self.graph.apply("MatMul", &[self, other], &[])
    }

    /// By repeated squaring, which is many times faster than `Pow`. The exponent is at least 1.
    pub(super) fn power(self, exponent: u32) -> Self {
        match exponent {
            0 | 1 => self,
            _ if exponent.is_multiple_of(2) => (self * self).power(exponent / 2),
            _ => self.power(exponent - 1) * self,
        }
    }

    pub(super) fn at_least(self, least: f64) -> Self {
        self.graph.apply("Clip", &[self, self.graph.scalar(least)], &[])
    }

    pub(super) fn clip(self, least: f64, most: f64) -> Self {
        self.graph.apply("Clip", &[self, self.graph.scalar(least), self.graph.scalar(most)], &[])
    }

    /// `then` where this tensor is NaN, and `otherwise` elsewhere.
    pub(super) fn if_nan(self, then: Self, otherwise: Self) -> Self {
        self.graph.apply("Where", &[self.map("IsNaN"), then, otherwise], &[])
    }

    /// The sums along an axis, which is removed.
    pub(super) fn sum(self, axis: i64) -> Self {
        self.graph.apply("ReduceSum", &[self, self.graph.integers([axis])], &[("keepdims", 0)])
    }

    /// The sum of each row of a matrix, as a column.
    pub(super) fn row_sums(self) -> Self {
        self.graph.apply("ReduceSum", &[self, self.graph.integers([1])], &[])
    }

    /// A column that is 0 where a matrix's row is finite, and otherwise NaN.
    pub(super) fn zero_if_finite(self) -> Self {
        (self * 0.0).row_sums()
    }

    /// Inserts an axis of length 1.
    pub(super) fn unsqueeze(self, axis: i64) -> Self {
        self.graph.apply("Unsqueeze", &[self, self.graph.integers([axis])], &[])
    }

    /// A length of 0 stays as it is, and one of −1 takes what is left.
    pub(super) fn reshape(self, shape: Self) -> Self {
        self.graph.apply("Reshape", &[self, shape], &[])
    }

    pub(super) fn slice(self, axis: i64, range: Range<Self>) -> Self {
        self.graph.apply("Slice", &[self, range.start, range.end, self.graph.integers([axis])], &[])
    }

    pub(super) fn gather(self, axis: i64, indices: Self) -> Self {
        self.graph.apply("Gather", &[self, indices], &[("axis", axis)])
    }

    /// The entries at these positions along an axis.
    pub(super) fn select(self, axis: i64, positions: impl IntoIterator<Item = usize>) -> Self {
        self.gather(axis, self.graph.integers(positions.into_iter().map(|k| k as i64)))
    }

    /// Joins one or more tensors along an axis.
    pub(super) fn concat(axis: i64, parts: &[Self]) -> Self {
        match *parts {
            [only] => only,
            _ => parts[0].graph.apply("Concat", parts, &[("axis", axis)]),
        }
    }
}
