//! Conditions the columns for SMO under the linear kernel, and converts its result to `w` and `b`.
//!
//! A column that varies little beside its size, such as a timestamp, leaves `x·z` no digits for the
//! differences that matter. So it is *shifted* by its value in the first row. That subtraction is
//! exact, and a free bias absorbs it.
//!
//! A huge column, such as a population, leaves `x·z` no digits for the other columns. It can be
//! *scaled down* by a power of two. That changes only the penalty on a weight so small that it
//! hardly counts, and the certificate still describes the original problem.

use std::collections::BTreeMap;

use foldhash::HashMap;
use widemargin_core::compensated::Compensated;
use widemargin_core::{Csr, Features, memory};
use widemargin_kernel::Family;
use widemargin_model::training::{compensated_sum_of_rows, sum_of_rows};

use crate::Error;
use crate::problem::{Settings, Solved};

/// A column is shifted if all its values are within this share of the first.
const MAX_SPREAD: f64 = 1.0 / 16.0;

/// The rows that SMO works on: the given ones, or a copy with some columns shifted or scaled down.
pub(crate) struct ConditionedRows<'a> {
    x: Features<'a>,
    pub(super) settings: &'a Settings,
    pub(super) family: Family,
    /// The degree of a polynomial kernel, and otherwise 1.
    pub(super) degree: u32,
    /// What is subtracted from each shifted column.
    origin: BTreeMap<usize, f64>,
    /// The factor of each column that is scaled down.
    factors: BTreeMap<usize, f64>,
    copy: Option<Csr>,
}

impl<'a> ConditionedRows<'a> {
    /// Shifts columns only if the kernel is linear, and the bias can absorb the shift.
    pub(crate) fn new(
        x: Features<'a>,
        settings: &'a Settings,
        bias_absorbs_shift: bool,
    ) -> Result<Self, Error> {
        let (family, mut origin) = (settings.kernel.family(), BTreeMap::new());
        if family == Family::Linear && bias_absorbs_shift {
            x.check_finite()?;
            origin.extend(x.row(0).iter().filter(|&(_, first)| first != 0.0));
            for row in x.iter() {
                origin.retain(|&j, first| (row.get(j) - *first).abs() <= MAX_SPREAD * first.abs());
            }
        }
        let from_origin = |j, value| value - origin.get(&j).unwrap_or(&0.0);
        let copy = (!origin.is_empty()).then(|| converted(x, from_origin)).transpose()?;
        let degree = settings.kernel.degree().unwrap_or(1);
        Ok(Self { x, settings, family, degree, origin, factors: BTreeMap::new(), copy })
    }

    /// Scales columns down until no value in these rows exceeds `limit`. `None` if none did.
    pub(crate) fn scaled_down(&self, rows: &[usize], limit: f64) -> Option<Self> {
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

    /// By how much `‖Σ uᵢxᵢ‖²` exceeds `‖w‖²`, which it does only if columns are scaled down.
    pub(crate) fn excess_squared_norm(&self, weights: &[(usize, f64)]) -> f64 {
        let scaled = weights.iter().filter_map(|(j, w)| Some((w, self.factors.get(j)?)));
        scaled.map(|(w, factor)| (w / factor / factor).powi(2) - w * w).sum()
    }

    pub(crate) fn view(&self) -> Features<'_> {
        self.copy.as_ref().map_or(self.x, |copy| copy.view(self.x.columns()))
    }

    /// The non-zeros of `Σ uᵢxᵢ` over `(row, u)`.
    pub(crate) fn weighted_sum(&self, terms: &[(usize, f64)]) -> Vec<(usize, f64)> {
        sum_of_rows(self.view(), terms.iter().copied())
    }

    /// Computes a linear machine's `w`, and any machine's `b`, for the original rows and targets.
    pub(crate) fn restore(&self, mut solved: Solved, target_centre: f64) -> Solved {
        if self.family == Family::Linear {
            solved.weights = self.weighted_sum(&solved.terms);
            solved.weights.iter_mut().for_each(|(j, w)| *w *= self.factors.get(j).unwrap_or(&1.0));
        }
        let shifts = solved.weights.iter().filter_map(|(j, w)| Some((w, self.origin.get(j)?)));
        let start = Compensated::new(solved.fit.bias).plus(target_centre);
        solved.fit.bias = shifts.fold(start, |b, (w, x)| b.plus_product(-w, *x)).value();
        solved
    }

    /// A restored linear machine's `w·x + bias` on these original rows, and its `‖w‖²`, in twice
    /// the precision of `f64`. If the model may keep the support vectors instead of `w`, a second
    /// item has the same for their exact sum.
    pub(crate) fn evaluate(
        &self,
        solved: &Solved,
        bias: Compensated,
        rows: &[usize],
    ) -> impl Iterator<Item = (Vec<f64>, f64)> {
        let rounded = solved.weights.iter().map(|&(j, w)| (j, Compensated::new(w))).collect();
        let exact = can_keep_vectors(self.x, solved, self.settings)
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

/// Whether a linear model is to keep its support vectors, and a sum over them rounds within the tolerance.
pub(crate) fn can_keep_vectors(x: Features<'_>, solved: &Solved, settings: &Settings) -> bool {
    let size = |&(row, u): &(usize, f64)| u.abs() * x.row(row).dot(x.row(row));
    let rounding = || 10.0 * f64::EPSILON * solved.terms.iter().map(size).sum::<f64>();
    settings.keeps_vectors && rounding() <= settings.kkt_tolerance()
}
