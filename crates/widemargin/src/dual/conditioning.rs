//! The linear kernel on the dual: from products of rows to `w` and `b`.
//!
//! A column that hardly varies beside its size, such as a timestamp, leaves `x·z` no digits for the
//! differences that matter. A free bias absorbs any shift, so such a column is measured from its value
//! in the first row. That subtraction is exact.
//!
//! A huge column, such as a population, leaves `x·z` no digits for the other columns. It can be *shrunk* by a power of two.
//! That changes the problem, but only by the penalty on a weight so small that it hardly counts, and the certificate
//! is still that of the problem as it was posed.

use std::collections::BTreeMap;

use foldhash::HashMap;
use widemargin_core::compensated::Compensated;
use widemargin_core::{Csr, Features, memory};
use widemargin_kernel::Family;
use widemargin_model::training::{compensated_sum_of_rows, sum_of_rows};

use crate::Error;
use crate::problem::settings::Settings;
use crate::problem::solved::Solved;

/// A column is shifted if all its values are within this share of the first.
const SPREAD: f64 = 1.0 / 16.0;

pub(crate) struct Shifted<'a> {
    x: Features<'a>,
    pub(crate) family: Family,
    /// A polynomial's, or 1.
    pub(crate) degree: u32,
    /// If a linear model is to keep its vectors, the rounding that it may suffer for that.
    tolerance_for_vectors: Option<f64>,
    origin: BTreeMap<usize, f64>,
    /// The factors of the columns that are shrunk.
    factors: BTreeMap<usize, f64>,
    copy: Option<Csr>,
}

impl<'a> Shifted<'a> {
    /// Under any other kernel, or without a bias that absorbs a shift, the rows stay as they are.
    pub(crate) fn new(
        x: Features<'a>,
        settings: &Settings,
        absorbs_shift: bool,
    ) -> Result<Self, Error> {
        let (family, mut origin) = (settings.kernel.family(), BTreeMap::new());
        if family == Family::Linear && absorbs_shift {
            x.check_finite()?;
            origin.extend(x.row(0).iter().filter(|&(_, first)| first != 0.0));
            for row in x.iter() {
                origin.retain(|&j, first| (row.get(j) - *first).abs() <= SPREAD * first.abs());
            }
        }
        let from_origin = |j, value| value - origin.get(&j).unwrap_or(&0.0);
        Ok(Self {
            x,
            family,
            degree: settings.kernel.degree().unwrap_or(1),
            tolerance_for_vectors: settings.tolerance_for_vectors(),
            copy: (!origin.is_empty()).then(|| converted(x, from_origin)).transpose()?,
            origin,
            factors: BTreeMap::new(),
        })
    }

    /// The same with no value beyond `limit` in these rows. `None` if there is none already.
    pub(crate) fn shrunk(&self, rows: &[usize], limit: f64) -> Option<Self> {
        let (view, mut factors) = (self.view(), BTreeMap::new());
        let values = rows.iter().flat_map(|&row| view.row(row).iter());
        for (j, value) in values.filter(|(_, value)| value.abs() > limit) {
            let factor = factors.entry(j).or_insert(1.0_f64);
            *factor = factor.min((limit / value.abs()).log2().floor().exp2());
        }
        factors.first_key_value()?;
        let copy = converted(view, |j, value| value * factors.get(&j).unwrap_or(&1.0)).ok();
        Some(Self { origin: self.origin.clone(), factors, copy: Some(copy?), ..*self })
    }

    /// By how much `‖Σ uᵢxᵢ‖²` exceeds `‖w‖²`, which it does only if columns are shrunk.
    pub(crate) fn excess_square(&self, weights: &[(usize, f64)]) -> f64 {
        let shrunk = weights.iter().filter_map(|(j, w)| Some((w, self.factors.get(j)?)));
        shrunk.map(|(w, factor)| (w / factor / factor).powi(2) - w * w).sum()
    }

    pub(crate) fn view(&self) -> Features<'_> {
        self.copy.as_ref().map_or(self.x, |copy| copy.view(self.x.columns()))
    }

    /// The non-zeros of `Σ uᵢxᵢ` over `(row, u)`.
    pub(crate) fn sum(&self, terms: &[(usize, f64)]) -> Vec<(usize, f64)> {
        sum_of_rows(self.view(), terms.iter().copied())
    }

    /// Gives a linear machine its `w`, and any machine its `b` for the rows and the targets as they were.
    pub(crate) fn restore(&self, mut solved: Solved, target_centre: f64) -> Solved {
        if self.family == Family::Linear {
            solved.weights = self.sum(&solved.terms);
            solved.weights.iter_mut().for_each(|(j, w)| *w *= self.factors.get(j).unwrap_or(&1.0));
        }
        let shifts = solved.weights.iter().filter_map(|(j, w)| Some((w, self.origin.get(j)?)));
        let start = Compensated::new(solved.fit.bias).plus(target_centre);
        solved.fit.bias = shifts.fold(start, |b, (w, x)| b.plus_product(-w, *x)).value();
        solved
    }

    /// A restored linear machine's `w·x + bias` on these of the given rows, and its `‖w‖²`, to twice the digits of
    /// `f64`. If the model may keep the vectors instead of `w`, the same follows for their exact sum.
    pub(crate) fn evaluate(
        &self,
        solved: &Solved,
        bias: Compensated,
        rows: &[usize],
    ) -> impl Iterator<Item = (Vec<f64>, f64)> {
        let rounded = solved.weights.iter().map(|&(j, w)| (j, Compensated::new(w))).collect();
        let exact = can_keep_vectors(self.x, solved, self.tolerance_for_vectors)
            .then(|| compensated_sum_of_rows(self.x, solved.terms.iter().copied()).collect());
        [Some(rounded), exact].into_iter().flatten().map(move |w: HashMap<usize, Compensated>| {
            let value = |&row: &usize| {
                let terms = self.x.row(row).iter().filter_map(|(j, x)| Some((w.get(&j)?, x)));
                let add = |sum: Compensated, (w, x): (&Compensated, f64)| {
                    sum.plus_product(w.value(), x).plus(w.remainder() * x)
                };
                terms.fold(bias, add).value()
            };
            let squares =
                solved.weights.iter().filter_map(|(j, _)| Some(w.get(j)?.value().powi(2)));
            (rows.iter().map(value).collect(), squares.sum::<f64>() + 0.0)
        })
    }
}

/// A copy of the rows, with each `(column, value)` converted.
fn converted(x: Features<'_>, convert: impl Fn(usize, f64) -> f64) -> Result<Csr, Error> {
    memory::probe(Csr::bytes(x.iter()))?;
    let mut copy = Csr::copy((0..x.rows()).map(|i| x.row(i)));
    let entries = copy.indices.iter().zip(&mut copy.values);
    entries.for_each(|(&j, value)| *value = convert(j as usize, *value));
    Ok(copy)
}

/// Whether a linear `f(x)` is to be summed over the vectors, and would keep the digits that matter.
pub(crate) fn can_keep_vectors(x: Features<'_>, solved: &Solved, tolerance: Option<f64>) -> bool {
    let size = |&(row, u): &(usize, f64)| u.abs() * x.row(row).dot(x.row(row));
    tolerance.is_some_and(|tolerance| {
        10.0 * f64::EPSILON * solved.terms.iter().map(size).sum::<f64>() <= tolerance
    })
}
