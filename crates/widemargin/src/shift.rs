//! The linear kernel on the dual: from products of rows to `w` and `b`.
//!
//! A column that hardly varies beside its size, such as a timestamp, leaves `x·z` no digits for the
//! differences that matter. A free bias absorbs any shift, so such a column is measured from its value
//! in the first row. That subtraction is exact.

use std::collections::BTreeMap;

use widemargin_core::Features;
use widemargin_kernel::Family;

use crate::Error;
use crate::csr::Csr;
use crate::machine::Solved;
use crate::support::sum_of_rows;

/// A column is shifted if all its values are within this share of the first.
const SPREAD: f64 = 1.0 / 16.0;

pub(crate) struct Shifted<'a> {
    x: Features<'a>,
    pub(crate) family: Family,
    origin: BTreeMap<usize, f64>,
    copy: Option<Csr>,
}

impl<'a> Shifted<'a> {
    /// Under any other kernel, or without a bias that absorbs a shift, the rows stay as they are.
    pub(crate) fn new(x: Features<'a>, family: Family, absorbs_shift: bool) -> Result<Self, Error> {
        let mut origin = BTreeMap::new();
        if family == Family::Linear && absorbs_shift {
            x.check_finite()?;
            origin.extend(x.row(0).iter().filter(|&(_, first)| first != 0.0));
            for row in x.iter() {
                origin.retain(|&j, first| (row.get(j) - *first).abs() <= SPREAD * first.abs());
            }
        }
        let shift = |(j, value): (usize, f64)| (j, value - origin.get(&j).unwrap_or(&0.0));
        let copy =
            (!origin.is_empty()).then(|| Csr::from_rows(x.iter().map(|row| row.iter().map(shift))));
        Ok(Self { x, family, origin, copy })
    }

    pub(crate) fn view(&self) -> Features<'_> {
        self.copy.as_ref().map_or(self.x, |copy| copy.view(self.x.columns()))
    }

    /// The non-zeros of `Σ uᵢxᵢ` over `(row, u)`.
    pub(crate) fn sum(&self, terms: &[(usize, f64)]) -> Vec<(usize, f64)> {
        sum_of_rows(self.view(), terms.iter().copied())
    }

    /// Gives a linear machine its `w`, and its `b` for the rows as they were.
    pub(crate) fn restore(&self, mut solved: Solved) -> Solved {
        if self.family == Family::Linear {
            solved.weights = self.sum(&solved.terms);
            let shifts =
                solved.weights.iter().filter_map(|(j, weight)| Some(weight * self.origin.get(j)?));
            solved.fit.bias = shifts.fold(solved.fit.bias, |bias, shift| bias - shift);
        }
        solved
    }
}
